"""What extensions.blender.org asks of an add-on, beyond what Blender's own validation checks."""

import ast
import zipfile
from email.parser import BytesParser

import build_extension
import pytest
from blenders import CHECKOUT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name, parse_wheel_filename

BLENDERS_OWN = {"3.11": {"numpy": "1.26.4"}, "3.13": {"numpy": "2.3.0"}}
SYSTEMS = {
    "windows": {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt"},
    "macos": {"sys_platform": "darwin", "platform_system": "Darwin", "os_name": "posix"},
    "linux": {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"},
}


def imports(path):
    """The dotted names that a file imports, with relative ones resolved from the checkout."""
    package = path.relative_to(CHECKOUT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1]] if node.level else []
            yield from ([*base, *(node.module or "").split("."), alias.name] for alias in node.names)


def run_in_blender():
    """The add-on's files, and those of the solver that they import, directly or not."""
    found, waiting = set(), {CHECKOUT / "__init__.py", *(CHECKOUT / "addon").rglob("*.py")}
    while waiting:
        found.add(path := waiting.pop())
        for name in imports(path):
            stems = [CHECKOUT.joinpath(*name[:end]) for end in range(1, len(name) + 1) if name[0] == "solver"]
            files = {file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py")}
            waiting |= {file for file in files if file.exists()} - found
    return found


def test_no_thread_is_started_in_blenders_process():
    files = run_in_blender()
    assert CHECKOUT / "solver/apps/live/wire.py" in files
    for path in files:
        threaded = {"threading", "_thread", "queue", "concurrent", "multiprocessing", "asyncio"}
        assert not {name[0] for name in imports(path)} & threaded, path


def test_the_add_on_leaves_the_module_path_alone_and_runs_no_text_as_code():
    for path in run_in_blender():
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Attribute | ast.Name)]
        assert not {"sys.path", "sys.modules", "exec", "eval", "bl_info"} & set(map(ast.unparse, nodes)), path


def requirements(wheel):
    with zipfile.ZipFile(wheel) as archive:
        name = "-".join(wheel.name.split("-")[:2]) + ".dist-info/METADATA"
        return map(Requirement, BytesParser().parsebytes(archive.read(name)).get_all("Requires-Dist", []))


@pytest.mark.slow
@pytest.mark.parametrize("python", build_extension.PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_wheels_are_what_the_solver_needs_and_all_that_those_require(system, python):
    """A release states the same requirements in its wheels for every system."""
    wheels = {parse_wheel_filename(path.name)[:2]: path for path in build_extension.wheels_for("linux-x64", python)}
    bundled = dict(wheels.keys())
    assert not bundled.keys() & BLENDERS_OWN[python].keys()
    markers = SYSTEMS[system] | {"python_version": python, "python_full_version": f"{python}.0", "extra": ""}
    present, needed = bundled | BLENDERS_OWN[python], {"quadrants", "pydantic"}
    for wheel in wheels.values():
        for wanted in requirements(wheel):
            if not wanted.marker or wanted.marker.evaluate(markers):
                needed.add(name := canonicalize_name(wanted.name))
                assert name in present and wanted.specifier.contains(present[name]), f"{wheel.name} needs {wanted}"
    assert bundled.keys() <= needed
