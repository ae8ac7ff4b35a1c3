"""The settings of the table [sea]."""

from dataclasses import dataclass
from typing import Literal

from .schema import MAX_LENGTH, ZERO, Choice, Table, Vector, point, setting


@dataclass(frozen=True, kw_only=True)
class Sea(Table):
    level: float = point(0.0, "Level", "The height of the calm surface")
    spectrum: Literal["wind", "regular"] = setting(
        "wind",
        "Waves",
        "What kind of waves the sea has",
        choices=(
            Choice("wind", 0, "Wind", "Waves of many lengths and directions, as the wind raises them"),
            Choice("regular", 1, "Regular", "One train of like waves: a swell"),
        ),
    )
    wave_height: float = setting(
        0.0,
        "Wave Height",
        "From crest to trough. Of wind waves, the mean of the highest third. 0 is calm",
        unit="m",
        minimum=0.0,
        maximum=1000.0,
    )
    wave_length: float = setting(
        10.0,
        "Wave Length",
        "From crest to crest. Of wind waves, that of the strongest",
        unit="m",
        minimum=0.001,
        maximum=100_000.0,
    )
    direction: float = setting(
        0.0, "Direction", "Where the waves go, from +X towards +Y", unit="°", minimum=-1e7, maximum=1e7
    )
    depth: float = setting(
        100.0,
        "Depth",
        "From the level to the bed. The domain need not reach so far down",
        unit="m",
        minimum=0.001,
        maximum=MAX_LENGTH,
    )
    current: Vector = setting(
        ZERO,
        "Current",
        "The velocity of all the water, as of a river. It is level",
        unit="m/s",
        minimum=-100.0,
        maximum=100.0,
        advanced=True,
    )
    endless: bool = setting(
        True, "Endless", "The surface goes on to the horizon. A river's or a pool's ends with the domain", advanced=True
    )
    rim: float = setting(
        0.0,
        "Rim",
        "The width of the border in which the tank's water passes into the sea's. 0 chooses",
        unit="m",
        minimum=0.0,
        maximum=MAX_LENGTH,
        advanced=True,
    )
