"""`reprobox pin` on real files and environments. internal/pinning tests which pins it chooses."""

import hashlib
import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import find_python
from index import Index, project
from support import need, uv

WARNS = "import warnings\ndef fit():\n    warnings.warn('{}', DeprecationWarning, 2)\n"
KILN = {
    "1.0": "def fit(): pass",
    "1.1": WARNS.format("fit is deprecated; use bake"),
    "1.2": "def bake(): pass",
    "1.3": "def bake(): pass",
}
# glaze's warning is unrelated to its failure.
GLAZE = {
    "2.0": WARNS.format("colours will be names"),
    "2.1": WARNS.format("colours will be names") + "    raise ValueError('too thick')",
}
TRAINS = "import time\nfor step in range(10**9):\n    time.sleep(0.01)"


@pytest.fixture(scope="module")
def pottery():
    with Index() as index:
        for name, releases in {"kiln": KILN, "glaze": GLAZE}.items():
            for version, code in releases.items():
                index.add(name, version, code)
        index.add("studio", "1.0", requires=["kiln"])
        index.add("studio", "2.0", requires=["kiln>=1.2"])
        programs = {"tool": "#!/bin/sh\n", "fire": "#!python\nimport kiln\nkiln.fit()"}
        index.add("private", "1.0", files={
            "private.py": "answer = 42", **{f"private-1.0.data/scripts/{name}": text for name, text in programs.items()}
        })  # fmt: skip
        yield index


@pytest.fixture
def venv(box, pottery):
    """The project's .venv, with the newest releases, and with a package that no index has."""
    box.env.update(pottery.env, HOME=str(box.folder.parent / "home"), VIRTUAL_ENV="")
    box.write("../home/notes.txt", "mine")
    wheel = box.folder.parent / "private-1.0-py3-none-any.whl"
    wheel.write_bytes(pottery.files[wheel.name])
    pottery.pages.pop("private", None)
    uv("venv", "--python", sys.executable, box.folder / ".venv")
    uv("pip", "install", "--python", box.folder / ".venv", "kiln", "glaze", "studio", wheel, env=pottery.env)
    return box.folder / ".venv"


def notebook(box, name, *cells):
    box.write(name, json.dumps(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])))


def contents(folder):
    def summary(path):
        return path.stat().st_mtime_ns, path.stat().st_size < 1 << 20 and hashlib.sha256(path.read_bytes()).digest()

    return {path: summary(path) for path in folder.rglob("*") if path.is_file()}


def shell(box, *commands):
    env = {**os.environ, **box.env}
    return subprocess.run(["sh", "-ec", "\n".join(commands)], cwd=box.folder, env=env, check=False).returncode


def causes(result):
    return [(each["package"], each["last_good"], each["first_bad"]) for each in result["causes"]]


