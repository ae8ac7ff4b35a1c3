"""The add-on in Debian's Blender, which has a window and a command line, and bakes with the bundled wheels."""

import json
import os
import signal
import struct
import subprocess
import time
import tomllib
import zipfile
from collections.abc import Callable
from pathlib import Path

import blenders
import numpy as np
import pytest
from blender.remote import Blender
from PIL import Image

pytestmark = [pytest.mark.blender, pytest.mark.slow]

WIDTH, HEIGHT = 1600, 1300
PANEL, VIEWPORT = np.s_[60:1200, 1360:], np.s_[250:1100, 100:1200]


def test_the_zip_is_valid_and_brings_no_numpy(shipped_zip: Path) -> None:
    validate = [*blenders.inside("desktop"), "blender", "--command", "extension", "validate", str(shipped_zip)]
    done = subprocess.run(validate, capture_output=True, text=True, check=True)
    assert "Success" in done.stdout
    with zipfile.ZipFile(shipped_zip) as archive:
        manifest, names = tomllib.loads(archive.read("blender_manifest.toml").decode()), archive.namelist()
    assert {f"./{name}" for name in names if name.endswith(".whl")} == set(manifest["wheels"])
    assert not any(name.startswith("wheels/numpy") for name in names)
    project = tomllib.loads((blenders.CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert manifest["version"] == project["version"]


def screenshot(folder: Path, name: str) -> np.ndarray:
    """Blender's own screenshots are black under Xvfb, so this reads the X server's screen."""
    dump = (folder / "Xvfb_screen0").read_bytes()
    header = struct.unpack(">25I", dump[:100])
    image = Image.frombytes("RGB", (WIDTH, HEIGHT), dump[header[0] + 12 * header[19] :], "raw", "BGRX")
    image.save(folder / f"{name}.png")
    return np.array(image).astype(int)


def test_the_panels_and_eevee_work_in_a_window(desktop: Callable[..., Blender], tmp_path: Path) -> None:
    screen = ["xvfb-run", "-a", "-s", f"-screen 0 {WIDTH}x{HEIGHT}x24 -fbdir {tmp_path}"]
    steps = (
        ("quick_liquid", tmp_path / "cache"),
        ("bake_and_scrub",),
        ("cancel",),
        ("resume",),
        ("bake_again_and_change_the_scene",),
        ("keep_an_old_bake", tmp_path),
        ("extend_and_export_a_job", tmp_path / "job"),
        ("open_panels", "walls", "output", "advanced", "emitter"),
        ("pack_for_farm", tmp_path / "pack"),
        ("choose_sph",),
        ("select", "Cube", "EMITTER"),
        ("select", "Stray", "COLLIDER"),
        ("quick_fire",),
        ("flatten_the_fire",),
        ("select", "Campfire Emitter", "EMITTER"),
    )
    with desktop(*screen, "blender", "--enable-event-simulate", "-p", "0", "0", str(WIDTH), str(HEIGHT)) as blender:
        shots = []
        for number, (step, *arguments) in enumerate(steps):
            blender.call(f"window.{step}", *arguments)
            shots.append(screenshot(tmp_path, f"{number}_{step}"))
            if step == "quick_liquid":
                blender.call("window.escape_from_an_export")
            if gallery := {"choose_sph": "liquids", "quick_fire": "presets"}.get(step):
                blender.call("window.open_the_presets", gallery)
                assert (screenshot(tmp_path, gallery) != shots[-1]).mean() > 0.05
                blender.call("window.close_the_presets")
            if arguments == ["Stray", "COLLIDER"]:
                blender.call("window.see_through_the_water_in_eevee", tmp_path)
        blender.call("window.check_devices", timeout=700)
        screenshot(tmp_path, "preferences")
    assert len({shot[PANEL].tobytes() for shot in shots}) == len(shots), "each step changes the panel"
    before, after = ((shot[VIEWPORT][..., 2] > shot[VIEWPORT][..., 0] + 30).mean() for shot in shots[:2])
    assert after > before + 0.005, "the viewport shows blue liquid"


def is_alive(process_id: int) -> bool:
    try:
        return "zombie" not in Path(f"/proc/{process_id}/status").read_text()
    except OSError:
        return False


def test_a_crashed_blender_leaves_no_solver_and_a_bake_that_resumes(
    desktop: Callable[..., Blender], tmp_path: Path
) -> None:
    with desktop("blender", "--background") as blender:
        path, baked, blender_id, solver_id = blender.call("cache.start_a_long_bake", tmp_path)
        os.kill(blender_id, signal.SIGKILL)
    deadline = time.monotonic() + 20
    while is_alive(solver_id):
        assert time.monotonic() < deadline, "the solver outlived Blender"
        time.sleep(0.1)
    assert json.loads((Path(baked) / "bake.json").read_text())["state"] == "stopped"
    with desktop("blender", "--background") as blender:
        blender.call("cache.resume_after_a_crash", path, baked)


def test_a_full_disk_is_named_and_the_bake_resumes(desktop: Callable[..., Blender], tmp_path: Path) -> None:
    with desktop("--size", "30000000", "--tmpfs", str(tmp_path), "blender", "--background") as blender:
        blender.call("cache.fill_the_disk", tmp_path)
