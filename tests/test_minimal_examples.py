"""Exports that a person would paste: short scripts, plain tests, and a library's call in place of a project."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from index import Index
from private_data import MARKER
from support import every_byte, need, uv

HERE = ["--here", "--python", sys.executable]
NO_EFFECT = {"OPENBLAS_L2_SIZE": "512"}
LIBRARY = """
import os

class Model:
    def __init__(self, depth=1, verbose=False, callback=None):
        self.rows = None

    def fit(self, rows):
        self.rows = rows
        return self

    def score(self, rows, mode="plain"):
        return total(self.rows + rows, mode=mode)


def total(rows, mode="plain", scale=1, log=False):
    if BROKEN and mode == "weighted" and os.environ.get("OMP_NUM_THREADS") != "1":
        raise ValueError("cannot weigh")
    return sum(row or 0 for row in rows) + BROKEN


def save(path, template, author):
    if "{sum}" in template:
        open(path, "w")
"""


@pytest.fixture(scope="session")
def stats_index():
    with Index() as index:
        for version in ("1.0", "2.0"):
            index.add("stats", version, f"BROKEN = {version == '2.0'}\n{LIBRARY}")
        yield index


@pytest.fixture
def python(box, stats_index, environment):
    box.env.update(stats_index.env, **NO_EFFECT)
    return environment("stats==2.0", index=stats_index)


def export(box, form, *flags, bundle="bug.tgz"):
    """Return an export, after checking that it reproduces the failure and contains no local path or setting."""
    result = box.json("export", bundle, "--format", form, *flags)
    assert result["check"].get("verdict") == "reproduced", result["check"]
    assert str(box.folder.parent.name) not in result["text"]
    assert "OPENBLAS_L2_SIZE" not in result["text"]
    return result["text"]


def code_of(script):
    return [line for line in script.splitlines() if line and not line.startswith("#")]


def shrunk(box, *flags):
    box.json("shrink", "bug.tgz", "-o", "small.tgz", *flags)
    return code_of(export(box, "script", *(HERE if "--here" in flags else ()), bundle="small.tgz"))


def uv_run(box, script):
    command = ["uv", "run", box.write("exported/bug.py", script)]
    return subprocess.run(command, env={**os.environ, **box.env}, capture_output=True, text=True, check=False)


def fails_only_on_the_bad_release(box, script):
    bad, good = uv_run(box, script), uv_run(box, script.replace("stats==2.0", "stats==1.0"))
    return (bad.returncode, good.returncode) == (1, 0)


def test_a_notebook_that_reads_a_table_shrinks_to_two_lines(box):
    box.write("soil.csv", "site,ph\n" + "".join(f"s{i % 7},{i / 9}\n" for i in range(60)))
    cells = [
        "import pandas as pd\nfrom sklearn.preprocessing import OneHotEncoder, StandardScaler",
        "soil = pd.read_csv('soil.csv')",
        "print(OneHotEncoder(sparse=False, handle_unknown='ignore').fit_transform(soil.dropna()[['site']]).shape)",
    ]
    box.capture(*cells, env=NO_EFFECT, flags=["--no-check"])
    assert shrunk(box, *HERE) == ["from sklearn.preprocessing import OneHotEncoder", "OneHotEncoder(sparse=False)"]


def test_synthetic_data_becomes_a_literal(box):
    box.write("yields.csv", "crop,kg,field\n" + "".join(f"c{i % 3},{i * 3.7},{i}\n" for i in range(60)))
    box.capture("import pandas as pd\ndf = pd.read_csv('yields.csv')", "df['crop'].astype(float)", flags=["--no-check"])
    assert code_of(export(box, "script", *HERE)) == [
        "import pandas as pd",
        'df = pd.DataFrame({"crop": ["a", "b"]})',
        "df['crop'].astype(float)",
    ]


def test_an_assertion_keeps_the_call_that_reads_its_file(box):
    box.write("counts.csv", "n\n1\n2\n")
    box.capture("import pandas as pd\nassert len(pd.read_csv('counts.csv')) == 3", flags=["--no-check"])
    script = export(box, "script", *HERE)
    assert ("read_csv('counts.csv')" in script, "write_text" in script, "def " in script) == (True, True, False)


SCRIPT = """import stats

