"""Bisecting without --good and --bad, from a good environment, and when no release is to blame."""

import json
import os
import re
import shutil
import signal

import pytest

import find_python
from index import FAILS, WORKS, Index, wheel
from support import need, until, uv


def bisect(box, outcome, *flags, **options):
    result = box.json("bisect", "bug.tgz", *flags, status=int(outcome != "found"), **options)
    assert result["outcome"] == outcome, result["reason"]
    return result


def boundary(result):
    return result["package"], result.get("last_good"), result.get("first_bad")


def resumed(result):
    return sum(trial.get("resumed", False) for trial in result["trials"] + result["other_trials"])


@pytest.fixture
def capture(box, index, environment):
    def run(requirements, *cells, **options):
        return box.capture(*cells, python=environment(*requirements.split(), index=index), **options)

    return run


@pytest.fixture
def toy(capture):
    capture("toy==3.0.0 unused", "import toy", "toy.fit()")


@pytest.mark.parametrize("jobs", ["1", "3"])
def test_needs_no_flags_and_prints_an_estimate(box, toy, jobs):
    done = box.run("bisect", "bug.tgz", "--jobs", jobs)
    assert "Searching 7 releases of toy: about" in done.stderr.partition("toy 2.")[0]
    assert "of disk" in done.stderr
    assert "toy 2.10.0 is the first release that fails" in done.stdout
    assert "2020-01-01" in done.stdout
    again = re.search(r"Repeat with:? +reprobox (.*)", done.stdout)[1].split()
    assert "toy 2.10.0 is the first" in box.run(*again).stdout


def test_find_fix_pre_and_versions(box, toy):
    assert bisect(box, "found", "--find-fix")["first_fixed"] == "3.1.0"
    assert bisect(box, "found", "--pre")["first_bad"] == "2.10.0rc1"
    assert boundary(bisect(box, "found", "--versions", "3.0.1,2.8.0,2.10.1")) == ("toy", "2.8.0", "2.10.1")
    flags = []
    for n, code in enumerate([WORKS, WORKS, FAILS, FAILS]):
        name, data = wheel("toy", f"4.0.dev{n}", {"toy/__init__.py": code})
        (box.folder / name).write_bytes(data)
        flags += ["--versions", name]
    assert bisect(box, "found", *flags)["first_bad"] == "4.0.dev2"


@pytest.mark.parametrize("ranges", [True, False])
def test_the_wheels_suggest_which_release_removed_a_method(box, environment, tmp_path, ranges):
    with Index() as index:
        for minor in range(12):
            method = "fit" if minor < 2 else "train"
            index.add("old", f"1.{minor}", f"class Model:\n    def {method}(self): pass", date=f"2021-01-{10 + minor}")
        index.ranges = ranges
        box.env.update(index.env, REPROBOX_CACHE=str(tmp_path / "cache"))
        box.capture("import old\nold.Model().fit()", python=environment("old", index=index))
        assert box.inspect()["failure"]["definitions"] == [{"name": "Model", "files": ["old/__init__.py"]}]
        result = bisect(box, "found", "--confirm", "1")
    assert boundary(result) == ("old", "1.1", "1.2")
    assert not ranges or {trial["version"] for trial in result["trials"]} == {"1.1", "1.2"}


def test_a_slow_cell_is_run_twice_by_bisect_and_once_by_shrink(box, capture, tmp_path):
    slow = "import os, time\ntime.sleep(5.1)\nwith open(os.environ['COUNT'], 'a') as runs:\n    runs.write('x')"
    capture("solver", "import solver", slow, "1 / solver.solve()", env={"COUNT": "count"}, flags=["--no-check"])
    counted = ["--no-sandbox", "--env", f"COUNT={tmp_path / 'count'}"]
    assert boundary(bisect(box, "found", *counted)) == ("solver", "1.4", "1.5")
    assert (tmp_path / "count").read_text() == "xx"
    box.json("shrink", "bug.tgz", "-o", "small.tgz", *counted)
    assert (tmp_path / "count").read_text() == "xxx"


