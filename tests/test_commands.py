"""Capture with no notebook: commands, and the context manager."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import by_name, log

TRAIN = """import argparse, os, sys
from model import forward

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--name")
    print("training")
    os.getenv("FIXED") or forward([1, 2], parser.parse_args().name)

if __name__ == "__main__":
    main()
"""
MODEL = "def forward(batch, name):\n    raise ValueError(name)\n"


@pytest.mark.parametrize("command", [["src/train.py"], ["-uO", "-W", "ignore", "src/train.py"], ["-m", "job"]])
def test_scripts_and_modules_are_captured_and_replay(box, command):
    box.write("src/train.py", TRAIN)
    box.write("src/model.py", MODEL)
    box.write("job/__init__.py", "")
    box.write("job/__main__.py", TRAIN.replace("from model", "from .model"))
    box.write("job/model.py", MODEL)
    name = 'it\'s "é" \\ $HOME --json'
    done = box.run("capture", "-o", "bug.tgz", "--", sys.executable, *command, "--name", name)
    assert done.stdout.startswith("training\nCaptured ValueError")
    bundle = box.inspect()
    assert bundle["failure"]["message"] == name
    assert by_name(bundle["variables"])["batch"]["frame"] == "forward"
    subprocess.run(["rm", "-r", "src", "job"], cwd=box.folder, check=True)
    assert box.replay_here()["match"] == "exact"
    box.replay_here("passed", "--env", "FIXED=1")


def test_a_console_script_is_captured_and_replays(box, index, environment):
    program = Path(environment("toy==3.0.0", "unused", index=index)).with_name("toy-fit")
    bundle = box.json("capture", "-o", "bug.tgz", "--", "env", "TF_MODE=1", program, "--fast")
    assert (bundle["source"]["name"], bundle["environment"]["TF_MODE"]) == ("toy-fit --fast", "1")
    assert box.replay("reproduced")["packages"] == {"toy": "3.0.0"}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("import os\nos.abort()", "SIGABRT"),
        ("import ctypes\nctypes.string_at(0)", "SIGSEGV"),
        ("import ctypes\nctypes.pythonapi.Py_FatalError(b'broken')", "SIGABRT"),
        ("import ctypes\nctypes.CDLL(None).exit(4)", "Exit"),
        ("import os\nos.kill(os.getpid(), 9)", "SIGKILL"),
        ("import sys\nsys.exit('bad settings')", "SystemExit"),
        ("import atexit, os\natexit.register(os.abort)", "SIGABRT"),
        ("import os, threading\nthreading.Thread(target=os.abort).start()\nthreading.Event().wait()", "SIGABRT"),
    ],
)
def test_crashes_and_exits_are_captured_and_replay(box, code, kind):
    box.write("job.py", code)
    assert box.json("capture", "job.py", "-o", "bug.tgz", "--python", sys.executable)["failure"]["type"] == kind
    box.replay_here()


def test_a_hang_has_its_stacks_and_replays(box):
    box.write(
        "job.py",
        "import os, threading\nlock = threading.Lock()\nlock.acquire()\ndef worker():\n    lock.acquire()\n"
        "thread = threading.Thread(target=worker, daemon=True)\nthread.start()\nos.getenv('FIXED') or thread.join()",
    )
    failure = box.json("capture", "--timeout", "1", "-o", "bug.tgz", "--", sys.executable, "job.py")["failure"]
    assert (failure["kind"], failure["frames"][1]["line"]) == ("hang", 8)
    assert [thread[-1]["function"] for thread in failure["threads"]] == ["worker"]
    box.replay_here()
    box.replay_here("passed", "--env", "FIXED=1")


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_failure_in_a_multiprocessing_worker_replays(box, method):
    box.write(
        "job.py",
        "import multiprocessing\ndef work(n):\n    return 1 / n\nif __name__ == '__main__':\n"
        f"    multiprocessing.get_context({method!r}).Pool(2).map(work, [1, 0])",
    )
    assert (
        box.json("capture", "-o", "bug.tgz", "--", sys.executable, "job.py")["failure"]["type"] == "ZeroDivisionError"
    )
    box.replay_here()


def test_a_command_that_succeeds_or_cannot_start_gives_no_bundle(box):
    assert box.run("capture", "--", sys.executable, "-c", "print(input())", input="in\n", status=1).stdout == "in\n"
    assert box.run("capture", "--", "echo", "hello", status=1).stdout == "hello\n"
    assert "no-such-program" in box.run("capture", "--", "no-such-program", status=2).stderr
    assert "nope.py" in box.run("capture", "--", sys.executable, "nope.py", status=2).stderr


def python(box, environment, *args, **options):
    command = [environment(), *args]
    env = {**os.environ, **box.env, **options.pop("env", {})}
    return subprocess.run(command, cwd=box.folder, env=env, capture_output=True, text=True, check=False, **options)


BLOCK = """import os, sys, reprobox
def serve(batch):
    with reprobox.capture("bug.tgz") as captured:
        print("about to", file=sys.stderr)
        os.getenv("FIXED") or batch[int(sys.argv[1])]
    assert captured.path is None
