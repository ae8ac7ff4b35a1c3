"""How gas is shaded. Blender's material and Spindrift's own pictures both follow this, so that they agree."""

from dataclasses import dataclass

from .schema import MAX_LENGTH, Table, Vector, amount

Stops = dict[float, Vector]

# Brightness is part of each ramp, so that cool gas fades to nothing and not to grey. AgX turns a black body's
# colours to peach, so these are purer, and they reach white by being bright.
FIRE: Stops = {
    0.0: (0, 0, 0),
    0.1: (0.012, 0.0006, 0),
    0.25: (0.08, 0.009, 0),
    0.4: (0.25, 0.055, 0),
    0.55: (0.55, 0.19, 0),
    0.7: (1, 0.48, 0.015),
    1.0: (2.5, 1.9, 0.6),
}
"""By heat."""
SPENT, FRESH = 0.33, 0.42
"""That heat is the temperature times SPENT, and FRESH more for all of the flame's life."""
FLAME: Stops = {
    0.02: (0, 0, 0),
    0.12: (1.6, 1.9, 2),
    0.35: (1.3, 1.3, 1.3),
    0.6: (0.6, 0.45, 0.3),
    1.0: (0.2, 0.09, 0.03),
}
"""By a flame's remaining life: how brightly it shines."""
CLEAN: Stops = {0.45: (1, 1, 1), 0.8: (0.03, 0.03, 0.03), 0.9: (0, 0, 0)}
"""A factor on that for a flame with a blue base, whose fresh fuel has made no soot to glow yet."""
BLUE: Stops = {0.75: (0, 0, 0), 0.92: (0.005, 0.06, 0.3), 1.0: (0.005, 0.06, 0.3)}
"""Likewise, the light of the reaction itself."""
VEIL: Stops = {0.15: (0.05, 0.05, 0.05), 0.5: (0.7, 0.7, 0.7), 1.0: (0.08, 0.08, 0.08)}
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
