import os
import pty
import shutil
import subprocess

import pytest

from conftest import BINARY
from support import ROOT


def bisect(box, outcome, package, good, *flags):
    result = box.json("bisect", "bug.tgz", "--package", package, "--good", good, *flags, status=int(outcome != "found"))
    assert result["outcome"] == outcome, result["reason"]
    return result


def tried(result):
    return [trial["version"] for trial in result["trials"]]


@pytest.fixture
def toy(box, index, environment):
    box.capture("import toy", "toy.fit()", python=environment("toy==3.0.0", "unused", index=index))


@pytest.mark.parametrize("html_only", [False, True])
def test_finds_the_first_bad_release(box, index, toy, html_only):
    index.html_only = html_only
    result = bisect(box, "found", "toy", "2.8", "--bad", "3.0")
    assert (result["last_good"], result["first_bad"]) == ("2.9.1.post1", "2.10.0")
    # The --bad series contains the captured release, so that is used. The --good series means its newest release.
    assert tried(result)[:2] == ["3.0.0", "2.8.1"]
    confirmed = [trial for trial in result["trials"] if trial.get("confirmation")]
    assert [trial["version"] for trial in confirmed] == ["2.9.1.post1", "2.10.0"]
    assert "2.10.0rc1" not in tried(result)
    assert confirmed[-1]["yanked"]
    assert result["reworded"] == "2.10.1"
    assert result["repeat"] == ["--package", "toy", "--good", "2.9.1.post1", "--bad", "2.10.0"]


def test_a_good_version_newer_than_the_bad_one_finds_the_fix(box, toy):
    result = bisect(box, "found", "toy", "3.1")
    assert (result["last_bad"], result["first_fixed"]) == ("3.0.1", "3.1.0")
    assert "first_bad" not in result


def test_an_untestable_good_version_does_not_stop_the_search(box, toy):
    result = bisect(box, "found", "toy", "2.9.0")
    assert result["trials"][1]["verdict"] == "different"
    assert result["first_bad"] == "2.10.0"


def test_untestable_releases_at_the_boundary_give_a_range(box, index, environment):
    box.capture("import gap", "gap.fit()", python=environment("gap==1.4", index=index))
    result = bisect(box, "range", "gap", "1.0")
    assert (result["last_good"], result["untested"], result["first_bad"]) == ("1.0", ["1.1", "1.2"], "1.3")
    assert [error["version"] for error in result["errors"]] == ["1.3", "1.4"]
    verdicts = {trial["version"]: trial["verdict"] for trial in result["trials"]}
    assert [verdicts[version] for version in result["untested"]] == ["inconclusive", "inconclusive"]
    assert bisect(box, "range", "gap", "1.1")["last_good"] == "1.0"


def test_a_wrong_good_or_bad_version_is_detected(box, toy):
    assert tried(bisect(box, "inconsistent", "toy", "2.8.0", "--bad", "2.9.1")) == ["2.9.1"]
    result = bisect(box, "found", "toy", "2.10.1")
    assert (result["first_bad"], "--good is wrong: toy 2.10.1 fails" in result["reason"]) == ("2.10.0", True)


@pytest.mark.parametrize("status", [403, 404])
def test_a_wheel_that_the_index_refuses_is_skipped(box, index, toy, tmp_path, status):
    box.env["REPROBOX_CACHE"] = str(tmp_path / "cache")
    index.fault = lambda path: status if "toy-2.10.1-" in path else None
    result = box.json("triage", "bug.tgz")
    refused = next(trial for trial in result["bisection"]["trials"] if trial["version"] == "2.10.1")
    assert (refused["verdict"], f"returns {status}" in refused["reason"]) == ("inconclusive", True)
    assert result["since"]["reason"].startswith("toy 2.10.0")


def test_the_likely_answer_comes_before_its_confirmation(box, toy):
    stderr = box.run("bisect", "bug.tgz").stderr
    assert 0 <= stderr.find("Likely, but not yet confirmed: toy 2.10.0") < stderr.find("repeated to confirm")


