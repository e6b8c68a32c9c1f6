"""Count how often `bisect` is right about a slowdown, among twelve generated releases on a loopback index.

Usage: bench_noise.py [BISECTIONS]

First the releases are identical, and other processes load every core in bursts: no release may be blamed.
Then the eighth and later releases do 1.5 times the work, on an idle machine: the eighth must be blamed.
"""

from __future__ import annotations

import collections
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Iterator

from index import Index

VERSIONS = [f"1.{minor}" for minor in range(12)]
FIRST_SLOW = VERSIONS[7]
WORK = "def step():\n    return sum(i * i for i in range({}))"
BURSTS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.05, 1.5)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.05, 1.5))
"""


@contextlib.contextmanager
def bursts(processes: int) -> Iterator[None]:
    started = [subprocess.Popen([sys.executable, "-c", BURSTS]) for _ in range(processes)]
    try:
        yield
    finally:
        for process in started:
            process.kill()
            process.wait()


def bisect_often(name: str, folder: Path, env: dict[str, str], times: int, load: int) -> collections.Counter[str]:
    def run(*command: str) -> str:
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False).stdout

    (folder / "cells.py").write_text(f"# %%\nimport {name}\n# %%\n{name}.step()\n", encoding="utf-8")
    run("uv", "venv", "--python", sys.executable, name)
    run("uv", "pip", "install", "--python", name, name)
    run("reprobox", "capture", "cells.py", "--python", name, "--slow", "-o", f"{name}.tgz")
    with bursts(load):
        results = [json.loads(run("reprobox", "bisect", "--json", f"{name}.tgz")) for _ in range(times)]
    answers = ([result["outcome"], *(step["first_bad"] for step in result.get("steps", ()))] for result in results)
    return collections.Counter(" ".join(answer) for answer in answers)


def main() -> None:
    times = int(sys.argv[1]) if sys.argv[1:] else 20
    with Index() as index, tempfile.TemporaryDirectory() as scratch:
        for at, version in enumerate(VERSIONS):
            index.add("steady", version, WORK.format(400_000))
            index.add("slowed", version, WORK.format(600_000 if at >= VERSIONS.index(FIRST_SLOW) else 400_000))
        env = {**os.environ, **index.env, "REPROBOX_HOME": f"{scratch}/home", "REPROBOX_CACHE": f"{scratch}/cache"}
        steady = bisect_often("steady", Path(scratch), env, times, load=(os.cpu_count() or 1) + 1)
        print(f"Identical releases, under bursts: {dict(steady)}", flush=True)
        slowed = bisect_often("slowed", Path(scratch), env, times, load=0)
        print(f"1.5 times the work from {FIRST_SLOW} on: {dict(slowed)}")
    sys.exit(any(answer.startswith("found") for answer in steady) or slowed[f"found {FIRST_SLOW}"] < 0.95 * times)


if __name__ == "__main__":
    main()
