"""Split a value into flat arrays of numbers, which can be compared across releases of its library.

`reprobox export` copies these functions, so each must be self-contained.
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
        value = sorted(value, key=text_of)

    if isinstance(value, collections.abc.Mapping):
        yield leaf_of_labels(f"the keys of {path}", sorted(map(text_of, value)))
        for key in sorted(value, key=text_of):
            yield from leaves_of(f"{path}[{text_of(key)!r}]", value[key])
    elif isinstance(value, (list, tuple, range, collections.deque)):
        yield from leaves_of_items(path, list(value), [len(value)])
    elif dtype_of(value):
        yield from leaves_of_items(path, [value], [])
    elif hasattr(value, "shape"):
        yield from leaves_of_array(path, value)
    else:
        raise TypeError(
            f"{path} is a {type(value).__name__}, which cannot be compared\nhint: compare its numbers instead"
        )


def leaves_of_array(path: str, value: Any) -> Iterator[dict[str, Any]]:
    """Yield the parts of an array, a tensor, a sparse matrix, a series or a frame."""
    import array

    import numpy

    if hasattr(value, "iloc"):
        yield leaf_of_labels(f"{path}.index", list(value.index))
    if hasattr(value, "columns"):
        yield leaf_of_labels(f"{path}.columns", list(value.columns))
        for i, name in enumerate(value.columns):
            column = value.iloc[:, i].array if hasattr(value, "iloc") else value[name]
            yield from leaves_of_array(f"{path}[{text_of(name)!r}]", column)
        return
    if hasattr(value, "tocoo"):
        entries = value.tocsr(copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        entries = entries.tocoo()
        yield from leaves_of(path, {"shape": value.shape, "row": entries.row.tolist(), "col": entries.col.tolist()})
        path, value = f"{path}.data", entries.data

    if "sparse" in str(getattr(value, "layout", "")) and hasattr(value, "to_sparse"):  # torch's
        entries = value.detach().to_sparse().coalesce()
        yield from leaves_of(path, {"shape": tuple(value.shape), "indices": entries.indices()})
        path, value = f"{path}.values()", entries.values()

    dtype = str(getattr(value.dtype, "name", value.dtype)).replace("torch.", "")
    if hasattr(value, "detach"):
        value = value.detach().cpu().float() if "float16" in dtype else value.detach().cpu()
    if numpy.ma.isMaskedArray(value):
        value = numpy.ma.filled(value.astype(float), numpy.nan)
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
        items = flat.tolist() if flat.dtype.kind in "OViu" else [str(item) for item in flat]
        yield from leaves_of_items(path, items, shape, "str" if flat.dtype.kind == "U" else dtype)


def dtype_of(item: Any) -> str:
    """Name the type of a single number or label as numpy would. It is empty for any other value."""
    import datetime
    import decimal
    import enum
    import fractions
    import pathlib

    if (
        type(item).__module__ == "numpy"
        and type(item).__name__ not in ("ndarray", "matrix", "void", "record")
        and hasattr(item, "shape")
    ):
        return "str" if isinstance(item, str) else str(item.dtype.name)
    for kind, name in ((bool, "bool"), (int, "int64"), (float, "float64"), (complex, "complex128"), (str, "str")):
        if isinstance(item, kind):
            return name
    times = (datetime.date, datetime.time, datetime.timedelta)
    labels = (type(None), bytes, decimal.Decimal, fractions.Fraction, enum.Enum, pathlib.PurePath, *times)
    name = type(item).__name__
    return name if isinstance(item, labels) or name in ("NAType", "Period", "Interval") else ""


def leaves_of_items(path: str, items: list[Any], shape: list[int], dtype: str = "") -> Iterator[dict[str, Any]]:
    """Yield the numbers among some items as one part, and the labels as another. Containers have parts of their own."""
    import array
    import math

    kinds = [dtype_of(item) for item in items]
    if not all(kinds):
        for i, item in enumerate(items):
            yield from leaves_of(f"{path}[{i}]", item)
        return
    leaf = {"path": path, "dtype": dtype or "/".join(sorted(set(kinds))), "shape": shape}
    is_number = [
        kind.startswith(("bool", "float", "complex"))
        or (kind.startswith(("int", "uint")) and abs(int(item)) <= 1 << 53)
        for kind, item in zip(kinds, items)
    ]
    if any(is_number) or not items:
        numbers = [complex(item) if counts else complex(math.nan) for counts, item in zip(is_number, items)]
        imaginary = [number.imag for number in numbers] if any("complex" in kind for kind in kinds) else []
        yield {**leaf, "numbers": array.array("d", [number.real for number in numbers] + imaginary)}
    if not all(is_number):
        labels = leaf_of_labels(
            f"the labels in {path}", [0 if counts else item for counts, item in zip(is_number, items)]
        )
        yield labels if any(is_number) else {**labels, **leaf}


def text_of(label: Any) -> str:
    """Format a label the same way on every release. numpy 2 prints its scalars differently inside a tuple."""
    if isinstance(label, (tuple, list)):
        return f"({', '.join(map(text_of, label))})"
    if isinstance(label, (set, frozenset)):
        return text_of(sorted(map(text_of, label)))
    return f"{float(label):.6g}" if dtype_of(label).startswith("float") else str(label)


def leaf_of_labels(path: str, labels: list[Any]) -> dict[str, Any]:
    import array
    import hashlib

    hashes = (hashlib.sha256(text_of(label).encode(errors="backslashreplace")).digest()[:6] for label in labels)
    numbers = array.array("d", [int.from_bytes(each, "big") for each in hashes])
    return {"path": path, "dtype": "label", "shape": [len(labels)], "labels": True, "numbers": numbers}


def describe_value(name: str, value: Any) -> str:
    """Summarize each part of a value to five digits, so that two runs can be compared by eye."""
    import math

    parts = []
    for leaf in leaves_of(name, value):
        finite = [number for number in leaf["numbers"] if math.isfinite(number)]
        weighted = math.fsum(i * number for i, number in enumerate(finite, 1))
        sums = f"absolute sum {math.fsum(map(abs, finite)):.5g}, by position {weighted:.5g}"
        counts = f"{sum(number < 0 for number in finite)} negative, {len(leaf['numbers']) - len(finite)} not finite"
        parts.append(f"{leaf['path']}: {leaf['dtype']}{leaf['shape']}, {sums}, {counts}")
    return "; ".join(parts)
