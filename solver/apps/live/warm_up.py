"""Running every feature once in a tiny scene, so that no later change has to wait for a kernel to compile."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...scene.job import Job
from ...scene.object_settings import Box, Collider, Emitter, Force, Outflow, Stroke
from ...scene.settings import Domain, Output, Scene, Tracers
from ...solvers.loop import FrameLoop
from .auto_resolution import axes
from .readout import read_out

_RED = (1.0, 0.0, 0.0)


def program(scene: Scene) -> tuple[Any, ...]:
    """The choices that have kernels of their own, and too many of them to compile all in advance."""
    sph = replace(scene.sph, xsph=0.0)
    return scene.domain.solver, axes(scene), scene.liquid.transfer, sph, scene.gas.advection, scene.gas.sampling


def compile_all(scene: Scene) -> Iterator[float]:
    """Yields the share that is done before each piece of work."""
    variants = [_tiny(scene, busy=busy) for busy in (False, True)]
    for number, tiny in enumerate(variants):
        loop = FrameLoop(Job(tiny, Path()))
        solver = loop.solver
        for frame in range(3):
            yield (number + frame / 3) / len(variants)
            loop.simulate()
        read_out(solver)
        if scene.domain.solver != "gas":
            # As when an inflow outgrows the arrays.
            solver.liquid.particles.reserve(2 * solver.liquid.particles.count)
        FrameLoop(loop.job).resume(loop.frame, solver.save())


def _box(x: float, y: float) -> Box:
    return Box(min=(x, y, -0.1), max=(x + 0.3, y + 0.3, 0.3))


def _tiny(scene: Scene, *, busy: bool) -> Scene:
    """Some kernels are compiled apart with a feature and without it. `busy` turns those features on."""
    is_gas, color = scene.domain.solver == "gas", _RED if busy else (1.0, 1.0, 1.0)
    # Only in a box with room to spare do tiles come and go.
    width = 1 if busy or axes(scene) == 2 else 5
    top = (1.0 * width, 1.0 * width, 0.0 if axes(scene) == 2 else 1.0 * width)
    middle = (0.2, 0.2, 0.0)
    return replace(
        scene,
        fps=100.0,
        frames=(0, 2),
        domain=Domain(
            solver=scene.domain.solver, min=(0, 0, 0), max=top, resolution=16 * width, walls=scene.domain.walls
        ),
        liquid=replace(scene.liquid, viscosity=1000.0 * busy, surface_tension=0.07 * busy, whitewater=0.0),
        gas=replace(scene.gas, viscosity=0.01 * busy, diffusion=0.01 * busy, turbulence=1.0, detail_turbulence=1.0),
        output=Output() if is_gas else Output(surface=False, viewport=False, particles=True),
        emitter=(
            Emitter(box=_box(0.0, 0.0), color=color, fuel=float(busy)),
            Emitter(box=_box(0.6, 0.0), mode="inflow", velocity=(0.0, 1.0, 0.0), source="surface"),
        ),
        collider=(
            Collider(box=_box(0.6, 0.6), friction=1.0),
            Collider(box=Box(min=(0.0, 0.0, 0.25), max=(0.3, 0.3, 0.5)), floating=True, enabled=busy),
            Collider(
                box=_box(0.25, 0.0),
                keys=tuple(Collider.Key(frame=frame, position=(-0.01 * frame, 0, 0)) for frame in (0, 2)),
            ),
        ),
        outflow=(Outflow(box=_box(0.0, 0.6)),),
        tracers=Tracers(),
        sea=None,
        guide=(),
        region=(),
        force=(Force(),),
        stroke=(Stroke(frame=1, start=middle, end=middle, radius=0.2, velocity=(1.0, 0.0, 0.0), color=color),),
        keys=(),
    )
