"""Find the reprobox program and hand it a journal."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from typing import Any, Callable, Sequence

#: Told each second how many have passed, and whether the user has interrupted.
Waiting = Callable[[int, bool], None]


class CaptureError(Exception):
    """No bundle was made. The message says why."""


def find() -> str:
    """Look beside this interpreter first: a kernel's PATH often lacks its own environment."""
    package = os.path.dirname(os.path.abspath(__file__))
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable or "")]
    # pip's --user, --prefix and --target put bin/ up to four levels above the package.
    folders += [os.path.join(package, *[os.pardir] * up, name) for up in (1, 2, 3, 4) for name in ("bin", "Scripts")]
    # Before Python 3.12, `which` adds no ending to a path that has a folder.
    name = "reprobox.exe" if sys.platform == "win32" else "reprobox"
    candidates = [os.path.join(folder, name) for folder in folders if folder] + ["reprobox"]
    with contextlib.suppress(OSError), open(os.path.join(package, "binary.txt"), encoding="utf-8") as file:
        candidates.insert(0, file.read())  # left by `reprobox install-extension`
    named = os.environ.get("REPROBOX_BINARY")
    for candidate in [named] if named else candidates:
        found = shutil.which(candidate)
        if found:
            return found
    if named:
        raise CaptureError(f"REPROBOX_BINARY names {named}, which is not a program")
    raise CaptureError("the reprobox program was not found: put it on PATH, or name it in REPROBOX_BINARY")


def remember(folder: str) -> None:
    """Have the environment of a kernel that is shutting down recorded. Jupyter waits only a few seconds for it."""
    with contextlib.suppress(CaptureError, OSError, subprocess.SubprocessError):
        subprocess.run(
            [find(), "remember", folder], stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=False
        )


def run(arguments: Sequence[str], waiting: Waiting | None = None) -> str:
    """Run the program and return what it prints. With `waiting`, the first interrupt is the program's."""
    command = [find(), *arguments]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    apart = waiting is not None and os.name == "posix"
    with subprocess.Popen(command, encoding="utf-8", errors="replace", start_new_session=apart, **pipes) as process:
        try:
            out, err = _wait(process, waiting) if waiting else process.communicate()
        finally:
            process.kill()
    if process.returncode != 0:
        reason = err.strip().replace("reprobox: ", "", 1)
        raise CaptureError(reason or f"{command[0]} ended with status {process.returncode}")
    return out


def _wait(process: subprocess.Popen[str], waiting: Waiting) -> tuple[str, str]:
    started, interrupted = time.monotonic(), False
    while True:
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=1)
            waiting(int(time.monotonic() - started), interrupted)
        except KeyboardInterrupt:
            if interrupted:
                raise
            interrupted = True
            if os.name == "posix":  # elsewhere the program has had the interrupt too
                process.send_signal(signal.SIGINT)


def capture(flags: Sequence[str], waiting: Waiting | None = None) -> dict[str, Any]:
    """Run `reprobox capture` and return what it has to show, as schemas/display.schema.json has it."""
    said = run(["capture", "--display", *flags], waiting)
    if not said.startswith('{"path":'):  # --json
        return {"text": said}
    shown: dict[str, Any] = json.loads(said)
    return shown
