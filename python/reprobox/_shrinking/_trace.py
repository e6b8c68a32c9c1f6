"""Trace instrumented code, and suggest short code for its failing library call and for its synthetic data.

Each line of the output is a trial.Suggestion. A suggestion proves nothing: `shrink` runs it.
"""

from __future__ import annotations

import builtins
import contextlib
import json
import operator
import os
import threading
import warnings
from typing import Any, Callable, Iterator

from .._watching import _files
from . import _call, _instrument, _suggestions
from ._origins import Operation, Origins

_OUTPUT = "suggestions.jsonl"
# These builtins can run a library's code, and do not inspect their caller's frame.
_BUILTINS = (len, list, tuple, dict, set, next, float, int, bool, str, repr, sorted, sum, min, max, abs, round, hash)
_MAX_FAILURES = 20


def start(folder: str, settings: dict[str, Any]) -> None:
    """Provide the name that instrumented code calls. The settings are a schemas.Tracing."""
    vars(builtins)[_instrument.NAME] = _Tracer(folder, settings).wrap


def suggest_for_stand_ins(folder: str, settings: dict[str, Any], stand_ins: list[dict[str, Any]]) -> None:
    for stand_in in stand_ins:
        _write(folder, _suggestions.for_statement(stand_in, settings["code"]))
    for name, path in settings["files"].items():
        _write(folder, _suggestions.for_file(name, path))


def suggest_for_value(folder: str, subject: str, value: Any) -> None:
    is_plain = all(part.isidentifier() for part in subject.split("."))
    _write(folder, _suggestions.for_value(subject if is_plain else f"({subject})", value))


def _write(folder: str, suggestions: Iterator[dict[str, Any]]) -> None:
    # A value that cannot be rendered gets no suggestion, and tracing must not affect the user's code.
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for suggestion in suggestions:
            _files.append(folder, _OUTPUT, json.dumps(suggestion).encode() + b"\n")


class _Tracer:
    def __init__(self, folder: str, settings: dict[str, Any]) -> None:
        self._folder, self._settings = folder, settings
        self._origins = Origins(settings["root"])
        self._files = {os.path.realpath(path): name for name, path in settings["files"].items()}
        self._reads: set[Any] = set()
        self._failures: list[BaseException] = []
        self._lock = threading.RLock()

    def wrap(self, value: Any, site: tuple[Any, ...]) -> Any:
        kind, is_failing = site[:2]
        if self._origins.is_from_library(value) or (is_failing and any(value is each for each in _BUILTINS)):
            return (_Methods if kind == "method" else _Operand)(self, value, site)
        return value

    def run(self, operation: Operation, site: tuple[Any, ...], action: Callable[[], Any]) -> Any:
        is_failing = site[1] and len(self._failures) < _MAX_FAILURES
        if is_failing and self._settings["error"] == "":  # a process that dies cannot write afterwards
            self._suggest_call(operation, RuntimeError())
        try:
            result = action()
        except Exception as error:
            is_new = not any(error is each for each in self._failures)
            if is_failing and is_new and type(error).__name__ == self._settings["error"]:
                self._suggest_call(operation, error)
            raise
        with self._lock:
            self._origins.note(operation, site, result)
        if self._files and operation.kind in ("call", "method") and site not in self._reads:
            self._suggest_read(operation, site, result)
        return result

    def _suggest_call(self, operation: Operation, error: BaseException) -> None:
        self._failures.append(error)
        with self._lock:
            _write(self._folder, _call.suggestions(operation, self._origins, str(error), self._settings))

    def _suggest_read(self, operation: Operation, site: tuple[Any, ...], result: Any) -> None:
        for argument in (*operation.args[:1], *operation.keywords.values()):
            is_path = isinstance(argument, (str, os.PathLike)) and "\0" not in str(argument)
            name = self._files.get(os.path.realpath(argument)) if is_path else None
            if name is not None:
                self._reads.add(site)
                _write(self._folder, _suggestions.for_read(name, site[2:], result, self._settings["code"]))


class _Proxy:
    """Wraps a value for the duration of one operation."""

    def __init__(self, tracer: _Tracer, value: Any, site: tuple[Any, ...]) -> None:
        object.__setattr__(self, "state", (tracer, value, site))


def _run(proxy: _Proxy, kind: str, action: Callable[..., Any], name: str = "", *args: Any, **keywords: Any) -> Any:
    tracer, value, site = object.__getattribute__(proxy, "state")
    options = keywords.get("keywords", {})
    return tracer.run(Operation(kind, value, name, args, options), site, lambda: action(value, *args, **options))


class _Methods(_Proxy):
    def __getattribute__(self, name: str) -> Any:
        def call(value: Any, /, *args: Any, **keywords: Any) -> Any:
            return getattr(value, name)(*args, **keywords)

        return lambda *args, **keywords: _run(self, "method", call, name, *args, keywords=keywords)


class _Operand(_Proxy):
    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return _run(self, "call", lambda value, /, *a, **k: value(*a, **k), "", *args, keywords=keywords)

    def __getattribute__(self, name: str) -> Any:
        return _run(self, "attribute", lambda value: getattr(value, name), name)

    def __setattr__(self, name: str, new: Any) -> None:
        _run(self, "set attribute", lambda value, _: setattr(value, name, new), name, new)

    def __delattr__(self, name: str) -> None:
        delattr(object.__getattribute__(self, "state")[1], name)

    def __getitem__(self, key: Any) -> Any:
        return _run(self, "item", operator.getitem, "", key)

    def __setitem__(self, key: Any, new: Any) -> None:
        _run(self, "set item", operator.setitem, "", key, new)

    def __delitem__(self, key: Any) -> None:
        del object.__getattribute__(self, "state")[1][key]

    def __iter__(self) -> Iterator[Any]:
        items, end = _run(self, "iterate", iter), object()
        while (item := _run(self, "iterate", lambda _: next(items, end))) is not end:
            yield item


def _add_operator(name: str) -> None:
    action = getattr(operator, f"__{name}__")
    setattr(_Operand, f"__{name}__", lambda self, other: _run(self, "operator", action, name, other))


for _name in _call.OPERATORS:
    _add_operator(_name)
