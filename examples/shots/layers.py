"""Oil rises through water and wine-red syrup sinks, each with its own material. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
domain = stage.add_domain((-0.04, -0.025, 0), (0.04, 0.025, 0.09), 48, "WATER")
for place, preset, density in (((-0.014, 0, 0.02), "OIL", 910), ((0.018, 0, 0.05), "WINE", 1300)):
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.018, location=place)
    bpy.context.object.spindrift.role = "EMITTER"
    bpy.ops.spindrift.emitter_preset(preset=preset)
    bpy.context.object.spindrift.emitter.liquid.density = density
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.035), scale=(0.08, 0.05, 0.07))
bpy.context.object.spindrift.role = "EMITTER"

stage.add_floor(-0.0002, (0.75, 0.75, 0.75))
stage.add_camera((0.03, -0.19, 0.07), (0, 0, 0.035))
stage.bake_and_render(domain, "layers")
