"""Sets up, then runs lint, types and tests. Arguments go to pytest."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from environment import PYTHON, ROOT, copy_pack, find_chromium, set_up

# The tools import the core by its installed name, so mypy is given it under that name too.
TOOLS = ("scripts", "benchmarks", "generaser_core")


def run(*arguments: str | Path, folder: Path = ROOT) -> bool:
    print("$", *arguments, flush=True)
    return subprocess.run([PYTHON, "-m", *arguments], cwd=folder, check=False).returncode == 0


def check_types() -> bool:
    """On a copy, because mypy needs the pack's folder to have the name of a module."""
    with tempfile.TemporaryDirectory() as name:
        copy_pack(Path(name, "pack"))
        for folder in TOOLS:
            shutil.copytree(ROOT / folder, Path(name, folder))
        settings = "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"
        return run("mypy", *settings, "pack", *TOOLS, folder=Path(name))


if __name__ == "__main__":
    find_chromium()
    set_up()
    lint = [run("ruff", "check"), run("ruff", "format", "--check")]
    sys.exit(not all([*lint, check_types(), run("pytest", *sys.argv[1:])]))
