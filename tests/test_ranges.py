"""The ranges in a recipe for synthetic data reveal no real value, but keep the properties that code depends on."""

import datetime
import decimal
import json
import os
import random
import time

import numpy as np
import pandas as pd
import pytest

from reprobox._describing import _profile, _profile_files
from reprobox._describing._results import Results
from reprobox._synthetic._synth import synthetic_value
from reprobox._synthetic._synth_files import synthetic_file

EPOCH = datetime.datetime(1970, 1, 1)


def describe(value, code="", quick=False):
    profiler = _profile.Profiler((), (), 500 if quick else 20_000)
    profiler.deadline = time.thread_time() + 60 if quick else None
    profiler.ranges.limits.add_from_code(code)
    with profiler.constraining():
        parts = profiler.parts([value])
        profiler.ranges.note_lengths(parts)
    return json.loads(json.dumps(parts, allow_nan=False))


def synthesize(value, **options):
    return synthetic_value(describe(value, **options))


def stored_bounds(recipe):
    if isinstance(recipe, dict):
        own = {recipe[name] for name in ("min", "max", "start", "keys_up_to") if name in recipe}
        return own | stored_bounds(list(recipe.values()))
    return set().union(*map(stored_bounds, recipe)) if isinstance(recipe, list) else set()


def through_files(folder, code="", **tables):
    paths = [str(folder / f"{name}.csv") for name in tables]
    for path, table in zip(paths, tables.values()):
        pd.DataFrame(table).to_csv(path, index=False)
    job = {"literals": [code], "words": [column for table in tables.values() for column in table], "paths": paths}
    found = _profile_files.describe(dict(job, made=[], inside=[], copies={}, strings=str(folder / "seen")))["found"]
    for each in found:
        os.remove(each["path"])
        synthetic_file(each["path"], json.loads(json.dumps(each["recipe"])))
    return list(map(pd.read_csv, paths))


def through_statements(_folder, code="", **tables):
    """Describe the tables as a script's statement results are described: in quick mode only, and one at a time."""
    recipes, values = {}, {name: pd.DataFrame(table) for name, table in tables.items()}
    results = Results(values, (), lambda _, recipe, **__: recipes.update(json.loads(json.dumps(recipe["values"]))))
    results.limits.add_from_code(code)
    for name in tables:
        results.add({"names": [name], "handles": []}, [], "", 10)
    return [synthetic_value(recipes[name]) for name in tables]


