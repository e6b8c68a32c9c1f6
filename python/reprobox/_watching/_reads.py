"""Journal the files that a process reads, lists and runs, and copy those that may change later."""

from __future__ import annotations

import contextlib
import io
import os
import re
import stat
import sys
import time
import tokenize
import zlib
from types import FrameType
from typing import Any, Callable

from .. import _lists
from . import _failure, _files, _folders

EVENTS = frozenset(
    ["open", "exec", "sqlite3.connect", "os.rename", "os.remove", "os.listdir", "os.scandir", "os.chdir"]
)

_NOT_DATA = re.compile(
    r"\.(pyc?|so[.\d]*|log|lock)$|-packages[/\\]|[/\\]lib[/\\]python3|^/(proc|sys|dev|etc|usr(?!/src))/"
)
_INSTALLED = tuple(
    os.path.join(root, part, "") for root in {sys.prefix, sys.base_prefix} for part in ("lib", "share", "ssl")
)
_OWN_PACKAGE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
# These list a package's folder to find its modules, and these other libraries to find its resources.
_FINDS_MODULES = ("importlib._bootstrap", "_frozen_importlib", "importlib.metadata", "pkgutil", "unittest")
_FINDS_RESOURCES = ("importlib_resources", "pkg_resources", "jinja2")
_STDLIB = os.path.join(os.path.dirname(os.__file__), "")
_CREDENTIAL = re.compile(_lists.CREDENTIAL_FILE)
WRITES = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
# The limits on recorded files: data files for each cell or test, and all files in total.
_MAX_FILES_PER_CELL = 200
_MAX_FILES = 20_000
_MAX_COPIED_BYTES = 128 << 20
_MAX_COPY_BYTES = 32 << 20


