"""The faces in the bytes of an OBJ, PLY or STL file. The readers raise ValueError for a damaged one.

Libraries are imported on use, since the extension reads no mesh files and does not bundle them.
"""

import io
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from .limits import MAX_TRIANGLES

Content = TypeVar("Content")

_MAX_FILE_BYTES = 250 * MAX_TRIANGLES

# What numpy-stl does not take: a byte order mark, a normal such as -1.#IND, and other than one space within a keyword.
_STL_SPELLINGS = (
    (rb"\A\xef\xbb\xbf", b"   "),
    (rb"facet\s+normal(\s+\S+){3}(?=\s+outer)", b"facet normal 0 0 0"),
    (rb"outer\s+loop", b"outer loop"),
)

_Faces = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Vertices (n×3), the vertex at each face corner, and each face's number of corners."""


def read_file(path: Path, kind: str, reader: Callable[[bytes], Content]) -> Content:
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {_MAX_FILE_BYTES / 1e9:g} GB for a mesh file")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    try:
        return reader(content)
    except (ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {path} as {kind}: {error}") from error


def _obj_statements(content: bytes) -> Iterator[tuple[int, list[str]]]:
    """Each statement's words, with its line. Only names and comments can be other than ASCII, and neither is used."""
    words: list[str] = []
    for number, line in enumerate(io.StringIO(content.decode(json.detect_encoding(content), "replace"), None), 1):
        statement = line.partition("#")[0].strip()
        words += statement.removesuffix("\\").split()
        if words and not statement.endswith("\\"):
            yield number, words
            words = []
    if words:
        yield number, words


def _read_obj(content: bytes) -> _Faces:
    """No library with wheels for every system reads all that the format allows, and only `v` and `f` matter here."""
    vertices: list[tuple[float, float, float]] = []
    corners: list[int] = []
    counts: list[int] = []
    keyword = ""
    for number, (keyword, *values) in _obj_statements(content):
        try:
            if keyword == "v":
                x, y, z = map(float, values[:3])
                vertices.append((x, y, z))
            elif keyword in ("f", "fo"):
                # Vertices count from 1, or backwards from the latest.
                named = (int(value.partition("/")[0]) for value in values)
                corners += [vertex + len(vertices) if vertex < 0 else vertex - 1 for vertex in named]
                counts.append(len(values))
        except ValueError:
            wanted = "three numbers such as 1.5" if keyword == "v" else "the numbers of vertices"
            raise ValueError(f"line {number} should give {wanted}, not {' '.join(values)[:60]!r}") from None
        if keyword in ("surf", "call"):
            raise ValueError(f"line {number} has a surface that is not given as faces. Export it as polygons")
        if keyword not in ("v", "f") and not re.fullmatch(r"[a-zA-Z_]\w+|[glops\x1a]", keyword, re.ASCII):
            raise ValueError(f"line {number} starts with {keyword[:20]!r}, which is no statement")
    if keyword == "f" and counts[-1] < 3 and content[-1] not in b"\r\n":
        raise ValueError(f"it is cut short in line {number}")
    return np.array(vertices).reshape(-1, 3), np.array(corners, np.int64), np.array(counts, int)


def _parse_ply(content: bytes) -> Any:
    import plyfile

    if not (end := re.search(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(\r\n?|\n)", content)):
        raise ValueError("it has no whole header")
    # The rest of a header is remarks, in any encoding, and plyfile takes only ASCII.
    lines = (line.strip() for line in content[: end.start()].splitlines())
    header = [line for line in lines if line.startswith((b"format", b"element", b"property"))]
    body = content[end.end() :]
    if sum(int(line.split()[-1]) for line in header if line.startswith(b"element")) > len(body):
        raise ValueError("it is cut short")
    if header and b"ascii" in header[0]:
        body = b"\n".join(row for row in re.sub(rb"[\x80-\xff]", b"?", body).splitlines() if row.strip())
    try:
        # Unless it can map a file, plyfile reads number by number, which takes a hundred times as long.
        with tempfile.TemporaryFile() as file:
            file.writelines([b"\n".join([b"ply", *header, b"end_header\n"]), body])
            file.seek(0)
            data = plyfile.PlyData.read(file)
    except plyfile.PlyParseError as error:
        cause = error.message if isinstance(error, plyfile.PlyHeaderParseError) else error
        raise ValueError(f"it is damaged or cut short ({cause})") from error
    if "vertex" not in data:
        raise ValueError("it has no element 'vertex'")
    return data


def ply_properties(content: bytes) -> dict[str, np.ndarray]:
    """All the numbers that the vertices have."""
    rows = _parse_ply(content)["vertex"].data
    return {name: np.array(rows[name]) for name in rows.dtype.names if rows.dtype[name].kind in "fiu"}


def _read_ply(content: bytes) -> _Faces:
    import plyfile

    data = _parse_ply(content)
    faces, strips = (
        [
            row
            for element in data
            for column in element.properties
            if element.name == name and isinstance(column, plyfile.PlyListProperty)
            if column.name in ("vertex_indices", "vertex_index")
            for row in element[column.name]
        ]
        for name in ("face", "tristrips")
    )
    faces += [triangle for strip in strips for triangle in _unstrip(strip)]
    vertices = np.stack([data["vertex"][axis].astype(float) for axis in "xyz"], axis=1)
    return vertices, np.concatenate([[], *faces]).astype(np.int64), np.fromiter(map(len, faces), int)


def _unstrip(strips: np.ndarray) -> np.ndarray:
    """Any three vertices in a row are a triangle, of which every other one is turned over. A -1 starts anew."""
    places = np.arange(len(strips))
    is_turned = (places - np.maximum.accumulate(np.where(strips < 0, places + 1, 0)))[:-2] % 2 == 1
    triangles = np.stack([strips[:-2], strips[1:-1], strips[2:]], axis=1)
    triangles[is_turned] = triangles[is_turned, ::-1]
    return triangles[(triangles >= 0).all(axis=1)]


def _read_stl(content: bytes) -> _Faces:
    import stl

    for written, wanted in _STL_SPELLINGS:
        content = re.sub(written, wanted, content, flags=re.IGNORECASE)
    stream, solids = io.BytesIO(content), [np.empty((0, 3, 3))]
    try:
        while re.compile(rb"[^\s\0\x1a]").search(content, stream.tell()):
            solids.append(stl.Mesh.load(stream)[1]["vectors"])
    except (AssertionError, RuntimeError, ValueError) as error:
        raise ValueError("it is damaged or cut short") from error
    vertices = np.concatenate(solids).reshape(-1, 3)
    return vertices, np.arange(len(vertices)), np.full(len(vertices) // 3, 3)


READERS = {"OBJ": _read_obj, "PLY": _read_ply, "STL": _read_stl}
