"""Take a value apart into flat runs of numbers, which compare across releases of its library.

`reprobox export` copies these functions, so each stands alone.
"""

from __future__ import annotations

from typing import Any, Iterator


def leaves_of(path: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield the parts of a value, each with its path, dtype, shape and an array of doubles."""
    import collections.abc
    import dataclasses

    if hasattr(value, "state_dict") and not isinstance(value, type):
        value = value.state_dict()
    elif hasattr(value, "get_weights"):
        value = value.get_weights()
    elif hasattr(value, "to_pydict"):
        value = value.to_pydict()
    elif dataclasses.is_dataclass(value) and not isinstance(value, collections.abc.Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, (set, frozenset)):
        value = sorted(value, key=str)

    if isinstance(value, collections.abc.Mapping):
        yield leaf_of_items(f"the keys of {path}", sorted(map(str, value)), "key")
        for key in sorted(value, key=str):
            yield from leaves_of(f"{path}[{str(key)!r}]", value[key])
    elif isinstance(value, (list, tuple, range, collections.deque)):
        if all(dtype_of(item) for item in value):
            yield leaf_of_items(path, list(value))
        else:
            for i, item in enumerate(value):
                yield from leaves_of(f"{path}[{i}]", item)
    elif dtype_of(value):
        yield {**leaf_of_items(path, [value]), "shape": []}
    elif hasattr(value, "shape"):
        yield from leaves_of_array(path, value)
    else:
        raise TypeError(f"{path} is a {type(value).__name__}, which cannot be compared; name its numbers instead")


def leaves_of_array(path: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield the parts of an array, a tensor, a sparse matrix, a series or a frame."""
    import array

    import numpy

    if hasattr(value, "iloc"):
        yield leaf_of_items(f"{path}.index", [str(label) for label in value.index], "label")
    if hasattr(value, "columns"):
        yield leaf_of_items(f"{path}.columns", [str(name) for name in value.columns], "label")
        for i, name in enumerate(value.columns):
            column = value.iloc[:, i].array if hasattr(value, "iloc") else value[name]
            yield from leaves_of_array(f"{path}[{str(name)!r}]", column)
        return
    if hasattr(value, "tocoo"):
        entries = value.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        entries = entries.tocoo()
        yield from leaves_of(path, {"shape": value.shape, "row": entries.row.tolist(), "col": entries.col.tolist()})
        path, value = f"{path}.data", entries.data

    dtype = str(getattr(value.dtype, "name", value.dtype)).replace("torch.", "")
    if hasattr(value, "detach"):
        value = value.detach().cpu().float() if "float16" in dtype else value.detach().cpu()
    if numpy.ma.isMaskedArray(value):
        value = value.astype(float).filled(numpy.nan)
    elif hasattr(value, "isna") and getattr(value.dtype, "kind", "") in ("i", "u", "f"):
        value = value.to_numpy(float, na_value=numpy.nan) if value.isna().any() else value
    data = numpy.asarray(value)
    shape, flat = list(data.shape), data.ravel()
    if flat.dtype.kind == "c":
        flat = numpy.concatenate([flat.real, flat.imag])
    is_long = flat.dtype.kind in "iu" and flat.size and max(int(flat.max()), -int(flat.min())) > 1 << 53
    if (flat.dtype.kind in "biuf" or "float" in dtype) and not is_long:
        yield {"path": path, "dtype": dtype, "shape": shape, "numbers": array.array("d", flat.astype("d").tobytes())}
    else:
        items = flat.tolist() if flat.dtype.kind in "Oiu" else [str(item) for item in flat]
        yield {**leaf_of_items(path, items, "str" if flat.dtype.kind == "U" else dtype), "shape": shape}


def dtype_of(item: Any) -> str:
    """Name the type of a single number or label as numpy would. It is empty for any other value."""
    import datetime
    import decimal
    import enum
    import fractions
    import pathlib

    if type(item).__module__ == "numpy" and type(item).__name__ != "ndarray" and hasattr(item, "shape"):
        return "str" if isinstance(item, str) else str(item.dtype.name)
    for kind, name in ((bool, "bool"), (int, "int64"), (float, "float64"), (complex, "complex128"), (str, "str")):
        if isinstance(item, kind):
            return name
    times = (datetime.date, datetime.time, datetime.timedelta)
    labels = (type(None), bytes, decimal.Decimal, fractions.Fraction, enum.Enum, pathlib.PurePath, *times)
    return type(item).__name__ if isinstance(item, labels) else ""


def leaf_of_items(path: str, items: list[Any], dtype: str = "") -> dict[str, Any]:
    """Make one part of numbers or, if not all items are, of a hash for each."""
    import array
    import hashlib

    kinds = [dtype_of(item) for item in items]
    leaf = {"path": path, "dtype": dtype or "/".join(sorted(set(kinds))), "shape": [len(items)]}
    is_real = all(kind.startswith(("bool", "int", "uint", "float")) for kind in kinds)
    if is_real and not any("int" in kind and abs(int(item)) > 1 << 53 for kind, item in zip(kinds, items)):
        return {**leaf, "numbers": array.array("d", map(float, items))}
    if all(kind.startswith("complex") for kind in kinds):
        return {**leaf, "numbers": array.array("d", [part for item in items for part in (item.real, item.imag)])}
    hashes = (hashlib.sha256(str(item).encode(errors="backslashreplace")).digest()[:6] for item in items)
    return {**leaf, "labels": True, "numbers": array.array("d", [int.from_bytes(each, "big") for each in hashes])}


def describe_value(name: str, value: Any) -> str:
    """Sum each part of a value up, to five digits, so that two runs can be told apart by eye."""
    import math

    parts = []
    for leaf in leaves_of(name, value):
        finite = [number for number in leaf["numbers"] if math.isfinite(number)]
        weighted = math.fsum(i * abs(number) for i, number in enumerate(finite, 1))
        sums = f"absolute sum {math.fsum(map(abs, finite)):.5g}, by position {weighted:.5g}"
        counts = f"{sum(number < 0 for number in finite)} negative, {len(leaf['numbers']) - len(finite)} not finite"
        parts.append(f"{leaf['path']}: {leaf['dtype']}{leaf['shape']}, {sums}, {counts}")
    return "; ".join(parts)