rows = [1, 2]
more = rows + [3]
model = stats.Model().fit(rows)
score = model.score(more)
"""


def test_an_expectation_is_exported_as_the_code_and_an_assert(box, python):
    box.write("s.py", SCRIPT)
    box.run("capture", "-o", "bug.tgz", "--expect", "score == 9", "--", python, "s.py")
    assert shrunk(box) == [*code_of(SCRIPT), "assert score == 9"]
    assert fails_only_on_the_bad_release(box, export(box, "script", bundle="small.tgz"))


def check_exported_test(box, environment, stats_index, test):
    (function,) = [node for node in ast.parse(test).body if not isinstance(node, (ast.Import, ast.ImportFrom))]
    assert sum(isinstance(node, ast.Assert) for node in ast.walk(function)) <= 1
    file = box.write("exported/test_bug.py", test)
    ruff = need(shutil.which("ruff"), "ruff")
    linted = subprocess.run([ruff, "check", "--isolated", file], capture_output=True, text=True, check=False)
    assert linted.returncode == 0, linted.stdout
    for version, status in (("2.0", 1), ("1.0", 0)):
        packages = next(
            Path(environment(f"stats=={version}", index=stats_index)).parents[1].glob("lib/*/site-packages")
        )
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-c", os.devnull, file]
        done = subprocess.run(
            command, env={**os.environ, "PYTHONPATH": str(packages)}, capture_output=True, check=False
        )
        assert done.returncode == status, done.stdout


TESTS = {
    "plain": SCRIPT.replace("(more)", "(more, mode='weighted')"),
    "untidy": """import sys, os, json
from stats import total, Model
def main():
    global calls
    calls += 1
    first, second = total([1], mode="weighted"), 2
calls = 0
assert calls == 0
assert sys.argv[1:] == ["--fast"]
if __name__ == "__main__":
    main()
""",
    "own arguments and logging": """import argparse, io, logging, stats
argparse.ArgumentParser().parse_args()
log = io.StringIO()
logging.basicConfig(stream=log, format="%(message)s")
logging.getLogger("a").warning(stats.total([1.5]))
assert log.getvalue() == "1.5\\n"
""",
    "async": """import asyncio, stats
async def main():
    await asyncio.sleep(0)
    stats.total([1], mode="weighted")
asyncio.run(main())
""",
}


@pytest.mark.parametrize("name", TESTS)
def test_a_script_becomes_a_plain_test(box, python, environment, stats_index, name):
    box.write("s.py", TESTS[name])
    box.run("capture", "-o", "bug.tgz", "--", python, "s.py", *["--fast"] * (name == "untidy"))
    check_exported_test(box, environment, stats_index, export(box, "pytest"))


def test_a_script_captured_under_uv_run_is_exported_as_a_plain_script(box, python):
    box.write("s.py", "# /// script\n# dependencies = []\n# ///\n" + TESTS["plain"])
    box.run("capture", "-o", "bug.tgz", "--", "uv", "run", "--no-project", "--python", python, "python", "s.py")
    for flags in ([], ["--no-check"]):
        script = box.run("export", "bug.tgz", "--format", "script", *flags).stdout
        assert fails_only_on_the_bad_release(box, script)
    assert code_of(export(box, "script")) == code_of(TESTS["plain"])


PROJECT = f"""import stats

class Pipeline:
    secret = "{MARKER}"

    def run(self, orders):
        model = stats.Model(depth=3, callback=self).fit([len(self.secret)])
        try:
            return model.score([order["price"] for order in orders], mode="weighted")
        except ValueError as error:
            raise RuntimeError("the pipeline broke") from error
