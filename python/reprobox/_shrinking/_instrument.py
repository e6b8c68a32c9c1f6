"""Edit source code so that _trace.py sees its calls, attributes, subscripts and operators.

Each operand is wrapped: `f(x)` becomes `__reprobox_trace__(f, SITE)(x)`. No line changes its number.
"""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from ._syntax import Edit, Syntax, edit

NAME = "__reprobox_trace__"
# A function with such a decorator is compiled from its source, and the compiler would not understand the edits.
_COMPILES = re.compile(r"jit|script|\bfunction|compile|vectorize|kernel")
_NOT_RUN = ("annotation", "returns", "decorator_list", "pattern", "type_params")
_COMPARISONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def edits(syntax: Syntax, text: int, failing_line: int) -> list[Edit]:
    """Return the insertions. `text` is the number of the source, and `failing_line` starts the failing statement."""
    found = []
    for node, statement in _nodes(syntax, syntax.tree, None):
        is_failing = statement is not None and statement.lineno == failing_line
        operand, kind = _operand(node, syntax, is_failing)
        if operand is None or isinstance(operand, (ast.Constant, ast.JoinedStr, ast.Starred)):
            continue
        site = (kind, is_failing, text, syntax.start(node), syntax.end(node))
        start, end = syntax.start(operand), syntax.end(operand)
        # Where insertions share a position, the outer one opens first and closes last.
        found.append(
            ((start, 1, -end), edit(start, start, f" {NAME}((" if _follows_word(syntax, start) else f"{NAME}(("))
        )
        found.append(((end, 0, -start), edit(end, end, f"), {site!r})")))
    return [each for _, each in sorted(found, key=lambda pair: pair[0])]


def _follows_word(syntax: Syntax, offset: int) -> bool:
    return offset > 0 and syntax.source.ascii[offset - 1].isalnum()


def _nodes(syntax: Syntax, node: Any, statement: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the nodes that run as Python, each with its statement."""
    if isinstance(node, ast.JoinedStr) or any(
        _COMPILES.search(syntax.text(each)) for each in getattr(node, "decorator_list", ())
    ):
        return
    statement = node if isinstance(node, ast.stmt) else statement
    yield node, statement
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _NOT_RUN:
                yield from _nodes(syntax, child, statement)


def _operand(node: Any, syntax: Syntax, is_failing: bool) -> tuple[Any, str]:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        # The runner recognises a magic by its text, so that must not change.
        is_magic = syntax.text(node.func.value) == "get_ipython()"
        return (None if is_magic else node.func.value), "method"
    if isinstance(node, ast.Call):
        return (None if getattr(node.func, "id", "") == "get_ipython" else node.func), "other"
    if isinstance(node, (ast.Attribute, ast.Subscript)) and getattr(syntax.parents[node], "func", None) is not node:
        return node.value, "other"
    if isinstance(node, ast.BinOp) or (
        isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], _COMPARISONS)
    ):
        return node.left, "other"
    if isinstance(node, ast.For) and is_failing:
        return node.iter, "other"
    return None, ""
