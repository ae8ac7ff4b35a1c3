"""Binary PLY files of moving points, with or without triangles."""

import re
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..scene.frames import Points
from .files import replacing

_FACE = np.dtype([("corners", "u1"), ("vertices", "<i4", 3)])
_MOTION = ("x", "y", "z", "vx", "vy", "vz")
_AT_ONCE = 16_384


def write_ply(path: Path, points: Points) -> None:
    """Write floats `x y z vx vy vz`, and then the attributes.

    Blender reports a PLY without vertices as an error, so an empty surface gets one loose vertex.
    """
    names, triangles = [*_MOTION, *points.attributes], points.triangles
    columns = [points.positions, points.velocities, *(values[:, None] for values in points.attributes.values())]
    if triangles is not None and not len(points.positions):
        columns = [np.zeros((1, len(names)))]
    count = len(columns[0])
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {count}"]
    header += [f"property float {name}" for name in names]
    if triangles is not None:
        header += [f"element face {len(triangles)}", "property list uchar int vertex_indices"]
    with replacing(path) as file:
        file.write("\n".join([*header, "end_header", ""]).encode("ascii"))
        for first in range(0, count, _AT_ONCE):
            file.write(np.hstack([column[first : first + _AT_ONCE] for column in columns], dtype="<f4").tobytes())
        if triangles is not None:
            file.writelines(_faces(triangles[first : first + _AT_ONCE]) for first in range(0, len(triangles), _AT_ONCE))


def _faces(triangles: np.ndarray) -> bytes:
    faces = np.empty(len(triangles), _FACE)
    faces["corners"], faces["vertices"] = 3, triangles
    return faces.tobytes()


def read_ply(path: Path) -> Points:
    """What `write_ply` wrote."""
    try:
        header, _, body = path.read_bytes().partition(b"end_header\n")
        count, *faces = (int(count) for count in re.findall(rb"element \w+ (\d+)", header))
        names = [name.decode() for name in re.findall(rb"property float (\w+)", header)]
        if tuple(names[:6]) != _MOTION:
            raise ValueError("other properties")
        rows = np.frombuffer(body, "<f4", len(names) * count).reshape(count, len(names))
        triangles = np.frombuffer(body, _FACE, faces[0], rows.nbytes)["vertices"] if faces else None
        if triangles is not None and len(triangles) and not 0 <= triangles.min() <= triangles.max() < count:
            raise ValueError("faces name vertices that do not exist")
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is missing, damaged or not written by Spindrift") from error
    return Points(rows[:, :3], rows[:, 3:6], triangles, dict(zip(names[6:], rows[:, 6:].T, strict=True)))
