"""Bakes a scene of boxes and spheres with Mantaflow. scripts/benchmark.py runs this inside Blender 3.4.

    blender --background --python mantaflow.py -- SCENE_JSON FOLDER

Smoke has Adaptive Domain on, since Spindrift skips empty space too. All else is left at Mantaflow's defaults:
8 particles a cell, and a mesh at twice the grid's resolution.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import bpy


def add(shape: dict[str, Any], fluid_type: str) -> Any:
    if "sphere" in shape:
        bpy.ops.mesh.primitive_uv_sphere_add(radius=shape["sphere"]["radius"], location=shape["sphere"]["center"])
    else:
        low, high = shape["box"]["min"], shape["box"]["max"]
        middle, size = zip(*(((a + b) / 2, b - a) for a, b in zip(low, high, strict=True)), strict=True)
        bpy.ops.mesh.primitive_cube_add(size=1, location=middle, scale=size)
    modifier = bpy.context.object.modifiers.new("Fluid", "FLUID")
    modifier.fluid_type = fluid_type
    return modifier


def main(scene: dict[str, Any], folder: Path) -> None:
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.context.scene.render.fps = scene["fps"]
    liquid = scene["domain"]["solver"] == "flip"
    for emitter in scene["emitter"]:
        flow = add(emitter, "FLOW").flow_settings
        flow.flow_type = "LIQUID" if liquid else "SMOKE"
        flow.flow_behavior = "GEOMETRY" if emitter["mode"] == "fill" else "INFLOW"
        if not liquid:
            flow.volume_density = 1
    for collider in scene["collider"]:
        add(collider, "EFFECTOR")
    domain = add({"box": scene["domain"]}, "DOMAIN").domain_settings
    domain.domain_type = "LIQUID" if liquid else "GAS"
    domain.resolution_max = scene["domain"]["resolution"]
    domain.cache_type, domain.cache_directory = "ALL", str(folder)
    domain.cache_frame_start, domain.cache_frame_end = scene["frames"]
    if liquid:
        domain.use_mesh = domain.use_speed_vectors = True
    else:
        domain.use_adaptive_domain = True
    start = time.perf_counter()
    bpy.ops.fluid.bake_all()
    results = {"seconds": time.perf_counter() - start}
    if not liquid:
        bpy.context.scene.frame_set(scene["frames"][1])
        box = bpy.context.object.evaluated_get(bpy.context.evaluated_depsgraph_get())
        domain, heights = box.modifiers[0].domain_settings, [(box.matrix_world @ v.co).z for v in box.data.vertices]
        density, layers = domain.density_grid[:], domain.domain_resolution[2]
        highest = max(index for index, value in enumerate(density) if value > 0.05) * layers // len(density)
        results["height"] = min(heights) + (highest + 1) / layers * (max(heights) - min(heights))
    (folder / "results.json").write_text(json.dumps(results))


if __name__ == "__main__":
    main(json.loads(sys.argv[-2]), Path(sys.argv[-1]))
