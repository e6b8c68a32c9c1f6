"""On replay, see whether the statements that failed for the reporter run at all.

Any of the run's processes may be the one to run them, so each leaves its marks as files. Tracing is
slow, and stops once the innermost statement has been reached.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
import sys
import threading
from types import FrameType
from typing import Any, Callable, Dict, Iterable, Sequence

Target = Dict[str, Any]

# A good run never comes to a statement whose only work is to fail.
_GIVES_UP = re.compile(r"(raise\b|assert (False|0)\b|([\w.]+\.)?(exit|quit|_exit|abort|fail|error|kill)\()")
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Module)

_tracer: _Tracer | None = None


def find_targets(frames: Iterable[dict[str, Any]], cells: Sequence[str], changed: Iterable[str]) -> list[Target]:
    """Turn a failure's frames into the spans of lines that a good run comes to, outermost first."""
    sources = []
    for frame in frames:
        filename, source = _source(frame, cells)
        if any(name in source for name in changed):
            break
        lines = source.split("\n")
        # The frame may be of other text than this, such as the body of a magic.
        same = lines[frame["line"] - 1 : frame["line"]] and lines[frame["line"] - 1].strip() == frame.get("code")
        if same and (frame["function"] == "<module>" or not frame["function"].startswith("<")):
            sources.append((frame, filename, source))
    targets: list[Target] = []
    gives_up = False
    for frame, filename, source in reversed(sources):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, IndexError):
            path = _path_to(ast.parse(source), frame["line"])
            first_line = source.split("\n")[path[-1].lineno - 1][path[-1].col_offset :]
            node = _deciding(path, gives_up or _GIVES_UP.match(first_line) is not None)
            gives_up = node is None
            if node is not None:
                span = {"first": _first_line(node), "last": node.end_lineno, "top": path[1] is node}
                targets.insert(0, {"file": filename, "function": frame["function"], "cell": frame.get("cell"), **span})
    return targets


def _source(frame: dict[str, Any], cells: Sequence[str]) -> tuple[str, str]:
    if frame.get("cell"):
        return f"<cell {frame['cell']}>", "".join(cells[frame["cell"] - 1 : frame["cell"]])
    try:
        with open(frame["file"], encoding="utf-8-sig", errors="replace") as file:
            return frame["file"], file.read()
    except OSError:
        return frame["file"], ""


def _first_line(node: Any) -> int:
    return int(min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]))


def _path_to(tree: ast.AST, line: int) -> list[Any]:
    """Return the module, and the statements and handlers that hold a line, outermost first."""
    path: list[Any] = [tree]
    for node in ast.walk(tree):
        if isinstance(node, (ast.stmt, ast.ExceptHandler)) and _first_line(node) <= line <= (node.end_lineno or 0):
            if not hasattr(path[-1], "body") and not hasattr(path[-1], "cases"):  # `a; b` are side by side
                path.pop()
            path.append(node)
    if len(path) == 1:
        raise IndexError(line)
    return path


def _deciding(path: list[Any], gives_up: bool) -> Any:
    """Return the statement that decides whether the code fails, or None if its function always does."""
    start = max(i for i, node in enumerate(path[:-1]) if isinstance(node, _SCOPES))
    own = path[start + 1 :]
    for outer, inner in zip(own, own[1:]):
        if isinstance(inner, ast.ExceptHandler):
            return outer
    if not gives_up:
        return own[-1]
    branches = [node for node in own[:-1] if not isinstance(node, (ast.With, ast.AsyncWith))]
    while len(branches) > 1 and getattr(branches[-2], "orelse", None) == [branches[-1]]:  # an elif
        branches.pop()
    return branches[-1] if branches else None


def watch(folder: str, targets: Sequence[Target], this_thread: bool) -> None:
    """Trace new threads, and perhaps this one."""
    global _tracer  # noqa: PLW0603
    if targets:
        _tracer = _Tracer(folder, targets)
        threading.settrace(_tracer.on_call)
        if this_thread:
            resume()


def resume() -> None:
    """Trace this thread too."""
    if _tracer is not None and not _tracer.done and sys.gettrace() is None:
        _tracer.tracing = True
        sys.settrace(_tracer.on_call)


def end() -> None:
    """Stop, and leave word if another tracer, such as coverage's, had taken this one's place."""
    if _tracer is not None and _tracer.tracing and not _tracer.done:
        if sys.gettrace() != _tracer.on_call:
            _tracer.mark("untraced")
        _tracer.stop()


def missed(folder: str, targets: Sequence[Target]) -> tuple[str, str] | None:
    """Return a note's kind and text if the innermost statement was seen not to run."""
    marks = {name[len("mark-") :] for name in os.listdir(folder) if name.startswith("mark-")}
    if not targets or "untraced" in marks or f"reached-{len(targets) - 1}" in marks:
        return None
    index, target = next((i, each) for i, each in enumerate(targets) if f"reached-{i}" not in marks)
    where = f"cell {target['cell']}" if target["cell"] else os.path.basename(target["file"])
    if target["function"] != "<module>" and f"entered-{index}" not in marks:
        return "not-called", f"nothing called {target['function']}(), which failed at line {target['first']} of {where}"
    return "skipped", f"line {target['first']} of {where}, which failed for the reporter, did not run"


class _Tracer:
    def __init__(self, folder: str, targets: Sequence[Target]) -> None:
        self.tracing = self.done = False
        self._folder, self._targets = folder, targets
        self._functions = {target["function"] for target in targets}
        self._marks: set[str] = set()
        self._files: dict[str, str] = {}

    def mark(self, name: str) -> None:
        if name not in self._marks:
            self._marks.add(name)
            with contextlib.suppress(OSError):
                os.close(os.open(os.path.join(self._folder, f"mark-{name}"), os.O_WRONLY | os.O_CREAT, 0o600))

    def stop(self) -> None:
        self.done = True
        if sys.gettrace() == self.on_call:
            sys.settrace(None)

    def on_call(self, frame: FrameType, _event: str, _arg: Any) -> Callable[..., Any] | None:
        if self.done:
            self.stop()
        elif frame.f_code.co_name in self._functions and self._waiting(frame):
            for index in self._waiting(frame):
                self.mark(f"entered-{index}")
            return self._on_line
        return None

    def _on_line(self, frame: FrameType, event: str, _arg: Any) -> Callable[..., Any] | None:
        for index in self._waiting(frame) if event == "line" else ():
            if self._targets[index]["first"] <= frame.f_lineno <= self._targets[index]["last"]:
                self.mark(f"reached-{index}")
                if index == len(self._targets) - 1:
                    self.stop()
        if self.done or not self._waiting(frame):
            frame.f_trace = None
            return None
        return self._on_line

    def _waiting(self, frame: FrameType) -> list[int]:
        """Return the targets in a frame's function that have not been reached."""
        name = frame.f_code.co_filename
        if name not in self._files:
            self._files[name] = name if name.startswith("<") else os.path.abspath(name)
        place = (self._files[name], frame.f_code.co_name)
        return [
            index
            for index, target in enumerate(self._targets)
            if (target["file"], target["function"]) == place and f"reached-{index}" not in self._marks
        ]
