"""The tiled grid: its layout, and that it changes nothing but the cost."""

import json

import numpy as np
import pytest
import quadrants as qd
import spindrift
from meshes import lathe, recorded
from spindrift.grid import boxes, layout
from spindrift.grid import tiling as tiles
from spindrift.grid.layout import BORDER, DEPTH, FIRST_CELL, Grid
from spindrift.grid.tiling import Tiling
from spindrift.runtime import kernels
from spindrift.runtime.kernels import Int3
from validation import tour
from validation.running import Run, box, last_of, tank

pytestmark = pytest.mark.usefixtures("device")
seeds = pytest.mark.parametrize("seed", range(3))
OFFSETS = np.indices((3, 3, 3)).reshape(3, -1).T - 1


@qd.kernel
def describe(grid: Grid, cells: qd.types.NDArray, found: qd.types.NDArray):
    for i in range(cells.shape[0]):
        index = layout.index_of(grid, Int3(cells[i, 0], cells[i, 1], cells[i, 2]))
        found[i, 0], found[i, 1], found[i, 2] = index, layout.is_inner(grid, index), layout.is_deep(grid, index)
        found[i, 3], found[i, 4], found[i, 5] = layout.cell_of(grid, index)
        for k in range(27):
            found[i, 6 + k] = layout.shifted(grid, index, Int3(k // 9, k // 3 % 3, k % 3) - 1)


def at_random(random, tiling, share):
    tiling.take(np.flatnonzero(random.random(tiling.across.prod()) < share))


def all_exist_within(exists, reach):
    padded = np.pad(exists, reach, constant_values=True)
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 3).all(axis=(3, 4, 5))


@seeds
def test_cells_and_their_neighbours_are_found_among_any_tiles(seed):
    random = np.random.default_rng(seed)
    tiling = Tiling(random.integers(15, 30, 3))
    at_random(random, tiling, 0.95)
    cells = np.argwhere(np.ones(tiling.cells, bool)).astype(np.int32, order="C")
    found = np.empty((len(cells), 33), np.int32)
    describe(tiling.grid, cells, found)
    exists, domain = tiling.box(BORDER) >= FIRST_CELL, (slice(BORDER, -BORDER),) * 3
    inner, deep = (all_exist_within(exists, reach)[domain].ravel() for reach in (BORDER, DEPTH))
    assert np.array_equal(found[:, 0], tiling.indices(cells)) and 0 < deep.sum() < inner.sum() < len(cells)
    assert np.array_equal(found[:, 1] != 0, inner) and np.array_equal(found[:, 2] != 0, deep)
    assert np.array_equal(found[inner, 3:6], cells[inner])
    assert np.array_equal(found[inner, 6:].ravel(), tiling.indices((cells[inner, None] + OFFSETS).reshape(-1, 3)))


def test_a_flat_grid_is_stored_layer_by_layer():
    tiling = Tiling([150, 90, 1])
    cells = np.argwhere(np.ones(tiling.cells, bool)).astype(np.int32, order="C")
    found = np.empty((len(cells), 33), np.int32)
    describe(tiling.grid, cells, found)
    assert np.array_equal(found[:, 3:6], cells) and found[:, 1:3].all()
    assert np.array_equal(found[:, 6:].ravel(), tiling.indices((cells[:, None] + OFFSETS).reshape(-1, 3)))
    assert np.ptp(found[:, 0]) < 1.1 * len(cells) and tiling.box(BORDER).max() < tiling.grid.size < 6 * len(cells)


@seeds
def test_boxes_unfold_into_the_tiles_that_they_hold(seed):
    random, across = np.random.default_rng(seed), np.array([9, 14, 11])
    first, last = np.sort(random.integers(0, across, (2, 12, 3)), axis=0)
    held = np.zeros(across, bool)
    for low, high in zip(first, last, strict=True):
        held[tuple(map(slice, low, high + 1))] = True
    assert np.array_equal(boxes.tiles_in(first, last, across), np.flatnonzero(held.T))


@seeds
def test_kept_arrays_follow_their_cells_and_the_rest_begin_anew(seed):
    random = np.random.default_rng(seed)
    tiling = Tiling([20, 17, 22])
    at_random(random, tiling, 0.6)
    kept, other = tiling.array(qd.f32, 3, kept=True), tiling.array(qd.i32)
    values, before = random.random((3, tiling.grid.size), np.float32), tiling.box()
    kept.from_numpy(values.ravel())
    other.fill(5)
    at_random(random, tiling, 0.6)
    expected = values[:, before] * (before >= FIRST_CELL) * (tiling.box() >= FIRST_CELL)
    assert np.array_equal(kept.to_numpy().reshape(3, -1)[:, tiling.box()], expected)
    assert other.to_numpy().tolist() == [0] * tiling.grid.size


@pytest.mark.slow
@pytest.mark.parametrize("name", ["flip", "gas", "sph", "thick flip", "enclosed sph", "wide flip"])
def test_a_scene_on_tiles_equals_the_same_on_a_whole_grid(name, monkeypatch):
    monkeypatch.setitem(tour.SCENES, name, tour.SCENES[name] if "wide" in name else tour.widened(tour.SCENES[name]))
    if name == "flip":
        # From the fourth frame on, packed particles are parted at random by their order, which the layout changes.
        tour.SCENES[name]["frames"] = [1, 3]
    tiled = tour.measure(name)
    monkeypatch.setattr(tiles, "_FEWEST_TILES", np.inf)
    assert tour.differences(tiled, tour.measure(name)) == []


def in_a_box(side, solver, frames, **tables):
    """With cells of 4 cm, and the origin in the middle of the floor."""
    domain = {"solver": solver, "min": [-side / 2, -side / 2, 0], "max": [side / 2, side / 2, side]}
    return Run(tank([side] * 3, round(25 * side), frames, domain=domain, **tables))


def stored(run):
    return getattr(run.solver, "liquid", run.solver).grid.size


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["flip", "sph", "gas"])
def test_a_box_of_500_times_the_volume_costs_no_more(solver):
    tap = {"sphere": {"center": [0, 0, 0.5], "radius": 0.1}, "mode": "inflow"}
    floor = box([-50, -50, -1], [50, 50, 0.21])
    tables = {"emitter": [tap], "collider": [floor], "gas": {"viscosity": 1e-4}}
    runs = small, large = [in_a_box(side, solver, 10, **tables) for side in (5.12, 40.96)]
    amounts = [last_of(run.outputs()).stats["voxels" if solver == "gas" else "particles"] for run in runs]
    assert amounts[1] == pytest.approx(amounts[0], rel=0.1)
    assert stored(large) < min(1.2 * stored(small), 70**3)


