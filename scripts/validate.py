"""Checks the solvers against known answers at full size, with default settings.

    SPINDRIFT_REFERENCE=FOLDER python scripts/validate.py [CASE ...] [--device NAME]

FOLDER holds the published measurements (docs/validation.md lists them); cases that need it are skipped without.
The exit status is 1 if a limit is missed.
"""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from spindrift.devices import local
from validation import (
    air,
    band,
    coats,
    devices,
    drinks,
    drops,
    emitting,
    enclosed,
    fire,
    gas,
    guides,
    liquid,
    pastes,
    retiming,
    sea,
    sheets,
    sph,
    thick,
    upres,
    wakes,
)


@dataclass(frozen=True)
class Case:
    measure: Callable[[], dict[str, float]]
    limits: dict[str, float]
    """The largest size that each measurement may have."""
    needs_reference: bool = False
    needs_gpu_lab: bool = False


_PRESSURE_SOLVERS = ("dfsph", "iisph", "pcisph", "wcsph")
_SOLVERS = ("flip", "sph", "gas")
_AT_REST = {"speed": 1e-3, "unevenness": 1e-3, "flicker": 2e-4}
_NO_FAULTS = dict.fromkeys(("differences", "unreached", "races", "shaders"), 0.0)
CASES = {
    "pool": Case(partial(liquid.still_pool, 64, shore=False), _AT_REST),
    "shore": Case(partial(liquid.still_pool, 64, shore=True), _AT_REST),
    "sloshing": Case(partial(liquid.sloshing, 64), {"period": 0.03, "height_lost": 0.3}),
    "sloshing_apic": Case(partial(liquid.sloshing, 64, "apic"), {"period": 0.03, "height_lost": 0.3}),
    "martin_moyce": Case(partial(liquid.martin_moyce, 80), {"front": 0.15}, needs_reference=True),
    "kleefsman": Case(partial(liquid.kleefsman, 96), {"H2": 0.04, "H4": 0.025, "wave": 0.2}, needs_reference=True),
    "volume": Case(partial(liquid.dam_break_volume, 128), {"volume": 0.1}),
    "level": Case(partial(liquid.settled_level, 64), {"surface": 0.02, "particles": 0.02}),
    **{
        f"column_{name}": Case(
            partial(sph.still_column, 16 if name == "wcsph" else 24, pressure=name),
            {"gradient": 0.05, "pressure": 0.05, "compression": 0.01 if name == "wcsph" else 0.001},
        )
        for name in _PRESSURE_SOLVERS
    },
    **{
        f"front_{name}": Case(
            partial(liquid.martin_moyce, 60, domain=sph.SPH, sph={"pressure": name}),
            {"front": 0.15},
            needs_reference=True,
        )
        for name in _PRESSURE_SOLVERS
    },
    "kleefsman_sph": Case(partial(liquid.kleefsman, 96, "sph"), {"H2": 0.05, "H4": 0.03}, needs_reference=True),
    "tensile_off": Case(partial(sph.stretched_patch, corrected=False), {}),
    "tensile_on": Case(partial(sph.stretched_patch, corrected=True), {"clumped": 0.01}),
    **{
        f"drop_{model}_{cells}": Case(
            partial(drops.oscillating_drop, cells, "sph", sph={"tension": model}), {"period": limit}
        )
        for model, limit in (("cohesion", 0.1), ("csf", 0.15))
        for cells in (20, 32)
    },
    "drop_flip": Case(partial(drops.oscillating_drop, 40, "flip"), {"period": 0.1}),
    "cube": Case(partial(drops.rounded_cube, 24, "sph"), {"roundness": 0.1}),
    "tap": Case(partial(drops.tap, 160, "sph"), {"spray": 0.1}),
    "poiseuille": Case(partial(thick.poiseuille, 16, "flip"), {"speed": 0.05}),
    "poiseuille_sph": Case(partial(thick.poiseuille, 8, "sph"), {}),
    "coiling": Case(partial(thick.coiling, 64, "flip"), {}),
    **{
        f"slab_{solver}_{density}": Case(partial(thick.floating_slab, cells, solver, density), limits)
        for solver, cells in (("flip", 40), ("sph", 32))
        for density, limits in (
            (500, {"error": 0.05}),
            (100, {"tilt": 2, "speed": 0.02, "growth": 1.0}),
            (2000, {"height": 0.6 / cells}),
        )
    },
    **{
        f"slab_{solver}_still": Case(
            partial(thick.floating_slab, cells, solver, 100, draught=0.02), {"tilt": 2, "speed": 0.02}
        )
        for solver, cells in (("flip", 40), ("sph", 32))
    },
    **{f"siphon_{solver}": Case(partial(enclosed.siphon, 32, solver), {"error": 0.15}) for solver in ("flip", "sph")},
    **{f"hole_{cells}": Case(partial(enclosed.hole, 20, "flip", cells), {"error": 0.3}) for cells in (1, 2)},
    **{
        f"waves_{name}": Case(
            partial(sea.regular_waves, cells, depth, direction, periods), {"height": 0.15, "period": 0.03, "drift": 0.1}
        )
        for name, cells, depth, direction, periods in (
            ("deep", 32, 100.0, 0, 20),
            ("shallow", 48, 1.0, 0, 20),
            ("deep_oblique", 32, 100.0, 35, 6),
            ("shallow_oblique", 40, 1.5, 235, 6),
        )
    },
    "echo": Case(partial(sea.echo, 128), {"reflection": 0.1}),
    "wind_sea": Case(partial(sea.wind_sea, 112), {"height": 0.15}),
    "kelvin": Case(partial(wakes.kelvin, 96), {"angle": 3.0, "length": 0.15}),
    **{
        f"breaking_{run}": Case(partial(wakes.breaking, cells, 1 / run), {"off_0.8": 0.2})
        for run, cells in ((12, 300), (30, 600))
    },
    **{
        f"whitewater_{name}": Case(partial(wakes.whitewater_areas, name), {"foam": 1.5, "points": 1.5})
        for name in ("boat", "waterfall")
    },
    "band": Case(partial(band.slosh, 60), {"rise": 0.0, "energy": 0.05, "volume": 0.01}),
    **{
        f"coat_{shape}": Case(partial(coats.coat, 64, shape), {"bare": 0.03, "beads": 0.001, "volume": 0.03})
        for shape in coats.SHAPES
    },
    **{
        f"film_{cells}": Case(partial(coats.draining_film, 48, cells), {"power": 0.2, "depth": 0.2}) for cells in (1, 3)
    },
    "slope": Case(partial(pastes.layer_on_slope, 6), {"depth": 0.15}),
    "block": Case(partial(pastes.standing_block, 48), {"lost": 0.05}),
    **{f"sand_{angle}": Case(partial(pastes.sand_pile, 72, angle), {"angle": 5}) for angle in (22, 32, 40)},
    "oil": Case(partial(pastes.oil_and_water, 48), {"below": 0.02, "volume": 0.02}),
    "oil_sph": Case(partial(pastes.oil_and_water, 20, 4, "sph"), {"below": 0.02, "volume": 0.02}),
    "head": Case(partial(drinks.head, 80), {"below": 0.05, "settling": 0.1, "volume": 0.001, "height": 0.1}),
    "fizz": Case(partial(drinks.fizz, 64), {}),
    "sheet": Case(partial(sheets.sheet, 1.0), {"volume": 0.1}),
    "stefan": Case(partial(pastes.stefan, 48), {"front": 0.15}),
    "stiff": Case(partial(pastes.stiff_solve, 128), {"residual": 2e-3}),
    "projection": Case(partial(gas.projection, 96), {"divergence": 1e-3}),
    "cavity_100": Case(partial(gas.cavity, 128, 100), {"velocity": 0.02}, needs_reference=True),
    "cavity_1000": Case(partial(gas.cavity, 128, 1000), {"velocity": 0.05}, needs_reference=True),
    "taylor_green": Case(partial(gas.taylor_green, 128), {"decay": 0.02}),
    "vortex_pair": Case(partial(gas.vortex_pair, 128), {"asymmetry": 0.01}),
    "chambers": Case(partial(gas.chambers, 64), {"mass": 0.02}),
    "plume": Case(partial(gas.plume_height, 128), {}),
    "plume_growth": Case(partial(air.plume_growth, 80), {"off_0.125": 0.025}),
    "vortex_ring": Case(partial(air.vortex_ring, 256), {}),
    "wind": Case(partial(air.puff_in_wind, 96), {"velocity": 0.05, "stretch": 0.1}),
    **{f"jet_{speed}": Case(partial(air.jet, 96, speed), {"width": 2.0, "behind": 0.125}) for speed in (30, 150)},
    **{
        f"flame_{name}": Case(partial(fire.flame_height, 96, height, width, **calm), {"height": 0.25})
        for name, height, width, calm in (
            ("calm", 0.04, 0.008, {"turbulence": 0, "detail_turbulence": 0, "viscosity": 5e-5}),
            ("4_cm", 0.04, 0.008, {}),
            ("wide", 0.3, 0.6, {}),
            ("1_m", 1.0, 0.4, {}),
            ("4_m", 4.0, 0.5, {}),
        )
    },
    **{f"puffing_{width}_m": Case(partial(fire.puffing, 56, width), {"frequency": 0.25}) for width in (0.3, 3)},
    "upres": Case(partial(upres.upres, 64), {"mass": 0.1, "place": 1.0}),
    **{
        f"sizes_{name}": Case(partial(upres.preset_sizes, name), {"early": 0.15, "late": 0.15})
        for name in ("torch", "ground_explosion", "dust_hit")
    },
    **{
        f"curve_{solver}_{scale:g}": Case(
            partial(guides.along_curve, solver, 64, shape, scale), {"outside": 0.05, "speed": 0.15}
        )
        for solver in _SOLVERS
        for shape, scale in (("wave", 0.1), ("helix", 1.0), ("wave", 10.0))
    },
    **{
        f"{shape}_{solver}": Case(
            partial(guides.into_shape, solver, cells, shape), {"outside": 0.1, "lost": 0.01, "uneven": 0.2}
        )
        for solver, cells in (("flip", 96), ("sph", 64), ("gas", 64))
        for shape in ("ball", "word")
    },
    **{
        f"emitting_{solver}": Case(
            partial(emitting.errors, solver, 48), {"thinning": 0.3, "weight": 0.05, "rate": 0.03}
        )
        for solver in _SOLVERS
    },
    **{
        f"retime_{solver}": Case(partial(retiming.quarter_speed, solver, 48), {"jolt": 1.5, "pulse": 0.03})
        for solver in ("flip", "gas")
    },
    **{f"loop_{solver}": Case(partial(retiming.joint, solver, 48), {"joint": 1.0}) for solver in ("flip", "gas")},
    **{
        f"cuda_{capability}": Case(
            partial(devices.counted, partial(devices.cuda_faults, capability)), _NO_FAULTS, needs_gpu_lab=True
        )
        for capability in (61, 89, 90)
    },
    "vulkan": Case(partial(devices.counted, devices.vulkan_faults), _NO_FAULTS, needs_gpu_lab=True),
    **{f"memory_{solver}": Case(partial(devices.vulkan_memory, solver, 200), {"growth_mb": 5}) for solver in _SOLVERS},
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case {', '.join(sorted(unknown))}")
    print(f"On {local.start(options.device)}")
    missed = 0
    for name in options.cases or CASES:
        case = CASES[name]
        if case.needs_reference and "SPINDRIFT_REFERENCE" not in os.environ:
            print(f"{name:24}skipped: SPINDRIFT_REFERENCE is not set")
            continue
        if case.needs_gpu_lab and not devices.GPU_LAB.exists():
            print(f"{name:24}skipped: {devices.GPU_LAB} is missing")
            continue
        for what, value in case.measure().items():
            limit = case.limits.get(what)
            verdict = "" if limit is None else f"limit {limit:<8g}{'ok' if abs(value) <= limit else 'MISSED'}"
            missed += verdict.endswith("MISSED")
            print(f"{name:24}{what:14}{value:<12.3g}{verdict}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
