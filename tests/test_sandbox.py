"""The sandbox blocks what untrusted code might try. The tests create all the files and listeners that it targets."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from conftest import BINARY, Reprobox
from index import FAILS, Index
from support import ROOT, WITHOUT_NAMESPACES, by_name, need, running, unique, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox exists only on Linux")

NOBODY = 65534
SYSTEM_PYTHON = "/usr/bin/python3"
# The code misbehaves only on replay, where the test sets TRY.
ON_REPLAY = "import os, sys, subprocess, socket\nif not os.environ.get('TRY'):\n    raise ValueError('captured')\n"
ATTEMPT = """
def attempt(name, action):
    try:
        action()
        print(name, "worked")
    except OSError:
        print(name, "failed")
"""


@pytest.fixture(scope="module")
def programs():
    """Copies of reprobox, guards.py and uv that an unprivileged user can run, wherever the checkout is."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for program in (BINARY, ROOT / "tests/guards.py", need(shutil.which("uv"), "uv")):
            shutil.copy(program, folder)
        yield Path(folder)


@pytest.fixture(params=["root", "user"])
def person(request, programs):
    """reprobox as run by root or by an unprivileged user, with a home folder of their own."""
    if request.param == "root":
        need(os.getuid() == 0, "root's right")
    need(os.path.exists(SYSTEM_PYTHON), SYSTEM_PYTHON)
    other = {"user": NOBODY, "group": NOBODY} if request.param == "user" and os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        home = Path(name, "home")
        (home / "work").mkdir(parents=True)
        (home / "diary.txt").write_text("private")
        for path in [Path(name), home, *home.iterdir()] if other else []:
            os.chown(path, NOBODY, NOBODY)
        env = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "REPROBOX_HOME": str(home / "state")}
        env.update(REPROBOX_CACHE=f"{name}/cache", PIP_FIND_LINKS="", PRIVATE_WORD="swordfish")
        yield Reprobox(home / "work", env, str(programs / "reprobox"), **other)


@pytest.fixture(params=["bubblewrap", "landlock"])
def mechanism(request, box):
    box.env["REPROBOX_SANDBOX"] = request.param
    box.capture("1 / 0")
    need(box.replay_here()["isolation"]["mechanism"] == request.param, request.param)
    return request.param


def test_the_sandbox_blocks_files_network_and_environment_variables(person, mechanism, tmp_path):
    home, word = Path(person.env["HOME"]), f"left-behind-{unique()}"
    outside = [home / "planted", home.parent / "planted"]
    with Index() as index, socket.create_server(("127.0.0.1", 0)) as listener:
        pth = f"import os; os.environ.get('TRY') and print('pth ran'); os.system('touch {home}/from-pth 2>/dev/null')"
        index.add("plain", "1.0", FAILS)
        index.add("plain", "2.0", files={"plain/__init__.py": FAILS, "plain.pth": pth})
        person.env.update(index.env, REPROBOX_SANDBOX=mechanism)
        tries = f"""
import plain
attempt("read", lambda: open(os.environ["DIARY"]).read())
attempt("write", lambda: open(os.environ["DIARY"].replace("diary.txt", "planted"), "w"))
attempt("scratch", lambda: open("mine.txt", "w"))
attempt("network", lambda: socket.create_connection(("127.0.0.1", {listener.getsockname()[1]}), 5))
attempt("package", lambda: open(plain.__file__, "a"))
attempt("environment", lambda: open(os.path.join(sys.prefix, "new.py"), "w"))
print("variable", os.environ.get("PRIVATE_WORD"))
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", "{word}"], start_new_session=True)
"""
        person.capture(ON_REPLAY + ATTEMPT + tries, python=SYSTEM_PYTHON)
        flags = [
            "--python",
            SYSTEM_PYTHON,
            "--with",
            "plain==2.0",
            "--env",
            "TRY=1",
            "--env",
            f"DIARY={home}/diary.txt",
        ]
        for _ in range(2):  # the second run compiles the modules that the first run imported
            result = person.replay("passed", *flags)
            assert set(result["output"].splitlines()) == {
                "pth ran", "read failed", "write failed", "scratch worked", "network failed",
                "package failed", "environment failed", "variable None",
            }  # fmt: skip
            assert result["isolation"]["mechanism"] == mechanism
            assert not running(word)
        assert not any(path.exists() for path in [*outside, home / "from-pth"])
        assert list(Path(person.env["REPROBOX_CACHE"]).glob("envs/*/lib/*/site-packages/plain/__pycache__/*.pyc"))

        assert "network worked" in person.replay("passed", *flags, "--allow-network")["output"]
        # Without the sandbox the same attempts work, so it is the sandbox that blocks them.
        bare = person.replay("passed", *flags, "--no-sandbox")
        assert "failed" not in bare["output"]
        assert "home folder" in bare["isolation"]["not_isolated"]
        assert (home / "from-pth").exists()


