"""Small scenes that between them use every kernel, and how alike two devices must find them."""

import ast
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import spindrift
from spindrift.mesh.topology import area_vectors
from spindrift.pictures.camera import Camera, direction
from spindrift.scene.frames import FrameOutputs, Points, Volume
from spindrift.scene.looks import Look

from .running import Run, Table, box, last_of, tank

Measures = dict[str, list[float]]

_DECLARERS = {"kernel", "repeatable"}
_LIQUID_OUTPUTS = dict.fromkeys(("particles", "speed", "age"), True)
_POOL = box([0, 0, 0], [1, 1, 0.3], color=[0.1, 0.3, 1])
_TAP = box([0.1, 0.1, 0.5], [0.35, 0.35, 0.6], mode="inflow", velocity=[0, 0, -2], color=[1, 0.2, 0])
_PADDLE = box([0.7, 0.1, 0.05], [0.7, 0.5, 0.6], keys=[{"frame": n, "rotation": [0, 0, 4 * n]} for n in (1, 9)])
_RAFT = box([0.3, 0.6, 0.2], [0.6, 0.9, 0.4], floating=True)
_SHELF, _BRICK = box([0.4, 0.05, 0.7], [0.7, 0.35, 0.8]), box([0.45, 0.1, 0.8], [0.65, 0.3, 0.95], floating=True)
_DRAIN = box([0.8, 0.8, 0], [1, 1, 0.15])
_JET = box([0.1, 0.65, 0.3], [0.25, 0.9, 0.55], velocity=[0, 0, -4])
_SPRAY = box([0.8, 0.8, 0.8], [0.82, 0.82, 0.82])
# Five sheets, which dip into a pool and trap the air between them.
_HOOD = [
    box(low, high, keys=[{"frame": n, "position": [0, 0, -0.01 * n]} for n in (1, 9)])
    for low, high in (
        ([0.23, 0.23, 0.83], [0.77, 0.77, 0.83]),
        *(([at, 0.23, 0.24], [at, 0.77, 0.83]) for at in (0.23, 0.77)),
        *(([0.23, at, 0.24], [0.77, at, 0.83]) for at in (0.23, 0.77)),
    )
]
# The same, so tall that their air reaches far beyond the liquid.
_TOWER = [
    box([0.35, 0.35, 2.5], [0.85, 0.85, 2.5]),
    *(box([at, 0.35, 0.1], [at, 0.85, 2.5]) for at in (0.35, 0.85)),
    *(box([0.35, at, 0.1], [0.85, at, 2.5]) for at in (0.35, 0.85)),
]
_CORK = box([0.47, 0.47, 0.22], [0.73, 0.73, 0.38], floating=True)
_STONE = box([0.61, 0.56, 0.23], [0.89, 0.86, 0.43], floating=True, density=2000)
_DART = box([1.5, 0, 0.6], [1.7, 0.2, 0.8], velocity=[12, 0, 0])
_FIRE = {"sphere": {"center": [0.5, 0.4, 0.25], "radius": 0.15}, "mode": "inflow", "velocity": [0.8, 0, 1.5]}
_DOOR = box([-1.1, -0.6, 0], [-1.1, 1.6, 2], keys=[{"frame": n, "position": [0.03 * n, 0, 0]} for n in (1, 9)])
_JAR = box([0.53, 0.53, 0.11], [0.93, 0.93, 0.7], interior="container")
_COMET = box([0.3, 0.3, 1], [0.6, 0.6, 1.3], mode="inflow", velocity=[0, 0, 40])
_STIRRED: Table = {
    "outflow": [_DRAIN],
    "force": [{"type": "vortex", "position": [0.5, 0.5, 0.5], "strength": 2}],
    "stroke": [{"frame": 1, "start": [0.5, 0.3, 0.2], "end": [0.4, 0.3, 0.2], "radius": 0.15, "velocity": [-1, 0, 0]}],
}
_SPARKS = [
    {"position": [[0.2 + 0.05 * n, 0.2, 0.7], [0.3, 0.8, 0.6 + 0.03 * n]], "radius": 0.08, "tint": np.eye(3)[:2]}
    for n in range(4)
]
_DIRECTED: Table = {
    "emitter": [
        box([0.5, 0.3, 0.1], [0.9, 0.7, 0.4]),
        {"points": _SPARKS, "mode": "inflow", "inherit_velocity": 0.5, "color_attribute": "tint"},
        {"sphere": {"center": [0.2, 0.5, 0.3], "radius": 0.1}, "mode": "inflow", "normal_speed": 1},
    ],
    "guide": [
        {"type": "shape", "sphere": {"center": [0.7, 0.5, 0.35], "radius": 0.22}},
        {"points": [[0.2, 0.5, 0.3], [0.2, 0.5, 0.6], [0.5, 0.5, 0.8]], "radius": 0.12, "speed": 1, "spin": 1},
    ],
    "region": [
        box([0, 0, 0.5], [1, 1, 1], name="Top", keys=[{"frame": n, "position": [0.01 * n, 0, 0]} for n in (1, 4)])
    ],
    "force": [{"type": "wind", "strength": 3, "inside": "Top"}],
    "tracers": {"rate": 8000},
}
_BARGE = box([1, 1.2, 1.43], [1.8, 1.8, 1.8], name="Raft", floating=True, driven=True)
_BARGE["keys"] = [{"frame": n, "position": [0.045 * n, 0, 0]} for n in (1, 9)]
_FOLLOWING = {"follow": "Top", "walls": {"x_min": "open"}}


