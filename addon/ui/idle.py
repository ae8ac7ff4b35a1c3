"""The settings that would do nothing as things are, and which the panels therefore leave out."""

from typing import Any

import bpy

from ...solver.scene.object_settings import OF_BURSTS
from ..common import animation
from ..export.checks import Survey
from ..export.clouds import may_have_points
from ..export.shapes import point_systems
from ..model import members


def _unless(**acts: object) -> set[str]:
    return {name for name, does_act in acts.items() if not does_act}


def _may_be(group: Any, *names: str) -> bool:
    """Whether any is other than zero, on this frame or another."""
    return any(getattr(group, name) or animation.is_animated(group, name) for name in names)


def of_role(obj: bpy.types.Object) -> set[str]:
    if obj.spindrift.role == "COLLIDER":
        return _unless(**dict.fromkeys(("density", "driven"), obj.spindrift.collider.floating))
    if obj.spindrift.role == "GUIDE":
        is_curve = obj.spindrift.guide.type == "CURVE"
        return _unless(ripples=not is_curve, **dict.fromkeys(("radius", "flatness", "spin", "release"), is_curve))
    emitter, has_points = obj.spindrift.emitter, may_have_points(obj)
    has_hue = emitter.color.s > 0 or animation.is_animated(emitter, "color")
    pours = emitter.mode == "INFLOW" and obj.type != "POINTCLOUD" and not point_systems(obj)
    has_velocity = any(emitter.velocity) or animation.is_animated(emitter, "velocity")
    return _unless(
        hue_range=has_hue,
        hue_period=has_hue and _may_be(emitter, "hue_range"),
        velocity_space=has_velocity,
        **dict.fromkeys(OF_BURSTS, emitter.mode == "BURST"),
        burn_time=pours and _may_be(emitter, "fuel"),
        normal_speed=pours,
        rate=pours,
        spread=has_velocity or has_points or emitter.mode == "INFLOW",
        **{f"{name}_attribute": has_points for name in ("color", "density", "temperature", "fuel")},
    )


def of_gas(domain: bpy.types.Object) -> set[str]:
    gas = domain.spindrift.domain.gas
    return _unless(disturbance_size=_may_be(gas, "disturbance", "shredding"), flame_spread=_may_be(gas, "ignition"))


def of_tracers(domain: bpy.types.Object) -> set[str]:
    return _unless(**dict.fromkeys(("life", "radius", "sinking"), _may_be(domain.spindrift.domain.tracers, "rate")))


def of_liquid(domain: bpy.types.Object, survey: Survey | None) -> set[str]:
    options = domain.spindrift.domain
    liquid, output = options.liquid, options.output
    saves_pressure = options.solver == "SPH" and output.particles
    is_thick = _may_be(liquid, "viscosity", "yield_stress", "surface_tension", "head")
    return _unless(
        real_size=is_thick or liquid.real_size,
        thinning=_may_be(liquid, "viscosity"),
        smoothing=output.surface,
        anisotropy=output.surface,
        foam_life=_may_be(liquid, "whitewater"),
        head_life=_may_be(liquid, "head"),
        adhesion=_may_be(liquid, "surface_tension"),
        mixing=survey and survey.has_colours,
        density=is_thick or saves_pressure or (survey and survey.has_floating),
    )


def of_sea(domain: bpy.types.Object) -> set[str]:
    return _unless(**dict.fromkeys(("spectrum", "wave_length", "direction"), domain.spindrift.domain.sea.wave_height))


def of_sph(domain: bpy.types.Object) -> set[str]:
    options = domain.spindrift.domain
    is_weak = options.sph.pressure == "WCSPH"
    return _unless(
        tension=_may_be(options.liquid, "surface_tension"),
        detection=options.output.particles,
        free_surface=is_weak,
        tensile_correction=is_weak and options.sph.free_surface == "TENSION",
    )


def of_output(domain: bpy.types.Object, is_flat: bool) -> set[str]:
    if members.fluid(domain) == "gas":
        return _unless(velocity=not is_flat, temperature=not is_flat, scatter=not is_flat)
    has_surface = domain.spindrift.domain.output.surface
    mist = _may_be(domain.spindrift.domain.liquid, "whitewater")
    return _unless(mist=mist, viewport=has_surface, speed=has_surface, vorticity=has_surface, rest=has_surface)
