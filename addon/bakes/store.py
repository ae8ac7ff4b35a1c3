"""Which bake each domain shows, where new ones go, and when an old one may be deleted."""

import re
import secrets
import time
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy

from ...solver.cache.folder import BakeFolder, BakeRecord
from ...solver.errors import InputError, SpindriftError
from ..model import members
from ..playback import ascii_paths, claims, floating, own_liquids, player, result, wet_maps
from .fingerprint import VERSION


@dataclass
class OpenFile:
    """What is known about the open .blend beyond what it stores, and so beyond the reach of undo."""

    token: str = field(default_factory=lambda: f"unsaved:{secrets.token_hex(8)}")
    shown: dict[int, Path | None] = field(default_factory=dict)
    """Each domain's bake, by session_uid."""
    retired: set[Path] = field(default_factory=set)
    """Bakes that were replaced or freed, and are still on disk."""
    saved: set[Path] = field(default_factory=set)
    """Bakes that the file was opened or saved with."""
    recoverable: dict[int, Path] = field(default_factory=dict)
    """For each domain, a bake that was made after the file was last saved."""
    adopted: dict[Path, str] = field(default_factory=dict)
    """For bakes whose own fingerprint is of another version: that of the scene as it was opened."""


open_file = OpenFile()


def current(domain: bpy.types.Object) -> Path | None:
    return player.folder_of(result.own_tree(domain))


def all_shown() -> set[Path]:
    """By this file and by what it links."""
    trees = filter(player.is_playback, bpy.data.node_groups)
    return {bake for tree in trees if (bake := player.folder_of(tree))}


def out_of_sight(domain: bpy.types.Object) -> Path | None:
    """A bake that the domain could show and does not: one that was never saved, or one whose object was deleted."""
    return open_file.recoverable.get(domain.session_uid) or (None if result.own_object(domain) else current(domain))


def read_record(bake: Path) -> BakeRecord | None:
    """None for a bake that is missing or unreadable."""
    try:
        return BakeFolder(bake).read_record()
    except (OSError, InputError):
        return None


def finished_frames(bake: Path) -> list[int]:
    record = read_record(bake)
    return record.frames if record else []


def new_claim(scene: bpy.types.Scene) -> claims.Claim:
    """With no maker yet, for a bake in the scene's units of length and time."""
    scale, frame_length = members.metres_per_unit(scene), members.frame_length(scene)
    return claims.Claim("", "", time.time(), scale, "", VERSION, frame_length=frame_length)


def fingerprint_of(bake: Path, claim: claims.Claim | None) -> str:
    """The one to compare the scene's with, if there is one."""
    return claim.fingerprint if claim and claim.blender == VERSION else open_file.adopted.get(bake, "")


def this_file(bake: Path) -> str:
    """What a bake's claim calls the open file."""
    return claims.name_for(bpy.data.filepath, bake) if bpy.data.filepath else open_file.token


def unsaved_cache() -> Path:
    """Where an unsaved file's bakes go. Unlike the temporary folder, it outlasts a crash and a restart."""
    return Path(bpy.utils.user_resource("DATAFILES", path="spindrift_unsaved")).resolve()


def is_relative(domain: bpy.types.Object) -> bool:
    """Whether the cache folder goes with the .blend."""
    setting = domain.spindrift.domain.cache_directory
    return setting.startswith("//") or not Path(setting).expanduser().is_absolute()


def cache_folder(domain: bpy.types.Object, blend: str) -> Path:
    setting = domain.spindrift.domain.cache_directory
    if not is_relative(domain):
        return Path(setting).expanduser().resolve()
    if not blend:
        return unsaved_cache()
    return (Path(blend).parent / setting.replace("\\", "/").lstrip("/")).resolve()


def in_ascii(name: str) -> str:
    """Letters lose their accents, and all else becomes an underscore."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return re.sub(r"\W+", "_", plain, flags=re.ASCII)


def new_name(domain: bpy.types.Object) -> str:
    """For a folder that Blender cannot have read before."""
    name = in_ascii(domain.name).strip("_")[:32] or "bake"
    return f"{name}_{time.strftime('%Y%m%d_%H%M%S')}_{secrets.token_hex(2)}"


def new_folder(domain: bpy.types.Object) -> Path:
    cache = cache_folder(domain, bpy.data.filepath)
    bake = cache / new_name(domain)
    try:
        bake.mkdir(parents=True)
    except OSError as error:
        raise SpindriftError(f"Cannot write to the cache folder {cache}: {error.strerror}") from error
    return bake


def show(domain: bpy.types.Object, bake: Path | None) -> None:
    """Make a domain show a bake, or none, and retire the one before."""
    before = current(domain)
    _point(domain, bake)
    open_file.recoverable.pop(domain.session_uid, None)
    if before and before != bake:
        open_file.retired.add(before)
        delete_retired()


def _point(domain: bpy.types.Object, bake: Path | None) -> None:
    open_file.shown[domain.session_uid] = bake
    record, claim = (read_record(bake), claims.read(bake)) if bake else (None, None)
    scale = claim.metres_per_unit if claim else members.metres_per_unit(domain.users_scene[0])
    baked = record.settings["domain"] if record else None
    if tree := result.ensure(domain, baked, scale) if bake else result.own_tree(domain):
        travels = bake and is_relative(domain) and bake.parent != unsaved_cache()
        player.set_folder(tree, bake, bpy.data.filepath if travels else "")
        player.set_frame_length(tree, claim.frame_length if claim else members.frame_length(domain.users_scene[0]))
        player.set_frames(tree, record.frames if record else [])
        player.set_unit_scale(tree, scale)
        result.show_parts(domain, bake, record)
        own_liquids.assign(tree, record)
        floating.attach(tree, bake, record, scale)
        wet_maps.attach(tree, record)


def show_parts(domain: bpy.types.Object) -> None:
    """After a change to what the domain displays."""
    if (bake := current(domain)) and (record := read_record(bake)):
        result.show_parts(domain, bake, record)
        if tree := result.own_tree(domain):
            own_liquids.assign(tree, record)


def catch_up(tree: bpy.types.NodeTree, bake: Path, frames: list[int]) -> None:
    """Play the frames that the tree's bake has by now."""
    player.set_frames(tree, frames)
    floating.update(tree, bake)


