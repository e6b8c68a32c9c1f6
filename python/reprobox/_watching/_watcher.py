"""Do the work that cannot wait for the end of a cell."""

from __future__ import annotations

import contextlib
import threading
from typing import Callable

_INTERVAL = 0.03


class Watcher:
    """A background thread that calls its tasks in turn until it is stopped."""

    def __init__(self, *tasks: Callable[[], None]) -> None:
        self._tasks = tasks
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="reprobox", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(1)

    def _run(self) -> None:
        while not self._stopped.wait(_INTERVAL):
            for task in self._tasks:
                # A lasting fault comes up again at the end of the cell, where it can be reported.
                with contextlib.suppress(Exception):
                    task()
