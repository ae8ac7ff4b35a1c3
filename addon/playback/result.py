"""The object that shows a domain's bake: a mesh for liquid, a volume for gas, and a plane for flat gas. A liquid's
particles, whitewater and boundary, and the tracers of both, are point clouds beside it.

A duplicated domain points at the original's objects and tree. The tree names the domain that it belongs to, so the
duplicate counts as having neither.
"""

from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...solver.apps.live.brushes import LOOKS
from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.scene import limits
from ...solver.scene.motion import affine, euler_matrix
from ..presets import gas_materials, materials, sea_material
from . import player, readers, sequences

POINTERS = {"surface": "result_object", "volume": "volume_object", "image": "image_object"}
"""The domain's property for each kind of result. Those not in use wait outside the scene, with the artist's changes."""
CLOUD_POINTERS = {part: f"{part}_object" for part in readers.CLOUDS}
ALL_POINTERS = (*POINTERS.values(), *CLOUD_POINTERS.values(), "mist_object")

# A domain with no preset gets the look of smoke from an emitter of this share of its length.
_USUAL_WIDTH = 1 / 6
_VIEWPORT_THICKNESS = 2.0
# Particles are half a cell apart, so with this radius they touch.
_RADIUS_IN_CELLS = 0.25


def own_tree(domain: bpy.types.Object) -> bpy.types.NodeTree | None:
    tree = domain.original.spindrift.domain.playback_tree
    return tree if player.owner_of(tree) == domain.original else None


def own_object(domain: bpy.types.Object) -> bpy.types.Object | None:
    tree = own_tree(domain)
    obj = getattr(domain.original.spindrift.domain, POINTERS[player.kind_of(tree)]) if tree else None
    # Deleting an object in the viewport only unlinks it, as long as the domain points at it.
    return obj if obj and obj.users_collection else None


def own_cloud(domain: bpy.types.Object, part: str) -> bpy.types.Object | None:
    obj = getattr(domain.original.spindrift.domain, CLOUD_POINTERS[part]) if own_tree(domain) else None
    return obj if obj and obj.users_collection else None


def playback_modifier(obj: bpy.types.Object) -> bpy.types.NodesModifier | None:
    return next((item for item in obj.modifiers if item.type == "NODES" and player.is_playback(item.node_group)), None)


def tree_of(obj: bpy.types.Object) -> bpy.types.NodeTree | None:
    """The tree of the bake that an object shows, if it shows one."""
    if obj.type == "VOLUME":
        return sequences.tree_of(obj.data)
    modifier = playback_modifier(obj)
    return modifier.node_group if modifier else None


def domain_of(obj: bpy.types.Object) -> bpy.types.Object | None:
    domain = player.owner_of(tree_of(obj))
    return domain if domain and domain.users_collection else None


def assign_gas_material(domain: bpy.types.Object, material: bpy.types.Material, width: float) -> None:
    """Give a domain's volume this material, now or when it is made. `width` is that of the emitters, in m."""
    options = domain.spindrift.domain
    options.gas_material, options.gas_width = material, width
    if own_tree(domain) and options.volume_object:
        options.volume_object.active_material = material
        options.volume_object.data.display.density = _VIEWPORT_THICKNESS / width


def assign_liquid_material(domain: bpy.types.Object, material: bpy.types.Material) -> None:
    """Give a domain's surface this material, now or when it is made."""
    options = domain.spindrift.domain
    options.liquid_material = material
    if own_tree(domain) and options.result_object:
        options.result_object.active_material = material
    for scene in domain.users_scene:
        materials.allow_refraction(scene)


def assign_tracer_material(domain: bpy.types.Object) -> None:
    """By itself a fire has embers, other gas has dust, and liquid flotsam."""
    options, tree = domain.spindrift.domain, own_tree(domain)
    if tree and options.tracers_object:
        look, folder = options.tracer_look.title(), player.folder_of(tree)
        if look == "Auto":
            record = BakeFolder(folder).read_record() if folder else None
            burns = record and any(
                table.get("fuel") or table.get("fuel_attribute") for table in record.settings["emitter"]
            )
            look = "Flotsam" if player.kind_of(tree) == "surface" else "Embers" if burns else "Dust"
        options.tracers_object.active_material = materials.of_cloud(look.lower())


def lay_paper(domain: bpy.types.Object) -> None:
    """Give a painted canvas the paper of its look."""
    options = domain.spindrift.domain
    if own_tree(domain) and options.image_object:
        gas_materials.set_paper(options.image_object.active_material, LOOKS[options.live.look].paper)


