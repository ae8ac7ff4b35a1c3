"""The gas's operators, on cases with exact answers."""

import numpy as np
import pytest
from spindrift.grid.tiling import Tiling
from spindrift.runtime import kernels
from spindrift.solvers.gas.stamps import Stamp
from spindrift.solvers.gas.sweep import sweep
from spindrift.solvers.gas.uploads import UploadedStamp
from spindrift.solvers.gas.voxels import Voxels
from validation import gas
from validation.gas import CLOSED, SIDES, gas_tank, grid_of, set_velocity
from validation.running import Run, box, last_of

pytestmark = pytest.mark.usefixtures("device")

WRAPPED = dict.fromkeys(SIDES, "wrap")
CALM = {"buoyancy": 0, "turbulence": 0, "detail_turbulence": 0}


def puff(centre, radius=0.15, **settings):
    return {"sphere": {"center": centre, "radius": radius}, "noise": 0, **settings}


def test_projection_cuts_the_divergence_a_thousandfold_with_obstacles():
    assert gas.projection(20)["divergence"] < 1e-3


@pytest.mark.parametrize(("resolution", "detail"), [(16, 2), (13, 3)])
def test_a_puff_in_a_steady_wind_comes_round_unchanged(resolution, detail):
    run = Run(
        gas_tank([1, 1, 1], resolution, 9, WRAPPED, emitter=[puff([0.5] * 3, 0.25)], gas={**CALM, "detail": detail})
    )
    first = grid_of(run, next(frames := run.outputs()))
    set_velocity(run, [3 * resolution, -3 * resolution, 3 * resolution])
    last = grid_of(run, last_of(frames))
    assert last.sum() == pytest.approx(first.sum(), rel=2e-3)
    assert last.max() < 1.001
    assert np.abs(last - first).sum() < 0.35 * first.sum()


@pytest.mark.parametrize("seed", range(2))
def test_even_smoke_stays_even_in_a_random_flow(seed):
    run = Run(gas_tank([1, 1, 1], 12, 4, CLOSED, emitter=[box([-1] * 3, [2] * 3, noise=0)], gas={"buoyancy": 0}))
    next(frames := run.outputs())
    set_velocity(run, list(np.random.default_rng(seed).normal(0, 15, (3, 12, 12, 12))))
    assert grid_of(run, last_of(frames)) == pytest.approx(1, abs=0.02)


def test_diffusion_spreads_at_its_rate_and_keeps_the_mass():
    run = Run(gas_tank([1, 1, 1], 16, 7, CLOSED, emitter=[puff([0.5] * 3)], gas={**CALM, "diffusion": 0.01}))
    first, *_, last = (grid_of(run, outputs).sum(axis=(1, 2)) for outputs in run.outputs())
    squares = ((np.arange(32) + 0.5) / 32 - 0.5) ** 2
    assert last.sum() == pytest.approx(first.sum(), rel=5e-3)
    assert (last - first) @ squares / first.sum() == pytest.approx(2 * 0.01 * 0.25, rel=0.06)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("distance", [1.8, -1.8])
def test_a_full_tile_that_is_swept_into_empty_ones_loses_nothing(axis, distance):
    voxels = Voxels(Tiling([12] * 3), 2, coloured=False)
    voxels.make_room([UploadedStamp().holding(Stamp(np.empty((0, 7)), np.array([[0, 0, 0, 23, 23, 23]]), 1))], 0)
    middle = voxels.tiles.place.to_numpy().tolist().index([8, 8, 8])
    kernels.write(voxels.content, np.tile([1.0, 0, 0, 0], (512, 1)), 512 * middle)
    travel = kernels.uploaded(float, np.repeat(distance * np.eye(3)[axis], voxels.length))
    voxels.update_live()
    sweep(voxels, "content", travel, 1.0, axis, 2, keeps_air=False)
    density = kernels.read(voxels.content, voxels.length)[:, 0].reshape(-1, 512)
    assert density.sum() == pytest.approx(512, rel=1e-5)
    assert density[middle].sum() == pytest.approx(512 - 1.8 * 64, rel=1e-5)
