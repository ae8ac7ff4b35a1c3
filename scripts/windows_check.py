"""The main job from the Windows zip, under Wine and an account whose name is not ASCII. Run it as root.

    python scripts/windows_check.py [FOLDER]

It installs the zip into the official Windows Blender, bakes liquid and smoke while another process keeps opening the
bakes' files, cancels, resumes, and reads both back. Emulated on arm64, compiling takes most of an hour; a FOLDER that
is used again keeps the kernels. It must be in the temporary folder.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import blenders
import build_extension
import wine

INSIDE = blenders.CHECKOUT / "tests" / "blender" / "inside" / "windows.py"
PASSED = "All Windows checks passed"


def check(folder: Path) -> bool:
    wine.build()
    archive, prefix = build_extension.build("windows-x64", folder), folder / "prefix"
    command = wine.python(prefix, "-u", *map(wine.windows_path, (INSIDE, archive)))
    # Wine needs pipes. Blender is killed at the end, so the verdict is a line and not the status.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=folder, **streams) as process:  # type: ignore[call-overload]
        has_passed = False
        for line in process.stdout:
            print(line.decode(errors="replace").rstrip(), flush=True)
            has_passed |= line.startswith(PASSED.encode())
    return has_passed


def main(folder: str | None = None) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return 0 if check(Path(folder or scratch).resolve()) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
