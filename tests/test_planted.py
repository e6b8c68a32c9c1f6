"""With default flags, no value planted in the data leaks into a bundle, an export, a comment or a card.

REPROBOX_SEEDS is how many random notebooks to try.
"""

import datetime
import json
import os
import random
import re
import sqlite3
import string

import numpy as np
import pandas as pd
import pytest

from support import outgoing, run_pytest
from trackers import GitHub

SEEDS = range(int(os.environ.get("REPROBOX_SEEDS", "6")))


class Marks:
    """Generates values that each contain a unique word, and remembers those words."""

    def __init__(self, rng):
        self.rng, self.words = rng, []

    def column(self, rows, distinct):
        form = self.rng.choice(
            ["{W}", "{w}", "{W} {W}", "{w}.{w}@corp.example", "{w}_{n}", "ID-{U}", "{W}é, said {w} twice"]
        )
        values = [self.value(form) for _ in range(distinct)]
        return [values[i % distinct] for i in range(rows)]

    def value(self, form):
        word = "".join(self.rng.choices(string.ascii_lowercase[:16], k=10))
        self.words.append(word)
        return form.format(w=word, W=word.title(), U=word.upper(), n=self.rng.randrange(1000))


def save_sqlite(table, path):
    with sqlite3.connect(path) as database:
        table.to_sql("people", database, index=False)
    database.close()


def nested(table):
    return [{"num": int(n), "by": dict.fromkeys(table.who[:4], 1), "who": who} for n, who in zip(table.num, table.who)]


# How to save a table, and the expression that reads it back.
STORES = {
    "a.csv": (lambda t, p: t.to_csv(p, index=False), "pd.read_csv(P)"),
    "b.csv": (
        lambda t, p: t.to_csv(p, index=False, header=False),
        "pd.read_csv(P, names=['who', 'grp', 'num', 'val'])",
    ),
    "c.csv": (lambda t, p: t.to_csv(p, index=False, header=False), "pd.read_csv(P)"),
    "d.tsv": (
        lambda t, p: t[["who", "grp"]].to_csv(p, sep="\t", index=False, header=False),
        "pd.read_csv(P, sep='\\t')",
    ),
    "e.csv.gz": (lambda t, p: t.to_csv(p, index=False), "pd.read_csv(P, index_col=0)"),
    "f.csv": (lambda t, p: t.to_csv(p, index=False, encoding="utf-16"), "pd.read_csv(P, encoding='utf-16')"),
    "g.json": (lambda t, p: t.set_index("who").to_json(p), "pd.read_json(P)"),
    "h.json": (lambda t, p: t.set_index("who").to_json(p, orient="index"), "pd.read_json(P)"),
    "i.json": (lambda t, p: t.to_json(p, orient="split"), "pd.read_json(P, orient='split')"),
    "j.jsonl": (lambda t, p: t.to_json(p, orient="records", lines=True), "pd.read_json(P, lines=True)"),
    "k.json": (lambda t, p: p.write_text(json.dumps(nested(t))), "pd.json_normalize(json.load(open(P)))"),
    "l.json": (
        lambda t, p: p.write_text(json.dumps([dict.fromkeys(t.who[:5], 1)] * 9)),
        "pd.DataFrame(json.load(open(P)))",
    ),
    "m.parquet": (lambda t, p: t.set_index(["who", "grp"]).to_parquet(p), "pd.read_parquet(P)"),
    "n.pkl": (lambda t, p: t.set_index("who").T.to_pickle(p), "pd.read_pickle(P)"),
    "o.pkl": (lambda t, p: t.to_pickle(p), "pd.read_pickle(P).pivot(index='grp', columns='who', values='val')"),
    "p.db": (save_sqlite, "pd.read_sql('select * from people', sqlite3.connect(P)).set_index('who').T"),
    "q.npz": (lambda t, p: np.savez(p, **{who: np.ones(3) for who in t.who}), "pd.DataFrame(dict(np.load(P)))"),
    "r.txt": (lambda t, p: p.write_text("\n".join(t.who), "utf-8"), "pd.DataFrame(collections.Counter(open(P)), [0])"),
}
DERIVED = [
    "T.T", "T.head(3).to_dict()", "pd.get_dummies(T.astype(str).iloc[:, 0].str.upper())", "T.iloc[0]", "T.iloc[:, 0]",
    "T.astype(str).iloc[:, 0].value_counts().to_frame().T", "{key: [key] for key in map(str, T.columns)}",
    "T.astype(str).set_index(T.columns[0]).T", "T.to_records()", "[T, (T.T, {'inner': T.T})]",
]  # fmt: skip
QUOTED = [
    "T.head(3)", "T.T.head(2)", "list(T.columns[:4])", "T.iloc[-1].to_dict()", "str(T.iloc[1].tolist()).upper()",
    "[str(each)[::-1] for each in T.iloc[2]][:3]", "json.dumps(T.astype(str).iloc[3 % len(T)].tolist()[:4])",
]  # fmt: skip


