"""Split pasted code into its top-level statements, and skip the output and the prose between them.

internal/ecosystem/pysource defines the fields, as Pasted.
"""

from __future__ import annotations

import ast
import builtins
import re
import symtable
import textwrap
from typing import Any, Iterator

_PROVIDED = {*vars(builtins), "__file__", "display", "get_ipython", "exit", "quit", "help", "_", "In", "Out"}
_OLD_PRINT = re.compile(r"(?m)^(\s*)print +([^\s(=][^#\n]*?)\s*$")
_CURLY_QUOTES = str.maketrans("\u201c\u201d\u2018\u2019", "\"\"''")
_CONTINUES = re.compile(r"\s|(else|elif|except|finally)\b")
_ASSIGNED = re.compile(r"(\w+)\s*(?:=[^=]|\.\w+\()")
_RAISES = re.compile(r"\s*with (\w+\.)*(raises|assertRaises\w*)\(")
_SHOWS = re.compile(r"print|format_exc|exception|error|warn|display")
_GAP = re.compile(r"#\s*(\.\.\.|\u2026)")
_PLACEHOLDER = re.compile(r"(\w+\s*=\s*)?\.\.\.\s*(#.*)?|\w+\s*=\s*([\w.]*\()?[\[({]\s*\.\.\.\s*[\])}]+\s*(#.*)?")
_SYNTAX_ERRORS = (SyntaxError, ValueError, RecursionError, MemoryError)


def statements(text: str) -> list[dict[str, Any]]:
    """Describe each statement, and each line that is not Python."""
    forms = list(_forms(text))
    lines = next((form for form in forms if _parse(form)), forms[0]).split("\n")
    found: list[dict[str, Any]] = []
    while lines:
        tree, length = _longest_prefix(lines)
        if tree is None:
            line, length = lines[0], 1
            name = _ASSIGNED.match(line)
            found.append({"code": line, "unread": True, "changes": [name[1]] if name else []})
        else:
            found += _described(tree, lines[:length])
        lines = lines[length:]
    return found


def _described(tree: ast.Module, lines: list[str]) -> Iterator[dict[str, Any]]:
    """Yield the statements, and the comments between them that stand for code which was left out."""
    done = 0
    for nodes in _by_line(tree.body):
        for line in filter(_GAP.match, lines[done : nodes[0].lineno - 1]):
            yield {"code": line, "unread": True, "changes": re.findall(r"\w+", line)}
        yield _describe(nodes, lines)
        done = nodes[-1].end_lineno or 0


def _forms(text: str) -> Iterator[str]:
    """Yield the text unchanged, and then with common copy-and-paste damage undone."""
    text = textwrap.dedent(text)
    yield text
    text = _OLD_PRINT.sub(r"\1print(\2)", text.translate(_CURLY_QUOTES))
    yield text
    first, _, rest = text.partition("\n")
    yield first.lstrip() + "\n" + rest
    yield first.lstrip() + "\n" + textwrap.dedent(rest)
    if not re.search(r"(?m):\s*$|'''|\"\"\"", text):
        yield re.sub(r"(?m)^[ \t]+", "", text)


def _parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except _SYNTAX_ERRORS:
        return None


def _longest_prefix(lines: list[str]) -> tuple[ast.Module | None, int]:
    """Parse the longest prefix of the lines that consists of whole statements. Return its tree and its length."""
    try:
        return ast.parse("\n".join(lines)), len(lines)
    except _SYNTAX_ERRORS as error:
        limit = min(getattr(error, "lineno", None) or 1, len(lines))
    for length in range(limit - 1, 0, -1):
        tree = _parse("\n".join(lines[:length]))
        if tree is None:
            continue
        has_body = bool(tree.body) and hasattr(tree.body[-1], "body")
        following = next((line for line in lines[length:] if line.strip()), "")
        if not (has_body and _CONTINUES.match(following)):
            return tree, length
    return None, 0


def _by_line(nodes: list[ast.stmt]) -> Iterator[list[ast.stmt]]:
    """Group the statements that semicolons join."""
    group: list[ast.stmt] = []
    for node in nodes:
        if group and node.lineno > (group[-1].end_lineno or 0):
            yield group
            group = []
        group.append(node)
    if group:
        yield group


