"""Real liquids by name, for scene files and the panels alike. Their data is in presets/liquids/."""

import tomllib
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from .schema import Vector

FOLDER = Path(__file__).resolve().parent.parent / "presets" / "liquids"


@dataclass(frozen=True)
class LiquidLook:
    kind: str
    color: Vector = (1.0, 1.0, 1.0)
    depth: float = 0.0
    haze: float = 0.0
    roughness: float = 0.0
    ior: float = 1.45


@dataclass(frozen=True)
class LiquidPreset:
    label: str
    description: str
    liquid: dict[str, float]
    look: LiquidLook

    @property
    def outputs(self) -> tuple[str, ...]:
        """The switches of [output] that its material needs."""
        return {"lava": ("rest", "age"), "grains": ("rest",)}.get(self.look.kind, ())

    def values(self, table: Any) -> dict[str, float]:
        """Those that a table has settings for."""
        return {one.name: self.liquid[one.name] for one in fields(table) if one.name in self.liquid}


@cache
def liquid_presets() -> dict[str, LiquidPreset]:
    return {
        name: LiquidPreset(name.replace("_", " ").title(), one["description"], one["liquid"], LiquidLook(**one["look"]))
        for name, one in tomllib.loads((FOLDER / "liquids.toml").read_text("utf-8")).items()
    }


def find_liquid(name: object) -> LiquidPreset:
    if preset := liquid_presets().get("_".join(str(name).lower().replace("-", " ").split())):
        return preset
    raise InputError(f"preset = {str(name)[:60]!r} is none of the liquids {', '.join(liquid_presets())}")
