"""Time the triage of a hundred issues against that of ten, on a real Gitea and with cached environments.

Usage: bench_triage.py
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import services
from index import Index

MANY, FEW = 100, 10


def triage(project: str, label: str, env: dict[str, str]) -> tuple[float, list[str]]:
    """Return the seconds, and the answers of each report."""
    started = time.perf_counter()
    command = ["reprobox", "triage", project, "--label", label, "--comment", "--yes", "--json"]
    done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, check=True)
    reports = json.loads(done.stdout)["reports"]
    answers = [" ".join(each[name]["answer"] for name in ("reproduces", "since", "fixed")) for each in reports]
    return time.perf_counter() - started, answers


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Index() as index, services.gitea() as gitea:
        folder = Path(name)
        for version in ("1.0", "2.0", "3.0"):
            body = "pass" if version == "1.0" else "raise ValueError(f'cannot fit model {name}')"
            index.add("app", version, f"def fit(name):\n    {body}")
        project, api = gitea.project("many"), "/repos/maintainer/many"
        for label, count in {"warm": 1, "few": FEW, "many": MANY}.items():
            labels = [gitea.api("maintainer", f"{api}/labels", {"name": label, "color": "#00aabb"})["id"]]
            for n in range(count):
                code = f"import app\napp.fit('{label}{n}')"
                text = f"With app 2.0:\n```\n{code}\n```\nValueError: cannot fit model {label}{n}"
                gitea.api("maintainer", f"{api}/issues", {"title": "It fails", "body": text, "labels": labels})
        env = {**index.env, **gitea.as_user("maintainer"), "REPROBOX_CACHE": str(folder / "cache")}
        env["REPROBOX_HOME"] = str(folder / "state")
        triage(project, "warm", env)
        (few, _), (many, answers), (again, same) = (triage(project, label, env) for label in ("few", "many", "many"))
    assert answers == same == ["yes yes no"] * MANY, answers
    print(f"{FEW} reports: {few:.1f} s. {MANY} reports: {many:.1f} s, which is {many / few:.1f} times as long.")
    print(f"The same {MANY} again: {again:.1f} s, which is {again / many:.2f} of the first run.")


if __name__ == "__main__":
    main()