@pytest.mark.slow
def test_tiles_follow_two_drops_that_fly_apart_and_no_wall_is_missed():
    drops = [box([-0.1, y, 5], [0.1, y + 0.2, 5.2], velocity=[speed, 0, 0]) for y, speed in ((-1, -6), (1, 6))]
    run = in_a_box(40, "flip", 41, emitter=drops, collider=[box([9.9, -20, 0], [9.9, 20, 40])], gravity=[0, 0, 0])
    x, y, _ = last_of(run.particles()).positions.T
    assert x[y < -0.5].mean() == pytest.approx(-10, abs=0.05) and 9.8 < x.max() < 9.9
    # Their whole ways would take half a million cells.
    assert stored(run) < 200_000


@pytest.mark.slow
def test_a_solid_whose_surface_is_far_beyond_the_tiles_is_still_solid():
    rock = box([-8, -8, 1], [8, 8, 17], interior="solid")
    run = in_a_box(
        20, "flip", 1, emitter=[box([0, 0, 9], [0.2, 0.2, 9.2]), box([9, 9, 0], [9.2, 9.2, 0.2])], collider=[rock]
    )
    assert last_of(run.particles()).positions[:, 2].max() < 0.2 and stored(run) < 100_000


@pytest.mark.slow
@pytest.mark.parametrize("is_closed", [True, False])
def test_air_is_followed_far_from_the_liquid_to_see_whether_it_is_trapped(tmp_path, is_closed):
    pipe = recorded(tmp_path, lathe([(0.2, 0.1), (0.2, 4), *[(0, 4)] * is_closed]))
    basin = recorded(tmp_path, lathe([(0, 0.01), (0.5, 0.01), (0.5, 1)]))
    ring = recorded(tmp_path, lathe([(0, 0.02), (0.49, 0.02), (0.49, 0.6), (0.21, 0.6), (0.21, 0.2), (0, 0.2)]))
    run = in_a_box(10, "flip", 16, emitter=[ring], collider=[pipe, basin])
    x, y, z = last_of(run.particles()).positions.T
    assert z[np.hypot(x, y) < 0.15].max() < 0.25 if is_closed else z[np.hypot(x, y) < 0.15].max() > 0.45
    assert stored(run) < 400_000


@pytest.mark.slow
def test_a_bake_that_outgrows_the_machine_stops_with_its_frames_kept(tmp_path, monkeypatch):
    installed = kernels.memory() + 60e6
    monkeypatch.setattr(kernels, "physical_memory", lambda: installed)
    tap = box([9, 9, 1], [9.4, 9.4, 1.1], mode="inflow", velocity=[0, 0, -3])
    scene = spindrift.parse_scene(tank([20, 20, 20], 500, 100, domain={"device": "cpu"}, emitter=[tap]))
    with pytest.raises(spindrift.SpindriftError, match=r"run out of memory\. Lower the resolution"):
        spindrift.bake(scene, tmp_path)
    frames = json.loads((tmp_path / "bake.json").read_text())["frames"]
    assert 2 < len(frames) < 100 and len(list(tmp_path.glob("surface_*"))) == len(frames)
