"""Journal the Hugging Face Hub files that a process uses, including those that are already cached.

Native code reads the weights, which raises no audit event. But huggingface_hub accesses a repository's folder whenever
it looks a file up, and its frames then show which file that is.
"""

from __future__ import annotations

import contextlib
import fnmatch
import os
import re
import sys
import time
from types import FrameType
from typing import Any, Callable, Iterator

_IN_CACHE = re.compile(r"(?P<folder>.*(?<!\.locks)/(?P<kind>model|dataset)s--(?P<name>[^/]+))(/(?P<rest>.*))?")
_IN_SNAPSHOT = re.compile(r"snapshots/(?P<commit>[0-9a-f]{40})/(?P<file>.+)")
_IN_LOCAL_FOLDER = re.compile(r"(?P<folder>.*)/\.cache/huggingface/download/(?P<file>.+)\.metadata")
_COMMIT = re.compile(r"[0-9a-f]{40}")
_ARGUMENTS = ("repo_id", "repo_type", "filename", "revision", "commit_hash", "allow_patterns", "ignore_patterns")
_MAX_FRAMES = 12
_MAX_FILES = 5000


def may_be_hub_path(path: str) -> bool:
    """Check quickly whether a path may belong to a Hub repository."""
    return "s--" in path or path.endswith(".metadata")


class Hub:
    """One process's use of the Hub. The methods run inside the user's calls, so callers must catch exceptions."""

    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write
        self._known: set[tuple[str, ...]] = set()

    def on_path(self, path: str) -> bool:
        """Record a path that is being opened, listed or created, and return whether it belongs to a repository."""
        path = path.replace(os.sep, "/")
        cached, local = _IN_CACHE.fullmatch(path), _IN_LOCAL_FOLDER.fullmatch(path)
        if not cached and not local:
            return False
        asked = _arguments()
        if asked is not None and cached:
            self._in_cache(cached, asked)
        elif asked is not None and local and "repo_id" in asked:
            commit = asked.get("commit_hash") or _first_line(path)
            repository = {"kind": asked.get("repo_type", "model"), "name": asked["repo_id"], "commit": commit}
            self._journal(repository, asked, local["folder"], local["file"])
        return True

    def _in_cache(self, cached: re.Match[str], asked: dict[str, Any]) -> None:
        in_snapshot = _IN_SNAPSHOT.fullmatch(cached["rest"] or "")
        commit = in_snapshot["commit"] if in_snapshot else asked.get("commit_hash", asked.get("revision", "main"))
        if not _COMMIT.fullmatch(commit):
            commit = _first_line(f"{cached['folder']}/refs/{commit}")
        repository = {"kind": cached["kind"], "name": cached["name"].replace("--", "/"), "commit": commit}
        snapshot = f"{cached['folder']}/snapshots/{commit}"
        if in_snapshot:
            self._journal(repository, asked, snapshot, in_snapshot["file"])
        elif "filename" in asked:
            self._journal(repository, asked, snapshot, asked["filename"])
        elif "whole" in asked:
            for file in _wanted_files(snapshot, asked):
                self._journal(repository, asked, snapshot, file)

    def _journal(self, repository: dict[str, str], asked: dict[str, Any], folder: str, file: str) -> None:
        revision = asked.get("revision", "")
        revision = "" if _COMMIT.fullmatch(revision) else revision
        key = (folder, file, revision, repository["commit"])
        if _COMMIT.fullmatch(repository["commit"]) and key not in self._known and len(self._known) < _MAX_FILES:
            self._known.add(key)
            self._write("hub", time=time.time(), **repository, revision=revision, file=file, folder=folder)


def _arguments() -> dict[str, Any] | None:
    """Return the arguments of huggingface_hub's frames, preferring inner ones, or None for our own reads."""
    found: dict[str, Any] = {}
    for frame in _callers():
        module = str(frame.f_globals.get("__name__"))
        if module == __name__ and frame.f_code.co_name in ("_first_line", "_wanted_files"):
            return None
        if module in ("huggingface_hub.file_download", "huggingface_hub._snapshot_download"):
            values = frame.f_locals
            for name in _ARGUMENTS:
                if type(values.get(name)) in (str, list):
                    found.setdefault(name, values[name])
            if frame.f_code.co_name == "snapshot_download":
                found["whole"] = True
        elif "whole" in found and module.startswith("transformers.") and "allow_patterns" not in found:
            del found["whole"]  # it only lists what the cache has, to look for chat templates
    return found


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(2)
    for _ in range(_MAX_FRAMES):
        if frame is not None:
            yield frame
            frame = frame.f_back


def _first_line(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="ascii") as file:
        return file.readline().strip()
    return ""


def _wanted_files(snapshot: str, asked: dict[str, Any]) -> Iterator[str]:
    """Yield the files of a snapshot that `snapshot_download` is to return."""

    def matches(file: str, patterns: str | list[str]) -> bool:
        patterns = [patterns] if isinstance(patterns, str) else patterns
        return any(fnmatch.fnmatch(file, each + "*" * each.endswith("/")) for each in patterns)

    for folder, _, names in os.walk(snapshot):
        for name in names:
            file = os.path.relpath(os.path.join(folder, name), snapshot).replace(os.sep, "/")
            if matches(file, asked.get("allow_patterns", "*")) and not matches(file, asked.get("ignore_patterns", [])):
                yield file
