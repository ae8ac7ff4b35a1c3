"""`obj.spindrift`: an object's role and the settings of each role."""

from dataclasses import fields
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    BoolVectorProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ...solver.scene import schema, settings
from ...solver.scene.substance import OwnLiquid
from ..bakes import status, store
from ..bakes.old_bakes import OldBake
from ..bakes.old_bakes import find as find_old_bakes
from ..common import compat
from ..live.properties import SpindriftLive
from ..model import members
from ..model.tables import make_properties, make_property, tag_owner
from ..playback import player, result
from ..presets import materials

ROLES = (
    ("NONE", "None", "Takes no part in the simulation", "X", 0),
    ("DOMAIN", "Domain", "The box in which the fluid is simulated", "MOD_FLUID", 1),
    ("EMITTER", "Emitter", "Makes liquid, smoke, fire or ink", "MOD_FLUIDSIM", 2),
    ("COLLIDER", "Collider", "Blocks fluid", "MOD_PHYSICS", 3),
    ("OUTFLOW", "Outflow", "Removes the fluid that enters it", "FORCE_VORTEX", 4),
    ("GUIDE", "Guide", "A curve that carries fluid along, or a shape that draws it in", "FORCE_CURVE", 5),
    ("REGION", "Region", "Force fields can be limited to its inside", "SHADING_BBOX", 6),
)

# Cycles draws wireframe objects solid in the viewport unless they are also hidden from rays.
_UNSEEN = {
    "hide_render": True,
    **{f"visible_{ray}": False for ray in ("camera", "diffuse", "glossy", "transmission", "volume_scatter", "shadow")},
}


def _group(table: Any, **more: Any) -> type:
    name = f"Spindrift{table.__name__}"
    return type(name, (bpy.types.PropertyGroup,), {"__annotations__": make_properties(table) | more})


def _own_material_changed(_emitter: Any, context: bpy.types.Context) -> None:
    for domain in members.with_role(context.view_layer, "DOMAIN"):
        store.show_parts(domain)


_GROUPS = {
    table: _group(table)
    for table in (
        settings.Walls,
        settings.Liquid,
        settings.Sea,
        settings.Sph,
        settings.Gas,
        settings.Output,
        OwnLiquid,
        settings.Collider,
        settings.Outflow,
        settings.Guide,
        settings.Region,
        settings.Tracers,
    )
}
_GROUPS[settings.Emitter] = _group(
    settings.Emitter,
    liquid=PointerProperty(type=_GROUPS[OwnLiquid]),
    use_liquid=BoolProperty(
        name="Own Liquid", description="Give another liquid than the domain's", update=tag_owner, options=set()
    ),
    liquid_material=PointerProperty(
        type=bpy.types.Material,
        name="Material",
        description="That of its own liquid. With none it has the domain's",
        update=_own_material_changed,
    ),
    liquid_label=StringProperty(options={"HIDDEN"}),
)


def _frame_property(name: str, label: str, description: str) -> Any:
    """A frame that follows the scene's until it is set."""

    def read(domain: Any) -> int:
        return getattr(bpy.context.scene, name) if domain.use_scene_frames else getattr(domain, f"own_{name}")

    def write(domain: Any, frame: int) -> None:
        if domain.use_scene_frames:
            domain.own_frame_start, domain.own_frame_end = domain.frame_start, domain.frame_end
            domain.use_scene_frames = False
        setattr(domain, f"own_{name}", frame)

    limit = schema.MAX_FRAME
    return IntProperty(name=label, description=description, min=-limit, max=limit, get=read, set=write, options=set())


def _bake_directory(domain: Any) -> str:
    return str(player.folder_of(result.own_tree(domain.id_data)) or "")


def _bake_status(domain: Any) -> status.BakeStatus:
    """A script may have changed the scene since Blender last reported an update."""
    bpy.context.view_layer.update()
    status.forget()
    return status.of_bake(bpy.context, domain.id_data)


def _display_changed(domain: Any, _context: bpy.types.Context) -> None:
    if domain.display == "PARTICLES" and not domain.output.particles:
        domain.output.particles = True
    store.show_parts(domain.id_data)


def _use_cell_size(domain: Any, used: bool) -> None:
    """The cells keep the size that they have."""
    longest = max(domain.id_data.dimensions) * members.metres_per_unit(bpy.context.scene)
    if used:
        domain.cell_size = domain.cell_size or longest / domain.resolution
    elif domain.cell_size:
        domain.resolution, domain.cell_size = min(round(longest / domain.cell_size), settings.MAX_RESOLUTION), 0.0


