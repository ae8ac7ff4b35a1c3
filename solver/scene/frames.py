"""What goes into a solver for a frame, and what comes out: world space, SI units, simulated time."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .motion import MovingMesh, transform
from .object_settings import Force, Guide, Stroke
from .points import Flights
from .settings import Gas, Liquid, Sph, Tracers
from .substance import ROOM_TEMPERATURE


@dataclass(frozen=True)
class ObjectInput:
    name: str
    """As messages show it, role included."""
    mesh: MovingMesh
    enabled: bool


@dataclass(frozen=True)
class GasInput:
    density: float
    temperature: float
    fuel: float
    color: np.ndarray
    noise: float
    burn_time: float = 0.0


@dataclass(frozen=True)
class EmitterInput(ObjectInput):
    mode: str
    velocities: np.ndarray
    """At even steps from the start of the frame to its end, k×3."""
    pours: bool
    """An inflow that is never given a velocity finds its own."""
    fastest: float
    """The highest speed that it is ever given, in m/s."""
    inherit_velocity: float
    gas: GasInput
    normal_speed: float | None
    rate: float | None
    """In m³/s. Both are None for an emitter that never has one."""
    spread: float
    seed: int
    weights: np.ndarray | None
    """Of the mesh's vertices."""
    points: Flights | None
    """Their values include "amounts" and "color", each n×3."""
    from_shape: bool = True
    """A burst's points outlast what its shape gives."""
    debris: np.ndarray | None = None
    """Of a burst: velocities for its tracers to choose from, which it has only in the frame in which it goes off."""


@dataclass(frozen=True)
class ColliderInput(ObjectInput):
    interior: str
    friction: float
    density: float | None = None
    """Of one that floats."""
    course: np.ndarray | None = None
    """Of one that is driven: the transforms by which its animation has moved it by the frame's start and end."""
    temperature: float = ROOM_TEMPERATURE
    heat_contact: float = 1.0


@dataclass(frozen=True)
class Lines:
    """A guide's curve, as points that straight lines join."""

    points: np.ndarray
    radii: np.ndarray
    tilts: np.ndarray
    """For each point: a factor on the guide's radius, and an angle in radians."""
    numbers: np.ndarray
    """Each point's line. One that ends where it begins is closed."""
    up: np.ndarray
    """Where a line starts with no tilt, a ribbon is wide in this direction."""


@dataclass(frozen=True)
class GuideInput(ObjectInput):
    settings: Guide
    lines: tuple[Lines, Lines] | None
    """Of a curve, at the start and the end of the frame."""


@dataclass(frozen=True)
class FrameInputs:
    """The time that leads up to a frame. The first frame's lasts no time, but its meshes show the motion to come."""

    frame: int
    time: float
    """At its start, since the first frame. It is negative in a pre-roll."""
    duration: float
    mesh_duration: float
    """The seconds in which the meshes go from phase 0 to 1."""
    gravity: np.ndarray
    emitters: tuple[EmitterInput, ...]
    colliders: tuple[ColliderInput, ...]
    outflows: tuple[ObjectInput, ...]
    guides: tuple[GuideInput, ...]
    regions: dict[str, ObjectInput]
    """Those that limit a force, by the names that the scene gives them."""
    window: np.ndarray | None
    """If the box follows an object: its corners in grid space, beyond which fluid is removed."""
    liquid: Liquid
    sph: Sph
    gas: Gas
    tracers: Tracers
    """The settings as they are in this frame."""
    forces: tuple[Force, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    tank_offset: np.ndarray = field(default_factory=lambda: np.zeros(2, int))
    tank_velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """Of a sea's tank that follows an object, along the grid's x and y: in whole cells, and in cells a second."""


@dataclass(frozen=True)
class Points:
    """Particles, or with `triangles` (m×3) a mesh. Positions (n×3) are in m, and velocities in m/s."""

    positions: np.ndarray
    velocities: np.ndarray
    triangles: np.ndarray | None = None
    attributes: dict[str, np.ndarray] = field(default_factory=dict)
    """More numbers for each point, by the name that they have in the file."""


@dataclass(frozen=True)
class Volume:
    """A sparse grid, in leaves of 8×8×8 voxels with x fastest."""

    name: str
    to_world: np.ndarray
    """From a voxel's index to its centre."""
    origins: np.ndarray
    """Each leaf's first voxel."""
    values: np.ndarray
    """Leaves × 512, and × 3 for vectors."""
    active: np.ndarray

    def indices(self) -> np.ndarray:
        """Each voxel's, as leaves × 512 × 3."""
        return self.origins[:, None] + np.indices((8, 8, 8)).reshape(3, -1)[::-1].T

    def voxels(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres (n×3, in m) and the values of the active ones."""
        return transform(self.to_world, self.indices()[self.active]), self.values[self.active]

    def dense(self, shape: ArrayLike | None = None) -> np.ndarray:
        """The values as [x, y, z] from voxel 0 on, and zero where there are none. By default it ends at the last."""
        size = self.indices()[self.active].max(axis=0, initial=0) + 1 if shape is None else np.asarray(shape)
        leaves, rest = -(-size // 8), self.values.shape[2:]
        whole = np.zeros((*leaves, 8, 8, 8, *rest), np.float32)
        kept = np.all((self.origins >= 0) & (self.origins < size), axis=1)
        values = np.where(self.active.reshape(self.active.shape + (1,) * len(rest)), self.values, 0)
        whole[tuple(self.origins[kept].T // 8)] = values[kept].reshape(-1, 8, 8, 8, *rest)
        joined = whole.transpose(0, 5, 1, 4, 2, 3, *range(6, whole.ndim)).reshape(*8 * leaves, *rest)
        return joined[: size[0], : size[1], : size[2]]


@dataclass(frozen=True)
class FrameOutputs:
    stats: dict[str, Any]
    surface: Points | None = None
    particles: Points | None = None
    whitewater: Points | None = None
    boundary: Points | None = None
    tracers: Points | None = None
    volumes: list[Volume] | None = None
    image: np.ndarray | None = None
    outline: Points | None = None
    waves: Points | None = None
    wake: Points | None = None
    """What the far sea is made from."""
    wet: Points | None = None

    @property
    def nbytes(self) -> int:
        """Of the meshes', points' and volumes' main arrays."""
        parts = [part for part in (*vars(self).values(), *(self.volumes or ())) if isinstance(part, Points | Volume)]
        return sum(one.nbytes for part in parts for one in vars(part).values() if isinstance(one, np.ndarray))
