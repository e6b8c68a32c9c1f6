"""Recipes for torch checkpoints. Reading a checkpoint never imports or calls anything that its pickle names.

A recipe is a tree, which docs/format.md defines. It has the checkpoint's keys, classes and small numbers, since code
builds its model from those. It has no weights, and no string or number that may be data.
"""

from __future__ import annotations

import os
import pickle
import re
import zipfile
from typing import Any, ClassVar

from .._synthetic._synth import letters
from . import _headers, _settings
from ._profile import Profiler
from ._profile_base import Part
from ._profile_models import describe_tensors

_LEGACY_MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, 2)
_MAX_NODES = 300_000
# A list with more numbers than this is a training history or a data sample, not a setting.
_MAX_SETTINGS = 16
_VERSION = re.compile(r"\d+\.\d+[\w.+]{0,20}")
# The attributes of torch's own modules that hold an option. A user may set any other.
_OPTION = re.compile(r"(\w+_)?(mode|padding|reduction|approximate|nonlinearity|activation)")
_KEY = re.compile(r"[a-z_][a-z0-9_-]{0,60}|[A-Z][a-z]+[A-Z]\w*|[A-Z_]+")
_CONTAINERS = ("collections.OrderedDict", "collections.Counter", "__builtin__.set", "builtins.set", "torch.Size")
_PATHS = re.compile(r"pathlib\.(_local\.)?\w*Path")


class _Stub:
    """Takes the place of whatever a pickle names, and notes what is done to it."""

    name: ClassVar[str]
    args: tuple[Any, ...]

    def __new__(cls, *args: Any) -> Any:
        stub = super().__new__(cls)
        stub.args, stub.called, stub.state, stub.items = args, False, None, {}
        return stub

    def __init__(self, *_args: Any) -> None:
        self.called = True
        self.items: dict[Any, Any]

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return type("Stub", (_Stub,), {"name": f"{module}.{name}"})

    def persistent_load(self, storage: Any) -> Any:
        return storage


def checkpoint(path: str, profiler: Profiler) -> Part:
    content, first = _load(path), _Tree(profiler, set())
    first.node(content)
    tree = _Tree(profiler, {size for _, _, shape in first.tensors for size in shape})
    root = tree.node(content)
    recipe = {"format": "torch", "tree": root, "legacy": not zipfile.is_zipfile(path), "bytes": os.path.getsize(path)}
    return dict(recipe, summary=describe_tensors(tree.tensors))


def _load(path: str) -> Any:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            (name,) = (each for each in archive.namelist() if each.endswith("/data.pkl"))
            if name.replace("data.pkl", "constants.pkl") in archive.namelist():
                raise ValueError("TorchScript is code")
            return _Reader(archive.open(name)).load()
    with open(path, "rb") as file:
        if file.read(len(_LEGACY_MAGIC)) != _LEGACY_MAGIC:
            raise ValueError("it is no checkpoint")
        return [_Reader(file, encoding="latin-1").load() for _ in ("protocol", "system", "content")][-1]


