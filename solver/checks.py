"""What can be known to be wrong with a job, before it is baked and from what it has made. No kernels."""

import math
from typing import Any

import numpy as np

from .errors import InputError
from .mesh.bodies import enclosed_shares, sample, volume
from .objects import Objects
from .runtime.memory import physical_memory
from .scene import estimates, limits
from .scene.curves import GuideTrack
from .scene.emitters import EmitterTrack
from .scene.idle import idle_settings
from .scene.job import Job
from .scene.motion import transform
from .scene.space import Space
from .scene.tank import sea_warnings
from .scene.track import Track
from .sources.emission import Source


def check_job(job: Job) -> tuple[Objects, estimates.Estimate, list[str]]:
    """Refuse a job that cannot be baked. Returns its objects on the first frame, its size, and warnings."""
    check_size(job)
    objects = Objects(job.scene)
    objects.begin_frame(job.inputs(job.scene.frames[0]))
    warnings = check_emitters(job, objects) + check_colliders(job, objects) + check_guides(job, objects)
    warnings += idle_settings(job.scene) + sea_warnings(job.scene, objects.space)
    size = check_size(job, filled_volume(objects))
    if size.least_memory > physical_memory():
        needs, has = limits.format_bytes(size.least_memory), limits.format_bytes(physical_memory())
        raise InputError(f"The bake needs about {needs} of memory, and this machine has {has}. Lower the resolution")
    return objects, size, warnings


def check_size(job: Job, fluid_volume: float = 0.0) -> estimates.Estimate:
    """Estimate a bake that starts with that many m³, and refuse it past the limits."""
    scene = job.scene
    frames = scene.frames[1] - scene.frames[0] + 1
    estimate = estimates.estimate_of(scene, fluid_volume, frames, job.time(scene.frames[1]) + scene.domain.preroll)
    estimates.check_limits(estimate, frames)
    return estimate


def filled_volume(objects: Objects) -> float:
    """About how many m³ the fills make in the domain. Gas fills its inflows too."""
    total = 0.0
    for source in objects.sources:
        if (source.emitter.mode == "fill" or not objects.is_liquid) and (
            samples := sample(source.body, objects.space.extent)
        ):
            total += min(abs(volume(source.body)), samples.marked.sum() * math.prod(samples.spacing))
    return total * objects.space.cell_size**3


def check_emitters(job: Job, objects: Objects) -> list[str]:
    """Warnings for emitters that can make nothing, or an error if none can. `objects` are at the first frame."""
    painted = (job.scene.domain.solver == "gas" and job.scene.stroke) or job.scene.domain.start_from or job.scene.sea
    if not job.emitters and not painted:
        raise InputError("The scene has no emitter, so there would be no fluid")
    faults = [_fault(job, objects, *pair) for pair in zip(job.emitters, objects.sources, strict=True)]
    warnings = [f"{track.name} {fault}" for track, fault in zip(job.emitters, faults, strict=True) if fault]
    if all(faults) and not painted:
        raise InputError("; ".join(warnings[:3]))
    seen = ("density", "fuel", *["temperature"] * job.scene.output.temperature)
    gives = any(
        track.ever_nonzero(name) or getattr(track.settings, f"{name}_attribute")
        for track in job.emitters
        for name in seen
    )
    if job.scene.domain.solver == "gas" and not (painted or gives):
        warnings.append("No emitter has density or fuel, so there will be nothing to see")
    return warnings


def check_colliders(job: Job, objects: Objects) -> list[str]:
    """Warnings for colliders that stand still and miss the domain, as one in the wrong unit does."""
    still = {track.name for track in job.colliders if track.still}
    return [
        f"{obstacle.name} has no surface in the domain: check its position and scale"
        for obstacle in objects.obstacles
        if obstacle.name in still
        and not job.scene.domain.follow
        and not _reaches(obstacle.body.at(0.0)[obstacle.body.surface], objects.space.extent)
    ]


