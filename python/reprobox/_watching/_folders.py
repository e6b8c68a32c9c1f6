"""Journal each change of the working folder, so that capture can resolve the relative paths in the code."""

from __future__ import annotations

import os
import sys
import time
from types import FrameType
from typing import Any, Callable, Hashable

_MAX_CHANGES = 2000
_MAX_FRAMES = 20

# The last exception during which the folder changed, and the folder that it was raised in.
_raised_in: tuple[Hashable, str] = (None, "")


class Folders:
    """One process's changes of folder."""

    def __init__(self, write: Callable[..., None], place: Callable[[FrameType], dict[str, Any] | None]) -> None:
        """`place` returns a frame's location in the user's code, or None for any other frame."""
        self._write, self._place = write, place
        self._count = 0

    def on_chdir(self, folder: str) -> None:
        """Record a call of `os.chdir` that is about to run."""
        global _raised_in  # noqa: PLW0603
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
        if error is not None and _raised_in[0] != _identity(error):
            _raised_in = _identity(error), os.getcwd()


def raised_in(error: BaseException) -> str:
    """Return the folder that an exception was raised in, which a `with` or a `finally` may have left since."""
    return _raised_in[1] if _raised_in[0] == _identity(error) else os.getcwd()


def _identity(error: BaseException) -> Hashable:
    """Identify an exception without keeping its frames alive. `id` is not enough, since addresses are reused."""
    traceback = vars(BaseException)["__traceback__"].__get__(error)
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    return id(error), id(traceback), traceback and traceback.tb_lasti
