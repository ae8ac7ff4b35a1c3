"""Every setting, once: the panels, the scene file and the reference page all come from these classes.

Units are SI and Z is up. A .blend stores only what differs from a default, and a choice by its number, so neither
may change without a migration.
"""

from dataclasses import MISSING, Field, dataclass, field
from typing import Any, ClassVar, Literal

Vector = tuple[float, float, float]
ZERO: Vector = (0.0, 0.0, 0.0)

MAX_FRAME = 1_048_574
MAX_LENGTH = 1e7


@dataclass(frozen=True)
class Choice:
    value: str
    number: int
    label: str
    description: str


@dataclass(frozen=True)
class About:
    """What a person needs to know about a setting. The range holds for each component of a vector."""

    label: str
    description: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[Choice, ...] = ()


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
        Choice("closed", 0, "Closed", "Liquid stays in"),
        Choice("open", 1, "Open", "Liquid that reaches this side leaves the simulation"),
    )
    return setting("closed", label, f"The domain's {label} side", choices=choices)


@dataclass(frozen=True, kw_only=True)
class Table:
    """A table of the scene file."""

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid", "allow_inf_nan": False}


WallKind = Literal["closed", "open"]


@dataclass(frozen=True, kw_only=True)
class Walls(Table):
    x_min: WallKind = _wall("-X")
    x_max: WallKind = _wall("+X")
    y_min: WallKind = _wall("-Y")
    y_max: WallKind = _wall("+Y")
    z_min: WallKind = _wall("-Z")
    z_max: WallKind = _wall("+Z")


@dataclass(frozen=True, kw_only=True)
class Domain(Table):
    solver: Literal["flip"] = setting(
        "flip",
        "Solver",
        "How the fluid is simulated",
        choices=(Choice("flip", 0, "Liquid (FLIP)", "Particles on a grid: pools, pours and splashes"),),
    )
    min: Vector = _point(MISSING, "Minimum", "The lowest corner, before rotation")
    max: Vector = _point(MISSING, "Maximum", "The highest corner, before rotation")
    rotation: Vector = _angles(ZERO, "Turns the domain about its centre: about X, then Y, then Z")
    resolution: int = setting(64, "Resolution", "Cells along the longest side", minimum=8, maximum=2048)
    time_scale: float = setting(
        1.0, "Time Scale", "Simulated seconds in each second of playback", minimum=0.001, maximum=100.0
    )
    device: Literal["auto", "cpu", "cuda", "metal", "vulkan", "amdgpu"] = setting(
        "auto",
        "Device",
        "What the solver runs on. A device chosen by name is never swapped for another",
        choices=(
            Choice("auto", 0, "Auto", "The best GPU that works, or else the CPU"),
            Choice("cpu", 1, "CPU", "All processor cores"),
            Choice("cuda", 2, "CUDA", "An NVIDIA GPU"),
            Choice("metal", 3, "Metal", "An Apple GPU"),
            Choice("vulkan", 4, "Vulkan", "Any GPU with a Vulkan driver"),
            Choice("amdgpu", 5, "AMD", "An AMD GPU with ROCm, on Linux"),
        ),
    )
    walls: Walls = setting(Walls(), "Walls", "Which sides of the domain are closed")


@dataclass(frozen=True, kw_only=True)
class Liquid(Table):
    smoothing: float = setting(
        1.0, "Smoothing", "How much the surface is smoothed. Drops and sheets keep their size", minimum=0.0, maximum=5.0
    )
    transfer: Literal["flip", "apic"] = setting(
        "flip",
        "Motion",
        "How particles take their velocity from the grid",
        choices=(
            Choice("flip", 0, "Splashy (FLIP)", "Lively, with fine spray"),
            Choice("apic", 1, "Swirly (APIC)", "Smoother sheets and longer-lived eddies; takes more time and memory"),
        ),
    )


@dataclass(frozen=True, kw_only=True)
class Output(Table):
    particles: bool = setting(False, "Save Particles", "Also write the liquid's particles for each frame")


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
        "How the emitter makes liquid",
        choices=(
            Choice("fill", 0, "Fill", "Fills the shape once, when it is first enabled"),
            Choice("inflow", 1, "Inflow", "Pours for as long as it is enabled: its cross-section times its speed"),
        ),
    )
    velocity: Vector = _velocity(
        ZERO,
        "The new liquid's velocity, in world space. An inflow that never has one pours under its own weight, "
        "or along its normal if it is flat",
    )
    inherit_velocity: float = setting(
        1.0, "Inherit Velocity", "How much of the object's own motion new liquid takes along", minimum=0.0, maximum=1.0
    )
    keys: tuple[EmitterKey, ...] = setting((), "Keys", "Values that change over time")


@dataclass(frozen=True, kw_only=True)
class Collider(SceneObject):
    interior: Literal["auto", "solid", "container"] = setting(
        "auto",
        "Interior",
        "What is inside a closed mesh. Its surface blocks liquid from both sides either way",
        choices=(
            Choice("auto", 0, "Auto", "Solid, unless it encloses an emitter at the start"),
            Choice("solid", 1, "Solid", "No liquid can be inside"),
            Choice("container", 2, "Container", "Hollow: liquid can be inside"),
        ),
    )


@dataclass(frozen=True, kw_only=True)
class Outflow(SceneObject):
    """Removes the liquid that enters it."""


@dataclass(frozen=True, kw_only=True)
class Scene(Table):
    fps: float = setting(24.0, "Frame Rate", "Frames in a second of playback", minimum=0.01, maximum=100_000.0)
    frames: tuple[int, int] = setting(
        (1, 48), "Frames", "The first and last frame. The first shows time zero", minimum=-MAX_FRAME, maximum=MAX_FRAME
    )
    gravity: Vector = setting(
        (0.0, 0.0, -9.81), "Gravity", "Acceleration in world space", unit="m/s²", minimum=-10_000.0, maximum=10_000.0
    )
    domain: Domain = setting(MISSING, "Domain", "The box in which the fluid is simulated")
    liquid: Liquid = setting(Liquid(), "Liquid", "How the liquid moves and looks")
    output: Output = setting(Output(), "Output", "What is written besides the surface")
    emitter: tuple[Emitter, ...] = setting((), "Emitters", "Objects that make liquid")
    collider: tuple[Collider, ...] = setting((), "Colliders", "Objects that block liquid")
    outflow: tuple[Outflow, ...] = setting((), "Outflows", "Objects that remove liquid")
