"""Files and images, by their content, so that moving, copying or packing a project changes nothing."""

import re
import zlib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

# Of larger files, such as Alembic caches, evenly spaced pieces are read.
_MOST_BYTES, _PIECE = 1 << 25, 1 << 14

_Stamps = tuple[tuple[Path, int, int], ...]
"""Each file's path, size and time."""

_pixels: dict[tuple[Any, ...], int] = {}


def forget_images() -> None:
    _pixels.clear()


class Files:
    """Digests files, and remembers how it found them."""

    def __init__(self) -> None:
        self._seen: dict[tuple[Path, bool], _Stamps] = {}

    def have_changed(self) -> bool:
        return any(_stamps(*source) != stamps for source, stamps in self._seen.items())

    def named_by(self, text: str, library: Any) -> Any:
        """The content of the file whose path a string is. Any other string is itself."""
        if not (text.startswith(("/", "\\\\")) or text[1:3] in (":\\", ":/")):
            return text
        # Saving respells a relative path, even an empty one. Others may name a part of an Alembic file.
        return self._content(text, library) or ("" if text.startswith("//") else text)

    def of_block(self, block: Any) -> Any:
        """A font, a volume, a sound or a cache file."""
        if packed := getattr(block, "packed_file", None):
            return [(packed.size, zlib.crc32(packed.data))]
        return self._content(block.filepath, block.library, getattr(block, "is_sequence", False))

    def of_image(self, image: bpy.types.Image) -> Any:
        """A still counts by the pixels that Blender holds, since those are what a bake would get."""
        if image.source not in ("FILE", "GENERATED"):
            return self._content(image.filepath, image.library, is_sequence=image.source != "MOVIE")
        key = image.session_uid, image.filepath, image.colorspace_settings.name
        if image.is_dirty or key not in _pixels:
            pixels = np.empty(len(image.pixels), np.float32)
            image.pixels.foreach_get(pixels)
            _pixels[key] = zlib.crc32(pixels.data)
        return _pixels[key]

    def _content(self, spelled: str, library: Any = None, is_sequence: bool = False) -> list[tuple[int, int]]:
        path = Path(bpy.path.native_pathsep(bpy.path.abspath(spelled, library=library)))
        stamps = self._seen[path, is_sequence] = _stamps(path, is_sequence)
        return [(size, _sample(file, size, time, _MOST_BYTES // len(stamps))) for file, size, time in stamps]


def _stamps(path: Path, is_sequence: bool) -> _Stamps:
    """Nothing for what is missing or is no file."""
    with suppress(OSError, ValueError):
        paths = [path]
        if is_sequence and (name := re.fullmatch(r"(.*?)(?:\d+|<UDIM>|<UVTILE>)(\D*)", path.name)):
            numbered = re.compile(rf"{re.escape(name[1])}[-\duv_]+{re.escape(name[2])}")
            paths = sorted(other for other in path.parent.iterdir() if numbered.fullmatch(other.name))
        found = ((file, file.stat()) for file in paths if file.is_file())
        return tuple((file, status.st_size, status.st_mtime_ns) for file, status in found)
    return ()


@lru_cache(maxsize=20_000)
def _sample(path: Path, size: int, _time: int, most_bytes: int) -> int:
    total = 0
    with suppress(OSError), path.open("rb") as file:
        for start in range(0, size, _PIECE * -(-size // most_bytes) or 1):
            file.seek(start)
            total = zlib.crc32(file.read(_PIECE), total)
    return total
