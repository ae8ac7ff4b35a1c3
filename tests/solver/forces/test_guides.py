"""Curve and shape guides, forces in regions and on floating objects, and a domain that follows."""

import numpy as np
import pytest
import spindrift
import trimesh
from spindrift.mesh.bodies import prepare
from spindrift.mesh.distances import distances_of
from spindrift.scene.motion import MovingMesh, affine, euler_matrix
from spindrift.scene.shapes import box_mesh
from validation import guides, running
from validation.emitting import WEIGHTLESS
from validation.running import Run, box, last_of, matter

pytestmark = [pytest.mark.usefixtures("device"), pytest.mark.slow]
LINE = np.array([[0.1, 0.5, 0.5], [0.9, 0.5, 0.5]])


@pytest.mark.parametrize(("kind", "resolution"), [("flip", 32), ("sph", 22), ("gas", 28)])
@pytest.mark.parametrize(("shape", "scale"), [("wave", 0.1), ("helix", 1.0), ("wave", 10.0)])
def test_fluid_stays_within_a_curve_s_radius_at_its_speed(kind, resolution, shape, scale):
    measured = guides.along_curve(kind, resolution, shape, scale)
    assert measured["outside"] < 0.05 and abs(measured["speed"]) < 0.15


@pytest.mark.parametrize(("kind", "resolution"), [("flip", 40), ("sph", 28), ("gas", 28)])
def test_a_pool_is_drawn_up_into_a_ball(kind, resolution):
    measured = guides.into_shape(kind, resolution, "ball")
    assert measured["outside"] < 0.1 and abs(measured["lost"]) < 0.01 and measured["uneven"] < 0.2


def test_smoke_fills_all_letters_of_a_word_alike():
    measured = guides.into_shape("gas", 48, "word")
    assert measured["uneven"] < 0.2 and abs(measured["lost"]) < 0.01


def test_all_letters_of_a_word_fill_alike_keep_rippling_and_fall_when_the_strength_goes():
    keys = [{"frame": 72, "strength": 1}, {"frame": 73, "strength": 0}]
    frames = list(Run(guides.shape_scene("flip", 48, "word", 96, keys=keys)).particles())
    volumes = np.array([(right - left) * (top - bottom) for left, bottom, right, top in guides.LETTERS])
    shares = guides.in_word(frames[70].positions).mean(axis=0) / (volumes / volumes.sum())
    assert shares.min() > 0.7 and np.linalg.norm(frames[70].velocities, axis=1).mean() > 0.03
    assert np.median(frames[-1].positions[:, 2]) < 0.1 and len(frames[-1].positions) == len(frames[0].positions)


@pytest.mark.parametrize(
    "guide",
    [
        {"points": [[0.2, 0.5, 0.2], [0.5, 0.5, 0.6], [0.7, 0.5, 0.6]], "radius": 0.12, "speed": 1, "release": False},
        {"type": "shape", "sphere": {"center": [0.7, 0.5, 0.6], "radius": 0.15}, "speed": 8},
    ],
    ids=["curve's end", "fast shape"],
)
def test_smoke_that_a_guide_gathers_stays_a_steady_puff_and_brings_its_tracers(guide):
    puff = {"sphere": {"center": [0.2, 0.5, 0.2], "radius": 0.1}}
    tables = {"emitter": [puff], "guide": [guide], "tracers": {"rate": 100, "life": 100, "sinking": 0}}
    frames = list(Run(running.tank([1, 1, 1], 24, 60, domain={"solver": "gas"}, **tables)).outputs())
    peaks = [running.smoke(frame)[1].max() for frame in frames]
    assert max(peaks[48:]) < min(3 * peaks[0], 1.2 * min(peaks[48:]))
    assert np.median(np.linalg.norm(frames[-1].tracers.positions - [0.7, 0.5, 0.6], axis=1)) < 0.2


