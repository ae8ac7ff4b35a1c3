"""A ribbon of milk winds up round a bottle. stage.py says how to run it."""

import math
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
profile = [(0, 0), (0.045, 0), (0.048, 0.01), (0.048, 0.14), (0.04, 0.17), (0.022, 0.21), (0.02, 0.25), (0, 0.25)]
bottle = stage.add("Bottle", bpy.data.meshes.new("Bottle"))
bottle.data.from_pydata([(radius, 0, z) for radius, z in profile], [(n, n + 1) for n in range(len(profile) - 1)], [])
screw = bottle.modifiers.new("Screw", "SCREW")
screw.steps, screw.render_steps, screw.use_merge_vertices, screw.merge_threshold = 48, 48, True, 1e-4
stage.paint(bottle, (0.02, 0.12, 0.4), Roughness=0.15)

turns = [2.5 + 0.6 * step for step in range(36)]
points = [(0.085 * math.cos(turn), 0.085 * math.sin(turn), 0.025 + 0.02 * (turn - 2.5)) for turn in turns]
helix = stage.add_curve("Ribbon", points, radii=[0.8] + [1.5] * 35, tilts=[0.35 * math.sin(turn / 2) for turn in turns])

stage.select(helix, bottle)
bpy.ops.spindrift.quick_curve()
domain = bpy.context.object
helix.spindrift.guide.flatness = 0.7
bpy.ops.spindrift.liquid_preset(preset="PAINT")
bpy.ops.object.effector_add(type="TURBULENCE")
eddies = bpy.context.object
eddies.field.strength, eddies.field.size = 20, 0.028
for frame, height in ((60, 0.5), (-12, 0)):
    eddies.location.z = height
    eddies.keyframe_insert("location", frame=frame)
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.46), scale=(0.4, 0.4, 0.12))
bpy.context.object.spindrift.role, bpy.context.object.hide_render = "OUTFLOW", True

stage.add_floor(0, (0.35, 0.16, 0.08))
stage.add_camera((0.1, -0.6, 0.32), (0, 0, 0.15))
stage.bake_and_render(domain, "milk_ribbon")
