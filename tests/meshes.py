"""Meshes for tests, built in code."""

import numpy as np
import trimesh
from spindrift.scene.recording import RecordingWriter
from spindrift.scene.shapes import box_mesh, sphere_mesh


def lathe(profile, segments=32):
    """Spin a list of (radius, height) about Z. Vertices on the axis and along the seam are doubled."""
    angles = np.linspace(0, 2 * np.pi, segments + 1) % (2 * np.pi)
    radius, height = np.array(profile, float).T
    vertices = np.stack(
        np.broadcast_arrays(np.outer(radius, np.cos(angles)), np.outer(radius, np.sin(angles)), height[:, None]), -1
    )
    return vertices.reshape(-1, 3), _quads(len(profile), segments + 1)


def _quads(rows, columns):
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return np.vstack([corner + np.array([0, 1, columns + 1]), corner + np.array([0, columns + 1, columns])])


def cup(radius, height, wall=0.0, segments=32):
    """A cup that stands on the origin. `radius` is the inner one; with no `wall` it is single-sided."""
    outside = [(0, -wall), (radius + wall, -wall), (radius + wall, height)]
    return lathe([*outside, (radius, height), (radius, 0), (0, 0)] if wall else outside, segments)


def bowl(radius, wall=0.0):
    """A sphere round the origin with its top cut off."""
    angles = np.linspace(0, 0.72 * np.pi, 14)
    arc = np.column_stack([np.sin(angles), -np.cos(angles)])
    return lathe([*(radius + wall) * arc, *radius * arc[::-1]] if wall else radius * arc)


def ball(radius, rings):
    angles = np.linspace(0, np.pi, rings + 1)
    return lathe(radius * np.column_stack([np.sin(angles).round(12), -np.cos(angles)]), rings)


def sieve(size, holes):
    """A single-sided square plate from the origin, with holes × holes square holes."""
    steps = np.linspace(0, size, 2 * holes + 2)
    vertices = np.stack([*np.meshgrid(steps, steps), np.zeros((len(steps), len(steps)))], -1).reshape(-1, 3)
    row, column = np.divmod(np.tile(np.arange((len(steps) - 1) ** 2), 2), len(steps) - 1)
    return vertices, _quads(len(steps), len(steps))[(row % 2 == 0) | (column % 2 == 0)]


def cuboid(low, high):
    vertices, triangles = box_mesh(np.subtract(high, low).astype(float))
    return vertices + np.add(low, high) / 2, triangles


def sphere(centre, radius):
    vertices, triangles = sphere_mesh(radius)
    return vertices + centre, triangles


def joined(*meshes):
    offsets = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    return np.vstack([mesh[0] for mesh in meshes]), np.vstack([mesh[1] + offsets[n] for n, mesh in enumerate(meshes)])


def flipped(mesh):
    return mesh[0], mesh[1][:, ::-1]


def split(mesh):
    """Every triangle with vertices of its own, as after Edge Split."""
    return mesh[0][mesh[1]].reshape(-1, 3), np.arange(mesh[1].size).reshape(-1, 3)


def littered(mesh, seed=0):
    """With loose vertices, faces of no area, doubled faces and random winding."""
    random = np.random.default_rng(seed)
    vertices, triangles = mesh
    a, b = triangles[0, :2]
    vertices = np.vstack([vertices, random.uniform(-9, 9, (5, 3)), (vertices[a] + vertices[b]) / 2])
    triangles = np.vstack([triangles, triangles[:3], [[a, a, b], [a, b, len(vertices) - 1]]])
    return vertices, random.permutation(
        np.where(random.random((len(triangles), 1)) < 0.5, triangles, triangles[:, ::-1])
    )


def recorded(folder, *meshes, **settings):
    """An object for a scene, with a mesh for each frame from 1 on."""
    path = folder / str(len(list(folder.iterdir())))
    writer = RecordingWriter(path)
    for frame, mesh in enumerate(meshes, 1):
        writer.add(frame, np.eye(4), mesh)
    writer.close()
    return {"recording": str(path), **settings}


def read_points(path):
    """The rows of a baked PLY, through a reader that is not ours."""
    vertices = trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]
    return np.column_stack([vertices[name] for name in ("x", "y", "z", "vx", "vy", "vz")])
