"""Turn the captured frames into targets to count: the user's statements, and the library functions that they call."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import Any, Dict, Iterable, Sequence

Frame = Dict[str, Any]
#: Plain data, since it is passed on to other processes. Every target has these keys:
#:
#: index      its frame's position among the watched ones
#: traceback  the number of its traceback; a failure that came out of another process has several
#: file, function, code
#:
#: A statement has these too:
#:
#: first, last  its lines, or those of its header if that is what failed
#: until        the last line from which it can still be reached in the same call
#: handlers     the spans of lines to which an exception leads from it
#: simple       it has no body
#: repeats      it may have run before the time that it failed
#: direct       its function is called by name, from the statement above it
#:
#: A function has these:
#:
#: named   the last statement calls it by name, and may do so more than once
#: callee  the name of the next function in the traceback, or ""
Target = Dict[str, Any]

# A passing run never reaches a statement whose only purpose is to fail.
_ALWAYS_FAILS = re.compile(r"(raise\b|assert (False|0)\b|([\w.]+\.)?(exit|quit|_exit|abort|fail|error|kill)\()")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Module)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_MAX_FUNCTIONS = 24


def is_statement(target: Target) -> bool:
    return "first" in target


def find_targets(frames: Sequence[Frame], cells: Sequence[str], changed: Iterable[str], in_test: bool) -> list[Target]:
    """Return the targets, outermost first.

    Stop at code that mentions a changed environment variable, since it may take a different path.
    """
    sources = {}
    for index, frame in enumerate(frames):
        if not _is_users(frame):
            continue
        source = _source(frame, cells)
        if any(name in source for name in changed):
            break
        # The frame may come from different source text, such as the body of a magic.
        same = [line.strip() for line in source.split("\n")[frame["line"] - 1 : frame["line"]]] == [frame.get("code")]
        if same and (frame["function"] == "<module>" or not frame["function"].startswith("<")):
            sources[index] = source
    found: list[tuple[Target, list[Any]]] = []
    always_fails = False
    for index, source in reversed(list(sources.items())):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, IndexError):
            path = _path_to(ast.parse(source), frames[index]["line"])
            first_line = source.split("\n")[path[-1].lineno - 1][path[-1].col_offset :]
            node = _deciding_statement(path, always_fails or _ALWAYS_FAILS.match(first_line) is not None)
            always_fails = node is None
            if node is not None:
                found.insert(0, ({**_base_target(frames, index), **_lines(path, node)}, path[: path.index(node) + 1]))
    _add_callers(frames, found, in_test)
    return [*(target for target, _ in found), *_functions(frames, found[-1][1][-1] if found else None)]


def _is_users(frame: Frame) -> bool:
    return bool(frame.get("cell") or frame.get("local"))


def _base_target(frames: Sequence[Frame], index: int) -> Target:
    frame = frames[index]
    file = f"<cell {frame['cell']}>" if frame.get("cell") else frame["file"]
    code, traceback = frame.get("code", ""), frame.get("traceback", 0)
    return {"index": index, "traceback": traceback, "file": file, "function": frame["function"], "code": code}


def _source(frame: Frame, cells: Sequence[str]) -> str:
    if frame.get("cell"):
        return "".join(cells[frame["cell"] - 1 : frame["cell"]])
    try:
        with open(frame["file"], encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]))


def _path_to(tree: ast.AST, line: int) -> list[Any]:
    """Return the module, and the statements and handlers that hold a line, outermost first."""
    path: list[Any] = [tree]
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.ExceptHandler)) and _first_line(node) <= line <= (node.end_lineno or 0):
            if not hasattr(path[-1], "body") and not hasattr(path[-1], "cases"):  # `a; b` are siblings
                path.pop()
            path.append(node)
    if len(path) == 1:
        raise IndexError(line)
    return path


def _in_scope(path: list[Any]) -> list[Any]:
    """Return the part of a path that is inside its innermost function, class or module."""
    return path[max(i for i, node in enumerate(path[:-1]) if isinstance(node, _SCOPES)) + 1 :]


def _deciding_statement(path: list[Any], always_fails: bool) -> Any:
    """Return the statement that decides whether the code fails, or None if the function always fails."""
    own = _in_scope(path)
    for outer, inner in zip(own, own[1:]):
        if isinstance(inner, ast.ExceptHandler):
            return outer
    if not always_fails:
        return own[-1]
    branches = [node for node in own[:-1] if not isinstance(node, (ast.With, ast.AsyncWith))]
    while len(branches) > 1 and getattr(branches[-2], "orelse", None) == [branches[-1]]:  # an elif
        branches.pop()
    return branches[-1] if branches else None


def _header(node: Any) -> Any:
    """Return the expression at the head of a loop or an `if`, or else the node."""
    return getattr(node, "iter", None) or (node.test if isinstance(node, (ast.If, ast.While)) else node)


def _lines(path: list[Any], node: Any) -> Target:
    own = _in_scope(path)
    around = own[: own.index(node)]
    only_header = node is path[-1] and _header(node) is not node
    loops = [each for each in (*around, node) if isinstance(each, _LOOPS) and (each is not node or only_header)]
    handlers = []
    for each in around:
        if isinstance(each, (ast.With, ast.AsyncWith)):
            handlers.append([each.lineno, each.body[0].lineno - 1])
        for part in (*getattr(each, "handlers", ()), *getattr(each, "finalbody", ())):
            handlers.append([part.lineno, part.end_lineno])
    return {
        "first": _first_line(node),
        "last": (_header(node) if only_header else node).end_lineno,
        "until": (loops[0] if loops else node).end_lineno,
        "handlers": handlers,
        "simple": not hasattr(node, "body"),
        "repeats": bool(loops),
    }


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _names(statement: Any) -> set[str]:
    """Return the names that a statement reads, or its header does."""
    return set(map(_name, ast.walk(_header(statement))))


def _calls(statement: Any) -> list[str]:
    """Return the name of each call in a statement, or in its header."""
    return [_name(node.func) for node in ast.walk(_header(statement)) if isinstance(node, ast.Call)]


def _iterates(statement: Any) -> bool:
    """Return whether a statement may make one call many times."""
    has_loop = any(isinstance(node, (ast.comprehension, ast.Lambda)) for node in ast.walk(_header(statement)))
    return has_loop or "map" in _names(statement)


def _add_callers(frames: Sequence[Frame], found: list[tuple[Target, list[Any]]], in_test: bool) -> None:
    """Set `direct` and `repeats` on each statement, from how its function is called."""
    for position, (target, path) in enumerate(found):
        outer, outer_path = found[position - 1] if position else ({}, [])
        same_traceback = outer.get("traceback") == target["traceback"]
        # A task runs on a stack of its own.
        is_async = any(isinstance(node, ast.AsyncFunctionDef) for node in path)
        adjacent = same_traceback and all(map(_is_users, frames[outer["index"] : target["index"]]))
        target["direct"] = adjacent and not is_async and target["function"] in _calls(outer_path[-1])
        if target["direct"]:
            in_one_place = _calls(outer_path[-1]).count(target["function"]) == 1
            called_once = in_one_place and not _iterates(outer_path[-1]) and outer["function"] != target["function"]
        else:
            called_once = target["function"] == "<module>" or (in_test and target["index"] == 0)
        target["repeats"] = target["repeats"] or outer.get("repeats", False) or not called_once


def _functions(frames: Sequence[Frame], statement: Any) -> list[Target]:
    """Return the library functions in the traceback after the user's last frame, without duplicates."""
    start = max((index + 1 for index, frame in enumerate(frames) if _is_users(frame)), default=0)
    functions: dict[tuple[str, str], Target] = {}
    for index in range(start, len(frames)):
        target = _base_target(frames, index)
        is_named = index == start and statement is not None and target["function"] in _names(statement)
        if not target["function"].startswith("<") and len(functions) < _MAX_FUNCTIONS:
            named = is_named and _iterates(statement)
            callee = frames[index + 1]["function"] if index + 1 < len(frames) else ""
            functions.setdefault((target["file"], target["function"]), {**target, "named": named, "callee": callee})
    return list(functions.values())
