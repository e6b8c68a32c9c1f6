"""Turn an exception into the journal's record of it: frames, causes and the frames' shapes."""

from __future__ import annotations

import ast
import contextlib
import functools
import linecache
import os
import re
import sys
import time
import traceback
from types import FrameType
from typing import Any, Container, Dict, Iterator

from .. import _lists
from .._describing import _shapes
from . import _definitions, _folders, _named_files

Record = Dict[str, Any]

_MAX_CAUSES = 20
_MAX_FRAMES_WITH_SHAPES = 60
_LIBRARY_FOLDER = re.compile(r"[/\\](site|dist)-packages[/\\]")
_STDLIB = os.path.join(os.path.dirname(os.__file__), "")
_STATUS_WORD = re.compile(r"returncode|exit_?code|os\.system\(|\.call\(|\.wait\(|getstatusoutput")
# How many lines above a raise are searched for a check of an exit status.
_STATUS_LINES = 6


class Sources:
    """Maps temporary file names to cells, and keeps the text that the user's files had when they ran."""

    def __init__(self) -> None:
        #: A frame to leave out of tracebacks.
        self.hidden: FrameType | None = None
        #: The text of each file that has run, which may have been edited since.
        self.files: dict[str, str] = {}
        self._cells: dict[str, tuple[int, str, int]] = {}

    def add(self, filename: str, cell: int, code: str, offset: int = 0) -> None:
        """Register a cell's file name. The offset is how many lines of the file come before the code."""
        self._cells[stable_name(filename)] = (cell, code, offset)

    def find(self, filename: str) -> tuple[int, str, int]:
        """Return the cell's number, code and offset. The number is 0 if the file is not a cell."""
        return self._cells.get(stable_name(filename), (0, "", 0))

    def text(self, filename: str) -> str:
        cell, code, _ = self.find(filename)
        return code if cell else self.files.get(filename) or "".join(linecache.getlines(filename))

    def is_users(self, filename: str) -> bool:
        return self.find(filename)[0] != 0 or not (filename.startswith("<") or is_library(filename))


def is_library(filename: str) -> bool:
    return filename.startswith(_STDLIB) or _LIBRARY_FOLDER.search(filename) is not None


def stable_name(filename: str) -> str:
    """Drop the prompt number, which IPython's releases count differently, from a cell's file name."""
    return re.sub(r"^<ipython-input-\d+-", "<ipython-input-", filename) if filename[:1] == "<" else filename


def raised(error: BaseException, sources: Sources, words: Container[str] | None) -> Record:
    """Return the journal's record of an exception. If `words` is None, the record has no shapes."""
    record: Record = {"time": time.time(), "failure": _describe(error, sources)}
    if words is not None:
        record["frame_variables"] = _frame_shapes(error, sources, words)
        record["named_files"] = _files_named(error, sources)
    if _checks_status(error, sources):
        record["checks_status"] = True
    for link in _chain(error):
        output = vars(link).get("stderr") if type(link).__name__ == "CalledProcessError" else None
        if isinstance(output, (str, bytes)):
            tail = output[-(16 << 10) :]
            record["error_output"] = tail if isinstance(tail, str) else tail.decode("utf-8", "replace")
    return record


def running_frames(sources: Sources) -> list[Record]:
    """Return this thread's frames as a traceback would have them."""
    stack = reversed(list(traceback.walk_stack(sys._getframe())))
    shown = [(frame.f_code, line or 0) for frame, line in stack if not _is_machinery(frame)]
    return [_frame(code.co_filename, line, code.co_name, sources) for code, line in shown]


def passes_through_users_code(error: BaseException, sources: Sources) -> bool:
    frames = (frame for link in _chain(error) for frame, _ in _walk(link, sources))
    return any(sources.is_users(frame.f_code.co_filename) for frame in frames)


