"""Fill a new journal with the cells that ran before it, from what IPython remembers."""

from __future__ import annotations

import linecache
import re
import sys
from typing import Any

from . import _failure
from ._journal import Journal


def backfill(shell: Any, journal: Journal, before: int) -> None:
    """Record the cells with prompts below `before`."""
    history = shell.history_manager
    if history is None:
        return
    cells = list(enumerate(zip(history.input_hist_raw, history.input_hist_parsed)))[1:before]
    if not cells:
        return
    failed_at, error = _last_failure(shell)
    # IPython 9 remembers which cells failed. Before that, only the last failure is known.
    failures = getattr(history, "exceptions", None)
    files = _cell_files()
    journal.note("late", _what_is_unknown(failures is not None))
    for prompt, (source, code) in cells:
        journal.begin(source, code + "\n", files.get(code.strip(), f"<cell {prompt}>"), prompt, late=True)
        if prompt == failed_at:
            journal.end(error)
        elif failures is None:
            journal.end_as("unknown")
        elif prompt not in failures:
            journal.end_as("ok")
        else:
            journal.end_as("interrupted" if failures[prompt].get("ename") == "KeyboardInterrupt" else "failed")


def earlier_stderr(shell: Any) -> str:
    """Return what earlier cells wrote to sys.stderr, which IPython 9 keeps."""
    outputs = getattr(shell.history_manager, "outputs", {}).values()
    streams = (output for cell in outputs for output in cell if output.output_type == "err_stream")
    return "".join("".join(output.bundle["stream"]) for output in streams)


def _what_is_unknown(knows_failures: bool) -> str:
    lost = "native output" if knows_failures else "logs, whether each earlier cell failed"
    return (
        f"reprobox was loaded late, so it does not know the earlier cells' {lost}, or the working folder and "
        "environment variables before they ran. Shapes are as they were when it was loaded."
    )


def _cell_files() -> dict[str, str]:
    entries = [(name, entry) for name, entry in linecache.cache.items() if re.search("ipykernel|ipython-input", name)]
    return {"".join(entry[2]).strip(): _failure.stable_name(name) for name, entry in entries if len(entry) > 2}


def _last_failure(shell: Any) -> tuple[int, BaseException | None]:
    # Typing %reprobox too early puts a UsageError in sys.last_value, but the traceback that is kept
    # for %debug is still the real one. Either starts in the frame that holds the cell's result.
    last = getattr(sys, "last_value", None)
    for traceback in (getattr(last, "__traceback__", None), getattr(shell.InteractiveTB, "tb", None)):
        frame = traceback.tb_frame if traceback else None
        while frame is not None and not hasattr(frame.f_locals.get("result"), "error_in_exec"):
            frame = frame.f_back  # a magic such as %%time showed the error, and its cell succeeded
        result = frame.f_locals["result"] if frame else None
        error = result and (result.error_in_exec or result.error_before_exec or last)
        if error is not None and type(error).__name__ != "UsageError":
            return getattr(result, "execution_count", 0), error
    return 0, None
