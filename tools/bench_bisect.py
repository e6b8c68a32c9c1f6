"""Time a bisection beside the same search by hand, each from an empty cache, and a warm replay beside the bare script.

Usage: bench_bisect.py [CASE...]

The searches by hand are told which releases to try and what each needs beside it, and make the same
confirmation. They leave out reprobox's search for the culprit and for a reworded message.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cases
import find_python


def run(*command: Any, **options: Any) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, capture_output=True, check=False, **options)


def by_hand(way: str, name: str, trials: list[dict[str, Any]], scratch: Path) -> float:
    case, folder = cases.CASES[name], cases.WORK / name
    python = find_python.find(case["python"])
    env = {**os.environ, "PIP_CACHE_DIR": str(scratch / "pip"), "UV_CACHE_DIR": str(scratch / "uv")}
    started = time.perf_counter()
    for trial in trials:
        requirements, venv = [f"{case['package']}=={trial['version']}", *case["beside"]], scratch / trial["version"]
        command = ["uv", "run", "--no-project", "--python", python, *(f"--with={each}" for each in requirements)]
        if way == "pip":
            command = [str(venv / "bin" / "python")]
            if not venv.exists():
                run(python, "-m", "venv", venv)
                run(*command, "-m", "pip", "install", *requirements, env=env).check_returncode()
        for _ in range(trial.get("runs", 1)):
            done = run(*command, "notebook.py", cwd=folder, env=env)
            assert (case["failure"].encode() in done.stderr) == (trial["verdict"] == "reproduced"), done.stderr
    seconds = time.perf_counter() - started
    shutil.rmtree(scratch)
    return seconds


def warm(bundle: Path, cache: Path) -> None:
    """The bare script runs in the very environment that the replay uses, bytecode and all."""
    times: dict[str, list[float]] = {"replay": [], "bare": []}
    for _ in range(3):
        run("reprobox", "replay", bundle)
    env = max(cache.glob("envs/*/reprobox-pins.txt"), key=os.path.getmtime).parent
    for _ in range(15):
        for title, command in (
            ("replay", ["reprobox", "replay", bundle]),
            ("bare", [env / "bin" / "python", "notebook.py"]),
        ):
            started = time.perf_counter()
            assert run(*command, cwd=bundle.parent).returncode == 1
            times[title].append(time.perf_counter() - started)
    replay, bare = (statistics.median(each) * 1000 for each in times.values())
    print(f"  warm replay {replay:.0f} ms; bare script {bare:.0f} ms; {replay - bare:.0f} ms added", flush=True)


def main() -> None:
    for name in sys.argv[1:] or ["pandas-csv-none-string", "tf-checkpoint-best-only"]:
        with tempfile.TemporaryDirectory(dir=cases.ROOT / "build") as folder:
            scratch, case = Path(folder), cases.CASES[name]
            os.environ.update(REPROBOX_HOME=f"{folder}/state", REPROBOX_CACHE=f"{folder}/first")
            bundle = cases.capture(name, *cases.included(name))
            command = ["reprobox", "bisect", "--json", bundle, "--package", case["package"], *case["bounds"]]
            command += ["--confirm", "1"]
            run(*command)  # so that no way is the first to ask a mirror for a file
            shutil.rmtree(scratch / "first")
            os.environ["REPROBOX_CACHE"] = f"{folder}/cache"
            started = time.perf_counter()
            result = json.loads(run(*command).stdout)
            ours = time.perf_counter() - started
            assert result["first_bad"] == case["answer"]["first_bad"], result["reason"]
            pip, uv = (by_hand(way, name, result["trials"], scratch / way) for way in ("pip", "uv"))
            print(f"{name}: reprobox {ours:.1f} s")
            print(f"  pip {pip:.1f} s ({pip / ours:.2f} times); uv {uv:.1f} s ({uv / ours:.2f} times)")
            warm(bundle, scratch / "cache")


if __name__ == "__main__":
    main()
