"""List the statements that can be deleted by whole lines."""

from __future__ import annotations

import ast
import bisect
import itertools
from typing import Any, Iterator

from ._source import Source
from ._tokens import Token, logical_lines


def describe(tree: ast.Module, source: Source, tokens: list[Token]) -> list[dict[str, Any]]:
    """Describe the statements at every depth, each before the statements nested in it."""
    return list(_Layout(source, tokens).statements(tree.body, 0))


class _Layout:
    """Maps a tree's statements to source lines."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self._source = source
        self._lines = logical_lines(tokens)
        self._starts = [line[0].start for line in self._lines]
        self._block_numbers = itertools.count(1)

    def statements(self, block: list[ast.stmt], number: int) -> Iterator[dict[str, Any]]:
        # Statements that semicolons join share a logical line, and count as one.
        for _, joined in itertools.groupby(block, key=lambda node: self._line_of(node)[0].start):
            node, *others = joined
            start = self._line_of(node)[0].start
            first = self._line_of([*getattr(node, "decorator_list", ()), node][0])[0].start
            last = self._line_at(node.end_lineno or node.lineno)[-1].end
            margin = self._source.ascii[self._source.offset(node.lineno, 0) : start]
            yield {
                "first": self._source.line(first),
                "last": self._source.line(last - 1),
                "line": node.lineno,
                "indent": len(margin.rpartition("\f")[2]),
                "block": number,
                "pass": isinstance(node, ast.Pass) and not others,
            }
            for inner in self._blocks(node):
                if inner and self._starts_its_line(inner[0]):
                    yield from self.statements(inner, next(self._block_numbers))

    def _blocks(self, node: ast.stmt) -> Iterator[list[ast.stmt]]:
        """Yield a statement's bodies in their order. An `elif` is a branch, though the tree nests it."""
        while isinstance(node, ast.If) and node.orelse and self._line_of(node.orelse[0])[0].text == "elif":
            yield node.body
            node = node.orelse[0]
        yield getattr(node, "body", [])
        for branch in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
            yield branch.body
        yield getattr(node, "orelse", [])
        yield getattr(node, "finalbody", [])

    def _starts_its_line(self, node: ast.stmt) -> bool:
        return self._line_of(node)[0].start == self._source.offset(node.lineno, node.col_offset)

    def _line_of(self, node: ast.stmt | ast.expr) -> list[Token]:
        return self._line_at(node.lineno)

    def _line_at(self, row: int) -> list[Token]:
        """Return the logical line that contains a physical line."""
        row_end = self._source.ascii.find("\n", self._source.offset(row, 0))
        return self._lines[-1] if row_end < 0 else self._lines[bisect.bisect_left(self._starts, row_end) - 1]
