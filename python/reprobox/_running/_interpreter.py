"""Run cells as a kernel does, without IPython: one namespace, top-level await, `_` and `Out`."""

from __future__ import annotations
import __future__

import ast
import builtins
import contextlib
import linecache
import re
import sys
import types
from typing import Any, Callable, ContextManager

_FUTURES = sum(getattr(__future__, name).compiler_flag for name in __future__.all_feature_names)
_COROUTINE = 0x80  # inspect.CO_COROUTINE, without the cost of importing inspect
# A cell may rebind get_ipython, by importing IPython's, so its magics go to a name of their own.
_MAGIC_CALL = re.compile(r"\bget_ipython\(\)(?=\.(?:run_line_magic|run_cell_magic|system|getoutput)\()")
SHELL_NAME = "__reprobox__"


class Interpreter:
    """Holds the cells' namespace, which is the `__main__` module so that their classes pickle."""

    def __init__(self, echo: bool, running_loop: bool) -> None:
        module = types.ModuleType("__main__")
        sys.modules["__main__"] = module
        self.namespace: dict[str, Any] = vars(module)
        self.namespace.update(__builtins__=builtins, In=[""], Out={}, _="", __="", ___="")
        #: Called before each of a cell's top-level statements.
        self.before: Callable[[], None] = lambda: None
        #: Called after each statement with its line and its error, if any. Returns whether to continue despite the
        #: error.
        self.after: Callable[[int, Exception | None], bool] = lambda _line, _error: False
        #: Gives the context that a cell runs in.
        self.around: Callable[[], ContextManager[None]] = contextlib.nullcontext
        self._echo = echo
        self._running_loop = running_loop
        self._flags: int = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._loop: Any = None
        self._results: list[Any] = ["", "", ""]

    def run_cell(self, code: str, filename: str, prompt: int) -> None:
        """Run a whole cell and keep its last expression's value."""
        self.namespace["In"].append(code)
        steps = self._compile(code, filename)
        run = self._run(steps)
        if self._running_loop or any(step.co_flags & _COROUTINE for _, step in steps):
            value, error = self._event_loop().run_until_complete(run)
        else:
            try:
                run.send(None)  # with nothing to await, it runs to its end
            except StopIteration as done:
                value, error = done.value
        if error is not None:
            raise error
        if value is not None and not code.rstrip().endswith(";"):
            self._keep(value, prompt)

    def run_body(self, code: str, filename: str, local: Any = None) -> Any:
        """Run the body of a magic and return its last expression's value."""
        return [None, *(eval(step, self.namespace, local) for _, step in self._compile(code, filename))][-1]

    def display(self, *values: Any, **_options: Any) -> None:
        """Print values as text, if `echo` is set."""
        for value in values if self._echo else ():
            try:
                print(repr(value))
            except Exception as error:  # in a kernel, a failing repr does not fail the cell
                print(f"repr() failed: {error!r}", file=sys.stderr)

    def _compile(self, code: str, filename: str) -> list[tuple[int, types.CodeType]]:
        linecache.cache[filename] = (len(code), None, code.splitlines(keepends=True), filename)
        text = _MAGIC_CALL.sub(SHELL_NAME, code)
        tree: Any = compile(text, filename, "exec", self._flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        steps = []
        for node in tree.body:
            shown = node is tree.body[-1] and isinstance(node, ast.Expr)
            part: Any = ast.Expression(node.value) if shown else ast.Module([node], [])
            step = compile(part, filename, "eval" if shown else "exec", self._flags, dont_inherit=True)
            self._flags |= step.co_flags & _FUTURES
            steps.append((node.lineno, step))
        return steps

    async def _run(self, steps: list[tuple[int, types.CodeType]]) -> tuple[Any, BaseException | None]:
        # The error is returned, since raising through the loop would add asyncio's frames to it.
        value = None
        for line, step in steps:
            self.before()
            try:
                value = eval(step, self.namespace)
                if step.co_flags & _COROUTINE:
                    value = await value
            except BaseException as error:
                if not (isinstance(error, Exception) and self.after(line, error)):
                    return None, error
            else:
                self.after(line, None)
        return value, None

    def _event_loop(self) -> Any:
        if self._loop is None:
            import asyncio

            self._loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self._loop)
        return self._loop

    def _keep(self, value: Any, prompt: int) -> None:
        names = ("_", "__", "___")
        # As in IPython, the underscores are left alone once the user has assigned one.
        if all(self.namespace.get(name) is kept for name, kept in zip(names, self._results)):
            self._results = [value, *self._results[:2]]
            self.namespace.update(zip(names, self._results))
        self.namespace["Out"][prompt] = self.namespace[f"_{prompt}"] = value
        self.display(value)
