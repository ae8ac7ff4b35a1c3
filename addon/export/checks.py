"""What can be told about a bake before it starts. Each message names the object and the cause."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...solver.errors import InputError
from ...solver.scene import estimates, limits, settings
from ...solver.scene.substance import OwnLiquid
from ...solver.scene.tank import check_sea
from ..common import animation
from ..model import members, recording
from ..model.members import label
from ..model.tables import read_table, rounded
from ..playback import wet_maps
from . import forces, left_out
from .box import Box, domain_box
from .shapes import read_shape, rough_bounds, transformed, world_matrix

# The panel leaves heavier meshes to the solver, which checks them all.
MOST_FACES_TO_PROBE = 20_000


@dataclass
class Survey:
    """The scene at the current frame, as the panel reports it. The bake judges by all frames."""

    estimate: estimates.Estimate | None = None
    flat_axis: int | None = None
    has_colours: bool = False
    has_floating: bool = False
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def require_frames(domain: bpy.types.Object) -> None:
    first, last = domain.spindrift.domain.frame_start, domain.spindrift.domain.frame_end
    if last < first:
        raise InputError(f"{label(domain)} ends at frame {last}, before it starts at frame {first}")


def require_walls(domain: bpy.types.Object) -> None:
    walls = read_table(domain.spindrift.domain.walls, settings.Walls)
    for axis in "xyz":
        pair = {walls[f"{axis}_min"], walls[f"{axis}_max"]}
        if "wrap" in pair and members.fluid(domain) != "gas":
            raise InputError(f"{label(domain)} wraps along {axis.upper()}, which only gas can. Change its Walls")
        if "wrap" in pair and pair - {"wrap", "auto"}:
            raise InputError(f"{label(domain)} wraps on one side of {axis.upper()} only. Set both Walls to Wrap")


def require_output(domain: bpy.types.Object) -> None:
    output = domain.spindrift.domain.output
    if members.fluid(domain) == "liquid" and not (output.surface or output.particles):
        raise InputError(f"{label(domain)} would save no liquid. Tick Save Surface or Save Particles")


def flat_axis(domain: bpy.types.Object, box: Box) -> int | None:
    """The axis along which a domain that makes images is thin."""
    is_gas = members.fluid(domain) == "gas"
    return limits.flat_axis(box.size.tolist(), resolution(domain, box)) if is_gas else None


def require_image_frames(domain: bpy.types.Object, box: Box) -> None:
    if flat_axis(domain, box) is not None and domain.spindrift.domain.frame_start < 0:
        raise InputError(f"{label(domain)} is flat, and Blender plays no images before frame 0. Start it at 0 or later")


def remapped_images(scene: bpy.types.Scene, domain: bpy.types.Object, box: Box) -> list[str]:
    """Cycles numbers an image sequence by the scene's frames, and the rest of Blender by remapped time."""
    if flat_axis(domain, box) is None or members.frame_length(scene) == 1:
        return []
    return [f"{label(domain)} is flat, and under Time Remapping only Cycles shows its images on the right frames"]


def needs_emitter(domain: bpy.types.Object) -> bool:
    return not (recording.paints(domain) or domain.spindrift.domain.start_from or members.has_sea(domain))


def require_emitter(
    domain: bpy.types.Object,
    objects: list[bpy.types.Object],
    causes: Sequence[str] = (),
    *,
    can_be_painted: bool = False,
) -> None:
    """`causes` say why other objects are not among these."""
    if not any(obj.spindrift.role == "EMITTER" for obj in objects):
        limit = domain.spindrift.domain.collection
        where = f"in collection '{limit.name}'" if limit else "inside it"
        other_way = ", or press Record in live mode and paint" * can_be_painted
        problem = f"{label(domain)} has no emitter. Give an object {where} the role Emitter{other_way}"
        raise InputError(". ".join([problem, *causes]))


def filled_volume(
    objects: list[bpy.types.Object], box: Box, depsgraph: bpy.types.Depsgraph, metres_per_unit: float
) -> float:
    """At least how many m³ the fills hold. Those that reach out of the box are left to the solver."""
    total = 0.0
    for obj in objects:
        if obj.spindrift.role == "EMITTER" and obj.spindrift.emitter.mode == "FILL":
            shape = read_shape(obj, depsgraph)
            points = transformed(shape.vertices, world_matrix(obj.evaluated_get(depsgraph), metres_per_unit))
            if len(points) and (np.abs((points - box.centre) @ box.axes) < 0.5001 * box.size).all():
                total += abs(np.linalg.det((points - points.mean(axis=0))[shape.triangles]).sum()) / 6
    return float(total)


def require_size(domain: bpy.types.Object, box: Box, volume: float = 0.0) -> None:
    estimate = _estimate(domain, box, volume)
    try:
        estimates.check_limits(estimate, _frame_count(domain))
    except InputError as error:
        raise InputError(f"{label(domain)} is too large. {error}") from error


def outside(obj: bpy.types.Object, domain: bpy.types.Object) -> str:
    return f"{label(obj)} is outside domain '{domain.name}'"


