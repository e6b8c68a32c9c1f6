"""Build a wheel from a project's folder, through the hooks of PEP 517. This runs the project's code."""

from __future__ import annotations

import contextlib
import functools
import glob
import hashlib
import importlib
import os
import pathlib
import shlex
import shutil
import sys
import sysconfig
import warnings
from typing import Any


def unpack(archive: str, folder: str) -> None:
    warnings.simplefilter("ignore")  # some Pythons warn that their handling of links will change
    shutil.unpack_archive(archive, folder)


def call(job: dict[str, Any]) -> Any:
    """Return what else the build requires or, given a folder for it, the name of the wheel."""
    os.chdir(job["project"])
    sys.path[:0] = [os.path.abspath(folder) for folder in job["backend_path"] or ()]
    module, _, attributes = job["backend"].partition(":")
    backend = functools.reduce(getattr, filter(None, attributes.split(".")), importlib.import_module(module))
    if not job["output"]:
        return list(getattr(backend, "get_requires_for_build_wheel", list)())
    if not job["reuse"]:
        return backend.build_wheel(job["output"])
    _use_ccache(job["reuse"])
    if not module.startswith(("mesonpy", "scikit_build_core")):
        return backend.build_wheel(job["output"])
    objects = os.path.join(job["reuse"], "ninja-" + _configuration())
    if os.path.exists(objects):
        with contextlib.suppress(Exception, SystemExit):
            return backend.build_wheel(job["output"], {"build-dir": objects})
    for old in glob.glob(os.path.join(glob.escape(job["reuse"]), "ninja-*")):
        shutil.rmtree(old)
    return backend.build_wheel(job["output"], {"build-dir": objects})


def _configuration() -> str:
    """Hash what meson and CMake read only once and then cache: the tools' paths, and the defaults of options."""
    digest = hashlib.sha256(os.fsencode(sys.prefix))
    anywhere = ("meson.options", "meson_options.txt", "CMakeLists.txt", "*.cmake")
    for pattern in ("pyproject.toml", "meson.build", "subprojects/*/meson.build", *(f"**/{each}" for each in anywhere)):
        for file in sorted(pathlib.Path().glob(pattern)):
            digest.update(file.read_bytes() if file.is_file() else b"")
    return digest.hexdigest()[:16]


def _use_ccache(folder: str) -> None:
    """Put ccache, if there is one, on PATH under the names of the compilers."""
    programs, ccache = os.path.join(folder, "compilers"), shutil.which("ccache")
    shutil.rmtree(programs, ignore_errors=True)
    os.makedirs(programs)
    if not ccache or os.name != "posix":
        return
    with contextlib.suppress(FileNotFoundError):  # do not reuse settings from an earlier commit's build
        os.remove(os.path.join(folder, "ccache", "ccache.conf"))
    pythons = (shlex.split(sysconfig.get_config_var(name) or "cc")[0] for name in ("CC", "CXX"))
    for name in {"cc", "c++", "gcc", "g++", "clang", "clang++", "nvcc", *map(os.path.basename, pythons)}:
        if shutil.which(name):
            os.symlink(ccache, os.path.join(programs, name))
    os.environ.update(PATH=programs + os.pathsep + os.environ["PATH"], CCACHE_DIR=os.path.join(folder, "ccache"))
    os.environ["CCACHE_SLOPPINESS"] = "include_file_mtime,include_file_ctime"  # the files have just been written
