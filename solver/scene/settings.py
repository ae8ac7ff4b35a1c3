"""Every setting, once: the panels, the scene file and the reference page all come from these classes, and those
of object_settings.py.

Units are SI and Z is up. A .blend stores only what differs from a default, and a choice by its number, so neither
may change without a migration.
"""

from dataclasses import MISSING, dataclass
from typing import Any, Literal

from .looks import Look
from .object_settings import Collider, Emitter, Force, Guide, Outflow, Region, Stroke
from .schema import (
    MAX_FRAME,
    MAX_LENGTH,
    ZERO,
    Choice,
    Table,
    Vector,
    amount,
    angles,
    keyed,
    keys,
    method,
    number,
    point,
    setting,
    velocity_setting,
)
from .sea import Sea
from .substance import ROOM_TEMPERATURE, Substance, of_heat

STANDARD_GRAVITY = 9.81
MIN_RESOLUTION, MAX_RESOLUTION = 8, 8192
ROLES = ("emitter", "collider", "outflow", "guide", "region")
"""The tables of the objects that have a shape."""
FLUID_TABLES = ("liquid", "sph", "gas", "tracers")
FINISH = {
    "liquid": ("smoothing", "anisotropy", "whitewater", "foam_life", "fizz"),
    "output": ("surface", "viewport", "speed", "vorticity", "mist"),
}
"""The settings that act after the simulation, and which a rebuild can therefore change."""


def _wall(label: str) -> Any:
    choices = (
        Choice("auto", 0, "Auto", "Closed for liquid, or sea if there is one. For gas, open except for the floor"),
        Choice("closed", 1, "Closed", "Fluid stays in, and slips along it"),
        Choice("open", 2, "Open", "Fluid that reaches this side leaves the simulation"),
        Choice("wrap", 3, "Wrap", "Gas that leaves comes back in at the opposite side", only="gas"),
        Choice("no_slip", 4, "No-Slip", "Closed, and viscous gas sticks to it", only="gas"),
    )
    return setting("auto", label, f"The domain's {label} side", choices=choices)


def _sliding(label: str) -> Any:
    return velocity_setting(ZERO, f"The velocity of the {label} wall, which is then no-slip")


WallKind = Literal["auto", "closed", "open", "wrap", "no_slip"]


@dataclass(frozen=True, kw_only=True)
class Walls(Table):
    x_min: WallKind = _wall("-X")
    x_max: WallKind = _wall("+X")
    y_min: WallKind = _wall("-Y")
    y_max: WallKind = _wall("+Y")
    z_min: WallKind = _wall("-Z")
    z_max: WallKind = _wall("+Z")


@dataclass(frozen=True, kw_only=True)
class Sliding(Table):
    x_min: Vector = _sliding("-X")
    x_max: Vector = _sliding("+X")
    y_min: Vector = _sliding("-Y")
    y_max: Vector = _sliding("+Y")
    z_min: Vector = _sliding("-Z")
    z_max: Vector = _sliding("+Z")


