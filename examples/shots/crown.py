"""A drop of milk falls in a puddle, 80 times slowed. stage.py says how to run it."""

import math
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
bpy.ops.mesh.primitive_cylinder_add(vertices=96, radius=0.019, depth=0.0009, location=(0, 0, 0.00045))
bpy.context.object.spindrift.role = "EMITTER"
# Specks in the puddle say where the crown's points grow.
for turn in (math.tau * number / 14 for number in range(14)):
    bpy.ops.mesh.primitive_ico_sphere_add(
        radius=0.00045, location=(0.003 * math.cos(turn), 0.003 * math.sin(turn), 0.001)
    )
    bpy.context.object.spindrift.role = "EMITTER"
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.002, location=(0, 0, 0.006))
drop = bpy.context.object
drop.spindrift.role, drop.spindrift.emitter.velocity = "EMITTER", (0, 0, -2.5)
domain = stage.add_domain((-0.02, -0.02, 0), (0.02, 0.02, 0.02), 176, "MILK")
domain.spindrift.domain.time_scale = 1 / 80

bpy.ops.mesh.primitive_circle_add(vertices=96, radius=0.014, fill_type="NGON", location=(0, 0, -0.00005))
stage.paint(bpy.context.object, (0.9, 0.88, 0.82), Roughness=0.1)
stage.add_studio((0.012, -0.056, 0.024), (0, 0, 0.003), 56, (0.01, 0.05, 0.25))
stage.bake_and_render(domain, "crown")
