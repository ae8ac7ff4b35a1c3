"""Scene files and mesh files as people write them."""

import copy
import json
import random
import re
import tomllib
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import trimesh
from meshes import cuboid
from spindrift.errors import InputError
from spindrift.scene.load import parse_scene, read_scene
from spindrift.scene.shapes import read_mesh_file

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.toml"))
CLEAN = """\
fps = 24.0
[domain]
solver = "flip"
min = [0.0, 0.0, 0.0]
max = [4.0, 2.0, 2.0]
resolution = 32
[[emitter]]
mode = "inflow"
sphere = { center = [1.0, 1.0, 1.0], radius = 0.5 }
"""


def read(folder, content):
    path = folder / "scene.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_scene(path)


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace(".0", ""),
        CLEAN.replace("32", "32.0"),
        CLEAN.replace("[[emitter]]", "[emitter]"),
    ],
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("resolution", "resolutoin", "unknown key 'domain.resolutoin': did you mean 'resolution'?"),
        ("center", "centre", "unknown key 'emitter[1].sphere.centre': did you mean 'center'?"),
        ("= 32", "= 100000", "domain.resolution = 100000: should be from 8 to 2,048"),
        ("= 32", "= 32.5", "domain.resolution = 32.5"),
        ("24.0", "nan", "fps = nan"),
        ("24.0", "true", "fps = True"),
        ('"inflow"', '"pour"', "emitter[1].mode = 'pour': should be 'fill' or 'inflow'"),
        ("[4.0, 2.0, 2.0]", "[4.0, 2.0]", "domain.max[3] is missing"),
        ("[4.0, 2.0, 2.0]", "[4.0, 0.0, 2.0]", "domain.max should be above domain.min"),
        ("sphere", "#", "Emitter 1 needs exactly one of"),
        ("fps = 24.0", "frames = [9, 3]", "the last frame is before the first"),
        ("fps = 24.0", "fps = 24\nFPS = 30", "fps is given twice"),
        ("0.5", "0,5", "line 9"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, CLEAN.replace(old, new))


def test_text_that_is_not_utf8_is_named(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, CLEAN.encode("utf-16"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_settings_survive_being_written_as_json(path):
    scene = read_scene(path)
    assert parse_scene(json.loads(json.dumps(asdict(scene)))) == scene


@pytest.mark.parametrize("seed", range(3))
def test_any_value_in_any_place_gives_a_scene_or_a_one_line_message(seed):
    chance = random.Random(seed)
    odd = [None, True, -1, 1e300, 10**30, "", "x\ny", [], [[]], [1, 2], ["a"] * 3, {}, {"a": 1}, [{}], float("inf")]
    scenes = [tomllib.loads(path.read_text(encoding="utf-8")) for path in EXAMPLES]
    refused = 0
    for _ in range(100):
        scene = place = copy.deepcopy(chance.choice(scenes))
        while (
            isinstance(
                place[key := chance.choice(list(place) if isinstance(place, dict) else range(len(place)))], dict | list
            )
            and chance.random() < 0.7
        ):
            place = place[key]
        place[key] = chance.choice(odd)
        try:
            parse_scene(scene)
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused > 70


@pytest.mark.parametrize(
    ("name", "options"), [("a.obj", {}), ("a.STL", {}), ("a.ply", {}), ("b.ply", {"encoding": "ascii"})]
)
def test_mesh_files_are_read(tmp_path, name, options):
    trimesh.Trimesh(*cuboid([0, 0, 0], [1, 2, 3])).export(tmp_path / name, **options)
    assert trimesh.Trimesh(*read_mesh_file(tmp_path / name)).volume == pytest.approx(6)


def test_an_obj_with_quads_materials_a_byte_order_mark_and_latin_1_is_read(tmp_path):
    text = "v 0 0 0\r\nv 1 0 0\r\nv 1 1 0\r\nv 0 1 0\r\n"
    text += "mtllib gone.mtl\r\no W\xfcrfel\r\nvt 0 0\r\nusemtl a\r\nf 1/1 2/1 3/1 4/1\r\n"
    (tmp_path / "a.obj").write_bytes(b"\xef\xbb\xbf" + text.encode("latin-1"))
    assert trimesh.Trimesh(*read_mesh_file(tmp_path / "a.obj")).area == pytest.approx(1)


@pytest.mark.parametrize("name", ["a.obj", "a.ply", "a.stl", "a.fbx"])
def test_a_mesh_file_of_noise_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(np.random.default_rng(0).bytes(500))
    with pytest.raises(InputError, match=name):
        read_mesh_file(tmp_path / name)
