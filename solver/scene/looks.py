"""How gas is shaded. Blender's material and Spindrift's own pictures both follow this, so that they agree."""

from dataclasses import dataclass

import numpy as np

from .schema import MAX_LENGTH, Table, Vector, amount

Stops = dict[float, Vector]

# Brightness is part of each ramp, so that cool gas fades to nothing and not to grey. AgX turns a black body's
# colours to peach, so these are purer, and they reach white by being bright.
FIRE: Stops = {
    0.0: (0, 0, 0),
    0.1: (0.01, 0.0004, 0),
    0.25: (0.06, 0.006, 0),
    0.4: (0.2, 0.04, 0),
    0.55: (0.5, 0.16, 0),
    0.7: (1.3, 0.52, 0.003),
    0.85: (3.4, 1.7, 0.04),
    1.0: (9, 5.5, 0.6),
}
"""By heat."""
HEAT: Stops = {0.0: (0.42,) * 3, 0.65: (1,) * 3, 1.0: (0.9,) * 3}
"""By a flame's remaining life: the share of the temperature that is that heat."""
FLAME: Stops = {0.02: (0,) * 3, 0.1: (1.5,) * 3, 0.4: (1, 0.95, 0.9), 0.7: (0.6, 0.5, 0.45), 0.92: (0.03, 0.008, 0.003)}
"""Likewise, how brightly it shines. Fresh fuel is dark, which hides the emitter's shape. Between its voxels and the
air both life and temperature fall. That would give it a rim, so here the life is divided by the temperature's root."""
CLEAN: Stops = {0.55: (1, 1, 1), 0.86: (0.04, 0.04, 0.04), 0.94: (0, 0, 0)}
"""A factor on that for a flame with a blue base, whose fresh fuel has made no soot to glow yet."""
SOOTY: Stops = {0.05: (0, 0, 0), 0.22: (1, 1, 1), 0.45: (1, 1, 1), 0.65: (0, 0, 0)}
"""Another, by the fuel, which is the life times the temperature. It leaves a dark cone over the wick."""
BLUE: Stops = {0.1: (0, 0, 0), 0.25: (0.02, 0.1, 0.5), 0.55: (0, 0, 0)}
"""By the fuel: the light of the reaction itself, where there is no soot."""
VEIL: Stops = {0.15: (0.05, 0.05, 0.05), 0.5: (0.7, 0.7, 0.7), 1.0: (0.03, 0.03, 0.03)}
"""By the density, as a share of twice the look's `veil`: a factor on it."""
INNER_GLOW: Vector = (1.0, 0.24, 0.005)
EMBER: Stops = {0.0: (0, 0, 0), 0.2: (0.06, 0.006, 0), 0.5: (0.35, 0.09, 0), 1.0: (1, 0.45, 0.02)}
EMBER_GLOW = 25.0
"""A tracer's light in a fire, by its heat, and a factor on that."""
DUST: tuple[Vector, Vector] = (0.3, 0.24, 0.17), (0.7, 0.65, 0.56)
"""The darkest and the lightest of other tracers."""


def along(stops: Stops, values: np.ndarray) -> np.ndarray:
    """The colours, as rows."""
    return np.column_stack([np.interp(values, list(stops), part) for part in np.transpose([*stops.values()])])


def _amount(default: float, label: str, description: str, maximum: float = 1e4, unit: str = "") -> float:
    return amount(default, label, description, maximum, keyable=False, unit=unit)


@dataclass(frozen=True, kw_only=True)
class Look(Table):
    size: float = _amount(
        0.0, "Size", "The length that Thickness and the glows are for. 0 takes a fifth of the view", MAX_LENGTH, "m"
    )
    color: Vector = amount((0.8, 0.8, 0.8), "Colour", "The share of light that smoke reflects", 1.0, keyable=False)
    thickness: float = _amount(3.0, "Thickness", "How much light smoke of density 1 stops")
    edge: float = _amount(0.0, "Edge", "Smoke of less than this density is faded, which sharpens billows", 100.0)
    veil: float = _amount(0.0, "Veil", "Unless it is 0, smoke of this density shows most, as a thin sheet", 100.0)
    glow: float = _amount(20.0, "Flame Glow", "How bright flames are")
    heat: float = _amount(1.0, "Heat", "Less makes fire redder, and more makes it whiter", 10.0)
    blue: float = _amount(0.0, "Blue Base", "The blue light at the foot of a clean flame")
    embers: float = _amount(0.0, "Soot Glow", "How brightly hot smoke shines")
    inner_glow: float = _amount(0.0, "Inner Glow", "The fire's light that is scattered within smoke")
    backdrop: float = _amount(0.015, "Backdrop", "How bright the background of a preview is", 1.0)
