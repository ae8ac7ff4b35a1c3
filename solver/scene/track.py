"""One object of a scene over time: its shape, its motion and its keys."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from . import recording
from .keys import Keyed
from .limits import check_triangles
from .motion import MovingMesh, affine, blend_matrices, euler_matrix, locate
from .settings import SceneObject
from .shapes import Mesh, box_mesh, read_mesh_file, sphere_mesh

_DEGREES_PER_SAMPLE = 20
_MOST_SAMPLES = 256
_MESHES_KEPT = 4


class Track(Keyed):
    def __init__(self, name: str, settings: SceneObject, folder: Path) -> None:
        super().__init__(settings, settings.keys)
        self.name = name
        self._frames, self._matrices, self._numbers = np.zeros(1), np.eye(4)[None], np.zeros(1, int)
        self._pivot = np.zeros(3)
        self._triangles = np.empty((0, 3), int)
        self._source = self._open_shape(folder)
        self._recent: dict[int, Mesh] = {}

    @property
    def still(self) -> bool:
        """Whether the object never moves or changes shape."""
        keyed = self.is_keyed("position") or self.is_keyed("rotation")
        return not keyed and bool(
            (self._matrices == self._matrices[0]).all() and (self._numbers == self._numbers[0]).all()
        )

    def mesh(self, frame: int) -> MovingMesh:
        """The object from this frame to the next."""
        turned = np.abs(self.value("rotation", frame + 1) - self.value("rotation", frame)).sum()
        steps = np.linspace(frame, frame + 1, min(2 + int(turned / _DEGREES_PER_SAMPLE), _MOST_SAMPLES))
        times = np.union1d(steps, self._frames[(self._frames > frame) & (self._frames < frame + 1)])
        held, triangles = self._mesh(self._numbers[locate(self._frames, frame)[0]])
        matrices, vertices = [], []
        for time in times:
            before, after, share = locate(self._frames, time)
            matrices.append(
                self._placement(time) @ blend_matrices(self._matrices[before], self._matrices[after], share)
            )
            (start, start_triangles), (end, end_triangles) = (self._mesh(self._numbers[n]) for n in (before, after))
            # Vertices cannot be followed through a change of topology: the last shape holds to the frame's end.
            if start_triangles is triangles and start.shape == held.shape:
                moves = end is not start and end_triangles is triangles and end.shape == start.shape
                held = start + share * (end - start) if moves else start
            vertices.append(held)
        return MovingMesh(triangles, times - frame, tuple(matrices), tuple(vertices))

    def _placement(self, frame: float) -> np.ndarray:
        linear = euler_matrix(self.value("rotation", frame)) * self.settings.scale
        return affine(linear, self._pivot + self.value("position", frame))

    def _mesh(self, number: int) -> Mesh:
        """A track is plain data, so that it can go to the process that runs a GPU."""
        if (mesh := self._recent.pop(number, None)) is None:
            source = self._source
            mesh = self._checked(*(recording.read_mesh(source, number) if isinstance(source, Path) else source))
        self._recent = dict([*self._recent.items(), (number, mesh)][-_MESHES_KEPT:])
        return mesh

    def _open_shape(self, folder: Path) -> Path | Mesh:
        """A recording's folder, or the one mesh."""
        shape = self.settings
        if shape.recording is not None:
            path = folder / shape.recording
            self._frames, self._matrices, self._numbers = recording.read_motion(path)
            return path
        if shape.box:
            self._pivot = np.add(shape.box.min, shape.box.max) / 2
            mesh = box_mesh(np.subtract(shape.box.max, shape.box.min))
        elif shape.sphere:
            self._pivot = np.array(shape.sphere.center)
            mesh = sphere_mesh(shape.sphere.radius)
        else:
            mesh = read_mesh_file(folder / str(shape.mesh).replace("\\", "/"))
        return mesh

    def _checked(self, vertices: np.ndarray, triangles: np.ndarray) -> Mesh:
        check_triangles(self.name, len(triangles))
        if triangles.size and not (
            triangles.dtype.kind in "iu" and 0 <= triangles.min() <= triangles.max() < len(vertices)
        ):
            raise InputError(f"{self.name} has faces that name vertices which do not exist")
        if not np.isfinite(vertices).all():
            raise InputError(f"{self.name} has vertices whose position is not a number")
        if not np.array_equal(triangles, self._triangles):
            self._triangles = triangles
        return vertices, self._triangles
