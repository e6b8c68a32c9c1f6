"""Render arrays, tensors and tables as Python source."""

from __future__ import annotations

import json
import math
import sys
from typing import Any, Sequence

from . import _literals
from ._literals import BaseRenderer, CannotRender

_USUAL_DTYPES = ("int64", "float64", "bool", "object", "str")
_MAX_ROWS_READ = 10_000
_MAX_VALUES_READ = 1_000_000
_MAX_COLUMNS = 40
_FEW = 4


class Renderer(BaseRenderer):
    """Renders both Python's own types and those of the data libraries."""

    def library_value(self, value: Any) -> str:
        return _library_value(value, self)


def _library_value(value: Any, renderer: Renderer) -> str:
    kind = type(value)
    library, numpy, pandas = kind.__module__.partition(".")[0], sys.modules.get("numpy"), sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return f"{renderer.module('pandas')}.{'NA' if value is pandas.NA else 'NaT'}"
    if pandas and kind in (pandas.Timestamp, pandas.Timedelta):
        return f'{renderer.module("pandas")}.{kind.__name__}("{renderer.simplified([value])[0]}")'
    if numpy and isinstance(value, numpy.dtype):
        return f'{renderer.module("numpy")}.dtype("{value}")'
    if not _literals.is_data(value):
        return ""
    if library in ("pandas", "polars"):
        return _table(value, library, renderer)
    if library == "numpy":
        if numpy and isinstance(value, numpy.generic) and value.dtype.kind in "biufU":
            return (
                f"{renderer.module('numpy')}.{kind.__name__}({renderer.render(renderer.simplified([value.item()])[0])})"
            )
        return _array(value, renderer) if kind.__name__ == "ndarray" else ""
    if library == "scipy":
        if math.prod(value.shape) > _MAX_VALUES_READ:
            raise CannotRender
        return f"{renderer.module('scipy.sparse')}.{kind.__name__}({_array(value.toarray(), renderer)})"
    return _tensor(value, library, renderer)


def _tensor(value: Any, library: str, renderer: Renderer) -> str:
    dtype = str(getattr(value.dtype, "name", value.dtype)).rpartition(".")[2]
    if library == "torch":
        module, plain = renderer.module("torch"), value.detach().cpu()
        options = f', device="{value.device.type}"' * (value.device.type != "cpu")
        options += ", requires_grad=True" * value.requires_grad
        numbers = (plain.double() if plain.is_floating_point() else plain).numpy()
        return f"{module}.tensor({_values(numbers, renderer)[0]}, dtype={module}.{dtype}{options})"
    maker = (
        f"{renderer.module('tensorflow')}.constant"
        if library == "tensorflow"
        else f"{renderer.module('jax.numpy')}.array"
    )
    return f'{maker}({_values(sys.modules["numpy"].asarray(value), renderer)[0]}, dtype="{dtype}")'


def _array(array: Any, renderer: Renderer) -> str:
    text, is_list = _values(array, renderer)
    dtype = "" if str(array.dtype) in ("int64", "float64", "bool") or array.dtype.kind == "U" else f'"{array.dtype}"'
    if is_list:
        text = f"{renderer.module('numpy')}.array({text}{f', dtype={dtype}' * bool(dtype)})"
    elif dtype:
        text += f".astype({dtype})"
    is_fortran = array.flags.f_contiguous and not array.flags.c_contiguous and not renderer.style.is_minimal
    return f"{renderer.module('numpy')}.asfortranarray({text})" if is_fortran else text


def _values(array: Any, renderer: Renderer) -> tuple[str, bool]:
    """Return an array's values as nested lists or as a numpy call, and whether they are lists."""
    numpy, rows = sys.modules["numpy"], renderer.style.rows
    if array.dtype.kind == "V":
        raise CannotRender
    if array.size == 0:
        return f'{renderer.module("numpy")}.zeros({array.shape}, "{array.dtype}")', False
    shape = array.shape
    if rows and array.ndim:
        is_cut = [renderer.style.is_minimal or length == shape[0] for length in shape]
        shape = tuple(min(length, rows) if cut else length for length, cut in zip(shape, is_cut))
    flat = array.ravel()[:_MAX_VALUES_READ]
    if array.dtype.kind in "Mm":
        flat = flat.astype(f"{array.dtype.kind}8[us]")
    if not renderer.is_written_out(math.prod(shape)):
        return _generated(flat.tolist(), shape, renderer), False
    if array.ndim == 1 or (array.ndim and not renderer.style.is_exact):
        values = _sample(flat.tolist(), math.prod(shape))
    else:
        values = array[tuple(map(slice, shape))].ravel().tolist()
    cells = numpy.empty(len(values), object)
    cells[:] = [_cell(each, renderer) for each in renderer.simplified(values)]
    return _nested(cells.reshape(shape).tolist()), True


def _sample(values: list[Any], count: int | None) -> list[Any]:
    special = [each for each in values[_MAX_ROWS_READ:] if isinstance(each, float) and not math.isfinite(each)]
    values = values[:_MAX_ROWS_READ] + special[:_FEW]
    return [values[at] for at in _literals.pick_rows([values], count)]


def _cell(value: Any, renderer: Renderer) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f"{'-' * (value < 0)}{renderer.module('numpy')}.{'nan' if math.isnan(value) else 'inf'}"
    return renderer.render(value)


