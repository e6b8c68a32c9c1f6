"""Compare a function in two releases of its file."""

from __future__ import annotations

import ast
import difflib
from importlib.util import decode_source
from typing import Any, Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_LINES = 80


def change(older: bytes, newer: bytes, line: int, in_older: bool) -> tuple[str, str]:
    """Return the name of the function around a line, and its unified diff, which is empty if the code is the same."""
    texts = [decode_source(older), decode_source(newer)]
    functions = [list(_functions(ast.parse(text), "")) for text in texts]
    around = [name for name, node in functions[0 if in_older else 1] if node.lineno <= line <= node.end_lineno]
    if not around:
        return "", ""
    # A property and its setter have the same name.
    sides = [[node for name, node in each if name == around[-1]] for each in functions]
    old, new = (_lines(text, nodes) for text, nodes in zip(texts, sides))
    if _dump(sides[0]) == _dump(sides[1]):
        return around[-1], ""
    diff = list(difflib.unified_diff(old, new, lineterm=""))[3:]
    shown = ["..." if each.startswith("@@") else each for each in diff[:_MAX_LINES]]
    if len(diff) > _MAX_LINES:
        shown.append(f"... and {len(diff) - _MAX_LINES} more lines")
    return around[-1], "\n".join(shown)


def _functions(node: ast.AST, prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield each function with its dotted name, before the functions nested in it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _FUNCTIONS):
            yield prefix + child.name, child
        has_name = isinstance(child, (*_FUNCTIONS, ast.ClassDef))
        yield from _functions(child, f"{prefix}{getattr(child, 'name', '')}." if has_name else prefix)


def _body(node: Any) -> list[ast.stmt]:
    return list(node.body[ast.get_docstring(node) is not None :])


def _dump(nodes: list[Any]) -> list[str]:
    return [ast.dump(part) for node in nodes for part in (*node.decorator_list, node.args, *_body(node))]


def _lines(text: str, nodes: list[Any]) -> list[str]:
    lines, kept = text.split("\n"), []
    for node in nodes:
        first, docstring = min(each.lineno for each in (node, *node.decorator_list)), node.body[0]
        has_docstring = len(_body(node)) < len(node.body) and docstring.lineno > node.lineno
        hidden = range(docstring.lineno, docstring.end_lineno + 1) if has_docstring else range(0)
        kept += [lines[number - 1] for number in range(first, node.end_lineno + 1) if number not in hidden]
    return kept