@dataclass(frozen=True, kw_only=True)
class Domain(Table):
    solver: Literal["flip", "sph", "gas"] = setting(
        "flip",
        "Solver",
        "How the fluid is simulated",
        choices=(
            Choice("flip", 0, "Liquid (FLIP)", "Particles on a grid: pools, pours and splashes"),
            Choice("sph", 1, "Liquid (SPH)", "Particles alone, for close-ups: drops, crowns and thin streams"),
            Choice("gas", 2, "Gas", "Smoke, fire and ink. A domain that is at most one cell thick makes images"),
        ),
    )
    min: Vector = point(MISSING, "Minimum", "The lowest corner, before rotation")
    max: Vector = point(MISSING, "Maximum", "The highest corner, before rotation")
    rotation: Vector = angles(ZERO, "Turns the domain about its centre: about X, then Y, then Z")
    resolution: int = setting(
        64, "Resolution", "Cells along the longest side", minimum=MIN_RESOLUTION, maximum=MAX_RESOLUTION
    )
    cell_size: float = setting(
        0.0,
        "Cell Size",
        "In place of Resolution, unless it is 0. The detail then stays the same in a larger box",
        unit="m",
        minimum=0.0,
        maximum=MAX_LENGTH,
    )
    time_scale: float = setting(
        1.0, "Time Scale", "Simulated seconds in each second of playback", minimum=0.001, maximum=100.0, keyable=True
    )
    follow: str = setting("", "Follow", "The name of an object with which the box moves, without turning")
    preroll: float = setting(
        0.0,
        "Pre-Roll",
        "Simulated time before the first frame, of which nothing is saved. All objects are as on that frame",
        unit="s",
        minimum=0.0,
        maximum=3600.0,
    )
    start_from: str = setting(
        "", "Start From", "The folder of another bake, with whose fluid this one begins. The grids must be the same"
    )
    start_at: int = setting(
        MAX_FRAME,
        "Start At",
        "The frame of that bake. It must have a checkpoint, or be past the last one, which is then taken",
        minimum=-MAX_FRAME,
        maximum=MAX_FRAME,
    )
    upres_from: str = setting(
        "",
        "Up-Res From",
        "The folder of a coarser bake of this shot, whose shape and timing this one keeps",
        only="gas",
    )
    seed: int = setting(0, "Seed", "Each number gives another take of the same shot", minimum=0, maximum=1_000_000)
    device: Literal["auto", "cpu", "cuda", "metal", "vulkan", "amdgpu"] = setting(
        "auto",
        "Device",
        "What the solver runs on. A device chosen by name is never swapped for another",
        choices=(
            Choice("auto", 0, "Auto", "The best GPU that works. If it fails, the next goes on, and the CPU last"),
            Choice("cpu", 1, "CPU", "All processor cores"),
            Choice("cuda", 2, "CUDA", "An NVIDIA GPU"),
            Choice("metal", 3, "Metal", "An Apple GPU"),
            Choice("vulkan", 4, "Vulkan", "Any GPU with a Vulkan driver"),
            Choice("amdgpu", 5, "AMD", "An AMD GPU with ROCm, on Linux"),
        ),
    )
    walls: Walls = setting(Walls(), "Walls", "Which sides of the domain are closed")
    sliding: Sliding = setting(Sliding(), "Sliding", "Scene files only: walls that move along themselves", only="gas")


