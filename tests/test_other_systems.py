"""Replaying bundles from other platforms: Windows (made by `make test-windows`), macOS and free-threaded Python."""

import os
import shutil
import subprocess
import sys

import pytest

import gpus
from index import Index
from support import ROOT, need

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these bundles are replayed on Linux")

WHEELS = ("--installer", "uv", "--python", sys.executable)
ANOTHER_SYSTEM = "The reporter's platform was Windows, but this run's is Linux."


def copy_bundle(box, name):
    shutil.copy(ROOT / "tests/windows" / f"{name}.reprobox.tar.gz", box.folder / "bug.tgz")


@pytest.mark.parametrize("name", ["paths", "spawn", "encoding", "folders"])
def test_a_windows_report_reproduces(box, name):
    copy_bundle(box, name)
    assert box.replay("reproduced", *WHEELS)["match"] == "exact"


@pytest.mark.parametrize("version", ["3.8", "3.15"])
def test_a_windows_report_reproduces_on_other_python_versions(box, version):
    need(shutil.which(f"python{version}"), f"Python {version}")
    for name in ("paths", "encoding", "folders"):
        copy_bundle(box, name)
        box.replay("reproduced", "--installer", "uv", "--python", version)


AS_ON_A_MAC = """
import sys
from reprobox._running._system import imitate
imitate({"family": "darwin", "encoding": "utf-8", "root": sys.argv[1]})
import glob, multiprocessing, os, pathlib, pickle, shutil
assert open("DATA/t.CSV").read() == pathlib.Path(sys.argv[1], "Data/T.csv").read_text() == "a"
assert glob.glob("data/*.CSV") == [] and not os.path.exists("data\\\\t.csv")
assert all(pickle.loads(pickle.dumps(function)) is function for function in (open, os.remove))
for number in range(300):
    open(f"data/Out{number}", "w").close()
assert all(os.path.exists(f"DATA/out{number}") for number in range(300))
shutil.copytree("Data", "copy")
shutil.rmtree("Copy")
assert (multiprocessing.get_start_method(), os.listdir()) == ("spawn", ["data"])
"""


def test_macos_file_names_and_process_start_method_are_imitated(box):
    box.write("data/t.csv", "a")
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, "-c", AS_ON_A_MAC, box.folder], cwd=box.folder, env=env, check=True)


def test_a_pass_on_a_different_system_is_inconclusive(box):
    copy_bundle(box, "overflow")
    flags = ["--installer", "uv", "--python", "3.11"]
    for more in ([], ["--with", "numpy==1.26.3"]):
        assert box.replay("inconclusive", *flags, *more)["reason"].startswith(ANOTHER_SYSTEM)
    box.replay("inconclusive", *flags, "--each", "numpy==1.26.3", "--each", "numpy==1.26.4")
    box.replay("inconclusive", *flags, "--git-bisect")
    assert ANOTHER_SYSTEM in box.run("bisect", "bug.tgz", *flags, status=1).stdout
    assert box.run("triage", "bug.tgz", *flags).stdout.startswith(f"Reproduces: could not tell. {ANOTHER_SYSTEM}")


def test_torch_from_windows_is_the_cpu_build(box):
    copy_bundle(box, "torch")
    with Index() as index:
        for publish in (gpus.publish_nvidia, gpus.publish_torch):
            publish(index)
        box.env.update(index.env, REPROBOX_TORCH_INDEX=index.url.replace("simple", "whl"))
        asked = []
        index.fault = asked.append
        assert box.replay("reproduced", *WHEELS)["packages"] == {"torch": "2.11.0+cpu", "torchvision": "0.26.0+cpu"}
        # The failure reproduces on Linux too, so a pass is conclusive.
        assert box.replay("passed", *WHEELS, "--with", "torch==2.10.0")["packages"]["torch"] == "2.10.0+cpu"
        assert (
            box.json("bisect", "bug.tgz", *WHEELS, "--package", "torch", "--good", "2.9", "--confirm", "1")["first_bad"]
            == "2.11.0"
        )
    assert not [path for path in asked if "/files/nvidia" in path]


def test_free_threaded_and_regular_python_are_distinguished(box, index, tmp_path):
    free = os.path.realpath(need(shutil.which("python3.14t"), "Python 3.14t"))
    usual = need(shutil.which("python3.14"), "Python 3.14")
    # A free-threaded installation also has an executable named python3.14.
    box.env["PATH"] = f"{os.path.dirname(free)}:{os.environ['PATH']}"
    code = "import sys\nassert sys._is_gil_enabled()"
    for name, python in {"free": free, "usual": usual}.items():
        subprocess.run(["uv", "venv", "--quiet", "--python", python, tmp_path / name], check=True)

    box.capture(code, python=tmp_path / "free", flags=["--no-check"])
    assert box.replay("reproduced")["differences"] == []
    box.replay("reproduced", "--python", "3.14t")
    reason = box.replay("inconclusive", "--python", "3.14")["reason"]
    assert reason.startswith("The reporter's platform was free-threaded CPython, but this run's is CPython.")
    assert box.json("bisect", "bug.tgz", "--confirm", "1", status=1)["outcome"] != "found"

    box.capture(code.replace("assert", "assert not"), python=tmp_path / "usual", flags=["--no-check"])
    box.replay("reproduced")
