"""Sets of tiles, as sorted keys with x fastest, and the boxes of cells that they are made from. No kernels."""

import numpy as np

_SPAN_BITS = 10


def keys_of(places: np.ndarray, across: np.ndarray) -> np.ndarray:
    x, y, z = places.T.astype(np.int64)
    return x + across[0] * (y + across[1] * z)


def places_of(keys: np.ndarray, across: np.ndarray) -> np.ndarray:
    row, x = np.divmod(keys, across[0])
    return np.column_stack([x, *np.divmod(row, across[1])[::-1]])


def tiles_in(first: np.ndarray, last: np.ndarray, across: np.ndarray) -> np.ndarray:
    """The keys of all tiles in any box, from each box's first and last place (n×3).

    Boxes overlap, so they are unfolded one axis at a time, with the doubles dropped in between.
    """
    spans = np.minimum(last - first, (1 << _SPAN_BITS) - 1).astype(np.int64)
    codes = keys_of(first, across)
    for axis in range(3):
        codes = codes << _SPAN_BITS | spans[:, axis]
    for axis in (2, 1, 0):
        codes = _distinct(codes)
        lengths, stride = (codes & (1 << _SPAN_BITS) - 1) + 1, int(across[:axis].prod()) << _SPAN_BITS * axis
        starts = (codes >> _SPAN_BITS) - stride * (np.cumsum(lengths) - lengths)
        codes = np.repeat(starts, lengths) + stride * np.arange(lengths.sum())
    return _distinct(codes)


def joined(*sets: np.ndarray) -> np.ndarray:
    return _distinct(np.concatenate(sets))


def look_up(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the wanted keys are in a set, and where those are."""
    at = np.searchsorted(keys, wanted)
    found = np.append(keys, -1)[at] == wanted
    return found, at[found]


def _distinct(values: np.ndarray) -> np.ndarray:
    """Far quicker than `np.unique` where that hashes."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) != 0]
