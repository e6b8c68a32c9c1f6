"""Kernels that die, and how the restarted kernel reports and captures the crash."""

import os
import stat
import time
from pathlib import Path

import pytest

from run_notebook import Died
from support import by_name

NEWS = "reprobox: this notebook's last kernel died. Run %reprobox to bundle that failure.\n"
NEWS_OF_A_KILL = NEWS.replace("died", "died or was restarted while a cell ran")
FATAL = "F tensor.cc:681] Check failed: IsAligned()"
DEATHS = {
    "SIGABRT": "os.abort()",
    "SIGSEGV": "ctypes.string_at(0)",
    "Killed": "os.kill(os.getpid(), 9)",
    "Exit": "os._exit(3)",
}
SETUP = "import ctypes, os\nbatch = [[0] * 4] * 2"


def dying(kind, line=FATAL):
    return f"def step(x):\n    os.write(2, b'2024-01-02 03:04:05.678: {line}\\n')\n    {DEATHS[kind]}\nstep(batch)"


def die(kernel, cell="import os; os.abort()"):
    with pytest.raises(Died):
        kernel.run(cell)
    kernel.restart()


def journals(box):
    return sorted(Path(box.env["REPROBOX_HOME"]).glob("journals/*"))


@pytest.mark.parametrize("kind", DEATHS)
def test_a_death_is_bundled_and_replays(box, start_kernel, kernel_python, kind):
    kernel = start_kernel(kernel_python)
    kernel.run(SETUP)
    die(kernel, dying(kind))
    assert kernel.run("%load_ext reprobox").stderr == (NEWS if kind != "Killed" else NEWS_OF_A_KILL)
    kernel.run("%reprobox -o bug.tgz")
    bundle = box.inspect()
    failure = bundle["failure"]
    assert (failure["type"], failure["cell"], failure["message"]) == (kind, 3, FATAL)
    assert bundle["cells"][-1]["source"] == dying(kind)
    assert by_name(bundle["variables"])["batch"]["shape"] == [2]
    if kind != "Killed":
        assert [(frame["cell"], frame["line"]) for frame in failure["frames"][:2]] == [(3, 4), (3, 3)]
    assert box.replay_here(python=kernel_python)["match"] == "exact"


