"""Chocolate is poured over a biscuit, coats it and drips. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(72)
bpy.ops.mesh.primitive_cylinder_add(vertices=96, radius=0.024, depth=0.008, location=(0, 0, 0.024))
biscuit = bpy.context.object
bevel = biscuit.modifiers.new("Bevel", "BEVEL")
bevel.width, bevel.segments = 0.003, 5
bpy.ops.object.shade_smooth()
stage.paint(biscuit, (0.62, 0.36, 0.13), Roughness=0.8)
biscuit.spindrift.role, biscuit.rotation_euler = "COLLIDER", (0.25, 0, 0)

spout = stage.add_spout((0, 0, 0), 0.004, (0, 0, -0.1), {1: (-0.011, 0.006, 0.058), 44: (0.011, 0.006, 0.058)})
stage.stop_at(spout, 44)
domain = stage.add_domain((-0.05, -0.05, 0), (0.05, 0.05, 0.065), 112, "CHOCOLATE")

stage.add_studio((0.04, -0.15, 0.08), (0, 0, 0.021), 62, (0.8, 0.55, 0.32))
stage.bake_and_render(domain, "biscuit")
