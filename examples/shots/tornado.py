"""Dust spins up a bent funnel. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
points = [(0, 0, 0), (0.5, 0, 4), (3, 1, 9), (1, 0, 15), (-1, 0, 21), (0, 0, 27)]
funnel = stage.add_curve("Funnel", points, radii=[1.8, 1.2, 1.6, 2.6, 4, 6])

stage.select(funnel)
bpy.ops.spindrift.quick_curve(fluid="SMOKE")
domain = bpy.context.object
guide, options = funnel.spindrift.guide, domain.spindrift.domain
guide.speed, guide.spin, guide.strength = 9, 0.5, 0.6
options.preroll, options.tracers.rate, options.tracer_look = 3.5, 300, "ASH"
options.cell_size, options.gas.dissolve = 0.4, 0.3
for frame, turn in ((48, 1.6), (1, 0)):
    funnel.rotation_euler.z = turn
    funnel.keyframe_insert("rotation_euler", frame=frame)

bpy.ops.mesh.primitive_torus_add(major_radius=3, minor_radius=0.6, location=(0, 0, 0.4))
skirt = bpy.context.object.spindrift
skirt.role, skirt.emitter.mode, skirt.emitter.temperature = "EMITTER", "INFLOW", 0.4
for dust, density in ((bpy.data.objects["Funnel Emitter"].spindrift.emitter, 8), (skirt.emitter, 3)):
    dust.density, dust.noise, dust.color = density, 1.5, (0.5, 0.42, 0.33)
bpy.ops.object.effector_add(type="VORTEX")
swirl = bpy.context.object.field
swirl.strength, swirl.use_max_distance, swirl.distance_max = -1.5, True, 7

stage.add_floor(0, (0.2, 0.17, 0.08))
stage.add_camera((0, -48, 4), (0, 0, 13), lens=45)
stage.bake_and_render(domain, "tornado")
