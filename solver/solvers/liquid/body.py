"""A liquid's particles among the scene's objects: how they come and go, and what is made of them for a frame."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...colliders.solids import Solids
from ...errors import Unstable
from ...forces import strokes
from ...forces.fields import ForceFields
from ...forces.guides import Guides, count_particles
from ...grid import boxes
from ...grid.tiling import TRIM_INTERVAL, Tiling
from ...objects import Objects
from ...outputs.between import points as between
from ...outputs.flotsam import Flotsam
from ...outputs.sea.seam import Seam, opened
from ...outputs.surface.attributes import VertexAttributes
from ...outputs.surface.field import Field
from ...outputs.surface.froth import Froth
from ...outputs.surface.mesher import Mesher
from ...outputs.surface.phases import cut_to_phase, joined
from ...outputs.tracers import Tracers
from ...outputs.volumes import mist_of, volumes_of
from ...outputs.wet_maps import WetMaps
from ...outputs.whitewater.fizz import Fizz
from ...outputs.whitewater.system import Whitewater
from ...particles.collide import collide
from ...particles.films import Films
from ...particles.storage import Particles
from ...rigid.floaters import Floaters
from ...runtime import kernels
from ...runtime.kernels import Array
from ...runtime.timing import timed
from ...scene.frames import FrameInputs, FrameOutputs, Points
from ...scene.keys import ever
from ...scene.limits import PARTICLES_PER_CELL
from ...scene.liquids import coats, enlargement, has_head, is_thick, liquids_now
from ...scene.settings import Scene
from ...scene.tank import Tank
from ...sources import emit
from ...sources.droplets import Droplets
from ...sources.emission import Sites
from ...sources.inflow_constraint import InflowConstraint
from ...sources.newborn import Newborn
from ...sources.outflow import Outflows, crop
from .attributes import ParticleAttributes, attribute_places
from .mixture import Mixture
from .resistance import resistance_at
from .seams import Seams

_ATMOSPHERE = 101_325.0
"""In Pa."""
# In frames: how far ahead of the liquid tiles are made.
_FORESIGHT = 2

Hollow = Callable[[Sites, np.ndarray], tuple[Sites, int]]
"""From a fill's sites and colour to the sites that need particles, and how many do not."""


