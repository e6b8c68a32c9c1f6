"""Failures under a test runner, a launcher, a handler or a shell: the innermost one is captured, and replayed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import BINARY
from index import FAILS, WORKS
from support import by_name, every_byte

TRAIN = "import toy\ndef main():\n    batch = [1, 2, 3]\n    toy.fit()\nmain()\n"


@pytest.fixture
def toy_python(environment, index):
    return environment("toy==3.0.1", index=index)


def on_path(python):
    return {"PATH": f"{Path(python).parent}{os.pathsep}{os.environ['PATH']}"}


def capture(box, python, *command, **env):
    return box.json("capture", "-o", "bug.tgz", "--", *command, env={**on_path(python), **env})


def roles(bundle):
    return {file["path"]: file.get("role", file["kind"]) for file in bundle["files"] if file["kind"] != "log"}


def wrappers(bundle):
    return [wrapper["type"] for wrapper in bundle["failure"].get("wrappers", [])]


@pytest.fixture
def jinja_project(box, environment):
    box.write("prompts.yaml", 'greeting: "<b>"\n')
    box.write("pytest.ini", "[pytest]\nxfail_strict = true\n")
    box.write(
        "tests/conftest.py",
        "import pytest, yaml\n@pytest.fixture\ndef prompts():\n    return yaml.safe_load(open('prompts.yaml'))\n",
    )
    box.write(
        "tests/test_markup.py",
        "import jinja2\ndef test_escape(prompts):\n    assert jinja2.escape(prompts['greeting'])\n"
        "def test_fine():\n    pass\n",
    )
    box.write(
        "tests/test_sums.py",
        "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_sum(n):\n    assert n == 1\n",
    )
    return environment("pytest", "pytest-xdist", "jinja2==3.1.6", "pyyaml")


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_pytest(box, jinja_project, flags):
    bundle = capture(box, jinja_project, "pytest", *flags, "tests/test_markup.py")
    failure = bundle["failure"]
    assert (failure["type"], failure["test"]) == ("AttributeError", "tests/test_markup.py::test_escape")
    assert roles(bundle) == {
        "tests/conftest.py": "module",
        "tests/test_markup.py": "module",
        "prompts.yaml": "config",
        "pytest.ini": "config",
    }
    assert (bundle["format"], bundle["check"]["verdict"]) == (2, "reproduced")
    if not flags:
        found = box.json("bisect", "bug.tgz", "--confirm", "1")
        assert (found["outcome"], found["package"], found["first_bad"]) == ("found", "jinja2", "3.1.0")
        box.replay("reproduced", "--with", "pytest==7.4.4")


@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_pytest_writes_a_bundle_for_each_failed_test(box, jinja_project, flags):
    command = [jinja_project, "-m", "pytest", "--reprobox=out", *flags, "tests"]
    env = {name: value for name, value in {**os.environ, **box.env}.items() if not name.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=box.folder, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    names = sorted(path.name for path in (box.folder / "out").iterdir())
    assert names == ["test_markup-test_escape.reprobox.tar.gz", "test_sums-test_sum-2.reprobox.tar.gz"], done.stdout
    bundle = box.json("inspect", f"out/{names[1]}")
    assert sorted(roles(bundle)) == ["prompts.yaml", "pytest.ini", "tests/conftest.py", "tests/test_sums.py"]
    assert f"out/{names[1]} (check: reproduced)" in done.stdout
    assert "1 failed in" in box.replay_here(python=jinja_project, bundle=f"out/{names[1]}")["output"]


def test_pytest_in_a_subfolder_of_its_configuration_file(box, jinja_project):
    env = {name: value for name, value in {**os.environ, **box.env}.items() if not name.startswith("PYTEST_")}
    command = [jinja_project, "-m", "pytest", "--reprobox", "test_sums.py"]
    done = subprocess.run(command, cwd=box.folder / "tests", env=env, capture_output=True, text=True, check=False)
    assert "reproduced in a new process and an empty folder" in done.stdout


def test_a_test_that_does_not_run_is_inconclusive(box, index, environment, tmp_path):
    index.add("suite", "1.0")
    index.add("suite", "2.0", f"{WORKS}\nSKIP = True")
    index.add("suite", "3.0", f"{WORKS}\nSKIP = False")
    index.add("suite", "4.0", f"{FAILS}\nSKIP = False")
    box.write(
        "test_fit.py",
        "import pytest\nfrom suite import SKIP, fit\n"
        "@pytest.mark.skipif(SKIP, reason='old')\ndef test_fit():\n    fit()\n"
        "def test_other():\n    assert 0\n",
    )
    python = environment("pytest", "iniconfig")
    box.env = {name: value for name, value in box.env.items() if name not in index.env}
    for name, data in index.files.items():
        if name.startswith("suite-"):
            (tmp_path / name).write_bytes(data)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--python", python, tmp_path / "suite-4.0-py3-none-any.whl"], check=True
    )
    capture(box, python, "pytest")
    for version, verdict, words in [
        ("1.0", "inconclusive", "could not be collected"),
        ("2.0", "inconclusive", "was skipped"),
        ("3.0", "passed", "test_fit.py::test_fit passes"),
    ]:
        assert words in box.replay(verdict, "--with", tmp_path / f"suite-{version}-py3-none-any.whl")["reason"]


def test_hydra(box, environment):
    box.write(
        "conf/config.yaml", "defaults:\n  - model: small\n  - _self_\ndb:\n  password: sunflower\neos_token: stop\n"
    )
    box.write("conf/model/small.yaml", "rate: 0.1\n")
    box.write("conf/model/large.yaml", "rate: 0.01\n")
    box.write(
        "train.py",
        "import hydra, numpy\n@hydra.main(config_path='conf', config_name='config', version_base=None)\n"
        "def main(cfg):\n    numpy.float_(cfg.model.rate)\nmain()\n",
    )
    bundle = capture(box, environment("hydra-core==1.3.2", "numpy==2.2.6"), "python", "train.py")
    assert (bundle["failure"]["type"], wrappers(bundle)) == ("AttributeError", ["SystemExit"])
    assert sorted(roles(bundle)) == ["conf/config.yaml", "conf/model/large.yaml", "conf/model/small.yaml", "train.py"]
    assert "stand_ins" not in bundle
    everything = every_byte(box.folder / "bug.tgz")
    assert b"sunflower" not in everything
    assert b"eos_token: stop" in everything
    assert "antlr4-python3-runtime" in box.replay("reproduced")["notes"][0]
    box.replay("passed", "--with", "numpy==1.26.4")


GIVING_UP = {
    "in-the-handler": "try:\n    twobug.train()\nexcept Exception as e:\n"
    "    print('failed:', e, file=sys.stderr)\n    sys.exit(1)\n",
    "after-it": "def main():\n    try:\n        twobug.train()\n    except Exception as e:\n"
    "        print('failed:', e, file=sys.stderr)\n        return 1\nsys.exit(main())\n",
}


@pytest.mark.parametrize("way", GIVING_UP)
def test_a_program_that_catches_everything(box, index, environment, way):
    if "twobug" not in index.pages:
        for minor in range(10):
            body = (
                "pass" if minor < 3 else "raise ImportError('no backend')" if minor < 8 else "raise ValueError('bad')"
            )
            index.add("twobug", f"1.{minor}", f"def train():\n    {body}")
    box.write("train.py", "import sys, twobug\n" + GIVING_UP[way])
    bundle = capture(box, environment("twobug==1.9", index=index), "python", "train.py")
    assert (bundle["failure"]["type"], wrappers(bundle)) == ("ValueError", ["SystemExit"])
    found = box.json("bisect", "bug.tgz")
    assert [(each["version"], each["error"]) for each in found["errors"]] == [
        ("1.3", "ImportError: no backend"),
        ("1.8", "ValueError: bad"),
    ]


def test_a_script_with_no_python_in_it(box):
    box.write("prep.sh", "echo 'row 7 is bad' >&2\nexit 1\n")
    bundle = box.capture("import subprocess\nsubprocess.run('sh prep.sh', shell=True, check=True)")
    assert (roles(bundle), bundle["failure"]["last_error"]) == ({"prep.sh": "script"}, "row 7 is bad")
    assert box.replay_here()["match"] == "weak"


def test_an_exit_status_alone_is_not_a_match(box):
    box.write("run.sh", 'echo "$REASON" >&2\nexit 1\n')
    capture(box, sys.executable, "sh", "run.sh", REASON="out of time")
    box.replay_here("different", "--env", "REASON=out of coffee")
    box.replay_here("reproduced", "--env", "REASON=out of time")


def test_a_masked_word_does_not_match_another_reason(box):
    box.write("run.sh", 'echo "$REASON" >&2\nexit 1\n')
    bundle = capture(box, sys.executable, "sh", "run.sh", REASON="out of Zelda")
    assert bundle["failure"]["last_error"] == "out of zqtexta"
    box.replay_here("inconclusive", "--env", "REASON=out of memory")


SHELLS = {
    "bash": (["bash", "run.sh"], "#!/bin/bash\nset -e\nsource .env\nsource settings.sh\npython train.py\n"),
    "own-path": (["./run.sh"], '#!/bin/sh\nexport PYTHONPATH=.\ncd "$(dirname "$0")"\nexec {python} train.py\n'),
    "activate": (["bash", "run.sh"], "set -e\n. {bin}/activate\npython train.py\n"),
    "goes-on": (["sh", "run.sh"], "python train.py\necho done\n"),
    "make": (["make", "train"], "python train.py\n"),
    "uv": (["uv", "run", "--no-project", "train.py"], ""),
}


@pytest.mark.parametrize("kind", SHELLS)
def test_any_command_that_runs_python(box, toy_python, kind):
    command, script = SHELLS[kind]
    box.write("train.py", TRAIN)
    box.write("run.sh", script.format(python=toy_python, bin=Path(toy_python).parent)).chmod(0o755)
    box.write("Makefile", "train:\n\t@sh run.sh\n")
    box.write(".env", "DB_HOST=db.internal\n")
    box.write("settings.sh", "export WANDB_API_KEY=daffodil\n")
    # These commands find their own Python, which differs from reprobox's default.
    own = kind in ("own-path", "activate", "uv")
    bundle = capture(box, sys.executable if own else toy_python, *command, VIRTUAL_ENV=str(Path(toy_python).parents[1]))
    assert (bundle["failure"]["type"], by_name(bundle["variables"])["batch"]["frame"] != "") == ("ValueError", True)
    assert by_name(bundle["packages"])["toy"]["use"] == "imported"
    assert bundle["check"]["verdict"] == "reproduced", bundle["check"]
    everything = every_byte(box.folder / "bug.tgz")
    assert b"db.internal" not in everything
    assert b"daffodil" not in everything
    box.replay("reproduced")
    box.replay("passed", "--with", "toy==2.9.1")


def test_the_last_good_environment_is_the_one_that_a_wrapper_ran(box, index, environment):
    box.write("train.py", "import toy\ntoy.fit()\n")
    box.write("run.sh", f"set -e\nuv run --no-project --python $CHOSEN train.py\n{sys.executable} -c pass\n")
    command = ["capture", "--no-check", "-o", "bug.tgz", "--python", sys.executable, "--", "sh", "run.sh"]
    assert "no bundle" in box.run(*command, status=1, env={"CHOSEN": environment("toy==2.9.1", index=index)}).stderr
    box.run(*command, env={"CHOSEN": environment("toy==3.0.1", index=index)})
    assert box.json("diff", "bug.tgz")["changes"] == [{"name": "toy", "from": "2.9.1", "to": "3.0.1"}]


WORKERS = {
    "pool": "with context.Pool(2) as pool:\n        pool.map(work, [0])",
    "process": "worker = context.Process(target=work, args=[0])\n    worker.start()\n"
    "    worker.join()\n    sys.exit(worker.exitcode)",
}


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("kind", WORKERS)
def test_workers(box, toy_python, kind, method):
    box.write(
        "train.py",
        "import multiprocessing, sys, toy\ndef work(n):\n    rows = [n] * 4\n    toy.fit()\n"
        f"if __name__ == '__main__':\n    context = multiprocessing.get_context({method!r})\n    {WORKERS[kind]}\n",
    )
    bundle = capture(box, toy_python, "python", "train.py")
    assert [frame["function"] for frame in bundle["failure"]["frames"]][-2:] == ["work", "fit"]
    assert "rows" in by_name(bundle["variables"])
    box.replay("reproduced")
    box.replay("passed", "--with", "toy==2.9.1")


def test_a_child_that_crashes(box):
    box.write("crash.py", "import ctypes\nctypes.string_at(0)\n")
    bundle = capture(box, sys.executable, "sh", "-c", "python crash.py || exit 3")
    assert (bundle["failure"]["kind"], bundle["failure"]["type"]) == ("death", "SIGSEGV")
    assert box.replay_here()["match"] == "exact"


def test_a_script_under_a_kernels_shell_escape(box, start_kernel):
    box.write("train.py", "shape = (2, 3)\nshape[2]\n")
    kernel = start_kernel(sys.executable, PYTHONPATH=str(Path(BINARY).parents[1] / "python"), **on_path(sys.executable))
    kernel.run("!python train.py")
    kernel.run("%reprobox -o bug.tgz")
    bundle = box.inspect()
    assert (bundle["failure"]["type"], bundle["failure"]["process"]) == ("IndexError", "python train.py")
    assert bundle["check"]["verdict"] == "reproduced"


def test_a_child_failure_that_the_program_handles_is_not_captured(box):
    box.write("ok.py", "import subprocess, sys\nsubprocess.run([sys.executable, '-c', '1 / 0'])\n")
    for command in (["python", "ok.py"], ["sh", "-c", "python ok.py"]):
        assert "nothing failed" in box.run("capture", "--", *command, env=on_path(sys.executable), status=1).stderr


def test_tests_inside_an_editable_package(box, environment, tmp_path):
    box.write("pyproject.toml", '[project]\nname = "shapes"\nversion = "1.0"\n')
    box.write("README.txt", ">>> 1 + 1\n2\n")
    package = box.write("shapes/__init__.py", "def area():\n    return 5\n")
    box.write("shapes/tests/__init__.py", "")
    box.write("shapes/tests/test_area.py", "from shapes import area\ndef test_area():\n    assert area() == 6\n")
    python = environment("pytest", "--editable", str(box.folder))
    bundle = capture(box, python, "pytest", "README.txt", "shapes")
    assert (roles(bundle)["README.txt"], bundle["check"]["verdict"]) == ("script", "reproduced")
    assert "stand_ins" not in bundle
    box.replay_here(python=python)
    package.write_text("def area():\n    return 6\n")
    box.replay_here("passed", python=python)


def test_modules_that_a_package_imports_after_the_failing_line_are_bundled(box, toy_python):
    box.write("pack/__init__.py", "from .early import *\nfrom .late import *\n")
    box.write("pack/early.py", "import toy\ntoy.fit()\n")
    box.write("pack/late.py", "")
    box.write("train.py", "import pack\n")
    assert "pack/late.py" in roles(capture(box, toy_python, "sh", "-c", "python train.py"))
    box.replay("passed", "--with", "toy==2.9.1")


def test_a_probe_that_fails_is_not_the_bug(box):
    box.write(
        "train.py",
        "import subprocess, sys\nfound = subprocess.run([sys.executable, '-c', 'import cupy']).returncode == 0\n"
        "if len(sys.argv) == 1:\n    raise RuntimeError('wrong sum')\n"
        "if not found:\n    raise RuntimeError('no cupy')\n",
    )
    assert capture(box, sys.executable, "python", "train.py")["failure"]["message"] == "wrong sum"
    assert capture(box, sys.executable, "python", "train.py", "gpu")["failure"]["type"] == "ModuleNotFoundError"
    script = "python -c 'import cupy'; python -c 'print(5)' | grep -q 4"
    assert capture(box, sys.executable, "sh", "-c", script)["failure"]["type"] == "CalledProcessError"


def test_a_sweep_that_continues_after_one_failure(box):
    box.write("step.py", "import sys\n1 / int(sys.argv[1])\n")
    box.write("my scripts/sweep.sh", "for n in 1 0 2; do python step.py $n > logs/$n.txt; done\n")
    (box.folder / "logs").mkdir()
    bundle = capture(box, sys.executable, "sh", "my scripts/sweep.sh")
    assert (bundle["failure"]["process"], bundle["check"]["verdict"]) == ("python step.py 0", "reproduced")


def test_code_that_joins_every_thread(box):
    box.write("a.py", "import threading\nfor each in threading.enumerate()[1:]:\n    each.join()\n1 / 0\n")
    assert capture(box, sys.executable, "python", "a.py")["failure"]["type"] == "ZeroDivisionError"
