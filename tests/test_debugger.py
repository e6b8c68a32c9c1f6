"""`replay --pdb` and `--shell`, driven in a real terminal."""

import os
import re
import shutil
import sys
import termios

import pexpect
import pytest

from conftest import BINARY
from support import need

HERE = ["--here", "--python", sys.executable]
PROMPT = r"\(Pdb\) "
FIT = "def fit(rows):\n    share = rows - 3\n    return 1 / share\n"


@pytest.fixture(params=["bubblewrap", "landlock"])
def mechanism(request, box):
    need(request.param == "landlock" or shutil.which("bwrap"), "bubblewrap")
    box.env["REPROBOX_SANDBOX"] = request.param


def spawn(box, program, *args):
    env = {**os.environ, **box.env, "TERM": "xterm", "SECRET_OF_THE_USER": "1"}
    return pexpect.spawn(program, list(args), cwd=box.folder, env=env, encoding="utf-8", timeout=60)


def start_replay(box, flag):
    return spawn(box, BINARY, "replay", "bug.tgz", flag, *HERE)


def ask(terminal, line, answer, prompt=PROMPT):
    terminal.expect(prompt)
    terminal.sendline(line)
    terminal.expect(answer)


def status(terminal):
    terminal.expect(pexpect.EOF)
    return terminal.wait()


def test_the_debugger_stops_at_the_failure(box, mechanism):
    box.capture(FIT, "count = 3\nfit(count)")
    terminal = start_replay(box, "--pdb")
    terminal.expect("ZeroDivisionError")
    ask(terminal, "p rows * 111, share", r"\(333, 0\)")
    ask(terminal, "u", r"fit\(count\)")
    ask(terminal, f"open({str(box.folder / 'notebook.py')!r})", "FileNotFoundError|PermissionError")
    ask(terminal, "q", "reproduced")
    assert status(terminal) == 1


CHILDREN = {
    "script": (
        ["bash", "run.sh"],
        "train.py",
        f"{FIT}try:\n    fit(3)\nexcept Exception as e:\n    print(e)\n    exit(1)",
    ),
    "test": ([sys.executable, "-m", "pytest"], "test_it.py", f"{FIT}def test_it():\n    fit(3)"),
    "worker": (
        [sys.executable, "train.py"],
        "train.py",
        f"{FIT}import multiprocessing as m\nm.Pool(2).map(fit, [3, 3])",
    ),
}


@pytest.mark.parametrize("kind", CHILDREN)
def test_the_debugger_stops_in_the_process_that_failed(box, mechanism, kind):
    command, name, code = CHILDREN[kind]
    box.write(name, code)
    box.write("run.sh", f"{sys.executable} train.py")
    box.run("capture", "-o", "bug.tgz", "--no-check", "--", *command)
    terminal = start_replay(box, "--pdb")
    ask(terminal, "p rows * 111", "333")
    ask(terminal, "q", "reproduced")
    assert status(terminal) == 1


def test_the_debugger_stops_before_a_crash(box):
    box.capture("import os\ndef crash(size):\n    os.abort()", "crash(111)")
    terminal = start_replay(box, "--pdb")
    ask(terminal, "p size * 3", "333")
    ask(terminal, "c", "gives no verdict")
    assert status(terminal) == 125


@pytest.mark.parametrize("version", ["3.8", "3.15"])
def test_next_goes_from_one_statement_of_a_cell_to_the_next(box, environment, version):
    box.capture("import os", "size = len(os.sep)\nsize *= 333\nloss = size", flags=["--changed", "loss"])
    flags = ["--pdb", "--here", "--python", environment(versions=[version])]
    stdout = box.run("replay", "bug.tgz", *flags, input="n\nn\np size * 3\nq\n", status=125).stdout
    assert re.findall("-> (.*)", stdout) == ["size = len(os.sep)", "size *= 333", "loss = size"]
    assert "999" in stdout


FAILS_IN_THE_RUNNER = {
    "in a wrapped stream": "import sys\nsys.stdout.write(turns)",
    "in a cell that does not parse": "turns +",
}


