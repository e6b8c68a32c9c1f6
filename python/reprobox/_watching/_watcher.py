"""Do the work that cannot wait for the end of a cell."""

from __future__ import annotations

import _thread
import contextlib
import threading
from typing import Callable

_INTERVAL = 0.03


class Watcher:
    """A background thread that calls its tasks in turn until it is stopped."""

    def __init__(self, *tasks: Callable[[], None]) -> None:
        self._tasks = tasks
        self._stopped = threading.Event()
        self._ended = threading.Event()
        # `threading` does not list this thread, so code that joins all the others does not wait for it.
        _thread.start_new_thread(self._run, ())

    def stop(self) -> None:
        self._stopped.set()
        self._ended.wait(1)

    def _run(self) -> None:
        while not self._stopped.wait(_INTERVAL):
            for task in self._tasks:
                # A persistent error happens again at the end of the cell, where it can be reported.
                with contextlib.suppress(Exception):
                    task()
        self._ended.set()
