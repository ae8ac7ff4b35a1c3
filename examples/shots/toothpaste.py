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
bpy.ops.mesh.primitive_cylinder_add(vertices=6, radius=0.00022, depth=0.01, location=(-0.0163, -0.0051, 0.009))
stage.paint(bpy.context.object, (0.92, 0.95, 0.97), Roughness=0.25)
for count, step in ((4, (0.00055, 0, 0)), (4, (0, 0.00055, 0)), (12, (0.0028, 0, 0)), (4, (0, 0.0028, 0))):
    row = bpy.context.object.modifiers.new("Row", "ARRAY")
    row.count, row.use_relative_offset, row.use_constant_offset, row.constant_offset_displace = count, False, True, step
bpy.ops.mesh.primitive_cube_add(size=1, location=(0.05, 0, 0.002), scale=(0.14, 0.014, 0.004))
bpy.context.object.modifiers.new("Bevel", "BEVEL").width = 0.0012
stage.paint(bpy.context.object, (0.02, 0.25, 0.6), Roughness=0.2)

# One emitter for each stripe. The tube goes back as fast as the paste comes out, and then lifts and draws a tip.
way = {1: (-0.011, 0, 0.0205), 31: (0.009, 0, 0.0205), 41: (0.016, 0, 0.027), 48: (0.03, 0, 0.045)}
tube = stage.add("Tube", None)
for frame, tube.location in way.items():
    tube.keyframe_insert("location", frame=frame)
for radius, length, middle in ((0.0038, 0.008, 0.0015), (0.011, 0.08, 0.045)):
    bpy.ops.mesh.primitive_cylinder_add(vertices=48, radius=radius, depth=length, rotation=(0, 0.785, 0))
    part = bpy.context.object
    part.parent, part.location = tube, (0.707 * middle, 0, 0.707 * middle)
    bevel = part.modifiers.new("Bevel", "BEVEL")
    bevel.width, bevel.segments, bevel.harden_normals = 0.25 * radius, 4, True
    bpy.ops.object.shade_smooth()
    stage.paint(part, (0.9, 0.9, 0.9), Roughness=0.25)
for side, colour in ((-1, (0.02, 0.45, 0.75)), (0, (0.9, 0.92, 0.93)), (1, (0.75, 0.02, 0.03))):
    spout = stage.add_spout((0, 0, 0), 0.0025 if side else 0.0033, (-0.014, 0, -0.014))
    spout.parent, spout.spindrift.emitter.color = tube, colour
    for frame, size in ((1, 0.55), (4, 1), (30, 1), (38, 0.25)):
        spout.scale, spout.location.y = (size, 0.5 * size, size), 0.002 * side * size
        for name in ("scale", "location"):
            spout.keyframe_insert(name, frame=frame)
    stage.stop_at(spout, 37)
domain = stage.add_domain((-0.025, -0.012, 0.004), (0.025, 0.012, 0.04), 96, "TOOTHPASTE")

stage.add_studio((-0.035, -0.052, 0.076), (0.003, 0, 0.016), 60, (0.45, 0.7, 0.85))
stage.bake_and_render(domain, "toothpaste")
