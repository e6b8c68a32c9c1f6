"""Give each Python process that the cells start its own journal, in the same folder.

A forked child takes over its parent's monitor. A new interpreter imports a copy of `_sitecustomize.py` from the
journal's folder, which is on its PYTHONPATH. If a script has replaced PYTHONPATH, reprobox.pth adds the folder.
"""

from __future__ import annotations

import faulthandler
import json
import os
from typing import Any, Callable

from . import _child, _files, _monitor, _unittest

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_forks_watched = False


def watch(monitor: _monitor.Monitor, **settings: Any) -> Callable[[], None]:
    """Watch a process's children from now on, and return a function that stops watching.

    The settings reach each child, where `_running/_startup.py` applies them.
    """
    monitor.settings = dict(settings, package_parent=os.path.dirname(_PACKAGE))
    _files.append(monitor.folder, "watch.json", json.dumps(monitor.settings).encode())
    with open(os.path.join(_PACKAGE, "_sitecustomize.py"), "rb") as source:
        _files.append(monitor.folder, "sitecustomize.py", source.read())
    outer = {name: os.environ.get(name) for name in (_child.FOLDER_VARIABLE, _child.PARENT_VARIABLE)}
    previous = _monitor.set_current(monitor)
    install_hooks(monitor.folder, "")

    def stop() -> None:
        if _monitor.current is monitor:
            _monitor.set_current(previous)
        others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != monitor.folder]
        for name, value in {**outer, "PYTHONPATH": os.pathsep.join(others) or None}.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    return stop


def install_hooks(folder: str, parent: str) -> None:
    """Watch this process's new interpreters, forks and unittest tests. `parent` is the name of its journal, or ""."""
    entries = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != folder]
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, *entries] if any(entries) else [folder])
    os.environ[_child.FOLDER_VARIABLE], os.environ[_child.PARENT_VARIABLE] = folder, parent
    _watch_forks()
    _unittest.install()


def _watch_forks() -> None:
    global _forks_watched  # noqa: PLW0603
    if hasattr(os, "register_at_fork") and not _forks_watched:
        _forks_watched = True
        os.register_at_fork(after_in_child=_forked)


def _forked() -> None:
    monitor = _monitor.set_current(None)  # even after an error, the fork must not write as its parent
    if monitor is None:
        return
    try:
        _child.forked(monitor)
    except Exception:
        faulthandler.disable()
