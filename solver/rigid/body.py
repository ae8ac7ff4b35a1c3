"""One rigid body in grid space, where the liquid's density is 1. No kernels.

A twist is a velocity and a spin, and a wrench a force and a torque, both about the centre of mass.
"""

from dataclasses import replace

import numpy as np

from ..colliders.obstacle import Obstacle
from ..colliders.samples import sample_obstacle
from ..errors import InputError
from ..mesh.bodies import points_inside
from ..mesh.topology import area_vectors
from ..scene.motion import MovingMesh, affine, rotation_by

_MOST_INSIDE = 4000
_MOST_IN_HOLD = 500
_MOST_PROBES = 1500
_MOST_CORNERS = 200
# In cells: the typical arm of the pressure below which it is all error, and that above which it is all real.
_SHORTEST_ARMS = (0.2, 0.4)
# In a driven body's radii or in radians: how far off its course it is after a cut, and the way in a frame that is one.
_ASTRAY, _LEAP = 0.25, 3.0
# In radians and seconds: how far a driven body may lean, and the least time in which it gets there.
_MOST_TILT, _RIGHTING = 0.7, 0.1


def velocity_rows(arms: np.ndarray) -> np.ndarray:
    """Points × 3 × 6: the Jacobians, which take a twist to the velocities of points at those arms."""
    rows, (x, y, z) = np.zeros((len(arms), 3, 6)), arms.T
    rows[:, [0, 1, 2], [0, 1, 2]] = 1
    rows[:, 0, 4], rows[:, 1, 5], rows[:, 2, 3] = z, x, y
    rows[:, 1, 3], rows[:, 2, 4], rows[:, 0, 5] = -z, -x, -y
    return rows


