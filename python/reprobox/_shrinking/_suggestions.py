"""Suggest literals to replace synthetic data, and assertions about a value."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import re
from typing import Any, Iterator, Sequence

from .._synthetic._synth import letters, synthetic_value
from . import _literals
from ._arrays import Renderer
from ._literals import MADE_UP

_MAX_FILE_BYTES = 2000
_MAX_LINES_READ = 10_000
_WORD = re.compile(r"\w+")


def for_statement(statement: dict[str, Any], code: str) -> Iterator[dict[str, Any]]:
    values = {name: synthetic_value(parts) for name, parts in statement["recipe"]["values"].items()}
    variants = _variants(list(values.values()), code)
    for variant in variants:
        variant["code"] = f"{', '.join(values)} = {variant['code']}" if values else "pass"
    yield {"kind": "statement", "name": statement["name"], "line": statement["line"], "variants": variants}


def for_read(name: str, place: Sequence[int], value: Any, code: str) -> Iterator[dict[str, Any]]:
    """Suggest a literal for the call that has read a file."""
    if _literals.is_data(value):
        text, start, end = place
        variants = _variants([value], code)
        yield {"kind": "read", "name": name, "text": text, "start": start, "end": end, "variants": variants}


def for_file(name: str, path: str) -> Iterator[dict[str, Any]]:
    """Suggest a few lines of a text file."""
    with open(path, encoding="utf-8", newline="") as file:
        lines = list(itertools.islice(file, _MAX_LINES_READ))
    variants = []
    shapes = [
        _WORD.sub(lambda word: word[0] if _literals.MISSING.fullmatch(word[0]) else "0", line) for line in lines[1:]
    ]
    for style in _literals.STYLES:
        text = "".join([*lines[:1], *(lines[1 + at] for at in _literals.pick_rows([shapes], style.rows))])
        if not style.is_exact:
            words = list(dict.fromkeys(MADE_UP.findall(text)))
            text = MADE_UP.sub(lambda word, words=words: letters(words.index(word[0])), text)  # type: ignore[misc]
        is_cut = style.rows is None and os.path.getsize(path) > _MAX_FILE_BYTES
        if len(text) <= _MAX_FILE_BYTES and not is_cut and "\0" not in text:
            variants.append({"code": text, "style": _literals.STYLES.index(style), "is_whole": style.is_whole})
    yield {"kind": "file", "name": name, "variants": variants}


def for_value(subject: str, value: Any) -> Iterator[dict[str, Any]]:
    """Suggest assertions about a value that is correct in this run: that it is close, equal, or has the same dtype."""
    variants = []
    with contextlib.suppress(Exception):
        renderer = Renderer(_literals.STYLES[-1], "")
        is_array = type(value).__module__ == "numpy"
        literal = renderer.render(value.tolist() if is_array else value)
        if isinstance(value, float) and math.isfinite(value):
            variants.append({"code": f"math.isclose({subject}, {literal}, rel_tol=1e-6)", "imports": ["import math"]})
        elif is_array or "float" in repr(getattr(value, "dtype", "")):
            code = f"{renderer.module('numpy')}.allclose({subject}, {literal}, equal_nan=True)"
            variants.append({"code": code, "imports": sorted(renderer.imports)})
        is_table = hasattr(value, "equals")
        code = f"{subject}.equals({literal})" if is_table else f"{subject}{'.tolist()' * is_array} == {literal}"
        variants.append({"code": code, "imports": sorted(renderer.imports)})
    if hasattr(value, "dtype"):
        variants.append({"code": f'str({subject}.dtype) == "{value.dtype}"'})
    yield {"kind": "value", "variants": variants}


def _variants(values: list[Any], code: str) -> list[dict[str, Any]]:
    variants = []
    for number, style in enumerate(_literals.STYLES):
        with contextlib.suppress(Exception):
            renderer = Renderer(style, code)
            text = ", ".join(map(renderer.render, values))
            variants.append(
                {"code": text, "imports": sorted(renderer.imports), "style": number, "is_whole": style.is_whole}
            )
    return variants
