"""The solver's side of live mode: requests in, frames out."""

import io
from pathlib import Path

import numpy as np
import pytest
import quadrants as qd
from live_benchmark import shape
from spindrift.apps.live import strokes, warm_up, wire
from spindrift.apps.live.auto_resolution import AutoResolution
from spindrift.apps.live.brushes import LOOKS, Brush, Splats
from spindrift.apps.live.readout import read_out
from spindrift.apps.live.session import Session
from spindrift.apps.live.wire import Message
from spindrift.errors import InputError
from spindrift.scene.job import Job
from spindrift.scene.load import parse_scene
from spindrift.scene.motion import affine
from spindrift.scene.shapes import box_mesh
from spindrift.solvers.loop import FrameLoop

CANVAS = {"solver": "gas", "min": [0, 0, 0], "max": [2, 0, 1], "resolution": 64}
WATER = {"water": ("emitter", {"name": "Water"})}


def tank(solver="flip", **liquid):
    return {"domain": {"solver": solver, "min": [0, 0, 0], "max": [1, 1, 1], "resolution": 12}, "liquid": liquid}


def block(key, size, centre):
    return shape(key, box_mesh(np.array(size, float)), centre)


def faceless(key):
    return shape(key, (np.empty((0, 3)), np.empty((0, 3), int)), (0, 0, 0))


def line(key, points):
    parts = {"points": np.array(points), "radii": np.ones(2), "tilts": np.zeros(2), "numbers": np.zeros(2, int)}
    return faceless(key) | {
        f"{key} curve.{name}": part for name, part in (parts | {"up": np.array([0.0, 0, 1])}).items()
    }


def dots(key, points, radius):
    return faceless(key) | {f"{key} points.position": np.array(points), f"{key} points.radius": np.full(2, radius)}


def started(scene, objects=None, arrays=None):
    session = Session(threads=2)
    session.answer(Message({"scene": scene, "objects": objects or {}}, arrays or {}))
    return session


def pool(solver="flip"):
    return started(tank(solver), WATER, block("water", (1, 1, 1 / 3), (0.5, 0.5, 1 / 6)))


def run(session, frames, values=None, arrays=None):
    """The last of some frames, of which the first brings these changes."""
    answers = [session.answer(Message(values or {}, arrays or {}))]
    return [*answers, *(session.answer(Message()) for _ in range(frames - 1))][-1]


def compiled():
    kernels = qd.lang.impl.get_runtime().kernels
    return {(k.func.__name__, len(k.materialized_kernels)) for k in kernels if "spindrift" in k.func.__module__}


@pytest.mark.slow
@pytest.mark.usefixtures("device")
def test_a_sea_runs_with_no_emitter():
    session = started(tank() | {"sea": {"level": 0.5, "spectrum": "regular", "wave_height": 0.1, "wave_length": 2}})
    heights = run(session, 6).arrays["positions"][:, 2]
    assert len(heights) == pytest.approx(8 * 12**3 / 2, rel=0.1) and heights.max() < 0.6


def test_a_message_survives_the_pipe_and_half_of_one_counts_as_the_end():
    arrays = {"turned": np.arange(6.0).reshape(2, 3).T, "none": np.empty((0, 3), np.int32)}
    wire.send(pipe := io.BytesIO(), Message({"name": "Wäter"}, arrays))
    received = wire.receive(io.BytesIO(pipe.getvalue()))
    assert received.values == {"name": "Wäter"}
    for name, array in arrays.items():
        np.testing.assert_array_equal(received.arrays[name], array, strict=True)
    assert wire.receive(io.BytesIO(pipe.getvalue()[:-1])) is None


def test_a_drag_follows_the_mouse_up_to_the_brushs_speed_and_turns_with_the_domain():
    brush, path = Brush(radius=0.1, speed=1.0), np.array([[0, 0, 0], [0.1, 0, 0]])
    slow, fast = (brush.drag(3, fps, path)[0, strokes.VELOCITY] for fps in (1, 1000))
    np.testing.assert_allclose([slow, fast], [[0.1, 0, 0], [1, 0, 0]], atol=1e-3)
    domain = {"min": [1, 1, 1], "max": [5, 3, 3], "rotation": [0, 0, 90], "time_scale": 0.5}
    (table,) = strokes.as_tables(brush.drag(3, 1000, path), domain, first_frame=10)
    assert (table["frame"], table["radius"]) == (13, pytest.approx(0.4))
    np.testing.assert_allclose([table["end"], table["velocity"]], [[3, 2.4, 2], [0, 8, 0]], atol=1e-5)


def test_the_resolution_falls_when_frames_are_late_and_rises_only_at_the_start():
    auto_resolution = AutoResolution(parse_scene({"domain": CANVAS | {"resolution": 1000}}), 0.0, threads=2)
    assert auto_resolution.best == round(256 * 2**0.5)
    picks = []
    for load in (0.1, 0.1, 1.0, 6.0):
        for resolution in [auto_resolution.best] * 24:
            auto_resolution.note(resolution, load)
        picks.append(auto_resolution.best)
    assert picks == [709, 709, 709, 354]


