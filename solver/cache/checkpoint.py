"""A solver's state after the latest finished frame: plain arrays, never a pickle."""

import zipfile

import numpy as np

from ..errors import InputError
from .files import replacing
from .folder import BakeFolder


def write_checkpoint(folder: BakeFolder, frame: int, state: dict[str, np.ndarray]) -> None:
    with replacing(folder.checkpoint) as file:
        np.savez(file, frame=frame, **state)  # type: ignore[arg-type]


def read_checkpoint(folder: BakeFolder) -> tuple[int, dict[str, np.ndarray]]:
    try:
        with np.load(folder.checkpoint, allow_pickle=False) as arrays:
            state = dict(arrays)
        return int(state.pop("frame")), state
    except (OSError, KeyError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot resume: {folder.checkpoint} is missing or damaged") from error
