import collections
import time

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from reprobox._describing._shapes import describe_all


def describe(value, words=()):
    (shape,) = describe_all({"x": value}, ["x"], words)
    del shape["name"]
    return shape


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.zeros((2, 3), "float32"), {"type": "numpy.ndarray", "shape": [2, 3], "dtype": "float32"}),
        (np.int8(1), {"type": "numpy.int8", "shape": [], "dtype": "int8"}),
        (np.ma.zeros(2), {"type": "numpy.MaskedArray", "shape": [2], "dtype": "float64"}),
        (pd.Series([1, 2], dtype="category"), {"type": "pandas.Series", "shape": [2], "dtype": "category"}),
        (scipy.sparse.csr_matrix((4, 5)), {"type": "scipy.csr_matrix", "shape": [4, 5], "dtype": "float64"}),
        ("a secret", {"type": "str", "shape": [8]}),
        ([1, 2, 3], {"type": "list", "shape": [3]}),
        (3.5, {"type": "float"}),
    ],
)
def test_shapes(value, expected):
    assert describe(value) == expected


def test_a_table_has_its_columns():
    shape = describe(pd.DataFrame({"a": [1], 2: [0.5]}))
    assert (shape["shape"], shape["dtype"]) == ([1, 2], "mixed")
    assert shape["columns"] == [{"name": "a", "dtype": "int64"}, {"name": "2", "dtype": "float64"}]


def test_containers_keep_only_the_keys_that_the_code_names():
    batch = collections.UserDict({"image": (np.zeros(2), np.zeros(3)), "patient Ada": np.zeros(1)})
    items = describe(batch, words={"image"})["items"]
    assert [item["name"] for item in items] == ["image", "1"]
    assert [item["shape"] for item in items[0]["items"]] == [[2], [3]]


def test_a_container_that_contains_itself():
    loop = [np.zeros(1)]
    loop.append(loop)
    assert describe(loop)["items"][1]["shape"] == [2]


def test_the_users_code_is_never_run():
    calls = []

    def spy(self, *args):
        calls.append(args)
        time.sleep(1)
        raise RuntimeError

    methods = dict.fromkeys(["__repr__", "__len__", "__iter__", "__getattr__", "items"], spy)
    methods.update(dict.fromkeys(["shape", "dtype", "__class__"], property(spy)))
    assert describe(type("Hostile", (), methods)()).keys() == {"type"}
    assert describe(type("Rows", (list,), methods)([1]))["shape"] == [1]
    assert describe(np.zeros(4).view(type("Array", (np.ndarray,), methods)))["shape"] == [4]
    assert calls == []
    items = iter([1, 2])
    describe(items)
    assert list(items) == [1, 2]
