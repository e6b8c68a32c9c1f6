"""Sample a run's stacks to find out whether it is making progress, or only waiting or spinning.

A loop advances if the variables in its header have new values: those that a `for` assigns, or that a `while` tests. A
`while` also advances if it keeps calling many different functions. So a loop that only polls or spins does not advance.
Nor does a retry loop, which either repeats only after an exception, or can end early and mostly sleeps.
"""

from __future__ import annotations

import ast
import dis
import linecache
import re
import sys
import threading
from collections import Counter
from types import CodeType, FrameType
from typing import Any, NamedTuple, Sequence

from .._watching._failure import is_library
from ._counts import Counts
from ._matcher import TargetMatcher, is_at
from ._targets import Target, is_statement

# A `while` that has been seen with this many different call stacks does more than poll.
_VARIED_STACKS = 10
# Before Python 3.13, reading `f_locals` copies a frame's variables into a dictionary. That can affect code with these
# names, which uses that dictionary or waits for an object to be freed.
_AFFECTED_BY_F_LOCALS = frozenset(("locals", "vars", "exec", "eval", "gc", "weakref", "getrefcount", "empty_cache"))
_EVENT_WAIT = threading.Event.wait.__code__


class _Loop(NamedTuple):
    first: int
    last: int
    #: Dotted names, each split into a variable and its attributes.
    variables: tuple[tuple[str, ...], ...]
    is_while: bool
    #: The loop has a `break`, a `return` or a second condition.
    ends_early: bool


class _FrameHistory:
    """What earlier samples have seen of a frame."""

    def __init__(self) -> None:
        self.states: dict[_Loop, list[Any]] = {}
        self.calls: set[int] = set()
        self.last_call = 0
        #: For each loop that can end early, how many more samples found it asleep than awake.
        self.sleep: Counter[_Loop] = Counter()


class Sampler:
    def __init__(self, matcher: TargetMatcher, counts: Counts, anywhere: bool) -> None:
        """A loop that advances inside the failing statement counts as a step. With `anywhere`, every such loop does."""
        self._matcher, self._counts, self._anywhere = matcher, counts, anywhere
        self._histories: dict[tuple[int, int], _FrameHistory] = {}
        self._loops: dict[str, list[_Loop]] = {}
        self._failing_lines: dict[tuple[str, int], int] = {}

    def sample(self) -> None:
        earlier, self._histories = self._histories, {}
        works = steps = False
        for innermost in sys._current_frames().values():
            stack = _stack(innermost)
            if not any(map(self._is_relevant, stack)):
                continue
            advancing = [self._advancing(stack[depth:], earlier) for depth in range(len(stack))]
            works = works or any(advancing)
            steps = steps or (any(advancing) and (self._anywhere or self._is_step(stack, advancing)))
        if works:
            self._counts.worked(steps)

    def _is_relevant(self, frame: FrameType) -> bool:
        """Return whether a frame is the user's code or a target. Threads with neither, like heartbeats, are ignored."""
        file = frame.f_code.co_filename
        is_ours = str(frame.f_globals.get("__name__")).startswith("reprobox")
        is_users = file.startswith("<cell") or not (file.startswith("<") or is_library(file) or is_ours)
        return is_users or bool(self._matcher.of(frame))

    def _advancing(self, stack: Sequence[FrameType], earlier: dict[tuple[int, int], _FrameHistory]) -> list[_Loop]:
        """Return the loops of a stack's first frame that have advanced since the last sample."""
        frame, code = stack[0], stack[0].f_code
        key = (id(frame), id(code))
        history = self._histories[key] = earlier.get(key) or _FrameHistory()
        if key not in earlier:
            return []
        line = frame.f_lineno or 0
        loops = [loop for loop in self._loops_in(code) if code.co_firstlineno <= loop.first <= line <= loop.last]
        if not loops:
            if history.states:
                _variables(frame)  # the last copy would keep old values alive
            return []
        call = hash(tuple((id(each.f_code), each.f_lineno) for each in stack[1:]))
        if len(history.calls) < _VARIED_STACKS:
            history.calls.add(call)
        varies = len(history.calls) == _VARIED_STACKS and call != history.last_call
        history.last_call, variables, advancing = call, _variables(frame), []
        for loop in loops:
            state = [_state(variables, names) for names in loop.variables]
            if loop.ends_early:
                history.sleep[loop] += 1 if _is_asleep(stack[-1]) else -1
            polls = history.sleep[loop] > 0
            if not polls and (history.states.setdefault(loop, state) != state or (loop.is_while and varies)):
                advancing.append(loop)
            history.states[loop] = state
        return advancing

    def _is_step(self, stack: Sequence[FrameType], advancing: Sequence[list[_Loop]]) -> bool:
        """Return whether a loop advances inside the failing statement, and is not just setup for the failing line."""
        start = next((depth for depth, frame in enumerate(stack) if self._starts_failing_call(frame)), len(stack))
        for frame, loops in zip(stack[start:], advancing[start:]):
            target = next(iter(self._matcher.of(frame)), None)
            if target is not None and is_statement(target):
                loops = [loop for loop in loops if loop.first >= self._matcher.statements[-1]["first"]]  # noqa: PLW2901
            elif target is not None and (frame.f_lineno or 0) < self._failing_line(frame.f_code, target):
                return any(loop.last >= self._failing_line(frame.f_code, target) for loop in loops)
            if loops:
                return True
        return False

    def _starts_failing_call(self, frame: FrameType) -> bool:
        statement = self._matcher.statements[-1] if self._matcher.statements else None
        for target in self._matcher.of(frame):
            if target is statement:
                return is_at(frame, target)
            if not is_statement(target):
                return statement is None or statement["traceback"] != target["traceback"]
        return False

    def _failing_line(self, code: CodeType, target: Target) -> int:
        """Find the traceback's line in this release of a function, or else the call of the next frame, or return 0."""
        key = (code.co_filename, code.co_firstlineno)
        if key not in self._failing_lines:
            lines = {at: linecache.getline(code.co_filename, at).strip() for _, at in dis.findlinestarts(code) if at}
            is_bare_raise = target["code"].startswith("raise") and target["code"].endswith("(")
            same = [at for at, text in lines.items() if text == target["code"] and not is_bare_raise]
            call = re.compile(rf"(?<!def )\b{re.escape(target['callee'])}\(")
            calling = [at for at, text in lines.items() if target["callee"] and call.search(text)]
            self._failing_lines[key] = min(same or calling, default=0)
        return self._failing_lines[key]

    def _loops_in(self, code: CodeType) -> list[_Loop]:
        file = code.co_filename
        if file not in self._loops:
            self._loops[file] = []  # stays empty if the file does not parse
            self._loops[file] = _find_loops(ast.parse("".join(linecache.getlines(file))))
        return self._loops[file]


