"""Measure the extension's overhead on statements that read a lot of data, in kernels with and without it.

Usage: bench_reads.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from run_notebook import Kernel

ROUNDS = 7
PREPARE = """
import os, numpy as np, pandas as pd
np.lib.format.open_memmap("mapped.npy", "w+", "f4", (30_000_000, 16))
pd.DataFrame(np.random.rand(200, 20_000)).add_prefix("g").to_pickle("wide.pkl")
pd.DataFrame({"n": np.arange(2_000_000), "text": [f"row {i}" for i in range(2_000_000)]}).to_pickle("long.pkl")
os.mkdir("many")
for i in range(50_000):
    with open(f"many/{i}.txt", "w") as file:
        file.write(f"line {i}")
"""
STATEMENTS = {
    "a mapped array of 1.9 GB": "value = np.load('mapped.npy', mmap_mode='r')",
    "a table of 20,000 columns": "value = pd.read_pickle('wide.pkl')",
    "a table of 2,000,000 rows": "value = pd.read_pickle('long.pkl')",
    "50,000 files": "value = [open(f'many/{i}.txt').read() for i in range(50_000)]",
}
# These hooks run before and after the extension's hooks, so that the time includes all of its work.
HOOKS = """
import resource, time, numpy as np, pandas as pd
marks = []
def mark(_):
    marks.append((time.perf_counter(), resource.getrusage(0).ru_maxrss))
get_ipython().events.callbacks["pre_run_cell"].insert(0, mark)
get_ipython().events.callbacks["post_run_cell"].append(mark)
"""


def measure(folder: Path, statement: str, loaded: bool) -> tuple[float, float]:
    """Return a statement's milliseconds, and the megabytes by which it raises peak memory use."""
    kernel = Kernel(sys.executable, folder)
    try:
        for cell in ("%load_ext reprobox" if loaded else "pass", HOOKS, "time.sleep(0.3)", statement):
            if kernel.run(cell).error:
                raise RuntimeError(f"{cell} failed")
        shown = kernel.run("print(*(after - before for before, after in zip(*marks[-3:-1])))").stdout
        seconds, kibibytes = map(float, shown.split())
        return seconds * 1000, kibibytes * 1024 / 1e6
    finally:
        kernel.stop()


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ.update(
            REPROBOX_HOME=f"{name}/state", PYTHONPATH=str(Path(__file__).resolve().parent.parent / "python")
        )
        subprocess.run([sys.executable, "-c", PREPARE], cwd=name, check=True)
        for title, statement in STATEMENTS.items():
            rounds = [
                (*measure(Path(name), statement, False), *measure(Path(name), statement, True)) for _ in range(ROUNDS)
            ]
            bare, bare_peak, watched, peak = map(min, zip(*rounds))  # the minimum has the least noise
            print(
                f"{title}: {bare:.0f} ms bare, {watched - bare:+.0f} ms ({watched / bare:.2f} times), "
                f"{peak - bare_peak:+.0f} MB"
            )


if __name__ == "__main__":
    main()
