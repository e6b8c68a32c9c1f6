"""A pdb that steps through a cell as if it were one module, although each statement is compiled separately."""

from __future__ import annotations

import pdb
from types import FrameType
from typing import Any


class Debugger(pdb.Pdb):
    """Skips the end of a top-level statement, the start of the next, and whatever runs between them."""

    _is_between = False

    def stop_here(self, frame: FrameType) -> bool:
        if self._is_between and not _is_statement(frame):
            return False
        self._is_between = False
        return super().stop_here(frame)

    def user_call(self, frame: FrameType, argument_list: None) -> None:
        if not _is_statement(frame):
            super().user_call(frame, argument_list)

    def user_return(self, frame: FrameType, return_value: Any) -> None:
        if _is_statement(frame):
            self._is_between = True
            self.set_step()
        else:
            super().user_return(frame, return_value)


def _is_statement(frame: FrameType) -> bool:
    caller = frame.f_back.f_globals.get("__name__") if frame.f_back else None
    return frame.f_code.co_name == "<module>" and caller == f"{__package__}._interpreter"
