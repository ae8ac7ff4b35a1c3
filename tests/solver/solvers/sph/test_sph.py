"""SPH's physics: small versions of what scripts/validate.py checks."""

import numpy as np
import pytest
from meshes import cup, lathe, recorded
from validation import drops, liquid, sph
from validation.running import Run, box, last_of, tank
from validation.sph import SPH

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]
pressure_solvers = pytest.mark.parametrize("pressure", ["dfsph", "iisph", "pcisph", "wcsph"])


@pressure_solvers
def test_a_still_column_has_hydrostatic_pressure_and_is_hardly_compressed(pressure):
    measured = sph.still_column(10, pressure=pressure)
    assert max(abs(measured["gradient"]), abs(measured["pressure"])) < 0.05
    assert measured["compression"] < (0.01 if pressure == "wcsph" else 0.001)


@pytest.mark.parametrize(
    "methods", [{"kernel": "cubic"}, {"kernel": "poly6"}, {"pressure": "wcsph", "free_surface": "shepard"}]
)
def test_the_other_methods_hold_a_column_up_too(methods):
    measured = sph.still_column(8, **methods)
    assert abs(measured["pressure"]) < 0.1
    assert measured["speed"] < 0.06


@pressure_solvers
@pytest.mark.usefixtures("reference")
def test_the_dam_break_front_follows_martin_and_moyce(pressure):
    assert liquid.martin_moyce(30, domain=SPH, sph={"pressure": pressure})["front"] < 0.15


@pytest.mark.parametrize("boundary", ["akinci", "adami"])
def test_liquid_rests_on_a_collider_with_no_gap_and_does_not_sink_into_it(tmp_path, boundary):
    glass = recorded(tmp_path, cup(0.3, 0.9), position=[0.5, 0.5, 0.13])
    water = {"sphere": {"center": [0.5, 0.5, 0.42], "radius": 0.28}}
    run = Run(tank([1, 1, 1], 14, 48, emitter=[water], collider=[glass], domain=SPH, sph={"boundary": boundary}))
    points = last_of(run.particles())
    heights = (points.positions[:, 2] - 0.13) / (run.cell_size / 2)
    assert np.median(heights[heights < 1]) == pytest.approx(0.5, abs=0.12)
    assert 2 * heights.mean() * run.cell_size / 2 == pytest.approx(run.volume(points) / (np.pi * 0.09), rel=0.05)
    assert np.sqrt(np.mean(points.velocities**2) * 3) < 0.15
    assert run.solver.state.density.to_numpy()[: len(heights)].max() < 1.2, "nothing is wedged in the glass's edge"


def test_boundary_particles_cover_a_collider_evenly_and_move_with_it():
    keys = [{"frame": 1, "position": [0, 0, 0]}, {"frame": 25, "position": [0.5, 0, 0]}]
    ball = {"sphere": {"center": [0.4, 0.5, 0.6], "radius": 0.3}, "keys": keys}
    tables = {"collider": [ball], "domain": SPH, "output": {"boundary": True}}
    first, _, last = (
        outputs.boundary
        for outputs in Run(tank([1, 1, 1], 12, 3, emitter=[box([0] * 3, [0.1] * 3)], **tables)).outputs()
    )
    assert np.linalg.norm(first.positions - [0.4, 0.5, 0.6], axis=1) == pytest.approx(0.3, abs=0.003)
    for axis in range(3):
        assert np.sort(last.positions[:, axis]) == pytest.approx(
            np.sort(first.positions[:, axis]) + (axis == 0) / 24, abs=1e-4
        )
    assert last.velocities == pytest.approx(np.tile([0.5, 0, 0], (len(last.positions), 1)), abs=0.01)
    anywhere = np.random.default_rng(0).normal(size=(300, 3))
    anywhere = [0.4, 0.5, 0.6] + 0.3 * anywhere / np.linalg.norm(anywhere, axis=1, keepdims=True)
    assert np.linalg.norm(anywhere[:, None] - first.positions, axis=2).min(axis=1).max() < 0.33 / 12


