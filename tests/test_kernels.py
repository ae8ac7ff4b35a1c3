"""Kernels against plain NumPy, on seeded random input."""

import gc

import numpy as np
import pytest
import quadrants as qd
from meshes import littered, recorded, sphere
from spindrift.grid.scan import list_cells, make_list, make_sums, prefix_sum
from spindrift.grid.tiling import Tiling
from spindrift.linear.poisson import PressureSolver
from spindrift.particles.storage import Particles
from spindrift.runtime import kernels
from spindrift.runtime.tally import Tallies, Tally, note, note_real
from validation.running import Run, box, last_of, tank

pytestmark = pytest.mark.usefixtures("device")
seeds = pytest.mark.parametrize("seed", range(4))


def uploaded(values):
    array = qd.ndarray(qd.f32 if values.dtype.kind == "f" else qd.i32, len(values))
    array.from_numpy(values.astype(np.float32 if values.dtype.kind == "f" else np.int32))
    return array


@pytest.mark.parametrize("length", [1, 7, 4096, 4097, 100_003])
def test_prefix_sums_and_lists_equal_numpys(length):
    values = np.random.default_rng(length).integers(0, 9, length)
    summed, listed = uploaded(values), make_list(length)
    prefix_sum(summed, length, make_sums())
    list_cells(uploaded(values.astype(float)), 6.0, length, listed)
    assert np.array_equal(summed.to_numpy(), np.cumsum(values) - values)
    assert np.array_equal(listed.cells.to_numpy()[: listed.count.to_numpy()[0]], np.flatnonzero(values >= 6))


@seeds
def test_sorting_orders_particles_by_cell_and_drops_only_those_outside(seed):
    random = np.random.default_rng(seed)
    cells = random.integers(1, 12, 3)
    positions = random.uniform(-0.5, cells + 0.5, (3000, 3)).astype(np.float32)
    particles = Particles(tiling := Tiling(cells), extras=1)
    particles.load({"position": positions, "velocity": 2 * positions, "extra": -positions})
    state, inside = particles.save(), positions[np.all((positions >= 0) & (positions <= cells), axis=1)]
    assert np.array_equal(np.unique(state["position"], axis=0), np.unique(inside, axis=0))
    assert np.array_equal(state["velocity"], 2 * state["position"])
    assert np.array_equal(state["extra"], -state["position"])
    assert np.all(np.diff(tiling.indices(state["position"].astype(int))) >= 0)


def dense_matrix(tiling, aperture, fluid):
    """The pressure equation for fills of 0 and 1, where the surface lies halfway between two cells."""
    number = {cell: row for row, cell in enumerate(np.flatnonzero(fluid))}
    matrix = np.zeros((len(number), len(number)))
    for place in np.argwhere(fluid[tiling.box()]):
        for axis, step in enumerate(np.eye(3, dtype=int)):
            below, cell, above = tiling.indices(np.array([place - step, place, place + step]))
            for other, face in ((below, cell), (above, above)):
                row, area = number[cell], aperture[axis * tiling.grid.size + face]
                matrix[row, row] += area if other in number else 2 * area
                if other in number:
                    matrix[row, number[other]] -= area
    return matrix


@seeds
def test_the_pressure_equals_a_dense_solve_with_random_walls_air_and_sealed_regions(seed):
    random = np.random.default_rng(seed)
    grid = (tiling := Tiling(random.integers(3, 11, 3))).grid
    fill = np.zeros(grid.size)
    fill[tiling.box()] = random.random((grid.nx, grid.ny, grid.nz)) < 0.93
    aperture = random.uniform(0.1, 1, 3 * grid.size) * (random.random(3 * grid.size) < (0.3, 0.5, 0.9, 1)[seed])
    source = random.normal(size=grid.size)
    solver, pressure = PressureSolver(tiling), kernels.zeros(qd.f32, grid.size)
    solver.assemble(uploaded(aperture), uploaded(fill))
    solver.rhs.from_numpy(source.astype(np.float32))
    assert solver.solve(pressure, 1e-5).residual <= 1e-5

    matrix = dense_matrix(tiling, aperture, fill > 0)
    expected = np.linalg.lstsq(matrix, source[fill > 0], rcond=1e-10)[0]
    assert matrix @ pressure.to_numpy()[fill > 0] == pytest.approx(matrix @ expected, abs=1e-3)
    assert solver.sealed == len(matrix) - np.linalg.matrix_rank(matrix, tol=1e-8)


