"""Manage the journals' folders: which notebook owns each, whether its process is alive, and when to delete it."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import sys
import tempfile
import time
from typing import Callable

from .. import _lists
from ._files import append, open_private

_KEPT_JOURNALS = 20
_KEPT_SECONDS = 14 * 24 * 3600
_STARTING_SECONDS = 60


def home() -> str:
    """Return the folder for state. internal/base/dirs makes the same choice."""
    if os.environ.get("REPROBOX_HOME"):
        return os.path.abspath(os.environ["REPROBOX_HOME"])
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Application Support"}
    base = usual.get(sys.platform, os.environ.get("XDG_STATE_HOME")) or "~/.local/state"
    return os.path.join(os.path.expanduser(base), "reprobox")


class JournalFolder:
    """A journal's folder, locked for as long as this process lives."""

    def __init__(self, owners: list[str]) -> None:
        """Create the folder. `owners` are the identifiers by which a restarted kernel recognizes its notebook."""
        self._root = os.path.join(home(), "journals")
        os.makedirs(home(), 0o700, exist_ok=True)
        os.makedirs(self._root, 0o700, exist_ok=True)
        self.path = tempfile.mkdtemp(prefix=f"{time.time_ns():020d}-", dir=self._root)
        self._lock = open_private(self.path, "lock")
        _try_lock(self._lock)
        if hasattr(os, "register_at_fork"):  # a worker that outlives the kernel must not hold the lock
            os.register_at_fork(after_in_child=self._unlock)
        try:
            self.set_owners(owners)
        except OSError:
            self.remove()
            raise

    def set_owners(self, owners: list[str]) -> None:
        append(self.path, "owners.new", json.dumps(owners).encode())
        os.replace(os.path.join(self.path, "owners.new"), os.path.join(self.path, "owners.json"))

    def remove(self) -> None:
        self._unlock()
        shutil.rmtree(self.path, ignore_errors=True)

    def claim_predecessor(self, owns: Callable[[str, list[str]], bool]) -> str | None:
        """Prune old journals, and return this notebook's last one if its kernel died."""
        mine = []
        for rank, folder in enumerate(self._abandoned()):
            with contextlib.suppress(OSError, ValueError):
                if rank >= _KEPT_JOURNALS or _age(folder) > _KEPT_SECONDS:
                    shutil.rmtree(folder)
                    continue
                with open(os.path.join(folder, "owners.json"), encoding="utf-8") as file:
                    owners = json.load(file)
                if not os.path.exists(os.path.join(folder, "succeeded")) and owns(folder, owners):
                    os.close(open_private(folder, "succeeded"))
                    mine.append((folder, _died(folder)))
        return mine[0][0] if mine and mine[0][1] else None

    def _abandoned(self) -> list[str]:
        """List the journals whose process has exited, newest first."""
        folders = []
        for name in sorted(os.listdir(self._root), reverse=True):
            folder = os.path.join(self._root, name)
            with contextlib.suppress(OSError):
                # The lock is taken before owners.json is written. Until then, the folder is still being set up.
                ready = os.path.exists(os.path.join(folder, "owners.json")) or _age(folder) > _STARTING_SECONDS
                if folder == self.path or not ready:
                    continue
                fd = open_private(folder, "lock")
                if _try_lock(fd):
                    folders.append(folder)
                os.close(fd)
        return folders

    def _unlock(self) -> None:
        if self._lock >= 0:
            os.close(self._lock)
            self._lock = -1


def _age(folder: str) -> float:
    journal = os.path.join(folder, "journal.jsonl")
    return time.time() - os.path.getmtime(journal if os.path.exists(journal) else folder)


def _died(folder: str) -> bool:
    """Return whether a kernel crashed or was killed while busy. One that was killed while idle was just restarted."""
    with open(os.path.join(folder, "journal.jsonl"), "rb") as file:
        events = file.read()
    last = events.rfind(b'\n{"cell":')
    busy = last > events.rfind(b'\n{"end":')
    if busy:
        with contextlib.suppress(ValueError):  # the line may have been cut short
            busy = not only_uses_reprobox(json.loads(events[last + 1 :].partition(b"\n")[0])["cell"]["source"])
    return busy or has_faulted(folder)


def only_uses_reprobox(source: str) -> bool:
    """Return whether a cell only loads or calls reprobox."""
    return "reprobox" in source and all(re.match(_lists.OWN_LINE, line) for line in source.splitlines())


def has_faulted(folder: str) -> bool:
    """Return whether a kernel crashed, rather than being killed, which also happens when a busy one is restarted."""
    return os.path.getsize(os.path.join(folder, "fault.log")) > 0


def _try_lock(fd: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
