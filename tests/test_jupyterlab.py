"""The magics in the real JupyterLab, and the HTML report, in Chromium. The screenshots go to build/."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, free_port, listening, need, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

LOAD = "%load_ext reprobox"
FLAGS = [
    "--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=test", "--expose-app-in-browser",
    "--LabApp.extension_manager=readonly", "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]  # fmt: skip


class Lab:
    """One page of JupyterLab, which works on the notebook that was opened last."""

    def __init__(self, page, box, port):
        self.page, self.box = page, box
        page.goto(f"http://127.0.0.1:{port}/lab?token=test")
        page.wait_for_function("window.jupyterapp")
        page.evaluate("jupyterapp.restored")

    def command(self, name, **args):
        self.page.evaluate("async ([name, args]) => { await jupyterapp.commands.execute(name, args) }", [name, args])

    def panel(self, script):
        return self.page.evaluate(f"async () => {{ const panel = jupyterapp.shell.currentWidget; {script} }}")

    def open(self, name):
        metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        if not (self.box.folder / name).exists():
            self.box.write(name, json.dumps({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": []}))
        self.command("docmanager:open", path=name)
        self.page.wait_for_function("name => jupyterapp.shell.currentWidget.context?.path == name", arg=name)
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_timeout(2000)  # it says "idle" before the kernel is connected, too
        kernel = "jupyterapp.shell.currentWidget.sessionContext.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.connectionStatus == 'connected' && {kernel}.status != 'busy'")
        self.panel("await panel.sessionContext.session.kernel.requestKernelInfo()")

    def start(self, source):
        """Run a new last cell, and return its element."""
        cell = {"cell_type": "code", "source": source, "metadata": {"trusted": True}}
        self.panel(
            f"panel.model.sharedModel.addCell({json.dumps(cell)});"
            "panel.content.activeCellIndex = panel.model.cells.length - 1;"
            "await panel.content.scrollToItem(panel.content.activeCellIndex);"
            "window.running = jupyterapp.commands.execute('notebook:run-cell').catch(() => {})"
        )
        return self.page.locator(".jp-NotebookPanel:visible .jp-Cell.jp-mod-active")

    def finish(self):
        """Wait for the running cell, and return what it shows."""
        self.page.evaluate("async () => { await window.running }")
        self.page.wait_for_timeout(300)
        return self.panel("return panel.content.activeCell.outputArea.node.innerText")

    def run(self, *sources):
        for source in sources:
            self.start(source)
            shown = self.finish()
        return shown

    def die(self, source):
        self.start(source)
        self.page.locator(".jp-Dialog", has_text="appears to have died").get_by_role("button").last.click()
        self.page.wait_for_timeout(3000)
        self.wait_for_kernel()

    def download(self):
        with self.page.expect_download() as download:
            self.page.locator(".jp-NotebookPanel:visible .jp-Cell.jp-mod-active a[download]").click()
        return Path(download.value.path()).read_bytes()

    def screenshot(self, name):
        self.panel("panel.content.activeCell.node.scrollIntoView({block: 'end'})")
        self.page.wait_for_timeout(500)
        self.page.screenshot(path=ROOT / "build" / f"{name}.png")


@pytest.fixture
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need(shutil.which("chromium"), "chromium"))


@pytest.fixture
def lab(box, environment, browser, request):
    python, port = environment("jupyterlab", *getattr(request, "param", ()), versions=["3.10"]), free_port()
    env = {**os.environ, **box.env, "HOME": str(box.folder.parent), "TF_ENABLE_ONEDNN_OPTS": "0"}
    env["PATH"] = f"{Path(python).parent}:{env['PATH']}"
    del env["PYTEST_CURRENT_TEST"]
    settings = "../.jupyter/lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings"
    box.write(settings, json.dumps({"fetchNews": "false", "checkForUpdates": False}))
    with subprocess.Popen([python, "-m", "jupyterlab", f"--port={port}", *FLAGS], cwd=box.folder, env=env) as server:
        try:
            until(lambda: listening(port), "JupyterLab listens")
            page = browser.new_page(viewport={"width": 1100, "height": 720})
            page.set_default_timeout(60_000)
            yield Lab(page, box, port)
        finally:
            server.terminate()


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


def test_the_notebook_holds_only_what_it_shows_and_downloads_the_right_file(box, lab):
    (box.folder / "work" / "deep").mkdir(parents=True)
    (box.folder / "work" / "large.bin").write_bytes(os.urandom(600_000))
    lab.open("work/my analysis.ipynb")
    lab.run(LOAD, "hidden = 'in a deleted cell'")
    lab.command("notebook:delete-cell")
    shown = lab.run("1 / 0", "%reprobox --include large.bin")
    assert "no longer in the notebook are inside, as they ran: cell 2." in shown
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


def test_flags_are_checked_first(box, lab):
    box.write("data.csv", "a,b\n")
    lab.open("a.ipynb")
    assert "not defined: -bogus" in lab.run(LOAD, "%%reprobox --bogus\nran = 1")
    assert "%%reprobox [flags]" in lab.run("%%reprobox --help\nran = 1")
    assert "NameError" in lab.run("ran")
    assert "--include data.csv" in lab.run("%reprobox data.csv")
    assert "not a bundle" in lab.run("%reprobox -o data.csv")
    lab.screenshot("jupyterlab-flags")
    assert (box.folder / "data.csv").read_text() == "a,b\n"


def test_a_death_goes_to_the_renamed_notebook_and_a_newer_failure_comes_first(lab):
    lab.open("Untitled.ipynb")
    lab.run(LOAD)
    lab.panel("await panel.context.save(); await panel.context.rename('model.ipynb')")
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
    assert "It was interrupted." in shown
    assert "Traceback" not in shown
    assert "Interrupt" not in shown
    assert box.inspect()["failure"]["type"] == "ZeroDivisionError"


def test_a_cell_that_asks_and_one_that_had_to_be_stopped(box, lab):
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
    assert "waits for a typed answer" in shown
    assert "To make it fail again" not in shown


def test_the_report_fits_a_telephone(box, browser, environment):
    box.write("rows.csv", "a,b\n" + "1,2\n" * 30)
    cells = ["import csv, numpy as np\nrows = list(csv.reader(open('rows.csv')))", "np.array([rows[1], [1]])"]
    box.capture(*cells, python=environment("numpy==2.2.6", versions=["3.10"]))
    box.run("bisect", "bug.tgz", "--package", "numpy", "--good", "1.22", "--confirm", "1", "--record")
    box.run("export", "bug.tgz", "--format", "html", "-o", "report.html")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto((box.folder / "report.html").as_uri())
    page.screenshot(path=ROOT / "build" / "report-390.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    first_bad = page.get_by_text("first bad", exact=True).bounding_box()
    assert first_bad["x"] + first_bad["width"] <= 390
    code = page.locator("pre.copy").first
    code.click()
    assert page.evaluate("getSelection().toString()").strip() == "\n\n".join(cells)
    assert page.locator("a[href^='https://']").count() > 0
    page.set_viewport_size({"width": 1000, "height": 800})
    page.screenshot(path=ROOT / "build" / "report.png")
