"""Which objects take part in a bake, and the scene's settings as the solver wants them."""

from typing import Any

import bpy

from ..solver.scene import settings
from . import result
from .tables import read_table

TABLES = {"EMITTER": settings.Emitter, "COLLIDER": settings.Collider, "OUTFLOW": settings.Outflow}


def with_role(view_layer: bpy.types.ViewLayer, *roles: str) -> list[bpy.types.Object]:
    """Hidden objects count. Those in excluded collections do not."""
    return sorted((obj for obj in view_layer.objects if obj and obj.spindrift.role in roles), key=lambda obj: obj.name)


def members(view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> list[bpy.types.Object]:
    """The emitters, colliders and outflows that may act in a domain."""
    limit, own_result = domain.spindrift.domain.collection, result.own_object(domain)
    allowed = set(limit.all_objects) if limit else None
    return [obj for obj in with_role(view_layer, *TABLES) if obj != own_result and (allowed is None or obj in allowed)]


def fluid(domain: bpy.types.Object) -> str:
    return "gas" if domain.spindrift.domain.solver == "GAS" else "liquid"


def domain_tables(domain: bpy.types.Object) -> dict[str, dict[str, Any]]:
    """A domain's tables of the scene file, without its box, and with only what its solver uses."""
    options, kind = domain.spindrift.domain, fluid(domain)
    return {
        "domain": read_table(options, settings.Domain),
        kind: read_table(getattr(options, kind), settings.Gas if kind == "gas" else settings.Liquid),
        "output": read_table(options.output, settings.Output, kind),
    }


def role_settings(obj: bpy.types.Object) -> Any:
    return getattr(obj.spindrift, obj.spindrift.role.lower())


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


def frame_rate(scene: bpy.types.Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def gravity(scene: bpy.types.Scene, domain: bpy.types.Object) -> list[float]:
    """In m/s². Changing the unit scale leaves the scene's gravity at 9.81, so it is not scaled."""
    if not domain.spindrift.domain.use_scene_gravity:
        return list(domain.spindrift.domain.gravity)
    return list(scene.gravity) if scene.use_gravity else [0.0, 0.0, 0.0]