def notebook(rng, marks, folder):
    cells = ["import collections, json, logging, sqlite3, sys\nimport numpy as np, pandas as pd"]
    tables = []
    for name in rng.sample(sorted(STORES), 6):
        rows, (save, read) = rng.choice([5, 30, 250]), STORES[name]
        columns = {"who": marks.column(rows, rows), "grp": marks.column(rows, 3), "num": range(rows), "val": 0.5}
        save(pd.DataFrame(columns), folder / name)
        table = f"table{len(tables)}"
        tables.append(table)
        derive = "\n".join(
            f"{table}_{i} = {each.replace('T', table, 1)}" for i, each in enumerate(rng.sample(DERIVED, 3))
        )
        cells += [f"{table} = {read.replace('(P', f'({name!r}')}", f"T = {table}\n{derive}"]

    def quoted():
        return f"(lambda T: {rng.choice(QUOTED)})(pd.concat([{rng.choice(tables)}] * 4))"

    cells += [f"logging.warning('odd rows: %s', {quoted()})", f"print({quoted()}, file=sys.stderr)"] * rng.randrange(2)
    return [*cells, rng.choice([f"raise ValueError({quoted()})", f"{tables[0]}['absent']"])]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_marked_word_leaks_from_a_table_of_any_shape(box, seed):
    rng = random.Random(seed)
    marks = Marks(rng)
    cells = notebook(rng, marks, box.folder)
    bundle = box.capture(*cells, flags=["--no-check"] * (seed % 2 == 0))
    assert bundle["failure"]["cell"] == len(cells), bundle["failure"]["message"]
    content = outgoing(box).lower()
    assert [word for word in marks.words if word[:7] in content or word[::-1][:7] in content] == []


ALPHABETS = [
    "abcdefghiklmnop",
    "абвгдежзиклмнпр",
    "αβγδεζηθικλμνξπ",
    "王李张刘陈杨黄赵吴周徐孙马朱胡",
    "ابتثجحخدذرزسشصض",
]


def people(rng, rows):
    """Return a table, and each of its values in the forms in which a library may print it."""
    forms = []

    def name():
        alphabet = rng.choice(ALPHABETS)
        word = "".join(rng.choices(alphabet, k=8 if alphabet.isascii() else rng.choice([2, 5])))
        forms.extend(
            [word, word[1:].encode("unicode_escape").decode() if len(word) > 2 else word, str(word.encode())[2:-1]]
        )
        return word.title()

    def day():
        date = datetime.date(1931, 1, 1) + datetime.timedelta(days=rng.randrange(25_000))
        forms.extend([date.isoformat(), f"{date:%d/%m/%Y}", f"{date.year}, {date.month}, {date.day}"])
        forms.append(str((date - datetime.date(1970, 1, 1)).days * 86400))
        return date.isoformat()

    def number(low, high, scale=1):
        value = rng.randrange(low, high) // 10 * 10 + rng.randrange(1, 10)
        forms.append(str(value / scale if scale > 1 else value))
        return value / scale if scale > 1 else value

    account = number(10**7, 10**8)
    records = [
        {
            "who": f"{name()} {name()}",
            "pay": number(10**6, 10**7),
            "lat": number(10**7, 9 * 10**7, 10**6),
            "born": day(),
        }
        for _ in range(rows)
    ]
    return pd.DataFrame(records).assign(account=account), forms


