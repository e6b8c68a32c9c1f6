"""Describe data by recipes for synthetic data like it. docs/format.md defines them, and _making follows them.

A recipe holds counts, shapes, field names and ranges. It holds a string of the data only if the code spells it too.
"""

from __future__ import annotations

import collections
import datetime
import math
import os
import re
import sys
from typing import Any, Dict, Iterable, List, Sequence

Part = Dict[str, Any]
Parts = List[Part]

#: A range of fewer values would come close to giving them away.
MIN_FOR_RANGE = 20
# Readers give these spellings a meaning, so they are syntax rather than data.
_SPELLINGS = frozenset("|#n/a|-|-inf|.|<na>|?|false|inf|n/a|na|nan|nat|none|null|true".split("|"))
_EXTENSION = re.compile(r"\.(jpe?g|png|bmp|gif|tiff?|webp|np[yz]|csv|txt|json|parquet|wav|h5|pt)$", re.IGNORECASE)
_KINDS = {
    "bool": "bool", "bool_": "bool", "int": "int", "integer": "int", "float": "float", "floating": "float",
    "Decimal": "decimal", "str": "text", "bytes": "bytes", "NoneType": "none", "NAType": "na", "NaTType": "nat",
    "datetime": "datetime", "date": "date", "timedelta": "timedelta", "dict": "dict", "list": "list", "tuple": "tuple",
    "set": "set", "DataFrame": "frame", "Series": "series", "ndarray": "array", "Tensor": "array",
    "EagerTensor": "array", "ResourceVariable": "array", "ArrayImpl": "array", "DeviceArray": "array",
    "RaggedTensor": "ragged", "spmatrix": "sparse", "sparray": "sparse",
}  # fmt: skip
_HOMES = ("builtins", "datetime", "decimal", "numpy", "pandas", "scipy", "torch", "tensorflow", "jax", "jaxlib")
_EPOCH = datetime.datetime(1970, 1, 1)
_MAX_DEPTH = 12


def kind_of(kind: type) -> str:
    """Name the way in which values of a type are described, which is "opaque" if there is none."""
    known = (base for base in kind.__mro__ if str(base.__module__).partition(".")[0] in _HOMES)
    return next((_KINDS[base.__name__] for base in known if base.__name__ in _KINDS), "opaque")


def scaled(parts: Parts, total: int) -> Parts:
    """Stretch the counts of a sample to those of the whole."""
    seen = sum(part["count"] for part in parts)
    if 0 < seen < total:
        for part in parts:
            unique = part.get("distinct") == part["count"] > 1
            part["count"] = part["count"] * total // seen
            if unique:
                part["distinct"] = part["count"]
        max(parts, key=lambda part: part["count"])["count"] += total - sum(part["count"] for part in parts)
    return parts


def spread(total: int, count: int) -> list[int]:
    """Choose about `count` places in order. An even stride could keep step with a pattern in the data."""
    step = total // count + 1
    return [min(total - 1, at + (at * 2654435761 >> 16) % step) for at in range(0, total, step)]