def test_a_pinned_suspect_leads_to_the_package_that_pins_it(box, capture):
    capture("frame-cpu==1.2 base==2.0", "import frame\nframe.fit()")
    result = bisect(box, "found")
    assert (boundary(result), result["culprit"]) == (("frame-cpu", "1.1", "1.2"), "layers")


def test_swapping_one_dependency_keeps_the_other_versions(box, environment, tmp_path):
    """For example, TensorFlow 2.12 requires jax, whose newest release needs a newer numpy than TensorFlow allows."""
    with Index() as index:
        for version, code in {"1.0": WORKS, "2.0": FAILS, "3.0": FAILS}.items():
            needs = [f"layers=={version}", f"base=={version}"]
            if version == "2.0":
                index.add(
                    "frame", version, "import extra, layers\nfit = extra.wrap(layers.fit)", requires=[*needs, "extra"]
                )
            else:
                index.add("frame", version, "from layers import fit", requires=needs)
            index.add("layers", version, code)
            index.add("base", version)
        index.add("extra", "1.0", "wrap = lambda fit: fit", requires=["base"])
        index.add("extra", "2.0", "wrap = lambda fit: lambda: {}['base is too old']", requires=["base>=3"])
        box.env.update(index.env, REPROBOX_CACHE=str(tmp_path / "cache"))
        box.capture("import frame\nframe.fit()", python=environment("frame", index=index))
        result = bisect(box, "found", "--package", "frame", "--good", "1.0")
    assert (boundary(result), result["culprit"]) == (("frame", "1.0", "2.0"), "layers")


def test_versions_are_not_cleared_when_no_older_release_runs(box, capture):
    capture("stuck==2.0", "import stuck\nstuck.fit()")
    assert "No release of stuck older than 2.0 could be run" in bisect(box, "inconsistent")["reason"]


def test_finds_a_dependency_that_the_failure_does_not_mention(box, capture):
    capture("model", "import model\nmodel.fit()")
    assert boundary(bisect(box, "found")) == ("solver", "1.4", "1.5")


def test_a_culprit_that_can_be_upgraded_alone_is_bisected(box, capture):
    capture("wrapper", "import wrapper\nwrapper.fit()")
    result = bisect(box, "found", "--package", "wrapper", "--good", "1.0")
    assert (boundary(result), result["culprit"]) == (("solver", "1.4", "1.5"), "solver")


@pytest.mark.parametrize(
    ("captured", "flags", "fixed"), [("3.0", ["--good", "1.0"], None), ("3.0", [], "4.0"), ("2.0", [], "4.0")]
)
def test_old_releases_are_searched_on_an_older_python(box, index, environment, captured, flags, fixed):
    need(find_python.find("3.10"), "Python 3.10")
    python = environment(f"aged=={captured}", index=index, versions=["3.15", "3.14", "3.13", "3.12"])
    box.capture("import aged\naged.fit()", python=python)
    result = bisect(box, "found", *flags)
    assert (boundary(result), result.get("first_fixed")) == (("aged", "1.0", "2.0"), fixed)
    expected = "so the search used 3.10" if flags else "so they were searched on 3.10"
    assert any(expected in note for note in result["notes"])


def test_a_distribution_for_another_platform_is_replaced_by_its_equivalent(box, environment, index):
    python = environment("--python-platform", "aarch64-apple-darwin", "tensorflow-macos", index=index)
    box.capture("import flow\nflow.fit()", python=python)
    result = bisect(box, "found")
    assert boundary(result) == ("tensorflow", "1.0", "2.0")
    assert "tensorflow is bisected in its place" in result["notes"][0]


def test_an_environment_variable_is_found_to_be_the_cause(box, capture):
    capture(
        "base", "import base, os\nassert os.environ.get('TF_FAST', '1') != '1'", env={"TF_FAST": "1", "TF_OTHER": "x"}
    )
    result = bisect(box, "not-a-version-bug")
    assert result["passes_with"] == ["with TF_FAST=0"]
    assert "base 1.0 (January 2019) to 3.0" in result["reason"]


def test_with_synthetic_data_bisect_asks_for_the_real_input(box, capture):
    box.write("rows.txt", "alpha\n")
    capture("base", "import base\nopen('rows.txt').readlines()[3]")
    result = bisect(box, "inconsistent")
    assert (result["needs"], result["stand_ins"]) == (["--include", "rows.txt"], ["rows.txt"])


