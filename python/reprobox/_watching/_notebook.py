"""Find out which notebook a kernel serves, and whether a dead kernel's journal belongs to the same notebook."""

from __future__ import annotations

import contextlib
import json
import os
import re
from typing import Any

from .. import _binary
from ._store import only_uses_reprobox


class Notebook:
    """A kernel's notebook. The path is empty if the front end has not provided it."""

    def __init__(self, shell: Any) -> None:
        self.path = self._connection = ""
        #: The file in which the kernel's Jupyter server describes itself, if there is one.
        self.server = ""
        self._names = shell.user_ns
        self._folder = str(getattr(shell, "starting_dir", "") or os.getcwd())
        self._in_kernel = hasattr(shell, "kernel")
        if self._in_kernel:
            self._connection = getattr(shell.kernel.parent, "connection_file", "")
            self.server = _server_beside(self._connection)
            self.path = self._ask_server() or self._initial_path()
        self._inode = _inode(self.path)

    def follow(self) -> bool:
        """Update the path, and return whether it changed.

        It may be renamed, and VS Code provides it only after start-up.
        """
        path = self.path
        if not path:
            self.path = self._initial_path() if self._in_kernel else ""
        elif _inode(path) != self._inode:
            self.path = self._ask_server() or self._find_by_inode() or path
        else:
            return False
        inode, self._inode = self._inode, _inode(self.path)
        return (self.path, self._inode) != (path, inode)

    def _initial_path(self) -> str:
        """Return the path as it was when the kernel started."""
        path = str(self._names.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
        # Some servers give the path from their root. A kernel starts in its notebook's folder.
        return path if os.path.isabs(path) or not path else os.path.join(self._folder, os.path.basename(path))

    def _ask_server(self) -> str:
        kernel = re.fullmatch(r"kernel-(.+)\.json", os.path.basename(self._connection))
        if self.server and kernel:
            with contextlib.suppress(_binary.CaptureError, OSError, ValueError):
                return str(json.loads(_binary.run(["notebook-path", self.server, kernel[1]])))
        return ""

    def _find_by_inode(self) -> str:
        with contextlib.suppress(OSError):
            for name in os.listdir(self.folder) if self._inode else ():
                if name.endswith(".ipynb") and _inode(os.path.join(self.folder, name)) == self._inode:
                    return os.path.join(self.folder, name)
        return ""

    @property
    def folder(self) -> str:
        """The folder against which the front end resolves relative links."""
        return os.path.dirname(self.path) or self._folder

    @property
    def owners(self) -> list[str]:
        """The identifiers of this notebook that stay the same when the kernel restarts."""
        if not self._in_kernel:
            return [f"terminal:{os.getcwd()}"]
        names = {"kernel": self._connection, "notebook": self.path, "inode": self._inode}
        return [f"{kind}:{name}" for kind, name in names.items() if name]

    def owns(self, folder: str, owners: list[str]) -> bool:
        """Return whether the journal in a folder, which has these owners, is this notebook's."""
        theirs = dict(owner.split(":", 1) for owner in owners)
        if any(owner in owners for owner in self.owners if owner.startswith(("kernel:", "terminal:"))):
            return True
        if not self.path or "notebook" not in theirs:
            return False
        sources, last_run = _ran(folder)
        # Jupyter keeps a kernel's file for as long as its notebook is open.
        is_open_elsewhere = "__vsc_ipynb_file__" not in self._names and os.path.isfile(theirs.get("kernel", ""))
        if theirs["notebook"] != self.path:  # it may have been renamed, or this may be a copy with the same cells
            is_same_file = theirs["inode"] == self._inode if "inode" in theirs else not is_open_elsewhere
            return is_same_file and _has_cells(self.path, sources) and not _has_cells(theirs["notebook"], sources)
        if not os.path.isfile(self.path) or _has_cells(self.path, sources):
            return True
        return os.path.getmtime(self.path) < last_run and not is_open_elsewhere  # the name may have been reused


def _server_beside(connection: str) -> str:
    for kind in ("jpserver", "nbserver"):
        file = os.path.join(os.path.dirname(connection), f"{kind}-{os.environ.get('JPY_PARENT_PID')}.json")
        if os.path.isfile(file):
            return file
    return ""


def _inode(path: str) -> str:
    """Return a file's inode, which survives a rename and Jupyter's saves, and differs for a copy."""
    try:
        return str(os.stat(path).st_ino)
    except (OSError, ValueError):
        return ""


def place_of_cell(shell: Any) -> dict[str, Any]:
    """Return the running cell's id, and those of the cells that were deleted since the last one ran."""
    metadata = (getattr(shell, "parent_header", None) or {}).get("metadata") or {}
    place = {
        "id": str(metadata.get("cellId") or ""),
        "deleted": [str(each) for each in metadata.get("deletedCells") or ()],
    }
    return {key: value for key, value in place.items() if value}


def _ran(folder: str) -> tuple[list[str], float]:
    """Return the sources of a journal's cells, and when the last one began."""
    with open(os.path.join(folder, "journal.jsonl"), "rb") as file:
        cells = [json.loads(line)["cell"] for line in file if line.startswith(b'{"cell":') and line.endswith(b"\n")]
    sources = [cell["source"].strip() for cell in cells if not only_uses_reprobox(cell["source"])]
    return sources, cells[-1].get("time", 0) if cells else 0


def _has_cells(path: str, sources: list[str]) -> bool:
    """Return whether a saved notebook has the last of `sources`, or most of them."""
    saved = set()
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError), open(path, "rb") as file:
        saved = {"".join(cell["source"]).strip() for cell in json.load(file)["cells"]}
    return bool(sources) and (sources[-1] in saved or len(saved.intersection(sources)) * 2 > len(set(sources)))
