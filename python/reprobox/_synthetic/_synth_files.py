"""Write seeded synthetic files from the recipes of _describing/_profile_files.py.

As in _synth.py, each function must be self-contained.
"""

from __future__ import annotations

from typing import Any

from ._synth import make, table_columns
from ._synth_models import (  # noqa: F401 (synthetic_file finds them by their names)
    write_layers,
    write_safetensors,
    write_settings,
    write_tokenizer,
    write_torch,
    write_vocabulary,
)


def synthetic_file(path: str, recipe: Any, seed: int = 0) -> None:
    """Write a synthetic file or folder, unless the real file exists."""
    import os
    import random

    if not os.path.isfile(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        globals()["write_" + recipe["format"]](path, recipe, random.Random(seed))


def write_folder(path: str, recipe: Any, rng: Any) -> None:
    import os

    os.makedirs(path, exist_ok=True)
    for name, inner in recipe["named"]:
        synthetic_file(os.path.join(path, name), inner, rng.randrange(1 << 32))
    for group in recipe["groups"]:
        for name, inner in zip(make(group["names"], rng), make(group["files"], rng)):
            whole = name if name.endswith(group["ending"]) else name + group["ending"]
            synthetic_file(os.path.join(path, whole), inner, rng.randrange(1 << 32))


def write_zip(path: str, recipe: Any, rng: Any) -> None:
    import os
    import tempfile
    import zipfile

    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path, "w") as archive:
        for name, inner in recipe["named"]:
            synthetic_file(os.path.join(folder, name), inner, rng.randrange(1 << 32))
            archive.write(os.path.join(folder, name), name)


def open_text(path: str, recipe: Any) -> Any:
    import gzip

    opener: Any = gzip.open if path.endswith(".gz") else open
    return opener(path, "wt", encoding=recipe["encoding"], newline=recipe.get("newline", ""))


def write_table(path: str, recipe: Any, rng: Any) -> None:
    import csv

    columns = table_columns(recipe, recipe["columns"], rng, lambda _, parts: make(parts, rng, recipe["rows"]))
    rows = [list(row) for row in zip(*columns)]
    if rows and not recipe["encoding"].startswith("utf"):  # add a letter that is invalid as UTF-8
        at = next((i for i, cell in enumerate(rows[-1]) if str(cell).startswith("zq")), None)
        if at is not None:
            rows[-1][at] += "\xe9яαאآกア中한".encode(recipe["encoding"], "ignore").decode(recipe["encoding"])[:1]
    for row, width in zip(reversed(rows), (width for width, count in recipe["odd_widths"] for _ in range(count))):
        row[:] = (row + ["0"] * width)[:width]
    with open_text(path, recipe) as file:
        file.writelines(line + "\n" for line in recipe["preamble"])
        writer = csv.writer(file, delimiter=recipe["delimiter"], lineterminator="\n")
        writer.writerows([recipe["header"], *rows] if recipe["header"] else rows)


def write_json(path: str, recipe: Any, rng: Any) -> None:
    import json

    with open_text(path, recipe) as file:
        file.writelines(json.dumps(value) + "\n" for value in make(recipe["items"], rng))


def write_npy(path: str, recipe: Any, rng: Any) -> None:
    import numpy

    numpy.save(path, make(recipe["items"], rng)[0], allow_pickle=False)


def write_npz(path: str, recipe: Any, rng: Any) -> None:
    import numpy

    numpy.savez(path, **{name: make(parts, rng)[0] for name, parts in recipe["arrays"]})


def write_hdf5(path: str, recipe: Any, rng: Any) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        for name, parts in recipe["arrays"]:
            file[name] = make(parts, rng)[0]
        file.attrs.update({name: v for name, v in make(recipe["attributes"], rng)[0].items() if v is not None})


def write_arrow(path: str, recipe: Any, rng: Any) -> None:
    import json
    import re

    import pyarrow
    from pyarrow import feather, parquet

    arrays = []
    cells = table_columns(recipe, [each["items"] for each in recipe["columns"]], rng, lambda _, parts: make(parts, rng))
    for column, values in zip(recipe["columns"], cells):
        array, dtype = pyarrow.array(values), column["dtype"]
        zoned, listed = re.fullmatch(r"timestamp\[(\w+), tz=(.*)\]", dtype), re.fullmatch(r"list<\w+: (\w+)>", dtype)
        if dtype.startswith("dictionary"):
            array = array.dictionary_encode()
        elif zoned:
            array = array.cast(pyarrow.timestamp(*zoned.groups()))
        elif listed:
            array = array.cast(pyarrow.list_(pyarrow.type_for_alias(listed[1])))
        elif re.fullmatch(r"\w+(\[\w+\])?", dtype):
            array = array.cast(pyarrow.type_for_alias(dtype), safe=False)
        arrays.append(array)
    metadata = {"pandas": json.dumps(recipe["pandas"])} if recipe["pandas"] else None
    table = pyarrow.table(arrays, names=[column["name"] for column in recipe["columns"]], metadata=metadata)
    (parquet.write_table if recipe["parquet"] else feather.write_feather)(table, path)


def write_sqlite(path: str, recipe: Any, rng: Any) -> None:
    import sqlite3

    def quoted(name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    database = sqlite3.connect(path)
    for (name, columns), table in zip(recipe["tables"], recipe.get("per_table") or [{}] * len(recipe["tables"])):
        declared = ", ".join(f"{quoted(column['name'])} {column['dtype']}" for column in columns)
        database.execute(f"create table {quoted(name)} ({declared})")
        rows = zip(*table_columns(table, [each["items"] for each in columns], rng, lambda _, parts: make(parts, rng)))
        database.executemany(f"insert into {quoted(name)} values ({', '.join('?' * len(columns))})", rows)
    database.commit()
    database.close()


def write_image(path: str, recipe: Any, rng: Any) -> None:
    from PIL import Image

    noise = Image.frombytes("RGB", (4, 4), bytes([0, 0, 0, 255, 255, 255, *(rng.randrange(256) for _ in range(42))]))
    image = noise.resize(recipe["size"], 0)
    image = image.convert("I") if recipe["mode"].startswith("I") else image
    image.convert(recipe["mode"]).save(path, recipe["codec"].replace("MPO", "JPEG"))


def write_broken(path: str, recipe: Any, _rng: Any) -> None:
    with open(path, "wb") as file:
        file.write(b"" if recipe["empty"] else b"not an image")
