"""Windows' Python and the official Windows Blender under Wine, on x86-64 or arm64 Debian, as root.

    python scripts/wine.py    builds them, beside the Blenders of blenders.py. It needs micromamba

The account's name is in three scripts, on an English system, which no single code page can spell.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

import blenders

ACCOUNT = "José Иван 王小明"
NAME = "wine"

_LIBRARIES = ("ffi-8", "libbz2", "libcrypto-3-x64", "libssl-3-x64", "liblzma", "libexpat")
# The start of an x86-64 program's ELF header, and which of its bits count.
_ELF = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\x3e\x00"
_ELF_MASK = r"\xff" * 5 + r"\xfe\xfe\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def command(prefix: Path, *arguments: str) -> list[str]:
    """Runs a Windows program. `prefix` holds its drive C:, and is set up on first use."""
    folder = blenders.built(NAME)
    variables = {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        # Microsoft's own C runtime, since code pages and file locks differ in Wine's.
        "WINEDLLOVERRIDES": "mscoree,mshtml=;winemenubuilder.exe,winedbg.exe=d;ucrtbase=n,b",
        "WINESERVER": "/usr/lib/wine/wineserver64",
        "QEMU_CPU": blenders.EMULATED_CPU,
        "LANG": "C.UTF-8",
        "USER": ACCOUNT,
    }
    start = blenders.entering(folder / "root")
    start += ["--ro-bind", "/sys", "/sys"]
    start += [word for name in os.environ if name.startswith(("PYTHON", "SPINDRIFT")) for word in ("--unsetenv", name)]
    start += [word for pair in variables.items() for word in ("--setenv", *pair)]
    start += ["/usr/lib/wine/wine64", *arguments]
    if not blenders.EMULATED:
        return start
    # Wine starts programs of its own, so the kernel must know the emulator: in a namespace, not on the whole machine.
    handler, table = f":x64:M::{_ELF}:{_ELF_MASK}:{folder / 'qemu'}:F", "/proc/sys/fs/binfmt_misc"
    script = f'mount -t binfmt_misc none {table} && printf %s {shlex.quote(handler)} > {table}/register && exec "$@"'
    return ["unshare", "--user", "--map-root-user", "--mount", "--net", "sh", "-c", script, "sh", *start]


def python(prefix: Path, *arguments: str) -> list[str]:
    """A Windows Python in which `import bpy` gives Blender 4.5."""
    return command(prefix, windows_path(blenders.built(NAME) / "python" / "python.exe"), *arguments)


def _build_wine(folder: Path) -> None:
    root = folder / "root"
    blenders.extract("trixie", root, "wine,wine64,dash,coreutils,base-files,libc-bin", "amd64")
    # What the package's installation script would do.
    zlib = bytearray((root / "usr/x86_64-w64-mingw32/lib/zlib1.dll").read_bytes())
    zlib[64:96] = b"Wine builtin DLL".ljust(32, b"\0")
    (root / "usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll").write_bytes(zlib)
    if blenders.EMULATED:
        # Debian 12's qemu crashes on Wine.
        blenders.extract("trixie", folder / "emulator", "qemu-user")
        (folder / "emulator/usr/bin/qemu-x86_64").rename(folder / "qemu")
        shutil.rmtree(folder / "emulator")


def _build_python(home: Path) -> None:
    blenders.run("micromamba", "create", "-qy", "-p", home, "--platform=win-64", "-c", "conda-forge", "python=3.11")
    for unix_folder in ("lib", "bin"):
        shutil.rmtree(home / unix_folder, ignore_errors=True)
    for name in _LIBRARIES:
        shutil.copy(home / "Library/bin" / f"{name}.dll", home / "DLLs")
    blenders.pip_install(home / "Lib/site-packages", "3.11", ["win_amd64"], "bpy==4.5.*", "numpy==1.26.*")


def build() -> None:
    if not (blenders.HOME / NAME / ".complete").exists():
        if not shutil.which("micromamba"):
            sys.exit("micromamba is needed, to fetch Python for Windows")
        with blenders.building(NAME) as folder:
            _build_wine(folder)
            _build_python(folder / "python")


if __name__ == "__main__":
    build()
