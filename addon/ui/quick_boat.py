"""Object > Quick Effects > Spindrift Boat Wake."""

import math
from typing import Any

import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.mesh.bodies import points_inside
from ...solver.scene.boat import hull
from ...solver.scene.motion import euler_matrix
from ...solver.scene.settings import STANDARD_GRAVITY
from ..common import animation
from ..export.timeline import Timeline
from .quick_water import QuickWater, add_mesh, add_tank, world_mesh

_USUAL_LENGTH = 5.0
# Over √(g L), and at most in m/s.
_FROUDE_NUMBER, _TOP_SPEED = 1.15, 9.0
# In the boat's lengths: the tank's lowest and highest corner, for a straight course and for one that turns.
_STRAIGHT, _TURNING = ((-3.0, -1.3, -0.4), (1.4, 1.3, 0.5)), ((-2.1, -2.1, -0.4), (2.1, 2.1, 0.5))
_CELLS_IN_LENGTH = 40
# The share of its volume that a hull displaces, if it was not put at its water line.
_USUAL_LOAD = 0.25


class SPINDRIFT_OT_quick_boat(QuickWater):
    """Float the selected hull on an endless sea, and drive it along its animation. With no selection, add a boat"""

    bl_idname = "spindrift.quick_boat"
    bl_label = "Spindrift Boat Wake"

    def add_subject(self, context: bpy.types.Context, metre: float) -> bpy.types.Object:
        return add_mesh(context, "Boat", *hull(_USUAL_LENGTH * metre), (0.45, 0.03, 0.02))

    def build(self, context: bpy.types.Context, boat: bpy.types.Object, metre: float) -> bpy.types.Object:
        timeline, scene = Timeline(context.scene, context.view_layer), context.scene
        try:
            way = []
            for frame in np.linspace(scene.frame_end, scene.frame_start, 13):
                timeline.go_to(round(frame))
                way.append(np.array(boat.evaluated_get(timeline.depsgraph).matrix_world.translation))
            vertices, triangles = world_mesh(boat, timeline.depsgraph)
        finally:
            timeline.go_back()
        inside, _volume = points_inside(vertices, triangles)
        if not len(inside):
            raise InputError(f"'{boat.name}' is flat, so it cannot float. Select a hull")
        middle, heading = inside.mean(axis=0), _heading(inside)
        length = float(np.ptp(vertices @ heading))
        steps = -np.diff(way, axis=0)[:, :2]
        if (travel := np.linalg.norm(steps, axis=1).sum()) > 0.01 * length:
            course = np.append(steps.sum(axis=0), 0)
            corners = _STRAIGHT if np.linalg.norm(course) > 0.98 * travel else _TURNING
        else:
            course, corners = heading, _STRAIGHT
            speed = min(_FROUDE_NUMBER * math.sqrt(STANDARD_GRAVITY * length / metre), _TOP_SPEED) * metre
            _set_going(boat, speed * heading, scene)

        is_afloat = 0.03 < np.mean(inside[:, 2] < 0) < 0.8
        middle[2] = 0.0 if is_afloat else np.quantile(inside[:, 2], _USUAL_LOAD)
        boat.spindrift.role, collider = "COLLIDER", boat.spindrift.collider
        collider.floating = collider.driven = True
        collider.density = 1000 * float(np.mean(inside[:, 2] < middle[2]))
        angle = math.degrees(math.atan2(course[1], course[0]))
        domain = add_tank(context, "Sea Domain", middle, angle, length * np.array(corners), length / _CELLS_IN_LENGTH)
        options = domain.spindrift.domain
        options.follow, options.sea.direction = boat, angle + 140
        options.sea.wave_length = min(1.6 * length / metre, 30.0)
        options.sea.wave_height = options.sea.wave_length / 30
        return domain


def _heading(inside: np.ndarray) -> np.ndarray:
    """Along a hull, towards its sharper end."""
    arms = (inside - inside.mean(axis=0))[:, :2]
    axis = np.linalg.eigh(arms.T @ arms)[1][:, -1]
    axis *= 1 if np.mean((arms @ axis) ** 3) >= 0 else -1
    angle = math.degrees(math.atan2(axis[1], axis[0]))
    return euler_matrix((0, 0, 90 * round(angle / 90) if abs(math.remainder(angle, 90)) < 2 else angle))[:, 0]


def _set_going(boat: bpy.types.Object, velocity: np.ndarray, scene: Any) -> None:
    """It gets up to speed in a second, and then keeps it."""
    start, frames = np.array(boat.location), max(round(scene.render.fps / scene.render.fps_base), 4)
    own = np.linalg.solve(np.array(boat.matrix_world @ boat.matrix_basis.inverted_safe())[:3, :3], velocity)
    for frame, seconds in ((frames, 0.5), (0, 0.0)):
        boat.location = start + seconds * own
        boat.keyframe_insert("location", frame=scene.frame_start + frame)
    for curve in animation.curves_of(boat, "location"):
        if len(curve.keyframe_points) == 2:
            curve.extrapolation = "LINEAR"
            for key, pace in zip(curve.keyframe_points, (0.0, own[curve.array_index] / frames), strict=True):
                key.interpolation, key.handle_left_type, key.handle_right_type = "BEZIER", "FREE", "FREE"
                key.handle_left, key.handle_right = (
                    key.co + type(key.co)((1, pace)) * side * frames / 3 for side in (-1, 1)
                )
