"""The IPython extension: its hooks and its magics. Nothing here raises into a user's cell."""

from __future__ import annotations

import atexit
import os
import re
import shlex
import sys
from types import FrameType
from typing import Any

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
        self.dead = dead
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)
        shell.input_transformers_cleanup.append(_drop_cell_magic)
        shell.register_magic_function(self.magic, "line_cell", "reprobox")
        atexit.register(self._exit)
        self._start()
        if _running_cells():  # loaded at start-up, there is no cell to say it in yet
            self._tell_news()

    def remove(self) -> None:
        self._shell.events.unregister("pre_run_cell", self._before_cell)
        self._shell.events.unregister("post_run_cell", self._after_cell)
        self._shell.input_transformers_cleanup.remove(_drop_cell_magic)
        for table in self._shell.magics_manager.magics.values():
            table.pop("reprobox", None)
        atexit.unregister(self._exit)
        self._stop()

    def magic(self, line: str, cell: str | None = None) -> None:
        """Bundle a failure, for someone else to replay.

        %reprobox [flags]     bundle the last failure; after a kernel's death, that one
        %%reprobox [flags]    run this cell, and bundle it if it fails

        The flags are those of `reprobox capture`, such as `-o FILE` and `--include PATH`.
        `%reprobox --help` lists them.
        """
        if cell is not None:  # under another cell magic; at the top of a cell, the hooks handle it
            _say("%%reprobox must be the first line of its cell, so this one runs without it.")
            self._shell.ex(self._shell.transform_cell(cell))
            return
        if self._recorder is None:
            self._start()
            self._tell_news()
        self._bundle(line)

    def _start(self) -> None:
        running = _running_cells()
        try:
            self._recorder = Recorder(self._shell, running[-1].f_locals["result"] if running else None)
            dead = self._recorder.slot.succeed()
        except Exception as error:
            self._stop()
            self._news = f"the journal could not start ({error}). Cells run as usual. REPROBOX_HOME moves its folder."
            return
        if dead:
            self.dead = dead
            self._news = "this notebook's last kernel died. Run %reprobox to bundle that failure."

    def _exit(self) -> None:
        if self._recorder is not None and os.getpid() == self._pid and self._recorder.journal.cell > 1:
            from .. import _binary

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
        if info.store_history:
            self._tell_news()
        try:
            if self._recorder is not None:
                self._recorder.before_cell(info, nested=len(_running_cells()) > 1)
        except Exception as error:
            self._give_up(error)

    def _after_cell(self, result: Any) -> None:
        try:
            failed = self._recorder is not None and self._recorder.after_cell(result)
        except Exception as error:
            self._give_up(error)
            return
        marked = _CELL_MAGIC.match(result.info.raw_cell) if failed else None
        if marked:
            self._bundle(self._shell.var_expand(marked[1]), this_kernel=True)

    def _bundle(self, line: str, this_kernel: bool = False) -> None:
        from .. import _binary

        recorder = self._recorder
        if recorder is None:
            return
        try:
            flags = _split(line)
            # After a restart, a NameError comes of the lost variables and is not the bug.
            newer = this_kernel or recorder.last_failure not in ("", "NameError")
            if self.dead and ("--last" in flags or not newer):
                flags = ["--journal", self.dead, *(flag for flag in flags if flag != "--last")]
            elif "--last" not in flags:
                recorder.journal.observe(thorough=True)
                kept = re.findall(r"(?:^|\n)--?keep[=\n](.*)", "\n".join(flags))
                if kept:
                    from .._describing import _keep

                    _keep.save(kept, self._shell.user_ns, recorder.slot.folder)
                flags = ["--journal", recorder.slot.folder, *flags]
            shown = _binary.capture(flags)
        except Exception as error:
            _say(str(error))
            return
        if "html" in shown and hasattr(self._shell, "kernel"):
            self._shell.display_pub.publish({"text/plain": shown["text"], "text/html": shown["html"]})
        else:
            print(shown["text"], end="")
        print(shown.get("after", ""), end="", flush=True)
        if "confirm" in shown:
            _post(shown["confirm"])


def _post(arguments: list[str]) -> None:
    from .. import _binary

    try:
        agreed = input("Post it? [y/N] ").strip().lower() in ("y", "yes")
    except Exception:  # a front end that cannot ask
        agreed = False
    try:
        print(_binary.run(arguments) if agreed else "Nothing was posted. --yes posts without asking.")
    except Exception as error:
        _say(str(error))


def _say(text: str) -> None:
    print(f"reprobox: {text}", file=sys.stderr)


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = "" if os.name == "nt" else "\\"
    return list(lexer)


def _running_cells() -> list[FrameType]:
    """Return IPython's frames for the cells that are running, innermost first."""
    frames = []
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "run_cell_async" and frame.f_globals["__name__"] == "IPython.core.interactiveshell":
            frames.append(frame)
        frame = frame.f_back
    return frames


def _drop_cell_magic(lines: list[str]) -> list[str]:
    """Remove the %%reprobox line, so that its cell runs, awaits and fails exactly as any other."""
    if not lines or not _CELL_MAGIC.match(lines[0]):
        return lines
    start = next((i for i, line in enumerate(lines) if i and line.strip()), len(lines))
    return lines[start:] or ["\n"]
