"""Decode source code, and map its positions to byte offsets."""

from __future__ import annotations

import bisect
import codecs
import contextlib
import io
import itertools
import re
import tokenize

_LONE_RETURN = re.compile(r"\r(?!\n)")
_TO_ASCII = bytes(byte if 0 < byte < 128 else ord("_") for byte in range(256))


class Source:
    """A cell or a file. As in Go, offsets count bytes, and only a line feed ends a line."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.encoding = _encoding(data)
        #: Where the code starts, which is past a byte order mark.
        self.start = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
        #: The code in ASCII, with one character for each byte, so that a tokenizer's columns are offsets.
        #: What is not ASCII becomes underscores: in Python it can only be part of a name, a string or a comment.
        self.ascii = " " * self.start + _LONE_RETURN.sub("\n", self._to_ascii(data[self.start :]))
        self.line_starts = line_starts(data.decode("latin-1"))
        # Python also ends a line at a lone carriage return.
        self._row_starts = [self.start, *line_starts(self.ascii)[1:]]

    def text(self, start: int, end: int) -> str:
        """Return the text between two offsets. A byte that cannot be decoded is kept as a surrogate."""
        return self.data[start:end].decode(self.encoding, "surrogateescape")

    def offset(self, row: int, column: int) -> int:
        """Return the offset of a node's position, whose column counts bytes of UTF-8."""
        start = self._row_starts[row - 1]
        if self.encoding == "utf-8":
            return start + column
        line = self.data[start : start + 2 * column].decode(self.encoding, "ignore")
        return start + len(line.encode()[:column].decode("utf-8", "ignore").encode(self.encoding))

    def line(self, offset: int) -> int:
        """Return the number of the line that holds an offset, from 1."""
        return bisect.bisect_right(self.line_starts, offset)

    def _to_ascii(self, data: bytes) -> str:
        if self.encoding != "utf-8":
            # In Shift JIS and similar encodings, a character's second byte may look like a backslash.
            characters = (character.encode(self.encoding) for character in data.decode(self.encoding))
            data = b"".join(each if len(each) == 1 else b"_" * len(each) for each in characters)
        return data.translate(_TO_ASCII).decode("ascii")


def line_starts(text: str) -> list[int]:
    """Return where each line starts."""
    return [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n")[:-1])]


def _encoding(data: bytes) -> str:
    """Use a declared encoding only if the data is not valid UTF-8, since a cell is UTF-8 whatever it declares."""
    with contextlib.suppress(UnicodeError):
        data.decode("utf-8")
        return "utf-8"
    with contextlib.suppress(SyntaxError, LookupError, UnicodeError):
        # detect_encoding() rejects a first line that is not UTF-8, although the compiler accepts it.
        declared, _ = tokenize.detect_encoding(io.BytesIO(data.translate(_TO_ASCII)).readline)
        if b"".join(character.encode(declared) for character in data.decode(declared)) == data:
            return declared
    return "utf-8"