def test_ripples_throw_no_liquid_into_the_hole_of_a_thin_ring():
    ring = trimesh.creation.annulus(0.3, 0.38, 0.08).apply_translation([0.5, 0.5, 0.2])
    guide = {"type": "shape", "mesh": (ring.vertices, ring.faces)}
    run = Run(running.tank([1, 1, 0.4], 96, 49, emitter=[{"mesh": guide["mesh"]}], guide=[guide]))
    places = np.vstack([frame.positions for frame in list(run.particles())[24:]]) - [0.5, 0.5, 0.2]
    outside = np.maximum(np.abs(np.hypot(*places.T[:2]) - 0.34), np.abs(places[:, 2])) - 0.04
    assert np.mean(outside > 0) < 0.1 and outside.max() < 2 / 96


def test_a_small_shape_takes_what_it_needs_from_a_large_pool_and_carries_it_along():
    keys = [{"frame": frame, "position": [x, 0, 0]} for frame, x in ((48, 0), (60, 0.4))]
    guide = {"type": "shape", "sphere": {"center": [0.3, 0.5, 0.6], "radius": 0.14}, "keys": keys}
    run = Run(running.tank([1, 1, 1], 32, 60, emitter=[box([0, 0, 0], [1, 1, 0.15])], guide=[guide]))
    places, needed = last_of(run.particles()).positions, 4 / 3 * np.pi * 0.14**3 * 8 / run.cell_size**3
    assert (np.linalg.norm(places - [0.7, 0.5, 0.6], axis=1) < 0.14).sum() > 0.8 * needed
    assert (places[:, 2] > 0.35).sum() < 1.8 * needed


def along_line(frames=None, **guide):
    scene = guides.curve_scene("flip", 48, LINE, 1.0, **guide)
    return last_of(Run(scene | {"frames": [1, frames or scene["frames"][1]]}).particles())


def test_a_flat_guide_makes_a_ribbon_that_turns_with_the_tilt():
    for tilt, wide, thin in ((0, 2, 1), (90, 1, 2)):
        places = along_line(flatness=0.7, tilts=[tilt] * 2, radii=[1.5] * 2).positions
        spreads = places[places[:, 0] > 0.4].std(axis=0)
        assert spreads[wide] > 1.8 * spreads[thin]


def test_a_spin_turns_the_liquid_round_the_line():
    found = along_line(spin=2)
    arms, velocities = (part[found.positions[:, 0] > 0.35, 1:] for part in (found.positions - 0.5, found.velocities))
    turning = (arms[:, 0] * velocities[:, 1] - arms[:, 1] * velocities[:, 0]).sum() / np.square(arms).sum()
    assert turning == pytest.approx(4 * np.pi, rel=0.2)


def test_liquid_falls_from_the_end_unless_it_is_not_released():
    short = {"points": LINE * [0.5, 1, 1] + [0.05, 0, 0]}
    scene = guides.curve_scene("flip", 32, short["points"], 1.0) | {"frames": [1, 20]}
    scene["emitter"][0]["keys"] = [{"frame": 3, "enabled": False}]
    released, kept = (
        last_of(Run(scene | {"guide": [scene["guide"][0] | {"release": release}]}).particles()).positions
        for release in (True, False)
    )
    assert np.median(released[:, 2]) < 0.2 and np.median(kept, axis=0) == pytest.approx([0.47, 0.5, 0.5], abs=0.06)


@pytest.mark.parametrize("kind", ["flip", "sph", "gas"])
def test_a_force_acts_only_inside_its_region(kind):
    blobs = [box([x, 0.4, 0.2], [x + 0.2, 0.6, 0.4], temperature=0) for x in (0.1, 0.7)]
    tables = {
        "force": [{"type": "wind", "strength": 4, "inside": "Left"}],
        "region": [box([0, 0, 0], [0.45, 1, 1], name="Left")],
    }
    frames = matter(
        Run(running.tank([1, 1, 1], 16, 8, domain={"solver": kind}, emitter=blobs, gravity=WEIGHTLESS, **tables))
    )
    places, amounts = last_of(frames)
    left, right = (
        np.average(places[side, 2], weights=amounts[side]) for side in (places[:, 0] < 0.5, places[:, 0] > 0.5)
    )
    assert left > 0.36 and right == pytest.approx(0.3, abs=0.02)


