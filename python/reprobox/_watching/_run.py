"""Let a `with reprobox.capture():` block know that the runner is already recording its process."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._journal import Journal
    from ._probe import Probe


class Run:
    """The state of the current run that a `with reprobox.capture():` block needs."""

    def __init__(self, block_journal: Journal | None, probe: Probe | None = None) -> None:
        """Pass the journal if the run replays a block, and the probe if that block has a symptom."""
        self._journal, self._probe = block_journal, probe

    def block_began(self, block: int) -> None:
        if self._probe is not None and self._probe.block == block:
            if self._probe.kind == "warning":
                os.write(2, b"\nreprobox: the block begins\n")
            self._probe.start()

    def block_succeeded(self, block: int, namespace: dict[str, Any]) -> None:
        """Take the measurement. A block that runs many times continues for as long as its expectation holds."""
        if self._probe is None or self._probe.block != block:
            return
        if self._probe.kind == "warning":
            os.write(2, b"\nreprobox: the block ends\n")
        if self._probe.read(namespace) and self._probe.kind != "warning":
            self.end_replay(None)

    def end_replay(self, error: BaseException | None) -> None:
        """End the replay of a block here, since the code around it might swallow its failure."""
        if self._journal is not None:
            self._journal.end(error)
            self._journal.write("done")
            os._exit(0)


#: Set in the runner and in the processes that it starts.
current: Run | None = None
