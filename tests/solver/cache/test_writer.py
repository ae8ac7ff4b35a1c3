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
    monkeypatch.setattr(writer, "_PAUSE", 1e9)
    return BakeFolder(tmp_path)


def write(folder, frames, numbers=2_000_000, **options):
    """Of a bake of nine frames. Returns its writer, and the list of the frames that are reported."""
    reported = []
    own = writer.FrameWriter(folder, SCENE, 9, lambda stats: reported.append(stats["frame"]), cores=8, **options)
    for frame in range(1, frames + 1):
        outputs = FrameOutputs({"frame": frame}, particles=Points(np.zeros((1, 3)), np.zeros((1, 3))))
        own.write(frame, outputs, lambda: {"position": np.ones(numbers, np.float32)}, 1.0)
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


def test_every_frame_gets_a_checkpoint_while_that_hardly_holds_the_solver_up(folder, monkeypatch):
    monkeypatch.setattr(writer, "_PAUSE", 0)
    own, reported = write(folder, 3)
    own.finish()
    assert reported == [1, 2, 3]


@pytest.mark.parametrize(("shares_cores", "memory", "most"), [(False, 2**30, 4), (False, 1600, 2), (True, 2**30, 1)])
def test_frames_are_written_side_by_side_and_named_in_order(folder, monkeypatch, shares_cores, memory, most):
    busy, counts, write_points = set(), [], writer.write_points

    def slowly(folder, scene, frame, *rest):
        busy.add(frame)
        counts.append(len(busy))
        time.sleep(0.1 + 0.1 * (frame % 2))
        write_points(folder, scene, frame, *rest)
        busy.remove(frame)

    monkeypatch.setattr(writer, "write_points", slowly)
    own, reported = write(folder, 9, shares_cores=shares_cores, memory=memory)
    own.finish()
    assert (max(counts), reported) == (most, [*range(1, 10)])


def test_no_frame_is_named_after_one_that_could_not_be_written(folder, monkeypatch):
    write_points = writer.write_points

    def failing(folder, scene, frame, *rest):
        if frame == 4:
            time.sleep(0.3)
            raise OSError("full")
        write_points(folder, scene, frame, *rest)

    monkeypatch.setattr(writer, "write_points", failing)
    own, reported = write(folder, 5)
    with pytest.raises(OSError, match="full"):
        own.finish()
    assert (reported, named(folder), checkpoint_frame(folder)) == ([1], ["particles_0001.ply"], 1)


def test_a_bake_that_was_killed_just_after_a_checkpoint_gets_the_frames_before_it(folder):
    write(folder, 4)[0]._latest.result()
    write_checkpoint(folder, 3, {})
    assert _finished_frames(folder, 1) == [1, 2, 3]
    assert named(folder) == [*(f"particles_000{frame}.ply" for frame in (1, 2, 3)), "particles_0004.ply.new"]
    folder.delete()
    assert not folder.path.exists()
