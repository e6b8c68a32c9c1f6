"""Give each Python process that the cells start a journal of its own, beside theirs.

A forked child takes over its parent's witness. Any other finds `_sitecustomize.py` in the journal's
folder, which is on its PYTHONPATH. Where a script has replaced PYTHONPATH, reprobox.pth leads there.
"""

from __future__ import annotations

import faulthandler
import json
import os
from typing import Any, Callable

from . import _child, _files, _unittest, _witness

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_forks_watched = False


def watch(witness: _witness.Witness, **settings: Any) -> Callable[[], None]:
    """Watch a process's children from now on, and return the function that ends this.

    The settings are those that `_child.Child` reads.
    """
    witness.settings = dict(settings, package_parent=os.path.dirname(_PACKAGE))
    _files.append(witness.folder, "watch.json", json.dumps(witness.settings).encode())
    with open(os.path.join(_PACKAGE, "_sitecustomize.py"), "rb") as source:
        _files.append(witness.folder, "sitecustomize.py", source.read())
    outer = {name: os.environ.get(name) for name in (_child.FOLDER_VARIABLE, _child.PARENT_VARIABLE)}
    previous = _witness.become(witness)
    install_hooks(witness.folder, "")

    def stop() -> None:
        if _witness.current is witness:
            _witness.become(previous)
        others = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry != witness.folder]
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
    _unittest.join()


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
