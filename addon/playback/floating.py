"""Making floating colliders follow their baked motion, with no add-on and with nothing of their own changed.

Each gets one Copy Transforms constraint, last in its stack, whose target is the child of a keyed empty. The two empties
are in no scene. The keyed one sits in the object's middle, so that the motion between frames is a turn about that.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Quaternion

from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.errors import InputError
from ...solver.scene.recording import read_mesh, read_motion
from ..common import animation
from . import player, sequences

_BAKE = "spindrift_bake"
_COLLIDER = "spindrift_collider"
_MIDDLE = "spindrift_middle"
_SCALE = "spindrift_metres_per_unit"
_LINEAR = 1


def is_ours(constraint: Any) -> bool:
    target = constraint.target if constraint.type == "COPY_TRANSFORMS" else None
    return bool(target and target.parent and _COLLIDER in target.parent)


def _carriers(tree: bpy.types.NodeTree) -> list[bpy.types.Object]:
    return [obj for obj in bpy.data.objects if _COLLIDER in obj and not obj.library and sequences.tree_of(obj) == tree]


def _colliders(record: BakeRecord) -> dict[int, dict[str, Any]]:
    tables = record.settings["collider"] if record.settings["domain"]["solver"] != "gas" else ()
    return {number: table for number, table in enumerate(tables) if table.get("floating")}


def warnings(tree: bpy.types.NodeTree, record: BakeRecord) -> list[str]:
    carried = {carrier[_COLLIDER] for carrier in _carriers(tree)} if _colliders(record) else set()
    lost = [
        table["name"] or f"Collider {number + 1}"
        for number, table in _colliders(record).items()
        if number not in carried
    ]
    return [f"'{name}' floats in the bake, and this file has no object of that name to follow it" for name in lost]


def attach(tree: bpy.types.NodeTree, bake: Path | None, record: BakeRecord | None, metres_per_unit: float) -> None:
    """Give back the objects of the tree's former bake, and take those of this one."""
    for carrier in _carriers(tree):
        if not bake or carrier[_BAKE] != bake.name:
            _release(carrier)
    if not (bake and record):
        return
    carried = {carrier[_COLLIDER] for carrier in _carriers(tree)}
    for number, table in _colliders(record).items():
        if number not in carried and (obj := bpy.data.objects.get((table["name"], None))):
            recording, frames = bake / record.scene_folder / (table["recording"] or ""), record.settings["frames"]
            carrier = _carry(obj, recording, frames, metres_per_unit)
            carrier[_BAKE], carrier[_COLLIDER] = bake.name, number
            sequences.attached(carrier, tree)
    update(tree, bake)


def _release(carrier: bpy.types.Object) -> None:
    targets = list(carrier.children)
    for obj in bpy.data.objects:
        for constraint in [item for item in obj.constraints if is_ours(item) and item.target in targets]:
            obj.constraints.remove(constraint)
    action = carrier.animation_data and carrier.animation_data.action
    bpy.data.batch_remove([carrier, *targets, *filter(None, [action])])


def _carry(obj: bpy.types.Object, recording: Path, frames: list[int], metres_per_unit: float) -> bpy.types.Object:
    for constraint in [item for item in obj.constraints if is_ours(item)]:
        obj.constraints.remove(constraint)
    start, middle, is_animated = _as_recorded(recording, metres_per_unit) or _as_animated(obj, frames)
    carrier, target = (bpy.data.objects.new(f"{obj.name} {part}", None) for part in ("Motion", "Floating"))
    carrier.use_fake_user = target.use_fake_user = True
    carrier.rotation_mode, carrier[_MIDDLE], carrier[_SCALE] = "QUATERNION", middle.tolist(), metres_per_unit
    carrier.location, target.parent = middle, carrier
    constraint = obj.constraints.new("COPY_TRANSFORMS")
    constraint.name, constraint.target, constraint.show_expanded = "Spindrift Floating", target, False
    # The solver knows only the first frame, so the object's own motion must give way. One that has none is moved
    # from where it stands, and so can still be placed by hand for the next bake.
    constraint.mix_mode = "REPLACE" if is_animated else "BEFORE_FULL"
    target.matrix_parent_inverse = Matrix.Translation(-middle) @ Matrix(start if is_animated else np.eye(4))
    return carrier


def _as_recorded(recording: Path, metres_per_unit: float) -> tuple[np.ndarray, np.ndarray, bool] | None:
    """In the scene's units: the object's matrix and its middle on the first frame. And whether it moves by itself."""
    try:
        _, matrices, meshes = read_motion(recording)
        vertices = read_mesh(recording, meshes[0])[0]
    except InputError:
        return None
    start = np.diag([1 / metres_per_unit] * 3 + [1.0]) @ matrices[0]
    middle = (vertices.min(axis=0) + vertices.max(axis=0)) / 2 if len(vertices) else np.zeros(3)
    return start, start[:3, :3] @ middle + start[:3, 3], bool((matrices != matrices[0]).any())


def _as_animated(obj: bpy.types.Object, frames: list[int]) -> tuple[np.ndarray, np.ndarray, bool]:
    """The same for a bake that has come without its job."""
    matrices = [np.array(obj.matrix_world)]
    if animation.may_move(obj) and obj.users_scene:
        scene, matrices = obj.users_scene[0], []
        now = scene.frame_current
        try:
            for frame in np.linspace(frames[0], frames[1], 7):
                scene.frame_set(round(frame))
                matrices.append(np.array(obj.matrix_world))
        finally:
            scene.frame_set(now)
    return matrices[0], matrices[0][:3, 3], bool((np.array(matrices) != matrices[0]).any())


def update(tree: bpy.types.NodeTree, bake: Path) -> None:
    """Key the frames that have been baked by now."""
    if carriers := _carriers(tree):
        with suppress(OSError, ValueError):
            stats = BakeFolder(bake).read_stats()
            for carrier in carriers:
                number = str(carrier[_COLLIDER])
                moves = {
                    line["frame"] * player.frame_length(tree): line["floating"][number]
                    for line in stats
                    if number in line.get("floating", ())
                }
                _key(carrier, moves)


def _key(carrier: bpy.types.Object, moves: dict[float, Any]) -> None:
    if not moves:
        return
    poses, turn = [], Quaternion()
    for move in map(np.array, moves.values()):
        before, turn = turn, Matrix(move[:3, :3]).to_quaternion()
        turn = -turn if turn.dot(before) < 0 else turn
        poses.append([*(move[:3, :3] @ carrier[_MIDDLE] + move[:3, 3] / carrier[_SCALE]), *turn])
    columns = {"location": np.array(poses)[:, :3], "rotation_quaternion": np.array(poses)[:, 3:]}
    if not animation.curves(carrier):
        for path in columns:
            carrier.keyframe_insert(path)
    for curve in animation.curves(carrier):
        keys, values = curve.keyframe_points, columns[curve.data_path][:, curve.array_index]
        keys.clear()
        keys.add(len(moves))
        keys.foreach_set("co", np.column_stack([list(moves), values]).astype(np.float32).ravel())
        keys.foreach_set("interpolation", [_LINEAR] * len(moves))
        curve.update()
    carrier.animation_data.action.update_tag()
    carrier.update_tag(refresh={"OBJECT", "TIME"})
