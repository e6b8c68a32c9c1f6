"""Find and run the reprobox binary."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import sys
import sysconfig
from typing import Sequence


class CaptureError(Exception):
    """No bundle was made. The message says why."""


def find() -> str:
    """Return the binary's path.

    Look next to this interpreter first, since a kernel's PATH often does not include its own environment.
    """
    package = os.path.dirname(os.path.abspath(__file__))
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.executable or "")]
    # pip's --user, --prefix and --target put bin/ up to four levels above the package.
    folders += [os.path.join(package, *[os.pardir] * up, name) for up in (1, 2, 3, 4) for name in ("bin", "Scripts")]
    # Before Python 3.12, `which` adds no extension to a path that includes a folder.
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
        raise CaptureError(f"REPROBOX_BINARY is set to {named}, which is not an executable")
    raise CaptureError(
        "the reprobox executable was not found\nhint: put it on PATH, or set REPROBOX_BINARY to its path"
    )


def remember(folder: str) -> None:
    """Record the environment of a kernel that is shutting down. Jupyter allows only a few seconds for this."""
    with contextlib.suppress(CaptureError, OSError, subprocess.SubprocessError):
        subprocess.run(
            [find(), "remember", folder], stdin=subprocess.DEVNULL, capture_output=True, timeout=2, check=False
        )


def run(arguments: Sequence[str]) -> str:
    """Run the binary and return its standard output."""
    command = [find(), *arguments]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode != 0:
        reason = done.stderr.strip().replace("reprobox: ", "", 1)
        raise CaptureError(reason or f"{command[0]} exited with status {done.returncode}")
    return done.stdout
