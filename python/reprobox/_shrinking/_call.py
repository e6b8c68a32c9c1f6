"""Write a script that makes one library call, with its objects rebuilt and short literals for its data."""

from __future__ import annotations

import contextlib
import enum
import json
import os
import pathlib
import re
import sys
import types
from typing import Any, Iterator

from . import _literals
from ._arrays import Renderer
from ._literals import CannotRender, Style
from ._origins import Operation, Origins

OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "matmul": "@", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**",
    "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>",
    "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
}  # fmt: skip
_MAX_INLINE = 40
_MAX_LINES = 60
_MAX_STEPS_BACK = 3
_PATH = re.compile(r"[\w.~-]*(/[\w .-]+)+\.[A-Za-z]\w{0,7}")
_VARIABLES = {"DataFrame": "df", "Series": "series", "ndarray": "array", "Tensor": "tensor", "EagerTensor": "tensor"}


def suggestions(failing: Operation, origins: Origins, message: str, settings: dict[str, Any]) -> Iterator[Any]:
    """Yield one suggestion with all scripts, the simplest first.

    A library may have made the data wrong in an earlier call. Later scripts therefore start some calls further back.
    """
    variants: dict[str, Any] = {}
    allowed, imports = settings.get("public"), settings.get("imports", [])
    for steps_back in range(_MAX_STEPS_BACK + 1):
        for style in _literals.STYLES:
            with contextlib.suppress(Exception):
                script = _Script(style, origins, message, allowed, imports)
                code = script.ending_in(failing, steps_back)
                variants.setdefault(code, {"code": code, "steps_back": steps_back, "renamed": script.renamed})
    yield {"kind": "call", "variants": list(variants.values())}


