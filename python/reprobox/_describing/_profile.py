"""Describe data with recipes for similar synthetic data. docs/format.md defines them, and _synthetic follows them.

A recipe holds counts, shapes, field names and rounded ranges. It holds a value only if the value also appears in the
code. Column names are recorded unchanged: capture/columns.go decides which of them a bundle may hold.
"""

from __future__ import annotations

import collections
import contextlib
import math
import os
import random
import re
from typing import Any, Iterator, Sequence

from .._synthetic import _synth
from . import _dates, _headers, _plain, _profile_arrays, _profile_constraints
from ._plain import spread
from ._profile_base import BaseProfiler, Part, Parts, Table, scaled
from ._ranges import MIN_FOR_RANGE

# File readers give these strings a special meaning, so they are syntax rather than data.
_MARKERS = frozenset("|#n/a|-|-inf|.|<na>|?|false|inf|n/a|na|nan|nat|none|null|true".split("|"))
_EXTENSION = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp|np[yz]|csv|txt|json|parquet|wav|h5|pt)$", re.IGNORECASE)
_MAX_DEPTH = 12
_MAX_FIELDS = 200
_MAX_PLACES = 64


class Profiler(BaseProfiler):
    """Describes all the inputs of one piece of code together, so that joins between them still match."""

    @contextlib.contextmanager
    def constraining(self) -> Iterator[None]:
        """On exit, give the tables that were described in the block their final ranges and constraints.

        By then their counts are scaled to the whole table, and a quick description has spent its time on columns first.
        """
        outer, self._tables = self._tables, []
        try:
            yield
            self.ranges.settle()
            for recipe, table in self._tables:
                with contextlib.suppress(Exception):  # the columns are then independent
                    self.check_time()
                    _profile_constraints.add(recipe, self, table())
        finally:
            self._tables = outer

    def parts(self, values: Sequence[Any]) -> Parts:
        self.check_time()
        by_type = collections.defaultdict(list)
        for value in values if len(values) <= self.limit else map(values.__getitem__, spread(len(values), self.limit)):
            by_type[type(value)].append(value)
        groups: dict[tuple[str, str], list[Any]] = collections.defaultdict(list)
        for kind, group in by_type.items():
            name = _plain.kind_of(kind) if len(self._above) < _MAX_DEPTH else "opaque"
            has_class = name == "record" or (name in ("dict", "tuple") and kind not in (dict, tuple))
            groups[name, f"{kind.__module__}:{kind.__qualname__}" if has_class else ""] += group
        parts = []
        for (name, class_name), group in groups.items():
            self._above.append(name)
            try:
                parts += [self._records(name, class_name, group)] if class_name else self._group(name, group)
            finally:
                self._above.pop()
        return scaled(parts, len(values))

    def _group(self, kind: str, values: list[Any]) -> Parts:
        if kind in ("none", "na", "nat", "opaque"):
            return [{"type": kind, "count": len(values)}]
        if kind in ("bool", "int", "float", "decimal"):
            return self.numbers(kind, _plain.numbers(values, "__int__" if kind in ("bool", "int") else "__float__"))
        if kind in ("datetime", "date", "timedelta"):
            return self.numbers(kind, [_plain.seconds(value) for value in values])
        if kind == "text":
            return self._strings(self._texts(values))
        if kind == "bytes":
            return [dict(part, type="bytes", text=part) for part in self.text(self._texts(values))]
        if kind in ("list", "tuple", "set"):
            return [self._lists(kind, values)]
        if kind == "dict":
            return [self._dicts(values)]
        return _profile_arrays.describe(self, kind, [_plain.as_library_class(value) for value in values])

    def _texts(self, values: list[Any]) -> list[str]:
        """The cost grows with the length of the text, so a quick description reads fewer long strings."""
        texts, remaining = [], 200 * self.limit if self.is_quick else math.inf
        for value in values:
            texts.append(_plain.text(value))
            remaining -= len(texts[-1])
            if remaining < 0:
                break
        return texts

    def _strings(self, values: list[str]) -> Parts:
        """Describe strings as dates if they look like dates, unless one is in the code or parsing is too slow."""
        distinct = set(values)
        dates = set(filter(_dates.may_be_date, distinct)) if len(values) > 1 and self.has_time(0.05) else set()
        if len(dates) * 2 > len(distinct) and not dates & self.literals and self.has_time(0.05 + len(dates) * 5e-5):
            self.note_strings(dates)
            return self.dates_or_text(values)
        return self.text(values)

    def dates_or_text(self, cells: list[str]) -> Parts:
        form, times = _dates.parse(cells)
        dates = self.numbers("datetime", [times[cell] for cell in cells if cell in times], format=form)
        return dates + self.text([cell for cell in cells if cell not in times])

    def text(self, values: Sequence[str]) -> Parts:
        counts = collections.Counter(values)
        constants = [value for value in counts if value in self.literals or value.strip().lower() in _MARKERS]
        parts: Parts = [{"type": "constant", "count": counts.pop(value), "value": value} for value in constants]
        if not counts:
            return parts
        self.note_strings(counts)
        part: Part = {"type": "text", "count": sum(counts.values()), "distinct": len(counts)}
        part["rarest"] = min(counts.values())
        start = os.path.commonprefix(list(counts))  # noqa: RUF071 (these are texts, not paths)
        while len(start) > 1 and not (start[-1] in "/_-" and any(start in literal for literal in self.literals)):
            start = start[:-1]
        ending = _EXTENSION.search(next(iter(counts)))
        prefix = start if len(start) > 1 else ""
        suffix = ending[0] if ending and all(value.endswith(ending[0]) for value in counts) else ""
        stems = {value[len(prefix) : len(value) - len(suffix)] for value in counts}
        other, shared = self._keys.closest(part, "text", stems)
        if shared:
            part.update(style=other["style"], first=other["first"] + other["distinct"] - shared)
        else:
            lengths, spaces = list(map(len, stems)), [stem.count(" ") for stem in stems]
            self.pools += 1
            style = {"pool": self.pools, "length": [min(lengths), max(lengths)], "spaces": [min(spaces), max(spaces)]}
            part.update(style=style, first=0)
        part.update({name: value for name, value in (("prefix", prefix), ("suffix", suffix)) if value})
        return [*parts, part]

    def _items(self, kind: str, values: list[Any]) -> tuple[list[int], list[list[Any]]]:
        """Return the containers' lengths, and a sample of each one's items in proportion to its length."""
        lengths = [_plain.length(kind, value) for value in values]
        share = self.limit / max(1, sum(lengths))
        least = _MAX_FIELDS if kind == "dict" else _MAX_PLACES
        taken = []
        for value, length in zip(values, lengths):
            self.check_time()
            taken.append(_plain.items(kind, value, length if length <= least else math.ceil(length * share)))
        return lengths, taken

    def _lists(self, kind: str, values: list[Any]) -> Part:
        lengths, taken = self._items(kind, values)
        counted = collections.Counter(lengths)
        part: Part = {"type": kind, "count": len(values)}
        # Each position in a tuple, or in a table's rows, has its own meaning.
        if len(counted) == 1 and lengths[0] <= _MAX_PLACES and (kind == "tuple" or len(values) >= MIN_FOR_RANGE):
            columns = list(zip(*taken))
            part["places"] = places = [self.parts(column) for column in columns]
            if len(values) > 1:
                names = [None] * len(places)
                self.constrain(part, lambda: _profile_constraints.in_memory(names, places, part["count"], columns))
            return part
        items = scaled(self.parts([item for each in taken for item in each]), sum(lengths))
        return dict(part, lengths=sorted(counted.items()), items=items)

    def _records(self, kind: str, class_name: str, values: list[Any]) -> Part:
        """Describe containers that have their own class. Attribute names are code, not data."""
        part: Part = {"type": "record", "count": len(values), "class": class_name, "base": kind}
        if kind == "tuple":
            names = next((vars(base)["_fields"] for base in type(values[0]).__mro__ if "_fields" in vars(base)), ())
            return dict(part, names=list(names), of=self._lists(kind, values))
        if kind == "dict":
            return dict(part, of=self._dicts(values, are_attributes=class_name.endswith(":Bunch")))
        return dict(part, of=self._dicts([_plain.fields(value) for value in values], are_attributes=True))

    def _dicts(self, values: list[Any], are_attributes: bool = False) -> Part:
        lengths, taken = self._items("dict", values)
        records = [{key: item for key, item in pairs if type(key) is str} for pairs in taken]
        are_tensors = all(_plain.kind_of(type(item)) == "array" for item in records[0].values())
        if are_attributes or (len(records) == 1 and are_tensors and _headers.of_parameters(list(records[0]))):
            names = {key: key for record in records for key in record}
        else:
            names = self._field_names(records)
        part: Part = {"type": "dict", "count": len(values)}
        part["fields"] = [
            [name, self.parts([record[key] for record in records if key in record])] for key, name in names.items()
        ]
        if len(records) > 1:
            self.constrain(part, lambda: _table_of_records(part, list(names), records))
        rest = [[pair for pair in pairs if type(pair[0]) is not str or pair[0] not in names] for pairs in taken]
        pairs = [pair for each in rest for pair in each]
        if pairs:
            lengths = [length - len(all_) + len(others) for length, all_, others in zip(lengths, taken, rest)]
            part["lengths"] = sorted(collections.Counter(lengths).items())
            part["keys"] = scaled(self.parts([key for key, _ in pairs]), sum(lengths))
            part["items"] = scaled(self.parts([item for _, item in pairs]), sum(lengths))
        return part

    def _field_names(self, records: list[dict[str, Any]]) -> dict[str, str]:
        """Map the keys that are field names to the names to store. A key that may be data gets a made-up name."""
        uses = collections.Counter(key for record in records for key in record)
        often = max(3, len(records) / 2) if len(uses) <= _MAX_FIELDS else math.inf
        is_small = len(uses) <= _MAX_FIELDS  # a vocabulary has every word of the code among its keys
        names = {key: key for key in uses if key in self.literals or (is_small and key in self.words)}
        shared = [key for key, count in uses.items() if count >= often and key not in names]
        if not shared:
            return names
        kinds = [_plain.kind_of(type(item)) for item in records[0].values()]
        if self._above[:-1] in ([], ["list"]) and _headers.of_records(shared, kinds):
            self.headers.update(shared)
            names.update(zip(shared, shared))
        else:
            made_up = dict.fromkeys(_synth.make(self.text(shared), random.Random(0)))
            names.update(zip(shared, sorted(made_up)))
        return {key: names[key] for key in uses if key in names}


