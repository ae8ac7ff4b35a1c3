"""Answering Blender's requests, as `wire` describes them."""

import time
from dataclasses import replace
from typing import Any

from ...errors import InputError
from ...scene.settings import Scene
from . import pace, strokes
from .cast import Cast
from .readout import read_out
from .simulation import Simulation, filled_volume, read_scene, same_grid
from .wire import Message


class Session:
    """Start a device first."""

    simulation: Simulation
    _pace: pace.Pace

    def __init__(self, threads: int | None) -> None:
        """`threads` is the number of the CPU's, or None on a GPU."""
        self.scene: Scene | None = None
        """As the artist has set it, at the resolution of a bake."""
        self._threads, self._cast = threads, Cast()
        self._table: dict[str, Any] = {}
        self._asked_resolution = self._resolution = 0
        self._problem = ""

    def answer(self, request: Message) -> Message:
        values, rows = request.values, request.arrays.get("strokes", strokes.as_rows())
        self._table = values.get("scene", self._table)
        self._asked_resolution = values.get("resolution", self._asked_resolution)
        if "objects" in values:
            self._cast.update(values["objects"])
        self._cast.aim(request.arrays)
        adapts = self.scene is not None and not values.get("steady") and self._should_adapt()
        if values.keys() & {"scene", "objects", "resolution", "restart"} or adapts:
            self._follow(restart=values.get("restart", False) or adapts)
        assert self.scene
        self._cast.move(self.scene.domain)

        start = time.perf_counter()
        stats = self.simulation.step(rows)
        fluid = read_out(self.simulation.solver)
        seconds = time.perf_counter() - start
        if not self._asked_resolution:
            self._pace.note(self._resolution, seconds * self.scene.fps)
        return Message({**stats, **fluid.values, "seconds": seconds, "problem": self._problem}, fluid.arrays)

    def _should_adapt(self) -> bool:
        return not (self._asked_resolution or self._problem) and self._pace.best != self._resolution

    def _follow(self, *, restart: bool) -> None:
        """A scene that is wrong halfway through an edit is reported, and the latest good one goes on."""
        try:
            scene = read_scene(self._table | self._cast.tables(), self.scene)
            is_same = self.scene is not None and same_grid(scene, self.scene)
            if restart or not is_same or self._asked_resolution not in (0, self._resolution):
                self._restart(scene, keeps_pace=is_same)
            else:
                self.simulation.change(_at(scene, self._resolution))
                self.scene = scene
            self._problem = ""
        except InputError as error:
            if self.scene is None:
                raise
            self._problem = str(error)

    def _restart(self, scene: Scene, *, keeps_pace: bool) -> None:
        self._cast.place()
        judge = self._pace if keeps_pace else pace.Pace(scene, filled_volume(scene, self._cast), self._threads)
        resolution = self._asked_resolution or judge.best
        self.simulation = Simulation(_at(scene, resolution), self._cast)
        self.scene, self._resolution, self._pace = scene, resolution, judge
        judge.restart()


def _at(scene: Scene, resolution: int) -> Scene:
    return replace(scene, domain=replace(scene.domain, resolution=resolution, cell_size=0.0))
