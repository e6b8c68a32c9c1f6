"""Describe values by type, shape and dtype, without reading them or running the user's code."""

from __future__ import annotations

import collections
import contextlib
import itertools
import types
from typing import Any, Container, Dict, Iterable, Mapping

from . import _plain

Shape = Dict[str, Any]

# Libraries whose shape, dtype and device cost nothing to read. Lazy ones (dask, Spark) compute.
_LIBRARIES = frozenset(
    ["numpy", "pandas", "scipy", "torch", "tensorflow", "keras", "tf_keras", "jax", "jaxlib", "cupy"]
)
_CODE = (types.ModuleType, type, types.FunctionType, types.BuiltinFunctionType, types.MethodType)
_SIZED = (dict, list, tuple, set, frozenset, str, bytes)
_MAX_ITEMS = 8
_MAX_DEPTH = 3
_MAX_COLUMNS = 100


def describe_all(values: Mapping[str, Any], names: Iterable[str], words: Container[str]) -> list[Shape]:
    """Describe the named variables that hold data.

    A dictionary's keys can be data, so a key is kept only if it is one of the words in the user's code.
    """
    shapes = []
    for name in names:
        if name not in values or name.startswith(("_", ".")) or issubclass(type(values[name]), _CODE):
            continue
        shapes.append(_describe(name, values[name], words, 0))
    return shapes


def holds_array(shape: Shape) -> bool:
    """Return whether the described value is an array, or a container with one inside."""
    return "dtype" in shape or any(holds_array(item) for item in shape.get("items", ()))


def _describe(name: str, value: Any, words: Container[str], depth: int) -> Shape:
    kind = type(value)
    if kind is int or kind is float or kind is bool:
        return {"name": name, "type": kind.__name__}
    library = _library(kind)
    shape: Shape = {"name": name, "type": kind.__name__ if library == "builtins" else f"{library}.{kind.__name__}"}
    # A deleted buffer or a nested tensor raises here. What was already read is kept.
    with contextlib.suppress(Exception):
        if library != "builtins" and any(_library(base) in _LIBRARIES for base in kind.__mro__):
            with _plain.without_overrides(kind):
                _add_array(shape, value)
            spec = None if "shape" in shape else _attribute(value, "element_spec")
            if spec is not None:
                # Read only the spec: iterating over a tf.data.Dataset would change the order of its items.
                shape["items"] = [_describe("element_spec", spec, words, depth)]
        if "shape" not in shape:
            _add_items(shape, value, words, depth)
    return shape


def _library(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _attribute(value: Any, name: str) -> Any:
    """Read an attribute as the library defines it, ignoring overrides in a user's subclass."""
    for base in type(value).__mro__:
        found = vars(base).get(name) if _library(base) in _LIBRARIES else None
        if hasattr(found, "__get__"):
            return type(found).__get__(found, value, type(value))  # type: ignore[union-attr]
    try:
        return object.__getattribute__(value, "__dict__").get(name)
    except AttributeError:
        return None


def _add_array(shape: Shape, value: Any) -> None:
    dims = _attribute(value, "shape")
    if dims is None:
        return
    if getattr(dims, "rank", 0) is not None:  # a TensorFlow shape can be of unknown rank
        shape["shape"] = [_dimension(dim) for dim in dims]
    columns = _attribute(value, "columns")
    if columns is not None:
        _add_columns(shape, _plain.as_library_class(value), columns)
        return
    dtype = _attribute(value, "dtype")
    if dtype is not None:
        shape["dtype"] = _plain.dtype_name(dtype)
    device = _attribute(value, "device")
    if device and not callable(device) and _library(type(value)) != "numpy":
        shape["device"] = str(device).rpartition("/device:")[2]


def _add_columns(shape: Shape, frame: Any, columns: Any) -> None:
    dtypes = (frame if len(columns) <= _MAX_COLUMNS else frame.iloc[:0, :_MAX_COLUMNS]).dtypes.tolist()
    # Group by id, since hashing a categorical dtype hashes all its categories.
    names = {key: _plain.dtype_name(dtype) for key, dtype in {id(dtype): dtype for dtype in dtypes}.items()}
    labels = columns[:_MAX_COLUMNS].tolist() if len(columns) > _MAX_COLUMNS else columns.tolist()
    shape["columns"] = [
        {"name": label if type(label) is str else _label_text(label), "dtype": names[id(dtype)]}
        for label, dtype in zip(labels, dtypes)
    ]
    distinct = set(names.values())
    if len(columns) > _MAX_COLUMNS:
        distinct.update(_plain.dtype_name(block.dtype) for block in frame._mgr.blocks[:_MAX_COLUMNS])
    shape["dtype"] = distinct.pop() if len(distinct) == 1 else "mixed"


def _label_text(label: Any) -> str:
    plain = _plain.label(label)
    return str(tuple(plain) if type(plain) is list else plain)


def _dimension(dim: Any) -> int | None:
    # int() of a symbolic size would add a guard to the user's compiled graph.
    dim = getattr(dim, "value", dim)
    return dim if type(dim) is int else None


def _add_items(shape: Shape, value: Any, words: Container[str], depth: int) -> None:
    if collections.UserDict in type(value).__mro__:
        value = object.__getattribute__(value, "__dict__")["data"]
    base: Any = next((sized for sized in _SIZED if issubclass(type(value), sized)), None)
    if base is None:
        return
    shape["shape"] = [base.__len__(value)]
    if depth >= _MAX_DEPTH or base not in (dict, list, tuple):
        return
    pairs = dict.items(value) if base is dict else enumerate(base.__iter__(value))
    items = [
        _describe(key if type(key) is str and key in words else str(i), item, words, depth + 1)
        for i, (key, item) in enumerate(itertools.islice(pairs, _MAX_ITEMS))
    ]
    if any("shape" in item and item["type"] != "str" for item in items):
        shape["items"] = items
