"""The ``fastclust`` command: chooses a subcommand, runs it and reports its errors.

A subcommand is the module ``fastclust.cli.<name>``, with ``add_arguments(parser)`` and
``run(args) -> int``. Only the chosen one is imported. ``--json`` and ``--seed`` are added here.
"""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

from fastclust import __version__
from fastclust.cli.options import add_shared_arguments
from fastclust.cli.output import note
from fastclust.cli.scheduler import connected


class Command(NamedTuple):
    summary: str
    example: str
    seeded: bool = True


COMMANDS = {
    "study": Command(
        "compare features of labelled series by the information gain of K-means",
        "study arabic-digits --plot figure3.png",
    ),
    "cluster": Command(
        "cluster a table, a file of series or a folder of audio",
        "cluster customers.csv -k 5 --out clustered.csv",
    ),
    "predict": Command(
        "apply a saved clustering to new data",
        "predict --model clusters.npz new.csv",
        seeded=False,
    ),
    "train": Command("train a word recogniser", "train recordings/ --model words.npz"),
    "recognize": Command(
        "name each recording's word", "recognize --model words.npz unknown.wav", seeded=False
    ),
    "evaluate": Command("measure word accuracy on unheard speakers", "evaluate recordings/"),
    "bench": Command(
        "time the sampling interval, the restart count or other libraries",
        "bench peers --plot peers.png",
    ),
    "warm-up": Command("compile and cache the kernels", "warm-up", seeded=False),
}

_INTERRUPTED = 130
_BROKEN_PIPE = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command line and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("fastclust: interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        note(f"fastclust: error: {_one_line(error)}")
        return 1
    return status


def _run(argv: list[str]) -> int:
    parser = _Parser(
        prog="fastclust",
        description="Fast exact K-means, clustering of variable-length series, "
        "and spoken-word recognition.",
        epilog="examples:\n" + "\n".join(f"  fastclust {c.example}" for c in COMMANDS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"fastclust {__version__}")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    chosen = {name: COMMANDS[name] for name in argv[:1] if name in COMMANDS}
    for name, command in (chosen or COMMANDS).items():
        subparser = subparsers.add_parser(
            name,
            help=command.summary,
            description=f"{command.summary[0].upper()}{command.summary[1:]}.",
            epilog=f"example:\n  fastclust {command.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        if chosen:
            module = importlib.import_module(f"fastclust.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            add_shared_arguments(subparser, seeded=command.seeded)
    args = parser.parse_args(argv or ["--help"])
    with connected(args) as args.client:
        return module.run(args)


def _one_line(error: BaseException | str) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return " ".join(line.strip() for line in str(error).splitlines())


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    note(f"fastclust: warning: {_one_line(message)}")
