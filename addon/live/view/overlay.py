"""The text in the viewport's corner."""

import blf
import bpy
import gpu
from gpu_extras.batch import batch_for_shader

from ..session import Session
from .passes import state

_PLAIN, _WARNING, _RECORDING = (1, 1, 1, 1), (1, 0.75, 0.25, 1), (1, 0.35, 0.3, 1)

Line = tuple[str, tuple[float, ...]]


def live_lines(session: Session, domain: bpy.types.Object) -> list[Line]:
    options, lines = domain.spindrift.domain, list[Line]()
    if session.status:
        lines.append((f"Spindrift Live: {session.status}", _PLAIN))
    elif session.fluid:
        stats = session.fluid.values
        size = f"Resolution {stats['resolution']}" + " (auto)" * options.live.use_auto_resolution
        texts = (
            f"Spindrift Live on {stats['device']}",
            f"{session.frames_per_second:.1f} of {session.watcher.scene['fps']:.4g} frames a second",
            size + (f", {stats['count']:,} particles" if "count" in stats else ""),
            f"Time step {1000 * stats['time_step']:.3g} ms, substeps {stats['substeps']}",
            f"Top speed {stats['top_speed']:.3g} m/s, residual {stats['pressure_residual']:.0e}",
        )
        lines += [(text, _PLAIN) for text in texts]
    if session.take is not None:
        frames = options.frame_start + len(session.take), options.frame_end
        lines.append(("Recording frame {} of {}".format(*frames), _RECORDING))
    return lines + warnings([session.problem])


def warnings(texts: list[str]) -> list[Line]:
    return [(text, _WARNING) for text in texts if text]


def draw(context: bpy.types.Context, lines: list[Line]) -> None:
    scale, font = context.preferences.system.ui_scale, 0
    covered = (region.width for region in context.area.regions if region.type == "TOOLS")
    left = 14 * scale + sum(covered) * context.preferences.system.use_region_overlap
    redo_panel = sum(
        region.height + 8 * scale for region in context.area.regions if region.type == "HUD" and region.height > 1
    )
    blf.size(font, 11 * scale)
    width = max(blf.dimensions(font, text)[0] for text, _ in lines)
    _shade(
        left - 6 * scale, redo_panel + 8 * scale, left + width + 6 * scale, redo_panel + (16 + 16 * len(lines)) * scale
    )
    for number, (text, colour) in enumerate(reversed(lines)):
        blf.color(font, *colour)
        blf.position(font, left, redo_panel + (16 + 16 * number) * scale, 0)
        blf.draw(font, text)


def _shade(left: float, bottom: float, right: float, top: float) -> None:
    """So that the text can be read over white paper too."""
    shader = gpu.shader.from_builtin("UNIFORM_COLOR")
    corners = [(x, y, 0.0) for y in (bottom, top) for x in (left, right)]
    shader.bind()
    shader.uniform_float("color", (0.0, 0.0, 0.0, 0.6))
    with state("ALPHA"):
        batch_for_shader(shader, "TRI_STRIP", {"pos": corners}).draw(shader)
