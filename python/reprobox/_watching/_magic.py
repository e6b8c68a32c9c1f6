"""Run the program for `%reprobox`, and show what comes of it."""

from __future__ import annotations

import os
import re
import shlex
import sys
from typing import Any

from .. import _binary


def say(text: str) -> None:
    print(f"reprobox: {text}", file=sys.stderr)


def split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split = True
    lexer.escape = "" if os.name == "nt" else "\\"
    return list(lexer)


def keep_braces(line: str) -> str:
    """Double the braces in a symptom's subject, where IPython would put a variable's value in their place."""
    rest_of_word = r"""(?:[^\s"']|"[^"]*"|'[^']*')+"""
    flag = "--?(?:expect|changed|warning)"
    subject = rf"""'{flag}=[^']*'|"{flag}=[^"]*"|{flag}(?:=|\s+){rest_of_word}"""
    return re.sub(subject, lambda found: found[0].replace("{", "{{").replace("}", "}}"), line)


def symptom_in(flags: list[str]) -> dict[str, str]:
    """Return the symptom that flags name, or nothing. As in the program, which checks them, the last counts."""
    kinds = {"expect": "expectation", "changed": "value", "warning": "warning", "slow": "time", "memory": "memory"}
    for flag, following in reversed(list(zip(flags, [*flags[1:], ""]))):
        name, joined, subject = flag.lstrip("-").partition("=")
        if flag.startswith("-") and name in kinds:
            return {"kind": kinds[name], "subject": subject if joined else following}
    return {}


def help_for(line: str) -> str:
    """Return the help if a magic's line asks for it. Raise CaptureError if the line is wrong."""
    try:
        flags = split(line)
    except ValueError as error:
        raise _binary.CaptureError(f"{error} in {line.strip()}") from None
    return _binary.run(["magic", *flags]) if flags else ""


def capture(shell: Any, flags: list[str], notebook_folder: str) -> None:
    """Make a bundle and show its card."""
    progress = _Progress(shell)
    try:
        shown = _binary.capture([f"--link-from={notebook_folder}", *flags], progress.show)
    finally:
        progress.clear()
    if "html" in shown and hasattr(shell, "kernel"):
        shell.display_pub.publish({"text/plain": shown["text"], "text/html": shown["html"]})
        if type(shell).__module__.startswith("google.colab"):  # it serves no file by a link
            __import__("google.colab.files", fromlist=["download"]).download(shown["path"])
    else:
        print(shown["text"], end="")
    print(shown.get("after", ""), end="", flush=True)
    if "confirm" in shown:
        _post(shown["confirm"])


class _Progress:
    """One line that is rewritten, and then taken away."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._id = {"display_id": os.urandom(8).hex()}
        self._is_shown = False

    def show(self, seconds: int, skipping: bool) -> None:
        text = f"Making the bundle and replaying it as a check: {seconds} s. Interrupt to skip the check."
        if sys.platform != "linux":  # with no sandbox, there is a check only on request
            text = f"Making the bundle: {seconds} s."
        if skipping:
            text = "Writing the bundle without its check. Interrupt again to give up."
        self._publish({"text/plain": text})

    def clear(self) -> None:
        if self._is_shown:
            self._publish({"text/plain": ""})

    def _publish(self, data: dict[str, str]) -> None:
        if hasattr(self._shell, "kernel"):
            self._shell.display_pub.publish(data, transient=self._id, update=self._is_shown)
        else:
            print(f"\r{data['text/plain']:<90}\r", end="", flush=True)
        self._is_shown = True


def _post(arguments: list[str]) -> None:
    try:
        agreed = input("Post it? [y/N] ").strip().lower() in ("y", "yes")
    except Exception:  # a front end that cannot ask
        agreed = False
    print(_binary.run(arguments) if agreed else "Nothing was posted. --yes posts without asking.")
