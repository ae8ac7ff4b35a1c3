"""One shot with all that a bake can show is sent away in each way, and rendered with its home gone and no add-on."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import blenders
import pytest
from blender.remote import SERVER, Blender

pytestmark = [pytest.mark.blender, pytest.mark.slow]

BAT = {"4.5": "1.23", "5.2": "2.2.1"}
"""Flamenco's packer. Version 1 reads a .blend by itself, and version 2 needs Blender 5.1 or later."""


def bat_pack(version: str, path: Path, folder: Path) -> Path:
    home, (python,) = folder.with_name("packer"), blenders.official_python(version)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--ignore-requires-python", "--no-compile"]
    subprocess.run([*pip, f"--target={home}", f"blender-asset-tracer=={BAT[version]}"], check=True)
    start, arguments = "from blender_asset_tracer.cli import cli_main; cli_main()", ["pack", path, folder]
    if version == "5.2":
        # It starts `blender --background --factory-startup --python-expr CODE`, and the bpy wheel has no program.
        (program := home / "blender.sh").write_text(f'#!/bin/sh\nexec "{python}" -c "$4"\n')
        program.chmod(0o755)
        start, arguments = f"import bpy; bpy.app.binary_path = {str(program)!r}; {start}", ["--", *arguments]
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(home)}
    subprocess.run([python, "-c", start, *arguments], env=environment, check=True, timeout=300)
    return folder / path.name


@pytest.mark.parametrize("version", BAT)
def test_a_packed_or_repaired_shot_renders_elsewhere(
    version: str, request: pytest.FixtureRequest, tmp_path: Path
) -> None:
    artist, studio = request.getfixturevalue(f"blender_{version.replace('.', '')}"), tmp_path / "studio"
    path = Path(artist.call("farm.build_shot", studio))
    sent = [Path(artist.call("farm.pack_for_farm", path, tmp_path / "pack")), bat_pack(version, path, tmp_path / "bat")]
    sent = [one.parent.rename(tmp_path / f"{one.parent.name} on the farm") / one.name for one in sent]

    # Only the .blend stays, and its bakes go to another drive.
    drive = path.parent.rename(tmp_path / "drive")
    path.parent.mkdir()
    (drive / path.name).rename(path)
    artist.call("farm.repair", path, drive)
    with Blender([*blenders.official_python(version), SERVER], tmp_path / "home") as bare:
        bare.call("farm.render_without_the_addon", path)
        shutil.rmtree(studio)
        shutil.rmtree(drive)
        for one in sent:
            bare.call("farm.render_without_the_addon", one)
