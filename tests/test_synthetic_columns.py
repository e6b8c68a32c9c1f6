"""Synthetic tables keep the relations between columns: values that are missing together, and composite keys."""

import contextlib
import json
import random
import sqlite3
import sys
import time

import numpy as np
import pandas as pd
import pytest

from private_data import MARKER
from reprobox._describing import _profile, _profile_files, _profile_text
from reprobox._synthetic._synth import synthetic_value
from reprobox._synthetic._synth_files import synthetic_file
from support import every_byte

LAB = ["ph", "grade", "tested"]


def samples(days=40):
    """Return one row per day and site. One row in ten has values in all LAB columns, and the others in none."""
    rng = np.random.default_rng(1)
    index = pd.MultiIndex.from_product(
        [pd.bdate_range("2021-03-01", periods=days).strftime("%Y-%m-%d"), [f"{MARKER}{i}" for i in range(5)]],
        names=["day", "site"],
    )
    rows = len(index)
    lab = pd.DataFrame({"ph": rng.random(rows), "grade": rng.choice(["good", "poor"], rows), "tested": 1.5}, index)
    return lab.where(pd.Series(rng.permutation(rows) < rows // 10, index), axis=0).reset_index()


def to_sqlite(table, path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        table.to_sql("samples", database, index=False)


def from_sqlite(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return pd.read_sql("select * from samples", database)


def to_sparse_lines(table, path):
    records = ({name: cell for name, cell in row.items() if pd.notna(cell)} for row in table.to_dict("records"))
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


FORMATS = {
    "a.csv": (lambda table, path: table.to_csv(path, index=False), pd.read_csv),
    "a.tsv": (lambda table, path: table.to_csv(path, sep="\t", na_rep="NA", index=False), pd.read_table),
    "a.json": (lambda table, path: table.to_json(path, orient="records"), pd.read_json),
    "a.jsonl": (to_sparse_lines, lambda path: pd.read_json(path, lines=True)),
    "a.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "a.feather": (pd.DataFrame.to_feather, pd.read_feather),
    "a.db": (to_sqlite, from_sqlite),
}


def through_file(table, folder, name="a.csv", literals=()):
    write, read = FORMATS[name]
    write(table, folder / name)
    recipe = _profile_files.Files(list(literals), list(table.columns), [], [], {}).any(str(folder / name))
    assert MARKER not in json.dumps(recipe)
    synthetic_file(str(folder / "made" / name), json.loads(json.dumps(recipe)))
    return read(folder / "made" / name)


def through_statement(value, limit=20_000, quick=False):
    profiler = _profile.Profiler((), {"day", "site", *LAB}, limit)
    profiler.deadline = time.thread_time() + 60 if quick else None
    with profiler.constraining():
        parts = profiler.parts([value])
    assert MARKER not in json.dumps(parts)
    return synthetic_value(json.loads(json.dumps(parts)))


def assert_like_samples(table, rows):
    assert len(table) == rows
    assert set(table[LAB].isna().sum(axis=1)) == {0, len(LAB)}
    assert not table.assign(day=pd.to_datetime(table["day"])).duplicated(["day", "site"]).any()


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_keeps_its_missing_values_and_its_key(tmp_path, name):
    made = through_file(samples(), tmp_path, name)
    assert_like_samples(made, 200)
    assert (len(made.dropna()), made["day"].nunique(), made["site"].nunique()) == (20, 40, 5)


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_that_is_described_from_a_sample(tmp_path, monkeypatch, name):
    monkeypatch.setattr(_profile_files, "_LIMIT", 700)
    monkeypatch.setattr(_profile_text, "TEXT_BYTES", 1 << 30 if name == "a.json" else 20_000)
    made = through_file(samples(1000), tmp_path, name)
    assert_like_samples(made, 5000)
    assert 300 < len(made.dropna()) < 700


@pytest.mark.parametrize(("limit", "quick"), [(20_000, False), (300, False), (300, True)])
@pytest.mark.parametrize("shape", ["frame", "indexed", "records", "tuples"])
def test_a_statement_result_keeps_its_missing_values_and_its_key(shape, limit, quick):
    table = samples(400).astype({"day": "datetime64[ns]"})
    value, back = {
        "frame": (table, lambda made: made),
        "indexed": (table.set_index(["site", "day"]), pd.DataFrame.reset_index),
        "records": (table.to_dict("records"), pd.DataFrame),
        "tuples": (list(table.itertuples(False, None)), lambda made: pd.DataFrame(made, columns=table.columns)),
    }[shape]
    assert_like_samples(back(through_statement(value, limit, quick)), 2000)


def grid(**levels):
    return pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)


KEYS = {
    "three columns": grid(shop=range(6), shelf=list("uvwx"), week=range(100, 109)).sample(200, random_state=1),
    "four columns": grid(a=range(3), b=range(4), c=[True, False], d=[0.5, 1.5, 2.5]),
    "months": grid(month=pd.date_range("2020", periods=14, freq="MS").strftime("%Y-%m"), shop=range(3)),
    "few rows": grid(month=["2020-01", "2020-02", "2020-03"], shop=range(3)),
    "milliseconds": grid(at=pd.date_range("2020", periods=50, freq="100ms"), sensor=range(3)),
    "a literal in the code": grid(arm=list("bcd"), visit=range(30)),
    "many short codes": grid(day=range(3), code=[f"Q{i:03}" for i in range(400)]),
    "uneven": pd.DataFrame([(i, j) for i in range(30) for j in range(i + 1)], columns=["order", "line"]),
}


@pytest.mark.parametrize("name", KEYS)
def test_other_kinds_of_key_stay_unique(tmp_path, name):
    made = through_file(KEYS[name].assign(value=np.linspace(0, 1, len(KEYS[name]))), tmp_path, literals=["b"])
    assert len(made) == len(KEYS[name])
    assert not made.duplicated(list(KEYS[name].columns)).any()


def test_dates_that_two_columns_share_stay_distinct(tmp_path):
    table = samples().assign(due=lambda table: table["day"].shift(-5).ffill())
    made = through_file(table, tmp_path)
    assert_like_samples(made, 200)
    assert made["day"].nunique() == 40


def test_keeping_a_key_unique_does_not_change_class_counts():
    table = pd.DataFrame({"age": [*range(20), *range(20)], "label": [0] * 20 + [1] * 19 + [2]})
    made = through_statement(table)
    assert not made.duplicated().any()
    assert made["label"].value_counts().min() == 1


def test_columns_with_a_duplicate_outside_the_sample_are_not_a_key():
    table = samples(400)
    table.loc[1001, "site"] = table.loc[1000, "site"]
    assert through_statement(table, limit=100).duplicated(["day", "site"]).any()


def test_many_or_mutually_exclusive_patterns_of_missing_values_are_kept():
    rng = random.Random(2)
    table = pd.DataFrame([[rng.choice([None, 1.5]) for _ in range(12)] for _ in range(1500)]).add_prefix("q")
    made = through_statement(table.assign(twin=table["q0"]))
    assert made["twin"].isna().equals(made["q0"].isna())
    assert made.isna().sum().tolist()[:12] == table.isna().sum().tolist()
    either = through_statement(pd.DataFrame({"mail": [1.5, None] * 30, "phone": [None, 2.5] * 30}))
    assert either["mail"].fillna(either["phone"]).notna().all()


def test_no_cell_of_the_users_own_class_is_compared():
    calls = []

    class Code(int):
        def __hash__(self):
            calls.append(self)
            return 0

    table = grid(a=range(5), b=range(5))
    assert len(through_statement(table.assign(b=pd.Series([Code(b) for b in table["b"]], dtype=object)))) == 25
    assert not calls


@pytest.mark.parametrize("file", ["samples.csv", "samples.pkl"])
def test_a_bundle_and_its_script_get_as_far_as_the_failure(box, file):
    kind = "csv" if file.endswith(".csv") else "pickle"
    getattr(samples().set_index("day"), f"to_{kind}")(box.folder / file)
    captured = box.capture(
        f"import pandas as pd\ntable = pd.read_{kind}({file!r}).reset_index()",
        "wide = table.assign(day=pd.to_datetime(table.day)).pivot(index='day', columns='site', values='ph')",
        "assert len(table.dropna()) == 20\nraise LookupError(wide.shape)",
    )
    assert captured["check"]["verdict"] == "reproduced"
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    assert box.run_export(sys.executable) == "LookupError"


def test_the_range_of_date_strings_is_rounded_to_whole_years():
    born = list(pd.date_range("1931-07-23", periods=40, freq="400D").strftime("%Y-%m-%d"))
    (part,) = _profile.Profiler((), (), 100).parts(born)
    ends = [str(pd.Timestamp(part[end], unit="s").date()) for end in ("min", "max")]
    assert (ends, born[-1]) == (["1931-01-01", "1974-12-31"], "1974-04-08")
