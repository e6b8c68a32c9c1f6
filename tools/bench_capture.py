"""Measure the overhead of capture. Each figure has a baseline that is measured in the same run.

Usage: bench_capture.py
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from run_notebook import Kernel

# Run inside a kernel, so that the time excludes the messages to and from the kernel.
CELLS = """
import statistics, time
shell = get_ipython()
if {crowded}:
    import numpy as np
    big = np.ones(2 << 30, "uint8")
    shell.user_ns.update((f"v{{i}}", [i]) for i in range(10_000))
else:
    big = [1]
times = []
def timed(_):
    times.append(time.perf_counter())
shell.events.callbacks["pre_run_cell"].insert(0, timed)
shell.events.callbacks["post_run_cell"].append(timed)
"""
LOAD = """
import time
started = time.perf_counter()
%load_ext reprobox
time.perf_counter() - started
"""
SIMILAR_FAILURES = """
import json, pytest
@pytest.mark.parametrize("i", range(500))
def test_case(i):
    json.loads(" " * i)
"""


def seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def cell_seconds(python: str, folder: Path, crowded: bool, loaded: bool) -> float:
    kernel = Kernel(python, folder)
    try:
        kernel.run("%load_ext reprobox" if loaded else "pass")
        kernel.run(CELLS.format(crowded=crowded))
        kernel.run("times.clear()")
        for n in range(300):
            kernel.run(f"part = big[:{n}]\ncount = len(part)")
        return float(kernel.run("statistics.median(b - a for a, b in zip(times[1::2], times[2::2]))").text)
    finally:
        kernel.stop()


def load_seconds(python: str, folder: Path) -> float:
    kernel = Kernel(python, folder)
    try:
        return float(kernel.run(LOAD).text)
    finally:
        kernel.stop()


def bundle_seconds(python: str, folder: Path, failing: str) -> float:
    kernel = Kernel(python, folder)
    try:
        for cell in ("%load_ext reprobox", "import torch", failing):
            kernel.run(cell)
        taken = seconds(lambda: kernel.run("%reprobox -o bug.tgz --no-check"), 7)
    finally:
        kernel.stop()
    subprocess.run(["reprobox", "verify", folder / "bug.tgz"], check=True, capture_output=True)
    return taken


def pytest_seconds(python: str, folder: Path, *flags: str) -> float:
    def run() -> None:
        done = subprocess.run([python, "-m", "pytest", *flags], cwd=folder, capture_output=True, text=True, check=False)
        assert "500 failed" in done.stdout, done.stdout
        assert not flags or "499 cases" in done.stdout, done.stdout

    return seconds(run, 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["REPROBOX_HOME"] = str(folder / "state")
        python = str(folder / "env" / "bin" / "python")
        subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder / "env"], check=True)
        subprocess.run(
            ["uv", "pip", "install", "--quiet", "--python", python, "ipykernel", "numpy", "torch", "pip", "pytest"],
            check=True,
        )
        subprocess.run(["reprobox", "install-extension", "--python", python], check=True, capture_output=True)

        for crowded, title in ((False, "a cell"), (True, "a cell, with 10,000 variables and a 2 GiB array")):
            bare, loaded = (cell_seconds(python, folder, crowded, each) * 1000 for each in (False, True))
            print(f"{title}: {bare:.2f} ms bare, {loaded:.2f} ms with the journal, {loaded - bare:.2f} ms added")
        print(f"%load_ext: {statistics.median(load_seconds(python, folder) for _ in range(7)) * 1000:.0f} ms")

        ours = bundle_seconds(python, folder, "torch.ones(2, 3) @ torch.ones(4, 5)")
        command = [python, "-m", "torch.utils.collect_env"]
        theirs = seconds(lambda: subprocess.run(command, check=True, capture_output=True), 5)
        print(f"failure to signed bundle: {ours:.2f} s; collect_env: {theirs:.2f} s; {theirs / ours:.1f} times faster")
        # The worst case for masking: every library is searched for the quoted word, and none contains it.
        quoting = bundle_seconds(python, folder, "float('Quenneville'[::-1])")
        print(f"  with data in the message: {quoting:.2f} s; {theirs / quoting:.1f} times faster")

        (folder / "test_many.py").write_text(SIMILAR_FAILURES)
        bare, bundling = (pytest_seconds(python, folder, *flags) for flags in ([], ["--reprobox=out"]))
        print(f"500 similar failures: {bare:.1f} s under pytest, and --reprobox adds {bundling - bare:.1f} s")


if __name__ == "__main__":
    main()
