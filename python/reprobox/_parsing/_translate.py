"""Translate IPython's syntax into the Python that IPython itself makes of it, line for line."""

from __future__ import annotations

import ast
import re
import textwrap

_TOKEN = re.compile(
    r"""
    \#[^\n]*
  | '''(?:\\.|[^\\])*?''' | \"\"\"(?:\\.|[^\\])*?\"\"\"
  | '(?:\\.|[^\\'\n])*' | "(?:\\.|[^\\"\n])*"
  | \\\n
  | [][(){}\n]
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"(?P<indent>[ \t]*)(?P<target>[\w.,()\[\]* \t]+=[ \t]*)?(?P<mark>!!|!|%(?=[A-Za-z_]))(?P<rest>(?:\\\n|[^\n])*)"
)
_HELP = re.compile(r"(?P<indent>[ \t]*)(?:\?\??[\w.%*]*|[\w.%*]+\?\??)[ \t]*(?=\n)")
_AUTOMAGIC = re.compile(r"(pip|conda|cd|env|run|time|timeit|matplotlib|load_ext|ls|mkdir|cat|cp|mv|rm)\s[^\n]*\n")


def translate(cell: str) -> str:
    """Return plain Python for a cell."""
    cell = re.sub(r"\A(?:[ \t]*\n)+", "", cell.replace("\r\n", "\n").rstrip(" \t"))
    cell = textwrap.dedent(cell) if cell[:1] in " \t" else cell
    cell = cell if cell.endswith("\n") else cell + "\n"
    if cell.startswith("%%"):
        first, _, body = cell[2:].partition("\n")
        name, _, line = first.rstrip().partition(" ")
        if name == "reprobox":
            return translate(body)
        return f"get_ipython().run_cell_magic({name!r}, {line!r}, {body!r})\n"
    if cell in ("ls\n", "pwd\n") or (_AUTOMAGIC.fullmatch(cell) and not _is_python(cell)):
        cell = "%" + cell
    lines = []
    at = 0
    while at < len(cell):
        match = _ESCAPE.match(cell, at) or _HELP.match(cell, at)
        if match is None:
            end = _end_of_statement(cell, at)
            lines.append(cell[at:end])
        else:
            end = match.end() + 1
            lines.append(match["indent"] + (_call(match) if match.re is _ESCAPE else "pass") + "\n")
        at = end
    return "".join(lines)


def _is_python(code: str) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


def _call(match: re.Match[str]) -> str:
    target, rest = match["target"] or "", match["rest"].replace("\\\n", " ")
    if match["mark"] == "%":
        name, _, line = rest.partition(" ")
        return f"{target}get_ipython().run_line_magic({name!r}, {line!r})"
    method = "getoutput" if target or match["mark"] == "!!" else "system"
    return f"{target}get_ipython().{method}({rest!r})"


def _end_of_statement(cell: str, start: int) -> int:
    """Find the end of a logical line, so that a % inside brackets or a string is left alone."""
    depth = 0
    for token in _TOKEN.finditer(cell, start):
        text = token.group()
        if text in ("(", "[", "{"):
            depth += 1
        elif text in (")", "]", "}"):
            depth -= 1
        elif text == "\n" and depth <= 0:
            return token.end()
    return len(cell)
