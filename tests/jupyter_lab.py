"""Drive the real JupyterLab in a browser."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

from support import ROOT, free_port, listening, until

LOAD = "%load_ext reprobox"
FLAGS = [
    "--no-browser", "--allow-root", "--ip=127.0.0.1", "--IdentityProvider.token=test", "--expose-app-in-browser",
    "--LabApp.extension_manager=readonly", "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]  # fmt: skip


class Lab:
    """One page of JupyterLab, which works on the notebook that was opened last."""

    def __init__(self, page, box, port, python):
        self.page, self.box, self.python = page, box, python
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
        self.page.wait_for_timeout(2000)  # the status is also "idle" before the kernel is connected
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

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        self.page.wait_for_selector(f"body[data-jp-theme-name='JupyterLab {name}']", state="attached")
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")

    def commands(self):
        """Click each command on the cell's card, and return the text that each click selects."""
        selected = []
        for each in self.page.locator(".jp-NotebookPanel:visible .jp-Cell.jp-mod-active .jp-OutputArea code").all():
            each.click()
            selected.append(self.page.evaluate("getSelection().toString()").strip())
        return selected

    def saved_outputs(self):
        """Return the outputs of the last cell, as the notebook's file has them."""
        path = self.panel("await panel.context.save(); return panel.context.path")
        return json.loads((self.box.folder / path).read_text())["cells"][-1]["outputs"]

    def rename(self, name):
        self.panel(f"await panel.context.save(); await panel.context.rename({json.dumps(name)})")


@contextlib.contextmanager
def serve(box, python, browser):
    """Start JupyterLab in the box's folder, and open its page."""
    port = free_port()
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
            yield Lab(page, box, port, python)
        finally:
            server.terminate()
