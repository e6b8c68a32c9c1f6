"""Give each Python process that the cells start a journal of its own, beside theirs.

A forked child takes over its parent's witness. Any other finds `_sitecustomize.py` in the journal's
folder, which is on its PYTHONPATH. Where a script has replaced PYTHONPATH, reprobox.pth leads there.
"""

from __future__ import annotations

import contextlib
import faulthandler
import json
import os
import sys
from typing import Any, Callable

from .._testing import _unittest
from . import _child, _files, _witness

_HERE = os.path.dirname(os.path.abspath(__file__))
_forks_watched = False


def watch(witness: _witness.Witness, **settings: Any) -> Callable[[], None]:
    """Watch a process's children from now on, and return the function that ends this.

    The settings are those that `_child.Child` reads.
    """
    witness.settings = dict(settings, package_parent=os.path.dirname(os.path.dirname(_HERE)))
    _files.append(witness.folder, "watch.json", json.dumps(witness.settings).encode())
    with open(os.path.join(_HERE, "_sitecustomize.py"), "rb") as source:
        _files.append(witness.folder, "sitecustomize.py", source.read())
    outer = {name: os.environ.get(name) for name in (_child.FOLDER_VARIABLE, _child.PARENT_VARIABLE)}
    _pass_on(witness.folder, "")
    previous = _witness.become(witness)
    _watch_forks()
    _unittest.join()

    def stop() -> None:
        if _witness.current is witness:
            _witness.become(previous)
        others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != witness.folder]
        for name, value in {**outer, "PYTHONPATH": os.pathsep.join(others) or None}.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value

    return stop


def start(folder: str, settings: dict[str, Any]) -> None:
    """Start the journal of a new interpreter. This runs as it starts up, before any of the user's code."""
    command = _command()
    if _installs(command):
        if settings.get("replaying"):
            print("reprobox: pip was not run: a replay installs nothing", file=sys.stderr, flush=True)
            os._exit(0)
        del os.environ[_child.FOLDER_VARIABLE]
        return
    child = _child.spawned(folder, settings, command)
    if settings.get("tracing"):
        from .._shrinking import _trace

        _trace.start(folder, settings["tracing"])
    _pass_on(folder, child.name)
    _watch_forks()
    _unittest.join()


def _pass_on(folder: str, parent: str) -> None:
    entries = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != folder]
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, *entries] if any(entries) else [folder])
    os.environ[_child.FOLDER_VARIABLE], os.environ[_child.PARENT_VARIABLE] = folder, parent


def _watch_forks() -> None:
    global _forks_watched  # noqa: PLW0603
    if hasattr(os, "register_at_fork") and not _forks_watched:
        _forks_watched = True
        os.register_at_fork(after_in_child=_forked)


def _forked() -> None:
    witness = _witness.become(None)  # whatever goes wrong, the copy must not write as its parent
    if witness is None:
        return
    try:
        _child.forked(witness)
    except Exception:
        faulthandler.disable()


def _command() -> list[str]:
    if hasattr(sys, "orig_argv"):
        return list(sys.orig_argv)
    with contextlib.suppress(OSError), open("/proc/self/cmdline", "rb") as file:
        return [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
    return [sys.executable, *sys.argv]


def _installs(command: list[str]) -> bool:
    """Tell pip, whose modules and files are no part of the user's program."""
    words = [word for word in command[1:] if not word.startswith("-")]
    return bool(words) and os.path.basename(words[0]).rstrip("0123456789.") in ("pip", "ensurepip")
