"""What a substep finds out about each particle. Only the particles' first extra outlives it."""

from dataclasses import dataclass

from ...runtime.kernels import Floats, Vec2s, Vec3s, Vec4s, blank, make_room
from ...runtime.tally import Tally

PRESSURE, DENSITY = range(2)
"""In a particle's first extra: its latest pressure, and its density if that is followed over time."""
DENSEST, AGITATION = range(2)
LIGHTNESS, THICKNESS = range(2)


@dataclass(frozen=True)
class State:
    density: Floats
    """Walls included."""
    matter: Vec2s
    """Its LIGHTNESS, which is liquid 0's density over its own, and its THICKNESS: its viscosity over the highest."""
    compliance: Floats
    """One over how fast its own impulse would thin it out."""
    wall: Vec3s
    """The gradient of the walls' share of the density."""
    approach: Floats
    """The sum of that gradient's terms times the walls' own velocities."""
    facing: Vec3s
    """Towards the walls that it rests on, 1 long for each."""
    contact: Vec4s
    """For viscosity: the walls' velocities times their weights, and those weights."""
    impulse: Floats
    """The pressure times the time in which it acts."""
    change: Floats
    """Of the impulse, in the latest iteration."""
    trial: Vec3s
    """The velocity with that impulse."""
    holdups: Tally
    """The particles' (particles/holdups.py)."""
    totals: Tally
    """Over all particles: the DENSEST, and the AGITATION, which is the sum of their speeds among their neighbours."""


def make_state(holdups: Tally, totals: Tally) -> State:
    return blank(State, holdups=holdups, totals=totals)


def reserve(state: State, count: int) -> None:
    """Make room for that many particles."""
    for name, hint in State.__annotations__.items():
        if hint is not Tally:
            make_room(getattr(state, name), count)
