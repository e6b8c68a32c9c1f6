"""Bugs that raise no exception, from capture to bisect, on made-up releases."""

import json
import subprocess
import sys
import textwrap

import pytest

from index import Index
from private_data import MARKER
from support import every_byte

LIBRARY = """
import sys, time, warnings
def loss(): return {loss}
def step(): pause()
def pause(): time.sleep({seconds})
def load(): return len(b"x" * ({megabytes} << 20))
def old():
    warnings.warn("The 'axis' keyword of old() is deprecated", FutureWarning)
    {warns}
"""
WARNS = """warnings.warn("The 'method' keyword of old() is deprecated\\nUse new()", FutureWarning, stacklevel=2)"""
RELEASES = {
    "1.0": {"loss": "0.25", "seconds": 0.02, "megabytes": 20, "warns": "pass"},
    "1.1": {"loss": "0.5", "seconds": 0.06, "megabytes": 20, "warns": "pass"},
    "1.2": {"loss": "0.5 + 1e-12", "seconds": 0.06, "megabytes": 90, "warns": WARNS},
    "1.3": {"loss": "float('nan')", "seconds": 0.12, "megabytes": 90, "warns": WARNS},
}
CELLS = {
    "--expect=loss < 1": "loss = quiet.loss()",
    "--changed=loss": "loss = quiet.loss()",
    "--warning=FutureWarning": "quiet.old()",
    "--slow": "quiet.step()",
    "--memory": "quiet.load()",
}


@pytest.fixture(scope="module")
def quiet_index():
    with Index() as index:
        for version, parts in RELEASES.items():
            index.add("quiet", version, LIBRARY.format(**parts))
        for version, needs in {"1.0": "quiet==1.2", "2.0": "quiet"}.items():
            index.add("caller", version, "import quiet\ndef loss(): return [quiet.loss()]", requires=[needs])
        yield index


@pytest.fixture
def python(box, quiet_index, environment):
    box.env.update(quiet_index.env)
    return environment("quiet==1.3", index=quiet_index)


@pytest.fixture
def good_python(quiet_index, environment):
    return environment("quiet==1.0", index=quiet_index)


def capture(box, python, flag):
    captured = box.capture("import quiet", "unused = 1", CELLS[flag], python=python, flags=[flag])
    assert (captured["format"], captured["check"]["verdict"]) == (2, "reproduced")
    return captured


def steps(result):
    return [(step["last_good"], step["first_bad"]) for step in result["steps"]]


def run_script(box, python, bundle="bug.tgz"):
    script = box.write("exported/bug.py", box.run("export", bundle, "--format", "script").stdout)
    return subprocess.run([python, script], capture_output=True, text=True, check=False)


def test_an_expectation(box, python, good_python):
    assert capture(box, python, "--expect=loss < 1")["failure"]["message"] == "loss < 1 is false, with loss = nan"
    assert box.replay("passed", "--with", "quiet==1.0")["reason"] == "loss < 1 is true, with loss = 0.25."
    assert box.json("bisect", "bug.tgz")["first_bad"] == "1.3"
    assert run_script(box, python).stderr.endswith("AssertionError\n")
    assert run_script(box, good_python).returncode == 0


def test_a_warning_is_distinguished_from_others_of_its_category(box, python, good_python):
    assert capture(box, python, "--warning=FutureWarning")["failure"]["message"].endswith("deprecated\nUse new()")
    assert box.json("bisect", "bug.tgz")["first_bad"] == "1.2"
    assert run_script(box, python).stderr.endswith("is deprecated\nUse new()\n")
    assert run_script(box, good_python).returncode == 0


def test_a_changed_value_lists_each_change_and_ignores_rounding_errors(
    box, python, good_python, quiet_index, environment
):
    capture(box, python, "--changed=loss")
    assert box.replay("inconclusive")["measure"]["summary"] == "float64 NaN"
    result = box.json("bisect", "bug.tgz", "--record")
    assert (result["first_bad"], steps(result)) == ("1.3", [("1.2", "1.3"), ("1.0", "1.1")])
    assert result["steps"][1]["measure"]["changes"] == ["loss goes from 0.25 to 0.5 (+100%)"]
    assert box.inspect()["receipts"][0]["bisection"]["steps"] == result["steps"]
    failing, passing = run_script(box, python), run_script(box, environment("quiet==1.2", index=quiet_index))
    assert (failing.stdout, failing.returncode, passing.returncode) == ("measure: nan\n", 1, 0)
    for each, status in ((python, 1), (good_python, 0)):
        box.run("replay", "bug.tgz", "--git-bisect", "--here", "--python", each, status=status)


def test_earlier_changes_are_found_outside_the_versions_that_a_caller_allows(box, quiet_index, environment):
    box.env.update(quiet_index.env)
    python = environment("caller", index=quiet_index)
    box.capture("import caller", "loss = caller.loss()", python=python, flags=["--changed=loss"])
    assert steps(box.json("bisect", "bug.tgz", "--package", "caller")) == [("1.2", "1.3"), ("1.0", "1.1")]


