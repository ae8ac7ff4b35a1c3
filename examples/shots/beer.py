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

stage.add_softbox((-0.012, 0.075, 0.05), (0.05, -0.3, 0.06), 0.24, 0.9)
stage.add_studio((0.05, -0.3, 0.11), (0, 0, 0.054), 66, (0.03, 0.018, 0.01))
stage.bake_and_render(domain, "beer")
