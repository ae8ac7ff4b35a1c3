"""A digest of what a bake depends on, by which the panel knows that the scene has changed.

It describes how the scene is set up, and not how it evaluates, so it is the same on every frame: an animated value
counts by its curve. Everything that a member refers to counts, unless it is known not to matter.
"""

from collections.abc import Generator
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

import bpy

from ....solver.scene.settings import FINISH
from ....solver.scene.substance import OwnLiquid
from ...common import animation
from ...export import forces
from ...model import members
from ...model.tables import exposed, is_table, read_table
from .graph import Graph, digest
from .outside import Files

VERSION = f"{bpy.app.version_string}, 5"
"""Fingerprints compare only within one version. Raise the number whenever an unchanged scene gets another digest."""


class Parts(NamedTuple):
    """A fingerprint, taken apart by what it takes to catch up with a change."""

    simulation: str = ""
    finish: str = ""
    last_frame: str = ""

    @classmethod
    def of(cls, whole: str) -> "Parts":
        return cls(*whole.split("/", 2))

    def __str__(self) -> str:
        return "/".join(self)


def fingerprint(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> str:
    *_, whole = in_steps(scene, view_layer, domain, Files())
    return whole


def in_steps(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, files: Files
) -> Generator[str, None, None]:
    """Yield "" after each short piece of work, and then the fingerprint. `files` learns which files it depends on."""
    options, graph = domain.spindrift.domain, Graph(scene, domain, files)
    tables = members.domain_tables(domain)
    keyed = _take_keyed(options, tables)
    finish = [tables.get(table, {}).pop(name, None) for table, names in FINISH.items() for name in names]
    tables["domain"] |= {"device": None, "time_scale": None}
    del tables["domain"]["resolution" if options.cell_size else "cell_size"]
    del tables["output"]["checkpoints"]
    # Saving elsewhere spells a relative path anew.
    tables["domain"]["start_from"] = PureWindowsPath(options.start_from.lstrip("/")).name
    paths, force_fields = members.paths(view_layer, domain), forces.acting(view_layer, domain)
    gravity = (scene, "gravity", "use_gravity") if options.use_scene_gravity else (options, "gravity")
    timing = options.frame_start, members.frame_rate(scene), members.frame_length(scene), members.metres_per_unit(scene)

    reader, last_frame = graph.root(), str(options.frame_end)
    reader.add(tables, timing, options.live.strokes, reader.refer(domain), reader.refer(options.follow, "place"))
    reader.add(reader.values(*gravity), reader.values(options, "time_scale"))
    reader.add([(name, reader.values(group, name)) for group, name in keyed])
    for order, (*instancers, obj) in enumerate(paths):
        role, reader = obj.spindrift.role, graph.root()
        used = (one.name for one in exposed(members.TABLES[role], *members.kinds(domain)) if not is_table(one))
        reader.add(role, reader.values(own := members.role_settings(obj), *used), reader.refer(obj))
        if members.fluid(domain) == "liquid" and members.has_own_liquid(obj):
            reader.add(read_table(own.liquid, OwnLiquid, *members.kinds(domain)), order)
        reader.add(*map(reader.refer, instancers))
        yield ""
    for obj in force_fields:
        reader = graph.root()
        reader.add(reader.refer(obj, "place"), reader.values(obj.field, *forces.settings_used(obj)))
        reader.add(reader.refer(obj.spindrift.inside))
    for _ in graph.explore():
        yield ""
    for found in graph.digests():
        yield found and str(Parts(found, digest(finish), last_frame))


def _take_keyed(options: Any, tables: dict[str, dict[str, Any]]) -> list[tuple[Any, str]]:
    """Remove the fluid's settings that are animated, which count by their curves. A rebuild cannot change those."""
    taken = []
    for table in (name for name in members.OF_KIND if name in tables):
        group = getattr(options, table)
        for name in [name for name in tables[table] if animation.is_animated(group, name)]:
            del tables[table][name]
            taken.append((group, name))
    return taken