class _Script(Renderer):
    def __init__(self, style: Style, origins: Origins, message: str, allowed: str | None, imports: list[str]) -> None:
        super().__init__(style, "" if allowed is not None else message, allowed)
        self._origins, self._users_imports = origins, imports
        self._lines: list[str] = []
        self.renamed: dict[str, str] = {}
        #: Keyed by id. The object is kept alive, so that its id is not reused.
        self._variables: dict[int, tuple[str, Any]] = {}
        self._time, self._steps_back = origins.time + 1, 0

    def ending_in(self, failing: Operation, steps_back: int) -> str:
        self._steps_back = steps_back
        self.named.update(_strings_in([failing.args, list(failing.keywords.values()), failing.name]))
        last = self._operation(failing)
        if not self.imports or len(self._lines) > _MAX_LINES:
            raise CannotRender
        return "\n".join([*_import_lines(self.imports), *self._lines, last]) + "\n"

    def _operation(self, operation: Operation, target: str = "") -> str:
        kind, name = operation.kind, operation.name
        target = target or self._operand(operation.target, is_target=True)
        if kind in ("item", "set item"):
            key, *values = operation.args
            return " = ".join([f"{target}[{self._key(key)}]", *map(self._operand, values)])
        args = [self._argument(each) or "None" for each in operation.args]
        for key, value in operation.keywords.items():
            is_name = key.isidentifier() and self.render(key) == f'"{key}"'
            if text := self._argument(value):
                args.append(f"{key}={text}" if is_name else f"**{{{self.render(key)}: {text}}}")
        if kind == "operator":
            return f"({target} {OPERATORS[name]} {args[0]})"
        if kind in ("attribute", "set attribute"):
            return " = ".join([f"{target}.{name}", *args])
        if kind == "iterate":
            return f"list({target})"
        return f"{target}{'.' * bool(name)}{name}({', '.join(args)})"

    def _argument(self, value: Any) -> str:
        """Render an argument. Return "" for an instance of the user's own class, which the failure may not need."""
        try:
            return self._operand(value)
        except CannotRender:
            if _literals.is_data(value) and hasattr(value, "shape"):
                raise
            return (
                "lambda value, *args, **kwargs: value"
                if isinstance(value, (types.FunctionType, types.MethodType))
                else ""
            )

    def _key(self, key: Any) -> str:
        if type(key) is slice:
            ends = ["" if each is None else self.render(each) for each in (key.start, key.stop, key.step)]
            return ":".join(ends if ends[2] else ends[:2])
        return ", ".join(map(self._key, key)) if type(key) is tuple and len(key) > 1 else self._operand(key)

    def _operand(self, value: Any, is_target: bool = False) -> str:
        if id(value) in self._variables:
            return self._variables[id(value)][0]
        history = self._origins.of(value)
        # If an operation fails on a scalar that a library returned, the bug is that it is a scalar. Repeat that call.
        is_data = _literals.is_data(value)
        is_number = is_data and getattr(value, "shape", None) == ()
        if history and history.origin and is_data and (self._steps_back > 0 or (is_target and is_number)):
            with contextlib.suppress(CannotRender):
                return self._from_history(value, steps=1)
        text = self.render(value)
        return self._assign(value, text) if len(text) > _MAX_INLINE and id(value) not in self._variables else text

    def render(self, value: Any) -> str:
        """Shorten paths and synthetic words, since the script has neither the project's files nor synthetic data."""
        if isinstance(value, pathlib.PurePath) or (type(value) is str and self._is_path(value)):
            path = json.dumps(self._plain_path(str(value)))
            return path if type(value) is str else f"{self.module('pathlib')}.Path({path})"
        if type(value) is str and value.startswith("zq") and _literals.MADE_UP.fullmatch(value) and self.style.rows:
            return json.dumps(self.renamed.setdefault(value, f"x{len(self.renamed) or ''}"))
        return super().render(value)

    def _is_path(self, text: str) -> bool:
        return text.startswith(self._origins.root) or (not self.style.is_exact and bool(_PATH.fullmatch(text)))

    def _plain_path(self, path: str) -> str:
        if os.path.isdir(path):
            return "."
        folder = "" if os.path.isdir(os.path.dirname(path) or ".") else "missing/"
        suffix = pathlib.PurePath(path).suffix
        suffix = suffix if self._allowed is None or suffix in self._allowed else ""
        return self.renamed.setdefault(path, f"{folder}file{len(self.renamed) or ''}{suffix}")

    def other(self, value: Any) -> str:
        """Render a value that is not data, as an import or as the calls that created it."""
        if id(value) in self._variables:
            return self._variables[id(value)][0]
        history = self._origins.of(value)
        imported = self._imported(value, self._users_imports)
        if imported is None and history and history.origin:
            return self._from_history(value, steps=0)
        if imported is None and isinstance(value, enum.Enum):
            return f"{self.other(type(value))}.{value.name}"
        if imported is None and isinstance(value, types.MethodType):
            return f"{self._operand(value.__self__)}.{value.__name__}"
        imported = imported or self._imported(value, _import_paths(value))
        if imported is None:
            raise CannotRender
        return imported

    def _from_history(self, value: Any, steps: int) -> str:
        history: Any = self._origins.of(value)
        outer = self._time, self._steps_back
        changes = [
            (time, change)
            for time, change in history.changes.values()
            if time < self._time and not _is_name(value) and (change.kind != "method" or not steps)
        ]
        try:
            self._time, self._steps_back = history.made, self._steps_back - steps
            text = self._operation(history.origin)
            if changes or (len(text) > _MAX_INLINE and not _is_name(value)):
                text = self._assign(value, text)
            for self._time, change in changes:
                with contextlib.suppress(CannotRender):
                    self._lines.append(self._operation(change, text))
        finally:
            self._time, self._steps_back = outer
        return text

    def _assign(self, value: Any, text: str) -> str:
        kind = type(value).__name__
        stem = _VARIABLES.get(kind) or re.split(r"(?=[A-Z][a-z])", kind)[-1].lower()
        stem = stem if type(value).__module__ != "builtins" and stem.isidentifier() and len(stem) > 1 else "data"
        taken = {name for name, _ in self._variables.values()} | set(re.findall(r"\w+", " ".join(self.imports)))
        name = next(each for each in (stem, *(f"{stem}{n}" for n in range(2, 1000))) if each not in taken)
        self._lines.append(f"{name} = {text}")
        self._variables[id(value)] = name, value
        return name

    def _imported(self, value: Any, names: list[str]) -> str | None:
        """Import a value by the first of the dotted names that resolves to it."""
        if getattr(value, "__module__", None) == "builtins" and _is_name(value):
            name = str(getattr(value, "__name__", ""))
            return name if vars(sys.modules["builtins"]).get(name) is value else None
        if not self._origins.is_from_library(value):
            return None
        for dotted in names:
            module, _, name = dotted.rpartition(".")
            if dotted in sys.modules and sys.modules[dotted] is value and (not module or dotted in _literals.ALIASES):
                return self.module(dotted)
            parent = sys.modules.get(module)
            if parent is not None and self._origins.is_from_library(parent) and _attribute(parent, name) is value:
                self.imports.add(f"from {module} import {name}")
                return name
        return None


def _attribute(module: Any, name: str) -> Any:
    try:
        return getattr(module, name)
    except Exception:
        return None


def _is_name(value: Any) -> bool:
    return isinstance(value, (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType))


def _import_paths(value: Any) -> list[str]:
    """Return the dotted names that a module, a class or a function may have, the most public first."""
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    parts, name = str(getattr(value, "__module__", "")).split("."), getattr(value, "__name__", "")
    return [".".join([*parts[:length], name]) for length in range(1, len(parts) + 1)]


def _strings_in(value: Any) -> Iterator[str]:
    """Yield the words in some arguments, which may name columns."""
    if isinstance(value, str):
        yield value
        yield from re.findall(r"\w+", value)
    elif type(value) in (list, tuple, dict) and len(value) <= _MAX_LINES:
        for item in value:
            yield from _strings_in(item)


def _import_lines(imports: set[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for line in sorted(imports, key=lambda line: (line.startswith("from"), line)):
        start, _, name = line.partition(" import ")
        names.setdefault(start, []).append(name)
    return [f"{start} import {', '.join(each)}" if each[0] else start for start, each in names.items()]
