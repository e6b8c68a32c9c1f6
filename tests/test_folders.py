"""Code that changes its working directory: only the files that it actually read are described."""

import contextlib
import sqlite3
import sys

import pandas as pd
import pytest

from private_data import MARKER
from support import ROOT, every_byte


@pytest.fixture
def tables(box):
    """Files with the same names in two folders. The files in the starting folder have a private column."""
    (box.folder / "public").mkdir()
    for folder, column in ((box.folder, MARKER), (box.folder / "public", "width")):
        table = pd.DataFrame({"height": [1, 2], column: [3, 4]})
        table.to_csv(folder / "train.csv", index=False)
        table.to_parquet(folder / "train.parquet")
        with contextlib.closing(sqlite3.connect(folder / "train.db")) as database:
            table.to_sql("t", database)
    box.write("public/other.csv", f"{MARKER},b\n1,2\n")
    box.write("only_here.csv", f"{MARKER},b\n1,2\n")


def described(box, bundle):
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    return {each["name"] for each in bundle.get("stand_ins", ()) if each["kind"] == "file"} - {"public"}


# size() mimics a native reader: it needs the file, but Python does not see the file being opened.
START = "import contextlib, os\nfrom pathlib import Path\nsize = os.path.getsize\n"
INSIDE = """
@contextlib.contextmanager
def inside(to):
    back = os.getcwd()
    os.chdir(to)
    try:
        yield
    finally:
        os.chdir(back)
"""
CELLS = {
    "python": ["%cd public", "open('train.csv').read()", "1 / 0"],
    "one cell": ["os.chdir('public')\nsize(\n    'train.csv',  # (\n)\nos.chdir('..')\n1 / 0"],
    "constant": ["NAME = 'train.csv'\npath = Path(NAME)\nprint(path)", "%cd public", "size(path)", "%cd ..", "1 / 0"],
    "function": ["def load():\n    return size('train.csv')", "%cd public", "load()", "%cd ..", "1 / 0"],
    "with": [INSIDE, "with inside('public'):\n    size('train.csv')\n1 / 0"],
    "fails in with": [INSIDE, "with inside('public'):\n    size('train.csv') / 0"],
    "pattern": ["%cd public", "size('tr*.csv'.replace('*', 'ain'))", "1 / 0"],
    "missing there": ["%cd public", "assert not os.path.exists('only_here.csv') and size('train.csv')", "1 / 0"],
    "query": ["%cd public", 'size("select * from \'train.csv\'".split("\'")[1])', "1 / 0"],
}


@pytest.mark.parametrize("name", CELLS)
def test_a_path_is_relative_to_the_folder_it_was_used_in(box, tables, name):
    bundle = box.capture(START, *CELLS[name])
    assert (described(box, bundle), bundle["check"]["verdict"]) == ({"public/train.csv"}, "reproduced")


def test_a_file_read_before_chdir_is_from_the_starting_folder(box, tables):
    box.write("first.csv", "a,b\n1,2\n")
    box.write("public/first.csv", f"{MARKER},b\n1,2\n")
    bundle = box.capture(START, "size('first.csv')\n%cd public", "assert Path.cwd().name != 'public'")
    assert (described(box, bundle), bundle["check"]["verdict"]) == ({"first.csv"}, "reproduced")


SCRIPT = """
import argparse, os, sqlite3
import pyarrow.parquet as pq
parser = argparse.ArgumentParser()
parser.add_argument("--table-file", default="train.parquet")

def main():
    args = parser.parse_args()
    if os.path.isdir("public"):
        os.chdir("public")
    rows = [pq.read_table(args.table_file).num_rows for _ in sqlite3.connect("train.db").execute("select * from t")]
    raise LookupError(rows)

main()
"""


def test_a_script_with_native_readers_describes_only_what_it_read(box, tables):
    box.write("main.py", SCRIPT)
    bundle = box.json("capture", "-o", "bug.tgz", "--", sys.executable, "main.py")
    assert described(box, bundle) == {"public/train.parquet", "public/train.db"}
    assert bundle["check"]["verdict"] == "reproduced"


def test_a_kernel_and_a_script_that_it_starts_both_follow_chdir(box, tables, start_kernel):
    box.write("public/child.py", "import os\nos.path.getsize('train.parquet')")
    kernel = start_kernel(sys.executable, PYTHONPATH=str(ROOT / "python"), REPROBOX_BINARY=box.binary)
    for cell in (START, "%cd public", f"!{sys.executable} child.py", "size('train.csv')", "1 / 0"):
        kernel.run(cell)
    assert "reproduced in a new process and an empty folder" in kernel.run(f"%reprobox -o {box.folder}/bug.tgz").text
    assert described(box, box.inspect()) == {"public/train.csv", "public/train.parquet"}


def test_the_advice_names_the_file_and_not_its_folder(box):
    box.write("public/code.txt", "open sesame\n")
    bundle = box.capture("%cd public", "assert open('code.txt').read()[3] != 'n'")
    assert bundle["check"]["needs"] == ["public/code.txt"]


def test_a_config_and_a_script_in_the_starting_folder_are_not_included(box):
    for name in ("run.yaml", "step.py"):
        box.write(name, f"{MARKER}: 1")
        box.write(f"public/{name}", "rate: 1")
    bundle = box.capture("%cd public", "open('run.yaml').read()\n%run step.py", "1 / 0")
    assert (described(box, bundle), bundle["check"]["verdict"]) == (set(), "reproduced")


@pytest.mark.parametrize("folder", [".cache", "Downloads", ".local/share"])
def test_a_shared_folder_that_the_code_only_names_is_not_described(box, tmp_path, folder):
    home = tmp_path / "home"
    (home / folder).mkdir(parents=True)
    (home / folder / "other.csv").write_text("payroll,bonus\n" + "1,2\n" * 30)
    bundle = box.capture(f"def unused():\n    return '~/{folder}/'", "1 / 0", env={"HOME": str(home)})
    assert (bundle.get("stand_ins"), b"payroll" in every_byte(box.folder / "bug.tgz")) == (None, False)
