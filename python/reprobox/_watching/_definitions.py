"""Find the library files that define the classes and the functions which a failure names.

Values are read through Python's own descriptors, so no code of their classes runs.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import sys
from types import FrameType, FunctionType, GetSetDescriptorType, ModuleType
from typing import Any, Iterator, Mapping

_CLASS = re.compile(r"\b[A-Z]+[a-z0-9]+[A-Z]\w*|(?<=['.])[A-Z]\w+(?=')")
# A call further on in a message is advice, and not what failed.
_REFUSED_CALL = re.compile(r"[\w.<>]+(?=\(\))")
_PUBLIC = re.compile(r"\b[A-Za-z]\w+")
_CALLED = re.compile(r"\b[A-Za-z]\w+(?=\()")
_BELOW_SITE = re.compile(r".*[/\\](?:site|dist)-packages[/\\]")
_STDLIB = os.path.join(os.path.dirname(os.__file__), "")
_MAX_NAMES = 6
_MAX_FILES = 8
_MAX_VALUES = 200


def find(message: str, line: str, frames: list[FrameType]) -> list[dict[str, Any]]:
    """Find the definitions that a message names. If it names only `__init__`, use the calls on the failing line."""
    call = _REFUSED_CALL.match(message)
    names = _PUBLIC.findall(call[0] if call else "") + _CLASS.findall(message[:400])
    if message.startswith("__init__()"):
        names += _CALLED.findall(line)
    found = []
    for name in list(dict.fromkeys(names))[:_MAX_NAMES]:
        # Libraries share names, so prefer a class that the failing frame refers to.
        values = [kind for kind in _types_in_frame(frames) if _of_type(kind, "__name__") == name] or _exported(name)
        files = dict.fromkeys(filter(None, (_relative(file) for value in values for file in _files(value))))
        if files:
            found.append({"name": name, "files": list(files)[:_MAX_FILES]})
    return found


def _of_type(kind: type, attribute: str) -> Any:
    return vars(type)[attribute].__get__(kind)


def _attributes(value: object) -> Mapping[str, Any]:
    for base in _of_type(type(value), "__mro__"):
        descriptor = _of_type(base, "__dict__").get("__dict__")
        if type(descriptor) is GetSetDescriptorType or (base is ModuleType and descriptor):
            with contextlib.suppress(AttributeError, TypeError):
                attributes = descriptor.__get__(value)
                return attributes if type(attributes) is dict else {}
    return {}


def _types_in_frame(frames: list[FrameType]) -> Iterator[type]:
    """Yield the innermost frame's classes, and the types of its other values and of their attributes."""
    for frame in frames[-1:]:
        local = dict(frame.f_locals)
        for name in (*frame.f_code.co_varnames, *frame.f_code.co_names)[:_MAX_VALUES]:
            value = local.get(name)
            yield value if issubclass(type(value), type) else type(value)  # type: ignore[misc]
            yield from map(type, list(itertools.islice(_attributes(value).values(), _MAX_VALUES)))


def _exported(name: str) -> list[Any]:
    modules = [module for module in list(sys.modules.values()) if issubclass(type(module), ModuleType)]
    values = (vars(ModuleType)["__dict__"].__get__(module).get(name) for module in modules)
    return list({id(value): value for value in values if value is not None}.values())


def _files(value: Any) -> Iterator[str]:
    """Yield the files of a function, or of a class and its bases. `__module__` often names another, public one."""
    if type(value) is FunctionType:
        yield _unwrapped(value).__code__.co_filename
    elif issubclass(type(value), type):
        for base in _of_type(value, "__mro__"):
            members = _of_type(base, "__dict__")
            methods = [_unwrapped(each) for each in list(members.values()) if type(each) is FunctionType]
            module = members.get("__module__")
            # Enums and named tuples get methods from the standard library, but are not defined there.
            files = [
                each.__code__.co_filename for each in methods if _top(each.__globals__.get("__name__")) == _top(module)
            ]
            if files:
                yield max(dict.fromkeys(files), key=files.count)
            elif type(module) is str:
                yield _attributes(sys.modules.get(module)).get("__file__") or ""


def _top(module: object) -> str:
    return module.partition(".")[0] if type(module) is str else ""


def _unwrapped(function: FunctionType) -> FunctionType:
    for _ in range(10):
        inner = vars(function).get("__wrapped__")
        if type(inner) is FunctionType:
            function = inner
    return function


def _relative(file: object) -> str:
    """Return a library file's path relative to site-packages or the standard library, or "" for any other file."""
    if type(file) is not str:
        return ""
    if _BELOW_SITE.match(file):
        return _BELOW_SITE.sub("", file).replace(os.sep, "/")
    return file[len(_STDLIB) :].replace(os.sep, "/") if file.startswith(_STDLIB) else ""
