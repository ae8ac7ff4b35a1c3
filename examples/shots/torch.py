"""A torch is carried 20 m, and sheds embers. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(240)
bpy.ops.mesh.primitive_ico_sphere_add(radius=0.07, location=(0, 0, 1.7))
head = bpy.context.object
for frame, x in ((240, 20), (1, 0)):
    head.location.x = x
    head.keyframe_insert("location", frame=frame)

bpy.ops.spindrift.quick_gas(preset="CAMPFIRE")
domain = bpy.context.object
options = domain.spindrift.domain
options.cell_size, options.tracers.rate, options.tracers.life = 0.018, 80, 0.8
head.spindrift.emitter.inherit_velocity = 0.3

bpy.ops.mesh.primitive_cone_add(radius1=0.015, radius2=0.045, depth=0.6, location=(0, 0, -0.32))
bpy.context.object.parent = head
stage.paint(bpy.context.object, (0.12, 0.06, 0.03))
stage.add_camera((-0.2, -2.2, 0.1), (-0.3, 0, 0.05), sky=(0.01, 0.012, 0.02), sun=0.2).parent = head
stage.bake_and_render(domain, "torch")
