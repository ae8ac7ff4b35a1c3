"""Following references between data-blocks, and making one digest of them that no name or order affects."""

import hashlib
from collections.abc import Iterator
from typing import Any

import bpy

from . import blocks, geometry
from .outside import Files
from .reader import Aspect, Context, Reader


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Graph:
    def __init__(self, scene: bpy.types.Scene, domain: bpy.types.Object, files: Files) -> None:
        self._context = Context(scene, domain, files)
        self._roots: list[Reader] = []
        self._readers: dict[Aspect, Reader] = {}

    def root(self) -> Reader:
        self._roots.append(Reader(self._context))
        return self._roots[-1]

    def explore(self) -> Iterator[None]:
        """Describe all that the roots lead to. Nothing of Blender's but whole data-blocks is held across a yield."""
        waiting = [aspect for root in self._roots for aspect in root.references]
        while waiting:
            if (aspect := waiting.pop()) not in self._readers:
                reader = self._readers[aspect] = Reader(self._context, aspect[0].library)
                blocks.describe(reader, *aspect)
                waiting += reader.references
                yield
        # Only now is it known which attributes and vertex groups anything asks for.
        for (block, name), reader in self._readers.items():
            if name == "whole":
                yield from geometry.describe(reader, block)

    def digests(self) -> Iterator[str]:
        """Yield "" between pieces of work, and then the digest.

        References form cycles, so no order of visiting will do. Each reader takes in the digests of those that it
        refers to, round after round, until that tells no more of them apart: Weisfeiler and Leman's colour refinement.
        """
        colours, targets = {}, {}
        for reader in (*self._roots, *self._readers.values()):
            colours[reader] = digest(reader.content)
            targets[reader] = [self._readers[aspect] for aspect in reader.references]
            yield ""
        count = 0
        while count < (count := len(set(colours.values()))):
            before = dict(colours)
            for reader, others in targets.items():
                found = [before[other] for other in others]
                colours[reader] = digest(before[reader], found if reader.is_ordered else sorted(found))
                yield ""
        yield digest(sorted(colours.values()))