@pytest.mark.slow
class TestSession:
    @pytest.mark.parametrize("solver", ["flip", "sph"])
    def test_a_collider_that_is_added_and_moved_pushes_the_liquid_at_a_bounded_speed(self, device, solver):
        session, objects = pool(solver), {"paddle": ("collider", {"name": "Paddle"}), **WATER}
        before = run(session, 2, {"objects": objects}, block("paddle", (0.4, 2, 2), (-0.25, 0.5, 0.5)))
        after = run(session, 1, arrays={"paddle matrix": affine(np.eye(3), (0.2, 0.5, 0.5))})
        assert 0.04 < after.arrays["positions"][:, 0].min() < 0.15
        after = run(session, 5)
        assert after.arrays["positions"][:, 0].min() > 0.39
        assert (after.values["frame"], after.values["count"]) == (8, before.values["count"])

    def test_guides_and_points_that_are_added_act_and_follow_the_hand(self, device):
        session = started(tank(), WATER, block("water", (1 / 3,) * 3, (0.5, 0.5, 1 / 6)))
        objects = {"ball": ("guide", {"name": "Ball", "type": "shape"}), **WATER}
        held = run(session, 30, {"objects": objects}, block("ball", (0.36,) * 3, (0.3, 0.5, 0.7)))
        np.testing.assert_allclose(held.arrays["positions"].mean(axis=0), (0.3, 0.5, 0.7), atol=1 / 12)
        objects = {"line": ("guide", {"name": "Line", "radius": 0.3, "speed": 1.0}), **WATER}
        carried = run(session, 12, {"objects": objects}, line("line", [(0.1, 0.5, 0.7), (1.5, 0.5, 0.7)]))
        way = run(session, 1).arrays["positions"].mean(axis=0) - carried.arrays["positions"].mean(axis=0)
        np.testing.assert_allclose(24 * way, (1, 0, 0), atol=0.15)
        objects["dots"] = "emitter", {"name": "Dots"}
        dotted = run(session, 2, {"objects": objects}, dots("dots", [(0.2, 0.2, 0.2), (0.2, 0.8, 0.2)], 0.12))
        added = (dotted.values["count"] - held.values["count"]) / 24**3
        assert added == pytest.approx(2 * 4 / 3 * np.pi * 0.12**3, rel=0.15)

    def test_a_wrong_scene_is_reported_while_the_fluid_goes_on_and_a_new_grid_restarts_it(self, device):
        session, wrong = pool(), tank()
        wrong["domain"]["walls"] = {"x_min": "wrap"}
        answer = run(session, 2, {"scene": wrong})
        assert "gas only" in answer.values["problem"] and answer.values["frame"] == 2
        answer = run(session, 1, {"scene": tank(), "resolution": 9})
        assert (answer.values["problem"], answer.values["frame"], answer.values["count"]) == ("", 0, 8 * 9 * 9 * 3)
        assert "over the limit" in run(session, 1, {"resolution": 2048}).values["problem"]
        with pytest.raises(InputError, match="gas only"):
            started(wrong)

    def test_a_slow_machine_restarts_at_a_lower_resolution_unless_the_artist_has_stirred(self, device):
        session, hurried = started({"domain": CANVAS}), {"domain": CANVAS, "fps": 100_000}
        answers = [session.answer(Message({"scene": hurried, "steady": True})) for _ in range(30)]
        assert [answers[-1].values[name] for name in ("resolution", "frame")] == [64, 30]
        adapted = run(session, 1).values
        assert adapted["resolution"] < 32 and adapted["frame"] == 0 and adapted["time_step"] == pytest.approx(1e-5)

    @pytest.mark.parametrize("flat", [False, True])
    def test_no_change_compiles_after_the_rehearsal(self, device, flat):
        scene = {"domain": CANVAS} if flat else tank()
        objects, arrays = dict(WATER), block("water", (0.5, 0.5, 0.3), (0.5, 0.2, 0.2))
        session = started(scene, objects, arrays)
        list(warm_up.compile_all(session.scene))
        before, dab = compiled(), LOOKS["INK"].brush.drag(0, 24, np.array([[0, 0, -0.2], [0.1, 0, -0.2]]))
        additions = {
            "tap": ("emitter", {"name": "Tap", "mode": "inflow", "color": (1, 0, 0), "fuel": 1.0}),
            "rock": ("collider", {"name": "Rock"}),
            "raft": ("collider", {"name": "Raft", "floating": True}),
            "drain": ("outflow", {"name": "Drain"}),
        }
        for number, (key, entry) in enumerate(additions.items()):
            objects[key] = entry
            run(session, 2, {"objects": objects}, block(key, (0.2,) * 3, (0.15 + 0.22 * number, 0.05, 0.4)))
        liquid, gas = {"viscosity": 5.0, "surface_tension": 0.07}, {"viscosity": 0.001, "diffusion": 0.001}
        changed = scene | {"liquid": liquid, "gas": gas, "force": [{"type": "vortex"}]}
        assert run(session, 2, {"scene": changed}, {"strokes": dab}).values["frame"] == 10
        assert compiled() == before

    def test_a_canvas_opens_with_a_pair_of_vortices_which_a_bake_replays(self, device):
        scene, brush = {"domain": CANVAS, "gas": LOOKS["INK"].gas_table(2.0)}, LOOKS["INK"].brush
        session, splats = started(scene), Splats(strokes.half_sides(CANVAS), 24)
        rows = [splats.opening(brush, frame) for frame in range(20)]
        live = [session.answer(Message({"steady": True}, {"strokes": part})) for part in rows][-1].arrays
        density = live["content"][0, ..., 0]
        np.testing.assert_allclose(density, density[::-1], atol=0.06 * density.max())
        assert np.ptp(np.nonzero(density > 0.1)[0]) > 1.5 * 2 * brush.radius * 64, "the ink has rolled up sideways"

        job = Job(parse_scene(scene | {"stroke": strokes.as_tables(np.concatenate(rows), CANVAS, 1)}), Path())
        loop = FrameLoop(job)
        for _ in range(21):
            loop.simulate()
        for name, layer in read_out(loop.solver).arrays.items():
            np.testing.assert_allclose(layer, live[name], atol=2e-3)
