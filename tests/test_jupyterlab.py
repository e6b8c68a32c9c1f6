"""Capture in the real JupyterLab, in Chromium. Screenshots are saved in build/."""

import os

import pytest

from jupyter_lab import LOAD
from support import ROOT, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.mark.parametrize("lab", [("tensorflow-cpu==2.10.0", "numpy<2")], indirect=True, ids=["tensorflow"])
def test_a_kernel_dies_and_is_recovered(box, lab):
    *cells, dying = (ROOT / "examples" / "tf-abort-conv-transpose" / "notebook.py").read_text().split("# %%\n")[1:]
    lab.open("upsample.ipynb")
    lab.run(LOAD, *(cell.strip() for cell in cells))
    lab.die(dying.strip())
    assert "last kernel died." in lab.run(LOAD)
    lab.run("%reprobox")
    (box.folder / "bug.tgz").write_bytes(lab.download())
    lab.screenshot("jupyterlab")
    assert box.inspect()["failure"]["type"] == "SIGABRT"


def test_the_card_downloads_the_right_bundle_and_does_not_embed_it_in_the_notebook(box, lab):
    (box.folder / "work" / "deep").mkdir(parents=True)
    (box.folder / "work" / "large.bin").write_bytes(os.urandom(600_000))
    lab.open("work/my analysis.ipynb")
    lab.run(LOAD, "hidden = 'in a deleted cell'")
    lab.command("notebook:delete-cell")
    shown = lab.run("1 / 0", "%reprobox --include large.bin")
    assert "cells that were edited or deleted after they ran: cell 2." in shown
    lab.screenshot("jupyterlab-card")
    name = "my-analysis.reprobox.tar.gz"
    assert lab.download() == (box.folder / "work" / name).read_bytes()
    lab.run("%cd deep", "{}['newer']", "%reprobox")
    assert lab.download() == (box.folder / "work" / "deep" / name).read_bytes()
    lab.run("[][0]", f"%reprobox -o {name}")
    assert lab.download() == (box.folder / "work" / "deep" / name).read_bytes()
    lab.panel("await panel.context.save()")
    saved = (box.folder / "work" / "my analysis.ipynb").read_text()
    assert len(saved) < 30_000
    assert "in a deleted cell" not in saved


def test_invalid_flags_are_rejected_before_the_cell_runs(box, lab):
    box.write("data.csv", "a,b\n")
    lab.open("a.ipynb")
    assert "unknown flag --bogus" in lab.run(LOAD, "%%reprobox --bogus\nran = 1")
    assert "%%reprobox [flags]" in lab.run("%%reprobox --help\nran = 1")
    assert "NameError" in lab.run("ran")
    assert "--include data.csv" in lab.run("%reprobox data.csv")
    assert "not a bundle" in lab.run("%reprobox -o data.csv")
    lab.screenshot("jupyterlab-flags")
    assert (box.folder / "data.csv").read_text() == "a,b\n"


def test_a_crash_is_reported_in_the_renamed_notebook_and_a_newer_failure_takes_priority(lab):
    lab.open("Untitled.ipynb")
    lab.run(LOAD)
    lab.rename("model.ipynb")
    lab.die("import os; os.abort()")
    lab.open("Untitled.ipynb")
    assert lab.run(LOAD) == ""
    lab.open("model.ipynb")
    assert "last kernel died." in lab.run(LOAD)
    assert "SIGABRT" in lab.run("%reprobox")
    assert "Captured NameError" in lab.run("os", "%reprobox")


def test_a_busy_kernel_that_is_restarted_is_not_said_to_have_run_out_of_memory(box, lab):
    lab.open("a.ipynb")
    lab.run(LOAD, "import signal, time")
    lab.start("signal.signal(signal.SIGINT, signal.SIG_IGN)\nopen('started', 'w').close()\nsum(range(10**12))")
    until((box.folder / "started").exists, "the cell has started")
    lab.panel("await panel.sessionContext.restartKernel()")
    lab.wait_for_kernel()
    assert "died or was restarted" in lab.run(LOAD)
    shown = lab.run("%reprobox")
    lab.screenshot("jupyterlab-restart")
    assert "died or was restarted" in shown
    assert "memory" not in shown


def test_the_check_shows_progress_and_can_be_skipped(box, lab):
    lab.open("a.ipynb")
    lab.run(LOAD, "import sys, time\n'ipykernel' in sys.modules or time.sleep(50)\n1 / 0")
    lab.start("%reprobox -o bug.tgz").get_by_text("3 s. Interrupt to skip the check").wait_for()
    lab.screenshot("jupyterlab-progress")
    lab.command("notebook:interrupt-kernel")
    shown = lab.finish()
    assert "The check was interrupted." in shown
    assert "Traceback" not in shown
    assert "Interrupt" not in shown
    assert box.inspect()["failure"]["type"] == "ZeroDivisionError"


