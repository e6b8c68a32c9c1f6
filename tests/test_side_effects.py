"""Recording has no effect that the user's code or its child processes can observe."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support import ROOT, by_name, log, running, unique, until

SUBCLASSES = """
import collections, datetime, json, logging, os, random
import numpy as np, pandas as pd
calls = []
def spy(base, *names):
    def method(name):
        def call(self, *args, **options):
            calls.append((base.__name__, name))
            return getattr(base, name)(self, *args, **options)
        return call
    return type("Own" + base.__name__, (base,), {name: method(name) for name in names})
List, Tuple = (spy(base, "__iter__", "__getitem__", "__len__") for base in (list, tuple))
Dict = spy(collections.OrderedDict, "__iter__", "__getitem__", "__contains__", "items", "keys")
Text, Int = spy(str, "__str__", "__getitem__", "strip", "count"), spy(int, "__int__", "__index__", "__float__")
Array, Frame = spy(np.ndarray, "__getitem__", "ravel", "copy", "min"), spy(pd.DataFrame, "items", "copy", "__len__")
Day, Label = spy(datetime.date, "timetuple", "toordinal"), spy(object, "__str__", "__repr__")
def load():
    open("a.txt").close()
    table = pd.DataFrame({"a": [Text("x")] * 30, Label(): range(30)})
    values = [List(range(900)), Tuple("ab"), Dict(a=1, b=[2]), Text("x"), Int(3)]
    values += [np.ones(40).view(Array), Day(2020, 1, 1), table]
    made = (*values, Frame(table), list(values))
    calls.clear()
    return made
logging.basicConfig(filename=os.devnull)
"""


@pytest.fixture
def kernel(start_kernel, box):
    return start_kernel(sys.executable, PYTHONPATH=str(ROOT / "python"), REPROBOX_BINARY=box.binary)


def backdate(box):
    """Make the files look old, because a file written just before a cell runs counts as that cell's output."""
    for file in box.folder.iterdir():
        os.utime(file, (1e9, 1e9))


def test_no_user_defined_method_is_called(box, kernel):
    box.write("a.txt", "a")
    backdate(box)
    assert kernel.run(SUBCLASSES).error == ""
    assert kernel.run("a, b, c, d, e, f, g, h, i, j = load()").error == ""
    kernel.run("logging.warning('%s', Label())\n1 / 0")
    assert "Captured" in kernel.run("%reprobox -o bug.tgz --no-check").text
    assert kernel.run("calls").text == "[('object', '__str__'), ('object', '__repr__')]"
    assert "list of 900" in by_name(box.inspect()["stand_ins"])["a, b, c, d, e, f, g, h, i, j"]["summary"]


def test_a_mapped_file_is_not_read_and_a_wide_table_is_described_only_at_capture(box, kernel):
    np.lib.format.open_memmap(box.folder / "mapped.npy", "w+", "f4", (4_000_000, 16))
    pd.DataFrame(np.ones((30, 3000))).to_pickle(box.folder / "wide.pkl")
    backdate(box)
    kernel.run("import numpy as np, pandas as pd\nmapped = np.load('mapped.npy', mmap_mode='r')")
    resident = "open('/proc/self/smaps').read().partition('mapped.npy')[2].partition('Rss:')[2].split()[0]"
    assert kernel.run(f"print({resident})").stdout == "0\n"
    kernel.run("wide = pd.read_pickle('wide.pkl')")
    kernel.run("wide.to_numpy().reshape(7, -1)")
    assert "table of 30 rows and 3000 columns" in kernel.run("%reprobox -o bug.tgz --no-check").text
    assert not list(Path(box.env["REPROBOX_HOME"]).glob("journals/*/strings.txt"))


def test_a_table_is_described_as_it_was_read(box, kernel):
    pd.DataFrame({"x": np.where(np.arange(9000) == 4321, np.nan, 1.0), "y": "a"}).to_pickle(box.folder / "t.pkl")
    backdate(box)
    kernel.run("import pandas as pd\ntable = pd.read_pickle('t.pkl')\ncolumn = table.pop('x')\ndel table")
    kernel.run("column.astype(int)")
    assert "reproduced in a new process and an empty folder" in kernel.run("%reprobox").text


