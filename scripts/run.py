"""Set up a virtual environment in the clone if need be, and run something in it.

python3 scripts/run.py study [OPTIONS]     any fastclust command
python3 scripts/run.py test [OPTIONS]      pytest
python3 scripts/run.py lint                ruff, mypy and the import rules
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
LINTERS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def run(program: str, *arguments: str, cwd: Path | None = None) -> None:
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=cwd):
        sys.exit(status)


def install(extra: str = "") -> None:
    """Install the clone with an extra, unless that was done since pyproject.toml last changed."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extra.encode()).hexdigest()
    stamp = ENVIRONMENT / f"installed-{digest[:16]}"
    if stamp.exists():
        return
    print(f"Installing fastclust into {ENVIRONMENT} ...", file=sys.stderr)
    if not (PROGRAMS / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    project = f".[{extra}]" if extra else "."
    # Most of the time would go to compiling modules that are never imported.
    run("python", "-m", "pip", "install", "-q", "--no-compile", "-e", project, cwd=ROOT)
    stamp.touch()


def main(arguments: list[str]) -> None:
    if sys.version_info < (3, 15):  # noqa: UP036 (this script is what an old Python meets first)
        sys.exit("fastclust needs Python 3.15 or later")
    if arguments[:1] == ["test"]:
        install("test")
        run("pytest", "-n", "auto", "--maxprocesses=4", "--dist=loadfile", *arguments[1:], cwd=ROOT)
    elif arguments == ["lint"]:
        install("lint")
        for linter in LINTERS:
            run(*linter, cwd=ROOT)
    else:
        install()
        run("fastclust", *arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
