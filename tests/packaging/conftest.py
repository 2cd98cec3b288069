import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def checkout(pytestconfig):
    return pytestconfig.rootpath


@pytest.fixture(scope="session")
def product_files(checkout):
    """The Python files that every distribution must hold, and the only ones that it may."""
    development = {"benchmarks", "build", "dist", "docs", "out", "tests", "tools"}
    folders = [
        path
        for path in checkout.iterdir()
        if path.is_dir() and path.name not in development and (path / "__init__.py").exists()
    ]
    paths = [*checkout.glob("*.py"), *(path for folder in folders for path in folder.rglob("*.py"))]
    return {path.relative_to(checkout).as_posix() for path in paths}


@pytest.fixture(scope="session")
def run():
    """Run a command with extra environment variables, and return its stdout. Fails with its output."""

    def run(*command, cwd=None, **variables):
        result = subprocess.run(
            [str(word) for word in command],
            cwd=cwd,
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            check=False,
        )
        if result.returncode:
            pytest.fail(f"{result.args} exited with {result.returncode}\n{result.stdout}\n{result.stderr}")
        return result.stdout

    return run
