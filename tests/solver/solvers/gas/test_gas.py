"""The gas's physics, and scenes as artists make them, with default settings."""

import numpy as np
import pytest
from meshes import cup, flipped, littered, recorded, sphere
from spindrift.scene.settings import Gas
from validation import gas
from validation.gas import CLOSED, gas_tank, grid_of
from validation.running import Run, box, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def vent(centre=(0.5, 0.5, 0.2), radius=0.1, **settings):
    return {"sphere": {"center": list(centre), "radius": radius}, "mode": "inflow", **settings}


def final(scene, name="density"):
    run = Run(scene)
    return grid_of(run, last_of(run.outputs()), name)


def centre_of(grid):
    """In units of the grid's longest side."""
    return ((np.indices(grid.shape) + 0.5) * grid).sum(axis=(1, 2, 3)) / grid.sum() / max(grid.shape)


@pytest.mark.usefixtures("reference")
def test_the_lid_driven_cavity_follows_ghia():
    assert gas.cavity(64, 100)["velocity"] < 0.02


def test_taylor_green_vortices_decay_at_the_viscous_rate():
    assert abs(gas.taylor_green(64)["decay"]) < 0.02


def test_each_better_scheme_loses_less_with_no_viscosity():
    def loss(**settings):
        return abs(gas.taylor_green(24, 0, **settings)["decay"])

    assert loss(advection="semi_lagrangian") > 5 * loss()
    assert loss(sampling="cubic") < loss()
    assert loss(advection="reflection") < 0.03


def test_a_pushed_blob_makes_a_symmetric_vortex_pair():
    measured = gas.vortex_pair(128)
    assert measured["asymmetry"] < 0.01
    assert measured["travelled"] > 0.1
    assert measured["backflow"] > 0.2


def test_two_sealed_chambers_each_keep_their_smoke():
    assert gas.chambers(32)["mass"] < 0.02


def test_ink_in_a_closed_20_cm_box_keeps_its_mass():
    drop = vent([0.1, 0.1, 0.15], 0.02, mode="fill", temperature=0, velocity=[0, 0, -0.3], color=[0.1, 0.2, 0.9])
    run = Run(gas_tank([0.2] * 3, 24, 80, CLOSED, emitter=[drop], gas={"weight": 0.05}))
    grids = [grid_of(run, outputs) for outputs in run.outputs()]
    assert grids[-1].sum() == pytest.approx(grids[0].sum(), rel=0.01)
    assert centre_of(grids[-1])[2] < 0.55


@pytest.mark.parametrize("slide", [0, 3 / 32])
@pytest.mark.parametrize("wall", [0, 0.3 / 32])
def test_no_smoke_crosses_a_thin_wall_still_or_sliding(tmp_path, wall, slide):
    keys = [{"frame": frame, "position": [0.4 + slide * moved, 0.5, 0.9]} for frame, moved in ((10, 0), (20, 10))]
    bell = recorded(tmp_path, flipped(cup(0.25, 1.2, wall)), rotation=[180, 0, 0], keys=keys)
    density = final(gas_tank([2, 1, 1], 64, 26, emitter=[vent([0.4, 0.5, 0.5], 0.12, mode="fill")], collider=[bell]))
    x, y, z = (np.indices(density.shape) + 0.5) / 64
    outside = (np.hypot(x - 0.4 - 10 * slide, y - 0.5) > 0.25 + 1 / 64) | (z > 0.9 + 1 / 64)
    assert density[outside].max() == 0
    assert density.sum() / 64**3 == pytest.approx(4 / 3 * np.pi * 0.12**3, rel=0.25)


def test_a_moving_collider_pushes_the_smoke():
    paddle = box(
        [0.2, 0.2, 0.2],
        [0.2, 0.8, 0.8],
        keys=[{"frame": 1, "position": [0, 0, 0]}, {"frame": 13, "position": [0.4, 0, 0]}],
    )
    density = final(
        gas_tank([1, 1, 1], 24, 13, emitter=[vent([0.4, 0.5, 0.5], mode="fill", temperature=0)], collider=[paddle])
    )
    assert centre_of(density)[0] > 0.6


@pytest.mark.parametrize("kind", ["messy", "flat", "tiny", "surface"])
def test_any_emitter_gives_smoke(tmp_path, kind):
    emitter = {
        "messy": recorded(tmp_path, littered(sphere([0.5, 0.5, 0.2], 0.1)), mode="inflow"),
        "flat": box([0.4, 0.4, 0], [0.6, 0.6, 0], mode="inflow"),
        "tiny": vent(radius=0.002),
        "surface": vent(radius=0.2, source="surface"),
    }[kind]
    run = Run(gas_tank([1, 1, 1], 16, 12, emitter=[emitter]))
    first, *_, last = (grid_of(run, outputs) for outputs in run.outputs())
    assert last.sum() > first.sum() > 0
    assert (first[16, 16, 6] == 0) == (kind in ("flat", "surface")) or kind == "tiny"


