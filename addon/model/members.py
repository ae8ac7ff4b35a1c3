"""Which objects take part in a bake, and the scene's settings as the solver wants them."""

from typing import Any

import bpy

from ...solver.scene import settings
from ..playback import result
from .tables import read_table, rounded

TABLES = {
    "EMITTER": settings.Emitter,
    "COLLIDER": settings.Collider,
    "OUTFLOW": settings.Outflow,
    "GUIDE": settings.Guide,
    "REGION": settings.Region,
}
CURVE_TYPES = ("CURVE", "CURVES")
OF_KIND = {"liquid": settings.Liquid, "sph": settings.Sph, "gas": settings.Gas, "tracers": settings.Tracers}

SOURCE = "spindrift_source"
"""The custom property by which a stand-in names the object that it stands for."""

Path = tuple[bpy.types.Object, ...]
"""The way to an object in a collection instance: each instancer from the outside in, and then the object."""


def with_sets(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """A scene, its background scene, and so on."""
    return [scene, *(with_sets(scene.background_set) if scene.background_set else ())]


def everything(view_layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    """The objects of a view layer and of its background scenes, each of which shows its first layer that renders."""
    layers = [view_layer]
    for scene in with_sets(view_layer.id_data)[1:]:
        layers.append(next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0]))
    return list(dict.fromkeys(obj for layer in layers for obj in layer.objects if obj))


def with_role(view_layer: bpy.types.ViewLayer, *roles: str) -> list[bpy.types.Object]:
    """Hidden objects count. Those in excluded collections do not."""
    return sorted((obj for obj in view_layer.objects if obj and obj.spindrift.role in roles), key=lambda obj: obj.name)