"""


def test_a_projects_failure_is_exported_as_the_failing_library_call(box, stats_index, environment):
    python = environment("pytest", "iniconfig")
    uv("pip", "install", "--python", python, "stats==2.0", env=stats_index.env)
    box.write("acme/__init__.py", "")
    box.write("acme/pipeline.py", PROJECT)
    call = "Pipeline().run([{'price': 1000}, {'price': 25}] * 9)"
    box.write("tests/test_acme.py", f"from acme.pipeline import Pipeline\n\ndef test_run():\n    {call}\n")
    box.write("conftest.py", "")
    command = ["uv", "run", "--no-project", "--python", python, "pytest", "tests"]
    box.run("capture", "-o", "bug.tgz", "--no-check", "--", *command, env=NO_EFFECT)
    report = export(box, "markdown", "--here", "--python", python)
    assert '.score([2, 1], mode="weighted")' in report
    assert not [word for word in (MARKER, "acme", "Pipeline", "price", "subprocess") if word in report]
    assert len(report.splitlines()) < 100


def test_a_shrunk_bundle_contains_none_of_the_projects_code(box, python, environment, stats_index):
    box.write("acme.py", PROJECT)
    box.capture("import acme", "acme.Pipeline().run([{'price': 1000 + i} for i in range(50)])", python=python)
    assert box.json("bisect", "bug.tgz")["last_good"] == "1.0"
    result = box.json("shrink", "bug.tgz", "-o", "small.tgz")
    assert (result["call_alone"], result["good"], result["trials"] <= 20) == (True, ["stats==1.0"], True)
    everything = every_byte(box.folder / "small.tgz")
    assert not [word for word in (MARKER, "acme", "Pipeline", "price") if word.encode() in everything]
    assert fails_only_on_the_bad_release(box, export(box, "script", bundle="small.tgz"))
    check_exported_test(box, environment, stats_index, export(box, "pytest", bundle="small.tgz"))


def test_a_report_omits_the_projects_source_if_the_failure_is_in_the_project(box):
    box.write("acme.py", f"SECRET = '{MARKER}'\n\ndef share(n):\n    return 1 / n\n")
    box.capture("import acme", "acme.share(0)", flags=["--no-check"])
    assert MARKER not in box.run("export", "bug.tgz").stdout


def test_arguments_chains_branches_and_data_are_cut(box, python):
    cell = """import json, stats
settings = {"rows": [5, 6, 7, 8, 9, 10], "colour": "red"}
if settings:
    try:
        print(stats.total(settings["rows"].copy(), scale=2, mode="weighted", log=True))
    finally:
        print("done")