def test_an_inflow_gives_about_the_same_at_any_resolution():
    masses = [final(gas_tank([1, 1, 1], n, 10, emitter=[vent(velocity=[0, 0, 1])])).mean() for n in (32, 64)]
    assert masses[0] == pytest.approx(masses[1], rel=0.1)


def test_a_fast_emitter_leaves_an_unbroken_trail():
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 7, "position": [30 / 48, 0, 0]}]
    moving = vent([0.15, 0.25, 0.25], 0.03, keys=keys, noise=0, temperature=0, inherit_velocity=0)
    trail = final(gas_tank([1, 0.5, 0.5], 48, 7, emitter=[moving])).sum(axis=(1, 2))[20:70]
    assert trail.min() > 0.8 * trail.max()


def test_an_inflow_keyed_off_adds_no_more():
    run = Run(gas_tank([1, 1, 1], 16, 12, CLOSED, emitter=[vent(keys=[{"frame": 5, "enabled": False}])]))
    masses = [grid_of(run, outputs).sum() for outputs in run.outputs()]
    assert masses[4] > masses[0]
    assert masses[-1] == pytest.approx(masses[4], rel=0.005)


def test_an_outflow_and_an_open_top_take_most_of_the_smoke():
    def left(walls, **tables):
        return final(
            gas_tank([1, 1, 0.6], 16, 72, walls, emitter=[vent(mode="fill")], gas={"cooling": 0}, **tables)
        ).sum()

    kept = left(CLOSED)
    assert left(CLOSED, outflow=[box([0, 0, 0.4], [1, 1, 1])]) < 0.2 * kept
    assert left({}) < 0.2 * kept


def test_smoke_dissolves_and_cools_at_rates_per_second():
    settings = {"buoyancy": 0, "dissolve": 2, "cooling": 1}
    for fps in (12, 48):
        scene = gas_tank(
            [1, 1, 1],
            16,
            fps // 2 + 1,
            fps=fps,
            emitter=[vent(mode="fill", noise=0)],
            gas=settings,
            output={"temperature": True},
        )
        assert (final(scene).max(), final(scene, "temperature").max()) == pytest.approx(np.exp([-1, -0.5]), rel=1e-3)


def test_colours_mix():
    scene = gas_tank(
        [1, 1, 1],
        16,
        30,
        CLOSED,
        emitter=[vent([0.42, 0.5, 0.2], color=[1, 0, 0]), vent([0.58, 0.5, 0.2], color=[0, 0, 1])],
    )
    run = Run(scene)
    outputs = last_of(run.outputs())
    red, green, blue = grid_of(run, outputs, "color")[grid_of(run, outputs) > 0.05].T
    assert green.max() == 0
    assert np.median(np.abs(red + blue - 1)) < 0.03
    assert (np.minimum(red, blue) > 0.3).mean() > 0.03


def test_a_hue_swings_about_its_base():
    job = Run(gas_tank([1, 1, 1], 8, 1, emitter=[vent(color=[1, 0, 0], hue_range=1 / 3, hue_period=1)])).job
    colours = [job.inputs(frame).emitters[0].gas.color for frame in (2, 8, 20)]
    assert np.array(colours) == pytest.approx(np.eye(3), abs=1e-6)


@pytest.mark.parametrize("height", [0.4, 0.8])
def test_flames_are_about_as_high_as_asked_and_leave_soot(height):
    run = Run(
        gas_tank([1, 1, 2], 48, 60, emitter=[vent([0.5, 0.5, 0.1], fuel=1, density=0)], gas={"flame_height": height})
    )
    tips = []
    for outputs in run.outputs():
        tips.append(np.flatnonzero(grid_of(run, outputs, "flame").max(axis=(0, 1)) > 0.1)[-1] / 48 - 0.2)
    assert np.mean(tips[30:]) == pytest.approx(height, rel=0.25)
    assert grid_of(run, outputs)[:, :, 60:].max() > 0.01


def test_burning_gas_swells():
    def spread(expansion):
        bomb = vent([0.5] * 3, mode="fill", fuel=1, noise=0)
        return (
            final(
                gas_tank(
                    [1, 1, 1], 24, 16, emitter=[bomb], gas={"buoyancy": 0, "flame_height": 0.01, "expansion": expansion}
                )
            )
            > 0.05
        ).sum()

    assert spread(2) > 2 * spread(0)