def saved_parts(bake: Path, record: BakeRecord) -> set[str]:
    """The kinds of file that a bake's latest frame has."""
    kinds = ("viewport", "waves", "volume", *readers.PARTS)
    return {kind for kind in kinds for frame in record.frames[-1:] if BakeFolder(bake).frame_file(kind, frame).exists()}


def show_parts(domain: bpy.types.Object, bake: Path | None, record: BakeRecord | None) -> None:
    """Show what the domain asks for of what its bake has. The other point clouds leave the scene."""
    options, tree = domain.spindrift.domain, own_tree(domain)
    if tree is None:
        return
    saved = saved_parts(bake, record) if bake and record else set()
    wanted = {
        "particles": options.display == "PARTICLES" or "surface" not in saved,
        "whitewater": True,
        "boundary": options.show_boundary,
        "tracers": player.kind_of(tree) != "image",
    }
    for part, name in CLOUD_POINTERS.items():
        if wanted[part] and part in saved:
            _place(domain, cloud := getattr(options, name) or _new_cloud(domain, part), tree, part)
            cloud.matrix_basis.identity()
        else:
            _put_away(domain, getattr(options, name))
    if record and "volume" in saved and "whitewater" in saved and record.settings["output"].get("mist"):
        _place(domain, options.mist_object or _new_mist(domain, tree), tree)
        options.mist_object.matrix_basis = Matrix.Scale(player.unit_scale(tree), 4)
        player.lead(tree)
    else:
        _put_away(domain, options.mist_object)
    if bake and record and saved - {"volume"}:
        baked = record.settings["domain"]
        # A bake that was continued with other settings may have the light mesh for its later frames only.
        has_light = "viewport" in saved and BakeFolder(bake).frame_file("viewport", record.frames[0]).exists()
        player.set_looks(
            tree,
            surface=not own_cloud(domain, "particles"),
            light=options.use_light_mesh and has_light,
            sea="waves" in saved,
            radius=_RADIUS_IN_CELLS * max(_size(baked)) / limits.resolution_of(baked),
        )


def _new_cloud(domain: bpy.types.Object, part: str) -> bpy.types.Object:
    name = f"{domain.name} {part.title()}"
    obj = _locked(bpy.data.objects.new(name, bpy.data.pointclouds.new(name)))
    obj.material_slots[0].link = "OBJECT"
    obj.hide_render = part == "boundary"
    setattr(domain.spindrift.domain, CLOUD_POINTERS[part], obj)
    if part == "tracers":
        assign_tracer_material(domain)
    else:
        obj.active_material = materials.of_cloud(part)
    return obj


def _new_mist(domain: bpy.types.Object, tree: bpy.types.NodeTree) -> bpy.types.Object:
    name = f"{domain.name} Mist"
    obj = domain.spindrift.domain.mist_object = _locked(bpy.data.objects.new(name, sequences.new_volume(name, tree)))
    obj.active_material = materials.mist()
    return obj


def _locked(obj: bpy.types.Object) -> bpy.types.Object:
    """With one material slot."""
    obj.lock_location = obj.lock_rotation = obj.lock_scale = (True, True, True)
    obj.data.materials.append(None)
    return obj


def _place(domain: bpy.types.Object, obj: bpy.types.Object, tree: bpy.types.NodeTree, part: str = "surface") -> None:
    if not obj.users_collection:
        _home(domain).objects.link(obj)
    _connect(obj, tree)
    if modifier := playback_modifier(obj):
        player.set_part(modifier, part)
    # The bake is in world space, and the object may have been dragged along with the domain.
    obj.parent = None


def _put_away(domain: bpy.types.Object, obj: bpy.types.Object | None) -> None:
    """If it is the active object the domain takes over, so that the panels stay."""
    for scene in obj.users_scene if obj else ():
        for layer in scene.view_layers:
            if layer.objects.active == obj and domain.name in layer.objects:
                layer.objects.active = domain
    for collection in obj.users_collection if obj else ():
        collection.objects.unlink(obj)


def ensure(
    domain: bpy.types.Object, baked: dict[str, Any] | None = None, metres_per_unit: float = 1.0
) -> bpy.types.NodeTree:
    """Give a domain a playback tree and an object of its own, and return the tree.

    `baked` is the domain's table in the bake to show. Without it the result stays of its kind.
    """
    options, tree = domain.spindrift.domain, own_tree(domain) or _new_tree(domain)
    if baked:
        player.set_kind(tree, _kind(baked))
    kind = player.kind_of(tree)
    for other in (getattr(options, name) for other_kind, name in POINTERS.items() if other_kind != kind):
        _put_away(domain, other)
    obj = getattr(options, POINTERS[kind]) or _new_object(domain, tree, baked, metres_per_unit)
    _place(domain, obj, tree)
    if kind == "surface":
        obj.matrix_basis.identity()
    elif baked:
        obj.matrix_basis = Matrix.Scale(1 / metres_per_unit, 4) @ (_canvas(baked) if kind == "image" else Matrix())
    return tree


