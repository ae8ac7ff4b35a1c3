"""One object of a scene over time: its shape, its motion and its keys."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import InputError
from . import recording
from .keys import Keyed
from .limits import MAX_TURNS, check_triangles, too_fast
from .motion import MovingMesh, affine, blend_matrices, euler_matrix, locate
from .object_settings import SceneObject
from .shapes import Mesh, box_mesh, read_mesh_file, sphere_mesh

_DEGREES_PER_SAMPLE = 20
_MESHES_KEPT = 4


def _same_topology(one: Mesh, other: Mesh) -> bool:
    return len(one[0]) == len(other[0]) and (one[1] is other[1] or np.array_equal(one[1], other[1]))


class Track(Keyed):
    def __init__(self, name: str, settings: SceneObject, folder: Path, mesh: Mesh | None = None) -> None:
        """`mesh` stands for the mesh file that the settings name."""
        super().__init__(settings, settings.keys)
        self.name = name
        self._frames, self._matrices, self._numbers = np.zeros(1), np.eye(4)[None], np.zeros(1, int)
        self._pivot = np.zeros(3)
        self._triangles = np.empty((0, 3), int)
        source = mesh or self._open_shape(folder)
        self._source = source if isinstance(source, Path) else (source[0][:, :3], source[1])
        self._weights = None if isinstance(source, Path) else source[0][:, 3:]
        self._recent: dict[int, Mesh] = {}
        self._check_spin()

    @cached_property
    def still(self) -> bool:
        """Whether the object never moves or changes shape."""
        keyed = self.is_keyed("position") or self.is_keyed("rotation")
        return not keyed and bool(
            (self._matrices == self._matrices[0]).all() and (self._numbers == self._numbers[0]).all()
        )

    def mesh(self, frame: int, *, held: bool = False) -> MovingMesh:
        """The object from this frame to the next. One that is `still` has a single mesh for all frames."""
        return self._at_rest if self.still else self._moving(frame).held if held else self._moving(frame)

    def centre(self, frame: int) -> np.ndarray | None:
        """The mean of its vertices, if it has any."""
        vertices = self.mesh(frame).at(0.0)
        return vertices.mean(axis=0) if len(vertices) else None

    @cached_property
    def _at_rest(self) -> MovingMesh:
        return MovingMesh.at_rest(*self._mesh(self._numbers[0]), self._placement(0) @ self._matrices[0])

    def _moving(self, frame: int) -> MovingMesh:
        first = max(int(np.searchsorted(self._frames, frame, side="right")) - 1, 0)
        last = min(int(np.searchsorted(self._frames, frame + 1)), len(self._frames) - 1)
        frames = self._frames[first : max(first, last) + 1]
        turned = np.abs(self.value("rotation", frame + 1) - self.value("rotation", frame)).sum()
        steps = np.linspace(frame, frame + 1, 2 + int(turned / _DEGREES_PER_SAMPLE))
        times = np.union1d(steps, frames[(frames > frame) & (frames < frame + 1)])
        held, triangles = opening = self._mesh(self._numbers[first])
        matrices, vertices = [], []
        for time in times:
            before, after, share = locate(frames, time)
            before, after = first + before, first + after
            matrices.append(
                self._placement(time) @ blend_matrices(self._matrices[before], self._matrices[after], share)
            )
            start, end = (self._mesh(self._numbers[n]) for n in (before, after))
            # Where a recording gives no way through a change of topology, the last shape holds to the frame's end.
            if _same_topology(start, opening):
                moves = end[0] is not start[0] and _same_topology(end, opening)
                held = start[0] + share * (end[0] - start[0]) if moves else start[0]
            vertices.append(held)
        born = self._born(first) if self._frames[first] == frame else None
        if born is not None and len(born) != len(held):
            raise InputError(f"{self.name} has a recording whose new vertices do not fit its mesh")
        landing, successor = self._seam(frame + 1, opening)
        return MovingMesh(
            triangles, times - frame, tuple(matrices), tuple(vertices), born=born, landing=landing, successor=successor
        )

    def _seam(self, frame: int, arriving: Mesh) -> tuple[MovingMesh | None, MovingMesh | None]:
        """Where a mesh that arrives at a frame lands, if it jumps, and the mesh that replaces it, if one does."""
        landing = successor = None
        for order, sample in enumerate(np.flatnonzero(self._frames == frame).tolist()):
            mesh = self._mesh(self._numbers[sample])
            rest = MovingMesh.at_rest(*mesh, self._placement(frame) @ self._matrices[sample])
            if not _same_topology(mesh, arriving) or (order and self._born(sample) is not None):
                successor = rest
            elif order:
                landing = rest
        return landing, successor

    def _born(self, sample: int) -> np.ndarray | None:
        if sample and self._numbers[sample] != self._numbers[sample - 1] and isinstance(self._source, Path):
            return recording.read_born(self._source, self._numbers[sample])
        return None

    def _check_spin(self) -> None:
        if self.is_keyed("rotation"):
            frames, degrees = self._curves["rotation"]
            spans = np.diff(frames)
            if (fast := (spans > 0) & (np.abs(np.diff(degrees, axis=0)).max(axis=1) > 360 * MAX_TURNS * spans)).any():
                raise too_fast(self.name, frames[fast.argmax()])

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
        if shape.recording:
            path = folder / shape.recording
            self._frames, self._matrices, self._numbers = recording.read_motion(path)
            return path
        if shape.box:
            self._pivot = np.add(shape.box.min, shape.box.max) / 2
            mesh = box_mesh(np.subtract(shape.box.max, shape.box.min))
        elif shape.sphere:
            self._pivot = np.array(shape.sphere.center)
            mesh = sphere_mesh(shape.sphere.radius)
        elif shape.mesh is not None:
            mesh = read_mesh_file(folder / shape.mesh.replace("\\", "/"), getattr(shape, "weight", ""))
        else:
            mesh = np.empty((0, 3)), self._triangles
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