@pytest.mark.parametrize("sandbox", ["overlay", "copy"])
def test_a_notebook_with_two_causes_works_and_changes_nothing(box, venv, sandbox):
    box.write("pyproject.toml", "")
    box.write("data/rows.txt", "real")
    box.write("notebooks/helper.py", "import glaze\ndef finish():\n    glaze.fit()")
    for name, size in {"data/huge.bin": 100 << 30, "data/model.bin": 20 << 20}.items():
        with open(box.folder / name, "wb") as file:
            file.truncate(size)
    with socket.create_server(("127.0.0.1", 0)) as server:
        notebook(
            box,
            "notebooks/a.ipynb",
            "import contextlib, os, socket, warnings, helper, kiln, private\nwarnings.simplefilter('ignore')",
            "assert open('../data/rows.txt').read() == 'real' and private.answer == 42\n"
            "assert open(os.path.expanduser('~/notes.txt')).read() == 'mine'\n"
            "assert os.path.getsize('../data/huge.bin') == 100 << 30 and os.environ['SETTING'] == 'on'",
            f"open('{box.folder}/data/rows.txt', 'a').write('more')\nos.mkdir('out')\nos.remove('a.ipynb')\n"
            "open('../data/model.bin', 'wb').close()\n"
            "for name in (kiln.__file__, os.path.expanduser('~/notes.txt')):\n"
            "    with contextlib.suppress(OSError): open(name, 'a').write('spoiled')\n"
            f"with contextlib.suppress(OSError): socket.create_connection({server.getsockname()})",
            "kiln.fit()",
            "helper.finish()",
        )
        if sandbox == "copy":
            box.as_on_ubuntu()
        before = contents(box.folder)
        result = box.json("pin", "notebooks/a.ipynb", "--python", venv, "-o", "../pins.txt", env={"SETTING": "on"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert contents(box.folder) == before
    assert (box.folder.parent / "home" / "notes.txt").read_text() == "mine"
    assert (result["outcome"], result["pins"]) == ("works", ["glaze==2.0", "kiln==1.1", "studio==1.0"])
    assert causes(result) == [("kiln", "1.1", "1.2"), ("glaze", "2.0", "2.1")]
    removed, broken = result["causes"]
    assert removed["deprecation"] == "DeprecationWarning: fit is deprecated; use bake"
    assert (broken["where"], broken["code"], broken.get("deprecation")) == ("line 3 of helper.py", "glaze.fit()", None)
    lines = (box.folder.parent / "pins.txt").read_text().splitlines()
    assert [line for line in lines if not line.startswith("#")] == result["pins"]
    check = ".venv/bin/python -c 'import kiln, glaze; kiln.fit(); glaze.fit()'"
    assert shell(box, *result["install"], "uv pip check --python .venv", check) == 0


def test_a_test_suite_under_uv_run_starts_from_the_committed_lock_file(box, pottery):
    need(shutil.which("git"), "git")
    box.env.update(UV_INDEX=pottery.url, VIRTUAL_ENV="", UV_PYTHON=sys.executable)
    box.write(".gitignore", ".venv\n__pycache__")
    settings = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["kiln{}"]\n'
    settings += '[dependency-groups]\ndev = ["pytest", "glaze{}"]\n'
    box.write("pyproject.toml", settings.format("==1.0", "==2.0"))
    tests = ["def test_fit(): kiln.fit()", "def test_own(): assert 1 == 2", "def test_glaze(): glaze.fit()"]
    box.write("tests/test_shop.py", "\n".join(["import glaze, kiln", *tests, "def test_fine(): pass"]))
    box.write("tests/test_other.py", "def test_other(): pass")
    commit = "git add -A && git -c user.name=a -c user.email=a@example.org commit -qm "
    assert shell(box, "git init -q", "uv lock -q", commit + "locked") == 0
    box.write("pyproject.toml", settings.format(">=1.3", ">=2.1"))
    assert shell(box, "uv sync -q --compile-bytecode", commit + "upgraded") == 0
    before = contents(box.folder)
    result = box.json("pin", "--", "uv", "run", "pytest", status=1)
    assert contents(box.folder) == before
    assert (result["outcome"], result["pins"]) == ("partly", ["glaze==2.0", "kiln==1.1"])
    assert result["good_env"].endswith(":uv.lock")
    assert result["summary"] == "4 tests pass and 1 fails with 2 pins. Without them, 2 pass."
    (left,) = result["remaining"]
    assert left["where"] == "tests/test_shop.py::test_own"
    assert "in the good environment too" in left["reason"]
    assert shell(box, *result["install"], "uv run pytest -q -k 'not own'") == 0


@pytest.mark.parametrize("sandbox", ["overlay", "copy"])
def test_a_script_finds_an_editable_install_and_its_python_by_path(box, venv, sandbox):
    source = box.folder / "src"
    files = project("shop", "1", {"shop.pth": str(source)})
    files["backend.py"] += "build_editable = build_wheel\n"
    for name, text in files.items():
        box.write(name, text)
    box.write("src/shop.py", "import kiln\nopen(__file__ + '.log', 'w').close()\nkiln.fit()")
    uv("pip", "install", "--python", venv, "-e", box.folder)
    box.write("run.sh", ".venv/bin/python -m shop")
    if sandbox == "copy":
        box.as_on_ubuntu()
    result = box.json("pin", "--python", venv, "--", "sh", "run.sh")
    assert causes(result) == [("kiln", "1.1", "1.2")]
    assert sorted(path.name for path in source.iterdir()) == ["shop.py"]


def test_a_script_does_not_work_if_its_child_or_its_thread_has_died(box, venv):
    box.write("step.py", "import glaze\nglaze.fit()")
    box.write("a.py", "import subprocess, sys\nsubprocess.run([sys.executable, 'step.py'])")
    assert box.json("pin", "a.py", "--python", venv)["pins"] == ["glaze==2.0"]
    box.write("a.py", "import glaze, threading\nthreading.Thread(target=glaze.fit, name='loader').start()")
    assert "thread loader" in box.json("pin", "a.py", "--python", venv, status=1)["remaining"][0]["reason"]


def test_notes_name_a_cell_that_may_undo_the_pins_and_a_test_that_they_skip(box, venv):
    notebook(box, "a.ipynb", "%pip install -U glaze", "import glaze\nglaze.fit()")
    assert "Cell 1 has a line that installs packages" in box.json("pin", "a.ipynb", "--python", venv)["notes"][0]
    tests = ["import glaze, unittest", "class Test(unittest.TestCase):", "  def test_fit(self): glaze.fit()"]
    tests += ["  @unittest.skipIf(glaze.__version__ < '2.1', 'too old')", "  def test_new(self): pass"]
    box.write("test_a.py", "\n".join(tests))
    assert "test_new" in box.json("pin", "--", venv / "bin/python", "-m", "unittest")["notes"][0]


def test_pins_that_uv_cannot_lock_are_installed_from_outside_the_project(box, pottery):
    box.env.update(pottery.env, VIRTUAL_ENV="", UV_PYTHON=sys.executable)
    settings = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["kiln"]\n'
    box.write("shop/a.py", "import kiln\nkiln.fit()")
    for extras, is_locked in {'[project.optional-dependencies]\nall = ["studio>=2"]': False, "": True}.items():
        box.write("shop/pyproject.toml", settings + extras)
        assert shell(box, "uv sync -q --upgrade --directory shop") == 0
        result = box.json("pin", "shop/a.py", "--python", "shop/.venv")
        assert ("studio" not in " ".join(result.get("notes", []))) == is_locked
        run = f"uv run --directory shop {'--locked' if is_locked else '--no-sync'} a.py"
        assert shell(box, *result["install"], run) == 0


@pytest.mark.slow
def test_pins_that_poetry_cannot_lock_are_installed(box, pottery, environment):
    tools = Path(environment("poetry")).parent
    box.write("../bin/poetry", f'#!/bin/sh\nexec {tools}/poetry "$@"')
    (box.folder / "../bin/poetry").chmod(0o755)
    box.env.update(pottery.env, PIP_INDEX_URL=pottery.url, PATH=f"{box.folder.parent}/bin:{os.environ['PATH']}")
    box.env.update(VIRTUAL_ENV="", POETRY_VIRTUALENVS_IN_PROJECT="true", POETRY_KEYRING_ENABLED="false")
    settings = f'[tool.poetry]\npackage-mode = false\nsource = [{{name = "pottery", url = "{pottery.url}"}}]\n'
    settings += '[tool.poetry.dependencies]\npython = ">=3.8"\nkiln = "*"\n'
    box.write("a.py", "import kiln\nkiln.fit()")
    group = '[tool.poetry.group.more]\noptional = true\ndependencies = {studio = ">=2"}'
    for more, tool in {group: "pip install", "": "poetry add"}.items():
        box.write("pyproject.toml", settings + more)
        assert shell(box, "poetry lock -q", "poetry install -q") == 0
        (install,) = box.json("pin", "--", "poetry", "run", "python", "a.py")["install"]
        assert tool in install
        assert shell(box, install, "poetry run python a.py") == 0


def test_scripts_that_packages_install_are_available(box, venv):
    box.write("run.sh", "set -e\n.venv/bin/tool\n.venv/bin/fire")
    assert causes(box.json("pin", "--python", venv, "--", "sh", "run.sh")) == [("kiln", "1.1", "1.2")]


def test_pins_for_another_python_list_only_versions_that_a_fresh_install_would_not_pick(box):
    need(find_python.find("3.10"), "Python 3.10")
    with Index() as index:
        index.add("oven", "1.0", "import clay, grog\ndef fit(): clay.dry()", python="<3.11", requires=["clay", "grog"])
        index.add("oven", "2.0", "import clay, grog", requires=["clay", "grog"])
        index.add("clay", "1.0", "def dry(): pass")
        index.add("clay", "2.0")
        index.add("grog", "1.0")
        index.add("grog", "2.0", python=">=3.11")
        box.env.update(index.env, VIRTUAL_ENV="")
        uv("venv", "--python", sys.executable, box.folder / ".venv")
        uv("pip", "install", "--python", box.folder / ".venv", "oven", "clay==1.0", env=index.env)
        box.write("a.py", "import oven\noven.fit()")
        result = box.json("pin", "a.py", "--python", ".venv")
        assert (result["python"], result["pins"]) == ("3.10", ["clay==1.0", "oven==1.0"])
        assert shell(box, *result["install"], ".venv-3.10/bin/python a.py") == 0


def test_a_long_job_counts_as_working_and_a_stuck_job_does_not(box, venv):
    box.write("train.py", f"import glaze\nglaze.fit()\n{TRAINS}")
    result = box.json("pin", "--run-for", "2s", "--", venv / "bin/python", "train.py")
    assert (result["pins"], result["stopped_early"]) == (["glaze==2.0"], True)
    box.write("stuck.py", "import time\ntime.sleep(600)")
    result = box.json("pin", "--run-for", "1s", "--budget", "3s", "--", venv / "bin/python", "stuck.py", status=1)
    assert (result["outcome"], result["unfinished"]) == ("not-found", True)


def test_what_no_pin_can_fix_is_named_and_not_searched(box, venv):
    for code, reason in {
        "import no_such_thing": "neither installed nor on the import path",
        "import socket\nsocket.getaddrinfo('localhost.invalid', 80)": "--allow-network",
        "input()": "keyboard input",
        "%%R\n1": "%%R was not run",
    }.items():
        notebook(box, "a.ipynb", code)
        result = box.json("pin", "a.ipynb", "--python", venv, status=1)
        assert (result["outcome"], result["pins"]) == ("not-found", [])
        assert reason in result["remaining"][0]["reason"]


def test_without_a_sandbox_pin_needs_the_flag_and_runs_in_a_copy(box, venv):
    box.env["REPROBOX_SANDBOX"] = "none"
    box.write("a.py", "import glaze\nopen('a.py', 'a').write('spoiled')\nglaze.fit()")
    before = contents(box.folder)
    assert "hint: pass --no-sandbox" in box.run("pin", "a.py", "--python", venv, status=2).stderr
    assert box.json("pin", "a.py", "--python", venv, "--no-sandbox")["pins"] == ["glaze==2.0"]
    assert contents(box.folder) == before


def test_mistakes_are_refused_before_anything_runs(box):
    box.write("a.py", "raise SystemExit('it ran')")
    box.write("requirements.txt", "kiln=>1\n")
    box.write("hatch", "#!/bin/sh\n")
    (box.folder / "hatch").chmod(0o755)
    box.write("inline.py", "# /// script\n# dependencies = []\n# ///\n")
    for arguments, message in {
        "a.py -o requirements.txt": "would overwrite",
        "a.py --good-env requirements.txt": "kiln=>1",
        "a.py --python 3.11": "not the version",
        "a.py b.py": "put -- before it",
        "-- uv run --isolated a.py": "cannot tell which environment",
        "-- uv run inline.py": "declares its own packages",
        "-- ./hatch run a.py": "may create or change its environment",
        "": "usage",
    }.items():
        assert message in box.run("pin", *arguments.split(), status=2).stderr
    assert Path(box.folder / "requirements.txt").read_text() == "kiln=>1\n"


def test_bisect_and_triage_give_pins_that_are_compatible_with_the_other_packages(box, venv):
    box.capture("import kiln, studio", "kiln.fit()", python=venv / "bin/python", flags=["--no-check"])
    assert box.json("triage", "bug.tgz")["pins"] == ["kiln==1.1", "studio==1.0"]
    line = box.run("bisect", "bug.tgz").stdout.partition("To avoid this failure: ")[2].splitlines()[0]
    assert shell(box, line, "uv pip check --python .venv", ".venv/bin/python -c 'import kiln; kiln.fit()'") == 0
