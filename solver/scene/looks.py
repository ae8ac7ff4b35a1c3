"""How gas is shaded. Blender's material and Spindrift's own pictures both follow this, so that they agree."""

from dataclasses import dataclass

from .schema import MAX_LENGTH, Table, Vector, amount

Stops = dict[float, Vector]

# Brightness is part of each ramp, so that cool gas fades to nothing and not to grey. AgX turns a black body's
# colours to peach, so these are purer, and they reach white by being bright.
FIRE: Stops = {
    0.0: (0, 0, 0),
    0.12: (0.012, 0.0006, 0),
    0.3: (0.07, 0.008, 0),
    0.5: (0.22, 0.05, 0.0005),
    0.75: (0.55, 0.22, 0.008),
    1.0: (1, 0.62, 0.1),
}
"""By heat."""
FLAME: Stops = {0.02: (0, 0, 0), 0.2: (1, 1, 1), 0.55: (1, 1, 1), 0.8: (0.4, 0.4, 0.4), 1.0: (0.1, 0.1, 0.1)}
"""By a flame's remaining life: how brightly it shines. Fuel that is fresh has made no soot to glow yet."""
BLUE: Stops = {0.75: (0, 0, 0), 0.9: (0.01, 0.04, 0.25), 1.0: (0.01, 0.04, 0.25)}
"""Likewise, the light of the reaction itself."""
VEIL: Stops = {0.3: (0.06, 0.06, 0.06), 0.5: (1, 1, 1), 0.7: (0.06, 0.06, 0.06)}
"""By the density, as a share of twice the look's `veil`: a factor on it."""
INNER_GLOW: Vector = (1.0, 0.16, 0.005)


def _amount(default: float, label: str, description: str, maximum: float = 1e4, unit: str = "") -> float:
    return amount(default, label, description, maximum, keyable=False, unit=unit)


@dataclass(frozen=True, kw_only=True)
class Look(Table):
    size: float = _amount(
        0.0, "Size", "The length that Thickness and the glows are for. 0 takes a fifth of the view", MAX_LENGTH, "m"
    )
    color: Vector = amount((0.8, 0.8, 0.8), "Colour", "The share of light that smoke reflects", 1.0, keyable=False)
    thickness: float = _amount(3.0, "Thickness", "How much light smoke of density 1 stops")
    veil: float = _amount(0.0, "Veil", "Unless it is 0, smoke of this density shows most, as a thin sheet", 100.0)
    glow: float = _amount(20.0, "Flame Glow", "How bright flames are")
    heat: float = _amount(1.0, "Heat", "Less makes fire redder, and more makes it whiter", 10.0)
    blue: float = _amount(0.0, "Blue Base", "The blue light at the foot of a clean flame")
    embers: float = _amount(0.0, "Soot Glow", "How brightly hot smoke shines")
    inner_glow: float = _amount(0.0, "Inner Glow", "The fire's light that is scattered within smoke")
    backdrop: float = _amount(0.015, "Backdrop", "How bright the background of a preview is", 1.0)
