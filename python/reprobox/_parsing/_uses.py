"""Find what code uses: modules, magics, `await` and the last result."""

from __future__ import annotations

import ast
from typing import Iterator

_SHELL_METHODS = ("run_line_magic", "run_cell_magic", "system", "getoutput")


def imports(nodes: list[ast.AST]) -> Iterator[str]:
    """Yield the dotted names that may be loaded. For `from a import b` those are a and a.b."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            yield package
            prefix = package + "." if node.module else package
            yield from (prefix + alias.name for alias in node.names if alias.name != "*")
        elif isinstance(node, ast.Call) and _called(node) == "run_module":
            arguments = [*node.args[:1], *(each.value for each in node.keywords if each.arg == "mod_name")]
            yield from (name + ".__main__" for name in _strings(arguments))


def magic(node: ast.AST) -> tuple[str, list[str]] | None:
    """Return the method and the arguments, if a node is the call that IPython translates a magic into."""
    if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Attribute):
        return None
    shell = node.func.value
    if node.func.attr not in _SHELL_METHODS or not isinstance(shell, ast.Call) or _called(shell) != "get_ipython":
        return None
    arguments = _strings(node.args)
    return (node.func.attr, arguments) if arguments and len(arguments) == len(node.args) else None


def awaits(nodes: list[ast.AST]) -> bool:
    """Return whether the code awaits outside its functions, which only a notebook allows."""
    inside = {each for node in nodes if isinstance(node, ast.AsyncFunctionDef) for each in ast.walk(node)}
    return any(
        isinstance(node, (ast.Await, ast.AsyncFor, ast.AsyncWith))
        or (isinstance(node, ast.comprehension) and node.is_async)
        for node in nodes
        if node not in inside
    )


def reads_last_result(nodes: list[ast.AST]) -> bool:
    """Return whether the code reads `_`. A call of `_` does not count, since that is gettext."""
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    underscores = (node for node in nodes if isinstance(node, ast.Name) and node.id == "_")
    return any(isinstance(node.ctx, ast.Load) and node not in called for node in underscores)


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _strings(nodes: list[ast.expr]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
