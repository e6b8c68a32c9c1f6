"""Replay and bisect on other machines, the matrix, and receipts."""

import json
import os
import signal
import subprocess
import sys

import pytest

import find_python
import machines
from index import FAILS, WORKS, wheel
from support import entries, every_byte, need, repack, running, unique, until

PYTHON = ("--python", "/usr/bin/python3")


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    folder = tmp_path_factory.mktemp("far")
    with machines.sshd(folder) as env:
        yield folder, env


@pytest.fixture(scope="module")
def cluster():
    with machines.slurm() as env:
        yield env


@pytest.fixture(params=["ssh://far", "slurm://debug?constraint=fast"])
def target(request, box):
    ssh = request.param.startswith("ssh")
    box.env.update(request.getfixturevalue("remote")[1] if ssh else request.getfixturevalue("cluster"))
    return request.param


@pytest.fixture
def toy(box, index, environment):
    box.capture("import toy", "toy.fit()", python=environment("toy==3.0.0", "unused", index=index))


@pytest.fixture
def sleeper(box):
    """Captures a bundle whose replay sleeps in a child process. Returns a unique word in the child's command line."""
    word = f"sleeper-{unique()}"
    wait = f"subprocess.run([sys.executable, '-c', 'import time; time.sleep(90)', '{word}'])"
    box.capture(f"import os, subprocess, sys\nif os.environ.get('TRY'):\n    {wait}\n1 / 0")
    return word


def test_replay_and_bisect(box, toy, target):
    result = box.replay("reproduced", "--on", target, *PYTHON)
    assert (result["machine"], result["packages"]) == (target, {"toy": "3.0.0"})
    assert result["isolation"]["mechanism"] != "none"
    found = box.json("bisect", "bug.tgz", "--package", "toy", "--good", "2.9.1", "--on", target, *PYTHON)
    assert (found["first_bad"], found["machine"]) == ("2.10.0", target)


@pytest.mark.parametrize(("value", "verdict"), [("[0.1, 'a']", "passed"), ("sys.prefix", "reproduced")])
def test_replay_compares_a_value_between_two_machines(box, remote, value, verdict):
    box.env.update(remote[1])
    box.capture("import sys", f"out = {value}", flags=["--changed", "out", "--no-check"])
    result = box.replay(verdict, "--on", "local", "--on", "ssh://far", *PYTHON)
    assert result["reason"].startswith("The machines agree" if verdict == "passed" else "The machines disagree")


def test_shrink(box, target):
    box.write("helper.py", "def unused():\n    return 1\n\n\ndef half(n):\n    return 1 / n\n")
    box.write("extra.py", "x = 1\n")
    box.capture("import extra, os", "import helper", "helper.half(0)")
    result = box.json("shrink", "bug.tgz", "-o", "small.tgz", "--on", target, "--jobs", "2", *PYTHON)
    assert result["after"] == {"cells": 2, "lines": 4, "packages": 0}
    assert [file["path"] for file in box.json("inspect", "small.tgz")["files"]] == ["helper.py"]
    box.replay_here(bundle="small.tgz")


def test_shrink_fails_if_the_requested_machine_is_unavailable(box, cluster):
    box.env.update(cluster)
    box.capture("1 / 0")
    refused = box.run("shrink", "bug.tgz", "--on", "slurm://debug?gres=gpu:1", status=2)
    assert "There is no result from slurm://" in refused.stderr


def test_bisect_plans_with_the_other_machines_pythons(box, index, environment, tmp_path):
    older = need(find_python.find("3.10"), "Python 3.10")
    need(sys.version_info >= (3, 11), "Python 3.11 or later, to run the tests,")
    box.capture("import aged\naged.fit()", python=environment("aged==3.0", index=index))
    (tmp_path / "far").mkdir()
    there = [os.path.dirname(older), os.path.dirname(os.path.realpath(sys.executable)), "/usr/bin", "/bin"]
    with machines.sshd(tmp_path / "far", ":".join(there)):
        here = {"PATH": f"{tmp_path}/far/bin:/usr/bin:/bin", "REPROBOX_UV": machines.program("uv")}
        here.update(dict.fromkeys(["HOME", "PYENV_ROOT", "MAMBA_ROOT_PREFIX", "CONDA_PREFIX"], str(tmp_path)))
        result = box.json("bisect", "bug.tgz", "--on", "ssh://far", env=here)
    assert (result["last_good"], result["first_bad"]) == ("1.0", "2.0")


def test_bisect_prefetches_on_the_remote_machine_over_one_connection(box, index, environment, tmp_path):
    waits = "import os, time, toy\ntime.sleep(float(os.environ.get('WAIT', 0)))\ntoy.fit()"
    box.capture(waits, python=environment("toy==3.0.0", "unused", index=index))
    folder = tmp_path / "far"
    folder.mkdir()

    def built():
        return {pins.read_text().strip() for pins in folder.glob("cache/envs/*/reprobox-pins.txt")}

    with machines.sshd(folder) as env:
        box.env.update(env)
        flags = ["--good", "2.8.0", "--on", "ssh://far", "--env", "WAIT=90", *PYTHON]
        with box.start("bisect", "bug.tgz", *flags) as bisecting:
            try:
                until(lambda: len(built()) == 3, "the good and middle releases are installed while the bad one runs")
            finally:
                bisecting.send_signal(signal.SIGINT)
    assert built() > {"toy==3.0.0", "toy==2.8.0"}
    assert len((folder / "logins").read_text().split()) == 1