def _new_tree(domain: bpy.types.Object) -> bpy.types.NodeTree:
    options = domain.spindrift.domain
    if original := player.owner_of(options.playback_tree):
        for name in ALL_POINTERS:
            # An object that was duplicated along with the domain is the duplicate's to keep.
            if getattr(original.spindrift.domain, name) == getattr(options, name):
                setattr(options, name, None)
    options.playback_tree = player.new_tree(domain)
    return options.playback_tree


def _size(baked: dict[str, Any]) -> list[float]:
    return np.subtract(baked["max"], baked["min"]).tolist()


def _kind(baked: dict[str, Any]) -> str:
    if baked["solver"] != "gas":
        return "surface"
    return "volume" if limits.flat_axis(_size(baked), limits.resolution_of(baked)) is None else "image"


def _canvas(baked: dict[str, Any]) -> Matrix:
    """From a unit square about the origin to where a flat bake's images lie, in metres."""
    size, resolution = _size(baked), limits.resolution_of(baked)
    sides = np.diag(limits.count_gas_cells(size, resolution)) * max(size) / resolution
    right, up = (side for axis, side in enumerate(sides) if axis != limits.flat_axis(size, resolution))
    linear = euler_matrix(baked["rotation"]) @ np.column_stack([right, up, np.cross(right, up) / max(size)])
    return Matrix(affine(linear, np.add(baked["min"], baked["max"]) / 2).tolist())


def _new_object(
    domain: bpy.types.Object, tree: bpy.types.NodeTree, baked: dict[str, Any] | None, metres_per_unit: float
) -> bpy.types.Object:
    options, name, kind = domain.spindrift.domain, f"{domain.name} Result", player.kind_of(tree)
    data = sequences.new_volume(name, tree) if kind == "volume" else bpy.data.meshes.new(name)
    obj = _locked(bpy.data.objects.new(name, data))
    setattr(options, POINTERS[kind], obj)
    if kind == "volume":
        width = options.gas_width or (_USUAL_WIDTH * max(_size(baked)) if baked else 1.0)
        assign_gas_material(domain, options.gas_material or gas_materials.of_preset("SMOKE", width), width)
        for scene in domain.users_scene:
            gas_materials.allow_volumes(scene)
        return obj
    obj.material_slots[0].link = "OBJECT"
    if kind == "image":
        corners = np.array([(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)])
        obj.data.from_pydata(np.pad(corners - 0.5, ((0, 0), (0, 1))).tolist(), [], [(0, 1, 2, 3)])
        obj.data.uv_layers.new().uv.foreach_set("vector", corners.ravel())
        obj.active_material = gas_materials.canvas(
            sequences.new_image(name, tree), on_paper=options.live.recorded_frames > 0
        )
        lay_paper(domain)
        gas_materials.allow_images(bpy.context.window_manager)
    else:
        usual = partial(sea_material.sea, metres_per_unit) if options.use_sea else materials.water
        assign_liquid_material(domain, options.liquid_material or usual())
    return obj


def _connect(obj: bpy.types.Object, tree: bpy.types.NodeTree) -> None:
    """Make an object follow a tree. One that was duplicated may share its sequence with the original."""
    if obj.type == "VOLUME":
        if sequences.tree_of(obj.data) != tree:
            obj.data = sequences.attached(obj.data.copy(), tree)
        return
    for slot in obj.material_slots:
        if player.kind_of(tree) == "image" and _shows_only_others(slot.material, tree):
            slot.material = slot.material.copy()
            for node in sequences.textures(slot.material):
                node.image = sequences.new_image(obj.name, tree)
    modifier = playback_modifier(obj)
    if modifier is None:
        modifier = obj.modifiers.new("Spindrift", "NODES")
        obj.modifiers.move(len(obj.modifiers) - 1, 0)
    modifier.node_group = tree
    modifier.show_viewport = True


def _shows_only_others(material: bpy.types.Material | None, tree: bpy.types.NodeTree) -> bool:
    followed = [sequences.tree_of(node.image) for node in sequences.textures(material)]
    return bool(followed) and tree not in followed


def _home(domain: bpy.types.Object) -> bpy.types.Collection:
    """The domain's collection, unless that would hide the result or belongs to a library."""
    scene = domain.users_scene[0]
    local = (item for item in scene.collection.children_recursive if not (item.library or item.override_library))
    shown = (item for item in local if not (item.hide_render or item.hide_viewport))
    return next((item for item in shown if item in domain.users_collection and domain.visible_get()), scene.collection)
