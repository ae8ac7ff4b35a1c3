"""Whole bakes with default settings, side by side with Mantaflow on this machine. Run nothing else meanwhile.

    python scripts/benchmark.py [CASE ...] [--device NAME] [--resolution N] [--without-mantaflow]

Spindrift is timed as a process, from start to exit. For Mantaflow only the bake itself counts.
"""

import argparse
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import bandwidth
import blenders
import live_benchmark
import numpy as np
import numpy_fluids
import shots
from bench import Bench, Scene, stage_seconds
from directing_benchmark import directing, points, retiming
from spindrift.cache.folder import BakeFolder
from spindrift.scene.recording import RecordingWriter
from validation.band import slosh_scene
from validation.pastes import stiff_scene


def start_up(bench: Bench) -> None:
    """Time to the first simulated frame, exit included."""
    scene = {**bench.example("dam_break"), "frames": [1, 2]}
    cold, warm = (bench.spindrift(scene, "kernels")[0].seconds for _ in range(2))
    first = bench.spindrift({**scene, "frames": [1, 1]})[0].seconds
    print(f"  Two frames: {cold:.1f} s with nothing compiled, then {warm:.1f} s. One frame: {first:.1f} s")


def dam_break(bench: Bench) -> None:
    bench.race(bench.example("dam_break"))


def _wobbling_ball(rings: int, frames: range, folder: Path) -> Scene:
    """A collider of 2 × rings² triangles, 0.8 m across, over which waves run."""
    polar, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.arange(rings) / rings * 2 * np.pi, indexing="ij")
    sine = np.sin(polar).round(12)
    directions = np.stack([sine * np.cos(around), sine * np.sin(around), np.cos(polar)], axis=-1).reshape(-1, 3)
    here = np.arange(rings * rings).reshape(rings, rings)
    a, b = here.ravel(), np.roll(here, -1, axis=1).ravel()
    triangles = np.vstack([np.column_stack([a, a + rings, b]), np.column_stack([b, a + rings, b + rings])])
    writer = RecordingWriter(folder / "ball")
    for frame in frames:
        radius = 0.4 + 0.06 * np.sin(directions @ [5, 3, 4] + 0.4 * frame)
        writer.add(frame, np.eye(4), (directions * radius[:, None] + [2.6, 1.0, 0.45], triangles))
    writer.close()
    return {"recording": str(folder / "ball")}


def deforming(bench: Bench) -> None:
    """The dam break against a deforming collider of 50 thousand triangles."""
    scene = {**bench.example("dam_break"), "collider": [_wobbling_ball(159, range(1, 50), bench.folder())]}
    cost, stats = bench.warm(scene)
    stages = stage_seconds(stats)
    print(f"  Geometry and collisions take {(stages['geometry'] + stages['collide']) / cost.seconds:.0%} of the time")


def dense(bench: Bench) -> None:
    """Two frames of the dam break with a still collider of a million triangles."""
    bench.warm(
        {**bench.example("dam_break"), "frames": [1, 2], "collider": [_wobbling_ball(708, range(1), bench.folder())]}
    )


def plume(bench: Bench) -> None:
    bench.race(bench.example("plume"))


def canvas(bench: Bench) -> None:
    """A flat domain of 512² cells with coloured dye at that resolution, against Stable Fluids in plain NumPy."""
    jet = {
        "sphere": {"center": [0.5, 0.15, 0], "radius": 0.05},
        "mode": "inflow",
        "velocity": [0, 0.15, 0],
        "color": [1, 0.3, 0.1],
    }
    domain = {"solver": "gas", "min": [0, 0, 0], "max": [1, 1, 0], "resolution": 512}
    scene = {"frames": [1, 120], "domain": domain, "emitter": [jet]}
    theirs = numpy_fluids.seconds_per_step(512)
    print(f"  NumPy with 30 Jacobi sweeps: {1000 * theirs:.0f} ms a step")
    stats = bench.warm(scene)[1][2:]
    ours, residual = _substep_seconds(stats), max(entry["pressure_residual"] for entry in stats)
    print(f"  {1000 * ours:.0f} ms a step, {theirs / ours:.1f}× as fast, residual {residual:.0e}")