@pytest.mark.thorough
def test_a_slowdown_names_its_steps_and_functions(box, python):
    capture(box, python, "--slow")
    result = box.json("bisect", "bug.tgz")
    assert (result["first_bad"], steps(result)) == ("1.1", [("1.2", "1.3"), ("1.0", "1.1")])
    assert "time.sleep" in result["steps"][0]["grown"][0]["function"]


def test_memory_is_not_hidden_by_an_earlier_cell(box, python):
    box.capture("import quiet\nlen(b'x' * (200 << 20))", "quiet.load()", python=python, flags=["--memory"])
    measure = box.replay("passed", "--with", "quiet==1.1")["measure"]
    assert measure["amount"] == pytest.approx(20 << 20, rel=0.2)
    assert measure["ratio"] == pytest.approx(4.5, rel=0.2)
    assert float(run_script(box, python).stdout.split()[-2]) == pytest.approx(90 << 20, rel=0.2)


def test_shrink_keeps_the_difference(box, python):
    capture(box, python, "--changed=loss")
    assert "pass --good" in box.run("shrink", "bug.tgz", status=2).stderr
    small = box.json("shrink", "bug.tgz", "--good", "quiet==1.2", "-o", "small.tgz")
    assert [cell["code"] for cell in small["cells"]] == ["import quiet\n", "loss = quiet.loss()\n"]


def test_shrink_keeps_why_an_expectation_is_false(box):
    box.capture("loss = 9\nother = 1", "loss = loss / 3", flags=["--expect", "loss < 1"])
    small = box.json("shrink", "bug.tgz", "--here", "--python", sys.executable, "-o", "small.tgz")
    assert [cell["code"] for cell in small["cells"]] == ["loss = 9\n", "loss = loss / 3\n"]


@pytest.mark.parametrize("flag", CELLS)
def test_in_a_kernel(box, start_kernel, newest_python, flag):
    kernel = start_kernel(newest_python)
    kernel.run("1 / 0")
    cell = "import warnings\nwarnings.warn('going', FutureWarning)\nloss = 2.0"
    if flag == "--slow":
        kernel.run(f"%%reprobox -o bug.tgz {flag}\n{cell}")
    else:
        kernel.run(cell)
        kernel.run(f"%reprobox -o bug.tgz '{flag}'")
    bundle = box.inspect()
    assert bundle["failure"]["kind"] == bundle["symptom"]["kind"]
    assert (bundle["check"]["verdict"], "loss = 2.0" in bundle["cells"][-1]["code"]) == ("reproduced", True)


def test_a_scripts_globals_can_be_checked_after_sys_exit(box, python, good_python):
    box.write("train.py", "import sys, quiet\nloss = quiet.loss()\ndef main():\n    local = 1\nsys.exit(main())\n")
    box.run("capture", "-o", "bug.tgz", "--expect", "loss < 1", "--", python, "train.py")
    box.replay("passed", "--with", "quiet==1.2")
    assert [run_script(box, each).returncode for each in (python, good_python)] == [1, 0]
    refused = box.run("capture", "--changed", "local", "--", python, "train.py", status=2)
    assert "with reprobox.capture" in refused.stderr


@pytest.mark.parametrize("option", ["expect='loss < 1'", "changed='loss'", "warning='deprecated'", "memory=True"])
def test_a_block_in_a_loop_makes_one_bundle(box, python, good_python, option):
    script = f"""
        import quiet, reprobox
        def train():
            for epoch in range(3):
                with reprobox.capture({option}):
                    loss = quiet.loss() if epoch or 'changed' in {option!r} else 0
                    quiet.old(), quiet.load()
        train()
        """
    box.write("train.py", textwrap.dedent(script))
    type(box)(box.folder, box.env, binary=python).run("train.py")
    (bundle,) = box.folder.glob("*.tar.gz")
    box.replay("passed", "--with", "quiet==1.0", bundle=bundle)
    box.replay_here(python=python, bundle=bundle)
    ran = [run_script(box, each, bundle) for each in (python, good_python)]
    assert (ran[0].returncode, ran[0].stdout) != (ran[1].returncode, ran[1].stdout)
    assert ran[1].returncode == 0, ran[1].stderr


@pytest.mark.parametrize("option", ["changed='out'", "warning='deprecated'"])
def test_the_second_of_two_blocks(box, python, option):
    script = f"""
        import quiet, reprobox, warnings
        with reprobox.capture({option}):
            out = 1
            warnings.warn("The 'method' keyword of old() is deprecated", FutureWarning)
        with reprobox.capture("bug.tgz", {option}):
            out = quiet.loss(), quiet.old()
        """
    box.write("train.py", textwrap.dedent(script))
    type(box)(box.folder, box.env, binary=python).run("train.py")
    box.replay("passed", "--with", "quiet==1.0")


def test_the_memory_of_a_worker_that_keeps_running_is_measured(box, python):
    start = "import quiet, concurrent.futures as f\npool = f.ProcessPoolExecutor(1)\npool.submit(int).result()"
    box.capture(start, "pool.submit(quiet.load).result()", python=python, flags=["--memory", "--no-check"])
    box.replay("passed", "--with", "quiet==1.1")


