"""Object > Quick Effects > Spindrift Beach, River and Waterfall: water on the selected ground."""

import math

import bmesh
import bpy
import numpy as np

from ...solver.errors import InputError
from ...solver.mesh import columns
from ...solver.scene.motion import euler_matrix
from ...solver.scene.settings import STANDARD_GRAVITY
from ..presets import grounds
from .quick_boat import SPINDRIFT_OT_quick_boat
from .quick_effects import add_object
from .quick_water import QuickWater, add_mesh, add_tank, world_mesh

_SAMPLES = 160
# In m: the waves of a beach, unless its ground is too small for them.
_SURF = 1.1


class _Ground:
    """Heights as [x, y], along axes that are turned so that x leads uphill, or else along the valley."""

    def __init__(self, obj: bpy.types.Object, context: bpy.types.Context, *, is_level: bool = False) -> None:
        vertices, triangles = world_mesh(obj, context.evaluated_depsgraph_get())
        self._sample(vertices, triangles, own := math.degrees(obj.matrix_world.to_euler().z))
        if not np.isfinite(self.heights).any() or np.nanmax(self.heights) - np.nanmin(self.heights) < 1e-3 * np.ptp(
            self.x
        ):
            raise InputError(f"'{obj.name}' is flat. Select ground that has a slope or a bed")
        x, y = np.nonzero(np.isfinite(self.heights))
        plane = np.column_stack([self.x[x], self.y[y], np.ones(len(x))])
        slope = np.linalg.lstsq(plane, self.heights[x, y], rcond=None)[0]
        if is_level:
            slopes = np.nan_to_num(np.gradient(self.heights, self.x, self.y)).reshape(2, -1)
            along = np.linalg.eigh(slopes @ slopes.T)[1][:, 0]
            turn = math.remainder(math.degrees(math.atan2(along[1], along[0])), 180)
        else:
            turn = math.degrees(math.atan2(slope[1], slope[0]))
        self._sample(vertices, triangles, own + (90 * round(turn / 90) if abs(math.remainder(turn, 90)) < 12 else turn))
        obj.spindrift.role = "COLLIDER"

    def _sample(self, vertices: np.ndarray, triangles: np.ndarray, angle: float) -> None:
        self.angle, self._turn = angle, euler_matrix((0, 0, angle))
        own = vertices @ self._turn
        low, step = own.min(axis=0), np.maximum(np.ptp(own, axis=0), 1e-9) / _SAMPLES
        low[2], step[2] = 0, 1
        found = columns.pierce((own - low) / step - [0.5, 0.5, 0], triangles, np.full(3, _SAMPLES))
        heights = np.full(_SAMPLES**2, np.nan)
        np.fmax.at(heights, found.column, found.height)
        self.heights = heights.reshape(_SAMPLES, _SAMPLES)
        self.x, self.y = (low[k] + step[k] * (np.arange(_SAMPLES) + 0.5) for k in range(2))

    def level(self, share: float) -> float:
        """Zero if the ground passes through that height, and else so far up it."""
        low, high = np.nanmin(self.heights), np.nanmax(self.heights)
        return 0.0 if low + 0.05 * (high - low) < 0 < high - 0.05 * (high - low) else float(low + share * (high - low))

    def thalweg(self) -> np.ndarray:
        """For each x, the lowest height."""
        return np.fmin.reduce(self.heights, axis=1)

    def place(self, x: float, y: float, z: float) -> np.ndarray:
        return self._turn @ [x, y, z]

    def tank(
        self, context: bpy.types.Context, name: str, level: float, corners: list[list[float]], cells: int
    ) -> bpy.types.Object:
        """The corners' heights are over the level."""
        cell_size = np.ptp(corners, axis=0).max() / cells
        return add_tank(context, name, self.place(0, 0, level), self.angle, np.array(corners), cell_size)


