"""The settings of what acts on the fluid: emitters, colliders, guides, forces and the like. See settings.py."""

from dataclasses import MISSING, dataclass
from typing import Any, Literal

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
from .substance import ROOM_TEMPERATURE, OwnLiquid, of_heat

OF_BURSTS = "burst_size", "burst_direction", "burst_seed", "spikes", "shock_ring", "trails"

NATURAL_FRICTION = 0.5


@dataclass(frozen=True, kw_only=True)
class Box(Table):
    min: Vector = point(MISSING, "Minimum", "The lowest corner")
    max: Vector = point(MISSING, "Maximum", "The highest corner. A box with no thickness is a flat sheet")


@dataclass(frozen=True, kw_only=True)
class Sphere(Table):
    center: Vector = point(MISSING, "Center", "The middle of the sphere")
    radius: float = setting(MISSING, "Radius", "The sphere's radius", unit="m", minimum=1e-6, maximum=MAX_LENGTH)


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
    rotation: Vector = angles(ZERO, "Then turns it about that point: about X, then Y, then Z", keyable=True)
    position: Vector = point(ZERO, "Position", "Then moves it by this much", keyable=True)
    enabled: bool = setting(True, "Enabled", "Whether the object acts on the fluid", keyable=True)
    keys: tuple[Any, ...] = keys()


def _of_points(label: str, only: str) -> Any:
    description = f"The name of an attribute of the points, which each takes in place of {label}"
    return setting("", f"{label} Attribute", description, only=only, advanced=True)


@keyed
@dataclass(frozen=True, kw_only=True)
class Emitter(SceneObject):
    mode: Literal["fill", "inflow", "keep", "burst"] = setting(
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
            Choice("keep", 2, "Keep Full", "Refills the shape wherever liquid has left it, as it moves", only="liquid"),
            Choice("burst", 3, "Burst", "Goes off like a charge, whenever it becomes enabled", only="gas"),
        ),
    )
    points: str | None = setting(
        None, "Points", "A PLY file of points as the shape, or a sequence of them with # for the frame's number"
    )
    velocity: Vector = velocity_setting(
        ZERO,
        "The new fluid's velocity. A liquid inflow that never has one pours under its own weight, "
        "or along its normals if it is flat. With no gravity either, it leaves a still trail",
        keyable=True,
    )
    velocity_space: Literal["world", "local"] = setting(
        "world",
        "Velocity Space",
        "The axes of the Velocity",
        choices=(
            Choice("world", 0, "World", "The same direction, however the object turns"),
            Choice("local", 1, "Local", "The object's own axes, as for a hose that is swung about"),
        ),
    )
    normal_speed: float = setting(
        0.0,
        "Normal Speed",
        "An inflow's speed outwards from its faces, besides its Velocity",
        unit="m/s",
        minimum=0.0,
        maximum=1000.0,
        keyable=True,
    )
    spread: float = setting(
        0.0, "Spread", "How far the new fluid's direction scatters", unit="°", minimum=0.0, maximum=180.0, keyable=True
    )
    rate: float = setting(
        0.0,
        "Rate",
        "What an inflow pours, unless this is always 0. It then sets the speed, and the other settings the direction",
        unit="L/s",
        minimum=0.0,
        maximum=1e12,
        only="liquid",
        keyable=True,
    )
    weight: str = setting(
        "", "Weight", "The name of a vertex group or attribute, from 0 to 1, that scales the emission"
    )
    inherit_velocity: float = setting(
        1.0,
        "Inherit Velocity",
        "How much of the object's own motion new fluid takes along",
        minimum=0.0,
        maximum=1.0,
        keyable=True,
    )
    liquid: OwnLiquid | None = setting(
        None, "Own Liquid", "What its liquid has in place of the domain's settings", only="liquid"
    )
    density: float = amount(1.0, "Density", "How thick the smoke or ink is", 100.0)
    temperature: float = amount(1.0, "Temperature", "How hot the gas is. A flame has 1", 100.0)
    fuel: float = amount(0.0, "Fuel", "What burns. With 1, flames reach the domain's Flame Height", 10.0)
    burst_size: float = amount(
        0.0, "Burst Size", "How wide the blast gets. 0 takes four times the shape", MAX_LENGTH, unit="m", keyable=False
    )
    burst_direction: Vector = amount(
        (0.0, 0.0, 1.0),
        "Direction",
        "Where a burst goes. With none it goes all round",
        1e3,
        minimum=-1e3,
        keyable=False,
    )
    burst_seed: int = amount(0, "Burst Seed", "Each number gives other spikes and trails", 1_000_000, keyable=False)
    spikes: int = amount(48, "Spikes", "How many jets a burst throws out", 1000, keyable=False)
    shock_ring: float = amount(
        0.0, "Shock Ring", "The density of a ring of dust that runs out across its Direction", 100.0, keyable=False
    )
    trails: int = amount(0, "Trails", "How many pieces of debris fly off, and leave smoke", 1000, keyable=False)
    burn_time: float = amount(
        0.0,
        "Burn Time",
        "How long each part of an inflow with fuel burns. With 0 it never goes out",
        100_000.0,
        unit="s",
        keyable=False,
        advanced=True,
    )
    color: Vector = amount((1.0, 1.0, 1.0), "Colour", "The fluid's colour, in linear RGB. Colours mix", 1.0, only="")
    hue_range: float = amount(
        0.0,
        "Hue Range",
        "How far the colour's hue swings each way; at 0.5 it goes right round",
        0.5,
        advanced=True,
        only="",
    )
    hue_period: float = amount(
        4.0,
        "Hue Period",
        "The time of one swing of the hue",
        10_000.0,
        minimum=0.01,
        unit="s",
        advanced=True,
        only="",
        keyable=False,
    )
    noise: float = amount(0.5, "Noise", "How uneven the emission is", 2.0, advanced=True)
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
    color_attribute: str = _of_points("Colour", "")
    density_attribute: str = _of_points("Density", "gas")
    temperature_attribute: str = _of_points("Temperature", "gas")
    fuel_attribute: str = _of_points("Fuel", "gas")
    keys: tuple[Any, ...] = keys()


