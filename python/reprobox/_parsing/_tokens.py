"""Split source code into tokens, identically on every Python version, and skip text that is not Python."""

from __future__ import annotations

import contextlib
import io
import tokenize
from typing import Iterator, NamedTuple

from ._source import Source

_KINDS = {
    tokenize.NAME: "name",
    tokenize.STRING: "string",
    tokenize.COMMENT: "comment",
    tokenize.NEWLINE: "newline",
    tokenize.NL: "newline",
}
_OPENS_STRING = {number for number, name in tokenize.tok_name.items() if name.endswith("STRING_START")}
_CLOSES_STRING = {number for number, name in tokenize.tok_name.items() if name.endswith("STRING_END")}
_WIDTH_OF_TRIPLE_QUOTE = 3


class Token(NamedTuple):
    """An f-string or a t-string is one string, with its fields."""

    #: "name", "string", "comment", "newline" or "other".
    kind: str
    start: int
    end: int
    #: The token's text in Source.ascii.
    text: str


def split(source: Source) -> list[Token]:
    """Return all recognisable tokens. After an error, the tokenizer restarts past the text that it has read."""
    tokens: list[Token] = []
    stream = io.StringIO(source.ascii, newline="\n")
    start = source.start
    while start < len(source.ascii):
        with contextlib.suppress(tokenize.TokenError, SyntaxError):
            for token in _from(start, stream, source.ascii):
                tokens.append(token)
            break
        start = max(start + 1, tokens[-1].end if tokens else 0)
    return tokens


def _from(start: int, stream: io.StringIO, text: str) -> Iterator[Token]:
    row_starts = [start]

    def readline() -> str:
        line = stream.readline()
        row_starts.append(row_starts[-1] + len(line))
        return line

    stream.seek(start)
    open_strings: list[int] = []
    for kind, string, (row, column), _, _ in tokenize.generate_tokens(readline):
        if kind in (tokenize.INDENT, tokenize.DEDENT) or not string:
            continue
        at = row_starts[row - 1] + column
        if kind in _OPENS_STRING:
            open_strings.append(at)
        elif kind in _CLOSES_STRING:
            opening, end = open_strings.pop(), at + len(string)
            if not open_strings:
                yield Token("string", opening, end, text[opening:end])
        elif not open_strings:
            if kind == tokenize.COMMENT:
                string = string.rstrip("\r")  # noqa: PLW2901
            yield Token(_KINDS.get(kind, "other"), at, at + len(string), string)


def inside(token: Token) -> tuple[int, int]:
    """Return the offsets of a string without its prefix and its quotes, or of a comment without its #."""
    if token.kind == "comment":
        return token.start + 1, token.end
    quote = token.text[-1]
    prefix = token.text.index(quote)
    width = _WIDTH_OF_TRIPLE_QUOTE if token.text.startswith(quote * _WIDTH_OF_TRIPLE_QUOTE, prefix) else 1
    return token.start + prefix + width, token.end - width


def logical_lines(tokens: list[Token]) -> list[list[Token]]:
    """Group the tokens into logical lines, which brackets and backslashes can continue. Comments are dropped."""
    lines: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        if token.text in ("(", "[", "{"):
            depth += 1
        elif token.text in (")", "]", "}"):
            depth -= 1
        if token.kind == "newline" and depth <= 0:
            lines.append([])
        elif token.kind not in ("newline", "comment"):
            lines[-1].append(token)
    return [line for line in lines if line]
