"""Record what is written to descriptor 2, where a crashing process prints its last message.

The descriptor leads to a relay process, which logs the output and passes it on. A thread would die with the process,
before it read that message. A file could fill up, and children would no longer see a pipe or a terminal.
"""

from __future__ import annotations

import contextlib
import os
import select
import stat
import subprocess
import sys
import time
from typing import Any

from . import _files

if sys.platform != "win32":
    import fcntl
    import termios
    import tty

_RELAY = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_relay.py")
_MAX_WAIT = 0.25
_QUIET_POLLS = 3


class NativeStderr:
    """Sends descriptor 2 through the relay until `close` is called."""

    def __init__(self, folder: str) -> None:
        _files.append(folder, "stderr.log", b"")
        self._path = os.path.join(folder, "stderr.log")
        #: The log's size when it was last measured.
        self.size = 0
        self._settled_size = 0
        with contextlib.ExitStack() as stack:
            reader, writer = _like_stderr()
            stack.callback(os.close, reader)
            stack.callback(os.close, writer)
            command = [sys.executable, "-I", "-S", _RELAY, self._path]
            # In its own session, the relay does not receive the signals that interrupt and kill a kernel.
            self._relay = subprocess.Popen(
                command, stdin=reader, stdout=2, stderr=subprocess.DEVNULL, cwd=os.sep, start_new_session=True
            )
            if hasattr(os, "fork") and self._relay.wait() != 0:
                raise OSError(f"{sys.executable} could not run {_RELAY}")
            self._original, self._ours = os.dup(2), os.fstat(writer)
            self._console = _console_stream()
            #: Python's own `sys.stderr` does not come through the relay.
            self.python_bypasses_relay = self._console is not None
            if self._console is not None:
                self._console.__init__(self._original, "w", closefd=False)
            os.dup2(writer, 2)

    def settle(self) -> None:
        """Give output that is on its way a moment to arrive, so that it lands in the cell that made it."""
        if self._is_quiet():
            return
        quiet, deadline = 0, time.monotonic() + _MAX_WAIT
        while quiet < _QUIET_POLLS and time.monotonic() < deadline:
            time.sleep(0.001)
            quiet = quiet + 1 if self._is_quiet() and not _is_unread(self._original) else 0

    def poll_log(self) -> None:
        """Measure the log, and restore descriptor 2 if the relay has been killed."""
        self._measure()
        if hasattr(select, "poll"):
            poll = select.poll()
            poll.register(2, 0)
            if any(events & (select.POLLERR | select.POLLHUP) for _, events in poll.poll(0)):
                self._restore()

    def close(self) -> None:
        self.settle()
        self._restore()
        if self._console is not None:
            if not os.isatty(2):  # someone else has the descriptor now, so the stream keeps ours
                return
            self._console.__init__(2, "w", closefd=False)
        os.close(self._original)

    def _restore(self) -> None:
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(2), self._ours):
                os.dup2(self._original, 2)

    def _is_quiet(self) -> bool:
        before, is_unread = self._settled_size, _is_unread(2)
        self._settled_size = self._measure()
        return self._settled_size == before and not is_unread

    def _measure(self) -> int:
        try:
            self.size = os.stat(self._path).st_size
        except OSError:  # the relay has just rotated the log
            self.size = 0
        return self.size


def _console_stream() -> Any:
    """Return the stream below Python's stderr if that is a Windows console, whose calls would fail on a pipe.

    It is pointed at the console's other descriptor in place, since logging's handlers hold it too.
    """
    raw = getattr(getattr(sys.__stderr__, "buffer", None), "raw", None) or getattr(sys.__stderr__, "buffer", None)
    return raw if type(raw).__name__ == "_WindowsConsoleIO" else None


def _like_stderr() -> tuple[int, int]:
    """Return the two ends of a terminal if descriptor 2 is one, or else of a pipe."""
    if sys.platform == "win32" or not os.isatty(2):
        return os.pipe()
    reader, writer = os.openpty()
    tty.setraw(writer)
    fcntl.ioctl(writer, termios.TIOCSWINSZ, fcntl.ioctl(2, termios.TIOCGWINSZ, bytes(8)))
    return reader, writer


def _is_unread(descriptor: int) -> bool:
    """Return whether a pipe has bytes in it."""
    if sys.platform == "win32":
        return False
    try:
        return any(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))) and stat.S_ISFIFO(os.fstat(descriptor).st_mode)
    except OSError:
        return False
