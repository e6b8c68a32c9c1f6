"""Make Python's file functions accept Windows and macOS paths: any letter case, and Windows drives and backslashes.

This handles paths that the code computes. Path literals are already rewritten, since native libraries open them too.
"""

from __future__ import annotations

import builtins
import functools
import io
import os
import re
import sys
from importlib.machinery import FileFinder
from typing import Any, Callable

from .._synthetic._random import after_import

_ON_DRIVE = re.compile(r"(?:^|/)([A-Za-z]):(?:/|$)")
# Each maps to how many of its first arguments are paths.
_OF_OS = {
    **dict.fromkeys("open stat lstat access listdir scandir chdir mkdir rmdir remove unlink utime chmod".split(), 1),
    **dict.fromkeys("readlink truncate statvfs listxattr getxattr setxattr".split(), 1),
    **dict.fromkeys(["rename", "replace", "link", "symlink"], 2),
}
_OF_OS_PATH = ("abspath", "normpath", "realpath", "isabs", "split", "basename", "dirname")
_stat, _lstat, _listdir = os.stat, os.lstat, os.listdir
# Listing a large folder for each file that the code writes there would take very long, so it is listed once.
_MANY_NAMES = 200
_large_folders: dict[tuple[int, int], dict[str, str]] = {}


class Replacement:
    """Replaces a built-in function. Like a built-in, it does not become a bound method when stored in a class."""

    def __init__(self, original: Callable[..., Any], call: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original)
        self._call = call
        # pickle looks the function up in this module, and must find this same object.
        self.__module__ = {"posix": "os", "_io": "io"}.get(self.__module__, self.__module__)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self._call(*args, **options)

    def __reduce__(self) -> str:
        return str(vars(self)["__name__"])


def translate(root: str, is_windows: bool) -> None:
    """Patch the file functions. `root` is the folder that represents the root of the reporter's machine."""

    def with_slashes(path: str) -> str:
        if not is_windows:
            return path
        is_share, path = path.startswith("\\\\"), path.replace("\\", "/")
        drive = _ON_DRIVE.search(path)  # the code may have joined it to a folder
        if drive:
            return f"{root}/{drive[1].upper()}/{path[drive.end() :]}"
        return root + path[1:] if is_share else path

    def on_disk(path: str) -> str:
        path = with_slashes(path)
        return _match_case(path) if not path.startswith("/") or path.startswith(root) else path

    builtins.open = io.open = _translating(io.open, 1, on_disk)
    for name in _OF_OS.keys() & vars(os).keys():
        original = getattr(os, name)
        setattr(os, name, _translating(original, _OF_OS[name], on_disk))
        for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if original in supporting:
                supporting.add(getattr(os, name))
    if not is_windows:
        return
    for name in _OF_OS_PATH:
        setattr(os.path, name, _translating(getattr(os.path, name), 1, with_slashes))
    os.path.altsep = "\\"
    after_import("pathlib", _split_at_backslashes)
    for name in ("fnmatch", "glob"):  # on macOS, patterns are case-sensitive
        after_import(name, _match_any_case)

    def finder_for(entry: str) -> FileFinder:
        if with_slashes(entry) == entry:
            raise ImportError
        return next(hook for hook in sys.path_hooks if "FileFinder" in repr(hook))(on_disk(entry))  # type: ignore[return-value]

    sys.path_hooks.insert(0, finder_for)


def _split_at_backslashes(pathlib: Any, _new: bool) -> None:
    if hasattr(pathlib, "_posix_flavour"):  # from 3.12 on, pathlib relies on os.path
        pathlib._posix_flavour.altsep = "\\"


def _match_any_case(module: Any, _new: bool) -> None:
    if hasattr(module, "translate"):
        original = module.translate
        module.translate = lambda *args, **options: f"(?i:{original(*args, **options)})"


def _translating(original: Callable[..., Any], count: int, convert: Callable[[str], str]) -> Replacement:
    def call(*args: Any, **options: Any) -> Any:
        given, paths = {}, list(args)
        for at, path in enumerate(args[:count] if options.get("dir_fd") is None else ()):
            text = os.fspath(path) if isinstance(path, os.PathLike) else path
            converted = convert(text) if isinstance(text, str) else text
            if isinstance(text, str) and converted != text:
                paths[at], given[converted] = converted, text
        try:
            return original(*paths, **options)
        except OSError as error:
            if error.filename in given:
                error.filename = given[error.filename]
            raise

    return Replacement(original, call)


def _exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


def _match_case(path: str) -> str:
    """Return a path with the letter case that it has on disk, for as much of it as exists."""
    folder, slash, name = path.rpartition("/")
    if not path or _exists(path):
        return path
    folder = _match_case(folder) + slash
    if _exists(folder + name):
        return folder + name
    try:
        names = _names_in(folder or ".")
    except (OSError, ValueError):
        return folder + name
    if not _exists(folder + names.get(name.lower(), name)):
        names[name.lower()] = name  # the code may be about to create it
    return folder + names.get(name.lower(), name)


def _names_in(folder: str) -> dict[str, str]:
    """Map the lower-case form of each name in a folder to its real name."""
    info = _stat(folder)
    key = (info.st_dev, info.st_ino)
    names = _large_folders.get(key) or {each.lower(): each for each in _listdir(folder)}
    if len(names) >= _MANY_NAMES:
        _large_folders[key] = names
    return names
