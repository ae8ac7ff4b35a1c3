"""OpenVDB files of half floats, format 224, with the usual tree of 32³, 16³ and 8³ nodes.

Only active voxels are stored. The reader takes only what the writer makes.
"""

import io
import struct
import uuid
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..scene.frames import Volume
from .files import replacing

_MAGIC, _FORMAT, _LIBRARY = 0x56444220, 224, (10, 0)
_ACTIVE_MASK_COMPRESSION = 2
_LEAF, _AT_ONCE = 512, 128
# In m/s: twenty times the default of Cycles' Clipping.
_LEAST_TOP_SPEED = 0.02
# The bits of a coordinate that a child spans, and those that number it: in the root's nodes, and in theirs.
_NODES = ((7, 5), (3, 4))


def _text(text: str) -> bytes:
    return struct.pack("<I", len(text)) + text.encode("ascii")


def _metadata(entries: dict[str, tuple[str, bytes]]) -> bytes:
    packed = (
        _text(name) + _text(kind) + struct.pack("<I", len(value)) + value for name, (kind, value) in entries.items()
    )
    return struct.pack("<I", len(entries)) + b"".join(packed)


def _transposed(values: np.ndarray) -> np.ndarray:
    """Leaves with x fastest as leaves with z fastest, and back."""
    return values.reshape(len(values), 8, 8, 8, *values.shape[2:]).swapaxes(1, 3).reshape(values.shape)


def _child_numbers(origins: np.ndarray, shift: int, bits: int) -> np.ndarray:
    return ((origins >> shift) & ((1 << bits) - 1)) @ np.array([1 << 2 * bits, 1 << bits, 1])


