"""Installing with pip gives a `motionwright` command that needs nothing from the checkout."""

import os
import shutil
import sys
import sysconfig

import pytest

pytestmark = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="slow; one Python is enough")

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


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


def test_a_wheel_and_a_git_url_install_the_same_files_and_those_run_the_demo(
    wheel, git_url, product_files, run, tmp_path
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

    # -S leaves out the editable install of the checkout, which would supply any missing module.
    command = (sys.executable, "-S", next(target.glob("bin/motionwright*")))
    run(
        *command,
        *("demo", "reach", "--out", tmp_path / "out"),
        cwd=tmp_path,
        PYTHONPATH=os.pathsep.join([str(target), sysconfig.get_path("platlib")]),
        MOTIONWRIGHT_CACHE=tmp_path / "cache",
    )
    assert (tmp_path / "out/reach.blend").is_file()
    assert (tmp_path / "out/reach.png").is_file()