@pytest.mark.slow
def test_a_hundred_deaths_keep_the_cell_and_the_fatal_line(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    kept = 0
    for n in range(100):
        line = f"F op.cc:{n}] Check failed: death {n}"
        cell = dying(list(DEATHS)[n % 4], line)
        kernel.run(SETUP)
        die(kernel, cell)
        kernel.run("%load_ext reprobox\n%reprobox -o bug.tgz")
        bundle = box.inspect()
        kept += (bundle["cells"][-1]["source"], bundle["failure"]["message"]) == (cell, line)
    assert kept == 100


def test_notebooks_never_get_each_others_journals(box, start_kernel, newest_python):
    first, second, third = (start_kernel(newest_python) for _ in range(3))
    busy = third.start("import os, time\nwhile not os.path.exists('go'): time.sleep(0.02)")
    die(first, "import os; os.abort()  # first")
    die(second, "import os; os.abort()  # second")
    assert start_kernel(newest_python).run("%reprobox").stderr.startswith("reprobox: nothing failed")
    assert box.json("capture", "--last")["cells"][-1]["source"].endswith("second")
    for kernel, name in [(first, "first"), (second, "second")]:
        assert kernel.run("%load_ext reprobox\n%reprobox -o bug.tgz").stderr == NEWS
        assert box.inspect()["cells"][-1]["source"].endswith(name)
    box.write("go", "")
    assert not third.finish(busy).error


def test_a_new_kernel_of_the_same_notebook_reports_the_death(box, start_kernel, newest_python):
    with pytest.raises(Died):
        # A worker that outlives the kernel must not make it look alive.
        start_kernel(newest_python, JPY_SESSION_NAME="a.ipynb").run(
            "import os, time\nos.fork() or (time.sleep(10), os._exit(0))\nos.abort()"
        )
    start_kernel(newest_python, JPY_SESSION_NAME="b.ipynb")
    assert start_kernel(newest_python, load=False, JPY_SESSION_NAME="a.ipynb").run("%load_ext reprobox").stderr == NEWS


@pytest.mark.parametrize("forced", [False, True])
def test_a_restart_is_not_a_death(box, start_kernel, kernel_python, forced):
    kernel = start_kernel(kernel_python)
    kernel.run("import os\npid = os.fork() or os.abort()\nos.waitpid(pid, 0)")
    kernel.restart(now=forced)
    assert kernel.run("%load_ext reprobox").stderr == ""
    box.run("capture", "--last", status=1)


def test_a_death_is_reported_once_and_a_newer_failure_comes_first(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    die(kernel)
    kernel.run("%load_ext reprobox\nundefined")
    shown = kernel.run("%reprobox")
    assert "Captured NameError" in shown.text
    assert "run %reprobox --last" in shown.stderr
    assert "SIGABRT" in kernel.run("%reprobox --last").text
    kernel.restart()
    assert kernel.run("%load_ext reprobox").stderr == ""


def test_modules_that_the_dying_cell_imported_are_recorded(box, start_kernel, newest_python):
    box.write("late.py", "")
    kernel = start_kernel(newest_python)
    die(kernel, "import os, time\n__import__('la' + 'te')\ntime.sleep(0.5)\nos.abort()")
    assert [file["path"] for file in box.json("capture", "--last")["files"]] == ["late.py"]


def test_journals_are_private_bounded_and_pruned(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    (journal,) = journals(box)
    kernel.run("import os, time\nfor _ in range(100):\n    os.write(2, b'x' * 99_999 + b'\\n'); print('y' * 100_000)")
    assert sum(file.stat().st_size for file in journal.iterdir()) < 10_000_000
    for path in [journal.parent, journal, *journal.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    for n in range(30):
        (journal.parent / f"0-{n:02}").mkdir()
        (journal.parent / f"0-{n:02}" / "owners.json").write_text("[]")
        (journal.parent / f"0-{n:02}" / "journal.jsonl").write_text("")
    month_ago = time.time() - 30 * 86400
    os.utime(journal.parent / "0-29" / "journal.jsonl", (month_ago, month_ago))
    start_kernel(newest_python)
    assert [path.name for path in journals(box)][:-1] == [*(f"0-{n}" for n in range(10, 29)), journal.name]


FULL_DISK = """
import os
journal = next(fd for fd in os.listdir('/proc/self/fd') if os.path.realpath(f'/proc/self/fd/{fd}').endswith('.jsonl'))
os.dup2(os.open('/dev/full', os.O_WRONLY), int(journal));
"""


def test_a_full_disk_gives_one_warning(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    shown = kernel.run(FULL_DISK)
    assert (shown.error, shown.stderr.count("\n")) == ("", 1)
    assert "No space left" in shown.stderr
    after = kernel.run("6 * 7")
    assert (after.text, after.stderr) == ("42", "")
    kernel.run("1 / 0")
    assert "ZeroDivisionError" in kernel.run("%reprobox").text


def test_an_unwritable_home_gives_one_warning(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python, load=False, REPROBOX_HOME="/proc/none")
    shown = kernel.run("%load_ext reprobox")
    assert (shown.error, shown.stderr.count("\n")) == ("", 2)
    assert "\nhint: set REPROBOX_HOME" in shown.stderr
    after = kernel.run("6 * 7")
    assert (after.text, after.stderr) == ("42", "")


def test_a_missing_binary_gives_one_warning(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python, REPROBOX_BINARY="/no/such/program")
    shown = kernel.run("%%reprobox\n1 / 0")
    assert shown.error == "ZeroDivisionError"
    assert shown.stderr == "reprobox: REPROBOX_BINARY is set to /no/such/program, which is not an executable\n"


def test_properties_and_repr_of_user_objects_are_not_called(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    kernel.run("calls = []\nclass Odd:\n    shape = property(calls.append)\n    __repr__ = lambda self: 1 / 0")
    assert kernel.run("odd = Odd()").stderr == ""
    kernel.run("def use(thing):\n    raise KeyError\nuse(odd)")
    assert "KeyError" in kernel.run("%reprobox").text
    assert kernel.run("len(calls)").text == "0"
