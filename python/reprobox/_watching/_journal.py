"""Write the journal: one JSON line per event, written before the code that it describes runs.

schemas/journal-event.schema.json defines the lines.
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
import re
import threading
import time
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, NoReturn

from .. import _lists
from .._describing import _shapes
from .._synthetic import _random
from . import _children, _failure, _files, _process
from ._monitor import Monitor

if TYPE_CHECKING:
    from ._inputs import Inputs

# Past the first size the journal leaves out shapes; at the second it stops.
_LEAN_BYTES = 32 << 20
_MAX_BYTES = 64 << 20
_MAX_NAMES = 1000
_TIMED_BODY = re.compile(r"(?:\s*%%reprobox.*)?\s*%%time.*\n+((?s:.*))")
_WORD = re.compile(r"[^\W\d]\w*")


class JournalFull(Exception):
    """The session has outgrown the journal."""


def is_failure(error: BaseException | None) -> bool:
    """Return whether an exception is a failure. sys.exit(0) ends a cell or a script successfully."""
    return error is not None and not (isinstance(error, SystemExit) and not error.code)


class Journal:
    """The record of one process's cells."""

    def __init__(
        self,
        folder: str,
        source: Mapping[str, Any],
        namespace: Mapping[str, Any] | None,
        main: Mapping[str, str] | None = None,
        hash_seed: int = 0,
    ) -> None:
        """Start a journal. Without a namespace it records how cells end, but no shapes.

        `main` names the script or the module that the only cell starts, if there is one.
        """
        self.folder = folder
        self.sources = _failure.Sources()
        self.cell = 0
        self.running = False
        self._namespace = namespace
        self._words: dict[str, None] = {}
        self._mentioned: list[str] = []
        self._known: dict[str, _shapes.Shape] = {}
        self.monitor = Monitor(folder, self.write, self.sources)
        self.monitor.words = None if namespace is None else self._words
        self.monitor.on_library_call = self._observe_libraries
        self.monitor.observe = self._observe_if_free
        self._observer = self.monitor.observer
        self._unwatch: Callable[[], None] = lambda: None
        self._observing = threading.Lock()
        #: Returns the size of stderr.log. A kernel replaces it, since it knows the size without a system call.
        self.stderr_size: Callable[[], int] = self._stderr_size
        self._started = 0.0
        self._size = 0
        self._pid = os.getpid()
        self._fault_fd: int | None = None
        self._real_exit = os._exit
        self._fd = _files.open_private(folder, "journal.jsonl")
        facts = _process.at_start()
        if main:
            facts["main"] = dict(main)
        if hash_seed:
            facts["hash_seed"] = hash_seed
        self.write("start", version=_files.VERSION, time=time.time(), source=dict(source), **facts)
        self._inputs: Inputs | None = None

    def watch_children(self, **settings: Any) -> None:
        """From now on, give each Python process that this one starts a journal too."""
        self._unwatch = _children.watch(self.monitor, capturing=self._namespace is not None, **settings)

    def watch_inputs(self, of_script: bool = False) -> None:
        """From now on, record the external data that the cells or their script read, and the random state."""
        from ._inputs import Inputs  # a replay needs neither this nor the profiler that it imports

        if of_script:
            from ._script_inputs import ScriptInputs

            self._inputs = ScriptInputs(self.write)
        else:
            self._inputs = Inputs({} if self._namespace is None else self._namespace, self._words, self.write)
        self.monitor.watch_reads().listener = self._inputs.opens
        self.monitor.on_connect = self._inputs.on_connect
        _random.record(self.write)

    def next_statement(self) -> None:
        """Note that one of the running cell's top-level statements is about to run."""
        if self._inputs is not None and self._size < _LEAN_BYTES:
            self._inputs.next_statement()
            if self.monitor.reads is not None:
                self.monitor.reads.is_full = False

    def catch_faults(self, hang_seconds: float = 0) -> None:
        """Write Python's stacks on a fatal signal. With `hang_seconds`, also write them and exit after that time."""
        fd = self._fault_fd = _files.open_private(self.folder, "fault.log")
        faulthandler.enable(fd, all_threads=True)
        if hang_seconds:
            faulthandler.dump_traceback_later(hang_seconds, file=fd, exit=True)

        # os._exit leaves no trace, and would otherwise look like the out-of-memory killer.
        def _exit(status: int) -> NoReturn:
            if self.running and os.getpid() == self._pid and type(status) is int:
                with contextlib.suppress(Exception):
                    os.write(fd, b"os._exit(%d)\n" % status)
                    faulthandler.dump_traceback(fd, all_threads=True)
            self._real_exit(status)

        os._exit = _exit

    def close(self) -> None:
        fd, self._fd = self._fd, -1  # an import hook may still try to write
        os.close(fd)
        self.running = False
        self._unwatch()
        if self._fault_fd is not None:
            os._exit = self._real_exit
            os.close(self._fault_fd)
            self._fault_fd = None

    def write(self, event: str, **fields: Any) -> None:
        """Append one event in one write, which outlives the process without an fsync."""
        if os.getpid() != self._pid:  # a forked worker shares the descriptor, not the session
            return
        line = _files.event_line(event, fields)
        self._size += len(line)
        if self._size > _MAX_BYTES:
            raise JournalFull(f"it reached its limit of {_MAX_BYTES >> 20} MiB")
        _files.write_all(self._fd, line)

    def note(self, kind: str, text: str) -> None:
        """Record something that the reader of a result should know about the current cell."""
        self.write("note", kind=kind, cell=self.cell, text=text)

    def begin(
        self,
        source: str,
        code: str,
        filename: str,
        prompt: int = 0,
        words: Iterable[str] = (),
        late: bool = False,
        place: Mapping[str, Any] | None = None,
    ) -> None:
        """Record a cell that is about to run, with the shapes of the variables that it or `words` mentions.

        `place` has the front end's information about the cell's position in its notebook.
        """
        self.cell += 1
        self.running = True
        self.sources.add(filename, self.cell, code)
        timed = _TIMED_BODY.match(source)
        for name in _lists.TIMED_FILES:
            self.sources.add(name, self.cell, timed[1] if timed else "")
        mentioned = dict.fromkeys([*_WORD.findall(source), *words])
        self._mentioned = list(mentioned)
        self._words.update(mentioned)
        self.write(
            "cell",
            number=self.cell,
            prompt=prompt,
            source=source,
            code=code,
            file=_failure.stable_name(filename),
            stderr_offset=self.stderr_size(),
            time=0 if late else time.time(),
            **(place or {}),
            **self._changed(self._mentioned),
        )
        if self._inputs is not None:
            self._inputs.begin(code, self._mentioned)
        if self.monitor.reads is not None:
            self.monitor.reads.begin()
        if self.monitor.caught is not None:
            self.monitor.caught.forget()
        self.monitor.logged.forget()
        self._started = time.monotonic()

    def seconds(self) -> float:
        """Return how long the running cell has taken."""
        return time.monotonic() - self._started

    def end(self, error: BaseException | None) -> None:
        """Record how the running cell ended, and what it changed."""
        seconds = self.seconds()
        fields: dict[str, Any] = {"seconds": round(seconds, 4), "ended": time.time()}
        if self._inputs is not None:
            self._inputs.end(error)
        self.observe(thorough=error is not None or seconds > 0.2, quick=seconds < 0.02)
        if error is None or not is_failure(error):
            self.end_as("ok", **fields, **self._changed(self._mentioned))
        elif isinstance(error, KeyboardInterrupt):
            fields["stopped"] = _failure.raised(error, self.sources, None)["failure"]
            self.end_as("interrupted", **fields, **self._changed(self._mentioned))
        else:
            # Functions write globals that the cell does not name, so look at every name so far.
            fields.update(self._changed([*self._mentioned, *reversed(list(self._words))]))
            if self._size >= _LEAN_BYTES:
                self.monitor.words = None
            fields.update(self.monitor.describe(error))
            del fields["time"]
            caught = self.monitor.caught and isinstance(error, SystemExit) and self.monitor.caught.reason_for(error)
            if caught:
                fields["caught"] = caught
            self.end_as("failed", **fields)

    def prepare_bundle(self, keep: Iterable[str] = (), checks: bool = True) -> None:
        """Do what is too slow to do as cells run, now that a bundle is to be made."""
        from .._describing import _keep

        self.observe(thorough=True)
        namespace = self._namespace or {}
        if keep:
            _keep.save(list(keep), namespace, self.folder)
        if self._inputs is None:
            return
        with contextlib.suppress(OSError, JournalFull):  # the bundle then only has less detail
            self._inputs.results.describe_thoroughly(self.folder)
            tried = self._inputs.results.keep_candidates() if checks else []
            if tried:
                _keep.save(tried, namespace, self.folder, into="tried")

    def forget_data(self) -> None:
        """Remove the real data that `prepare_bundle` has put beside the journal."""
        import shutil

        for name in ("keep", "tried"):
            shutil.rmtree(os.path.join(self.folder, name), ignore_errors=True)
        with contextlib.suppress(OSError):
            os.remove(os.path.join(self.folder, "strings.txt"))

    def end_as(self, outcome: str, **fields: Any) -> None:
        """Close the running cell with an outcome that the caller knows."""
        self.running = False
        self.write("end", number=self.cell, outcome=outcome, **fields)

    def observe_imports(self) -> None:
        """Record new imports and libraries in the middle of a cell, since a crash would lose them."""
        if self.running and self._observer.has_changes():
            self.observe(thorough=True)

    def _observe_if_free(self) -> None:
        """Observe unless that is already in progress. Observing can make a framework log, which would deadlock here."""
        if not self._observing.locked():
            self.observe(thorough=True)

    def _observe_libraries(self) -> None:
        """Record new libraries now, since the next call may crash before the watcher polls again."""
        if self.running and not self._observing.locked() and self._observer.has_new_libraries():
            self.observe(thorough=True)

    def observe(self, thorough: bool = False, quick: bool = False) -> None:
        """Record what the process has loaded since the last call. A `quick` cell cannot have installed anything."""
        if quick and not thorough and self._observer.seems_unchanged():
            return
        if os.getpid() != self._pid:  # the lock may have been held at the fork
            return
        # A deleted working folder makes relative paths unreadable; the cell's record matters more.
        with self._observing, contextlib.suppress(FileNotFoundError):
            changes = self._observer.changes(thorough)
            if changes:
                self.write("process", **changes)

    def _stderr_size(self) -> int:
        try:
            return os.path.getsize(os.path.join(self.folder, "stderr.log"))
        except OSError:
            return 0

    def _changed(self, names: Iterable[str]) -> dict[str, Any]:
        if self._namespace is None or self._size > _LEAN_BYTES:
            return {}
        values = self._namespace
        held = [name for name in dict.fromkeys(names) if name in values or name in self._known]
        held = [name for name in held if name not in ("In", "Out", "exit", "quit")][:_MAX_NAMES]
        now = {shape["name"]: shape for shape in _shapes.describe_all(values, held, self._words)}
        changed = [shape for name, shape in now.items() if self._known.get(name) != shape]
        gone = [name for name in held if name not in now and self._known.pop(name, {})]
        self._known.update(now)
        return {key: value for key, value in (("variables", changed), ("gone", gone)) if value}
