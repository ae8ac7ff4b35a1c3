"""Chocolate is poured over a biscuit, coats it and drips. stage.py says how to run it."""

import math
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(72)
bpy.ops.mesh.primitive_cylinder_add(vertices=120, radius=0.023, depth=0.007, location=(0, -0.0009, 0.0274))
biscuit = bpy.context.object
for vertex in biscuit.data.vertices:
    vertex.co.xy *= 1 + 0.035 * math.cos(20 * math.atan2(*vertex.co.xy))
    vertex.co.z -= 0.0035
bevel = biscuit.modifiers.new("Bevel", "BEVEL")
bevel.width, bevel.segments, bevel.angle_limit, bevel.use_clamp_overlap = 0.0012, 3, 1.2, False
bevel.harden_normals = True
bpy.ops.object.shade_smooth()
stage.paint(biscuit, (0.62, 0.33, 0.1), Roughness=0.85)
stage.add_crumb(biscuit.active_material, 0.0012, 0.008)
biscuit.spindrift.role, biscuit.rotation_euler = "COLLIDER", (0.25, 0, 0)

way = {1: (-0.012, 0.01, 0.058), 16: (0.004, 0.012, 0.058), 32: (-0.01, -0.004, 0.058), 48: (0.012, 0, 0.058)}
spout = stage.add_spout((0, 0, 0), 0.0032, (0, 0, -0.09), way)
stage.stop_at(spout, 48)
domain = stage.add_domain((-0.042, -0.048, 0), (0.042, 0.036, 0.065), 128, "CHOCOLATE")

stage.add_studio((0.04, -0.14, 0.085), (0, 0, 0.02), 62, (0.3, 0.025, 0.03))
stage.bake_and_render(domain, "biscuit")
