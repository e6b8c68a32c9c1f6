"""Turn a plain script into the imports and the body of a test function that linters accept."""

from __future__ import annotations

import ast
import re
import sys
import sysconfig
from pathlib import Path
from typing import Any

from ._cuts import lift_block
from ._syntax import Edit, Syntax, bound_name, edit, own_nodes

_LINE_LENGTH = 88
_IMPORTS = (ast.Import, ast.ImportFrom)
_SETS_UP_IMPORTS = re.compile(r"\b(environ|monkeypatch|sys\.path|filterwarnings)\b")


def convert(script: str, failing: str) -> dict[str, str]:
    """Return the test's `imports` and its indented `body`. `failing` is the line that fails, or "" if none does."""
    syntax = Syntax(_without_main_guard(Syntax(script.encode())).encode())
    syntax = Syntax(_apply(syntax, _extra_assertions(syntax, failing)).encode())
    imports, edits, may_move = [], [], True
    read = _read_names(syntax)
    for statement in syntax.statements():
        is_top, text = syntax.parents[statement] is syntax.tree, syntax.text(statement)
        if isinstance(statement, _IMPORTS) and is_top:
            # An import that fails at the top of the file would be a collection error instead of a failed test.
            is_failing = failing != "" and failing in text
            lines = _import_lines(statement, read, keeps_unused=is_failing)
            is_special = statement.names[0].name == "*" or getattr(statement, "module", "") == "__future__"
            moves = [line for line in lines if is_special or (not is_failing and (may_move or _section(line) < 2))]
            imports += moves
            lines = [line for line in lines if line not in imports]
            edits.append(_replace(syntax, statement, lines))
        elif is_top:
            may_move = may_move and not _SETS_UP_IMPORTS.search(text)
        edits += _tidy(syntax, statement, read)
    return {"imports": _sorted(imports), "body": _indented(_sorted_inside(_apply(syntax, edits)))}


def _read_names(syntax: Syntax) -> set[str]:
    read = set()
    for node, parent in syntax.parents.items():
        if isinstance(node, ast.Name) and (not isinstance(node.ctx, ast.Store) or isinstance(parent, ast.AugAssign)):
            read.add(node.id)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            read.update(node.names)
    return read


def _apply(syntax: Syntax, edits: list[Edit]) -> str:
    data = syntax.source.data
    for each in sorted(edits, key=lambda each: -each["start"]):
        data = data[: each["start"]] + each["text"].encode() + data[each["end"] :]
    return data.decode()


def _replace(syntax: Syntax, statement: ast.stmt, lines: list[str]) -> Edit:
    end = syntax.end(statement)
    rest = re.match(r"[ \t]*(;[ \t]*|(#.*)?\n?)", syntax.source.ascii[end:])
    return edit(syntax.start(statement), end + (rest.end() if rest else 0), "".join(f"{line}\n" for line in lines))


def _without_main_guard(syntax: Syntax) -> str:
    """Remove the `__main__` guard. A test module has a different name, so the guarded code would never run."""
    ifs = (each for each in syntax.tree.body if isinstance(each, ast.If))
    guards = [each for each in ifs if re.match(r"if\W+__(name|main)__\W+==", syntax.text(each))]
    return _apply(syntax, [each for guard in guards for each in lift_block(syntax, guard, guard.body)["edits"]])


def _extra_assertions(syntax: Syntax, failing: str) -> list[Edit]:
    assertions = [each for each in syntax.tree.body if isinstance(each, ast.Assert)]
    kept = [each for each in assertions if failing and failing in syntax.text(each)] or assertions
    return [_replace(syntax, each, []) for each in assertions if each is not kept[-1]]


