"""Find out whether synthetic data could have affected a failure, from the names that statements share."""

from __future__ import annotations

import ast
import builtins
import linecache
import os
import traceback
from typing import TYPE_CHECKING, Any, Iterable, Sequence

if TYPE_CHECKING:
    from .._watching._journal import Journal


def note_if_unused(program: dict[str, Any], error: BaseException, journal: Journal) -> None:
    """Write a note if the failing statement of a cell or a script does not depend on any synthetic data."""
    cells = program["cells"][: journal.cell]
    stand_ins = [*program.get("script", ()), *(each for cell in cells for each in cell.get("stand_ins", ()))]
    variables = [name for each in stand_ins for name in each["name"].split(", ")]
    files = [os.path.basename(file) for file in program.get("stand_in_files", ())]
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") == "__main__"
    ]
    if not frames or not (files or variables):
        return
    sources = [cell.get("code", "") for cell in cells]
    if program["source"]["kind"] == "command":
        sources = ["".join(linecache.getlines(frames[-1][0]))]
    if not _may_use(sources, frames[-1][1], files, variables):
        journal.note("unused-stand-ins", "the failing statement uses no synthetic data")


def _may_use(sources: Sequence[str], line: int, files: Iterable[str], variables: Iterable[str]) -> bool:
    """Return whether the top-level statement at a line of the last source may use the given files or variables.

    A statement that uses one of them is assumed to affect every name in it. When in doubt, return True.
    """
    try:
        bodies = [ast.parse(source).body for source in sources]
    except (SyntaxError, ValueError, RecursionError):
        return True
    statements = [statement for body in bodies for statement in body]
    failing = [each for each in bodies[-1] if each.lineno <= line <= (each.end_lineno or 0)]
    harmless = {*vars(builtins), *(name for each in statements for name in _imported(each))}
    harmless -= {name for each in statements for name in _assigned(each)}
    names = {each: _names(each) - harmless for each in statements}
    using = set()
    for file in files:
        readers = {each for each in statements if _mentions(each, file)}
        if not readers:  # its name is computed, or a module reads it
            return True
        using |= readers
    affected, known = set(variables), -1
    while known < len(using):
        known = len(using)
        affected.update(name for each in using for name in names[each])
        using.update(each for each in statements if names[each] & affected)
    return not failing or any(each in using for each in failing)


def _imported(statement: ast.stmt) -> list[str]:
    aliases = (node for node in ast.walk(statement) if isinstance(node, ast.alias))
    return [alias.asname or alias.name.partition(".")[0] for alias in aliases]


def _assigned(statement: ast.stmt) -> list[str]:
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _names(statement: ast.stmt) -> set[str]:
    return {getattr(node, "id", None) or getattr(node, "name", None) or "" for node in ast.walk(statement)} - {""}


def _mentions(statement: ast.stmt, file: str) -> bool:
    constants = (node.value for node in ast.walk(statement) if isinstance(node, ast.Constant))
    return any(isinstance(value, str) and os.path.basename(value) == file for value in constants)
