"""Every setting, once: the panels, the scene file and the reference page all come from these classes.

Units are SI and Z is up. A .blend stores only what differs from a default, and a choice by its number, so neither
may change without a migration.
"""

from dataclasses import MISSING, Field, dataclass, field
from typing import Any, ClassVar, Literal

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)

KEYED = ("enabled", "position", "rotation", "velocity", "density", "temperature", "fuel", "color")
STANDARD_GRAVITY = 9.81
NATURAL_FRICTION = 0.5
MIN_RESOLUTION, MAX_RESOLUTION = 8, 8192
MAX_FRAME = 1_048_574
MAX_LENGTH = 1e7
FINISH = {
    "liquid": ("smoothing", "anisotropy", "whitewater"),
    "output": ("surface", "viewport", "speed", "vorticity"),
}
"""The settings that act after the simulation, and which a rebuild can therefore change."""


@dataclass(frozen=True)
class Choice:
    value: str
    number: int
    label: str
    description: str
    only: Literal["", "liquid", "gas"] = ""


@dataclass(frozen=True)
class About:
    """What a person needs to know about a setting. The range holds for each component of a vector."""

    label: str
    description: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[Choice, ...] = ()
    only: Literal["", "liquid", "gas", "flip", "sph"] = ""
    """The kind of fluid or the solver that it is for, if not for all."""
    advanced: bool = False


def setting(default: Any, label: str, description: str, **details: Any) -> Any:
    return field(default=default, metadata={"about": About(label, description, **details)})


def about(setting_field: Field[Any]) -> About:
    return setting_field.metadata["about"]


def _point(default: Any, label: str, description: str) -> Any:
    return setting(default, label, description, unit="m", minimum=-MAX_LENGTH, maximum=MAX_LENGTH)


def _angles(default: Any, description: str) -> Any:
    return setting(default, "Rotation", description, unit="°", minimum=-1e7, maximum=1e7)


def _velocity(default: Any, description: str) -> Any:
    return setting(default, "Velocity", description, unit="m/s", minimum=-1000.0, maximum=1000.0)


def _wall(label: str) -> Any:
    choices = (
        Choice("auto", 0, "Auto", "Closed for liquid. For gas, open except for the floor"),
        Choice("closed", 1, "Closed", "Fluid stays in, and slips along it"),
        Choice("open", 2, "Open", "Fluid that reaches this side leaves the simulation"),
        Choice("wrap", 3, "Wrap", "Gas that leaves comes back in at the opposite side", only="gas"),
        Choice("no_slip", 4, "No-Slip", "Closed, and viscous gas sticks to it", only="gas"),
    )
    return setting("auto", label, f"The domain's {label} side", choices=choices)


def _sliding(label: str) -> Any:
    return _velocity(ZERO, f"The velocity of the {label} wall, which is then no-slip")


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table of the scene file."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}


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
    min: Vector = _point(MISSING, "Minimum", "The lowest corner, before rotation")
    max: Vector = _point(MISSING, "Maximum", "The highest corner, before rotation")
    rotation: Vector = _angles(ZERO, "Turns the domain about its centre: about X, then Y, then Z")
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
        1.0, "Time Scale", "Simulated seconds in each second of playback", minimum=0.001, maximum=100.0
    )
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


