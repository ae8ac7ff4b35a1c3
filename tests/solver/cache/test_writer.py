"""Frames that share a checkpoint."""

import time

import numpy as np
import pytest
from spindrift.apps.bake import _finished_frames
from spindrift.cache import writer
from spindrift.cache.checkpoint import checkpoint_frame, write_checkpoint
from spindrift.cache.folder import BakeFolder
from spindrift.scene.frames import FrameOutputs, Points
from spindrift.scene.load import parse_scene

SCENE = parse_scene({"domain": {"min": [0, 0, 0], "max": [1, 1, 1]}, "output": {"checkpoints": 4}})


@pytest.fixture
def folder(tmp_path, monkeypatch):
    def slowly(*arguments):
        time.sleep(0.1)
        write_checkpoint(*arguments)

    monkeypatch.setattr(writer, "_PAUSE", 1e6)
    monkeypatch.setattr(writer, "write_checkpoint", slowly)
    return BakeFolder(tmp_path)


def write(folder, frames, numbers=2_000_000, keeps_up=False):
    """Of a bake of nine frames. Returns its writer, and the list of the frames that are reported."""
    reported = []
    own = writer.FrameWriter(folder, SCENE, 9, lambda stats: reported.append(stats["frame"]))
    for frame in range(1, frames + 1):
        outputs = FrameOutputs({"frame": frame}, particles=Points(np.zeros((1, 3)), np.zeros((1, 3))))
        own.write(frame, outputs, lambda: {"position": np.zeros(numbers, np.float32)}, 1.0)
        if keeps_up:
            own._pending.result()
    return own, reported


def named(folder):
    return sorted(path.name for path in folder.path.glob("particles*"))


@pytest.mark.parametrize(
    ("frames", "numbers", "kept"), [(4, 2_000_000, 1), (7, 2_000_000, 5), (9, 2_000_000, 9), (7, 9, 7)]
)
def test_a_bake_that_ends_keeps_exactly_the_frames_up_to_its_checkpoint(folder, frames, numbers, kept):
    own, reported = write(folder, frames, numbers)
    own.finish()
    assert reported == [entry["frame"] for entry in folder.read_stats()] == [*range(1, kept + 1)]
    assert named(folder) == [f"particles_{frame:04}.ply" for frame in reported]
    assert checkpoint_frame(folder) == kept


def test_every_frame_gets_a_checkpoint_while_that_does_not_hold_the_solver_up(folder):
    assert write(folder, 3, keeps_up=True)[1] == [1, 2, 3]


def test_a_bake_that_was_killed_just_after_a_checkpoint_gets_the_frames_before_it(folder):
    write(folder, 4)[0]._wait()
    write_checkpoint(folder, 3, {})
    assert _finished_frames(folder, 1) == [1, 2, 3]
    assert named(folder) == [*(f"particles_000{frame}.ply" for frame in (1, 2, 3)), "particles_0004.ply.new"]
    folder.delete()
    assert not folder.path.exists()
