"""Keep access to the values that a statement read, so that a thorough description can wait until a bundle is made."""

from __future__ import annotations

import sys
from typing import Any, Mapping

from . import _plain, _shapes

_MAX_COPY_BYTES = 12 << 20
_MAX_COPIED_BYTES = 32 << 20
_MAX_COPIED_COLUMNS = 500


class DeferredValues:
    """Keeps a copy of each small table and array. Any other value is looked up by name, and is never kept alive."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        self._namespace = namespace
        self._copies: dict[tuple[int, str], Any] = {}
        self._identities: dict[tuple[int, str], tuple[int, Any]] = {}
        self._copied = 0

    def note(self, statement: int, name: str) -> None:
        value = self._namespace[name]
        size = _bytes_of_copy(value)
        if size is not None and size <= min(_MAX_COPY_BYTES, _MAX_COPIED_BYTES - self._copied):
            self._copied += size
            plain = _plain.as_library_class(value)
            self._copies[statement, name] = (
                plain.copy("K") if _plain.library_of(type(plain)) == "numpy" else plain.copy()
            )
        else:
            self._identities[statement, name] = self._identity(name)

    def find(self, statement: int, name: str) -> list[Any]:
        """Return the value in a list, which is empty if the variable was deleted or reassigned, or changed shape."""
        if (statement, name) in self._copies:
            return [self._copies[statement, name]]
        is_same = name in self._namespace and self._identities.get((statement, name)) == self._identity(name)
        return [self._namespace[name]] if is_same else []

    def _identity(self, name: str) -> tuple[int, Any]:
        return id(self._namespace[name]), _shapes.describe_all(self._namespace, [name], ())


def _bytes_of_copy(value: Any) -> int | None:
    """Estimate what a copy would keep in memory, or return None for a value that is not to be copied."""
    kind = _plain.kind_of(type(value))
    if kind == "array" and any(_plain.library_of(base) == "numpy" for base in type(value).__mro__):
        array = _plain.as_library_class(value)
        return None if array.dtype.hasobject or not owns_memory(array) else int(array.nbytes)
    if kind not in ("frame", "series"):
        return None
    table = _plain.as_library_class(value)
    dtypes = [table.dtype] if kind == "series" else table.dtypes if table.shape[1] <= _MAX_COPIED_COLUMNS else None
    if dtypes is None or table.size * 8 > _MAX_COPY_BYTES or not all(_plain.library_of(type(each)) for each in dtypes):
        return None
    cells = table.iloc[:: len(table) // 4 + 1].to_numpy(object).ravel().tolist()
    kinds = {each: _plain.kind_of(each) for each in set(map(type, cells))}
    if any(
        not _plain.library_of(each) or name in ("opaque", "array", "list", "dict", "record")
        for each, name in kinds.items()
    ):
        return None
    sizes = [sys.getsizeof(cell) if kinds[type(cell)] in ("text", "bytes") else 8 for cell in cells]
    return int(table.size * sum(sizes) / max(1, len(sizes)))


def owns_memory(array: Any) -> bool:
    """Return False for a numpy array over a mapped file or a foreign buffer, which may be slow to read."""
    while array.base is not None and issubclass(type(array.base), _plain.loaded("numpy").ndarray):
        array = _plain.as_library_class(array.base)
    return array.base is None