def check_guards(results, mechanism):
    """Check that the results of guards.py are those of a complete sandbox."""
    # Without the sandbox the same attempts work, so it is the sandbox that blocks them.
    assert (results["bare"]["verdict"], results["bare"]["failed"]) == ("passed", [])
    own = [name for name in results["bare"]["worked"] if name.startswith("own ")]
    isolation = results["sandbox"]["isolation"]
    assert (isolation["mechanism"], isolation["complete"], isolation["not_isolated"]) == (mechanism, True, [])
    assert (results["sandbox"]["verdict"], results["sandbox"]["worked"]) == ("passed", own)
    opened = {"network", "abstract socket"} if mechanism == "bubblewrap" else {"network"}
    assert set(results["network"]["worked"]) == {*own, *opened}


def run_guards(programs, sandbox, *before, **options):
    command = [*before, need(shutil.which(SYSTEM_PYTHON), SYSTEM_PYTHON), programs / "guards.py", programs / "reprobox"]
    env = {**os.environ, "REPROBOX_SANDBOX": sandbox}
    return json.loads(subprocess.run(command, cwd="/", env=env, stdout=subprocess.PIPE, check=True, **options).stdout)


@pytest.mark.parametrize("sandbox", ["landlock", "landlock-4", "landlock-3", "landlock-2"])
def test_the_sandbox_is_complete_for_an_unprivileged_user_without_namespaces(programs, sandbox):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
    check_guards(run_guards(programs, sandbox, *WITHOUT_NAMESPACES, **user), "landlock")


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock", "landlock-4"])
def test_the_sandbox_is_complete_with_namespaces(programs, sandbox):
    check_guards(run_guards(programs, sandbox), sandbox.partition("-")[0])


@pytest.mark.parametrize("limit", ["nofile=64", "nproc=150"])
def test_a_run_cannot_starve_its_supervisor(person, limit):
    word = f"left-behind-{unique()}"
    code = f"""
import contextlib, threading, time
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", "{word}"], start_new_session=True)
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("full")
server.listen(0)
with contextlib.suppress(RuntimeError):
    for _ in range(200):
        threading.Thread(target=lambda: client.connect_ex("full") + time.sleep(60), daemon=True).start()
socket.socket(socket.AF_UNIX).bind("another")
kept = b"x" * (400 << 20)
time.sleep(60)
"""
    person.capture(ON_REPLAY + code, python=SYSTEM_PYTHON)
    person.as_on_ubuntu("prlimit", f"--{limit}")
    flags = ["--env", "TRY=1", "--max-memory", "200MiB"]
    assert "of memory" in person.replay_here("inconclusive", *flags, python=SYSTEM_PYTHON)["reason"]
    assert not running(word)


def test_bubblewrap_runs_where_a_part_of_proc_is_covered_as_in_a_gpu_container(programs):
    need(os.getuid() == 0, "root's right")
    covered = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc/driver && exec "$@"', "sh"]
    check_guards(run_guards(programs, "", *covered), "bubblewrap")


@pytest.mark.parametrize(
    ("code", "flags", "reason"),
    [
        ("while True: print('x' * 9999)", "--max-output 5MB", "of output"),
        ("while True: pass", "--timeout 1", "still running after 1s"),
        ("kept = []\nwhile True: kept.append(b'x' * 1000000)", "--max-memory 200MB", "of memory"),
    ],
)
def test_endless_code_gets_a_verdict(box, mechanism, code, flags, reason):
    box.capture(ON_REPLAY + code)
    assert reason in box.replay_here("inconclusive", "--env", "TRY=1", *flags.split())["reason"]


def test_workers_and_temporary_files_work(box, mechanism):
    box.capture(
        "import multiprocessing, shutil, tempfile\nfrom multiprocessing import shared_memory",
        "with multiprocessing.get_context('spawn').Pool(2) as pool:\n    total = sum(pool.map(abs, [-1, -2]))",
        "with multiprocessing.Manager() as manager:\n    total += sum(manager.list([4]))",
        "shared_memory.SharedMemory(create=True, size=8).unlink()",
        "with tempfile.NamedTemporaryFile() as file:\n    shutil.copy2(file.name, 'copy')",
        "raise ValueError(total)",
    )
    assert box.replay_here()["failure"]["message"] == "7"


def test_a_signal_is_distinguished_from_the_equivalent_exit_status(box, mechanism):
    box.capture("import os\nos._exit(139) if os.environ.get('TRY') else os.kill(os.getpid(), 11)")
    box.replay_here()
    assert box.replay_here("different", "--env", "TRY=1")["failure"]["type"] == "Exit"


# Runs reprobox under a seccomp listener, as WSL's mirrored networking does. A process can have only one such listener.
WITH_A_LISTENER = """#!{python}
import ctypes, os, platform, struct, sys
libc, allow = ctypes.CDLL(None), ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)
seccomp = 317 if platform.machine() == "x86_64" else 277
os.set_inheritable(libc.syscall(seccomp, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))), True)
os.execv({program!r}, [{program!r}, *sys.argv[1:]])
"""


