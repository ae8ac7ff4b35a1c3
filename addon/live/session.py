"""One domain in live mode: asking for frames at the scene's frame rate, and keeping the latest.

The solver takes one step for each request, so a slow machine shows fewer frames a second and the same motion.
"""

import time
from collections import deque

import bpy
import numpy as np

from ...solver.apps.live import strokes
from ...solver.apps.live.wire import Message
from ...solver.errors import InputError
from ..model import members, recording
from .link import Link
from .pointer import Pointer
from .properties import brush_of
from .watcher import Watcher

_POLL_SECONDS = 0.003


class Session:
    """It holds no Blender data, which undo would make invalid."""

    def __init__(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> None:
        self.uid, self.scene_uid, self.layer_name = domain.session_uid, scene.session_uid, view_layer.name
        self.name, self.device = domain.name, domain.spindrift.domain.device
        self.watcher, self.pointer = Watcher(), Pointer()
        self.fluid: Message | None = None
        """The latest frame."""
        self.status = "Starting the solver"
        """What the solver is busy with, if not with frames."""
        self.problem = ""
        self.take: list[np.ndarray] | None = None
        """While recording, each frame's strokes."""
        self._arrivals: deque[float] = deque(maxlen=25)
        self._resolution: int | None = None
        self._restarts = False
        self._is_waiting, self._due = True, 0.0
        self._unanswered = strokes.as_rows()
        first = self._request(scene, view_layer, domain)
        self.link = Link()
        self.link.send(first)

    @property
    def frames_per_second(self) -> float:
        times = self._arrivals
        return (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else 0.0

    @property
    def seconds_to_wait(self) -> float:
        """An answer that is long overdue is looked for less often."""
        early = self._due - time.monotonic()
        return min(_POLL_SECONDS + 0.15 * max(-early, 0.0), 0.1) if self._is_waiting else max(early, 0.0)

    def restart(self) -> None:
        self._restarts = True

    def record(self) -> None:
        """A bake starts at time zero, so a recording does too."""
        self.take, self._restarts = [], True

    def keep_take(self, domain: bpy.types.Object) -> bool:
        """End the recording, and return whether it had strokes to keep. One that has none leaves the former."""
        take, self.take = self.take or [], None
        if has_strokes := any(map(len, take)):
            recording.store(domain, np.concatenate(take), len(take))
        return has_strokes

    def step(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> bool:
        """Take in what has come, and ask for the next frame if it is due. Returns whether there is news to draw."""
        has_news = False
        while message := self.link.receive():
            has_news, self.status = True, message.values.get("status", "")
            if "frame" in message.values:
                self._accept(message, domain)
        if not self._is_waiting and (now := time.monotonic()) >= self._due:
            self._due = max(self._due + 1 / members.frame_rate(scene), now + 0.5 / members.frame_rate(scene))
            try:
                self.link.send(self._request(scene, view_layer, domain))
                self._is_waiting = True
            except InputError as error:
                has_news, self.problem = has_news or self.problem != str(error), str(error)
        return has_news

    def _accept(self, fluid: Message, domain: bpy.types.Object) -> None:
        self.fluid, self.problem, self._is_waiting = fluid, fluid.values["problem"], False
        if fluid.values["frame"] == 0:
            self._arrivals.clear()
            if self.take is None:
                self.pointer.restart(recording.load(domain), domain.spindrift.domain.live.recorded_frames)
            else:
                self.take = []
                self.pointer.restart(strokes.as_rows(), 0)
            return
        self._arrivals.append(time.monotonic())
        if self.take is not None and not self._restarts:
            self.take.append(self._unanswered)

    def _request(self, scene: bpy.types.Scene, view_layer: bpy.types.ViewLayer, domain: bpy.types.Object) -> Message:
        live, request = domain.spindrift.domain.live, self.watcher.changes(scene, view_layer, domain)
        resolution = 0 if live.use_auto_resolution else live.resolution
        if resolution != self._resolution:
            request.values["resolution"] = self._resolution = resolution
        if self._restarts:
            request.values["restart"], self._restarts = True, False
        if self.fluid:
            table, idles = self.watcher.scene, live.use_auto_splats
            brush, opens = brush_of(domain, table["domain"]), idles or not self.watcher.has_emitter
            self._unanswered = self.pointer.strokes(self.fluid, table, brush, opens=opens, idles=idles)
            request.arrays["strokes"] = self._unanswered
        request.values["steady"] = self.pointer.has_stirred or self.take is not None
        return request
