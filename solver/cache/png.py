"""PNG files. Blender's Python has no imaging library."""

import struct
import zlib
from pathlib import Path

import numpy as np

from .files import replacing


def write_png(path: Path, pixels: np.ndarray) -> None:
    """Write rows of RGBA bytes, top row first."""
    height, width, _ = pixels.shape
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    ]
    with replacing(path) as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        file.writelines(
            struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
        )
