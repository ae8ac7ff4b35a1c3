"""A liquid is poured into a dish. stage.py says how to run it. The FOLDER's name is the preset, such as honey."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
import stage

preset = Path(stage.arguments()[0]).name
stage.clear(20)
stage.add_glass(0.025, 0.02, wall=0.002, base=0.003)
spout = stage.add_spout((0, 0, 0.054), 0.0045, (0, 0, -0.18))
if preset in ("paint", "toothpaste"):
    spout.spindrift.emitter.color = (0.02, 0.15, 0.8) if preset == "paint" else (0.25, 0.8, 0.75)
domain = stage.add_domain((-0.03, -0.03, 0), (0.03, 0.03, 0.06), 36, preset.upper())
if preset in ("lava", "mud"):
    domain.spindrift.domain.liquid.real_size = 1.0 if preset == "lava" else 0.3

stage.add_studio((0, -0.12, 0.085), (0, 0, 0.017), 104, (0.42, 0.47, 0.52))
stage.bake_and_render(domain, "dish", size=(256, 256), samples=32)
