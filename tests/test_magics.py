"""The magics' flags, progress and cards, in a real kernel. test_jupyterlab.py tests them in a browser."""

import json
import os
import re
from html import unescape

import pytest

from run_notebook import Died
from support import running, unique, until
from test_death import NEWS
from trackers import GitHub


@pytest.fixture
def kernel(start_kernel, newest_python):
    return start_kernel(newest_python)


def save(box, name, *sources):
    cells = [{"cell_type": "code", "source": source} for source in sources]
    return str(box.write(name, json.dumps({"nbformat": 4, "cells": cells})))


def test_flags_are_checked_before_the_cell_runs(box, kernel):
    box.write("data.csv", "a,b\n")
    for flags, message in [("--bogus", "unknown flag --bogus"), ("-o data.csv", "not a bundle"), ("'", "No closing")]:
        assert message in kernel.run(f"%%reprobox {flags}\nran = 1 / 0").stderr
    for cell in ("%%reprobox --help\nran = 1", "%reprobox --help"):
        shown = kernel.run(cell).stdout
        assert "%%reprobox [flags]" in shown
        assert "--include" in shown
        assert "--python" not in shown
    assert kernel.run("ran").error == "NameError"
    assert "did you mean --include data.csv?" in kernel.run("%reprobox data.csv").stderr
    assert "not a bundle" in kernel.run("%reprobox -o data.csv").stderr
    assert (box.folder / "data.csv").read_text() == "a,b\n"


def test_commands_default_to_the_last_failure(box, kernel):
    def inspected():
        return json.loads(kernel.run("%reprobox inspect --json").stdout)

    assert "nothing failed" in kernel.run("%reprobox replay").stderr
    assert "%reprobox bisect [flags] BUNDLE" in kernel.run("%reprobox bisect --help").stdout
    kernel.run("x = 1\nraise ValueError('<b>bold</b>')")
    card = kernel.run("%reprobox --no-check --outputs -o '{x} $x #1.tgz'")
    pin, triage, replay, inspect = map(unescape, re.findall(r"<code[^>]*>(.*?)</code>", card.html))
    assert (pin, triage) == ("%reprobox pin", "%reprobox triage")
    shown = kernel.run(replay.lstrip("%") + " --here")
    assert (shown.error, shown.stderr) == ("", "")
    assert "&lt;b&gt;bold" in shown.html
    digest = box.json("inspect", "{x} $x #1.tgz")["digest"]
    assert inspected()["digest"] == digest
    kernel.run("x = 0")
    kernel.run("%reprobox --no-check --expect 'x > 1' -o bug.tgz")
    (box.folder / "bug.tgz").unlink()
    assert inspected()["symptom"]["subject"] == "x > 1"
    kernel.run("[][x]")
    assert inspected()["failure"]["type"] == "IndexError"
    assert digest in kernel.run(inspect).text


def test_attach_shows_the_bundle_and_asks(box, start_kernel, newest_python):
    with GitHub() as tracker:
        kernel = start_kernel(newest_python, **tracker.env)
        kernel.run("1 / 0")
        declined = kernel.answer(f"%reprobox attach {tracker.issue}", "n")
        assert "Captured ZeroDivisionError" in declined.text
        assert "Nothing was posted" in declined.stdout
        assert "Posted" in kernel.answer(f"%reprobox attach {tracker.issue}", "y").html


def test_an_interrupt_stops_a_command_and_is_not_recorded_as_a_failure(kernel):
    word = unique()
    kernel.run(f"import os, sys\n'ipykernel' in sys.modules or os.system('sleep 300; : {word}')\n1 / 0")
    kernel.run("%reprobox --no-check")
    replaying = kernel.start("%reprobox replay --here")
    until(lambda: running(word), "the replay runs")
    kernel.interrupt()
    shown = kernel.finish(replaying)
    assert (shown.error, shown.stderr, running(word)) == ("", "reprobox: interrupted\n", False)
    assert kernel.run("%reprobox inspect --summary").text.startswith("ZeroDivisionError")