try:
    serve([1, 2])
except IndexError as error:
    print("carried on after", error)
"""


def test_a_with_block_in_a_script_is_captured(box, environment):
    box.write("job.py", BLOCK)
    assert python(box, environment, "job.py", "0").stderr == "about to\n"
    assert not (box.folder / "bug.tgz").exists()
    assert python(box, environment, "job.py", "5").stdout == "carried on after list index out of range\n"
    bundle = box.inspect()
    assert log(bundle, "stderr.log") == "about to\n"
    assert by_name(bundle["variables"])["batch"]["shape"] == [2]
    (box.folder / "job.py").unlink()
    assert box.replay_here()["match"] == "exact"
    box.replay_here("passed", "--env", "FIXED=1")
    assert not list(Path(box.env["REPROBOX_HOME"]).glob("journals/*"))


STORED = """import os, reprobox
body = host.source()
rows = [1, 2]
with reprobox.capture("bug.tgz", source=body):
    if os.getenv("FIXED"):
        return len(rows)
    rows[2]
host.finish()
"""
HOST = f"""
import textwrap, types
stored = {STORED!r}
names = {{"host": types.SimpleNamespace(source=lambda: stored)}}
exec("def procedure():\\n" + textwrap.indent(stored, "\\t"), names)
names["procedure"]()
"""
EXECUTED = """
import reprobox
code = "import os\\nrows = [1, 2]\\nos.getenv('FIXED') or rows[2]"
with reprobox.capture("bug.tgz", source=code):
    exec(code)
"""


@pytest.mark.parametrize("host", [HOST, EXECUTED], ids=["stored", "executed"])
def test_a_with_block_without_a_source_file_uses_the_source_argument(box, environment, host):
    assert python(box, environment, "-", input=host).stderr.endswith("IndexError: list index out of range\n")
    (frame,) = box.inspect()["failure"]["frames"]
    assert frame["code"].endswith("rows[2]")
    assert box.replay_here()["match"] == "exact"
    box.replay_here("passed", "--env", "FIXED=1")


def test_a_with_block_without_any_source_is_bundled_but_inconclusive(box, environment):
    done = python(box, environment, "-", input="import reprobox\nwith reprobox.capture('bug.tgz'):\n    1 / 0")
    assert "source=" in done.stderr
    assert box.inspect()["failure"]["type"] == "ZeroDivisionError"
    box.replay_here("inconclusive")


@pytest.mark.parametrize("broken", [{"REPROBOX_HOME": "/proc/none"}, {"REPROBOX_BINARY": "/none"}])
def test_a_with_block_still_runs_if_reprobox_fails(box, environment, broken):
    box.write("job.py", BLOCK)
    done = python(box, environment, "job.py", "5", env=broken)
    assert done.stdout.startswith("carried on")
    assert done.stderr.count("reprobox:") == 1