@pytest.mark.parametrize("detection", ["divergence", "colour", "deficit"])
def test_the_free_surface_is_found_and_walls_are_not(detection):
    tables = {"domain": SPH, "sph": {"detection": detection}, "output": {"particles": True, "surface": False}}
    points = last_of(Run(tank([1, 1, 1], 10, 24, emitter=[box([0, 0, 0], [1, 1, 0.4])], **tables)).outputs()).particles
    found, depth = points.attributes["surface"] > 0, (0.4 - points.positions[:, 2]) / 0.05
    assert found[depth < 0.7].mean() > 0.9
    assert found[depth > 2].mean() < 0.03
    assert np.median(points.attributes["nz"][found]) > 0.95


def test_a_stretched_patch_clumps_without_the_tensile_correction_only():
    assert sph.stretched_patch(corrected=False)["clumped"] > 0.1
    assert sph.stretched_patch(corrected=True)["clumped"] < 0.01


def test_a_dam_break_is_stable_2_cm_and_200_m_long():
    for scale in (0.005, 50):
        scene = liquid.dam_break_scene(16, 12, scale)
        run = Run({**scene, "domain": {**scene["domain"], **SPH}})
        energies = [np.mean(9.81 * p.positions[:, 2] + np.sum(p.velocities**2, axis=1) / 2) for p in run.particles()]
        assert max(energies) < 1.02 * energies[0]


def test_a_stream_from_a_tap_breaks_into_drops():
    measured = drops.tap(128, "sph")
    assert measured["drops"] >= 2
    assert measured["spray"] < 0.1


def test_a_full_bottle_that_stands_still_does_not_erupt(tmp_path):
    outline = [(0, 0.05), (0.09, 0.05), (0.09, 0.3), (0.045, 0.34)]
    bottle = recorded(tmp_path, lathe([*outline, (0.045, 0.45)]), position=[0.2, 0.14, 0])
    water = recorded(tmp_path, lathe([*outline, (0, 0.34)]), position=[0.2, 0.14, 0])
    run = Run(tank([0.4, 0.28, 0.6], 26, 6, domain={"solver": "sph"}, emitter=[water], collider=[bottle]))
    assert np.ptp([points.positions[:, 2].max() for points in run.particles()]) < 0.01


def test_a_falling_stream_narrows_and_stays_so(tmp_path):
    tap = {"sphere": {"center": [0.1, 0.1, 0.27], "radius": 0.025}, "mode": "inflow", "velocity": [0, 0, -0.5]}
    glass = recorded(tmp_path, cup(0.07, 0.12), position=[0.1, 0.1, 0.02])
    radii = []
    for points in Run(tank([0.2, 0.2, 0.32], 24, 20, domain=SPH, emitter=[tap], collider=[glass])).particles():
        x, y, z = (points.positions - [0.1, 0.1, 0.19]).T
        distances = np.hypot(x, y)[(np.abs(z) < 0.015) & (points.velocities[:, 2] < -1)]
        radii.append(np.sqrt(2 * np.sum(distances**2) / max(len(distances), 1)))
    # Its cross-section goes with one over its speed.
    assert radii[5:] == pytest.approx([0.025 * (1 + 2 * 9.81 * 0.08 / 0.5**2) ** -0.25] * 15, rel=0.3)


@pytest.mark.parametrize(
    ("collider", "gravity", "needs_air"),
    [
        (box([0.4, 0.4, 0], [0.6, 0.6, 0.5]), [0, 0, -9.81], False),
        (box([0.4, -1, -1], [0.6, 2, 0.5]), [0, 0, -9.81], False),
        (box([0.4, 0.4, 0.1], [0.6, 0.6, 0.5]), [0, 0, -9.81], True),
        (box([0.4, 0.4, 0.3], [0.6, 0.6, 0.3]), [0, 0, -9.81], True),
        (box([0.4, 0.4, 0], [0.6, 0.6, 0.5]), [3, 0, -9], True),
        (box([0.4, 0.4, 0], [0.6, 0.6, 0.5]), [0, 0, 0], True),
    ],
)
def test_the_grid_is_only_set_up_for_colliders_with_an_underside(collider, gravity, needs_air):
    pool = box([0, 0, 0], [1, 1, 0.2])
    run = Run(tank([1, 1, 1], 10, 2, emitter=[pool], collider=[collider], domain=SPH, gravity=gravity))
    last_of(run.steps())
    assert (run.solver.atmosphere is not None) == needs_air
