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
_MAX_HELD = 200
# A method that returns something else than its object seldom changes it, unless it has such a name.
_CHANGES = re.compile(r"fit|partial_fit|train|add|execute|load|register|build|create")


class Operation(NamedTuple):
    #: "call", "method", "attribute", "item", "operator", "iterate", "set attribute" or "set item".
    kind: str
    target: Any
    #: That of the method, the attribute or the operator.
    name: str = ""
    args: tuple[Any, ...] = ()
    keywords: Any = types.MappingProxyType({})


class History:
    def __init__(self, origin: Operation | None, depth: int, made: int) -> None:
        self.origin, self.depth, self.made = origin, depth, made
        #: By their place in the code, so that a loop counts once. Each has its time, and no target.
        self.changes: dict[Any, tuple[int, Operation]] = {}


class Origins:
    def __init__(self, root: str) -> None:
        """The user's modules are those below the folder `root`."""
        self.root = root
        self._histories: dict[int, History] = {}
        self._held: collections.OrderedDict[int, Any] = collections.OrderedDict()
        self._is_library: dict[str, bool] = {}
        #: Counts the operations so far.
        self.time = 0

    def is_librarys(self, value: Any) -> bool:
        """Tell whether a value is a library's module, class or function, or an instance of such a class."""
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
        if id(result) in self._histories or not self.is_librarys(result):
            return
        operands = map(self.of, (operation.target, *operation.args, *operation.keywords.values()))
        depth = 1 + max((each.depth for each in operands if each), default=0)
        is_deep = depth > _MAX_DEPTH
        self._histories[id(result)] = History(None if is_deep else operation, 0 if is_deep else depth, self.time)
        self._forget_with(result)

    def _forget_with(self, value: Any) -> None:
        """An id may be used again once its object has gone. One that allows no weak reference is held for a while."""
        with contextlib.suppress(TypeError):
            weakref.finalize(value, self._histories.pop, id(value), None).atexit = False
            return
        self._held[id(value)] = value
        if len(self._held) > _MAX_HELD:
            self._histories.pop(self._held.popitem(last=False)[0], None)