class Reads:
    """One process's file reads. The methods run inside the user's calls, so callers must catch their exceptions."""

    def __init__(self, folder: str, write: Callable[..., None], sources: _failure.Sources) -> None:
        self.write = write
        #: The id of the test whose body is running.
        self.test = ""
        #: Called each time that a data file is read. Returns whether it wants to be called for more files.
        self.listener: Callable[[str], bool] = lambda _path: False
        #: Set while no more data files can be recorded, so that opening one costs almost nothing.
        self.is_full = False
        self._folder, self._sources = folder, sources
        # A new kernel reads the other journals too.
        parent = os.path.dirname(folder)
        self._private = os.path.join(parent if os.path.basename(parent) == "journals" else folder, "")
        self._modified: dict[str, float] = {}
        self._ran: dict[str, float] = {}
        self._written: set[str] = set()
        # Code that is run by a relative name keeps it when the folder changes.
        self._paths: dict[str, str] = {}
        self._folders = _folders.Folders(write, self._place)
        self._fresh: set[str] = set()
        self._listed: set[tuple[str, str]] = set()
        self._copied = self._count = 0
        self._copying = ""
        # The number of calls of Colab's upload function, and the id of the last call's frame.
        self._uploads = self._uploader = 0

    def begin(self) -> None:
        """Begin a cell or a test, which has its own list of files."""
        self._fresh, self.is_full, self._uploader = set(), False, 0
        # IPython may patch an edited module's functions without running the module again.
        if "IPython.extensions.autoreload" in sys.modules:
            for filename in list(self._ran):
                with contextlib.suppress(OSError):
                    self._runs(filename)

    def on_event(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "exec":
            self._runs(args[0].co_filename)
        elif not is_path(args[0]):
            return
        elif event == "open":
            flags = args[2]
            if not flags & (os.O_WRONLY | os.O_CREAT):
                self._reads(absolute(args[0]))
            if flags & WRITES:
                self._changes(absolute(args[0]))
                self._note_upload(absolute(args[0]))
        elif event in ("os.listdir", "os.scandir"):
            self._lists(absolute(args[0]))
        elif event == "os.chdir":
            self._folders.on_chdir(os.path.realpath(absolute(args[0])))
        elif event == "sqlite3.connect":
            self._reads(absolute(args[0]))
        else:
            self._changes(absolute(args[0]))
            if event == "os.rename" and is_path(args[1]):
                self._changes(absolute(args[1]))

    def _place(self, frame: FrameType) -> dict[str, Any] | None:
        filename = frame.f_code.co_filename
        cell, _, offset = self._sources.find(filename)
        if cell:
            return {"cell": cell, "line": frame.f_lineno - offset} if filename not in _lists.TIMED_FILES else None
        if filename.startswith(_OWN_PACKAGE) or not self._sources.is_users(filename):
            return None
        return {"file": self._paths.get(filename) or absolute(filename), "line": frame.f_lineno}

    def _note_upload(self, path: str) -> None:
        """A file from the browser is an input, though the process itself writes it."""
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_filename.startswith(_OWN_PACKAGE):
            frame = frame.f_back
        if frame is not None and frame.f_globals.get("__name__") == "google.colab.files":
            self._uploads, self._uploader = self._uploads + (id(frame) != self._uploader), id(frame)
            self.write("read", time=time.time(), path=path, modified=0, upload=self._uploads)

    def _runs(self, filename: str) -> None:
        if filename.startswith(("<", _OWN_PACKAGE, self._private)) or _failure.is_library(filename):
            return
        if self._sources.find(filename)[0]:  # a cell has a file name, but no file
            return
        path = self._paths[filename] = absolute(filename)
        modified = os.stat(path).st_mtime
        if self._ran.get(filename) != modified and self._count < _MAX_FILES:
            self._ran[filename] = modified
            data = self._journal(path, modified, _MAX_COPY_BYTES, ran=True)
            encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
            self._sources.files[filename] = io.TextIOWrapper(io.BytesIO(data), encoding).read()

    def _reads(self, path: str) -> None:
        if path == self._copying or _NOT_DATA.search(path) or path.startswith((self._private, *_INSTALLED)):
            return
        wants_more = self.listener(path)
        is_config = path.lower().endswith(_lists.CONFIG_ENDINGS)
        if self._count >= _MAX_FILES or (len(self._fresh) >= _MAX_FILES_PER_CELL and not is_config):
            self.is_full = not wants_more
            return
        info = os.stat(path)
        if stat.S_ISREG(info.st_mode) and not (path in self._fresh and self._modified[path] == info.st_mtime):
            self._modified[path] = info.st_mtime
            self._fresh.add(path)
            self._journal(path, info.st_mtime, _lists.CONFIG_BYTES if is_config else 0)

    def _lists(self, folder: str) -> None:
        """Journal a folder inside a package that the user's code lists."""
        key = folder, self.test
        if key in self._listed or len(self._listed) >= _MAX_FILES or _NOT_DATA.search(folder) or not _lists_for_user():
            return
        self._listed.add(key)
        above = folder
        while not os.path.isfile(os.path.join(above, "__init__.py")):
            above, below = os.path.dirname(above), above
            if above == below:
                return
        self.write("read", time=time.time(), path=folder, modified=0, listed=True, test=self.test)

    def _changes(self, path: str) -> None:
        """Copy a file that has been read, before it is first overwritten."""
        if path in self._modified and path not in self._written:
            self._written.add(path)
            if os.stat(path).st_mtime == self._modified[path]:
                self._journal(path, self._modified[path], _MAX_COPY_BYTES)

    def _journal(self, path: str, modified: float, limit: int, ran: bool = False) -> bytes:
        """Journal a file, with a copy if it is no larger than the limit. Return what was copied."""
        fields: dict[str, Any] = {"time": time.time(), "path": path, "modified": modified}
        fields.update((key, value) for key, value in (("ran", ran), ("test", self.test)) if value)
        data = b""
        is_credential = not ran and _CREDENTIAL.search(os.path.basename(path)) is not None
        with contextlib.suppress(OSError):
            if limit and not is_credential and os.path.getsize(path) <= min(limit, _MAX_COPIED_BYTES - self._copied):
                data = self._read(path)
                fields["copy"] = self._keep(data, os.path.basename(path))
        self._count += 1
        self.write("read", **fields)
        return data

    def _read(self, path: str) -> bytes:
        self._copying = path
        try:
            with open(path, "rb") as file:
                return file.read()
        finally:
            self._copying = ""

    def _keep(self, data: bytes, basename: str) -> str:
        """Write a copy next to the journal atomically. Its name keeps the extension, which identifies its format."""
        name = f"copy-{zlib.crc32(data):08x}-{len(data)}-{basename[-60:]}"
        if not os.path.exists(os.path.join(self._folder, name)):
            draft = f"draft-{os.getpid()}-{time.time_ns()}"
            _files.append(self._folder, draft, data)
            os.replace(os.path.join(self._folder, draft), os.path.join(self._folder, name))
            self._copied += len(data)
        return name


def _lists_for_user() -> bool:
    """Return whether the user's code asked for a folder listing, ignoring frames of the standard library."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        filename, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if module.startswith(_FINDS_MODULES):
            return False
        if "-packages" in filename and not filename.startswith(_OWN_PACKAGE):
            return module.startswith(_FINDS_RESOURCES)
        if not filename.startswith((_OWN_PACKAGE, _STDLIB, "<frozen")):
            return True
        frame = frame.f_back
    return False


def is_path(value: Any) -> bool:
    """Return False for a descriptor, and for an object whose `__fspath__` would run the user's code."""
    return issubclass(type(value), (str, bytes)) or str(type(value).__module__).startswith("pathlib")


def absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))
