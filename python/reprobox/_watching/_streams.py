"""Copy output into the journal's logs, without changing where it goes."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Callable

from ._files import open_private

_MAX_BYTES = 4 << 20
_KEPT_BYTES = 256 << 10
_ABSENT = object()
_PLAIN = (str, bytes, int, float, bool, type(None))


class Log:
    """A log file of bounded size. When it is full, its last part moves to NAME.1 and it starts again."""

    def __init__(self, folder: str, name: str) -> None:
        self.path = os.path.join(folder, name)
        self.fd = open_private(folder, name)
        self._written = 0

    def add(self, text: Any) -> None:
        """Append text. This runs inside the user's print(), so it never raises."""
        with contextlib.suppress(Exception):
            self._written += os.write(self.fd, text[-_KEPT_BYTES:].encode("utf-8", "replace"))
            if self._written > _MAX_BYTES:
                self.rotate()

    def rotate(self) -> None:
        with open(self.path, "rb") as current, open(open_private(*os.path.split(self.path + ".1")), "wb") as previous:
            previous.truncate(0)
            current.seek(max(0, os.fstat(self.fd).st_size - _KEPT_BYTES))
            previous.write(current.read())
            os.ftruncate(self.fd, 0)
        self._written = 0

    def close(self) -> None:
        fd, self.fd = self.fd, -1
        os.close(fd)


def tap(holder: Any, method: str, listener: Callable[..., None]) -> Callable[[], None]:
    """Call `listener` before each call of one object's method. Return a function that undoes this."""
    previous = vars(holder).get(method, _ABSENT)
    original = getattr(holder, method)

    def tapped(*args: Any, **kwargs: Any) -> Any:
        try:  # noqa: SIM105 (this is in every print, and a context manager is slow)
            listener(*args, **kwargs)
        except Exception:
            pass
        return original(*args, **kwargs)

    def untap() -> None:
        if vars(holder).get(method) is not tapped:  # someone has wrapped it since
            return
        if previous is _ABSENT:
            delattr(holder, method)
        else:
            setattr(holder, method, previous)

    setattr(holder, method, tapped)
    return untap


class LogRecords:
    """Copies the `logging` records that go somewhere other than stderr, which is kept anyway."""

    def __init__(self, log: Log, listener: Callable[[Any], None] = lambda _record: None) -> None:
        """The listener sees every record."""
        import logging

        self._logging = logging
        self._log, self._listener = log, listener
        self._factory = logging.getLogRecordFactory()
        logging.setLogRecordFactory(self._make)

    def close(self) -> None:
        if self._logging.getLogRecordFactory() == self._make:
            self._logging.setLogRecordFactory(self._factory)

    def _make(self, *args: Any, **kwargs: Any) -> Any:
        record = self._factory(*args, **kwargs)
        with contextlib.suppress(Exception):
            streams = self._streams(record)
            if streams and sys.stderr not in streams and sys.__stderr__ not in streams:
                self._log.add(f"{record.levelname} {record.name}: {_message(record)}\n")
            self._listener(record)
        return record

    def _streams(self, record: Any) -> list[Any]:
        # The kernel logs its own traffic, cells' output included.
        if record.name.partition(".")[0] in ("IPKernelApp", "ipykernel", "ColabKernelApp"):
            return []
        handlers = []
        logger: Any = self._logging.getLogger(None if record.name == "root" else record.name)
        while logger:
            handlers += [handler for handler in logger.handlers if record.levelno >= handler.level]
            logger = logger.parent if logger.propagate else None
        return [getattr(each, "stream", None) for each in handlers if type(each) is not self._logging.NullHandler]


def _message(record: Any) -> str:
    """Format a record as its handlers will, except for objects whose formatting would run their own code."""

    def plain(value: Any) -> Any:
        is_number = type(value).__module__ == "numpy" and type(value).__name__.startswith(("float", "int", "uint"))
        return value if is_number or type(value) in _PLAIN else _Unformatted(f"<{type(value).__name__}>")

    template, args = str(plain(record.msg)), record.args
    if not args:
        return template
    try:
        is_mapping = type(args) is dict and "%(" in template
        values = args if type(args) is tuple else (args,)
        return template % ({key: plain(args[key]) for key in args} if is_mapping else tuple(map(plain, values)))
    except (TypeError, ValueError, KeyError):
        return template


class _Unformatted(str):
    def __repr__(self) -> str:
        return str(self)
