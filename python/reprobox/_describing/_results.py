"""Journal recipes for what statements have read: a quick one at once, and a thorough one when a bundle is made."""

from __future__ import annotations

import contextlib
import os
import re
import time
from typing import Any, Callable, Container, Mapping

from . import _headers, _plain, _profile
from ._deferred import DeferredValues
from ._profile_base import TooSlow

# A quick description may take this many seconds, plus this fraction of its statement's time.
_FREE_SECONDS = 0.005
_SHARE = 0.04
_QUICK_SAMPLE = 500
_SAMPLE = 20_000
_MAX_HEADER = 2000
_MAX_TRIED_BYTES = 128 << 20
# Schema readers get column names from their source. Text readers treat the first line as the names.
_SCHEMA_READER = re.compile(r"read_(sql\w*|parquet|feather|orc|gbq|stata|sas|spss)|to_dataframe|fetch_?df")
_TEXT_READER = re.compile(r"read_(csv|table|excel|fwf)")


class Results:
    """The statements of one journal that read external data."""

    def __init__(self, namespace: Mapping[str, Any], words: Container[str], write: Callable[..., None]) -> None:
        self._namespace, self._write = namespace, write
        self._profiler = _profile.Profiler((), words, _QUICK_SAMPLE)
        #: The string literals in the code.
        self.literals = self._profiler.literals
        #: Holds the numbers and dates that appear in the code.
        self.limits = self._profiler.ranges.limits
        self._deferred = DeferredValues(namespace)
        self._events: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self._events)

    def add(self, facts: dict[str, Any], through: list[str], reader: str, seconds: float) -> None:
        """Journal a statement that has just run for `seconds`. `facts` are fields of its event."""
        profiler, number = self._profiler, len(self._events) + 1
        profiler.deadline = time.thread_time() + _FREE_SECONDS + _SHARE * seconds
        profiler.limit = min(_SAMPLE, int(_QUICK_SAMPLE + seconds * _SAMPLE / 4))
        recipe: dict[str, Any] = {"values": {}, "handles": facts["handles"], "through": through}
        event: dict[str, Any] = dict(facts, id=number, recipe=recipe, headers=[])
        profiler.ranges.owner = number
        with profiler.constraining():
            for name in facts["names"]:
                self._deferred.note(number, name)
                event["headers"] += _header_of(self._namespace[name], reader)
                with contextlib.suppress(TooSlow):
                    recipe["values"][name] = profiler.parts([self._namespace[name]])
            profiler.ranges.note_lengths(recipe["values"])
        self._events.append(event)
        self._journal_changed({number})

    def describe_thoroughly(self, folder: str) -> None:
        """Journal each statement again, with a thorough description of the values that are still available."""
        if not self._events:
            return
        profiler = _profile.Profiler(self.literals, self._profiler.words, _SAMPLE, self.limits)
        profiler.strings, profiler.pools = set(self._profiler.strings), self._profiler.pools
        described = [dict(event["recipe"]["values"]) for event in self._events]
        for event, values in zip(self._events, described):
            for name in event["names"]:
                with contextlib.suppress(Exception), profiler.constraining():  # or keep the quick one
                    values.update((name, profiler.parts([value])) for value in self._deferred.find(event["id"], name))
        profiler.ranges.note_lengths(described)
        for each in (self._profiler, profiler):
            each.ranges.settle(everything=True)
        changed = {event["id"] for event, values in zip(self._events, described) if values != event["recipe"]["values"]}
        for event, values in zip(self._events, described):
            event["recipe"]["values"] = values
        self._journal_changed(changed)
        profiler.write_strings(os.path.join(folder, "strings.txt"))

    def keep_candidates(self) -> list[str]:
        """Return the variables whose real values capture's check may try before it suggests `--keep`."""
        names, remaining = [], _MAX_TRIED_BYTES
        for event in reversed(self._events):
            for name, parts in event["recipe"]["values"].items():
                is_plain = name in self._namespace and _plain.library_of(type(self._namespace[name]))
                if is_plain and name not in names and _profile.size(parts) <= remaining:
                    names.append(name)
                    remaining -= _profile.size(parts)
        return names

    def _journal_changed(self, numbers: set[int]) -> None:
        """Journal the given statements, and the earlier ones whose ranges were adjusted to match them."""
        ranges = self._profiler.ranges
        numbers, ranges.changed = numbers | ranges.changed, set()
        for number in sorted(numbers):
            self._journal(self._events[number - 1])

    def _journal(self, event: dict[str, Any]) -> None:
        values = event["recipe"]["values"]
        summary = "; ".join(_profile.summary(values[name]) for name in event["names"] if name in values)
        unfinished = len(values) < len(event["names"])
        self._write("statement", **event, summary=summary, bytes=_profile.size(values), unfinished=unfinished)


def _header_of(value: Any, reader: str) -> list[str]:
    if _plain.kind_of(type(value)) != "frame" or not (
        _SCHEMA_READER.fullmatch(reader) or _TEXT_READER.fullmatch(reader)
    ):
        return []
    frame = _plain.as_library_class(value)
    names = frame.columns[:_MAX_HEADER].tolist()
    if _TEXT_READER.fullmatch(reader):
        return _headers.of_text_reader(frame, names) if len(names) < _MAX_HEADER else []
    return [name for name in (*names, *frame.index.names) if type(name) is str and not _headers.may_be_value(name)]
