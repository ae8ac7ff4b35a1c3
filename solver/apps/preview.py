"""Quick pictures of any bake, without Blender: a contact sheet or a GIF."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageDraw

from ..cache.files import replacing
from ..errors import InputError, SpindriftError
from ..pictures.camera import Camera, direction
from ..scene.shading import to_bytes
from .viewing import viewing

if TYPE_CHECKING:
    from ..pictures.shot import Shot

_SHEET_FRAMES, _SHEET_WIDTH = 12, 1600
_COMPARED_FRAMES = 4
_GIF_FRAMES, _SIZE = 300, 400
_BACKGROUND = np.array([0.012, 0.014, 0.018])


def preview(
    path: Path, output: Path | None = None, camera: str | None = None, look: dict[str, object] | None = None
) -> Path:
    """Write pictures of a bake's finished frames to a .png or a .gif, and return where."""
    output = output or path / "preview.png"
    if (kind := output.suffix.lower().lstrip(".")) not in ("png", "gif"):
        raise InputError(f"{output} should end in .png, for a contact sheet, or .gif")
    with viewing(path, look) as shot:
        if output.resolve() in {shot.folder.frame_file("image", frame).resolve() for frame in shot.record.frames}:
            raise InputError(f"{output} is a frame of the bake")
        pictures = _pictures(shot, _GIF_FRAMES if kind == "gif" else _SHEET_FRAMES, camera)
    first, *rest = pictures.values()
    if kind == "gif":
        pause = max(20, 1000 / shot.scene.fps * len(shot.record.frames) / len(pictures))
        _save(first, output, "GIF", save_all=True, append_images=rest, duration=pause, loop=0)
    else:
        rows = -(-len(pictures) // (_SHEET_WIDTH // first.width))
        cells = [(str(frame), picture) for frame, picture in pictures.items()]
        _save(_sheet(cells, -(-len(pictures) // rows)), output, "PNG")
    return output


def compare(paths: list[Path], labels: list[str], output: Path) -> None:
    """Write a contact sheet with a row for each bake."""
    cells = []
    for path, label in zip(paths, labels, strict=True):
        with viewing(path) as shot:
            row = list(_pictures(shot, _COMPARED_FRAMES + 1).items())[-_COMPARED_FRAMES:]
        cells += [(f"{label}, frame {frame}", picture) for frame, picture in row]
    _save(_sheet(cells, len(cells) // len(paths)), output, "PNG")


def _pictures(shot: "Shot", most: int, camera: str | None = None) -> dict[int, Image.Image]:
    """Of frames that are spread over the bake."""
    places = np.linspace(len(shot.record.frames) - 1, 0, most)[::-1]
    frames = list(dict.fromkeys(shot.record.frames[round(place)] for place in places))
    axes = direction(camera or ("front" if shot.is_gas else "corner"))
    if shot.is_flat:
        return {frame: _image(shot.folder.frame_file("image", frame)) for frame in frames}
    # Liquid is drawn in dots, whose edges shrinking smooths.
    pixels = _SIZE if shot.is_gas else 2 * _SIZE
    return {
        frame: _fitted(Image.fromarray(shot.picture(frame, Camera.framing(axes, shot.corners(view), pixels))))
        for frame, view in zip(frames, shot.views(frames, _SIZE), strict=True)
    }


def _image(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=["PNG"]) as layer:
            picture = Image.new("RGB", layer.size, tuple(to_bytes(_BACKGROUND).tolist()))
            picture.paste(layer, mask=layer)
    except OSError as error:
        raise InputError(f"{path} is missing or damaged") from error
    return _fitted(picture)


def _fitted(picture: Image.Image) -> Image.Image:
    width, height = (max(1, round(side * _SIZE / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.LANCZOS)


def _save(picture: Image.Image, output: Path, kind: str, **options: Any) -> None:
    try:
        with replacing(output) as file:
            picture.save(file, kind, **options)
    except OSError as error:
        raise SpindriftError(f"Cannot write {output}: {error.strerror}") from error


def _sheet(cells: list[tuple[str, Image.Image]], columns: int) -> Image.Image:
    width, height = np.max([picture.size for _, picture in cells], axis=0).tolist()
    sheet = Image.new("RGB", (columns * (width + 2), -(-len(cells) // columns) * (height + 2)))
    for number, (label, picture) in enumerate(cells):
        ImageDraw.Draw(picture).text((5, 3), label, fill="white")
        sheet.paste(picture, (number % columns * (width + 2) + 1, number // columns * (height + 2) + 1))
    return sheet
