"""Capture and export read code with Python's own parser, and still work when the code cannot be parsed."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, by_name, every_byte

TOKEN = "ghp_" + "aB3dE6gH9" * 4


@pytest.fixture
def no_python(tmp_path):
    """The environment variables of a machine on which no Python can be found."""
    names = ("PATH", "HOME", "PYENV_ROOT", "CONDA_PREFIX", "CONDA_EXE", "MAMBA_ROOT_PREFIX", "UV_PYTHON_INSTALL_DIR")
    return dict.fromkeys(names, str(tmp_path / "empty"))


@pytest.fixture(params=["with Python", "without"])
def run_script(request, box, no_python):
    """Returns a function that exports bug.tgz as a script, runs the script, and returns its output."""

    def run():
        env = no_python if request.param == "without" else {}
        script = box.run("export", "bug.tgz", "--format", "script", env=env).stdout
        command = [sys.executable, box.write("exported/bug.py", script)]
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **box.env}, check=False)
        assert done.returncode == 1, done.stderr
        return done.stdout + done.stderr

    return run


def modules(bundle):
    return sorted(file["path"] for file in bundle["files"] if file["kind"] == "module")


@pytest.mark.parametrize("magic", ["", "%%time\n"])
def test_an_export_includes_the_synthetic_data_for_a_statement(box, run_script, magic):
    data = box.write("rows.json", json.dumps(list(range(30))))
    reads = f"{magic}import json\nrows = json.load(open('rows' + '.json'))"
    box.capture(reads, "%%time\nraise ValueError(len(rows))", flags=["--no-check"])
    data.unlink()
    assert run_script().splitlines()[-1] == "ValueError: 30"


def test_an_export_includes_a_value_saved_with_keep(box, run_script):
    box.capture("import os\npid = [os.getpid()]", "raise ValueError(pid)", flags=["--no-check", "--keep", "pid"])
    assert run_script().splitlines()[-1] == "ValueError: " + box.inspect()["failure"]["message"]


def test_an_export_skips_what_the_runner_skips(box, run_script):
    skipped = ["%load_ext absent", "%tensorboard --logdir x", "%mamba --version", "!true && pip3.11 --version"]
    cells = ["\n".join(skipped), "%%html\n<b>é</b>", "é = !pip --version\n%env A=b", "import os\n6 * 7"]
    bundle = box.capture(*cells, "raise ValueError(list(é), os.environ['A'], _)", flags=["--no-check"])
    assert run_script().splitlines()[-1] == "ValueError: " + bundle["failure"]["message"] == "ValueError: ([], 'b', 42)"
    assert "get_ipython" not in box.run("export", "bug.tgz", "--format", "script").stdout


def test_an_export_runs_no_installer_that_a_replay_skips(box, tmp_path):
    for name in ("sudo", "apt", "mamba", "pip", "python"):
        box.write(f"programs/{name}", f"#!/bin/sh\necho {name} >> {tmp_path}/installed").chmod(0o755)
    cells = [
        "!sudo apt install x\n!python -m pip install x\n%mamba install x\n%sql select 1",
        "%%bash\necho kept > kept.txt\nsudo apt install \\\n  x",
        "import subprocess, sys\ntool = 'pip'\n!{tool} install x",
        "subprocess.check_call([sys.executable, '-m', 'pip', 'install', '--no-index', 'absent'])",
        "raise ValueError(open('kept.txt').read())",
    ]
    box.capture(*cells[:3], cells[4], flags=["--no-check"])
    box.write(
        "bug.py", box.run("export", "bug.tgz", "--format", "script").stdout.replace("raise V", cells[3] + "\nraise V")
    )
    env = {**os.environ, "PATH": f"{box.folder}/programs:{os.environ['PATH']}"}
    done = subprocess.run([sys.executable, box.folder / "bug.py"], env=env, capture_output=True, text=True, check=False)
    assert done.stderr.strip().endswith("ValueError: kept")
    assert not (tmp_path / "installed").exists()


def test_a_report_needs_no_python(box, no_python):
    box.capture("raise ValueError('no parser')")
    for form in ("markdown", "ipynb", "pytest"):
        assert "raise ValueError('no parser')" in box.run("export", "bug.tgz", "--format", form, env=no_python).stdout


def test_code_that_does_not_compile_is_masked_and_its_imports_are_bundled(box, run_script):
    box.write("helper.py", "")
    bundle = box.capture(f"import helper\nlogin('{TOKEN})")
    assert (bundle["failure"]["type"], modules(bundle)) == ("SyntaxError", ["helper.py"])
    assert TOKEN.encode() not in every_byte(box.folder / "bug.tgz")
    assert run_script().splitlines()[-1].startswith("SyntaxError")


def test_modules_in_other_encodings_are_masked_and_still_run(box):
    code = f"# coding: shift_jis\r\n{TOKEN} = '表', '{TOKEN}'\r\n"
    (box.folder / "loaded.py").write_bytes(code.encode("shift_jis"))
    (box.folder / "included.py").write_text(code.replace("shift_jis", "utf-16"), encoding="utf-16")
    box.capture("import loaded\nraise ValueError", flags=["--include", "included.py"])
    content = every_byte(box.folder / "bug.tgz")
    assert [content.count(TOKEN.encode(encoding)) for encoding in ("ascii", "utf-16-le")] == [0, 0]
    box.replay_here()


def test_a_dead_kernel_is_captured_with_no_python(box, no_python):
    shutil.copytree(ROOT / "tests/format1/journal", os.path.join(box.env["REPROBOX_HOME"], "journals", "frozen"))
    bundle = box.json("capture", "--last", "--no-check", "-o", "bug.tgz", env=no_python)
    assert by_name(bundle["variables"])["shape"]["shape"] == [2]
    assert "unread" in [note["kind"] for note in bundle["notes"]]
    box.replay_here()


def test_a_module_that_a_cell_would_run_is_bundled(box):
    for name in ("job/__init__.py", "job/later.py"):
        box.write(name, "")
    box.write("job/__main__.py", "from . import later")
    bundle = box.capture("import runpy\n1 / 0\nrunpy.run_module('job')")
    assert modules(bundle) == ["job/__init__.py", "job/__main__.py", "job/later.py"]


@pytest.mark.parametrize("start", [["tools/job"], ["-m", "tools.job"]])
@pytest.mark.parametrize("released", [False, True])
def test_the_journal_of_a_with_block_identifies_its_script(box, start, released):
    """Journals from the released version have no `main` field in their first line."""
    later = "from . import later" if "-m" in start else "import later"
    code = "import os, reprobox\nwith reprobox.capture():\n    os.abort()\n" + later
    script = "tools/job.py" if "-m" in start else "tools/job"
    box.write(script, code)
    box.write("tools/later.py", "")
    env = {**os.environ, **box.env, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, *start], cwd=box.folder, env=env, capture_output=True, check=False)
    (journal,) = (box.folder.parent / "state").glob("journals/*/journal.jsonl")
    first, rest = journal.read_text().split("\n", 1)
    event = json.loads(first)
    assert event["start"]["main"] in ({"module": "tools.job"}, {"script": str(box.folder / script)})
    if released:
        del event["start"]["main"]
        journal.write_text(json.dumps(event) + "\n" + rest)
    assert modules(box.json("capture", "--last", "--no-check")) == [script, "tools/later.py"]
