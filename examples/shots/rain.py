"""Rain from a particle system falls on a pool and a stone. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
bpy.ops.mesh.primitive_plane_add(size=0.6, location=(0, 0, 0.6))
cloud = bpy.context.object
cloud.modifiers.new("Rain", "PARTICLE_SYSTEM")
drops = cloud.particle_systems[0].settings
drops.count, drops.frame_end, drops.lifetime, drops.normal_factor, drops.particle_size = 700, 48, 2, -1.5, 0.006
drops.distribution, drops.render_type = "RAND", "NONE"
cloud.spindrift.role = "EMITTER"

bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.015), scale=(0.7, 0.7, 0.03))
bpy.context.object.spindrift.role = "EMITTER"
bpy.ops.mesh.primitive_uv_sphere_add(radius=0.09, location=(0.1, 0.05, 0.02), scale=(1.3, 1, 0.8))
bpy.ops.object.shade_smooth()
stage.paint(bpy.context.object, (0.25, 0.22, 0.2))
bpy.context.object.spindrift.role = "COLLIDER"

bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.325), scale=(0.7, 0.7, 0.65))
domain = bpy.context.object
domain.spindrift.role, domain.spindrift.domain.resolution = "DOMAIN", 128

stage.add_floor(0, (0.03, 0.06, 0.08))
stage.add_camera((0.05, -0.8, 0.35), (0, 0, 0.1))
bpy.context.scene.render.use_motion_blur, bpy.context.scene.render.motion_blur_shutter = True, 0.25
stage.bake_and_render(domain, "rain")
