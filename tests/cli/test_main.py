import csv
import json
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from fastclust.cli import output
from fastclust.cli.main import COMMANDS, main

HELP_EVERYTHING = """
import contextlib, sys
from fastclust.cli.main import COMMANDS, main
for words in [[], *([name] for name in COMMANDS)]:
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
sys.exit(", ".join({"numba", "sklearn", "pandas", "matplotlib"} & set(sys.modules)) or 0)
"""


def test_help_has_examples_and_loads_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", HELP_EVERYTHING], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    overview, *pages = done.stdout.split("usage: ")[1:]
    for (name, command), page in zip(COMMANDS.items(), pages, strict=True):
        assert command.example in overview
        assert f"  fastclust {name}" in page


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (ValueError("line 3:\nbad"), 1, "fastclust: error: line 3: bad\n"),
        (FileNotFoundError(2, "No such file", "a.ts"), 1, "fastclust: error: a.ts: No such file\n"),
        (KeyboardInterrupt(), 130, "fastclust: interrupted\n"),
    ],
)
def test_a_failure_is_one_line(monkeypatch, capsys, error, status, message):
    def fail(_args):
        raise error

    monkeypatch.setattr("fastclust.cli.study.run", fail)
    assert main(["study", "--json"]) == status
    assert capsys.readouterr() == ("", message)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nonsense"], "invalid choice"),
        (["study", "--runs", "0"], "at least 1"),
        (["study", "--seed", "-1"], "from 0"),
        (["study", "--plot", "missing/figure.png"], "no folder"),
        (["study", "--plot", "figure.doc"], ".png"),
    ],
)
def test_bad_options_stop_before_any_work(capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        main(words)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_json_is_strict(capsys):
    class Record(NamedTuple):
        values: np.ndarray

    output.print_json({np.int64(1): [Record(np.array([1, np.nan])), np.float32("inf"), np.True_]})
    assert json.loads(capsys.readouterr().out) == {"1": [{"values": [1, None]}, None, True]}


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    cells = ["=1+1", " @sum", "-2+3", "-2.5", -3, 'a,"b"\nc', None]
    output.write_csv(tmp_path / "out.csv", ["+h"], ([cell, "é"] for cell in cells))
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        found = [row[0] for row in csv.reader(file)]
    assert found == ["'+h", "'=1+1", "' @sum", "'-2+3", "-2.5", "-3", 'a,"b"\nc', ""]


def test_a_table_aligns_numbers_and_spells_out_control_characters(capsys):
    output.print_table(["name", "n"], [["\x1b", 100], ["b", None]])
    assert capsys.readouterr().out.splitlines() == [
        "name    n",
        "----  ---",
        r"\x1b  100",
        "b       -",
    ]
