"""Files that the code refers to but did not open, and the data files of local packages."""

import json
import math
import shlex
import shutil
import sys

import nbformat
import pytest

from index import wheel
from private_data import MARKER
from reprobox._watching import _failure
from support import ROOT, every_byte, uv

PRELUDE = """
import argparse, collections, dataclasses, os, pathlib
from pathlib import Path
def load(*args, **options): raise TypeError
class Settings:
    folder = Path("in")
    def __init__(self): self.name = "a.bin"
folder, year, settings = "in", 7, Settings()
args = argparse.Namespace(source=Path("in/a.bin"), other="in/b7.bin")
config = {"data": {"train": "in/a.bin", "test": "in/b7.bin"}}
pair = collections.namedtuple("Pair", "train test")("in/a.bin", "in/b7.bin")
"""
STATEMENTS = {
    "load('in/a.bin', 'in/gone.bin', 'in')": "a",
    "x = load(\n    1,\n    path=args.source,\n)": "a",
    "load(config['data']['train'])": "a",
    "load(config.get('data').get('test'))": "b7",
    "load(**config['data'])": "a b7",
    "load(pair.train)": "a",
    "load(pair[-1])": "b7",
    "load(settings.folder / settings.name)": "a",
    "load(os.path.join(folder, f'b{year}.bin'))": "b7",
    "load(folder + '/b%d.bin' % year, '{}/a.bin'.format(folder))": "a b7",
    "load(str(args.source.parent.joinpath('b7').with_suffix('.bin')))": "b7",
    "load(os.environ['SOURCE'])": "a",
    "[load(each) for each in pair]": "a b7",
    "with load(args.source):\n    load(args.other)": "a",
    "def read(path):\n    load(path)\nread(min(pair))": "a b7",
    "os.chdir('in')\nload('a.bin')": "a",
    "path = 'in/a.bin'\npath = load()": "",
}


def files_named_by(code):
    sources = _failure.Sources()
    sources.add("<cell>", 1, code)
    with pytest.raises(TypeError) as raised:
        exec(compile(code, "<cell>", "exec"), {})
    return _failure.raised(raised.value, sources, ())["named_files"]


@pytest.fixture
def inputs(box, monkeypatch):
    for name in ("a", "b7"):
        box.write(f"in/{name}.bin", MARKER)
    monkeypatch.chdir(box.folder)
    monkeypatch.setenv("SOURCE", "in/a.bin")
    return box.folder / "in"


@pytest.mark.parametrize("statement", STATEMENTS)
def test_the_files_that_the_failing_statement_refers_to_are_found(inputs, statement):
    expected = [str(inputs / f"{name}.bin") for name in STATEMENTS[statement].split()]
    assert sorted(files_named_by(PRELUDE + statement)) == expected


def test_finding_those_files_runs_no_user_code(inputs):
    code = """
def ran(*args): open("ran", "w").close(); return "in/a.bin"
class Odd(dict):
    path = property(ran)
    __fspath__ = __getitem__ = __getattr__ = __str__ = __format__ = __truediv__ = __radd__ = __iter__ = get = ran
odd = Odd()
None() + print(odd, odd.path, odd.other, odd["k"], odd.get("k"), f"{odd}", str(odd), odd / "a", "" + odd, ran())
"""
    assert files_named_by(code.replace("None()", "len(1)")) == []
    assert not (inputs.parent / "ran").exists()


def test_the_card_names_an_unopened_file_and_its_command_works(box, inputs):
    box.write("in/rows.csv", "a,b\n1,2\n")
    box.write("reader.py", "def read(folder, kind):\n    return open(folder / f'{kind}.bin', old=True)")
    box.write("main.py", "import pathlib, reader\nreader.read(pathlib.Path('in'), 'a')")
    output = box.run("capture", "-o", "bug.tgz", "--", sys.executable, "main.py").stdout
    bundle = box.inspect()
    assert (bundle["left_out"], bundle["check"]["verdict"]) == (["in/a.bin"], "reproduced")
    box.run(*shlex.split(output.partition("run reprobox ")[2].partition("\n")[0]))
    assert "left_out" not in box.inspect()
    assert MARKER.encode() in every_byte(box.folder / "bug.tgz")


def test_the_advice_works_for_a_file_in_the_home_folder(box, tmp_path):
    box.write("../home/far/x.f32", MARKER)
    box.write("notebook.py", "# %%\nimport os\nopen(os.environ['HOME'] + '/far/x.f32', old=True)\n")
    box.env["HOME"] = str(tmp_path / "home")
    output = box.run("capture", "notebook.py", "-o", "bug.tgz", "--python", sys.executable, "--no-check").stdout
    box.run(*shlex.split(output.partition("run reprobox ")[2].partition("\n")[0]))
    assert MARKER.encode() in every_byte(box.folder / "bug.tgz")


def test_an_unopened_file_is_found_if_the_extension_is_loaded_after_the_failure(box, inputs, start_kernel):
    kernel = start_kernel(sys.executable, load=False, PYTHONPATH=str(ROOT / "python"), REPROBOX_BINARY=box.binary)
    for cell in ("path = 'in/' + 'b7.bin'", "open(path, old=True)", "%load_ext reprobox"):
        kernel.run(cell)
    assert "--include in/b7.bin" in kernel.run("%reprobox -o bug.tgz").text


