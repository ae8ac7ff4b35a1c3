"""A lager is poured, raises a head and fizzes. stage.py says how to run it."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
import stage

stage.clear(84)
stage.add_glass(0.031, 0.1)
tap = stage.add_spout((-0.012, 0, 0.125), 0.0065, (0.1, 0, -0.75))
stage.stop_at(tap, 34)
domain = stage.add_domain((-0.036, -0.036, 0), (0.036, 0.036, 0.135), 80, "BEER")

stage.add_floor(-0.0001, (0.1, 0.05, 0.025), 0.25)
stage.add_softbox((-0.02, 0.12, 0.06), (0.05, -0.3, 0.06), 0.13, 3.5)
stage.add_camera((0.05, -0.3, 0.11), (0, 0, 0.056), lens=66, sky=(0.1, 0.08, 0.07), sun=4)
stage.bake_and_render(domain, "beer")
