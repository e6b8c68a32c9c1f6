"""Save the variables that `--keep` names in neutral formats, beside the journal."""

from __future__ import annotations

import ast
import importlib.util
import json
import os
import shutil
from typing import Any, Iterator, Mapping

from . import _plain, _profile_arrays


def save(names: list[str], namespace: Mapping[str, Any], folder: str, into: str = "keep") -> None:
    """Write INTO/NAME.* and INTO/kept.json, which has each variable's cell, line and recipe, or an error."""
    target = os.path.join(folder, into)
    shutil.rmtree(target, ignore_errors=True)
    os.mkdir(target, 0o700)
    kept: dict[str, Any] = {}
    for name in names:
        try:
            if name not in namespace:
                raise ValueError("the cells define no variable with that name")
            kept[name] = dict(_last_assignment(name, folder), **_write(namespace[name], os.path.join(target, name)))
        except Exception as error:
            kept[name] = {"error": str(error)}
    with open(os.path.join(target, "kept.json"), "w", encoding="utf-8") as file:
        json.dump(kept, file)


def _write(value: Any, stem: str) -> dict[str, Any]:
    kind = _plain.kind_of(type(value))
    if kind == "array":
        part, file, modules = _profile_arrays.traits(value), stem + ".npy", ["numpy"]
        _plain.loaded("numpy").save(file, _profile_arrays.to_numpy(value), allow_pickle=False)
    elif kind == "sparse":
        part, file, modules = {}, stem + ".npz", ["scipy"]
        _plain.loaded("scipy.sparse").save_npz(file, value)
    elif kind in ("frame", "series"):
        part, file, modules = _write_table(value, kind == "series", stem)
    else:
        part, file, modules = {"tuple": kind == "tuple"}, stem + ".json", []
        text = json.dumps(value, default=_refuse)
        if kind == "dict" and not all(type(key) is str for key in value):
            raise ValueError("JSON would turn its keys into strings")
        with open(file, "w", encoding="utf-8") as out:
            out.write(text)
    return {"file": os.path.basename(file), "part": part, "modules": modules}


def _refuse(value: Any) -> Any:
    if type(value).__module__ == "numpy" and value.shape == ():
        return value.item()
    raise ValueError(
        f"a value of type {type(value).__name__} cannot be saved as npy, Arrow or JSON\n"
        "hint: keep the arrays, tables or lists that it is built from instead"
    )


def _write_table(value: Any, is_series: bool, stem: str) -> tuple[dict[str, Any], str, list[str]]:
    frame = value.to_frame() if is_series else value
    plain_index = frame.index.equals(_plain.loaded("pandas").RangeIndex(len(frame))) and frame.index.name is None
    names = [_plain.label(name) for name in ([value.name] if is_series else frame.columns)]
    part = {"series": is_series, "names": names, "index": [] if plain_index else list(frame.index.names)}
    # Both formats need column names that are distinct strings.
    frame = frame.set_axis([f"c{i}" for i in range(len(names))], axis=1)
    frame = frame.rename_axis([f"i{i}" for i in range(frame.index.nlevels)]).reset_index(drop=plain_index)
    part["dtypes"] = {name: str(dtype) for name, dtype in frame.dtypes.items()}
    if importlib.util.find_spec("pyarrow"):
        try:
            frame.to_feather(stem + ".arrow")
            return part, stem + ".arrow", ["pandas", "pyarrow"]
        except (TypeError, ValueError):  # Arrow cannot store a column of mixed types, which is often the bug
            pass
    frame.to_json(stem + ".json", orient="table", index=False, double_precision=15, date_unit="ns")
    return part, stem + ".json", ["pandas"]


def _last_assignment(name: str, folder: str) -> dict[str, int]:
    """Find the last top-level statement that set a name, up to the last failure."""
    with open(os.path.join(folder, "journal.jsonl"), "rb") as file:
        events = [json.loads(line) for line in file if line.startswith((b'{"cell":', b'{"end":'))]
    codes = {event["cell"]["number"]: event["cell"]["code"] for event in events if "cell" in event}
    ends = [event["end"] for event in events if "end" in event]
    failed = max((end["number"] for end in ends if "failure" in end), default=0)
    for end in reversed(ends):
        frames = end.get("failure", {}).get("frames") or [{"line": 1 << 30 if end["outcome"] != "failed" else 0}]
        if end["number"] > failed or end["outcome"] == "interrupted" or not frames[0]["line"]:
            continue
        for node in reversed(_statements(codes[end["number"]])):
            if (node.end_lineno or 0) < frames[0]["line"] and name in _assigned(node):
                return {"cell": end["number"], "line": node.lineno}
    raise ValueError("no top-level statement before the failure assigns it")


def _statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body
    except SyntaxError:
        return []


def _assigned(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("run_cell_magic", "run_line_magic"):
        for statement in _statements(str(getattr(node.args[-1], "value", ""))):
            yield from _assigned(statement)
    elif not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda, ast.comprehension)):
        for child in ast.iter_child_nodes(node):
            yield from _assigned(child)
