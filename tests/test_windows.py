"""The Windows build under Wine, and its bundles on Linux. FREEZE=1 updates the saved bundles in tests/windows."""

import json
import os
import shutil

import pexpect
import pytest

import gpus
import wine
from index import Index
from support import ROOT, by_name, every_byte, uv

pytestmark = [pytest.mark.slow, pytest.mark.windows, pytest.mark.timeout(900)]

TABLE = "a,b\n1,2\n"
PATH_FORMS = r"""
# %%
import glob, os, pathlib, sqlite3

def header(path):
    with open(path) as table:
        return table.readline()

# %%
os.chdir(r"C:\work")
found = [
    header("C:/work/data/t.csv"),
    header("data\\t.csv"),
    header(os.path.join(r"C:\work\data", "t.csv")),
    header(r"c:\WORK\Data\T.CSV"),
    header(r"HOME\Documents\study\mine.csv"),
    header(os.getcwd() + chr(92) + "DATA".title() + chr(92) + "t.csv"),
    header(pathlib.Path(r"C:\sets\other.csv").parent / "other.csv"),
    *map(header, glob.glob("data\\*.CSV")),
    *map(header, pathlib.Path(r"data\train").glob("*.csv")),
    *(header(path.replace("\\train\\", "\\test\\")) for path in glob.glob(r"data\train\*")),
    header(os.path.expanduser(r"~\Documents\study\notes.csv")),
]
assert pathlib.Path("data" + chr(92) + "t.csv").stem == "t"
os.makedirs(r"C:\work\out\run", exist_ok=True)
sqlite3.connect(r"out\run\results.db").execute("create table if not exists t (a)")
assert os.listdir("out/run") == ["results.db"] and os.environ["LOCALAPPDATA"]

# %%
raise ValueError(f"read {len(found)} tables")
"""
SPAWN = """import multiprocessing

if __name__ == "__main__":
    multiprocessing.Process(target=lambda: None).start()
"""
WORKER = """import multiprocessing

STATE = []

def first(_):
    return STATE[0]

if __name__ == "__main__":
    STATE.append(1)
    with multiprocessing.Pool(1) as pool:
        pool.map(first, [0])
"""
ENCODING = """import gzip, pathlib

pathlib.Path("notes.txt").write_text("\\u201d", encoding="utf-8")
with gzip.open("notes.gz", "wt") as packed:
    packed.write("\\xe9")
assert gzip.open("notes.gz").read() == b"\\xe9"
open("notes.txt").read()
"""
IN_FOLDERS = {
    "src/train.py": "import sys\nsys.path.append('src' + chr(92) + 'lib')\nimport loader\n"
    "loader.load(open(sys.argv[1]).read().split()[-1])\n",
    "src/lib/loader.py": "def load(path):\n    return len(open(path).readline()) / 0\n",
    "conf/job.yaml": "table: C:\\sets\\other.csv\n",
    "../sets/other.csv": TABLE,
}
OVERFLOW = "import numpy as np\nassert (np.array([2_000_000_000]) * 2)[0] > 0\n"
COMMANDS = {
    "spawn": ({"job.py": SPAWN}, ["python", "job.py"], "PicklingError"),
    "worker": ({"job.py": WORKER}, ["python", "job.py"], "IndexError"),
    "encoding": ({"job.py": ENCODING}, ["python", "job.py"], "UnicodeDecodeError"),
    "folders": (IN_FOLDERS, ["python", r"src\train.py", r"conf\job.yaml"], "ZeroDivisionError"),
    "missing": ({"job.py": r"open(r'C:\work\data\gone.csv')"}, ["python", "job.py"], "FileNotFoundError"),
    "test": (
        {
            "tests/test_it.py": "def test_it():\n    assert open('tests\\\\t.csv').readline() == 1\n",
            "tests/t.csv": TABLE,
        },
        ["python", "-m", "pytest", r"tests\test_it.py"],
        "AssertionError",
    ),
}
FROZEN = ("paths", "spawn", "encoding", "folders", "overflow", "torch")


@pytest.fixture(scope="module", autouse=True)
def _machine():
    wine.install()


def copy_to_linux(box, name=None):
    """Copy the bundle from Wine's drive to the test's folder, and return its description."""
    shutil.copy(wine.DRIVE / "work/bug.tgz", box.folder)
    if name in FROZEN and os.environ.get("FREEZE"):
        shutil.copy(box.folder / "bug.tgz", ROOT / "tests/windows" / f"{name}.reprobox.tar.gz")
    bundle = box.inspect()
    assert bundle["fingerprint"]["os"]["family"] == "windows"
    assert b"\\users\\" not in every_byte(box.folder / "bug.tgz").lower()
    return bundle


def test_every_form_of_windows_path_works_on_linux(box):
    home = wine.run("python", "-c", "import os; print(os.path.expanduser('~'))", folder=wine.DRIVE).strip()
    mine = ".." + home[2:].replace("\\", "/") + "/Documents/study/mine.csv"
    tables = dict.fromkeys(["data/t.csv", "../sets/other.csv", mine, mine.replace("mine", "notes")], TABLE)
    tables.update(dict.fromkeys(["data/train/1.CSV", "data/test/1.CSV"], TABLE))
    wine.fresh_folder({"notebook.py": PATH_FORMS.replace("HOME", home), **tables})
    wine.run("reprobox", "capture", "notebook.py", "-o", "bug.tgz")
    copy_to_linux(box, "paths")
    result = box.replay("reproduced", "--installer", "uv")
    assert (result["match"], result["failure"]["message"]) == ("exact", "read 11 tables")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command(box, name):
    files, command, error = COMMANDS[name]
    wine.fresh_folder(files)
    wine.run("reprobox", "capture", "-o", "bug.tgz", "--", *command)
    assert copy_to_linux(box, name)["failure"]["type"] == error
    assert box.replay("reproduced", "--installer", "uv")["match"] == "exact"