@pytest.mark.parametrize("magic", ["%reprobox", "%%reprobox"])
def test_braces_in_an_expectation_are_not_expanded(box, start_kernel, newest_python, magic):
    kernel = start_kernel(newest_python)
    kernel.run("name, best = 'bug', 5")
    kernel.run(magic + " -o {name}.tgz --no-check --expect '1 in {best}'\nbest")
    assert box.inspect()["symptom"]["subject"] == "1 in {best}"


def test_mask_data_masks_the_text_of_a_warning(box):
    box.write("people.csv", f"name\n{MARKER}\n")
    cell = "import warnings\nwarnings.warn('unknown category ' + open('people.csv').read().split()[1])"
    box.capture(cell, flags=["--mask-data", "--warning", f"unknown category {MARKER}"])
    assert MARKER.lower().encode() not in every_byte(box.folder / "bug.tgz").lower()


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ([], 1, "--expect EXPR, --changed NAME, --warning TEXT, --slow or --memory"),
        (["--expect", "x == 1"], 1, "x == 1 is true, with x = 1"),
        (["--expect", "x <"], 2, "SyntaxError"),
        (["--changed", "y"], 2, "name 'y' is not defined"),
        (["--changed", "object()"], 2, "cannot be compared"),
        (["--warning", "gone"], 1, 'no warning that contains "gone"'),
        (["--slow", "--memory"], 2, "only one of"),
        (["--tolerance", "0.1"], 2, "--tolerance requires"),
    ],
)
def test_capture_explains_why_it_wrote_no_bundle(box, flags, status, words):
    box.write("cells.py", "# %%\nx = 1\n")
    assert words in box.run("capture", "cells.py", "--python", sys.executable, *flags, status=status).stderr


def test_code_that_raises_does_not_count_as_faster(box, python):
    box.capture("import quiet", "assert quiet.__version__ == '1.3'", python=python, flags=["--slow", "--no-check"])
    assert "fails here with AssertionError" in box.replay("different", "--with", "quiet==1.0")["reason"]


@pytest.mark.parametrize("flag", ["--expect=len(name) + age > 10**9", "--changed=[name, age]"])
def test_no_text_from_the_data_is_in_the_bundle(box, flag):
    box.write("private.txt", MARKER)
    box.capture("name = open('private.txt').read()\nage = 3", flags=[flag])
    assert MARKER.lower().encode() not in every_byte(box.folder / "bug.tgz").lower()


def test_the_exported_test_compares_with_the_reporters_packages(box, python, good_python):
    capture(box, python, "--changed=loss")
    test = box.run("export", "bug.tgz", "--format", "pytest").stdout
    box.write("check.py", f"{test}\nimport pathlib\ntest_the_bug_is_gone(pathlib.Path.cwd())\n")
    assert "still the reported one" in type(box)(box.folder, box.env, binary=python).run("check.py", status=1).stderr
    type(box)(box.folder, box.env, binary=good_python).run("check.py")


VALUES = {
    "np.float32(3)": [("v", "float32", [])],
    "[1.5, np.float64(2)]": [("v", "float64", [2])],
    "{'a': np.ones((2, 3), 'c8'), 1: None}": [
        ("the keys of v", "label", [2]),
        ("v['1']", "NoneType", []),
        ("v['a']", "complex64", [2, 3]),
    ],
    "pd.DataFrame({'n': pd.array([1, None]), 't': pd.to_datetime(['2020'] * 2).as_unit('s')})": [
        ("v.index", "label", [2]),
        ("v.columns", "label", [2]),
        ("v['n']", "Int64", [2]),
        ("v['t']", "datetime64[s]", [2]),
    ],
    "pd.Series(['a', 'b'], dtype='category')": [("v.index", "label", [2]), ("v", "category", [2])],
    "['accuracy', 0.3]": [("v", "float64/str", [2]), ("the labels in v", "label", [2])],
    "pd.Series([np.ones(2000), (np.float64(1), 2.0)]).values": [("v[0]", "float64", [2000]), ("v[1]", "float64", [2])],
    "{(np.float64(1), np.int8(2)): 3}": [("the keys of v", "label", [1]), ("v['(1, 2)']", "int64", [])],
    "(np.array([2**60]), np.array(['ab']))": [("v[0]", "int64", [1]), ("v[1]", "str", [1])],
}


def test_nested_values_are_split_into_comparable_parts(environment):
    code = f"""
        import json, numpy as np, pandas as pd
        from reprobox._probing._values import leaves_of
        parts = lambda text: [(each["path"], each["dtype"], each["shape"]) for each in leaves_of("v", eval(text))]
        print(json.dumps([parts(text) for text in {list(VALUES)!r}]))
        """
    printed = subprocess.check_output([environment("pandas"), "-c", textwrap.dedent(code)])
    assert json.loads(printed) == json.loads(json.dumps(list(VALUES.values())))
