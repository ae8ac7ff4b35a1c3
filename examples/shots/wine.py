"""Wine is poured over ice, which it lifts. stage.py says how to run it."""

import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(60)
stage.add_glass(0.04, 0.075, taper=0.9)
for place, turn in (((-0.013, -0.006, 0.0205), 0.2), ((0.0145, 0.008, 0.0205), 0.5), ((0.002, 0, 0.0455), 1.0)):
    bpy.ops.mesh.primitive_cube_add(size=0.024, location=place, rotation=(0, 0, turn))
    ice = bpy.context.object
    bevel = ice.modifiers.new("Bevel", "BEVEL")
    bevel.width, bevel.segments, bevel.harden_normals = 0.004, 4, True
    bpy.ops.object.shade_smooth()
    stage.paint(ice, (1, 1, 1), Roughness=0.08, IOR=1.31, Transmission_Weight=1)
    ice.spindrift.role, ice.visible_shadow = "COLLIDER", False
    ice.spindrift.collider.floating, ice.spindrift.collider.density = True, 917

bottle = stage.add_spout((-0.03, 0, 0.105), 0.0065, (0.3, 0, -0.55))
stage.stop_at(bottle, 44)
domain = stage.add_domain((-0.055, -0.055, 0), (0.055, 0.055, 0.115), 80, "WINE")

stage.add_softbox((-0.012, 0.075, 0.05), (0.04, -0.25, 0.06), 0.2, 1.2)
stage.add_studio((0.04, -0.25, 0.12), (0, 0, 0.041), 62, (0.85, 0.85, 0.85))
stage.bake_and_render(domain, "wine")