class SPINDRIFT_OT_quick_beach(QuickWater):
    """Send waves up the selected ground, from an endless sea. With no selection, add a beach"""

    bl_idname = "spindrift.quick_beach"
    bl_label = "Spindrift Beach"

    def add_subject(self, context: bpy.types.Context, metre: float) -> bpy.types.Object:
        return add_mesh(context, "Beach", *grounds.beach(metre), (0.42, 0.33, 0.2))

    def build(self, context: bpy.types.Context, obj: bpy.types.Object, metre: float) -> bpy.types.Object:
        ground = _Ground(obj, context)
        level = ground.level(0.7)
        known = np.isfinite(middle := ground.heights[:, _SAMPLES // 2])
        x, rise = ground.x[known], np.maximum.accumulate(middle[known]) - level
        if not len(x) or not rise[0] < 0 < rise[-1]:
            raise InputError(f"The middle of '{obj.name}' does not rise out of the water. Tilt it, or move it")
        shore = float(np.interp(0, rise, x))
        height = min(_SURF * metre, -rise[0] / 2.2, (shore - x[0]) / 18)
        far = float(np.clip(np.interp(-2.4 * height, rise, x), shore - 45 * height, shore - 18 * height))
        near = min(float(np.clip(np.interp(0.6 * height, rise, x), shore + 3 * height, shore + 12 * height)), x[-1])
        depth = float(np.clip(-np.interp(far, x, rise), 2 * height, 4 * height))
        half = min(0.42 * (near - far), np.ptp(ground.y) / 2)
        corners = [[far, ground.y.mean() - half, -depth], [near, ground.y.mean() + half, 2 * height]]
        domain = ground.tank(context, "Sea Domain", level, corners, 224)
        options = domain.spindrift.domain
        options.sea.direction, options.sea.depth = ground.angle, depth / metre
        options.sea.wave_height, options.sea.wave_length = height / metre, 17 * height / metre
        options.sea.rim = 4.5 * height / metre
        options.preroll = round((shore - far) / math.sqrt(STANDARD_GRAVITY * depth * metre), 1)
        return domain


class SPINDRIFT_OT_quick_river(QuickWater):
    """Run a river through the selected ground. Other selected objects become rocks. With no selection, add a bed"""

    bl_idname = "spindrift.quick_river"
    bl_label = "Spindrift River"

    def add_subject(self, context: bpy.types.Context, metre: float) -> bpy.types.Object:
        return add_mesh(context, "River Bed", *grounds.river(metre), (0.16, 0.13, 0.09))

    def build(self, context: bpy.types.Context, obj: bpy.types.Object, metre: float) -> bpy.types.Object:
        ground = _Ground(obj, context, is_level=True)
        level = ground.level(0.45)
        wet, depth = ground.y[(ground.heights < level).any(axis=0)], level - float(np.nanmin(ground.heights))
        air = max(depth, np.ptp(ground.x) / 20)
        south, north = max(wet[0] - air, ground.y[0]), min(wet[-1] + air, ground.y[-1])
        is_whole = np.isfinite(ground.heights[:, (ground.y >= south) & (ground.y <= north)]).all(axis=1)
        x = ground.x[is_whole] if is_whole.mean() > 0.2 else ground.x
        domain = ground.tank(context, "River Domain", level, [[x[1], south, -1.1 * depth], [x[-2], north, air]], 176)
        options, usual = domain.spindrift.domain, np.nanmean((level - ground.heights)[ground.heights < level])
        options.sea.endless, options.sea.depth = False, 1.1 * depth / metre
        options.sea.current = ground.place(0.8 * math.sqrt(STANDARD_GRAVITY * usual / metre), 0, 0)
        options.walls.y_min = options.walls.y_max = "CLOSED"
        options.preroll = 2.0
        return domain


class SPINDRIFT_OT_quick_waterfall(QuickWater):
    """Pour a stream from the top of the selected ground into a pool at its foot. With no selection, add a cliff"""

    bl_idname = "spindrift.quick_waterfall"
    bl_label = "Spindrift Waterfall"

    def add_subject(self, context: bpy.types.Context, metre: float) -> bpy.types.Object:
        return add_mesh(context, "Cliff", *grounds.cliff(metre), (0.07, 0.06, 0.05))

    def build(self, context: bpy.types.Context, obj: bpy.types.Object, metre: float) -> bpy.types.Object:
        ground = _Ground(obj, context)
        bed = ground.thalweg()
        source = np.flatnonzero(np.isfinite(bed))[-_SAMPLES // 20 :][0]
        low, top = float(np.nanmin(bed)), float(bed[source])
        if not top - low > np.ptp(ground.x) / 50:
            raise InputError(f"'{obj.name}' has no drop. Select ground that is higher at one end")
        level = 0.0 if low < 0 < low + (top - low) / 2 else low + (top - low) / 5
        fall, across = top - level, ground.heights[source]
        depth, middle = fall / 10, ground.y[np.nanargmin(across)]
        channel = ground.y[(across < top + 0.6 * depth) & (np.abs(ground.y - middle) < 0.5 * fall)]
        speed = 1.2 * math.sqrt(STANDARD_GRAVITY * depth / metre)

        shape = bmesh.new()
        bmesh.ops.create_cube(shape, size=1.0)
        bmesh.ops.scale(shape, vec=(depth, max(np.ptp(channel), depth), depth), verts=shape.verts)
        stream = add_object(context, "Stream", shape, ground.place(ground.x[source], channel.mean(), top + 0.6 * depth))
        stream.rotation_euler.z, stream.spindrift.role, emitter = (
            math.radians(ground.angle),
            "EMITTER",
            stream.spindrift.emitter,
        )
        emitter.mode, emitter.velocity_space, emitter.velocity = "INFLOW", "LOCAL", (-speed, 0, 0)

        corners = [[ground.x[1], ground.y[1], low - level], [ground.x[-2], ground.y[-2], fall + 4 * depth]]
        domain = ground.tank(context, "Waterfall Domain", level, corners, 144)
        options = domain.spindrift.domain
        options.sea.endless, options.sea.depth, options.walls.x_max = False, (level - low) / metre, "CLOSED"
        options.preroll = round(2 * math.sqrt(2 * fall / metre / STANDARD_GRAVITY) + 4.0, 1)
        return domain


def draw_menu(menu: bpy.types.Menu, _context: bpy.types.Context) -> None:
    for operator in (SPINDRIFT_OT_quick_boat, *CLASSES):
        menu.layout.operator(operator.bl_idname)


CLASSES = (SPINDRIFT_OT_quick_beach, SPINDRIFT_OT_quick_river, SPINDRIFT_OT_quick_waterfall)
