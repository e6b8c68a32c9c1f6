"""Copy standard input to standard output, and log the most recent part. `_native.py` runs this as a program."""

import contextlib
import os
import sys

_MAX_BYTES = 2 << 20


def _log(path: str, data: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0), 0o600)
    try:
        os.write(descriptor, data)
        size = os.fstat(descriptor).st_size
    finally:
        os.close(descriptor)
    if size > _MAX_BYTES:
        os.replace(path, path + ".1")


def _relay(path: str) -> None:
    while data := os.read(0, 1 << 16):
        with contextlib.suppress(OSError):  # a full disk must not keep the output from its reader
            _log(path, data)
        with contextlib.suppress(OSError):  # nor may a dead reader stop the logging
            while data:
                data = data[os.write(1, data) :]


# Fork and let the parent exit, so that the user's code never waits for the relay as one of its children.
if __name__ == "__main__" and not (hasattr(os, "fork") and os.fork()):
    with contextlib.suppress(OSError):  # reading a closed terminal raises an error
        _relay(sys.argv[1])
