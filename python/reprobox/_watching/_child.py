"""The journal of one process that the cells started: what it loads, and how it ends."""

from __future__ import annotations

import builtins
import contextlib
import faulthandler
import os
import sys
import time
import types
from typing import Any, NoReturn

from . import _failure, _files, _monitor, _process

FOLDER_VARIABLE = "REPROBOX_WATCH"
PARENT_VARIABLE = "REPROBOX_WATCH_PARENT"
# Data loaders fork again for each epoch. With this many files in the folder, forks stop recording reads. With ten times
# as many, new processes record nothing.
_MANY_FILES = 500
_MAX_BYTES = 16 << 20
_MAX_RELAYED = 50

_this: Child | None = None


def fault_fd() -> int | None:
    """Return the descriptor for this process's stacks, if it is a watched child."""
    return _this.fault_fd if _this else None


def forked(monitor: _monitor.Monitor) -> None:
    """Watch a fork of a watched process."""
    is_mine = _this is not None and _this.monitor is monitor
    Child(monitor, {"parent": _this.name if _this and is_mine else "", "command": [], "forked": True})


class Child:
    """Redirects a monitor to this process's own journal."""

    def __init__(self, monitor: _monitor.Monitor, place: dict[str, Any]) -> None:
        global _this  # noqa: PLW0603
        files = len(os.listdir(monitor.folder))
        if files > 10 * _MANY_FILES:
            raise OSError("the journal's folder is full")
        self.name = f"process-{time.time_ns()}-{os.getpid()}"
        self.monitor, self._pid = monitor, os.getpid()
        self._forked = bool(place.get("forked"))
        self._size = self._lines = self._relayed = 0
        self._stop: _failure.Record | None = None
        self._ended = False
        self.write("start", version=_files.VERSION, time=time.time(), child={**place, **_rank()}, **self._facts())
        self.fault_fd = _files.open_private(monitor.folder, self.name + ".fault")
        faulthandler.enable(self.fault_fd, all_threads=True)

        monitor.write, monitor.on_uncaught, monitor.on_connect = self.write, self._uncaught, lambda: None
        monitor.observe = self._observe
        monitor.logged.forget()
        self._caught = monitor.caught or monitor.watch_handlers()
        self._caught.forget()
        self._caught.relay = self._relay
        if self._forked and files > _MANY_FILES:
            monitor.reads = None
        self._tap_exits()
        _this = self
        _monitor.set_current(monitor)
        _monitor.install_audit_hook()

    def _facts(self) -> dict[str, Any]:
        return {"work_dir": os.getcwd()} if self._forked else _process.at_start()

    def write(self, event: str, **fields: Any) -> None:
        line = _files.event_line(event, fields)
        self._size += len(line)
        if os.getpid() == self._pid and (self._size < _MAX_BYTES or event == "exit"):
            self._lines += 1
            _files.append(self.monitor.folder, self.name + ".jsonl", line)

    def observe_imports(self) -> None:
        if self.monitor.observer.has_changes():
            self._observe()

    def _observe(self) -> None:
        changes = self.monitor.observer.changes(thorough=True)
        if changes:
            self.write("process", **changes)

    def _relay(self, record: _failure.Record) -> None:
        self._relayed += 1
        if self._relayed <= _MAX_RELAYED:
            self.write("relayed", **record)
            self._observe()  # a worker is killed more often than it ends

    def _uncaught(self, error: BaseException) -> None:
        # The launcher may kill this process before it has shut down.
        self._stop = None if isinstance(error, KeyboardInterrupt) else self.monitor.describe(error)
        self._write_exit(caught=None)
        self.monitor.logged.on_uncaught(error)

    def _tap_exits(self) -> None:
        """Wrap the exit functions, since a process has no other way to learn its own exit status."""
        real_exit, real_os_exit = sys.exit, os._exit

        def exit(status: Any = None) -> NoReturn:
            self._exits(status)
            real_exit(status)

        def _exit(status: int) -> NoReturn:
            self._exits(status)
            self.end()
            real_os_exit(status)

        sys.exit, os._exit = exit, _exit
        if not self._forked and type(getattr(builtins, "exit", None)).__name__ == "Quitter":
            builtins.exit = builtins.quit = exit  # type: ignore[assignment]

    def _exits(self, status: Any) -> None:
        if os.getpid() != self._pid or self._ended:
            return
        self._stop = None
        if status:
            with contextlib.suppress(Exception):
                stop = SystemExit(status).with_traceback(_traceback_from(sys._getframe(2)))
                stop.__context__ = sys.exc_info()[1]
                self._stop = self.monitor.describe(stop)

    def end(self) -> None:
        if os.getpid() != self._pid:
            return
        with contextlib.suppress(Exception):
            self._caught.close()
            self.monitor.on_exit()
            caught = self._caught.reason_for(None)
            if self._forked and self._lines == 1 and not self._stop and self.monitor.settings.get("capturing"):
                for ending in (".jsonl", ".fault"):
                    os.remove(os.path.join(self.monitor.folder, self.name + ending))
            elif not self._ended:
                self._write_exit(caught)

    def _write_exit(self, caught: _failure.Record | None) -> None:
        self._ended = True
        known = {key: record for key, record in (("raised", self._stop), ("caught", caught)) if record}
        self.write("exit", time=time.time(), **known)
        self._observe()


def _traceback_from(innermost: types.FrameType) -> types.TracebackType | None:
    """Return the traceback that an exception raised in a frame would have if nothing caught it."""
    traceback = None
    frame: types.FrameType | None = innermost
    while frame is not None:
        traceback = types.TracebackType(traceback, frame, frame.f_lasti, frame.f_lineno or 0)
        frame = frame.f_back
    return traceback


def _rank() -> dict[str, int]:
    for name in ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "LOCAL_RANK"):
        if os.environ.get(name, "").isdecimal():
            return {"rank": int(os.environ[name])}
    return {}
