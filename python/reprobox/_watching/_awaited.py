"""Recognize when a replay logs the awaited exception again, so that the runner can end the run.

Any process of the run may log it, so a match is reported through a marker file in the journal's folder.
"""

from __future__ import annotations

import os
from typing import Any

from . import _failure, _files

SAME, OTHER = "same", "other"


def match(awaited: dict[str, Any], failure: _failure.Record, sources: _failure.Sources) -> str:
    """Return "same" if an exception matches the awaited one, "other" if only its statement does, or else ""."""
    ours = _statements(frame for frame in failure["frames"] if sources.is_users(frame["file"]))
    theirs = _statements(frame for frame in awaited["frames"] if frame.get("cell") or frame.get("local"))
    same_type = failure["type"] == awaited["type"]
    same_raiser = _raiser(failure["frames"]) == _raiser(awaited["frames"])
    if theirs:
        is_there = bool(ours) and all(a == b for a, b in zip(ours, theirs))
    else:
        is_there = same_raiser or (same_type and not ours)
    if not is_there:
        return ""
    return SAME if same_type and same_raiser else OTHER


def _statements(frames: Any) -> list[tuple[Any, int]]:
    named = (frame for frame in frames if not frame["function"].endswith("comp>"))
    return [(each.get("cell") or os.path.basename(each["file"]), each.get("statement", 0)) for each in named]


def _raiser(frames: list[_failure.Record]) -> str:
    return str(frames[-1]["function"]) if frames else ""


def marker_name(kind: str) -> str:
    return f"logged-{kind}"


def write_marker(folder: str, kind: str) -> None:
    _files.append(folder, marker_name(kind), b"")
