"""What a liquid inflow pours, for the panel. It is the solver's own figure."""

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.mesh.bodies import prepare
from ...solver.scene import settings
from ...solver.scene.emitters import EmitterTrack
from ...solver.scene.motion import MovingMesh
from ...solver.scene.space import Space
from ...solver.sources.emission import Source
from ..model import members
from ..model.tables import read_table
from .attributes import weights_of
from .checks import MOST_FACES_TO_PROBE, domains_of
from .shapes import read_shape, world_matrix


@dataclass(frozen=True)
class Flow:
    litres: float = 0.0
    """In a second."""
    speed: float = 0.0


def flow_of(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, obj: bpy.types.Object) -> Flow:
    """On the present frame, if all of the inflow is in a domain. Zero if that cannot be told quickly."""
    domains, evaluated = domains_of(scene, view_layer, obj), obj.evaluated_get(view_layer.depsgraph)
    if not domains or len(getattr(evaluated.data, "polygons", ())) > MOST_FACES_TO_PROBE:
        return Flow()
    shape, table = read_shape(obj, view_layer.depsgraph), read_table(obj.spindrift.emitter, settings.Emitter)
    weights = weights_of(evaluated, table["weight"]) if table["weight"] and list(shape.parts) == ["own"] else None
    vertices = np.column_stack([shape.vertices, np.ones(len(shape.vertices)) if weights is None else weights])
    mesh = MovingMesh.at_rest(shape.vertices, shape.triangles, world_matrix(evaluated, members.metres_per_unit(scene)))
    if not 0 < len(shape.triangles) <= 2 * MOST_FACES_TO_PROBE or not (width := np.ptp(mesh.at(0.0), axis=0).max()) > 0:
        return Flow()
    low, high = mesh.at(0.0).min(axis=0) - width / 2, mesh.at(0.0).max(axis=0) + width / 2
    space = Space.of(settings.Domain(min=tuple(low), max=tuple(high), resolution=32))
    table |= {"mesh": "", "enabled": True}
    try:
        track = EmitterTrack("", settings.Emitter(**table), Path(), {"": (vertices, shape.triangles)}, 0, 1.0)
        given = track.with_mesh(mesh, 0, 1, 0.0, 0, is_gas=False)
    except InputError:
        return Flow()
    source, body = Source(space, liquid=True), prepare(mesh.transformed(space.to_grid), None, is_collider=False)
    source.begin_frame(given, body, space.vectors_to_grid(np.array(members.gravity(scene, domains[0]))), 1.0)
    return Flow(1000 * source.rate * space.cell_size**3, source.top_speed() * space.cell_size)
