"""Dust spins up a bent funnel. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(48)
points = [(0, 0, 0), (0.5, 0, 4), (3, 1, 9), (1, 0, 15), (-1, 0, 21), (0, 0, 27)]
funnel = stage.add_curve("Funnel", points, radii=[1.8, 1.3, 1.4, 2, 3, 5])

stage.select(funnel)
bpy.ops.spindrift.quick_curve(fluid="SMOKE")
domain = bpy.context.object
guide, options = funnel.spindrift.guide, domain.spindrift.domain
guide.speed, guide.spin, guide.strength = 9, 0.5, 1
options.preroll, options.tracers.rate, options.tracer_look = 3.5, 150, "ASH"
options.cell_size, options.gas.dissolve = 0.4, 0.3
dust = bpy.data.objects["Funnel Emitter"].spindrift.emitter
dust.density, dust.noise, dust.color = 8, 1.5, (0.5, 0.42, 0.33)

stage.add_floor(0, (0.2, 0.17, 0.08))
stage.add_camera((0, -48, 4), (0, 0, 13), lens=45)
stage.bake_and_render(domain, "tornado")
