"""A baked canvas as a video, through Blender's sequencer and encoder."""

import tempfile
from pathlib import Path
from typing import Any, ClassVar

import bpy
import numpy as np

from ....solver.apps.live.brushes import LOOKS
from ....solver.cache.folder import BakeFolder
from ....solver.cache.png import write_png
from ...bakes import store
from ...common.compat import PATH_OPTIONS
from ...live.properties import is_canvas
from ...model import members
from ..operators import DomainOperator, target


def _images(domain: bpy.types.Object) -> list[Path]:
    bake = store.current(domain)
    record = store.read_record(bake) if bake else None
    if not (bake and record and is_canvas(record.settings["domain"])):
        return []
    return [BakeFolder(bake).frame_file("image", frame) for frame in record.frames]


def _add_strip(scene: bpy.types.Scene, images: list[Path], channel: int) -> None:
    editor = scene.sequence_editor
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    strip = strips.new_image(images[0].stem, str(images[0]), channel, 1, fit_method="STRETCH")
    for image in images[1:]:
        strip.elements.append(image.name)
    strip.blend_type = "ALPHA_OVER"


def _size(image: Path) -> list[int]:
    """Rounded up to even numbers, which H.264 needs."""
    loaded = bpy.data.images.load(str(image))
    size = [side + side % 2 for side in loaded.size]
    bpy.data.images.remove(loaded)
    return size


def _encode_as_mp4(render: Any, path: Path) -> None:
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format = "FFMPEG"
    render.ffmpeg.format, render.ffmpeg.codec, render.ffmpeg.constant_rate_factor = "MPEG4", "H264", "PERC_LOSSLESS"
    render.filepath, render.use_file_extension = str(path), False


def export(images: list[Path], paper: tuple[float, ...], timing: Any, path: Path) -> None:
    """`timing` is the render settings whose frame rate the video gets."""
    scene = bpy.data.scenes.new("Spindrift Video")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            render, sheet, movie = scene.render, Path(scratch) / "paper.png", Path(scratch) / "movie.mp4"
            (render.resolution_x, render.resolution_y), render.resolution_percentage = _size(images[0]), 100
            render.fps, render.fps_base, render.dither_intensity = timing.fps, timing.fps_base, 0.0
            scene.frame_start, scene.frame_end, scene.view_settings.view_transform = 1, len(images), "Standard"
            colour = np.round(255 * np.array([*paper, 1])).astype(np.uint8)
            write_png(sheet, np.tile(colour, (render.resolution_y, render.resolution_x, 1)))
            scene.sequence_editor_create()
            _add_strip(scene, [sheet] * len(images), 1)
            _add_strip(scene, images, 2)
            _encode_as_mp4(render, movie)
            bpy.ops.render.render(animation=True, scene=scene.name)
            movie.replace(path)
    finally:
        # `scenes.remove` crashes Blender when the context has no window.
        bpy.data.batch_remove([scene])


class SPINDRIFT_OT_export_video(DomainOperator):
    """Write the canvas's bake, on the paper of its look, to an MP4 file"""

    bl_idname = "spindrift.export_video"
    bl_label = "Export Video"
    bl_options: ClassVar[set[Any]] = set()
    __annotations__ = {
        "filepath": bpy.props.StringProperty(name="File", subtype="FILE_PATH", options=PATH_OPTIONS),
        "filter_glob": bpy.props.StringProperty(default="*.mp4", options={"HIDDEN"}),
        "check_existing": bpy.props.BoolProperty(default=True, options={"HIDDEN"}),
    }

    @classmethod
    def obstacle(cls, domain: bpy.types.Object) -> str:
        return super().obstacle(domain) or ("" if _images(domain) else f"Bake the flat {members.label(domain)} first")

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        self.properties.filepath = self.properties.filepath or f"{bpy.path.clean_name(target(context).name)}.mp4"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, _context: bpy.types.Context) -> bool:
        """With the ending in place, the file browser can warn of a file that would be replaced."""
        typed = self.properties.filepath
        self.properties.filepath = bpy.path.ensure_ext(typed, ".mp4")
        return typed != self.properties.filepath

    def execute(self, context: bpy.types.Context) -> set[Any]:
        domain, path = target(context), Path(bpy.path.abspath(bpy.path.ensure_ext(self.properties.filepath, ".mp4")))
        images, paper = _images(domain), LOOKS[domain.spindrift.domain.live.look].paper
        try:
            if missing := [image for image in images if not image.exists()]:
                raise RuntimeError(f"{missing[0]} is missing")
            export(images, paper, context.scene.render, path.resolve())
        except (OSError, RuntimeError) as error:
            self.report({"ERROR"}, f"Cannot write {path}: {getattr(error, 'strerror', None) or error}")
            return {"CANCELLED"}
        self.report({"INFO"}, f"Wrote {len(images)} frames to {path}")
        return {"FINISHED"}