START = """import csv, datetime, json, logging, sqlite3, sys, warnings
import duckdb, numpy as np, pandas as pd, polars as pl, pyarrow as pa, pyarrow.csv, pydantic
class Person(pydantic.BaseModel):
    who: int
    pay: str
    born: datetime.time
    grade: int
rows = list(csv.DictReader(open('people.csv', encoding='utf-8')))
df = pd.read_csv('people.csv', parse_dates=['born'])
db = sqlite3.connect('people.db')"""
# The name unseen.parquet appears nowhere in the code, and only native code reads it.
UNSEEN = "'unse' + 'en.parq' + 'uet'"
FAILING = {
    "pandas": ["df.who.astype(float)", "df.loc[df.pay.tolist()]", "pd.to_datetime(df.born.astype(str), format='%p')"],
    "polars": [
        "pl.read_csv('people.csv', schema_overrides={'who': pl.Int64})",
        f"pl.read_parquet({UNSEEN})['pay'].cast(pl.Int8)",
    ],
    "pyarrow": [
        "pa.array(df.pay, pa.int8())", "pa.array(df.who).cast(pa.int64())",
        "pa.csv.read_csv('people.csv', pa.csv.ReadOptions(column_names=['a', 'b'], skip_rows=3))",
    ],
    "duckdb": [
        "duckdb.sql(\"select * from read_csv('people.csv', types={'born': 'INT'})\").fetchall()",
        f"duckdb.read_parquet({UNSEEN}).project('error(concat(who, pay, born, lat))').fetchall()",
    ],
    "pydantic": ["Person(**rows[2])", "Person(**df.iloc[3].to_dict())"],
    "sqlite": [
        "db.execute('select ' + db.execute('select who from people').fetchone()[0].split()[0])",
        "{}[db.execute('select * from people limit 1 offset 4').fetchone()]",
    ],
}  # fmt: skip
LOGGING = [
    "logging.warning('row %s', rows[1])", "logging.error('%a', rows[2])", "warnings.warn(df.tail(3).to_string())",
    "print(df.describe(include='all'), df.iloc[0].tolist(), file=sys.stderr)", "logging.warning(json.dumps(rows[3]))",
    f"print(pl.read_parquet({UNSEEN}), pl.read_parquet({UNSEEN}).row(1), file=sys.stderr)",
    "logging.warning('%r', rows[4]['who'].encode())",
]  # fmt: skip
TESTS = """import csv, pytest
ROWS = list(csv.DictReader(open('people.csv', encoding='utf-8')))
def test_diff():
    assert ROWS[:2] == ROWS[1:3]
@pytest.mark.parametrize('who,pay,born', [(row['who'], int(row['pay']), row['born']) for row in ROWS[:3]])
def test_id(who, pay, born):
    raise ValueError(f'cannot pay {who} {pay} on {born}')
"""


@pytest.fixture
def planted(box, seed):
    """Writes the files, and returns a function that lists the planted values found in a text."""
    rng = random.Random(seed)
    (table, forms), (unseen, more) = people(rng, rng.choice([8, 60])), people(rng, 8)
    table.to_csv(box.folder / "people.csv", index=False)
    save_sqlite(table, box.folder / "people.db")
    unseen.to_parquet(box.folder / "unseen.parquet")

    def found(text):
        # A digest, a signature or a random generator's state can contain any number by coincidence.
        text = re.sub(r"[\w+/=-]{60,}", "", text, flags=re.ASCII).lower()
        return [form for form in (*forms, *more) if form.lower() in text]

    assert found(table.to_string())
    return found


@pytest.fixture
def python(environment):
    return environment("ipykernel", "pandas", "pyarrow", "polars", "duckdb", "pydantic", "pytest")


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_leaks_through_any_library(box, start_kernel, python, planted, seed):
    rng = random.Random(seed)
    last = rng.choice(FAILING[sorted(FAILING)[seed % len(FAILING)]])
    caught = [
        f"try:\n    {each}\nexcept Exception:\n    logging.exception('')" for way in FAILING.values() for each in way
    ]
    kernel = start_kernel(python)
    shown = [kernel.run(cell) for cell in (START, *LOGGING, *caught)]
    assert [output.error for output in shown if output.error] == []
    assert [cell for cell, output in zip((*LOGGING, *caught), shown[1:]) if not planted(output.stderr)] == []
    assert kernel.run(last).error
    card = kernel.run("%reprobox -o bug.tgz")
    assert len(card.html) < 8000
    assert planted(card.html + card.text + outgoing(box)) == []
    # No value ranges are recorded for a very small table, and the overflow needs them to reproduce.
    needs_ranges = last == FAILING["pyarrow"][0] and len(pd.read_csv(box.folder / "people.csv")) < 20
    box.replay_here("inconclusive" if needs_ranges else "reproduced", python=python)
    with GitHub() as tracker:
        flags = ("--comment", "--yes", "--issue", tracker.issue, "--budget", "5s")
        box.run("triage", "bug.tgz", "--python", python, *flags, env=tracker.env)
        assert "Reproduces" in str(tracker.posts)
        assert planted(str(tracker.posts)) == []
    card = kernel.run("%reprobox -o bug.tgz --no-check")
    assert planted(card.html + card.text + outgoing(box)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_leaks_through_pytest(box, python, planted, seed):
    box.write("test_pay.py", TESTS)
    assert planted(run_pytest(box, python, "-vv").stdout)
    bundles = sorted((box.folder / "out").iterdir())
    assert len(bundles) == 2
    for bundle in bundles:
        assert planted(bundle.name + outgoing(box, bundle)) == []
        assert box.replay_here(python=python, bundle=bundle)["match"] == "exact"
