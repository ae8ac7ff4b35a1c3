"""Building scenes in Blender, and measuring what it shows."""

import importlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bmesh
import bpy
import numpy as np

EXTENSION = "bl_ext.user_default.spindrift"
BLOCK = 6 / 16
"""The side of the block of water, in metres: six cells."""


def module(name: str) -> Any:
    return importlib.import_module(f"{EXTENSION}.{name}")


def preferences() -> Any:
    return bpy.context.preferences.addons[EXTENSION].preferences


def install(archive: str, solver_python: str) -> None:
    bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)
    assert EXTENSION in bpy.context.preferences.addons, "the extension was not installed"
    preferences().solver_python = solver_python
    bpy.context.preferences.view.show_splash = bpy.context.preferences.view.use_save_prompt = False
    bpy.ops.wm.save_userpref()


def reset(folder: str) -> Path:
    bpy.ops.wm.read_homefile(use_empty=True)
    return Path(folder).resolve()


@contextmanager
def solver_python(path: str) -> Iterator[None]:
    before, preferences().solver_python = preferences().solver_python, path
    try:
        yield
    finally:
        preferences().solver_python = before


@contextmanager
def refused(*words: str) -> Iterator[None]:
    """The block must raise an error that holds all these words."""
    try:
        yield
    except RuntimeError as error:
        assert all(word in str(error) for word in words), f"expected {words} in: {error}"
    else:
        raise AssertionError(f"no error, expected one with {words}")


def link(name: str, data: Any = None, role: str = "NONE", at: Any = (0, 0, 0)) -> Any:
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.location = at
    if role != "NONE":
        obj.spindrift.role = role
    return obj


def cube(name: str, role: str = "NONE", at: Any = (0, 0, 0), size: Any = (1, 1, 1)) -> Any:
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    bmesh.ops.create_cube(shape, size=1.0)
    bmesh.ops.scale(shape, vec=size, verts=shape.verts)
    shape.to_mesh(mesh)
    return link(name, mesh, role, at)


def plane(name: str, role: str = "NONE", at: Any = (0, 0, 0), side: float = 1.0) -> Any:
    shape, mesh = bmesh.new(), bpy.data.meshes.new(name)
    bmesh.ops.create_grid(shape, x_segments=1, y_segments=1, size=side / 2)
    shape.to_mesh(mesh)
    return link(name, mesh, role, at)


def tank(frames: int = 3, name: str = "Tank", at: Any = (0, 0, 0.5), size: Any = (1, 1, 1)) -> Any:
    domain = cube(name, "DOMAIN", at, size)
    domain.spindrift.domain.resolution, domain.spindrift.domain.frame_end = 16, frames
    domain.spindrift.domain.device = "CPU"
    return domain


def falling_block(frames: int = 3) -> Any:
    """A 1 m tank with a block of water whose middle is 70 cm up."""
    cube("Water", "EMITTER", (0, 0, 0.7), (BLOCK, BLOCK, BLOCK))
    return tank(frames)


def key(owner: Any, name: str, values: dict[int, Any], interpolation: str = "LINEAR") -> None:
    for frame, value in values.items():
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)
    for curve in module("addon.common.animation").curves(owner.id_data):
        if curve.data_path == owner.path_from_id(name) and not isinstance(value, bool):
            for point in curve.keyframe_points:
                point.interpolation = interpolation


def drive(owner: Any, name: str, index: int, expression: str) -> None:
    owner.driver_add(name, index).driver.expression = expression


def bake(domain: Any) -> Path:
    bpy.context.view_layer.objects.active = domain
    assert bpy.ops.spindrift.bake() == {"FINISHED"}
    return Path(domain.spindrift.domain.bake_directory)


def start_bake(domain: Any, frames: int = 2, seconds: float = 200) -> Any:
    """Start a bake as the button does, and return its run once some frames show."""
    baking = module("addon.bakes.baking")
    bpy.context.view_layer.objects.active = domain
    list(baking.bake(bpy.context.scene, bpy.context.view_layer, domain))
    run = baking.runs[domain.session_uid]
    until(lambda: not baking.poll() or (run.record and len(run.record.frames) >= frames), seconds)
    assert domain.session_uid in baking.runs, baking.errors
    return run


def until(condition: Callable[[], Any], seconds: float = 200) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def record(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "bake.json").read_text())


def save(path: Path, **options: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(path), **options)
    return path


def reopen(path: Path | str, name: str = "Tank") -> Any:
    bpy.ops.wm.open_mainfile(filepath=str(path))
    return bpy.data.objects[name]


def _array(items: Any, name: str, dtype: type) -> np.ndarray:
    values = np.empty((len(items), 3), dtype)
    items.foreach_get(name, values.ravel())
    return values


class Surface:
    """What an object shows at a frame, in world space. Given a domain, what its result shows."""

    def __init__(self, obj: Any, frame: int) -> None:
        if hasattr(obj, "spindrift") and obj.spindrift.role == "DOMAIN":
            obj = obj.spindrift.domain.result
        bpy.context.scene.frame_set(frame)
        self.evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
        self.mesh, matrix = self.evaluated.data, np.array(self.evaluated.matrix_world)
        self.points = _array(self.mesh.vertices, "co", np.float32) @ matrix[:3, :3].T + matrix[:3, 3]
        self.triangles = _array(self.mesh.loop_triangles, "vertices", np.int32)
        self.velocity = (
            _array(self.mesh.attributes["velocity"].data, "vector", np.float32) if len(self.points) else None
        )
        self.warnings = [warning.message for warning in obj.modifiers[0].node_warnings]

    def _cones(self) -> np.ndarray:
        return np.linalg.det(self.points[self.triangles]) / 6

    @property
    def volume(self) -> float:
        return float(self._cones().sum())

    @property
    def centre(self) -> np.ndarray:
        return self._cones() @ self.points[self.triangles].sum(axis=1) / 4 / self.volume

    @property
    def is_closed(self) -> bool:
        edges = np.sort(self.triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
        return bool((np.unique(edges, axis=0, return_counts=True)[1] % 2 == 0).all())


def near(actual: Any, expected: Any, tolerance: float) -> None:
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def front_camera(width: int = 48, samples: int = 4) -> None:
    """Frames the 1 m tank exactly, against a white sky, with a transparent film so that alpha shows what is there."""
    scene = bpy.context.scene
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"), at=(0, -3, 0.5))
    scene.camera.rotation_euler.x = np.pi / 2
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 1.0
    scene.world = bpy.data.worlds.new("Sky")
    scene.world.color = (1, 1, 1)
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (1, 1, 1, 1)
    scene.render.engine, scene.render.film_transparent = "CYCLES", True
    scene.render.resolution_x = scene.render.resolution_y = width
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = samples, False, 0.01
    if hasattr(scene.cycles, "volume_biased"):
        # The unbiased method first samples each volume millions of times, which takes minutes when emulated.
        scene.cycles.volume_biased = True
    scene.view_settings.view_transform = "Standard"


def pixels(path: Path) -> np.ndarray:
    """Rows from the bottom up, RGBA."""
    image = bpy.data.images.load(str(path))
    return np.array(image.pixels[:]).reshape(image.size[1], image.size[0], 4)


def render(path: Path, frame: int) -> np.ndarray:
    bpy.context.scene.frame_set(frame)
    bpy.context.scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)
    return pixels(path)


def height_in_picture(picture: np.ndarray) -> float:
    """Of the middle of what the front camera sees, in metres."""
    return float(np.average((np.arange(len(picture)) + 0.5) / len(picture), weights=picture[..., 3].sum(axis=1)))
