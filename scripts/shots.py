"""The scripts of examples/shots/, run in Debian's Blender with the add-on freshly installed."""

import os
import subprocess
from pathlib import Path

import blenders
import build_extension

FOLDER = blenders.CHECKOUT / "examples" / "shots"


class Studio:
    def __init__(self, home: Path) -> None:
        """`home` is a temporary folder, for the preferences and the add-on."""
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self._environment["BLENDER_USER_RESOURCES"] = str(home)
        archive = build_extension.build("linux-arm64" if blenders.EMULATED else "linux-x64", home, min_blender="4.3.0")
        self._blender("--command", "extension", "install-file", "--repo=user_default", "--enable", archive)

    def run(self, name: str, *arguments: object) -> None:
        self._blender("--background", "--python-exit-code", 1, "--python", FOLDER / f"{name}.py", "--", *arguments)

    def _blender(self, *arguments: object) -> None:
        command = [*blenders.inside("desktop"), "blender", *map(str, arguments)]
        subprocess.run(command, env=self._environment, stdout=subprocess.DEVNULL, check=True)
