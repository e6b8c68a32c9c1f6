"""Recipes for files and folders. This runs in a throwaway process, so it may import what the code used."""

from __future__ import annotations

import collections
import contextlib
import csv
import datetime
import gzip
import itertools
import json
import os
import re
import sqlite3
import time
from typing import Any, Callable

from .._making._synth import letters
from . import _headers, _profile_arrays
from ._headers import NUMBER as _NUMBER
from ._plain import seconds
from ._profile import Part, Parts, Profiler, scaled, size, summary

_LIMIT = 500_000
_TEXT_BYTES = 32 << 20
_SECONDS = 30
_DATES = [
    day + clock
    for day in ("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%Y-%m")
    for clock in ("", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", " %H:%M", " %H:%M:%S.%f", "T%H:%M:%S.%f")
]
_IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


def describe(job: dict[str, Any]) -> dict[str, Any]:
    """Describe those of a job's paths that have a known format, and write the strings that were seen to a file."""
    files = Files(job["literals"], job["words"], job["made"], job["inside"], job["copies"])
    found = []
    for path in job["paths"]:
        recipe = files.any(path)
        if recipe:
            modules = sorted(files.modules)
            found.append(
                {
                    "path": path,
                    "summary": recipe.pop("summary"),
                    "bytes": size(recipe),
                    "recipe": recipe,
                    "modules": modules,
                }
            )
    files.profiler.write_strings(job["strings"])
    return {"found": found, "headers": sorted(files.profiler.headers)}


class Files:
    def __init__(
        self, literals: list[str], words: list[str], made: list[list[float]], inside: list[str], copies: dict[str, str]
    ) -> None:
        """`made` holds the spans of time in which cells ran, and `inside` the files that the bundle has.

        `copies` has the files that the code wrote over, as they were when it read them.
        """
        self.profiler = Profiler(literals, set(words), _LIMIT)
        self._spelled = {_headers.simplified(each) for each in (*literals, *words)} - {""}
        self.modules: set[str] = set()
        self._words = {word.lower() for literal in literals for word in (literal, *re.findall(r"\w+", literal))}
        self._made, self._inside, self._copies = made, set(inside), copies
        self._deadline = time.monotonic() + _SECONDS
        readers: dict[str, Callable[[str], Part]] = {
            ".csv .tsv .txt .dat .data": self._table,
            ".json .jsonl .ndjson": self._json,
            ".npy .npz": self._numpy,
            ".parquet .pq .feather .arrow": self._arrow,
            ".h5 .hdf5": self._hdf5,
            ".db .sqlite .sqlite3": self._sqlite,
            " ".join(_IMAGES): self._image,
        }
        self._readers = {ending: read for endings, read in readers.items() for ending in endings.split()}

    def any(self, path: str) -> Part | None:
        read = self._folder if os.path.isdir(path) else self._readers.get(_ending(path).lower().replace(".gz", ""))
        if read is not None and time.monotonic() < self._deadline:
            with contextlib.suppress(Exception):  # the file is then left out, and the reporter is told
                return read(self._copies.get(path, path))
        return None

    def _lines(self, path: str) -> tuple[list[str], int, Part]:
        """Return a text file's lines or an even sample of them, their number, and how it was saved."""
        opener: Any = gzip.open if path.endswith(".gz") else open
        step = os.path.getsize(path) * (4 if path.endswith(".gz") else 1) // _TEXT_BYTES + 1
        with opener(path, "rb") as file:
            start = file.read(2)
        encoding = {b"\xef\xbb": "utf-8-sig", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}.get(start, "utf-8")
        lines, total = [], 0
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            for total, line in enumerate(file, 1):
                if total <= 10 or total % step == 0:
                    lines.append(line)
        if any(re.search("[\udc80-\udcff]", line) for line in lines if not line.isascii()):
            encoding = "latin-1"
            lines = [line.encode("utf-8", "surrogateescape").decode(encoding) for line in lines]
        return lines, total, {"encoding": encoding}

    def _table(self, path: str) -> Part:
        lines, total, recipe = self._lines(path)
        head = [line for line in lines[:50] if line.strip() and line[0] != "#"]
        marks = (
            ",\t;|" if ".csv" in path.lower() or all(line.count(",") == head[0].count(",") for line in head) else "\t"
        )
        delimiter = max(marks, key=lambda mark: min((line.count(mark) for line in head[-20:]), default=0))
        if all(delimiter not in line and all(map(_NUMBER.fullmatch, line.split())) for line in head):
            delimiter, lines = " ", [" ".join(line.split()) for line in lines]
        quoting: Any = csv.QUOTE_NONE if ".txt" in path.lower() else csv.QUOTE_MINIMAL
        csv.field_size_limit(1 << 30)
        rows = list(csv.reader(lines, delimiter=delimiter, quoting=quoting))
        total = total if total > len(lines) else len(rows)
        width = collections.Counter(len(row) for row in rows if row).most_common(1)[0][0]
        skipped = next(i for i, row in enumerate(rows) if len(row) >= width and not row[0].startswith("#"))
        recipe.update(format="table", delimiter=delimiter)
        recipe["preamble"] = ["#" if row[:1] and row[0].startswith("#") else "zq" * bool(row) for row in rows[:skipped]]
        blank = sum(not row for row in rows[skipped:])
        rows = [row for row in rows[skipped:] if row]
        recipe["header"] = self._header(rows)
        recipe["rows"] = total - skipped - blank - bool(recipe["header"])
        recipe["odd_widths"] = sorted(collections.Counter(len(row) for row in rows if len(row) != width).items())
        columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), width)
        recipe["columns"] = [scaled(self._cells(column), recipe["rows"]) for column in columns]
        return dict(recipe, summary=f"{recipe['rows']} rows, {width} columns")

    def _header(self, rows: list[list[str]]) -> list[str] | None:
        """Take the header off a table's rows, and return it with made-up cells in place of those that may be data."""
        header = _headers.of_rows(rows, self._spelled)
        if header is None:
            return None
        first = rows.pop(0)
        self.profiler.headers.update(name for name in header if name)
        self.profiler.saw(cell for cell, name in zip(first, header) if name is None)
        made_up = [str(i) if _NUMBER.fullmatch(cell) else f"zqh{letters(i)}" for i, cell in enumerate(first)]
        return [other if name is None else name for name, other in zip(header, made_up)]

    def _cells(self, cells: Any) -> Parts:
        """Describe a column of text by what a reader would make of it."""
        groups = collections.defaultdict(list)
        kinds = {}
        for cell in set(cells):
            number = _NUMBER.fullmatch(cell)
            kinds[cell] = (
                "text" if not number else "int" if not number.lastgroup else "comma" if "," in cell else "float"
            )
        for cell in cells:
            groups[kinds[cell]].append(cell)
        parts = self.profiler.numbers("int", list(map(int, groups["int"])))
        parts += self.profiler.numbers("float", list(map(float, groups["float"])))
        commas = self.profiler.numbers("float", [float(cell.replace(",", ".")) for cell in groups["comma"]])
        return parts + [dict(part, type="comma") for part in commas] + self._dates_or_text(groups["text"])

    def _dates_or_text(self, cells: list[str]) -> Parts:
        distinct = sorted({cell for cell in cells if cell[:1].isdigit()})
        glance = distinct[:: len(distinct) // 20 + 1]
        best = max(_DATES, key=lambda form: len(_times(glance, form))) if glance else ""
        times = _times(distinct, best) if _times(glance, best) else {}
        dates = self.profiler.numbers("datetime", [times[cell] for cell in cells if cell in times])
        rest = self.profiler.text([cell for cell in cells if cell not in times])
        return [dict(part, format=best) for part in dates] + rest

    def _json(self, path: str) -> Part:
        if not re.search(r"\.(jsonl|ndjson)(\.gz)?$", path) and os.path.getsize(path) < _TEXT_BYTES // 4:
            lines, _, recipe = self._lines(path)
            with contextlib.suppress(ValueError):
                parts = self.profiler.parts([json.loads("".join(lines))])
                return dict(recipe, format="json", items=parts, summary="JSON " + summary(parts))
        lines, total, recipe = self._lines(path)
        parts = self.profiler.parts([json.loads(line) for line in lines if line.strip()])
        parts = scaled(parts, total) if total > len(lines) else parts
        return dict(recipe, format="json", items=parts, summary=f"{total} lines of JSON")

    def _numpy(self, path: str) -> Part:
        import numpy as np

        self.modules.add("numpy")
        found = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(found, np.ndarray):
            parts = self.profiler.parts([found])
            return {"format": "npy", "items": parts, "summary": summary(parts)}
        arrays = [[name, self.profiler.parts([found[key]])] for key, name in self._names(found.files).items()]
        return {"format": "npz", "arrays": arrays, "summary": f"{len(arrays)} arrays"}

    def _names(self, names: list[str]) -> dict[str, str]:
        """Map the names inside a file or a folder to those to store: a name that the code lacks may be data."""
        kept = {}
        for i, name in enumerate(sorted(names)):
            ending = self._known_ending(name)
            stem = name[: len(name) - len(ending)]
            numbered = re.fullmatch(r"(\D*)(\d*)", stem.lower())
            counted = numbered and numbered[2] and int(numbered[2]) <= len(names)
            series = counted and numbered and any(numbered[1] in word for word in ("arr_", *self._words))
            kept[name] = name if series or {stem.lower(), name.lower()} & self._words else f"zq{i:03}{ending}"
        self.profiler.saw(name for name in kept if kept[name] != name)
        return kept

    def _known_ending(self, name: str) -> str:
        """What follows a dot may be the rest of a person's name."""
        ending = _ending(name)
        plain = ending.lower().replace(".gz", "")
        return ending if plain in self._readers or plain[1:] in self._words else ""

    def _arrow(self, path: str) -> Part:
        from pyarrow import feather, parquet

        self.modules.add("pyarrow")
        is_parquet = _ending(path).lower() in (".parquet", ".pq")
        if os.path.getsize(path) > 32 * _TEXT_BYTES:
            raise MemoryError(path)
        table = (parquet if is_parquet else feather).read_table(path)
        columns = []
        for field, column in zip(table.schema, table.columns):
            if re.fullmatch(r"u?int\d+|float|double", str(field.type)):
                parts = _profile_arrays.flat(self.profiler, column.drop_null().to_numpy())
            else:
                values = column.drop_null()
                sample = values.take(list(range(0, len(values), len(values) // _LIMIT + 1))) if len(values) else values
                parts = scaled(self.profiler.parts(sample.to_pylist()), len(values))
                if len(sample) < len(values) and "string" in str(field.type):
                    self.profiler.saw(each for each in values.unique().to_pylist() if type(each) is str)
            nulls = [{"type": "none", "count": column.null_count}] if column.null_count else []
            columns.append({"name": field.name, "dtype": _arrow_type(field), "items": parts + nulls})
        self.profiler.headers.update(table.schema.names)
        # pandas' own record says which columns are the index. Its other entries may hold anything.
        pandas = {key: value for key, value in (table.schema.pandas_metadata or {}).items() if "column" in key}
        recipe = {"format": "arrow", "parquet": is_parquet, "columns": columns, "pandas": pandas}
        return dict(recipe, summary=f"{table.num_rows} rows, {len(columns)} columns")

    def _hdf5(self, path: str) -> Part:
        import h5py

        self.modules.add("h5py")
        arrays = []

        def walk(group: Any, place: str) -> None:
            if {"keras_version", "pandas_type", "PYTABLES_FORMAT_VERSION"} & set(group.attrs):
                raise ValueError("its meaning is in its attributes")
            for key, name in self._names(list(group)).items():
                item = group[key]
                if isinstance(item, h5py.Group):
                    walk(item, f"{place}{name}/")
                    continue
                parts = self.profiler.parts([item[:: item.size // (64 * _LIMIT) + 1] if item.shape else item[...]])
                parts[0].update(shapes=[[item.shape, 1]], bytes=3 * int(item.size) * item.dtype.itemsize)
                arrays.append([place + name, parts])

        with h5py.File(path, "r") as file:
            walk(file, "")
            attributes = self.profiler.parts([dict(file.attrs)])
        return {"format": "hdf5", "arrays": arrays, "attributes": attributes, "summary": f"{len(arrays)} datasets"}

    def _sqlite(self, path: str) -> Part:
        from urllib.parse import quote

        tables = []
        with contextlib.closing(sqlite3.connect(f"file:{quote(path)}?mode=ro", uri=True)) as database:
            listed = "select name from sqlite_master where type in ('table', 'view') and name not like 'sqlite_%'"
            for (name,) in database.execute(listed).fetchall():
                table = '"' + name.replace('"', '""') + '"'
                (total,) = database.execute(f"select count(*) from {table}").fetchone()
                rows = list(itertools.islice(database.execute(f"select * from {table}"), 0, None, total // _LIMIT + 1))
                columns = []
                for i, column, declared, *_ in database.execute(f"pragma table_info({table})").fetchall():
                    parts = self._dates_or_text([row[i] for row in rows if type(row[i]) is str])
                    parts += self.profiler.parts([row[i] for row in rows if type(row[i]) is not str])
                    columns.append({"name": column, "dtype": declared, "items": scaled(parts, total)})
                tables.append([name, columns])
                self.profiler.headers.update(column["name"] for column in columns)
        return {"format": "sqlite", "tables": tables, "summary": f"{len(tables)} tables"}

    def _image(self, path: str) -> Part:
        from PIL import Image, UnidentifiedImageError

        self.modules.add("PIL")
        try:
            with Image.open(path) as image:
                recipe = {"format": "image", "codec": image.format, "mode": image.mode, "size": list(image.size)}
                return dict(
                    recipe, bytes=os.path.getsize(path), summary="{1}×{2} {0} image".format(image.mode, *image.size)
                )
        except UnidentifiedImageError:  # one broken file among thousands is a common bug
            return {"format": "broken", "empty": not os.path.getsize(path), "summary": "unreadable image"}

    def _folder(self, path: str) -> Part:
        entries = [entry for entry in os.scandir(path) if self._is_input(entry)]
        names = self._names([entry.name for entry in entries])
        recipe: Part = {"format": "folder", "named": [], "groups": []}
        groups = collections.defaultdict(list)
        files = 0
        for entry in sorted(entries, key=lambda entry: entry.name):
            if entry.is_dir() or (names[entry.name] == entry.name and len(entries) <= 200):
                inner = self.any(entry.path)
                if inner:
                    files += inner.get("files", 1)
                    recipe["named"].append([names[entry.name], _plain(inner)])
            else:
                groups[_ending(entry.name)].append(entry)
        for ending, group in groups.items():
            # Every image's header is read. Of other files, the first few speak for the rest.
            seen = filter(None, (self.any(entry.path) for entry in group[: None if ending.lower() in _IMAGES else 8]))
            kinds = collections.Counter(json.dumps(_plain(each, "bytes")) for each in seen)
            parts = [{"type": "constant", "count": n, "value": json.loads(text)} for text, n in kinds.items()]
            if parts:
                listed = [entry.name for entry in group]
                spelled = all(names[name] == name for name in listed)
                called = [{"type": "constant", "count": 1, "value": name} for name in listed] if spelled else None
                room = len(group) * group[0].stat().st_size
                files += len(group)
                group_recipe = {"names": called or self.profiler.text(listed), "ending": ending, "bytes": room}
                recipe["groups"].append(dict(group_recipe, files=scaled(parts, len(group))))
        return dict(recipe, files=files, summary=f"folder of {files} files")

    def _is_input(self, entry: os.DirEntry[str]) -> bool:
        if entry.name.startswith((".", "__")) or entry.path in self._inside or not os.path.exists(entry.path):
            return False
        if entry.is_dir():
            return not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")) and entry.path.count(os.sep) < 30
        return entry.path in self._copies or not any(start <= entry.stat().st_mtime <= end for start, end in self._made)


def _ending(name: str) -> str:
    found = re.search(r"\.[A-Za-z][A-Za-z0-9]{0,6}(\.gz)?$", name)
    return found[0] if found else ""


def _arrow_type(field: Any) -> str:
    """A struct's fields are keys, which may be data."""
    return "struct<>" if "struct<" in str(field.type) else str(field.type)


def _plain(recipe: Part, *more: str) -> Part:
    return {key: value for key, value in recipe.items() if key not in ("summary", *more)}


def _times(cells: list[str], form: str) -> dict[str, int]:
    times = {}
    for cell in cells:
        with contextlib.suppress(ValueError):
            times[cell] = seconds(datetime.datetime.strptime(cell, form))
    return times
