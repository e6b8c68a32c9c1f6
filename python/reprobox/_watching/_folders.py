"""Journal each change of the working folder, by which capture tells what a relative path in the code stood for."""

from __future__ import annotations

import os
import sys
import time
from types import FrameType
from typing import Any, Callable, Hashable

_MAX_CHANGES = 2000
_MAX_FRAMES = 20

# The last exception during which the folder changed, and the folder that it was raised in.
_left: tuple[Hashable, str] = (None, "")


class Folders:
    """One process's changes of folder."""

    def __init__(self, write: Callable[..., None], place: Callable[[FrameType], dict[str, Any] | None]) -> None:
        """`place` says where a frame is in the user's code, or returns None for any other."""
        self._write, self._place = write, place
        self._count = 0

    def enters(self, folder: str) -> None:
        """Hear of a change that is about to be tried."""
        global _left  # noqa: PLW0603
        if self._count >= _MAX_CHANGES or not os.path.isdir(folder):
            return
        self._count += 1
        places = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None:
            places.append(self._place(frame))
            frame = frame.f_back
        self._write("folder", time=time.time(), path=folder, lines=list(filter(None, places))[-_MAX_FRAMES:])
        error = sys.exc_info()[1]
        if error is not None and _left[0] != _sign(error):
            _left = _sign(error), os.getcwd()


def raised_in(error: BaseException) -> str:
    """Return the folder that an exception was raised in, which a `with` or a `finally` may have left since."""
    return _left[1] if _left[0] == _sign(error) else os.getcwd()


def _sign(error: BaseException) -> Hashable:
    """Tell an exception from a later one at its address, without keeping its frames alive."""
    traceback = vars(BaseException)["__traceback__"].__get__(error)
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    return id(error), id(traceback), traceback and traceback.tb_lasti