def _scene(solver: str, resolution: int, depth: float = 1.0, walls: Table | None = None, **tables: Any) -> Table:
    """Few frames: threads add in varying order, and before long a splash differs even from itself."""
    domain = {"solver": solver, "walls": walls or {}, **tables.pop("domain", {})}
    return tank([1, 1, depth], resolution, 4, fps=40, domain=domain, **tables)


def widened(scene: Table) -> Table:
    """In a box that is mostly empty, so that tiles come and go."""
    domain = {**scene["domain"], "min": [-3, -3, 0], "max": [4, 4, 7], "resolution": 7 * scene["domain"]["resolution"]}
    return {**scene, "domain": domain}


SCENES = {
    "flip": _scene(
        "flip",
        16,
        emitter=[_POOL, _TAP, _JET, _SPRAY],
        collider=[{**_PADDLE, "friction": 1, "wet_map": True}, _RAFT],
        liquid={"whitewater": 10},
        output=_LIQUID_OUTPUTS,
        **_STIRRED,
    ),
    "gas": _scene(
        "gas",
        16,
        emitter=[{**_FIRE, "fuel": 1, "color": [1, 0.5, 0]}],
        collider=[_PADDLE],
        output={"temperature": True},
        **_STIRRED,
    ),
    "sph": _scene(
        "sph",
        10,
        emitter=[_POOL, _TAP],
        collider=[_PADDLE, _RAFT],
        liquid={"surface_tension": 5},
        output={**_LIQUID_OUTPUTS, "boundary": True},
        **_STIRRED,
    ),
    "thick flip": _scene(
        "flip",
        12,
        emitter=[_POOL, _TAP],
        collider=[_JAR],
        liquid={"viscosity": 50, "surface_tension": 5, "transfer": "apic"},
        # In the wilder scenes it differs by a hundredth from run to run on one device.
        output={"vorticity": True},
    ),
    "pastes": _scene(
        "flip",
        12,
        emitter=[
            box([0.1, 0.1, 0.2], [0.5, 0.9, 0.6], liquid={"density": 800, "viscosity": 200, "temperature": 30}),
            _POOL,
            _TAP,
        ],
        collider=[box([0.55, 0, 0], [0.9, 1, 0.23], temperature=60)],
        liquid={"viscosity": 500, "yield_stress": 400, "heat_speed": 1e5},
        output={"rest": True},
    ),
    "stone": _scene(
        "flip", 12, emitter=[_POOL, _TAP], collider=[_STONE], liquid={"viscosity": 50, "yield_stress": 400}
    ),
    "beer": _scene(
        "flip",
        16,
        emitter=[_POOL, box([0.2, 0.2, 0.3], [0.8, 0.8, 0.6], velocity=[0, 0, -5])],
        liquid={"preset": "beer", "head": 4, "fizz": 20},
    ),
    "sealed flip": _scene("flip", 12, emitter=[box([0, 0, 0], [1, 1, 1])], collider=[_PADDLE]),
    "brick": _scene("flip", 12, emitter=[box([0.1, 0.55, 0.5], [0.5, 0.9, 0.9])], collider=[_SHELF, _BRICK]),
    "enclosed sph": _scene(
        "sph",
        10,
        emitter=[box([0, 0, 0], [1, 1, 0.5])],
        collider=[*_HOOD, box([0.3, 0.3, 0.02], [0.6, 0.6, 0.2], floating=True, density=900)],
    ),
    "thick sph": _scene(
        "sph",
        10,
        emitter=[_POOL, {**_TAP, "liquid": {"density": 800, "viscosity": 100}}],
        collider=[_PADDLE],
        liquid={"viscosity": 500},
        sph={"boundary": "adami", "pressure": "iisph", "kernel": "cubic", "detection": "colour"},
    ),
    "weak sph": _scene("sph", 8, emitter=[_POOL], sph={"pressure": "wcsph", "free_surface": "tension"}),
    "wide flip": widened(_scene("flip", 12, emitter=[_POOL, _TAP, _DART], collider=[*_TOWER, _CORK])),
    "wide gas": widened(_scene("gas", 12, emitter=[_FIRE, _COMET], collider=[_PADDLE, _DOOR])),
    "directed flip": _scene("flip", 16, **_DIRECTED, output={"velocity_grid": True}, domain=_FOLLOWING),
    "sea": tank(
        [4, 3, 2.2],
        28,
        4,
        fps=40,
        domain={"solver": "flip", "follow": "Raft"},
        sea={"level": 1.6, "wave_height": 0.15, "wave_length": 3, "current": [-0.5, 0, 0]},
        emitter=[box([2.4, 1.2, 1.5], [2.9, 1.7, 1.9], color=[1, 0, 0])],
        collider=[_BARGE],
        liquid={"whitewater": 20},
    ),
    "directed gas": _scene("gas", 16, **_DIRECTED, domain=_FOLLOWING),
    "stormy gas": _scene(
        "gas",
        16,
        emitter=[
            box([0.2, 0.2, 0.1], [0.8, 0.8, 0.25], mode="inflow", fuel=1, temperature=0, burn_time=1),
            box([0.2, 0.2, 0.4], [0.6, 0.6, 0.6], fuel=1, temperature=0),
            {"sphere": {"center": [0.4, 0.4, 0.3], "radius": 0.15}, "mode": "burst", "fuel": 1, "burst_size": 0.5},
        ],
        gas={"wind": [1, 0.5, 0], "ignition": 0.3, "disturbance": 1, "shredding": 1, "radiation": 1},
        output={"scatter": 0.1},
    ),
    "flat gas": _scene(
        "gas",
        40,
        depth=0,
        walls={"x_min": "wrap", "x_max": "wrap", "y_min": "no_slip", "y_max": "closed"},
        emitter=[{**_FIRE, "sphere": {"center": [0.8, 0.4, 0], "radius": 0.15}, "velocity": [1.5, 0.5, 0]}],
        gas={"viscosity": 0.002, "diffusion": 0.001, "advection": "reflection", "sampling": "cubic"},
    ),
}