def test_include_matches_file_names_case_insensitively(box):
    wine.fresh_folder({"job.py": "assert open('data/t.csv').read()[4] != '1'\n", "Data/T.csv": TABLE})
    wine.run("reprobox", "capture", "-o", "bug.tgz", "--include", r"Data\T.csv", "--", "python", "job.py")
    assert not {"stand_ins", "left_out"} & set(copy_to_linux(box))
    box.replay("reproduced", "--installer", "uv")


def test_a_windows_only_failure_is_inconclusive_on_linux(box):
    wine.fresh_folder({"job.py": OVERFLOW})
    wine.run("reprobox", "capture", "-o", "bug.tgz", "--", "python", "job.py")
    assert wine.run("reprobox", "replay", "bug.tgz", "--here", status=1).startswith("reproduced")
    copy_to_linux(box, "overflow")
    reason = box.replay("inconclusive", "--installer", "uv")["reason"]
    assert reason.startswith("The reporter's platform was Windows, but this run's is Linux.")


def test_torch_is_recorded_without_a_build_label(box):
    site = wine.DRIVE / "Python/Lib/site-packages"
    with Index() as index:
        gpus.publish_torch(index)
        uv("pip", "install", "--target", site, "--no-deps", "torch==2.11.0", "torchvision==0.26.0", env=index.env)
    try:
        wine.fresh_folder({"notebook.py": "# %%\nimport torch, torchvision\ntorch.fit()\n"})
        wine.run("reprobox", "capture", "notebook.py", "-o", "bug.tgz")
    finally:
        uv("pip", "uninstall", "--target", site, "torch", "torchvision")
    assert by_name(copy_to_linux(box, "torch")["packages"])["torch"]["version"] == "2.11.0"


def test_a_replay_on_windows_builds_its_environment_and_does_not_write_to_the_real_paths():
    code = "# %%\nimport iniconfig\nopen(r'C:\\work\\written.txt', 'w').close()\n1 / 0\n"
    folder = wine.fresh_folder({"notebook.py": code})
    output = wine.run("reprobox", "capture", "notebook.py", "-o", "bug.tgz")
    assert "ZeroDivisionError" in output, output
    (folder / "written.txt").unlink()
    packages = json.loads(wine.run("reprobox", "inspect", "bug.tgz", "--json"))["packages"]
    with Index() as index:
        index.add("iniconfig", by_name(packages)["iniconfig"]["version"])
        (folder / "uv.toml").write_text(f'index-url = "{index.url}"')
        result = json.loads(wine.run("reprobox", "replay", "bug.tgz", "--json", status=1))
    assert (list(result["packages"]), (folder / "written.txt").exists()) == (["iniconfig"], False)


def test_an_untrusted_bundle_is_refused_with_a_hint_to_use_a_container(box):
    box.capture("1 / 0")
    shutil.copy(box.folder / "bug.tgz", wine.fresh_folder({}))
    assert "--on docker://" in wine.run("reprobox", "replay", "bug.tgz", status=2)


@pytest.mark.parametrize(
    ("last", "kind"), [("table['a'].str.upper()", "exception"), ("import ctypes, os\nos.abort()", "death")]
)
def test_a_kernel(box, last, kind):
    cells = f"# %%\nimport pandas as pd\ntable = pd.read_csv('data\\\\t.csv')\n# %%\n{last}\n"
    driver = (ROOT / "tools/run_notebook.py").read_text()
    wine.fresh_folder({"notebook.py": cells, "data/t.csv": TABLE, "../sets/run_notebook.py": driver})
    card = wine.run("python", r"C:\sets\run_notebook.py", wine.PYTHON, r"C:\work\notebook.py", "-o", "bug.tgz")
    assert "bug.tgz" in card
    assert copy_to_linux(box)["failure"]["kind"] == kind
    box.replay("reproduced", "--installer", "uv")


def test_terminal_ipython_keeps_its_stderr(box):
    lines = [
        "import logging, sys; logging.basicConfig()",
        "%load_ext reprobox",
        "print('to' + 'stderr', file=sys.stderr); logging.error('to' + 'log')",
        "1 / 0",
        "%reprobox -o bug.tgz",
        "%unload_ext reprobox",
        "print('after' + 'wards', file=sys.stderr)",
    ]
    command = [wine.PYTHON, "-m", "IPython", "--simple-prompt", "--colors=nocolor"]
    options = {"cwd": wine.fresh_folder({}), "env": wine.variables(), "encoding": "utf-8", "dimensions": (50, 200)}
    with pexpect.spawn(wine.program(), command, timeout=120, **options) as shell:
        shown = ""
        for number, line in enumerate([*lines, "exit"], 1):
            shell.expect_exact(f"[{number}]:")
            shown += shell.before
            shell.send(line + "\r")
        shell.expect(pexpect.EOF)
    assert all(word in shown for word in ("tostderr", "tolog", "afterwards")), shown
    assert "Invalid" not in shown + shell.before
    assert copy_to_linux(box)["failure"]["type"] == "ZeroDivisionError"
    box.replay("reproduced", "--installer", "uv")
