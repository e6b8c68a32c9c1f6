"""The IPython extension: its hooks and its magics. Nothing here raises into a user's cell."""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sys
from types import FrameType
from typing import Any

from .. import _binary
from . import _magic, _magic_line, _store
from ._magic import print_message
from ._notebook import Notebook
from ._recorder import Recorder

_CELL_MAGIC = re.compile(r"\s*%%reprobox(?![^\s])([^\n]*)")
_extension: Extension | None = None


def load(shell: Any) -> None:
    global _extension  # noqa: PLW0603
    previous = _extension
    _extension = Extension(shell, previous.dead if previous else None)


def unload(_shell: Any) -> None:
    if _extension is not None:
        _extension.remove()


class Extension:
    """Connects an IPython shell to a recorder and to the reprobox binary."""

    def __init__(self, shell: Any, dead: str | None) -> None:
        self._shell = shell
        self._pid = os.getpid()
        self._recorder: Recorder | None = None
        self._notice = ""
        self._may_run: dict[str, bool] = {}
        self.dead = dead
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.input_transformers_cleanup.append(self._transform)
        shell.register_magic_function(self.magic, "line_cell", "reprobox")
        atexit.register(self._exit)
        self._start()
        if _running_cells():  # when loaded at start-up, there is no cell to print in yet
            self._print_notice()

    def remove(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._shell.input_transformers_cleanup.remove(self._transform)
        for table in self._shell.magics_manager.magics.values():
            table.pop("reprobox", None)
        atexit.unregister(self._exit)
        self._stop()

    def magic(self, line: str, cell: str | None = None, local_ns: dict[str, Any] | None = None) -> None:
        """Bundle a failure, find its cause, and get working again.

        %reprobox [flags]          bundle the newest failure, stopped cell or dead kernel
        %%reprobox [flags]         run this cell, and bundle it if it fails
        %reprobox COMMAND [flags]  run a command such as pin or triage, on the last failure

        `%reprobox --help` lists the flags and the commands.
        """
        if cell is not None:  # under another cell magic; at the top of a cell, the hooks handle it
            print_message("%%reprobox must be the first line of its cell, so it is ignored here.")
            self._shell.ex(self._shell.transform_cell(cell))
            return
        if self._recorder is None:
            self._start()
            self._print_notice()
        self._run(line, local_ns or {})

    # These are the attributes of IPython's `no_var_expand` and `needs_local_scope`. `_magic_line` expands variables.
    vars(magic).update(_ipython_magic_no_var_expand=True, needs_local_scope=True)

    def _start(self) -> None:
        running = _running_cells()
        try:
            self._recorder = Recorder(self._shell, running[-1].f_locals["result"] if running else None)
            self._find_dead_kernel(self._recorder)
        except Exception as error:
            self._stop()
            self._notice = (
                f"the journal could not start ({error}). Cells run as usual.\n"
                "hint: set REPROBOX_HOME to store journals in another folder"
            )

    def _find_dead_kernel(self, recorder: Recorder) -> None:
        dead = recorder.journal_folder.claim_predecessor(recorder.notebook.owns)
        if dead:
            self.dead = dead
            fate = "died" if _store.has_faulted(dead) else "died or was restarted while a cell ran"
            self._notice = f"this notebook's last kernel {fate}. Run %reprobox to bundle that failure."

    def _exit(self) -> None:
        if self._recorder is not None and os.getpid() == self._pid and self._recorder.journal.cell > 1:
            _binary.remember(self._recorder.journal_folder.path)
        self._stop()

    def _stop(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is not None and os.getpid() == self._pid:
            recorder.close()

    def _print_notice(self) -> None:
        if self._notice:
            print_message(self._notice)
            self._notice = ""

    def _stop_after_error(self, error: Exception) -> None:
        self._stop()
        print_message(
            f"the journal has stopped ({error}). Cells run as usual, and %reprobox will use IPython's history."
        )

    def _before_cell(self, info: Any) -> None:
        try:
            if self._recorder is not None and self._recorder.follow_notebook():
                self._find_dead_kernel(self._recorder)
            if info.store_history:
                self._print_notice()
            if self._recorder is not None:
                self._recorder.before_cell(info, nested=self._recorder.journal.running and len(_running_cells()) > 1)
        except Exception as error:
            self._stop_after_error(error)

    def _after_cell(self, result: Any) -> None:
        has_run = all(self._may_run.values())
        self._may_run.clear()
        try:
            failed = self._recorder is not None and self._recorder.after_cell(result)
        except Exception as error:
            self._stop_after_error(error)
            return
        marked = _CELL_MAGIC.match(result.info.raw_cell or "") if result is not None and result.info else None
        if marked and (failed or (has_run and _magic_line.symptom_in(marked[1].split()))):
            self._run(marked[1], {})

    def _run(self, line: str, local_names: dict[str, Any]) -> None:
        recorder = self._recorder
        notebook = recorder.notebook if recorder else Notebook(self._shell)
        kernel = [f"--journal={recorder.journal_folder.path if recorder else ''}", f"--dead={self.dead or ''}"]
        kernel += [f"--python={sys.executable}", f"--folder={notebook.folder}", f"--server={notebook.server}"]
        try:
            words = _magic_line.words(line, {**self._shell.user_ns, **local_names})
            with recorder.calling_binary() if recorder else contextlib.nullcontext():
                _magic.run(self._shell, [*kernel, "--", *words], self._prepare)
        except KeyboardInterrupt:
            print_message("interrupted")
        except Exception as error:
            print_message(str(error))

    def _prepare(self, needs: dict[str, Any]) -> None:
        assert self._recorder is not None
        if "symptom" in needs:
            from ._probe import Probe

            Probe(self._recorder.journal, needs["symptom"], replaying=False).read(self._shell.user_ns)
        self._recorder.journal.prepare_bundle(needs.get("keep", ()), checks=needs["check"])

    def _transform(self, lines: list[str]) -> list[str]:
        """Remove the %%reprobox line, so that its cell runs, awaits and fails exactly as any other."""
        marked = _CELL_MAGIC.match(lines[0]) if lines else None
        if not marked:
            return lines
        if marked[1] not in self._may_run:  # IPython transforms a cell several times
            self._may_run[marked[1]] = _may_run(marked[1], self._shell.user_ns)
        if not self._may_run[marked[1]]:  # the line magic reports the error
            return [f"get_ipython().run_line_magic('reprobox', {marked[1]!r})\n"]
        start = next((i for i, line in enumerate(lines) if i and line.strip()), len(lines))
        return lines[start:] or ["\n"]


def _may_run(line: str, names: dict[str, Any]) -> bool:
    """Return whether a cell magic's arguments are valid. If the binary is missing, the cell still runs."""
    try:
        _binary.find()
    except _binary.CaptureError:
        return True
    try:
        words = _magic_line.words(line, names)
        return not (words and _binary.run(["magic", "--check", "--", *words]))
    except (_binary.CaptureError, OSError, ValueError):
        return False


def _running_cells() -> list[FrameType]:
    """Return IPython's frames for the cells that are running, innermost first."""
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "run_cell_async" and frame.f_globals["__name__"] == "IPython.core.interactiveshell":
            frames.append(frame)
        frame = frame.f_back
    return frames
