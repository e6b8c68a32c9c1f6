"""Journal an IPython shell's cells and output."""

from __future__ import annotations

import contextlib
import faulthandler
import os
import re
import sys
import threading
from typing import Any, Callable, Iterator

from . import _history, _streams
from ._journal import Journal, is_failure
from ._native import NativeStderr
from ._notebook import Notebook, place_of_cell
from ._store import JournalFolder
from ._watcher import Watcher

# These magics can show a traceback and then let their cell succeed, as %%time does before IPython 9.
_SWALLOWS = re.compile(r"(?m)(?:^|=)\s*%%?(?:time|capture|run)\b")
# For a cell this short, waiting for native output would double its time. Any output is still logged later.
_BRIEF_SECONDS = 0.003


class Recorder:
    """Records one journal until `close` is called. The extension catches the exceptions that its methods raise."""

    def __init__(self, shell: Any, running: Any) -> None:
        """Start recording. `running` is the result of the cell that is loading the extension, if any."""
        self._shell = shell
        self._in_kernel = hasattr(shell, "kernel")
        self._untaps: list[Callable[[], None]] = []
        self._nested: list[Any] = []
        self._shown: BaseException | None = None
        self._swallows = False
        # The thread of the recorded cell. A kernel's subshells run cells in other threads.
        self._thread = threading.current_thread()
        self._is_muted = False
        self.notebook = Notebook(shell)
        with contextlib.ExitStack() as stack:
            self.journal_folder = JournalFolder(self.notebook.owners)
            stack.callback(self.journal_folder.remove)
            source = {"kind": "kernel", "name": os.path.basename(self.notebook.path), "event_loop": self._in_kernel}
            self.journal = Journal(self.journal_folder.path, source, shell.user_ns)
            stack.callback(self.journal.close)
            self.journal.write("notebook", path=self.notebook.path)
            self._logs = {}
            for name in ("python-stderr", "stdout", "logging"):
                self._logs[name] = _streams.Log(self.journal_folder.path, f"{name}.log")
                stack.callback(self._logs[name].close)
            self.journal.observe()
            _history.backfill(shell, self.journal, (running and running.execution_count) or 1 << 30)
            self._logs["python-stderr"].add(_history.earlier_stderr(shell))
            self._native = NativeStderr(self.journal_folder.path)
            stack.callback(self._native.close)
            self.journal.stderr_size = lambda: self._native.size
            stack.callback(_restore_faulthandler, faulthandler.is_enabled())
            self.journal.catch_faults()
            stack.callback(_streams.LogRecords(self._logs["logging"], self.journal.monitor.logged.recorded).close)
            stack.callback(Watcher(self._native.poll_log, self.journal.observe_imports).stop)
            stack.callback(self._untap)
            if running is not None:
                self._begin(running.info, running.execution_count or 0)
            self.journal.watch_children()
            self.journal.watch_inputs()
            self.close = stack.pop_all().close

    def before_cell(self, info: Any, nested: bool) -> None:
        if (
            self.journal.running
            and self._in_other_thread()
            and threading.current_thread() is not threading.main_thread()
        ):
            return
        if nested and not self._in_other_thread():
            self._nested.append(info)
            if self._swallows:
                code, filename = self._compiled(info)
                self.journal.sources.add(filename, self.journal.cell, code)
        # A front end's own requests, such as a variable viewer's, stay out of a kernel's history.
        elif info.store_history or not self._in_kernel:
            if self.journal.running:
                self._untap()
                self.journal.end_as("unknown")
            counted = hasattr(self._shell.history_manager, "exceptions")  # IPython 9 counts the cell first
            self._begin(info, self._shell.execution_count - counted if info.store_history else 0)

    def after_cell(self, result: Any) -> bool:
        """Record a cell's end, and return whether a recorded cell failed or had to be stopped."""
        if self._in_other_thread():
            return False
        error = result and (result.error_before_exec or result.error_in_exec)
        if self._nested and result is not None and result.info is self._nested[-1]:
            self._nested.pop()
            return False
        if not self.journal.running or (result is not None and not (result.info.raw_cell or "").strip()):
            return False
        self._untap()
        if error is not None or self.journal.seconds() > _BRIEF_SECONDS:
            self._native.settle()
        if result is None:
            self.journal.end_as("unknown")
            return False
        if error is None and self._swallows and getattr(sys, "last_value", None) is not self._shown:
            error = sys.last_value
        self.journal.end(error)
        return is_failure(error) and type(error).__name__ != "UsageError"

    def follow_notebook(self) -> bool:
        """Update the notebook's path, and return whether it has just become known."""
        was_unknown = not self.notebook.path
        if not self.notebook.follow():
            return False
        self.journal_folder.set_owners(self.notebook.owners)
        self.journal.write("notebook", path=self.notebook.path)
        return was_unknown

    @contextlib.contextmanager
    def calling_binary(self) -> Iterator[None]:
        """Keep the binary's output out of the logs, and afterwards remove the real data that was saved for it."""
        self._is_muted = True
        try:
            yield
        finally:
            self._is_muted = False
            self.journal.forget_data()

    def _in_other_thread(self) -> bool:
        return threading.current_thread() is not self._thread

    def _begin(self, info: Any, prompt: int) -> None:
        self._nested, self._shown = [], getattr(sys, "last_value", None)
        self._thread = threading.current_thread()
        self._swallows = _SWALLOWS.search(info.raw_cell) is not None
        self.journal.begin(info.raw_cell, *self._compiled(info), prompt, place=place_of_cell(self._shell))
        # IPython 9 swaps the streams' write methods around each cell, so ours are added and removed inside that swap.
        taps: list[tuple[Any, str, Callable[..., None]]] = [
            (sys.stdout, "write", self._wrote_stdout),
            (self._shell, "run_code", self._statement),
            (self._shell.display_pub, "publish", self._displayed),
            (self._shell.displayhook, "write_format_data", self._displayed),
        ]
        if self._in_kernel or self._native.python_bypasses_relay:
            taps.append((sys.stderr, "write", self._wrote_stderr))
        self._untaps = [_streams.tap(*tap) for tap in taps if hasattr(tap[0], "__dict__")]

    def _compiled(self, info: Any) -> tuple[str, str]:
        """Return a cell's Python code and the file name that its frames will have."""
        try:
            code = getattr(info, "transformed_cell", None) or self._shell.transform_cell(info.raw_cell)
        except Exception:  # IPython is about to report this as the cell's error
            code = info.raw_cell
        return code, self._shell.compile.get_code_name(info.raw_cell, code, 0)

    def _statement(self, *_args: Any, **_kwargs: Any) -> None:
        if not self._nested and not self._in_other_thread():
            self.journal.next_statement()

    def _displayed(self, data: Any, *_args: Any, **_kwargs: Any) -> None:
        if not self._is_muted:
            self._logs["stdout"].add(data["text/plain"] + "\n")

    def _wrote_stdout(self, text: str) -> None:
        if not self._is_muted:
            self._logs["stdout"].add(text)
            self.journal.monitor.logged.wrote(text)

    def _wrote_stderr(self, text: str) -> None:
        # ipykernel's own thread hands native output to sys.stderr, and that is on disk already.
        if not self._is_muted and threading.current_thread() is not getattr(sys.stderr, "watch_fd_thread", None):
            self._logs["python-stderr"].add(text)
            self.journal.monitor.logged.wrote(text)

    def _untap(self) -> None:
        while self._untaps:
            self._untaps.pop()()


def _restore_faulthandler(was_enabled: bool) -> None:
    faulthandler.disable()
    if was_enabled:
        faulthandler.enable(2)
