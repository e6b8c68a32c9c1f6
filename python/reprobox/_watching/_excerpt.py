"""Make a cell that can be replayed out of the code around a `with reprobox.capture():` block."""

from __future__ import annotations

import ast
import builtins
import os
import sys
import textwrap
import traceback
from types import FrameType

from ._failure import Sources


def find_main() -> dict[str, str] | None:
    """Return the script or the module that this process runs, or None if there is neither."""
    main = vars(sys.modules["__main__"])
    if not os.path.isfile(main.get("__file__") or "") or "get_ipython" in main:
        return None
    module = getattr(main.get("__spec__"), "name", "__main__")
    if module != "__main__":
        return {"module": module}
    return {"script": os.path.abspath(main["__file__"])}


def starting_cell(main: dict[str, str]) -> str:
    """Return a cell that starts this program again."""
    start = f"import os, runpy, sys\nsys.argv = {sys.argv!r}\n"
    if "module" in main:
        return f"{start}runpy.run_module({main['module']!r}, run_name='__main__', alter_sys=True)\n"
    return (
        f"{start}script = os.path.abspath({main['script']!r})\n"
        "sys.path[0] = os.path.dirname(script)\nrunpy.run_path(script, run_name='__main__')\n"
    )


class Excerpt:
    """Source from an embedded interpreter, rewritten line for line to run without its host.

    The source may hold the `with` statement, as a stored function's body does, or be only what
    the block runs.
    """

    def __init__(self, source: str, frame: FrameType) -> None:
        self.notes: list[tuple[str, str]] = []
        self._filename = frame.f_code.co_filename
        self._lines = textwrap.dedent(source.replace("\r\n", "\n")).split("\n")
        # What to subtract from a frame's line to get the source's.
        self._offset = frame.f_lineno
        self._block: ast.With | None = None
        tree = ast.parse("\n".join(self._lines))
        blocks = [node for node in ast.walk(tree) if isinstance(node, ast.With) and _is_capture(node)]
        if not tree.body:
            self.notes.append(("no-source", "The block has no source to replay. Pass it as capture(source=...)."))
        if blocks:
            self._block = min(blocks, key=lambda node: abs(node.lineno - frame.f_lineno))
            self._offset = frame.f_lineno - self._block.lineno
            self._run_inline(tree.body, self._block, _unbound(tree))
        self.code = "\n".join(self._lines) + "\n"
        missing = _unbound(ast.parse(self.code)) - {"display", "get_ipython"}
        if missing:
            names = ", ".join(sorted(missing))
            self.notes.append(
                ("host", f"The block uses {names} from the surrounding code, which a replay will not have.")
            )

    def register(self, sources: Sources, error: BaseException) -> None:
        """Add this source to `sources`, so that its frames in the error's traceback map to the cell."""
        inner = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)][1:]
        executed = next((code for code in inner if code.co_name == "<module>" and code.co_filename[0] == "<"), None)
        if self._block is None and executed is not None:  # the block is exec(source)
            sources.add(executed.co_filename, 1, self.code)
            sources.hidden = next(traceback.walk_tb(error.__traceback__))[0]
        else:
            sources.add(self._filename, 1, self.code, self._offset)

    def _run_inline(self, body: list[ast.stmt], block: ast.With, hosts: set[str]) -> None:
        """Inline the functions around the block, and drop the statements that cannot run without the host."""
        for node in body:
            if node is block:
                self._header(node, node.lineno)
                self._returns(node)
            elif block in ast.walk(node):
                if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
                    self._header(node, min(each.lineno for each in (node, *node.decorator_list)))
                for field in ("body", "orelse", "finalbody"):
                    self._run_inline(getattr(node, field, []), block, hosts)
            elif node.lineno > block.lineno or _loads(node) & hosts:
                if isinstance(node, (ast.FunctionDef, ast.ClassDef)) and node.lineno < block.lineno:
                    continue  # it needs the host only if it is called
                hosts |= _binds(node)
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                self._replace(first, node.end_lineno or first, node.col_offset, "pass")
            else:
                self._returns(node)

    def _header(self, node: ast.With | ast.FunctionDef | ast.ClassDef, first: int) -> None:
        if isinstance(node, ast.With) and len(node.items) > 1:
            return
        if node.body[0].lineno > node.lineno:
            self._replace(first, node.body[0].lineno - 1, node.col_offset, "if True:")

    def _returns(self, node: ast.AST) -> None:
        """Replace `return` with a successful exit, since a cell has no function to return from."""
        if isinstance(node, ast.Return):
            last = (node.end_lineno or node.lineno) - 1
            line = self._lines[last].encode()
            ending = b"; raise SystemExit" if node.value else b" None; raise SystemExit"
            self._lines[last] = (line[: node.end_col_offset] + ending + line[node.end_col_offset :]).decode()
            line = self._lines[node.lineno - 1].encode()
            self._lines[node.lineno - 1] = (line[: node.col_offset] + b"_ =" + line[node.col_offset + 6 :]).decode()
        elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            for child in ast.iter_child_nodes(node):
                self._returns(child)

    def _replace(self, first: int, last: int, column: int, text: str) -> None:
        self._lines[first - 1 : last] = [self._lines[first - 1][:column] + text] + [""] * (last - first)


def _is_capture(node: ast.With) -> bool:
    calls = [item.context_expr.func for item in node.items if isinstance(item.context_expr, ast.Call)]
    return any(getattr(call, "attr", getattr(call, "id", "")) == "capture" for call in calls)


def _loads(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _binds(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler)):
            names.add(node.name or "")
        elif isinstance(node, ast.arg):
            names.add(node.arg)
    return names


def _unbound(tree: ast.AST) -> set[str]:
    """Return the names that the code reads and never sets: those that its host supplies."""
    return _loads(tree) - _binds(tree) - vars(builtins).keys()