def test_a_flaky_failure_is_not_blamed_on_a_release(box, index, environment, tmp_path):
    count = "import os, toy\nwith open(os.environ['COUNT'], 'a') as runs:\n    runs.write('x')\n    n = runs.tell()"
    python = environment("toy==3.0.0", "unused", index=index)
    box.capture(count, "assert n != 1", python=python, env={"COUNT": str(tmp_path / "first")})
    result = bisect(box, "inconsistent", "toy", "2.10.1", "--no-sandbox", "--env", f"COUNT={tmp_path / 'second'}")
    assert "too flaky to bisect" in result["reason"]


def test_accepts_an_import_name_and_lists_what_else_changed(box, index, environment):
    box.capture("import frame\nframe.fit()", python=environment("frame-cpu==1.2", "base==2.0", index=index))
    result = bisect(box, "found", "frame", "1.0")
    assert (result["package"], result["first_bad"]) == ("frame-cpu", "1.2")
    assert result["also_changed"] == [{"name": "layers", "from": "1.1", "to": "1.2"}]
    assert result["culprit"] == "layers"


@pytest.mark.parametrize("fault", [500, "slow", "gone"])
def test_an_index_that_fails_midway_is_an_error_and_the_search_resumes(box, index, toy, fault):
    records = box.folder.parent / "state" / "bisections"
    index.fault = lambda path: fault if any(records.glob("*")) else None
    done = box.run("bisect", "bug.tgz", "--package", "toy", "--good", "2.8", status=2, env={"UV_HTTP_TIMEOUT": "1"})
    assert "3.0.0: reproduced" in done.stderr
    assert done.stdout == ""
    index.reset()
    result = bisect(box, "found", "toy", "2.8")
    assert (result["trials"][0]["resumed"], result["first_bad"]) == (True, "2.10.0")
    assert not any(records.glob("*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--package toy --good 2.7", "has no release 2.7 on the index; the nearest are 2.8.0"),
        ("--package toy --good banana", 'has no release "banana", which is not a valid version'),
        ("--package toy --good 3.0", "both mean toy 3.0.0"),
        ("--package tyo --good 1 --bad 2", "tyo is not on the package index; the code imports toy 3.0.0"),
        ("--good 2.8 --find-fix", "searches releases newer than toy 3.0.0"),
        ("--versions 3.0.0", "at least two"),
        ("--good-env last", "holds no last good environment"),
        ("--good-env notebook.py", "names no package"),
    ],
)
def test_invalid_flags_are_explained(box, toy, flags, message):
    assert message in box.run("bisect", "bug.tgz", *flags.split(), status=2).stderr


def test_a_terminal_shows_the_running_trial(box, index, environment):
    box.capture("import time, toy\ntime.sleep(0.4)\ntoy.fit()", python=environment("toy==3.0.0", "unused", index=index))
    screen, terminal = pty.openpty()
    subprocess.run(["stty", "cols", "120", "rows", "40"], stdin=terminal, check=True)
    command = [BINARY, "bisect", "bug.tgz", "--package", "toy", "--good", "2.10.1"]
    env = {**os.environ, **box.env, "TERM": "xterm"}
    subprocess.run(command, cwd=box.folder, env=env, stderr=terminal, stdout=subprocess.DEVNULL, check=False)
    shown = os.read(screen, 1 << 16).decode()
    assert "toy 3.0.0 (about 3 trials left): running the code" in shown
    assert "reproduced" in shown


def test_numpy_ragged_array_on_real_releases(box, environment):
    shutil.copy(ROOT / "examples" / "numpy-ragged-array" / "notebook.py", box.folder)
    python = environment("numpy==2.2.6", versions=["3.10"])
    box.run("capture", "notebook.py", "--python", python, "-o", "bug.tgz")
    assert box.replay("reproduced")["match"] == "exact"
    box.replay("passed", "--with", "numpy==1.22.4")
    result = bisect(box, "found", "numpy", "1.22", "--bad", "2.2")
    assert (result["last_good"], result["first_bad"]) == ("1.23.5", "1.24.0")
