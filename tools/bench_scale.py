"""Measure large inputs: included data against tar and zstd, and a session of ten times the size against a usual one.

Usage: bench_scale.py
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from index import FAILS, WORKS, Index, wheel


def measure(command: str, status: int = 0) -> tuple[float, float]:
    """Return a shell command's seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    timed = ["/usr/bin/time", "--quiet", "--format=%M", "--output=peak", "sh", "-c", command]
    assert subprocess.call(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == status, command
    return time.perf_counter() - started, int(Path("peak").read_text()) * 1024 / 1e6


def data() -> None:
    Path("fails.py").write_text("# %%\n1 / 0\n")
    rng = np.random.default_rng(0)
    rows = "".join(f"{i},{value:.4f},class{i % 9}\n" for i, value in enumerate(rng.normal(size=3_000_000))).encode()
    for name in ("floats.bin", "table.csv"):
        with open(name, "wb") as file:
            while file.tell() < 1 << 30:
                file.write(rng.normal(size=1 << 24).astype("float32").tobytes() if name == "floats.bin" else rows)
            file.truncate(1 << 30)
        os.sync()
        pack = f"reprobox capture fails.py --python {sys.executable} --no-check --include {name} -o data.tgz"
        pairs = [
            ("pack", pack, f"tar -c {name} | zstd -f -o data.zst && sync data.zst"),
            ("verify", "reprobox verify data.tgz", "zstd -dc data.zst | tar -t"),
        ]
        times = []
        for title, ours, theirs in pairs:
            (seconds, peak), (baseline, _) = min(map(measure, [ours] * 2)), min(map(measure, [theirs] * 2))
            times.append((seconds, baseline))
            print(f"{title} 1 GiB of {name}: {seconds:.1f} s, {peak:.0f} MB")
            print(f"  tar and zstd {baseline:.1f} s; {seconds / baseline:.2f} times")
        print(f"both: {sum(ours for ours, _ in times) / sum(theirs for _, theirs in times):.2f} times")
        for each in (name, "data.tgz", "data.zst"):
            os.remove(each)


def session(scale: int) -> list[tuple[float, float]]:
    """Capture and replay 500 cells, 100 MB of logs and 100 packages, and bisect 50 releases, each times the scale."""
    env = Path(f"env{scale}")
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, env], check=True)
    with Index() as index:
        os.environ.update(index.env)
        for n in range(50 * scale):
            index.add("many", f"1.{n}", WORKS if n < 17 * scale else FAILS)
        os.mkdir(f"wheels{scale}")
        for n in range(100 * scale):
            name, content = wheel(f"other{n}", "1.0", {f"other{n}.py": ""}, requires=[f"other{n // 2}"] * bool(n))
            Path(f"wheels{scale}", name).write_bytes(content)
        subprocess.run(
            ["uv", "pip", "install", "--quiet", "--python", env, "many", *Path(f"wheels{scale}").iterdir()], check=True
        )
        cells = [f"v{n} = [{n}] * 3\nprint(('x' * 99 + '\\n') * 2000, file=sys.stderr)" for n in range(500 * scale)]
        Path("long.py").write_text("".join(f"# %%\n{cell}\n" for cell in ["import many, sys", *cells, "many.fit()"]))
        Path("short.py").write_text("# %%\nimport many\nmany.fit()\n")
        measure(f"reprobox capture short.py --python {env} -o short.tgz")
        return [
            measure(f"reprobox capture long.py --python {env} --no-check -o long.tgz"),
            measure("reprobox replay long.tgz --max-output 2GB", 1),
            measure("reprobox bisect short.tgz"),
        ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(REPROBOX_HOME=f"{folder}/state", REPROBOX_CACHE=f"{folder}/cache")
        for title, usual, large in zip(("capture", "replay", "bisect"), session(1), session(10)):
            print(f"{title}: {usual[0]:.1f} s and {usual[1]:.0f} MB")
            print(f"  tenfold: {large[0] / usual[0]:.1f} times the time, {large[1] / usual[1]:.1f} times the memory")
        data()


if __name__ == "__main__":
    main()