@keyed
@dataclass(frozen=True, kw_only=True)
class Liquid(Substance):
    surface_tension: float = setting(
        0.0,
        "Surface Tension",
        "What pulls drops round; water has 0.072. It shows where cells are a few millimetres or less",
        unit="N/m",
        minimum=0.0,
        maximum=1e6,
        keyable=True,
    )
    smoothing: float = setting(
        1.0,
        "Smoothing",
        "How much the surface is smoothed. Drops and sheets are smoothed less than pools",
        minimum=0.0,
        maximum=5.0,
        keyable=True,
    )
    whitewater: float = setting(
        0.0,
        "Whitewater",
        "The amount of spray, foam and bubbles where the liquid is rough. 1 is natural",
        minimum=0.0,
        maximum=20.0,
        keyable=True,
    )
    foam_life: float = setting(
        4.0, "Foam Life", "How long foam lasts, on average", unit="s", minimum=0.01, maximum=1000.0, keyable=True
    )
    fizz: float = number(
        0.0,
        "Fizz",
        "The amount of bubbles that rise from the glass and cloud a pour. 1 is a lager's",
        maximum=20.0,
        advanced=True,
    )
    head: float = number(
        0.0,
        "Head",
        "The amount of foam that builds up where the drink lands hard. 1 is a lager's",
        maximum=4.0,
        only="flip",
        advanced=True,
    )
    head_life: float = number(
        20.0, "Head Life", "In this time the head settles to about a third", 0.01, unit="s", only="flip", advanced=True
    )
    adhesion: float = setting(
        0.5,
        "Adhesion",
        "How well a liquid with surface tension wets walls: at 0 it beads up, and at 1 it spreads",
        minimum=0.0,
        maximum=1.0,
        advanced=True,
        keyable=True,
    )
    mixing: float = setting(
        1.0,
        "Colour Mixing",
        "How fast colours blend where they touch",
        unit="1/s",
        minimum=0.0,
        maximum=1e4,
        advanced=True,
        keyable=True,
    )
    real_size: float = setting(
        0.0,
        "Real Size",
        "How long the domain is meant to be, unless this is 0. The liquid then moves as at that size, in slow motion",
        unit="m",
        minimum=0.0,
        maximum=MAX_LENGTH,
    )
    air_temperature: float = of_heat(ROOM_TEMPERATURE, "Air Temperature", "That of the air, and of the domain's walls")
    heat_speed: float = of_heat(
        1.0, "Heat Speed", "How many times faster than in nature things melt and set", "", maximum=1e6
    )
    conduction: float = of_heat(
        0.14, "Conduction", "How fast heat spreads in the liquid: water has 0.14, and aluminium 90", "mm²/s"
    )
    air_exchange: float = of_heat(
        0.01,
        "Air Exchange",
        "The depth of liquid that takes the air's temperature in a second. A strong draught makes it 0.05",
        "mm/s",
    )
    anisotropy: float = setting(
        1.0,
        "Anisotropy",
        "How far the surface stretches particles along sheets and threads, which keeps those thin and whole",
        minimum=0.0,
        maximum=1.0,
        advanced=True,
        keyable=True,
    )
    transfer: Literal["flip", "apic"] = setting(
        "flip",
        "Motion",
        "How particles take their velocity from the grid",
        only="flip",
        advanced=True,
        choices=(
            Choice("flip", 0, "Splashy (FLIP)", "Lively, with fine spray"),
            Choice("apic", 1, "Swirly (APIC)", "Smoother sheets and longer-lived eddies; takes more time and memory"),
        ),
    )
    narrow_band: Literal["auto", "always", "never"] = setting(
        "auto",
        "Narrow Band",
        "Whether only the liquid near air and walls has particles, which makes deep water fast",
        only="flip",
        advanced=True,
        choices=(
            Choice("auto", 0, "Auto", "If the liquid starts deep, and nothing needs all particles"),
            Choice("always", 1, "Always", "Also if the liquid only becomes deep later"),
            Choice("never", 2, "Never", "All of the liquid has particles"),
        ),
    )
    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Sph(Table):
    pressure: Literal["dfsph", "iisph", "pcisph", "wcsph"] = method(
        "Pressure",
        "How the liquid is kept from compressing",
        ("dfsph", "DFSPH", "Divergence-free: the calmest"),
        ("iisph", "IISPH", "Implicit incompressible"),
        ("pcisph", "PCISPH", "Predictive-corrective"),
        ("wcsph", "WCSPH", "Weakly compressible: no iterations, and many short substeps"),
    )
    kernel: Literal["wendland", "cubic", "poly6"] = method(
        "Kernel",
        "How a particle's influence falls with distance",
        ("wendland", "Wendland C2", "Particles never pair up"),
        ("cubic", "Cubic Spline", "The classic kernel"),
        ("poly6", "Poly6 and Spiky", "One for density and one for forces, as in games"),
    )
    boundary: Literal["akinci", "adami"] = method(
        "Boundary",
        "How colliders push back",
        ("akinci", "Single Layer", "Akinci's boundary particles, on the surface"),
        ("adami", "Ghost Layers", "Two layers, with Adami's extrapolated pressure; takes longer"),
    )
    tension: Literal["cohesion", "csf"] = method(
        "Tension Model",
        "How surface tension acts",
        ("cohesion", "Cohesion", "Curvature, and Akinci's attraction between particles, which holds thin liquid"),
        ("csf", "Surface Force", "CSF: curvature alone"),
    )
    xsph: float = setting(
        1.0,
        "Calming",
        "XSPH: how fast neighbours come to move alike",
        minimum=0.0,
        maximum=50.0,
        advanced=True,
        keyable=True,
    )
    detection: Literal["divergence", "colour", "deficit"] = method(
        "Surface Detection",
        "How saved particles get their attribute 'surface'",
        ("divergence", "Position Divergence", "The surest in thin sheets"),
        ("colour", "Colour Field", "Where the share of liquid changes steeply"),
        ("deficit", "Neighbour Deficit", "Where neighbours are missing"),
    )
    free_surface: Literal["clamp", "shepard", "tension"] = method(
        "Free Surface",
        "WCSPH only: what is done about the lack of neighbours at the surface",
        ("clamp", "Clamp", "The density is summed, and pressure is never negative"),
        ("shepard", "Shepard", "The density is followed over time and renormalised, and pressure is never negative"),
        ("tension", "Negative Pressure", "As Shepard, but the liquid also resists being stretched"),
    )
    tensile_correction: bool = setting(
        True, "Tensile Correction", "With Negative Pressure: keeps stretched liquid from clumping", advanced=True
    )
    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Gas(Table):
    buoyancy: float = amount(
        0.33, "Buoyancy", "How fast gas at temperature 1 rises, as a share of gravity", 10.0, minimum=-10.0
    )
    turbulence: float = amount(1.0, "Turbulence", "How strongly swirls are kept alive", 3.0)
    dissolve: float = amount(0.0, "Dissolve", "How fast smoke fades", 100.0, unit="1/s")
    flame_height: float = amount(
        1.0, "Flame Height", "How far fuel goes before it has burnt", 1000.0, minimum=0.001, unit="m"
    )
    smoke_from_fire: float = amount(0.5, "Smoke from Fire", "The smoke that burning leaves", 20.0)
    wind: Vector = setting(
        ZERO, "Wind", "The velocity of the air round the gas", unit="m/s", minimum=-1000.0, maximum=1000.0, keyable=True
    )
    gusts: float = amount(
        0.0, "Gusts", "How much any wind's speed and direction wander, as a share of it", 2.0, advanced=True
    )
    disturbance: float = amount(0.0, "Disturbance", "How much the gas's leading edge is broken up", 5.0)
    shredding: float = amount(0.0, "Shredding", "How much flames are torn into tongues", 5.0, advanced=True)
    disturbance_size: float = amount(
        0.2,
        "Disturbance Size",
        "The largest lumps of Disturbance and Shredding. A fifth of the emitter's width suits",
        1000.0,
        minimum=0.0001,
        unit="m",
        advanced=True,
    )
    ignition: float = amount(
        0.0, "Ignition", "The temperature below which fuel does not burn. With 0 it is lit at once", 1.0, advanced=True
    )
    flame_spread: float = amount(
        1.0,
        "Flame Spread",
        "With Ignition: how fast fire goes over an emitter, or into cold fuel",
        1000.0,
        minimum=0.0001,
        unit="m/s",
        advanced=True,
    )
    detail: int = amount(
        0,
        "Detail",
        "Voxels of what is seen along each cell of the velocity's grid. 0 takes 2, or 1 in a flat domain",
        4,
        advanced=True,
        keyable=False,
    )
    detail_turbulence: float = amount(
        1.0, "Detail Turbulence", "The strength of eddies in the Detail, if that is over 1", 5.0, advanced=True
    )
    weight: float = amount(
        0.0, "Weight", "How fast gas at density 1 sinks, as a share of gravity", 10.0, minimum=-10.0, advanced=True
    )
    cooling: float = amount(0.5, "Cooling", "How fast heat fades", 100.0, unit="1/s", advanced=True)
    radiation: float = amount(
        0.0,
        "Radiation",
        "More cooling for what glows, by the fourth power of its heat",
        1000.0,
        unit="1/s",
        advanced=True,
    )
    expansion: float = amount(0.5, "Expansion", "How much gas swells as it burns", 10.0, advanced=True)
    viscosity: float = amount(
        0.0, "Viscosity", "How thick the fluid is. Air has 0.000015", 100.0, unit="m²/s", advanced=True
    )
    diffusion: float = amount(
        0.0, "Diffusion", "How fast smoke, heat and fuel spread by themselves", 100.0, unit="m²/s", advanced=True
    )
    advection: Literal["semi_lagrangian", "maccormack", "reflection"] = setting(
        "maccormack",
        "Advection",
        "How the velocity is carried along",
        advanced=True,
        choices=(
            Choice("semi_lagrangian", 0, "Soft", "Semi-Lagrangian: the fastest, and swirls fade soon"),
            Choice("maccormack", 1, "Crisp", "Limited MacCormack"),
            Choice(
                "reflection", 2, "Lively", "Advection-reflection: keeps the most energy in fast flows, and takes longer"
            ),
        ),
    )
    sampling: Literal["linear", "cubic"] = setting(
        "linear",
        "Sampling",
        "How the velocity is read between cells",
        advanced=True,
        choices=(
            Choice("linear", 0, "Linear", "Fast"),
            Choice("cubic", 1, "Cubic", "Keeps smaller swirls, and takes longer"),
        ),
    )
    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Tracers(Table):
    rate: float = number(
        0.0, "Rate", "How many points are born: in a gas's emitters, or anywhere in a liquid", unit="1/s"
    )
    life: float = number(2.0, "Life", "How long a point lasts, on average", 0.001, unit="s")
    radius: float = number(0.0, "Radius", "A point's, on average. 0 takes a fifth of a cell", unit="m")
    sinking: float = amount(
        0.2,
        "Sinking",
        "How fast a point falls through still air. Heavy ones also lag",
        100.0,
        minimum=-100.0,
        unit="m/s",
    )
    keys: tuple[Any, ...] = keys()


