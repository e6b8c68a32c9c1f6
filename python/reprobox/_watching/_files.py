"""Write the files of a journal's folder, which only their owner may read."""

from __future__ import annotations

import json
import os
from typing import Any, Mapping

VERSION = 1
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def open_private(folder: str, name: str) -> int:
    """Open one of a journal's files for appending."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | getattr(os, "O_BINARY", 0)
    return os.open(os.path.join(folder, name), flags, 0o600)


def event_line(event: str, fields: Mapping[str, Any]) -> bytes:
    return _encode({event: fields}).encode() + b"\n"


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]


def append(folder: str, name: str, data: bytes) -> None:
    """Append without keeping a descriptor, which the user's code might close and give to another file."""
    fd = open_private(folder, name)
    try:
        write_all(fd, data)
    finally:
        os.close(fd)
