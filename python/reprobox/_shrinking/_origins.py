"""Remember which operation of a library made each object, and what was done to it afterwards."""

from __future__ import annotations

import collections
import contextlib
import re
import sys
import types
import weakref
from typing import Any, NamedTuple

# A loop such as `x = f(x)` would otherwise keep all of its values alive.
_MAX_DEPTH = 12
_MAX_CHANGES = 8
_MAX_KEPT_ALIVE = 200
# A method that returns a new value seldom modifies its object, unless it has one of these names.
_CHANGES = re.compile(r"fit|partial_fit|train|add|execute|load|register|build|create")


class Operation(NamedTuple):
    #: "call", "method", "attribute", "item", "operator", "iterate", "set attribute" or "set item".
    kind: str
    target: Any
    #: The name of the method, attribute or operator.
    name: str = ""
    args: tuple[Any, ...] = ()
    keywords: Any = types.MappingProxyType({})


class History:
    def __init__(self, origin: Operation | None, depth: int, made: int) -> None:
        self.origin, self.depth, self.made = origin, depth, made
        #: Keyed by position in the code, so that a loop counts once. Each change has its time, and no target.
        self.changes: dict[Any, tuple[int, Operation]] = {}


class Origins:
    def __init__(self, root: str) -> None:
        """The user's modules are those below the folder `root`."""
        self.root = root
        self._histories: dict[int, History] = {}
        self._kept_alive: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._is_library: dict[str, bool] = {}
        #: Counts the operations so far.
        self.time = 0

    def is_from_library(self, value: Any) -> bool:
        """Return whether a value is a library's module, class or function, or an instance of such a class."""
        kind = type(value)
        if issubclass(kind, types.ModuleType):
            name = vars(value).get("__name__")
        elif issubclass(kind, (type, types.FunctionType, types.BuiltinFunctionType, types.MethodType)):
            name = getattr(value, "__module__", None) or type(getattr(value, "__self__", None)).__module__
        else:
            name = kind.__module__
        if not isinstance(name, str):
            return False
        if name not in self._is_library:
            module = getattr(sys.modules.get(name), "__dict__", {})
            place = module.get("__file__") or next(iter(module.get("__path__", ())), "")
            self._is_library[name] = name not in ("__main__", "builtins") and not place.startswith(self.root)
        return self._is_library[name]

    def of(self, value: Any) -> History | None:
        return self._histories.get(id(value))

    def note(self, operation: Operation, site: Any, result: Any) -> None:
        self.time += 1
        history = self.of(operation.target)
        is_change = operation.kind.startswith("set") or (
            operation.kind == "method"
            and (result is None or result is operation.target or _CHANGES.match(operation.name))
        )
        if history and is_change and len(history.changes) < _MAX_CHANGES:
            history.changes.setdefault(site, (self.time, operation._replace(target=None)))
        if id(result) in self._histories or not self.is_from_library(result):
            return
        operands = map(self.of, (operation.target, *operation.args, *operation.keywords.values()))
        depth = 1 + max((each.depth for each in operands if each), default=0)
        is_deep = depth > _MAX_DEPTH
        self._histories[id(result)] = History(None if is_deep else operation, 0 if is_deep else depth, self.time)
        self._forget_with(result)

    def _forget_with(self, value: Any) -> None:
        """Drop a value's history when the value is freed, since its id can then be reused.

        A value that does not support weak references is kept alive for a while instead.
        """
        with contextlib.suppress(TypeError):
            weakref.finalize(value, self._histories.pop, id(value), None).atexit = False
            return
        self._kept_alive[id(value)] = value
        if len(self._kept_alive) > _MAX_KEPT_ALIVE:
            self._histories.pop(self._kept_alive.popitem(last=False)[0], None)
