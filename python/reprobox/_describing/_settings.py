"""Take the data out of a model's settings: prompts and other free text, labels, paths, and statistics of a dataset."""

from __future__ import annotations

import math
import re
from typing import Any

from .._synthetic._synth import letters
from . import _rounding
from ._profile import Profiler
from ._prose import Prose

#: Numbers up to this size are ordinary hyperparameters. A larger number is stored only for a specific reason.
SMALL = 1024
# A key's name gives the kind of its value and of nested values, until a nested key gives another kind.
_HOLDS = {
    "token": r"(.*_)?(special_tokens?|[a-z]+_token)|added_tokens\w*|SpecialToken|sep|cls|precompiled_charsmap",
    "template": r"(.*_)?templates?",
    "pattern": r"Regex",
    "text": r"(?i)(.*_)?(prompt|prefix|suffix|instruction|example|description|author|owner|user|email|comment|note|"
    r"title|text|message|system|string|phrase|(key|stop)?word|persona|company|customer|client|product|project|"
    r"experiment|run|dataset_name)(_?name)?(e?s)?",
    "statistic": r"(?i)(?!n_|num_)(.*_)?(mean|median|mu|var|variance|std|stddev|boundaries|idf_weights)s?_?",
    "name": r"(?i)id|(registered_|layer_|input_|output_)?names?|(.*_)?(type|class(_?name)?|architecture|module|version|"
    r"act|activation|fn|func(tion)?|mode|method|strategy|behavior|direction|padding|norm|format|lang(uage)?|path|file|"
    r"map|loss|metric|optimizer|initializer|layer|node|history)(e?s)?",
}
_PATTERNS = {holds: re.compile(pattern) for holds, pattern in _HOLDS.items()}
# Sizes and positions are computed from these, so they need all of their digits.
_RATIO = re.compile(r"(?i)ratio|factor|mult|theta|eps|scalar|rope|period")
_EXTREME = re.compile(r"(?i)(^|_)(min|max)(imum)?(_|$)")
_SIZE = re.compile(r"(?i)size|len|dim|pos|token|pixel|patch|frame|step|window|bucket|dist|freq|sample|feature|num_")
_LABELS = re.compile(r"(?i)label|class_names|classes|categor|(^|_|2)tags?($|_|2)")
_PATH = re.compile(r"(~|[A-Za-z]:|\.\.?)?[/\\][\w .-]+[/\\]")
_NO_NAME = re.compile(r"\s|@|://|[^\0-\x7f▁Ġ]")
# An option is in lower case, or the name of a class.
_OPTION = re.compile(r"(?!.*\d{4})([^A-Z]*|.*[a-z\d][A-Z].*|.*[A-Z]{2}[a-z].*)")
_IN_PATTERN = re.compile(r"\\[pP]\{\w+\}|\\.|\[:\w+:\]|(?P<word>[A-Za-z]{4,})")


def holds(key: str) -> str:
    """Return the kind of value that a key holds, or "" if its name does not show that."""
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(key)), "")


def number(value: float, key: str, limits: _rounding.Limits, is_data: bool) -> float:
    """Round a number that may come from the data. Small numbers with few digits are usually chosen by hand."""
    if not math.isfinite(value):  # JSON has no such number
        return math.copysign(1e308, value)
    is_chosen = abs(value) <= SMALL and value == float(f"{value:.3g}")
    if not is_data and (is_chosen or type(value) is int or _RATIO.search(key)):
        return value
    return rounded(value, limits)


def rounded(value: float, limits: _rounding.Limits) -> float:
    is_whole = type(value) is int
    return type(value)(limits.keep(value, _rounding.above(value, is_whole), is_whole))