def check_guides(job: Job, objects: Objects) -> list[str]:
    """Warnings for guides and regions that stand still and miss the domain, and for tubes that the grid cannot hold."""
    first, space, found = job.scene.frames[0], objects.space, []
    for track in (*job.guides, *job.regions):
        lines = track.lines(first) if isinstance(track, GuideTrack) and track.settings.type == "curve" else None
        points = transform(space.to_grid, lines.points if lines else track.mesh(first).at(0.0))
        if track.still and not (len(points) and _reaches(points[None], space.extent)):
            found.append(f"{track.name} is outside the domain: check its position and scale")
        elif lines and track.largest("radius") * lines.radii.max(initial=0.0) < space.cell_size:
            found.append(f"{track.name} has a radius of less than a cell. Raise it, or the resolution")
    return found


def _reaches(triangles: np.ndarray, extent: np.ndarray) -> bool:
    return bool(np.any(np.all((triangles.max(axis=1) > -1) & (triangles.min(axis=1) < extent + 1), axis=1)))


def _ever_near(track: Track, frames: range, space: Space) -> bool:
    """Whether the box round an object's way through some frame meets the domain."""
    for frame in frames:
        mesh = track.mesh(frame).transformed(space.to_grid)
        way = np.vstack([mesh.at(phase) for phase in mesh.phases])
        if len(way) and _reaches(way[None], space.extent):
            return True
    return False


def _fault(job: Job, objects: Objects, track: EmitterTrack, source: Source) -> str:
    first, last = job.scene.frames
    if track.enabled_within(first, last) is None:
        return f"is never enabled in frames {first} to {last}"
    gas = job.scene.domain.solver == "gas"
    if track.has_points:
        return ""
    if gas and not any(map(track.ever_nonzero, ("density", "temperature", "fuel", "velocity", "normal_speed"))):
        return "has no density, temperature, fuel or velocity"
    frames = range(first, last + 1)
    fault = _fault_at_start(job, objects, track, source) if track.still or source.fill_is_due else None
    if fault is None or (fault and not track.still and any(np.any(track.mesh(frame).born) for frame in frames)):
        return "" if _ever_near(track, frames, objects.space) else "never comes into the domain"
    return fault


def _fault_at_start(job: Job, objects: Objects, track: Track, source: Source) -> str:
    gas = job.scene.domain.solver == "gas"
    if not len(source.body.kept):
        return "has no faces"
    samples = sample(source.body, objects.space.extent)
    if samples is None:
        return "is outside the domain"
    on_surface = gas and getattr(track.settings, "source", "") == "surface"
    if not on_surface and (source.fill_is_due or all(collider.still for collider in job.colliders)):
        for obstacle in objects.obstacles:
            shell, one = np.unique(obstacle.body.shells.shell, return_index=True)
            if len(shell) and enclosed_shares(obstacle.body, samples)[one] @ obstacle.signs[one] > 0.999:
                return f"is inside {obstacle.name}, which is solid: set its interior to Container"
    steady = (
        source.emitter.mode == "inflow"
        and source.emitter.enabled
        and not (track.settings.keys or track.settings.weight)
    )
    if steady and not gas and not (source.rate or any(source.stillness)):
        return "is flat and its velocity runs along it, so nothing flows through it"
    return ""


def check_frame(stats: dict[str, Any], warned: list[str]) -> list[str]:
    """New warnings from a frame's statistics. Each collider gets one."""
    cure = "Give the liquid a way out, or move the collider less"
    causes = [f"{name} leaves the liquid no room" for name in dict.fromkeys(stats.get("squeezed_by", ()))]
    return [
        f"{cause} at frame {stats['frame']}, and squeezes it. {cure}"
        for cause in causes
        if not any(warning.startswith(cause) for warning in warned)
    ]


def check_emitted(job: Job, counts: list[int], warned: list[str]) -> list[str]:
    """After a bake, warnings for the emitters that made nothing, or an error if none made anything."""
    if job.scene.frames[1] == job.scene.frames[0]:
        return []
    idle = [track for track, count in zip(job.emitters, counts, strict=True) if not count]
    cause = "made nothing: while enabled it was outside the domain, in a solid or in other liquid, or had no speed"
    warnings = [
        f"{track.name} {cause}" + f", or its weight '{track.settings.weight}' was 0" * bool(track.settings.weight)
        for track in idle
        if not any(warning.startswith(f"{track.name} ") for warning in warned)
    ]
    if not (any(counts) or job.scene.stroke or job.scene.domain.start_from or job.scene.sea):
        raise InputError("; ".join([*warnings, *warned][:3]))
    return warnings
