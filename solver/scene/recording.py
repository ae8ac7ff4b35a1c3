"""An object's geometry over time, as the add-on exports it.

A recording is a folder. `motion.npz` holds samples: `frames` (rising, whole or fractional), `matrices` (local to
world, in metres) and `meshes` (the number of each sample's mesh). `mesh_N.npz` holds `vertices` and `triangles` in
local space, and is written only when the mesh differs from the one before. The solver turns and scales between
matrices, and moves vertices in straight lines between meshes that have the same triangles.

Samples may share a whole frame, and nothing moves between those. The first is where the motion arrives. If the object
jumps, the next has the same vertices where they land. If its topology changes, the last has the new mesh, whose file
also holds `born`: for each vertex, whether its piece is new.

An emitter may also have `weight_F.npz`, with the `weight` of each vertex from frame F on, and for every frame
`points_F.npz`, with a cloud in world space (points.py). A guide may have `curve_F.npz`, with its `Lines` (frames.py)
from frame F on.
"""

import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError


class RecordingWriter:
    """Call `add` for each sample in order of time, then `close`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._folder = folder
        self._frames: list[float] = []
        self._matrices: list[np.ndarray] = []
        self._meshes: list[int] = []
        self._latest: tuple[np.ndarray, ...] = ()

    def add(
        self,
        frame: float,
        matrix: np.ndarray,
        mesh: tuple[np.ndarray, np.ndarray] | None = None,
        born: np.ndarray | None = None,
    ) -> None:
        """Record a 4×4 matrix and (vertices, triangles), each n×3. Without a mesh, the latest one holds."""
        number = self._meshes[-1] if self._meshes else -1
        if mesh is not None and not (born is None and self._latest and all(map(np.array_equal, mesh, self._latest))):
            number += 1
            self._latest = tuple(part.copy() for part in mesh)
            arrays: dict[str, Any] = {"vertices": mesh[0].astype(np.float32), "triangles": mesh[1].astype(np.int32)}
            arrays |= {} if born is None else {"born": born}
            np.savez(self._folder / f"mesh_{number}.npz", **arrays)
        self._frames.append(frame)
        self._matrices.append(np.array(matrix, dtype=np.float64))
        self._meshes.append(number)

    def add_arrays(self, kind: str, frame: int, arrays: dict[str, Any]) -> None:
        """A frame's "weight", "points" or "curve"."""
        np.savez(self._folder / f"{kind}_{frame}.npz", **arrays)

    def repeat(self, kind: str, frame: int) -> None:
        """Give a frame the arrays of the one before."""
        shutil.copyfile(self._folder / f"{kind}_{frame - 1}.npz", self._folder / f"{kind}_{frame}.npz")

    def close(self) -> None:
        np.savez(self._folder / "motion.npz", frames=self._frames, matrices=self._matrices, meshes=self._meshes)


def read_motion(folder: Path) -> list[np.ndarray]:
    """Frames (n), matrices (n×4×4) and mesh numbers (n)."""
    frames, matrices, meshes = _read(folder / "motion.npz", "frames", "matrices", "meshes")
    count = frames.size
    shapes_fit = count and (frames.shape, matrices.shape, meshes.shape) == ((count,), (count, 4, 4), (count,))
    if not (shapes_fit and _in_order(frames) and np.isfinite(matrices).all()):
        raise InputError(f"{folder / 'motion.npz'} does not hold a valid motion")
    return [frames, matrices, meshes]


def _in_order(frames: np.ndarray) -> bool:
    steps = np.diff(frames)
    return bool(np.all((steps > 0) | (steps == 0) & (frames[1:] % 1 == 0)))


def read_mesh(folder: Path, number: int) -> list[np.ndarray]:
    """Vertices and triangles, each n×3."""
    return [part.reshape(-1, 3) for part in _read(folder / f"mesh_{int(number)}.npz", "vertices", "triangles")]


def read_born(folder: Path, number: int) -> np.ndarray | None:
    """Which vertices are new, if the mesh is the first of its topology."""
    found = _read(folder / f"mesh_{int(number)}.npz", "born", optional=True)
    return found[0].astype(bool).ravel() if found else None


def frame_files(folder: Path, kind: str) -> dict[int, Path]:
    found = (re.fullmatch(rf"{kind}_(-?\d+)\.npz", path.name) for path in folder.iterdir())
    return {int(name[1]): folder / name[0] for name in found if name}


def read_all(path: Path) -> dict[str, np.ndarray]:
    with _opened(path) as arrays:
        return dict(arrays)


def _read(path: Path, *names: str, optional: bool = False) -> list[np.ndarray]:
    with _opened(path) as arrays:
        return [arrays[name] for name in names if name in arrays or not optional]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            yield arrays
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
