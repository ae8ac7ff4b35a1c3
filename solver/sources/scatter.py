"""Chance in what emitters give, which is the same in every run. No kernels."""

import numpy as np


def chances(places: np.ndarray, seed: int) -> np.ndarray:
    """Three numbers from 0 to 1 for each row of whole numbers."""
    state = np.full(len(places), seed, np.uint64)
    for column in (*places.astype(np.int64).view(np.uint64).T, np.uint64(0)):
        state = (state ^ state >> np.uint64(31) ^ column) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return (state[:, None] >> np.array([16, 32, 48], np.uint64) & np.uint64(0xFFFF)) / 0x10000


def scattered(vectors: np.ndarray, degrees: float, chance: np.ndarray) -> np.ndarray:
    """Each turned to a direction in a cone of that half angle round it, all of which are equally likely."""
    length = np.linalg.norm(vectors, axis=1, keepdims=True)
    along = vectors / np.maximum(length, 1e-30)
    across = np.cross(along, np.eye(3)[np.abs(along).argmin(axis=1)])
    across /= np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-30)
    cosine, turn = 1 - chance[:, :1] * (1 - np.cos(np.radians(degrees))), 2 * np.pi * chance[:, 1:2]
    sideways = np.cos(turn) * across + np.sin(turn) * np.cross(along, across)
    return length * (cosine * along + np.sqrt(1 - cosine**2) * sideways)