def _variables(frame: FrameType) -> Any:
    is_function = frame.f_code.co_name != "<module>"
    return {} if is_function and _AFFECTED_BY_F_LOCALS.intersection(frame.f_code.co_names) else frame.f_locals


def _is_asleep(innermost: FrameType) -> bool:
    """Return whether a thread sleeps or waits for an Event.

    Waiting for a queue or a future is waiting for other work, so it does not count.
    """
    caller = innermost.f_back
    if caller is not None and caller.f_code is _EVENT_WAIT:
        return True
    return "sleep(" in linecache.getline(innermost.f_code.co_filename, innermost.f_lineno or 0)


def _stack(innermost: FrameType) -> list[FrameType]:
    """Return a thread's frames, outermost first. A library's import is left out, since it is not progress."""
    stack: list[FrameType] = []
    frame: FrameType | None = innermost
    while frame is not None:
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") != "__main__":
            stack = [] if is_library(frame.f_code.co_filename) else [*stack, frame]
        else:
            stack.append(frame)
        frame = frame.f_back
    return stack[::-1]


def _find_loops(tree: ast.AST) -> list[_Loop]:
    loops = []
    for node in ast.walk(tree):
        headers = [each.target for each in getattr(node, "generators", ())]
        if isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            headers = [node.test if isinstance(node, ast.While) else node.target]
        if headers and not _retries(node):
            variables = tuple(filter(None, (_dotted(part) for header in headers for part in ast.walk(header))))
            first, last = getattr(node, "lineno", 0), getattr(node, "end_lineno", 0)
            loops.append(_Loop(first, last, variables, isinstance(node, ast.While), _ends_early(node)))
    return loops


def _retries(loop: ast.AST) -> bool:
    """Return whether a loop ends on the first iteration in which the body of its `try` raises no exception."""
    body = getattr(loop, "body", [])
    attempts = [each for each in body if isinstance(each, ast.Try)]
    after_success = [statement for each in attempts for statement in (*each.body, *each.orelse)]
    return bool(attempts) and any(isinstance(each, (ast.Break, ast.Return)) for each in (*after_success, *body))


def _ends_early(loop: ast.AST) -> bool:
    has_two_conditions = isinstance(loop, ast.While) and isinstance(loop.test, ast.BoolOp)
    return has_two_conditions or any(isinstance(each, (ast.Break, ast.Return)) for each in ast.walk(loop))


def _dotted(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Attribute) and _dotted(node.value):
        return (*_dotted(node.value), node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def _state(variables: Any, names: tuple[str, ...]) -> Any:
    """Return a token that changes when a variable does, without keeping the value alive or running its code."""
    value = variables.get(names[0])
    for name in names[1:]:
        try:
            value = object.__getattribute__(value, "__dict__").get(name)
        except AttributeError:
            return None
    if type(value) is float:  # a float is more often a timestamp than a counter
        return None
    return hash(value) if type(value) in (int, str) else id(value)
