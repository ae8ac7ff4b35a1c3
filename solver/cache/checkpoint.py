"""A solver's state after the latest finished frame: plain arrays, never a pickle."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..scene.object_settings import SceneObject
from .files import patiently, replacing
from .folder import BakeFolder

State = dict[str, np.ndarray]


def object_keys(items: tuple[SceneObject, ...]) -> list[str]:
    """Names in a state, by which an object is found again after others have been added or removed."""
    names = [item.name for item in items]
    return [
        f"{zlib.crc32(name.encode(errors='replace')):08x}_{names[:place].count(name)}"
        for place, name in enumerate(names)
    ]


def write_checkpoint(folder: BakeFolder, frame: int, state: State) -> None:
    """As `np.savez` would, but without a copy of each array."""
    with replacing(folder.checkpoint) as file, zipfile.ZipFile(file, "w") as archive:
        for name, given in {"frame": np.array(frame), **state}.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                values = np.asarray(given, order="C")
                np.lib.format.write_array_header_1_0(member, np.lib.format.header_data_from_array_1_0(values))
                member.write(values.reshape(-1).view(np.uint8).data)


def read_checkpoint(folder: BakeFolder, frame: int | None = None) -> tuple[int, State]:
    """The frame and the state of the latest checkpoint, or of that frame's."""
    kept = frame is not None and folder.frame_file("checkpoint", frame).exists()
    path = folder.frame_file("checkpoint", frame or 0) if kept else folder.checkpoint
    with _opened(path) as arrays:
        state = dict(arrays)
        found = int(state.pop("frame"))
    if frame not in (None, found):
        raise InputError(f"Cannot resume: {folder.path} has no checkpoint for frame {frame}")
    return found, state


def checkpoint_frame(folder: BakeFolder) -> int:
    """That of the latest checkpoint."""
    with _opened(folder.checkpoint) as arrays:
        return int(arrays["frame"])


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with patiently(partial(np.load, path, allow_pickle=False)) as arrays:
            yield arrays
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot resume: {path} is missing or damaged") from error
