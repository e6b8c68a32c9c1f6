"""Recipes for Keras' files: the layers' settings, and the names and shapes of their weights."""

from __future__ import annotations

import io
import json
import os
import zipfile
from typing import Any

from ._profile_base import Part
from ._profile_models import describe_tensors
from ._settings import Settings

_TEXTS = ("keras_version", "backend", "name")
_LISTS = ("layer_names", "weight_names")
_CONFIGS = ("model_config", "training_config")
_MAX_ARCHIVE = 2 << 30


def holds_weights(path: str) -> bool:
    import h5py

    with h5py.File(path, "r") as file:
        return "keras_version" in file.attrs or "layer_names" in file.attrs or "vars" in file


def weights(source: Any, settings: Settings) -> Part:
    """Describe an HDF5 file. `source` is its path or a file object."""
    import h5py

    tensors: list[list[Any]] = []
    with h5py.File(source, "r") as file:
        groups = [["/", _attributes(file, settings)]]

        def visit(name: str, item: Any) -> None:
            if isinstance(item, h5py.Group):
                groups.append([name, _attributes(item, settings)])
            elif item.dtype.kind in "biuf":
                tensors.append([name, item.dtype.name, list(item.shape)])
            else:
                raise ValueError("its vocabulary is data")

        file.visititems(visit)
        size = int(file.id.get_filesize())
    return {
        "format": "layers",
        "groups": groups,
        "tensors": tensors,
        "bytes": size,
        "summary": describe_tensors(tensors),
    }


def _attributes(group: Any, settings: Settings) -> dict[str, Any]:
    def text(value: Any) -> str:
        return value.decode() if isinstance(value, bytes) else str(value)

    found: dict[str, Any] = {name: text(group.attrs[name]) for name in _TEXTS if name in group.attrs}
    found.update({name: list(map(text, group.attrs[name])) for name in _LISTS if name in group.attrs})
    found.update({name: _config(text(group.attrs[name]), settings) for name in _CONFIGS if name in group.attrs})
    return found


def _config(text: str, settings: Settings) -> Any:
    if '"__lambda__"' in text or '"function_type": "lambda"' in text:
        raise ValueError("it holds bytecode, which a bundle never does")
    return settings.of(json.loads(text))


def archive(path: str, settings: Settings) -> Part:
    """Describe a .keras file."""
    if os.path.getsize(path) > _MAX_ARCHIVE:
        raise MemoryError(path)
    with zipfile.ZipFile(path) as zipped:
        layers = weights(io.BytesIO(zipped.read("model.weights.h5")), settings)
        version = json.loads(zipped.read("metadata.json"))["keras_version"]
        named = [
            ["config.json", {"format": "settings", "value": _config(zipped.read("config.json").decode(), settings)}],
            ["metadata.json", {"format": "settings", "value": {"keras_version": version}}],
            ["model.weights.h5", layers],
        ]
        for name in zipped.namelist():
            if name.endswith("/vocabulary.txt"):
                words = zipped.read(name).decode().split("\n")
                kept = [[i, word] for i, word in enumerate(words) if word in ("", "[UNK]")]
                named.append([name, {"format": "vocabulary", "tokens": {"count": len(words), "kept": kept}}])
    return {"format": "zip", "named": named, "summary": layers.pop("summary")}
