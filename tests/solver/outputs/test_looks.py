"""Colour, age, speed and vorticity on the liquid; the stretched kernels; and the light mesh."""

import numpy as np
import pytest
import trimesh
from spindrift.cache.light_mesh import coarsened
from spindrift.particles import pigments
from spindrift.scene.frames import Points
from validation.running import Run, box, enclosed_volume, last_of, tank

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]


def colours(points):
    return np.column_stack([points.attributes[f"color_{channel}"] for channel in "rgb"])


def two_colours(frames, heights=(0.5, 0.5), **tables):
    fills = [
        box([0, 0, 0], [0.5, 0.5, heights[0]], color=[1, 0, 0]),
        box([0.5, 0, 0], [1, 0.5, heights[1]], color=[0, 0, 1]),
    ]
    return Run(tank([1, 0.5, 1], 12, frames, emitter=fills, **tables))


@pytest.mark.parametrize(("solver", "transfer"), [("flip", "flip"), ("flip", "apic"), ("sph", "flip")])
def test_colours_mix_where_the_liquid_is_stirred_and_their_pigment_is_kept(solver, transfer):
    tables = {"domain": {"solver": solver}, "liquid": {"transfer": transfer, "mixing": 5}}
    first, *_, last = map(colours, two_colours(40, (0.9, 0.2), **tables).particles())
    assert set(first[:, 0]) == {0, 1}
    bands = [pigments.DARKEST + one @ np.transpose(pigments.TO_BANDS) for one in (first, last)]
    before, after = (((1 - one) ** 2 / one).sum(axis=0) for one in bands)
    assert after == pytest.approx(before, rel=1e-3)
    assert np.mean((last[:, 0] > 0.1) & (last[:, 0] < 0.9)) > 0.15


@pytest.mark.parametrize(("liquid", "seam"), [({"mixing": 0}, 0.1), ({}, 0.2)])
def test_the_surface_of_still_liquid_keeps_each_emitters_colour(liquid, seam):
    surface = last_of(two_colours(6, liquid=liquid).outputs()).surface
    x = surface.positions[:, 0]
    assert np.abs(colours(surface)[x < 0.5 - seam] - [1, 0, 0]).max() < 1e-3
    assert np.abs(colours(surface)[x > 0.5 + seam] - [0, 0, 1]).max() < 1e-3


def test_a_white_liquid_carries_nothing_extra():
    outputs = next(Run(tank([1, 1, 1], 8, 1, emitter=[box([0, 0, 0], [1, 1, 0.5])])).outputs())
    assert not outputs.surface.attributes


def test_a_streams_age_is_its_distance_over_its_speed():
    jet = box([0.05, 0.4, 0.4], [0.05, 0.6, 0.6], mode="inflow", velocity=[2, 0, 0])
    scene = tank([1, 1, 1], 24, 10, emitter=[jet], gravity=[0, 0, 0], output={"age": True, "speed": True})
    surface = last_of(Run(scene).outputs()).surface
    assert surface.attributes["age"] == pytest.approx((surface.positions[:, 0] - 0.05) / 2, abs=0.05)
    assert np.median(surface.attributes["speed"]) == pytest.approx(2, rel=0.02)


def test_a_spinning_ball_has_twice_its_spin_as_vorticity():
    keys = [{"frame": 1, "rotation": [0, 0, 0]}, {"frame": 25, "rotation": [0, 0, np.degrees(3)]}]
    ball = {"sphere": {"center": [0.5] * 3, "radius": 0.3}, "keys": keys}
    surface = next(Run(tank([1, 1, 1], 24, 1, emitter=[ball], output={"vorticity": True})).outputs()).surface
    assert np.median(surface.attributes["vorticity"]) == pytest.approx(6, rel=0.1)


def test_stretched_kernels_close_the_holes_in_a_sparse_sheet_and_keep_it_thin():
    liquid = Run(tank([1, 1, 1], 24, 1, emitter=[box([0, 0, 0], [1, 1, 1])])).solver.liquid
    x, y = (np.indices((26, 26)).reshape(2, -1) * 0.62 + 4) + np.random.default_rng(0).uniform(-0.22, 0.22, (2, 676))
    positions = np.column_stack([x, y, 9 + 0.2 * x + np.random.default_rng(1).normal(0, 0.08, 676)])
    liquid.put(positions, 0 * positions, np.empty(0), {})
    round_, stretched = (
        liquid.mesher.build(liquid.particles, liquid.solids, 1.0, anisotropy, np.eye(4)) for anisotropy in (0, 1)
    )

    def covered(surface):
        mesh = trimesh.Trimesh(surface.positions, surface.triangles, process=False)
        return np.abs(mesh.face_normals[:, 2]) @ mesh.area_faces / 2 / (26 * 0.62) ** 2

    assert 1 - covered(stretched) < 0.7 * (1 - covered(round_))
    assert enclosed_volume(stretched) / (covered(stretched) * (26 * 0.62) ** 2) < 0.6


def test_the_light_mesh_has_few_vertices_and_the_same_shape():
    ball = trimesh.creation.icosphere(7)
    surface = Points(ball.vertices, 2 * ball.vertices, ball.faces, {"age": ball.vertices[:, 0]})
    light = coarsened(surface, 2 * ball.edges_unique_length.mean())
    assert len(light.positions) < 50_000
    assert enclosed_volume(light) == pytest.approx(enclosed_volume(surface), rel=0.01)
    assert light.attributes["age"] == pytest.approx(light.positions[:, 0], abs=0.03)
