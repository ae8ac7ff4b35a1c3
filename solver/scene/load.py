"""Reading a scene file, TOML or JSON, into checked settings."""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import pydantic

from ..errors import InputError
from .banding import needs_all_particles
from .from_preset import expanded
from .keys import ever
from .limits import check_resolution
from .liquid_presets import find_liquid
from .liquids import MOST_LIQUIDS, enlargement, has_head, has_heat, own_liquids, phases, values_in
from .object_settings import Emitter, Force, Guide, SceneObject
from .schema import about
from .settings import FLUID_TABLES, ROLES, Liquid, Scene
from .substance import OwnLiquid, Substance
from .tank import check_sea
from .walls import resolve_walls

SHAPES = ("box", "sphere", "mesh", "recording", "points")
Place = tuple[str | int, ...]

_TOKEN = re.compile(
    r"""(?P<literal> "{3}(?:\\.|.)*?"{3,5} | '{3}.*?'{3,5} | "(?:\\.|[^"\n])*" | '[^'\n]*' | \#[^\n]* )
    | [\u201c\u201d\u201e] (?P<double> [^\n]*? ) [\u201c\u201d"]
    | [\u2018\u2019\u201a] (?P<single> [^\n]*? ) [\u2018\u2019']
    | [^\0-\x7f]""",
    re.VERBOSE | re.DOTALL,
)
_BACKSLASH = "a backslash in double quotes starts an escape, so write the path with forward slashes"


