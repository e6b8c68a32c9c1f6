"""Stop in pdb at the captured failure, in whichever of the run's processes has it.

schemas/program.schema.json defines `debug`.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
import threading
import traceback
from types import FrameType, TracebackType
from typing import Any, Iterator

_OWN_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_stopping = threading.local()


def after(error: BaseException, folder: str, debug: dict[str, Any]) -> None:
    """Stop in the debugger if an exception, or one of its causes, matches the captured one."""
    for link in _chain(error):
        frames = [frame for frame, _ in traceback.walk_tb(link.__traceback__)]
        if frames and type(link).__name__ == debug.get("type"):
            is_alike = frames[-1].f_code.co_name == debug.get("function")
            with contextlib.suppress(Exception):
                is_alike = is_alike or str(link) == debug.get("message")
            if is_alike:
                _post_mortem(link, folder)
                return


def at_the_end(error: BaseException | None, folder: str, debug: dict[str, Any]) -> None:
    """Stop at whatever has ended the code, unless the debugger has stopped already."""
    if os.path.exists(os.path.join(folder, "mark-stopped")):
        return
    if error is None:
        print("The code finished without failing, so the debugger did not stop.", file=sys.stderr)
    elif isinstance(error, ModuleNotFoundError) and debug.get("type") != "ModuleNotFoundError":
        print(
            f"{error}. If the reporter had that module, reprobox installs it and runs the code again.", file=sys.stderr
        )
    else:
        _post_mortem(error, folder)


def before(folder: str, debug: dict[str, Any]) -> None:
    """Stop before a line runs, for a failure that would leave nothing to inspect afterwards."""

    def on_call(frame: FrameType, _event: str, _arg: Any) -> Any:
        name = frame.f_code.co_filename
        if debug.get("file"):
            return on_line if debug["file"] in (name, os.path.abspath(name)) else None
        is_script = frame.f_globals.get("__name__") == "__main__" and not name.startswith("<")
        return on_line if is_script and "-packages" not in name else None

    def on_line(frame: FrameType, event: str, _arg: Any) -> Any:
        if event != "line" or debug.get("line", frame.f_lineno) != frame.f_lineno:
            return on_line
        sys.settrace(None)
        with _debugger_lock(folder) as is_first:
            debugger = is_first and _debugger()
        if not debugger:
            return None
        debugger.message("Stopped before the code that shows the bug. `s` steps into it, `n` over it, and `q` quits.")
        debugger.set_trace(frame)
        # From Python 3.13 on, set_trace stops at each instruction instead of each line.
        debugger.set_step()
        for each, _ in traceback.walk_stack(frame):
            each.f_trace_opcodes = False
        return debugger.trace_dispatch(frame, event, None)

    threading.settrace(on_call)
    sys.settrace(on_call)


def _chain(error: BaseException | None) -> list[BaseException]:
    """Return an exception and its causes, outermost first."""
    links: list[BaseException] = []
    while error is not None and all(error is not link for link in links):
        links.append(error)
        error = error.__cause__ or error.__context__
    return links


@contextlib.contextmanager
def _debugger_lock(folder: str) -> Iterator[bool]:
    """Yield whether this is the first stop.

    Other ranks wait here, since if they exited, the launcher would kill the rank that is being debugged.
    """
    mark = os.path.join(folder, "mark-stopped")
    with open(os.path.join(folder, "debugger.lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        is_first = not os.path.exists(mark)
        open(mark, "wb").close()
        yield is_first


def _debugger() -> Any:
    from ._stepping import Debugger

    options: dict[str, Any] = {"skip": ["reprobox.*"], "readrc": False}
    with contextlib.suppress(Exception):
        if sys.stdin.isatty() and sys.stdout.isatty():
            return Debugger(**options)
    # pytest and process pools replace a process's streams, and torchrun detaches it from /dev/tty.
    try:
        fd = os.open("/dev/tty", os.O_RDWR)
    except OSError:
        fd = next((fd for fd in (0, 1, 2) if os.isatty(fd)), 2)
    keys, screen = (os.fdopen(os.dup(fd), mode, 1, "utf-8", "replace") for mode in "rw")
    return Debugger(stdin=keys, stdout=screen, **options)


def _post_mortem(error: BaseException, folder: str) -> None:
    if getattr(_stopping, "now", False):  # printing the traceback triggers the exception hooks again
        return
    _stopping.now = True
    try:
        with _debugger_lock(folder) as is_first:
            if is_first:
                _interact(error)
    finally:
        _stopping.now = False


def _interact(error: BaseException) -> None:
    start = _without_own_frames(error.__traceback__)
    debugger = _debugger()
    debugger.message("".join(traceback.format_exception(type(error), error, start)))
    debugger.message("Stopped at the failure. `p NAME` shows a value, `u` goes up, and `q` quits.")
    debugger.reset()
    debugger.interaction(None, start or _at_top_level())
    sys.settrace(None)


def _without_own_frames(link: TracebackType | None) -> TracebackType | None:
    """Copy a traceback without the frames of the runner and of its wrappers around streams and calls."""
    kept = []
    while link is not None:
        if not link.tb_frame.f_code.co_filename.startswith(_OWN_PACKAGE):
            kept.append(link)
        link = link.tb_next
    start = None
    for each in reversed(kept):
        start = TracebackType(start, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return start


def _at_top_level() -> TracebackType:
    """Return a traceback with the cells' namespace, for a failure that happened between their statements."""
    code = compile("__import__('sys')._getframe()", "<between statements>", "eval")
    frame = eval(code, vars(sys.modules["__main__"]))
    return TracebackType(None, frame, frame.f_lasti, frame.f_lineno)
