"""SPH's kernels against plain NumPy, on seeded random input."""

import numpy as np
import pytest
from spindrift.particles.neighbours import NeighbourSearch
from spindrift.runtime import kernels
from validation.running import Run, box, last_of, tank
from validation.sph import SPH

pytestmark = pytest.mark.usefixtures("device")


def neighbours_of(positions, reach=1.0, **tables):
    """The sorted positions, and whether each pair is listed."""
    run = Run(tank([8, 5, 6], 8, 1, emitter=[box([0, 0, 0], [1, 1, 1])], domain=SPH, **tables))
    liquid = run.solver.liquid
    search = NeighbourSearch(liquid.particles, liquid.solids, reach)
    liquid.begin_frame(run.job.inputs(1))
    liquid.solids.move(0.0, 0.0)
    liquid.put(positions, 0 * positions, 0 * positions, {})
    search.update()
    listed, others = np.zeros((len(positions),) * 2, int), kernels.read(search.lists.other)
    for particle, (first, last) in enumerate(kernels.read(search.lists.span, len(positions))):
        np.add.at(listed[particle], others[first:last], 1)
    return kernels.read(liquid.particles.now.position, len(positions)), listed


def within_reach(positions, reach=1.0):
    distances = np.linalg.norm(positions[:, None] - positions, axis=2) / reach
    return (distances < 1) & (distances > 0), np.abs(distances - 1) > 1e-5


@pytest.mark.parametrize(("seed", "reach"), [(0, 1.0), (1, 1.0), (2, 0.95), (3, 0.95)])
def test_neighbour_lists_equal_a_brute_force_search(seed, reach):
    random = np.random.default_rng(seed)
    spread, clump = random.uniform(0, [8, 5, 6], (random.integers(1, 1500), 3)), random.normal(2, 0.25, (70, 3))
    positions, listed = neighbours_of(np.vstack([spread, clump]).astype(np.float32), reach)
    expected, certain = within_reach(positions, reach)
    assert np.array_equal(listed[certain], expected[certain])


def test_no_neighbour_is_beyond_a_sheet():
    scattered = np.random.default_rng(0).uniform(0, [8, 5, 6], (1500, 3)).astype(np.float32)
    scattered = scattered[np.abs(scattered[:, 0] - 4.3) > 0.01]
    positions, listed = neighbours_of(scattered, collider=[box([4.3, -9, -9], [4.3, 9, 9])])
    expected, certain = within_reach(positions)
    left = positions[:, 0] < 4.3
    assert np.array_equal(listed[certain], (expected & (left[:, None] == left))[certain])


def test_a_fill_starts_at_the_density_at_rest_also_beside_walls():
    floor = box([-1, -1, -1], [2, 2, 0.25])
    run = Run(tank([1, 1, 1], 8, 1, emitter=[box([0, 0, 0], [1, 1, 0.75])], collider=[floor], domain=SPH))
    heights = last_of(run.particles()).positions[:, 2]
    run.solver.surface_attributes()
    assert run.solver.state.density.to_numpy()[: len(heights)][heights < 0.68] == pytest.approx(1, abs=0.015)


@pytest.mark.parametrize("solver", ["flip", "sph"])
def test_every_feature_of_a_liquid_runs_at_once(solver):
    scene = tank(
        [0.1, 0.1, 0.1],
        8,
        4,
        domain={"solver": solver},
        liquid={"viscosity": 1, "surface_tension": 0.07, "whitewater": 20},
        output={"age": True, "vorticity": True, "particles": True},
        emitter=[
            box([0, 0, 0], [0.1, 0.1, 0.04], color=[1, 0, 0]),
            box([0.01, 0.01, 0.08], [0.03, 0.03, 0.08], mode="inflow", velocity=[0, 0, -1]),
        ],
        collider=[box([0.04, 0.04, 0.03], [0.08, 0.08, 0.06], floating=True, friction=0.8)],
        force=[{"type": "turbulence", "size": 0.05}],
    )
    outputs = last_of(Run(scene).outputs())
    assert outputs.stats["emitted"] == pytest.approx(4e-4 - 1.6e-5 + 5e-5, rel=0.06)
    assert np.abs(outputs.particles.velocities).max() < 2
    assert np.abs(np.array(outputs.stats["floating"]["0"]) - np.eye(4)).max() > 1e-3
    of_whitewater = {"foam", "bubbles", "torn"}
    assert set(outputs.surface.attributes) == {"color_r", "color_g", "color_b", "age", "vorticity", *of_whitewater}