def test_children_write_to_stderr_as_without_reprobox(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    kernel.run("import os, subprocess, sys, time")
    redirect = "subprocess.run('echo first >&2; echo second > /dev/stderr; echo third >&2', shell=True); time.sleep(1)"
    assert kernel.run(redirect).stderr == "first\nsecond\nthird\n"
    flood = "subprocess.run('yes 12345678901234567890123456789 | head -n 200000 >&2', shell=True); time.sleep(3)"
    assert kernel.run(flood).stderr.count("\n") == 200_000
    assert kernel.run("os.wait()").error == "ChildProcessError"

    (journal,) = Path(box.env["REPROBOX_HOME"]).glob("journals/*")
    (journal / "stderr.log").unlink(missing_ok=True)
    (journal / "stderr.log").symlink_to("/dev/full")
    shown = kernel.run("subprocess.run('echo full >&2', shell=True, check=True); time.sleep(1)")
    assert (shown.error, shown.stderr) == ("", "full\n")


def on_terminal(box, command, typed=""):
    """Run a command whose output goes to a terminal, and return that output."""
    ours, theirs = pty.openpty()
    env = {**os.environ, **box.env}
    subprocess.run(command, input=typed.encode(), stdout=theirs, stderr=theirs, cwd=box.folder, env=env, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(1 << 16).decode()


def test_a_terminal_stays_a_terminal(box, newest_python):
    ask = "import os; os.system('test -t 2 && echo a TERMINAL >&2'.lower())"
    ipython = [newest_python, "-m", "IPython", "--simple-prompt", "--no-banner"]
    assert "a terminal" in on_terminal(box, ipython, f"%load_ext reprobox\n{ask}\n")
    box.write(
        "bug.py",
        "import os, sys\nprint('\\x1b[1mlast words', file=sys.stderr)\nraise ValueError(os.isatty(1), os.isatty(2))",
    )
    on_terminal(box, [box.binary, "capture", "-o", "bug.tgz", "--no-check", "--", sys.executable, "bug.py"])
    bundle = box.inspect()
    assert (bundle["failure"]["message"], log(bundle, "stderr.log")) == ("(True, True)", "last words\n")


def test_a_killed_capture_leaves_no_process_and_no_journal(box, tmp_path):
    word = f"left-{unique()}"
    box.write("slow.py", f"import subprocess\nsubprocess.run(['sh', '-c', 'touch started; sleep 60; : {word}'])")
    (tmp_path / "temp").mkdir()
    box.env["TMPDIR"] = str(tmp_path / "temp")
    with box.start("capture", "--", sys.executable, "slow.py", start_new_session=True) as process:
        until((box.folder / "started").exists, "the script has started")
        assert running(word)
        os.killpg(process.pid, signal.SIGKILL)
    until(lambda: not running(word) and not os.listdir(tmp_path / "temp"), "the process and the journal are gone", 10)


def test_a_successful_script_prints_only_its_own_output(box):
    box.write("ok.py", "password = 'Global9Walrus'\nprint('done')")
    assert box.run("capture", "--", sys.executable, "ok.py", status=1).stdout == "done\n"


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_forked_workers_can_still_use_cuda(box, start_kernel, environment):
    kernel = start_kernel(environment("torch", "numpy", "ipykernel"))
    kernel.run("import os, torch\nx = torch.ones(3)\ntorch.save(x, 'x.pt')\ny = torch.load('x.pt')\n1 / 0")
    assert "torch" in kernel.run("%reprobox --no-check").text
    is_spoiled = "os.waitpid(os.fork() or os._exit(torch._C._cuda_isInBadFork()), 0)[1] != 0"
    assert kernel.run(is_spoiled).text == "False"
    assert kernel.run(f"torch._C._cuda_getArchFlags()\n{is_spoiled}").text == "True"
