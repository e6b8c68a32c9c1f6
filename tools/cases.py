"""Capture each bug of examples/cases.json in a real kernel with real wheels, and check reprobox's answer for it.

Usage: cases.py [--all] [NAME...]

It bisects each case with no flags, prints a Markdown table, and exits with 1 if any answer is wrong. --all also checks
what else a case has: the search with bounds, the exported script, the release with the fix, and the real data.
"""

from __future__ import annotations

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

import find_python
from run_notebook import Kernel, report

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "cases"
CASES: dict[str, dict[str, Any]] = json.loads((ROOT / "examples" / "cases.json").read_text(encoding="utf-8"))


def requirements(case: dict[str, Any]) -> list[str]:
    """Return what the reporter has installed."""
    own = [f"{case['package']}=={case['captured']}"] if "package" in case else []
    return [*own, *case["beside"]]


def capture(name: str, *flags: str, edit: Callable[[str], str] = str) -> Path:
    """Capture a case as its reporter would, after applying `edit` to the notebook, and return the bundle."""
    case, folder, env = CASES[name], WORK / name, WORK / "env"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "examples" / name, folder)
    notebook = folder / "notebook.py"
    notebook.write_text(edit(notebook.read_text(encoding="utf-8")), encoding="utf-8")
    python = find_python.find(case["python"]) or case["python"]
    # TensorFlow 2.13 requires a typing_extensions that is too old for later releases of IPython.
    packages = ["ipykernel", "ipython<8.22", *requirements(case)]
    subprocess.run(["uv", "venv", "--quiet", "--clear", "--python", python, env], check=True)
    subprocess.run(["uv", "pip", "install", "--quiet", "--python", env, *packages], check=True)
    flags = ("-o", "bug.reprobox.tar.gz", *case.get("flags", ()), *flags)
    if "timeout" in case:
        command = ["reprobox", "capture", "notebook.py", "--python", str(env), "--timeout", case["timeout"], *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return folder / "bug.reprobox.tar.gz"
    subprocess.run(["reprobox", "install-extension", "--python", env], check=True, capture_output=True)
    kernel = Kernel(str(env / "bin" / "python"), folder, case.get("env"))
    try:
        shown = report(kernel, notebook, list(flags))
    finally:
        kernel.stop()
    if not shown.text:
        sys.exit(f"{name}: {shown.stderr}")
    return folder / "bug.reprobox.tar.gz"


@dataclass
class Search:
    """One bisection. `mistake` is its reason if it did not give the known answer, and otherwise empty."""

    trials: int
    seconds: float
    mistake: str

    def __str__(self) -> str:
        return f"WRONG: {self.mistake}" if self.mistake else f"{self.trials} trials, {self.seconds:.0f} s"


def bisect(bundle: Path, answer: dict[str, str], says: str, *flags: str) -> Search:
    started = time.monotonic()
    done = subprocess.run(["reprobox", "bisect", "--json", bundle, *flags], stdout=subprocess.PIPE, check=False)
    result = json.loads(done.stdout or "{}")
    reason = result.get("reason", "no result")
    print(reason, file=sys.stderr)
    right = all(result.get(field) == value for field, value in answer.items()) and says in reason
    every = result.get("trials", []) + result.get("other_trials", [])
    trials = sum(not each.get("change", "").endswith(" installed") for each in every)
    return Search(trials, time.monotonic() - started, "" if right else reason)


def triage(bundle: Path, release: str) -> str:
    done = subprocess.run(["reprobox", "triage", "--json", bundle], stdout=subprocess.PIPE, check=True)
    fixed = json.loads(done.stdout)["fixed"]
    right = fixed["answer"] == "yes" and fixed["reason"].startswith(f"{release} is the first")
    return f"fixed in {release}" if right else f"WRONG: {fixed['reason']}"


def export(bundle: Path, failure: str) -> str:
    script = bundle.with_name("exported.py")
    subprocess.run(["reprobox", "export", bundle, "--format", "script", "-o", script], check=True)
    python = find_python.find(CASES[bundle.parent.name]["python"]) or ""
    env = {**os.environ, "UV_PYTHON": python}
    done = subprocess.run(["uv", "run", script], env=env, capture_output=True, text=True, check=False)
    message = json.loads(subprocess.check_output(["reprobox", "inspect", "--json", bundle]))["failure"]["message"]
    ended = done.returncode in (-6, 134) if failure == "SIGABRT" else f"{failure}: " in done.stderr
    same = ended and message.strip().splitlines()[0][:25].rpartition("] ")[2] in done.stderr
    return "same" if same else f"WRONG: {done.stderr[-300:]!r}"


def format_answer(answer: dict[str, str]) -> str:
    return ", ".join(f"{field.replace('_', ' ')} {value}" for field, value in answer.items() if field != "outcome")


def further_checks(name: str, bundle: Path) -> list[str]:
    case, results = CASES[name], []
    answer, says = case["answer"], case.get("says", "")
    if "bounds" in case:
        flags = ["--package", case["package"], *case["bounds"]]
        results.append(f"with bounds {bisect(bundle, case.get('answer_with_bounds', answer), says, *flags)}")
        results.append(f"exported script {export(bundle, case['failure'])}")
    if "fix" in case:
        results.append(f"`--find-fix` {bisect(bundle, case['fix'], '', '--find-fix')}")
    if "fixed" in case:
        results.append(f"triage {triage(bundle, case['fixed'])}")
    if "include" in case:
        results.append(f"real data {bisect(capture(name, '--include', case['include']), answer, says)}")
    return results


def main() -> None:
    print("| Case | Answer | Search | Bundle |\n|---|---|---|---|")
    trials, wrong = [], False
    for name in [word for word in sys.argv[1:] if word != "--all"] or CASES:
        case, bundle = CASES[name], capture(name)
        answer, says = case["answer"], case.get("says", "")
        size = bundle.stat().st_size
        size_cell = f"{size / 1000:.0f} kB" if size < 32_000 else f"WRONG: {size} bytes"
        plain = bisect(bundle, answer, says)
        searches = [str(plain), *(further_checks(name, bundle) if "--all" in sys.argv else [])]
        expected = format_answer(answer).replace("package ", "") or f"{answer['outcome']} {says}".strip()
        row = f"| {name} | {expected} | {'; '.join(searches)} | {size_cell} |"
        print(row, flush=True)
        trials.append(plain.trials)
        wrong = wrong or "WRONG" in row
    print(f"\nThe median with no flags is {statistics.median(trials):g} trials.")
    sys.exit(wrong)


if __name__ == "__main__":
    main()