def _describe(nodes: list[ast.stmt], lines: list[str]) -> dict[str, Any]:
    first = min(node.lineno for node in [nodes[0], *getattr(nodes[0], "decorator_list", ())])
    code = "\n".join(lines[first - 1 : nodes[-1].end_lineno])
    last = nodes[-1]
    try:
        compile(code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        table = symtable.symtable(code.replace("await ", ""), "", "exec")
    except _SYNTAX_ERRORS:  # such as a `return` outside its function
        return {"code": code, "unread": True}
    # "..." stands for code that was left out, and "dtype: int64" is output.
    if (isinstance(last, ast.AnnAssign) and last.value is None) or _PLACEHOLDER.fullmatch(code):
        return {"code": code, "unread": True, "changes": _ASSIGNED.findall(code)[:1]}
    everything = [inner for node in nodes for inner in ast.walk(node)]
    binds = {each.get_name() for each in table.get_symbols() if each.is_assigned() or each.is_imported()}
    now, later = _globals(table)
    is_expression = isinstance(last, ast.Expr)
    return {
        "code": code,
        "uncaught": _uncaught(everything, lines[: last.end_lineno], first),
        "binds": sorted(binds),
        "needs": sorted(((now - binds) | _updated(nodes[0])) - _PROVIDED),
        "needs_later": sorted(later - binds - _PROVIDED),
        "changes": sorted(set(_changed(nodes))),
        "uses": dict(_uses(everything)),
        "imports": list(_imports(nodes)),
        "stars": [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"],
        "is_expression": is_expression,
        "is_idle": is_expression and len(nodes) == 1 and not any(isinstance(node, ast.Call) for node in everything),
        "is_test": isinstance(last, ast.FunctionDef) and last.name.startswith("test") and not last.args.args,
    }


def _uncaught(nodes: list[ast.AST], lines: list[str], first: int) -> str:
    """Return the lines from `first` on, edited to re-raise the errors that they catch to print or expect.

    Return "" if they catch no such error.
    """
    edited = list(lines)
    for node in nodes:
        if isinstance(node, ast.ExceptHandler) and _shows_error(node):
            at, column = node.body[0].lineno - 1, node.body[0].col_offset
            joint = "raise; " if node.body[0].lineno == node.lineno else "raise\n" + lines[at][:column]
            edited[at] = lines[at][:column] + joint + lines[at][column:]
        elif isinstance(node, ast.With) and _RAISES.match(lines[node.lineno - 1]) and node.body[0].lineno > node.lineno:
            header = range(node.lineno - 1, node.body[0].lineno - 1)
            edited[header.start : header.stop] = [""] * len(header)
            edited[header.start] = lines[header.start][: node.col_offset] + "if True:"
    code = "\n".join(edited[first - 1 :])
    return code if edited != lines and _parse(code) else ""


def _shows_error(handler: ast.ExceptHandler) -> bool:
    """Return whether a handler prints the error instead of handling it."""
    calls = (node.func for node in ast.walk(handler) if isinstance(node, ast.Call))
    shows = any(_SHOWS.match(getattr(call, "attr", "") or getattr(call, "id", "")) for call in calls)
    return shows and getattr(handler.type, "id", "") not in ("ImportError", "ModuleNotFoundError")


def _globals(table: symtable.SymbolTable) -> tuple[set[str], set[str]]:
    """Return the global names that a statement reads as it runs, and those that its functions read when called."""
    is_top = table.get_name() == "top" and table.get_lineno() == 0
    now = {each.get_name() for each in table.get_symbols() if each.is_referenced() and (is_top or each.is_global())}
    later: set[str] = set()
    for child in table.get_children():
        inner_now, inner_later = _globals(child)
        runs_now = isinstance(child, symtable.Class) or child.get_name().endswith(("comp", "genexpr"))
        (now if runs_now else later).update(inner_now)
        later |= inner_later
    return now, later


def _updated(node: ast.stmt) -> set[str]:
    """Return the names that an assignment reads before it sets them."""
    if isinstance(node, ast.AugAssign):
        return _names(node.target, ast.Store)
    if not isinstance(node, ast.Assign):
        return set()
    own = {inner.arg for inner in ast.walk(node.value) if isinstance(inner, ast.arg)} | _names(node.value, ast.Store)
    return (_names(node.value, ast.Load) - own) & _names(node, ast.Store)


def _names(tree: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, context)}


def _changed(nodes: list[ast.stmt]) -> Iterator[str]:
    """Yield the variables whose objects the statements may change."""
    for node in (inner for each in nodes if not isinstance(each, ast.FunctionDef) for inner in ast.walk(each)):
        targets: list[ast.AST] = []
        if isinstance(node, (ast.Attribute, ast.Subscript)) and not isinstance(node.ctx, ast.Load):
            targets = [node]
        elif isinstance(node, (ast.Expr, ast.Assign)) and isinstance(node.value, ast.Call):
            called = node.value.func
            if not isinstance(called, ast.Name):
                targets = [called]
            elif called.id not in _PROVIDED and isinstance(node, ast.Expr):
                targets = list(node.value.args)
        for target in targets:
            while isinstance(target, (ast.Attribute, ast.Subscript)):
                target = target.value  # noqa: PLW2901
            if isinstance(target, ast.Name):
                yield target.id


def _uses(nodes: list[ast.AST]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield node.value.id, node.attr
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id, "__call__"


def _imports(nodes: list[ast.stmt]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module
