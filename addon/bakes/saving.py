"""Keeping bakes attached to a .blend when it is saved, under whatever name and into whatever folder."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import bpy

from ..common import compat
from ..playback import claims, player, sequences
from . import baking, store

_relative: dict[str, Path] = {}
"""While a file is being saved: the bake of each tree whose path is relative, by the tree's name."""
_is_copying = False


def write_copy(path: Path) -> None:
    """Save a passing copy, for which no bake is moved, claimed or deleted, and nothing is packed."""
    global _is_copying
    for tree in player.all_trees():
        store.locate(tree)
    packs, bpy.data.use_autopack, _is_copying = bpy.data.use_autopack, False, True
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, relative_remap=True, compress=False)
    except RuntimeError as error:
        raise OSError(str(error).strip()) from error
    finally:
        bpy.data.use_autopack, _is_copying = packs, False


def before_save(target: str) -> None:
    if _is_copying:
        return
    _relative.clear()
    sequences.is_saving = True
    for tree in player.all_trees():
        bake = store.locate(tree)
        if bake is None:
            continue
        sequences.unpack(tree)
        if run := baking.run_in(bake):
            # The bake goes on after the save, and a machine without the add-on cannot catch up with it.
            player.promise_frames(tree, *run.frames)
        moved = None if run or baking.is_read(bake) else _move_in(bake, player.owner_of(tree), target)
        if moved or player.stored_path(tree).startswith("//"):
            _relative[tree.name] = moved or bake
            blender_remaps = bpy.data.filepath and compat.remaps_on_save(tree)
            player.set_folder(tree, moved or bake, bpy.data.filepath if blender_remaps else target)


def restore_paths() -> None:
    """Make paths relative to the open file again, which is still the old one after Save Copy or a failure."""
    sequences.is_saving = False
    for tree in player.all_trees():
        if tree.name in _relative:
            player.set_folder(tree, _relative[tree.name], bpy.data.filepath)
    _relative.clear()
    player.lead_all()
    for tree in player.all_trees():
        if (bake := player.folder_of(tree)) and baking.run_in(bake):
            player.set_frames(tree, store.finished_frames(bake))


def after_save(target: str) -> None:
    if _is_copying:
        return
    restore_paths()
    shown = {bake for tree in player.all_trees() if (bake := player.folder_of(tree))}
    store.open_file.saved |= shown
    for bake in store.open_file.saved | store.open_file.retired | baking.folders_in_use():
        if claim := claims.read(bake):
            name, before = claims.name_for(target, bake), set(claim.saved_in)
            saved_in = before | {name} if bake in shown else before - {name}
            replaced_in = sorted(before.union(claim.replaced_in) - saved_in)
            made_by = store.this_file(bake) if claim.made_by == store.open_file.token else claim.made_by
            _update(bake, claim, replace(claim, made_by=made_by, saved_in=sorted(saved_in), replaced_in=replaced_in))
    store.delete_retired()


def _update(bake: Path, old: claims.Claim, new: claims.Claim) -> None:
    try:
        if new != old:
            claims.write(bake, new)
    except OSError:
        # A claim that misses a file could get the bake deleted. With no claim it stays for good.
        with suppress(OSError):
            claims.remove(bake)


def _move_in(bake: Path, domain: bpy.types.Object | None, target: str) -> Path | None:
    """Move a bake that was made before the first save into the cache folder, and return its new place.

    One that a saved file has shown there is copied.
    """
    claim = claims.read(bake)
    if not (domain and claim and target and bake.parent == store.unsaved_cache()):
        return None
    is_ours = claim.made_by in (store.open_file.token, store.this_file(bake))
    is_shared = sum(player.folder_of(tree) == bake for tree in player.all_trees()) > 1
    moved = store.cache_folder(domain, target) / bake.name
    if not is_ours or is_shared or set(claim.saved_in) - {claims.name_for(target, bake)} or moved.exists():
        return None
    try:
        moved.parent.mkdir(parents=True, exist_ok=True)
        claims.write(moved, replace(claim, made_by=claims.name_for(target, moved), saved_in=[], replaced_in=[]))
        is_needed = claim.was_saved or bake in store.open_file.saved
        (shutil.copytree if is_needed else _rename_or_copy)(bake, moved)
    except OSError as error:
        print(f"Spindrift could not move {bake} to {moved}, and plays it from where it is: {error}")
        store.discard(moved)
        return None
    if not is_needed:
        store.discard(bake)
    store.open_file.shown[domain.session_uid] = moved
    return moved


def _rename_or_copy(source: Path, destination: Path) -> None:
    """Unlike shutil.move, this leaves the source whole if it fails."""
    try:
        source.rename(destination)
    except OSError:
        shutil.copytree(source, destination)
