"""Hide our trace function from the user's code. Libraries such as Hydra treat it as a debugger and change behavior."""

from __future__ import annotations

import sys
from typing import Any, Callable

gettrace, settrace = sys.gettrace, sys.settrace


def hide(own: Callable[..., Any], is_active: Callable[[], bool], replaced: Callable[[], None]) -> None:
    """Make `sys.gettrace` return None in place of `own`. Call `replaced` when the code sets another trace function."""

    def shown_gettrace() -> Any:
        return None if gettrace() == own else gettrace()

    def shown_settrace(function: Any) -> None:
        if function is None and gettrace() == own:  # the code is restoring the None that it was shown
            return
        if function is not None and function != own and is_active():
            replaced()
        settrace(function)

    sys.gettrace, sys.settrace = shown_gettrace, shown_settrace
