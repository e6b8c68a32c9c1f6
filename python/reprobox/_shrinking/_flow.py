"""Find the variables that each statement sets, changes and reads. internal/ecosystem/pysource defines the fields."""

from __future__ import annotations

import ast
import re
from typing import Any

from ._syntax import Syntax, bound_name, called_name, own_nodes, root_of

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue, ast.Global, ast.Nonlocal)
_ONLY_SHOWS = re.compile(r"(print|display|head|tail|info|describe|summary|show|value_counts|len|type|debug|warning)$")
_CONFIGURES = re.compile(r"(?i)seed|config|^set|^use$|enable|disable|register|filter|chdir|putenv|^(append|insert)$")


def describe(syntax: Syntax) -> list[dict[str, Any]]:
    """Describe each statement, excluding the statements nested in it."""
    scopes = _Scopes(syntax)
    return [_describe(statement, syntax, scopes) for statement in syntax.statements()]


class _Scopes:
    """Gives each variable a unique name: a local gets its function's line number, and an attribute gets a dot."""

    def __init__(self, syntax: Syntax) -> None:
        self._parents = syntax.parents
        self._locals: dict[Any, set[str]] = {}
        self.imported = syntax.imported

    def enclosing(self, node: Any) -> Any:
        node = self._parents[node]
        while not isinstance(node, (*_FUNCTIONS, *_COMPREHENSIONS, ast.Lambda, ast.ClassDef, ast.Module)):
            node = self._parents[node]
        return node

    def qualify(self, name: str, node: Any) -> str:
        scope = self.enclosing(node)
        while not isinstance(scope, ast.Module):
            if not isinstance(scope, ast.ClassDef) and name in self._locals_of(scope):
                return f"{name}@{scope.lineno}"
            scope = self.enclosing(scope)
        return name

    def _locals_of(self, scope: Any) -> set[str]:
        if scope not in self._locals:
            names, outer = set(), set()
            for node in ast.walk(scope):
                if isinstance(node, (ast.Global, ast.Nonlocal)) and self.enclosing(node) is scope:
                    outer.update(node.names)
                elif node is not scope and _name_set_by(node) and self.enclosing(node) is scope:
                    names.add(_name_set_by(node))
            self._locals[scope] = names - outer
        return self._locals[scope]


def _name_set_by(node: Any) -> str:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    if isinstance(node, ast.alias):
        return bound_name(node)
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        return node.name
    return node.arg if isinstance(node, ast.arg) else ""


def _describe(statement: ast.stmt, syntax: Syntax, scopes: _Scopes) -> dict[str, Any]:
    nodes = list(own_nodes(statement))
    nodes += [inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)]
    binds, reads = set(), set()
    for node in [statement, *nodes]:
        name = _name_set_by(node)
        if name and not isinstance(node, ast.arg):
            scope = scopes.enclosing(node)
            binds.add(scopes.qualify(name, node))
            if isinstance(scope, (ast.ClassDef, ast.Module)):
                binds.add("." + name)
        elif isinstance(node, ast.Name):
            reads.add(scopes.qualify(node.id, node))
        elif isinstance(node, ast.Attribute):
            is_own = isinstance(node.ctx, ast.Store) and getattr(node.value, "id", "") == "self"
            (binds if is_own else reads).add("." + node.attr)
        if isinstance(node, ast.alias) and isinstance(statement, ast.ImportFrom):
            reads.add("." + node.name)
    if isinstance(statement, ast.AugAssign):
        reads |= binds
    changed = [root for root in map(root_of, _changed(statement, nodes)) if isinstance(root, ast.Name)]
    return {
        "line": syntax.source.line(syntax.start(statement)),
        "binds": sorted(binds),
        "reads": sorted(reads),
        "changes": sorted({scopes.qualify(root.id, root) for root in changed} - scopes.imported),
        "has_effect": _has_effect(statement, nodes, scopes),
    }


def _changed(statement: ast.stmt, nodes: list[Any]) -> list[Any]:
    """Return the expressions whose objects a statement is likely to change."""
    changed = [node for node in nodes if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))]
    changed = [node for node in changed if not isinstance(node, ast.Name)]
    call = statement.value if isinstance(statement, (ast.Expr, ast.Assign)) else None
    if not isinstance(call, ast.Call) or _ONLY_SHOWS.match(called_name(call)):
        return changed
    if isinstance(statement, ast.Expr):
        return [*changed, call.func, *(call.args if isinstance(call.func, ast.Name) else ())]
    return [*changed, call.func] if called_name(call).startswith(("fit", "train", "pop")) else changed


def _has_effect(statement: ast.stmt, nodes: list[Any], scopes: _Scopes) -> bool:
    if isinstance(statement, _JUMPS) or any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes):
        return True
    if isinstance(statement, _FUNCTIONS):  # Python or a library may call it
        return isinstance(scopes.enclosing(statement), ast.ClassDef)
    if isinstance(statement, ast.ImportFrom):
        return statement.names[0].name == "*" or statement.module == "__future__"
    if isinstance(statement, ast.Assign) and not isinstance(statement.targets[0], ast.Name):
        return getattr(root_of(statement.targets[0]), "id", "") in {"os", *scopes.imported}
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call) or not _CONFIGURES.search(called_name(call)):
        return False
    return getattr(root_of(call), "id", "") in scopes.imported or "seed" in called_name(call)
