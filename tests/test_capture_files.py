import json
import os
import sys

import pytest

from support import by_name, every_byte, log

CELLS = ["name = 'é'\n%env TF_X=1", "raise ValueError(name)", "print('never')"]


def notebook(cells, as_lines=True, **top):
    cells = [
        {"cell_type": "code", "metadata": {}, "source": cell.splitlines(keepends=True) if as_lines else cell}
        if isinstance(cell, str)
        else cell
        for cell in cells
    ]
    prose = {"cell_type": "markdown", "source": ["# A title"]}
    return json.dumps({"nbformat": 4, "cells": [prose, *cells], **top}, indent=1, ensure_ascii=False)


PERCENT = "# a header\n# %% [markdown]\nprose\n" + "".join(f"# %% a title\n{cell}\n\n" for cell in CELLS)
SAVED = {
    "clean.ipynb": notebook(CELLS).encode(),
    "strings.ipynb": notebook(CELLS, as_lines=False).encode(),
    "crlf.ipynb": notebook([cell.replace("\n", "\r\n") for cell in CELLS]).replace("\n", "\r\n").encode(),
    "bom.ipynb": notebook(CELLS).encode("utf-8-sig"),
    "from a browser (1).ipynb.txt": notebook(CELLS).encode(),
    "clean.py": PERCENT.encode(),
    "tight.py": PERCENT.replace("# %%", "#%%").encode(),
    "windows.py": PERCENT.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell.py": PERCENT.replace("\n", "\r\n").encode("utf-16"),
}


@pytest.mark.parametrize("name", SAVED)
def test_common_encodings_and_line_endings_are_read(box, name):
    (box.folder / name).write_bytes(SAVED[name])
    bundle = box.json("capture", name, "--python", sys.executable)
    assert [cell["source"] for cell in bundle["cells"]] == CELLS[:2]
    assert [bundle["failure"][key] for key in ("type", "message", "cell")] == ["ValueError", "é", 2]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.ipynb", notebook(CELLS)[:-20].encode(), "not valid notebook JSON"),
        ("page.ipynb", b"<!DOCTYPE html>", "download the raw file"),
        ("old.ipynb", b'{"nbformat": 3, "worksheets": []}', "its format is 3"),
        ("r.ipynb", notebook(CELLS, metadata={"kernelspec": {"language": "R"}}).encode(), "its language is R"),
        ("latin.py", PERCENT.encode("latin-1"), "not UTF-8"),
        ("notes.md", b"", "neither a .ipynb nor a .py"),
    ],
)
def test_an_unreadable_file_is_explained(box, name, content, message):
    (box.folder / name).write_bytes(content)
    assert message in box.run("capture", name, status=2).stderr


def test_no_bundle_is_written_if_nothing_fails(box):
    assert box.capture("text = '''\n# %%\n'''", "import sys\nsys.exit(0)", status=1) == {"written": False}
    assert not (box.folder / "bug.tgz").exists()


def test_an_expected_failure_is_skipped(box):
    expected = {"cell_type": "code", "metadata": {"tags": ["raises-exception"]}, "source": "x = 1\n{}[0]"}
    box.write("nb.ipynb", notebook([expected, "x / 0"]))
    bundle = box.json("capture", "nb.ipynb", "--python", sys.executable, "-o", "bug.tgz")
    assert [cell["outcome"] for cell in bundle["cells"]] == ["failed", "failed"]
    assert box.replay_here()["failure"]["type"] == "ZeroDivisionError"


def test_bad_paths_fail_before_the_run_and_the_default_name_overwrites_nothing(box):
    box.write("nb.py", "# %%\nopen('ran', 'w')\n1 / 0")
    for flags in (["--include", "nope"], ["--log", "nope"], ["-o", "nope/bug.tgz"]):
        assert "nope" in box.run("capture", "nb.py", *flags, status=2).stderr
    assert not (box.folder / "ran").exists()
    names = [box.json("capture", "nb.py")["path"].rpartition("/")[2] for _ in range(2)]
    assert names == ["nb.reprobox.tar.gz", "nb-2.reprobox.tar.gz"]


def test_the_traceback_is_recorded_with_its_causes_and_frames(box):
    box.write("helper.py", "def split(batch):\n    half = batch[:2]\n    return half[5]")
    bundle = box.capture(
        "import numpy as np, helper\ndef step(rows):\n    try:\n        helper.split(np.zeros((rows, 3), 'float32'))\n"
        "    except IndexError as error:\n        raise RuntimeError(\n            'step failed'\n        ) from error",
        "step(4)",
    )
    failure = bundle["failure"]
    assert [(frame["cell"], frame["statement"]) for frame in failure["frames"]] == [(2, 1), (1, 6)]
    (cause,) = failure["causes"]
    assert (cause["relation"], cause["type"], cause["frames"][-1]["file"]) == ("cause", "IndexError", "helper.py")
    half = by_name(bundle["variables"])["half"]
    assert half == {"name": "half", "type": "numpy.ndarray", "shape": [2, 3], "dtype": "float32", "frame": "split"}
    assert "IndexError: index 5" in box.run("inspect", "bug.tgz").stdout


@pytest.mark.parametrize("code", ["def f(:\n    pass", "def f():\n    f()\nf()", "import sys\nsys.exit(3)"])
def test_unusual_failures_replay(box, code):
    box.capture("x = 1", code)
    assert box.replay_here()["match"] == ("weak" if "exit" in code else "exact")


def test_printed_output_stays_out_unless_asked_for(box):
    box.write("server.log", "the server's last line\n")
    cells = [
        "import logging, sys\nlogging.basicConfig(filename='own.log')\nrow = 'PRIV' + 'ATE'",
        "print(row)\ndisplay(row)\nlogging.warning('to a file')\nprint('to stderr', file=sys.stderr)\nrow",
        "1 / 0",
    ]
    bundle = box.capture(*cells, flags=["--log", "server.log"])
    assert b"PRIVATE" not in every_byte(box.folder / "bug.tgz")
    assert log(bundle, "stderr.log") == "to stderr\n"
    assert log(bundle, "logging.log") == "WARNING root: to a file\n"
    assert log(bundle, "other-1-server.log") == "the server's last line\n"
    assert log(box.capture(*cells, flags=["--outputs"]), "outputs.log").count("PRIVATE") == 3


def test_escape_sequences_in_a_bundle_do_not_reach_the_terminal(box):
    box.capture(
        "import sys\nsys.stderr.write('\\x1b]0;title\\x07log')  # \x1b[2J\nraise ValueError('\\x1b[2Ja\\rb\\x9b1m')"
    )
    shown = box.run("inspect", "bug.tgz").stdout
    assert "ValueError: ab" in shown
    assert not set(shown) & set("\x1b\x07\x9b")


def test_python_can_be_a_relative_path_outside_the_folder(box, environment):
    python = os.path.relpath(environment(versions=["3.8"]), box.folder)
    assert box.capture("1 / 0", python=python)["check"]["verdict"] == "reproduced"
