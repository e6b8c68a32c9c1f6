"""Exports that need no reprobox."""

import os
import pathlib
import subprocess
import sys

import nbformat
import pytest

from support import uv


@pytest.fixture
def toy(box, index, environment):
    box.write("helper.py", 'NOTE = """two\nlines \\\\ \'\'\'"""\n')
    (box.folder / "blob.bin").write_bytes(b"\xff\x00")
    cells = [
        "import os, toy, helper\nassert os.environ['OMP_NUM_THREADS'] == '3'",
        f"assert open({str(box.folder / 'blob.bin')!r}, 'rb').read() == b'\\xff\\x00'\nassert helper.NOTE[-1] == \"'\"",
        "toy.fit()",
    ]
    python = environment("toy==3.0.0", "unused", index=index)
    box.capture(*cells, python=python, flags=["--include", "blob.bin"], env={"OMP_NUM_THREADS": "3"})
    for name in ("helper.py", "blob.bin"):
        (box.folder / name).unlink()


def test_a_script_runs_under_plain_uv(box, index, toy):
    box.run("export", "bug.tgz", "--format", "script", "-o", "bug.py")
    env = {**os.environ, **index.env}
    done = subprocess.run(["uv", "run", "bug.py"], cwd=box.folder, env=env, capture_output=True, text=True, check=False)
    assert "ValueError: cannot fit" in done.stderr.splitlines()[-1]


def test_a_test_fails_while_the_bug_exists(box, index, environment, toy):
    box.run("export", "bug.tgz", "--format", "pytest", "-o", "test_bug.py")
    for version, status in (("3.0.0", 1), ("3.1.0", 0)):
        uv("pip", "install", "--target", box.folder / version, f"toy=={version}", env=index.env)
        env = {**os.environ, "PYTHONPATH": str(box.folder / version)}
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "test_bug.py"]
        done = subprocess.run(command, cwd=box.folder, env=env, capture_output=True, text=True, check=False)
        assert (done.returncode, "cannot fit" in done.stdout) == (status, bool(status))


def test_a_notebook_is_valid_and_fails_the_same(box, index, environment, toy):
    box.run("export", "bug.tgz", "--format", "ipynb", "-o", "bug.ipynb")
    nbformat.validate(nbformat.read(box.folder / "bug.ipynb", 4))
    python = environment("toy==3.0.0", "unused", index=index)
    assert "cannot fit" in box.json("capture", "bug.ipynb", "--python", python, "--no-check")["failure"]["message"]


def test_requirements_list_only_what_the_code_needs(box, toy):
    lines = box.json("export", "bug.tgz", "--format", "requirements")["text"].splitlines()
    assert [line for line in lines if not line.startswith("#")] == ["toy==3.0.0"]


def test_a_message_cannot_add_code_to_a_script(box):
    box.capture("raise ValueError('x\\rprint(\"planted\")\\n# ///')")
    script = box.run("export", "bug.tgz", "--format", "script").stdout
    assert (
        "planted"
        not in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False).stdout
    )
    assert "unknown --format pdf: expected markdown" in box.run("export", "bug.tgz", "--format", "pdf", status=2).stderr


def test_the_file_extension_picks_the_format(box):
    box.capture("1 / 0", flags=["--no-check"])
    formats = [box.json("export", "bug.tgz", "-o", name)["format"] for name in ("a.ipynb", "a.py", "a.txt")]
    assert formats == ["ipynb", "script", "markdown"]


@pytest.mark.parametrize("chdir", ["os.chdir('out')", "helper.enter()"])
def test_each_run_of_a_script_has_a_folder_of_its_own(box, chdir, tmp_path):
    out = box.folder / "out"
    box.write("helper.py", f"import os\nOUT = {str(out)!r}\ndef enter():\n    os.chdir('out')")
    cells = [
        f"import inspect, os, helper\nos.mkdir('out')\n{chdir}\nprint(os.getcwd())",
        f"def place():\n    return {str(out)!r}\nassert 'def place' in inspect.getsource(place)",
        "assert os.getcwd() == place() == helper.OUT\n1 / 0",
    ]
    assert box.capture(*cells, flags=["--no-check"])["failure"]["type"] == "ZeroDivisionError"
    box.run("export", "bug.tgz", "--format", "script", "-o", "bug.py")
    saved = []
    for _ in range(2):
        env = {**os.environ, "TMPDIR": str(tmp_path)}
        command = [sys.executable, box.folder / "bug.py"]
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        assert done.stderr.splitlines()[-1].startswith("ZeroDivisionError")
        for name in ("notes.txt", "../helper.py"):
            saved.append(pathlib.Path(done.stdout.strip(), name))
            saved[-1].write_text(str(len(saved)))
    assert [file.read_text() for file in saved] == ["1", "2", "3", "4"]
