"""Binary PLY files of moving points, with or without triangles."""

from pathlib import Path

import numpy as np

from .files import replacing

_FACE = np.dtype([("corners", "u1"), ("vertices", "<i4", 3)])


def write_ply(path: Path, positions: np.ndarray, velocities: np.ndarray, triangles: np.ndarray | None = None) -> None:
    """Write n×3 positions and velocities as `x y z vx vy vz`.

    Blender reports a PLY without vertices as an error, so an empty surface gets one loose vertex.
    """
    points = np.hstack([positions, velocities], dtype="<f4")
    if triangles is not None and not len(points):
        points = np.zeros((1, 6), "<f4")
    faces = np.empty(0 if triangles is None else len(triangles), _FACE)
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [f"property float {name}" for name in ("x", "y", "z", "vx", "vy", "vz")]
    if triangles is not None:
        faces["corners"], faces["vertices"] = 3, triangles
        header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    with replacing(path) as file:
        file.write("\n".join([*header, "end_header", ""]).encode("ascii"))
        file.write(points.data)
        file.write(faces.data)