def _topology(origins: np.ndarray, masks: np.ndarray, depth: int) -> Iterator[bytes]:
    children, first = np.unique(_child_numbers(origins, *_NODES[depth]), return_index=True)
    present = np.zeros(8 ** _NODES[depth][1], bool)
    present[children] = True
    # The mask of children, an empty mask of tiles, and a byte that says no other values follow.
    yield np.packbits(present, bitorder="little").tobytes() + bytes(len(present) // 8 + 1)
    if depth + 1 == len(_NODES):
        yield masks.tobytes()
        return
    for part, part_masks in zip(np.split(origins, first[1:]), np.split(masks, first[1:]), strict=True):
        yield from _topology(part, part_masks, depth + 1)


def _grid(volume: Volume) -> tuple[bytes, int, Iterator[bytes]]:
    """A grid's description and topology, and the length and the parts of its values."""
    origins, width = (
        volume.origins.astype(np.int64),
        volume.values[0, 0].size if len(volume.values) else volume.values.ndim * 2 - 3,
    )
    order = np.lexsort([*(_child_numbers(origins, *node) for node in reversed(_NODES)), *(origins >> 12).T[::-1]])
    order = order[volume.active[order].any(axis=1)]
    origins, active = origins[order], _transposed(volume.active[order])
    masks = np.packbits(active, axis=1, bitorder="little")
    roots, first = np.unique(origins >> 12 << 12, axis=0, return_index=True)

    low, high = (origins.min(axis=0), origins.max(axis=0) + 7) if len(origins) else ((0, 0, 0), (-1, -1, -1))
    about = {
        "class": ("string", b"fog volume" if width == 1 else b"unknown"),
        "file_bbox_max": ("vec3i", struct.pack("<3i", *high)),
        "file_bbox_min": ("vec3i", struct.pack("<3i", *low)),
        "file_voxel_count": ("int64", struct.pack("<q", active.sum())),
        "is_saved_as_half_float": ("bool", b"\1"),
        "name": ("string", volume.name.encode("ascii")),
    }
    if width == 3:
        # A velocity turns and scales with the grid's transform, and a colour does not.
        about["vector_type"] = ("string", b"contravariant relative" if volume.name == "velocity" else b"invariant")
        about["is_local_space"] = ("bool", b"\0")
    head = [struct.pack("<I", _ACTIVE_MASK_COMPRESSION), _metadata(about), _text("AffineMap")]
    head += [
        volume.to_world.T.astype("<f8").tobytes(),
        struct.pack("<i", 1),
        bytes(4 * width),
        struct.pack("<II", 0, len(roots)),
    ]
    for root, part, part_masks in zip(roots, np.split(origins, first[1:]), np.split(masks, first[1:]), strict=False):
        head += [struct.pack("<3i", *root), *_topology(part, part_masks, 0)]

    parts = (slice(first, first + _AT_ONCE) for first in range(0, len(order), _AT_ONCE))
    leaves = (_leaves(volume.values[order[part]], active[part], masks[part], width) for part in parts)
    return b"".join(head), masks.size + len(masks) + 2 * width * int(active.sum()), leaves


def _leaves(values: np.ndarray, active: np.ndarray, masks: np.ndarray, width: int) -> bytes:
    """Each has its mask again, a byte that says no inactive values follow, and its values."""
    items = np.clip(values, -65504, 65504, out=np.empty(values.shape, "<f2")).reshape(-1, width)
    # A voxel's halves are moved as one item, which NumPy does several times faster.
    halves = _transposed(items.view(f"V{2 * width}").reshape(-1, _LEAF))[active].view(np.uint8).data
    openings, ends = np.pad(masks, ((0, 0), (0, 1))), (2 * width * np.cumsum(active.sum(axis=1))).tolist()
    stretches = (halves[start:end] for start, end in pairwise([0, *ends]))
    return b"".join(chain.from_iterable(zip(openings.view("V65").ravel().tolist(), stretches, strict=True)))


def _never_still(velocity: Volume) -> Volume:
    """Cycles drops slow voxels, and in Blender 5.2 can crash when that leaves none. So one voxel of still gas moves."""
    leaves = zip(velocity.values, velocity.active, strict=True)
    if (
        any((np.abs(values[active]) >= _LEAST_TOP_SPEED).any() for values, active in leaves)
        or not velocity.active.any()
    ):
        return velocity
    values = velocity.values.copy()
    values.reshape(-1, 3)[velocity.active.argmax(), 0] = _LEAST_TOP_SPEED
    return replace(velocity, values=values)


def write_vdb(path: Path, volumes: list[Volume]) -> None:
    with replacing(path) as file:
        file.write(struct.pack("<qIII?", _MAGIC, _FORMAT, *_LIBRARY, True) + str(uuid.uuid4()).encode())
        file.write(_metadata({"creator": ("string", b"Spindrift")}) + struct.pack("<i", len(volumes)))
        for volume in volumes:
            kind = "vec3s" if volume.values.ndim == 3 else "float"
            file.write(_text(volume.name) + _text(f"Tree_{kind}_5_4_3_HalfFloat") + _text(""))
            head, length, values = _grid(_never_still(volume) if volume.name == "velocity" else volume)
            start = file.tell() + 24
            file.write(struct.pack("<3q", start, start + len(head), start + len(head) + length) + head)
            file.writelines(values)


class _Reader(io.BytesIO):
    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(struct.calcsize(layout)))

    def counted(self) -> bytes:
        return self.read(*self.unpack("<I"))

    def skip_metadata(self) -> None:
        for _ in range(3 * self.unpack("<I")[0]):
            self.counted()

    def mask(self, bits: int) -> np.ndarray:
        return np.unpackbits(np.frombuffer(self.read(bits // 8), np.uint8, bits // 8), bitorder="little").astype(bool)

    def leaf_origins(self, origin: np.ndarray, depth: int) -> Iterator[np.ndarray]:
        if depth == len(_NODES):
            self.mask(_LEAF)
            yield origin
            return
        shift, bits = _NODES[depth]
        children = np.argwhere(self.mask(8**bits).reshape([1 << bits] * 3))
        self.read(8**bits // 8 + 1)
        for child in children:
            yield from self.leaf_origins(origin + (child << shift), depth + 1)

    def volume(self) -> Volume:
        name, kind, _ = (self.counted().decode("ascii") for _ in range(3))
        shape = (3,) if "vec3s" in kind else ()
        self.unpack("<3qI")
        self.skip_metadata()
        self.counted()
        to_world = np.reshape(self.unpack("<16d"), (4, 4)).T
        roots = self.unpack(f"<i{np.prod(shape, dtype=int)}fII")[-1]
        origins = [leaf for _ in range(roots) for leaf in self.leaf_origins(np.array(self.unpack("<3i")), 0)]
        active, values = np.zeros((len(origins), _LEAF), bool), np.zeros((len(origins), _LEAF, *shape), np.float32)
        for leaf, mask in enumerate(active):
            mask[:] = self.mask(_LEAF)
            stored = self.read(1 + 2 * int(mask.sum()) * values[0, 0].size)[1:]
            values[leaf, mask] = np.frombuffer(stored, "<f2").reshape(-1, *shape)
        return Volume(name, to_world, np.array(origins, int).reshape(-1, 3), _transposed(values), _transposed(active))


def read_vdb(path: Path) -> dict[str, Volume]:
    try:
        reader = _Reader(path.read_bytes())
        if reader.unpack("<qIII?36s")[:2] != (_MAGIC, _FORMAT):
            raise ValueError("another format")
        reader.skip_metadata()
        return {volume.name: volume for volume in (reader.volume() for _ in range(*reader.unpack("<i")))}
    except (OSError, ValueError, struct.error) as error:
        raise InputError(f"{path} is missing, damaged or not written by Spindrift") from error
