"""Helpers that an exported script uses in place of a kernel. `reprobox export` copies them; nothing imports them."""

from __future__ import annotations

from typing import Any, Callable


def run_cell(code: Any, namespace: dict[str, Any], may_fail: bool = False) -> None:
    """Run a cell (source or syntax tree) that awaits, that sets `_`, or that also failed for the reporter."""
    import ast
    import asyncio
    import inspect
    import linecache
    import traceback

    name = "<cell>"
    if isinstance(code, str):  # tracebacks and compilers such as TorchScript read the source
        name = f"<cell {hash(code) % 10**8}>"
        linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        tree = ast.parse(code)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body[-1] = ast.copy_location(ast.Assign([ast.Name("_shown", ast.Store())], last.value), last)
        result = eval(compile(ast.fix_missing_locations(tree), name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), namespace)
        if inspect.iscoroutine(result):
            asyncio.run(result)
        if (shown := namespace.pop("_shown", None)) is not None:
            namespace["_"] = shown
    except Exception:
        if not may_fail:
            raise
        traceback.print_exc()


def without_magics(code: str, run_magics: list[str], install_command: str) -> Any:
    """Return a cell's syntax tree without the magics that a script skips, or the source if it does not parse."""
    import ast
    import contextlib
    import re

    def call_of_shell(node: Any) -> list[Any]:
        function: Any = getattr(node, "func", None)
        receiver = getattr(getattr(function, "value", None), "func", None)
        if getattr(receiver, "id", "") != "get_ipython" or not getattr(node, "args", ()):
            return ["", ""]
        return [function.attr, *(str(getattr(argument, "value", "")) for argument in node.args)]

    class Skipper(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            method, first = call_of_shell(node)[:2]
            if method in ("system", "getoutput") and re.search(install_command, first):
                return ast.copy_location(
                    ast.List([], ast.Load()) if method == "getoutput" else ast.Constant(None), node
                )
            if method.endswith("_magic") and first not in run_magics:
                return ast.copy_location(ast.Constant(None), node)
            return self.generic_visit(node)

    try:
        tree = ast.parse(code)
    except SyntaxError:
        return code
    call = call_of_shell(getattr(tree.body[0], "value", None)) if len(tree.body) == 1 else []
    if call[:-1] == ["run_cell_magic", "time", ""]:  # IPython's %%time would swallow the failure
        with contextlib.suppress(SyntaxError):
            body = ast.parse(call[-1]).body or [ast.Pass()]
            tree.body = [ast.copy_location(ast.If(ast.Constant(True), body, []), tree.body[0])]
    return Skipper().visit(tree)


def skip_installs(install_command: str) -> None:
    """Skip installer commands that the code builds at run time, as a replay does."""
    import os
    import re
    import subprocess
    import sys

    def installs(command: Any) -> bool:
        words = command if isinstance(command, (list, tuple)) else [command]
        return re.search(install_command, " ".join(map(str, words))) is not None

    def start(process: Any, args: Any, *rest: Any, **options: Any) -> None:
        if installs(args):
            args, options["shell"] = [sys.executable, "-c", ""], False
        real_start(process, args, *rest, **options)

    real_start, real_system = subprocess.Popen.__init__, os.system
    subprocess.Popen.__init__ = start  # type: ignore[method-assign,assignment]
    os.system = lambda command: 0 if installs(command) else real_system(command)
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if shell:
        run = shell.system
        shell.system = lambda line: None if installs(shell.var_expand(line, 1)) else run(line)


def with_synthetic_data(code: Any, instead: dict[int, str], after: dict[int, str]) -> Any:
    """Return a cell's syntax tree with added code: `instead` runs if a line's statement fails, `after` follows it."""
    import ast

    tree = ast.parse(code)
    statements, tree.body = tree.body, []
    for statement in statements:
        if statement.lineno in instead:
            guard: Any = ast.parse("try: pass\nexcept Exception: pass").body[0]
            guard.body, guard.handlers[0].body = [statement], ast.parse(instead[statement.lineno]).body
            tree.body.append(guard)
        else:
            tree.body.append(statement)
        tree.body += ast.parse(after.get(statement.lineno, "")).body
    return tree


def watch_errors() -> Callable[[], str]:
    """Return a function that gives everything written to stderr since this call, by any process or library."""
    import atexit
    import contextlib
    import os
    import sys
    import tempfile

    log, real, stream = tempfile.TemporaryFile(buffering=0), os.dup(2), sys.stderr  # noqa: SIM115
    os.dup2(log.fileno(), 2)
    with contextlib.suppress(AttributeError):  # a notebook's stream does not write to descriptor 2
        stream.write = lambda text: os.write(2, text.encode(errors="replace"))  # type: ignore[method-assign]

    def finish() -> str:
        atexit.unregister(finish)
        os.dup2(real, 2)
        vars(stream).pop("write", None)
        log.seek(0)
        text = log.read().decode(errors="replace")
        stream.write(text)
        return text

    atexit.register(finish)
    return finish


def provide_block(start: Callable[[], Any], finish: Callable[[Any, dict[str, Any]], None], number: int) -> None:
    """Mock reprobox in a script that uses `with reprobox.capture():`, and measure the block with this number."""
    import sys
    import types

    numbers: dict[tuple[str, int], int] = {}

    class Capture:
        path = None

        def __init__(self, *_args: Any, **options: Any) -> None:
            self.has_symptom = any(map(options.get, ("expect", "changed", "warning", "slow", "memory")))

        def __enter__(self) -> Any:
            place = (sys._getframe(1).f_code.co_filename, sys._getframe(1).f_lineno)
            self.is_selected = self.has_symptom and numbers.setdefault(place, len(numbers) + 1) == number
            self.started = start() if self.is_selected else None
            return self

        def __exit__(self, kind: Any, *_rest: Any) -> None:
            if kind is None and self.is_selected:
                finish(self.started, {**sys._getframe(1).f_globals, **sys._getframe(1).f_locals})

    sys.modules["reprobox"] = types.ModuleType("reprobox")
    vars(sys.modules["reprobox"]).update(capture=Capture)


def assert_not_printed(words: str, printed: str) -> None:
    if " ".join(words.lower().split()) in " ".join(printed.lower().split()):
        raise AssertionError(f"the code warns: {words}")
