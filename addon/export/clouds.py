"""An emitter's points, from particle systems, point clouds and Geometry Nodes, in world space and metres."""

from typing import Any

import bpy
import numpy as np

from ...solver.scene.points import Cloud, checked_cloud, empty_cloud
from ..model import members
from .attributes import array, values_of
from .shapes import held, point_systems, transformed

# Blender's own, for points that have none.
_RADIUS = 0.01


def may_have_points(obj: bpy.types.Object) -> bool:
    has_nodes = any(modifier.type == "NODES" for modifier in obj.modifiers)
    return bool(obj.type == "POINTCLOUD" or has_nodes or point_systems(obj) or obj.instance_type == "COLLECTION")


def read_cloud(obj: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Cloud:
    """With those attributes that the emitter names, if all its points have them."""
    settings, scene = members.role_settings(obj), depsgraph.scene
    names = [
        settings.weight,
        *(getattr(settings, f"{name}_attribute") for name in ("color", "density", "temperature", "fuel")),
    ]
    evaluated, scale = obj.evaluated_get(depsgraph), members.metres_per_unit(scene)
    parts = [_particles(evaluated.particle_systems[system.name], scene) for system in point_systems(obj)]
    parts += [_points(data, matrix, names) for data, matrix in held(obj, depsgraph, "POINTCLOUD")]
    # Ids count within their part.
    parts = [
        part | ({"id": part["id"].astype(np.int64) + (number << 32)} if "id" in part else {})
        for number, part in enumerate(parts)
    ]
    if not (parts := [part for part in parts if len(part["radius"])]):
        return empty_cloud()
    cloud = {name: np.concatenate([part[name] for part in parts]) for name in set.intersection(*map(set, parts))}
    cloud |= {name: cloud[name] * scale for name in ("position", "radius", "velocity") if name in cloud}
    return checked_cloud(members.label(obj), cloud)


def _particles(system: Any, scene: bpy.types.Scene) -> Cloud:
    """Those that are alive. They also have the "life" that is left, from 1 to 0, and a "random" number."""
    items, frame = system.particles, scene.frame_current_final
    born, dying, sizes = (array(items, name).ravel() for name in ("birth_time", "die_time", "size"))
    ids = np.flatnonzero((born <= frame) & (frame < dying) & array(items, "is_exist", 1, bool).ravel())
    # In a second of playback.
    frames = members.frame_rate(scene) * members.frame_length(scene)
    age, lifetime = (frame - born[ids]) / frames, (dying - born)[ids] / frames
    return {
        "position": array(items, "location", 3)[ids],
        "velocity": array(items, "velocity", 3)[ids] * system.settings.timestep * system.settings.time_tweak * frames,
        "radius": sizes[ids],
        "id": ids,
        "age": age,
        "lifetime": lifetime,
        "life": 1 - age / lifetime,
        "random": ids * (5**0.5 - 1) / 2 % 1,
    }


def _points(data: Any, matrix: np.ndarray, names: list[str]) -> Cloud:
    found = {name: values_of(data, name) for name in {"position", "radius", "velocity", "id", *filter(None, names)}}
    cloud = {name: values for name, values in found.items() if values is not None}
    if not len(data.points):
        return empty_cloud()
    size = np.linalg.norm(matrix[:3, :3], axis=0).mean()
    cloud["radius"] = cloud.get("radius", np.full(len(data.points), _RADIUS)) * size
    cloud["position"] = transformed(cloud["position"], matrix)
    if "velocity" in cloud and (velocity := cloud.pop("velocity")).ndim == 2:
        cloud["velocity"] = velocity @ matrix[:3, :3].T
    return cloud
