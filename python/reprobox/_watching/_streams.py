"""Copy output into the journal's logs while it still goes where it went before."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from typing import Any, Callable

from ._files import open_private

_MAX_BYTES = 4 << 20
_KEPT_BYTES = 256 << 10
_ABSENT = object()


class Log:
    """A file of bounded size. When it is full, its end moves to NAME.1 and it starts again."""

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
    """Let a listener see the calls of one object's method. Returns the function that ends this."""
    previous = vars(holder).get(method, _ABSENT)
    original = getattr(holder, method)

    def tapped(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            listener(*args, **kwargs)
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


class NativeStderr:
    """Points descriptor 2 at a file, where a dying process's last words survive it.

    A pipe would hang a native write made under the GIL, and lose what its reader had not yet read.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._reader = open(log.path, "rb", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self._offset = 0
        self._seen = b""
        self._original = os.dup(2)
        os.dup2(log.fd, 2)

    def forward(self, write: Callable[[bytes], Any] | None = None) -> None:
        """Pass new bytes on to the original descriptor, or to the given function."""
        with self._lock:
            # A child's `> /dev/stderr` empties the file, so check that what was read is still there.
            self._reader.seek(self._offset - len(self._seen))
            if self._reader.read(len(self._seen)) != self._seen:
                self._offset, self._seen = self._reader.seek(0), b""
            size = os.fstat(self._log.fd).st_size
            while self._offset < size:
                data = self._reader.read(1 << 16)
                if not data:
                    break
                self._offset += len(data)
                self._seen = data[-64:]
                (write or self._write_original)(data)
            if self._offset > _MAX_BYTES:
                self._log.rotate()
                self._offset, self._seen = 0, b""

    def close(self) -> None:
        if os.path.sameopenfile(2, self._log.fd):
            os.dup2(self._original, 2)
        with contextlib.suppress(OSError):
            self.forward()
        os.close(self._original)
        self._reader.close()

    def _write_original(self, data: bytes) -> None:
        while data:
            data = data[os.write(self._original, data) :]


class LogRecords:
    """Copies the `logging` records that go somewhere other than stderr, which is kept anyway."""

    def __init__(self, log: Log) -> None:
        import logging

        self._logging = logging
        self._log = log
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
                self._log.add(f"{record.levelname} {record.name}: {record.getMessage()}\n")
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
