"""Recipes for Parquet and Arrow files."""

from __future__ import annotations

import functools
import re
from typing import Any, Sequence

from .._synthetic._synth import letters
from . import _headers, _plain, _profile_arrays, _settings
from ._profile import Profiler
from ._profile_base import Part, Parts, Table, scaled


def table(path: str, is_parquet: bool, profiler: Profiler) -> Part:
    from pyarrow import feather, parquet

    content = (parquet if is_parquet else feather).read_table(path)
    pandas = content.schema.pandas_metadata or {}
    names = _names(content.schema.names, pandas, profiler)
    columns: Parts = [
        {"name": names[field.name], "dtype": _type(field), "items": _items(field, column, profiler)}
        for field, column in zip(content.schema, content.columns)
    ]
    recipe = {"format": "arrow", "parquet": is_parquet, "columns": columns, "pandas": _record(pandas, names, profiler)}
    recipe["summary"] = f"{content.num_rows} rows, {len(columns)} columns"
    items, cells = [each["items"] for each in columns], functools.partial(_cells, content)
    described = Table(content.schema.names, items, content.num_rows, content.num_rows, cells)
    profiler.constrain(recipe, lambda: described)
    return recipe


def _names(names: list[str], pandas: Part, profiler: Profiler) -> dict[str, str]:
    """Map column names to the names to store. After a pivot, the names are data and the column axis has a name."""
    is_pivot = any(level["name"] is not None for level in pandas.get("column_indexes", ())[-1:])

    def is_data(name: str) -> bool:
        is_position = name.isdecimal() and int(name) <= len(names)
        is_safe = is_position or name in profiler.literals or name in profiler.words
        return not is_safe and (_headers.may_be_value(name) or (is_pivot and name not in pandas["index_columns"]))

    stored = {name: f"zqh{letters(i)}" if is_data(name) else name for i, name in enumerate(names)}
    profiler.headers.update(name for name in names if stored[name] == name)
    profiler.note_strings(name for name in names if stored[name] != name)
    return stored


def _record(pandas: Part, names: dict[str, str], profiler: Profiler) -> Part:
    """Return the pandas metadata that restores the index and the dtypes. The rest may hold private data."""
    if not pandas:
        return {}
    columns = []
    for column in pandas["columns"]:
        field = column.get("field_name", column["name"])
        kept = dict(column, numpy_type=_plain.dtype_name(column["numpy_type"]))
        if names.get(field) != field:
            kept.update(dict.fromkeys(("name", "field_name"), names.get(field)))
        columns.append(kept)
    index = [names.get(each) if isinstance(each, str) else _range(each, profiler) for each in pandas["index_columns"]]
    # Made-up names would not convert to the type of the labels.
    levels = pandas.get("column_indexes", []) if all(key == name for key, name in names.items()) else []
    return {"columns": columns, "index_columns": index, "column_indexes": levels}


def _range(index: Part, profiler: Profiler) -> Part:
    """Move an index of consecutive numbers, which may be ids, to a rounded start."""
    start = _settings.rounded(index["start"], profiler.ranges.limits)
    return dict(index, start=start, stop=index["stop"] - index["start"] + start)


def _items(field: Any, column: Any, profiler: Profiler) -> Parts:
    values = column.drop_null()
    if re.fullmatch(r"u?int\d+|float|double", str(field.type)):
        parts = _profile_arrays.flat(profiler, values.to_numpy())
    else:
        step = len(values) // profiler.limit + 1
        sample = values.take(list(range(0, len(values), step))) if len(values) else values
        parts = scaled(profiler.parts(sample.to_pylist()), len(values))
        if len(sample) < len(values) and "string" in str(field.type):
            profiler.note_strings(each for each in values.unique().to_pylist() if type(each) is str)
    return parts + ([{"type": "none", "count": column.null_count}] if column.null_count else [])


def _type(field: Any) -> str:
    """Return a field's type, without a struct's field names, which may be data."""
    return "struct<>" if "struct<" in str(field.type) else str(field.type)


def _cells(content: Any, at: int, rows: Sequence[int]) -> list[Any]:
    column = content.column(at)[: len(rows)] if isinstance(rows, range) else content.column(at).take(rows)
    return list((column.cast("int64") if str(column.type).startswith("timestamp") else column).to_pylist())