def _substep_seconds(stats: list[dict[str, Any]]) -> float:
    """Without what is done once a frame."""
    stages = stage_seconds(stats)
    return (stages.total() - stages["output"] - stages["surface"]) / sum(entry["substeps"] for entry in stats)


def _with_domain(scene: Scene, **settings: Any) -> Scene:
    return {**scene, "domain": {**scene["domain"], **settings}}


def scaling(bench: Bench) -> None:
    """Both scenes at half their resolution and at the whole, over their first second."""
    for name in ("dam_break", "plume"):
        scene = {**bench.example(name), "frames": [1, 24]}
        halved = _with_domain(scene, resolution=scene["domain"]["resolution"] // 2)
        (small, few), (large, many) = bench.warm(halved), bench.warm(scene)
        growth = _substep_seconds(many[2:]) / _substep_seconds(few[2:])
        print(f"  {name}: a substep grows {growth:.1f}×, and memory {large.memory / small.memory:.1f}×")


def sparse(bench: Bench) -> None:
    """A small pour into a tank, a pour onto a wide floor and a small plume: in a box of 1 m³, and in one of 512."""
    tap = {"sphere": {"center": [0, 0, 0.7], "radius": 0.05}, "mode": "inflow", "velocity": [0, 0, -1]}
    vent = {"sphere": {"center": [0, 0, 0.1], "radius": 0.05}, "mode": "inflow"}
    tank, floor = (
        {"box": {"min": low, "max": high}}
        for low, high in (([-0.3, -0.3, 0.02], [0.3, 0.3, 0.9]), ([-5, -5, -1], [5, 5, 0.1]))
    )
    # The last two end before they reach the small box's walls.
    for solver, frames, emitter, colliders in (
        ("flip", 48, tap, [tank]),
        ("flip", 14, tap, [floor]),
        ("gas", 20, vent, []),
    ):
        costs = []
        for side in (1, 8):
            domain = {
                "solver": solver,
                "min": [-side / 2, -side / 2, 0],
                "max": [side / 2, side / 2, side],
                "cell_size": 1 / 64,
            }
            scene = {"frames": [1, frames], "domain": domain, "emitter": [emitter], "collider": colliders}
            costs.append(bench.warm(scene)[0])
        small, large = costs
        print(f"  {large.seconds / small.seconds:.2f}× the time, and {(large.memory - small.memory) / 1e6:+.0f} MB")


def open_water(bench: Bench) -> None:
    """A speedboat, a beach and a waterfall, each with its whitewater."""
    for name in ("speedboat", "beach", "waterfall"):
        scene = bench.example(name)
        for collider in (one for one in scene["collider"] if "mesh" in one):
            collider["mesh"] = str(blenders.CHECKOUT / "examples" / collider["mesh"])
        bench.spindrift({**scene, "frames": [1, 12], "domain": scene["domain"] | {"preroll": 0}})
        cost, stats = bench.spindrift(scene)
        stages = ", ".join(
            f"{stage} {seconds / cost.seconds:.0%}" for stage, seconds in stage_seconds(stats).most_common(4)
        )
        print(f"  {name}: {cost}; {stats[-1]['whitewater']:,} points; {stages}")


def adverts(bench: Bench) -> None:
    """The six shots of docs/materials.md, baked from Blender. A frame that loads or compiles kernels counts too."""
    studio = shots.Studio(bench.folder())
    for name in ("biscuit", "wine", "beer", "crown", "toothpaste", "melting"):
        studio.run(name, folder := bench.folder())
        stats = BakeFolder(next(folder.rglob("stats.jsonl")).parent).read_stats()
        seconds = sum(entry["seconds"] for entry in stats)
        stages = ", ".join(f"{stage} {part / seconds:.0%}" for stage, part in stage_seconds(stats).most_common(3))
        print(f"  {name}: {len(stats)} frames in {seconds:.0f} s; {stats[-1]['particles']:,} particles; {stages}")


def band(bench: Bench) -> None:
    """A slosh in water 60 cells deep, with the narrow band and with all particles."""
    (narrow, few), (whole, many) = (bench.warm(slosh_scene(60, 48, choice, 1.0)) for choice in ("auto", "never"))
    arrays = few[-1]["memory"] / many[-1]["memory"]
    speed, memory = whole.seconds / narrow.seconds, narrow.memory / whole.memory
    print(f"  {speed:.1f}× as fast, in {memory:.2f}× the memory; its arrays are {arrays:.2f}× as large")


def stiff(bench: Bench) -> None:
    """A ball and a bar of 10,000 Pa·s that land and sag, at resolution 128."""
    _, stats = bench.warm(stiff_scene(bench.options.resolution or 128, 10))
    iterations, substeps = (sum(entry[name] for entry in stats) for name in ("viscosity_iterations", "substeps"))
    print(
        f"  Viscosity: {stage_seconds(stats[2:])['viscosity']:.2f} s, {iterations / substeps:.0f} iterations a substep"
    )


def sph(bench: Bench) -> None:
    """DFSPH on the dam break with 100 thousand and a million particles, from its start."""
    found = []
    for resolution, time_scale in ((62, 1.0), (134, 0.3)):
        scene = _with_domain(bench.example("dam_break"), solver="sph", resolution=resolution, time_scale=time_scale)
        bench.spindrift({**scene, "frames": [1, 2]})
        cost, stats = bench.spindrift({**scene, "frames": [1, 16 if time_scale == 1 else 5]})
        count, steps = stats[-1]["particles"], sum(entry["substeps"] for entry in stats[2:])
        found.append([count, cost.memory, stage_seconds(stats[2:])["density"] / steps])
        iterations = sum(entry["pressure_iterations"] for entry in stats[2:]) / steps
        rate = count / _substep_seconds(stats[2:]) / 1e6
        print(f"  {count:,} particles, {cost.memory / count:.0f} bytes each: ", end="")
        print(f"{rate:.2f} million particle steps a second, {iterations:.1f} iterations")
    small, large = np.array(found)
    each = (large[1] - small[1]) / (large[0] - small[0])
    print(
        f"  A pass over the neighbours grows {large[2] / small[2]:.1f}×, and an added particle takes {each:.0f} bytes"
    )


def sph_solvers(bench: Bench) -> None:
    """The dam break at resolution 32 with each of SPH's pressure solvers."""
    for name in ("dfsph", "iisph", "pcisph", "wcsph"):
        cost, stats = bench.warm(
            {**_with_domain(bench.example("dam_break"), solver="sph", resolution=32), "sph": {"pressure": name}}
        )
        rate = stats[-1]["particles"] / _substep_seconds(stats[2:]) / 1e6
        print(f"  {name}: {cost.seconds:.1f} s, {rate:.2f} million particle steps a second")


def memory_speed(bench: Bench) -> None:
    """The least traffic that the heaviest kernels need, over their time, beside that of a plain copy."""
    most = bandwidth.of_copy(bench.options.device)
    print(f"  A copy: {most / 1e9:.1f} GB/s")
    for name, solver, resolution, last in (
        ("dam_break", "flip", 128, 8),
        ("dam_break", "sph", 62, 8),
        ("plume", "gas", 128, 40),
    ):
        scene = {**_with_domain(bench.example(name), solver=solver, resolution=resolution), "frames": [1, last]}
        for kernel, speed in bandwidth.of_kernels(scene).items():
            print(f"  {kernel}: {speed / 1e9:.1f} GB/s, {speed / most:.0%}")


def live(bench: Bench) -> None:
    live_benchmark.solver_side(bench.options.device)
    live_benchmark.main_thread()


CASES: dict[str, Callable[[Bench], None]] = {
    case.__name__: case
    for case in (
        start_up,
        dam_break,
        deforming,
        dense,
        plume,
        canvas,
        scaling,
        sparse,
        open_water,
        adverts,
        band,
        stiff,
        sph,
        sph_solvers,
        directing,
        points,
        retiming,
        live,
        memory_speed,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--resolution", type=int)
    parser.add_argument("--without-mantaflow", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown case {', '.join(sorted(unknown))}")
    # Each case has its own process, since a bake's peak memory is never reported as less than its parent's.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, case in CASES.items():
            if name in options.cases or not options.cases:
                print(name, flush=True)
                pool.submit(case, Bench(Path(scratch), options)).result()


if __name__ == "__main__":
    main()
