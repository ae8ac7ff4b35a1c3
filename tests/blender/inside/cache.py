"""No bake is lost, shared by accident, or deleted by a file that did not make it."""

import os
import shutil
import signal
from pathlib import Path
from typing import Any

import bpy
from studio import (
    Surface,
    bake,
    falling_block,
    module,
    near,
    record,
    refused,
    reopen,
    reset,
    save,
    solver_python,
    start_bake,
    until,
)


def shows_liquid_at(domain: Any, x: float = 0.0) -> None:
    near(Surface(domain, 1).centre, (x, 0, 0.7), 0.04)


def bake_at(domain: Any, x: float) -> Path:
    bpy.data.objects["Water"].location.x = x
    return bake(domain)


def test_a_bake_follows_its_file_through_every_kind_of_save(folder: Path) -> None:
    unsaved = bake(falling_block())
    first = save(folder / "project" / "first.blend")
    domain = reopen(first)
    baked = Path(domain.spindrift.domain.bake_directory)
    assert baked.parent == first.parent / "spindrift_cache" and not unsaved.exists()
    shows_liquid_at(domain)

    copy = save(folder / "copies" / "deep" / "copy.blend", copy=True)
    shows_liquid_at(domain)
    second = save(folder / "project" / "versions" / "second.blend")
    shows_liquid_at(domain)
    unmapped = save(folder / "unmapped.blend", relative_remap=False)
    for path in (copy, second, unmapped):
        shows_liquid_at(reopen(path))

    moved = (folder / "project").rename(folder / "moved")
    for path in (moved / "first.blend", moved / "versions" / "second.blend"):
        shows_liquid_at(reopen(path))


def test_a_duplicated_domain_gets_a_bake_of_its_own(folder: Path) -> None:
    domain = falling_block()
    baked, duplicate = bake(domain), domain.copy()
    bpy.context.scene.collection.objects.link(duplicate)
    assert (duplicate.spindrift.domain.bake_directory, duplicate.spindrift.domain.result) == ("", None)
    assert bake_at(duplicate, 0.2) != baked
    shows_liquid_at(duplicate, 0.2)
    bpy.ops.spindrift.free()
    shows_liquid_at(domain)


def test_the_newest_bake_shows_after_undo_and_after_deleting_the_result(folder: Path) -> None:
    def undo() -> Any:
        bpy.ops.ed.undo()
        return bpy.data.objects["Tank"]

    domain = falling_block()
    bpy.ops.ed.undo_push(message="Start")
    old = bake(domain)
    bpy.ops.ed.undo_push(message="First bake")
    shows_liquid_at(domain)
    assert not module("addon.bakes.status").of_bake(bpy.context, domain).is_outdated
    bpy.data.objects["Water"].location.x = 0.2
    bpy.context.view_layer.update()
    assert module("addon.bakes.status").of_bake(bpy.context, domain).is_outdated
    bake(domain)
    bpy.ops.ed.undo_push(message="Second bake")
    assert not old.exists()
    shows_liquid_at(domain, 0.2)
    shows_liquid_at(undo(), 0.2)
    shows_liquid_at(domain := undo(), 0.2)

    with bpy.context.temp_override(selected_objects=[domain.spindrift.domain.result]):
        bpy.ops.object.delete()
    assert domain.spindrift.domain.result is None
    bpy.ops.spindrift.recover()
    shows_liquid_at(domain, 0.2)
    bpy.data.objects.remove(domain.spindrift.domain.result)
    bake_at(domain, -0.2)
    shows_liquid_at(domain, -0.2)
    assert len(bpy.context.scene.objects) == 3


def test_odd_names_and_paths_work(folder: Path) -> None:
    domain = falling_block()
    domain.name, bpy.data.objects["Water"].name = "../Tank: 水?", "Inflow:Cube/1"
    domain.spindrift.domain.cache_directory = "//bakes ## {frame} $HOME <digits> 100%/"
    path = save(folder / "Tom & Jérôme #2 水" / "shot.blend")
    assert bake(domain).parent == path.parent / "bakes ## {frame} $HOME <digits> 100%"
    shows_liquid_at(reopen(save(path), "../Tank: 水?"))


def test_a_bake_that_cannot_start_says_why_and_leaves_the_old_one(folder: Path) -> None:
    domain = falling_block()
    domain.spindrift.domain.cache_directory = str(folder / "cache")
    baked = bake(domain)
    with solver_python(str(folder / "no python")), refused("no python", "Solver Python"):
        bake(domain)
    domain.spindrift.domain.device = "METAL"
    with refused("Metal"):
        bake(domain)
    (folder / "file").touch()
    domain.spindrift.domain.cache_directory = str(folder / "file" / "cache")
    with refused("Cannot write", str(folder / "file")):
        bake(domain)
    shows_liquid_at(domain)
    assert [path for path in (folder / "cache").iterdir() if path.is_dir()] == [baked]


def solver_id(run: Any) -> int:
    return run.process._process.pid


def test_a_cancelled_and_a_killed_bake_resume(folder: Path) -> None:
    # Enough that it does not end while an emulated Blender sets up the result.
    frames, baking = 900, module("addon.bakes.baking")
    domain = falling_block(frames)
    run = start_bake(domain)
    shows_liquid_at(domain)
    bpy.ops.spindrift.cancel()
    baked = Path(domain.spindrift.domain.bake_directory)
    kept = record(baked)["frames"]
    assert record(baked)["state"] == "stopped" and len(kept) < frames, record(baked)
    assert len(Surface(domain, kept[-1]).points) and not Surface(domain, kept[-1] + 1).warnings
    written = (baked / "surface_0001.ply").stat().st_mtime_ns

    baking.resume(domain)
    run = baking.runs[domain.session_uid]
    until(lambda: len(record(baked)["frames"]) > len(kept))
    os.kill(solver_id(run), signal.SIGKILL)
    until(lambda: baking.poll() is None)
    assert "killed" in baking.errors[domain.session_uid]

    bpy.ops.spindrift.resume()
    assert record(baked)["frames"] == list(range(1, frames + 1)) and len(Surface(domain, frames).points)
    assert (baked / "surface_0001.ply").stat().st_mtime_ns == written
    assert not bpy.ops.spindrift.resume.poll()


def start_a_long_bake(folder: str) -> tuple[Path, Path, int, int]:
    """Save, then bake without saving again. Returns the file, the bake, and the ids of Blender and the solver."""
    path = reset(folder) / "shot.blend"
    domain = falling_block(frames=300)
    save(path)
    run = start_bake(domain)
    return path, run.folder.path, os.getpid(), solver_id(run)


def resume_after_a_crash(path: str, baked: str) -> None:
    domain = reopen(path)
    assert domain.spindrift.domain.bake_directory == "" and bpy.ops.spindrift.recover.poll()
    bpy.ops.spindrift.resume()
    assert domain.spindrift.domain.bake_directory == baked
    assert len(Surface(domain, 300).points)


def fill_the_disk(disk: str) -> None:
    reset(disk)
    domain, ballast = falling_block(frames=20), Path(disk) / "ballast"
    domain.spindrift.domain.cache_directory = disk
    ballast.write_bytes(bytes(shutil.disk_usage(disk).free - 600_000))
    with refused("is full", "Resume"):
        bake(domain)
    shows_liquid_at(domain)
    ballast.unlink()
    bpy.ops.spindrift.resume()
    assert len(Surface(domain, 20).points)
