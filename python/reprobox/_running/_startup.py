"""Set up a new Python interpreter that the cells have started: begin its journal, and apply the run's settings.

`_sitecustomize.py` calls `start` before any of the user's code runs.
"""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import os
import sys
import time
from typing import Any

from .._watching import _child, _children, _failure, _monitor, _run
from .._watching._watcher import Watcher
from . import _offline

# A child writes its stacks this many seconds before the time limit ends the main process.
_HEAD_START = 0.1


def start(folder: str, settings: dict[str, Any]) -> None:
    """Watch this interpreter, with the settings that its parent passed to `_children.watch`. pip is not watched."""
    command = _command()
    if _installs(command):
        if settings.get("replaying"):
            print("reprobox: pip was not run: a replay installs nothing", file=sys.stderr, flush=True)
            os._exit(0)
        del os.environ[_child.FOLDER_VARIABLE]
        return
    monitor = _monitor.Monitor(folder, lambda *_args, **_fields: None, _failure.Sources())
    monitor.settings = settings
    child = _child.Child(monitor, {"parent": os.environ.get(_child.PARENT_VARIABLE, ""), "command": command})
    _apply_settings(child, folder, settings)
    atexit.register(child.end)
    if settings.get("tracing"):
        from .._shrinking import _trace

        _trace.start(folder, settings["tracing"])
    _children.install_hooks(folder, child.name)


def _apply_settings(child: _child.Child, folder: str, settings: dict[str, Any]) -> None:
    monitor = child.monitor
    if settings.get("deadline"):
        seconds = max(0.01, settings["deadline"] - _HEAD_START - time.time())
        faulthandler.dump_traceback_later(seconds, file=child.fault_fd, exit=True)
    if settings.get("capturing"):
        monitor.words = ()
        monitor.watch_reads()
        Watcher(child.observe_imports)
    if settings.get("under_runner"):
        _run.current = _run.Run(None)
    if settings.get("system"):
        from ._system import imitate

        imitate(settings["system"])
    if settings.get("offline"):
        _offline.start()
    if settings.get("deprecations"):
        from . import _deprecations

        _deprecations.start()
    at = sum(bool(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != folder)
    sys.path[at:at] = settings.get("import_paths", ())
    _monitor.register_pytest_plugin()
    if settings.get("counting"):
        from .._counting._counter import Counter

        counter = Counter(folder, settings["counting"], child.observe_imports)
        monitor.on_exit = counter.end
        counter.start()
    if settings.get("debug"):
        from . import _debugger

        monitor.on_exception = lambda error: _debugger.after(error, folder, settings["debug"])
        if settings["debug"].get("before"):
            _debugger.before(folder, settings["debug"])


def _command() -> list[str]:
    if hasattr(sys, "orig_argv"):
        return list(sys.orig_argv)
    with contextlib.suppress(OSError), open("/proc/self/cmdline", "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
    return [sys.executable, *sys.argv]


def _installs(command: list[str]) -> bool:
    """Return whether a command runs pip, whose modules and files are not part of the user's program."""
    words = [word for word in command[1:] if not word.startswith("-")]
    return bool(words) and os.path.basename(words[0]).rstrip("0123456789.") in ("pip", "ensurepip")
