"""Quick pictures of any bake, without Blender: a contact sheet or a GIF."""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..cache.files import replacing
from ..cache.folder import BakeFolder, BakeRecord
from ..cache.ply import read_ply
from ..cache.vdb import read_vdb
from ..errors import InputError, SpindriftError
from ..mesh.topology import area_vectors
from ..scene.frames import Points, Volume
from ..scene.load import parse_scene
from ..scene.motion import euler_matrix, transform
from ..scene.shading import flame_colour, to_bytes
from ..scene.space import Space

_SHEET_FRAMES, _SHEET_WIDTH = 12, 1600
_COMPARED_FRAMES = 4
_GIF_FRAMES, _SIZE = 300, 400
_BACKGROUND = np.array([0.012, 0.014, 0.018])
_WATER = (0.1, 0.35, 0.75)
_VIEW = euler_matrix([-65, 0, 0]) @ euler_matrix([0, 0, -20])
# The optical depth of gas at density 1, and of flames, along the longest side that is shown.
_OPACITY = 15.0
_GLOW = 60.0
# Fluid that spans less of the domain's longest side is shown from closer by.
_LOST = 0.6
_SPECK = 0.2


def preview(path: Path, output: Path | None = None) -> Path:
    """Write pictures of a bake's finished frames to a .png or a .gif, and return where."""
    folder, output = BakeFolder(path), output or path / "preview.png"
    kind, record = output.suffix.lower().lstrip("."), _baked(folder)
    if kind not in ("png", "gif"):
        raise InputError(f"{output} should end in .png, for a contact sheet, or .gif")
    if output.resolve() in {folder.frame_file("image", frame).resolve() for frame in record.frames}:
        raise InputError(f"{output} is a frame of the bake")
    pictures = _pictures(folder, _GIF_FRAMES if kind == "gif" else _SHEET_FRAMES)
    if kind == "gif":
        first, *rest = pictures.values()
        pause = max(20, 1000 / record.settings["fps"] * len(record.frames) / len(pictures))
        _save(first, output, "GIF", save_all=True, append_images=rest, duration=pause, loop=0)
    else:
        rows = -(-len(pictures) // (_SHEET_WIDTH // next(iter(pictures.values())).width))
        _save(
            _sheet([(str(frame), picture) for frame, picture in pictures.items()], -(-len(pictures) // rows)),
            output,
            "PNG",
        )
    return output


def compare(paths: list[Path], labels: list[str], output: Path) -> None:
    """Write a contact sheet with a row for each bake."""
    rows = [list(_pictures(BakeFolder(path), _COMPARED_FRAMES + 1).items())[-_COMPARED_FRAMES:] for path in paths]
    cells = [
        (f"{label}, frame {frame}", picture) for label, row in zip(labels, rows, strict=True) for frame, picture in row
    ]
    _save(_sheet(cells, len(rows[0])), output, "PNG")


def _baked(folder: BakeFolder) -> BakeRecord:
    record = folder.read_record()
    if record is None or not record.frames:
        raise InputError(f"{folder.path} holds no baked frames")
    return record


def _pictures(folder: BakeFolder, most: int) -> dict[int, Image.Image]:
    """Of frames that are spread over the bake."""
    record = _baked(folder)
    domain, places = parse_scene(record.settings).domain, np.linspace(len(record.frames) - 1, 0, most)[::-1]
    frames = dict.fromkeys(record.frames[round(place)] for place in places)
    space, gas = Space.of(domain), domain.solver == "gas"
    views = _views([_reach(folder, frame, space, gas) for frame in frames], space)
    return {frame: _picture(folder, frame, space, shown, gas) for frame, shown in zip(frames, views, strict=True)}


def _views(reaches: list[np.ndarray], space: Space) -> list[np.ndarray]:
    """The same for all frames, unless the fluid travels so far that it would be a speck. The view then goes with it."""
    shown = _shown(reaches, space)
    size = 8 * np.ceil(
        np.max([np.ptp(reach, axis=0) if len(reach) else np.zeros(3) for reach in reaches], axis=0) / 8 + 1
    )
    if not size.min() > 8 or size.max() > _SPECK * np.ptp(shown, axis=0).max():
        return [shown] * len(reaches)
    corners = (np.floor(reach.mean(axis=0) - size / 2) if len(reach) else shown[0] for reach in reaches)
    return [np.array([corner, corner + size]) for corner in corners]


def _reach(folder: BakeFolder, frame: int, space: Space, gas: bool) -> np.ndarray:
    """In cells, the two ends of the box round a frame's fluid, or no points."""
    if not gas:
        points = transform(space.to_grid, read_ply(folder.frame_file(_liquid_kinds(folder, frame)[0], frame)).positions)
    elif space.cells[2] > 1:
        density = read_vdb(folder.frame_file("volume", frame))["density"]
        points = transform(space.to_grid @ density.to_world, np.vstack([density.origins, density.origins + 7]))
    else:
        points = np.empty((0, 3))
    return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else points


def _shown(reaches: list[np.ndarray], space: Space) -> np.ndarray:
    """The ends of the domain in cells or, if the fluid would be lost in that, of the part round the fluid."""
    points, whole = np.vstack(reaches), np.array([np.zeros(3), space.extent])
    if not len(points):
        return whole / max(space.extent.max() / _SIZE, 1)
    margin = 2 + np.ptp(points, axis=0).max() / 8
    part = np.clip([np.floor(points.min(axis=0) - margin), points.max(axis=0) + margin], *whole)
    return part if np.ptp(part, axis=0).max() < _LOST * space.extent.max() else whole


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


def _picture(folder: BakeFolder, frame: int, space: Space, shown: np.ndarray, gas: bool) -> Image.Image:
    if not gas:
        picture = Image.fromarray(to_bytes(_liquid(folder, frame, space, shown)))
    elif space.cells[2] > 1:
        picture = Image.fromarray(to_bytes(_gas(read_vdb(folder.frame_file("volume", frame)), space, shown)))
    else:
        try:
            with Image.open(folder.frame_file("image", frame), formats=["PNG"]) as layer:
                picture = Image.new("RGB", layer.size, tuple(to_bytes(_BACKGROUND).tolist()))
                picture.paste(layer, mask=layer)
        except OSError as error:
            raise InputError(f"{folder.frame_file('image', frame)} is missing or damaged") from error
    width, height = (max(1, round(side * _SIZE / max(picture.size))) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.LANCZOS)


def _liquid_kinds(folder: BakeFolder, frame: int) -> list[str]:
    kinds = [kind for kind in ("surface", "particles") if folder.frame_file(kind, frame).exists()][:1] or ["surface"]
    return kinds + [kind for kind in ("whitewater", "tracers") if folder.frame_file(kind, frame).exists()]


def _liquid(folder: BakeFolder, frame: int, space: Space, shown: np.ndarray) -> np.ndarray:
    """Seen from the front and above. Triangles are small, so they are drawn as dots like points, the nearest last."""
    box = transform(space.to_world, np.array(list(product(*shown.T)))) @ _VIEW.T
    scale = 2 * _SIZE / np.ptp(box[:, :2], axis=0).max()
    width, height = (np.ptp(box[:, :2], axis=0) * scale).astype(int) + 1
    parts = [
        _dots(read_ply(folder.frame_file(kind, frame)), kind, scale, space) for kind in _liquid_kinds(folder, frame)
    ]
    centres, reach, shades = (np.concatenate(part) for part in zip(*parts, strict=True))
    centres -= box.min(axis=0) * scale
    side = int(np.ceil(0.4 * space.cell_size * scale)) + 1
    offsets = np.indices((2 * side + 1,) * 2).reshape(2, -1).T - side
    order = np.argsort(centres[:, 2])
    dot, offset = np.nonzero(np.linalg.norm(offsets, axis=1) < reach[order, None])
    x, y = np.clip(centres[order[dot], :2].astype(int) + offsets[offset], 0, [width - 1, height - 1]).T
    picture = np.tile(_BACKGROUND, (height, width, 1))
    picture[y, x] = shades[order[dot]]
    return picture[::-1]


def _dots(points: Points, kind: str, scale: float, space: Space) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their centres and radii in pixels, and their colours."""
    seen, tints = points.positions @ _VIEW.T * scale, np.tile(_WATER, (len(points.positions), 1))
    if "color_r" in points.attributes:
        tints = np.column_stack([points.attributes[f"color_{channel}"] for channel in "rgb"])
    if kind in ("whitewater", "tracers"):
        return seen, np.full(len(seen), 0.9), np.full_like(seen, 0.85)
    if points.triangles is None:
        speeds = np.linalg.norm(points.velocities, axis=1, keepdims=True)
        shades = tints * (0.4 + speeds / max(speeds.max(initial=0), 1e-9))
        return seen, np.full(len(seen), 0.25 * space.cell_size * scale + 0.5), shades
    normals = area_vectors(seen, points.triangles)
    facing, normals = points.triangles[normals[:, 2] > 0], normals[normals[:, 2] > 0]
    light = np.maximum(normals @ [-0.45, 0.6, 0.66] / np.linalg.norm(normals, axis=1), 0)[:, None]
    shades = (0.12 + 0.88 * light**2) * tints[facing[:, 0]] + 0.5 * light**40
    return seen[facing].mean(axis=1), 0.9 * np.sqrt(normals[:, 2]) + 0.7, shades


def _gas(volumes: dict[str, Volume], space: Space, shown: np.ndarray) -> np.ndarray:
    """Seen along the domain's Y axis, and lit from above and from the left."""
    detail = round(space.cell_size / float(np.linalg.norm(volumes["density"].to_world[:3, 0])))
    first, end = detail * np.ceil(shown).astype(int)
    first -= first % 8
    shape, drawn = end - first, volumes.keys() & {"density", "flame", "color"}
    grids = {name: replace(volumes[name], origins=volumes[name].origins - first).dense(shape) for name in drawn}
    picture, clear = np.zeros((shape[0], shape[2], 3)), np.ones((shape[0], shape[2], 1))
    for y in np.flatnonzero(grids["density"].any(axis=(0, 2)) | ("flame" in grids)):
        depth = grids["density"][:, y] * (_OPACITY / shape.max())
        light = 0.06 + 0.5 * np.exp(-0.5 * np.cumsum(depth[:, ::-1], axis=1)[:, ::-1])
        light += 0.45 * np.exp(-0.5 * np.cumsum(depth, axis=0))
        cover = 1 - np.exp(-depth[..., None])
        picture += clear * cover * light[..., None] * (grids["color"][:, y] if "color" in grids else 0.8)
        if "flame" in grids and (flame := grids["flame"][:, y]).any():
            glow = 1 - np.exp(-flame[..., None] * (_GLOW / shape.max()))
            picture += clear * glow * flame_colour(0.7 * flame)
            clear *= 1 - 0.7 * glow
        clear *= 1 - cover
    return (picture + clear * _BACKGROUND).transpose(1, 0, 2)[::-1]
