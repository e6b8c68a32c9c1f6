"""Run a script from an edited syntax tree, so that its statements can be recorded or replaced like a cell's.

`reprobox export` copies these functions, so each must be self-contained.
"""

from __future__ import annotations

from typing import Any, Callable


def edit_script(edit: Callable[[Any, str, str], None]) -> None:
    """Call `edit(tree, text, file)` on the next `__main__` that runpy runs, and run the edited tree."""
    import ast
    import contextlib
    import runpy
    import tokenize

    machinery: Any = runpy
    run_code = machinery._run_code

    def run_edited(code: Any, *args: Any, **options: Any) -> Any:
        machinery._run_code = run_code
        if "-packages" not in code.co_filename:
            with contextlib.suppress(Exception), tokenize.open(code.co_filename) as file:  # on error, run it unedited
                text = file.read()
                tree = ast.parse(text)
                edit(tree, text, code.co_filename)
                code = compile(tree, code.co_filename, "exec", dont_inherit=True)
        return run_code(code, *args, **options)

    machinery._run_code = run_edited


def statements_at(place: Any, code: str) -> list[Any]:
    """Parse statements and give them the line number of `place`, so that no other line number changes."""
    import ast

    tree = ast.parse(code)
    for node in ast.walk(tree):
        for name in ("lineno", "end_lineno"):
            setattr(node, name, place.lineno)
    return tree.body


def guard_script(names: dict[int, list[str]], supply: Callable[[int, Exception], dict[str, Any] | None]) -> None:
    """If the statement at a line raises, set its names from the result of `supply`. None re-raises the error."""
    import ast
    import builtins

    class Guard(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            is_guarded = isinstance(node, (ast.Assign, ast.AnnAssign, ast.Expr, ast.With)) and node.lineno in names
            if not is_guarded:
                return self.generic_visit(node)
            targets = [name for name in names.pop(node.lineno) if name.isidentifier()]
            code = "try: pass\nexcept Exception as __error__:\n"
            code += f"    __error__ = __reprobox_supply__({node.lineno}, __error__)\n    if __error__ is None: raise\n"
            (guard,) = statements_at(node, code + "".join(f"    {name} = __error__[{name!r}]\n" for name in targets))
            guard.body, guard.end_lineno = [self.generic_visit(node)], node.end_lineno
            return guard

    vars(builtins)["__reprobox_supply__"] = supply
    edit_script(lambda tree, _text, _file: Guard().visit(tree))


def script_globals(namespace: dict[str, Any]) -> Callable[[], dict[str, Any]]:
    """Return a function that merges `namespace` with the globals of the next `__main__` that runpy runs."""
    import runpy

    machinery: Any = runpy
    run_code, found = machinery._run_code, [namespace]

    def run_and_keep(code: Any, run_globals: dict[str, Any], *args: Any, **options: Any) -> Any:
        machinery._run_code = run_code
        found.append(run_globals)
        return run_code(code, run_globals, *args, **options)

    machinery._run_code = run_and_keep
    return lambda: {**namespace, **found[-1]}
