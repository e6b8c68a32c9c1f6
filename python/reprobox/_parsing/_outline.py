"""Build the outline of a cell or a file. internal/ecosystem/pysource defines its fields."""

from __future__ import annotations

import ast
import re
from typing import Any, Iterator

from . import _bindings, _statements, _tokens, _uses
from ._source import Source
from ._tokens import Token

# These magics run their last argument as Python.
_RUNS_PYTHON = ("time", "timeit", "capture", "prun")
# In code that does not parse, a fragment that starts with one of these names may parse by itself.
_STARTS_FRAGMENT = ("import", "from", "get_ipython", "run_module")
# Leaving the other nodes out saves time on a large module.
_RELEVANT_NODES = {
    ast.Import, ast.ImportFrom, ast.Call, ast.Expr, ast.JoinedStr, ast.Name,
    ast.Await, ast.AsyncFor, ast.AsyncWith, ast.comprehension, ast.AsyncFunctionDef,
}  # fmt: skip
_MAX_FRAGMENT_TOKENS = 200
_MAX_NESTED_MAGICS = 8


def outline(data: bytes, depth: int = 0) -> dict[str, Any]:
    """Describe source code. `depth` is the number of magics that the code is nested in."""
    source = Source(data)
    tokens = _tokens.split(source)
    tree = _parse(source.text(source.start, len(data)))
    trees = [tree] if tree else _fragments(source, tokens)
    all_nodes = [node for each in trees for node in _walk(each)]
    nodes = [node for node in all_nodes if type(node) in _RELEVANT_NODES]
    in_string = _in_string(source, tokens)
    found: dict[str, Any] = {
        "parsed": tree is not None,
        "strings": _insides(tokens, "string"),
        "comments": _insides(tokens, "comment"),
        "names": sorted({source.text(token.start, token.end) for token in tokens if token.kind == "name"}),
        "in_string": in_string,
        "live": _live(source, in_string),
        "imports": list(_uses.imports(nodes)),
        "awaits": _uses.awaits(nodes),
        "reads_last_result": _uses.reads_last_result(nodes),
        "bindings": _bindings.describe(all_nodes, source, tokens) if tree else _bindings_by_line(source),
    }
    if tree:
        found["statements"] = _statements.describe(tree, source, tokens)
        found["magics"] = _magics(source, nodes)
        found["reads"], found["binds"] = _bindings.reads(all_nodes), _bindings.binds(all_nodes)
        found["unbound"], found["keys"] = _bindings.unbound(all_nodes), _bindings.keys(all_nodes)
    if depth < _MAX_NESTED_MAGICS:
        for body in _python_in_magics(nodes):
            inner = outline(_encode(body), depth + 1)
            found["imports"] += inner["imports"]
            found["bindings"] += inner["bindings"]
        timed = _timed_body(tree) if tree else None
        if timed is not None:
            found["timed"] = dict(outline(_encode(timed), depth + 1), code=timed)
    return found


def _encode(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _parse(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two are for deep nesting
        return None


def _walk(tree: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes in the order of the source, which ast.walk() does not keep."""
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        yield node
        if type(node) not in (ast.Name, ast.Constant):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _bindings_by_line(source: Source) -> list[dict[str, Any]]:
    """Find the bindings in those lines of broken code that parse by themselves, or as a call's arguments."""
    found = []
    for line in source.text(source.start, len(source.data)).splitlines():
        text = line.strip()
        forms = (text, f"{text} pass", f"f(\n{text}\n)", f"{{\n{text}\n}}") if "'" in text or '"' in text else ()
        for form in forms:
            tree = _parse(form)
            if tree:
                alone = Source(_encode(form))
                found += _bindings.describe(list(_walk(tree)), alone, _tokens.split(alone))
                break
    return found


def _fragments(source: Source, tokens: list[Token]) -> list[ast.Module]:
    """Parse the imports and the magics of code that does not parse as a whole."""
    trees = []
    done = 0
    for at, first in enumerate(tokens):
        if first.text not in _STARTS_FRAGMENT or first.start < done:
            continue
        for end in reversed(list(_fragment_ends(tokens[at : at + _MAX_FRAGMENT_TOKENS]))):
            tree = _parse(source.text(first.start, end))
            if tree:
                trees.append(tree)
                done = end
                break
    return trees


def _fragment_ends(tokens: list[Token]) -> Iterator[int]:
    """Yield the offsets at which the statement that starts with the tokens might end."""
    for token in _tokens.logical_lines(tokens)[0]:
        if token.text == ";":
            return
        if token.kind == "name" or token.text in (")", "*"):
            yield token.end


def _insides(tokens: list[Token], kind: str) -> list[dict[str, int]]:
    spans = (_tokens.inside(token) for token in tokens if token.kind == kind)
    return [{"start": start, "end": end} for start, end in spans]


def _in_string(source: Source, tokens: list[Token]) -> list[bool]:
    inside = [False] * len(source.line_starts)
    for token in tokens:
        if token.kind == "string" and "\n" in token.text:
            for index in range(source.line(token.start), source.line(token.end - 1)):
                inside[index] = True
    return inside


def _live(source: Source, in_string: list[bool]) -> list[bool]:
    ends = [*source.line_starts[1:], len(source.data)]
    lines = (source.ascii[start:end] for start, end in zip(source.line_starts, ends))
    return [inside or _has_code(line) for inside, line in zip(in_string, lines)]


def _has_code(line: str) -> bool:
    """Check each part of a line, since Python also treats a lone carriage return as a line break."""
    return any(part.strip() and not part.lstrip().startswith("#") for part in line.split("\n"))


def _magics(source: Source, nodes: list[ast.AST]) -> list[dict[str, Any]]:
    statements = {node.value for node in nodes if isinstance(node, ast.Expr)}
    # Before Python 3.12, a node in an f-string's field has no reliable position.
    in_fields = {inner for node in nodes if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    magics = []
    for node in nodes:
        if isinstance(node, ast.Call) and node not in in_fields and (magic := _uses.magic(node)):
            start = source.offset(node.lineno, node.col_offset)
            end = source.offset(node.end_lineno or 0, node.end_col_offset or 0)
            magics.append(
                {"start": start, "end": end, "method": magic[0], "args": magic[1], "alone": node in statements}
            )
    return magics


def _python_in_magics(nodes: list[ast.AST]) -> Iterator[str]:
    for method, arguments in filter(None, map(_uses.magic, nodes)):
        if method.endswith("_magic") and arguments[0] in _RUNS_PYTHON:
            yield from arguments[1:]


def _timed_body(tree: ast.Module) -> str | None:
    """Return the body of a translated %%time cell, if that has no options and no magics of its own."""
    if len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        return None
    method, arguments = _uses.magic(tree.body[0].value) or ("", [])
    if method != "run_cell_magic" or arguments[:-1] != ["time", ""]:
        return None
    from ._translate import translate

    # Its tracebacks number lines from the first line that is not blank.
    body = re.sub(r"\A(?:[ \t]*\n)+", "", arguments[-1])
    return body if translate(body).rstrip() == body.rstrip() else None
