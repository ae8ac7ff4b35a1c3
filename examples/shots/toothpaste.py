"""Striped toothpaste is laid on a brush. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.009), scale=(0.034, 0.012, 0.01))
bristles = bpy.context.object
bristles.spindrift.role, bristles.hide_render = "COLLIDER", True
for x in range(12):
    for y in range(4):
        place = (0.0028 * (x - 5.5), 0.0028 * (y - 1.5), 0.009)
        bpy.ops.mesh.primitive_cylinder_add(vertices=12, radius=0.0012, depth=0.01, location=place)
        stage.paint(bpy.context.object, (0.8, 0.85, 0.9), Roughness=0.3)
bpy.ops.mesh.primitive_cube_add(size=1, location=(0.05, 0, 0.002), scale=(0.14, 0.014, 0.004))
bpy.context.object.modifiers.new("Bevel", "BEVEL").width = 0.0012
stage.paint(bpy.context.object, (0.02, 0.25, 0.6), Roughness=0.2)

# One emitter for each stripe. The tube goes back as fast as the paste comes out, and then lifts.
for number, colour in enumerate([(0.02, 0.45, 0.75), (0.9, 0.92, 0.93), (0.75, 0.02, 0.03)]):
    y = 0.0022 * (number - 1)
    way = {1: (-0.011, y, 0.021), 34: (0.012, y, 0.021), 44: (0.017, y, 0.034)}
    spout = stage.add_spout((0, 0, 0), 0.003, (-0.014, 0, -0.014), way)
    spout.scale, spout.spindrift.emitter.color = (1, 0.5, 1), colour
    stage.stop_at(spout, 36)
domain = stage.add_domain((-0.025, -0.012, 0.004), (0.025, 0.012, 0.04), 96, "TOOTHPASTE")

stage.add_studio((-0.025, -0.09, 0.045), (0.002, 0, 0.014), 64, (0.45, 0.7, 0.85))
stage.bake_and_render(domain, "toothpaste")