def _import_lines(statement: Any, read: set[str], keeps_unused: bool) -> list[str]:
    lines = []
    for alias in statement.names:
        start = (
            f"from {'.' * statement.level}{statement.module or ''} " if isinstance(statement, ast.ImportFrom) else ""
        )
        line = f"{start}import {alias.name}" + (f" as {alias.asname}" if alias.asname else "")
        if not start and "." in alias.name and alias.name.endswith(f".{alias.asname}"):
            line = "from {} import {}".format(*alias.name.rsplit(".", 1))
        if alias.name == "*" or bound_name(alias) in read or start == "from __future__ ":
            lines.append(line)
        elif keeps_unused:
            lines.append(line + "  # noqa: F401")
    return lines


def _tidy(syntax: Syntax, statement: Any, read: set[str]) -> list[Edit]:
    """Adapt a statement to a function body, where globals become locals and linters reject unused values."""
    start = syntax.start(statement)
    if isinstance(statement, ast.Global):
        return [edit(start, start + len("global"), "nonlocal")]
    if isinstance(statement, ast.Expr) and isinstance(
        statement.value, (ast.Attribute, ast.Name, ast.Compare, ast.Tuple, ast.List)
    ):
        return [edit(start, start, "_ = ")]
    if not isinstance(statement, (ast.Assign, ast.With)) or isinstance(syntax.parents[statement], ast.ClassDef):
        return []
    targets = statement.targets if isinstance(statement, ast.Assign) else [i.optional_vars for i in statement.items]
    names = [node for node in own_nodes(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    unused = [node for node in names if node.id not in read and any(t and node in ast.walk(t) for t in targets)]
    if unused == targets and isinstance(getattr(statement, "value", None), ast.Call):
        equals = syntax.token_at(syntax.end(targets[-1]))
        return [edit(start, syntax.tokens[equals + 1].start)]
    return [edit(syntax.start(node), syntax.end(node), "_") for node in unused]


def _section(line: str) -> int:
    module = line.split()[1].partition(".")[0]
    library = Path(sysconfig.get_paths()["stdlib"])
    names = getattr(sys, "stdlib_module_names", sys.builtin_module_names)
    is_standard = module in names or (library / module).is_dir() or (library / f"{module}.py").exists()
    is_standard = is_standard or any(library.glob(f"lib-dynload/{module}.*"))
    return 0 if module == "__future__" else 1 if is_standard else 2


def _sorted(imports: list[str]) -> str:
    """Lay imports out as isort does."""
    names: dict[str, list[str]] = {}
    for line in dict.fromkeys(imports):
        start, _, name = line.partition(" import ")
        is_joined = start.startswith("from ") and name.isidentifier()
        names.setdefault(start + " import " if is_joined else line, []).extend([name] * is_joined)
    lines = []
    for start, each in names.items():
        each.sort(key=lambda name: (not (name.isupper() and len(name) > 1), not name[0].isupper(), name.lower()))
        is_long = len(start + ", ".join(each)) > _LINE_LENGTH - 4 and len(each) > 1
        lines.append(start + ("(\n" + "".join(f"    {name},\n" for name in each) + ")" if is_long else ", ".join(each)))
    lines.sort(key=lambda line: (line.startswith("from"), line.split()[1].lower(), line))
    sections = ("".join(f"{line}\n" for line in lines if _section(line) == number) for number in range(3))
    return "\n".join(filter(None, sections))


def _sorted_inside(body: str) -> str:
    block = r"(?m)(^(import|from) [\w.]+( import \w+| as \w+|  # noqa: F401)*\n+)+"
    return re.sub(block, lambda found: _sorted(list(filter(None, found[0].split("\n")))) + "\n", body)


def _indented(body: str) -> str:
    syntax = Syntax(body.encode())
    strings = [token for token in syntax.tokens if "\n" in token.text]
    lines = []
    for start, line in zip(syntax.source.line_starts, body.split("\n")):
        if any(token.start < start < token.end for token in strings):
            lines.append(line)
        elif line.strip() or (lines and lines[-1]):
            lines.append(f"    {line}".rstrip())
    return "\n".join(lines).rstrip() + "\n" if syntax.tree.body else "    pass\n"
