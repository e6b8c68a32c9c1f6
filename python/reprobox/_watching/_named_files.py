"""Find the files that a failing statement names, even if it failed before opening them.

Expressions are evaluated from the frame's variables, as far as plain strings, paths and containers allow. None of the
user's code runs: no property, no `__fspath__`, no `__getitem__`.
"""

from __future__ import annotations

import ast
import contextlib
import os
from types import FrameType
from typing import Any, Callable, Iterator

from .._describing import _plain

_MAX_ITEMS = 20
_MAX_PATH = 4096
# Paths are handled as strings. A method's object is its first argument.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("join", "joinpath", "Path", "PurePath"), os.path.join),
    **dict.fromkeys(("str", "fspath", "as_posix", "normpath"), str),
    **dict.fromkeys(("abspath", "absolute", "realpath", "resolve"), os.path.abspath),
    **dict.fromkeys(("dirname", "parent"), os.path.dirname),
    "expanduser": os.path.expanduser,
    "format": str.format,
    "getenv": os.getenv,
    "cwd": os.getcwd,
    "getcwd": os.getcwd,
    "with_name": lambda path, name: os.path.join(os.path.dirname(path), name),
    "with_suffix": lambda path, suffix: os.path.splitext(path)[0] + suffix,
}


def find(frame: FrameType, statement: ast.stmt, folder: str) -> list[str]:
    """Return the absolute paths of the existing files that a statement's expressions name, relative to `folder`."""
    texts = _Scope(frame).texts(statement)
    paths = (os.path.join(folder, os.path.expanduser(text)) for text in dict.fromkeys(texts) if len(text) < _MAX_PATH)
    return [os.path.abspath(path) for path in paths if os.path.isfile(path)]


class _Scope:
    """Evaluates simple expressions. An unsupported expression may raise any exception."""

    def __init__(self, frame: FrameType) -> None:
        scopes = (frame.f_globals, frame.f_locals)
        self._names = {name: value for scope in scopes for name, value in _entries(scope).items()}

    def texts(self, node: ast.AST) -> Iterator[str]:
        """Yield the strings that a node's subexpressions evaluate to, and the strings in small containers."""
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt) or isinstance(getattr(child, "ctx", None), ast.Store):
                continue
            try:
                values = _unpacked(self._value(child))
            except Exception:
                yield from self.texts(child)
                continue
            yield from (value for value in values if type(value) is str)
            if not isinstance(child, (ast.Attribute, ast.Subscript)):  # their container's other items are not named
                yield from self.texts(child)

    def _value(self, node: Any) -> Any:
        return _simplified(getattr(self, "_" + type(node).__name__.lower())(node))

    def _scalar(self, node: ast.AST) -> Any:
        value = self._value(node)
        if type(value) not in (str, int, float):
            raise TypeError("using it could run the user's code")
        return value

    def _constant(self, node: ast.Constant) -> Any:
        return node.value

    def _name(self, node: ast.Name) -> Any:
        return self._names[node.id]

    def _index(self, node: Any) -> Any:  # Python 3.8 wraps a subscript in this
        return self._value(node.value)

    def _unaryop(self, node: ast.UnaryOp) -> Any:
        return ast.literal_eval(node)

    def _joinedstr(self, node: ast.JoinedStr) -> str:
        return "".join(map(self._scalar, node.values))

    def _formattedvalue(self, node: ast.FormattedValue) -> str:
        return format(self._scalar(node.value), self._scalar(node.format_spec) if node.format_spec else "")

    def _binop(self, node: ast.BinOp) -> Any:
        left = self._scalar(node.left)
        if isinstance(node.op, ast.Mod):
            return left % tuple(map(self._scalar, getattr(node.right, "elts", [node.right])))
        right = self._scalar(node.right)
        return left + right if isinstance(node.op, ast.Add) else os.path.join(left, right)

    def _subscript(self, node: ast.Subscript) -> Any:
        container, key = self._value(node.value), self._scalar(node.slice)
        for base in (list, tuple):
            if issubclass(type(container), base):
                return base.__getitem__(container, key)
        return _entries(container)[key]

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = self._value(node.value)
        if type(owner) is str:
            return _FUNCTIONS[node.attr](owner)
        found = {name: value for base in reversed(type(owner).__mro__) for name, value in vars(base).items()}
        if issubclass(type(owner), tuple) and type(found.get("_fields")) is tuple:
            found.update(zip(found["_fields"], tuple.__iter__(owner)))
        return {**found, **_entries(owner), **_plain.fields(owner)}[node.attr]

    def _call(self, node: ast.Call) -> Any:
        name, owner = getattr(node.func, "id", ""), None
        if isinstance(node.func, ast.Attribute):
            name, owner = node.func.attr, self._value(node.func.value)
        arguments = list(map(self._scalar, node.args))
        if name == "get":
            return _entries(owner).get(*arguments)
        keywords = {str(each.arg): self._scalar(each.value) for each in node.keywords}
        return _FUNCTIONS[name](*[owner] * (type(owner) is str), *arguments, **keywords)


def _simplified(value: Any) -> Any:
    """Turn any string, and a path of pathlib's own classes, into a plain string."""
    if issubclass(type(value), str):
        return _plain.text(value)
    return os.fspath(value) if str(type(value).__module__).startswith("pathlib") else value


def _entries(mapping: Any) -> dict[Any, Any]:
    """Return the entries of a dictionary, of the environment or of a frame's variables, or {} for anything else."""
    if mapping is os.environ or type(mapping).__name__ == "FrameLocalsProxy":
        return dict(mapping)
    pairs = dict.items(mapping) if issubclass(type(mapping), dict) else ()
    return {key: value for key, value in pairs if type(key) in (str, int)}


def _unpacked(value: Any) -> list[Any]:
    """Return the items of a small container, or else the value itself."""
    kind = _plain.kind_of(type(value))
    if kind not in ("list", "tuple", "set", "dict") or _plain.length(kind, value) > _MAX_ITEMS:
        return [value]
    found = []
    for item in _plain.items(kind, value, _MAX_ITEMS):
        with contextlib.suppress(TypeError):
            found.append(_simplified(item[1] if kind == "dict" else item))
    return found
