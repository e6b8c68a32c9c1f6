"""Run the binary for `%reprobox`, and handle its output. schemas/display.schema.json defines the lines."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
from typing import Any, Callable

from .. import _binary


def print_message(text: str) -> None:
    print(f"reprobox: {text}", file=sys.stderr)


def run(shell: Any, arguments: list[str], prepare: Callable[[dict[str, Any]], None]) -> None:
    """Run the binary. Forward the first interrupt to it, and kill it on the second."""
    command = [_binary.find(), "magic", *arguments]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    cell = _Cell(shell, prepare)
    # In its own session, the binary survives a restart of the kernel, and cleans up when its input closes.
    with subprocess.Popen(command, start_new_session=os.name == "posix", bufsize=0, **pipes) as process:
        try:
            try:
                cell.follow(process)
            except KeyboardInterrupt:
                if os.name == "posix":  # on Windows, the binary has already received the interrupt
                    process.send_signal(signal.SIGINT)
                cell.follow(process)
        finally:
            process.kill()
            cell.show_progress("")
    if process.returncode != 0:
        was_interrupted = process.returncode == -signal.SIGINT
        print_message("interrupted" if was_interrupted else f"the command exited with status {process.returncode}")


class _Cell:
    """The output of the cell that runs the magic."""

    def __init__(self, shell: Any, prepare: Callable[[dict[str, Any]], None]) -> None:
        self._shell, self._prepare = shell, prepare
        self._in_kernel = hasattr(shell, "kernel")
        self._unread = b""
        self._progress = self._progress_id = ""

    def follow(self, process: Any) -> None:
        """Handle output until the binary exits. After an interrupt, a second call resumes where the first stopped."""
        while True:
            while b"\n" in self._unread:
                line, _, self._unread = self._unread.partition(b"\n")
                self._handle(line.decode("utf-8", "replace"), process.stdin)
            more = process.stdout.read(1 << 20)
            if not more:
                break
            self._unread += more
        process.wait()

    def _handle(self, line: str, replies: Any) -> None:
        # Any other line is from a crash.
        display: dict[str, Any] = json.loads(line) if line.startswith("{") else {"error": line + "\n"}
        if "progress" in display:
            self.show_progress(display["progress"])
        elif "question" in display:
            replies.write(json.dumps(_ask(display["question"])).encode() + b"\n")
        elif "prepare" in display:
            self._prepare(display["prepare"])
            replies.write(b"null\n")
        elif "html" in display and self._in_kernel:
            self._shell.display_pub.publish({"text/plain": display["text"], "text/html": display["html"]})
            if "path" in display and type(self._shell).__module__.startswith("google.colab"):  # Colab has no file links
                __import__("google.colab.files", fromlist=["download"]).download(display["path"])
        else:
            stream = sys.stderr if "error" in display else sys.stdout
            print(display.get("error") or display.get("text", ""), end="", file=stream, flush=True)

    def show_progress(self, text: str) -> None:
        if text == self._progress:
            return
        if self._in_kernel:
            is_update, self._progress_id = bool(self._progress_id), self._progress_id or os.urandom(8).hex()
            transient = {"display_id": self._progress_id}
            self._shell.display_pub.publish({"text/plain": text}, transient=transient, update=is_update)
        else:
            print(text.ljust(len(self._progress)), end="\r", flush=True)
        self._progress = text


def _ask(question: str) -> str | None:
    with contextlib.suppress(Exception):  # some front ends cannot ask
        return input(question)
    return None
