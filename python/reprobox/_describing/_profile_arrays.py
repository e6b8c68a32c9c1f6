"""Recipes for arrays, tensors, sparse matrices and pandas' tables."""

from __future__ import annotations

import collections
import functools
import math
from typing import Any, Sequence

from ._deferred import owns_memory
from ._plain import dtype_name, label, library_of, loaded, spread
from ._profile_base import BaseProfiler, Part, Parts, Table, TooSlow, scaled
from ._ranges import MIN_FOR_RANGE

_FEW_COLUMNS = 32
# Up to this many numbers, the range and the count of NaN come from all of them.
_EXACT = 1 << 25
_QUICKLY_EXACT = 1 << 16
# A quick description skips a larger array if it may have to be copied or read from disk first.
_QUICKLY_READ = 1 << 18


def describe(profiler: BaseProfiler, kind: str, values: list[Any]) -> Parts:
    if kind == "array":
        groups = collections.defaultdict(list)
        for value in values:
            groups[type(value), value.dtype].append(value)
        return [_arrays(profiler, group) for group in groups.values()]
    one = {"frame": _frame, "series": _series, "sparse": _sparse, "ragged": _ragged}[kind]
    parts = [dict(one(profiler, value), type=kind, count=1) for value in values[:50]]
    if kind in ("frame", "series"):
        for part, value in zip(parts, values):
            profiler.constrain(part, functools.partial(_table, part, value))
    return scaled(parts, len(values))


def traits(value: Any) -> Part:
    """Describe everything about an array except its shape and values."""
    libraries = [str(base.__module__).partition(".")[0].replace("jaxlib", "jax") for base in type(value).__mro__]
    library = next(name for name in libraries if name in ("numpy", "torch", "tensorflow", "jax"))
    part: Part = {"library": library, "dtype": dtype_name(str(value.dtype) if library == "numpy" else value.dtype)}
    if library == "numpy":
        if value.dtype.names:
            part["dtype"] = [[name, value.dtype[name].str] for name in value.dtype.names]
        if value.flags.f_contiguous and not value.flags.c_contiguous:
            part["order"] = "F"
    elif library == "torch":
        part.update(device=str(value.device), requires_grad=value.requires_grad)
        if not value.is_contiguous():
            part["axes"] = sorted(range(value.dim()), key=lambda axis: -value.stride(axis))
    elif library == "tensorflow":
        part["device"] = value.device.rpartition("device:")[2].lower()
    else:
        part["device"] = next(iter(value.devices())).platform if hasattr(value, "devices") else "cpu"
    return part


def to_numpy(value: Any) -> Any:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.float() if "bfloat16" in str(value.dtype) else value
    return loaded("numpy").asarray(value)


