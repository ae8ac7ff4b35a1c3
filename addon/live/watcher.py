"""Telling the live solver what has changed in the scene, and no more."""

from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ...solver.apps.live.wire import Message
from ...solver.errors import InputError
from ...solver.scene.limits import check_triangles
from ..export import checks, forces
from ..export.box import Box, domain_box
from ..export.clouds import may_have_points
from ..export.extras import Extras, are_equal, read_extras
from ..export.shapes import Shape, may_instance, read_shape, rough_bounds, transformed, world_matrix
from ..model import members
from ..model.tables import read_table

# An object joins once it has come this near, as a share of the domain's longest side.
_NEAR = 0.25


@dataclass(frozen=True)
class _Pose:
    matrix: np.ndarray
    shape: Shape
    extras: Extras


class Watcher:
    """It holds no Blender data, only what it has sent."""

    def __init__(self) -> None:
        self.scene: dict[str, Any] = {}
        self._objects: dict[str, Any] | None = None
        self._poses: dict[str, _Pose] = {}
        self._box: Box | None = None
        self._box_key: Any = None
        self._frame: float | None = None
        self._is_stale = True
        self._reshaped: set[int] = set()

    @property
    def has_emitter(self) -> bool:
        return any(role == "emitter" for role, _ in (self._objects or {}).values())

    @property
    def floating(self) -> set[int]:
        """The session_uid of each object that the solver moves."""
        tables = {int(key.rpartition(":")[2]): table for key, (_, table) in (self._objects or {}).items()}
        return {uid for uid, table in tables.items() if table.get("floating") and table["enabled"]}

    def note(self, depsgraph: bpy.types.Depsgraph) -> None:
        self._is_stale = True
        self._reshaped |= {update.id.original.session_uid for update in depsgraph.updates if update.is_updated_geometry}

    def changes(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> Message:
        """Since the latest call that raised no InputError."""
        is_other_frame = scene.frame_current_final != self._frame
        if not (self._is_stale or is_other_frame):
            return Message()
        depsgraph, scale = view_layer.depsgraph, members.metres_per_unit(scene)
        box = self._domain_box(domain, depsgraph, scale)
        table, objects, poses = _scene_table(scene, view_layer, domain, box), {}, {}
        for path in members.paths(view_layer, domain):
            obj, placement = path[-1], _placement(path, depsgraph, scale)
            role, key = obj.spindrift.role, ":".join([obj.spindrift.role, *(str(item.session_uid) for item in path)])
            bounds = None if key in self._poses else transformed(rough_bounds(obj, depsgraph, scale), placement)
            if (
                bounds is None
                or (role == "EMITTER" and may_have_points(obj))
                or box.touches(bounds, _NEAR * box.size.max())
            ):
                pose = self._pose(obj, self._poses.get(key), depsgraph, scale, is_other_frame)
                poses[key] = replace(pose, matrix=placement @ pose.matrix)
                own = read_table(members.role_settings(obj), members.TABLES[role], *members.kinds(domain))
                objects[key] = role.lower(), {"name": members.name_of(path), **own}
        regions = ["", *(own["name"] for role, own in objects.values() if role == "region")]
        table["force"] = [force for force in table["force"] if force["inside"] in regions]
        pairs = {"scene": (table, self.scene), "objects": (objects, self._objects)}
        message = Message({name: now for name, (now, sent) in pairs.items() if now != sent})
        for key, pose in poses.items():
            message.arrays.update({f"{key} {name}": part for name, part in _news(pose, self._poses.get(key)).items()})
        self.scene, self._objects, self._poses = table, objects, poses
        self._is_stale, self._frame, self._reshaped = False, scene.frame_current_final, set()
        return message

    def _domain_box(self, domain: bpy.types.Object, depsgraph: bpy.types.Depsgraph, scale: float) -> Box:
        """Finding it takes milliseconds, and every changed setting counts as an update of the domain."""
        evaluated = domain.evaluated_get(depsgraph)
        key = evaluated.matrix_world.copy(), [corner[:] for corner in evaluated.bound_box], scale, members.fluid(domain)
        if self._box is None or key != self._box_key:
            self._box, self._box_key = domain_box(domain, depsgraph, scale), key
        return self._box

    def _pose(
        self, obj: bpy.types.Object, sent: _Pose | None, depsgraph: bpy.types.Depsgraph, scale: float, other_frame: bool
    ) -> _Pose:
        # A change of frame reports no updates except to a frame handler, and those can crash a render.
        may_deform = obj.modifiers or getattr(obj.data, "shape_keys", None) or may_instance(obj)
        if sent and not (obj.session_uid in self._reshaped or sent.shape.sources or (other_frame and may_deform)):
            shape = sent.shape
        else:
            shape = read_shape(obj, depsgraph)
            check_triangles(members.label(obj), len(shape.triangles))
            shape = shape.following(sent.shape) if sent else shape
        matrix = world_matrix(obj.evaluated_get(depsgraph), scale)
        if not (np.isfinite(matrix).all() and np.isfinite(shape.bounds).all()):
            raise InputError(f"{members.label(obj)} has coordinates that are not numbers")
        is_same = (
            sent and not (obj.session_uid in self._reshaped or other_frame) and np.array_equal(matrix, sent.matrix)
        )
        weighs = obj.spindrift.role == "EMITTER" and bool(members.role_settings(obj).weight)
        is_kept = sent and is_same and weighs == ("weight" in sent.extras)
        return _Pose(matrix, shape, sent.extras if sent and is_kept else read_extras(obj, depsgraph, shape))


def _placement(path: members.Path, depsgraph: bpy.types.Depsgraph, scale: float) -> np.ndarray:
    """From where an object is to where its collection instances show it, in metres."""
    matrix = np.eye(4)
    for instancer in path[:-1]:
        step = np.array(instancer.evaluated_get(depsgraph).matrix_world)
        step[:3, 3] = scale * transformed(-np.array(instancer.instance_collection.instance_offset), step)
        matrix = matrix @ step
    return matrix


def _news(pose: _Pose, sent: _Pose | None) -> dict[str, np.ndarray]:
    news = {} if sent and np.array_equal(pose.matrix, sent.matrix) else {"matrix": pose.matrix}
    for name in ("vertices", "triangles"):
        if not sent or getattr(pose.shape, name) is not getattr(sent.shape, name):
            news[name] = getattr(pose.shape, name)
    for kind, arrays in pose.extras.items():
        if not (sent and are_equal(arrays, sent.extras.get(kind))):
            # A cloud begins with its positions.
            names = sorted(arrays, key=lambda name: name != "position")
            news |= {name if kind == "weight" else f"{kind}.{name}": arrays[name] for name in names}
    return news


def _scene_table(
    scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object, box: Box
) -> dict[str, Any]:
    checks.require_walls(domain)
    tables, first = members.domain_tables(domain), domain.spindrift.domain.frame_start
    del tables["output"]
    fields = [obj.evaluated_get(view_layer.depsgraph) for obj in forces.acting(view_layer, domain)]
    return {
        "fps": members.frame_rate(scene),
        "frames": [first, first],
        "gravity": members.gravity(scene, domain),
        **tables,
        "domain": tables["domain"] | box.as_table(),
        "force": [forces.read_force(field, members.metres_per_unit(scene)) for field in fields],
    }
