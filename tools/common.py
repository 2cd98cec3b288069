"""Finds Pythons and keeps the pinned environments in .venvs/. Needs only Python 3.9's standard library."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
VENVS = ROOT / ".venvs"
REQUIREMENTS = ROOT / "requirements"
SOURCES = ("__init__.py", "__main__.py", "addon", "operators", "panels", "planning_core")
PYTHONS = ("3.11", "3.13")  # the versions for which bpy exists
TIMEOUT = float(os.environ.get("MOTIONWRIGHT_TOOL_TIMEOUT", "3600"))  # seconds, for any one child process
INTERPRETER = "python.exe" if os.name == "nt" else "bin/python"  # within an installation

# Fails without ensurepip, which Debian packages separately.
PROBE = "import ensurepip, sys; print('%d.%d' % sys.version_info[:2], sys._base_executable)"


def say(message: str) -> None:
    """Report on stderr, so that stdout belongs to the program being run."""
    print(message, file=sys.stderr, flush=True)


def call(command: Sequence[object], **options: Any) -> int:
    """Run a command and return its exit code."""
    return subprocess.run([str(word) for word in command], timeout=TIMEOUT, check=False, **options).returncode


def require(command: Sequence[object]) -> None:
    """Run a set-up command, and stop if it fails."""
    if call(command, stdout=sys.stderr):
        sys.exit("Failed: " + " ".join(map(str, command)))


def launch(python: Path, *arguments: object) -> list[str]:
    """The command line for `python ARGUMENTS`, protected against bpy's hang at exit."""
    return [str(word) for word in (python, "-u", "-P", ROOT / "tools" / "launch.py", *arguments)]


def run_tool(main: Callable[[], int]) -> None:
    """Exit with the result of `main`, with no traceback for a timeout or Ctrl-C."""
    try:
        sys.exit(main())
    except subprocess.TimeoutExpired as error:
        sys.exit(f"{error}. MOTIONWRIGHT_TOOL_TIMEOUT sets the limit.")
    except KeyboardInterrupt:
        sys.exit(130)


def copy_sources(destination: Path) -> None:
    """Copy the product, and nothing else, into a new folder."""
    destination.mkdir(parents=True)
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, destination / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy2(ROOT / name, destination / name)


def tag(version: str) -> str:
    return "py" + version.replace(".", "")


def _conda_python(version: str) -> Path:
    return VENVS / f"conda-{tag(version)}" / INTERPRETER


def _installed(version: str) -> Iterator[list[object]]:
    """Commands that may start this version of Python."""
    yield [sys.executable]
    for folder in os.get_exec_path():
        for name in (f"python{version}", "python3", "python"):
            if found := shutil.which(name, path=folder):
                yield [found]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for prefix in sorted(pyenv.glob(f"versions/{version}.*")):
        yield [prefix / INTERPRETER]
    yield ["py", f"-{version}"]
    yield [_conda_python(version)]


def _downloaded(version: str) -> Iterator[list[object]]:
    """Like `_installed`, but fetches the Python with a package manager that the machine already has."""
    if shutil.which("micromamba"):
        say(f"Getting Python {version} with micromamba")
        prefix = VENVS / f"conda-{tag(version)}"
        create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
        call([*create, "--override-channels", "-c", "conda-forge", f"python={version}"], stdout=sys.stderr)
        yield [_conda_python(version)]
    if shutil.which("uv"):
        say(f"Getting Python {version} with uv")
        python: list[object] = ["uv", "run", "--no-project", "--python", version, "python"]
        call([*python, "--version"], stdout=sys.stderr)  # shows the download, or why it failed
        yield python


def _find_python(versions: Sequence[str]) -> tuple[str, Path] | None:
    for candidates in (_installed, _downloaded):
        for version in versions:
            for command in candidates(version):
                words = [*map(str, command), "-c", PROBE]
                try:
                    answer = subprocess.run(words, capture_output=True, timeout=TIMEOUT, check=True).stdout
                except (OSError, subprocess.CalledProcessError):
                    continue
                found, _, path = os.fsdecode(answer).strip().partition(" ")
                if found == version:
                    return version, Path(path)
    return None


class MissingPython(SystemExit):
    """Ends the tool with advice, unless the caller can do without this Python."""

    def __init__(self, versions: Sequence[str]) -> None:
        super().__init__(
            f"Found no Python {' or '.join(versions)} that can make a virtual environment. Install one (on "
            f"Debian or Ubuntu, python{versions[-1]}-venv), or put uv or micromamba on PATH to fetch it."
        )


def pins_digest(*names: str) -> str:
    """A fingerprint of the pins in these files of requirements/, and in the files that they include."""
    digest = hashlib.sha256()
    for name in names:
        for line in (REQUIREMENTS / name).read_text(encoding="utf-8").splitlines():
            pin = line.partition("#")[0].strip()
            digest.update((pins_digest(pin[3:]) if pin.startswith("-r ") else pin).encode())
    return digest.hexdigest()[:12]


def environment(
    name: str, versions: Sequence[str], pins: Sequence[str], *, checkout: bool = True, bytecode: bool = True
) -> Path:
    """The Python of .venvs/NAME, made afresh if the pins changed or the checkout moved.

    With `checkout`, the working tree is importable there as `motionwright`. Pins that are named
    `bare-*` are installed without what they depend on. Without `bytecode` it is set up in half the time,
    and modules are compiled as they are first imported.
    """
    folder = VENVS / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, state = folder / "stamp", f"{pins_digest(*pins)} {ROOT}"
    if python.exists() and stamp.exists() and stamp.read_text(encoding="utf-8") == state:
        return python
    base = _find_python(versions)
    if base is None:
        raise MissingPython(versions)
    say(f"Setting up .venvs/{name} with {base[1]}")
    require([base[1], "-m", "venv", "--clear", folder])
    install = [python, "-m", "pip", "install", "-qq", "--disable-pip-version-check"]
    install += ["--no-compile"] * (not bytecode)
    bare = [pin for pin in pins if pin.startswith("bare-")]
    require([*install, *(f"--requirement={REQUIREMENTS / pin}" for pin in pins if pin not in bare)])
    for pin in bare:
        require([*install, "--no-deps", f"--requirement={REQUIREMENTS / pin}"])
    if checkout:
        require([*install, "--no-deps", "--editable", ROOT])
    stamp.write_text(state, encoding="utf-8")
    return python


def blender_environment(version: str | None = None) -> Path:
    """The Python of an environment with bpy, the product and the test tools; by default, any such."""
    if version is None:
        made = [each for each in PYTHONS if (VENVS / tag(each) / "stamp").exists()]
        found = _find_python([*made, *PYTHONS])
        if found is None:
            raise MissingPython(PYTHONS)
        version = found[0]
    pins = [f"bpy-{tag(version)}.txt", "test.txt", "dask.txt"]
    return environment(tag(version), [version], pins, bytecode=False)
