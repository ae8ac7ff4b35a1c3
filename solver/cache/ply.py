"""Binary PLY files of moving points, with or without triangles."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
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


def read_ply(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The positions and triangles of a surface that `write_ply` wrote."""
    try:
        header, _, body = path.read_bytes().partition(b"end_header\n")
        vertices, faces = (int(count) for count in re.findall(rb"element \w+ (\d+)", header))
        positions = np.frombuffer(body, "<f4", 6 * vertices).reshape(-1, 6)[:, :3]
        triangles = np.frombuffer(body, _FACE, faces, 24 * vertices)["vertices"]
        if faces and not 0 <= triangles.min() <= triangles.max() < vertices:
            raise ValueError("faces name vertices that do not exist")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing, damaged or not written by Spindrift") from error
    return positions, triangles
