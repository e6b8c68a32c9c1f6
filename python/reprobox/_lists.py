"""The lists that are shared with the Go code. python/lists.go documents each one."""

from __future__ import annotations

import json
import os

with open(os.path.join(os.path.dirname(__file__), "lists.json"), encoding="utf-8") as _file:
    _LISTS = json.load(_file)

ALLOWED_VARIABLE: str = _LISTS["allowed_variable"]
LOCALE_VARIABLE: str = _LISTS["locale_variable"]
LAUNCHER_VARIABLE: str = _LISTS["launcher_variable"]
SECRET_VARIABLE: str = _LISTS["secret_variable"]
RUN_MAGICS: frozenset[str] = frozenset(_LISTS["run_magics"])
COSMETIC_MAGICS: frozenset[str] = frozenset(_LISTS["cosmetic_magics"])
KERNEL_MAGICS: frozenset[str] = frozenset(_LISTS["kernel_magics"])
INSTALLER_MAGICS: frozenset[str] = frozenset(_LISTS["installer_magics"])
INSTALL_COMMAND: str = _LISTS["install_command"]
OWN_LINE: str = _LISTS["own_line"]
CONFIG_ENDINGS: tuple[str, ...] = tuple(_LISTS["config_endings"])
CONFIG_BYTES: int = _LISTS["config_bytes"]
CREDENTIAL_FILE: str = _LISTS["credential_file"]
MACHINERY: tuple[str, ...] = tuple(_LISTS["machinery"])
TIMED_FILES: tuple[str, ...] = tuple(_LISTS["timed_files"])