def test_two_wheels_with_the_same_name_stay_distinct_on_the_remote_machine(box, remote, toy):
    box.env.update(remote[1])
    flags = []
    for build, code in (("before", WORKS), ("after", FAILS)):
        name, data = wheel("toy", "4.0", {"toy/__init__.py": code})
        box.write(f"{build}/{name}", "").write_bytes(data)
        flags += ["--versions", f"{build}/{name}"]
    result = box.json("bisect", "bug.tgz", *flags, "--on", "ssh://far", "--jobs", "2", *PYTHON)
    assert (result["last_good"], result["first_bad"]) == ("4.0", f"4.0 (after/{name})")


def test_an_interrupt_stops_the_remote_run(box, target, sleeper):
    with box.start("replay", "bug.tgz", "--on", target, "--env", "TRY=1", *PYTHON) as replay:
        until(lambda: running(sleeper), "the run starts")
        replay.send_signal(signal.SIGINT)
        assert replay.wait(30) == 130
    until(lambda: not running(sleeper), "the run has ended", 30)


def assert_lost(replay):
    result = json.loads(replay.communicate(timeout=60)[0])
    assert (replay.returncode, result["verdict"], result["lost"]) == (125, "inconclusive", True)


def test_a_lost_connection_is_inconclusive(box, remote, sleeper):
    box.env.update(remote[1])
    with box.start("replay", "bug.tgz", "--json", "--on", "ssh://far", "--env", "TRY=1", *PYTHON) as replay:
        until(lambda: running(sleeper), "the run starts")
        os.kill(int((remote[0] / "client.pid").read_text()), signal.SIGKILL)
        assert_lost(replay)
    until(lambda: not running(sleeper), "the run has ended", 30)


def test_a_cancelled_job_is_inconclusive(box, cluster, sleeper):
    box.env.update(cluster)
    with box.start("replay", "bug.tgz", "--json", "--on", "slurm://", "--env", "TRY=1", *PYTHON) as replay:
        until(lambda: running(sleeper), "the run starts")
        jobs = machines.ask(cluster, "squeue", "--format=%i")
        subprocess.run(["scancel", *jobs], env={**os.environ, **cluster}, check=True)
        assert_lost(replay)


def test_slurm_jobs_run_in_parallel(box, cluster, sleeper):
    box.env.update(cluster)
    with box.start("replay", "bug.tgz", "--on", "slurm://", "--device", "cpu,gpu", "--env", "TRY=1", *PYTHON) as replay:
        until(lambda: machines.ask(cluster, "squeue", "--format=%t") == ["R", "R"], "both jobs run")
        replay.terminate()
    until(lambda: not machines.ask(cluster, "squeue"), "both jobs have ended")


def test_a_rejected_job_gives_the_reason(box, cluster, toy):
    box.env.update(cluster)
    assert "generic resource" in box.replay("inconclusive", "--on", "slurm://debug?gres=gpu:1")["reason"].lower()


def test_the_matrix_says_what_separates_the_runs(box, remote, toy):
    box.env.update(remote[1])
    flags = ["--on", "local", "--on", "ssh://far", "--each", "toy==3.0.0", "--each", "latest", *PYTHON]
    result = box.replay("reproduced", *flags, "--record")
    assert [run["verdict"] for run in result["runs"]] == ["reproduced", "passed"] * 2
    assert result["reason"] == "It fails with toy 3.0.0, and passes with toy 3.1.0."
    (receipt,) = box.inspect()["receipts"]
    assert [run["machine"] for run in receipt["runs"]] == ["local", "local", "ssh", "ssh"]
    assert "toy 3.1.0" in box.run("inspect", "bug.tgz").stdout.partition("Receipts")[2]


def test_a_gpu_run_never_falls_back_to_the_cpu_silently(box, toy):
    cpu, gpu = box.replay("reproduced", "--device", "cpu,gpu")["runs"]
    assert (cpu["verdict"], gpu["verdict"]) == ("reproduced", "inconclusive")
    assert "found none" in gpu["reason"]


def test_a_receipt_keeps_the_digest_and_does_not_count_as_a_signature(box, toy, tmp_path):
    before = box.inspect()
    maintainer = {"REPROBOX_HOME": str(tmp_path / "maintainer"), "HOME": str(tmp_path / "somebody")}
    box.replay("reproduced", "--record", env=maintainer)
    box.json("bisect", "bug.tgz", "--package", "toy", "--good", "2.9.1", "--record", env=maintainer)
    after = box.inspect()
    assert (after["digest"], after["signers"]) == (before["digest"], before["signers"])
    assert after["receipts"][1]["bisection"]["first_bad"] == "2.10.0"
    assert after["receipts"][0]["signer"]["id"] == box.json("key", env=maintainer)["id"]
    assert b"somebody" not in every_byte(box.folder / "bug.tgz")
    (box.folder / "maintainer.pub").write_text(box.run("key", env=maintainer).stdout)
    box.run("verify", "bug.tgz", "--key", "maintainer.pub", status=1)

    files = entries(box.folder / "bug.tgz")
    index = json.loads(files["index.json"])
    index["manifests"] = [each for each in index["manifests"] if "sigstore" not in each["artifactType"]]
    repack(box.folder / "stripped.tgz", {**files, "index.json": json.dumps(index).encode()})
    assert "not signed" in box.json("verify", "stripped.tgz", status=1)["reason"]


def test_a_checkout_is_built_locally_and_run_remotely(box, remote, repository, capture_app):
    box.env.update(remote[1])
    repository.index.add("app", "2.0", FAILS)
    capture_app("2.0")
    assert box.replay("passed", "--on", "ssh://far", *PYTHON, "--with", repository.top)["machine"] == "ssh://far"
