"""During a replay, use synthetic values if a statement cannot reach its data. Values from `--keep` are always used."""

from __future__ import annotations

import os
import re
from typing import Any, Callable, Iterable

from .. import _scripts

_UNREACHABLE = re.compile(
    r"^(OSError|\w*(Operational|Interface|Database|Connect\w*|Credentials?|Timeout|IO|URL|HTTP)\w*|NotFoundError):|"
    r"No such file|not (be )?found|does not exist|Could not find|name resolution|Network is unreachable",
    re.MULTILINE,
)


class Fallbacks:
    def __init__(self, namespace: dict[str, Any], note: Callable[[str, str], None]) -> None:
        self._namespace, self._note = namespace, note
        # Connections and similar objects that are missing because their statements were replaced.
        self._lost: set[str] = set()
        self._folder = os.getcwd()

    def after(self, stand_ins: list[dict[str, Any]], error: Exception | None) -> bool:
        """Set the variables from a statement's recipes, and return whether that recovers from its error."""
        values = self._values(stand_ins, error)
        self._namespace.update(values or {})
        return values is not None

    def guard_script(self, stand_ins: list[dict[str, Any]]) -> None:
        """Make the statements of the script that is about to start fall back on their synthetic values."""
        by_line = {each["line"]: each for each in stand_ins}
        names = {line: list(each["recipe"]["values"]) for line, each in by_line.items()}
        _scripts.guard_script(names, lambda line, error: self._values([by_line[line]], error))

    def _values(self, stand_ins: list[dict[str, Any]], error: Exception | None) -> dict[str, Any] | None:
        """Return the values from a statement's recipes, or None if its error was not caused by missing data."""
        from .._synthetic._synth import synthetic_value

        recipes = [each["recipe"] for each in stand_ins]
        kept = {each["name"] for each in stand_ins if each["kind"] == "kept"}
        through_lost = any(self._lost.intersection(recipe.get("through", ())) for recipe in recipes)
        # Any other error comes from the release under test, and synthetic data would hide it.
        if error is not None and not (through_lost or _is_missing_data(error)):
            return None
        values = {}
        for each in stand_ins:
            if each["kind"] == "kept" or error is not None:
                self._mark_lost(each["recipe"].get("handles", ()), error)
                for name, parts in each["recipe"]["values"].items():
                    if each["kind"] == "kept":
                        parts[0]["file"] = os.path.join(self._folder, parts[0]["file"])
                    values[name] = synthetic_value(parts)
            if each["kind"] != "kept" and error is not None and not set(each["name"].split(", ")) <= kept:
                self._note("stand-in", each["name"])
        return values

    def _mark_lost(self, handles: Iterable[str], error: Exception | None) -> None:
        for name in handles:
            self._lost.add(name)
            if error is not None:
                message = f"{type(error).__name__}: {error}".partition("\n")[0][:300].rstrip(".")
                self._note("lost", f"{name} was left unset, since its statement could not reach its data: {message}")


def _is_missing_data(error: BaseException) -> bool:
    message = ""
    link: BaseException | None = error
    while link is not None and not isinstance(link, ImportError) and len(message) < 1 << 16:
        message += "".join(f"{kind.__name__}:\n" for kind in type(link).__mro__)
        message += "" if isinstance(link, (KeyError, AttributeError, TypeError)) else f"{link}\n"
        link = link.__cause__ or link.__context__
    return _UNREACHABLE.search(message) is not None
