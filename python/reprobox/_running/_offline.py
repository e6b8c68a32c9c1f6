"""When network access is blocked, point libraries at the proxy and skip their delays between retries."""

from __future__ import annotations

import _thread
import functools
import os
import time
from typing import Any

from .._synthetic._random import after_import

# After this many skipped sleeps, code that retries forever sleeps as usual.
_MAX_SKIPPED = 500
_sleep = time.sleep
_failed_threads: set[int] = set()
_skipped = 0


def start() -> None:
    """From here on, the first sleep after a failed lookup, or after a proxy's refusal, takes no time."""
    after_import("socket", lambda socket, _new: _watch(socket, "getaddrinfo"))
    after_import("http.client", lambda client, _new: _watch(client.HTTPConnection, "_tunnel"))
    after_import("aiohttp", _use_proxy)


def _use_proxy(aiohttp: Any, _new: bool) -> None:
    """Make aiohttp read the proxy environment variables, as other clients do by default."""
    defaults = getattr(aiohttp.ClientSession.__init__, "__kwdefaults__", None) or {}
    if "trust_env" in defaults and "HTTPS_PROXY" in os.environ:
        defaults["trust_env"] = True


def _watch(owner: Any, name: str) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def watched(*args: Any, **options: Any) -> Any:
        try:
            return original(*args, **options)
        except OSError:
            # Patch sleep only now, so that a run which never uses the network keeps Python's own function.
            time.sleep = _sleep_unless_failed  # type: ignore[assignment]
            _failed_threads.add(_thread.get_ident())
            raise

    setattr(owner, name, watched)


def _sleep_unless_failed(seconds: float) -> None:
    global _skipped  # noqa: PLW0603
    if _thread.get_ident() in _failed_threads and _skipped < _MAX_SKIPPED:
        _failed_threads.discard(_thread.get_ident())
        _skipped += 1
    else:
        _sleep(seconds)