def _nested(cells: Any) -> str:
    return cells if isinstance(cells, str) else "[" + ", ".join(map(_nested, cells)) + "]"


def _generated(values: list[Any], shape: Sequence[int], renderer: Renderer, seed: int = 0) -> str:
    numpy, size = renderer.module("numpy"), shape[0] if len(shape) == 1 else tuple(shape)
    kinds, is_varied = set(map(type, values)), len(set(map(repr, values[:_MAX_ROWS_READ]))) > 2 * _FEW
    if is_varied and kinds == {float} and all(map(math.isfinite, values)):
        draw = f"normal(size={size})" if min(values) < 0 else f"random({size})"
        return f"{numpy}.random.default_rng({seed}).{draw}"
    if is_varied and kinds == {int}:
        return f"{numpy}.random.default_rng({seed}).integers({-10 * (min(values) < 0)}, 10, {size})"
    few = list({repr(each): each for each in _sample(values, 4 * _FEW)}.values())
    text = _nested([_cell(each, renderer) for each in renderer.simplified(few)])
    if len(kinds) > 1:  # numpy would make them all of one type
        text = f"{numpy}.array({text}, dtype=object)"
    return f"{numpy}.resize({text}, {size})"


def _table(value: Any, library: str, renderer: Renderer) -> str:
    module, kind = renderer.module(library), type(value).__name__
    is_frame = kind == "DataFrame"
    if is_frame:
        names = list(value.columns)
        kept = renderer.columns_to_keep(names, list(map(str, value.dtypes)))
        columns = [value.iloc[:, at] if library == "pandas" else value[:, at] for at in kept]
    else:
        columns = [value]
    index = getattr(value, "index", None)
    has_index = index is not None and (index.nlevels > 1 or index.dtype.kind != "i" or not index.is_unique)
    if len(columns) > _MAX_COLUMNS:
        raise CannotRender
    columns += [index] * has_index
    cells = [
        column[:_MAX_ROWS_READ].to_list()
        if library == "polars"
        else column.take(range(min(len(column), _MAX_ROWS_READ))).tolist()
        for column in columns
    ]
    count = min(len(value), renderer.style.rows or len(value))
    rows = (
        _literals.pick_rows(cells, count, renderer.named)
        if renderer.is_written_out(count * (len(cells) if renderer.style.is_exact else 1))
        else None
    )
    texts = [
        _column(column, values, rows, library, renderer, seed)
        for seed, (column, values) in enumerate(zip(columns, cells))
    ]
    options = f", index={_index(index, texts.pop(), renderer)}" if has_index else ""
    if is_frame:
        keys = [renderer.render(names[at]) for at in kept]
        return f"{module}.DataFrame({{{', '.join(f'{key}: {text}' for key, text in zip(keys, texts))}}}{options})"
    if kind != "Series":
        return _index(value, texts[0], renderer, is_alone=True)
    is_named = value.name and (not renderer.style.is_minimal or str(value.name) in renderer.named)
    return f"{module}.Series({texts[0]}{options}{f', name={renderer.render(value.name)}' if is_named else ''})"


def _index(index: Any, values: str, renderer: Renderer, is_alone: bool = False) -> str:
    if index.nlevels > 1:
        return (
            f"{renderer.module('pandas')}.MultiIndex.from_tuples({values}, names={renderer.render(list(index.names))})"
        )
    if index.name and (not renderer.style.is_minimal or str(index.name) in renderer.named):
        return f"{renderer.module('pandas')}.Index({values}, name={renderer.render(index.name)})"
    return f"{renderer.module('pandas')}.Index({values})" if is_alone else values


def _column(column: Any, values: list[Any], rows: list[int] | None, library: str, renderer: Renderer, seed: int) -> str:
    module, dtype = renderer.module(library), str(column.dtype)
    picked = None if rows is None else renderer.simplified([values[at] for at in rows])
    if library == "pandas" and dtype.startswith("datetime64"):
        zone = getattr(column.dtype, "tz", None)
        if picked is None:
            text = f'{module}.date_range("2020-01-01", periods={len(column)})'
        else:
            dates = [None if str(each) == "NaT" else str(each)[:19].replace(" 00:00:00", "") for each in picked]
            text = f"{module}.to_datetime({json.dumps(dates).replace('null', 'None')})"
        return f'{text}.tz_localize("{zone}")' if zone else text
    if picked is None:
        text = _generated(values, [len(column)], renderer, seed)
    else:
        has_text = any(isinstance(each, str) for each in picked)
        picked = [None if has_text and isinstance(each, float) and math.isnan(each) else each for each in picked]
        text = _nested([_cell(each, renderer) for each in picked])
    if library == "polars":
        is_usual = dtype in ("Int64", "Float64", "String", "Utf8", "Boolean") or not dtype.isalnum()
        return text if is_usual else f"{module}.Series({text}, dtype={module}.{dtype})"
    if dtype == "category":
        return f"{module}.Categorical({text}{', ordered=True' * bool(column.dtype.ordered)})"
    if dtype in ("object", "str") and picked and all(type(each) in (int, float, bool) for each in picked):
        return f"{renderer.module('numpy')}.array({text}, dtype=object)"
    return text if dtype in _USUAL_DTYPES and picked != [] else f'{module}.array({text}, dtype="{dtype}")'