def random_numbers(rng):
    """Return numbers with a wide, narrow or zero range, whose minimum and maximum may be round."""
    unit = 10 ** rng.randrange(3, 15)
    low, high = sorted(rng.sample(range(11, 99), 2))
    low, high = (end * unit + rng.choice([0, rng.randrange(unit)]) for end in (low, high))
    high = rng.choice([high, high, low, low + unit // 10])
    sign = rng.choice([1, 1, -1])
    return [sign * each for each in (low, high, *(rng.randint(low, high) for _ in range(rng.randrange(18, 60))))]


KINDS = {
    "int": (list, int),
    "float": (lambda values: [each / 10**9 + each / 10**20 for each in values], float),
    "whole float": (lambda values: list(map(float, values)), float),
    "decimal": (lambda values: [decimal.Decimal(each) / 8 for each in values], float),
    "int64": (np.array, int),
    "float32": (lambda values: np.array(values, "float32") / 1000, float),
    "series": (pd.Series, int),
    "timedelta": (
        lambda values: [datetime.timedelta(seconds=int(str(each)[:9])) for each in values],
        datetime.timedelta.total_seconds,
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_real_minimum_and_maximum_are_neither_stored_nor_generated(kind):
    build, number = KINDS[kind]
    rng = random.Random(kind)
    for _ in range(100):
        value = build(random_numbers(rng))
        recipe = describe(value, quick=rng.random() < 0.5)
        real, other = [number(each) for each in value], [number(each) for each in synthetic_value(recipe)]
        low, high = min(real), max(real)
        assert len(stored_bounds(recipe)) == 2
        assert min(stored_bounds(recipe)) < low <= high < max(stored_bounds(recipe))
        assert not {low, high} & set(other)
        assert all(1 / 10 < end / real_end < 10 for end, real_end in ((min(other), low), (max(other), high)))
        assert (len(set(other)) == 1) == (low == high)
        for dtype in map(np.iinfo, ("int16", "uint16", "int32", "uint32", "int64")) if kind != "timedelta" else ():
            assert (dtype.min <= low and high <= dtype.max) == (dtype.min <= min(other) and max(other) <= dtype.max)


@pytest.mark.parametrize(
    "form", [datetime.datetime.date, pd.Timestamp, "{:%Y-%m-%d}".format, "{:%d.%m.%Y %H:%M}".format]
)
def test_the_real_first_and_last_dates_are_neither_stored_nor_generated(form):
    rng = random.Random(0)
    for _ in range(30):
        first = datetime.datetime(rng.randrange(1901, 1969), *rng.choice([(1, 1), (12, 31), (7, 23)]))
        days = rng.choice([0, 5000, 20_000])
        times = [first, *(first + datetime.timedelta(rng.randint(0, days)) for _ in range(30))]
        recipe = describe([form(each) for each in times])
        low, high = (EPOCH + datetime.timedelta(seconds=end) for end in sorted(stored_bounds(recipe)))
        assert low < first <= max(times) < high
        assert (f"{low:%m-%d}", f"{high:%m-%d}") == ("01-01", "12-31")
        assert not {form(first), form(max(times))} & set(synthetic_value(recipe))


NEAR = [7001, 7391, 8000], [52.918273, 55.5], [datetime.date(1950, 1, 2), datetime.date(1951, 1, 1)]


@pytest.mark.parametrize("alike", NEAR)
def test_constants_that_are_near_each_other_have_one_recipe(alike):
    assert len({json.dumps(sorted(stored_bounds(describe([value] * 30)))) for value in alike}) == 1


@pytest.mark.parametrize("cell", ["{:.2f}", '"{:,.2f}"', "${:.0f}", '"{:.0f},5"'])
def test_formatted_numbers_get_rounded_bounds(tmp_path, cell):
    (tmp_path / "a.csv").write_text("".join(f"x,{cell.format(41234 + 7001 * i)}\n" for i in range(30)))
    assert stored_bounds(_profile_files.Files([], [], [], [], {}).any(str(tmp_path / "a.csv"))) == {40_000, 300_000}


def spanning(low, high, dtype=None):
    return np.array([low, high, *(low + (high - low) // 40 * i for i in range(25))], dtype)


@pytest.mark.parametrize(
    ("values", "ends"),
    [
        (spanning(0, 255), (0, 255)),
        (spanning(3, 256), (2, 300)),
        (spanning(-128, 120), (-128, 126)),
        (spanning(300, 65535), (256, 65535)),
        (spanning(1, 2**31 - 1), (1, 2**31 - 1)),
        (spanning(-(2**63), 2**63 - 1), (-(2**63), 2**63 - 1)),
        (spanning(2**63, 2**64 - 1, "uint64"), (2**63, 2**64 - 1)),
        (np.linspace(0, 1, 30), (0, 1)),
        (np.linspace(-0.97, 0.995, 30), (-0.999999, 0.999999)),
        (np.linspace(0.0031, 65000, 30, dtype="float16"), (np.float16(0.003), 65504)),
        (np.linspace(52.91, 52.92, 30), (50, 60)),
        (np.linspace(-179.3, 89.9, 30), (-180, 90)),
        (np.linspace(150.5, 180, 30), (128.0001, 200)),
        (np.arange(60) % 12 + 1, (1, 12)),
        (np.arange(60) % 24, (0, 23)),
        (np.arange(60) % 15 + 8, (5, 23)),
        (np.arange(60) % 27 + 5, (2, 31)),
        (np.arange(60) % 7 + 2016, (2010, 2030)),
        (np.arange(3000) % 751, (0, 750)),
        (spanning(18, 90), (10, 100)),
        (spanning(0, 30_400), (0, 30_521)),
        (np.zeros(30), (0, 0)),
    ],
)
@pytest.mark.parametrize("quick", [False, True])
def test_rounded_bounds_stay_within_common_limits(values, ends, quick):
    other = synthesize(values, quick=quick)
    assert (other.dtype, other.min(), other.max()) == (values.dtype, *ends)


def test_large_hashes_do_not_wrap_around():
    other = synthesize(np.random.default_rng(0).integers(0, 2**63, 400).repeat([2] * 200 + [1] * 200), quick=True)
    assert other.min() > 0


def test_fractional_values_stay_fractional():
    assert (synthesize(np.array([2.5, 3.5] * 15)) % 1).any()


@pytest.mark.parametrize(("high", "expected"), [(4321, 4321), (4300, 4320), (4567, 5000)])
@pytest.mark.parametrize("through", [through_files, through_statements])
def test_rounding_does_not_move_an_index_in_or_out_of_bounds(tmp_path, through, high, expected):
    rows = {"item": spanning(0, high), "n": 1}
    assert through(tmp_path, "Embedding(4_321, 8)", rows=rows)[0]["item"].max() == expected
    assert through(tmp_path, table={"w": np.linspace(0, 1, 4321), "n": 1}, rows=rows)[1]["item"].max() == expected


def test_a_size_literal_in_a_later_cell_also_limits_the_range(tmp_path):
    events, values = [], {"codes": spanning(0, 4321).tolist()}
    results = Results(values, (), lambda _, recipe, **__: events.append(stored_bounds(recipe)))
    results.add({"names": ["codes"], "handles": []}, [], "", 10)
    values.clear()
    results.limits.add_from_code("Embedding(4321, 8)")
    results.describe_thoroughly(str(tmp_path))
    assert events == [{0, 5000}, {0, 4321}]


def test_a_card_number_in_the_code_is_not_stored_as_a_bound():
    assert 4111111111111111 not in stored_bounds(describe([4111111111111111] * 30, "card == 4111111111111111"))


def test_values_that_the_code_filters_on_are_generated():
    assert 2021 in synthesize(np.arange(60) % 3 + 2020, code="year == 2021")
    assert 48_207 in synthesize(np.arange(48_151, 48_251), code="store == 48207")


@pytest.mark.parametrize("through", [through_files, through_statements])
def test_keys_still_join(tmp_path, through):
    rng = random.Random(1)
    for case in range(40):
        first, count = rng.choice([1, 17, 950, 1001, 99_990, 48_151_623]), rng.choice([8, 25, 120])
        ids = rng.sample(range(first, first + count * rng.choice([1, 1, 50])), count)
        used = rng.sample(ids, rng.choice([count, count * 3 // 4]))
        orphans = [max(ids) + 1] * (case % 4 == 0 and count > 20)
        tables = [("people", {"key": ids, "n": 1}), ("orders", {"key": used * 4 + orphans, "n": 1})]
        rng.shuffle(tables)
        other = dict(zip(dict(tables), through(tmp_path, **dict(tables))))
        assert other["people"]["key"].is_unique
        assert other["orders"]["key"].nunique() == len(used + orphans)
        assert other["orders"]["key"].isin(other["people"]["key"]).all() == (not orphans), (case, first, count)


def test_keys_that_are_too_many_to_count_still_join():
    ids = np.arange(120_001, 123_001)
    people, orders = synthesize((ids, np.random.default_rng(0).choice(ids, 2000).astype("int32")), quick=True)
    assert len(set(people)) == len(ids)
    assert set(orders) <= set(people)
    assert not {120_001, 123_000} & set(people)


@pytest.mark.parametrize("frequency", ["15min", "h", "D", "W-WED", "MS", "QS"])
def test_a_time_series_in_a_file_keeps_its_frequency(tmp_path, frequency):
    real = pd.date_range("2021-03-05", periods=40, freq=frequency)
    other = pd.DatetimeIndex(through_files(tmp_path, series={"at": real, "n": 1})[0]["at"])
    assert other.equals(pd.date_range(other[0], periods=40, freq=frequency))
    assert other[0] < real[0] - pd.Timedelta(days=30)


@pytest.mark.parametrize("frequency", ["D", "B"])
def test_a_time_series_covers_the_date_literals_in_the_code(frequency):
    real = pd.Series(1.5, pd.date_range("2021-09-06", periods=80, freq=frequency))
    other = synthesize(real, code="train, test = s[:'2021-10-31'], s['2021-11-01':]")
    assert other.index.freq == real.index.freq
    assert other.index[0] != real.index[0]
    assert min(len(other[:"2021-10-31"]), len(other["2021-11-01":])) > 15


@pytest.mark.parametrize("ends", [("1677-09-25", "2262-04-02"), ("0001-01-01", "9999-12-31")])
def test_dates_stay_within_their_limits(ends):
    low, high = map(datetime.date.fromisoformat, ends)
    other = synthesize([low, high, *(low + datetime.timedelta(i * i) for i in range(30))])
    limits = pd.Timestamp.min.date(), pd.Timestamp.max.date()
    assert (min(other) > limits[0], max(other) <= limits[1]) == (low > limits[0], high <= limits[1])


def test_a_bundle_has_rounded_bounds_and_reproduces_an_off_by_one_error(box):
    rows = [f"{7001 * i + 45_678},{i * 97},48151623,19{50 + i}-07-23" for i in range(29)]
    box.write("a.csv", "\n".join(["salary,item,account,born", "250000,4321,48151623,1931-01-01", *rows]))
    read = "[int(row['item']) for row in csv.DictReader(open('a.csv'))]"
    bundle = box.capture("import csv\nweights = [0] * 4321", f"[weights[at] for at in {read}]")
    assert bundle["check"]["verdict"] == "reproduced"
    dates = {
        (each - EPOCH).total_seconds() for each in (datetime.datetime(1930, 1, 1), datetime.datetime(1978, 12, 31))
    }
    assert stored_bounds(bundle["stand_ins"]) == {40_000, 300_000, 0, 4321, 40_000_000, 60_000_000, *dates}
