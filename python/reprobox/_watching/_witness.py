"""What every watched process has, whether it runs the cells or was started by them.

Audit hooks and pytest's plugins are the whole process's, so they report to `current`.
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
_HEARD = _reads.EVENTS | {*_HUB_EVENTS, "http.client.send", "socket.connect", "sys.excepthook", "ctypes.dlsym"}


class Witness:
    """Hears one process, and writes to its journal."""

    def __init__(self, folder: str, write: Callable[..., None], sources: _failure.Sources) -> None:
        self.folder, self.write, self.sources = folder, write, sources
        self.observer = _process.Observer()
        #: What the children are told, as `_children.watch` has it.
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
        #: Told of each connection, of each function that ctypes looks up, and of an exception that nothing caught.
        self.connects: Callable[[], None] = lambda: None
        self.calls_library: Callable[[], None] = lambda: None
        self.uncaught: Callable[[BaseException], None] = lambda _error: None
        #: Called with each exception that `describe` is given. The debugger stops here.
        self.on_exception: Callable[[BaseException], None] = lambda _error: None
        #: Called when a child process ends. Forks inherit it.
        self.on_exit: Callable[[], None] = lambda: None

    def describe(self, error: BaseException) -> _failure.Record:
        """Every failure of every process comes this way, so here is where a debugger stops."""
        record = _failure.raised(error, self.sources, self.words)
        # A module that does not compile never runs, and the bundle needs it all the same.
        for file in _failure.uncompiled_files(error) if self.reads is not None else ():
            with contextlib.suppress(Exception):
                self.heard("exec", (compile("", file, "exec"),))
        self.on_exception(error)
        return record

    def write_test(self, test: str, outcome: str, **fields: Any) -> None:
        self.write("test", time=time.time(), id=test, outcome=outcome, **fields)

    def watch_reads(self) -> _reads.Reads:
        self.reads = _reads.Reads(self.folder, self._write, self.sources)
        listen()
        _listen_to_clients()
        return self.reads

    def heard(self, event: str, args: tuple[Any, ...]) -> None:
        """Pass on an event about what the process brings in."""
        if self.reads is None:
            return
        if event == "http.client.send":
            self._downloads.sends(*args)
            return
        path: Any = args[_HUB_EVENTS[event]] if event in _HUB_EVENTS else None
        if _reads.is_path(path) and _hub.may_hold(os.fsdecode(path)) and self._hub.touches(_reads.absolute(path)):
            return
        if event == "os.mkdir" and _reads.is_path(path):
            self._downloads.makes_folder(_reads.absolute(path))
        elif event in _reads.EVENTS:
            self.reads.heard(event, args)

    def answered(self, *response: Any) -> None:
        if self.reads is not None:
            self._downloads.answered(*response)

    def _write(self, event: str, **fields: Any) -> None:
        """A forked child replaces `write`, so it is looked up each time."""
        self.write(event, **fields)

    def watch_handlers(self) -> Caught:
        self.caught = Caught(self.sources, self.describe, self.logged)
        return self.caught


current: Witness | None = None
_listening = False


def become(witness: Witness | None) -> Witness | None:
    """Make a witness the current one, and return the one that was."""
    global current
    previous, current = current, witness
    return previous


def listen() -> None:
    global _listening  # noqa: PLW0603
    if not _listening:  # an audit hook cannot be removed
        _listening = True
        sys.addaudithook(_audit)


@functools.lru_cache(maxsize=None)
def _listen_to_clients() -> None:
    def answered(*response: Any) -> None:
        if current is not None:
            current.answered(*response)

    _clients.listen(answered)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event not in _HEARD or current is None:
        return
    # A loop over a dataset's files comes this way for each.
    if event == "open" and current.reads is not None and current.reads.is_full:
        path = args[0]
        is_data = type(path) is str and not path.endswith(_lists.CONFIG_ENDINGS) and not _hub.may_hold(path)
        if is_data and not args[2] & _reads.WRITES:
            return
    with contextlib.suppress(Exception):  # it would be raised in the user's code
        if event == "socket.connect":
            current.connects()
        elif event == "ctypes.dlsym":
            if current.observer.looked_up(args[1]):
                current.observe()
            current.calls_library()
        elif event == "sys.excepthook":
            current.uncaught(args[2].with_traceback(args[3]))
        else:
            current.heard(event, args)


def join_pytest() -> None:
    """Have pytest load this package as a plugin, if this process ever runs it, installed or not."""

    def add(config: Any, _new: bool) -> None:
        with contextlib.suppress(AttributeError, TypeError):
            config.default_plugins += ("reprobox",)

    after_import("_pytest.config", add)
