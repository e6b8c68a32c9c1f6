"""Marked values in data of many shapes come out only where capture says so.

REPROBOX_SEEDS is how many random notebooks to try.
"""

import json
import os
import random
import sqlite3
import string

import numpy as np
import pandas as pd
import pytest

from support import every_byte

EXPORTS = ("markdown", "html", "script", "ipynb", "pytest")


class Marks:
    """Makes values that each hold a word which nothing else does."""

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
SAID = [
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

    def said():
        return f"(lambda T: {rng.choice(SAID)})(pd.concat([{rng.choice(tables)}] * 4))"

    cells += [f"logging.warning('odd rows: %s', {said()})", f"print({said()}, file=sys.stderr)"] * rng.randrange(2)
    return [*cells, rng.choice([f"raise ValueError({said()})", f"{tables[0]}['absent']"])]


@pytest.mark.parametrize("seed", range(int(os.environ.get("REPROBOX_SEEDS", "4"))))
def test_no_marked_value_comes_out_unannounced(box, seed):
    rng = random.Random(seed)
    marks = Marks(rng)
    cells = notebook(rng, marks, box.folder)

    def found(text, words=marks.words):
        text = text.lower()
        return [word for word in words if word[:7] in text]

    bundle = box.capture(*cells, flags=["--no-check", "--mask-data"])
    assert bundle["failure"]["cell"] == len(cells), bundle["failure"]["message"]
    exports = "".join(box.run("export", "bug.tgz", "--format", form).stdout for form in EXPORTS)
    content = every_byte(box.folder / "bug.tgz").decode("utf-8", "replace") + exports
    assert found(content, [*marks.words, *(word[::-1] for word in marks.words)]) == []

    bundle = box.capture(*cells, flags=["--no-check"])
    announced = "".join(note["text"] for note in bundle.get("notes", ()) if note["kind"] == "quotes-data")
    bundle["logs"] = [log for log in bundle["logs"] if log["name"] not in announced]
    if "message" in announced:
        del bundle["failure"]["message"]
    assert found(json.dumps(bundle)) == []