def test_a_flaky_failure_is_repeated_to_a_stated_confidence(box, capture, tmp_path):
    count = "import os\nwith open(os.environ['COUNT'], 'a') as runs:\n    runs.write('x')\n    n = runs.tell()"
    capture("solver", count, "import solver\nassert solver.solve() or n % 3 == 0", env={"COUNT": str(tmp_path / "a")})
    result = bisect(box, "found", "--good", "1.3", "--bad", "1.7", "--no-sandbox", "--env", f"COUNT={tmp_path / 'b'}")
    assert boundary(result) == ("solver", "1.4", "1.5")
    assert 0.5 < result["failure_rate"] < 0.8
    assert result["confidence"] > 0.99


def test_ctrl_c_keeps_the_trials(box, capture):
    capture("solver", "import solver, time\ntime.sleep(0.3)\n1 / solver.solve()")
    with box.start("bisect", "bug.tgz") as bisecting:
        until(lambda: "solver 1." in bisecting.stderr.readline(), "a trial has ended")
        bisecting.send_signal(signal.SIGINT)
        assert bisecting.wait(30) == 130
    assert resumed(bisect(box, "found")) >= 2


def test_ending_one_bisection_leaves_anothers_trials(box, capture):
    capture("solver", "import solver, time\ntime.sleep(0.3)\n1 / solver.solve()")
    with box.start("bisect", "bug.tgz") as bisecting:
        until(lambda: "solver 1." in bisecting.stderr.readline(), "a trial has ended")
        bisecting.send_signal(signal.SIGINT)
    bisect(box, "found", "--good", "1.4", "--bad", "1.5")
    assert resumed(bisect(box, "found")) >= 2


FREEZES = {
    "freeze": "# last week\nSolver==1.2\nmodel==1.0\nunused==1.0\n-e git+https://example.org/x#egg=x\n",
    "list": "Package Version\n------- -------\nmodel   1.0\nsolver  1.2\n",
    "conda": "# packages in environment at /opt/x:\n#\n# Name Version Build Channel\n"
    "solver 1.2 py_0 conda-forge\nmodel 1.0 pypi_0 pypi\n",
    "json": json.dumps([{"name": "solver", "version": "1.2"}, {"name": "model", "version": "1.0"}]),
}


@pytest.mark.parametrize("form", FREEZES)
def test_from_a_good_freeze(box, capture, form):
    capture("model", "import model\nmodel.fit()")
    (box.folder / "good.txt").write_bytes(FREEZES[form].replace("\n", "\r\n").encode("utf-16"))
    assert {"name": "solver", "from": "1.2", "to": "1.11"} in box.json("diff", "good.txt", "bug.tgz")["changes"]
    if form == "freeze":
        assert boundary(bisect(box, "found", "--good-env", "good.txt")) == ("solver", "1.4", "1.5")


def test_a_range_in_a_good_environment_is_its_newest_release_that_is_not_yanked(box, toy):
    box.write("base.txt", "toy>=2.8,<2.10.1\n")
    box.write("old.txt", "-r base.txt\nunused @ file:///build/unused_17/work\n")
    done = box.run("bisect", "bug.tgz", "--good-env", "old.txt", "--confirm", "1")
    assert "toy 2.10.0 is the first release that fails" in done.stdout
    assert 'base.txt:1: "toy>=2.8,<2.10.1" is treated as 2.9.1' in done.stderr
    assert "old.txt:2:" in done.stderr
    box.write("base.txt", "toy>=2.8\n")
    refused = box.run("bisect", "bug.tgz", "--good-env", "old.txt", status=2)
    assert 'base.txt:1: "toy>=2.8" also allows 3.0.0' in refused.stderr


