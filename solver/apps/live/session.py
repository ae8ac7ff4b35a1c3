"""Answering Blender's requests, as `wire` describes them."""

import time
from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...scene.settings import Scene
from . import auto_resolution, strokes
from .live_objects import LiveObjects
from .readout import read_out
from .simulation import LiveSimulation, filled_volume, read_scene, same_grid
from .wire import Message


class Session:
    """Start a device first."""

    simulation: LiveSimulation
    _auto_resolution: auto_resolution.AutoResolution

    def __init__(self, threads: int | None) -> None:
        """`threads` is the number of the CPU's, or None on a GPU."""
        self.scene: Scene | None = None
        """As the artist has set it, at the resolution of a bake."""
        self._threads, self._live_objects = threads, LiveObjects()
        self._table: dict[str, Any] = {}
        self._asked_resolution = self._resolution = 0
        self._problem = ""

    def answer(self, request: Message) -> Message:
        values, rows = request.values, request.arrays.get("strokes", strokes.as_rows())
        self._table = values.get("scene", self._table)
        self._asked_resolution = values.get("resolution", self._asked_resolution)
        if "objects" in values:
            self._live_objects.update(values["objects"])
        self._live_objects.aim(request.arrays)
        adapts = self.scene is not None and not values.get("steady") and self._should_adapt()
        if values.keys() & {"scene", "objects", "resolution", "restart"} or adapts:
            self._follow(restart=values.get("restart", False) or adapts)
        assert self.scene
        self._live_objects.move(self.scene.domain)

        start = time.perf_counter()
        stats = self.simulation.step(rows)
        fluid = read_out(self.simulation.loop.solver)
        seconds = time.perf_counter() - start
        if not self._asked_resolution:
            self._auto_resolution.note(self._resolution, seconds * self.scene.fps)
        return Message({**stats, **fluid.values, "seconds": seconds, "problem": self._problem}, fluid.arrays)

    def _should_adapt(self) -> bool:
        return not (self._asked_resolution or self._problem) and self._auto_resolution.best != self._resolution

    def _follow(self, *, restart: bool) -> None:
        """A scene that is wrong halfway through an edit is reported, and the latest good one goes on."""
        try:
            scene = read_scene(_standing(self._table) | self._live_objects.tables(), self.scene)
            is_same = self.scene is not None and same_grid(scene, self.scene)
            if restart or not is_same or self._asked_resolution not in (0, self._resolution):
                self._restart(scene, keeps_resolution=is_same)
            else:
                self.simulation.change(_at(scene, self._resolution))
                self.scene = scene
            self._problem = ""
        except InputError as error:
            if self.scene is None:
                raise
            self._problem = str(error)

    def _restart(self, scene: Scene, *, keeps_resolution: bool) -> None:
        self._live_objects.place()
        judge = (
            self._auto_resolution
            if keeps_resolution
            else auto_resolution.AutoResolution(scene, filled_volume(scene, self._live_objects), self._threads)
        )
        resolution = self._asked_resolution or judge.best
        self.simulation = LiveSimulation(_at(scene, resolution), self._live_objects)
        self.scene, self._resolution, self._auto_resolution = scene, resolution, judge
        judge.restart()


def _at(scene: Scene, resolution: int) -> Scene:
    return replace(scene, domain=replace(scene.domain, resolution=resolution, cell_size=0.0))


def _standing(table: dict[str, Any]) -> dict[str, Any]:
    """A live box knows neither its way ahead, nor the grid of another bake."""
    return table | {"domain": table["domain"] | {"follow": "", "start_from": "", "upres_from": ""}}
