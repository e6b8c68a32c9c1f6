"""Recipes for files and folders. This runs in a throwaway process, so it may import what the code used."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import json
import os
import re
import sqlite3
import time
from typing import Any, Callable

from .._synthetic._synth import letters
from . import _headers, _profile_arrow, _profile_constraints, _profile_keras, _profile_models, _profile_torch
from ._profile import Profiler, size, summary
from ._profile_base import Part, scaled
from ._profile_text import TEXT_BYTES, Texts
from ._settings import Settings

_LIMIT = 500_000
_SECONDS = 30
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
    files.profiler.ranges.settle(everything=True)
    files.profiler.write_strings(job["strings"])
    return {"found": found, "headers": sorted(files.profiler.headers)}


class Files:
    def __init__(
        self, literals: list[str], words: list[str], made: list[list[float]], inside: list[str], copies: dict[str, str]
    ) -> None:
        """`made` has the time spans in which cells ran, and `inside` the files that the bundle includes.

        `copies` maps each file that the code overwrote to a copy from the time when the code read it.
        """
        self.profiler = Profiler(literals, set(words), _LIMIT)
        self.profiler.ranges.limits.add_from_code(" ".join((*words, *literals)))
        self._texts = Texts(self.profiler, words)
        self._settings = Settings(self.profiler)
        self.modules: set[str] = set()
        self._words = {word.lower() for literal in literals for word in (literal, *re.findall(r"\w+", literal))}
        self._words.update(part.lower() for literal in literals for part in re.split(r"[/\\]", literal) if part)
        self._made, self._inside, self._copies = made, set(inside), copies
        self._deadline = time.monotonic() + _SECONDS
        readers: dict[str, Callable[[str], Part]] = {
            ".csv .tsv .txt .dat .data": self._texts.table,
            ".json .jsonl .ndjson": self._json,
            ".npy .npz": self._numpy,
            ".parquet .pq .feather .arrow": self._arrow,
            ".h5 .hdf5": self._hdf5,
            ".keras": self._keras,
            ".safetensors": lambda path: _profile_models.safetensors(path, self.profiler),
            ".pt .pth .ckpt .bin .tar": lambda path: _profile_torch.checkpoint(path, self.profiler),
            ".db .sqlite .sqlite3": self._sqlite,
            " ".join(_IMAGES): self._image,
        }
        self._readers = {ending: read for endings, read in readers.items() for ending in endings.split()}

    def any(self, path: str) -> Part | None:
        """Describe a file or a folder. A path that ends in a separator is a folder that only needs to exist."""
        if path.endswith(os.sep):
            return {"format": "folder", "named": [], "groups": [], "summary": "folder that the code works in"}
        read = self._folder if os.path.isdir(path) else self._readers.get(_ending(path).lower().replace(".gz", ""))
        if read is not None and time.monotonic() < self._deadline:
            # After an error the file is left out, and the reporter is told.
            with contextlib.suppress(Exception), self.profiler.constraining():
                recipe = read(self._copies.get(path, path))
                self.profiler.ranges.note_lengths(recipe)
                return recipe
        return None

    def _json(self, path: str) -> Part:
        if os.path.basename(path) == "tokenizer.json":
            with contextlib.suppress(KeyError, TypeError):  # Keras uses the same file name for a different format
                return dict(
                    _profile_models.tokenizer(path, self._settings), summary="tokenizer, with a made-up vocabulary"
                )
        if not re.search(r"\.(jsonl|ndjson)(\.gz)?$", path) and os.path.getsize(path) < TEXT_BYTES // 4:
            lines, _, recipe = self._texts.lines(path)
            with contextlib.suppress(ValueError):
                parts = self.profiler.parts([json.loads("".join(lines))])
                return dict(recipe, format="json", items=parts, summary="JSON " + summary(parts))
        lines, total, recipe = self._texts.lines(path)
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
        """Map the names in a file or a folder to the names to store. A name that is not in the code may be data."""
        kept = {}
        for i, name in enumerate(sorted(names)):
            ending = self._known_ending(name)
            stem = name[: len(name) - len(ending)]
            numbered = re.fullmatch(r"(\D*)(\d*)", stem.lower())
            counted = numbered and numbered[2] and int(numbered[2]) <= len(names)
            series = counted and numbered and any(numbered[1] in word for word in ("arr_", *self._words))
            kept[name] = name if series or {stem.lower(), name.lower()} & self._words else f"zq{i:03}{ending}"
        self.profiler.note_strings(name for name in kept if kept[name] != name)
        return kept

    def _known_ending(self, name: str) -> str:
        """Return a file's extension if it is a known one. Other text after a dot may be part of a person's name."""
        ending = _ending(name)
        plain = ending.lower().replace(".gz", "")
        return ending if plain in self._readers or plain[1:] in self._words else ""

    def _arrow(self, path: str) -> Part:
        self.modules.add("pyarrow")
        if os.path.getsize(path) > 32 * TEXT_BYTES:
            raise MemoryError(path)
        return _profile_arrow.table(path, _ending(path).lower() in (".parquet", ".pq"), self.profiler)

    def _keras(self, path: str) -> Part:
        self.modules.add("h5py")
        return _profile_keras.archive(path, self._settings)

    def _hdf5(self, path: str) -> Part:
        import h5py

        self.modules.add("h5py")
        if _profile_keras.holds_weights(path):
            return _profile_keras.weights(path, self._settings)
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
        per_table: list[Part] = []
        with contextlib.closing(sqlite3.connect(f"file:{quote(path)}?mode=ro", uri=True)) as database:
            listed = "select name from sqlite_master where type in ('table', 'view') and name not like 'sqlite_%'"
            for (name,) in database.execute(listed).fetchall():
                table = '"' + name.replace('"', '""') + '"'
                (total,) = database.execute(f"select count(*) from {table}").fetchone()
                rows = list(itertools.islice(database.execute(f"select * from {table}"), 0, None, total // _LIMIT + 1))
                columns = []
                for i, column, declared, *_ in database.execute(f"pragma table_info({table})").fetchall():
                    parts = self.profiler.dates_or_text([row[i] for row in rows if type(row[i]) is str])
                    parts += self.profiler.parts([row[i] for row in rows if type(row[i]) is not str])
                    is_data = _headers.may_be_value(column) and column.lower() not in self._words
                    stored = f"zqh{letters(i)}" if is_data else column
                    columns.append({"name": stored, "dtype": declared, "items": scaled(parts, total)})
                tables.append([name, columns])
                names, items = [each["name"] for each in columns], [each["items"] for each in columns]
                self.profiler.headers.update(names)
                per_table.append({})
                cells = list(zip(*rows))
                self.profiler.constrain(
                    per_table[-1], functools.partial(_profile_constraints.in_memory, names, items, total, cells)
                )
        return {"format": "sqlite", "tables": tables, "per_table": per_table, "summary": f"{len(tables)} tables"}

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
        recipe: Part = {"format": "folder", "named": [], "groups": []}
        if _profile_models.is_folder(path):
            recipe["named"] = list(_profile_models.folder(path, self._settings, self.any))
            return dict(recipe, files=len(recipe["named"]), summary="model, with its settings and made-up weights")
        names = self._names([entry.name for entry in entries])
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
            # Read the header of every image. For other files, the first few represent the rest.
            seen = filter(None, (self.any(entry.path) for entry in group[: None if ending.lower() in _IMAGES else 8]))
            kinds = collections.Counter(json.dumps(_plain(each, "bytes")) for each in seen)
            parts = [{"type": "constant", "count": n, "value": json.loads(text)} for text, n in kinds.items()]
            if parts:
                listed = [entry.name for entry in group]
                in_code = all(names[name] == name for name in listed)
                called = [{"type": "constant", "count": 1, "value": name} for name in listed] if in_code else None
                total_bytes = len(group) * group[0].stat().st_size
                files += len(group)
                group_recipe = {"names": called or self.profiler.text(listed), "ending": ending, "bytes": total_bytes}
                recipe["groups"].append(dict(group_recipe, files=scaled(parts, len(group))))
        return dict(recipe, files=files, summary=f"folder of {files} file" + "s" * (files != 1))

    def _is_input(self, entry: os.DirEntry[str]) -> bool:
        if entry.name.startswith(("models--", "datasets--")):  # a replay fetches these
            return False
        if entry.name.startswith((".", "__")) or entry.path in self._inside or not os.path.exists(entry.path):
            return False
        if entry.is_dir():
            return not os.path.exists(os.path.join(entry.path, "pyvenv.cfg")) and entry.path.count(os.sep) < 30
        return entry.path in self._copies or not any(start <= entry.stat().st_mtime <= end for start, end in self._made)


def _ending(name: str) -> str:
    found = re.search(r"\.([A-Za-z][A-Za-z0-9]{0,6}|safetensors)(\.gz)?$", name)
    return found[0] if found else ""


def _plain(recipe: Part, *more: str) -> Part:
    return {key: value for key, value in recipe.items() if key not in ("summary", *more)}
