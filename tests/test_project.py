"""The generated reference, the version, and installing the package."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest
import settings_reference
import spindrift
from blenders import CHECKOUT


def test_the_versions_agree():
    project, manifest = (
        tomllib.loads((CHECKOUT / name).read_text("utf-8")) for name in ("pyproject.toml", "blender_manifest.toml")
    )
    assert project["project"]["version"] == manifest["version"] == spindrift.__version__


def test_every_package_is_installed():
    listed = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    found = (path.parent.relative_to(CHECKOUT / "solver").parts for path in CHECKOUT.glob("solver/**/__init__.py"))
    assert set(listed) == {".".join(("spindrift", *parts)) for parts in found}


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
    assert (site / "spindrift/py.typed").exists() and (site / "spindrift/__init__.pyi").exists()
    bake = ["bake", CHECKOUT / "examples/dam_break.toml", "-o", "out", "--resolution=16", "--frames=1-1"]
    run(site / "bin/spindrift", *bake, env={**os.environ, "PYTHONPATH": str(site)})
    assert (tmp_path / "out/surface_0001.ply").stat().st_size > 1000