def uncompiled_files(error: BaseException) -> list[str]:
    """Return the modules' files that have a syntax error in an exception's chain."""
    names = (link.filename for link in _chain(error) if isinstance(link, SyntaxError))
    return [name for name in names if isinstance(name, str) and name.endswith(".py")]


def _chain(error: BaseException) -> list[BaseException]:
    return [error] + [cause for _, cause in _causes(error)]


def _checks_status(error: BaseException, sources: Sources) -> bool:
    """Return whether the user's code raised this exception after it checked a process's exit status."""
    for frame, line in list(_walk(error, sources))[-1:]:
        filename = frame.f_code.co_filename
        text, end = sources.text(filename), line - sources.find(filename)[2]
        lines = text.split("\n")[max(0, end - _STATUS_LINES) : end]
        if not sources.is_users(filename) or not _STATUS_WORD.search("\n".join(lines)):
            return False
        condition = _condition(text, end)
        assigned = [each.partition("=")[0] for each in lines if _STATUS_WORD.search(each.partition("=")[2])]
        names = set(re.findall(r"\w+", " ".join(each for each in assigned if "(" not in each and "assert" not in each)))
        return bool(_STATUS_WORD.search(condition) or names & set(re.findall(r"\w+", condition)))
    return False


def _condition(text: str, line: int) -> str:
    """Return the test of the assert at a line, or of the `if` right above its raise. It may be empty."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, (ast.Assert, ast.If)):
                branches = [*node.body, *node.orelse] if isinstance(node, ast.If) else [node]
                raising = [each for each in branches if isinstance(each, ast.Raise) or each is node]
                if any(each.lineno <= line <= (each.end_lineno or 0) for each in raising):
                    return ast.get_source_segment(text, node.test) or ""
    return ""


def _describe(error: BaseException, sources: Sources) -> Record:
    """Describe an exception and all that led to it."""
    record = _one(error, sources)
    causes = [dict(_one(cause, sources), relation=relation) for relation, cause in _causes(error)]
    if causes:
        record["causes"] = causes
    if isinstance(error, ModuleNotFoundError) and isinstance(error.name, str):
        record["missing_module"] = error.name
    line = record["frames"][-1]["code"] if record["frames"] else ""
    with contextlib.suppress(Exception):  # another thread may change what is being read
        definitions = _definitions.find(record["message"], line, [frame for frame, _ in _walk(error, sources)])
        if definitions:
            record["definitions"] = definitions
    return record


def _frame_shapes(error: BaseException, sources: Sources, words: Container[str]) -> list[_shapes.Shape]:
    """Describe the locals of the user's functions, and the arrays in libraries' functions."""
    frames = dict.fromkeys(frame for link in reversed(_chain(error)) for frame, _ in _walk(link, sources))
    shapes = []
    for frame in list(frames)[-_MAX_FRAMES_WITH_SHAPES:]:
        code = frame.f_code
        in_cell = sources.find(code.co_filename)[0] != 0
        if in_cell and code.co_name.startswith(("<module>", "<cell line")):
            continue
        own = not is_library(code.co_filename)
        values = dict(frame.f_locals)
        for shape in _shapes.describe_all(values, [name for name in values if type(name) is str], words):
            if own or _shapes.holds_array(shape):
                shapes.append(dict(shape, frame=code.co_name))
    return shapes


def _files_named(error: BaseException, sources: Sources) -> list[str]:
    """List the files that the statements of the user's frames name."""
    places = dict.fromkeys(place for link in reversed(_chain(error)) for place in _walk(link, sources))
    own = [(frame, line) for frame, line in places if sources.is_users(frame.f_code.co_filename)]
    files: list[str] = []
    for frame, line in own[-_MAX_FRAMES_WITH_SHAPES:]:
        filename = frame.f_code.co_filename
        for statement in _statements_at(sources.text(filename), line - sources.find(filename)[2]):
            with contextlib.suppress(Exception):  # the working folder may be gone
                files += _named_files.find(frame, statement, _folders.raised_in(error))
    return list(dict.fromkeys(files))


