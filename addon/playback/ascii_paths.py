"""Another path to a folder, for a reader that takes only ASCII: OpenVDB in Blender 4.5 on Windows.

It is the 8.3 path, or else a link in a folder that all accounts share. A link lasts as long as its target.
"""

import ctypes
import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path


def to(folder: Path) -> Path | None:
    """None if there is no way, as for a network share without 8.3 names."""
    if str(short := _shortened(folder)).isascii():
        return short
    for home in _homes():
        with suppress(OSError):
            return _link(folder, home)
    return None


def remove_dead_links() -> None:
    for home in _homes():
        with suppress(OSError):
            for link in home.iterdir():
                if not link.exists():
                    link.unlink()
            home.rmdir()


def _shortened(folder: Path) -> Path:
    """ASCII names stay long. A deleted bake's 8.3 name goes to the next, of which Blender would show stale frames."""
    short = Path(folder.anchor)
    for name in folder.parts[1:]:
        short /= name if name.isascii() else _short_name(short / name)
    return short


def _short_name(path: Path) -> str:
    if sys.platform == "win32":
        buffer = ctypes.create_unicode_buffer(32768)
        if ctypes.WinDLL("kernel32").GetShortPathNameW(str(path), buffer, len(buffer)):
            return Path(buffer.value).name
    return path.name


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]


def _homes() -> list[Path]:
    """Not the temporary folder, since what cleans that may follow a link and delete the bake."""
    shared = (os.environ.get(name, "") for name in ("PROGRAMDATA", "PUBLIC"))
    return [Path(root, f"Spindrift-{_digest(Path.home())}") for root in shared if root and root.isascii()]


def _make_link(folder: Path, link: Path) -> None:
    if sys.platform == "win32":
        import _winapi

        # Unlike a symbolic link, a junction needs no privilege.
        _winapi.CreateJunction(str(folder), str(link))
    else:
        link.symlink_to(folder)


def _link(folder: Path, home: Path) -> Path:
    link = home / _digest(folder)
    if not link.exists():
        remove_dead_links()
        home.mkdir(exist_ok=True)
        try:
            _make_link(folder, link)
        except OSError:
            # A junction starts as an empty folder.
            link.rmdir()
            home.rmdir()
            raise
    if not link.samefile(folder):
        raise FileExistsError(link)
    return link