class Liquid:
    """Its numbers are in cells and seconds. Viscosity, tension and the atmosphere's pressure are over the density."""

    def __init__(self, scene: Scene, objects: Objects, extras: int) -> None:
        """`extras` is the number of vectors that the solver keeps with each particle."""
        self.scene, self.objects, self.space = scene, objects, objects.space
        self.tiling = tiling = Tiling.of(scene.domain, self.space)
        self.grid, self._frames = tiling.grid, 0
        self.settings = liquids_now(scene, scene.liquid)[0]
        """Those of the domain's liquid, as they are in this frame."""
        self.atmosphere = _ATMOSPHERE / scene.liquid.density / self.space.cell_size**2
        places = attribute_places(scene, extras)
        self.particles, self._own_extras = Particles(tiling, extras + len(places)), extras
        self.attributes = ParticleAttributes(self.particles, places)
        self.mixture = Mixture(scene, self.particles, places.get("matter", -1), self.space.cell_size)
        self.solids = Solids(tiling, finds_holes=True)
        wetted = [collider.wetted for collider in scene.collider]
        self.films = Films(self.particles, self.solids, wetted) if any(wetted) and coats(scene) else None
        self.tank = Tank(scene, self.space) if scene.sea else None
        afloat = len(scene.collider), scene.liquid.density, self.tank
        self.floaters = Floaters(self.solids, self.particles, *afloat, is_sph=scene.domain.solver == "sph")
        self._seams = Seams(self.particles, self.solids)
        self.forces, self.guides = ForceFields(self.space), Guides(self.space, scene.domain.seed, is_gas=False)
        self.inflow_constraint = InflowConstraint(tiling) if is_thick(scene) else None
        self.sea_seam = (
            Seam(self.tank, travels=bool(scene.domain.follow)) if self.tank and self.tank.sea.endless else None
        )
        froth = tiling, self.space.cell_size, scene.domain.seed, self.tank
        self.whitewater = Whitewater(*froth) if ever(scene.liquid, "whitewater") else None
        drink = tiling, self.space.cell_size, enlargement(scene), scene.domain.seed
        self.fizz = Fizz(*drink) if ever(scene.liquid, "fizz") else None
        self.flotsam = Flotsam(tiling, self.space, scene.domain.seed) if ever(scene.tracers, "rate") else None
        has_wet_maps = any(collider.wet_map for collider in scene.collider)
        self.wet_maps = WetMaps(scene, self.space, self.particles, self.solids) if has_wet_maps else None
        self.mesher = Mesher(tiling, self.films) if scene.output.surface else None
        self._froth = Froth(tiling, self.mixture.liquids.count - 1) if has_head(scene) and self.mesher else None
        self.pressure: Array | None = None
        """Over cells, if the solver has one there."""
        self.newborn = Newborn()
        self._droplets: dict[int, Droplets] = defaultdict(partial(Droplets, tiling, places.get("colour", -1)))
        """By the emitter's number."""
        self.drained = self.escaped = 0
        self.just_filled = False
        """Whether a fill began this frame."""
        self.outflows, self._vertex_attributes = (
            Outflows(tiling),
            VertexAttributes(tiling, scene.output, places, self.space.cell_size),
        )

    def begin_frame(self, inputs: FrameInputs) -> None:
        self.inputs, self.gravity, self.just_filled = inputs, self.space.vectors_to_grid(inputs.gravity), False
        self.mixture.begin_frame(liquids_now(self.scene, inputs.liquid))
        self.settings = self.mixture.settings[0]
        self._frames, self.tiling.foresight = self._frames + 1, _FORESIGHT * inputs.duration
        if self._frames % TRIM_INTERVAL == 0 and not self.particles.deep:
            self._trim_tiles()
        self.objects.begin_frame(inputs)
        if self.objects.scrolled.any():
            self._scroll(np.append(self.objects.scrolled, 0))
        given = self.objects.obstacles, inputs.mesh_duration, self.gravity, self.objects.offset
        obstacles = self.floaters.begin_frame(*given)
        self.solids.begin_frame(obstacles, inputs.mesh_duration)
        if self.wet_maps:
            self.wet_maps.begin_frame(inputs)
        self.forces.begin_frame(inputs.forces, self.objects.regions, self.tiling.bounds)
        census = partial(count_particles, self.particles.now.position, self.particles.count)
        self.guides.begin_frame(inputs, self.objects.guides, census)

    @timed("sea")
    def _scroll(self, cells: np.ndarray) -> None:
        """The grid has moved by so many, and all in it keeps its place in the world."""
        self.tiling.scroll(cells)
        for particles in (self.particles, *(kind.particles for kind in self._followers)):
            particles.shift(-cells)
        self.newborn = Newborn()

    @timed("sort")
    def _trim_tiles(self) -> None:
        kinds = [self.particles, *(kind.particles for kind in self._followers)]
        self.tiling.trim(boxes.joined(*(particles.tiles_needed() for particles in kinds)))

    @property
    def froth(self) -> list[Whitewater | Fizz]:
        """What a rebuild makes anew."""
        return [kind for kind in (self.whitewater, self.fizz) if kind]

    @property
    def _followers(self) -> list[Whitewater | Fizz | Tracers]:
        """The points that go with the liquid."""
        return [*self.froth, *([self.flotsam.tracers] if self.flotsam else [])]

    @property
    def fill_is_due(self) -> bool:
        """Points fill their balls at time zero too."""
        return any(
            source.fill_is_due or (source.capsules and not self.inputs.duration) for source in self.objects.sources
        )

    @property
    def viscosity(self) -> float:
        return self.settings.viscosity / self.settings.density / self.space.cell_size**2

    @property
    def tension(self) -> float:
        return self.settings.surface_tension / self.settings.density / self.space.cell_size**3

    @property
    def acceleration(self) -> float:
        """At most, from gravity, the force fields and the guides."""
        return float(np.linalg.norm(self.gravity)) + self.forces.strongest + self.guides.strongest

    @property
    def wave_rate(self) -> float:
        """How fast the shortest surface waves swing."""
        return math.sqrt(self.acceleration + self.tension)

    def driven_speed(self) -> float:
        """The highest that inflows, guides and strokes give."""
        inflows = (source.top_speed() for source in self.objects.sources)
        return max(strokes.top_speed(self.inputs.strokes, self.space), self.guides.fastest, *inflows)

    def fill(self, full: Array, hollow: Hollow = lambda sites, _: (sites, 0)) -> float:
        """Add the fills that are due, except in `full` cells, and return their top speed."""
        self.solids.move(0.0, 0.0)
        self.particles.hold()
        due, made = emit.due_fills(self.objects.sources, self.solids), []
        top_speed = max((float(np.abs(sites.velocity).max(initial=0.0)) for sites in due if sites), default=0.0)
        for number, source in enumerate(self.objects.sources):
            if sites := due[number]:
                due[number], deep = hollow(sites, source.emitter.gas.color)
                self.objects.emitted[number] += deep
            made.append(emit.fill(self.particles, due[number], self.solids, full))
        self._count_births(made)
        if not self.inputs.duration:
            self._lay_droplets(full, 0.0, 0.0)
        self.particles.sort()
        self.just_filled = True
        return top_speed

    def begin_substep(self, start: float, end: float, force_dt: float) -> None:
        """Place the walls, and let forces other than gravity act on the particles' velocities `now`."""
        now, count = self.particles.now, self.particles.count
        self.floaters.steer(start, end)
        self.solids.move(start, end)
        if self.wet_maps:
            self.wet_maps.touch(start)
        push, time = self.forces.changes if self.forces.count else None, self.inputs.time + start * self.inputs.duration
        is_plain = not (self.mixture.is_mixed or self.mixture.is_plastic or self.mixture.has_heat)
        local = partial(resistance_at, self.particles, self.mixture, self.pressure, force_dt)
        self.floaters.prepare(self.gravity, self.viscosity if is_plain else local, force_dt, push, time)
        if not self.outflows.mask:
            self.outflows.follow(list(self.objects.outflows.values()), start)
        if self.inflow_constraint:
            self.inflow_constraint.update(self.objects.sources, start, end)
        self.forces.push(now.position, now.velocity, count, force_dt)
        self.guides.steer(now.position, now.velocity, count, self.gravity, start, force_dt)
        for stroke in self.inputs.strokes:
            strokes.Dab.of(stroke, self.space, start, end).stir(now.position, now.velocity, count)

    def end_substep(
        self, start: float, end: float, dt: float, full: Array, exchange: Callable[[], int] = lambda: 0
    ) -> None:
        """With the particles' `next` set: move the floating bodies, carry the attributes, pour, stop the particles at
        walls, drain, and make that their `now`. The solver may `exchange` particles, and says how many it dropped."""
        particles, placed = self.particles, self.particles.count
        self.guides.settle(particles.next.position, placed, particles.holdups, end, dt)
        self.floaters.finish(start, end)
        self.attributes.carry(self.solids, self.mixture.liquids, dt, self.settings.mixing, self.inputs.frame)
        dropped = exchange()
        self._count_births(emit.trail(particles, self.objects.sources, self.solids, full, start, end))
        self._lay_droplets(full, start, end)
        first_poured = particles.count
        # Thick liquid hangs from its spout.
        falling = [
            self.gravity / (1 + 10 * self.mixture.resistance(number) * dt) for number in self.mixture.of_emitters
        ]
        poured = emit.pour(particles, self.objects.sources, self.solids, full, start, end, falling)
        self._count_births(poured, self.inputs.time + end * self.inputs.duration)
        self.newborn.note(particles, first_poured, dt)
        self.outflows.follow(list(self.objects.outflows.values()), end)
        drain = partial(self.outflows.drain, particles)
        stages = [partial(collide, particles, self.solids, placed, dt), drain]
        stages += [partial(crop, particles, self.inputs.window)] if self.inputs.window is not None else []
        escaped = particles.land(*stages) - self.outflows.drained - dropped
        self.drained += self.outflows.drained
        if escaped and not self.grid.open_sides:
            raise Unstable
        self.escaped += escaped

    def end_frame(self) -> None:
        """Keep the particles on their side of the colliders that now jump, or get another mesh. Points follow."""
        self.objects.end_frame()
        if self.wet_maps:
            self.wet_maps.end_frame()
        self._seams.cross(self.objects.seams())
        self.advance_whitewater()
        if self.flotsam and self.inputs.duration:
            self.floaters.span_frame()
            self.flotsam.advance(self.particles, self.solids, self.forces, self.gravity, self.inputs)

    def advance_whitewater(self) -> None:
        """Through the whole frame that the liquid has just gone."""
        for kind in self.froth:
            self.floaters.span_frame()
            kind.advance(self.particles, self.solids, self.forces, self.gravity, self.inputs)

    @timed("sea")
    def advance_wake(self, disturbance: np.ndarray) -> None:
        """Likewise, given how far the tank's surface lies over the sea's."""
        if (seam := self.sea_seam) and (seconds := self.inputs.duration):
            foam = self.whitewater.from_above() if self.whitewater else np.zeros(disturbance.shape)
            seam.wake.advance(self.objects.offset, disturbance, foam, seam.trust(), self.settings.foam_life, seconds)

    def _lay_droplets(self, full: Array, start: float, end: float) -> None:
        for number, source in enumerate(self.objects.sources):
            if source.capsules:
                given = source.capsules, self.solids, full, (start, end), self.inputs.mesh_duration
                self.objects.emitted[number] += (made := self._droplets[number].lay(self.particles, *given))
                matter = self.mixture.new_matter(self.mixture.of_emitters[number])
                newest = self.particles.count - made, self.particles.count
                self.attributes.paint(*newest, matter=matter)
                self.attributes.lay_at_rest(*newest, 0.0, self.space.cell_size)

    def _count_births(self, made: list[int], time: float = 0.0) -> None:
        """For what is poured, the `time` is that of its birth."""
        self.objects.emitted += np.array(made, np.int64)
        first = self.particles.count - sum(made)
        self.attributes.lay_at_rest(first, self.particles.count, time, self.space.cell_size)
        for count, source, number in zip(made, self.objects.sources, self.mixture.of_emitters, strict=True):
            if count:
                matter = self.mixture.new_matter(number)
                self.attributes.paint(first, first + count, colour=source.emitter.gas.color, matter=matter)
            first += count

    def paint_as_own(self, count: int) -> None:
        """Make that many of the newest particles white, and of the domain's liquid."""
        last = self.particles.count
        self.attributes.paint(last - count, last, colour=np.ones(3), matter=self.mixture.new_matter(0))
        self.attributes.lay_at_rest(last - count, last, 0.0, self.space.cell_size)

    def outputs(
        self, stats: dict[str, Any], squeezing: Sequence[int] = (), deep: int = 0, head: int | None = None
    ) -> FrameOutputs:
        """The frame that has just been simulated, with the solver's statistics, the colliders that left no room,
        how many particles the `deep` liquid stands for, and how many are foam."""
        counts = {
            "volume": self.particles.count + deep - (head or 0),
            **({} if head is None else {"head": head}),
            "emitted": int(self.objects.emitted.sum()),
            "drained": self.drained,
            "escaped": self.escaped,
        }
        volumes = {name: count * self.space.cell_size**3 / PARTICLES_PER_CELL for name, count in counts.items()}
        stats = {**stats, "particles": self.particles.count, **volumes}
        if poses := self.floaters.poses(self.space, self.objects.home):
            stats["floating"] = poses
        if squeezing:
            stats["squeezed_by"] = [self.inputs.colliders[number].name for number in squeezing]
        grids = volumes_of(*self._motion(), self.space) if self.scene.output.velocity_grid else []
        whitewater = None
        if self.whitewater:
            whitewater, mist = self.whitewater.points()
            grids += [mist_of(mist, self.space)] if self.scene.output.mist else []
        if self.fizz:
            whitewater = between.joined(whitewater, self.fizz.points()) if whitewater else self.fizz.points()
        if whitewater:
            whitewater.attributes["radius"] *= self.space.cell_size
            whitewater = self.space.points_to_world(whitewater)
            stats["whitewater"] = len(whitewater.positions)
        wet = self.space.points_to_world(self.wet_maps.points()) if self.wet_maps else None
        surface = self.surface(float(self.inputs.duration > 0)) if self.mesher else None
        particles = self.points() if self.scene.output.particles else None
        tracers = self.flotsam.tracers.points(self.inputs.tracers) if self.flotsam else None
        parts = {"surface": surface, "particles": particles, "whitewater": whitewater, "tracers": tracers, "wet": wet}
        if surface and self.mesher and self.sea_seam:
            parts |= vars(self.sea_seam.join(surface, self.mesher, self.solids))
        elif surface and self.mesher and self.tank:
            parts["surface"] = opened(surface, self.mesher, np.zeros(len(surface.positions), bool))
        return FrameOutputs(stats, volumes=grids or None, image=None, **parts)

    def surface(self, phase: float) -> Points:
        """The liquid's surface in world space, against the colliders as they are at a phase of the frame. That of
        a sea's tank is in grid space, until it is joined to the sea."""
        with self.solids.replaced([seam.after for seam in self.objects.seams()]):
            self.solids.move(phase, phase)
            if not any(self.mixture.phases):
                return self._mesh()
            self.mixture.splat(self.solids, sees=False)
            if self._froth:
                self._froth.even_out(self.mixture.liquids.shares)
            cut = partial(cut_to_phase, self.grid, self.mixture.liquids.shares, self.mixture.liquids.phase)
            return joined({number: self._mesh(partial(cut, number)) for number in set(self.mixture.phases)})

    def _mesh(self, reshape: Callable[[Field], None] | None = None) -> Points:
        assert self.mesher
        pressure = self.pressure if self.solids.present else None
        look, to_world = (self.settings.smoothing, self.settings.anisotropy), self.space.to_world
        if self.sea_seam:
            time = self.inputs.time + self.inputs.duration
            to_world, reshape = np.eye(4), partial(self.sea_seam.blend, self.grid, self.solids.cut_cells.near, time)
        surface = self.mesher.build(
            self.particles, self.solids, *look, to_world, pressure, reshape, has_sides=not self.sea_seam
        )
        attributes = self._vertex_attributes.of(surface, self.mesher, self.particles)
        if self.whitewater:
            attributes |= self.whitewater.covers(self.mesher.mesh.one, len(surface.positions))
        return replace(surface, attributes=attributes)

    def points(self) -> Points:
        """The particles, in world space."""
        positions, velocities = self._motion()
        return self.space.points_to_world(Points(positions, velocities, attributes=self.attributes.by_name()))

    def _motion(self) -> tuple[np.ndarray, np.ndarray]:
        now, count = self.particles.now, self.particles.count
        return kernels.read(now.position, count), kernels.read(now.velocity, count)

    def put(self, positions: np.ndarray, velocities: np.ndarray, own: np.ndarray, named: dict[str, np.ndarray]) -> None:
        """Replace all particles. `own` are the solver's extras, and `named` any other attributes."""
        count = len(positions)
        others = self.attributes.as_extras(named, count, self.mixture.new_matter(0))
        extras = np.hstack([own.reshape(count, self._own_extras, 3), others])
        self.particles.load({"position": positions, "velocity": velocities, "extra": extras.reshape(-1, 3)})

    @property
    def _saved_parts(self) -> list[Any]:
        return [*self._followers, *filter(None, (self.wet_maps, self.sea_seam and self.sea_seam.wake))]

    def save(self) -> dict[str, np.ndarray]:
        state, count, extras = self.particles.save(), self.particles.count, self.particles.extras
        state["extra"] = state["extra"].reshape(count, extras, 3)[:, : self._own_extras]
        state["left"] = np.array([self.drained, self.escaped])
        for part in (self.newborn, *self._saved_parts):
            state |= part.save()
        if self.tank:
            state["sea_times"] = self.tank.epoch + np.array([0.0, self.inputs.time + self.inputs.duration])
        return {**state, **self.attributes.by_name(), **self.objects.save(), **self.floaters.save()}

    def load(self, state: dict[str, np.ndarray]) -> None:
        self.drained, self.escaped = state["left"].tolist()
        self.put(state["position"], state["velocity"], state["extra"], state)
        self.objects.load(state)
        self.floaters.load(state)
        self.newborn.load(state, self.grid)
        for part in self._saved_parts:
            part.load(state)
        if self.tank and "sea_times" in state:
            self.tank.epoch = float(state["sea_times"][0])
