"""The IPython extension: its hooks and its magics. Nothing here raises into a user's cell."""

from __future__ import annotations

import atexit
import os
import re
import sys
from types import FrameType
from typing import Any

from .. import _binary
from . import _magic, _store
from ._magic import say as _say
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
    """Connects a shell to a recorder, and to the program that makes bundles."""

    def __init__(self, shell: Any, dead: str | None) -> None:
        self._shell = shell
        self._pid = os.getpid()
        self._recorder: Recorder | None = None
        self._news = ""
        self._may_run: dict[str, bool] = {}
        self.dead = dead
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.input_transformers_cleanup.append(self._transform)
        shell.register_magic_function(self.magic, "line_cell", "reprobox")
        atexit.register(self._exit)
        self._start()
        if _running_cells():  # loaded at start-up, there is no cell to say it in yet
            self._tell_news()

    def remove(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._shell.input_transformers_cleanup.remove(self._transform)
        for table in self._shell.magics_manager.magics.values():
            table.pop("reprobox", None)
        atexit.unregister(self._exit)
        self._stop()

    def magic(self, line: str, cell: str | None = None) -> None:
        """Bundle a failure, for someone else to replay.

        %reprobox [flags]     bundle the newest failure, stopped cell or dead kernel
        %%reprobox [flags]    run this cell, and bundle it if it fails

        The flags are those of `reprobox capture`, such as `-o FILE` and `--include PATH`.
        `%reprobox --help` lists them.
        """
        if cell is not None:  # under another cell magic; at the top of a cell, the hooks handle it
            _say("%%reprobox must be the first line of its cell, so this one runs without it.")
            self._shell.ex(self._shell.transform_cell(cell))
            return
        try:
            help_text = _magic.help_for(line)
        except (_binary.CaptureError, OSError) as error:
            _say(str(error))
            return
        if help_text:
            print(help_text, end="")
            return
        if self._recorder is None:
            self._start()
            self._tell_news()
        self._bundle(line)

    def _start(self) -> None:
        running = _running_cells()
        try:
            self._recorder = Recorder(self._shell, running[-1].f_locals["result"] if running else None)
            self._look_for_death(self._recorder)
        except Exception as error:
            self._stop()
            self._news = f"the journal could not start ({error}). Cells run as usual. REPROBOX_HOME moves its folder."

    def _look_for_death(self, recorder: Recorder) -> None:
        dead = recorder.slot.succeed(recorder.notebook.owns)
        if dead:
            self.dead = dead
            fate = "died" if _store.has_faulted(dead) else "died or was restarted while a cell ran"
            self._news = f"this notebook's last kernel {fate}. Run %reprobox to bundle that failure."

    def _exit(self) -> None:
        if self._recorder is not None and os.getpid() == self._pid and self._recorder.journal.cell > 1:
            _binary.remember(self._recorder.slot.folder)
        self._stop()

    def _stop(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder is not None and os.getpid() == self._pid:
            recorder.close()

    def _tell_news(self) -> None:
        if self._news:
            _say(self._news)
            self._news = ""

    def _give_up(self, error: Exception) -> None:
        self._stop()
        _say(f"the journal has stopped ({error}). Cells run as usual, and %reprobox will use IPython's history.")

    def _before_cell(self, info: Any) -> None:
        try:
            if self._recorder is not None and self._recorder.follow_notebook():
                self._look_for_death(self._recorder)
            if info.store_history:
                self._tell_news()
            if self._recorder is not None:
                self._recorder.before_cell(info, nested=self._recorder.journal.running and len(_running_cells()) > 1)
        except Exception as error:
            self._give_up(error)

    def _after_cell(self, result: Any) -> None:
        has_run = all(self._may_run.values())
        self._may_run.clear()
        try:
            failed = self._recorder is not None and self._recorder.after_cell(result)
        except Exception as error:
            self._give_up(error)
            return
        marked = _CELL_MAGIC.match(result.info.raw_cell or "") if result is not None and result.info else None
        if marked and (failed or (has_run and _magic.symptom_in(marked[1].split()))):
            self._bundle(self._shell.var_expand(_magic.keep_braces(marked[1])))

    def _bundle(self, line: str) -> None:
        recorder = self._recorder
        if recorder is None:
            return
        try:
            flags = _magic.split(line)
            symptom = _magic.symptom_in(flags)
            if symptom:
                from .._probing._probe import Probe

                Probe(recorder.journal, symptom, replaying=False).read(self._shell.user_ns)
            if self.dead and ("--last" in flags or not (recorder.has_failed or symptom)):
                flags = ["--journal", self.dead, *(flag for flag in flags if flag != "--last")]
            elif "--last" not in flags:
                kept = re.findall(r"(?:^|\n)--?keep[=\n](.*)", "\n".join(flags))
                recorder.journal.prepare_bundle(kept, checks="--no-check" not in flags)
                flags = ["--journal", recorder.slot.folder, *flags]
            _magic.capture(self._shell, flags, recorder.notebook.folder)
            if self.dead and self.dead not in flags and not symptom:
                _say("that is the newest failure. For the kernel that died before it, run %reprobox --last")
        except KeyboardInterrupt:
            _say("interrupted")
        except Exception as error:
            _say(str(error))
        finally:
            recorder.journal.forget_data()

    def _transform(self, lines: list[str]) -> list[str]:
        """Remove the %%reprobox line, so that its cell runs, awaits and fails exactly as any other."""
        marked = _CELL_MAGIC.match(lines[0]) if lines else None
        if not marked:
            return [_magic.keep_braces(line) if line.lstrip().startswith("%reprobox ") else line for line in lines]
        if marked[1] not in self._may_run:  # IPython transforms a cell several times
            self._may_run[marked[1]] = _may_run(self._shell.var_expand(_magic.keep_braces(marked[1])))
        if not self._may_run[marked[1]]:  # the line magic says why
            return [f"get_ipython().run_line_magic('reprobox', {marked[1]!r})\n"]
        start = next((i for i, line in enumerate(lines) if i and line.strip()), len(lines))
        return lines[start:] or ["\n"]


def _may_run(line: str) -> bool:
    """Tell whether a cell magic's line is in order. Without the program, the cell still runs."""
    try:
        _binary.find()
    except _binary.CaptureError:
        return True
    try:
        return not _magic.help_for(line)
    except (_binary.CaptureError, OSError):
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
