"""What an exported script needs in place of a kernel. `reprobox export` copies it; nothing imports it."""

from __future__ import annotations

from typing import Any


def write_file(path: str, content: bytes) -> None:
    import os

    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)


def run_cell(code: str, namespace: dict[str, Any], may_fail: bool = False) -> None:
    """Run a cell that awaits, that sets `_`, or that failed for the reporter too."""
    import ast
    import asyncio
    import inspect
    import traceback

    try:
        tree = ast.parse(code)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body[-1] = ast.copy_location(ast.Assign([ast.Name("_shown", ast.Store())], last.value), last)
        result = eval(
            compile(ast.fix_missing_locations(tree), "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace
        )
        if inspect.iscoroutine(result):
            asyncio.run(result)
        if (shown := namespace.pop("_shown", None)) is not None:
            namespace["_"] = shown
    except Exception:
        if not may_fail:
            raise
        traceback.print_exc()
