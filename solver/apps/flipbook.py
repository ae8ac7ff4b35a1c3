"""A bake of gas as a game's texture sheet, with one more each for its light and its motion."""

import json
import math
from dataclasses import astuple, dataclass
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np

from ..cache.files import replacing
from ..cache.png import write_png
from ..errors import InputError, SpindriftError, Stopped
from ..pictures.camera import Camera, direction
from ..scene.keys import Keyed
from ..scene.shading import agx, to_bytes
from .moments import Moment, looped
from .viewing import viewing

if TYPE_CHECKING:
    from ..pictures.shot import Shot

_MOST_PIXELS, _LEAST_SIZE, _USUAL_GRID = 8192, 16, 8
# Of a loop's length: the time over which its end fades into its beginning.
_OVERLAP = 0.25
# Of a picture's side: the rim in which it fades to nothing, so that a sprite never shows its edge.
_RIM = 0.04


@dataclass(frozen=True)
class Layout:
    grid: tuple[int, int] | None = None
    """Columns and rows."""
    size: int = 256
    camera: str = "front"
    frames: tuple[int, int] | None = None
    loops: bool | None = None


def flipbook(
    path: Path,
    output: Path,
    layout: Layout,
    look: dict[str, object] | None = None,
    kernel_cache: Path | None = None,
    stop: Event | None = None,
) -> list[Path]:
    """Returns the files that it has written."""
    if output.suffix.lower() != ".png":
        raise InputError(f"{output} should end in .png")
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {output.parent}")
    axes, grid = direction(layout.camera), layout.grid or (_USUAL_GRID, _USUAL_GRID)
    if layout.size < _LEAST_SIZE or min(grid) < 1 or layout.size * max(grid) > _MOST_PIXELS:
        sheet = f"{grid[0]}×{grid[1]} pictures of {layout.size} pixels"
        raise InputError(f"{sheet}: each needs {_LEAST_SIZE} pixels, and a sheet can be {_MOST_PIXELS} across")
    with viewing(path, look, kernel_cache) as shot:
        if not shot.is_gas or shot.is_flat:
            raise InputError(f"{path} has no volumes. A flipbook is made of gas, in a domain that is not flat")
        loops = _is_steady(shot) if layout.loops is None else layout.loops
        (columns, rows), frames, moments = _timing(shot.record.frames, layout, loops=loops)
        reach = np.vstack([shot.reach(frame) for frame in frames])
        if not len(reach):
            raise InputError(f"There is nothing to see from frame {frames[0]} to {frames[-1]}")
        corners = shot.corners(np.array([reach.min(axis=0), reach.max(axis=0)]))
        camera, pictures = Camera.framing(axes, corners, layout.size, square=True), []
        for moment in moments:
            if stop and stop.is_set():
                raise Stopped
            pictures.append(_picture(shot, camera, frames, moment))
    fps = shot.scene.fps / frames.step
    light = max(max(float(picture[..., 3:6].max()) for picture in pictures), 1e-6)
    way = max(max(float(np.abs(picture[..., 7:]).max()) for picture in pictures) / fps, 1e-6)
    encoded = np.array([_encoded(picture, light, way * fps) for picture in pictures])
    sheets = encoded.reshape(rows, columns, 3, layout.size, layout.size, 4).transpose(2, 0, 3, 1, 4, 5)
    facts = {"columns": columns, "rows": rows, "fps": fps, "loops": loops, "metres": layout.size / camera.scale}
    sheets = sheets if shot.scene.output.velocity else sheets[:2]
    return _write(output, sheets, facts | {"emission_scale": light, "motion_scale": way / layout.size})


def _is_steady(shot: "Shot") -> bool:
    last = shot.record.frames[-1]
    return any(one.mode in ("inflow", "keep") and Keyed(one, one.keys).enabled(last) for one in shot.scene.emitter)


def _timing(baked: list[int], layout: Layout, *, loops: bool) -> tuple[tuple[int, int], range, list[Moment]]:
    """The grid, the frames to draw, and for each picture its moment as an index into those."""
    first, last = layout.frames or (baked[len(baked) // 3 * loops], baked[-1])
    if not baked[0] <= first <= last <= baked[-1]:
        raise InputError(f"The frames {first} to {last} are not among the bake's, {baked[0]} to {baked[-1]}")

    def needed(count: int) -> int:
        return count + math.ceil(_OVERLAP * count) * loops

    available = last - first + 1
    usual = [(columns, rows) for columns in range(1, _USUAL_GRID + 1) for rows in (columns - 1, columns) if rows]
    grid = layout.grid or max((one for one in usual if needed(math.prod(one)) <= available), default=(1, 1))
    count = math.prod(grid)
    if (total := needed(count)) > available:
        has = (
            f"frames {first} to {last} are only {available}. Bake more, or choose a smaller grid"
            + " or no loop" * loops
        )
        raise InputError(f"{grid[0]}×{grid[1]} pictures need {total} frames{' to loop' * loops}, and {has}")
    step = max((available - 1) // max(total - 1, 1), 1)
    moments = looped(range(total), 0, count, total - count, None).values() if loops else map(Moment, range(count))
    return grid, range(first, last + 1, step)[:total], list(moments)


def _picture(shot: "Shot", camera: Camera, frames: range, moment: Moment) -> np.ndarray:
    """Its layers side by side: smoke, emission, alpha and motion."""
    picture = np.dstack(astuple(shot.layers(frames[int(moment.time)], camera)))
    if moment.fading:
        other, share = moment.fading
        picture += share * (np.dstack(astuple(shot.layers(frames[other], camera))) - picture)
    inwards = np.minimum(np.arange(camera.width), np.arange(camera.width)[::-1]) / (_RIM * camera.width)
    picture[..., :7] *= np.minimum(np.minimum.outer(inwards, inwards), 1)[..., None]
    return picture[::-1]


def _encoded(picture: np.ndarray, light: float, speed: float) -> np.ndarray:
    """As the bytes of the three sheets. A flame stops no light, so in the first it gets the opacity to show it."""
    smoke, emission, alpha, motion = np.split(picture, [3, 6, 7], axis=-1)
    shown = agx(smoke + emission)
    cover, opaque = np.maximum(alpha, shown.max(axis=-1, keepdims=True)), np.full(alpha.shape, 255)
    layers = (
        (to_bytes(shown / np.maximum(cover, 1e-6)), np.rint(255 * cover)),
        (to_bytes(emission / light), np.rint(255 * alpha)),
        (np.rint(128 + 127 * motion / speed), 0 * opaque, opaque),
    )
    return np.array([np.dstack(parts) for parts in layers], np.uint8)


def _write(output: Path, sheets: np.ndarray, facts: dict[str, object]) -> list[Path]:
    paths = [output.with_stem(output.stem + ending) for ending in ("", "_emission", "_motion")[: len(sheets)]]
    # A plain .json could be the scene's file.
    notes = output.with_name(f"{output.stem}_flipbook.json")
    try:
        for path, sheet in zip(paths, sheets, strict=True):
            write_png(path, sheet.reshape(sheet.shape[0] * sheet.shape[1], -1, 4))
        with replacing(notes) as file:
            file.write(json.dumps(facts, indent=1).encode())
    except OSError as error:
        raise SpindriftError(f"Cannot write {output}: {error.strerror}") from error
    return [*paths, notes]