def members(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[bpy.types.Object]:
    """The objects with a role that may act in a domain. Where fills overlap the first is taken, so those with their own
    liquid come first."""
    found = (obj for obj in everything(view_layer) if obj.spindrift.role in TABLES)
    return allowed(domain, sorted(found, key=lambda obj: (not has_own_liquid(obj), obj.name)))


def has_own_liquid(obj: bpy.types.Object) -> bool:
    return obj.spindrift.role == "EMITTER" and role_settings(obj).use_liquid


def instanced(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[Path]:
    """The objects with a role in collection instances that may act in a domain."""
    known: dict[bpy.types.Collection, list[Path]] = {}
    instancers = allowed(domain, [obj for obj in everything(view_layer) if obj.instance_type == "COLLECTION"])
    return sorted(((obj, *path) for obj in instancers for path in roles_in(obj, known)), key=name_of)


def paths(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[Path]:
    """To all that may act in a domain, instanced or not."""
    return [*((obj,) for obj in members(view_layer, domain)), *instanced(view_layer, domain)]


def roles_in(instancer: bpy.types.Object, known: dict[bpy.types.Collection, list[Path]] | None = None) -> list[Path]:
    """The paths from an instancer's collection. A floating instance is one body, and has none."""
    collection = instancer.instance_collection if instancer.instance_type == "COLLECTION" else None
    if collection is None or is_floating(instancer):
        return []
    known = {} if known is None else known
    if collection not in known:
        known[collection], objects = [], list(collection.all_objects)
        own = [(obj,) for obj in objects if obj.spindrift.role in TABLES]
        known[collection] = [*own, *((obj, *path) for obj in objects for path in roles_in(obj, known))]
    return known[collection]


def name_of(path: Path) -> str:
    return " in ".join(obj.name for obj in reversed(path))


def source_of(obj: bpy.types.Object) -> bpy.types.Object:
    """The object itself, unless it is a stand-in."""
    return obj.get(SOURCE, obj)


def force_fields(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[bpy.types.Object]:
    found = (obj for obj in view_layer.objects if obj and obj.field and obj.field.type != "NONE")
    return allowed(domain, sorted(found, key=lambda obj: obj.name))


def allowed(domain: bpy.types.Object, objects: list[bpy.types.Object]) -> list[bpy.types.Object]:
    limit = domain.spindrift.domain.collection
    within = set(limit.all_objects if limit else objects)
    return [obj for obj in objects if obj in within and result.domain_of(obj) != domain]


def is_floating(obj: bpy.types.Object) -> bool:
    return obj.spindrift.role == "COLLIDER" and obj.spindrift.collider.floating


def is_curve_guide(obj: bpy.types.Object) -> bool:
    return obj.spindrift.role == "GUIDE" and role_settings(obj).type == "CURVE"


def fluid(domain: bpy.types.Object) -> str:
    return "gas" if domain.spindrift.domain.solver == "GAS" else "liquid"


def has_sea(domain: bpy.types.Object) -> bool:
    return domain.spindrift.domain.use_sea and domain.spindrift.domain.solver == "FLIP"


def kinds(domain: bpy.types.Object) -> tuple[str, str]:
    """The values of `About.only` that apply to a domain."""
    return fluid(domain), domain.spindrift.domain.solver.lower()


def fluid_tables(domain: bpy.types.Object) -> dict[str, dict[str, Any]]:
    """Those of the tables that can have keys that a domain's solver uses."""
    options, used = domain.spindrift.domain, kinds(domain)
    tables = {
        name: read_table(getattr(options, name), table, *used)
        for name, table in OF_KIND.items()
        if name in (*used, "tracers")
    }
    if "sph" in tables and tables["sph"]["pressure"] != "wcsph":
        del tables["sph"]["free_surface"]
    return tables


def domain_tables(domain: bpy.types.Object) -> dict[str, dict[str, Any]]:
    """A domain's tables of the scene file, without its box, and with only what its solver uses."""
    options = domain.spindrift.domain
    output = read_table(options.output, settings.Output, *kinds(domain))
    sea = {"sea": read_table(options.sea, settings.Sea)} if has_sea(domain) else {}
    return {"domain": read_table(options, settings.Domain), **fluid_tables(domain), **sea, "output": output}


def role_settings(obj: bpy.types.Object) -> Any:
    return getattr(source_of(obj).spindrift, obj.spindrift.role.lower())


def label(obj: bpy.types.Object) -> str:
    """What messages call an object."""
    return f"{obj.spindrift.role.title()} '{obj.name}'"


def shown_domain(obj: bpy.types.Object | None) -> bpy.types.Object | None:
    """The object if it is a domain, or the domain whose result it is."""
    if obj and obj.spindrift.role == "NONE":
        obj = result.domain_of(obj)
    return obj if obj and obj.spindrift.role == "DOMAIN" else None


def active_domain(context: bpy.types.Context) -> bpy.types.Object | None:
    """The domain that an operator acts on: that of the active object, or else the scene's only one."""
    if domain := shown_domain(getattr(context, "object", None) or context.view_layer.objects.active):
        return domain
    domains = with_role(context.view_layer, "DOMAIN")
    return domains[0] if len(domains) == 1 else None


def metres_per_unit(scene: bpy.types.Scene) -> float:
    return 1.0 if scene.unit_settings.system == "NONE" else scene.unit_settings.scale_length


def frames(domain: bpy.types.Object) -> range:
    return range(domain.spindrift.domain.frame_start, domain.spindrift.domain.frame_end + 1)


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def frame_length(scene: bpy.types.Scene) -> float:
    """How many frames of animation pass in one of the scene's, by its Time Remapping."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def time_scale(scene: bpy.types.Scene, domain: bpy.types.Object) -> float:
    """Simulated seconds in a second of playback. Time Remapping slows the fluid along with all else."""
    return rounded(min(max(domain.spindrift.domain.time_scale * frame_length(scene), 0.001), 100.0))


def gravity(scene: bpy.types.Scene, domain: bpy.types.Object) -> list[float]:
    """In m/s². Changing the unit scale leaves the scene's gravity at 9.81, so it is not scaled."""
    if not domain.spindrift.domain.use_scene_gravity:
        return list(domain.spindrift.domain.gravity)
    return list(scene.gravity) if scene.use_gravity else [0.0, 0.0, 0.0]
