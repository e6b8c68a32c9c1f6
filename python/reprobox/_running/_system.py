"""Imitate the defaults of Windows or macOS: the multiprocessing start method, the text encoding and the paths.

`sys.platform` is unchanged, since libraries use it to choose their native code.
"""

from __future__ import annotations

import builtins
import codecs
import contextlib
import io
import locale
import sys
from typing import Any

from .._synthetic._random import after_import
from . import _paths


def imitate(system: dict[str, Any]) -> None:
    """Apply a program's `system` settings. This must come before the code's imports."""
    after_import("multiprocessing.context", _spawn_workers)
    if system["family"] == "windows":  # on macOS, the multiprocess package defaults to fork
        after_import("multiprocess.context", _spawn_workers)
    with contextlib.suppress(LookupError):  # an encoding that only Windows has, such as mbcs
        if codecs.lookup(system.get("encoding", "")).name != codecs.lookup(locale.getpreferredencoding(False)).name:
            _read_text_as(system["encoding"])
    _paths.translate(system["root"], is_windows=system["family"] == "windows")


def _spawn_workers(module: Any, _new: bool) -> None:
    """Change the default, so that the code can still choose a method of its own."""
    with contextlib.suppress(AttributeError):
        module._default_context._default_context = module._concrete_contexts["spawn"]


def _read_text_as(default: str) -> None:
    """Set the default text encoding. A locale would also change file names, which are always UTF-8 on Windows."""
    real_open = io.open

    def open_as(file: Any, mode: str = "r", buffering: int = -1, encoding: Any = None, *args: Any, **more: Any) -> Any:
        if encoding in (None, "locale") and isinstance(mode, str) and "b" not in mode:
            encoding = default
        return real_open(file, mode, buffering, encoding, *args, **more)

    builtins.open = io.open = _paths.Replacement(real_open, open_as)
    setattr(locale, "getpreferredencoding", lambda do_setlocale=True: default)  # noqa: B010
    if hasattr(locale, "getencoding"):
        setattr(locale, "getencoding", lambda: default)  # noqa: B010
    # These set the encoding for functions such as gzip.open, which do not call `open`.
    if sys.version_info >= (3, 10):
        setattr(io, "text_encoding", lambda encoding, stacklevel=2: encoding or default)  # noqa: B010
    else:
        setattr(__import__("_bootlocale"), "getpreferredencoding", locale.getpreferredencoding)  # noqa: B010
