"""Recipes for arrays, tensors, sparse matrices and pandas' tables."""

from __future__ import annotations

import collections
import math
from typing import Any

from ._profile import MIN_FOR_RANGE, Part, Parts, Profiler, loaded, scaled, spread

_FEW_COLUMNS = 32
# Up to this many numbers, the range and the count of NaN are exact.
_EXACT = 1 << 25


def describe(profiler: Profiler, kind: str, values: list[Any]) -> Parts:
    if kind == "array":
        groups = collections.defaultdict(list)
        for value in values:
            groups[type(value), str(value.dtype)].append(value)
        return [_arrays(profiler, group) for group in groups.values()]
    one = {"frame": _frame, "series": _series, "sparse": _sparse, "ragged": _ragged}[kind]
    return scaled([dict(one(profiler, value), type=kind, count=1) for value in values[:50]], len(values))


def traits(value: Any) -> Part:
    """Describe all of an array but its shape and its values."""
    homes = [str(base.__module__).partition(".")[0].replace("jaxlib", "jax") for base in type(value).__mro__]
    library = next(home for home in homes if home in ("numpy", "torch", "tensorflow", "jax"))
    dtype = value.dtype.name if library == "tensorflow" else str(value.dtype).replace("torch.", "")
    part: Part = {"library": library, "dtype": dtype}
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


def _arrays(profiler: Profiler, values: list[Any]) -> Part:
    part: Part = dict(traits(values[0]), type="array", count=len(values))
    part["shapes"] = list(collections.Counter(tuple(map(int, value.shape)) for value in values).items())
    total = sum(math.prod(shape) * n for shape, n in part["shapes"])
    part["bytes"] = 3 * total * getattr(values[0].dtype, "itemsize", 4)
    # After a failed assertion on a GPU, reading a tensor raises. It would also wait for the device.
    if not part.get("device", "cpu").startswith("cpu") or getattr(values[0], "is_sparse", False):
        return dict(part, items=[{"type": "float" if "float" in part["dtype"] else "int", "count": total}])
    np, first = loaded("numpy"), to_numpy(values[0])
    if first.dtype.names:
        part["places"] = [flat(profiler, first[name]) for name in first.dtype.names]
    elif len(values) == 1 and first.ndim == 2 and first.shape[1] <= _FEW_COLUMNS and len(first) >= MIN_FOR_RANGE:
        part["places"] = [flat(profiler, column) for column in first.T]
    elif len(values) == 1:
        part["items"] = flat(profiler, first)
    else:
        some = values[:: total // (64 * profiler.limit) + 1]
        part["items"] = scaled(flat(profiler, np.concatenate([to_numpy(value).ravel() for value in some])), total)
    return part


def flat(profiler: Profiler, array: Any) -> Parts:
    """Describe the elements of a numpy array."""
    np, total = loaded("numpy"), int(array.size)
    numeric = array.dtype.kind in "biufc" or "bfloat" in str(array.dtype)
    whole = total <= (_EXACT if numeric else profiler.limit)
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
        # Sorting to count is slow, and a glance tells measurements from categories.
        glance = values[spread(len(values), 1000)]
        few = len(np.unique(glance)) <= len(glance) // 2
        countable = few or (len(values) <= profiler.limit and (kind != "float" or (glance == np.floor(glance)).all()))
        sample = values if len(values) <= 8 * profiler.limit else values[spread(len(values), profiler.limit)]
        counts = dict(zip(*(each.tolist() for each in np.unique(sample, return_counts=True)))) if countable else {}
        number = float if kind == "float" else int
        parts.append(profiler.number_part(kind, len(values), number(values.min()), number(values.max()), counts))
        if not counts and kind == "int" and len(np.unique(sample)) == len(sample):
            parts[-1].update(whole=True, distinct=len(values))
        if len(counts) not in (1, 2) and (glance[1:] >= glance[:-1]).all() and (values[1:] >= values[:-1]).all():
            parts[-1]["sorted"] = True
    return scaled(parts, total)


def label(name: Any) -> Any:
    name = name.item() if hasattr(name, "item") else name
    if isinstance(name, tuple):
        return [label(each) for each in name]
    return name if name is None or type(name) in (str, int) else str(name)


def _column(profiler: Profiler, values: Any) -> Part:
    """Describe a Series or one level of an index."""
    dtype = values.dtype
    column: Part = {"name": label(values.name), "dtype": str(dtype)}
    if isinstance(dtype, loaded("numpy").dtype) and dtype.kind in "biuf":
        return dict(column, items=flat(profiler, values.to_numpy()))
    if str(dtype) == "category":
        column.update(ordered=bool(dtype.ordered), categories=len(dtype.categories))
    absent = loaded("numpy").asarray(values.isna())
    column["items"] = []
    for chosen in (values[absent], values[~absent]) if absent.any() else (values,):
        sample = chosen.array[spread(len(chosen), profiler.limit)] if len(chosen) > profiler.limit else chosen.array
        column["items"] += scaled(profiler.parts(list(sample.astype(object))), len(chosen))
    return column


def _indexed(profiler: Profiler, value: Any) -> Part:
    index = value.index
    if type(index).__name__ == "RangeIndex":
        return {"rows": len(index), "index": []}
    levels = [_column(profiler, index.get_level_values(level)) for level in range(index.nlevels)]
    return {"rows": len(index), "index": levels, "freq": getattr(index, "freqstr", None)}


def _series(profiler: Profiler, series: Any) -> Part:
    return dict(_indexed(profiler, series), columns=[_column(profiler, series)])


def _frame(profiler: Profiler, frame: Any) -> Part:
    # A wide table is looked at in fewer rows.
    sample = frame.iloc[:: frame.size // _EXACT + 1]
    columns = [_column(profiler, column) for _, column in sample.items()]
    for column in columns:
        scaled(column["items"], len(frame))
    return dict(_indexed(profiler, frame), columns=columns)


def _sparse(profiler: Profiler, matrix: Any) -> Part:
    data = matrix.data if matrix.format in ("csr", "csc", "coo") else matrix.tocoo().data
    part = {"class": type(matrix).__name__, "dtype": str(matrix.dtype), "shapes": [[list(map(int, matrix.shape)), 1]]}
    return dict(part, items=flat(profiler, data), bytes=64 * len(data))


def _ragged(profiler: Profiler, tensor: Any) -> Part:
    return {"dtype": tensor.dtype.name, "rank": tensor.ragged_rank, "items": profiler.parts([tensor.to_list()])}
