"""Read values with the methods of Python and of known libraries, so that no override in a subclass runs."""

from __future__ import annotations

import contextlib
import datetime
import itertools
import re
import sys
import types
from typing import Any

_KINDS = {
    "bool": "bool", "bool_": "bool", "int": "int", "integer": "int", "float": "float", "floating": "float",
    "Decimal": "decimal", "str": "text", "bytes": "bytes", "NoneType": "none", "NAType": "na", "NaTType": "nat",
    "datetime": "datetime", "date": "date", "timedelta": "timedelta", "dict": "dict", "list": "list", "tuple": "tuple",
    "set": "set", "DataFrame": "frame", "Series": "series", "ndarray": "array", "Tensor": "array",
    "EagerTensor": "array", "ResourceVariable": "array", "ArrayImpl": "array", "DeviceArray": "array",
    "RaggedTensor": "ragged", "spmatrix": "sparse", "sparray": "sparse",
}  # fmt: skip
_LIBRARIES = ("builtins", "datetime", "decimal", "numpy", "pandas", "scipy", "torch", "tensorflow", "jax", "jaxlib")
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "dict": dict}
_EPOCH_DAY = datetime.date(1970, 1, 1).toordinal()
_MAX_CHARACTERS = 1 << 16


def loaded(name: str) -> Any:
    """Return a library that is already imported, since the caller has one of its values."""
    return sys.modules[name]


def library_of(kind: type) -> str:
    """Return the name of the known library that defines a type, or "" for any other type."""
    name = str(kind.__module__).partition(".")[0]
    return name if name in _LIBRARIES else ""


def kind_of(kind: type) -> str:
    """Return the kind of recipe that describes values of a type, or "opaque" if there is none."""
    known = [base for base in kind.__mro__ if library_of(base) and base.__name__ in _KINDS]
    if not known and _has_only_fields(kind):
        return "record"
    if not known or (not library_of(kind) and library_of(known[0]) in ("scipy", "tensorflow", "jax", "jaxlib")):
        return "opaque"
    return _KINDS[known[0].__name__]


def _has_only_fields(kind: type) -> bool:
    """Return whether a type is a namespace or a user's dataclass. A library's dataclasses hold settings, not data."""
    if (kind.__module__, kind.__name__) in (("argparse", "Namespace"), ("types", "SimpleNamespace")):
        return True
    if not any("__dataclass_fields__" in vars(base) for base in kind.__mro__):
        return False
    module = sys.modules.get(kind.__module__)
    return "-packages" not in str(vars(module).get("__file__") if module else "")


def fields(value: Any) -> dict[str, Any]:
    """Return the attributes of a record."""
    found: dict[str, Any] = {}
    for base in type(value).__mro__:
        for name, slot in vars(base).items():
            if type(slot) is types.MemberDescriptorType and not name.startswith("__"):
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    with contextlib.suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return found


def spread(total: int, count: int) -> list[int]:
    """Choose about `count` indices, in order. A fixed stride could coincide with a pattern in the data."""
    step = total // count + 1
    return [min(total - 1, at + (at * 2654435761 >> 16) % step) for at in range(0, total, step)]


def numbers(values: list[Any], method: str) -> list[Any]:
    """Convert numbers with `__int__` or `__float__`."""
    convert = {
        kind: getattr(next(base for base in kind.__mro__ if library_of(base) and hasattr(base, method)), method)
        for kind in set(map(type, values))
    }
    return [convert[type(value)](value) for value in values]


def text(value: Any) -> str:
    """Return the start of a string, or of bytes as Latin-1."""
    if issubclass(type(value), bytes):
        return bytes.__getitem__(value, slice(_MAX_CHARACTERS)).decode("latin-1")
    return str.__getitem__(value, slice(_MAX_CHARACTERS))


def seconds(value: Any) -> int:
    """Convert a time to whole seconds since 1970, ignoring its time zone, or a duration to whole seconds."""
    if issubclass(type(value), datetime.timedelta):
        return int((type(value) if library_of(type(value)) else datetime.timedelta).total_seconds(value))
    clock = datetime.datetime.time(value) if issubclass(type(value), datetime.datetime) else datetime.time()
    return (datetime.date.toordinal(value) - _EPOCH_DAY) * 86400 + clock.hour * 3600 + clock.minute * 60 + clock.second


def length(kind: str, container: Any) -> int:
    return int(_CONTAINERS[kind].__len__(container))


def items(kind: str, container: Any, count: int) -> list[Any]:
    """Return no more than about `count` of a container's items. Those of a dictionary are pairs."""
    base, total = _CONTAINERS[kind], length(kind, container)
    if kind in ("list", "tuple") and total > count:
        return [base.__getitem__(container, at) for at in spread(total, count)]
    return list(itertools.islice(dict.items(container) if kind == "dict" else base.__iter__(container), count))


def without_overrides(kind: type) -> Any:
    """Return a context in which a tensor subclass's `__torch_function__` is not called."""
    is_tensor = any(library_of(base) == "torch" for base in kind.__mro__)
    return loaded("torch")._C.DisableTorchFunction() if is_tensor else contextlib.nullcontext()


def as_library_class(value: Any) -> Any:
    """Return an array or a table as its library's own class, sharing its data."""
    kind = type(value)
    if library_of(kind):
        return value
    library = next(filter(None, map(library_of, kind.__mro__)))
    if library == "numpy":
        return loaded("numpy").ndarray.view(value, loaded("numpy").ndarray)
    if library == "pandas":
        table = loaded("pandas").DataFrame if kind_of(kind) == "frame" else loaded("pandas").Series
        return table(value, copy=False)
    with without_overrides(kind):
        return loaded("torch").Tensor.detach(value)


def label(name: Any) -> Any:
    """Return a column's label as a JSON-compatible value."""
    kind = kind_of(type(name))
    if kind == "tuple":
        return [label(each) for each in items(kind, name, 16)]
    if kind == "int":
        return numbers([name], "__int__")[0]
    if kind == "text":
        return text(name)
    return (
        None
        if name is None
        else str(name)
        if library_of(type(name)) and kind not in _CONTAINERS
        else type(name).__name__
    )


def dtype_name(dtype: Any) -> str:
    """Return a dtype's name without the field names and fill values that some include, since those may be data."""
    if library_of(type(dtype)) == "tensorflow":
        return str(dtype.name)
    if library_of(type(dtype)) == "numpy" and dtype.names:
        return "void"
    name = str(dtype) if library_of(type(dtype)) or type(dtype) is str else "object"
    name = re.sub(r"^(Sparse\[.*), (?!(nan|0|0\.0|False|True)\]).*\]$", r"\1]", name)
    name = re.sub(r"^StringDType\(.*", "StringDType()", name)
    return "object" if re.search(r"struct<|Sparse\[(object|str)", name) else name.replace("torch.", "")
