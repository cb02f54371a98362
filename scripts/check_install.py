"""Install the last commit in fresh environments outside the clone, and use it. Needs uv and POSIX.

python3 scripts/check_install.py [CHECK ...] [--python PYTHON] [--work FOLDER]

wheel       a plain install runs every command, and warm-up leaves nothing to compile
git         pip installs from a git URL, and the study runs
read-only   the study runs for a user who can write nowhere
types       mypy and pyright see the signature of every public name
oldest      the tests pass on the oldest dependencies that pyproject.toml allows
newest      the tests pass on the newest; give the newest Python with --python
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = {"fastclust/py.typed", "fastclust/__init__.pyi", "fastclust/cli/report.html"}
NOBODY = 65534


def require(condition: object, failure: str) -> None:
    if not condition:
        sys.exit(f"failed: {failure}")


class Site:
    """A folder for the environments, with a clone of the last commit and its own kernel cache."""

    def __init__(self, work: Path, python: str) -> None:
        self.work, self.python, self.clone = work, python, work / "clone"
        self.variables = os.environ | {"NUMBA_CACHE_DIR": str(work / "cache")}
        self.run("git", "clone", "-q", ROOT, self.clone)

    def run(self, *command: Any, **options: Any) -> Any:
        options = {"cwd": self.work, "env": self.variables, "text": True} | options
        done = subprocess.run(command, **options)
        require(done.returncode == 0, " ".join(map(str, command)) + f"\n{done.stdout or ''}")
        return done.stdout

    @cached_property
    def wheel(self) -> Path:
        self.run("uv", "build", "-q", "--out-dir", self.work / "dist", self.clone)
        return next(self.work.glob("dist/*.whl"))

    def install(self, name: str, *requirements: Any) -> Path:
        """A new environment's folder of programs."""
        self.run("uv", "venv", "-q", "--python", self.python, name)
        python = self.work / name / "bin/python"
        self.run("uv", "pip", "install", "-q", "--link-mode=copy", "-p", python, *requirements)
        return python.parent

    def study(self, programs: Path, **options: Any) -> None:
        command = (programs / "fastclust", "study", "--runs", "2", "--json")
        output = self.run(*command, stdout=subprocess.PIPE, **options)
        require(json.loads(output)["results"], "the study gave no results")


def check_wheel(site: Site) -> None:
    with zipfile.ZipFile(site.wheel) as wheel:
        missing = SHIPPED - set(wheel.namelist())
    require(not missing, f"the wheel lacks {missing}")
    programs = site.install("wheel", site.wheel)
    site.run(programs / "fastclust", "warm-up")
    warmed = set(site.work.glob("cache/fastclust/*"))
    site.run(programs / "python", site.clone / "scripts/ordinary_use.py")
    late = sorted(path.name for path in set(site.work.glob("cache/fastclust/*")) - warmed)
    require(not late, f"warm-up left these to compile: {late}")


def check_git(site: Site) -> None:
    programs = site.install("git", "pip")
    site.run(programs / "pip", "install", "-q", "--no-compile", f"git+{site.clone.as_uri()}")
    site.study(programs)


def check_read_only(site: Site) -> None:
    programs = site.install("read-only", site.wheel)
    home = programs.parent
    # Permissions do not bind root. The other user must be able to read --python.
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    site.run("chmod", "-R", "a+rX,a-w", home)
    try:
        site.study(programs, cwd=home, env={"HOME": str(home)}, **user)
    finally:
        site.run("chmod", "-R", "u+w", home)


def check_types(site: Site) -> None:
    programs = site.install("types", site.wheel, "mypy", "basedpyright")
    names = re.findall(r" as (\w+)", (site.clone / "fastclust/__init__.pyi").read_text())
    names.remove("datasets")
    names += ["datasets.load_arabic_digits", "KMeans(3).fit"]
    lines = ["import fastclust as fc", *(f"reveal_type(fc.{name})" for name in names)]
    (site.work / "use.py").write_text("\n".join(lines))
    for checker, marker in (
        (["mypy"], "Revealed type is "),
        (["basedpyright", "--pythonpath", programs / "python"], '" is '),
    ):
        command = [programs / checker[0], *checker[1:], "use.py"]
        output = subprocess.run(command, cwd=site.work, capture_output=True, text=True).stdout
        seen = re.findall(f'{marker}"(.*)"', output)
        known = [kind for kind in seen if "->" in kind or kind.startswith("type[")]
        require(len(known) == len(names) and " error:" not in output, f"{checker[0]}:\n{output}")


def run_tests(site: Site, name: str, *pins: str) -> None:
    programs = site.install(name, "-e", f"{site.clone}[test]", *pins)
    site.run("uv", "pip", "list", "-p", programs / "python")
    site.run(programs / "pytest", "-q", "-n", "auto", "--dist=loadfile", cwd=site.clone)


def check_oldest(site: Site) -> None:
    project = tomllib.loads((site.clone / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = project["dependencies"] + extras["formats"] + extras["dask"]
    run_tests(site, "oldest", *(requirement.replace(">=", "==") for requirement in declared))


CHECKS = {
    "wheel": check_wheel,
    "git": check_git,
    "read-only": check_read_only,
    "types": check_types,
    "oldest": check_oldest,
    "newest": lambda site: run_tests(site, "newest"),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help="default: all")
    parser.add_argument("--python", default=sys.executable, help="for the environments")
    parser.add_argument("--work", type=Path, help="keep everything in this empty folder")
    args = parser.parse_args()
    if unknown := set(args.checks) - set(CHECKS):
        parser.error(f"no such check: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory(prefix="fastclust-") as temporary:
        work = (args.work or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        work.chmod(0o755)
        site = Site(work, args.python)
        for name, check in CHECKS.items():
            if name in (args.checks or CHECKS):
                check(site)
                print(f"passed: {name}", flush=True)


if __name__ == "__main__":
    main()