@dataclass(frozen=True, kw_only=True)
class Liquid(Table):
    viscosity: float = setting(
        0.0,
        "Viscosity",
        "How thick the liquid is: water has 0.001, olive oil 0.08, honey 10 and lava 1000",
        unit="Pa·s",
        minimum=0.0,
        maximum=1e6,
    )
    surface_tension: float = setting(
        0.0,
        "Surface Tension",
        "What pulls drops round; water has 0.072. It shows where cells are a few millimetres or less",
        unit="N/m",
        minimum=0.0,
        maximum=1e6,
    )
    smoothing: float = setting(
        1.0,
        "Smoothing",
        "How much the surface is smoothed. Drops and sheets are smoothed less than pools",
        minimum=0.0,
        maximum=5.0,
    )
    whitewater: float = setting(
        0.0,
        "Whitewater",
        "The amount of spray, foam and bubbles where the liquid is rough. 1 is natural",
        minimum=0.0,
        maximum=20.0,
    )
    adhesion: float = setting(
        0.5,
        "Adhesion",
        "How well a liquid with surface tension wets walls: at 0 it beads up, and at 1 it spreads",
        minimum=0.0,
        maximum=1.0,
        advanced=True,
    )
    mixing: float = setting(
        1.0,
        "Colour Mixing",
        "How fast colours blend where they touch",
        unit="1/s",
        minimum=0.0,
        maximum=1e4,
        advanced=True,
    )
    density: float = setting(
        1000.0, "Density", "The liquid's mass per volume", unit="kg/m³", minimum=1.0, maximum=1e5, advanced=True
    )
    anisotropy: float = setting(
        1.0,
        "Anisotropy",
        "How far the surface stretches particles along sheets and threads, which keeps those thin and whole",
        minimum=0.0,
        maximum=1.0,
        advanced=True,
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


def _method(label: str, description: str, *choices: tuple[str, str, str]) -> Any:
    """The first choice is the default. A .blend stores a choice's place, so new ones go at the end."""
    numbered = tuple(Choice(value, number, name, text) for number, (value, name, text) in enumerate(choices))
    return setting(choices[0][0], label, description, choices=numbered, advanced=True)


@dataclass(frozen=True, kw_only=True)
class Sph(Table):
    pressure: Literal["dfsph", "iisph", "pcisph", "wcsph"] = _method(
        "Pressure",
        "How the liquid is kept from compressing",
        ("dfsph", "DFSPH", "Divergence-free: the calmest"),
        ("iisph", "IISPH", "Implicit incompressible"),
        ("pcisph", "PCISPH", "Predictive-corrective"),
        ("wcsph", "WCSPH", "Weakly compressible: no iterations, and many short substeps"),
    )
    kernel: Literal["wendland", "cubic", "poly6"] = _method(
        "Kernel",
        "How a particle's influence falls with distance",
        ("wendland", "Wendland C2", "Particles never pair up"),
        ("cubic", "Cubic Spline", "The classic kernel"),
        ("poly6", "Poly6 and Spiky", "One for density and one for forces, as in games"),
    )
    boundary: Literal["akinci", "adami"] = _method(
        "Boundary",
        "How colliders push back",
        ("akinci", "Single Layer", "Akinci's boundary particles, on the surface"),
        ("adami", "Ghost Layers", "Two layers, with Adami's extrapolated pressure; takes longer"),
    )
    tension: Literal["cohesion", "csf"] = _method(
        "Tension Model",
        "How surface tension acts",
        ("cohesion", "Cohesion", "Curvature, and Akinci's attraction between particles, which holds thin liquid"),
        ("csf", "Surface Force", "CSF: curvature alone"),
    )
    xsph: float = setting(
        1.0, "Calming", "XSPH: how fast neighbours come to move alike", minimum=0.0, maximum=50.0, advanced=True
    )
    detection: Literal["divergence", "colour", "deficit"] = _method(
        "Surface Detection",
        "How saved particles get their attribute 'surface'",
        ("divergence", "Position Divergence", "The surest in thin sheets"),
        ("colour", "Colour Field", "Where the share of liquid changes steeply"),
        ("deficit", "Neighbour Deficit", "Where neighbours are missing"),
    )
    free_surface: Literal["clamp", "shepard", "tension"] = _method(
        "Free Surface",
        "WCSPH only: what is done about the lack of neighbours at the surface",
        ("clamp", "Clamp", "The density is summed, and pressure is never negative"),
        ("shepard", "Shepard", "The density is followed over time and renormalised, and pressure is never negative"),
        ("tension", "Negative Pressure", "As Shepard, but the liquid also resists being stretched"),
    )
    tensile_correction: bool = setting(
        True, "Tensile Correction", "With Negative Pressure: keeps stretched liquid from clumping", advanced=True
    )


def _amount(default: Any, label: str, description: str, maximum: float, **details: Any) -> Any:
    return setting(default, label, description, **{"minimum": 0.0, "maximum": maximum, "only": "gas", **details})


@dataclass(frozen=True, kw_only=True)
class Gas(Table):
    buoyancy: float = _amount(
        0.33, "Buoyancy", "How fast gas at temperature 1 rises, as a share of gravity", 10.0, minimum=-10.0
    )
    turbulence: float = _amount(1.0, "Turbulence", "How strongly swirls are kept alive", 3.0)
    dissolve: float = _amount(0.0, "Dissolve", "How fast smoke fades", 100.0, unit="1/s")
    flame_height: float = _amount(
        1.0, "Flame Height", "About how high fuel rises before it has burnt", 1000.0, minimum=0.001, unit="m"
    )
    smoke_from_fire: float = _amount(0.5, "Smoke from Fire", "The smoke that burning leaves", 20.0)
    detail: int = _amount(
        0,
        "Detail",
        "Voxels of what is seen along each cell of the velocity's grid. 0 takes 2, or 1 in a flat domain",
        4,
        advanced=True,
    )
    detail_turbulence: float = _amount(
        1.0, "Detail Turbulence", "The strength of eddies in the Detail, if that is over 1", 5.0, advanced=True
    )
    weight: float = _amount(
        0.0, "Weight", "How fast gas at density 1 sinks, as a share of gravity", 10.0, minimum=-10.0, advanced=True
    )
    cooling: float = _amount(0.5, "Cooling", "How fast heat fades", 100.0, unit="1/s", advanced=True)
    expansion: float = _amount(0.5, "Expansion", "How much gas swells as it burns", 10.0, advanced=True)
    viscosity: float = _amount(
        0.0, "Viscosity", "How thick the fluid is. Air has 0.000015", 100.0, unit="m²/s", advanced=True
    )
    diffusion: float = _amount(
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


@dataclass(frozen=True, kw_only=True)
class Output(Table):
    surface: bool = setting(True, "Save Surface", "Write the liquid's surface as a mesh", only="liquid")
    viewport: bool = setting(True, "Save Light Mesh", "Also write a coarser surface, for scrubbing", only="liquid")
    particles: bool = setting(
        False, "Save Particles", "Write the liquid's particles, to show them or to rebuild from them", only="liquid"
    )
    speed: bool = setting(False, "Save Speed", "Give the surface its speed in m/s, for shaders", only="liquid")
    age: bool = setting(False, "Save Age", "Give the liquid the seconds since it was emitted", only="liquid")
    vorticity: bool = setting(False, "Save Vorticity", "Give the surface how fast it swirls, in 1/s", only="liquid")
    boundary: bool = setting(False, "Save Boundary", "Also write the colliders' boundary particles", only="sph")
    velocity: bool = setting(True, "Save Velocity", "Write the gas's velocity, for motion blur", only="gas")
    temperature: bool = setting(False, "Save Temperature", "Write the temperature even with no fire", only="gas")
    checkpoints: int = setting(
        24,
        "Checkpoint Interval",
        "Frames between the saved states that a new bake can go on from. 0 keeps only the latest",
        minimum=0,
        maximum=100_000,
    )


@dataclass(frozen=True, kw_only=True)
class Box(Table):
    min: Vector = _point(MISSING, "Minimum", "The lowest corner")
    max: Vector = _point(MISSING, "Maximum", "The highest corner. A box with no thickness is a flat sheet")


@dataclass(frozen=True, kw_only=True)
class Sphere(Table):
    center: Vector = _point(MISSING, "Center", "The middle of the sphere")
    radius: float = setting(MISSING, "Radius", "The sphere's radius", unit="m", minimum=1e-6, maximum=MAX_LENGTH)


@dataclass(frozen=True, kw_only=True)
class Key(Table):
    """Values at one frame. Between keys `enabled` holds and the others change linearly."""

    frame: int = setting(MISSING, "Frame", "The frame of this key", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    enabled: bool | None = setting(None, "Enabled", "Whether the object acts, from this frame on")
    position: Vector | None = _point(None, "Position", "The object's position at this frame")
    rotation: Vector | None = _angles(None, "The object's rotation at this frame")


@dataclass(frozen=True, kw_only=True)
class EmitterKey(Key):
    velocity: Vector | None = _velocity(None, "Emitters only: the velocity at this frame")
    density: float | None = _amount(None, "Density", "Emitters only: the density at this frame", 100.0)
    temperature: float | None = _amount(None, "Temperature", "Emitters only: the temperature at this frame", 100.0)
    fuel: float | None = _amount(None, "Fuel", "Emitters only: the fuel at this frame", 10.0)
    color: Vector | None = _amount(None, "Colour", "Emitters only: the colour at this frame", 1.0, only="")


@dataclass(frozen=True, kw_only=True)
class SceneObject(Table):
    """What emitters, colliders and outflows share. Each has exactly one of box, sphere, mesh and recording."""

    name: str = setting("", "Name", "What messages call the object")
    box: Box | None = setting(None, "Box", "A box as the shape")
    sphere: Sphere | None = setting(None, "Sphere", "A sphere as the shape")
    mesh: str | None = setting(None, "Mesh", "An OBJ, PLY or STL file as the shape, relative to the scene file")
    recording: str | None = setting(None, "Recording", "A folder of geometry that the add-on exported, as the shape")
    scale: Vector = setting(
        (1.0, 1.0, 1.0),
        "Scale",
        "Scales a box or sphere about its centre, and a mesh about its origin",
        minimum=-MAX_LENGTH,
        maximum=MAX_LENGTH,
    )
    rotation: Vector = _angles(ZERO, "Then turns it about that point: about X, then Y, then Z")
    position: Vector = _point(ZERO, "Position", "Then moves it by this much")
    enabled: bool = setting(True, "Enabled", "Whether the object acts on the fluid")
    keys: tuple[Key, ...] = setting((), "Keys", "Values that change over time")


@dataclass(frozen=True, kw_only=True)
class Emitter(SceneObject):
    mode: Literal["fill", "inflow"] = setting(
        "fill",
        "Mode",
        "How the emitter makes fluid",
        choices=(
            Choice("fill", 0, "Fill", "Fills the shape once, when it is first enabled"),
            Choice(
                "inflow",
                1,
                "Inflow",
                "Gives for as long as it is enabled; of liquid, its cross-section times its speed",
            ),
        ),
    )
    velocity: Vector = _velocity(
        ZERO,
        "The new fluid's velocity, in world space. A liquid inflow that never has one pours under its own weight, "
        "or along its normals if it is flat. With no gravity either, it leaves a still trail",
    )
    inherit_velocity: float = setting(
        1.0, "Inherit Velocity", "How much of the object's own motion new fluid takes along", minimum=0.0, maximum=1.0
    )
    density: float = _amount(1.0, "Density", "How thick the smoke or ink is", 100.0)
    temperature: float = _amount(1.0, "Temperature", "How hot the gas is. A flame has 1", 100.0)
    fuel: float = _amount(0.0, "Fuel", "What burns. With 1, flames reach the domain's Flame Height", 10.0)
    color: Vector = _amount((1.0, 1.0, 1.0), "Colour", "The fluid's colour, in linear RGB. Colours mix", 1.0, only="")
    hue_range: float = _amount(
        0.0,
        "Hue Range",
        "How far the colour's hue swings each way; at 0.5 it goes right round",
        0.5,
        advanced=True,
        only="",
    )
    hue_period: float = _amount(
        4.0, "Hue Period", "The time of one swing of the hue", 10_000.0, minimum=0.01, unit="s", advanced=True, only=""
    )
    noise: float = _amount(0.5, "Noise", "How uneven the emission is", 2.0, advanced=True)
    source: Literal["volume", "surface"] = setting(
        "volume",
        "Source",
        "Which part of the shape gives off gas",
        only="gas",
        advanced=True,
        choices=(
            Choice("volume", 0, "Volume", "All of the inside"),
            Choice("surface", 1, "Surface", "A thin layer on its faces, as of a burning log"),
        ),
    )
    keys: tuple[EmitterKey, ...] = setting((), "Keys", "Values that change over time")


@dataclass(frozen=True, kw_only=True)
class Collider(SceneObject):
    interior: Literal["auto", "solid", "container"] = setting(
        "auto",
        "Interior",
        "What is inside a closed mesh. Its surface blocks fluid from both sides either way",
        choices=(
            Choice("auto", 0, "Auto", "Solid, unless it encloses an emitter at the start"),
            Choice("solid", 1, "Solid", "No fluid can be inside. Holes, cracks and a missing base are closed"),
            Choice("container", 2, "Container", "Hollow: fluid can be inside"),
        ),
    )
    friction: float = setting(
        NATURAL_FRICTION,
        "Friction",
        "At 0 any liquid slips, at 0.5 thick liquid clings as it does in nature, and at 1 even water sticks. "
        "A floating object also slides on walls with this coefficient",
        minimum=0.0,
        maximum=1.0,
        only="liquid",
    )
    floating: bool = setting(
        False, "Floating", "From where it is on the first frame, the liquid and gravity move it", only="liquid"
    )
    density: float = setting(
        500.0,
        "Density",
        "A floating object's mass over its volume, with any holes closed. Wood has 500, and water 1000",
        unit="kg/m³",
        minimum=1.0,
        maximum=1e5,
        only="liquid",
    )


@dataclass(frozen=True, kw_only=True)
class Outflow(SceneObject):
    """Removes the fluid that enters it."""


def _number(default: Any, label: str, description: str, minimum: float = 0.0, **details: Any) -> Any:
    return setting(default, label, description, minimum=minimum, maximum=1e6, **details)


@dataclass(frozen=True, kw_only=True)
class ForceKey(Key):
    strength: float | None = _number(None, "Strength", "Forces only: the strength at this frame", -1e6)
    flow: float | None = _number(None, "Flow", "Forces only: the flow at this frame")
    noise: float | None = _number(None, "Noise", "Forces only: the noise at this frame")
    size: float | None = _number(None, "Size", "Forces only: the size at this frame", 1e-6)
    linear_drag: float | None = _number(None, "Linear", "Forces only: the linear drag at this frame")
    quadratic_drag: float | None = _number(None, "Quadratic", "Forces only: the quadratic drag at this frame")
    power: float | None = _number(None, "Power", "Forces only: the falloff's power at this frame")
    min_distance: float | None = _number(None, "Min Distance", "Forces only: that distance at this frame")
    max_distance: float | None = _number(None, "Max Distance", "Forces only: that distance at this frame")


@dataclass(frozen=True, kw_only=True)
class Force(Table):
    """A force field as Blender has them. Its axis is its own Z."""

    name: str = setting("", "Name", "What messages call the field")
    type: Literal["wind", "force", "vortex", "turbulence", "drag"] = _method(
        "Type",
        "What the field does",
        ("wind", "Wind", "Pushes along its axis"),
        ("force", "Force", "Pushes away from its shape, or pulls with a negative strength"),
        ("vortex", "Vortex", "Drives round its axis"),
        ("turbulence", "Turbulence", "Pushes in directions that vary from place to place"),
        ("drag", "Drag", "Slows the fluid"),
    )
    shape: Literal["point", "line", "plane"] = _method(
        "Shape",
        "What distances are measured from",
        ("point", "Point", "Its position"),
        ("line", "Line", "Its axis"),
        ("plane", "Plane", "The plane across its axis; for a vortex, the axis"),
    )
    position: Vector = _point(ZERO, "Position", "Where the field is")
    rotation: Vector = _angles(ZERO, "Turns it about X, then Y, then Z")
    enabled: bool = setting(True, "Enabled", "Whether the field acts")
    strength: float = _number(
        1.0, "Strength", "The acceleration; for a vortex, at 1 m from its axis", -1e6, unit="m/s²"
    )
    flow: float = _number(0.0, "Flow", "Drag, by which a wind has the speed strength ÷ flow", unit="1/s")
    noise: float = _number(0.0, "Noise", "How much the strength varies over time", unit="m/s²")
    seed: int = setting(1, "Seed", "Chooses the noise and the turbulence", minimum=0, maximum=1_000_000)
    size: float = _number(1.0, "Size", "Turbulence only: the size of its swirls", 1e-6, unit="m")
    use_global_coords: bool = setting(False, "Global", "Turbulence only: its pattern does not move with the field")
    linear_drag: float = _number(0.0, "Linear", "Drag only: the part that goes with the speed", unit="1/s")
    quadratic_drag: float = _number(0.0, "Quadratic", "Drag only: the part that goes with its square", unit="1/m")
    falloff: Literal["sphere", "tube", "cone"] = _method(
        "Falloff",
        "What the field weakens with",
        ("sphere", "Sphere", "The distance from its shape"),
        ("tube", "Tube", "The distance along its axis, and radially that from it"),
        ("cone", "Cone", "The distance along its axis, and radially the angle from it in degrees"),
    )
    z_direction: Literal["both", "positive", "negative"] = _method(
        "Z Direction",
        "The side on which it acts",
        ("both", "Both", "Both sides"),
        ("positive", "+Z", "Ahead of it"),
        ("negative", "-Z", "Behind it"),
    )
    power: float = _number(0.0, "Power", "Beyond Min Distance by d, the field is divided by (1 + d) to this power")
    min_distance: float = _number(0.0, "Min Distance", "Up to here it has its whole strength", unit="m")
    max_distance: float = _number(1e6, "Max Distance", "Beyond this it does nothing", unit="m")
    radial_power: float = _number(0.0, "Radial Power", "As Power, radially")
    radial_min: float = _number(0.0, "Radial Min", "As Min Distance, radially")
    radial_max: float = _number(1e6, "Radial Max", "As Max Distance, radially")
    unit: float = _number(1.0, "Unit", "The length that counts as 1 in the falloff and for a vortex", 1e-6, unit="m")
    keys: tuple[ForceKey, ...] = setting((), "Keys", "Values that change over time")


@dataclass(frozen=True, kw_only=True)
class Stroke(Table):
    """A push with the mouse, during one frame."""

    frame: int = setting(MISSING, "Frame", "It acts from this frame to the next", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    start: Vector = _point(MISSING, "Start", "Where it begins")
    end: Vector = _point(MISSING, "End", "Where it ends")
    radius: float = setting(MISSING, "Radius", "How far it reaches", unit="m", minimum=1e-6, maximum=MAX_LENGTH)
    velocity: Vector = _velocity(ZERO, "The velocity that it gives the fluid; with none it only adds dye")
    density: float = _amount(1.0, "Density", "The smoke or ink that it adds", 100.0)
    temperature: float = _amount(0.0, "Temperature", "The heat that it adds", 100.0)
    color: Vector = _amount((1.0, 1.0, 1.0), "Colour", "The dye's colour", 1.0)


def _gravity(default: Any, description: str) -> Any:
    return setting(default, "Gravity", description, unit="m/s²", minimum=-10_000.0, maximum=10_000.0)


@dataclass(frozen=True, kw_only=True)
class SceneKey(Table):
    frame: int = setting(MISSING, "Frame", "The frame of this key", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    gravity: Vector | None = _gravity(None, "The gravity at this frame")
    time_scale: float | None = setting(None, "Time Scale", "The time scale at this frame", minimum=0.001, maximum=100.0)


@dataclass(frozen=True, kw_only=True)
class Scene(Table):
    fps: float = setting(24.0, "Frame Rate", "Frames in a second of playback", minimum=0.01, maximum=100_000.0)
    frames: tuple[int, int] = setting(
        (1, 48), "Frames", "The first and last frame. The first shows time zero", minimum=-MAX_FRAME, maximum=MAX_FRAME
    )
    gravity: Vector = _gravity((0.0, 0.0, -STANDARD_GRAVITY), "Acceleration in world space")
    domain: Domain = setting(MISSING, "Domain", "The box in which the fluid is simulated")
    liquid: Liquid = setting(Liquid(), "Liquid", "How the liquid moves and looks", only="liquid")
    sph: Sph = setting(Sph(), "SPH", "The methods of the SPH solver", only="sph")
    gas: Gas = setting(Gas(), "Gas", "How smoke, fire and ink move", only="gas")
    output: Output = setting(Output(), "Output", "What is written for each frame")
    emitter: tuple[Emitter, ...] = setting((), "Emitters", "Objects that make fluid")
    collider: tuple[Collider, ...] = setting((), "Colliders", "Objects that block fluid")
    outflow: tuple[Outflow, ...] = setting((), "Outflows", "Objects that remove fluid")
    force: tuple[Force, ...] = setting((), "Forces", "Force fields")
    stroke: tuple[Stroke, ...] = setting((), "Strokes", "What live mode recorded")
    keys: tuple[SceneKey, ...] = setting((), "Keys", "Gravity and time scale over time")