def test_a_force_pushes_a_floating_object_as_it_would_the_liquid():
    crate, drop = box([0.2, 0.4, 0.4], [0.4, 0.6, 0.6], floating=True), box([0.1, 0.1, 0.1], [0.2, 0.2, 0.2])
    wind = {"type": "wind", "strength": 2, "rotation": [0, 90, 0]}
    run = Run(running.tank([1, 1, 1], 16, 13, emitter=[drop], collider=[crate], force=[wind], gravity=WEIGHTLESS))
    pose = np.array(last_of(run.outputs()).stats["floating"]["0"])
    assert pose == pytest.approx(affine(np.eye(3), [0.25, 0, 0]), abs=0.025)


@pytest.mark.parametrize("turn", [0, 30])
def test_smoke_that_a_following_box_leaves_behind_stays_in_the_world_until_the_box_has_passed(turn):
    keys = [{"frame": frame, "position": [x, 0, 0]} for frame, x in ((1, 0), (41, 4))]
    torch = box(
        [0.42, 0.42, 0.42],
        [0.58, 0.58, 0.58],
        name="Torch",
        mode="inflow",
        keys=keys,
        temperature=0,
        inherit_velocity=0,
    )
    domain = {"solver": "gas", "follow": "Torch", "rotation": [0, 0, turn]}
    run = Run(running.tank([1, 1, 1], 16, 41, domain=domain, emitter=[torch]))
    places, amounts = last_of(matter(run))
    assert run.cell_size == pytest.approx(1 / 16) and places[amounts > 0.2, 0].max() == pytest.approx(4.58, abs=0.05)
    assert places[:, 0].min() == pytest.approx(4.5 - 0.5 / np.cos(np.radians(turn)), abs=0.08)
    assert np.average(places[:, 1:], 0, amounts) == pytest.approx([0.5, 0.5], abs=0.02)


def test_liquid_stays_where_it_fell_when_a_closed_box_goes_on(tank):
    keys = [{"frame": frame, "position": [x, 0, 0]} for frame, x in ((1, 0), (25, 3))]
    tap = box([0.4, 0.4, 0.3], [0.6, 0.6, 0.4], name="Tap", mode="inflow", keys=keys, inherit_velocity=0)
    places = last_of(Run(tank([1, 1, 1], 12, 25, domain={"follow": "Tap"}, emitter=[tap])).particles()).positions
    assert np.histogram(places[:, 0], [0.5, 1.5, 2.5, 3.5])[0].min() > 0.2 * len(places)


@pytest.mark.parametrize("seed", range(3))
def test_the_distance_from_a_turned_box_is_right_to_a_fifth_of_a_cell(seed):
    random = np.random.default_rng(seed)
    size, turn = random.uniform(6, 14, 3), euler_matrix(random.uniform(0, 90, 3))
    body = prepare(MovingMesh.at_rest(*box_mesh(size), affine(turn, [20, 20, 20])), None, is_collider=False)
    found = distances_of(body, np.full(3, 40.0))
    beyond = np.abs((found.origin + found.spacing * np.argwhere(np.ones_like(found.values)) - 20) @ turn) - size / 2
    exact = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    assert np.abs(found.values.ravel() - exact)[np.abs(exact) < 1.5].mean() < 0.2 * 0.5


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"guide": [box([0, 0, 0], [1, 1, 1])]}, "For a shape, add type = 'shape'"),
        ({"guide": [{"points": LINE, "type": "shape"}]}, "need type = 'curve'"),
        ({"guide": [{"points": LINE[[0, 0]]}]}, "two different points"),
        ({"guide": [{"points": LINE, "tilts": [1]}]}, "2 points, and 1 tilts"),
        ({"force": [{"inside": "Room"}]}, r"the name of no \[\[region"),
        ({"domain": {"follow": "Car"}}, "is the name of no object"),
    ],
)
def test_a_guide_or_a_name_that_makes_no_sense_is_refused(tables, message):
    with pytest.raises(spindrift.InputError, match=message):
        Run(running.tank([1, 1, 1], 8, 1, emitter=[box([0, 0, 0], [1, 1, 0.5])], **tables))