def _one(error: BaseException, sources: Sources) -> Record:
    frames: list[Record] = []
    places = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in _walk(error, sources)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno, "<module>"))
    for i, place in enumerate(places):
        if frames and place == places[i - 1]:
            frames[-1]["repeats"] = frames[-1].get("repeats", 0) + 1
            continue
        frame = _frame(*place, sources)
        # The line of a cell magic adds no information, since its body has its own frame.
        if not frame["code"].startswith("get_ipython().run_cell_magic("):
            frames.append(frame)
    # Code that does not compile fails as a whole, and IPython reports a different line than Python does.
    if isinstance(error, SyntaxError) and error.lineno and frames and "statement" in frames[-1]:
        frames[-1]["statement"] = 1
    kind = type(error)
    name = kind.__name__.replace("_IncompleteInputError", "SyntaxError")  # only interactive compilers raise that one
    return {"type": name, "module": str(kind.__module__), "message": _message(error), "frames": frames}


def _walk(error: BaseException, sources: Sources) -> Iterator[tuple[FrameType, int]]:
    frames = list(traceback.walk_tb(error.__traceback__))
    # A magic that catches the error itself leaves out the line that called it.
    if frames and str(frames[0][0].f_globals.get("__name__")).startswith("IPython.core.magics"):
        frames[:0] = [
            each for each in traceback.walk_stack(frames[0][0]) if sources.find(each[0].f_code.co_filename)[0]
        ][::-1]
    for frame, line in frames:
        if frame is not sources.hidden and not _is_machinery(frame):
            yield frame, line or 0


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    if "__path__" in frame.f_globals:
        module += ".__init__"
    return f"{module}.".startswith(_lists.MACHINERY)


def _frame(filename: str, line: int, function: str, sources: Sources) -> Record:
    cell, _, offset = sources.find(filename)
    line -= offset
    source = sources.text(filename)
    lines = source.split("\n")
    code = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    # Some IPythons run each top-level statement under a name of its own.
    function = "<module>" if function.startswith("<cell line") else function
    frame: Record = {"file": filename, "line": line, "function": function, "code": code}
    if cell:
        frame["cell"] = cell
    if cell or "-packages" not in filename:
        frame["statement"] = _statement(source, line)
    return frame


def _statement(source: str, line: int) -> int:
    """Find the first line of the statement at a line. Python versions differ in which line they report."""
    return max((node.lineno for node in _statements_at(source, line)), default=line)


def _statements_at(source: str, line: int) -> list[ast.stmt]:
    """Return the innermost statement at a line, with any others that start on the same line."""
    around = [node for node in _statements(source) if node.lineno <= line <= (node.end_lineno or node.lineno)]
    first = max((node.lineno for node in around), default=line)
    return [node for node in around if node.lineno == first]


@functools.lru_cache(maxsize=16)
def _statements(source: str) -> list[ast.stmt]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _message(error: BaseException) -> str:
    try:
        # str() of a SyntaxError names the cell's temporary file.
        text = str(error.msg if isinstance(error, SyntaxError) else error)
        return "\n".join([text, *map(str, vars(error).get("__notes__", ()))])
    except Exception:
        return "<the exception's str() failed>"


def _causes(error: BaseException) -> list[tuple[str, BaseException]]:
    found: list[tuple[str, BaseException]] = []
    seen = {id(error)}
    queue = [error]
    for link in queue:
        related = [("cause", link.__cause__)]
        if link.__cause__ is None and not link.__suppress_context__:
            related = [("context", link.__context__)]
        if any(base.__name__ == "BaseExceptionGroup" for base in type(link).__mro__):
            related += [("member", member) for member in getattr(link, "exceptions", ())]
        for relation, other in related:
            if other is not None and id(other) not in seen and len(found) < _MAX_CAUSES:
                seen.add(id(other))
                found.append((relation, other))
                queue.append(other)
    return found