def test_an_interrupted_cell_is_a_hang_and_keyboard_input_is_reported(box, lab):
    lab.open("a.ipynb")
    lab.run(LOAD)
    lab.start("import time\nopen('started', 'w').close()\nwhile True: time.sleep(1)")
    until((box.folder / "started").exists, "the cell has started")
    lab.command("notebook:interrupt-kernel")
    lab.finish()
    assert "Captured a hang" in lab.run("%reprobox")
    lab.screenshot("jupyterlab-hang")
    field = lab.start("rows = int(input('rows? '))").locator("input.jp-Stdin-input")
    field.fill("0")
    field.press("Enter")
    lab.finish()
    shown = lab.run("1 / rows", "%reprobox")
    assert "waits for keyboard input" in shown
    assert "To reproduce the failure" not in shown


def test_a_bundle_outside_the_servers_folder_gets_its_path_and_no_link(box, lab):
    (box.folder / "deep").mkdir()
    lab.open("deep/a.ipynb")
    lab.run(LOAD, "%cd ..", "1 / 0", "%reprobox --no-check")
    assert lab.download() == (box.folder / "a.reprobox.tar.gz").read_bytes()
    shown = lab.run("%cd ..", "{}['newer']", "%reprobox --no-check")
    lab.screenshot("jupyterlab-outside")
    assert "Download" not in shown
    assert str(box.folder.parent / "a.reprobox.tar.gz") in shown


@pytest.mark.parametrize("renamed", ["before-loading", "after-loading"])
def test_a_crash_in_a_copy_of_a_notebook_is_reported_only_in_the_copy(box, lab, renamed):
    dying = "import os\nif os.path.exists('die'): os.abort()"
    lab.open("a.ipynb")
    lab.run(dying)
    lab.panel("await panel.context.save()")
    lab.command("docmanager:duplicate", path="a.ipynb")
    lab.open(until(lambda: next(box.folder.glob("a-Copy*"), None), "the copy is there").name)
    if renamed == "after-loading":
        lab.run(LOAD)
    lab.rename("b.ipynb")
    if renamed == "before-loading":
        lab.run(LOAD)
    box.write("die", "")
    lab.die(dying)
    lab.open("a.ipynb")
    assert lab.run(LOAD) == ""
    lab.open("b.ipynb")
    assert "last kernel died." in lab.run(LOAD)
    assert "(SIGABRT) in cell 2 of b.ipynb" in lab.run("%reprobox --no-check")


def test_a_renamed_notebook_has_its_new_name(box, lab):
    lab.open("Untitled.ipynb")
    lab.rename("first.ipynb")
    lab.run(LOAD, "x = 0", "1 / x")
    assert "of first.ipynb" in lab.run("%reprobox --no-check")
    lab.rename("second.ipynb")
    lab.open("first.ipynb")
    lab.run(LOAD)
    lab.panel("await panel.context.save()")
    lab.open("second.ipynb")
    shown = lab.run("[][x]", "%reprobox --no-check")
    assert "of second.ipynb" in shown
    assert "edited or deleted" not in shown
    assert lab.download() == (box.folder / "second.reprobox.tar.gz").read_bytes()


def test_a_note_names_the_cell_that_started_a_failing_process(box, lab):
    box.write("x.py", "raise KeyError")
    lab.open("a.ipynb")
    shown = lab.run(LOAD, "!python x.py", "1 / 0", "%reprobox --no-check")
    assert "Captured ZeroDivisionError in cell 3" in shown
    assert "Cell 2 started a process that failed with KeyError" in shown


def test_a_mistyped_line_gets_advice_that_works(box, lab):
    lab.open("a.ipynb")
    lab.run(LOAD, "a = 0", "1 / a")
    hint, expectation = lab.run("%reprobox --frobnicate"), lab.run("%reprobox --expect a > 0")
    lab.run("%reprobox --no-check -o bug#12.reprobox.tar.gz  # for the issue")
    assert [path.name for path in box.folder.glob("bug*")] == ["bug#12.reprobox.tar.gz"]
    assert "COMMON OPTIONS:" in lab.run(hint.split("`")[1])
    assert "quotes" in expectation
    assert "Captured a failed expectation" in lab.run("a = -1", "%reprobox " + expectation.rpartition(": ")[2])
