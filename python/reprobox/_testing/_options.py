"""The flags of `reprobox capture`, as options of pytest."""

from __future__ import annotations

from typing import Any, Container, Sequence

OPTION = "--reprobox"
_SWITCHES = ("mask-data", "no-mask-data", "check", "no-check", "outputs", "new", "yes", "dry-run")
_VALUED = ("include", "log", "image", "ssh-key", "attach", "title", "form", "registry")


def add(parser: Any) -> None:
    group = parser.getgroup("reprobox")
    group.addoption(
        OPTION,
        nargs="?",
        const=".",
        metavar="FOLDER",
        help="write a bundle for each distinct failure, to the current folder or to --reprobox=FOLDER",
    )
    for name in (*_SWITCHES, *_VALUED):
        kind = {"action": "append", "metavar": "VALUE"} if name in _VALUED else {"action": "store_true"}
        group.addoption(f"{OPTION}-{name}", help=f"pass --{name} to `reprobox capture`", **kind)


def add_prefix(args: Sequence[str], unknown: Container[str]) -> list[str]:
    """Turn capture's own flags, such as --no-check, into these options if pytest does not recognize them."""
    flags = {f"--{name}" for name in (*_SWITCHES, *_VALUED)}
    return [OPTION + arg[1:] if arg in unknown and arg.partition("=")[0] in flags else arg for arg in args]


def without(args: Sequence[str]) -> list[str]:
    """Return the arguments that are neither these options nor their values."""
    valued = {f"{OPTION}-{name}" for name in _VALUED}
    return [arg for before, arg in zip(["", *args], args) if not arg.startswith(OPTION) and before not in valued]


def capture_flags(options: Any) -> list[str]:
    given = {name: getattr(options, f"reprobox_{name}".replace("-", "_"), None) for name in (*_SWITCHES, *_VALUED)}
    flags = [f"--{name}" for name in _SWITCHES if given[name]]
    return flags + [f"--{name}={value}" for name in _VALUED for value in given[name] or ()]
