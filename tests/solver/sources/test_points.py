"""Emitting from points."""

import numpy as np
import pytest
import spindrift
from spindrift.scene import points
from validation import emitting, running
from validation.emitting import WEIGHTLESS
from validation.running import Run, box, last_of, smoke

pytestmark = pytest.mark.usefixtures("device")
GAS = {"solver": "gas"}


def write_ply(path, **columns):
    kinds = ["uchar" if name in ("red", "green", "blue") else "float" for name in columns]
    rows = [" ".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    header = [f"property {kind} {name}" for kind, name in zip(kinds, columns, strict=True)]
    path.write_text(
        "\n".join(["ply", "format ascii 1.0", f"element vertex {len(rows)}", *header, "end_header", *rows, ""])
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["flip", "sph", "gas"])
@pytest.mark.parametrize("direction", [(1, 0, 0), (3, 2, 1)])
def test_a_point_that_moves_four_cells_a_frame_leaves_an_unbroken_trail(kind, direction):
    assert emitting.trail(kind, 28, direction) > 0.7


@pytest.mark.slow
def test_each_point_of_a_fill_gives_its_own_ball_once_when_it_is_born(tank):
    drops = {
        "position": np.array([[0.25, 0.5, 0.5], [0.7, 0.5, 0.5]]),
        "radius": np.array([0.1, 0.15]),
        "id": np.arange(2),
    }
    clouds = [{name: values[: 1 + (frame > 1)] for name, values in drops.items()} for frame in range(5)]
    run = Run(tank([1, 1, 1], 32, 5, emitter=[{"points": clouds}]))
    volumes = [run.volume(found) for found in run.particles()]
    small, large = 4 / 3 * np.pi * drops["radius"] ** 3
    assert volumes == pytest.approx([small] * 2 + [small + large] * 3, rel=0.06) and volumes[2] == volumes[4]


@pytest.mark.slow
def test_points_far_smaller_than_a_cell_still_rain_with_their_velocity_and_colour():
    places = np.column_stack([np.indices((5, 5)).reshape(2, -1).T / 6 + 0.16, np.full(25, 0.8)])
    rain = {"position": places, "radius": 1e-3, "velocity": np.tile([0, 0, -2.0], (25, 1)), "tint": places}
    emitter = {"points": rain, "color_attribute": "tint"}
    found = last_of(Run(running.tank([1, 1, 1], 24, 4, emitter=[emitter], gravity=WEIGHTLESS)).particles())
    assert found.positions[:, 2] == pytest.approx(np.full(25, 0.55), abs=0.02)
    assert found.attributes["color_r"] == pytest.approx(found.positions[:, 0], abs=0.02)


@pytest.mark.slow
def test_points_put_nothing_into_a_solid_and_overlapping_ones_count_once():
    twins = {"position": [[0.5, 0.5, 0.5]] * 3, "radius": 0.2}
    run = Run(
        running.tank(
            [1, 1, 1], 20, 1, emitter=[{"points": twins}], collider=[box([0, 0, 0], [1, 1, 0.5], interior="solid")]
        )
    )
    assert run.volume(next(run.particles())) == pytest.approx(2 / 3 * np.pi * 0.2**3, rel=0.05)


@pytest.mark.slow
def test_gas_takes_its_amounts_and_colours_from_a_file_s_attributes_until_the_points_die(tmp_path):
    columns = {"x": [0.25, 0.75], "y": [0.5] * 2, "z": [0.5] * 2, "radius": [0.1] * 2, "lifetime": [0.1, 9]}
    write_ply(tmp_path / "p.ply", **columns, soot=[0.5, 2], red=[255, 0], green=[0, 188], blue=[0, 0])
    emitter = {"points": "p.ply", "mode": "inflow", "temperature": 0, "noise": 0}
    emitter |= {"density_attribute": "soot", "color_attribute": "color"}
    frames = list(
        Run(running.tank([1, 1, 1], 16, 12, domain=GAS, emitter=[emitter], gas={"dissolve": 10}), tmp_path).outputs()
    )
    (places, first), (later, last) = smoke(frames[0]), smoke(frames[-1])
    assert [first[places[:, 0] < 0.5].max(), first.max()] == pytest.approx([0.5, 2], rel=0.01)
    assert last[later[:, 0] < 0.5].max() < 0.02 and last.max() > 1
    places, colours = next(volume for volume in frames[0].volumes if volume.name == "color").voxels()
    assert colours[np.linalg.norm(places - [0.75, 0.5, 0.5], axis=1).argmin()] == pytest.approx([0, 0.5, 0], abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_every_point_of_two_frames_has_one_flight_that_passes_through_its_places(seed):
    random = np.random.default_rng(seed)
    before, after = (
        points.checked_cloud("", {"id": ids, "position": random.random((len(ids), 3)), "radius": ids + 1})
        for ids in (random.permutation(20)[: random.integers(0, 15)] for _ in range(2))
    )
    flights = points.between(before, after, 0.1)
    ids = flights.values["id"].tolist()
    assert sorted(ids) == np.union1d(before["id"], after["id"]).tolist()
    assert np.array_equal(flights.values["radius"], flights.values["id"] + 1)
    for end, cloud in enumerate((before, after)):
        own = [ids.index(one) for one in cloud["id"]]
        assert np.allclose(flights.ends[own, end], cloud["position"]) and (flights.phases[own, end] == end).all()
    assert np.array_equal(flights.is_born, ~np.isin(ids, before["id"]))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"points": "none_###.ply"}, "There is no file such as"),
        ({"points": "p_#.ply"}, "has no file for frame 2"),
        ({"points": {"position": [[0, 0, 0]], "radius": 1, "velocities": [[0, 0, 1]]}}, "did you mean 'velocity'"),
        ({"points": "bare.ply"}, "gives its points no radius"),
        ({"points": "p_1.ply", "weight": "wet"}, "no attribute 'wet', only radius"),
        ({"points": {"position": [[0, 0, np.nan]], "radius": 1}}, "whose position is not a number"),
        ({"points": {"position": [[0, 0, 0]], "radius": [1, 2]}}, "have radius of the shape"),
    ],
)
def test_bad_points_get_an_error_that_names_the_cause(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    write_ply(tmp_path / "bare.ply", x=[0], y=[0], z=[0])
    for frame in (1, 3):
        write_ply(tmp_path / f"p_{frame}.ply", x=[0], y=[0], z=[0], radius=[1])
    with pytest.raises(spindrift.InputError, match=message):
        spindrift.Simulation(spindrift.parse_scene(running.tank([1, 1, 1], 8, 3, emitter=[given])), "cpu")


def test_points_with_an_age_and_a_lifetime_have_the_life_that_is_left():
    cloud = points.checked_cloud("", {"position": np.zeros((3, 3)), "radius": 1, "age": [0, 1, 5], "lifetime": 4})
    assert cloud["life"].tolist() == [1, 0.75, 0]


def test_a_point_of_a_sequence_that_stands_still_gives_its_velocity():
    before, after = (
        points.checked_cloud("", {"position": [[0, 0, 0], [x, 0, 0]], "radius": 1, "velocity": [[0, 2, 0], [1, 0, 0]]})
        for x in (1, 2)
    )
    assert points.between(before, after, 1.0).values["velocity"].tolist() == [[0, 2, 0], [0, 0, 0]]


@pytest.mark.slow
def test_a_seed_gives_another_take_of_liquid_from_points():
    emitter = {"points": {"position": [[0.5, 0.5, 0.6]], "radius": 0.15}, "velocity": [1, 0, 0]}
    scenes = (running.tank([1, 1, 1], 12, 4, domain={"seed": seed}, emitter=[emitter]) for seed in (1, 1, 2))
    first, same, other = (last_of(Run(scene).particles()).positions.mean(axis=0) for scene in scenes)
    assert np.abs(first - same).max() < 1e-4 < np.abs(first - other).max()
