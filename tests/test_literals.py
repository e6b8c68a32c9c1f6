"""Rendering data as Python literals, and converting scripts to tests."""

import datetime

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from reprobox._shrinking import _as_test, _call
from reprobox._shrinking._arrays import Renderer
from reprobox._shrinking._literals import STYLES
from reprobox._shrinking._origins import Operation, Origins

ROWS = 50
VALUES = {
    "floats with a NaN": np.where(np.arange(ROWS) == 31, np.nan, np.linspace(100, 200, ROWS)).astype("float32"),
    "labels": np.arange(ROWS) % 3,
    "matrix": np.arange(ROWS * 3, dtype="uint8").reshape(ROWS, 3),
    "words": np.array(["oak", "ash"] * 25),
    "sparse": scipy.sparse.csr_matrix(np.eye(4)),
    "dated series": pd.Series(range(ROWS), index=pd.date_range("2021-03-01", periods=ROWS, tz="UTC")),
    "nullable": pd.Series([1, None] * 25, dtype="Int64"),
    "categories": pd.Series(["x", "y"] * 25, dtype="category"),
    "frame": pd.DataFrame({"n": range(ROWS), "name": [None, "oak"] * 25, "day": pd.date_range("2021", periods=ROWS)}),
    "two levels": pd.Series([1.5, 2.5], index=pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["k", "n"])),
    "plain": {"when": datetime.date(2021, 3, 1), "sizes": (3,), "quote": 'a "b"\n\\', "many": list(range(ROWS))},
}


def rebuilt(value, style):
    renderer, names = Renderer(style, ""), {}
    text = renderer.render(value)
    exec("\n".join(renderer.imports), names)
    return eval(text, names)


def kinds(value):
    dtypes = value.dtypes if isinstance(value, pd.DataFrame) else [getattr(value, "dtype", np.dtype(object))]
    has_missing = bool(np.any(pd.isna(value))) if not scipy.sparse.issparse(value) else False
    return type(value), [dtype.kind for dtype in dtypes], has_missing


@pytest.mark.parametrize("name", VALUES)
def test_every_style_keeps_the_types_and_the_missing_values(name):
    value = VALUES[name]
    for style in STYLES:
        made = rebuilt(value, style)
        assert kinds(made) == kinds(value), style
        if hasattr(value, "shape"):
            assert made.shape[0] == min(value.shape[0], style.rows or ROWS), style


@pytest.mark.parametrize("name", ["floats with a NaN", "matrix", "words", "plain"])
def test_the_last_style_keeps_the_values(name):
    np.testing.assert_equal(rebuilt(VALUES[name], STYLES[-1]), VALUES[name])


def test_a_large_array_is_one_seeded_line():
    array = np.random.default_rng(1).random((1000, 64))
    assert Renderer(STYLES[2], "").render(array) == "np.random.default_rng(0).random((1000, 64))"


def test_an_import_that_fails_stays_in_the_test():
    test = _as_test.convert("import os\nfrom lib import gone\n", "from lib import gone")
    assert test == {"imports": "", "body": "    from lib import gone  # noqa: F401\n"}


def test_a_string_keeps_its_lines_in_a_test():
    assert _as_test.convert('print("""a\n  b""")\n', "")["body"] == '    print("""a\n  b""")\n'


def test_a_fallback_script_computes_a_number_with_the_original_library_call(tmp_path):
    """On another release np.std may return an array, in which case the call passes."""
    origins, values = Origins(str(tmp_path)), np.array([1.0, 2.0])
    spread = np.std(values)
    origins.note(Operation("method", np, "std", (values,), {}), "first site", spread)
    (suggestion,) = _call.suggestions(Operation("method", np, "sort", (spread,), {}), origins, "", {})
    last_lines = [variant["code"].splitlines()[-1] for variant in suggestion["variants"]]
    assert last_lines == ["np.sort(np.float64(0.5))", "np.sort(np.std(np.array([1.0, 2.0])))"]
