"""Rearrange a synthetic table's columns to meet the constraints of _describing/_profile_constraints.py.

As in _synth.py, each function must be self-contained.
"""

from __future__ import annotations

from typing import Any


def is_missing(value: Any) -> bool:
    """Return whether a file reader would treat a cell as missing. `...` marks a field that a record does not have."""
    kind = type(value)
    if kind is str and value not in ("na", "nat"):  # short made-up words include these two
        return value.strip().lower() in {"", "#n/a", "-", ".", "<na>", "?", "n/a", "na", "nan", "nat", "none", "null"}
    if issubclass(kind, float):
        return float.__ne__(value, value)
    return value is None or value is ... or kind.__name__ in ("NAType", "NaTType")


def as_list(column: Any) -> list[Any]:
    return column if isinstance(column, list) else list(column.tolist())


def make_gaps(constraint: Any, columns: list[Any], _recipes: Any, _build: Any, rng: Any) -> None:
    """Move the missing values into rows that follow the patterns. The other rows get what is left over."""
    import itertools
    import random

    rows, patterns = len(columns[0]), constraint["patterns"]
    row_patterns = [i for i, (_, count) in enumerate(patterns) for _ in range(count * rows // constraint["rows"])]
    are_all_listed = sum(count for _, count in patterns) == constraint["rows"]
    row_patterns += [0 if are_all_listed else -1] * (rows - len(row_patterns))
    rng.shuffle(row_patterns)
    unlisted = [row for row, pattern in enumerate(row_patterns) if pattern < 0]
    for at in constraint["columns"]:
        present: list[Any] = []
        missing: list[Any] = []
        for value in as_list(columns[at]):
            (missing if is_missing(value) else present).append(value)
        if not present or not missing:
            continue
        is_gap = [at in pattern for pattern, _ in patterns] + [False]
        gaps = [is_gap[pattern] for pattern in row_patterns]
        # Columns with equally many missing values draw the same rows, so those that were missing together still are.
        left_over = min(len(unlisted), max(0, len(missing) - sum(gaps)))
        for row in random.Random(left_over).sample(unlisted, left_over):
            gaps[row] = True
        sources = itertools.cycle(present), itertools.cycle(missing)
        columns[at] = [next(sources[gap]) for gap in gaps]


def make_keys(constraint: Any, columns: list[Any], recipes: Any, build: Any, rng: Any) -> None:
    """Make the rows unique in each key. A column that an earlier key has settled stays as it is."""
    import collections
    import itertools
    import math

    settled: set[int] = set()
    for key in constraint["keys"]:
        cells = {at: [None if is_missing(value) else value for value in as_list(columns[at])] for at in key}
        free = [at for at in key if at not in settled]
        groups = list(zip(*(cells[at] for at in key if at in settled))) or [()] * len(cells[key[0]])
        complete = (group for group, row in zip(groups, zip(*cells.values())) if None not in row)
        needed = max(collections.Counter(complete).values(), default=0)
        levels = {at: len(set(cells[at]) - {None}) for at in free}
        if 0 < math.prod(levels.values()) < needed:  # a sample has fewer categories than the whole
            at = max(free, key=levels.__getitem__)
            wider = with_more_categories(recipes[at], needed / math.prod(levels.values()))
            more = itertools.cycle(value for value in as_list(build(at, wider)) if not is_missing(value))
            cells[at] = [None if value is None else next(more) for value in cells[at]]
            levels[at] = len(set(cells[at]) - {None})
        for i, at in enumerate(free):
            limit_repeats(cells[at], groups, math.prod(levels[later] for later in free[i + 1 :]), rng)
            groups = list(zip(groups, cells[at]))
            columns[at] = [old if new is None else new for old, new in zip(as_list(columns[at]), cells[at])]
        settled.update(key)


def with_more_categories(parts: Any, factor: float) -> Any:
    """Return a column's parts with `factor` times as many distinct values, and a range wide enough for them."""
    import math

    parts = [dict(part) for part in parts]
    for part in parts:
        if "distinct" in part:
            capacity = (
                (part["max"] - part["min"]) // part.get("step", 1) + 1 if part.get("whole") and "max" in part else 0
            )
            had = min(part["distinct"], capacity or part["distinct"])
            part["distinct"] = min(part["count"], math.ceil(had * factor) + len(parts))
            if capacity:
                part["max"] += max(0, part["distinct"] - capacity) * part.get("step", 1)
    return parts


def limit_repeats(cells: list[Any], groups: list[Any], most: int, rng: Any) -> None:
    """Change as few cells as possible, so that no group has a value more than `most` times. None is never changed."""
    import collections

    used: Any = collections.Counter()
    excess = []
    for row, pair in enumerate(zip(groups, cells)):
        used[pair] += 1
        if used[pair] > most and pair[1] is not None:
            excess.append(row)

    def put(row: int, value: Any) -> None:
        used[groups[row], cells[row]] -= 1
        used[groups[row], value] += 1
        cells[row] = value

    # A swap keeps each value's count, so it comes first.
    for row in excess * min(50, 200_000 // max(1, len(excess))):
        other = rng.randrange(len(cells))
        mine, theirs = cells[row], cells[other]
        fits = used[groups[row], theirs] < most and used[groups[other], mine] < most
        if fits and theirs is not None and used[groups[row], mine] > most:
            put(row, theirs)
            put(other, mine)
    levels = [value for value in dict.fromkeys(cells) if value is not None]

    def unused(group: Any) -> Any:
        start = rng.randrange(len(levels))
        for i in range(len(levels)):
            while used[group, levels[i - start]] < most:
                yield levels[i - start]

    supplies: dict[Any, Any] = {}
    for row in excess:
        if used[groups[row], cells[row]] > most:
            put(row, next(supplies.setdefault(groups[row], unused(groups[row])), cells[row]))
