"""Which moment of a finished bake each frame of a retimed or looped one shows. No kernels."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from ..errors import InputError
from ..scene.limits import MAX_FRAMES
from ..scene.schema import MAX_FRAME

_FASTEST = 1000.0
# Of a frame. Any nearer to a whole one is that frame.
_ROUNDING = 1e-4


@dataclass(frozen=True)
class Moment:
    time: float
    """In frames of the source."""
    speed: float = 1.0
    fading: tuple[int, float] | None = None
    """In a loop: another frame of the source, and its share."""


def retimed(
    baked: range, speed: float | Mapping[int, float], offset: int, start: float | None, frames: tuple[int, int] | None
) -> dict[int, Moment]:
    """The source's frame `start` is shown at its first frame plus the `offset`. A speed may be given at some frames,
    and changes linearly between them. The source's ends hold. Unless they are given, the `frames` last to its end."""
    _check_kinds(frames, offset=offset)
    if not isinstance(start, Real | None):
        raise InputError(f"The start should be a frame's number, not {start!r}")
    keys = dict(speed) if isinstance(speed, Mapping) else {0: speed}
    if not keys or not all(isinstance(part, Real) and math.isfinite(part) for pair in keys.items() for part in pair):
        raise InputError(f"The speed should be a number, or numbers by frame, not {speed!r}")
    if max(map(abs, keys.values())) > _FASTEST:
        raise InputError(f"The speed should be from {-_FASTEST:g} to {_FASTEST:g}")
    anchor, (known, values) = baked[0] + offset, np.transpose(sorted(keys.items()))
    first, last = frames or (anchor, anchor + MAX_FRAMES)
    if start is None:
        start = baked[-1] if np.interp(anchor, known, values) < 0 else baked[0]
    if not baked[0] <= start <= baked[-1]:
        raise InputError(f"The bake has frames {baked[0]} to {baked[-1]}, and no frame {start:g} to start with")
    if abs(anchor) > MAX_FRAME:
        raise InputError(f"The offset takes the bake past frame {MAX_FRAME:,}")
    if frames:
        _check_frames(first, last)
    numbers = np.arange(min(first, anchor), max(last, anchor) + 1)
    speeds = np.interp(numbers, known, values)
    times = np.append(0, (speeds[1:] + speeds[:-1]).cumsum() / 2)
    times += start - times[anchor - numbers[0]]
    times = np.where(np.abs(times - times.round()) < _ROUNDING, times.round(), times)
    is_over = (times < baked[0]) | (times > baked[-1])
    if not frames:
        has_stopped = (speeds == 0) & (numbers >= max(known[-1], baked[-1] + offset))
        if not (is_over | has_stopped).any():
            raise InputError(f"At that speed the bake would have over {MAX_FRAMES:,} frames. Give the frames to make")
        end = (is_over | has_stopped).argmax()
        last = int(numbers[end] - is_over[end])
    times, speeds = times.clip(baked[0], baked[-1]), speeds * ~is_over
    return {
        frame: Moment(float(times[frame - numbers[0]]), float(speeds[frame - numbers[0]]))
        for frame in range(first, last + 1)
    }


def looped(
    baked: range, start: int | None, length: int | None, overlap: int | None, frames: tuple[int, int] | None
) -> dict[int, Moment]:
    """The `length` frames from `start` on, over and over. During the first `overlap` of them, those after the last fade
    out. By default the first third of the source is left out, in which a flow is seldom steady yet."""
    _check_kinds(frames, start=start, length=length, overlap=overlap)
    start = baked[len(baked) // 3] if start is None else start
    left = baked[-1] + 1 - start
    overlap = overlap or max(min(left // 3, left - (length or 0), length or left), 1)
    length = length or left - overlap
    if start < baked[0] or min(length, overlap) < 1 or length + overlap > left:
        wanted = f"{max(length, 1)} frames from frame {start} on, and {overlap} more to fade over"
        raise InputError(f"The loop needs {wanted}. The bake has frames {baked[0]} to {baked[-1]}")
    if overlap > length:
        raise InputError(f"The overlap of {overlap} frames is longer than the loop, which has {length}")
    first, last = frames or (baked[0], baked[0] + length - 1)
    _check_frames(first, last)
    steps = {frame: (frame - first) % length for frame in range(first, last + 1)}
    fading = [(start + length + step, 1 - (step + 1) / (overlap + 1)) for step in range(overlap)]
    return {
        frame: Moment(start + step, fading=fading[step] if step < overlap else None) for frame, step in steps.items()
    }


def _check_kinds(frames: object, **counts: object) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral | None):
            raise InputError(f"The {name} should be a whole number of frames, not {count!r}")
    match frames:
        case None | (Integral(), Integral()):
            return
    raise InputError(f"The frames should be the first and the last, such as (1, 100), not {frames!r}")


def _check_frames(first: int, last: int) -> None:
    if not (0 <= last - first < MAX_FRAMES and max(-first, last) <= MAX_FRAME):
        raise InputError(f"The frames {first} to {last} should be in order, and at most {MAX_FRAMES:,}")
