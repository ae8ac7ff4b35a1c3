"""A script for a Blender without the add-on: copies what a .blend and its libraries read, and points them at it.

$SPINDRIFT_PACK names a folder with the plan.json that `packing` wrote. The outcome goes to report.json beside it.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

_PATH_PROPERTIES = ("filepath", "directory", "cache_directory", "bake_directory")
_TILE = r"<UDIM>|<UVTILE>"


class PackError(Exception):
    """The pack would not be whole."""


def _blocks() -> list[Any]:
    return [block for block in bpy.data.user_map() if not isinstance(block, bpy.types.Library)]


def _key(block: Any) -> tuple[str, str]:
    return block.id_type, block.name


def _libraries() -> list[Any]:
    """Those that are files which a render reads."""
    needed = {block.library for block in _blocks() if block.id_type != "BRUSH"} - {None}
    return [one for one in needed if not (one.packed_file or getattr(one, "is_archive", False))]


def _absolute(path: str, blend: str) -> Path:
    whole = Path(os.path.normpath(bpy.path.native_pathsep(bpy.path.abspath(path, start=Path(blend).parent))))
    return whole.parent.resolve() / whole.name


def _parts(block: Any) -> Iterator[Any]:
    """A data-block, and what it has that may hold a path."""
    if block.id_type == "VOLUME" or not (getattr(block, "packed_file", None) or block.id_type == "TEXT"):
        yield block
    for modifier in block.modifiers if block.id_type == "OBJECT" else ():
        yield from (modifier, getattr(modifier, "domain_settings", None), *getattr(modifier, "bakes", ()))
    yield from block.layers if block.id_type == "CACHEFILE" else ()
    if editor := getattr(block, "sequence_editor", None):
        yield from editor.strips_all if hasattr(editor, "strips_all") else editor.sequences_all
    tree = block if block.id_type == "NODETREE" else getattr(block, "node_tree", None)
    for node in tree.nodes if tree else ():
        if node.type != "OUTPUT_FILE" and getattr(node, "mode", "") != "INTERNAL":
            yield from (node, *(socket for socket in node.inputs if not socket.is_linked))


def _paths(block: Any) -> Iterator[tuple[Any, str]]:
    """The owner and the name of each property that names something to read."""
    for part in filter(None, _parts(block)):
        is_socket = getattr(part, "bl_idname", "") == "NodeSocketStringFilePath"
        for name in ("default_value",) if is_socket else _PATH_PROPERTIES:
            if name in part.bl_rna.properties and getattr(part, name) not in ("", "<builtin>"):
                yield part, name


def _files(part: Any, path: Path) -> list[Path]:
    """All that a path stands for: the frames of a sequence, the tiles of an image, or itself."""
    if hasattr(part, "elements") and path.is_dir():
        return [path / element.filename for element in part.elements if (path / element.filename).exists()]
    if re.search(_TILE, path.name):
        pattern = r"(\d{4}|u\d+_v\d+)".join(map(re.escape, re.split(_TILE, path.name)))
    elif getattr(part, "is_sequence", False) or getattr(part, "source", "") == "SEQUENCE":
        pattern = r"-?\d+".join(map(re.escape, re.split(r"\d+(?=\D*\.\w+$)", path.name, maxsplit=1)))
    else:
        return [path] if path.exists() else []
    return [one for one in path.parent.glob("*") if re.fullmatch(pattern, one.name)]


class Pack:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan, self.packed = plan, Path(plan["packed"])
        self.missing: set[str] = set()
        self._folders: dict[Path, Path] = {}

    def fill(self) -> None:
        copy = self.plan["copy"]
        bpy.ops.wm.open_mainfile(filepath=copy, use_scripts=False)
        used: dict[Path, set[tuple[str, str]]] = {}
        for library in _libraries():
            if (path := _absolute(library.filepath, copy)).is_file():
                used[path] = {_key(block) for block in _blocks() if block.library == library}
            else:
                self.missing.add(str(path))
        self._save(self.packed, self.plan["original"], list(used), None)
        self._copy_point_caches(Path(self.plan["original"] or copy), self.packed)
        for path, keys in used.items():
            bpy.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
            self._save(self._place(path), str(path), list(used), keys)
            self._copy_point_caches(path, self._place(path))

    def _place(self, path: Path) -> Path:
        """Each folder gets a number, which keeps files of one name apart."""
        numbered = self.packed.parent / "files" / str(len(self._folders) + 1)
        return self._folders.setdefault(path.parent, numbered) / path.name

    def _save(self, target: Path, original: str, libraries: list[Path], keys: set[tuple[str, str]] | None) -> None:
        """Write the open file into the pack. Of a library, only the data-blocks in `keys` bring their files."""

        def relative(place: Path | None) -> str:
            return f"//{Path(os.path.relpath(place, target.parent)).as_posix()}" if place else ""

        # Paths that Blender does not know of have not been remapped for the copy.
        known = set(bpy.utils.blend_paths(packed=True, local=True))
        changes = []
        for block in _blocks():
            if block.library or not (keys is None or _key(block) in keys):
                continue
            if self.plan["last_seen"] in block:
                block[self.plan["last_seen"]] = ""
            for part, name in _paths(block):
                path = getattr(part, name)
                is_remapped = path in known or hasattr(part, "elements")
                source = _absolute(path, bpy.data.filepath if is_remapped else original)
                is_bake, place = self._in_bakes(source)
                place = place if is_bake else self._copy(part, name, source)
                changes.append((part, name, relative(place) if place or is_bake else str(source)))
        for library in bpy.data.libraries:
            if (source := _absolute(library.filepath, bpy.data.filepath)) in libraries:
                changes.append((library, "filepath", relative(self._place(source))))
        for part, name, path in changes:
            setattr(part, name, path)
        bpy.data.use_autopack = False
        target.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(target), copy=True, relative_remap=False, compress=True)

    def _in_bakes(self, source: Path) -> tuple[bool, Path | None]:
        """Whether a path is a bake's, and its place in the pack unless nothing shows that bake."""
        for bake, place in self.plan["bakes"].items():
            for ending in ("", self.plan["claim_suffix"], f"/{source.name}"):
                if source == Path(bake + ending):
                    return True, Path(place + ending) if place else None
        return False, None

    def _copy(self, part: Any, name: str, source: Path) -> Path | None:
        if not (files := _files(part, source)):
            # A cache that has not been baked has no folder yet.
            if part.bl_rna.properties[name].subtype != "DIR_PATH":
                self.missing.add(str(source))
            return None
        place = self._place(source)
        for file in files:
            self._copy_one(file, place.parent / file.relative_to(source.parent))
        return place

    def _copy_one(self, source: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if self.packed.is_relative_to(source):
            raise PackError(f"the shot reads the folder {source}. Pack into a folder outside it")
        if source.is_dir():
            shutil.copytree(source, target, dirs_exist_ok=True)
        elif not target.exists():
            shutil.copyfile(source, target)

    def _copy_point_caches(self, blend: Path, target: Path) -> None:
        """Blender finds the disk caches of cloth and particles by the name of the .blend."""
        if (cache := blend.with_name(f"blendcache_{blend.stem}")).is_dir():
            self._copy_one(cache, target.with_name(cache.name))


def main(scratch: Path) -> None:
    pack = Pack(json.loads((scratch / "plan.json").read_bytes()))
    report: dict[str, Any]
    try:
        pack.fill()
        report = {"missing": sorted(pack.missing)}
    except (OSError, RuntimeError, PackError) as error:
        report = {"error": str(error).strip()}
    (scratch / "report.json").write_text(json.dumps(report), encoding="utf-8")


if __name__ == "__main__":
    main(Path(os.environ["SPINDRIFT_PACK"]))
