"""Ready-made kinds of gas, as TOML files that Blender and scene files share.

A preset's values are for an emitter of its own `width`. They are fitted to any other such that a flow under gravity
keeps its shape (Froude similarity).
"""

import json
import tomllib
from dataclasses import dataclass, field, fields
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from . import settings
from .looks import Look
from .schema import about

FOLDER = Path(__file__).parent.parent / "presets"
TABLES: dict[str, Any] = {
    "gas": settings.Gas,
    "emitter": settings.Emitter,
    "tracers": settings.Tracers,
    "output": settings.Output,
    "look": Look,
    "walls": settings.Walls,
}
# The power of the size that each unit goes with.
_POWERS = {"m": 1.0, "s": 0.5, "1/s": -0.5, "m/s": 0.5, "m²/s": 1.5}
_LARGEST_FILE = 100_000


@dataclass(frozen=True, kw_only=True)
class Preset:
    label: str
    description: str = ""
    width: float
    """Of its emitter, in m. Where there is none yet, it is a ball."""
    height: float = 1.0
    """Of that ball, as a share of its width."""
    room: list[list[float]]
    """The space that it needs below its emitter along x, y and z, and above, in widths."""
    resolution: int = 96
    frames: int = 72
    preroll: float = 0.0
    """In seconds: what a steady effect needs to get going."""
    keeps_pace: bool = False
    """Whether it takes the same time at any size, and not the time that it would in nature."""
    material: str = ""
    """One of Blender's that `look` cannot describe."""
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What they leave out is the default."""

    def timing(self, width: float) -> dict[str, float]:
        """The domain's settings."""
        preroll = min(self.preroll * (width / self.width) ** 0.5, 3600.0)
        return {"time_scale": min(width**0.5, 100.0) if self.keeps_pace else 1.0, "preroll": preroll}

    def margins(self, width: float, turns: list[np.ndarray]) -> np.ndarray:
        """The `room` below and above emitters of this width. A jet's turns with each of their rotation matrices."""
        corners = width * np.array(list(product(*(np.array(self.room) * [[-1], [1]]).T)))
        if turns and self.tables.get("emitter", {}).get("velocity_space") == "local":
            corners = np.vstack([corners @ turn.T for turn in turns])
        return np.array([-corners.min(axis=0), corners.max(axis=0)])

    def values(self, table: str, width: float) -> dict[str, Any]:
        """Of one of the TABLES, for an emitter of this width in m."""
        fitted = dict(self.tables.get(table, {}))
        for setting in fields(TABLES[table]):
            details = about(setting)
            if (power := _POWERS.get(details.unit)) and np.any(value := fitted.get(setting.name, setting.default)):
                scaled = np.multiply(value, (width / self.width) ** power)
                fitted[setting.name] = np.clip(scaled, details.minimum, details.maximum).tolist()
        return fitted

    def text(self) -> str:
        """As its file has it. TOML's values are written as JSON's are."""

        def lines(values: dict[str, Any]) -> str:
            return "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())

        head = lines({key: value for key, value in vars(self).items() if key != "tables"})
        return head + "".join(f"\n[{name}]\n{lines(values)}" for name, values in self.tables.items() if values)


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def find_preset(name: str, folder: Path) -> Preset:
    """One of ours by its name, or a file."""
    if name.lower().endswith(".toml"):
        return read_preset(folder / name.replace("\\", "/"))
    if path := built_in().get("_".join(name.lower().replace("-", " ").split())):
        return read_preset(path)
    known = f"{', '.join(built_in())}. A liquid's preset is named under [liquid]"
    raise InputError(f"preset = {name[:60]!r} is neither a .toml file nor one of {known}")


def read_preset(path: Path) -> Preset:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"it has more than {_LARGEST_FILE:,} bytes")
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        tables = {name: dict(content.pop(name)) for name in TABLES if name in content}
        _check(content, tables)
        return Preset(**content, tables=tables)
    except OSError as error:
        raise InputError(f"Cannot read the preset {path}: {error.strerror}") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not a preset: {error}") from error


def _check(content: dict[str, Any], tables: dict[str, dict[str, Any]]) -> None:
    if missing := {"label", "width", "room"} - content.keys():
        raise ValueError(f"it has no {min(missing)}")
    for key in content.keys() - ({one.name for one in fields(Preset)} - {"tables"}):
        raise ValueError(f"unknown key '{key}'")
    if not all(isinstance(content.get(key, ""), str) for key in ("label", "description", "material")):
        raise ValueError("its label, description and material should be text")
    sizes = [content.get(key, 1) for key in ("width", "height", "resolution", "frames")]
    if not all(isinstance(size, int | float) and 0 < size < 1e6 for size in sizes):
        raise ValueError("its width, height, resolution and frames should be numbers above 0")
    if not 0 <= content.get("preroll", 0) < 1e6:
        raise ValueError("its preroll should not be below 0")
    if (room := np.array(content["room"], float)).shape != (2, 3) or not np.all((room >= 0) & (room < 1e6)):
        raise ValueError("its room should be two lists of three numbers, none below 0")
    for name, values in tables.items():
        known = {setting.name: setting for setting in fields(TABLES[name])}
        for key, value in values.items():
            if key not in known:
                raise ValueError(f"unknown key '{name}.{key}'")
            default: Any = known[key].default
            choices = [choice.value for choice in about(known[key]).choices]
            is_alike = np.shape(value) == np.shape(default) and (np.array(value).dtype.kind in "bif") != isinstance(
                default, str
            )
            if not is_alike or (choices and value not in choices):
                raise ValueError(f"{name}.{key} cannot be {value!r}")
