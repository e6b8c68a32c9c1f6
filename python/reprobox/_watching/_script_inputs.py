"""Notice which statements of a script read external data.

Only statements that run once are instrumented: those at the top level, and those in functions that are called once from
there. Any other function may be compiled or sent to another process, so it is left unchanged.
"""

from __future__ import annotations

import ast
import builtins
import collections
import contextlib
import re
import sys
import threading
import time
from typing import Any, Callable

from .._scripts import edit_script, statements_at
from ._inputs import LITERAL, WORD, Inputs

_NAME = "__reprobox_inputs__"
_STARTS_PROGRAM = re.compile(r"main|command")
# A script's values cannot be described later, so each gets the time budget of a statement that took this long.
_THOROUGH_SECONDS = 10


class ScriptInputs(Inputs):
    """Follows the script that the only cell starts."""

    def __init__(self, write: Callable[..., None]) -> None:
        # Holds a statement's results and the script's globals, only while the statement is being described.
        self._scope: collections.ChainMap[str, Any] = collections.ChainMap()
        self._words: set[str] = set()
        super().__init__(self._scope, self._words, write)
        self._statements: list[tuple[ast.stmt, str]] = []
        # The stack of running statements, each with what its enclosing statement had read when it began.
        self._open: list[tuple[int, float, bool, dict[str, None]]] = []
        self._file, self._thread = "", threading.get_ident()
        vars(builtins)[_NAME] = self
        edit_script(self._edit)

    def starts(self, number: int) -> None:
        if threading.get_ident() == self._thread:
            self._open.append((number, time.monotonic(), self._network, self._files))
            self._network, self._files = False, {}

    def ends(self, number: int, values: dict[str, Any]) -> None:
        while threading.get_ident() == self._thread and self._open:
            begun, started, network, files = self._open.pop()  # those inside it may have ended in an exception
            if begun == number:
                self._scope.maps[:] = [values, sys._getframe(1).f_globals]
                seconds = time.monotonic() - started + (0 if self._files else _THOROUGH_SECONDS)
                with contextlib.suppress(Exception):  # there is then no recipe, which capture's check reports
                    self._record(*self._statements[number], list(values), seconds, file=self._file)
                self._scope.maps[:] = [{}]
                self._network, self._files = network, files
                return

    def _edit(self, tree: Any, text: str, file: str) -> None:
        self._file, self._lines = file, text.split("\n")
        self._words.update(WORD.findall(text))
        self.results.literals.update(double or single for double, single in LITERAL.findall(text))
        self.results.limits.add_from_code(text)
        uses = collections.Counter(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
        self._functions = {
            node.name: node
            for node in tree.body
            if isinstance(node, ast.FunctionDef) and uses[node.name] == 1 and _may_be_edited(node)
        }
        tree.body = self._followed(tree.body)

    def _followed(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        edited: list[ast.stmt] = []
        for node in statements:
            calls = [each for each in ast.walk(node) if isinstance(each, ast.Call)]
            names = _assigned(node)
            if isinstance(node, (ast.If, ast.With, ast.Try)):
                node.body = self._followed(node.body)
            if isinstance(node, ast.If):
                node.orelse = self._followed(node.orelse)
            if isinstance(node, (ast.Assign, ast.AnnAssign, ast.Expr, ast.Return)):
                self._follow_functions(node, calls)
            if not calls or names is None:
                edited.append(node)
                continue
            number = len(self._statements)
            self._statements.append((node, "\n".join(self._lines[node.lineno - 1 : node.end_lineno])))
            values = ", ".join(f"{name!r}: {name}" for name in names)
            after = f"try: {_NAME}.ends({number}, {{{values}}})\nexcept NameError: pass"
            edited += [*statements_at(node, f"{_NAME}.starts({number})"), node, *statements_at(node, after)]
        return edited

    def _follow_functions(self, statement: ast.stmt, calls: list[ast.Call]) -> None:
        """Follow the functions that a statement calls, and a `main` that it hands to a library to call."""
        repeats = (ast.Lambda, ast.comprehension)
        if any(isinstance(node, repeats) for node in ast.walk(statement)):
            return
        for call in calls:
            handed = [each for each in call.args if getattr(each, "id", "") == "main"]
            for name in (call.func, *handed):
                function = self._functions.pop(getattr(name, "id", ""), None)
                if function is not None:
                    function.body = self._followed(function.body)


def _may_be_edited(function: ast.FunctionDef) -> bool:
    """A decorator may compile a function, unless it is Hydra's or click's."""
    return not function.decorator_list or any(
        _STARTS_PROGRAM.search(ast.dump(each)) for each in function.decorator_list
    )


def _assigned(node: ast.stmt) -> list[str] | None:
    """Return the names that a statement sets, or None if setting them could not replace the statement."""
    if isinstance(node, ast.Expr):
        return []
    if isinstance(node, ast.With):
        inner = [_assigned(each) for each in node.body]
        targets = [item.optional_vars for item in node.items if item.optional_vars]
    elif isinstance(node, (ast.Assign, ast.AnnAssign)):
        inner, targets = [], node.targets if isinstance(node, ast.Assign) else [node.target]
    else:
        return None
    parts = [part for target in targets for part in ast.walk(target)]
    if None in inner or any(isinstance(part, (ast.Attribute, ast.Subscript)) for part in parts):
        return None
    own = [part.id for part in parts if isinstance(part, ast.Name)]
    return list(dict.fromkeys([*own, *(name for names in inner for name in names or ())]))