@pytest.mark.parametrize("scale", [0.02, 200])
def test_a_plume_is_stable_at_any_scale(scale):
    run = Run(
        gas_tank(
            [scale] * 3,
            24,
            24,
            emitter=[vent(np.array([0.5, 0.5, 0.2]) * scale, 0.1 * scale)],
            domain={"time_scale": max(1, scale**0.5)},
        )
    )
    outputs = last_of(run.outputs())
    assert 0.05 < np.abs(grid_of(run, outputs, "velocity")).max() / np.sqrt(9.81 * scale) < 1.5
    assert grid_of(run, outputs).max() < 2.1


def test_in_a_rotated_domain_smoke_rises_up_the_world():
    run = Run(
        gas_tank([1, 1, 1], 24, 10, emitter=[vent([0.5] * 3, mode="fill", noise=0)], domain={"rotation": [55, 0, 20]})
    )
    outputs = last_of(run.outputs())
    x, y, z, _ = outputs.volumes[0].to_world @ [*(48 * centre_of(grid_of(run, outputs)) - 0.5), 1]
    assert (x, y) == pytest.approx((0.5, 0.5), abs=0.015)
    assert z > 0.55


def test_empty_parts_of_a_large_domain_are_not_simulated():
    stats = last_of(Run(gas_tank([4, 4, 4], 96, 6, emitter=[vent([2, 2, 0.3], 0.15)])).outputs()).stats
    assert stats["simulated"] < 0.06
    assert stats["voxels"] < 0.02 * 192**3


def test_an_upright_flat_domain_gives_an_upright_image():
    image = last_of(Run(gas_tank([2, 0, 1], 128, 14, emitter=[vent([0.5, 0, 0.2], color=[1, 0, 0])])).outputs()).image
    assert image.shape == (64, 128, 4)
    rows, columns = np.nonzero(image[..., 3] > 100)
    assert columns.mean() == pytest.approx(32, abs=4)
    assert rows.max() == pytest.approx(57, abs=2)
    assert rows.min() < 42
    assert image[rows, columns, :3].mean(axis=0) == pytest.approx([255, 0, 0], abs=3)


def test_a_plume_in_an_open_domain_does_not_speed_up_without_end():
    run = Run(gas_tank([1, 1, 1], 24, 200, emitter=[vent()]))
    # Gas that is twice as hot as the vent's on average could reach this speed at the top.
    assert max(run.solver.history.top_speed for _ in run.steps()) * run.cell_size < np.sqrt(
        2 * 2 * Gas().buoyancy * 9.81
    )


def test_no_smoke_appears_from_nowhere_at_the_edge_of_the_tiles():
    run = Run(gas_tank([1, 1, 2], 48, 70, emitter=[vent(radius=0.12)], gas={"detail_turbulence": 0}))
    for _ in run.steps():
        content = run.solver.voxels.save()["content"]
        assert -0.01 < content.min() <= content.max() < 2.05


def test_a_coloured_canvas_stays_clean_while_its_tiles_grow():
    jets = [vent([x, 0.25, 0], 0.03, velocity=[1 - 2 * x, 0, 0], color=[x, 0.2, 1 - x]) for x in (0.1, 0.9)]
    run = Run(gas_tank([1, 0.5, 0], 96, 60, emitter=jets))
    for _ in run.outputs():
        content = run.solver.voxels.save()["content"]
        assert not content[..., 2].any()
        assert content.max() < 2.05


def test_a_paddle_and_tight_swirls_do_not_blow_up_a_canvas():
    keys = [{"frame": frame, "position": [0, 0.1 * np.sin(frame / 5), 0]} for frame in range(1, 21)]
    paddle = box([0.75, 0.35, -1], [0.85, 0.65, 1], keys=keys)
    flicks = [
        {"frame": 1, "start": [x, y, 0], "end": [x, y, 0], "radius": 0.04, "velocity": velocity}
        for x, y, velocity in ((0.15, 0.3, [-2, 0, 0]), (0.4, 0.4, [0, 2, 0]), (0.45, 0.7, [0, -2, 0]))
    ]
    for tables in ({"collider": [paddle], "walls": CLOSED}, {"gas": {"dissolve": 20}}):
        run = Run(gas_tank([1, 1, 0], 128, 60, stroke=flicks, **tables))
        assert max(run.solver.history.top_speed for _ in run.steps()) * run.cell_size < 4


def test_viscosity_does_not_drag_gas_through_a_thin_wall():
    domain = {"solver": "gas", "walls": {**CLOSED, "z_max": "no_slip"}, "sliding": {"z_max": [1, 0, 0]}}
    tables = {"emitter": [vent(temperature=0)], "collider": [box([-1, -1, 0.76], [2, 2, 0.76])]}
    run = Run(tank([1, 1, 1], 16, 8, domain=domain, gas={"viscosity": 0.1, "weight": 0}, **tables))
    last_of(run.steps())
    along = np.abs(gas.faces(run)[0][2:-2, 1:-1, 1:-1]) * run.cell_size
    assert along[..., 13:].max() > 0.2 and along[..., :11].max() < 1e-3