def read_scene(path: Path, overrides: dict[str, Any] | None = None, arrays: dict[str, Any] | None = None) -> Scene:
    """Read a scene file. `overrides` replaces values, by keys such as "domain.resolution"."""
    if path.suffix.lower() == ".blend":
        raise InputError(f"{path} is not a scene file. Press Export Job in Blender, and bake that job/scene.json")
    if path.is_dir():
        raise InputError(f"{path} is a folder, not a scene file. An exported job's is job/scene.json")
    try:
        text = _as_typed(path.read_text(encoding="utf-8-sig"))
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
        return parse_scene(content, overrides, path.parent, arrays)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: {_located(error, text)}") from error
    except (ValueError, RecursionError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def _as_typed(text: str) -> str:
    """Undo what web pages, chats and word processors do to spaces, dashes and quotes. Strings stay as they are."""
    return text if text.isascii() else _TOKEN.sub(_plain_token, text)


def _plain_token(token: re.Match[str]) -> str:
    if token.lastgroup:
        quote = {"literal": "", "double": '"', "single": "'"}[token.lastgroup]
        return quote + token[token.lastgroup] + quote
    kind = "Pd" if token[0] == "−" else unicodedata.category(token[0])
    return {"Zs": " ", "Zl": "\n", "Zp": "\n", "Cf": "", "Pd": "-"}.get(kind, token[0])


def _located(error: Exception, text: str) -> str:
    """A parser's message, with the line that it is about, and the cure for a common slip."""
    place = re.search(r"line (\d+),? column (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if not (place and line.strip()):
        return str(error)
    message, column = f"{error}: {line.strip()[:80]!r}", int(place[2]) - 1
    if "\\" in line and re.search(r"escape|hex value", str(error), re.IGNORECASE):
        return f"{message}: {_BACKSLASH}"
    for number in re.finditer(r"(?<![\w.])[-+]?(\.\d+|\d+\.(?![\w.]))", line):
        if number.start() <= column < number.end():
            return f"{message}: a number needs a digit on both sides of its point, so write {float(number[0])}"
    return message


def parse_scene(
    content: Any, overrides: dict[str, Any] | None = None, folder: Path = Path(), arrays: dict[str, Any] | None = None
) -> Scene:
    """Check the content of a scene file. Keys and choices may be in any case. A preset measures the emitters, whose
    meshes are in the `folder`, or among the `arrays`."""
    content = _normalise(content, Scene, ())
    if overrides:
        # A resolution that is asked for replaces the file's cell size too.
        implied = {"domain.cell_size": 0.0} if "domain.resolution" in map(str.lower, overrides) else {}
        for dotted, value in (implied | overrides).items():
            _override(content, dotted, value)
        content = _normalise(content, Scene, ())
    content = _with_liquid_presets(content)
    if content.get("preset"):
        content = _normalise(expanded(content, _checked, folder, arrays or {}), Scene, ())
    elif content.get("preset_width"):
        raise InputError("preset_width needs a preset")
    return _checked(content)


def _with_liquid_presets(content: dict[str, Any]) -> dict[str, Any]:
    """With none left. An emitter that names one takes nothing from the domain's liquid."""

    def filled(owner: dict[str, Any], table: Any, usual: dict[str, Any]) -> dict[str, Any]:
        if not (given := owner.get("liquid") or {}).get("preset"):
            return owner
        return owner | {"liquid": usual | find_liquid(given["preset"]).values(table) | given | {"preset": ""}}

    emitters = [filled(emitter, OwnLiquid, vars(Substance())) for emitter in content.get("emitter", ())]
    names = ((owner.get("liquid") or {}).get("preset") for owner in (content, *content.get("emitter", ())))
    output = {key: True for name in names if name for key in find_liquid(name).outputs} | content.get("output", {})
    return filled(content, Liquid, {}) | {"emitter": emitters, "output": output}


def _check_liquids(scene: Scene) -> None:
    if len(own_liquids(scene)) >= MOST_LIQUIDS:
        raise InputError(f"The scene has {len(own_liquids(scene)) + 1} liquids, over the limit of {MOST_LIQUIDS}")
    if scene.domain.solver == "sph":
        given = [name for name in ("yield_stress", "thinning", "friction_angle", "head") if any(values_in(scene, name))]
        given += ["A temperature"] * has_heat(replace(scene, domain=replace(scene.domain, solver="flip")))
        if given:
            raise InputError(f"{given[0]} needs domain.solver = 'flip', also where a preset gives it")
    if enlargement(scene) > 1e6:
        raise InputError(f"liquid.real_size = {scene.liquid.real_size:g} is under a millionth of the domain's length")
    if scene.sea and has_head(scene):
        raise InputError("A sea has one surface, so it can have no liquid.head")
    if scene.sea and any(phases(scene)):
        raise InputError("A sea has one surface, so an emitter's own liquid needs mixes = true")


def _checked(content: dict[str, Any]) -> Scene:
    try:
        scene = pydantic.TypeAdapter(Scene).validate_python(content)
    except pydantic.ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "missing":
            raise InputError(f"{_spell(fault['loc'])} is missing") from None
        cause = fault["msg"].replace("Input should", "should").replace("Tuple", "list").replace("tuple", "list")
        raise InputError(f"{_spell(fault['loc'])} = {fault['input']!r}: {cause}") from None
    if "solver" not in content["domain"] and (other := min({"gas", "sph"} & set(content), default="")):
        raise InputError(f"domain.solver is missing, so the table '{other}' would do nothing: add solver = '{other}'")
    _check_ranges(scene, ())
    _check_relations(scene)
    return scene


def parse_value(text: str) -> Any:
    """A value as it is typed on a command line: as in TOML, but a word needs no quotes."""
    try:
        return tomllib.loads(f"value = {_as_typed(text)}")["value"]
    except (ValueError, RecursionError):
        return text


def _override(content: Any, dotted: str, value: Any) -> None:
    """Keys are as messages spell them: `emitter[1].velocity` is that of the first emitter."""
    *path, last = (
        int(part) - 1 if part.isdecimal() else part for part in re.split(r"[.\[]", dotted.lower().replace("]", ""))
    )
    try:
        if -1 in (*path, last):
            raise IndexError
        for part in path:
            content = content[part] if isinstance(part, int) else content.setdefault(part, {})
        content[last] = value
    except (AttributeError, LookupError, TypeError) as error:
        raise InputError(
            f"The scene has no '{dotted}'. Objects are counted from 1, as in 'emitter[1].velocity'"
        ) from error


def fixed_values(scene: Scene) -> dict[str, object]:
    """The settings that a solver's saved state depends on, by their keys."""
    keys = [f"domain.{name}" for name in ("solver", "min", "max", "rotation", "resolution", "cell_size")]
    keys += {"gas": ["gas.detail"], "flip": ["liquid.transfer"]}.get(scene.domain.solver, [])
    return {key: attrgetter(key)(scene) for key in keys}


def keyed_values(table: Any, prefix: str = "") -> Iterator[tuple[str, object]]:
    """Each setting by its key, as `--set` takes it."""
    for field in fields(table):
        key, value = prefix + field.name, getattr(table, field.name)
        if is_dataclass(value):
            yield from keyed_values(value, f"{key}.")
        elif field.default == () and is_dataclass(get_args(field.type)[0]):
            yield f"the number of {key}", len(value)
            for number, item in enumerate(value, 1):
                yield from keyed_values(item, f"{key}[{number}].")
        else:
            yield key, value


def label(role: str, number: int, item: SceneObject | Force) -> str:
    """What messages call an object. Those without a name are counted from 1."""
    return f"{role.capitalize()} '{item.name}'" if item.name else f"{role.capitalize()} {number + 1}"


def _spell(place: Place) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")


def _normalise(content: Any, table: Any, place: Place) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise InputError(f"{_spell(place) or 'The scene'} should be a table, not {content!r}")
    known = {field.name: field for field in fields(table)}
    result: dict[str, Any] = {}
    for typed, value in content.items():
        key = str(typed).lower()
        if key not in known:
            close = [f"{name}.{key}" for name in known if key in getattr(known[name].type, "__annotations__", ())]
            close += difflib.get_close_matches(key, known, n=1) or difflib.get_close_matches(key[:3], known, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the keys here are {', '.join(known)}"
            if key == "preset":
                hint = "a preset is named at the top of the file, before any table"
            if (*place, key) == ("domain", "keys"):
                hint = "the domain's keys stand at the top level, as [[keys]]"
            raise InputError(f"unknown key '{_spell((*place, typed))}': {hint}")
        if key in result:
            raise InputError(f"{_spell((*place, key))} is given twice")
        kind = known[key].type
        inner = next((part for part in (kind, *get_args(kind)) if is_dataclass(part)), None)
        if inner and Ellipsis in get_args(kind):
            entries = value if isinstance(value, list | tuple) else [value]
            value = [_normalise(entry, inner, (*place, key, number)) for number, entry in enumerate(entries)]
        elif inner and value is not None:
            value = _normalise(value, inner, (*place, key))
        elif isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise InputError(f"{_spell((*place, key))} = {value!r}: this is not a switch")
        elif about(known[key]).choices and isinstance(value, str):
            value = value.strip().lower()
        result[key] = value
    return result


def _check_ranges(table: Any, place: Place) -> None:
    for field in fields(table):
        value, limits = getattr(table, field.name), about(field)
        for number, part in enumerate(value) if isinstance(value, tuple) else [(None, value)]:
            if is_dataclass(part):
                _check_ranges(part, (*place, field.name) if number is None else (*place, field.name, number))
            elif part is not None and limits.minimum is not None and not _is_within(part, limits):
                allowed = f"from {limits.minimum:,.10g} to {limits.maximum:,.10g}"
                raise InputError(f"{_spell((*place, field.name))} = {part!r}: should be {allowed}")


def _is_within(value: Any, limits: Any) -> bool:
    return all(limits.minimum <= part <= limits.maximum for part in (value if isinstance(value, tuple) else [value]))


def _check_walls(scene: Scene) -> None:
    kinds = resolve_walls(scene.domain)
    for name, kind in kinds.items():
        wall = f"domain.walls.{name} = '{kind}'"
        if kind in ("wrap", "no_slip") and scene.domain.solver != "gas":
            raise InputError(f"{wall} is for gas only")
        if kind == "wrap" and kinds[f"{name[0]}_min"] != kinds[f"{name[0]}_max"]:
            raise InputError(f"{wall} needs the opposite side to wrap too")
        if kind == "no_slip" and not ever(scene.gas, "viscosity"):
            raise InputError(f"{wall} needs gas.viscosity above 0, or nothing sticks to it")
        if kind != "no_slip" and any(getattr(scene.domain.sliding, name)):
            raise InputError(f"{wall} cannot slide: make it 'no_slip'")


def _check_relations(scene: Scene) -> None:
    if scene.frames[1] < scene.frames[0]:
        raise InputError(f"frames = {list(scene.frames)}: the last frame is before the first")
    thinnest, middle, _ = sorted(high - low for low, high in zip(scene.domain.min, scene.domain.max, strict=True))
    if middle < 1e-6 or thinnest < (0 if scene.domain.solver == "gas" else 1e-6):
        raise InputError("domain.max should be above domain.min on every axis")
    check_resolution(vars(scene.domain))
    _check_walls(scene)
    check_sea(scene)
    _check_liquids(scene)
    if scene.liquid.narrow_band == "always" and (cause := needs_all_particles(scene)):
        raise InputError(f"liquid.narrow_band = 'always' does not go with {cause}. Make it 'auto'")
    if scene.domain.solver != "gas" and not (scene.output.surface or scene.output.particles):
        raise InputError("output.surface and output.particles are both off, so there would be nothing to see")
    if scene.domain.solver == "sph" and scene.sph.free_surface != "clamp" and scene.sph.pressure != "wcsph":
        raise InputError(f"sph.free_surface = '{scene.sph.free_surface}' needs sph.pressure = 'wcsph'")
    for role in ROLES:
        for number, item in enumerate(getattr(scene, role)):
            name = label(role, number, item)
            given = {shape for shape in SHAPES if getattr(item, shape, None) not in (None, ())}
            if role == "guide":
                _check_guide(name, item, given)
            if len(given) != 1 and given != {"recording", "points"}:
                raise InputError(
                    f"{name} needs exactly one of box, sphere and mesh" + ", or points" * (role == "emitter")
                )
            for shape in given & {"mesh", "points"}:
                if isinstance(getattr(item, shape), str) and re.search(r"[\b\t\n\f\r]", getattr(item, shape)):
                    raise InputError(f"{name}: {shape} = {getattr(item, shape)!r}: {_BACKSLASH}")
            if item.box and any(high < low for low, high in zip(item.box.min, item.box.max, strict=True)):
                raise InputError(f"{name}: box.max is below box.min")
            if role == "collider" and item.driven and not item.floating and item.recording is None:
                raise InputError(f"{name}: driven needs floating = true")
            _check_keys(name, item.keys)
    for number, emitter in enumerate(scene.emitter):
        _check_emitter(label("emitter", number, emitter), emitter)
    for number, force in enumerate(scene.force):
        _check_keys(name := label("force", number, force), force.keys)
        if force.inside and force.inside not in (region.name for region in scene.region):
            raise InputError(f"{name}: inside = {force.inside!r} is the name of no [[region]]")
    _check_keys("The scene", scene.keys)
    for name in FLUID_TABLES:
        _check_keys(f"The table '{name}'", getattr(scene, name).keys)


def _check_guide(name: str, guide: Guide, shapes: set[str]) -> None:
    if guide.type == "shape" and "points" in shapes:
        raise InputError(f"{name} has points, which need type = 'curve'")
    if guide.type == "curve" and not shapes & {"points", "recording"}:
        raise InputError(f"{name} is a curve, and needs points" + ". For a shape, add type = 'shape'" * bool(shapes))
    if guide.points and len(set(guide.points)) < 2:
        raise InputError(f"{name} needs two different points at least")
    for key in ("radii", "tilts"):
        if len(getattr(guide, key)) not in (0, len(guide.points)):
            raise InputError(f"{name} has {len(guide.points)} points, and {len(getattr(guide, key))} {key}")


def _check_emitter(name: str, emitter: Emitter) -> None:
    """An exported job has all settings, whether or not they act."""
    if emitter.recording is not None:
        return
    if emitter.mode == "burst" and emitter.points:
        raise InputError(f"{name} is a burst, which needs a shape with faces, not points")
    if emitter.weight and not (emitter.mesh or emitter.points):
        raise InputError(f"{name} has a weight, which only a mesh or points can give")
    for key in ("normal_speed", "rate"):
        if ever(emitter, key) and (emitter.mode != "inflow" or emitter.points):
            wanted = "a shape with faces, not points" if emitter.points else "mode = 'inflow'"
            raise InputError(f"{name}: {key} needs {wanted}")
    for key, value in vars(emitter).items():
        if key.endswith("_attribute") and value and not emitter.points:
            raise InputError(f"{name}: {key} needs points")


def _check_keys(name: str, keys: tuple[Any, ...]) -> None:
    for value in (field.name for field in fields(keys[0]) if field.name != "frame") if keys else ():
        frames = [key.frame for key in keys if getattr(key, value) is not None]
        if len(set(frames)) < len(frames):
            raise InputError(f"{name} has two keys for {value} on one frame")