def _table_of_records(part: Part, keys: list[str], records: list[dict[str, Any]]) -> Table:
    def cells(at: int, rows: Sequence[int]) -> list[Any]:
        return [records[row].get(keys[at]) for row in rows]

    return Table(keys, [parts for _, parts in part["fields"]], part["count"], len(records), cells)


def summary(parts: Parts) -> str:
    """Summarize a single value's recipe in a few words."""
    part = parts[0]
    if part["type"] == "record":
        return f"{part['class'].rpartition(':')[2]}, {summary([part['of']])}"
    if part["type"] in ("array", "sparse"):
        return f"{part['dtype']} {part['type']} {tuple(part['shapes'][0][0])}"
    if part["type"] == "frame":
        return f"table of {part['rows']} rows and {len(part['columns'])} columns"
    if "places" in part:
        return "(" + ", ".join(summary(place) for place in part["places"][:4]) + ")"
    length = part.get("rows") or part.get("lengths", [[0]])[0][0] + len(part.get("fields", ()))
    return f"{part['type']} of {length}" if length else str(part["type"])


def size(recipe: Any) -> int:
    """Estimate how many bytes it takes to generate a recipe's data."""
    if isinstance(recipe, dict):
        return int(recipe.get("bytes") or 32 * recipe.get("count", 0) + size(list(recipe.values())))
    return sum(map(size, recipe)) if isinstance(recipe, (list, tuple)) else 0
