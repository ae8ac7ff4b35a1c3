"""The liquid's physics and surface: small versions of what scripts/validate.py checks."""

import numpy as np
import pytest
import trimesh
from meshes import cup, recorded
from spindrift.scene.motion import euler_matrix
from validation import liquid
from validation.running import Run, box, enclosed_volume, last_of, tank

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.slow
def test_a_pool_on_a_sloped_floor_stays_at_rest_and_flat():
    measured = liquid.still_pool(32, shore=False)
    assert measured["speed"] < 1e-3
    assert measured["unevenness"] < 1e-3
    assert measured["flicker"] < 2e-4
    assert abs(measured["level"]) < 1e-3


@pytest.mark.slow
def test_slivers_of_cells_on_a_slope_do_not_stir_a_deep_pool():
    floor = box([-1, -1, -0.73], [3, 2, 0.27], rotation=[0, -17, 0])
    run = Run(tank([2, 0.25, 1], 32, 240, emitter=[box([0, 0, 0], [2, 1, 8.5 / 16])], collider=[floor]))
    speeds = [np.abs(points.velocities[points.positions[:, 2] < 0.4]).max() for points in run.particles()]
    assert max(speeds[48:]) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("transfer", ["flip", "apic"])
def test_sloshing_has_the_right_period_and_lasts(transfer):
    measured = liquid.sloshing(32, transfer)
    assert abs(measured["period"]) < 0.03
    assert -0.05 < measured["height_lost"] < 0.3


@pytest.mark.usefixtures("reference")
def test_the_dam_break_front_follows_martin_and_moyce():
    assert liquid.martin_moyce(50)["front"] < 0.15


@pytest.mark.slow
@pytest.mark.usefixtures("reference")
def test_water_heights_follow_kleefsman_at_half_the_resolution():
    measured = liquid.kleefsman(48)
    assert max(measured["H2"], measured["H4"]) < 0.04


@pytest.mark.slow
def test_the_surface_encloses_the_true_volume_in_every_frame():
    assert abs(liquid.dam_break_volume(40)["volume"]) < 0.1


@pytest.mark.slow
def test_the_level_is_kept():
    measured = liquid.settled_level(40, seconds=12)
    assert abs(measured["surface"]) < 0.02
    assert abs(measured["particles"]) < 0.03


def test_free_fall_is_exact():
    run = Run(tank([1, 1, 4], 32, 13, emitter=[box([0.25, 0.25, 3], [0.75, 0.75, 3.5])]))
    heights = [particles.positions[:, 2].mean() for particles in run.particles()]
    assert heights == pytest.approx(3.25 - 9.81 / 2 * (np.arange(13) / 24) ** 2, abs=1e-3)


def test_liquid_comes_away_from_a_ceiling():
    particles = last_of(Run(tank([1, 1, 1], 16, 8, emitter=[box([0, 0, 0.75], [1, 1, 1])])).particles())
    assert particles.positions[:, 2].mean() == pytest.approx(0.875 - 9.81 / 2 * (7 / 24) ** 2, abs=0.05)
    assert (particles.positions[:, 2] > 0.9).mean() < 0.02


def test_a_dam_break_is_the_same_2_cm_and_200_m_long():
    def centre(scale):
        scene = {**liquid.dam_break_scene(32, 20, scale), "fps": 24 / np.sqrt(scale)}
        return last_of(Run(scene).particles()).positions.mean(axis=0) / scale

    assert centre(0.005) == pytest.approx(centre(1), abs=0.005)
    assert centre(50) == pytest.approx(centre(1), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [0.005, 50])
def test_a_dam_break_is_stable_at_any_scale_at_24_frames_a_second(scale):
    run = Run(liquid.dam_break_scene(32, 24, scale))
    energies = [np.mean(9.81 * p.positions[:, 2] + np.sum(p.velocities**2, axis=1) / 2) for p in run.particles()]
    assert max(energies) < 1.02 * energies[0]
    assert enclosed_volume(run.surface()) == pytest.approx(3.36 * scale**3, rel=0.1)


def test_in_a_rotated_domain_gravity_still_points_down_the_world():
    drop = {"sphere": {"center": [0.5, 0.5, 0.5], "radius": 0.25}}
    run = Run(tank([1, 1, 1], 24, 100, emitter=[drop], domain={"rotation": [55, 0, 20]}))
    for frame, particles in enumerate(run.particles()):
        if frame == 3:
            assert particles.velocities.mean(axis=0)[:2] == pytest.approx([0, 0], abs=1e-4)
    local = (particles.positions - 0.5) @ euler_matrix([55, 0, 20])
    assert np.abs(local).max() < 0.5
    assert np.quantile(particles.positions[:, 2], 0.98) < 0.12


def test_a_wall_that_cuts_through_cells_stays_where_it_was_put():
    surface = last_of(Run(tank([1, 0.53, 1], 16, 6, emitter=[box([0, 0, 0], [1, 1, 0.5])])).outputs()).surface
    assert surface.positions.max(axis=0) == pytest.approx([1, 0.53, 0.5], abs=2e-3)
    assert surface.positions.min(axis=0) == pytest.approx([0, 0, 0], abs=1e-6)