class RigidBody:
    def __init__(self, obstacle: Obstacle, density: float) -> None:
        """The obstacle as the artist put it, and its density over the liquid's."""
        self.rest = obstacle
        vertices, triangles = obstacle.body.at(0.0), obstacle.body.surface
        inside, self.volume = points_inside(vertices, triangles)
        if not len(inside):
            raise InputError(f"{obstacle.name} is flat, so it cannot float: give it thickness")
        self._rest_centre = inside.mean(axis=0)
        inside -= self._rest_centre
        self.mass, self.inside = density * self.volume, inside[:_MOST_INSIDE]
        spread = inside.T @ inside / len(inside)
        self._inertia = self.mass * ((np.trace(spread) + 1e-6) * np.eye(3) - spread)
        self._length = np.append(np.linalg.eigh(spread[:2, :2])[1][:, -1], 0.0)
        self.probes, self.normals, self.areas = _probes(obstacle, vertices - self._rest_centre)
        self.radius = float(np.linalg.norm(self.probes, axis=1).max())
        self.is_solid = bool(obstacle.rows[:, 4].all())
        self.hold = np.empty((0, 3)) if self.is_solid else _far_from(self.probes, self.inside[:_MOST_IN_HOLD])
        """Points within a hull that can hold liquid, whose cells are clear of its walls."""
        self._leverage = _leverage(np.cross(self.probes, self.normals), self.areas)

        self.centre, self.turn, self.twist = self._rest_centre.copy(), np.eye(3), np.zeros(6)
        self.pushed = np.zeros(6)
        """The wrench of the liquid's pressure in the latest substep."""
        self.borne = np.zeros(6)
        """That of its contacts."""
        self.is_new = True
        """Until it has had a substep."""
        self.is_seen = False
        """Whether it is a solid that lies in the domain, and is large enough for the pressure solve."""
        self.exposure = 1.0
        """From 1 for a body that is clear of all walls, to 0 for one that lies against them with a broad side."""

    @property
    def arms(self) -> np.ndarray:
        """From the centre to the probes, as the body is turned now."""
        return self.probes @ self.turn.T

    @property
    def inertia(self) -> np.ndarray:
        """6×6, as the body is turned now."""
        matrix = self.mass * np.eye(6)
        matrix[3:, 3:] = self.turn @ self._inertia @ self.turn.T
        return matrix

    @property
    def leverage(self) -> np.ndarray:
        """3×3, as the body is turned now: it keeps those torques that pressure can exert on this shape."""
        return self.turn @ self._leverage @ self.turn.T

    @property
    def top_speed(self) -> float:
        return float(np.linalg.norm(self.twist[:3]) + self.radius * np.linalg.norm(self.twist[3:]))

    def along(self, own: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """The components along a direction of vectors that turn with the body, such as its `probes`."""
        return own @ (self.turn.T @ direction)

    def pose(self, seconds: float = 0.0) -> np.ndarray:
        """The transform from where it was put to where it will be after coasting that long."""
        turn = rotation_by(seconds * self.twist[3:]) @ self.turn
        return affine(turn, self.centre + seconds * self.twist[:3] - turn @ self._rest_centre)

    def join_course(self, up: np.ndarray, seconds: float) -> None:
        """If it is driven, and its animation has jumped or is about to: put it in its new place, as it floats."""
        if (course := self.rest.course) is not None:
            (first, _), (last, _) = (self._off_course(pose, up) for pose in course)
            is_leap = np.linalg.norm(last - first) > _LEAP * self.radius
            way, yaw = self._off_course(course[int(is_leap)], up)
            if np.linalg.norm(way) > _ASTRAY * max(self.radius, 2) or abs(yaw) > _ASTRAY:
                self.centre, self.turn = self.centre + way, rotation_by(yaw * up) @ self.turn
        self.keep_course(up, seconds)

    def keep_course(self, up: np.ndarray, seconds: float) -> None:
        """If it is driven: give it the level speed and the yaw that bring it onto its course in that time, and keep it
        from capsizing."""
        if (course := self.rest.course) is not None:
            way, yaw = self._off_course(course[1], up)
            self.twist[:3] = way / seconds + up * (up @ self.twist[:3])
            self.twist[3:] += up * (yaw / seconds - up @ self.twist[3:])
            axis = np.cross(up, mast := self.turn @ up)
            tilt, axis = np.arctan2(sine := np.linalg.norm(axis), up @ mast), axis / (sine + 1e-12)
            self.twist[3:] -= axis * max(axis @ self.twist[3:] - (_MOST_TILT - tilt) / _RIGHTING, 0.0)

    def _off_course(self, pose: np.ndarray, up: np.ndarray) -> tuple[np.ndarray, float]:
        """The level way and the turn to a pose. Its length is what shows a body's heading, however it rolls."""
        way = pose[:3, :3] @ self._rest_centre + pose[:3, 3] - self.centre
        now, wanted = (np.cross(up, turn @ self._length) for turn in (self.turn, pose[:3, :3]))
        return way - up * (up @ way), float(np.arctan2(up @ np.cross(now, wanted), now @ wanted))

    def coast(self, seconds: float) -> None:
        """Move on, keeping the angular momentum."""
        momentum, pose = self.inertia @ self.twist, self.pose(seconds)
        self.turn, self.centre = pose[:3, :3], self.centre + seconds * self.twist[:3]
        turned = np.linalg.solve(self.inertia, momentum)
        # This step alone would add a little energy to a body that tumbles.
        turned[3:] *= min(1.0, np.sqrt((self.twist[3:] @ momentum[3:] + 1e-30) / (turned[3:] @ momentum[3:] + 1e-30)))
        self.twist = turned

    def moving(self, phases: tuple[float, float], poses: tuple[np.ndarray, np.ndarray]) -> Obstacle:
        """The obstacle on its way from one pose to another."""
        rest = self.rest.body.mesh
        matrices, vertices = tuple(pose @ rest.matrices[0] for pose in poses), (rest.vertices[0],) * 2
        mesh = MovingMesh(rest.triangles, np.array(phases), matrices, vertices, free=True)
        return replace(self.rest, body=replace(self.rest.body, mesh=mesh))

    def save(self) -> np.ndarray:
        return np.concatenate([self.pose()[:3].ravel(), self.twist, self.pushed])

    def load(self, state: np.ndarray) -> None:
        pose, self.twist, self.pushed = state[:12].reshape(3, 4), state[12:18].copy(), state[18:24].copy()
        self.turn, self.centre = pose[:, :3], pose[:, :3] @ self._rest_centre + pose[:, 3]
        self.is_new = not self.pushed.any()


def _leverage(arms: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Pressure cannot turn a ball, or a log about its axis. What a grid finds there is its own error, and since that
    does not turn with the body it would drive it like a motor."""
    squares, axes = np.linalg.eigh((arms.T * areas) @ arms / max(areas.sum(), 1e-12))
    return (axes * np.interp(squares, np.square(_SHORTEST_ARMS), [0, 1])) @ axes.T


def _far_from(walls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Those that are more than half of a cell's diagonal away."""
    squares = np.sum(points**2, axis=1)[:, None] - 2 * points @ walls.T + np.sum(walls**2, axis=1)
    return points[squares.min(axis=1) > 3 / 4]


def _probes(obstacle: Obstacle, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points on the surface, their outward normals and the areas that they stand for. Corners stand for none."""
    triangles = obstacle.rows[:, :3]
    vectors = area_vectors(vertices, triangles)
    area = float(np.linalg.norm(vectors, axis=1).sum())
    spacing = min(max(0.5, np.sqrt(area / _MOST_PROBES)), np.sqrt(area / 50))
    sampling = sample_obstacle(obstacle, None, None, spacing)
    points = np.einsum("nk,nkx->nx", sampling.weights, vertices[triangles[sampling.triangle]])
    normals = vectors[sampling.triangle] / np.linalg.norm(vectors[sampling.triangle], axis=1, keepdims=True)
    is_sheet = obstacle.rows[sampling.triangle, 4] == 0
    normals[is_sheet & (np.sum(normals * points, axis=1) < 0)] *= -1
    corners = vertices[np.unique((vertices @ np.random.RandomState(0).normal(size=(3, _MOST_CORNERS))).argmax(axis=0))]
    areas = np.concatenate([np.full(len(points), area / max(len(points), 1)), np.zeros(len(corners))])
    return np.vstack([points, corners]), np.vstack([normals, 0 * corners]), areas
