"""Copying the open file, its bakes and all else that it reads into one folder."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from importlib import resources
from pathlib import Path

import bpy

from ....solver.cache.files import is_litter, link
from ....solver.cache.folder import POINT_KINDS, BakeFolder
from ....solver.errors import InputError, SpindriftError
from ...playback import claims, player, result
from .. import baking, saving, store

_MOST_NAMED = 12


def pack(folder: Path) -> tuple[Path, list[str]]:
    """Fill a new or empty folder. Returns the packed .blend, and a warning for all that the shot lacks."""
    shown = _shown_bakes()
    try:
        if folder.exists() and not (folder.is_dir() and all(map(is_litter, folder.iterdir()))):
            raise InputError(f"{folder} is not an empty folder. Choose a new or empty one")
        folder.mkdir(parents=True, exist_ok=True)
        # Only a whole pack is moved into place, so a failure leaves nothing that looks like one.
        with tempfile.TemporaryDirectory(prefix="unfinished_", dir=folder) as scratch:
            packed = Path(scratch, "pack", Path(bpy.data.filepath).name or "untitled.blend")
            packed.parent.mkdir()
            missing = _fill(packed, shown, Path(scratch))
            for entry in packed.parent.iterdir():
                entry.rename(folder / entry.name)
    except OSError as error:
        raise SpindriftError(f"Cannot pack into {folder}: {error}") from error
    missing += [str(path) for bake in shown for path in _holes(bake)]
    named = ", ".join(missing[:_MOST_NAMED]) + f" and {len(missing) - _MOST_NAMED} more" * (len(missing) > _MOST_NAMED)
    warnings = [f"Packed without these missing files: {named}"] * bool(missing)
    for bake in shown:
        if (record := store.read_record(bake)) and record.state != "done":
            warnings.append(f"The bake {bake.name} is unfinished: it shows nothing after frame {record.frames[-1]}")
    return folder / packed.name, warnings


def _holes(bake: Path) -> list[Path]:
    """Files that a frame lacks, of a kind that others have."""
    folder, frames = BakeFolder(bake), store.finished_frames(bake)
    files = [[folder.frame_file(kind, frame) for frame in frames] for kind in (*POINT_KINDS, "volume", "image")]
    return [path for paths in files if any(map(Path.exists, paths)) for path in paths if not path.exists()]


def _shown_bakes() -> list[Path]:
    if baking.runs:
        raise InputError("A domain is baking. Wait for it or cancel it, and then pack")
    shown = set()
    for obj in bpy.data.objects:
        if obj.users_collection and (bake := player.folder_of(result.tree_of(obj))):
            if not store.finished_frames(bake):
                raise InputError(f"The bake that '{obj.name}' shows is missing from {bake}")
            shown.add(bake)
    return sorted(shown)


def _fill(packed: Path, shown: list[Path], scratch: Path) -> list[str]:
    places = dict.fromkeys(map(str, store.all_shown()), "")
    for number, bake in enumerate(shown, 1):
        name = store.in_ascii(bake.name)
        target = packed.parent / "bakes" / name
        target = target.with_name(f"{name}_{number}") if target.exists() else target
        _copy_playback_files(bake, target)
        places[str(bake)] = str(target)
    saving.write_copy(scratch / "copy.blend")
    plan = {
        "copy": str(scratch / "copy.blend"),
        "original": bpy.data.filepath,
        "packed": str(packed),
        "bakes": places,
        "claim_suffix": claims.SUFFIX,
        "last_seen": player.LAST_SEEN,
    }
    return _relink(plan, scratch)


def _copy_playback_files(bake: Path, target: Path) -> None:
    source = BakeFolder(bake)
    target.mkdir(parents=True)
    for frame in store.finished_frames(bake):
        if not (files := set(source.frame_files(frame)) - {source.frame_file("checkpoint", frame)}):
            raise InputError(f"Frame {frame} is missing from the bake in {bake}")
        for path in files:
            link(path, target / path.name)
    for name in ("bake.json", "stats.jsonl"):
        if (bake / name).exists():
            shutil.copyfile(bake / name, target / name)
    if claim := claims.read(bake):
        claims.write(target, replace(claim, made_by="", saved_in=[], replaced_in=[]))


def _relink(plan: dict[str, object], scratch: Path) -> list[str]:
    """Another Blender changes the paths, since only an open file's can be changed, and libraries have their own."""
    (scratch / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    script = str(resources.files(__package__) / "relink.py")
    options = ["--background", "--factory-startup", "--disable-autoexec", "--python-exit-code", "1"]
    # As a Python module Blender has no program.
    command = [bpy.app.binary_path, *options, "--python", script] if bpy.app.binary_path else [sys.executable, script]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env=environment | {"BLENDER_USER_RESOURCES": str(scratch / "user"), "SPINDRIFT_PACK": str(scratch)},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        check=False,
    )
    if not (scratch / "report.json").exists():
        print((done.stdout + done.stderr).decode(errors="replace"), file=sys.stderr)
        raise SpindriftError(f"The Blender that packs the file ended with status {done.returncode}. See the console")
    report = json.loads((scratch / "report.json").read_bytes())
    if "error" in report:
        raise SpindriftError(f"Cannot pack: {report['error']}")
    return report["missing"]
