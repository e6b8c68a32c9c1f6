"""Bisect an example unchanged and with a million epochs, with no flags, and compare the answers and the times.

Usage: long_job.py NAME

A first search fills the caches, so that neither time includes a download. Exits with 1 if an answer is wrong.
"""

from __future__ import annotations

import re
import sys

from cases import CASES, bisect, capture, format_answer


def lengthen(notebook: str) -> str:
    longer, count = re.subn(r"\b(epochs ?= ?)\d+", r"\g<1>1_000_000", notebook)
    if count != 1:
        sys.exit("the example must set its epochs in one place")
    return longer


def main() -> None:
    name = sys.argv[1]
    answer = CASES[name]["answer"]
    bundle = capture(name)
    bisect(bundle, answer, "")
    short = bisect(bundle, answer, "")
    long = bisect(capture(name, edit=lengthen), answer, "was stopped before it finished")
    print(f"\n{name}: {format_answer(answer)}\nUnchanged: {short}\nWith a million epochs: {long}")
    if short.mistake or long.mistake:
        sys.exit(1)
    print(f"The long job takes {long.seconds / short.seconds:.2f} times as long to bisect.")


if __name__ == "__main__":
    main()
