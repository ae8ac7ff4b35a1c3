"""What a saved file has shown stays on disk until it is deleted by name."""

import json
import shutil
from pathlib import Path
from typing import Any

import bpy
from studio import bake, falling_block, link, module, record, refused, reopen, save


def listed(domain: Any, folder: Path) -> list[Any]:
    return [old for old in domain.spindrift.domain.old_bakes if Path(old.directory).is_relative_to(folder)]


def test_a_saved_bake_outlives_its_file_and_is_deleted_by_name(folder: Path) -> None:
    domain, shot = falling_block(frames=1), save(folder / "shot.blend")
    first = bake(domain)
    save(shot)
    size = sum(path.stat().st_size for path in first.rglob("*.*"))
    copy = shutil.copy(save(shot), folder / "copy.blend")
    never_saved = bake(reopen(shot))
    assert [(old.name, old.shown_by) for old in listed(bpy.data.objects["Tank"], folder)] == [
        (first.name, ["shot.blend", "shot.blend1"])
    ]
    second = bake(bpy.data.objects["Tank"])
    assert not never_saved.exists()
    save(folder / "farm.blend", copy=True)
    save(shot)
    with refused("Free it first"):
        bpy.ops.spindrift.delete_bake(name=second.name)
    bpy.ops.spindrift.free()
    save(save(shot))
    assert reopen(copy).spindrift.domain.bake_directory == str(first) and (first / "surface_0001.ply").exists()

    domain = reopen(shot)
    assert not bpy.ops.spindrift.recover.poll()
    newer, older = listed(domain, folder)
    assert (newer.name, newer.shown_by) == (second.name, ["farm.blend", "shot.blend1"])
    assert (older.name, older.size, older.shown_by) == (first.name, size, ["shot.blend1"])
    with module("solver.cache.lock").locked(module("solver.cache.folder").BakeFolder(first)), refused("is baking"):
        bpy.ops.spindrift.delete_bake(name=first.name)
    with refused("no old bake"):
        bpy.ops.spindrift.delete_bake(name="")
    (first / "notes.txt").write_text("mine")
    bpy.ops.spindrift.delete_bake(name=first.name)
    assert [path.name for path in first.iterdir()] == ["notes.txt"]
    assert listed(domain, folder) == [newer] and record(second)["frames"] == [1]

    bpy.ops.spindrift.attach(directory=str(second))
    bpy.ops.spindrift.free()
    assert not listed(domain, folder) and record(second)["frames"] == [1]


def test_a_bake_is_kept_for_a_file_that_was_saved_without_the_add_on(folder: Path) -> None:
    domain, shot = falling_block(frames=1), save(folder / "shot.blend")
    baked = bake(domain)
    claim = baked.with_name(f"{baked.name}.claim.json")
    unaware = claim.read_bytes()
    save(shot)
    claim.write_bytes(unaware)
    assert not json.loads(unaware)["saved_in"]
    domain = reopen(shot)
    bpy.ops.spindrift.free()
    save(shot)
    assert [old.name for old in listed(domain, folder)] == [baked.name]


def test_a_script_reads_a_bakes_warnings_and_whether_it_is_outdated(folder: Path) -> None:
    domain = falling_block(frames=1)
    options = domain.spindrift.domain
    assert (options.warnings, options.is_outdated) == ([], False)
    link("Nothing", None, "COLLIDER")
    bake(domain)
    assert (options.warnings, options.is_outdated) == (["Collider 'Nothing' has no faces"], False)
    bpy.data.objects["Water"].location.x += 0.1
    assert options.is_outdated