@dataclass(frozen=True, kw_only=True)
class Output(Table):
    surface: bool = setting(True, "Save Surface", "Write the liquid's surface as a mesh", only="liquid")
    viewport: bool = setting(True, "Save Light Mesh", "Also write a coarser surface, for scrubbing", only="liquid")
    particles: bool = setting(
        False, "Save Particles", "Write the liquid's particles, to show them or to rebuild from them", only="liquid"
    )
    speed: bool = setting(False, "Save Speed", "Give the surface its speed in m/s, for shaders", only="liquid")
    age: bool = setting(False, "Save Age", "Give the liquid the seconds since it was emitted", only="liquid")
    rest: bool = setting(
        False, "Save Texture Coordinates", "Give the surface coordinates that move with the liquid", only="liquid"
    )
    vorticity: bool = setting(False, "Save Vorticity", "Give the surface how fast it swirls, in 1/s", only="liquid")
    velocity_grid: bool = setting(
        False, "Save Velocity Grid", "Also write the liquid's velocity as a VDB file, for Geometry Nodes", only="liquid"
    )
    mist: bool = setting(True, "Save Mist", "With whitewater, write the finest spray as a volume", only="liquid")
    boundary: bool = setting(False, "Save Boundary", "Also write the colliders' boundary particles", only="sph")
    velocity: bool = setting(True, "Save Velocity", "Write the gas's velocity, for motion blur", only="gas")
    temperature: bool = setting(False, "Save Temperature", "Write the temperature even with no fire", only="gas")
    scatter: float = amount(
        0.0,
        "Scatter Width",
        "Unless it is 0, write how the fire's light spreads this far into smoke",
        MAX_LENGTH,
        unit="m",
        keyable=False,
    )
    checkpoints: int = setting(
        24,
        "Checkpoint Interval",
        "Frames between the saved states that a new bake can go on from. 0 keeps only the latest",
        minimum=0,
        maximum=100_000,
    )


