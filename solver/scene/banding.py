"""Whether a liquid's deep parts may do without particles (solvers/flip/band.py)."""

from .keys import ever, values_of
from .liquids import has_head, has_heat, own_liquids
from .settings import STANDARD_GRAVITY, Scene
from .tank import cell_size_of

# In cells: how deep a liquid must lie at rest for the band to pay. A sea stays so, and other liquid may splash first.
_SEA_DEPTH, _POOL_DEPTH = 10, 24
# Gravity over surface tension within a cell, from which it does not matter that the band's underside feels the latter.
_LEAST_BOND_NUMBER = 1000


def needs_all_particles(scene: Scene) -> str:
    """What does, if anything."""
    weight = scene.liquid.density * STANDARD_GRAVITY * cell_size_of(scene.domain) ** 2
    causes = {
        "another solver than FLIP": scene.domain.solver != "flip",
        "saved particles": scene.output.particles,
        "a saved velocity grid": scene.output.velocity_grid,
        "a head": has_head(scene),
        "fizz": ever(scene.liquid, "fizz"),
        "emitters with their own liquid": own_liquids(scene),
        "heat": has_heat(scene),
        "a paste or sand": ever(scene.liquid, "yield_stress") or ever(scene.liquid, "friction_angle"),
        "texture coordinates": scene.output.rest,
        "force fields": scene.force,
        "guides": scene.guide,
        "strokes": scene.stroke,
        "tracers": ever(scene.tracers, "rate"),
        "points as emitters": any(emitter.points for emitter in scene.emitter),
        "surface tension that shows": _LEAST_BOND_NUMBER * max(values_of(scene.liquid, "surface_tension")) > weight,
        "a box that follows an object without a sea": scene.domain.follow and not scene.sea,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def has_band(scene: Scene, depth: float) -> bool:
    """For a liquid that lies so many cells deep at rest."""
    if scene.liquid.narrow_band == "never" or needs_all_particles(scene):
        return False
    return scene.liquid.narrow_band == "always" or depth >= (_SEA_DEPTH if scene.sea else _POOL_DEPTH)
