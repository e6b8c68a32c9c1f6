"""The commands that follow a capture, in the real JupyterLab. Screenshots are saved in build/."""

import pytest

from jupyter_lab import LOAD
from support import running, unique, until, uv

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture
def failed(index, lab):
    """A notebook in which toy has just failed."""
    uv("pip", "install", "--python", lab.python, "toy==3.0.0", env=index.env)
    lab.open("a.ipynb")
    lab.run(LOAD, "import toy", "toy.fit()")
    return lab


def test_every_command_on_a_card_runs_in_a_cell(box, failed):
    name = "it's my {toy} $toy #1.tgz"
    failed.run("""%reprobox -o "it's my"' {toy} $toy #1.tgz'""")
    pin, triage, *others = failed.commands()
    assert (box.folder / name).exists()
    assert (pin, triage) == ("%reprobox pin", "%reprobox triage")
    replay, inspect = others
    assert failed.run(replay).startswith("reproduced")
    assert failed.run(inspect).startswith("ValueError in cell 3")
    found = "found: toy 2.10.0"
    assert failed.run("%reprobox bisect").startswith(found)
    failed.screenshot("jupyterlab-bisect")
    shrink, repeat = [each for each in failed.commands() if each.startswith("%reprobox")]
    assert shrink.startswith("%reprobox shrink ")
    assert failed.run("1 / 0", repeat).startswith(found)


def test_triage_shows_one_line_of_progress_and_then_a_card(failed):
    failed.run("%reprobox")
    failed.screenshot("jupyterlab-offers-light")
    failed.theme("Dark")
    failed.screenshot("jupyterlab-offers-dark")
    cell = failed.start("%reprobox triage")
    cell.get_by_text("Interrupt to stop").wait_for()
    failed.screenshot("jupyterlab-triage-progress")
    shown = failed.finish()
    failed.screenshot("jupyterlab-triage-dark")
    failed.theme("Light")
    failed.screenshot("jupyterlab-triage-light")
    assert "toy 3.1.0 is the first release that passes" in shown
    progress, card = failed.saved_outputs()
    assert not "".join(progress["data"].get("text/plain", ""))
    assert set(card["data"]) == {"text/html", "text/plain"}


def test_the_install_command_on_pins_card_fixes_the_notebook(index, failed):
    shown = failed.run("%reprobox pin")
    failed.screenshot("jupyterlab-pin")
    assert shown.startswith("works")
    assert "toy 2.10.0 breaks your code" in shown
    (install,) = failed.commands()
    assert install.endswith("%pip install toy==3.1.0")
    failed.run(f"%env PIP_INDEX_URL={index.url}", install)
    failed.panel("await panel.sessionContext.restartKernel()")
    failed.wait_for_kernel()
    assert failed.run("import toy\ntoy.fit()\nprint('fitted')").strip() == "fitted"


def test_progress_in_a_shell_cell_rewrites_one_line(failed):
    failed.run("%reprobox -o bug.tgz --no-check")
    shown = failed.run("!reprobox triage bug.tgz")
    failed.screenshot("jupyterlab-shell")
    assert shown.startswith("Reproduces: yes.")
    assert "%pip install toy==" in shown
    (output,) = failed.saved_outputs()
    assert len("".join(output["text"]).splitlines()) < 40
    shown = failed.run("!reprobox bisect bug.tgz")
    assert failed.run(shown.rpartition("Repeat with")[2].strip()).startswith("found: ")


def test_a_restart_stops_the_command_and_is_not_reported_as_a_crash(box, lab):
    word = unique()
    lab.open("a.ipynb")
    lab.run(LOAD, f"import os, sys\n'ipykernel' in sys.modules or os.system('sleep 300; : {word}')\n1 / 0")
    lab.run("%reprobox --no-check")
    lab.start("%reprobox replay --here")
    until(lambda: running(word), "the replay runs")
    lab.panel("await panel.sessionContext.restartKernel()")
    until(lambda: not running(word), "the replay has ended")
    lab.wait_for_kernel()
    assert lab.run(LOAD) == ""