def test_an_unopened_table_of_a_child_process_gets_synthetic_data(box):
    box.write("scores_2021.csv", f"who,score\n{MARKER},1\n{MARKER}2,2\n")
    box.write("child.py", "year = 2021\nopen('scores_%d.csv' % year, old=True)")
    bundle = box.capture("import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'], check=True)")
    assert [each["name"] for each in bundle["stand_ins"] if each["kind"] == "file"] == ["scores_2021.csv"]
    assert "left_out" not in bundle


def test_a_file_is_not_requested_if_synthetic_data_replaces_the_statement_that_reads_it(box, inputs):
    box.write("notebook.py", "# %%\nsize = [len(open('in/a.bin').read())]\n# %%\nsize[1]\n")
    assert "--include" not in box.run("capture", "notebook.py", "--python", sys.executable).stdout


def roles(bundle):
    return {file["path"]: file["role"] for file in bundle["files"] if "role" in file}


def test_a_packages_text_resources_are_included_and_its_data_is_not(box):
    texts = {
        "VERSION": "1.2\n",
        "examples/one/a.txt": "x\n",
        "schema.json": json.dumps({"properties": {name: {"type": "string"} for name in "abcdef"}}),
        "auth/page.html": "<p>Hello, {name}</p>\npassword = hunter2hunter2\n",
        "later.sql": "select 1",
    }
    rows = "".join(f"{MARKER}{i},{i}\n" for i in range(9))
    data = {
        "examples/.notes": MARKER,
        "examples/api_token.txt": MARKER,
        "examples/secrets/a.txt": MARKER,
        "examples/people.txt": rows,
        "examples/people.json": json.dumps({"all": [{"who": f"{MARKER}{i}"} for i in range(9)]}),
        "examples/large.txt": MARKER * 20_000,
        "table.csv": f"{MARKER}\n",
        "tests/case.txt": MARKER,
        "unused.txt": MARKER,
        **{f"corpus/{i}.txt": MARKER for i in range(21)},
    }
    for name, text in {**texts, **data, "auth/__init__.py": "", "steps/first.py": ""}.items():
        box.write(f"kit/{name}", text)
    (box.folder / "kit/spool").mkdir()
    box.write(
        "kit/__init__.py",
        """import importlib.resources, json, os, pathlib, pkgutil
from . import auth
here = pathlib.Path(__file__).parent
assert pkgutil.get_data(__name__, "VERS" + "ION") == b"1.2\\n"
assert "f" in json.loads(importlib.resources.files(__name__).joinpath("schema.json").read_text())["properties"]
assert (here / "auth" / "page.html").read_text().startswith("<p>Hello")
assert (here / "examples" / "one") in list((here / "examples").iterdir())
assert [len(os.listdir(here / each)) for each in ("corpus", "spool", "steps")] == [21, 0, 1]
assert (here / "table.csv").read_text() and (here / "tests" / "case.txt").read_text()
def query():
    return (here / "later.sql").read_text()
""",
    )
    bundle = box.capture("import kit", "1 / 0")
    assert bundle["check"]["verdict"] == "reproduced", bundle["check"]
    assert roles(bundle) == {f"kit/{name}": "resource" for name in texts}
    inside = every_byte(box.folder / "bug.tgz")
    assert MARKER.encode() not in inside
    assert b"hunter2" not in inside
    assert box.run_export(sys.executable) == "ZeroDivisionError"


def test_the_card_shows_how_to_include_a_package_file_that_was_left_out(box):
    (box.write("kit/__init__.py", "assert open(__path__[0] + '/glyphs.ttf').read()").parent / "glyphs.ttf").write_bytes(
        b"\0\1"
    )
    box.write("notebook.py", "# %%\nimport kit\n1 / 0\n")
    assert "--include kit/glyphs.ttf" in box.run("capture", "notebook.py", "--python", sys.executable).stdout


def test_an_editable_installs_metadata_is_used_unless_a_release_replaces_it(box, index, tmp_path):
    box.write("../project/src/mine/__init__.py", "")
    box.write("../project/src/mine/plugin.py", "def hook():\n    raise LookupError")
    box.write(
        "../project/pyproject.toml",
        f"[project]\nname = 'mine'\nversion = '0.1'\ndescription = 'Mine'\nauthors = [{{name = '{MARKER}'}}]\n"
        "[project.entry-points.'mine.hooks']\nfirst = 'mine.plugin:hook'",
    )
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "-e", tmp_path / "project")
    cell = """import importlib.metadata as m, mine
found = m.distribution('mine')
[each.load()() for each in found.entry_points.select(group='mine.hooks') if found.metadata['Summary'] == 'Mine']"""
    bundle = box.capture(cell, python=tmp_path / "env")
    assert list(roles(bundle).values()) == ["metadata"] * 2
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    shutil.rmtree(tmp_path / "project")
    box.replay("reproduced")
    name, data = wheel("mine", "0.2", {"mine/__init__.py": ""})
    (box.folder / name).write_bytes(data)
    box.replay("passed", "--with", name)


def test_a_notebook_with_nan_and_infinity_in_its_json_can_be_captured(box):
    source = 'raise ValueError("NaN \\" -Infinity \\\\", "Infinity")'
    output = nbformat.v4.new_output("display_data", {"application/json": {"loss": [math.nan, math.inf, -math.inf]}})
    cells = [nbformat.v4.new_code_cell(each, outputs=[output], metadata={"best": math.nan}) for each in ("1", source)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells), box.folder / "nan.ipynb")
    bundle = box.json("capture", "nan.ipynb", "--python", sys.executable, "--no-check")
    assert bundle["cells"][-1]["source"] == source
