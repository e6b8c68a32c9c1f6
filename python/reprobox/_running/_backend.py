"""Build a wheel from a project's folder, through the hooks of PEP 517. This runs the project's code."""

from __future__ import annotations

import functools
import importlib
import os
import shutil
import sys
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
    if job["output"]:
        return backend.build_wheel(job["output"])
    return list(getattr(backend, "get_requires_for_build_wheel", list)())