def attach(domain: bpy.types.Object, bake: Path) -> None:
    """Show a bake that was made elsewhere. It is never deleted, since no claim names a file as its maker."""
    try:
        record = BakeFolder(bake).read_record()
    except OSError as error:
        raise InputError(f"Cannot read {bake}: {error.strerror}") from error
    if not (record and record.frames):
        raise InputError(f"{bake} holds no baked frames. Choose the folder that has the file bake.json")
    if not {"solver", "min", "max", "rotation", "resolution"} <= set(record.settings.get("domain", ())):
        raise InputError(f"{bake / 'bake.json'} is damaged")
    claim = claims.read(bake)
    if not (claim and claim.domain):
        # Find Missing Files knows a bake by its claim's name.
        claim = new_claim(domain.users_scene[0])
    # What cannot be written to cannot be deleted either.
    with suppress(OSError):
        claims.write(bake, replace(claim, made_by=""))
    show(domain, bake)


def discard(bake: Path) -> None:
    """Delete our files of a bake. Some may stay: Windows keeps those that another program has open."""
    with suppress(OSError):
        BakeFolder(bake).delete()
        claims.remove(bake)
    ascii_paths.remove_dead_links()


def is_disposable(bake: Path) -> bool:
    """Whether this file made a bake, and no saved file has ever shown it or any retimed bake needs it."""
    claim = claims.read(bake)
    is_ours = claim and claim.made_by == this_file(bake) and not (claim.was_saved or claim.is_kept)
    return bool(is_ours and bake not in open_file.saved)


def delete_retired() -> None:
    for bake in filter(is_disposable, open_file.retired - all_shown()):
        discard(bake)
        open_file.retired.remove(bake)


def local_domains() -> list[bpy.types.Object]:
    return [obj for obj in bpy.data.objects if obj.spindrift.role == "DOMAIN" and not obj.library and obj.users_scene]


def after_undo() -> None:
    """Undo cannot bring back a bake's files, so it leaves each domain with its latest bake."""
    for domain in local_domains():
        bake = open_file.shown.get(domain.session_uid, current(domain))
        if bake != current(domain):
            _point(domain, bake)
        elif bake and (frames := finished_frames(bake)):
            catch_up(result.own_tree(domain), bake, frames)


def locate(tree: bpy.types.NodeTree) -> Path | None:
    """Point all of a tree's paths at its bake, wherever a move, a packer or Find Missing Files has left that."""
    if not (places := player.places(tree)):
        return None
    found, stored = next((place for place in places if read_record(place)), None), player.folder_of(tree)
    if not found and stored and stored.name == places[0].name:
        # The path may hold on another machine, or once a drive is back.
        player.keep_folder(tree)
        return stored
    bake, is_relative = found or places[0], player.stored_path(tree).startswith("//")
    player.set_folder(tree, bake, bpy.data.filepath if is_relative else "")
    if domain := player.owner_of(tree):
        open_file.shown[domain.session_uid] = bake
    return bake


def after_update(depsgraph: bpy.types.Depsgraph) -> None:
    """Find Missing Files has no handler of its own, but it changes the image that names a bake."""
    if depsgraph.id_type_updated("IMAGE") and not bpy.app.is_job_running("RENDER"):
        for tree in filter(player.is_repointed, player.all_trees()):
            locate(tree)


def after_load() -> None:
    """Catch up with what has happened on disk since the file was saved."""
    global open_file
    open_file = OpenFile()
    for tree in player.all_trees():
        if (bake := locate(tree)) and (frames := finished_frames(bake)):
            catch_up(tree, bake, frames)
    player.follow_linked()
    open_file.saved = all_shown()
    for domain in local_domains():
        open_file.shown[domain.session_uid] = current(domain)
        if bake := _unsaved_bake(domain):
            open_file.recoverable[domain.session_uid] = bake


def _unsaved_bake(domain: bpy.types.Object) -> Path | None:
    """The domain's latest bake, if Blender quit or crashed before the file was saved with it."""
    found = claims.all_in(cache_folder(domain, bpy.data.filepath))
    ours = [bake for bake, claim in found.items() if (claim.made_by, claim.domain) == (this_file(bake), domain.name)]
    latest = max(ours, key=lambda bake: found[bake].created, default=None)
    if (
        not latest
        or latest == current(domain)
        or found[latest].was_saved
        or found[latest].is_kept
        or not (record := read_record(latest))
    ):
        return None
    return latest if len(record.frames) >= found[latest].least_frames else None
