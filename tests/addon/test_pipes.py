"""The pipes between Blender and the live solver, with a child that sends each message back."""

import importlib
import os
import sys
import time

import numpy as np
import pytest
from blenders import CHECKOUT

ECHO = """
import sys, time
from solver.apps.live import wire
time.sleep(float(sys.argv[1]))
while message := wire.receive(sys.stdin.buffer):
    wire.send(sys.stdout.buffer, message)
"""


@pytest.fixture
def pipes(tmp_path, monkeypatch):
    """The add-on's module, which needs no Blender. The checkout is a package, under any name."""
    (tmp_path / "extension").symlink_to(CHECKOUT)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module("extension.addon.live.pipes")


def start(pipes, code, *arguments):
    return pipes.Pipes([sys.executable, "-c", code, *arguments], env=os.environ | {"PYTHONPATH": str(CHECKOUT)})


def answer_and_calls(link):
    for calls in range(1, 10_000):
        if answer := link.receive():
            return answer, calls
        time.sleep(0.003)
    raise TimeoutError


def test_a_busy_child_holds_nothing_up_and_gets_the_whole_message_later(pipes):
    link, arrays = start(pipes, ECHO, "2"), {"none": np.empty((0, 3)), "many": np.arange(5_000_000)}
    began = time.monotonic()
    link.send(pipes.wire.Message({"name": "Wäter"}, arrays))
    assert link.receive() is None and time.monotonic() - began < 1
    answer, _ = answer_and_calls(link)
    assert answer.values == {"name": "Wäter"} and answer.arrays["none"].shape == (0, 3)
    assert np.array_equal(answer.arrays["many"], arrays["many"])
    link.close()
    assert link.process.wait(20) == 0


def test_a_frame_crosses_a_small_pipe_in_a_few_calls(pipes, monkeypatch):
    monkeypatch.setattr(pipes, "_PIPE_BYTES", 1 << 16)
    link, calls = start(pipes, ECHO, "0"), []
    for _ in range(10):
        link.send(pipes.wire.Message({}, {"frame": np.ones(8 << 20, np.uint8)}))
        calls.append(answer_and_calls(link)[1])
    link.close()
    link.process.wait(20)
    assert min(calls) < 20, "one portion at a time would take 256 calls"


@pytest.mark.parametrize(("code", "error"), [("pass", EOFError), ("print('Welcome to Python')", ValueError)])
def test_a_child_that_ends_or_prints_is_noticed(pipes, code, error):
    link = start(pipes, code)
    link.process.wait(20)
    link.send(pipes.wire.Message())
    with pytest.raises(error):
        link.receive()
    link.close()
