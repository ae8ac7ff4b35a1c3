"""Build the Blender extension: one zip a platform, in dist/.

    python scripts/build_extension.py                          all platforms
    python scripts/build_extension.py --platform linux-arm64   one

Wheels are kept outside the checkout, in $SPINDRIFT_WHEELS or ~/.cache/spindrift-wheels.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
WHEELS = Path(os.environ.get("SPINDRIFT_WHEELS", Path.home() / ".cache" / "spindrift-wheels"))

PYTHONS = ("3.11", "3.13")
"""Blender has the first up to 5.0 and the second from 5.1. It installs only the wheels that fit."""

# extensions.blender.org wants all that a wheel requires, whether or not it is ever imported, and credit for each.
# A credit must start with a year: where a licence gives none, it is the year in which the wheel was first bundled.
# NumPy is Blender's own: a bundled one would replace it for every add-on.
BUNDLED = {
    "quadrants==1.3.3": "2027 Quadrants developers",
    "cffi==2.1.1": "2027 Armin Rigo, Maciej Fijalkowski",
    "colorama==0.4.6": "2010 Jonathan Hartley",
    "dill==0.4.1": "2004-2026 California Institute of Technology, The Uncertainty Quantification Foundation",
    "markdown-it-py==4.4.0": "2014-2020 ExecutableBookProject, Vitaly Puzrin, Alex Kocharin",
    "mdurl==0.1.2": "2015-2021 Taneli Hukkinen, Vitaly Puzrin, Alex Kocharin",
    "pycparser==3.12": "2008-2027 Eli Bendersky",
    "pygments==2.21.1": "2006-2022 The Pygments authors",
    "rich==15.0.0": "2020 Will McGugan",
    "setuptools==84.2.1": "2027 Python Packaging Authority",
    "pydantic==2.14.4": "2017 Pydantic Services Inc. and individual contributors",
    "annotated-types==0.9.0": "2022 The annotated-types contributors",
    "pydantic-core==2.50.5": "2022 Samuel Colvin",
    "typing-extensions==4.16.0": "2001 Python Software Foundation",
    "typing-inspection==0.4.5": "2027 Victorien Plot",
}
LARGEST_ZIP = 200 << 20
"""In bytes, for extensions.blender.org."""


def _manylinux(machine: str) -> list[str]:
    return [f"manylinux2014_{machine}", *(f"manylinux_2_{glibc}_{machine}" for glibc in range(17, 35))]


PLATFORMS = {
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_14_0_arm64"],
    "linux-x64": _manylinux("x86_64"),
    "linux-arm64": _manylinux("aarch64"),
}


def wheels_for(platform: str, python: str) -> list[Path]:
    request = hashlib.sha256(repr((sorted(BUNDLED), PLATFORMS[platform])).encode()).hexdigest()[:8]
    folder = WHEELS / f"{platform}-{python}-{request}"
    if not folder.is_dir():
        WHEELS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=WHEELS) as scratch:
            download = Path(scratch) / "wheels"
            pip = [
                sys.executable,
                "-m",
                "pip",
                "download",
                "--quiet",
                "--only-binary=:all:",
                "--ignore-requires-python",
            ]
            pip += [
                f"--dest={download}",
                f"--python-version={python}",
                *(f"--platform={tag}" for tag in PLATFORMS[platform]),
            ]
            if subprocess.run([*pip, "--no-deps", *BUNDLED], check=False).returncode:
                sys.exit(f"Cannot download the wheels for {platform} and Python {python}")
            try:
                download.rename(folder)
            except OSError:
                # Unless a build that ran beside this one has been quicker.
                if not folder.is_dir():
                    raise
    return sorted(folder.glob("*.whl"))


def manifest_for(platform: str, wheels: list[str], min_blender: str | None) -> str:
    text = (CHECKOUT / "blender_manifest.toml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^#.*\n", "", text)
    if min_blender:
        text = re.sub(r"(?m)^blender_version_min = .*$", f'blender_version_min = "{min_blender}"', text)
    head, tables = text.split("\n[", 1)
    listed = json.dumps([f"./wheels/{name}" for name in wheels], indent=2)
    holders = json.dumps([f"{holder} ({name.partition('=')[0]})" for name, holder in BUNDLED.items()], indent=2)
    return f'{head}copyright = {holders}\nplatforms = ["{platform}"]\nwheels = {listed}\n\n[{tables}'


def build(platform: str, folder: Path, min_blender: str | None = None) -> Path:
    wheels = {wheel.name: wheel for python in PYTHONS for wheel in wheels_for(platform, python)}
    manifest = manifest_for(platform, sorted(wheels), min_blender)
    sources = [CHECKOUT / "__init__.py", CHECKOUT / "LICENSE"]
    sources += sorted(path for package in ("addon", "solver") for path in (CHECKOUT / package).rglob("*.py"))
    sources += sorted((CHECKOUT / "solver" / "presets").rglob("*.*"))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"spindrift-{tomllib.loads(manifest)['version']}-{platform}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        for source in sources:
            archive.write(source, source.relative_to(CHECKOUT))
        for name, wheel in sorted(wheels.items()):
            archive.write(wheel, f"wheels/{name}")
    if path.stat().st_size > LARGEST_ZIP:
        sys.exit(f"{path} is over the extension site's limit of {LARGEST_ZIP >> 20} MiB")
    return path


def _version(text: str) -> str:
    if not re.fullmatch(r"\d+\.\d+\.\d+", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a version such as 4.5.0")
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the Blender extension: one zip a platform.")
    parser.add_argument("--platform", action="append", choices=PLATFORMS, help="may be repeated; default: all")
    parser.add_argument("--min-blender", type=_version, metavar="X.Y.Z", help="another lowest version of Blender")
    parser.add_argument("--output", type=Path, default=CHECKOUT / "dist", metavar="FOLDER", help="default: dist")
    options = parser.parse_args()
    for platform in options.platform or PLATFORMS:
        path = build(platform, options.output, options.min_blender)
        print(f"{path} ({path.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
