"""Tell a `with reprobox.capture():` block that the runner is journalling its process already."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._journal import Journal


class Run:
    """The run that this process is, as a `with reprobox.capture():` in its code needs to know it."""

    def __init__(self, block_journal: Journal | None) -> None:
        """The journal is given where the run replays a block."""
        self._journal = block_journal

    def block_failed(self, error: BaseException | None) -> None:
        """End the replay of a block at its failure, which the code around it might swallow."""
        if self._journal is not None:
            self._journal.end(error)
            self._journal.write("done")
            os._exit(0)


#: Set in the runner and in the processes that it starts.
current: Run | None = None
