"""Find the targets that a running frame belongs to."""

from __future__ import annotations

import os
from types import FrameType
from typing import Sequence

from ._targets import Target, is_statement


class TargetMatcher:
    def __init__(self, targets: Sequence[Target]) -> None:
        self.statements = [target for target in targets if is_statement(target)]
        #: The names of all the targets' functions.
        self.names = frozenset(target["function"] for target in targets)
        self._targets = targets
        self._known: dict[tuple[str, str], list[Target]] = {}

    def of(self, frame: FrameType) -> list[Target]:
        """Return the targets in a frame's function."""
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if function not in self.names:
            return []
        found = self._known.get((file, function))
        if found is None:
            found = [each for each in self._targets if each["function"] == function and _is_in(each, file)]
            self._known[file, function] = found
        return found

    def has_same_callers(self, frame: FrameType, target: Target) -> bool:
        """Return whether a frame's callers are on the same lines as at the failure, or are not on this stack at all."""
        caller = frame.f_back
        while caller is not None:
            above = [
                each
                for each in self.of(caller)
                if is_statement(each) and each["traceback"] == target["traceback"] and each["index"] < target["index"]
            ]
            # A function that calls itself may have done so from any of its lines.
            if above and caller.f_code is not frame.f_code:
                return any(is_at(caller, each) for each in above)
            caller = caller.f_back
        return not target.get("direct") or self._is_recursive(target)

    def _is_recursive(self, target: Target) -> bool:
        return any(each is not target and each["function"] == target["function"] for each in self.statements)


def is_at(frame: FrameType, statement: Target) -> bool:
    return bool(statement["first"] <= (frame.f_lineno or 0) <= statement["last"])


def _is_in(target: Target, file: str) -> bool:
    if is_statement(target):
        return bool(target["file"] == (file if file.startswith("<") else os.path.abspath(file)))
    # Modules move between releases, as Keras' did into keras/src.
    wanted, parts = target["file"].split("/"), file.replace(os.sep, "/").split("/")
    return bool(wanted[-1] == parts[-1] and wanted[0] in parts)
