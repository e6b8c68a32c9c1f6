"""Read the words of a magic's line."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from typing import Any, Mapping

_ESCAPE = "" if os.name == "nt" else "\\"
_PARTS = re.compile(
    r"""
    (?P<literal> '[^']*'
        | "--?(?:expect|changed|warning)=[^"]*"
        | (?<!\S)--?(?:expect|changed|warning)(?:=|\s+)(?:[^\s"']|"[^"]*"|'[^']*')+ )
    | (?P<comment> (?<!\S)\#.* )
    | (?: \{[^{}]*\} | "[^"]*" | \\' | [^\s'] )+
    """,
    re.VERBOSE,
)


def words(line: str, names: Mapping[str, Any]) -> list[str]:
    """Split a line as a shell would, and expand IPython's `{name}` and `$name`.

    Text in single quotes is not expanded, so that any name can be written. Nor is the code of a symptom.
    """

    def expand(part: re.Match[str]) -> str:
        if part["comment"]:
            return ""
        return part[0] if part["literal"] else _fill_in(part[0], names)

    lexer = shlex.shlex(_PARTS.sub(expand, line), posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", _ESCAPE
    try:
        return list(lexer)
    except ValueError as error:
        raise ValueError(f"{error} in {line.strip()}") from None


def _fill_in(text: str, names: Mapping[str, Any]) -> str:
    with contextlib.suppress(Exception):  # IPython too leaves what it cannot evaluate
        formatter = __import__("IPython.utils.text", fromlist=["DollarFormatter"]).DollarFormatter()
        return str(formatter.vformat(text, [], dict(names)))
    return text


def symptom_in(flags: list[str]) -> dict[str, str]:
    """Return the symptom that the flags name, or {}. The last flag wins, as in the binary, which validates them."""
    kinds = {"expect": "expectation", "changed": "value", "warning": "warning", "slow": "time", "memory": "memory"}
    for flag, following in reversed(list(zip(flags, [*flags[1:], ""]))):
        name, joined, subject = flag.lstrip("-").partition("=")
        if flag.startswith("-") and name in kinds:
            return {"kind": kinds[name], "subject": subject if joined else following}
    return {}
