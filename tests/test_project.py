"""The rules of the layout, the generated reference, and installing the package."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import settings_reference
import spindrift
from blenders import CHECKOUT

SOLVERS = {"flip", "gas", "sph"}
PLAIN_LIVE = ("wire", "brushes", "strokes")


def imports(path):
    """The dotted names that a file imports, with relative ones resolved from the checkout."""
    package = path.relative_to(CHECKOUT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = [*package[: len(package) - node.level + 1]] if node.level else []
            yield from ([*base, *(node.module or "").split("."), alias.name] for alias in node.names)


def imported_by(folder):
    return {tuple(filter(None, name)) for path in (CHECKOUT / folder).rglob("*.py") for name in imports(path)}


def test_the_add_on_loads_no_kernels_and_no_native_wheel():
    names = imported_by("addon")
    assert not {name[0] for name in names} & {"quadrants", "pydantic", "skimage", "spindrift"}
    plain = {tuple(filter(None, name)) for part in PLAIN_LIVE for name in imports(CHECKOUT / f"solver/live/{part}.py")}
    for name in names | plain | imported_by("solver/scene") | imported_by("solver/cache"):
        assert name[0] != "quadrants"
        assert name[0] != "solver" or name[1] in ("scene", "cache", "errors", "endings") or name[2] in PLAIN_LIVE


def test_the_solver_never_imports_blender_or_itself_by_name():
    assert not {name[0] for name in imported_by("solver")} & {"bpy", "mathutils", "addon", "spindrift"}


def test_no_solver_or_shared_part_imports_another_solver():
    for folder in (path.name for path in (CHECKOUT / "solver").iterdir() if path.is_dir()):
        own = "gas" if folder == "live" else folder  # live mode reads the gas's voxels
        assert {name[1] for name in imported_by(f"solver/{folder}") if name[0] == "solver"} & SOLVERS <= {own}


def test_the_versions_agree():
    project, manifest = (
        tomllib.loads((CHECKOUT / name).read_text("utf-8")) for name in ("pyproject.toml", "blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"] == spindrift.__version__


def test_the_settings_reference_is_current():
    assert settings_reference.PAGE.read_text("utf-8") == settings_reference.render(), (
        "run scripts/settings_reference.py"
    )


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_package_bakes_when_installed_outside_the_checkout(tmp_path, route):
    def run(*command, **options):
        subprocess.run(command, check=True, **{"cwd": tmp_path, **options})

    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "dist", "build", "bakes")
    )
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", source)
        requirement = next((tmp_path / "dist").glob("*.whl"))
    else:
        for step in (["init"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm."]):
            run("git", *step, cwd=source)
        requirement = f"git+{source.as_uri()}"
    run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, requirement)
    modules = [
        {path.relative_to(root) for path in root.rglob("*.py")} for root in (site / "spindrift", CHECKOUT / "solver")
    ]
    assert modules[0] == modules[1]
    bake = ["bake", CHECKOUT / "examples/dam_break.toml", "-o", "out", "--resolution=16", "--frames=1-1"]
    run(site / "bin/spindrift", *bake, env={**os.environ, "PYTHONPATH": str(site)})
    assert (tmp_path / "out/surface_0001.ply").stat().st_size > 1000
