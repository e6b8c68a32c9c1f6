"""`with reprobox.capture():`, for Python that runs with no notebook and no command line."""

from __future__ import annotations

import contextlib
import faulthandler
import json
import linecache
import os
import pathlib
import sys
import tempfile
from types import FrameType, TracebackType
from typing import Any, Iterable, Union

from .. import _binary
from . import _excerpt, _magic_line, _run, _streams
from ._journal import Journal, is_failure
from ._store import JournalFolder

Path = Union[str, "os.PathLike[str]"]

# Maps the file and line of each block that has a symptom to its number.
_numbers: dict[tuple[str, int], int] = {}
# The blocks whose symptom has been reported. Otherwise a block in a loop would make a bundle on each iteration.
_reported: set[int] = set()


class Capture:
    """Bundles an exception raised in the block, or else the block's symptom. The exception propagates unchanged."""

    def __init__(
        self,
        output: Path | None,
        source: str | None,
        include: Iterable[Path] | Path,
        flags: list[str],
    ) -> None:
        #: The bundle's file, once there is one.
        self.path: str | None = None
        self._output = output
        self._source = source
        paths = [include] if isinstance(include, (str, os.PathLike)) else include
        self._flags = [f"--include={os.fspath(path)}" for path in paths] + flags
        self._symptom = _magic_line.symptom_in(flags)
        self._number = 0
        self._journal: Journal | None = None
        self._excerpt: _excerpt.Excerpt | None = None
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> Capture:
        frame = sys._getframe(1)
        if self._symptom:
            self._number = _numbers.setdefault((frame.f_code.co_filename, frame.f_lineno), len(_numbers) + 1)
        if _run.current is not None:
            _run.current.block_began(self._number)
        elif self._number not in _reported:
            try:
                self._start(frame)
            except Exception as error:
                self._cleanup.close()
                self._journal = None
                _print_message(f"the journal could not start ({error}). The block runs as usual.")
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        failed = error is not None and is_failure(error) and not isinstance(error, KeyboardInterrupt)
        if _run.current is not None and failed:
            _run.current.end_replay(error)
        frame = sys._getframe(1)
        names = {**frame.f_globals, **frame.f_locals} if self._symptom else {}
        if _run.current is not None and self._symptom and error is None:
            _run.current.block_succeeded(self._number, names)
        with self._cleanup:
            try:
                if self._journal is not None and failed:
                    self._bundle(self._journal, error)
                elif self._journal is not None and error is None and self._shows_symptom(self._journal, names):
                    _reported.add(self._number)
                    self._bundle(self._journal, None)
            except Exception as problem:
                _print_message(f"no bundle was made: {problem}")

    def _shows_symptom(self, journal: Journal, names: dict[str, Any]) -> bool:
        if not self._symptom:
            return False
        from ._probe import Probe

        shows = Probe(journal, {**self._symptom, "block": self._number}, replaying=False).read(names)
        if self._symptom["kind"] == "warning":
            printed = pathlib.Path(journal.folder, "python-stderr.log").read_text("utf-8", "replace")
            return " ".join(self._symptom["subject"].lower().split()) in " ".join(printed.lower().split())
        return shows

    def _start(self, frame: FrameType) -> None:
        journal_folder = JournalFolder([])
        self._cleanup.callback(journal_folder.remove)
        main = _excerpt.find_main() if self._source is None and os.path.isfile(frame.f_code.co_filename) else None
        name = os.path.basename(sys.argv[0]) if main else ""
        journal = self._journal = Journal(journal_folder.path, {"kind": "block", "name": name}, frame.f_locals, main)
        self._cleanup.callback(journal.close)
        # Descriptor 2 is left alone: in a database, it is the server's log.
        for stream, log_name in ((sys.stderr, "python-stderr.log"), (sys.stdout, "stdout.log")):
            log = _streams.Log(journal_folder.path, log_name)
            self._cleanup.callback(log.close)
            if hasattr(stream, "__dict__"):
                self._cleanup.callback(_streams.tap(stream, "write", log.add))
        records = _streams.Log(journal_folder.path, "logging.log")
        self._cleanup.callback(records.close)
        self._cleanup.callback(_streams.LogRecords(records).close)
        if not faulthandler.is_enabled():
            self._cleanup.callback(faulthandler.disable)
            journal.catch_faults()
        journal.observe()
        journal.watch_children()
        journal.watch_inputs()
        if main:
            cell = _excerpt.starting_cell(main)
            journal.begin(cell, cell, "<cell 1>", words=frame.f_code.co_names + frame.f_code.co_varnames)
            return
        source = self._source or "".join(linecache.getlines(frame.f_code.co_filename))
        excerpt = self._excerpt = _excerpt.Excerpt(source, frame)
        journal.begin(source, excerpt.code, "<cell 1>")
        for kind, text in excerpt.notes:
            journal.note(kind, text)

    def _bundle(self, journal: Journal, error: BaseException | None) -> None:
        if self._excerpt is not None and error is not None:
            self._excerpt.register(journal.sources, error)
        journal.end(error)
        journal.prepare_bundle(checks=False)
        # An embedded interpreter's working folder is its host's, such as a database's data folder.
        output = self._output or (os.curdir if self._excerpt is None else tempfile.gettempdir())
        flags = ["--display", "--journal", journal.folder, f"--output={os.fspath(output)}", *self._flags]
        shown = json.loads(_binary.run(["capture", *flags]))
        self.path = shown["path"]
        _print_message(shown["text"].rstrip())


def _print_message(text: str) -> None:
    with contextlib.suppress(Exception):  # a host may have no stderr
        print(f"reprobox: {text}", file=sys.stderr)
