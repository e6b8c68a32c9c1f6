"""Shrinking, and the ways in which an earlier cell can matter even though no later cell uses its variables."""

import signal
import sys

import pytest

from support import by_name, until

# The last cell of each pattern fails only if all the earlier cells have run.
PATTERNS = {
    "method": ["a = []", "a.append(1)", "assert not a"],
    "view": ["a = bytearray(2)", "view = memoryview(a)", "view[0] = 1", "assert not any(a)"],
    "seed": ["import random", "random.seed(4)", "assert random.random() != random.Random(4).random()"],
    "variable before import": [
        "import os\nos.environ['MODE'] = 'slow'",
        "import settings",
        "assert settings.MODE != 'slow'",
    ],
    "magics": ["%env MODE=slow", "%%time\nimport os\nmode = os.environ['MODE']", "assert mode != 'slow'"],
    "shell": ["!echo 7 > made.txt", "assert open('made.txt').read() != '7\\n'"],
    "await": ["import asyncio", "x = await asyncio.sleep(0, 5)", "assert x != 5"],
    "run twice": ["n = 0", "n += 1", "n += 1", "assert n != 2"],
    "failed halfway": ["x = 1", "x = 2\n1 / 0\nx = 3", "assert x != 2"],
    "star": ["from string import *", "assert digits != '0123456789'"],
    "del": ["x = {'k': 1}", "del x['k']", "assert x"],
    "later global": ["def f():\n    return late", "late = 3", "assert f() != 3"],
    "written global": ["def f():\n    global g\n    g = 4", "f()", "assert g != 4"],
    "underscore": ["6 * 7", "assert _ != 42"],
    "dead branch": ["def f():\n    return 1", "if False:\n    def f():\n        return 2", "assert f() != 1"],
    "hidden state": [
        "import random\nrandom.seed(1)",
        "random.random()",
        "assert round(random.random(), 3) != 0.847",
    ],
}


def shrink(box, *flags):
    return box.json("shrink", "bug.tgz", "-o", "small.tgz", *flags)


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_replays_before_and_after_and_as_a_script(box, start_kernel, newest_python, name):
    box.write("settings.py", "import os\nMODE = os.environ.get('MODE')\n")
    kernel = start_kernel(newest_python)
    for cell in ["noise = 1", *PATTERNS[name]]:
        kernel.run(cell)
    assert "reproduced in a new process and an empty folder" in kernel.run("%reprobox -o bug.tgz").text
    assert box.run_export(sys.executable) == "AssertionError"
    result = shrink(box, "--here", "--python", newest_python)
    assert result["complete"]
    assert not any("noise" in cell["code"] for cell in result["cells"])
    assert box.replay_here(python=newest_python, bundle="small.tgz")["match"] == "exact"


def test_sixty_cells_shrink_to_the_bug(box, index, environment):
    bug = {3: "sizes = [3, 4]", 17: "def grow(n):\n    print('growing')\n    sizes.append(n)", 41: "grow(0)"}
    cells = [f"# step {i}\nimport base\nv{i} = {i}\n{bug.get(i, 'print(1)')}\nw{i} = v{i} + 1" for i in range(59)]
    last = "print(w58)\nshares = [1 / n for n in sizes]\nprint(shares)"
    parent = box.capture(*cells, last, python=environment("base==2.0", index=index))
    result = shrink(box)
    assert result["after"] == {"cells": 4, "lines": 5, "packages": 0}
    small = box.json("inspect", "small.tgz")
    assert (small["parent"], small["failure"]["cell"]) == (parent["digest"], 4)
    assert by_name(small["variables"]).keys() - {"n"} == {"sizes"}
    assert "packages" not in box.replay("reproduced", bundle="small.tgz")


def test_with_good_the_result_still_passes_on_the_good_release(box, index, environment):
    python = environment("toy==3.0.0", "unused", index=index)
    box.capture(
        "import toy\nready = False", "if toy.__version__ < '3':\n    ready = True", "assert ready", python=python
    )
    assert shrink(box)["after"]["lines"] == 2
    assert shrink(box, "--good", "toy==2.8.0")["after"]["lines"] == 5
    box.replay("passed", "--with", "toy==2.8.0", bundle="small.tgz")
    assert "does not pass" in box.run("shrink", "bug.tgz", "--good", "toy==3.0.1", status=2).stderr


def test_a_scripts_own_modules_shrink_too(box):
    box.write("helper.py", "def unused():\n    return 1\n\n\ndef half(n):\n    print(n)\n    return 1 / n\n")
    box.write("extra.py", "x = 1\n")
    box.write("train.py", "import extra\nimport helper\n\nhelper.half(2)\nhelper.half(0)\n")
    box.run("capture", "-o", "bug.tgz", "--", sys.executable, "train.py")
    shrink(box, "--here", "--python", sys.executable)
    files = {
        file["path"]: file["size"] for file in box.json("inspect", "small.tgz")["files"] if file["kind"] == "module"
    }
    assert files == {
        "helper.py": len("def half(n):\n    return 1 / n\n"),
        "train.py": len("import helper\nhelper.half(0)\n"),
    }
    box.replay_here(bundle="small.tgz")


def test_the_bundle_still_reproduces_after_the_time_limit(box):
    box.capture("a = 1", "b = 2", "1 / 0")
    assert not shrink(box, "--time-limit", "1ms")["complete"]
    box.replay("reproduced", bundle="small.tgz")


def test_jobs_give_the_same_result(box):
    cells = ["a = 1\nb = 2", "c = 3", "def f():\n    d = 4\n    e = 5", "f()\ng = b - 2", "assert not f() and g"]
    box.capture(*cells)
    alone, together = (shrink(box, "--here", "--python", sys.executable, "--jobs", jobs) for jobs in ("1", "3"))
    assert [cell["code"] for cell in alone["cells"]] == [
        "b = 2\n",
        "def f():\n    pass\n",
        "g = b - 2\n",
        f"{cells[-1]}\n",
    ]
    assert (together["cells"], together["trials"]) == (alone["cells"], alone["trials"])


def test_an_interrupted_search_resumes(box, tmp_path):
    count = "__import__('os').system('echo >> ${COUNT:-/dev/null}; sleep 0.1')"
    box.capture("v = []", *(f"v.append({i})" for i in range(8)), f"1 / (sum(v) - 28 + {count})")
    runs, records = tmp_path / "runs", tmp_path / "state" / "shrinks"
    flags = ["--here", "--python", sys.executable, "--no-sandbox", "--env", f"COUNT={runs}"]
    whole = shrink(box, *flags)
    total = len(runs.read_text())
    runs.write_text("")
    with box.start("shrink", "bug.tgz", "-o", "small.tgz", *flags) as shrinking:
        until(lambda: len(runs.read_text()) > 6, "some trials have ended")
        shrinking.send_signal(signal.SIGINT)
        assert shrinking.wait(30) == 130
    assert shrink(box, *flags)["cells"] == whole["cells"]
    # Only two runs are repeated: the run of the original bundle, and the interrupted run.
    assert len(runs.read_text()) <= total + 2
    assert not any(records.glob("*"))


def test_a_deleted_file_leaves_no_folder_to_import(box):
    box.write("tools/__init__.py", "")
    box.capture("import tools\n1 / len(tools.__name__[:0])")
    shrink(box, "--here", "--python", sys.executable)
    box.replay_here(bundle="small.tgz")
