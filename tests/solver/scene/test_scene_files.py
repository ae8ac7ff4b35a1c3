"""Scene files as people write them."""

import copy
import json
import random
import re
import tomllib
from dataclasses import asdict

import pytest
from blenders import CHECKOUT
from spindrift.errors import InputError
from spindrift.scene.load import parse_scene, read_scene
from spindrift.scene.space import Space

EXAMPLES = sorted((CHECKOUT / "examples").glob("*.toml"))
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
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace(" = ", "\u202f=\u200b ").replace("[domain]", "\u3000[domain] # it's “here”"),
        CLEAN.replace('"flip"', "“flip”").replace('"inflow"', "\u2018inflow \u2019"),
        CLEAN.replace("24.0", "240e−1").replace("0.5", "5e\u20131"),
    ],
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(tmp_path, typed):
    assert read(tmp_path, typed) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("resolution", "resolutoin", "unknown key 'domain.resolutoin': did you mean 'resolution'?"),
        ("resolution", "keys", "stand at the top level"),
        ("center", "centre", "unknown key 'emitter[1].sphere.centre': did you mean 'center'?"),
        ("= 32", "= 100000", "domain.resolution = 100000: should be from 8 to 8,192"),
        ("= 32", "= 32.5", "domain.resolution = 32.5"),
        ("24.0", "nan", "fps = nan"),
        ("24.0", "true", "fps = True"),
        ('"inflow"', '"pour"', "emitter[1].mode = 'pour': should be 'fill', 'inflow', 'keep' or 'burst'"),
        ("[4.0, 2.0, 2.0]", "[4.0, 2.0]", "domain.max[3] is missing"),
        ("[4.0, 2.0, 2.0]", "[4.0, 0.0, 2.0]", "domain.max should be above domain.min"),
        ("sphere", "#", "Emitter 1 needs exactly one of"),
        ("fps = 24.0", "frames = [9, 3]", "the last frame is before the first"),
        ("fps = 24.0", "fps = 24\nFPS = 30", "fps is given twice"),
        ("0.5", "0,5", "line 9"),
        ("0.5", ".5", "a digit on both sides of its point, so write 0.5"),
        ("[0.0,", "[-.1,", "so write -0.1"),
        ("24.0", "24.", "so write 24.0"),
        ("sphere", r'mesh = "C:\Users\me\cup.stl" #', "write the path with forward slashes"),
        ("sphere", r'mesh = "D:\models\cup.stl" #', "write the path with forward slashes"),
        ("sphere", r'mesh = "D:\new\tap.stl" #', "write the path with forward slashes"),
        ("= 32", "= 32²", "(at line 6, column 16): 'resolution = 32²'"),
    ],
)
def test_a_fault_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_a_string_keeps_its_spaces_dashes_and_quotes(tmp_path, quote):
    name = "Tap\u00a0#1 \u2013 “big”"
    assert read(tmp_path, f"{CLEAN}name\u00a0= {quote}{name}{quote}\u00a0").emitter[0].name == name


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


def test_a_cell_size_replaces_the_resolution_unless_one_is_asked_for():
    content = {"domain": {"min": [0, 0, 0], "max": [3.01, 1, 2], "cell_size": 0.02}}
    space = Space.of(parse_scene(content).domain)
    assert (space.cells, space.cell_size) == ((151, 50, 100), pytest.approx(0.02))
    assert Space.of(parse_scene(content, {"domain.resolution": 20}).domain).cells[0] == 20


@pytest.mark.parametrize(("size", "count"), [(1e-4, "10,000"), (0.25, "4"), (1e-300, "1e+300")])
def test_a_cell_size_that_makes_too_many_or_too_few_cells_is_refused(size, count):
    with pytest.raises(InputError, match=re.escape(f"makes {count} cells along")):
        parse_scene({"domain": {"min": [0, 0, 0], "max": [1, 1, 1], "cell_size": size}})
