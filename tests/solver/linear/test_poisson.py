"""The pressure solver, on cases with exact answers."""

import numpy as np
import pytest
import quadrants as qd
from spindrift.grid.tiling import Tiling
from spindrift.linear.poisson import PressureSolver
from spindrift.runtime import kernels
from validation.running import Run, box, last_of, tank

pytestmark = pytest.mark.usefixtures("device")
seeds = pytest.mark.parametrize("seed", range(4))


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
    solver.assemble(kernels.uploaded(qd.f32, aperture), kernels.uploaded(qd.f32, fill))
    solver.rhs.from_numpy(source.astype(np.float32))
    solver.solve(pressure, 1e-5)
    assert solver.convergence.residual <= 1e-5

    matrix = dense_matrix(tiling, aperture, fill > 0)
    expected = np.linalg.lstsq(matrix, source[fill > 0], rcond=1e-10)[0]
    assert matrix @ pressure.to_numpy()[fill > 0] == pytest.approx(matrix @ expected, abs=1e-3)
    assert solver.sealed == len(matrix) - np.linalg.matrix_rank(matrix, tol=1e-8)


class Piston:
    """A body of 200 cells' mass that comes at a speed of 1, with this area in each cell."""

    def __init__(self, areas):
        self.areas = areas

    def speed(self, pressure):
        return 1 - self.areas @ pressure.to_numpy() / 200

    def load(self, pressure, rates):
        kernels.write(rates, rates.to_numpy() + self.areas * self.speed(pressure))

    def stiffen(self, pressure, product):
        kernels.write(product, product.to_numpy() + self.areas * (1 - self.speed(pressure)))


@pytest.mark.parametrize(("size", "area", "speed"), [((6, 6, 6), 1, 0), ((1, 1, 2), 0.01, 1)], ids=["vessel", "crack"])
def test_a_full_vessel_stops_a_body_and_a_crack_does_not(size, area, speed):
    grid = (tiling := Tiling([8, 8, 8])).grid
    cells = tiling.box()[: size[0], : size[1], : size[2]]
    fill, areas, aperture = np.zeros(grid.size), np.zeros(grid.size), np.zeros((3, grid.size))
    fill[cells], areas[cells[:, :, -1]] = 1, area
    for axis in range(3):
        aperture[axis, np.delete(cells, 0, axis)] = area
    solver, pressure, piston = PressureSolver(tiling), kernels.zeros(qd.f32, grid.size), Piston(areas)
    solver.assemble(kernels.uploaded(qd.f32, aperture.ravel()), kernels.uploaded(qd.f32, fill))
    solver.solve(pressure, 1e-3, piston)
    assert solver.sealed == 1
    assert piston.speed(pressure) == pytest.approx(speed, abs=1e-3)


def test_multigrid_needs_hardly_more_iterations_on_a_finer_grid():
    def iterations(cells):
        grid = (tiling := Tiling([cells] * 3)).grid
        tiling.add_all()
        fill, source = np.zeros(grid.size), np.random.default_rng(0).normal(1, 1, grid.size)
        fill[tiling.box()[:, :, : 3 * cells // 4 + 1]] = 1
        solver = PressureSolver(tiling)
        solver.assemble(kernels.uploaded(qd.f32, np.ones(3 * grid.size)), kernels.uploaded(qd.f32, fill))
        solver.rhs.from_numpy(source.astype(np.float32))
        solver.solve(kernels.zeros(qd.f32, grid.size), 1e-4)
        return solver.convergence.iterations

    assert iterations(64) <= iterations(16) + 3 <= 12


def test_still_water_has_hydrostatic_pressure():
    run = Run(tank([1, 1, 1], 8, 4, emitter=[box([0, 0, 0], [1, 1, 0.5])]))
    last_of(run.particles())
    pressure = run.solver.fields.pressure.to_numpy()[run.solver.liquid.tiling.box()[3, 5, :4]]
    per_density = pressure * run.cell_size**2 / run.solver.history.force_dt
    assert per_density == pytest.approx(9.81 * (0.5 - (np.arange(4) + 0.5) / 8), rel=2e-3)


@pytest.mark.parametrize("wrapped", [0b001, 0b100, 0b111])
def test_multigrid_is_as_quick_where_the_grid_wraps(wrapped):
    def iterations(wrapped):
        open_sides = sum(3 << 2 * axis for axis in range(3) if wrapped >> axis & 1)
        grid = (tiling := Tiling([24, 20, 28], open_sides=open_sides, wrapped=wrapped)).grid
        fill, source = np.zeros(grid.size), np.zeros(grid.size)
        fill[tiling.box()], aperture = 1, np.ones((3, grid.size))
        for axis in (axis for axis in range(3) if not wrapped >> axis & 1):
            aperture[axis, tiling.box(1).take([1, -1], axis)] = 0
        source[tiling.box()] = np.sin(2 * np.pi * np.indices(tiling.cells).T / tiling.cells).sum(axis=-1).T
        solver = PressureSolver(tiling)
        solver.assemble(kernels.uploaded(qd.f32, aperture.ravel()), kernels.uploaded(qd.f32, fill))
        kernels.write(solver.rhs, source)
        solver.solve(kernels.zeros(qd.f32, grid.size), 1e-3)
        return solver.convergence.iterations

    assert iterations(wrapped) <= iterations(0) + 2 <= 10