class _Tree:
    def __init__(self, profiler: Profiler, sizes: set[int]) -> None:
        """`sizes` are the tensors' dimensions, which are in the recipe anyway."""
        self._profiler, self._sizes = profiler, sizes
        self._nodes = 0
        self._made_up: dict[str, str] = {}
        self.tensors: list[list[Any]] = []

    def node(self, value: Any, trusted: bool = False, key: str = "") -> Any:
        """Describe the value of `key`. It is `trusted` if it is an attribute of one of torch's own objects."""
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise MemoryError("the checkpoint has too many parts")
        if isinstance(value, _Stub):
            return self._object(value)
        if isinstance(value, type):
            return {"name": value.name}  # type: ignore[attr-defined]
        if isinstance(value, dict):
            return {"dict": self._pairs(value, trusted)}
        if isinstance(value, (list, tuple)):
            is_long = len(value) > _MAX_SETTINGS and all(type(item) in (int, float) for item in value)
            items = [type(item)(i) if is_long else self.node(item, trusted, key) for i, item in enumerate(value)]
            return {"list" if isinstance(value, list) else "tuple": items}
        if isinstance(value, str):
            is_version = "version" in key.lower() and _VERSION.fullmatch(value)
            return self._text(value, is_kept=bool(is_version or (trusted and _OPTION.fullmatch(key))))
        if type(value) in (int, float):
            return self._number(value, key, trusted)
        return value if isinstance(value, bool) else None

    def _number(self, value: float, key: str, trusted: bool) -> float:
        is_size = type(value) is int and (trusted or value in self._sizes or value & (value - 1) == 0)
        is_large = type(value) is int and abs(value) > _settings.SMALL and not is_size
        is_data = is_large or _settings.holds(key) == "statistic"
        return _settings.number(value, key, self._profiler.ranges.limits, is_data)

    def _text(self, text: str, is_kept: bool) -> str:
        if is_kept or not text or text in self._profiler.literals or text in self._profiler.words:
            return text
        self._profiler.note_strings([text])
        return self._made_up.setdefault(text, f"zq{letters(len(self._made_up))}")

    def _pairs(self, mapping: dict[Any, Any], trusted: bool) -> list[list[Any]]:
        """Describe a dictionary.

        Keys are kept if they name a model's parameters, or are words with values of several types.
        """
        names = [key for key in mapping if isinstance(key, str)]
        is_varied = len({getattr(item, "name", type(item)) for item in mapping.values()}) > 1
        # Dictionaries that all have the same keys are records, and their own keys may name people.
        inner = [tuple(item) for item in mapping.values() if isinstance(item, dict)]
        is_nested = len(set(inner)) == len(mapping) <= _MAX_SETTINGS
        are_names = trusted or _headers.of_parameters(names)
        are_words = (is_varied or is_nested) and len(mapping) < 500
        pairs: list[list[Any]] = []
        name: Any
        for key, item in mapping.items():
            if isinstance(key, str):
                is_known = key in ("state", "step", "exp_avg", "exp_avg_sq", "momentum_buffer", "version")
                name = self._text(key, are_names or is_known or (are_words and _KEY.fullmatch(key) is not None))
            elif type(key) is int:  # an optimizer numbers its parameters, and other numbers may be ids
                name = key if abs(key) < _settings.SMALL + len(mapping) else _settings.SMALL + len(mapping) + len(pairs)
            else:
                name = self.node(key, trusted)
            pairs.append([name, self.node(item, trusted, key if isinstance(key, str) else "")])
        return pairs

    def _object(self, stub: _Stub) -> Any:
        name, args = stub.name, stub.args
        if name in ("torch._utils._rebuild_tensor_v2", "torch._utils._rebuild_tensor"):
            _, storage, _, device = args[0][:4]
            tensor = {"tensor": storage.name.replace("torch.cuda.", "torch."), "shape": list(args[2]), "device": device}
            self.tensors.append(["", storage.name, args[2]])
            return dict(tensor, requires_grad=args[4:5] == (True,))
        if name.startswith("torch._utils._rebuild_parameter"):
            return {"parameter": self._object(args[0]), "requires_grad": args[1]}
        if name.endswith((".multiarray.scalar", ".multiarray._reconstruct")):
            shape, dtype = (list(stub.state[1]), stub.state[2]) if stub.state else (None, args[0])
            is_number = re.fullmatch(r"[biuf]\d", dtype.args[0])
            return {"numpy": dtype.args[0], "shape": shape, "module": name.rpartition(".")[0]} if is_number else None
        if name == "torch.device":
            return {"container": name, "args": list(args)}
        if name in _CONTAINERS or _PATHS.fullmatch(name):
            return self._container(stub)
        if stub.called and not name.endswith("._reconstructor"):
            return None
        of_torch = name.startswith("torch.")
        state = (
            self.node(stub.state, of_torch) if not isinstance(stub.state, dict) else self._attributes(stub, of_torch)
        )
        return {
            "object": args[0].name if stub.called else name,
            "state": state,
            "items": self._pairs(stub.items, False),
        }

    def _container(self, stub: _Stub) -> Part:
        items, args = stub.items, stub.args
        if stub.name == "collections.OrderedDict" and args:  # as Python 2 wrote one
            items, args = dict(args[0]), ()
        container = {"container": stub.name, "args": [self.node(arg, False) for arg in args]}
        # A state dict's own attribute has the version of each of its modules.
        state = self.node(stub.state, True) if stub.state and list(stub.state) == ["_metadata"] else None
        is_metadata = all(isinstance(item, dict) and list(item) == ["version"] for item in items.values())
        return dict(container, items=self._pairs(items, is_metadata), state=state)

    def _attributes(self, stub: _Stub, of_torch: bool) -> Part:
        """Describe an object's attributes. Their names are code, as are the names of submodules and parameters."""
        parts = ("_modules", "_parameters", "_buffers")
        pairs = []
        for key, item in stub.state.items():
            if key in parts and isinstance(item, _Stub):
                pairs.append([key, {"container": item.name, "args": [], "items": self._pairs(item.items, True)}])
            else:
                pairs.append([key, self.node(item, of_torch or key in parts, key)])
        return {"dict": pairs}
