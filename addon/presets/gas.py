"""The presets of gas as Blender lists them: Spindrift's, and those that the artist has saved."""

import shutil
from contextlib import suppress
from functools import cache
from pathlib import Path

import bpy

from ...solver.cache.files import replacing
from ...solver.errors import InputError, SpindriftError
from ...solver.scene.presets import Preset, built_in, read_preset
from .. import EXTENSION
from ..common import thumbnails

_OWN = "OWN_"
# In m: the thickest emitters whose fire is a candle's and a torch's.
_WICK, _TORCH = 0.02, 0.15
# A shape that is this many times as long as it is thick has flames on each of its parts, and no common plume.
_SLENDER = 5.0


def own_folder() -> Path:
    return Path(bpy.utils.extension_path_user(EXTENSION, path="presets", create=True))


@cache
def _files() -> dict[str, Path]:
    own = {_OWN + path.stem: path for path in sorted(own_folder().glob("*.toml"))}
    return {name.upper(): path for name, path in built_in().items()} | own


@cache
def presets() -> dict[str, Preset]:
    """A damaged file is left out, and named in the console."""
    found = {}
    for name, path in _files().items():
        try:
            found[name] = read_preset(path)
        except InputError as error:
            print(f"Spindrift: {error}")
    return found


@cache
def items() -> list[tuple[str, str, str, int, int]]:
    """For an enum property. Blender needs them to be kept."""
    icons = {name: thumbnails.icon(_files()[name].with_suffix(".png")) for name in presets()}
    names = sorted(presets(), key=lambda name: (name != "SMOKE", name.startswith(_OWN)))
    return [(name, presets()[name].label, presets()[name].description, icons[name], k) for k, name in enumerate(names)]


def forget() -> None:
    thumbnails.forget()
    for cached in (_files, presets, items):
        cached.cache_clear()


def named(label: str) -> str:
    """That of the preset with this label, or else of Smoke."""
    return next((name for name, preset in presets().items() if preset.label == label), "SMOKE")


def save(preset: Preset, like: str, *, replaces: bool) -> Path:
    """It gets the thumbnail of the preset that it is `like`."""
    others = {one.label.casefold(): name for name, one in presets().items()}
    if (taken := others.get(preset.label.casefold())) and not (replaces and taken.startswith(_OWN)):
        cure = "Choose another name" + ", or turn on Replace" * taken.startswith(_OWN)
        raise InputError(f"There is a preset '{preset.label}' already. {cure}")
    stem = "".join(letter if letter.isalnum() else "_" for letter in preset.label.lower())[:48]
    free = (own_folder() / f"{stem}_{number}.toml" for number in range(1, 1 << 20))
    path = _files()[taken] if taken else next(path for path in free if not path.exists())
    try:
        with replacing(path) as file:
            file.write(preset.text().encode())
    except OSError as error:
        raise SpindriftError(f"Cannot write {path}: {error.strerror}") from error
    with suppress(OSError):
        shutil.copyfile(_files()[like].with_suffix(".png"), path.with_suffix(".png"))
    forget()
    return path


def suited(name: str, thickness: float, length: float) -> str:
    """The kind of fire that an emitter of these sizes in m has. Any other preset stays."""
    if name != "CAMPFIRE":
        return name
    if length > _SLENDER * thickness and length > 2 * _WICK:
        return "BURNING_OBJECT"
    return "CANDLE" if thickness < _WICK else "TORCH" if thickness < _TORCH else name