def measure(name: str) -> Measures:
    """The last frame of a scene, which is simulated by a new solver from a checkpoint. Start a device first."""
    from spindrift.apps.live.readout import read_out

    run, resumed = Run(SCENES[name]), Run(SCENES[name])
    run.frames, resumed.frames = run.frames[:-1], run.frames[-1:]
    before = last_of(run.outputs())
    resumed.resume(run.frame, run.solver.save())
    measures = _measures(after := last_of(resumed.outputs()))
    if name.startswith("directed"):
        measures |= {f"between {key}": values for key, values in _measures(_between(before, after, run)).items()}
    if name == "stormy gas":
        measures |= _finished(resumed, after)
    if name == "beer":
        return {"head": [after.stats["head"]]} | {key: measures[key] for key in measures if "whitewater" in key}
    shown = read_out(resumed.solver).arrays
    return measures | {f"live {kind}": [float(values.sum())] for kind, values in shown.items()}


def _finished(run: Run, outputs: FrameOutputs) -> Measures:
    """A picture of a frame of gas, and the solver's state once it has been held to that frame as in an up-res."""
    from spindrift.pictures.marching import draw_gas
    from spindrift.pictures.solids import draw_solids
    from spindrift.solvers.gas.upres import Upres

    solver, grids = run.solver, {volume.name: volume for volume in outputs.volumes}
    camera = Camera.framing(direction("corner"), np.array([[0, 0, 0], [1, 1, 1]]), 24)
    shade, nearness = draw_solids(np.array([[[0, 0.4, 0], [1, 0.4, 0], [0, 0.4, 1]]]), camera)
    layers = draw_gas(grids, Look(size=0.3, embers=1, inner_glow=5), camera, nearness)
    upres = Upres(solver.tiling, solver.fields, solver.space)
    upres.follow(grids, 2 * run.cell_size, solver.voxels, solver.solids.fractions.aperture)
    pictures = {"solid": shade, "smoke": layers.smoke, "light": layers.emission}
    return {f"drawn {name}": [float(values.mean())] for name, values in pictures.items()}


