"""A bake as something to look at: where its fluid is, and a picture of any frame."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from ..cache.folder import BakeFolder
from ..cache.ply import read_ply
from ..cache.vdb import read_vdb
from ..errors import InputError, SpindriftWarning
from ..grid.leaves import Grids
from ..scene.channels import channels
from ..scene.load import label, parse_scene
from ..scene.looks import Look
from ..scene.motion import transform
from ..scene.shading import agx, to_bytes
from ..scene.space import Space
from ..scene.track import Track
from .camera import Camera
from .liquids import draw_dots
from .marching import Layers, lit_gas
from .solids import draw_solids
from .specks import with_specks

_COLLIDER = np.array([0.16, 0.15, 0.14])
# How much of the fluid shows through a collider, so that a closed vessel does not hide it.
_HIDDEN = 0.3
# Fluid that spans less of the domain's longest side is shown from closer by.
_LOST = 0.6
_SPECK = 0.2
# Of a frame, as in Blender by default.
_SHUTTER = 0.5


class Shot:
    """A device must have been started."""

    def __init__(self, path: Path, overrides: dict[str, object] | None = None) -> None:
        self.folder = BakeFolder(path)
        record = self.folder.record_with_frames()
        if other := next((key for key in overrides or {} if not key.lower().startswith("look.")), None):
            raise InputError(f"Only the look can be set for a picture, as in look.thickness=5, and not {other}")
        self.record, self.scene = record, parse_scene(record.settings, overrides)
        self.space, self.is_gas = Space.of(self.scene.domain), self.scene.domain.solver == "gas"

    @property
    def is_flat(self) -> bool:
        return self.is_gas and self.space.cells[2] == 1

    def reach(self, frame: int) -> np.ndarray:
        """In cells, the two ends of the box round a frame's fluid, or no points."""
        if self.is_gas:
            grids = read_vdb(self.folder.frame_file("volume", frame))
            origins = np.vstack([grids[name].origins for name in grids.keys() & {"density", "flame"}])
            points = transform(self.space.to_grid @ grids["density"].to_world, np.vstack([origins, origins + 7]))
        else:
            points = read_ply(self.folder.frame_file(self._liquid_kinds(frame)[0], frame)).positions
            points = transform(self.space.to_grid, points)
        return np.array([points.min(axis=0), points.max(axis=0)]) if len(points) else points

    def corners(self, box: np.ndarray) -> np.ndarray:
        """In the world, of a box in cells."""
        return transform(self.space.to_world, np.array(list(product(*box.T))))

    def views(self, frames: list[int], pixels: int) -> list[np.ndarray]:
        """Boxes to show: the same for all frames, unless the fluid travels so far that it would be a speck."""
        reaches = [self.reach(frame) for frame in frames]
        points, shown = np.vstack(reaches), np.array([np.zeros(3), self.space.extent])
        if self.scene.sea and self.scene.domain.follow and len(points):
            return [shown + np.append(reach[0, :2], 0) if len(reach) else shown for reach in reaches]
        if not len(points):
            return [shown / max(self.space.extent.max() / pixels, 1)] * len(frames)
        margin = 2 + np.ptp(points, axis=0).max() / 8
        part = np.clip([np.floor(points.min(axis=0) - margin), points.max(axis=0) + margin], *shown)
        shown = part if np.ptp(part, axis=0).max() < _LOST * self.space.extent.max() else shown
        size = 8 * np.ceil(np.max([np.ptp(reach, axis=0) for reach in reaches if len(reach)], axis=0) / 8 + 1)
        if size.max() > _SPECK * np.ptp(shown, axis=0).max():
            return [shown] * len(frames)
        corners = (np.floor(reach.mean(axis=0) - size / 2) if len(reach) else shown[0] for reach in reaches)
        return [np.array([corner, corner + size]) for corner in corners]

    def layers(self, frame: int, camera: Camera) -> Layers:
        return self._gas(frame, read_vdb(self.folder.frame_file("volume", frame)), camera)(None)

    def picture(self, frame: int, camera: Camera) -> np.ndarray:
        """RGB bytes, top row first. Gas goes through AgX, as it does in Blender."""
        shade, nearness = draw_solids(self._triangles(frame), camera)
        is_solid = np.isfinite(nearness)[..., None]
        behind = np.where(
            is_solid, shade[..., None] * _COLLIDER, self.scene.look.backdrop * np.array([0.85, 0.95, 1.2])
        )
        if not self.is_gas:
            parts = {kind: read_ply(self.folder.frame_file(kind, frame)) for kind in self._liquid_kinds(frame)}
            colour, own = draw_dots(parts, camera, self.space.cell_size)
            cover = np.where(own > nearness, 1.0, _HIDDEN * np.isfinite(own))[..., None]
            return to_bytes(behind + cover * (colour - behind))[::-1]
        grids, picture = read_vdb(self.folder.frame_file("volume", frame)), np.zeros(behind.shape)
        grids.pop("velocity", None)
        draw = self._gas(frame, grids, camera)
        for share, ends in [(1 - _HIDDEN, nearness), (_HIDDEN, None)] if is_solid.any() else [(1, None)]:
            gas = draw(ends)
            picture += share * agx(gas.smoke + gas.emission + (1 - gas.alpha[..., None]) * behind)
        return to_bytes(picture)[::-1]

    def _gas(self, frame: int, grids: Grids, camera: Camera) -> Callable[[np.ndarray | None], Layers]:
        """As `lit_gas`, with any tracers."""
        draw = lit_gas(grids, self._look(camera), camera)
        if not (path := self.folder.frame_file("tracers", frame)).exists():
            return draw
        specks, burns = (read_ply(path), camera, _SHUTTER / self.scene.fps), "flame" in channels(self.scene)
        endless = np.full((camera.height, camera.width), -np.inf)
        return lambda ends: with_specks(draw, endless if ends is None else ends, *specks, glow=burns)

    def _look(self, camera: Camera) -> Look:
        return replace(
            self.scene.look, size=self.scene.look.size or max(camera.width, camera.height) / camera.scale / 5
        )

    def _liquid_kinds(self, frame: int) -> list[str]:
        def saved(*kinds: str) -> list[str]:
            return [kind for kind in kinds if self.folder.frame_file(kind, frame).exists()]

        return (saved("surface", "particles")[:1] or ["surface"]) + saved("whitewater", "tracers")

    @cached_property
    def _colliders(self) -> list[Track]:
        """Without those that float, whose keys do not say where they are."""
        tracks, folder = [], self.folder.path / self.record.scene_folder
        for number, item in enumerate(self.scene.collider):
            if item.floating and not self.is_gas:
                continue
            try:
                tracks.append(Track(label("collider", number, item), item, folder))
            except InputError as error:
                warnings.warn(f"A collider is not drawn. {error}", SpindriftWarning, stacklevel=1)
        return tracks

    def _triangles(self, frame: int) -> np.ndarray:
        triangles = [np.empty((0, 3, 3))]
        for track in self._colliders:
            if track.enabled(frame):
                mesh = track.mesh(frame, held=True)
                triangles.append(mesh.at(0.0)[mesh.triangles])
        return np.concatenate(triangles)