class Settings:
    """The settings of one piece of code's models."""

    def __init__(self, profiler: Profiler) -> None:
        self.prose = Prose(profiler)
        self._limits = profiler.ranges.limits

    def of(self, value: Any) -> Any:
        """Return the content of a JSON file without its private data."""
        self._note_tokens(value, False)
        return self._any(value, "", "")

    def _note_tokens(self, value: Any, is_token: bool) -> None:
        if isinstance(value, str) and is_token and re.fullmatch(r"\W\S*\W", value):
            self.prose.tokens.add(value)
        elif isinstance(value, list):
            for item in value:
                self._note_tokens(item, is_token)
        elif isinstance(value, dict) and value.get("special") is not False:
            for key, item in value.items():
                self._note_tokens(item, is_token or holds(key) == "token")

    def _any(self, value: Any, key: str, kind: str) -> Any:
        if isinstance(value, dict):
            return self._dict(value, kind)
        if isinstance(value, list):
            return [self._any(item, key, kind) for item in value]
        if isinstance(value, str):
            return self._string(value, kind)
        if type(value) in (int, float):
            may_be_data = kind == "text" or _EXTREME.search(key) or abs(value) >= 10**7
            is_data = abs(value) > SMALL and may_be_data and not _SIZE.search(key) and not _RATIO.search(key)
            return number(value, key, self._limits, kind == "statistic" or bool(is_data))
        return value

    def _string(self, text: str, kind: str) -> str:
        if kind == "token" or len(text) < 2:
            return text
        if kind == "pattern":
            return _IN_PATTERN.sub(lambda match: self.prose.text(match[0]) if match["word"] else match[0], text)
        if _PATH.match(text):
            return self.prose.made_up(text)
        if "{%" in text or "{{" in text:
            return self.prose.template(text)
        is_option = kind == "name" or (kind not in ("text", "template") and _OPTION.fullmatch(text))
        return text if is_option and not _NO_NAME.search(text) else self.prose.text(text)

    def _dict(self, value: dict[str, Any], outer: str) -> dict[str, Any]:
        if value.get("class_name") in ("__numpy__", "__tensor__"):  # as Keras writes an array
            inner = value["config"]
            return dict(value, config=dict(inner, value=self._any(inner["value"], "", "statistic")))
        kept = {}
        for key, item in value.items():
            kind = outer if outer == "text" else holds(key) or outer
            if isinstance(item, dict) and (key == "text" or key.endswith("config")):
                kind = outer if outer in ("text", "statistic") else ""
            if key not in ("_name_or_path", "name_or_path"):
                are_words = outer in ("text", "template") or (outer != "token" and _NO_NAME.search(key))
                kept[self.prose.text(key) if are_words else key] = self._any(item, key, kind)
        if outer == "template" and isinstance(value.get("name"), str):
            kept["name"] = self.prose.text(value["name"])
        if kept.get("special") is False and "content" in kept:  # a word that was added to a tokenizer
            kept["content"] = self.prose.made_up(value["content"])
        return self._without_labels(kept)

    def _without_labels(self, kept: dict[str, Any]) -> dict[str, Any]:
        for key, item in list(kept.items()):
            if _LABELS.search(key) and isinstance(item, (list, dict)):
                kept[key] = self._labels(item)
        if isinstance(kept.get("id2label"), dict):
            kept["id2label"] = {number: f"zq{letters(i)}" for i, number in enumerate(kept["id2label"])}
        if isinstance(kept.get("label2id"), dict):
            kept["label2id"] = {name: int(number) for number, name in kept.get("id2label", {}).items()}
        if isinstance(kept.get("vocabulary"), (list, dict)):
            words = kept["vocabulary"]
            if isinstance(words, dict):  # as Keras writes an array
                raise ValueError("its vocabulary is data")
            kept["vocabulary"] = [f"zq{letters(i)}" if type(word) is str else i + 1 for i, word in enumerate(words)]
        return kept

    def _labels(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._labels(key): self._labels(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._labels(item) for item in value]
        if type(value) is int and abs(value) > SMALL:
            return rounded(value, self._limits)
        is_position = isinstance(value, str) and value.isdigit() and len(value) < 6
        return self.prose.made_up(value) if isinstance(value, str) and not is_position else value
