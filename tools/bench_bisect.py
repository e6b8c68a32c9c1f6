"""Time `reprobox bisect` against plain bisections with uv and pip, and a warm replay against running the script.

Usage: bench_bisect.py [CASE...]

reprobox gets no flags. A plain bisection is given the package, a good release, the pins and the list of releases. It
tests both ends, does a binary search, and confirms nothing. Every search starts with empty caches. reprobox and uv each
get the best of two runs, so that neither is timed on a cold mirror. pip then downloads the same files as uv.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cases
import find_python

DEFAULT_CASES = [
    "numpy-ragged-array",
    "pandas-csv-none-string",
    "scipy-hidden-under-sklearn",
    "sklearn-unrelated-middle",
    "tf-checkpoint-best-only",
]


def run(*command: Any, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=cases.ROOT / "build")


def releases(case: dict[str, Any]) -> list[str]:
    """Return the releases that have a wheel, from the start of the good release series to the captured release."""
    flags = ["--python-version", case["python"], "--only-binary", ":all:"]
    listed = run(sys.executable, "-m", "pip", "index", "versions", case["package"], *flags).stdout
    versions = re.findall(r"[^\s,]+", listed.split("Available versions:")[1].splitlines()[0])[::-1]
    good = case["bounds"][case["bounds"].index("--good") + 1]
    first = next(at for at, version in enumerate(versions) if f"{version}.".startswith(f"{good}."))
    return versions[first : versions.index(case["captured"]) + 1]


def plain_trial(installer: str, name: str, version: str, folder: str) -> str:
    """Return good, bad or skip."""
    case = cases.CASES[name]
    python, requirements = find_python.find(case["python"]), [f"{case['package']}=={version}", *case["beside"]]
    env = {**os.environ, "PIP_CACHE_DIR": f"{folder}/pip", "UV_CACHE_DIR": f"{folder}/uv"}
    command = ["uv", "run", "--no-project", "--python", python, *(f"--with={each}" for each in requirements)]
    if installer == "pip":
        command = [f"{folder}/{version}/bin/python"]
        run(python, "-m", "venv", f"{folder}/{version}")
        run(*command, "-m", "pip", "install", *requirements, env=env)
    done = run(*command, "notebook.py", cwd=cases.WORK / name, env=env)
    if done.returncode == 0:
        return "good"
    return "bad" if f"\n{case['failure']}" in done.stderr and case.get("message", "") in done.stderr else "skip"


def plain(installer: str, name: str, versions: list[str]) -> float:
    versions = list(versions)
    with scratch() as folder:
        started = time.perf_counter()
        assert [plain_trial(installer, name, versions[end], folder) for end in (-1, 0)] == ["bad", "good"]
        while len(versions) > 2:
            middle = len(versions) // 2
            verdict = plain_trial(installer, name, versions[middle], folder)
            if verdict == "good":
                del versions[:middle]
            elif verdict == "bad":
                del versions[middle + 1 :]
            else:
                del versions[middle]
        assert versions[0] == cases.CASES[name]["answer"]["last_good"], versions
        return time.perf_counter() - started


def time_reprobox(name: str, bundle: Path) -> tuple[float, float]:
    """Return the seconds until the result, and until the first progress line that has the right answer."""
    first_bad = cases.CASES[name]["answer"]["first_bad"]
    with scratch() as folder, open(f"{folder}/result.json", "w+", encoding="utf-8") as output:
        env = {**os.environ, "REPROBOX_CACHE": folder, "UV_CACHE_DIR": f"{folder}/uv"}
        command: list[Any] = ["reprobox", "bisect", "--json", bundle]
        started = time.perf_counter()
        with subprocess.Popen(command, env=env, stdout=output, stderr=subprocess.PIPE, text=True) as search:
            likely = [time.perf_counter() for line in search.stderr or () if f" {first_bad} is the first" in line]
        ended = time.perf_counter()
        output.seek(0)
        result = json.load(output)
        assert result["first_bad"] == first_bad, result["reason"]
        return ended - started, likely[0] - started


def added_by_replay(bundle: Path) -> float:
    """Return how many seconds longer a replay takes than the script alone, in the same environment and bytecode."""
    with scratch() as folder:
        env = {**os.environ, "REPROBOX_CACHE": folder}
        for _ in range(3):
            run("reprobox", "replay", bundle, env=env)
        (pins,) = Path(folder).glob("envs/*/reprobox-pins.txt")
        commands = [["reprobox", "replay", bundle], [pins.parent / "bin" / "python", "notebook.py"]]
        differences = []
        for _ in range(11):
            seconds = []
            for command in commands:
                started = time.perf_counter()
                assert run(*command, cwd=bundle.parent, env=env).returncode == 1
                seconds.append(time.perf_counter() - started)
            differences.append(seconds[0] - seconds[1])
        return statistics.median(differences)


def main() -> None:
    print("| Case | reprobox | Its first answer | uv | pip | A warm replay adds |\n|---|---|---|---|---|---|")
    ratios: dict[str, list[float]] = {"uv": [], "pip": []}
    with scratch() as state:
        os.environ["REPROBOX_HOME"] = state
        for name in sys.argv[1:] or DEFAULT_CASES:
            bundle, versions = cases.capture(name), releases(cases.CASES[name])
            own, first = min(time_reprobox(name, bundle) for _ in range(2))
            others = {"uv": min(plain("uv", name, versions) for _ in range(2)), "pip": plain("pip", name, versions)}
            cells = [f"{own:.1f} s", f"{first:.1f} s"]
            for installer, seconds in others.items():
                ratios[installer].append(seconds / own)
                cells.append(f"{seconds:.1f} s, {seconds / own:.2f} times")
            print(f"| {name} | {' | '.join(cells)} | {1000 * added_by_replay(bundle):.0f} ms |", flush=True)
    means = " | ".join(f"{statistics.geometric_mean(each):.2f} times" for each in ratios.values())
    print(f"| Geometric mean | | | {means} | |")


if __name__ == "__main__":
    main()
