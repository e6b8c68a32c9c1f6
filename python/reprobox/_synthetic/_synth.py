"""Make seeded synthetic values from the recipes of _describing/_profile.py.

`reprobox export` copies the functions that a bundle needs into a script, so each must be self-contained and import what
it uses.
"""

from __future__ import annotations

from typing import Any

from ._synth_constraints import make_gaps, make_keys  # noqa: F401 (table_columns finds them by their names)


def make(parts: Any, rng: Any, count: int | None = None) -> list[Any]:
    """Return the shuffled values of a recipe's parts, repeated or cut to `count` values if that is given."""
    values = [value for part in parts for value in globals()["make_" + part["type"]](part, rng)]
    if len(parts) > 1:
        rng.shuffle(values)
    return values if count is None else [values[i % len(values)] for i in range(count)]


def table_columns(table: Any, recipes: Any, rng: Any, build: Any) -> list[Any]:
    """Build each column from its position and its parts, and then meet the table's constraints."""
    columns = [build(at, parts) for at, parts in enumerate(recipes)]
    for constraint in table.get("constraints", ()):
        globals()["make_" + constraint["type"]](constraint, columns, recipes, build, rng)
    return columns


def pick(part: Any, rng: Any) -> list[int]:
    """Return a category number for each value. Every category occurs, and the last is as rare as the rarest was."""
    count, distinct = part["count"], part["distinct"]
    rare = min(part.get("rarest", 1), count // distinct) if distinct > 1 else count
    picks = [distinct - 1] * rare + [i % (distinct - 1) for i in range(count - rare)]
    rng.shuffle(picks)
    return sorted(picks) if part.get("sorted") else picks


def make_float(part: Any, rng: Any) -> list[Any]:
    """Numbers that reach both ends of the range."""
    distinct, whole = part.get("distinct", 0), part.get("whole")
    low = part.get("min", part.get("start", 0))
    high = part.get("max", part.get("keys_up_to", distinct - 1 if whole else 1))
    if "start" in part:  # keys that another column has too
        run = (key for key in range(int(part["start"]), int(part["start"]) + distinct + 1) if key not in (low, high))
        levels = sorted([*dict.fromkeys([low, high]), *run][:distinct])
    elif whole:
        levels = [int(low) + (int(high) - int(low)) * i // max(1, distinct - 1) for i in range(distinct)]
    elif distinct:
        levels = [low + (high - low) * i / max(1, distinct - 1) for i in range(distinct)]
    else:
        values = [
            float(low),
            float(high),
            *(low * (1 - t) + high * t for t in (rng.random() for _ in range(part["count"] - 2))),
        ]
        rng.shuffle(values)
        return (sorted(values) if part.get("sorted") else values)[: part["count"]]
    return [float(levels[i]) if part["type"] == "float" else levels[i] for i in pick(part, rng)]


def make_int(part: Any, rng: Any) -> list[Any]:
    return [round(value) for value in make_float(part, rng)]


def make_bool(part: Any, rng: Any) -> list[Any]:
    return [bool(value) for value in make_int(part, rng)]


def make_decimal(part: Any, rng: Any) -> list[Any]:
    import decimal

    return [decimal.Decimal(f"{value:.2f}") for value in make_float(part, rng)]


def make_comma(part: Any, rng: Any) -> list[Any]:
    return [f"{value:.3f}".replace(".", ",") for value in make_float(part, rng)]


def make_amount(part: Any, rng: Any) -> list[Any]:
    """Numbers as a spreadsheet shows them, such as $1,234.50."""
    marks = str.maketrans({",": part["thousands"], ".": part["point"]})
    numbers = (f"{value:,.{part['decimals']}f}".translate(marks) for value in make_float(part, rng))
    return [part["prefix"] + number + part["suffix"] for number in numbers]


def make_timedelta(part: Any, rng: Any) -> list[Any]:
    import datetime

    return [datetime.timedelta(seconds=value * (1 if "min" in part else 86400)) for value in make_int(part, rng)]


def make_datetime(part: Any, rng: Any) -> list[Any]:
    import datetime

    epoch, step = datetime.datetime(1970, 1, 1), part.get("step")
    if step is None:
        times = [epoch + since for since in make_timedelta(part, rng)]
    else:
        ends = {name: round(part[name] / step) for name in ("min", "max", "start", "keys_up_to") if name in part}
        steps = make_int(dict(part, **ends), rng)
        if step > 86400:  # months
            times = [datetime.datetime(1970 + n // 12, n % 12 + 1, 1) for n in steps]
        else:
            times = [epoch + datetime.timedelta(seconds=n * (step if ends else 86400)) for n in steps]
    return [time.strftime(part["format"]) for time in times] if "format" in part else times


def make_date(part: Any, rng: Any) -> list[Any]:
    return [time.date() for time in make_datetime(part, rng)]


def make_constant(part: Any, _rng: Any) -> list[Any]:
    return [part["value"] for _ in range(part["count"])]


def make_special(part: Any, _rng: Any) -> list[Any]:
    return [float(part["value"]) for _ in range(part["count"])]


def make_none(part: Any, _rng: Any) -> list[Any]:
    return [None for _ in range(part["count"])]


def make_opaque(part: Any, rng: Any) -> list[Any]:
    return make_none(part, rng)


def make_na(part: Any, _rng: Any) -> list[Any]:
    import pandas

    return [pandas.NaT if part["type"] == "nat" else pandas.NA for _ in range(part["count"])]


def make_nat(part: Any, rng: Any) -> list[Any]:
    return make_na(part, rng)


def letters(number: int) -> str:
    return (letters(number // 25) if number >= 25 else "") + chr(ord("a") + number % 25)


def make_text(part: Any, rng: Any) -> list[Any]:
    """Made-up words. They start with zq, so that they can be recognized in an error message."""
    style, words = part["style"], []
    (short, long), (few, many) = style["length"], style["spaces"]
    for i in range(part["first"], part["first"] + part["distinct"]):
        word = letters(i) if long < 5 else f"zq{letters(style['pool'])}z{letters(i)}"
        word += "".join(f" zq{letters((i + n * n) % 600)}" for n in range(many - i % (many - few + 1)))
        words.append(part.get("prefix", "") + word.ljust(long - i % (long - short + 1), "z") + part.get("suffix", ""))
    return [words[i] for i in pick(part, rng)]


def make_bytes(part: Any, rng: Any) -> list[Any]:
    return [text.encode("latin-1") for text in make([part["text"]], rng, part["count"])]


def repeat(counted: Any, rng: Any, count: int) -> list[Any]:
    """Return `count` values from (value, frequency) pairs."""
    return make([{"type": "constant", "value": value, "count": n} for value, n in counted], rng, count)


def make_list(part: Any, rng: Any) -> list[Any]:
    if "places" in part:
        places = table_columns(part, part["places"], rng, lambda _, parts: make(parts, rng, part["count"]))
        return [[place[i] for place in places] for i in range(part["count"])]
    lengths = repeat(part["lengths"], rng, part["count"])
    items = iter(make(part["items"], rng, sum(lengths)))
    return [[next(items) for _ in range(length)] for length in lengths]


def make_tuple(part: Any, rng: Any) -> list[Any]:
    return [tuple(items) for items in make_list(part, rng)]


def make_set(part: Any, rng: Any) -> list[Any]:
    return [set(items) for items in make_list(part, rng)]


def make_dict(part: Any, rng: Any) -> list[Any]:
    def field(_at: int, parts: Any) -> list[Any]:
        values = make(parts, rng)
        return values + [...] * (part["count"] - len(values))

    records: list[Any] = [{} for _ in range(part["count"])]
    columns = table_columns(part, [parts for _, parts in part["fields"]], rng, field)
    for (name, _), values in zip(part["fields"], columns):
        for record, value in zip(records, values):
            if value is not ...:
                record[name] = value
    if "keys" in part:
        keys = make_list(dict(part, items=part["keys"]), rng)
        items = iter(make(part["items"], rng, sum(map(len, keys))))
        for record, own in zip(records, keys):
            record.update((key, next(items)) for key in own)
    return records


def find_class(name: str) -> Any:
    """Return a class by its module and name, or None. Another release may have it in a parent package."""
    import contextlib
    import functools
    import importlib

    module, _, qualified = name.partition(":")
    while module:
        with contextlib.suppress(ImportError, AttributeError):
            return functools.reduce(getattr, qualified.split("."), importlib.import_module(module))
        module = module.rpartition(".")[0]
    return None


def make_record(part: Any, rng: Any) -> list[Any]:
    """Containers of a custom class, made without its constructor. A plain container replaces a missing class."""
    import collections
    import types

    contents = make([part["of"]], rng)
    if part["base"] == "tuple" and not part["names"]:
        return contents
    named_tuple: Any = collections.namedtuple
    substitutes = {"tuple": named_tuple("Record", part.get("names", ()), rename=True), "dict": dict}
    kind: Any = find_class(part["class"]) or substitutes.get(part["base"], types.SimpleNamespace)
    if part["base"] == "tuple":
        return [tuple.__new__(kind, each) for each in contents]
    records = [kind.__new__(kind) for _ in contents]
    setter: Any = object.__setattr__
    if part["base"] == "dict":
        setter = (collections.OrderedDict if issubclass(kind, collections.OrderedDict) else dict).__setitem__
    for record, fields in zip(records, contents):
        for name, value in fields.items():
            setter(record, name, value)
    return records


def elements(parts: Any, rng: Any, dtype: Any, count: int) -> Any:
    """Return a flat numpy array. A long run of numbers repeats a block, since making each one is slow."""
    import numpy

    dtype = numpy.dtype(dtype)
    if dtype.kind not in "biufc":
        values = numpy.empty(count, object)
        for i, value in enumerate(make(parts, rng, count)):
            values[i] = value
        return values.astype(dtype.kind if dtype.kind in "US" else dtype)
    pieces = [numpy.zeros(0, dtype)]
    for part in parts:
        block = make([dict(part, count=min(part["count"], max(100_003, part.get("distinct", 0))))], rng)
        piece = numpy.resize(numpy.array(block).astype(dtype), part["count"])
        pieces.append(numpy.sort(piece) if part.get("sorted") else piece)
    values = numpy.concatenate(pieces)
    if len(parts) > 1:
        numpy.random.RandomState(rng.randrange(1 << 32)).shuffle(values)
    return values if len(values) == count else numpy.resize(values, count)


def convert(array: Any, part: Any) -> Any:
    """Turn a numpy array into the recipe's kind of array, on its device if this machine has one."""
    import importlib

    library, on_cpu = importlib.import_module(part["library"]), part.get("device", "cpu").startswith("cpu")
    if part["library"] == "numpy":
        return library.asarray(array, order=part.get("order", "C"))
    if part["library"] == "jax":
        value = library.numpy.asarray(array, part["dtype"])
        return library.device_put(value, library.devices("cpu")[0]) if on_cpu else value
    if part["library"] == "tensorflow":
        with library.device("CPU:0" if on_cpu else None):
            return library.cast(library.constant(array), part["dtype"])
    tensor = library.tensor(array).to(getattr(library, part["dtype"]))
    if "axes" in part:
        tensor = tensor.permute(part["axes"]).contiguous().permute([part["axes"].index(i) for i in range(array.ndim)])
    has_device = (
        library.backends.mps.is_available() if part["device"].startswith("mps") else library.cuda.is_available()
    )
    return (tensor.to(part["device"]) if has_device else tensor).requires_grad_(part["requires_grad"])


def make_array(part: Any, rng: Any) -> list[Any]:
    import math

    import numpy

    shapes = repeat(part["shapes"], rng, part["count"])
    ends = numpy.cumsum([math.prod(shape) for shape in shapes])
    if isinstance(part["dtype"], list):
        fields = [elements(place, rng, dtype, ends[-1]) for place, (_, dtype) in zip(part["places"], part["dtype"])]
        values = numpy.asarray(numpy.rec.fromarrays(fields, dtype=[tuple(field) for field in part["dtype"]]))
    else:
        dtype = {"bfloat16": "float32", "string": "object"}.get(part["dtype"], part["dtype"])
        places = part.get("places") or [part.get("items", [])]
        columns = [elements(place, rng, dtype, ends[-1] // len(places)) for place in places]
        values = columns[0] if len(columns) == 1 else numpy.stack(columns, 1).ravel()
    return [convert(piece.reshape(shape), part) for piece, shape in zip(numpy.split(values, ends[:-1]), shapes)]


def make_ragged(part: Any, rng: Any) -> list[Any]:
    import tensorflow

    return [tensorflow.ragged.constant(v, part["dtype"], part["rank"]) for v in make(part["items"], rng, part["count"])]


def make_sparse(part: Any, rng: Any) -> list[Any]:
    import scipy.sparse

    shape, count = part["shapes"][0][0], sum(item["count"] for item in part["items"])
    rows, columns = [], []
    for place in rng.sample(range(shape[0] * shape[1]), count):
        rows.append(place // shape[1])
        columns.append(place % shape[1])
    matrix = scipy.sparse.coo_matrix((elements(part["items"], rng, part["dtype"], count), (rows, columns)), shape)
    return [getattr(scipy.sparse, part["class"])(matrix) for _ in range(part["count"])]


def storage_dtype(column: Any) -> Any:
    import re

    return column["dtype"] if re.fullmatch(r"bool|(u?int|float)\d+", column["dtype"]) else object


def series(column: Any, cells: Any) -> Any:
    import pandas

    dtype, name = column["dtype"], tuple(column["name"]) if isinstance(column["name"], list) else column["name"]
    values = pandas.Series(cells, name=name, dtype=storage_dtype(column))
    if dtype == "category":
        values = values.infer_objects().astype(pandas.CategoricalDtype(ordered=column["ordered"]))
        unused = range(column["categories"] - len(values.cat.categories))
        return values.cat.add_categories([f"zq{letters(i)}" for i in unused]) if unused else values
    if dtype.startswith("datetime64") and "," in dtype:
        return pandas.to_datetime(values, utc=True).dt.tz_convert(dtype[:-1].split(", ")[1])
    return values if dtype == "str" and int(pandas.__version__[0]) < 3 else values.astype(dtype)


def make_frame(part: Any, rng: Any) -> list[Any]:
    import pandas

    def build(at: int, parts: Any) -> Any:
        return elements(parts, rng, storage_dtype(described[at]), part["rows"])

    described, width = part["columns"] + part["index"], len(part["columns"])
    cells = table_columns(part, [column["items"] for column in described], rng, build)
    made = [series(column, values) for column, values in zip(described, cells)]
    columns, levels = made[:width], made[width:]
    frame = pandas.concat(columns, axis=1) if columns else pandas.DataFrame(index=range(part["rows"]))
    if part.get("freq") and "datetime" in part["index"][0]["dtype"] and part["rows"]:
        frame.index = pandas.date_range(levels[0].min(), periods=part["rows"], freq=part["freq"], name=levels[0].name)
    elif levels:
        frame.index = pandas.MultiIndex.from_arrays(levels) if len(levels) > 1 else pandas.Index(levels[0])
    return [frame.copy() for _ in range(part["count"])]


def make_series(part: Any, rng: Any) -> list[Any]:
    return [frame.iloc[:, 0].rename(part["columns"][0]["name"]) for frame in make_frame(part, rng)]


def make_kept(part: Any, _rng: Any) -> list[Any]:
    """Read the real value that the reporter chose to put in the bundle."""
    if part["file"].endswith(".npy"):
        import numpy

        return [convert(numpy.load(part["file"], allow_pickle=False), part)]
    if part["file"].endswith(".npz"):
        import scipy.sparse

        return [scipy.sparse.load_npz(part["file"])]
    if "dtypes" in part:
        import pandas

        arrow = part["file"].endswith(".arrow")
        frame = pandas.read_feather(part["file"]) if arrow else pandas.read_json(part["file"], orient="table")
        frame = frame.astype(
            {name: dtype for name, dtype in part["dtypes"].items() if dtype not in ("str", "category")}
        )
        if part["index"]:
            frame = frame.set_index(list(frame.columns[: len(part["index"])])).rename_axis(part["index"])
        frame.columns = [tuple(name) if isinstance(name, list) else name for name in part["names"]]
        return [frame.iloc[:, 0].rename(part["names"][0]) if part["series"] else frame]
    import json

    with open(part["file"], encoding="utf-8") as file:
        return [(tuple if part["tuple"] else lambda value: value)(json.load(file))]


def synthetic_value(parts: Any) -> Any:
    """Return the one value of a recipe, the same each time."""
    import random

    return make(parts, random.Random(0))[0]
