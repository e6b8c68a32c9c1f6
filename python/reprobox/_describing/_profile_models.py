"""Recipes for safetensors files and Hugging Face model folders. They hold structure and settings, but no weights."""

from __future__ import annotations

import json
import math
import os
import re
from typing import Any, Callable, Iterator, Sequence

from .._synthetic._synth import letters
from . import _headers
from ._profile import Profiler
from ._profile_base import Part
from ._settings import Settings

_MAX_HEADER = 64 << 20
_MAX_SETTINGS = 1 << 20
_MARKERS = ("config.json", "adapter_config.json", "tokenizer_config.json", "modules.json", "model_index.json")
_SETTINGS = re.compile(r"(\w*config\w*|special_tokens_map|chat_template|modules|model_index|.*\.index)\.json")
_WEIGHTS = re.compile(
    r"((adapter_|pytorch_|diffusion_pytorch_|tf_)?model[\w.-]*|optimizer|scheduler)\.(safetensors|bin|pt|h5)"
)
_PART = re.compile(r"\d+_[A-Z]\w+|unet|vae|scheduler|transformer|feature_extractor|(text_encoder|tokenizer)(_\d)?")
# Single letters, bytes and tokens such as [CLS] reveal nothing about a corpus, and a tokenizer needs them.
_NEUTRAL_TOKEN = re.compile(r"(##|▁|Ġ)?[\0-\u017f▁](</w>)?|<0x..>|\[[A-Z]+\]|</?(s|pad|unk|mask)>|<\|\w+\|>")


def tensor_names(names: Sequence[str], profiler: Profiler) -> list[str]:
    """Return the names to store for some tensors."""
    if _headers.of_parameters(names):
        return list(names)
    kept = [
        name if name in profiler.literals or name in profiler.words else f"zq{letters(i)}"
        for i, name in enumerate(names)
    ]
    profiler.note_strings(set(names) - set(kept))
    return kept


def describe_tensors(tensors: Sequence[Sequence[Any]]) -> str:
    return f"{len(tensors)} tensors of {sum(math.prod(shape) for _, _, shape in tensors):,} made-up numbers"


def safetensors(path: str, profiler: Profiler) -> Part:
    with open(path, "rb") as file:
        header = json.loads(file.read(min(_MAX_HEADER, int.from_bytes(file.read(8), "little"))))
    metadata = {key: value for key, value in (header.pop("__metadata__", None) or {}).items() if key == "format"}
    names = tensor_names(list(header), profiler)
    tensors = [[name, each["dtype"], each["shape"]] for name, each in zip(names, header.values())]
    recipe = {"format": "safetensors", "tensors": tensors, "metadata": metadata, "bytes": os.path.getsize(path)}
    return dict(recipe, summary=describe_tensors(tensors))


def is_folder(path: str) -> bool:
    """Return whether a folder holds a model or a tokenizer. A config.json alone is not enough."""
    names = os.listdir(path)
    has_content = any(
        _WEIGHTS.fullmatch(name) or name in ("tokenizer_config.json", "model_index.json") for name in names
    )
    return has_content and any(name in _MARKERS for name in names)


def folder(path: str, settings: Settings, describe: Callable[[str], Part | None]) -> Iterator[tuple[str, Part]]:
    """Yield the name and the recipe of each file in a folder that libraries load."""
    # Templates come last, when the special tokens are known.
    for name in sorted(os.listdir(path), key=lambda name: ("chat_template" in name, name)):
        file = os.path.join(path, name)
        recipe: Part | None = None
        if os.path.isdir(file) and _PART.fullmatch(name):
            recipe = {"format": "folder", "named": list(folder(file, settings, describe)), "groups": []}
        elif _WEIGHTS.fullmatch(name):
            recipe = describe(file)
        elif _SETTINGS.fullmatch(name) and os.path.getsize(file) <= _MAX_SETTINGS:
            recipe = {"format": "settings", "value": settings.of(_read_json(file))}
        elif name == "tokenizer.json":
            recipe = tokenizer(file, settings)
        elif name == "vocab.json":
            recipe = {"format": "vocabulary", "tokens": _tokens(_read_json(file), ())}
        elif name == "vocab.txt":
            with open(file, encoding="utf-8") as lines:
                recipe = {"format": "vocabulary", "tokens": _tokens({line[:-1]: i for i, line in enumerate(lines)}, ())}
        elif name == "merges.txt":
            recipe = {"format": "settings", "text": "#version: 0.2\n"}
        elif name == "chat_template.jinja":
            recipe = _template(file, settings)
        elif name == "additional_chat_templates":
            stems = [each[: -len(".jinja")] for each in sorted(os.listdir(file)) if each.endswith(".jinja")]
            templates = [_template(os.path.join(file, f"{stem}.jinja"), settings) for stem in stems]
            named = [[f"{settings.prose.text(stem)}.jinja", each] for stem, each in zip(stems, templates)]
            recipe = {"format": "folder", "named": named, "groups": []}
        if recipe:
            yield name, {key: value for key, value in recipe.items() if key != "summary"}


def _template(path: str, settings: Settings) -> Part:
    with open(path, encoding="utf-8") as file:
        return {"format": "settings", "text": settings.prose.template(file.read(_MAX_SETTINGS))}


def _read_json(path: str) -> Any:
    with open(path, encoding="utf-8") as file:
        return json.load(file)


def tokenizer(path: str, settings: Settings) -> Part:
    whole = _read_json(path)
    model = whole["model"]
    vocabulary = model.pop("vocab")
    numbers = vocabulary if isinstance(vocabulary, dict) else {token: i for i, (token, _) in enumerate(vocabulary)}
    if "merges" in model:
        model["merges"] = []
    special = [each["content"] for each in whole.get("added_tokens", ()) if each["special"]]
    recipe = {"format": "tokenizer", "value": settings.of(whole), "tokens": _tokens(numbers, special)}
    return dict(recipe, scored=isinstance(vocabulary, list))


def _tokens(numbers: dict[str, int], special: Sequence[str]) -> Part:
    kept = [[number, token] for token, number in numbers.items() if token in special or _NEUTRAL_TOKEN.fullmatch(token)]
    return {"count": max(numbers.values()) + 1, "kept": kept}