def test_two_changes_that_each_break_the_code_and_two_that_do_so_together(box, capture):
    box.write("good.txt", "solver==1.0\nbase==1.0\n")
    capture("solver base", "import base, solver\nassert solver.solve() and hasattr(base, 'old_name')")
    result = bisect(box, "found", "--good-env", "good.txt")
    assert {boundary(result), *map(boundary, result["independent"])} == {
        ("solver", "1.4", "1.5"),
        ("base", "1.0", "2.0"),
    }
    capture("solver base", "import base, solver\nassert solver.solve() or hasattr(base, 'old_name')")
    result = bisect(box, "found", "--good-env", "good.txt")
    assert {result["package"], result["together"][0]["name"]} == {"solver", "base"}


def test_a_good_freeze_that_fails_too_lists_the_other_differences(box, capture):
    capture("solver==1.7", "1 / 0")
    (box.folder / "bug.tgz").rename(box.folder / "older.tgz")
    capture("solver", "import solver\n1 / solver.solve()", env={"COLAB_RELEASE_TAG": "release-2"})
    result = bisect(box, "found", "--good-env", "older.tgz")
    assert (result["first_bad"], "The good environment's packages fail" in result["reason"]) == ("1.5", True)
    assert [change["name"] for change in result["differences"]] == ["image"]


@pytest.mark.parametrize("killed", [False, True])
def test_the_last_good_environment_is_recorded_and_bisected_from(box, index, environment, start_kernel, killed):
    python = environment("ipykernel", f"six>={int(killed)}")
    for version in ("1.3", "1.9"):
        uv("pip", "install", "--python", python, f"solver=={version}", env=index.env)
        kernel = start_kernel(python)
        kernel.run("import solver\n1 / solver.solve()")
        if version == "1.3":
            kernel.restart(now=killed)
    assert "with solver 1.3 (`reprobox diff`" in kernel.run("%reprobox -o bug.tgz").text
    assert box.json("diff", "bug.tgz")["changes"] == [{"name": "solver", "from": "1.3", "to": "1.9"}]
    assert box.json("diff", "bug.tgz", "here", "--python", python)["changes"] == []
    assert boundary(bisect(box, "found", "--good-env", "last")) == ("solver", "1.4", "1.5")


@pytest.mark.parametrize(("times", "status"), [(1, 1), (2, 2)])
def test_a_full_disk_prunes_the_cache_and_retries_once(box, capture, tmp_path, times, status):
    capture("solver", "import solver\n1 / solver.solve()")
    box.env["REPROBOX_CACHE"] = str(tmp_path / "cache")
    box.replay("passed", "--with", "solver==1.0")
    (idle,) = box.json("cache")["environments"]
    uv = tmp_path / "uv"
    uv.write_text(
        f'#!/bin/sh\ncase "$*" in *"pip install"*) echo >> {tmp_path}/tries\n'
        f"[ $(wc -l < {tmp_path}/tries) -gt {times} ] ||\n"
        "{ echo Downloading solver; echo No space left on device; exit 1; } >&2\n"
        f'esac\nexec {shutil.which("uv")} "$@"\n'
    )
    uv.chmod(0o755)
    stderr = box.run("replay", "bug.tgz", status=status, env={"REPROBOX_UV": str(uv)}).stderr
    assert ("hint: free some disk space" in stderr) == (times == 2)
    assert "Downloading" not in stderr
    assert not os.path.exists(idle["path"])


def test_the_cache_is_shown_limited_and_pruned_during_a_replay(box, capture, tmp_path):
    box.env["REPROBOX_CACHE"] = str(tmp_path / "own")
    capture("solver", "import os, solver, time\ntime.sleep(float(os.environ.get('WAIT', 0)))\n1 / solver.solve()")
    replays = [box.start("replay", "bug.tgz", "--with", f"solver=={version}") for version in ("1.0", "1.0", "1.9")]
    assert [replay.communicate() and replay.returncode for replay in replays] == [0, 0, 1]
    assert len(box.json("cache")["environments"]) == 2
    with box.start("replay", "bug.tgz", "--with", "solver==1.9", "--env", "WAIT=2") as replay:
        until(lambda: "running" in replay.stderr.readline(), "the replay runs")
        assert [env["packages"] for env in box.json("cache", "prune")["environments"]] == [{"solver": "1.9"}]
        assert replay.wait() == 1
    assert box.json("cache", "limit", "1B")["environments"] == []
