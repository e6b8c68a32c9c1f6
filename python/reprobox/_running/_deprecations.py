"""Journal each deprecation warning in a run with its call stack, even if the code's filters would hide it."""

from __future__ import annotations

import contextlib
import warnings
from typing import Any

from .._watching import _failure, _monitor

_MAX_WARNINGS = 2000


def start() -> None:
    """Start recording. This disables the code's warning filters, so the run must not be used for anything else."""
    module: Any = warnings
    show = module._showwarnmsg
    seen: set[tuple[Any, ...]] = set()

    def note(warning: warnings.WarningMessage) -> None:
        monitor, name = _monitor.current, warning.category.__name__
        text = str(warning.message)
        is_deprecation = issubclass(warning.category, (DeprecationWarning, PendingDeprecationWarning, FutureWarning))
        is_deprecation = is_deprecation or "deprecat" in (name + text).lower()
        if monitor is not None and len(seen) < _MAX_WARNINGS and is_deprecation:
            with contextlib.suppress(Exception):
                frames = _failure.running_frames(monitor.sources)
                key = (text, *((frame["file"], frame["line"]) for frame in frames))
                if key not in seen:
                    seen.add(key)
                    monitor.write("deprecation", type=name, message=text, frames=frames)
        if not is_deprecation:
            show(warning)

    for category in (DeprecationWarning, PendingDeprecationWarning, FutureWarning):
        warnings.simplefilter("always", category)
    module.simplefilter = module.filterwarnings = module.resetwarnings = lambda *_args, **_options: None
    module._showwarnmsg = note
