"""A figure of wax melts in hot air. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(96)
bpy.ops.mesh.primitive_monkey_add(size=0.07, location=(0, 0, 0.017), rotation=(-0.6, 0, 0))
bpy.context.object.modifiers.new("Smooth", "SUBSURF").render_levels = 2
bpy.context.object.spindrift.role = "EMITTER"

domain = stage.add_domain((-0.09, -0.09, 0), (0.09, 0.09, 0.06), 128, "WAX")
liquid = domain.spindrift.domain.liquid
liquid.temperature, liquid.air_temperature = 45, 180

stage.add_studio((0.05, -0.21, 0.1), (0, 0, 0.016), 62, (0.02, 0.035, 0.06))
stage.bake_and_render(domain, "melting")