def test_no_command_overwrites_a_file_that_is_not_a_bundle(box):
    box.capture("1 / 0", flags=["--no-check"])
    for command in (["capture", "notebook.py"], ["shrink", "bug.tgz"], ["pull", "bug.tgz"]):
        assert "not a bundle" in box.run(*command, "-o", "notebook.py", status=2).stderr
    assert "1 / 0" in (box.folder / "notebook.py").read_text()


def test_an_interrupt_skips_the_check_and_keeps_the_bundle(box, kernel):
    kernel.run("import sys, time\n'ipykernel' in sys.modules or time.sleep(50)\n1 / 0")
    cell = kernel.start("%reprobox -o bug.tgz")
    assert "Interrupt to skip the check" in kernel.next_display(cell)
    kernel.interrupt()
    shown = kernel.finish(cell)
    assert (shown.error, shown.stderr) == ("", "")
    assert "not run. The check was interrupted." in shown.text
    assert box.inspect()["failure"]["type"] == "ZeroDivisionError"


def test_a_stopped_cell_is_captured_as_a_hang(box, kernel, newest_python):
    kernel.run("1 / 0")
    kernel.run("import threading\ndef wait():\n    open('started', 'w').close()\n    threading.Event().wait()")
    cell = kernel.start("wait()")
    until((box.folder / "started").exists, "the cell has started")
    kernel.interrupt()
    kernel.finish(cell)
    shown = kernel.run("%reprobox -o bug.tgz")
    assert "Captured a hang" in shown.text, shown.stderr
    assert "reproduced in a new process and an empty folder" in shown.text
    kernel.run("x = 1")
    assert "Captured ZeroDivisionError" in kernel.run("%reprobox --no-check").text


@pytest.mark.parametrize("ask", ["input('rows? ')", "__import__('getpass').getpass()"])
def test_a_cell_that_reads_keyboard_input_is_reported_and_the_input_is_not_recorded(box, kernel, ask):
    kernel.answer(f"answer = {ask}", "Typed9Walrus")
    kernel.run("1 / 0")
    shown = kernel.run("%reprobox -o bug.tgz").text
    assert "Cell 2 waits for keyboard input" in shown
    assert "To reproduce the failure" not in shown
    assert "Walrus" not in box.run("inspect", "bug.tgz").stdout


def test_the_card_names_cells_that_are_missing_from_the_saved_notebook(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python, JPY_SESSION_NAME=str(box.folder / "a.ipynb"))
    for cell in ("x = 1", "y = 2", "1 / 0"):
        kernel.run(cell)
    save(box, "a.ipynb", "x = 1", "y = 2", "1 / 0")
    assert "edited or deleted" not in kernel.run("%reprobox --no-check").text
    save(box, "a.ipynb", "x = 1", "1 / 0")
    assert "edited or deleted after they ran: cell 3." in kernel.run("%reprobox --no-check").text


def test_the_bundle_is_downloaded_automatically_in_colab(box, kernel):
    box.write("google/colab/files.py", "def download(path):\n    print('sent', path)")
    kernel.run("type(get_ipython()).__module__ = 'google.colab._shell'\n1 / 0")
    assert kernel.run("%reprobox -o bug.tgz --no-check").stdout == f"sent {box.folder}/bug.tgz\n"


@pytest.mark.parametrize("front_end", ["jupyter", "vs-code"])
def test_a_crash_is_reported_in_its_notebook_after_a_rename(box, start_kernel, newest_python, front_end):
    def open_notebook(path):
        if front_end == "jupyter":
            kernel = start_kernel(newest_python, load=False, JPY_SESSION_NAME=path)
            return kernel, kernel.run("%load_ext reprobox").stderr
        kernel = start_kernel(newest_python)  # loaded as with --autoload, before the editor sets the notebook's path
        kernel.run(f"__vsc_ipynb_file__ = {path!r}")
        return kernel, kernel.run("pass").stderr

    dying = "import os; os.abort()"
    kernel, _ = open_notebook(save(box, "Untitled.ipynb", dying))
    with pytest.raises(Died):
        kernel.run(dying)
    os.rename(box.folder / "Untitled.ipynb", box.folder / "model.ipynb")
    assert open_notebook(save(box, "Untitled.ipynb", ""))[1] == ""
    assert open_notebook(str(box.folder / "model.ipynb"))[1] == NEWS
