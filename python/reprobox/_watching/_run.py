"""Tell a `with reprobox.capture():` block that the runner is journalling its process already."""

from __future__ import annotations

import os

from ._journal import Journal


class Run:
    """The run that this process is, as a `with reprobox.capture():` in its code needs to know it."""

    def __init__(self, journal: Journal, replays_block: bool) -> None:
        self._journal = journal
        self._replays_block = replays_block

    def block_failed(self, error: BaseException | None) -> None:
        """End the replay of a block at its failure, which the code around it might swallow."""
        if self._replays_block:
            self._journal.end(error)
            self._journal.write("done")
            os._exit(0)


#: The runner sets this. It is None in any other process.
current: Run | None = None
