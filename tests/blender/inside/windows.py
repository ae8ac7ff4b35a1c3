"""Runs in the Windows Blender, for scripts/windows_check.py. Its argument is the zip."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import gas
import studio
from studio import module, near

FRAMES = 30
PATIENCE = 3 * 3600
PROJECT = Path.home() / "OneDrive" / "Проект 水 é"

# As a virus scanner does, it opens every file that it finds, and holds them for a moment. Explorer adds its own.
SCANNER = """
import pathlib, sys, time
while True:
    held = []
    for root in map(pathlib.Path, sys.argv[1:]):
        try:
            for path in root.rglob("*"):
                if path.suffix in (".json", ".jsonl", ".npz", ".ply", ".vdb", ".partial", ".tmp", ".txt"):
                    held.append(path.open("rb"))
                if path.name == "solver.log":
                    path.with_name("desktop.ini").touch()
        except OSError:
            pass
    time.sleep(0.5)
    for file in held:
        file.close()
    time.sleep(0.25)
"""


def say(news: str) -> None:
    print(time.strftime("%H:%M:%S"), ascii(news)[1:-1], flush=True)


@contextmanager
def scanning(*folders: Path) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-I", "-c", SCANNER, *folders]) as scanner:
        try:
            yield
            assert scanner.poll() is None, "the scanner has ended"
        finally:
            scanner.kill()


def bake_whole(domain: Any) -> None:
    """This compiles the kernels. Emulated that takes minutes, in which a cancelled solver would be killed."""
    domain.spindrift.domain.device, baking = "AUTO", module("addon.bakes.baking")
    list(baking.bake(bpy.context.scene, bpy.context.view_layer, domain))
    while baking.poll():
        time.sleep(1)
    assert not baking.errors, baking.errors
    say(f"{domain.name}: baked in a file that was never saved")


def bake_cancel_and_resume(domain: Any, name: str) -> Path:
    blend = studio.save(PROJECT / f"{name}.blend")
    run = studio.start_bake(domain, seconds=PATIENCE)
    assert bpy.ops.spindrift.cancel() == {"FINISHED"}
    stopped = studio.record(run.folder.path)
    assert stopped["state"] == "stopped" and 2 <= len(stopped["frames"]) < FRAMES, stopped["error"]
    say(f"{name}: cancelled after {len(stopped['frames'])} frames on {stopped['device']}")
    started = time.monotonic()
    assert bpy.ops.spindrift.resume() == {"FINISHED"}
    assert studio.record(run.folder.path)["frames"] == [*range(1, FRAMES + 1)]
    assert [entry["frame"] for entry in run.folder.read_stats()] == [*range(1, FRAMES + 1)]
    say(f"{name}: resumed, in {time.monotonic() - started:.0f} s")
    bpy.ops.wm.save_mainfile()
    return blend


def liquid() -> Path:
    studio.reset(PROJECT)
    domain = studio.falling_block(FRAMES)
    domain.name = "Бак 水"
    bake_whole(domain)
    near(studio.Surface(domain, 1).volume, studio.BLOCK**3, 0.15 * studio.BLOCK**3)
    domain = studio.reopen(bake_cancel_and_resume(domain, "вода"), "Бак 水")
    for frame in (1, 3):
        surface = studio.Surface(domain, frame)
        assert surface.is_closed and not surface.warnings
        near(surface.volume, studio.BLOCK**3, 0.15 * studio.BLOCK**3)
    near(studio.Surface(domain, 1).centre[2] - surface.centre[2], 9.81 / 2 * (2 / 24) ** 2, 0.005)
    assert studio.Surface(domain, FRAMES).centre[2] < 0.3
    say("The liquid shows")
    return Path(domain.spindrift.domain.bake_directory)


def smoke() -> None:
    studio.reset(PROJECT)
    domain = gas.still_puff(FRAMES)
    domain.name = "Дым 烟"
    bake_whole(domain)
    gas.shows_smoke_at(domain)
    domain = studio.reopen(bake_cancel_and_resume(domain, "дым"), "Дым 烟")
    for frame in (1, FRAMES):
        near(gas.middle(gas.smoke(domain, frame)), (0, 0, 0.3), 0.02)
    assert not module("addon.bakes.status").of_bake(bpy.context, domain).warnings
    say("The smoke shows")


def command_line(bake: Path) -> None:
    """With no variable set, as pip's command starts. The solver then works in a second process, as it does on a GPU."""
    environment = module("addon.bakes.process").solver_environment("")
    del environment["PYTHONUTF8"]
    output = PROJECT / "команда"
    output.mkdir()
    (output / "Thumbs.db").touch()
    command = [sys.executable, "-P", "-m", "solver", "bake", bake / "job" / "scene.json", "-o", output, "--quiet"]
    command += ["--frames=1-4", "--kernel-cache", module("addon.bakes.process").kernel_cache()]
    subprocess.run(command, env=environment, check=True)
    assert json.loads((output / "bake.json").read_bytes())["frames"] == [1, 2, 3, 4]
    say("The command line bakes")


def main(archive: str) -> None:
    assert not str(Path.home()).isascii()
    shutil.rmtree(PROJECT, ignore_errors=True)
    PROJECT.mkdir(parents=True)
    studio.install(archive, "")
    say(f"Installed in Blender {bpy.app.version_string}, for {Path.home()}")
    # As another program's installer may leave it.
    os.environ["PYTHONHOME"] = "C:\\Python27"
    # Emulated, even loading a compiled kernel takes seconds.
    module("addon.bakes.process")._SECONDS_TO_STOP = 300
    kernels = Path(module("addon.bakes.process").kernel_cache())
    with scanning(PROJECT, kernels):
        command_line(liquid())
        smoke()
    assert any(kernels.rglob("*.qdc")), "no kernel was cached"
    print("All Windows checks passed", flush=True)


try:
    main(sys.argv[1])
except Exception:
    traceback.print_exc()
    sys.stderr.flush()
# Under Wine, Blender as a module crashes as it quits.
os.kill(os.getpid(), signal.SIGTERM)
