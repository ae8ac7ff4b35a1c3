"""Where and when emitters give birth to particles. All in grid space."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..mesh import columns, lattice
from ..mesh.bodies import Body
from ..mesh.paths import TURN, Leg, Path
from ..mesh.topology import Shells, area_vectors
from ..scene.frames import EmitterInput
from ..scene.limits import PARTICLES_PER_CELL
from ..scene.settings import STANDARD_GRAVITY
from ..scene.space import Space
from .capsules import Capsules, capsules_of
from .nozzles import Nozzles, find_nozzles, surface_nozzles
from .scatter import chances, scattered

_MOST_OUTLINES = 32
# An inflow begins to leave a trail when it pours at less than this share of the speeds in `Source._stillness`.
_SLOW = 0.2
_TRAIL_STEP = 0.25
# In cells: the width of the lumps that scatter as one. The grid would average away the scatter of single particles.
_LUMP = 2.0
# A seed other than 0 changes each lump's velocity by up to this share of its own, and of that of a fall through a cell.
_TAKE = 0.04


@dataclass(frozen=True)
class Births:
    position: np.ndarray
    velocity: np.ndarray
    leeway: np.ndarray
    """A particle whose place is taken may be born up to this vector before or behind it."""
    way: np.ndarray
    """How far it goes from its birth to the end of the substep."""


@dataclass(frozen=True)
class Sites:
    """Points of liquid's lattice, by their keys, and the velocities of what is put there."""

    keys: np.ndarray
    velocity: np.ndarray