def _switch(label: str, description: str) -> Any:
    def changed(domain: Any, _context: bpy.types.Context) -> None:
        store.show_parts(domain.id_data)

    return BoolProperty(name=label, description=description, default=True, update=changed, options=set())


def _count(label: str, description: str, least: int = 0) -> Any:
    return IntProperty(name=label, description=description, min=least, max=schema.MAX_FRAME, options=set())


class SpindriftDomain(bpy.types.PropertyGroup):
    __annotations__ = {
        **make_properties(settings.Domain),
        "walls": PointerProperty(type=_GROUPS[settings.Walls]),
        "liquid": PointerProperty(type=_GROUPS[settings.Liquid]),
        "sea": PointerProperty(type=_GROUPS[settings.Sea]),
        "use_sea": BoolProperty(
            name="Sea", description="Make the domain a window on endless water", update=tag_owner, options=set()
        ),
        "sph": PointerProperty(type=_GROUPS[settings.Sph]),
        "gas": PointerProperty(type=_GROUPS[settings.Gas]),
        "tracers": PointerProperty(type=_GROUPS[settings.Tracers]),
        "tracer_look": EnumProperty(
            name="Look",
            description="The tracers' material",
            items=[(name.upper(), name, "") for name in ("Auto", *materials.TRACER_LOOKS)],
            update=lambda domain, _: result.assign_tracer_material(domain.id_data),
            options=set(),
        ),
        "follow": PointerProperty(
            type=bpy.types.Object,
            name="Follow",
            description="The box moves with this object, without turning. Fluid keeps its place in the world",
            update=tag_owner,
        ),
        "retime_speed": FloatProperty(
            name="Speed",
            description="How fast Retime plays the bake. 0 holds it, and below 0 it goes back. Key it for a ramp",
            default=1.0,
            min=-1000.0,
            max=1000.0,
            soft_min=-4.0,
            soft_max=4.0,
        ),
        "retime_offset": _count("Offset", "The frames by which the retimed bake begins later", -schema.MAX_FRAME),
        "retime_start": _count(
            "Begin With",
            "The simulated frame that Retime begins with, or holds. 0 takes the first, and for going back the last",
            -schema.MAX_FRAME,
        ),
        "loop_length": _count("Loop Length", "The frames of one round, which is taken from the bake's end. 0 chooses"),
        "loop_overlap": _count("Overlap", "The frames over which the loop's end fades into its beginning. 0 chooses"),
        "output": PointerProperty(type=_GROUPS[settings.Output]),
        "live": PointerProperty(type=SpindriftLive),
        "frame_start": _frame_property("frame_start", "Frame Start", "The first frame, which shows time zero"),
        "frame_end": _frame_property("frame_end", "End", "The last frame to bake"),
        "own_frame_start": IntProperty(default=1, options={"HIDDEN"}),
        "own_frame_end": IntProperty(default=250, options={"HIDDEN"}),
        # After the frames, since an override restores values in this order, and setting a frame unticks this.
        "use_scene_frames": BoolProperty(
            name="Scene Frames", description="Bake the scene's frame range", default=True, options=set()
        ),
        "use_cell_size": BoolProperty(
            name="Use Cell Size",
            description="Give the cells' size in place of their number, so that the box can change and keep its detail",
            get=lambda domain: domain.cell_size > 0,
            set=_use_cell_size,
            options=set(),
        ),
        "use_scene_gravity": BoolProperty(
            name="Scene Gravity",
            description="Use the scene's gravity, read as m/s² whatever the unit scale",
            update=tag_owner,
            default=True,
            options=set(),
        ),
        "gravity": make_property(next(setting for setting in fields(settings.Scene) if setting.name == "gravity")),
        "collection": PointerProperty(
            type=bpy.types.Collection,
            name="Limit To",
            description="Use only the emitters, colliders, outflows and force fields in this collection",
            update=tag_owner,
        ),
        "cache_directory": StringProperty(
            name="Cache Folder",
            description="Where bakes go. Each bake gets a new folder in it",
            default="//spindrift_cache",
            subtype="DIR_PATH",
            options=compat.PATH_OPTIONS,
        ),
        "bake_directory": StringProperty(
            name="Bake Folder", description="The folder of the current bake", get=_bake_directory, options=set()
        ),
        "display": EnumProperty(
            name="Show",
            description="How the liquid appears, in the viewport and in renders",
            items=(
                ("SURFACE", "Surface", "A closed mesh", 0),
                ("PARTICLES", "Particles", "A point cloud. The bake must save its particles", 1),
            ),
            update=_display_changed,
            options=set(),
        ),
        "use_light_mesh": _switch(
            "Light Mesh in Viewport", "Scrub a coarser surface. Renders and exports use the full one"
        ),
        "show_boundary": _switch("Boundary Particles", "Show in the viewport how the solver sees the colliders"),
        "preset_label": StringProperty(options={"HIDDEN"}),
        "liquid_label": StringProperty(options={"HIDDEN"}),
        "liquid_material": PointerProperty(type=bpy.types.Material, options={"HIDDEN"}),
        "gas_material": PointerProperty(type=bpy.types.Material, options={"HIDDEN"}),
        "gas_width": FloatProperty(options={"HIDDEN"}),
        # A duplicate of the domain inherits these pointers: read them through the module `result`.
        **{name: PointerProperty(type=bpy.types.Object, options={"HIDDEN"}) for name in result.ALL_POINTERS},
        "playback_tree": PointerProperty(type=bpy.types.NodeTree, options={"HIDDEN"}),
    }

    @property
    def result(self) -> bpy.types.Object | None:
        """The object that shows the bake."""
        return result.own_cloud(self.id_data, "particles") or result.own_object(self.id_data)

    @property
    def whitewater(self) -> bpy.types.Object | None:
        """The object that shows the bake's whitewater."""
        return result.own_cloud(self.id_data, "whitewater")

    @property
    def tracer_points(self) -> bpy.types.Object | None:
        """The object that shows the bake's tracers."""
        return result.own_cloud(self.id_data, "tracers")

    @property
    def warnings(self) -> list[str]:
        """Those of the current bake."""
        return list(dict.fromkeys(_bake_status(self).warnings))

    @property
    def is_outdated(self) -> bool:
        """Whether the scene has changed since the current bake."""
        return _bake_status(self).is_outdated

    @property
    def old_bakes(self) -> list[OldBake]:
        """The bakes on disk that no domain of this file shows, the newest first."""
        return find_old_bakes()