def test_multigrid_needs_hardly_more_iterations_on_a_finer_grid():
    def iterations(cells):
        grid = (tiling := Tiling([cells] * 3)).grid
        tiling.add_all()
        fill, source = np.zeros(grid.size), np.random.default_rng(0).normal(1, 1, grid.size)
        fill[tiling.box()[:, :, : 3 * cells // 4 + 1]] = 1
        solver = PressureSolver(tiling)
        solver.assemble(uploaded(np.ones(3 * grid.size)), uploaded(fill))
        solver.rhs.from_numpy(source.astype(np.float32))
        return solver.solve(kernels.zeros(qd.f32, grid.size), 1e-4).iterations

    assert iterations(64) <= iterations(16) + 3 <= 12


def test_still_water_has_hydrostatic_pressure():
    run = Run(tank([1, 1, 1], 8, 4, emitter=[box([0, 0, 0], [1, 1, 0.5])]))
    last_of(run.particles())
    pressure = run.solver.fields.pressure.to_numpy()[run.solver.liquid.tiling.box()[3, 5, :4]]
    per_density = pressure * run.cell_size**2 / run.solver.history.force_dt
    assert per_density == pytest.approx(9.81 * (0.5 - (np.arange(4) + 0.5) / 8), rel=2e-3)


@seeds
def test_a_random_solid_takes_up_its_own_volume(tmp_path, seed):
    random = np.random.default_rng(seed)
    radii = random.uniform(0.15, 0.35, 3)
    place = {"scale": radii.tolist(), "rotation": random.uniform(0, 360, 3).tolist(), "position": [0.5] * 3}
    egg = recorded(tmp_path, littered(sphere(np.zeros(3), 1), seed), **place)
    run = Run(tank([1, 1, 1], 24, 2, emitter=[box([0, 0, 0], [1, 1, 1])], collider=[egg]))
    volume, grid = 4 / 3 * np.pi * radii.prod(), run.solver.grid
    assert 1 - run.volume(last_of(run.particles())) == pytest.approx(volume, rel=0.03)
    across_z = run.solver.liquid.solids.fractions.aperture.to_numpy()[
        2 * grid.size + run.solver.liquid.tiling.box()[:, :, 1:]
    ]
    assert (1 - across_z).sum() / 24**3 == pytest.approx(volume, rel=0.05)


@seeds
def test_no_particle_gets_out_of_a_shell_that_is_shaken_and_spun_at_random(tmp_path, seed):
    random = np.random.default_rng(seed)
    keys = [
        {
            "frame": frame,
            "position": random.uniform(-0.15, 0.15, 3).tolist(),
            "rotation": random.uniform(-60, 60, 3).tolist(),
        }
        for frame in range(3, 14, 2)
    ]
    keys.append({"frame": 1, "position": [0, 0, 0], "rotation": [0, 0, 0]})
    shell = box([0.3, 0.3, 0.3], [0.7, 0.7, 0.7], keys=keys)
    run = Run(tank([1, 1, 1], 24, 14, emitter=[box([0.32] * 3, [0.68, 0.68, 0.5])], collider=[shell]))
    for frame, particles in enumerate(run.particles(), 1):
        to_local = np.linalg.inv(run.job.colliders[0].mesh(frame).matrices[0])
        assert np.abs(particles.positions @ to_local[:3, :3].T + to_local[:3, 3]).max() < 0.2002


def test_launches_with_ever_new_numbers_and_arrays_leave_nothing_behind():
    kernels.fill(kernels.zeros(qd.i32, 1), 1, 0)
    gc.collect()
    objects, memory = len(gc.get_objects()), kernels.memory()
    for number in range(1000, 2000):
        kernels.fill(kernels.zeros(qd.i32, 1), 1, number)
    assert len(gc.get_objects()) < objects + 100
    assert kernels.memory() == memory


def test_a_launch_uses_the_numbers_and_arrays_that_it_is_given_now():
    shared = Tallies().take().numbers
    for first in range(40):
        # A dataclass that is made anew often gets the address of the one before it.
        _note(Tally(shared, first), 1000 + first, first / 7)
        assert Tally(shared, first).count(0) == 1000 + first
        assert Tally(shared, first).real(1) == pytest.approx(first / 7)
    one, other = kernels.zeros(qd.i32, 2), kernels.zeros(qd.i32, 3)
    kernels.fill(one, 2, 5)
    kernels.exchange(one, other)
    kernels.fill(one, 3, 7)
    assert (kernels.read(one).tolist(), kernels.read(other).tolist()) == ([7, 7, 7], [5, 5])


@kernels.kernel
def _note(tally: Tally, count: int, value: float) -> None:
    note(tally, 0, count)
    note_real(tally, 1, value)