def _gravity(default: Any, description: str) -> Any:
    return setting(default, "Gravity", description, unit="m/s²", minimum=-10_000.0, maximum=10_000.0, keyable=True)


@dataclass(frozen=True, kw_only=True)
class SceneKey(Table):
    frame: int = setting(MISSING, "Frame", "The frame of this key", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    gravity: Vector | None = _gravity(None, "The gravity at this frame")
    time_scale: float | None = setting(None, "Time Scale", "The time scale at this frame", minimum=0.001, maximum=100.0)


@dataclass(frozen=True, kw_only=True)
class Scene(Table):
    preset: str = setting("", "Preset", "A kind of gas, or a preset's file. It gives all that the scene leaves out")
    preset_width: float = setting(
        0.0,
        "Preset Width",
        "The size to which the preset is fitted. 0 takes the thickest emitter's",
        unit="m",
        minimum=0.0,
        maximum=MAX_LENGTH,
    )
    fps: float = setting(24.0, "Frame Rate", "Frames in a second of playback", minimum=0.01, maximum=100_000.0)
    frames: tuple[int, int] = setting(
        (1, 48), "Frames", "The first and last frame. The first shows time zero", minimum=-MAX_FRAME, maximum=MAX_FRAME
    )
    gravity: Vector = _gravity((0.0, 0.0, -STANDARD_GRAVITY), "Acceleration in world space")
    domain: Domain = setting(MISSING, "Domain", "The box in which the fluid is simulated")
    liquid: Liquid = setting(Liquid(), "Liquid", "How the liquid moves and looks", only="liquid")
    sea: Sea | None = setting(None, "Sea", "Makes the domain a window on endless water", only="flip")
    sph: Sph = setting(Sph(), "SPH", "The methods of the SPH solver", only="sph")
    gas: Gas = setting(Gas(), "Gas", "How smoke, fire and ink move", only="gas")
    look: Look = setting(Look(), "Look", "How gas is shaded in previews and flipbooks", only="gas")
    tracers: Tracers = setting(Tracers(), "Tracers", "Points that the fluid carries")
    output: Output = setting(Output(), "Output", "What is written for each frame")
    emitter: tuple[Emitter, ...] = setting((), "Emitters", "Objects that make fluid")
    collider: tuple[Collider, ...] = setting((), "Colliders", "Objects that block fluid")
    outflow: tuple[Outflow, ...] = setting((), "Outflows", "Objects that remove fluid")
    guide: tuple[Guide, ...] = setting((), "Guides", "Curves and shapes that steer fluid")
    region: tuple[Region, ...] = setting((), "Regions", "Shapes that limit forces, or that the domain follows")
    force: tuple[Force, ...] = setting((), "Forces", "Force fields")
    stroke: tuple[Stroke, ...] = setting((), "Strokes", "What live mode recorded")
    keys: tuple[SceneKey, ...] = setting((), "Keys", "Gravity and time scale over time")