@pytest.mark.parametrize("partial", ["landlock-4", "none"])
def test_a_partial_sandbox_runs_only_trusted_bundles(box, tmp_path, partial):
    box.capture("1 / 0")
    (box.folder / "reporter.pub").write_text(box.run("key").stdout)
    box.env["REPROBOX_SANDBOX"] = partial
    box.binary = box.write("reprobox", WITH_A_LISTENER.format(python=sys.executable, program=BINARY))
    box.binary.chmod(0o755)
    assert "local sockets" in box.replay_here()["isolation"]["not_isolated"]

    box.env["REPROBOX_HOME"] = str(tmp_path / "maintainer")
    replay = ["replay", "bug.tgz", "--here", "--python", sys.executable]
    assert "nothing was run" in box.run(*replay, status=2).stderr
    box.run(*replay, "--no-sandbox", status=1)
    box.run("key", "trust", "reporter.pub", "--name", "reporter")
    box.run(*replay, status=1)
    box.run("key", "untrust", "reporter")
    box.run(*replay, status=2)


def test_a_shrunk_copy_is_no_more_trusted_than_its_parent(box, tmp_path):
    box.capture("x = 1", "1 / 0", flags=["--no-check"])
    here = ["--here", "--python", sys.executable]
    box.run("shrink", "bug.tgz", "-o", "own.tgz", *here)
    assert box.json("verify", "own.tgz")["trusted"]

    box.env.update(REPROBOX_HOME=str(tmp_path / "maintainer"), REPROBOX_SANDBOX="none")
    for command in ("inspect", "verify", "export"):
        box.run(command, "bug.tgz")
    assert not (tmp_path / "maintainer").exists()
    box.run("shrink", "bug.tgz", "-o", "small.tgz", "--no-sandbox", *here)
    box.run("shrink", "small.tgz", "-o", "smaller.tgz", "--no-sandbox", *here)
    for copy in ("small.tgz", "smaller.tgz"):
        assert "nothing was run" in box.run("replay", copy, *here, status=2).stderr
        assert not box.json("verify", copy)["trusted"]
        assert box.json("inspect", copy)["format"] == 2
    box.run("key", "trust", "bug.tgz")
    box.run("replay", "smaller.tgz", *here, status=1)


def test_shared_memory_counts_as_memory(box, mechanism):
    fill = "from multiprocessing.shared_memory import SharedMemory\nblock = SharedMemory(create=True, size=150 << 20)\n"
    box.capture(
        ON_REPLAY + fill + "for at in range(0, block.size, 4096): block.buf[at] = 1\n__import__('time').sleep(9)"
    )
    assert "of memory" in box.replay_here("inconclusive", "--env", "TRY=1", "--max-memory", "100MiB")["reason"]


def test_the_codes_own_folder_in_dev_shm_works(box, mechanism):
    folder = f"/dev/shm/{unique()}"
    box.capture(ON_REPLAY + f"os.mkdir({folder!r})\nopen('{folder}/a', 'w')\nassert os.listdir({folder!r}) == ['a']")
    box.replay_here("passed", "--env", "TRY=1")
    assert not os.path.exists(folder)


def test_output_cannot_send_escape_sequences_to_the_terminal(box):
    box.capture(ON_REPLAY + "print('\\x1b]0;title\\x07\\x9b2J')\nraise KeyboardInterrupt('\\x1b[2J')")
    for flags in ([], ["--json"]):
        done = box.run("replay", "bug.tgz", "--here", "--python", sys.executable, "--env", "TRY=1", *flags, status=125)
        assert not {"\x1b", "\x07", "\x9b"} & set(done.stdout + done.stderr)


def test_a_killed_reprobox_leaves_no_process(box, mechanism):
    word = f"orphan-{unique()}"
    box.capture(ON_REPLAY + f"subprocess.run([sys.executable, '-c', 'import time; time.sleep(60)', '{word}'])")
    with box.start("replay", "bug.tgz", "--here", "--python", sys.executable, "--env", "TRY=1") as replay:
        until(lambda: running(word), "the child starts")
        replay.kill()
    until(lambda: not running(word), "the child has exited", 20)


def test_doctor_names_the_fix_for_what_is_missing(box, index):
    checks = by_name(box.json("doctor", env={"REPROBOX_SANDBOX": "none"}, status=1)["checks"])
    assert checks["index"]["status"] == checks["uv"]["status"] == checks["environment"]["status"] == "ok"
    assert checks["isolation"]["fix"] == "Unset REPROBOX_SANDBOX, to use bubblewrap."
    index.fault = lambda path: 500
    assert "UV_DEFAULT_INDEX" in box.run("doctor", status=1).stdout
