"""Cases of thick liquid that drains from colliders. Each returns its measurements by name."""

import numpy as np
from spindrift.mesh.topology import area_vectors
from spindrift.outputs.surface.mesh import DROPS
from spindrift.scene.frames import Points

from .liquid import GRAVITY
from .running import Run, Table, box, enclosed_volume, last_of, tank

_MIDDLE = np.array([0.024, 0.024, 0.035])
# Each with the box of liquid that it starts in. The letter is an F.
_STROKES = (([-9, -3, -12], [-3, 3, 12]), ([-3.5, -3, 6], [9, 3, 12]), ([-3.5, -3, -3], [5, 3, 3]))
SHAPES: dict[str, tuple[list[Table], list[float]]] = {
    "ball": ([{"sphere": {"center": _MIDDLE.tolist(), "radius": 0.015}}], [0.017] * 3),
    "box": ([box(_MIDDLE - 0.01, _MIDDLE + 0.01, rotation=[20, 25, 10])], [0.019] * 3),
    "letter": (
        [box(_MIDDLE + np.divide(low, 1000), _MIDDLE + np.divide(high, 1000)) for low, high in _STROKES],
        [0.012, 0.006, 0.015],
    ),
}


def _is_covered(surface: Points, places: np.ndarray, normals: np.ndarray, reach: float) -> np.ndarray:
    """Whether the line out from each place leaves the liquid within a reach."""
    assert surface.triangles is not None
    corners, found = surface.positions[surface.triangles].astype(float), []
    for place, normal in zip(places, normals, strict=True):
        near = corners[np.linalg.norm(corners[:, 0] - place, axis=1) < 2 * reach] - place
        sides = np.cross(near, np.roll(near, -1, axis=1)) @ normal
        heights = (near @ normal).mean(axis=1)
        is_within = (sides <= 0).all(axis=1) & (heights > -0.05 * reach)
        leaves = (sides >= 0).all(axis=1) & (heights > 0)
        # Under deep liquid it finds only the side that lies in the wall, which faces inwards.
        found.append(leaves.any() or (is_within.any() and np.abs(heights[is_within]).min() < 0.1 * reach))
    return np.array(found)


def coat(resolution: int, shape: str, seconds: float = 3.0) -> dict[str, float]:
    """Chocolate drains from a shape. At the end: the share of that which is bare, the share of the particles that hang
    as single drops, and the error in the volume within the surface, over all that was given."""
    colliders, half = SHAPES[shape]
    tables: Table = {"collider": colliders, "emitter": [box(_MIDDLE - half, _MIDDLE + half)]}
    tables |= {"domain": {"walls": {"z_min": "open"}}}
    liquid = {"viscosity": 0.6, "surface_tension": 0.035, "density": 1250}
    run = Run(tank([0.048, 0.048, 0.06], resolution, round(24 * seconds), liquid=liquid, **tables))
    points, surface, random = last_of(run.particles()), run.surface(), np.random.default_rng(0)
    meshes = [(mesh.at(0.0), mesh.triangles) for mesh in (track.mesh(1) for track in run.job.colliders)]
    corners = np.vstack([vertices[triangles] for vertices, triangles in meshes])
    normals = np.vstack([area_vectors(*mesh) for mesh in meshes])
    areas = np.linalg.norm(normals, axis=1)
    chosen = random.choice(len(areas), 400, p=areas / areas.sum())
    places, normals = np.einsum("ij,ijk->ik", random.dirichlet([1] * 3, 400), corners[chosen]), normals[chosen]
    normals /= areas[chosen, None]
    is_open = np.ones(len(places), bool)
    for vertices, _ in meshes if len(meshes) > 1 else ():
        is_open &= (np.abs(places + 1e-5 * normals - vertices.mean(axis=0)) > np.ptp(vertices, axis=0) / 2).any(axis=1)
    covered = _is_covered(surface, places[is_open], normals[is_open], 2 * run.cell_size)
    beads = run.solver.liquid.mesher.mesh.counts.count(DROPS)
    emitted = run.solver.liquid.objects.emitted.sum() * run.cell_size**3 / 8
    return {
        "bare": float(1 - covered.mean()),
        "beads": beads / len(points.positions),
        "volume": (enclosed_volume(surface) - run.volume(points)) / emitted,
    }


def draining_film(resolution: int, cells: float, seconds: float = 8.0) -> dict[str, float]:
    """A film that many cells deep drains from a slanted wall. Over the last three quarters of the time: the error in
    the power of the time with which it thins, which is -½ (Jeffreys 1930), and that in its last depth."""
    cell, lean, viscosity = 0.06 / resolution, np.radians(12), 0.5 * (48 * cells / resolution) ** 2
    turn = {"rotation": [0, -np.degrees(lean), 0], "position": [0.012, 0, 0.03]}
    wall = box([-1, -1, -0.04], [1, 1, 0.04], scale=[0.004, 1, 1], **turn)
    film = box([-1, -1, -0.025], [1, 1, 0.025], scale=[0.004 + cells * cell, 1, 1], **turn)
    tables: Table = {"collider": [wall], "emitter": [film], "domain": {"walls": {"z_min": "open"}}}
    run = Run(tank([0.03, 0.03, 0.06], resolution, round(24 * seconds) + 1, liquid={"viscosity": viscosity}, **tables))
    axes, depths = np.array([[np.cos(lean), 0, np.sin(lean)], [0, 1, 0], [-np.sin(lean), 0, np.cos(lean)]]), []
    for points in run.particles():
        out, across, up = ((points.positions - [0.012, 0.015, 0.03]) @ axes.T).T
        is_within = (out > 0) & (np.abs(across) < 0.01) & (np.abs(up + 0.005) < 0.012)
        depths.append(is_within.sum() * cell**3 / 8 / (0.02 * 0.024))
    times = np.arange(len(depths)) / 24
    late = times >= seconds / 4
    power = np.polyfit(np.log(times[late]), np.log(np.array(depths)[late]), 1)[0]
    expected = np.sqrt(viscosity / 1000 * 0.03 / (GRAVITY * np.cos(lean) * seconds))
    return {
        "power": float(-2 * power - 1),
        "depth": float(depths[-1] / expected - 1),
        "cells": float(depths[-1] / cell),
    }
