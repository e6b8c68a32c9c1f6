"""Journal each deprecation that a run is warned of, with the calls that led to it, whatever its filters hide."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from .._watching import _failure, _witness

_MAX_WARNINGS = 2000


def start() -> None:
    """The code's own filters have no effect from here on, so such a run is good for nothing else."""
    module: Any = warnings
    show = module._showwarnmsg
    seen: set[tuple[Any, ...]] = set()

    def note(warning: warnings.WarningMessage) -> None:
        witness, name = _witness.current, warning.category.__name__
        text = str(warning.message)
        is_deprecation = issubclass(warning.category, (DeprecationWarning, PendingDeprecationWarning, FutureWarning))
        is_deprecation = is_deprecation or "deprecat" in (name + text).lower()
        if witness is not None and len(seen) < _MAX_WARNINGS and is_deprecation:
            with contextlib.suppress(Exception):
                frames = _failure.running_frames(witness.sources)
                key = (text, *((frame["file"], frame["line"]) for frame in frames))
                if key not in seen:
                    seen.add(key)
                    witness.write("deprecation", type=name, message=text, frames=frames)
        if not is_deprecation:
            show(warning)

    for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
        warnings.simplefilter("always", category)
    module.simplefilter = module.filterwarnings = module.resetwarnings = lambda *_args, **_options: None
    module._showwarnmsg = note
