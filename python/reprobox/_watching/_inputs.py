"""Notice which top-level statements read external data, and journal recipes for their results.

If a replay cannot run such a statement, because its file, its database or the network is missing, it uses synthetic
results instead.
"""

from __future__ import annotations

import ast
import contextlib
import os
import re
import time
import types
from typing import Any, Callable, Container, Mapping

from .._describing import _plain
from .._describing._results import Results

# Native readers raise no audit event, so their names count as evidence too.
_READER = re.compile(
    r"read_(sql\w*|parquet|feather|hdf|orc|gbq|table|file)|connect|create_engine|File|imread|TFRecordDataset|"
    r"load_data(set)?|load_model|get_file|fetch_\w+|download\w*|from_pretrained|scan_\w+|\w+_from_directory"
)
LITERAL = re.compile(r""""([^"\n]{1,200})"|'([^'\n]{1,200})'""")
WORD = re.compile(r"[^\W\d]\w*")
_CODE = (types.ModuleType, type, types.FunctionType, types.BuiltinFunctionType)
_MAX_FILES = 200
_MAX_STATEMENTS = 500


class Inputs:
    """Follows one journal's cells, statement by statement."""

    def __init__(self, namespace: Mapping[str, Any], words: Container[str], write: Callable[..., None]) -> None:
        self._namespace = namespace
        self.results = Results(namespace, words, write)
        # Names that hold a connection or a similar object. Data that is read through them is external too.
        self._handles: set[str] = set()
        self.begin("", [])

    def on_connect(self) -> None:
        self._network = True

    def opens(self, path: str) -> bool:
        """Record a file that the statement reads, and return whether more files can be recorded."""
        if len(self._files) < _MAX_FILES:
            self._files[path] = None
        return len(self._files) < _MAX_FILES

    def begin(self, code: str, names: list[str]) -> None:
        """Begin a cell. `names` are the names that it mentions."""
        self._code, self._names = code, names
        self.results.literals.update(double or single for double, single in LITERAL.findall(code))
        self.results.limits.add_from_code(code)
        self._position = -1
        self._tree: list[ast.stmt] | None = None
        self._suspect = self._reads(names, 2)
        self._reset()

    def next_statement(self) -> None:
        """Finish the statement that has just run, and begin the next one."""
        if self._position >= 0 and (self._suspect or self._network or self._files):
            with contextlib.suppress(Exception):  # the statement then has no recipe, which capture's check reports
                self._record_in_cell()
        self._position += 1
        self._reset()

    def end(self, error: BaseException | None) -> None:
        """Finish the cell."""
        if error is None:
            self.next_statement()
        self._position = -1

    def _reset(self) -> None:
        self._network = False
        self._files: dict[str, None] = {}
        self._before = self._states()
        self._started = time.monotonic()

    def _states(self) -> dict[str, tuple[int, int]]:
        values = ((name, self._namespace[name]) for name in self._names if name in self._namespace)
        return {name: (id(value), len(value) if type(value) in (list, dict) else 0) for name, value in values}

    def _reads(self, names: Any, depth: int) -> bool:
        """Return whether code names a reader or a handle, itself or through the user's own functions."""
        for name in names:
            value = self._namespace.get(name)
            code = value.__code__ if type(value) is types.FunctionType and depth else None
            own = code is not None and "-packages" not in code.co_filename
            if (
                name in self._handles
                or _READER.fullmatch(name)
                or (own and code and self._reads(code.co_names, depth - 1))
            ):
                return True
        return False

    def _record_in_cell(self) -> None:
        if self._tree is None:
            self._tree = ast.parse(self._code).body
        node = self._tree[self._position]
        text = "\n".join(self._code.split("\n")[node.lineno - 1 : node.end_lineno])
        changed = [name for name, state in self._states().items() if self._before.get(name) != state]
        self._record(node, text, changed, time.monotonic() - self._started)

    def _record(self, node: ast.stmt, text: str, changed: list[str], seconds: float, **place: str) -> None:
        """Journal a statement that has just changed some names, if it read external data."""
        words = WORD.findall(text if "get_ipython()" in text else LITERAL.sub("", text))
        files = [path for path in self._files if os.path.isfile(path) and f"{os.sep}." not in path]
        defines = isinstance(node, (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
        if defines or len(self.results) >= _MAX_STATEMENTS or not (files or self._network or self._reads(words, 2)):
            return
        kinds = {name: type(self._namespace[name]) for name in changed}
        names = [name for name in changed if _plain.kind_of(kinds[name]) != "opaque"]
        handles = [name for name in changed if name not in names and not issubclass(kinds[name], _CODE)]
        through = sorted(self._handles.intersection(words))
        self._handles = self._handles.difference(changed).union(handles)
        facts = {"line": node.lineno, "names": names, "handles": handles, "files": files, "network": self._network}
        self.results.add({**facts, **place}, through, _reader_of(node), seconds)


def _reader_of(statement: ast.stmt) -> str:
    """Return the name of the function whose result a statement assigns directly, or ""."""
    value = statement.value if isinstance(statement, (ast.Assign, ast.AnnAssign)) else None
    return str(getattr(value.func, "attr", getattr(value.func, "id", ""))) if isinstance(value, ast.Call) else ""
