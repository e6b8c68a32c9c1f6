"""`pytest --reprobox`: watch the session, and then write a bundle for each test that failed."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any

import pytest

from .. import _binary
from .._watching import _excerpt, _run
from .._watching._journal import Journal
from .._watching._store import Slot
from .._watching._watcher import Watcher

OPTION = "--reprobox"


class Bundles:
    """Does nothing without the option, in xdist's workers, and under `reprobox capture` or a replay."""

    def __init__(self) -> None:
        self._journal: Journal | None = None
        self._cleanup = contextlib.ExitStack()
        self._folder = ""
        self._arguments: list[str] = []
        self._failed: dict[str, None] = {}
        self._said: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> None:
        known = early_config.known_args_namespace
        folder = known.reprobox
        if OPTION in args:  # what follows the bare option is a test's path, not the folder
            at = args.index(OPTION)
            if args[at + 1 : at + 2] == [folder]:
                known.file_or_dir.append(folder)
            args[at], folder = f"{OPTION}={os.curdir}", os.curdir
        if folder is None or _run.current is not None or "PYTEST_XDIST_WORKER" in os.environ:
            return
        self._folder = os.path.abspath(os.path.expanduser(folder))
        if os.path.exists(self._folder) and not os.path.isdir(self._folder):
            raise pytest.UsageError(f"{OPTION}={folder}: that is not a folder")
        early_config.add_cleanup(self._cleanup.close)
        try:
            self._start(early_config)
        except Exception as error:
            self._cleanup.close()
            self._journal = None
            self._said.append(f"the journal could not start ({error}), so there are no bundles")

    def _start(self, config: Any) -> None:
        slot = Slot([])
        self._cleanup.callback(slot.remove)
        self._arguments = [word for word in config.invocation_params.args if word.partition("=")[0] != OPTION]
        journal = self._journal = Journal(slot.folder, {"kind": "command", "name": "pytest"}, {}, {"module": "pytest"})
        self._cleanup.callback(journal.close)
        journal.observe()
        journal.watch_children()
        journal.watch_inputs()
        self._cleanup.callback(Watcher(journal.observe_imports).stop)
        cell = _excerpt.starting_cell({"module": "pytest"})
        journal.begin(cell, cell, "<cell 1>")
        settings = getattr(config, "inipath", None)
        if settings is not None and journal.witness.reads is not None:  # pytest has read it already
            journal.witness.reads.heard("open", (settings, "r", os.O_RDONLY))

    def pytest_collectreport(self, report: Any) -> None:
        self.pytest_runtest_logreport(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._failed[report.nodeid] = None

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any, config: Any) -> None:
        failed = list(self._failed) if self._journal is not None else []
        if failed or self._said:
            terminalreporter.write_sep("=", "reprobox")
        for line in self._said:
            terminalreporter.write_line(line)
        if self._journal is None or not failed:
            return
        self._journal.end(None)
        for test in failed:
            try:
                said = self._bundle(self._journal, test, config, brief=len(failed) > 1)
            except Exception as error:
                said = f"no bundle was made: {error}"
            terminalreporter.write_line(f"{test}: {said}".rstrip())
        if len(failed) > 1:
            terminalreporter.write_line("`reprobox inspect BUNDLE` shows what each holds. Look before you attach one.")

    def _bundle(self, journal: Journal, test: str, config: Any, brief: bool) -> str:
        os.makedirs(self._folder, exist_ok=True)
        flags = ["--journal", journal.folder, f"--test={test}", f"--output={self._folder}"]
        if not brief:
            return _binary.run(["capture", *flags, "--", *self._alone(test, config)])
        said = _binary.run(["capture", "--json", *flags, "--", *self._alone(test, config)])
        captured = json.loads(said)
        return f"{os.path.relpath(captured['path'])} (check: {captured.get('check', {}).get('verdict') or 'not run'})"

    def _alone(self, test: str, config: Any) -> list[str]:
        """Return the session's arguments, with one test in place of its paths."""
        arguments = self._arguments[::-1]
        for path in config.option.file_or_dir:
            if path in arguments:  # the last one, since an option's value may be the same word
                arguments.remove(path)
        in_one_process = ["-n", "0"] if getattr(config.option, "numprocesses", None) else []
        file, separator, rest = test.partition("::")
        from_here = os.path.relpath(
            os.path.join(str(getattr(config, "rootpath", None) or config.rootdir), file),
            str(config.invocation_params.dir),
        )
        return [*reversed(arguments), *in_one_process, from_here + separator + rest]
