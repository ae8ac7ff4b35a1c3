"""Real Blenders for the tests and the benchmark, on x86-64 or arm64 Debian.

    python scripts/blenders.py            builds them all, as root
    python scripts/blenders.py desktop    builds one

No single build does everything, so there are several (docs/development.md says what each is for). They are
kept outside the checkout, in $SPINDRIFT_BLENDERS or ~/.cache/spindrift-blenders.
"""

import os
import platform
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
HOME = Path(os.environ.get("SPINDRIFT_BLENDERS", Path.home() / ".cache" / "spindrift-blenders"))
EMULATED = platform.machine().lower() not in ("x86_64", "amd64")
# Cycles needs AVX2. The features left out are those that qemu lacks and would warn about in every thread.
EMULATED_CPU = "Haswell-v4,-pcid,-x2apic,-tsc-deadline,-invpcid,-spec-ctrl"

DESKTOP_PACKAGES = (
    "blender,python3-numpy,python3-venv,libgl1-mesa-dri,libegl1,libegl-mesa0,mesa-vulkan-drivers,xvfb,xauth"
)
BPY_LIBRARIES = (
    "libstdc++6,libx11-6,libxrender1,libxxf86vm1,libxfixes3,libxi6,libxkbcommon0,libsm6,libice6,libgl1,libegl1,"
    "libxext6,libgomp1,zlib1g"
)
SOLVER_REQUIREMENTS = ("quadrants==1.3.3", "trimesh", "pytest")


@dataclass(frozen=True)
class Official:
    """A release of the official bpy wheel, and the Debian whose Python runs it."""

    suite: str
    python: str
    numpy: str
    toolkit: str


OFFICIAL = {
    "5.2": Official("trixie", "3.13", "2.3", "libxt6t64"),
    "4.5": Official("bookworm", "3.11", "1.26", "libxt6"),
}


def built(name: str) -> Path:
    """The folder of a finished build."""
    folder = HOME / name
    if not (folder / ".complete").exists():
        raise FileNotFoundError(f"Blender '{name}' is missing from {HOME}: run python scripts/blenders.py {name}")
    return folder


def inside(name: str) -> list[str]:
    return entering(built(name))


def entering(root: Path) -> list[str]:
    """The start of a command that runs in a Debian root, and sees the checkout and the temporary folder."""
    command = ["bwrap", "--bind", str(root), "/", "--dev", "/dev", "--proc", "/proc", "--die-with-parent"]
    for folder in (tempfile.gettempdir(), str(CHECKOUT), str(HOME)):
        command += ["--bind", folder, folder]
    return [*command, "--setenv", "PATH", "/usr/bin:/bin"]


def official_python(version: str) -> list[str]:
    """A Python in which `import bpy` gives that official Blender."""
    return [str(built(f"official-{version}") / "python")]


def vulkan_python() -> list[str]:
    """A Python with the solver and Mesa's software Vulkan driver. Its path is fixed, for the kernel cache."""
    linked = ["--tmpfs", "/mnt", "--symlink", str(CHECKOUT / "solver"), "/mnt/spindrift"]
    return [*inside("desktop"), *linked, "--setenv", "PYTHONPATH", "/opt/solver:/mnt", "python3"]


def run(*command: str | Path) -> None:
    subprocess.run([str(word) for word in command], check=True)


def extract(suite: str, root: Path, packages: str, *architectures: str) -> None:
    """Unpack Debian packages without running anything of them, so that they may be another processor's."""
    options = [f"--include={packages}", *(f"--architectures={name}" for name in architectures)]
    run("mmdebstrap", "--quiet", "--variant=extract", *options, suite, root)
    for name in ("lib", "lib64", "bin"):
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")


def _linux(machine: str) -> list[str]:
    return [f"{tag}_{machine}" for tag in ("manylinux2014", *(f"manylinux_2_{n}" for n in range(24, 37)))]


def pip_install(target: Path, python: str, platforms: list[str], *requirements: str) -> None:
    tags = [f"--platform={tag}" for tag in platforms]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--ignore-requires-python"]
    run(*pip, "--only-binary=:all:", f"--python-version={python}", *tags, f"--target={target}", *requirements)


@contextmanager
def building(name: str) -> Iterator[Path]:
    folder = HOME / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    yield folder
    (folder / ".complete").touch()


def _build_desktop(root: Path) -> None:
    run("mmdebstrap", "--quiet", "--variant=apt", f"--include={DESKTOP_PACKAGES}", "trixie", root)
    pip_install(root / "opt/solver", "3.13", _linux(platform.machine()), *SOLVER_REQUIREMENTS)


def _build_mantaflow(root: Path) -> None:
    run("mmdebstrap", "--quiet", "--variant=apt", "--include=blender,python3-numpy", "bookworm", root)


def _build_spirv(root: Path) -> None:
    """No Blender, but the tools that check shaders. Debian 12's are too old."""
    run("mmdebstrap", "--quiet", "--variant=essential", "--include=python3,spirv-tools,spirv-cross", "trixie", root)


def _build_official(version: str, folder: Path) -> None:
    release, root, site = OFFICIAL[version], folder / "root", folder / "site"
    extract(release.suite, root, f"python{release.python},{release.toolkit},{BPY_LIBRARIES}", "amd64")
    pip_install(site, release.python, _linux("x86_64"), f"bpy=={version}.*", f"numpy=={release.numpy}.*")

    # Blender starts sys.executable, both to install an extension and to bake, so this script takes that name.
    # Like Blender's own Python it keeps NumPy on its path whatever PYTHONPATH says.
    libraries = [root / "usr/lib/x86_64-linux-gnu", root / "lib/x86_64-linux-gnu"]
    packages = root / "usr/lib/python3/dist-packages"
    packages.mkdir(parents=True, exist_ok=True)
    (packages / "blender.pth").write_text(f"{site}\n")
    loader = next(path for library in libraries for path in library.glob("ld-linux-x86-64.so.2"))
    emulator = ["qemu-x86_64-static", "-cpu", EMULATED_CPU] if EMULATED else []
    start = [
        *emulator,
        loader,
        "--library-path",
        ":".join(map(str, libraries)),
        root / f"usr/bin/python{release.python}",
    ]
    launcher = folder / "python"
    # Python looks for its library beside its executable. PYTHONHOME would not do: Blender starts it with -I.
    (folder / "lib").symlink_to("root/usr/lib")
    launcher.write_text(
        "#!/bin/sh\nunset PYTHONDONTWRITEBYTECODE\n"
        f"export PYTHONEXECUTABLE={shlex.quote(str(launcher))}\n"
        f'exec {shlex.join(map(str, start))} "$@"\n'
    )
    launcher.chmod(0o755)
    run(launcher, "-c", "import bpy; print('Blender', bpy.app.version_string)")


BUILDERS: dict[str, Callable[[Path], None]] = {
    "desktop": _build_desktop,
    "mantaflow": _build_mantaflow,
    "spirv": _build_spirv,
    **{f"official-{version}": partial(_build_official, version) for version in OFFICIAL},
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BUILDERS):
        sys.exit(f"Unknown Blender {', '.join(sorted(unknown))}: choose from {', '.join(BUILDERS)}")
    for name in names or BUILDERS:
        if not (HOME / name / ".complete").exists():
            print(f"Building {name} in {HOME}", flush=True)
            with building(name) as folder:
                BUILDERS[name](folder)


if __name__ == "__main__":
    main(sys.argv[1:])
