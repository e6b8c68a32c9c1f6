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

from . import _failure, _files, _process, _witness

FOLDER_VARIABLE = "REPROBOX_WATCH"
PARENT_VARIABLE = "REPROBOX_WATCH_PARENT"
# Data loaders fork anew for each epoch. With so many files in the folder, forks journal no more reads,
# and with ten times as many no process journals anything.
_CROWDED = 500
_MAX_BYTES = 16 << 20
_MAX_RELAYED = 50

_this: Child | None = None


def fault_fd() -> int | None:
    """Return the descriptor for this process's stacks, if it is a watched child."""
    return _this.fault_fd if _this else None


def forked(witness: _witness.Witness) -> None:
    """Watch a copy of a watched process."""
    is_mine = _this is not None and _this.witness is witness
    Child(witness, {"parent": _this.name if _this and is_mine else "", "command": [], "forked": True})


class Child:
    """Takes a witness over, so that it writes to this process's journal."""

    def __init__(self, witness: _witness.Witness, place: dict[str, Any]) -> None:
        global _this  # noqa: PLW0603
        files = len(os.listdir(witness.folder))
        if files > 10 * _CROWDED:
            raise OSError("the journal's folder is full")
        self.name = f"process-{time.time_ns()}-{os.getpid()}"
        self.witness, self._pid = witness, os.getpid()
        self._forked = bool(place.get("forked"))
        self._size = self._lines = self._relayed = 0
        self._stop: _failure.Record | None = None
        self._ended = False
        self.write("start", version=_files.VERSION, time=time.time(), child={**place, **_rank()}, **self._facts())
        self.fault_fd = _files.open_private(witness.folder, self.name + ".fault")
        faulthandler.enable(self.fault_fd, all_threads=True)

        witness.write, witness.uncaught, witness.connects = self.write, self._uncaught, lambda: None
        witness.observe = self._observe
        witness.logged.forget()
        self._caught = witness.caught or witness.watch_handlers()
        self._caught.forget()
        self._caught.relay = self._relay
        if self._forked and files > _CROWDED:
            witness.reads = None
        self._tap_exits()
        _this = self
        _witness.become(witness)
        _witness.listen()

    def _facts(self) -> dict[str, Any]:
        return {"work_dir": os.getcwd()} if self._forked else _process.at_start()

    def write(self, event: str, **fields: Any) -> None:
        line = _files.event_line(event, fields)
        self._size += len(line)
        if os.getpid() == self._pid and (self._size < _MAX_BYTES or event == "exit"):
            self._lines += 1
            _files.append(self.witness.folder, self.name + ".jsonl", line)

    def observe_imports(self) -> None:
        if self.witness.observer.has_news():
            self._observe()

    def _observe(self) -> None:
        changes = self.witness.observer.changes(thorough=True)
        if changes:
            self.write("process", **changes)

    def _relay(self, record: _failure.Record) -> None:
        self._relayed += 1
        if self._relayed <= _MAX_RELAYED:
            self.write("relayed", **record)
            self._observe()  # a worker is killed more often than it ends

    def _uncaught(self, error: BaseException) -> None:
        # The launcher may kill this process before it has shut down.
        self._stop = None if isinstance(error, KeyboardInterrupt) else self.witness.describe(error)
        self._write_exit(caught=None)
        self.witness.logged.uncaught(error)

    def _tap_exits(self) -> None:
        """Nothing else tells a process the status that it is about to exit with."""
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
                self._stop = self.witness.describe(stop)

    def end(self) -> None:
        if os.getpid() != self._pid:
            return
        with contextlib.suppress(Exception):
            self._caught.close()
            self.witness.on_exit()
            caught = self._caught.reason_for(None)
            if self._forked and self._lines == 1 and not self._stop and self.witness.settings.get("capturing"):
                for ending in (".jsonl", ".fault"):
                    os.remove(os.path.join(self.witness.folder, self.name + ending))
            elif not self._ended:
                self._write_exit(caught)

    def _write_exit(self, caught: _failure.Record | None) -> None:
        self._ended = True
        known = {key: record for key, record in (("raised", self._stop), ("caught", caught)) if record}
        self.write("exit", time=time.time(), **known)
        self._observe()


def _traceback_from(innermost: types.FrameType) -> types.TracebackType | None:
    """Return the traceback that an exception raised in a frame would have at the top."""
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
