"""Shrink and export bugs with real wheels, and run each export as a user would.

Usage: bench_exports.py [NAME | BUNDLE]...

A NAME is a case in examples/cases.json, which is captured and bisected first. The default is all cases. A BUNDLE must
have been bisected. The table shows the script's length without its header, the runs that shrinking took, whether the
script fails under `uv run` and passes with the good releases, and whether the test does the same and passes ruff.
"""

from __future__ import annotations

import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import cases
import find_python

SECONDS = 300


def reprobox(*args: object) -> Any:
    done = subprocess.run(["reprobox", *map(str, args), "--json"], capture_output=True, text=True, check=False)
    return json.loads(done.stdout or json.dumps({"error": done.stderr[-300:]}))


def uv_run(folder: Path, python: str, *args: object) -> subprocess.CompletedProcess[str]:
    command = ["uv", "run", "--quiet", "--no-project", "--python", find_python.find(python) or python, *map(str, args)]
    env = {**os.environ, "MPLBACKEND": "Agg"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False, timeout=SECONDS)


def with_packages(script: str, packages: dict[str, str]) -> str:
    """Return the script with a header that requires the given packages."""
    pins = json.dumps([f"{name}=={version}" for name, version in packages.items()])
    header = f"# /// script\n# dependencies = {pins}\n# [tool.uv]\n# override-dependencies = {pins}\n# ///\n"
    return header + script.partition("\n# ///\n")[2]


def run_test(folder: Path, python: str, packages: dict[str, str]) -> int:
    main = "import sys, pytest\nsys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', 'test_bug.py']))\n"
    runner = with_packages("\n# ///\n" + main, packages).replace("dependencies = [", 'dependencies = ["pytest", ', 1)
    (folder / "run_test.py").write_text(runner.replace(", ]", "]"))
    return uv_run(folder, python, "run_test.py").returncode


def measure(bundle: Path) -> dict[str, Any]:
    folder = bundle.parent / "exports"
    folder.mkdir(exist_ok=True)
    small, script, test = folder / "small.reprobox.tar.gz", folder / "bug.py", folder / "test_bug.py"
    shrunk = reprobox("shrink", bundle, "-o", small)
    if "error" in shrunk:
        return {"note": f"not shrunk: {shrunk['error']!r}"}
    checks = [
        reprobox("export", small, "--format", form, "-o", file) for form, file in (("script", script), ("pytest", test))
    ]
    text = script.read_text()
    row = {"runs": shrunk["trials"], "lines": text.partition("\n# ///\n")[2].count("\n")}
    row["note"] = " ".join(each["check"]["reason"] for each in checks if each["check"].get("verdict") != "reproduced")
    row["ruff"] = (
        subprocess.run(["ruff", "check", "--quiet", "--isolated", test], stdout=sys.stderr, check=False).returncode == 0
    )
    described = reprobox("inspect", small)
    if described.get("symptom", {}).get("kind") in ("time", "memory"):
        return {**row, "note": "prints a measurement"}

    python = described["fingerprint"]["python"]["version"].rpartition(".")[0]
    failure, bad = described["failure"], uv_run(folder, python, script)
    by_kind = {"expectation": "AssertionError", "value": "AssertionError", "hang": "Timeout ("}
    expected = by_kind.get(failure["kind"], failure["type"])
    row["fails"] = bad.returncode != 0 and (failure["kind"] == "death" or expected in bad.stderr)
    row["test fails"] = run_test(folder, python, reprobox("replay", small).get("packages", {})) in (1, -6, 134)
    if "good" in shrunk:
        pins = [pin for pin in shrunk["good"] if not pin.startswith("python==")]
        python = next((pin.partition("==")[2] for pin in shrunk["good"] if pin not in pins), python)
        packages = good_packages(small, pins, python)
        (folder / "good.py").write_text(with_packages(text, packages))
        row["passes"] = uv_run(folder, python, "good.py").returncode == 0
        row["test passes"] = run_test(folder, python, packages) == 0
    return row


def good_packages(bundle: Path, pins: list[str], python: str) -> dict[str, str]:
    """Return a whole environment with the good releases. An old release needs dependencies of the same age."""
    good = reprobox("replay", bundle, "--python", python, *(f"--with={pin}" for pin in pins))
    if good.get("packages") and good["verdict"] != "inconclusive":
        return dict(good["packages"])
    command = ["uv", "pip", "compile", "--quiet", "--no-annotate", "--no-header", "--python-version", python, "-"]
    wanted = [
        *pins,
        "numpy<1.24",
        *(p["name"] for p in reprobox("inspect", bundle)["packages"] if p.get("use") == "imported"),
    ]
    listed = subprocess.run(command, input="\n".join(wanted), capture_output=True, text=True, check=False).stdout
    return dict(re.findall(r"(?m)^(\S+)==(\S+)", listed))


def format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "NO"
    return str(value)


def main() -> None:
    columns = ["lines", "runs", "fails", "passes", "test fails", "test passes", "ruff", "note"]
    print("| Case | " + " | ".join(columns) + " |\n" + "|---" * (len(columns) + 1) + "|")
    rows = []
    for name in sys.argv[1:] or cases.CASES:
        bundle = Path(name).resolve()
        if name in cases.CASES:
            bundle = cases.capture(name)
            reprobox("bisect", bundle)
        rows.append(measure(bundle))
        cells = (format_cell(rows[-1].get(column, "")) for column in columns)
        print(f"| {bundle.parent.name} | " + " | ".join(cells) + " |", flush=True)
    lines, runs = ([row[column] for row in rows if column in row] for column in ("lines", "runs"))
    print(f"\nOf {len(rows)}, {len(lines)} were shrunk, in a median of {statistics.median(runs):g} runs.")
    print(
        f"The median script has {statistics.median(lines):g} lines, and {sum(n <= 30 for n in lines)} have at most 30."
    )
    sys.exit(any(value is False for row in rows for value in row.values()))


if __name__ == "__main__":
    main()
