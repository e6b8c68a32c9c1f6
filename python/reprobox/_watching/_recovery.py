"""Infer from a `try` statement's source whether its author expected it to fail and the program to continue."""

from __future__ import annotations

import ast
import contextlib
import functools


@functools.lru_cache(maxsize=16)
def is_planned(source: str, line: int, is_import_error: bool) -> bool:
    """Return whether the line that failed is an optional import, or an attempt in a retry loop."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Try) and _contains(node.body, line) and _guards_import(node, line, is_import_error):
                return True
            if isinstance(node, (ast.For, ast.While)) and _ends_on_success(node, line):
                return True
    return False


def _guards_import(node: ast.Try, line: int, is_import_error: bool) -> bool:
    caught = " ".join(ast.dump(handler.type) for handler in node.handlers if handler.type)
    if is_import_error and ("ImportError" in caught or "ModuleNotFoundError" in caught):
        return True
    return any(isinstance(each, (ast.Import, ast.ImportFrom)) and _contains([each], line) for each in node.body)


def _ends_on_success(loop: ast.For | ast.While, line: int) -> bool:
    """Return whether a loop retries one action until it works, rather than taking a new job each time."""
    for i, node in enumerate(loop.body):
        if isinstance(node, ast.Try) and _contains(node.body, line):
            success = [*node.body, *node.orelse, *loop.body[i + 1 :]]
            condition = ast.walk(loop.test) if isinstance(loop, ast.While) else ()
            awaited = {each.id for each in condition if isinstance(each, ast.Name)}
            assigned = [target for each in success if isinstance(each, ast.Assign) for target in each.targets]
            sets_condition = any(isinstance(target, ast.Name) and target.id in awaited for target in assigned)
            return sets_condition or any(isinstance(each, (ast.Break, ast.Return)) for each in success)
    return False


def _contains(statements: list[ast.stmt], line: int) -> bool:
    return statements[0].lineno <= line <= (statements[-1].end_lineno or 0)