@keyed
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
        keyable=True,
    )
    wetted: bool = setting(True, "Wetted", "A thick liquid leaves a coat on it", only="flip", advanced=True)
    wet_map: bool = setting(
        False, "Wet Map", "Record where the liquid has touched it, for its material", only="liquid", advanced=True
    )
    drying_time: float = setting(
        30.0,
        "Drying Time",
        "In this time its wet map fades to about a third",
        unit="s",
        minimum=0.01,
        maximum=1e6,
        only="liquid",
        advanced=True,
    )
    floating: bool = setting(
        False, "Floating", "From where it is on the first frame, the liquid and gravity move it", only="liquid"
    )
    driven: bool = setting(
        False,
        "Driven",
        "A floating object keeps to its animated course and heading. It heaves, pitches and rolls, but stays upright",
        only="liquid",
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
    temperature: float = of_heat(ROOM_TEMPERATURE, "Temperature", "That to which it warms or cools the liquid")
    heat_contact: float = of_heat(1.0, "Heat Contact", "How well heat passes. At 0 it insulates", "", maximum=1.0)
    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Outflow(SceneObject):
    """Removes the fluid that enters it."""

    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Region(SceneObject):
    """Does nothing by itself. A force can be limited to its inside, and the domain can follow it."""

    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Guide(SceneObject):
    """A curve has `points` or a recording in place of a shape."""

    type: Literal["curve", "shape"] = setting(
        "curve",
        "Type",
        "What the guide does",
        choices=(
            Choice("curve", 0, "Curve", "Carries fluid along a line, against gravity"),
            Choice("shape", 1, "Shape", "Draws fluid into the shape, and holds it there"),
        ),
    )
    points: tuple[Vector, ...] = point((), "Points", "Curve only: straight lines join them")
    radii: tuple[float, ...] = setting(
        (), "Radii", "Curve only: for each point, a factor on the Radius", minimum=0.0, maximum=1e6
    )
    tilts: tuple[float, ...] = setting(
        (), "Tilts", "Curve only: for each point, how far the tube is twisted", unit="°", minimum=-1e7, maximum=1e7
    )
    closed: bool = setting(False, "Closed", "Curve only: the last point leads to the first")
    strength: float = number(
        1.0, "Strength", "How firmly the fluid is held. Below 1 it sags, and at 0 it falls", maximum=10.0
    )
    speed: float = number(
        0.0,
        "Speed",
        "How fast fluid goes. 0 takes a curve's length in 2 seconds, or a shape's width in 0.7",
        unit="m/s",
        maximum=1000.0,
    )
    radius: float = number(0.1, "Radius", "Curve only: that of the tube in which the fluid is kept", 1e-6, unit="m")
    flatness: float = number(
        0.0, "Flatness", "Curve only: squeezes the tube into a ribbon, which turns with the curve's tilt", maximum=0.95
    )
    spin: float = number(
        0.0, "Spin", "Curve only: how fast the fluid turns round the line", -100.0, unit="turns/s", maximum=100.0
    )
    release: bool = setting(True, "Release", "Curve only: fluid is let go at the end. Otherwise it gathers there")
    ripples: float = number(
        0.3, "Ripples", "Shape only: how much the surface is kept moving", maximum=5.0, only="liquid"
    )
    reach: float = number(
        0.0,
        "Reach",
        "From how far outside fluid is drawn in. 0 takes a curve's Radius, and for a shape any distance",
        unit="m",
    )
    keys: tuple[Any, ...] = keys()


@keyed
@dataclass(frozen=True, kw_only=True)
class Force(Table):
    """A force field as Blender has them. Its axis is its own Z."""

    name: str = setting("", "Name", "What messages call the field")
    type: Literal["wind", "force", "vortex", "turbulence", "drag"] = method(
        "Type",
        "What the field does",
        ("wind", "Wind", "Pushes along its axis"),
        ("force", "Force", "Pushes away from its shape, or pulls with a negative strength"),
        ("vortex", "Vortex", "Drives round its axis"),
        ("turbulence", "Turbulence", "Pushes in directions that vary from place to place"),
        ("drag", "Drag", "Slows the fluid"),
    )
    shape: Literal["point", "line", "plane"] = method(
        "Shape",
        "What distances are measured from",
        ("point", "Point", "Its position"),
        ("line", "Line", "Its axis"),
        ("plane", "Plane", "The plane across its axis; for a vortex, the axis"),
    )
    position: Vector = point(ZERO, "Position", "Where the field is", keyable=True)
    rotation: Vector = angles(ZERO, "Turns it about X, then Y, then Z", keyable=True)
    enabled: bool = setting(True, "Enabled", "Whether the field acts", keyable=True)
    strength: float = number(1.0, "Strength", "The acceleration; for a vortex, at 1 m from its axis", -1e6, unit="m/s²")
    flow: float = number(0.0, "Flow", "Drag, by which a wind has the speed strength ÷ flow", unit="1/s")
    noise: float = number(0.0, "Noise", "How much the strength varies over time", unit="m/s²")
    seed: int = setting(1, "Seed", "Chooses the noise and the turbulence", minimum=0, maximum=1_000_000)
    size: float = number(1.0, "Size", "Turbulence only: the size of its swirls", 1e-6, unit="m")
    use_global_coords: bool = setting(False, "Global", "Turbulence only: its pattern does not move with the field")
    linear_drag: float = number(0.0, "Linear", "Drag only: the part that goes with the speed", unit="1/s")
    quadratic_drag: float = number(0.0, "Quadratic", "Drag only: the part that goes with its square", unit="1/m")
    falloff: Literal["sphere", "tube", "cone"] = method(
        "Falloff",
        "What the field weakens with",
        ("sphere", "Sphere", "The distance from its shape"),
        ("tube", "Tube", "The distance along its axis, and radially that from it"),
        ("cone", "Cone", "The distance along its axis, and radially the angle from it in degrees"),
    )
    z_direction: Literal["both", "positive", "negative"] = method(
        "Z Direction",
        "The side on which it acts",
        ("both", "Both", "Both sides"),
        ("positive", "+Z", "Ahead of it"),
        ("negative", "-Z", "Behind it"),
    )
    power: float = number(0.0, "Power", "Beyond Min Distance by d, the field is divided by (1 + d) to this power")
    min_distance: float = number(0.0, "Min Distance", "Up to here it has its whole strength", unit="m")
    max_distance: float = number(1e6, "Max Distance", "Beyond this it does nothing", unit="m")
    radial_power: float = number(0.0, "Radial Power", "As Power, radially")
    radial_min: float = number(0.0, "Radial Min", "As Min Distance, radially")
    radial_max: float = number(1e6, "Radial Max", "As Max Distance, radially")
    inside: str = setting("", "Inside", "The name of a region, outside which the field does nothing")
    unit: float = number(
        1.0, "Unit", "The length that counts as 1 in the falloff and for a vortex", 1e-6, unit="m", keyable=False
    )
    keys: tuple[Any, ...] = keys()


@dataclass(frozen=True, kw_only=True)
class Stroke(Table):
    """A push with the mouse, during one frame."""

    frame: int = setting(MISSING, "Frame", "It acts from this frame to the next", minimum=-MAX_FRAME, maximum=MAX_FRAME)
    start: Vector = point(MISSING, "Start", "Where it begins")
    end: Vector = point(MISSING, "End", "Where it ends")
    radius: float = setting(MISSING, "Radius", "How far it reaches", unit="m", minimum=1e-6, maximum=MAX_LENGTH)
    velocity: Vector = velocity_setting(ZERO, "The velocity that it gives the fluid; with none it only adds dye")
    density: float = amount(1.0, "Density", "The smoke or ink that it adds", 100.0, keyable=False)
    temperature: float = amount(0.0, "Temperature", "The heat that it adds", 100.0, keyable=False)
    color: Vector = amount((1.0, 1.0, 1.0), "Colour", "The dye's colour", 1.0, keyable=False)