def _role_changed(spindrift: Any, context: bpy.types.Context) -> None:
    """Keep helpers out of the picture, and give an object its looks back when it stops being one."""
    tag_owner(spindrift, context)
    obj = spindrift.id_data
    if spindrift.role == "GUIDE" and not spindrift.guide.is_property_set("type"):
        spindrift.guide.type = "CURVE" if obj.type in members.CURVE_TYPES else "SHAPE"
    is_helper = spindrift.role not in ("NONE", "COLLIDER")
    if is_helper and not spindrift.former_display:
        spindrift.former_display = obj.display_type
        spindrift.former_visibility = [getattr(obj, name) for name in _UNSEEN]
        looks = {"display_type": "WIRE", **_UNSEEN}
    elif not is_helper and spindrift.former_display:
        looks = {
            "display_type": spindrift.former_display,
            **dict(zip(_UNSEEN, spindrift.former_visibility, strict=True)),
        }
        spindrift.former_display = ""
    else:
        return
    for name, value in looks.items():
        setattr(obj, name, value)


def _inside_changed(spindrift: Any, context: bpy.types.Context) -> None:
    tag_owner(spindrift, context)
    if spindrift.inside and spindrift.inside.spindrift.role == "NONE":
        spindrift.inside.spindrift.role = "REGION"


class SpindriftObject(bpy.types.PropertyGroup):
    __annotations__ = {
        "role": EnumProperty(
            name="Role",
            description="What the object does in the simulation",
            items=ROLES,
            update=_role_changed,
            options=set(),
        ),
        "domain": PointerProperty(type=SpindriftDomain),
        "emitter": PointerProperty(type=_GROUPS[settings.Emitter]),
        "collider": PointerProperty(type=_GROUPS[settings.Collider]),
        "outflow": PointerProperty(type=_GROUPS[settings.Outflow]),
        "guide": PointerProperty(type=_GROUPS[settings.Guide]),
        "region": PointerProperty(type=_GROUPS[settings.Region]),
        "inside": PointerProperty(
            type=bpy.types.Object,
            name="Only Inside",
            description="The force field acts on the fluid only inside this mesh, which gets the role Region",
            poll=lambda _, obj: (
                obj.spindrift.role in ("NONE", "REGION") and obj.type not in ("EMPTY", "CAMERA", "LIGHT")
            ),
            update=_inside_changed,
        ),
        "former_display": StringProperty(options={"HIDDEN"}),
        "former_visibility": BoolVectorProperty(size=len(_UNSEEN), options={"HIDDEN"}),
    }


def _overridable(group: Any) -> type:
    """A library override lets the artist change, and keeps in the file, only the properties that say so."""
    for name, made in group.__annotations__.items():
        group.__annotations__[name] = made.function(**made.keywords, override={"LIBRARY_OVERRIDABLE"})
    return group


CLASSES = tuple(map(_overridable, (*_GROUPS.values(), SpindriftLive, SpindriftDomain, SpindriftObject)))
