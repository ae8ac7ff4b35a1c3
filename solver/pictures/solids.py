"""Triangles, drawn with a depth buffer."""

import numpy as np
import quadrants as qd

from ..mesh.topology import area_vectors
from ..runtime import kernels
from ..runtime.kernels import Int2, Ints, Vec2, Vec3, Vec4, Vec4s, func, kernel
from ..scene.motion import transform
from .camera import Camera

# A pixel holds its nearness in so many steps, and below that a byte of shade.
_DEPTHS = 1 << 22


def draw_solids(corners: np.ndarray, camera: Camera) -> tuple[np.ndarray, np.ndarray]:
    """For triangles as n×3×3: each pixel's brightness and nearness, which is -inf where there is none."""
    shape = camera.height, camera.width
    if not len(corners):
        return np.zeros(shape), np.full(shape, -np.inf)
    seen = transform(camera.to_screen, corners.reshape(-1, 3))
    normals = area_vectors(seen, np.arange(len(seen)).reshape(-1, 3))
    normals *= np.sign(normals[:, 2:]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-30)
    shades = 0.25 + 0.75 * np.maximum(normals @ camera.axes @ camera.sun, 0)
    farthest, depth = seen[:, 2].min(), np.ptp(seen[:, 2]) + 1
    seen[:, 2] = 1 + (seen[:, 2] - farthest) / depth * (_DEPTHS - 2)
    pixels = kernels.zeros(qd.i32, camera.width * camera.height)
    rows = kernels.uploaded(Vec4, np.column_stack([seen, (255 * shades).repeat(3)]))
    _rasterise(rows, len(corners), pixels, camera.width, camera.height)
    near, shade = np.divmod(kernels.read(pixels).reshape(shape), 256)
    return shade / 255, np.where(near > 0, farthest + near * (depth / _DEPTHS), -np.inf)


@func
def _area(a: Vec2, b: Vec2, c: Vec2) -> float:
    return (b - a).cross(c - a)


@kernel
def _rasterise(corners: Vec4s, triangles: int, pixels: Ints, width: int, height: int) -> None:
    for triangle in range(triangles):
        a, b, c = corners[3 * triangle], corners[3 * triangle + 1], corners[3 * triangle + 2]
        area, size = _area(a.xy, b.xy, c.xy), Vec2(width, height)
        low = qd.cast(qd.math.clamp(qd.min(a.xy, b.xy, c.xy), 0.0, size), qd.i32)
        high = qd.cast(qd.math.clamp(qd.max(a.xy, b.xy, c.xy) + 1.0, 0.0, size), qd.i32)
        for y in range(low.y, qd.select(qd.abs(area) > 1e-6, high.y, low.y)):
            for x in range(low.x, high.x):
                at = Int2(x, y) + 0.5
                shares = Vec3(_area(at, b.xy, c.xy), _area(a.xy, at, c.xy), _area(a.xy, b.xy, at)) / area
                if shares.min() >= -1e-5:
                    near = qd.cast(qd.math.clamp(shares.dot(Vec3(a.z, b.z, c.z)), 1.0, _DEPTHS - 1.0), qd.i32)
                    qd.atomic_max(pixels[x + width * y], 256 * near + qd.cast(a.w, qd.i32))
