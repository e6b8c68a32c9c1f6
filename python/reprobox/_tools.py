"""Jobs that the Go code needs done in Python. Each takes and returns JSON, and runs in a throwaway process."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
from typing import Any


def main(folder: str, tool: str) -> None:
    with open(os.path.join(folder, "program.json"), encoding="utf-8") as file:
        answer = globals()[tool](json.load(file))
    with open(os.path.join(folder, "output.json"), "w", encoding="utf-8") as file:
        json.dump(answer, file)


def library_version(library: dict[str, str]) -> int:
    """Ask cuDNN or the CUDA runtime for its version.

    Neither call initializes a device, but cuDNN aborts if one of its libraries is missing.
    """
    import ctypes

    loaded, version = ctypes.CDLL(library["path"]), ctypes.c_int()
    if library["name"] == "cudnn":
        return int(loaded.cudnnGetVersion())
    loaded.cudaRuntimeGetVersion(ctypes.byref(version))
    return version.value


def devices(name: str) -> list[str]:
    """List a framework's devices, for runs in which the replayed code did not."""
    framework = importlib.import_module(name)
    if name == "tensorflow":
        return [device.name.replace("/physical_device:", "") for device in framework.config.list_physical_devices()]
    if name == "jax":
        return [f"{device.platform.upper()}:{device.id}" for device in framework.devices()]
    metal = getattr(framework.backends, "mps", None)
    count = (
        framework.cuda.device_count() if framework.cuda.is_available() else int(bool(metal and metal.is_available()))
    )
    return ["CPU:0"] + [f"GPU:{i}" for i in range(count)]


def outlines(sources: list[str]) -> list[dict[str, Any]]:
    """Parse sources into outlines. The sources are in base64, since a module need not be UTF-8."""
    import binascii
    import gc
    import warnings

    from ._parsing._outline import outline

    gc.disable()  # syntax trees have no cycles, and searching for cycles is slow
    warnings.simplefilter("ignore")  # the parser warns about each invalid escape sequence
    return [outline(binascii.a2b_base64(source)) for source in sources]


def _parsed(source: str) -> Any:
    """Return the syntax of a source in base64, or None if it does not parse."""
    import binascii
    import warnings

    from ._shrinking._syntax import Syntax

    warnings.simplefilter("ignore")
    try:
        return Syntax(binascii.a2b_base64(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def analyses(job: dict[str, Any]) -> list[dict[str, Any]]:
    from ._shrinking import _cuts, _flow

    found = outlines(job["sources"])
    for outline, syntax in zip(found, map(_parsed, job["sources"])):
        if syntax is not None:
            syntax.imported.update(job["imported"] or ())
            outline.update(flows=_flow.describe(syntax), cuts=_cuts.describe(syntax))
    return found


def trace_edits(texts: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    from ._shrinking._instrument import edits

    found: list[list[dict[str, Any]]] = [[] for _ in texts]
    for number, text in enumerate(texts):
        with contextlib.suppress(RecursionError):
            syntax = _parsed(text["source"])
            found[number] = edits(syntax, number, text["failing_line"]) if syntax else []
    return found


def script_as_test(job: dict[str, str]) -> dict[str, str]:
    from ._shrinking._as_test import convert

    return convert(job["script"], job["failing"])


def pasted_statements(texts: list[str]) -> list[list[dict[str, Any]]]:
    import warnings

    from ._parsing._pasted import statements

    warnings.simplefilter("ignore")
    return [statements(text) for text in texts]


def function_changes(functions: list[dict[str, Any]]) -> list[dict[str, str]]:
    import binascii

    from ._parsing._changes import change

    changes = {}
    for each in functions:
        older, newer = (binascii.a2b_base64(each[side]) for side in ("older", "newer"))
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            name, diff = change(older, newer, each["line"], each["in_older"])
            changes[each["file"], name] = diff
    return [{"file": file, "function": name, "diff": diff} for (file, name), diff in changes.items() if diff]


def profile_files(job: dict[str, Any]) -> dict[str, Any]:
    from ._describing import _profile_files

    return _profile_files.describe(job)


def write_synthetic_files(files: list[dict[str, Any]]) -> None:
    from ._synthetic._synth_files import synthetic_file

    for file in files:
        synthetic_file(file["path"], file["recipe"])


def unpack_source(job: dict[str, str]) -> None:
    from ._running import _backend

    _backend.unpack(job["archive"], job["folder"])


def call_backend(job: dict[str, Any]) -> Any:
    from ._running import _backend

    return _backend.call(job)


def _bytecode(file: str) -> bytes:
    """Return a hash-based .pyc for a source file, followed by the SHA-256 of the source."""
    import hashlib
    import marshal
    from importlib.util import MAGIC_NUMBER, source_hash

    with open(file, "rb") as opened:
        source = opened.read()
    code = compile(source, os.path.basename(file), "exec", dont_inherit=True)  # importing sets the real path
    checked_by_hash = (0b11).to_bytes(4, "little")
    return MAGIC_NUMBER + checked_by_hash + source_hash(source) + marshal.dumps(code) + hashlib.sha256(source).digest()


def compile_files(sources: dict[str, str]) -> None:
    """Compile each source file, without running it, into the file that its key names."""
    import gc
    import warnings

    gc.disable()
    warnings.simplefilter("ignore")
    files = sorted(sources, key=lambda file: os.path.getsize(sources[file]))  # balances the work among processes
    shares = max(1, min(os.cpu_count() or 1, 8, len(files) // 8)) if hasattr(os, "fork") else 1
    share = next((n for n in range(1, shares) if os.fork() == 0), 0)
    for file in files[share::shares]:
        with contextlib.suppress(Exception), open(file, "wb") as output:
            output.write(_bytecode(sources[file]))
    if share:
        os._exit(0)
    for _ in range(1, shares):
        os.wait()


def run_kernel(vendor: str) -> str:
    from ._running import _device_check

    return _device_check.run_here_and_in_a_child(vendor)
