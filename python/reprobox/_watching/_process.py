"""Observe what this process has loaded. Nothing here imports a package or calls into a device."""

from __future__ import annotations

import codecs
import contextlib
import locale
import os
import re
import sys
from typing import Any

from .. import _lists
from . import _frameworks

# Secret values go to the private journal only so that they can be masked in the bundle.
_RECORDED = (
    re.compile("|".join([_lists.ALLOWED_VARIABLE, _lists.LOCALE_VARIABLE, _lists.LAUNCHER_VARIABLE])),
    re.compile(_lists.SECRET_VARIABLE),
)
_STARTS_GPU = ("cuInit", "hipInit")
_LIBRARY = re.compile(rb" (/[^\n]*\.so[.\d]*)(?: \(deleted\))?$", re.MULTILINE)


def at_start() -> dict[str, Any]:
    """Describe the interpreter and its surroundings."""
    facts: dict[str, Any] = {
        "work_dir": os.getcwd(),
        "executable": sys.executable or "",
        "stdlib": os.path.dirname(os.__file__),
        "prefix": sys.prefix,
        "environment": environment(),
        "variable_names": sorted(os.environ),
        "python": {
            "version": "{}.{}.{}".format(*sys.version_info),
            "implementation": sys.implementation.name,
            "build": " ".join(sys.version.split()),
            "machine": os.uname().machine if hasattr(os, "uname") else os.environ.get("PROCESSOR_ARCHITECTURE", ""),
            "bits": sys.maxsize.bit_length() + 1,
        },
    }
    with contextlib.suppress(LookupError):
        facts["python"]["encoding"] = codecs.lookup(locale.getpreferredencoding(False)).name
    with contextlib.suppress(AttributeError, OSError, ValueError):  # only glibc answers
        facts["libc"] = os.confstr("CS_GNU_LIBC_VERSION") or ""
    for file in _oom_counters():
        with contextlib.suppress(OSError, IndexError), open(file, encoding="ascii") as counters:
            facts["oom_kills"] = {"file": file, "count": int(re.findall(r"oom_kill (\d+)", counters.read())[0])}
            break
    return facts


def _oom_counters() -> list[str]:
    try:
        with open("/proc/self/cgroup", encoding="utf-8") as file:
            groups = dict(line.rstrip("\n").split(":", 2)[1:] for line in file)
    except OSError:
        return []
    # In a container, the mount's root is already the process's own group.
    first = [f"/sys/fs/cgroup/memory{path}/memory.oom_control" for path in (groups.get("memory", ""), "")]
    return [*first, f"/sys/fs/cgroup{groups.get('', '')}/memory.events"]


def environment() -> dict[str, str]:
    """Return the environment variables that a capture needs."""
    return {name: value for name, value in os.environ.items() if any(rule.search(name) for rule in _RECORDED)}


def _library_bytes() -> bytes:
    """Return the total code size of the mapped libraries, which Linux reports 100 times faster than their list."""
    try:
        with open("/proc/self/status", "rb", buffering=0) as status:
            return status.read(4096).partition(b"VmLib:")[2].partition(b"\n")[0]
    except OSError:
        return b""


def _variables() -> Any:
    """Return the environment variables undecoded, which is a hundred times faster than decoding them."""
    return getattr(os.environ, "_data", os.environ)


class Observer:
    """Reports what has changed in the process since the last check."""

    def __init__(self) -> None:
        self._module_count = 0
        self._polled_count = 0
        self._modules: set[str] = set()
        self._libraries: set[bytes] = set()
        self._library_bytes = b""
        self._environment = dict(_variables())
        self._path: list[str] = []
        self._sites: dict[str, int] = {}
        self._last: dict[str, Any] = {}
        self._gpu = {"gpu_context": False, "gpu_started": False}

    def on_symbol_lookup(self, function: object) -> bool:
        """Handle a symbol that ctypes looks up. Return whether it is the first sign of GPU use outside a framework."""
        is_new = function in _STARTS_GPU and not self._gpu["gpu_started"] and not _frameworks.is_calling()
        self._gpu["gpu_started"] |= is_new
        return is_new

    def has_changes(self) -> bool:
        """Return whether there are unreported modules or libraries, and nothing was imported since the last call.

        A framework loads cuDNN on its first GPU operation, long after its imports.
        """
        previous, self._polled_count = self._polled_count, len(sys.modules)
        return previous == self._polled_count and (previous != self._module_count or self.has_new_libraries())

    def has_new_libraries(self) -> bool:
        return _library_bytes() != self._library_bytes

    def seems_unchanged(self) -> bool:
        """Check, without a system call, that nothing has been imported or set since the last call of `changes`."""
        return len(sys.modules) == self._module_count and sys.path == self._path and _variables() == self._environment

    def changes(self, thorough: bool) -> dict[str, Any]:
        """Return what has changed. Unless `thorough` is set, the costly parts are read only after an import."""
        self._path = list(sys.path)
        state: dict[str, Any] = {"path": [os.path.abspath(entry) for entry in sys.path if type(entry) is str]}
        changed: dict[str, Any] = {}
        if self._site_changed(state["path"]):
            state["installed"] = sorted(
                name
                for folder in self._sites
                for name in os.listdir(folder)
                if name.endswith((".dist-info", ".egg-info"))
            )
        if _variables() != self._environment:
            self._environment = dict(_variables())
            state["environment"] = environment()
        if thorough or len(sys.modules) != self._module_count:
            modules = self._new_modules()
            versions = {name: _frameworks.version(name) for name in modules if "." not in name}
            changed.update(modules=modules, libraries=self._new_libraries())
            changed["versions"] = {name: version for name, version in versions.items() if version}
            state["frameworks"] = _frameworks.describe()
        for key, value in {**state, **self._gpu}.items():
            if self._last.get(key) != value:
                self._last[key] = changed[key] = value
        return {key: value for key, value in changed.items() if value}

    def _site_changed(self, path: list[str]) -> bool:
        """Notice a `%pip install`, which adds and removes entries of site-packages."""
        previous, self._sites = self._sites, {}
        for folder in path:
            if folder.endswith("-packages"):
                with contextlib.suppress(OSError):
                    self._sites[folder] = os.stat(folder).st_mtime_ns
        return self._sites != previous

    def _new_modules(self) -> dict[str, str]:
        modules = sys.modules.copy()
        self._module_count = len(modules)
        files = {name: _frameworks.peek(modules[name], "__file__") for name in modules.keys() - self._modules}
        self._modules.update(files)
        return {name: os.path.abspath(file) for name, file in files.items() if type(file) is str}

    def _new_libraries(self) -> list[str]:
        mapped: set[bytes] = set()
        self._library_bytes = _library_bytes()
        with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
            text = maps.read()
            mapped = set(_LIBRARY.findall(text)) - self._libraries
            # Listing devices only opens this file. It is mapped only once there is a CUDA context.
            self._gpu["gpu_context"] |= b" /dev/nvidia-uvm\n" in text
        self._libraries |= mapped
        return sorted(map(os.fsdecode, mapped))
