"""Ready-made kinds of gas. Their values are for an emitter that is 1 m wide, and `scaled` fits them to any other."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from ...solver.scene import schema, settings

# The power of the size that each unit goes with, such that a flow under gravity keeps its shape (Froude similarity).
_POWERS = {"m": 1.0, "s": 0.5, "1/s": -0.5, "m/s": 0.5, "m²/s": 1.5}


@dataclass(frozen=True, kw_only=True)
class Preset:
    """What it leaves out of `gas` and `emitter` is the default."""

    label: str
    description: str
    gas: dict[str, Any]
    emitter: dict[str, Any]
    room: tuple[float, float, float]
    """The space that it needs beside, below and above its emitter, in emitter widths."""
    new_emitter: float
    """The width in m of the emitter that a Quick Effect adds when nothing is selected."""
    new_height: float = 1.0
    """The height of that emitter, as a share of its width."""
    resolution: int = 96
    """Of a Quick Effect's domain, which is long and mostly empty. Its empty parts cost little."""
    walls: dict[str, str] = field(default_factory=dict)
    output: dict[str, Any] = field(default_factory=dict)
    keeps_pace: bool = False
    """Whether it takes the same time at any size, and not the time that it would in nature."""

    def time_scale(self, width: float) -> float:
        return width**0.5 if self.keeps_pace else 1.0


def _all_walls(kind: str) -> dict[str, str]:
    return {wall.name: kind for wall in fields(settings.Walls)}


# Curls and tendrils are sheets that a smooth flow has rolled up, and turbulence would stir them into a haze. So smoke
# and ink come off the emitter's surface and are a little viscous, and they spend their time on Detail, not Resolution.
PRESETS = {
    "SMOKE": Preset(
        label="Smoke",
        description="A warm plume that curls as it rises",
        gas={
            "buoyancy": 0.5,
            "turbulence": 0.2,
            "dissolve": 0.45,
            "detail": 3,
            "detail_turbulence": 0.0,
            "cooling": 0.9,
            "viscosity": 0.001,
        },
        emitter={"mode": "inflow", "noise": 2.0, "source": "surface"},
        room=(1.0, 0.1, 4.6),
        new_emitter=0.5,
        new_height=0.3,
        resolution=72,
    ),
    "CAMPFIRE": Preset(
        label="Campfire",
        description="Steady tongues of flame, and a little smoke",
        gas={
            "buoyancy": 1.0,
            "turbulence": 0.7,
            "dissolve": 2.0,
            "flame_height": 2.5,
            "smoke_from_fire": 0.2,
            "detail_turbulence": 0.6,
            "cooling": 2.0,
            "expansion": 0.1,
        },
        emitter={"mode": "inflow", "density": 0.0, "fuel": 1.0, "noise": 2.0, "source": "surface"},
        room=(0.45, 0.05, 2.9),
        new_emitter=0.6,
        new_height=0.3,
    ),
    "EXPLOSION": Preset(
        label="Explosion",
        description="A fireball that rolls up into a cloud of soot",
        gas={
            "buoyancy": 1.0,
            "turbulence": 1.2,
            "flame_height": 1.9,
            "smoke_from_fire": 1.5,
            "expansion": 1.3,
            "cooling": 0.2,
            "dissolve": 0.1,
        },
        emitter={"mode": "fill", "density": 0.0, "fuel": 6.0, "noise": 2.0, "velocity": (0.0, 0.0, 5.0)},
        room=(1.6, 0.1, 5.0),
        new_emitter=2.0,
    ),
    "INK": Preset(
        label="Ink in Water",
        description="A drop that sinks through a tank and splits into tendrils",
        gas={
            "buoyancy": 0.0,
            "weight": 0.3,
            "turbulence": 0.0,
            "detail": 4,
            "detail_turbulence": 0.0,
            "viscosity": 0.004,
        },
        emitter={"source": "surface", "density": 4.0, "temperature": 0.0, "color": (0.02, 0.12, 0.7), "noise": 2.0},
        room=(0.7, 2.8, 0.15),
        new_emitter=0.04,
        new_height=0.5,
        resolution=64,
        walls=_all_walls("closed"),
        keeps_pace=True,
    ),
    "LAVA": Preset(
        label="Lava",
        description="A thick, glowing flow that creeps over the floor and grows a crust as it cools",
        gas={
            "buoyancy": 0.0,
            "weight": 0.4,
            "turbulence": 0.0,
            "detail_turbulence": 0.0,
            "cooling": 0.25,
            "viscosity": 0.01,
        },
        emitter={"mode": "inflow", "noise": 2.0},
        room=(3.0, 0.0, 0.6),
        new_emitter=1.0,
        new_height=0.6,
        output={"temperature": True},
        keeps_pace=True,
    ),
    "NEBULA": Preset(
        label="Nebula",
        description="A slow, glowing cloud of shifting colours",
        gas={"buoyancy": 0.2, "weight": 0.12, "turbulence": 2.0, "cooling": 1.0, "dissolve": 0.15},
        emitter={"mode": "inflow", "color": (0.45, 0.08, 1.0), "hue_range": 0.17, "hue_period": 2.5, "noise": 2.0},
        room=(1.9, 1.2, 3.2),
        new_emitter=1.0,
        walls=_all_walls("open"),
        keeps_pace=True,
    ),
}


def scaled(values: dict[str, Any], table: Any, width: float) -> dict[str, Any]:
    """A preset's values for a table, with those that have a unit fitted to an emitter of this width in m."""
    fitted = dict(values)
    for setting in fields(table):
        if power := _POWERS.get(schema.about(setting).unit):
            value = values.get(setting.name, setting.default)
            fitted[setting.name] = np.multiply(value, width**power).tolist()
    return fitted
