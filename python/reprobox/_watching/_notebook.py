"""Know which notebook a kernel serves, and whether a dead kernel's journal is of that notebook too."""

from __future__ import annotations

import contextlib
import json
import os
from typing import Any


class Notebook:
    """What a front end has told its kernel. The path may be empty, and goes stale at a rename."""

    def __init__(self, shell: Any) -> None:
        self.path = self._connection = ""
        self._folder = str(getattr(shell, "starting_dir", "") or os.getcwd())
        self._in_kernel = hasattr(shell, "kernel")
        self._in_vs_code = "__vsc_ipynb_file__" in shell.user_ns
        if self._in_kernel:
            path = str(shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
            # Some servers give the path from their root. A kernel starts in its notebook's folder.
            self.path = path if os.path.isabs(path) or not path else os.path.join(self._folder, os.path.basename(path))
            self._connection = getattr(shell.kernel.parent, "connection_file", "")

    @property
    def folder(self) -> str:
        """The folder from which the front end follows a link."""
        return os.path.dirname(self.path) or self._folder

    @property
    def owners(self) -> list[str]:
        """The names that outlast a restart of the kernel."""
        if not self._in_kernel:
            return [f"terminal:{os.getcwd()}"]
        return [f"{kind}:{name}" for kind, name in (("kernel", self._connection), ("notebook", self.path)) if name]

    def owns(self, folder: str, owners: list[str]) -> bool:
        """Tell whether the journal in a folder, which has these owners, is this notebook's."""
        theirs = dict(owner.split(":", 1) for owner in owners)
        if any(owner in owners for owner in self.owners if not owner.startswith("notebook:")):
            return True
        if not self.path or "notebook" not in theirs:
            return False
        sources, last_run = _ran(folder)
        if theirs["notebook"] != self.path:  # it may have been renamed
            return _holds(self.path, sources) and not _holds(theirs["notebook"], sources)
        if not os.path.isfile(self.path) or _holds(self.path, sources):
            return True
        # Another notebook may have taken the name. Jupyter keeps a kernel's file for as long as its notebook is open.
        is_open_elsewhere = not self._in_vs_code and os.path.isfile(theirs.get("kernel", ""))
        return os.path.getmtime(self.path) < last_run and not is_open_elsewhere


def place_of_cell(shell: Any) -> dict[str, Any]:
    """Return the running cell's id, and those of the cells that were deleted since the last one ran."""
    said = (getattr(shell, "parent_header", None) or {}).get("metadata") or {}
    place = {"id": str(said.get("cellId") or ""), "deleted": [str(each) for each in said.get("deletedCells") or ()]}
    return {key: value for key, value in place.items() if value}


def _ran(folder: str) -> tuple[list[str], float]:
    """Return the sources of a journal's cells, and when the last one began."""
    with open(os.path.join(folder, "journal.jsonl"), "rb") as file:
        cells = [json.loads(line)["cell"] for line in file if line.startswith(b'{"cell":') and line.endswith(b"\n")]
    sources = [cell["source"].strip() for cell in cells if not cell["source"].strip().endswith("reprobox")]
    return sources, cells[-1].get("time", 0) if cells else 0


def _holds(path: str, sources: list[str]) -> bool:
    """Tell whether a saved notebook has the last of some cells, or most of them."""
    saved = set()
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError), open(path, "rb") as file:
        saved = {"".join(cell["source"]).strip() for cell in json.load(file)["cells"]}
    return bool(sources) and (sources[-1] in saved or len(saved.intersection(sources)) * 2 > len(set(sources)))
