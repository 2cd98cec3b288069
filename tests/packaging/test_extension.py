"""The zip that users install in Blender."""

import ast
import importlib.util
import platform
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

PLATFORMS = {
    ("Linux", "x86_64"): "linux-x64",
    ("Windows", "AMD64"): "windows-x64",
    ("Darwin", "arm64"): "macos-arm64",
}


@pytest.fixture(scope="module")
def archive(checkout, run, tmp_path_factory):
    """This machine's zip. Building it includes Blender's own validation."""
    name = PLATFORMS.get((platform.system(), platform.machine()))
    if name is None:
        pytest.skip("no extension is built for this platform")
    out = tmp_path_factory.mktemp("dist")
    version = sysconfig.get_python_version()
    run(sys.executable, checkout / "tools/build", "--platform", name, "--python", version, "--out", out)
    (path,) = out.iterdir()
    return path


def test_committed_manifest_is_valid(checkout, run):
    bpy = Path(importlib.util.find_spec("bpy").origin).parent
    run(sys.executable, next(bpy.rglob("blender_ext.py")), "validate", checkout)


def test_manifest_and_package_have_one_version(checkout):
    manifest = tomllib.loads((checkout / "blender_manifest.toml").read_text(encoding="utf-8"))
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert manifest["version"] == project["version"]


def test_zip_holds_the_product_and_its_wheels_but_no_numpy_or_tests(archive, product_files):
    with zipfile.ZipFile(archive) as contents:
        names = contents.namelist()
    assert {name for name in names if name.endswith(".py")} == product_files
    wheels = sorted(Path(name).name.split("-")[0] for name in names if name.endswith(".whl"))
    assert wheels == ["llvmlite", "mujoco_core", "numba", "scipy"]
    assert "LICENSE" in names


def test_zip_does_not_import_threading(archive):
    """Blender's extension platform rejects add-ons that do."""
    with zipfile.ZipFile(archive) as contents:
        sources = {name: contents.read(name) for name in contents.namelist() if name.endswith(".py")}
    for name, source in sources.items():
        for node in ast.walk(ast.parse(source)) if b"threading" in source else ():
            if isinstance(node, ast.Import):
                assert "threading" not in [alias.name for alias in node.names], name
            elif isinstance(node, ast.ImportFrom):
                assert node.module != "threading", name


@pytest.mark.newest
def test_zip_plans_a_reach_in_a_clean_profile(archive, checkout, run, tmp_path):
    profile = tmp_path / "profile"
    profile.mkdir()
    python = [sys.executable, "-I", "-S", "-u", checkout / "tools/launch.py"]
    run(
        *python,
        Path(__file__).with_name("use_extension.py"),
        archive,
        sysconfig.get_path("platlib"),
        cwd=tmp_path,
        BLENDER_USER_RESOURCES=profile,
        MOTIONWRIGHT_CACHE=tmp_path / "cache",
    )