def in_other_domains(
    view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, objects: list[bpy.types.Object], metres_per_unit: float
) -> set[bpy.types.Object]:
    """The objects that another domain holds, and which are therefore no mistake."""
    boxes = []
    for other in members.with_role(view_layer, "DOMAIN"):
        if other != domain:
            with suppress(InputError):
                boxes.append(domain_box(other, view_layer.depsgraph, metres_per_unit))
    return {
        obj for obj in objects for box in boxes if box.touches(rough_bounds(obj, view_layer.depsgraph, metres_per_unit))
    }


def domains_of(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, obj: bpy.types.Object
) -> list[bpy.types.Object]:
    """The domains that an object is in. One that is in none may come to any that does not shut it out."""
    scale, holding = members.metres_per_unit(scene), []
    bounds = rough_bounds(obj, view_layer.depsgraph, scale)
    allowing = [item for item in members.with_role(view_layer, "DOMAIN") if obj in members.members(view_layer, item)]
    for domain in allowing:
        with suppress(InputError):
            if domain_box(domain, view_layer.depsgraph, scale).touches(bounds):
                holding.append(domain)
    return holding or allowing


def survey(scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> Survey:
    found, depsgraph, scale = Survey(), view_layer.depsgraph, members.metres_per_unit(scene)
    objects = members.members(view_layer, domain)
    bounds = {obj: rough_bounds(obj, depsgraph, scale) for obj in objects}
    emitters = [obj for obj in objects if obj.spindrift.role == "EMITTER"]
    paths = members.paths(view_layer, domain)
    unused = left_out.in_scene(view_layer, domain, paths)
    sources = [path[-1].spindrift.emitter for path in paths if path[-1].spindrift.role == "EMITTER"]
    found.has_colours = any(
        min(source.color) < 1 or source.color_attribute or animation.is_animated(source, "color") for source in sources
    )
    floating = [obj for obj in objects if members.is_floating(obj) and members.fluid(domain) == "liquid"]
    found.has_floating = bool(floating)
    try:
        require_frames(domain)
        require_walls(domain)
        require_output(domain)
        box = domain_box(domain, depsgraph, scale)
        inside = [obj for obj in emitters if box.touches(bounds[obj])]
        volume = sum(_volume(scene, domain, obj, box.overlap(bounds[obj])) for obj in inside)
        found.estimate, found.flat_axis = (
            _estimate(domain, box, volume, _seconds(scene, domain), inside),
            flat_axis(domain, box),
        )
        require_image_frames(domain, box)
        require_size(domain, box)
        estimates.check_limits(found.estimate, _frame_count(domain))
        if found.flat_axis is None and needs_emitter(domain):
            require_emitter(domain, [path[-1] for path in paths], unused)
    except InputError as error:
        found.errors.append(str(error))
        return found

    # Blender does not evaluate what is hidden, so its place is not known here.
    still = [obj for obj in objects if obj.visible_get(view_layer=view_layer) and not animation.may_move(obj)]
    elsewhere = in_other_domains(view_layer, domain, emitters, scale) if inside else set()
    solids = [obj for obj in still if obj.spindrift.role == "COLLIDER" and obj.spindrift.collider.interior == "SOLID"]
    for obj in still:
        if not len(bounds[obj]) and obj.type != "POINTCLOUD":
            found.warnings.append(left_out.faceless(obj))
        elif obj in inside:
            found.warnings += [
                f"{label(obj)} is inside collider '{solid.name}', whose Interior is Solid"
                for solid in solids
                if _encloses(solid, bounds[solid], bounds[obj], depsgraph, scale)
            ]
        elif (
            obj in emitters
            and obj not in elsewhere
            and not (domain.spindrift.domain.follow or animation.may_move(domain))
        ):
            found.warnings.append(outside(obj, domain))
    found.warnings += [
        f"{label(obj)} is never enabled" for obj in inside if not (obj.spindrift.emitter.enabled or obj.animation_data)
    ]
    if found.flat_axis is not None and _lies_level(scene, domain, box.axes[:, found.flat_axis], inside):
        found.warnings.append(f"{label(domain)} lies level, so its gas cannot rise. Stand it up, or set a Velocity")
    found.warnings += [
        f"{label(obj)} cannot show its wet map, which needs a mesh, a curve or a text of this file"
        for *_, obj in paths
        if obj.spindrift.role == "COLLIDER" and obj.spindrift.collider.wet_map and not wet_maps.can_show(obj)
    ]
    for obj in floating:
        if obj.library:
            found.warnings.append(f"{label(obj)} is linked, so it cannot follow its floating. Make it local")
        elif obj.rigid_body and obj.rigid_body.type == "ACTIVE" and not obj.rigid_body.kinematic:
            found.warnings.append(f"{label(obj)} is an active rigid body, which overrides its floating")
    found.warnings += [
        f"Collider '{members.name_of(path)}' is in a collection instance, so it cannot follow its floating"
        for path in paths
        if len(path) > 1 and members.is_floating(path[-1]) and members.fluid(domain) == "liquid"
    ]
    found.warnings += [*forces.warnings(view_layer, domain), *unused]
    found.warnings += remapped_images(scene, domain, box)
    return found


def _grid_table(domain: bpy.types.Object, box: Box) -> dict[str, Any]:
    options = domain.spindrift.domain
    return {**box.as_table(), "resolution": options.resolution, "cell_size": rounded(options.cell_size)}


def resolution(domain: bpy.types.Object, box: Box) -> float:
    return limits.resolution_of(_grid_table(domain, box))


def _frame_count(domain: bpy.types.Object) -> int:
    return len(members.frames(domain))


def _seconds(scene: bpy.types.Scene, domain: bpy.types.Object) -> float:
    return _frame_count(domain) / members.frame_rate(scene) * members.time_scale(scene, domain)


def _lies_level(
    scene: bpy.types.Scene, domain: bpy.types.Object, normal: np.ndarray, emitters: list[bpy.types.Object]
) -> bool:
    """Whether nothing would stir a flat domain's gas, because gravity points straight through it."""
    gravity = np.array(members.gravity(scene, domain))
    is_stirred = any(obj.spindrift.emitter.velocity.length or animation.may_move(obj) for obj in emitters)
    return bool(abs(gravity @ normal) > 0.9999 * np.linalg.norm(gravity)) and not is_stirred


def _estimate(
    domain: bpy.types.Object,
    box: Box,
    volume: float = 0.0,
    seconds: float = 0.0,
    emitters: Sequence[bpy.types.Object] = (),
) -> estimates.Estimate:
    try:
        limits.check_resolution(_grid_table(domain, box))
    except InputError as error:
        raise InputError(f"{label(domain)} is too large. {error}") from error
    tables = members.domain_tables(domain)
    tables["domain"].update(box.as_table(), walls=settings.Walls(**tables["domain"]["walls"]))
    scene = settings.Scene(
        domain=settings.Domain(**tables["domain"]),
        liquid=settings.Liquid(**tables.get("liquid", {})),
        sea=settings.Sea(**tables["sea"]) if "sea" in tables else None,
        gravity=tuple(members.gravity(domain.users_scene[0], domain)),  # type: ignore[arg-type]
        gas=settings.Gas(**tables.get("gas", {})),
        output=settings.Output(**tables["output"]),
        emitter=tuple(_emitter(read_table(obj.spindrift.emitter, settings.Emitter)) for obj in emitters),
    )
    try:
        check_sea(scene)
    except InputError as error:
        raise InputError(f"{label(domain)}: {error}") from error
    return estimates.estimate_of(scene, volume, _frame_count(domain), seconds)


def _emitter(table: dict[str, Any]) -> settings.Emitter:
    return settings.Emitter(**table | {"liquid": table["liquid"] and OwnLiquid(**table["liquid"])})


def _volume(scene: bpy.types.Scene, domain: bpy.types.Object, emitter: bpy.types.Object, sides: np.ndarray) -> float:
    """Roughly the most liquid, in m³, that an emitter with this bounding box makes; or the gas that it holds."""
    _, width, length = np.sort(np.maximum(sides, 0.0))
    volume = float(np.prod(np.maximum(sides, 0.0)))
    if (
        members.fluid(domain) == "liquid"
        and emitter.spindrift.emitter.mode == "INFLOW"
        and emitter.spindrift.emitter.rate
    ):
        return emitter.spindrift.emitter.rate / 1000 * _seconds(scene, domain)
    if emitter.spindrift.emitter.mode != "FILL" and members.fluid(domain) == "liquid":
        seconds = _seconds(scene, domain)
        falling = np.sqrt(np.linalg.norm(members.gravity(scene, domain)) * width)
        volume += float(width * length * (emitter.spindrift.emitter.velocity.length or falling) * seconds)
    return volume


def _encloses(
    solid: bpy.types.Object, solid_bounds: np.ndarray, points: np.ndarray, depsgraph: bpy.types.Depsgraph, scale: float
) -> bool:
    if solid.type != "MESH" or not 0 < len(solid.data.polygons) <= MOST_FACES_TO_PROBE or not len(solid_bounds):
        return False
    if np.any(points < solid_bounds.min(axis=0)) or np.any(points > solid_bounds.max(axis=0)):
        return False
    shape = read_shape(solid, depsgraph)
    vertices = transformed(shape.vertices, world_matrix(solid.evaluated_get(depsgraph), scale))
    tree = BVHTree.FromPolygons(vertices.tolist(), shape.triangles.tolist())
    nudge = 1e-5 * float(np.ptp(vertices, axis=0).max())
    return all(_crossings(tree, Vector(point), nudge) % 2 for point in points)


def _crossings(tree: BVHTree, point: Vector, nudge: float) -> int:
    """How many faces a ray from the point passes, upwards and along no edge of a tidy mesh."""
    direction, count = Vector((0.137, 0.291, 0.947)), 0
    while count < 100 and (hit := tree.ray_cast(point, direction)[0]) is not None:
        point, count = hit + direction * nudge, count + 1
    return count
