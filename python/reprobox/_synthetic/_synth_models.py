"""Write model files with made-up weights, from the recipes of _describing/_profile_models.py and related modules.

As in _synth.py, each function must be self-contained. Only Keras files need a library, so the others are the same
whichever release of a framework reads them.
"""

from __future__ import annotations

from typing import Any

from ._synth import letters


def weight_bytes(name: str, code: str, rng: Any) -> bytes:
    """Return a block of small numbers to repeat. `code` is a safetensors dtype. Integers are zero."""
    import re
    import struct

    letter = {"F64": "d", "F32": "f", "BF16": "f", "F16": "e"}.get(code)
    if letter is None:
        return bytes(8 * 1009)
    # Variances must be positive. Keras files number their weights instead of naming them.
    middle = 1 if re.search(r"_var|norm\w*[./](weight|gamma|vars/[03])|_sq$", name, re.IGNORECASE) else 0
    block = struct.pack(f"<1009{letter}", *(middle + rng.uniform(-0.05, 0.05) for _ in range(1009)))
    return b"".join(block[at + 2 : at + 4] for at in range(0, len(block), 4)) if code == "BF16" else block


def write_repeated(file: Any, block: bytes, size: int) -> None:
    block *= min(256, size // len(block) + 1)
    for at in range(0, size, len(block)):
        file.write(block[: size - at])


def write_safetensors(path: str, recipe: Any, rng: Any) -> None:
    """For a model over 1 GiB, write only the first 2 MiB of each tensor. The rest of the sparse file is zeros."""
    import json
    import math
    import re

    header: Any = {"__metadata__": recipe["metadata"]} if recipe["metadata"] else {}
    end = 0
    for name, dtype, shape in recipe["tensors"]:
        start, end = end, end + math.prod(shape) * int([*re.findall(r"\d+", dtype), 8][0]) // 8
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with open(path, "wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name, dtype, _ in recipe["tensors"]:
            start, stop = header[name]["data_offsets"]
            file.seek(8 + len(text) + start)
            size = min(stop - start, 2 << 20) if end > 1 << 30 else stop - start
            write_repeated(file, weight_bytes(name, dtype, rng), size)
        file.truncate(8 + len(text) + end)


def write_torch(path: str, recipe: Any, rng: Any) -> None:
    """Write a checkpoint in its original format, since not every release loads the format from before torch 1.6."""
    import pickle
    import zipfile

    storages: Any = {"legacy": recipe["legacy"], "list": []}
    content = pickle.PROTO + b"\x02" + pickled(recipe["tree"], "", storages) + pickle.STOP
    if recipe["legacy"]:
        system = {"protocol_version": 1001, "little_endian": True, "type_sizes": {"short": 2, "int": 4, "long": 4}}
        with open(path, "wb") as legacy:
            legacy.writelines([*(pickle.dumps(each, 2) for each in (0x1950A86A20F9469CFC6C, 1001, system)), content])
            legacy.write(pickle.dumps([str(key) for key in range(len(storages["list"]))], 2))
            for name, code, count, size in storages["list"]:
                legacy.write(count.to_bytes(8, "little"))
                write_repeated(legacy, weight_bytes(name, code, rng), count * size)
        return
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", content)
        archive.writestr("archive/version", "3\n")
        for key, (name, code, count, size) in enumerate(storages["list"]):
            with archive.open(f"archive/data/{key}", "w", force_zip64=count * size > 1 << 30) as file:
                write_repeated(file, weight_bytes(name, code, rng), count * size)


def pickled(node: Any, key: str, storages: Any) -> bytes:
    """Pickle a node of a checkpoint's tree as torch.save would, and list the storages that it refers to."""
    import pickle

    def encode(inner: Any) -> bytes:
        return pickled(inner, key, storages)

    def named(name: str) -> bytes:
        return pickle.GLOBAL + "{0}\n{2}\n".format(*name.rpartition(".")).encode()

    def call(name: str, *args: bytes) -> bytes:
        return named(name) + pickle.MARK + b"".join(args) + pickle.TUPLE + pickle.REDUCE

    def filled(start: bytes, pairs: Any, state: Any = None) -> bytes:
        items = b"".join(encode(name) + pickled(item, str(name), storages) for name, item in pairs)
        start += pickle.MARK + items + pickle.SETITEMS if items else b""
        return start if state is None else start + encode(state) + pickle.BUILD

    no_hooks = call("collections.OrderedDict")
    if not isinstance(node, dict):
        return pickle.dumps(node, 2)[2:-1]
    if "tensor" in node:
        storage, strides = storage_of(node, key, storages)
        layout = (encode(each) for each in (0, tuple(node["shape"]), strides, node["requires_grad"]))
        return call("torch._utils._rebuild_tensor_v2", encode(storage) + pickle.BINPERSID, *layout, no_hooks)
    if "parameter" in node:
        return call(
            "torch._utils._rebuild_parameter", encode(node["parameter"]), encode(node["requires_grad"]), no_hooks
        )
    if "numpy" in node:
        return pickled_numpy(node)
    if "container" in node:
        return filled(call(node["container"], *map(encode, node["args"])), node.get("items", ()), node.get("state"))
    if "object" in node:
        return filled(named(node["object"]) + pickle.EMPTY_TUPLE + pickle.NEWOBJ, node["items"], node["state"])
    if "dict" in node:
        return filled(pickle.EMPTY_DICT, node["dict"])
    if "list" in node:
        return pickle.EMPTY_LIST + pickle.MARK + b"".join(map(encode, node["list"])) + pickle.APPENDS
    return pickle.MARK + b"".join(map(encode, node["tuple"])) + pickle.TUPLE if "tuple" in node else named(node["name"])


def storage_of(tensor: Any, name: str, storages: Any) -> tuple[Any, tuple[int, ...]]:
    """List a tensor's storage, and return the node that refers to it and the tensor's strides."""
    import math

    kind, shape = tensor["tensor"][len("torch.") : -len("Storage")], tensor["shape"]
    sizes = {"ComplexDouble": 16, "ComplexFloat": 8, "Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2}
    code = {"Double": "F64", "Float": "F32", "Half": "F16", "BFloat16": "BF16"}.get(kind, "")
    key, count = str(len(storages["list"])), math.prod(shape)
    storages["list"].append((name, code, count, dict(sizes, BFloat16=2, Short=2).get(kind, 1)))
    reference = ["storage", {"name": tensor["tensor"]}, key, tensor["device"], count, *[None] * storages["legacy"]]
    return {"tuple": reference}, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def pickled_numpy(node: Any) -> bytes:
    """Pickle a scalar or an array of zeros, with the numpy module name that the reporter's file had."""
    import math
    import pickle

    state = {"tuple": [3, "|" if node["numpy"][1] == "1" else "<", None, None, None, -1, -1, 0]}
    dtype = {"container": "numpy.dtype", "args": [node["numpy"], False, True], "state": state}
    zeros = bytes(int(node["numpy"][1]) * math.prod(node["shape"] or ()))
    if node["shape"] is None:
        return pickled({"container": node["module"] + ".scalar", "args": [dtype, zeros]}, "", None)
    array = {"container": node["module"] + "._reconstruct", "args": [{"name": "numpy.ndarray"}, (0,), b"b"]}
    return (
        pickled(array, "", None)
        + pickled({"tuple": [1, tuple(node["shape"]), dtype, False, zeros]}, "", None)
        + pickle.BUILD
    )


def write_layers(path: str, recipe: Any, rng: Any) -> None:
    import json

    import h5py
    import numpy

    with h5py.File(path, "w") as file:
        for name, attributes in recipe["groups"]:
            for key, value in attributes.items():
                names = [each.encode() for each in value] if isinstance(value, list) else None
                text = json.dumps(value) if isinstance(value, dict) else value
                file.require_group(name).attrs[key] = text if names is None else names
            file.require_group(name)
        for name, dtype, shape in recipe["tensors"]:
            block = numpy.frombuffer(weight_bytes(name, "F32" if "float" in dtype else "", rng), "<f4")
            file[name] = numpy.resize(block, shape).astype(dtype)


def write_settings(path: str, recipe: Any, _rng: Any) -> None:
    import json

    with open(path, "w", encoding="utf-8") as file:
        file.write(recipe["text"] if "text" in recipe else json.dumps(recipe["value"]))


def vocabulary(tokens: Any) -> list[str]:
    kept = dict(tokens["kept"])
    return [kept.get(number, f"zq{letters(number)}") for number in range(tokens["count"])]


def write_vocabulary(path: str, recipe: Any, rng: Any) -> None:
    words = vocabulary(recipe["tokens"])
    numbered = {"value": {word: number for number, word in enumerate(words)}}
    write_settings(path, numbered if path.endswith(".json") else {"text": "\n".join(words)}, rng)


def write_tokenizer(path: str, recipe: Any, rng: Any) -> None:
    words = vocabulary(recipe["tokens"])
    vocab = [[word, -1.0] for word in words] if recipe["scored"] else {word: i for i, word in enumerate(words)}
    write_settings(path, {"value": dict(recipe["value"], model=dict(recipe["value"]["model"], vocab=vocab))}, rng)
