"""The bakes on disk that the open file neither shows nor has retimed. Others may, so each is deleted only by name."""

import glob
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import bpy

from ...solver.cache.folder import BakeFolder
from ...solver.cache.lock import locked
from ...solver.errors import InputError, SpindriftError
from ..playback import claims
from . import baking, retiming, store

_SECONDS_BETWEEN_LOOKS = 3


@dataclass(frozen=True)
class OldBake:
    name: str
    directory: str
    size: int
    """In bytes, with the frames that it shares with a bake that was extended from it."""
    created: float
    shown_by: list[str]
    """The names of the saved files and backups that may show it. Copies of them are not known."""


def find() -> list[OldBake]:
    """The newest first. An attached or packed bake has no maker, and is not ours to offer."""
    open_file, caches = store.open_file, {store.unsaved_cache()}
    caches |= {store.cache_folder(domain, bpy.data.filepath) for domain in store.local_domains()}
    found = {bake: claims.read(bake) for bake in open_file.retired | open_file.saved}
    for cache in caches:
        found |= claims.all_in(cache)
    needed = {*store.all_shown(), *baking.folders_in_use(), *map(retiming.original_of, store.local_domains())}
    old = (
        OldBake(bake.name, str(bake), size, claim.created, _shown_by(bake, claim))
        for bake, claim in found.items()
        if claim and claim.made_by and bake not in needed and (size := _size(bake)) is not None
    )
    return sorted(old, key=lambda bake: -bake.created)


def lately() -> list[OldBake]:
    """For the panel, which asks several times at every redraw."""
    return _found(time.monotonic() // _SECONDS_BETWEEN_LOOKS, bpy.data.filepath, *store.open_file.shown.values())


@lru_cache(maxsize=1)
def _found(*_state: object) -> list[OldBake]:
    return find()


def named(name: str) -> OldBake:
    """By its name or its directory."""
    found = [bake for bake in find() if name in (bake.name, bake.directory)]
    if len(found) > 1:
        raise InputError(f"Several old bakes are called '{name}'. Give the directory of one")
    if not found:
        is_shown = any(name in (bake.name, str(bake)) for bake in store.all_shown())
        raise InputError(f"This file shows {name}. Free it first" if is_shown else f"There is no old bake '{name}'")
    return found[0]


def delete(old: OldBake) -> None:
    bake, open_file = Path(old.directory), store.open_file
    # Another Blender may be baking into it.
    with suppress(OSError), locked(BakeFolder(bake)):
        pass
    store.discard(bake)
    _found.cache_clear()
    if claims.read(bake):
        raise SpindriftError(f"Cannot delete all of {bake}: it is read-only, or another program has it open")
    open_file.recoverable = {uid: other for uid, other in open_file.recoverable.items() if other != bake}


def _shown_by(bake: Path, claim: claims.Claim) -> list[str]:
    """A backup counts if its file has ever shown the bake, and it is not older than the bake."""
    names = [Path(file).name for file in claim.saved_in]
    for file in (*claim.saved_in, *claim.replaced_in):
        blend = bake / file
        with suppress(OSError):
            backups = sorted(blend.parent.glob(f"{glob.escape(blend.name)}[0-9]*"))
            names += [backup.name for backup in backups if backup.stat().st_mtime >= claim.created]
    return names


def _size(bake: Path) -> int | None:
    """None for one that is gone."""
    try:
        return _measure(bake, bake.stat().st_mtime_ns)
    except OSError:
        return None


@lru_cache(maxsize=1024)
def _measure(bake: Path, _changed: int) -> int:
    return sum(path.stat().st_size for path in bake.rglob("*") if path.is_file())
