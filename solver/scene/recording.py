"""An object's geometry over time, as the add-on exports it.

A recording is a folder. `motion.npz` holds samples: `frames` (rising, whole or fractional), `matrices` (local to
world, in metres) and `meshes` (the number of each sample's mesh). `mesh_N.npz` holds `vertices` and `triangles` in
local space, and is written only when the mesh differs from the one before. The solver turns and scales between
matrices, and moves vertices in straight lines between meshes that have the same triangles.
"""

import zipfile
from pathlib import Path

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

    def add(self, frame: float, matrix: np.ndarray, mesh: tuple[np.ndarray, np.ndarray] | None = None) -> None:
        """Record a 4×4 matrix and (vertices, triangles), each n×3. Without a mesh, the latest one holds."""
        number = self._meshes[-1] if self._meshes else -1
        if mesh is not None and not (self._latest and all(map(np.array_equal, mesh, self._latest))):
            number += 1
            self._latest = tuple(part.copy() for part in mesh)
            vertices, triangles = mesh[0].astype(np.float32), mesh[1].astype(np.int32)
            np.savez(self._folder / f"mesh_{number}.npz", vertices=vertices, triangles=triangles)
        self._frames.append(frame)
        self._matrices.append(np.array(matrix, dtype=np.float64))
        self._meshes.append(number)

    def close(self) -> None:
        np.savez(self._folder / "motion.npz", frames=self._frames, matrices=self._matrices, meshes=self._meshes)


def read_motion(folder: Path) -> list[np.ndarray]:
    """Frames (n), matrices (n×4×4) and mesh numbers (n)."""
    frames, matrices, meshes = _read(folder / "motion.npz", "frames", "matrices", "meshes")
    count = frames.size
    shapes_fit = count and (frames.shape, matrices.shape, meshes.shape) == ((count,), (count, 4, 4), (count,))
    if not (shapes_fit and np.all(np.diff(frames) > 0) and np.isfinite(matrices).all()):
        raise InputError(f"{folder / 'motion.npz'} does not hold a valid motion")
    return [frames, matrices, meshes]


def read_mesh(folder: Path, number: int) -> list[np.ndarray]:
    """Vertices and triangles, each n×3."""
    return [part.reshape(-1, 3) for part in _read(folder / f"mesh_{int(number)}.npz", "vertices", "triangles")]


def _read(path: Path, *names: str) -> list[np.ndarray]:
    try:
        with np.load(path, allow_pickle=False) as arrays:
            return [arrays[name] for name in names]
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
