"""Take the measurement that a symptom needs, and journal it. A warning needs none, since it is in the logs."""

from __future__ import annotations

import itertools
import sys
from typing import TYPE_CHECKING, Any, Callable, Mapping

from .._probing import _cost, _expect, _values
from . import _files

if TYPE_CHECKING:
    from ._journal import Journal

_MAX_NUMBERS = 8_000_000
_MAX_LEAVES = 20_000
_MAX_FUNCTIONS = 2000
_VALUES_FILE = "values.bin"


class Probe:
    """One measurement. schemas/program.schema.json defines the symptom."""

    def __init__(self, journal: Journal, symptom: Mapping[str, Any], replaying: bool, profile: bool = False) -> None:
        self.kind: str = symptom["kind"]
        self.subject: str = symptom.get("subject", "")
        #: Which `with` block to measure, or 0 for none. Blocks with a symptom are numbered from 1 as a run reaches
        #: them.
        self.block: int = symptom.get("block", 0)
        self._journal, self._replaying, self._profile = journal, replaying, profile
        #: Called with the measured value.
        self.on_value: Callable[[Any], None] = lambda _value: None
        self._read_cost: Callable[[], float] | None = None
        self._profiler: Any = None

    def start(self) -> None:
        """Mark the start of the code that is measured."""
        if self._profile:
            import cProfile

            self._profiler = cProfile.Profile()
            self._profiler.enable()
        elif self._replaying and self.kind in ("time", "memory"):
            self._read_cost = _cost.start_clock() if self.kind == "time" else _cost.start_memory_meter()

    def read(self, namespace: dict[str, Any]) -> bool:
        """Journal the measurement, and return whether there is anything to report."""
        reading: dict[str, Any] = {"block": self.block}
        try:
            if self._profiler is not None:
                self._profiler.disable()
                reading["profile"] = _functions(self._profiler)
            elif self._read_cost is not None:
                reading["amount"] = self._read_cost()
            elif self.kind == "expectation":
                reading["holds"], reading["values"] = _expect.check_expectation(self.subject, namespace)
            elif self.kind == "value":
                value = eval(self.subject.strip(), dict(namespace))
                reading["leaves"] = self._save(value)
                self.on_value(value)
        except Exception as error:
            reading["error"] = f"{type(error).__name__}: {error}"
        self._journal.write("reading", **reading)
        return not reading.get("holds")

    def _save(self, value: Any) -> list[dict[str, Any]]:
        """Return a value's parts. In a replay their numbers go to a file, one after another."""
        leaves = list(itertools.islice(_values.leaves_of(self.subject, value), _MAX_LEAVES + 1))
        if len(leaves) > _MAX_LEAVES or sum(len(leaf["numbers"]) for leaf in leaves) > _MAX_NUMBERS:
            limits = f"{_MAX_NUMBERS:,} numbers or {_MAX_LEAVES:,} parts"
            raise ValueError(f"{self.subject} has more than {limits}\nhint: compare a slice or a summary of it")
        for leaf in leaves:
            numbers = leaf.pop("numbers")
            leaf["count"] = len(numbers)
            if sys.byteorder == "big":
                numbers.byteswap()
            if self._replaying:
                _files.append(self._journal.folder, _VALUES_FILE, numbers.tobytes())
        return leaves if self._replaying else []


def _functions(profiler: Any) -> list[dict[str, Any]]:
    functions = []
    for entry in sorted(profiler.getstats(), key=lambda entry: -entry.totaltime)[:_MAX_FUNCTIONS]:
        is_native = isinstance(entry.code, str)
        file, name = ("", entry.code) if is_native else (entry.code.co_filename, entry.code.co_name)
        functions.append({"file": file, "name": name, "own": entry.inlinetime, "total": entry.totaltime})
    return functions
