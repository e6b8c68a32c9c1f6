"""Find where a library exports the names that a report's code uses and does not import. It runs as a trial's cell."""

from __future__ import annotations

import importlib
import inspect
import json
import os
import re
import types
from typing import Any, Iterator

_NOT_PUBLIC = re.compile(r"_|tests?$|setup$|conftest$|externals?$|extern$|benchmarks$|examples$")
_MAX_DEPTH = 2
_MISSING = object()


def show(question: str) -> None:
    """Print the module to import each name from, or "" for a name that one of the code's `import *` provides."""
    asked = json.loads(question)
    found = {}
    for name, attribute in asked["names"].items():
        if any(hasattr(_load(star), name) for star in asked["stars"]):
            found[name] = ""
            continue
        module = _find(name, attribute, asked["modules"])
        if module is not None:
            found[name] = module
    print("\nexports:", json.dumps(found))


def _find(name: str, attribute: str, modules: list[str]) -> str | None:
    """Return the least nested module that exports a name, or None if different objects tie at that depth."""
    for module in modules:
        if _fits(_export(module, name), name, attribute, is_top=True):
            return module
    for depth in range(1, _MAX_DEPTH + 1):
        inner = (each for module in modules for each in _modules_naming(name, module, depth))
        exports = {module: _export(module, name) for module in inner}
        fitting = [module for module, value in exports.items() if _fits(value, name, attribute, is_top=False)]
        if fitting and all(exports[module] is exports[fitting[0]] for module in fitting):
            defining_module = getattr(exports[fitting[0]], "__module__", None) or ""
            return next((module for module in fitting if defining_module.startswith(module)), fitting[0])
        if fitting:
            return None
    return None


def _load(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit):
        return None


def _export(module: str, name: str) -> Any:
    try:
        return getattr(_load(module), name)
    except Exception:
        return _load(f"{module}.{name}") or _MISSING


def _fits(value: Any, name: str, attribute: str, is_top: bool) -> bool:
    """Return whether an export is what the code means, and not just named like a variable such as `data`."""
    if value is _MISSING:
        return False
    if attribute:
        return hasattr(value, attribute)
    if isinstance(value, types.ModuleType):
        return False
    return is_top or (inspect.isclass(value) and len(name) > 1)


def _modules_naming(name: str, module: str, depth: int) -> Iterator[str]:
    """Yield the public modules at a depth whose source has a name. Importing all of them would take long."""
    word = re.compile(rb"\b%s\b|import \*" % re.escape(name).encode())
    for folder in getattr(_load(module), "__path__", ()):
        for dotted, path in _below(module, folder, depth):
            is_package = os.path.isdir(path)
            with open(os.path.join(path, "__init__.py") if is_package else path, "rb") as file:
                if word.search(file.read()) or (is_package and name in map(_stem, os.listdir(path))):
                    yield dotted


def _below(module: str, folder: str, depth: int) -> Iterator[tuple[str, str]]:
    for entry in sorted(os.listdir(folder)):
        path, stem = os.path.join(folder, entry), _stem(entry)
        is_package = os.path.isfile(os.path.join(path, "__init__.py"))
        if _NOT_PUBLIC.match(stem) or not (is_package or entry.endswith(".py")):
            continue
        if depth == 1:
            yield f"{module}.{stem}", path
        elif is_package:
            yield from _below(f"{module}.{stem}", path, depth - 1)


def _stem(entry: str) -> str:
    return os.path.splitext(entry)[0]
