"""Parsed source code, with the byte offsets of its nodes."""

from __future__ import annotations

import ast
import bisect
from typing import Any, Dict, Iterator

from .._parsing import _tokens
from .._parsing._source import Source

#: A pysource.Edit.
Edit = Dict[str, Any]
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


def edit(start: int, end: int, text: str = "") -> Edit:
    return {"start": start, "end": end, "text": text}


class Syntax:
    def __init__(self, data: bytes) -> None:
        """Raise SyntaxError, ValueError or RecursionError for code that does not parse."""
        self.source = Source(data)
        self.tree = ast.parse(self.source.text(self.source.start, len(data)))
        self.tokens = [each for each in _tokens.split(self.source) if each.kind not in ("comment", "newline")]
        self._starts = [token.start for token in self.tokens]
        self.parents: dict[Any, Any] = {
            child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)
        }
        self.imported = {bound_name(node) for node in self.parents if isinstance(node, ast.alias)}

    def start(self, node: Any) -> int:
        return self.source.offset(node.lineno, node.col_offset)

    def end(self, node: Any) -> int:
        return self.source.offset(node.end_lineno, node.end_col_offset)

    def text(self, node: Any) -> str:
        return self.source.text(self.start(node), self.end(node))

    def token_at(self, offset: int) -> int:
        """Return the position of the first token that starts at an offset or after it."""
        return bisect.bisect_left(self._starts, offset)

    def statements(self) -> list[ast.stmt]:
        return sorted((node for node in self.parents if isinstance(node, ast.stmt)), key=self.start)

    def items(self, node: Any) -> list[tuple[int, int]]:
        """Return the span of each item in the brackets that end a node, with its comma and the space up to the next."""
        closing = self.token_at(self.end(node)) - 1
        starts, depth = [], 0
        for at in range(closing, -1, -1):
            text = self.tokens[at].text
            depth += (text in (")", "]", "}")) - (text in ("(", "[", "{"))
            if at + 1 < closing and (depth == 0 or (depth == 1 and text == ",")):
                starts.append(self.tokens[at + 1].start)
            if depth == 0:
                break
        starts.reverse()
        return list(zip(starts, [*starts[1:], self.tokens[closing - 1].end]))


def own_nodes(statement: ast.AST) -> Iterator[Any]:
    """Yield a statement's expressions, without the statements inside it. Python 3.8 misplaces those in an f-string."""
    waiting = list(ast.iter_child_nodes(statement))
    while waiting:
        node = waiting.pop()
        if not isinstance(node, ast.stmt):
            yield node
            if not isinstance(node, ast.JoinedStr):
                waiting += ast.iter_child_nodes(node)


def root_of(node: Any) -> Any:
    """Return the start of a chain of attributes, subscripts and calls."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def called_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
