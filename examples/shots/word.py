"""A word forms from a puddle, holds, and collapses. stage.py says how to run it."""

import math
import sys
from pathlib import Path

import bpy

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(100)
word = stage.add("Word", bpy.data.curves.new("Word", "FONT"))
word.data.body, word.data.align_x, word.data.size = "AQUA", "CENTER", 0.4
word.data.extrude, word.data.offset, word.data.space_character = 0.025, 0.012, 1.12
word.rotation_euler.x = math.pi / 2

stage.select(word)
bpy.ops.spindrift.quick_shape()
domain = bpy.context.object
for frame, strength in ((0, 0.3), (20, 1), (72, 1), (76, 0)):
    word.spindrift.guide.strength = strength
    word.spindrift.guide.keyframe_insert("strength", frame=frame)

floor = domain.location.z - domain.dimensions.z / 2
stage.add_floor(floor, (0.01, 0.025, 0.05), roughness=0.9)
stage.add_camera((0.3, -1.9, floor + 1.0), (0, 0, floor + 0.28))
stage.bake_and_render(domain, "word")
