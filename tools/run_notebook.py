"""Run a notebook in a real Jupyter kernel as a reporter would, and print what the cells show.

Usage: run_notebook.py PYTHON NOTEBOOK [FLAG...]

`%load_ext reprobox` goes before the cells and `%reprobox FLAG...` after them. If the kernel dies,
it is restarted first.
"""

from __future__ import annotations

import os
import queue
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any, Sequence

from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager


class Died(Exception):
    """The kernel's process ended in the middle of a cell."""


class Output:
    """What one cell showed."""

    def __init__(self) -> None:
        self.stdout = self.stderr = self.text = self.html = self.error = ""

    def add(self, kind: str, content: dict[str, Any]) -> None:
        if kind == "stream" and content["name"] == "stdout":
            self.stdout += content["text"]
        elif kind == "stream":
            self.stderr += content["text"]
        elif kind in ("display_data", "execute_result"):
            self.text += content["data"].get("text/plain", "")
            self.html += content["data"].get("text/html", "")
        elif kind == "error":
            self.error = content["ename"]


class Kernel:
    """An ipykernel on a chosen interpreter."""

    def __init__(self, python: str, folder: Path, env: dict[str, str] | None = None, flags: Sequence[str] = ()) -> None:
        self._manager = KernelManager(transport="ipc" if os.name == "posix" else "tcp")
        command = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}", *flags]
        self._manager._kernel_spec = KernelSpec(argv=command, language="python")
        if os.name == "posix":
            self._manager.ip = os.path.join(os.environ.get("TMPDIR", "/tmp"), f"kernel-{os.getpid()}-{id(self)}")
        # ipykernel stops showing native output when it believes that it runs under pytest.
        env = {name: value for name, value in {**os.environ, **(env or {})}.items() if name != "PYTEST_CURRENT_TEST"}
        self._manager.start_kernel(cwd=str(folder), env=env, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        self._connect()

    def _connect(self) -> None:
        self._client = self._manager.blocking_client()
        self._client.start_channels(hb=False, control=False)
        self._client.wait_for_ready(120)

    def start(self, code: str) -> str:
        """Send a cell without waiting for it."""
        return str(self._client.execute(code, stop_on_error=False, allow_stdin=False))

    def run(self, code: str) -> Output:
        return self.finish(self.start(code))

    def run_in_subshell(self, code: str) -> Output:
        """Run a cell while another is running, as JupyterLab's subshell console does."""
        control = self._client.control_channel
        control.start()
        control.send(self._client.session.msg("create_subshell_request"))
        request = self._client.session.msg("execute_request", {"code": code, "silent": False, "store_history": True})
        request["header"]["subshell_id"] = control.get_msg(timeout=60)["content"]["subshell_id"]
        self._client.shell_channel.send(request)
        return self.finish(request["header"]["msg_id"])

    def answer(self, code: str, reply: str) -> Output:
        """Run a cell that asks one question."""
        request = self._client.execute(code, stop_on_error=False, allow_stdin=True)
        self._client.get_stdin_msg(timeout=60)
        self._client.input(reply)
        return self.finish(request)

    def next_display(self, request: str) -> str:
        """Wait for a running cell to display something, and return its text."""
        while True:
            message = self._client.get_iopub_msg(timeout=60)
            if message["parent_header"].get("msg_id") == request and message["msg_type"] == "display_data":
                return str(message["content"]["data"]["text/plain"])

    def finish(self, request: str) -> Output:
        output = Output()
        while True:
            try:
                message = self._client.get_iopub_msg(timeout=0.05)
            except queue.Empty:
                if not self._manager.is_alive():
                    raise Died from None
                continue
            if message["parent_header"].get("msg_id") != request:
                continue
            if message["content"].get("execution_state") == "idle":
                break
            output.add(message["msg_type"], message["content"])
        # ipykernel 7 can miss a request that arrives while it replies, and may report "idle" before the reply.
        while self._client.get_shell_msg(timeout=60)["parent_header"].get("msg_id") != request:
            pass
        return output

    def interrupt(self) -> None:
        self._manager.interrupt_kernel()

    def restart(self, now: bool = False) -> None:
        self._client.stop_channels()
        self._manager.restart_kernel(now=now or not self._manager.is_alive())
        self._connect()

    def stop(self) -> None:
        self._client.stop_channels()
        self._manager.shutdown_kernel(now=True)


def report(kernel: Kernel, notebook: Path, flags: list[str]) -> Output:
    """Run a `# %%` file's cells up to the failure, and bundle it."""
    kernel.run("%load_ext reprobox")
    try:
        for cell in re.split(r"(?m)^# %%.*\n", notebook.read_text(encoding="utf-8"))[1:]:
            if kernel.run(cell).error:
                break
    except Died:
        kernel.restart()
        kernel.run("%load_ext reprobox")
    return kernel.run("%reprobox " + shlex.join(flags))


def main() -> None:
    python, notebook, *flags = sys.argv[1:]
    kernel = Kernel(os.path.abspath(python), Path(notebook).parent)
    try:
        output = report(kernel, Path(notebook), flags)
    finally:
        kernel.stop()
    print(output.text, end="")
    if not output.text:
        sys.exit(output.stderr or "the magic showed nothing")


if __name__ == "__main__":
    main()
