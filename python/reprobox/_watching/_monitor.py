"""The hooks and state of a watched process, whether it runs the cells or was started by them.

Audit hooks and pytest plugins are global to a process, so they report to `current`.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import time
from typing import Any, Callable, Container

from .. import _lists
from .._synthetic._random import after_import
from . import _clients, _failure, _hub, _process, _reads
from ._caught import Caught
from ._downloads import Downloads
from ._logged import Logged

# Each maps to the argument that has its path.
_HUB_EVENTS = {"open": 0, "os.listdir": 0, "os.mkdir": 0, "os.symlink": 1}
_AUDITED_EVENTS = _reads.EVENTS | {*_HUB_EVENTS, "http.client.send", "socket.connect", "sys.excepthook", "ctypes.dlsym"}


class Monitor:
    """Receives one process's events, and writes them to its journal."""

    def __init__(self, folder: str, write: Callable[..., None], sources: _failure.Sources) -> None:
        self.folder, self.write, self.sources = folder, write, sources
        self.observer = _process.Observer()
        #: The settings that `_children.watch` passes to child processes.
        self.settings: dict[str, Any] = {}
        #: The words of the user's code. None means that no shapes are wanted.
        self.words: Container[str] | None = None
        #: The id of the test that is running, or "".
        self.test = ""
        self.reads: _reads.Reads | None = None
        self._hub, self._downloads = _hub.Hub(self._write), Downloads(self._write)
        self.caught: Caught | None = None
        self.logged = Logged(self)
        #: Journals what the process has loaded since the last call.
        self.observe: Callable[[], None] = lambda: None
        #: Called on each socket connection, each symbol that ctypes looks up, and an uncaught exception.
        self.on_connect: Callable[[], None] = lambda: None
        self.on_library_call: Callable[[], None] = lambda: None
        self.on_uncaught: Callable[[BaseException], None] = lambda _error: None
        #: Called with each exception that `describe` is given. The debugger stops here.
        self.on_exception: Callable[[BaseException], None] = lambda _error: None
        #: Called when a child process ends. Forks inherit it.
        self.on_exit: Callable[[], None] = lambda: None

    def describe(self, error: BaseException) -> _failure.Record:
        """Return the journal's record of an exception. Every failure in every process passes through here."""
        record = _failure.raised(error, self.sources, self.words)
        # A module that does not compile never runs, and the bundle needs it all the same.
        for file in _failure.uncompiled_files(error) if self.reads is not None else ():
            with contextlib.suppress(Exception):
                self.on_event("exec", (compile("", file, "exec"),))
        self.on_exception(error)
        return record

    def write_test(self, test: str, outcome: str, **fields: Any) -> None:
        self.write("test", time=time.time(), id=test, outcome=outcome, **fields)

    def watch_reads(self) -> _reads.Reads:
        self.reads = _reads.Reads(self.folder, self._write, self.sources)
        install_audit_hook()
        _listen_to_clients()
        return self.reads

    def on_event(self, event: str, args: tuple[Any, ...]) -> None:
        """Dispatch an audit event about a file or a download."""
        if self.reads is None:
            return
        if event == "http.client.send":
            self._downloads.on_send(*args)
            return
        path: Any = args[_HUB_EVENTS[event]] if event in _HUB_EVENTS else None
        if (
            _reads.is_path(path)
            and _hub.may_be_hub_path(os.fsdecode(path))
            and self._hub.on_path(_reads.absolute(path))
        ):
            return
        if event == "os.mkdir" and _reads.is_path(path):
            self._downloads.on_mkdir(_reads.absolute(path))
        elif event in _reads.EVENTS:
            self.reads.on_event(event, args)

    def on_response(self, *response: Any) -> None:
        if self.reads is not None:
            self._downloads.on_response(*response)

    def _write(self, event: str, **fields: Any) -> None:
        """A forked child replaces `write`, so it is looked up each time."""
        self.write(event, **fields)

    def watch_handlers(self) -> Caught:
        self.caught = Caught(self.sources, self.describe, self.logged)
        return self.caught


current: Monitor | None = None
_listening = False


def set_current(monitor: Monitor | None) -> Monitor | None:
    """Set the current monitor, and return the previous one."""
    global current
    previous, current = current, monitor
    return previous


def install_audit_hook() -> None:
    global _listening  # noqa: PLW0603
    if not _listening:  # an audit hook cannot be removed
        _listening = True
        sys.addaudithook(_audit)


@functools.lru_cache(maxsize=None)
def _listen_to_clients() -> None:
    def on_response(*response: Any) -> None:
        if current is not None:
            current.on_response(*response)

    _clients.listen(on_response)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _AUDITED_EVENTS or current is None:
        return
    # Fast path: a loop over a dataset gets here for each file.
    if event == "open" and current.reads is not None and current.reads.is_full:
        path = args[0]
        is_data = type(path) is str and not path.endswith(_lists.CONFIG_ENDINGS) and not _hub.may_be_hub_path(path)
        if is_data and not args[2] & _reads.WRITES:
            return
    with contextlib.suppress(Exception):  # an error must not reach the user's code
        if event == "socket.connect":
            current.on_connect()
        elif event == "ctypes.dlsym":
            if current.observer.on_symbol_lookup(args[1]):
                current.observe()
            current.on_library_call()
        elif event == "sys.excepthook":
            current.on_uncaught(args[2].with_traceback(args[3]))
        else:
            current.on_event(event, args)


def register_pytest_plugin() -> None:
    """Make pytest load this package as a plugin, even if it is not installed, in case this process runs pytest."""

    def add(config: Any, _new: bool) -> None:
        with contextlib.suppress(AttributeError, TypeError):
            config.default_plugins += ("reprobox",)

    after_import("_pytest.config", add)