class Source:
    """One emitter. A liquid fill is laid on the lattice. An inflow is a bundle of nozzles halfway through its shape,
    which give exactly its cross-section times its speed, whatever the resolution and whatever lies in the way. One that
    nothing drives keeps the lattice full wherever it is."""

    def __init__(self, space: Space, *, liquid: bool) -> None:
        self.progress = 0.0
        """The particles that an inflow has been due so far; for a fill, 1 once it has begun."""
        self.stillness: list[float] = []
        """At the frame's ends: from 0 for an inflow that only pours, to 1 for one that leaves liquid at rest."""
        self.capsules: Capsules | None = None
        """Of its points that give anything in this frame."""
        self._space, self._liquid, self._shape = space, liquid, lattice.shape_of(space.extent)
        self._body: Body | None = None
        self._outlines: list[Nozzles | None] = []
        """The nozzles of equal parts of the frame."""
        self._resting: tuple[np.ndarray, str, Nozzles] | None = None
        self._kept_full: tuple[float, np.ndarray] | None = None
        """The scale and the keys of the sites of an inflow that stays where it is."""

    def begin_frame(self, emitter: EmitterInput, body: Body, gravity: np.ndarray, mesh_duration: float) -> None:
        self.emitter, self._mesh_duration, self._gravity = emitter, mesh_duration, gravity
        self.velocities = self._space.vectors_to_grid(emitter.velocities)
        if not body.unchanged_from(self._body):
            self._resting = self._kept_full = None
        if emitter.weights is not None:
            self._kept_full = None
        self._body = self.body = body
        self.path, self._filled = Path(body, self._space.extent), False
        self._outlines, self.stillness, reached = [], [], self.stillness[1:]
        if self._liquid and self.flows and emitter.mode == "keep":
            self.stillness = [1.0, 1.0]
        elif self._liquid and self.flows:
            first, last = self.velocities[:-1], self.velocities[1:]
            swing = np.arctan2(np.linalg.norm(np.cross(first, last), axis=1), (first * last).sum(axis=1) + 0.0).sum()
            count = min(max(math.ceil((self.path.turn + swing) / TURN), 1), _MOST_OUTLINES)
            self._outlines = [self._find_nozzles((part + 0.5) / count, 1 / count) for part in range(count)]
            # A step from frame to frame would break the trail into beads.
            stillness = self._stillness()
            self.stillness = [*(reached or [stillness]), stillness]
        self.capsules = self._find_capsules() if emitter.points and emitter.enabled else None

    @property
    def flows(self) -> bool:
        return (
            self.emitter.mode != "fill" and self.emitter.enabled and self.emitter.from_shape and len(self.body.kept) > 0
        )

    @property
    def fill_is_due(self) -> bool:
        waits = self.emitter.mode != "inflow" and self.emitter.enabled and not self._filled
        return waits and bool(self.body.born.any() if self.progress else len(self.body.kept))

    @property
    def rate(self) -> float:
        """An inflow's volume a second, at most, in this frame."""
        flows = (found.area @ self._speeds(found, end) for found in self._outlines if found for end in (0.0, 1.0))
        return float(max(flows, default=0.0))

    @property
    def own_speed(self) -> float:
        """Of the emitter's fastest point in the domain."""
        return self.path.top_pace / self._mesh_duration

    def top_speed(self) -> float:
        """Of the liquid that an inflow makes in this frame."""
        speeds = [self._fastest(found, end) for found in self._outlines if found for end in (0.0, 1.0)]
        speeds += [float(np.linalg.norm(self.velocities, axis=1).max())] * (self.emitter.mode == "keep")
        of_faces = max(speeds, default=0.0) + self.own_speed if any(self._outlines) or any(self.stillness) else 0.0
        return float(max(of_faces, self.points_speed))

    @property
    def points_speed(self) -> float:
        """Of the fastest fluid that points give in this frame."""
        return float(np.linalg.norm(self.capsules.velocities, axis=1).max()) if self.capsules else 0.0

    def velocity(self, phase: np.ndarray | float) -> np.ndarray:
        """The emitter's own setting. Phases in an array are n×1."""
        phases = np.linspace(0, 1, len(self.velocities))
        return np.hstack([np.interp(phase, phases, part) for part in self.velocities.T])

    def weights_of(self, body: Body) -> np.ndarray | None:
        return None if self.emitter.weights is None else self.emitter.weights[body.kept]

    def take_fill(self) -> Path:
        """The pieces that a fill is due to fill: at first all, and then those that have just been born."""
        path = Path(_newborn(self.body), self._space.extent) if self.progress else self.path
        self.progress, self._filled = 1.0, True
        return path

    def fill(self) -> Sites:
        """What a fill makes at the start of the frame."""
        return self._sites(self.take_fill(), 0.0, self.emitter.inherit_velocity)

    def trail(self, start: float, end: float) -> Sites | None:
        """The sites that a still inflow keeps full between two phases. A less still one leaves a thinner trail."""
        if not any(self.stillness):
            return None
        if self.path.still:
            scale = math.sqrt(np.interp(end, (0, 1), self.stillness))
            if not self._kept_full or self._kept_full[0] != scale:
                self._kept_full = scale, self._sites(self.path, end, 0.0, scale).keys
            keys = self._kept_full[1]
            return self._with_velocity(keys, self.velocity(end))
        parts = []
        # Liquid that goes along with a shape is not left on its way.
        goes_along = self.emitter.mode == "keep" and self.emitter.inherit_velocity > 0.5
        for phase in [end] if goes_along else self.path.moments(start, end, _TRAIL_STEP):
            scale = math.sqrt(np.interp(phase, (0, 1), self.stillness))
            parts.append(self._sites(self.path, phase, float(self._inherited(phase)), scale))
        return Sites(*lattice.merged([(part.keys, part.velocity) for part in parts]))

    def pour(self, start: float, end: float, gravity: np.ndarray) -> Births | None:
        """What an inflow makes between two phases of the frame. Each particle has fallen since it was born."""
        if not self._outlines:
            return None
        parts, seconds = [], (end - start) * self._mesh_duration
        for first, last in self.path.spans(start, end, *np.linspace(0, 1, len(self._outlines) + 1)):
            if not (nozzles := self._nozzles_at(middle := (first + last) / 2)):
                continue
            flows = nozzles.area * self._speeds(nozzles, middle)
            due = PARTICLES_PER_CELL * float(flows.sum()) * (last - first) * self._mesh_duration
            if not due:
                continue
            # A nozzle gives a particle whenever its share of the progress passes a whole number.
            before, after = (
                made * (flows / flows.sum()) - nozzles.turn for made in (self.progress, self.progress + due)
            )
            self.progress += due
            nozzle, count = columns.runs((np.ceil(after) - np.ceil(before)).astype(int))
            share = (np.ceil(before) - before)[nozzle] + count
            phase = first + (last - first) * (share / (after - before)[nozzle])[:, None]
            ends, own, inherited = self._mouths(nozzles, nozzle, self.path.leg(middle), phase)
            poured = (self.progress - due * (last - phase) / (last - first)) / (PARTICLES_PER_CELL * nozzles.area.sum())
            own = self._varied(own, np.hstack([ends.mean(axis=1), poured / 2]) // _LUMP)
            velocity, age = own + inherited, (end - phase) * self._mesh_duration
            # Velocities belong to the middle of a substep.
            accelerated, way = velocity + (age - seconds / 2) * gravity, age * (velocity + age / 2 * gravity)
            parts.append((ends.mean(axis=1), accelerated, (ends[:, 1] - ends[:, 0]) / 2, way))
        return Births(*map(np.vstack, zip(*parts, strict=True))) if parts else None

    def spout(self, start: float, end: float) -> np.ndarray | None:
        """Points and velocities, side by side, of the liquid that an inflow has just made: a cell's worth at least."""
        nozzles, seconds = self._nozzles_at(middle := (start + end) / 2), (end - start) * self._mesh_duration
        if not nozzles or not len(every := np.flatnonzero(self._speeds(nozzles, middle))):
            return None
        speeds = self._speeds(nozzles, middle)[every, None]
        ends, own, inherited = self._mouths(nozzles, every, self.path.leg(middle), np.full(speeds.shape, middle))
        lengths, points = np.maximum(speeds * seconds, 1.0), ends.mean(axis=1) - inherited * seconds / 2
        steps = np.linspace(0, lengths, 2 + int(lengths.max())) * own / speeds
        rows = np.broadcast_arrays(points + steps, own + inherited)
        return np.concatenate(rows, axis=2, dtype=np.float32).reshape(-1, 6)

    def _inherited(self, phase: np.ndarray | float) -> np.ndarray | float:
        """Liquid that went along with a still inflow would never leave it."""
        if self.emitter.mode == "keep":
            return self.emitter.inherit_velocity
        return self.emitter.inherit_velocity * (1 - np.interp(phase, (0, 1), self.stillness))

    def _stillness(self) -> float:
        """Weight is slight beside the Earth's. A velocity is slight beside the speed at which the inflow would pour
        there, and beside its own: as fast as it moves, and its width a second."""
        if self.emitter.normal_speed is not None or self.emitter.rate is not None:
            return 0.0
        standard = STANDARD_GRAVITY / self._space.cell_size
        drive = math.sqrt(np.linalg.norm(self._gravity) / standard)
        if drive < _SLOW and self.emitter.fastest and len(self.body.kept):
            area = np.linalg.norm(area_vectors(self.body.at(0.0), self.body.surface), axis=1).sum()
            width = math.sqrt(area / 6 / (self.body.shells.piece.max() + 1))
            usual = max(min(math.sqrt(standard * width), self.own_speed + width), 1e-30)
            drive = math.hypot(drive, self.emitter.fastest / self._space.cell_size / usual)
        drive = min(drive / _SLOW, 1.0)
        return 1 - drive**2 * (3 - 2 * drive)

    def _sites(self, path: Path, phase: float, inherited: float, scale: float = 1.0) -> Sites:
        """What a body covers at a phase, with each piece scaled about its middle."""
        shells, leg = path.body.shells, path.leg(phase)
        vertices, moves = leg.at(phase) + lattice.NUDGE, bool(inherited) and not path.still
        if scale != 1:
            vertices += (1 - scale) * (np.mean(shells.boxes(vertices), axis=0)[shells.piece] - vertices)
        weights, values = self.weights_of(path.body), leg.pace(phase)[:, : 3 * moves]
        values = values if weights is None else np.column_stack([values, weights])
        keys, values = lattice.cover(shells, 2 * vertices - 0.5, values, self._shape, 1)
        if weights is not None:
            is_kept = chances(keys[:, None], self.emitter.seed)[:, 0] < values[:, -1]
            keys, values = keys[is_kept], values[is_kept]
        return self._with_velocity(
            keys, self.velocity(phase), inherited / self._mesh_duration * values[:, :3] if moves else 0.0
        )

    def _with_velocity(self, keys: np.ndarray, own: np.ndarray, inherited: np.ndarray | float = 0.0) -> Sites:
        if self.emitter.spread or self.emitter.seed:
            own = self._varied(np.broadcast_to(own, (len(keys), 3)), lattice.points_of(keys, self._shape) / 4 // _LUMP)
        return Sites(keys, np.broadcast_to((own + inherited).astype(np.float32), (len(keys), 3)))

    def _varied(self, velocity: np.ndarray, lumps: np.ndarray) -> np.ndarray:
        """By the spread and the seed, alike wherever the rows of `lumps` are."""
        emitter = self.emitter
        if emitter.spread:
            velocity = scattered(velocity, emitter.spread, chances(lumps, emitter.seed))
        if emitter.seed:
            speed = np.linalg.norm(velocity, axis=1, keepdims=True) + math.sqrt(np.linalg.norm(self._gravity))
            velocity = velocity + _TAKE * speed * (2 * chances(lumps, emitter.seed + 1) - 1)
        return velocity

    def _find_capsules(self) -> Capsules | None:
        emitter, trails = self.emitter, self._liquid and self.emitter.mode == "inflow"
        inherited = emitter.inherit_velocity * (1 - trails * self._stillness())
        return capsules_of(emitter, self._space, self._mesh_duration, inherited, self._varied, begins=not self.progress)

    def note_points_given(self) -> None:
        """At the end of a frame. From now on a fill takes only the points that are born."""
        if self.emitter.points and self.emitter.enabled and self.emitter.mode == "fill":
            self.progress = 1.0

    def _nozzles_at(self, phase: float) -> Nozzles | None:
        count = len(self._outlines)
        return self._outlines[min(int(phase * count), count - 1)] if count else None

    @property
    def _is_from_faces(self) -> bool:
        """Whether an inflow pours from all of its surface."""
        has_no_direction = self.emitter.rate is not None and self.emitter.pours and not self._gravity.any()
        return self.emitter.normal_speed is not None or has_no_direction

    def _find_nozzles(self, phase: float, share: float) -> Nozzles | None:
        kind = "faces" if self._is_from_faces else "falls" if self.emitter.pours else "driven"
        direction = {"faces": np.ones(3), "falls": self._gravity, "driven": self.velocity(phase)}[kind]
        if not direction.any():
            return None
        direction = direction / np.linalg.norm(direction)
        if self._resting and self._resting[1] == kind and np.allclose(self._resting[0], direction):
            nozzles = self._resting[2]
        else:
            # Only lines that can come through the domain in this time are of use.
            window = np.array([np.zeros(3), self._space.extent]) + np.array([[-1], [1]]) * self.path.top_pace * share
            if kind == "faces":
                nozzles = surface_nozzles(self.body, phase, window)
            else:
                nozzles = find_nozzles(self.body, phase, direction, window, along_normals=kind == "falls", share=share)
            self._resting = (direction, kind, nozzles) if self.path.still else None
        if (weights := self.weights_of(self.body)) is not None:
            weight = (nozzles.weights * weights[nozzles.vertices]).sum(axis=(1, 2)) / 2
            nozzles = replace(nozzles, area=nozzles.area * weight).of(weight > 1e-4)
        return nozzles if len(nozzles.area) else None

    def _speeds(self, nozzles: Nozzles, phase: float) -> np.ndarray:
        """Through each nozzle's area."""
        speeds = self._set_speeds(nozzles, phase)
        return speeds * self._gain(nozzles, speeds)

    def _set_speeds(self, nozzles: Nozzles, phase: float) -> np.ndarray:
        """With no velocity, as fast as liquid that has fallen half the size of its part of the inflow."""
        if self._is_from_faces:
            normals = _normals(self.path.leg(phase).at(phase)[nozzles.vertices[:, 0]], nozzles.front)
            return np.maximum(self._normal_speed + normals @ self.velocity(phase), 0.0)
        if self.emitter.pours:
            return np.sqrt(np.linalg.norm(self._gravity) * nozzles.size)
        return np.full(len(nozzles.area), np.linalg.norm(self.velocity(phase)))

    @property
    def _normal_speed(self) -> float:
        return 1.0 if self.emitter.normal_speed is None else self.emitter.normal_speed / self._space.cell_size

    def _gain(self, nozzles: Nozzles, speeds: np.ndarray) -> float:
        """What the speeds are multiplied by, to meet a rate."""
        if self.emitter.rate is None or not speeds.any():
            return 1.0
        return self.emitter.rate / self._space.cell_size**3 / float(nozzles.area @ speeds)

    def _fastest(self, nozzles: Nozzles, phase: float) -> float:
        speeds = self._set_speeds(nozzles, phase)
        top = self._normal_speed + np.linalg.norm(self.velocity(phase)) if self._is_from_faces else speeds.max()
        return float(top) * self._gain(nozzles, speeds)

    def _mouths(
        self, nozzles: Nozzles, chosen: np.ndarray, leg: Leg, phase: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of some nozzles, each at its own phase (n×1): both ends, the velocity given, and that inherited."""
        speeds = self._set_speeds(nozzles, leg.middle)
        leg, weights, when = leg.of(nozzles.vertices[chosen]), nozzles.weights[chosen], phase[:, :, None, None]
        corners, front = leg.at(when), nozzles.front[chosen]
        pace = np.einsum("nek,nekx->nx", weights, leg.pace(when)) / 2
        own = self.velocity(phase)
        if self._is_from_faces:
            own = own + self._normal_speed * _normals(corners[:, 0], front)
        elif self.emitter.pours:
            down = self._gravity / np.linalg.norm(self._gravity)
            own = speeds[chosen, None] * np.where(front[:, None], _normals(corners[:, 0], front), down)
        places = np.einsum("nek,nekx->nex", weights, corners)
        return places, own * self._gain(nozzles, speeds), self._inherited(phase) / self._mesh_duration * pace


def _normals(corners: np.ndarray, front: np.ndarray) -> np.ndarray:
    a, b, c = corners.transpose(1, 0, 2)
    normals = front[:, None] * np.cross(b - a, c - a)
    return normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)


def _newborn(body: Body) -> Body:
    """The pieces of a body that were not there in the frame before."""
    shells = body.shells
    born = np.isin(shells.piece, shells.piece[body.born])
    numbers, closed, sheets = np.cumsum(born) - 1, born[shells.triangles[:, 0]], born[shells.sheets[:, 0]]
    real = int(closed[: shells.real].sum())
    chosen = Shells(numbers[shells.triangles[closed]], shells.shell[closed], real, numbers[shells.sheets[sheets]])
    return replace(body, shells=chosen, kept=body.kept[born])
