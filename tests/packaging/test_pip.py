"""Installing with pip gives a `motionwright` command that needs nothing from the checkout."""

import os
import shutil
import sys
import sysconfig

import pytest
from numba.core.caching import UserProvidedCacheLocator

from motionwright.planning_core import kernel_cache

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="slow; one Python is enough")

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
# Runs the command, with a film strip of thumbnails from one side.
SMALL_STRIP = """
import runpy, sys
from motionwright.addon.demos import _DEMOS
play, framing = _DEMOS["reach"]
_DEMOS["reach"] = play, framing._replace(bearings=framing.bearings[:1], tile=(26, 38))
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture
def tree(checkout, tmp_path):
    """A copy of the working tree, since setuptools writes into the tree that it builds."""

    def generated(folder, names):
        top = ("build", "dist", "out", "motionwright.egg-info") if folder == str(checkout) else ()
        return [name for name in names if name.startswith(".") or name in ("__pycache__", *top)]

    return shutil.copytree(checkout, tmp_path / "working-tree", ignore=generated)


@pytest.fixture
def wheel(run, tree, tmp_path):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", tmp_path, tree)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def git_url(run, tree):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ("git", "-C", tree, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "Working tree")
    return f"git+{tree.as_uri()}"


def lend_kernels(checkout, package, cache):
    """Copy what has been compiled for the checkout to where Numba looks for a copy of its sources."""
    own, place = kernel_cache.folder(), UserProvidedCacheLocator.get_suitable_cache_subpath
    for path in package.rglob("__init__.py"):
        if (compiled := own / place(checkout / path.relative_to(package))).is_dir():
            shutil.copytree(compiled, cache / own.name / place(path))


def test_a_wheel_and_a_git_url_install_the_same_files_and_those_run_the_demo(
    wheel, git_url, checkout, product_files, run, tmp_path
):
    target, other = tmp_path / "installed", tmp_path / "from_git"
    contents = []
    for source, folder in ((wheel, target), (git_url, other)):
        run(*PIP, "install", "--no-deps", "--no-compile", "--target", folder, source)
        files = [path for path in (folder / "motionwright").rglob("*") if path.is_file()]
        contents.append({path.relative_to(folder): path.read_bytes() for path in files})
        assert any(folder.glob("bin/motionwright*"))
    assert contents[0] == contents[1]
    package = target / "motionwright"
    assert {path.relative_to(package).as_posix() for path in package.rglob("*.py")} == product_files

    lend_kernels(checkout, package, cache := tmp_path / "cache")
    # -S leaves out the editable install of the checkout, which would supply any missing module.
    python, command = (sys.executable, "-S"), next(target.glob("bin/motionwright*"))
    paths = os.pathsep.join([str(target), sysconfig.get_path("platlib")])
    settings = {"cwd": tmp_path, "PYTHONPATH": paths, "MOTIONWRIGHT_CACHE": cache}
    assert "demo" in run(*python, command, "--help", **settings)
    run(*python, "-c", SMALL_STRIP, command, "demo", "reach", "--out", tmp_path / "out", **settings)
    assert (tmp_path / "out/reach.blend").is_file()
    assert (tmp_path / "out/reach.png").is_file()
