"""Wet maps, and the points that hold them."""

import numpy as np
import pytest
from spindrift.mesh.stipple import Stipple
from spindrift.scene.motion import MovingMesh
from validation.running import Run, box, last_of, tank

pytestmark = pytest.mark.usefixtures("device")

POOL = box([0, 0, 0], [1, 1, 0.3])
SQUARE = np.array([[0, 1, 2], [0, 2, 3]])


def wall(x, triangles=SQUARE, **settings):
    """A sheet whose front looks along +X."""
    vertices = np.array([[x, -1, -1], [x, 2, -1], [x, 2, 2], [x, -1, 2]], float)
    return {"mesh": {"vertices": vertices, "triangles": triangles}, "wet_map": True, **settings}


@pytest.mark.parametrize("seed", range(5))
def test_points_cover_what_is_in_the_box_evenly_and_little_else(seed):
    chance = np.random.default_rng(seed)
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) * 10 ** chance.uniform(1.5, 5, 3)
    mesh, stipple = MovingMesh.at_rest(corners, SQUARE, np.eye(4)), Stipple.bare(2)
    for high in (5, 20, 20):
        stipple.grow(mesh, np.array([[0, 0, -1], [high, high, 1]]))
    places, normals = stipple.at(mesh, 0.0)
    counts = np.histogram2d(*places.T[:2], 20, [[0, 20]] * 2)[0]
    assert counts.min() >= 1 and 3 < counts.mean() < 6 and len(places) < 8000 and np.allclose(normals, [0, 0, 1])


@pytest.mark.parametrize("solver", ["flip", "sph"])
def test_a_sheet_is_wet_on_the_liquids_side_up_to_its_level(solver):
    scene = tank(
        [1] * 3, 16, 3, emitter=[box([0.52, 0, 0], [1, 1, 0.3])], collider=[wall(0.52)], domain={"solver": solver}
    )
    wet = last_of(Run(scene).outputs()).wet
    (_, y, z), front = wet.positions.T, wet.attributes["wet"]
    assert front[(z > 0) & (z < 0.28) & (np.abs(y - 0.5) < 0.5)].min() > 0.9 and not front[z > 0.38].any()
    assert not wet.attributes["wet_back"].any() and z.max() < 0.5


def test_another_collider_keeps_it_dry():
    walls = [wall(0.5), wall(0.51, wet_map=False)]
    wet = last_of(Run(tank([1] * 3, 16, 3, emitter=[box([0.51, 0, 0], [1, 1, 0.3])], collider=walls)).outputs()).wet
    assert len(wet.positions) and not wet.attributes["wet"].any()


def test_a_dipped_thing_takes_its_wetness_along_and_dries_also_after_a_resume():
    keys = [{"frame": 2, "position": [0, 0, 0]}, {"frame": 10, "position": [0, 0, 0.4]}]
    post = box([0.4, 0.4, 0.1], [0.6, 0.6, 0.55], keys=keys, wet_map=True, drying_time=1.0)
    run, resumed = (Run(tank([1] * 3, 16, 30, emitter=[POOL], collider=[post])) for _ in range(2))
    run.frames, resumed.frames = run.frames[:24], run.frames[24:]
    before = last_of(run.outputs()).wet
    resumed.resume(24, run.solver.save())
    after = last_of(resumed.outputs()).wet
    heights, wetness = before.positions[:, 2], before.attributes["wet"]
    assert wetness[(heights > 0.52) & (heights < 0.66)].min() > 0.3 and not wetness[heights > 0.85].any()
    assert after.attributes["wet"] == pytest.approx(np.exp(-0.25) * wetness, abs=1e-4)


def test_a_drop_that_passes_within_one_frame_leaves_its_whole_track():
    drop = box([0.5, 0.4, 0.8], [0.65, 0.6, 0.95], velocity=[0, 0, -14])
    wet = last_of(Run(tank([1] * 3, 16, 2, emitter=[drop], collider=[wall(0.5)])).outputs()).wet
    _, y, z = wet.positions.T
    assert np.mean(wet.attributes["wet"][(np.abs(y - 0.5) < 0.07) & (z > 0.3) & (z < 0.9)] > 0.5) > 0.9


def test_a_collider_that_is_rebuilt_stays_wet():
    run = Run(tank([1] * 3, 16, 1, emitter=[box([0.52, 0, 0], [1, 1, 0.3])], collider=[wall(0.52)]))
    last_of(run.outputs())
    state = run.solver.save() | dict.fromkeys(("position", "velocity", "extra"), np.empty((0, 3), np.float32))
    other = Run(
        tank(
            [1] * 3, 16, 2, emitter=[box([0.52, 0, 0], [1, 1, 0.3])], collider=[wall(0.52, triangles=(SQUARE + 1) % 4)]
        )
    )
    other.resume(1, state)
    wet = other.advance().wet
    (_, y, z), front = wet.positions.T, wet.attributes["wet"]
    assert np.mean(front[(z > 0) & (z < 0.25) & (np.abs(y - 0.5) < 0.5)] > 0.9) > 0.97 and not front[z > 0.45].any()