def _between(before: FrameOutputs, after: FrameOutputs, run: Run) -> FrameOutputs:
    """A retimed frame."""
    from spindrift.outputs.between import surfaces, volumes
    from spindrift.scene.space import Space

    if before.surface:
        space = Space.of(run.job.scene.domain)
        frames = (surfaces.Frame(one.surface, 1 / run.job.scene.fps, space) for one in (before, after))
        pair = surfaces.Pair(*frames, space, follow=True)
        pair.are_unlike = True
        return FrameOutputs({}, pair.at(0.4, 1.0))
    first, second = ({volume.name: volume for volume in one.volumes} for one in (before, after))
    made = {one.name: one for one in volumes.Pair(first, second, 1 / run.job.scene.fps).at(0.4, 1.0)}
    # A leaf that is barely kept has colour throughout, which nobody sees.
    made["color"] = replace(made["color"], values=made["color"].values * made["density"].values[..., None])
    return FrameOutputs({}, volumes=list(made.values()))


def _measures(outputs: FrameOutputs) -> Measures:
    measures: Measures = {}
    for kind in ("surface", "particles", "whitewater", "boundary", "tracers", "wet"):
        if points := getattr(outputs, kind):
            measures |= {f"{kind} {name}": values for name, values in _of_points(points).items()}
    # Mist is made on the host, from a few of the whitewater's points.
    volumes = {volume.name: volume for volume in outputs.volumes or () if volume.name != "mist"}
    if "velocity" in volumes and not outputs.surface:
        # A trace of smoke keeps a whole leaf of velocity, so that counts by how much is seen in the leaf.
        seen = np.minimum(10 * volumes["density"].values.max(axis=1), 1)[:, None, None]
        volumes["velocity"] = replace(volumes["velocity"], values=volumes["velocity"].values * seen)
    for volume in volumes.values():
        measures |= _of_volume(volume)
    if outputs.image is not None:
        alpha = outputs.image[..., 3]
        measures["image alpha"] = [float(alpha.mean())]
        measures["image centre"] = np.average(np.argwhere(alpha), 0, alpha[alpha > 0]).tolist()
    return measures


def _of_points(points: Points) -> Measures:
    arrays = {"positions": points.positions, "velocities": points.velocities, **points.attributes}
    if "nx" in arrays:
        # One particle more or less on the surface is a hundredth of a single component.
        arrays["normals"] = np.column_stack([arrays.pop(name) for name in ("nx", "ny", "nz")])
    weights = None
    if points.triangles is not None and len(points.triangles):
        # Vertices come and go with the smallest change, but have next to no area when they do.
        areas = np.linalg.norm(area_vectors(points.positions, points.triangles), axis=1)
        weights = np.bincount(points.triangles.ravel(), areas.repeat(3), len(points.positions))
    spreads = {name: np.sqrt(np.average(np.square(values), 0, weights)) for name, values in arrays.items()}
    return {"count": [len(points.positions)], **{name: spread.ravel().tolist() for name, spread in spreads.items()}}


def _of_volume(volume: Volume) -> Measures:
    amounts = np.abs(volume.values.reshape(*volume.active.shape, -1)).sum(axis=2) * volume.active
    centre = np.tensordot(amounts, volume.indices(), 2) / amounts.sum()
    return {f"{volume.name} sum": [float(amounts.sum())], f"{volume.name} centre": centre.tolist()}


def _tolerance(name: str) -> float:
    """Whitewater, tracers and a head are drawn at random by the particles' order, which differs from run to run."""
    is_random = name.startswith(("whitewater", "tracers", "head", "surface foam", "surface bubbles", "surface torn"))
    return 0.3 if is_random else 0.01


def differences(found: Measures, expected: Measures) -> list[str]:
    """The measures that are further apart than a share of their size."""
    if found.keys() != expected.keys():
        return [f"only one has {name}" for name in found.keys() ^ expected.keys()]
    return [
        f"{name} is {np.round(found[name], 5)}, not {np.round(expected[name], 5)}"
        for name in expected
        if not math.dist(found[name], expected[name]) <= _tolerance(name) * math.hypot(*expected[name])
    ]


def all_kernels() -> set[str]:
    """Read from the source, so that a kernel counts even if nothing imports it."""
    root = Path(spindrift.__file__).parent
    return {
        ".".join([*path.relative_to(root).with_suffix("").parts, node.name])
        for path in root.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.FunctionDef) and _DECLARERS & set(map(ast.unparse, node.decorator_list))
    }


@contextmanager
def watching_kernels() -> Iterator[set[str]]:
    """The set fills with the names of the kernels that are launched."""
    from quadrants.lang.kernel import Kernel

    reached, launch = set[str](), Kernel.__call__

    def noted(kernel: Any, *arguments: Any, **named: Any) -> Any:
        reached.add(f"{kernel.func.__module__.partition('.')[2]}.{kernel.func.__name__}")
        return launch(kernel, *arguments, **named)

    with mock.patch.object(Kernel, "__call__", noted):
        yield reached