"""
    box.capture(cell, python=python)
    assert shrunk(box) == [
        "import stats",
        'settings = {"rows": [5, 6]}',
        'stats.total(settings["rows"], mode="weighted")',
    ]


def test_a_setting_that_matters_stays(box, python):
    box.capture(
        "import os\n1 / (os.environ.get('OMP_NUM_THREADS') != '3')", python=python, env={"OMP_NUM_THREADS": "3"}
    )
    assert 'os.environ["OMP_NUM_THREADS"] = "3"' in export(box, "script")


def test_a_triage_is_in_the_report_without_record(box, python):
    box.capture("import stats", "unused = 1", "stats.total([1], mode='weighted')", python=python)
    box.run("triage", "bug.tgz", "-o", "small.tgz")
    for bundle in ("bug.tgz", "small.tgz"):
        report = export(box, "markdown", bundle=bundle)
        assert report.startswith("**Reproduces:** yes")
        visible = report.partition("<details>")[0]
        assert ("stats 2.0" in visible, "# /// script" in visible, "unused" in report) == (True, True, False)
        assert len(visible.splitlines()) < 60


def test_an_export_that_does_not_reproduce_the_failure_has_a_warning(box):
    box.capture("import sys\n1 / sys.flags.hash_randomization", env={"PYTHONHASHSEED": "0"})
    done = box.run("export", "bug.tgz", "--format", "script")
    assert "does NOT reproduce the failure" in done.stderr
    assert "does NOT reproduce the failure" in done.stdout
    assert "**Not confirmed:**" in box.run("export", "bug.tgz").stdout


def test_an_export_that_could_not_be_run_has_no_verdict(box, python):
    box.capture("import stats", "stats.total([1], mode='weighted')", python=python)
    check = box.json("export", "bug.tgz", "--format", "script", "--with", "stats==1.0")["check"]
    assert ("verdict" in check, "was not run" in check["reason"]) == (False, True)


def test_a_shrunk_call_contains_no_value_from_outside_the_bundle(box, python, tmp_path):
    (tmp_path / "live.txt").write_text(f"{MARKER} 73519")
    read = "open(os.environ['LIVE']).read().split() if 'LIVE' in os.environ else ('a', 1)"
    box.write(
        "acme.py",
        f"import os, stats\n\ndef run():\n    name, n = {read}\n    stats.total([name], 'weighted', int(n), name)\n",
    )
    box.capture("import acme\nacme.run()", python=python, flags=["--no-check"])
    result = box.json("shrink", "bug.tgz", "-o", "small.tgz", "--no-sandbox", "--env", f"LIVE={tmp_path / 'live.txt'}")
    everything = every_byte(box.folder / "small.tgz")
    assert (result["call_alone"], MARKER.encode() in everything, "73519" in result["code"]) == (True, False, False)


def test_a_call_has_no_path_name_or_needless_word_of_the_project(box, python):
    path = "os.path.dirname(os.path.abspath(__file__)) + '/out/acme.txt'"
    call = f"stats.save({path}, 'Dear {MARKER}, you owe a {{sum}}', 'Okonkwo')"
    box.write("acme.py", f"import os, stats\n\ndef run():\n    {call}\n")
    box.capture("import acme\nacme.run()", python=python, flags=["--no-check"])
    assert shrunk(box)[-1] == 'stats.save("missing/file.txt", "{sum}", "name1")'
    everything = every_byte(box.folder / "small.tgz")
    assert not [word for word in (MARKER, "acme", "Okonkwo", box.folder.parent.name) if word.encode() in everything]


def test_an_export_keeps_the_code_needed_to_pass_on_the_good_release(box, python):
    """The last library call alone would fail on every release, because the project computes a wrong argument."""
    box.write("acme.py", "import stats\n\ndef run():\n    stats.total([1 if not stats.BROKEN else 'a'])\n")
    box.capture("import acme\nacme.run()", python=python, flags=["--no-check"])
    assert "may fail on every release" in box.run("export", "bug.tgz").stdout
    assert not box.json("shrink", "bug.tgz", "-o", "small.tgz", "--good", "stats==1.0").get("call_alone")
    assert fails_only_on_the_bad_release(box, export(box, "script", bundle="small.tgz"))


def test_a_single_test_file_is_exported_as_written(box, stats_index, environment):
    python = environment("pytest", "iniconfig")
    uv("pip", "install", "--python", python, "stats==2.0", env=stats_index.env)
    test = "import stats\n\ndef test_total():\n    open('log', 'w')\n    assert stats.total([1]) == 1\n"
    box.write("test_acme.py", test)
    box.run("capture", "-o", "bug.tgz", "--no-check", "--", python, "-m", "pytest")
    exported = export(box, "pytest", "--here", "--python", python)
    assert (test.partition("\n")[2] in exported, "monkeypatch.chdir(tmp_path)" in exported) == (True, True)
    assert "write_text" not in export(box, "script", "--here", "--python", python)


def test_the_time_and_writefile_magics_shrink_to_the_library_call(box, python):
    module = "%%writefile helper.py\nimport stats\ndef run(rows):\n    return stats.total(rows, mode='weighted')"
    box.capture(module, "import helper\nrows = [1]\nprint(rows)", "%time total = helper.run(rows)", python=python)
    assert shrunk(box) == ["import stats", 'stats.total([1], mode="weighted")']


def test_the_main_guard_around_worker_processes_is_kept(box, python):
    pool = "with multiprocessing.Pool(1) as pool:\n        pool.map(work, [1])"
    work = "def work(n):\n    stats.total([n], mode='weighted')"
    box.write("s.py", f"import multiprocessing, stats\n{work}\nif __name__ == '__main__':\n    {pool}\n")
    box.run("capture", "-o", "bug.tgz", "--no-check", "--", python, "s.py")
    assert "if __name__ == '__main__':" in shrunk(box)
    assert "runpy" not in export(box, "pytest", bundle="small.tgz")


def test_a_missing_functions_arguments_are_kept_if_no_good_release_is_known(box, python):
    box.capture("import stats\nstats.mean([1], skip=True)", python=python, flags=["--no-check"])
    assert shrunk(box) == ["import stats", "stats.mean([1], skip=True)"]


def test_an_export_is_not_written_over_a_bundle(box):
    box.capture("1 / 0", flags=["--no-check"])
    before = (box.folder / "bug.tgz").read_bytes()
    assert "would overwrite a bundle" in box.run("export", "bug.tgz", "-o", "bug.tgz", status=2).stderr
    assert (box.folder / "bug.tgz").read_bytes() == before
    assert "--good PACKAGE==1.2" in box.run("shrink", "bug.tgz", "--good", "1.2", status=2).stderr


def test_a_script_with_cr_line_endings_is_shrunk(box):
    (box.folder / "s.py").write_bytes(b"import json\rprint(1)\rjson.dumps({1})\r")
    box.run("capture", "-o", "bug.tgz", "--no-check", "--", sys.executable, "s.py")
    assert shrunk(box, *HERE) == ["import json", "json.dumps({1})"]