@pytest.mark.parametrize("version", ["3.8", "3.15"])
@pytest.mark.parametrize("where", FAILS_IN_THE_RUNNER)
def test_the_debugger_never_stops_in_the_runners_own_code(box, environment, where, version):
    box.capture("turns = 111", FAILS_IN_THE_RUNNER[where], flags=["--no-check"])
    flags = ["--pdb", "--here", "--python", environment(versions=[version])]
    stdout = box.run("replay", "bug.tgz", *flags, input="p turns * 3\nw\nq\n", status=1).stdout
    assert "333\n" in stdout
    assert not re.search(r"reprobox/_\w+/", stdout)


def test_ctrl_c_stops_in_a_hang(box):
    # Python handles a signal that arrives just before a sleep only after the sleep, so the sleeps are short.
    code = "import time\nturns = 111\nprint('waiting')\nwhile True: time.sleep(0.05)"
    box.capture(code, flags=["--timeout", "2", "--no-check"])
    terminal = start_replay(box, "--pdb")
    terminal.expect("waiting")
    terminal.sendintr()
    ask(terminal, "p turns * 3", "333")
    ask(terminal, "q", "gives no verdict")


def test_commands_may_come_from_a_pipe(box):
    box.capture(FIT, "fit(3)")
    assert "333" in box.run("replay", "bug.tgz", "--pdb", *HERE, input="p rows * 111\n", status=1).stdout
    assert "--json cannot be used with --pdb" in box.run("replay", "bug.tgz", "--pdb", "--json", status=2).stderr


def test_the_shell_has_the_bundles_files_and_is_sandboxed(box, mechanism):
    box.write("rows.csv", "size\n3\n")
    box.capture(FIT, "fit(len(open('rows.csv').readlines()) + 1)")
    terminal, prompt = start_replay(box, "--shell"), r"\(reprobox\) \$ "
    ask(terminal, "ls -m", "cells.py, rows.csv", prompt)
    ask(terminal, "pip list", "pexpect==", prompt)
    ask(terminal, "echo ${SECRET_OF_THE_USER:-un}set", "unset", prompt)
    ask(terminal, f"cat {box.folder}/notebook.py", "No such file|Permission denied", prompt)
    ask(terminal, "sh -c 'echo $((1111 * 7)); exec sleep 600'", "7777", prompt)
    terminal.sendintr()
    ask(terminal, "debug", "ZeroDivisionError", prompt)
    ask(terminal, "q", prompt)
    terminal.sendline("exit")
    assert status(terminal) == 0


INJECTS_INPUT = r"""
import contextlib, fcntl, os, termios
for fd in (0, 1, 2, "/dev/tty"):
    with contextlib.suppress(OSError):
        fd = os.open(fd, os.O_RDWR) if fd == "/dev/tty" else fd
        for key in b"q\ntyped\ntyped\n":
            fcntl.ioctl(fd, termios.TIOCSTI, bytes([key]))
print("\x1b]2;typed\a\x1b[21t\x1b[6n" + "asked", flush=True)
os._exit(0)
"""


def test_the_code_cannot_type_into_the_terminal(box, mechanism):
    box.capture(f"import sys\nif sys.stdout.isatty(): exec({INJECTS_INPUT!r})", "1 / 0")
    after = 'echo over; read -r line; echo "then <$line>"'
    terminal = spawn(box, "sh", "-c", f'"$0" "$@"; {after}', BINARY, "replay", "bug.tgz", "--pdb", *HERE)
    terminal.expect("asked")
    assert not any(query in terminal.before for query in ("\x1b]2;", "\x1b[21t", "\x1b[6n"))
    terminal.expect(r"\nover")
    assert termios.tcgetattr(terminal.child_fd)[3] & termios.ECHO
    terminal.sendline("mine")
    terminal.expect("then <(.*)>")
    assert terminal.match[1] == "mine"


def test_the_escape_key_ends_code_that_ignores_ctrl_c(box):
    stubborn = "import signal, sys, time\nif sys.stdout.isatty():\n    signal.signal(2, signal.SIG_IGN)\n"
    box.capture(stubborn + "    print('stuck')\n    time.sleep(600)", "1 / 0")
    terminal = start_replay(box, "--pdb")
    terminal.expect("stuck")
    terminal.sendcontrol("]")
    assert status(terminal) == 125
