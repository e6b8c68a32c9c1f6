"""Copy standard input to standard output, and keep its end in a log. `_native.py` runs this as a program."""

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
        with contextlib.suppress(OSError):  # nor a dead reader from the log
            while data:
                data = data[os.write(1, data) :]


# As nobody's child, it is not among those that the user's code waits for.
if __name__ == "__main__" and not (hasattr(os, "fork") and os.fork()):
    with contextlib.suppress(OSError):  # a terminal ends in an error
        _relay(sys.argv[1])
