"""A drop of milk falls in a saucer, 60 times slowed. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.0005), scale=(0.04, 0.04, 0.001))
bpy.context.object.spindrift.role = "EMITTER"
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.0025, location=(0, 0, 0.006))
drop = bpy.context.object
drop.spindrift.role, drop.spindrift.emitter.velocity = "EMITTER", (0, 0, -2.2)
domain = stage.add_domain((-0.02, -0.02, 0), (0.02, 0.02, 0.016), 144, "MILK")
domain.spindrift.domain.time_scale = 1 / 60

stage.add_floor(-0.0001, (0.05, 0.15, 0.4))
stage.add_camera((0.012, -0.05, 0.024), (0, 0, 0.003), lens=60)
stage.bake_and_render(domain, "crown")