def _arrays(profiler: BaseProfiler, values: list[Any]) -> Part:
    part: Part = dict(traits(values[0]), type="array", count=len(values))
    part["shapes"] = list(collections.Counter(tuple(map(int, value.shape)) for value in values).items())
    total = sum(math.prod(shape) * n for shape, n in part["shapes"])
    part["bytes"] = 3 * total * getattr(values[0].dtype, "itemsize", 4)
    profiler.check_time()
    if not _may_read(profiler, part, values[0]):
        return dict(part, items=[{"type": "float" if "float" in part["dtype"] else "int", "count": total}])
    np, first = loaded("numpy"), to_numpy(values[0])
    if first.dtype.names:
        part["places"] = [flat(profiler, first[name]) for name in first.dtype.names]
    elif len(values) == 1 and first.ndim == 2 and first.shape[1] <= _FEW_COLUMNS and len(first) >= MIN_FOR_RANGE:
        rows = first if first.size <= _EXACT else first[spread(len(first), profiler.limit)]
        part["places"] = [scaled(flat(profiler, column), len(first)) for column in rows.T]
    elif len(values) == 1:
        part["items"] = flat(profiler, first)
    else:
        max_items, pieces = 64 * profiler.limit, []
        for value in values[:: total // max_items + 1]:
            profiler.check_time()
            if _may_read(profiler, part, value):
                pieces.append(to_numpy(value).flat[:max_items])
        part["items"] = scaled(flat(profiler, np.concatenate(pieces)), total)
    return part


def _may_read(profiler: BaseProfiler, part: Part, value: Any) -> bool:
    # After a failed assertion on a GPU, reading a tensor raises. It would also wait for the device.
    if not part.get("device", "cpu").startswith("cpu") or getattr(value, "is_sparse", False):
        return False
    if not profiler.is_quick or math.prod(value.shape) <= _QUICKLY_READ:
        return True
    if part["library"] == "numpy" and not owns_memory(value) and value.dtype.kind not in "biuf":
        raise TooSlow
    return part["library"] == "numpy" and owns_memory(value)


def flat(profiler: BaseProfiler, array: Any) -> Parts:
    """Describe the elements of a numpy array."""
    profiler.check_time()
    np, total = loaded("numpy"), int(array.size)
    exact = _QUICKLY_EXACT if profiler.is_quick else _EXACT
    numeric = array.dtype.kind in "biufc" or "bfloat" in str(array.dtype)
    whole = total <= (exact if numeric else profiler.limit)
    values = array.ravel("K") if whole else array.flat[spread(total, profiler.limit)]
    if array.dtype.kind in "Mm":
        values = values.astype(f"{array.dtype.kind}8[s]")
    if not numeric:
        return scaled(profiler.parts(values.tolist()), total)
    kind = {"b": "bool", "i": "int", "u": "int"}.get(array.dtype.kind, "float")
    parts: Parts = []
    if kind == "float":
        values = values.real if array.dtype.kind in "fc" else values.astype("float32")
        finite = np.isfinite(values)
        if not finite.all():
            parts, values = profiler.numbers(kind, values[~finite][: profiler.limit].tolist()), values[finite]
            scaled(parts, len(finite) - len(values))
    if len(values):
        # Counting needs a slow sort, and a small sample is enough to tell measurements from categories.
        preview = values[spread(len(values), 1000)]
        few = len(_counts(preview)) <= len(preview) // 2
        countable = few or (len(values) <= profiler.limit and (kind != "float" or (preview == np.floor(preview)).all()))
        sample = values if len(values) <= 8 * profiler.limit else values[spread(len(values), profiler.limit)]
        counts = _counts(sample) if countable else {}
        number = float if kind == "float" else int
        seen = len(_counts(sample) if kind == "int" and not counts else counts)
        parts.append(profiler.number_part(kind, len(values), number(values.min()), number(values.max()), counts, seen))
        if not counts and seen == len(sample):
            parts[-1].update(whole=True, distinct=len(values))
        if len(counts) not in (1, 2) and (preview[1:] >= preview[:-1]).all() and (values[1:] >= values[:-1]).all():
            parts[-1]["sorted"] = True
    return scaled(parts, total)


def _counts(values: Any) -> dict[Any, int]:
    """Count each number. numpy.unique() would import more of numpy."""
    np = loaded("numpy")
    ordered = np.sort(values)
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    return dict(zip(ordered[starts].tolist(), np.diff(starts, append=len(ordered)).tolist()))


def _some_rows(profiler: BaseProfiler, values: Any) -> Any:
    """Return a Series or an index, or for a quick description a sample of it."""
    is_long = profiler.is_quick and len(values) > profiler.limit
    return values.take(spread(len(values), profiler.limit)) if is_long else values


def _column(profiler: BaseProfiler, values: Any, rows: int) -> Part:
    """Describe a Series or one level of an index. `values` may be a sample from `rows` rows."""
    dtype = values.dtype
    column: Part = {"name": label(values.name), "dtype": dtype_name(dtype)}
    if not library_of(type(dtype)):  # reading a custom extension array would run unknown code
        return dict(column, items=[{"type": "opaque", "count": rows}])
    if isinstance(dtype, loaded("numpy").dtype) and dtype.kind in "biuf":
        return dict(column, items=scaled(flat(profiler, values.to_numpy()), rows))
    if column["dtype"] == "category":
        column.update(ordered=bool(dtype.ordered), categories=len(dtype.categories))
    values = _some_rows(profiler, values)
    absent = loaded("numpy").asarray(values.isna())
    items = []
    for chosen in (values.array[absent], values.array[~absent]) if absent.any() else (values.array,):
        sample = chosen[spread(len(chosen), profiler.limit)] if len(chosen) > profiler.limit else chosen
        items += scaled(profiler.parts(list(sample.astype(object))), len(chosen))
        if len(sample) < len(chosen) and dtype.kind in "OU":
            profiler.note_strings(each for each in chosen.astype(object) if type(each) is str)
    return dict(column, items=scaled(items, rows))


def _indexed(profiler: BaseProfiler, value: Any) -> Part:
    index, rows = value.index, len(value.index)
    if type(index).__name__ == "RangeIndex":
        return {"rows": rows, "index": []}
    sample = _some_rows(profiler, index)
    levels = [_column(profiler, sample.get_level_values(level), rows) for level in range(index.nlevels)]
    frequency = getattr(index, "freqstr", None)
    if frequency:
        profiler.ranges.keep_regular(levels[0]["items"])
    return {"rows": rows, "index": levels, "freq": frequency}


def _series(profiler: BaseProfiler, series: Any) -> Part:
    return dict(_indexed(profiler, series), columns=[_column(profiler, series, len(series))])


def _frame(profiler: BaseProfiler, frame: Any) -> Part:
    if profiler.is_quick and frame.shape[1] > profiler.limit:
        raise TooSlow
    # Sample fewer rows of a wide table. The slice also keeps pandas from caching columns in the user's table.
    sample = frame.iloc[:: 1 if profiler.is_quick else frame.size // _EXACT + 1]
    columns = [_column(profiler, column, len(frame)) for _, column in sample.items()]
    return dict(_indexed(profiler, frame), columns=columns)


def _table(part: Part, value: Any) -> Table:
    """Return a Table of the columns of a frame or a series, followed by the levels of its index."""
    described, width = part["columns"] + part["index"], len(part["columns"])

    def cells(at: int, rows: Sequence[int]) -> list[Any]:
        chosen = slice(len(rows)) if isinstance(rows, range) else rows
        if at >= width:
            array = value.index[chosen].get_level_values(at - width).array
        else:
            array = (value.iloc[:, at] if part["type"] == "frame" else value).array[chosen]
        np = loaded("numpy")
        found = np.array(array.asi8 if hasattr(array, "asi8") else array, object)  # creating Timestamps is slow
        found[np.asarray(array.isna())] = None
        return list(found.tolist())

    names, columns = [each["name"] for each in described], [each["items"] for each in described]
    return Table(names, columns, part["rows"], part["rows"], cells)


def _sparse(profiler: BaseProfiler, matrix: Any) -> Part:
    has_data = matrix.format in ("csr", "csc", "coo")
    if profiler.is_quick and not has_data:
        raise TooSlow
    data = matrix.data if has_data else matrix.tocoo().data
    part = {"class": type(matrix).__name__, "dtype": str(matrix.dtype), "shapes": [[list(map(int, matrix.shape)), 1]]}
    return dict(part, items=flat(profiler, data), bytes=64 * len(data))


def _ragged(profiler: BaseProfiler, tensor: Any) -> Part:
    if profiler.is_quick:
        raise TooSlow
    return {"dtype": tensor.dtype.name, "rank": tensor.ragged_rank, "items": profiler.parts([tensor.to_list()])}
