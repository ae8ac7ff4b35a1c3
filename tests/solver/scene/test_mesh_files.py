"""Mesh files as their programs write them."""

import re
import struct

import numpy as np
import pytest
import trimesh
from spindrift.errors import InputError
from spindrift.scene.polygons import triangulate
from spindrift.scene.shapes import read_mesh_file

# A prism on a U, whose ends no fan can cover. One corner lies on a straight edge.
OUTLINE = [(0, 0), (1.5, 0), (3, 0), (3, 2), (2, 2), (2, 1), (1, 1), (1, 2), (0, 2)]
N, VOLUME, AREA = len(OUTLINE), 5, 2 * 5 + 12
POINTS = np.array([(x, y, z) for z in (0, 1) for x, y in OUTLINE], float)
FACES = [[*range(N)][::-1], [*range(N, 2 * N)], *([k, (k + 1) % N, (k + 1) % N + N, k + N] for k in range(N))]
TRIANGLES = triangulate(POINTS, np.concatenate(FACES), np.array([len(face) for face in FACES]))


def lines(start, rows):
    return "".join(f"{start}{' '.join(map(str, row))}\n" for row in rows)


def ply(encoding, elements):
    vertex = f"element vertex {len(POINTS)}\n" + lines("property float ", "xyz")
    return f"ply\nformat {encoding} 1.0\ncomment W\xfcrfel\n{vertex}{elements}end_header\n".encode("latin-1")


def binary_ply(order, encoding):
    header = ply(encoding, f"element face {len(FACES)}\nproperty list uchar uint vertex_index\nproperty short mark\n")
    faces = (struct.pack(f"{order}B{len(face)}Ih", len(face), *face, 7) for face in FACES)
    return header + POINTS.astype(f"{order}f4").tobytes() + b"".join(faces)


def solid(triangles):
    facets = (f"facet normal 0 0 0\nouter loop\n{lines('vertex ', POINTS[t])}endloop\nendfacet\n" for t in triangles)
    return f"solid W\xfcrfel\n{''.join(facets)}endsolid\n".encode("latin-1")


OBJ_POINTS = lines("v ", POINTS)
OBJ = OBJ_POINTS + lines("f ", (np.add(face, 1) for face in FACES))
PLY = ply("ascii", f"element face {len(FACES)}\nproperty list uchar int vertex_indices\n")
PLY += (lines("", POINTS) + lines("", ([len(face), *face] for face in FACES))).encode()
STRIPS = [k + z for k in (*range(N), 0) for z in (N, 0)] + [k for t in TRIANGLES[-14:] for k in (-1, *t)]
STL = b"solid".ljust(80) + struct.pack("<I", len(TRIANGLES))
STL += b"".join(struct.pack("<12x9f2x", *POINTS[triangle].ravel()) for triangle in TRIANGLES)

WHOLE = {
    "plain.obj": OBJ.encode(),
    "indented.obj": ("\ufeff" + OBJ.replace("\n", " # in C:\\\r\n  ").replace(" ", "\t")).encode(),
    "continued.obj": OBJ.replace(" 1", " \\\n1").encode("utf-16"),
    "parts.obj": ("mtllib gone\n" + OBJ.replace("\nf", "\no W\xfcrfel\nusemtl a\nl 1 2\np 1\nf")).encode("latin-1"),
    "relative.obj": (OBJ_POINTS + lines("f ", ([f"{k - 2 * N}//1" for k in face] for face in FACES))).encode(),
    "text.ply": b"\xef\xbb\xbf" + PLY.replace(b"\n", b"\r\n\r\n"),
    "little.ply": binary_ply("<", "binary_little_endian"),
    "big.PLY": binary_ply(">", "binary_big_endian"),
    "strips.ply": ply("ascii", "element tristrips 1\nproperty list int int vertex_indices\n")
    + (lines("", POINTS) + lines("", [[len(STRIPS), *STRIPS]])).encode(),
    "two_solids.stl": solid(TRIANGLES[:9]) + solid(TRIANGLES[9:]) + b"\n\n",
    "loose.STL": b"\xef\xbb\xbf" + solid(TRIANGLES).replace(b"l 0", b"l -1.#IND").replace(b" ", b" \t").upper(),
    "padded.stl": STL + b"\r\n",
}
DAMAGED = {
    "comma.obj": (OBJ.replace("1.5", "1,5").encode(), "line 2 should give three numbers"),
    "cut.obj": (OBJ.encode()[:-7], "cut short"),
    "index.obj": (OBJ.encode() + b"f 1 2 99\n", "vertices which do not exist"),
    "nurbs.obj": (OBJ.encode() + b"cstype bspline\nsurf 0 1 0 1 1 2 3 4\n", "Export it as polygons"),
    "points.obj": (OBJ_POINTS.encode(), "holds no faces"),
    "cut.ply": (PLY[:-12], "cut short"),
    "cut_binary.ply": (WHOLE["little.ply"][:-3], "cut short"),
    "count.ply": (PLY.replace(b"face 11", b"face 2000000000"), "cut short"),
    "cut.stl": (STL[:-50], "cut short"),
    "cut_text.stl": (WHOLE["two_solids.stl"][:-200], "cut short"),
    **{f"noise.{kind}": (np.random.default_rng(0).bytes(500), "") for kind in ("obj", "ply", "stl", "fbx")},
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_concave_solid_is_read_whole_and_closed(tmp_path, name):
    (tmp_path / name).write_bytes(WHOLE[name])
    mesh = trimesh.Trimesh(*read_mesh_file(tmp_path / name))
    assert (mesh.volume, mesh.area) == pytest.approx((VOLUME, AREA))
    assert mesh.is_volume


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, name):
    content, cause = DAMAGED[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{re.escape(name)}.*{cause}"):
        read_mesh_file(tmp_path / name)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (1, 0.8), (2, 0), (1, 1)], 0.2),
        ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
    ],
    ids=["dart", "keyhole"],
)
def test_a_concave_face_keeps_its_area_and_side_however_it_lies(outline, area, seed):
    turn = trimesh.transformations.random_rotation_matrix(np.random.default_rng(seed).random(3))[:3, :3]
    points = np.pad(outline, ((0, 0), (0, 1))) @ turn.T
    triangles = triangulate(points, np.roll(np.arange(len(points)), seed), np.array([len(points)]))
    mesh = trimesh.Trimesh(points, triangles, process=False)
    assert (mesh.area, mesh.area_faces @ mesh.face_normals @ turn[:, 2]) == pytest.approx((area, area))