class Profiler:
    """Describes the inputs of one piece of code, so that their keys still join."""

    def __init__(self, literals: Iterable[str], limit: int) -> None:
        """Look at no more than about `limit` objects in a column."""
        self.literals = set(literals)
        self.limit = limit
        #: Strings that were seen in the data and are in no recipe.
        self.strings: set[str] = set()
        self._keys: collections.deque[tuple[Part, set[Any]]] = collections.deque(maxlen=64)
        self._pools = 0
        self._depth = 0

    def quoted_in(self, text: str) -> list[str]:
        """Return the data's strings that a message or a log holds."""
        words = set(re.findall(r"\w+", text))
        anywhere = len(text) * len(self.strings) < 2e9  # also inside a longer word, where that is quick
        likely = (s for s in self.strings if anywhere or re.split(r"\W", s, maxsplit=1)[0] in words)
        return sorted(s for s in likely if len(s) >= 4 and s in text)

    def parts(self, values: Sequence[Any]) -> Parts:
        """Describe values of any types: a column, a list's items, or a single value in a list."""
        by_type = collections.defaultdict(list)
        for value in values if len(values) <= self.limit else map(values.__getitem__, spread(len(values), self.limit)):
            by_type[type(value)].append(value)
        groups: dict[str, list[Any]] = collections.defaultdict(list)
        for kind, group in by_type.items():
            groups[kind_of(kind) if self._depth < _MAX_DEPTH else "opaque"] += group
        self._depth += 1
        try:
            return scaled([part for kind, group in groups.items() for part in self._group(kind, group)], len(values))
        finally:
            self._depth -= 1

    def _group(self, kind: str, values: list[Any]) -> Parts:
        if kind in ("none", "na", "nat", "opaque"):
            return [{"type": kind, "count": len(values)}]
        if kind in ("bool", "int", "float", "decimal"):
            return self.numbers(kind, list(map(float if kind in ("float", "decimal") else int, values)))
        if kind in ("datetime", "date", "timedelta"):
            return self.numbers(kind, [seconds(value) for value in values])
        if kind in ("text", "bytes"):
            texts = [value.decode("latin-1") if kind == "bytes" else str(value) for value in values]
            return [dict(part, type="bytes", text=part) if kind == "bytes" else part for part in self.text(texts)]
        if kind in ("list", "tuple", "set"):
            return [self._lists(kind, [list(value) for value in values])]
        if kind == "dict":
            return [self._dicts(values)]
        from . import _profile_arrays

        return _profile_arrays.describe(self, kind, values)

    def numbers(self, kind: str, values: list[Any]) -> Parts:
        finite = [value for value in values if math.isfinite(value)] if kind in ("float", "decimal") else values
        odd = collections.Counter(str(value) for value in values if len(finite) < len(values) and value - value != 0)
        parts: Parts = [{"type": "special", "count": count, "value": name} for name, count in odd.items()]
        if finite:
            counts = collections.Counter(finite)
            parts.append(self.number_part(kind, len(finite), min(counts), max(counts), counts))
            if len(counts) > 2 and finite == sorted(finite):
                parts[-1]["sorted"] = True
        return parts

    def number_part(self, kind: str, count: int, low: float, high: float, counts: dict[Any, int]) -> Part:
        """Describe finite numbers. `counts` is empty where there are too many different ones to count."""
        part: Part = {"type": kind, "count": count}
        if count >= MIN_FOR_RANGE:
            part.update(min=low, max=high)
        whole = bool(counts) and all(value == int(value) for value in counts)
        if whole or 0 < len(counts) <= count // 2:
            part.update(distinct=len(counts), rarest=min(counts.values()))
        if whole and kind != "bool":
            part["whole"] = True
            self._share_numbers(part, set(counts))
        return part

    def _related(self, part: Part, keys: set[Any]) -> tuple[Part, int]:
        """Return the earlier column that has most of these keys, and how many."""
        others = [(other, len(keys & seen)) for other, seen in self._keys if other["type"] == part["type"]]
        self._keys.append((part, keys))
        other, shared = max(others, key=lambda pair: pair[1], default=({}, 0))
        return other, shared if shared and shared * 2 >= min(len(keys), other["distinct"]) else 0

    def _share_numbers(self, part: Part, keys: set[Any]) -> None:
        other, shared = self._related(part, keys)
        if shared and "min" in part and "min" in other:
            if all(each["max"] - each["min"] > 4 * each["distinct"] for each in (part, other)):
                part["start"] = other.setdefault("start", max(part["min"], other["min"]))
        elif shared * 2 >= max(len(keys), other.get("distinct", 0)):
            # A short lookup table has no range of its own, and takes that of the column which refers to it.
            short, long = sorted((part, other), key=lambda each: "min" in each)
            if "min" in long:
                short["start"] = long.setdefault("start", long["min"])
                short["keys_up_to"] = long["max"]

    def text(self, values: Sequence[str]) -> Parts:
        counts = collections.Counter(values)
        spelled = [value for value in counts if value in self.literals or value.strip().lower() in _SPELLINGS]
        parts: Parts = [{"type": "constant", "count": counts.pop(value), "value": value} for value in spelled]
        if not counts:
            return parts
        if len(self.strings) < 4 * self.limit:
            self.strings.update(counts)
        part: Part = {"type": "text", "count": sum(counts.values()), "distinct": len(counts)}
        part["rarest"] = min(counts.values())
        start = os.path.commonprefix(list(counts))  # noqa: RUF071 (these are texts, not paths)
        while len(start) > 1 and not (start[-1] in "/_-" and any(start in literal for literal in self.literals)):
            start = start[:-1]
        ending = _EXTENSION.search(next(iter(counts)))
        prefix = start if len(start) > 1 else ""
        suffix = ending[0] if ending and all(value.endswith(ending[0]) for value in counts) else ""
        stems = {value[len(prefix) : len(value) - len(suffix)] for value in counts}
        other, shared = self._related(part, stems)
        if shared:
            part.update(style=other["style"], first=other["first"] + other["distinct"] - shared)
        else:
            lengths, spaces = list(map(len, stems)), [stem.count(" ") for stem in stems]
            self._pools += 1
            style = {"pool": self._pools, "length": [min(lengths), max(lengths)], "spaces": [min(spaces), max(spaces)]}
            part.update(style=style, first=0)
        part.update({name: value for name, value in (("prefix", prefix), ("suffix", suffix)) if value})
        return [*parts, part]

    def _lists(self, kind: str, values: list[list[Any]]) -> Part:
        lengths = collections.Counter(map(len, values))
        part: Part = {"type": kind, "count": len(values)}
        # A tuple's places, and those of a table's rows, each have a meaning.
        if len(lengths) == 1 and len(values[0]) <= 64 and (kind == "tuple" or len(values) >= MIN_FOR_RANGE):
            return dict(part, places=[self.parts(column) for column in zip(*values)])
        items = [item for value in values for item in value]
        return dict(part, lengths=sorted(lengths.items()), items=self.parts(items))

    def _dicts(self, values: list[dict[Any, Any]]) -> Part:
        uses = collections.Counter(key for value in values for key in value)
        # A key is a field's name if the code spells it or most records have it. Otherwise it is data.
        shared = max(3, len(values) / 2) if len(uses) <= 200 else math.inf
        names = [key for key, n in uses.items() if type(key) is str and (key in self.literals or n >= shared)]
        part: Part = {"type": "dict", "count": len(values)}
        part["fields"] = [[name, self.parts([value[name] for value in values if name in value])] for name in names]
        rest = [[pair for pair in value.items() if pair[0] not in names] for value in values]
        pairs = [pair for each in rest for pair in each]
        if pairs:
            part["lengths"] = sorted(collections.Counter(map(len, rest)).items())
            part.update(keys=self.parts([key for key, _ in pairs]), items=self.parts([item for _, item in pairs]))
        return part