def test_the_surface_of_a_splash_is_closed_and_faces_outwards():
    surface = last_of(Run(liquid.dam_break_scene(32, 24)).outputs()).surface
    first, second = surface.triangles.ravel().astype(int), np.roll(surface.triangles, -1, axis=1).ravel().astype(int)
    assert np.array_equal(np.sort(first << 32 | second), np.sort(second << 32 | first))
    assert enclosed_volume(surface) > 3


def test_the_surface_carries_the_liquids_velocity():
    thrown = {"sphere": {"center": [0.3, 0.5, 0.5], "radius": 0.2}, "velocity": [1, 0.5, 0]}
    surface = last_of(Run(tank([1, 1, 1], 16, 3, emitter=[thrown], gravity=[0, 0, 0])).outputs()).surface
    assert np.abs(surface.velocities - [1, 0.5, 0]).max() < 1e-3


def test_smoothing_takes_out_wrinkles_and_keeps_the_volume():
    run = Run(liquid.dam_break_scene(32, 40))
    last_of(run.particles())
    liquid_body = run.solver.liquid
    meshes = [
        liquid_body.mesher.build(liquid_body.particles, liquid_body.solids, smoothing, 1.0, np.eye(4))
        for smoothing in (0, 2)
    ]
    rough, smooth = (trimesh.Trimesh(mesh.positions, mesh.triangles, process=False) for mesh in meshes)
    # Only the free surface counts: the edges along walls stay sharp.
    on_top = (rough.face_normals[rough.face_adjacency, 2] > 0.8).all(axis=1)
    assert smooth.face_adjacency_angles[on_top].mean() < 0.8 * rough.face_adjacency_angles[on_top].mean()
    assert smooth.volume == pytest.approx(rough.volume, rel=0.01)


def test_a_lone_particle_is_a_drop_of_its_own_volume():
    run = Run(tank([1, 1, 1], 16, 1, emitter=[{"sphere": {"center": [0.51, 0.51, 0.51], "radius": 0.001}}]))
    assert enclosed_volume(next(run.outputs()).surface) == pytest.approx(run.cell_size**3 / 8, rel=1e-3)


@pytest.mark.parametrize("cells", [1, 1.5, 2, 3])
def test_the_surface_of_a_small_drop_encloses_its_volume(solver, cells):
    drop = {"sphere": {"center": [0.51, 0.48, 0.7], "radius": cells / 24}}
    for outputs in Run(tank([1, 1, 1], 24, 5, emitter=[drop], domain={"solver": solver})).outputs():
        assert enclosed_volume(outputs.surface) == pytest.approx(outputs.stats["volume"], rel=0.25)


def test_smooth_shading_bends_a_flat_walls_normals_only_in_a_thin_band():
    run = Run(liquid.dam_break_scene(32, 8))
    surface = last_of(run.outputs()).surface
    mesh = trimesh.Trimesh(surface.positions / run.cell_size, surface.triangles, process=False)
    on_wall = (mesh.triangles[..., 1] == 0).all(axis=1) & (mesh.triangles[..., [0, 2]] > 1.5).all(axis=(1, 2))
    is_bent = mesh.vertex_normals[:, 1] > -0.95
    band = on_wall & is_bent[mesh.faces].any(axis=1)
    contact = mesh.vertices[np.unique(mesh.faces[band][is_bent[mesh.faces[band]]])]
    assert 0 < mesh.area_faces[band].sum() / np.linalg.norm(np.ptp(contact, axis=0)) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("floor", [0.31, 0.328, 0.335, 0.345])
def test_a_thin_tub_that_stands_in_a_pool_fills_to_its_level(tmp_path, floor):
    tub = recorded(tmp_path, cup(0.15, 0.4), position=[0.3, 0.3, floor])
    tap = box([0.25, 0.25, 0.7], [0.35, 0.35, 0.75], mode="inflow", velocity=[0, 0, -0.6])
    scene = tank([0.6, 0.6, 0.8], 16, 48, emitter=[box([0, 0, 0], [0.6, 0.6, 0.4]), tap], collider=[tub])
    run = Run(scene)
    x, y, z = last_of(run.particles()).positions.T
    heights = z[(np.hypot(x - 0.3, y - 0.3) < 0.15) & (z > floor)] - floor
    depth = len(heights) * run.cell_size**3 / 8 / (np.pi * 0.15**2)
    assert np.median(heights) == pytest.approx(depth / 2, abs=0.4 * run.cell_size)


def test_a_thick_jet_flies_on_its_parabola():
    jet = {"sphere": {"center": [0.2, 0.25, 0.3], "radius": 0.1}, "mode": "inflow", "velocity": [2, 0, 2.5]}
    x, _, z = last_of(Run(tank([2, 0.5, 1], 32, 14, emitter=[jet])).particles()).positions.T
    seconds = (x - 0.2) / 2
    errors = z - (0.3 + 2.5 * seconds - 9.81 / 2 * seconds**2)
    assert abs(errors[np.abs(x - 1) < 0.1].mean()) < 0.025
