"""Whether the scene has changed since a bake. For the panel it is compared in slices, once the artist pauses."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import bpy

from ..model import members
from ..playback import claims
from . import baking, store
from .fingerprint import VERSION, Files, Parts, fingerprint, in_steps

_PAUSE_SECONDS, _SLICE_SECONDS = 0.15, 0.01


@dataclass
class _Look:
    """One domain's fingerprint, made or in the making."""

    steps: Iterator[str]
    files: Files
    found: str = ""
    start: float = field(default_factory=lambda: time.monotonic() + _PAUSE_SECONDS)


_looks: dict[tuple[int, str, range], _Look] = {}
_latest: dict[Path, set[str]] = {}
"""What the panel says of each bake until it knows better."""


def forget() -> None:
    _looks.clear()


def stop() -> None:
    forget()
    if bpy.app.timers.is_registered(_work):
        bpy.app.timers.unregister(_work)


def since(context: bpy.types.Context, domain: bpy.types.Object, bake: Path, before: str, wait: bool) -> set[str]:
    """The parts of the fingerprint that differ. Without `wait` the answer may be old, and a redraw follows."""
    key = (domain.session_uid, context.view_layer.name, members.frames(domain))
    if not (look := _looks.get(key)) or (look.found and look.files.have_changed()):
        files = Files()
        look = _looks[key] = _Look(in_steps(context.scene, context.view_layer, domain, files), files)
    if wait and not look.found:
        *_, look.found = look.steps
    if look.found:
        pairs = zip(Parts._fields, Parts.of(before), Parts.of(look.found), strict=True)
        _latest[bake] = {name for name, then, now in pairs if then != now}
    elif not bpy.app.timers.is_registered(_work):
        bpy.app.timers.register(_work, first_interval=_PAUSE_SECONDS)
    return _latest.get(bake, set())


def _work() -> float | None:
    if not (unfinished := [(key, look) for key, look in _looks.items() if not look.found]):
        return None
    key, look = unfinished[0]
    if baking.is_scene_busy() or time.monotonic() < look.start:
        return _PAUSE_SECONDS
    deadline = time.monotonic() + _SLICE_SECONDS
    # A look that fails is dropped. It may hold an object that a script has just deleted.
    del _looks[key]
    with suppress(ReferenceError):
        while not look.found and time.monotonic() < deadline:
            look.found = next(look.steps)
        _looks[key] = look
    if look.found or key not in _looks:
        baking.redraw()
    return _SLICE_SECONDS / 2


def after_load() -> None:
    """A bake of another Blender or Spindrift is taken to match its file, so that later changes are noticed."""
    _latest.clear()
    for domain in store.local_domains():
        claim = claims.read(bake) if (bake := store.current(domain)) else None
        if bake and claim and claim.fingerprint and claim.blender != VERSION:
            scene = domain.users_scene[0]
            layer = bpy.context.view_layer if scene == bpy.context.scene else scene.view_layers[0]
            layer.update()
            now = Parts.of(fingerprint(scene, layer, domain))
            store.open_file.adopted[bake] = str(
                now._replace(last_frame=Parts.of(claim.fingerprint).last_frame or now.last_frame)
            )


def after_save() -> None:
    """The saved file may hold changes, and would be taken to match its bake when it is opened again."""
    for bake, found in store.open_file.adopted.items():
        if (claim := claims.read(bake)) and claim.blender != VERSION:
            with suppress(OSError):
                claims.write(bake, replace(claim, fingerprint=found, blender=VERSION))