def seconds(value: Any) -> int:
    """Turn a time into whole seconds since 1970, as its own clock reads."""
    if isinstance(value, datetime.timedelta):
        return int(value.total_seconds())
    return int((datetime.datetime(*value.timetuple()[:6]) - _EPOCH).total_seconds())


def summary(parts: Parts) -> str:
    """Put a single value's recipe in a few words."""
    part = parts[0]
    if part["type"] in ("array", "sparse"):
        return f"{part['dtype']} {part['type']} {tuple(part['shapes'][0][0])}"
    if part["type"] == "frame":
        return f"table of {part['rows']} rows and {len(part['columns'])} columns"
    if "places" in part:
        return "(" + ", ".join(summary(place) for place in part["places"][:4]) + ")"
    length = part.get("rows") or part.get("lengths", [[0]])[0][0] + len(part.get("fields", ()))
    return f"{part['type']} of {length}" if length else str(part["type"])


def size(recipe: Any) -> int:
    """Estimate the bytes that making a recipe's data takes."""
    if isinstance(recipe, dict):
        return int(recipe.get("bytes") or 32 * recipe.get("count", 0) + size(list(recipe.values())))
    return sum(map(size, recipe)) if isinstance(recipe, (list, tuple)) else 0


def loaded(name: str) -> Any:
    """Return a library that a value in hand came from."""
    return sys.modules[name]
