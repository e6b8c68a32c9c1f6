"""The data in messages, logs, names and prompts is masked by default, and the bundle still replays."""

import os
import subprocess

import pytest

from support import by_name, log, outgoing, run_pytest

PEOPLE = """name,email,salary,born,ssn,lat,note
Marisol Quenneville,marisol.quenneville@example.com,987654,1931-07-23,900-55-4321,52.918273,diagnosed with zorbitis
李 娜,na@example.com,50311,1961-02-11,900-11-1001,51.001,flu
Mark Brown,mb@example.com,50622,1962-03-12,900-12-1002,51.002,cancer
"""
VALUES = ["marisol", "quenneville", "987654", "1931-07-23", "55-4321", "52.918", "diagnosed", "zorbitis", "李", "娜"]
VALUES += ["mark brown", "cancer", "50311", "1961-02-11"]


def leaked(text):
    return [value for value in VALUES if value in text.lower()]


@pytest.fixture(autouse=True)
def people(box):
    box.write("people.csv", PEOPLE)


QUOTING = {
    "message": ("float(rows[0]['email'])", "could not convert string to float: 'zqtexta'"),
    "table": ("raise ValueError(pd.read_csv('people.csv').to_string())", "9999-99-99  999-99-9999"),
    "parsed": ("df = pd.read_csv('people.csv', dtype='string')\ndf.loc[:, 'born'] = pd.to_datetime(df.born)", "dtype"),
}


@pytest.mark.parametrize("way", QUOTING)
def test_a_message_and_a_log_are_masked_and_still_match(box, way):
    last, kept = QUOTING[way]
    start = "import csv, logging, pandas as pd\nrows = list(csv.DictReader(open('people.csv', encoding='utf-8')))"
    bundle = box.capture(start, "logging.warning('prompt: %s', rows[0]['note'])", last)
    assert bundle["check"]["verdict"] == "reproduced"
    assert kept in bundle["failure"]["message"]
    assert "WARNING:root:prompt: zqtext" in log(bundle, "stderr.log")
    assert leaked(outgoing(box)) == []
    assert box.replay_here()["match"] == "exact"


def test_a_row_that_only_native_code_read_is_masked(box, environment):
    python = environment("duckdb")
    query = "duckdb.sql(\"select * from read_csv('people.csv', types={'ssn': 'INT'})\").fetchall()"
    bundle = box.capture("import duckdb", query, python=python)
    assert bundle["check"]["verdict"] == "reproduced"
    assert 'Error when converting column "ssn"' in bundle["failure"]["message"]
    assert leaked(outgoing(box)) == []
    box.replay_here(python=python)


def test_without_a_check_the_librarys_message_and_array_sizes_are_kept(box):
    code = "import numpy as np\nn = len(open('people.csv').read())\nnp.ones((n, 3)) @ np.ones((n + 1, 2))"
    masked = box.capture(code, flags=["--no-check"])
    assert masked["failure"] == box.capture(code, flags=["--no-check", "--no-mask-data"])["failure"]
    assert "notes" not in masked


def test_a_check_that_can_read_the_real_data_does_not_unmask_it(box):
    where = str(box.folder / "people.csv").encode().hex()
    code = f"int(open(bytes.fromhex({where!r}).decode()).readlines()[1])"
    bundle = box.capture(code, flags=["--check"], env={"REPROBOX_SANDBOX": "none"})
    assert "ValueError" in bundle["check"]["reason"]
    assert leaked(outgoing(box)) == []


@pytest.mark.parametrize(("more", "message"), [("", "0.25"), ("\ndef never():\n    np.fromfile(x)", "zqnuma")])
def test_numbers_are_kept_only_if_the_code_cannot_have_read_data(box, more, message):
    bundle = box.capture(
        f"import numpy as np\nx = np.ones(4){more}", "raise ValueError(x[0] / 4)", flags=["--no-check"]
    )
    assert bundle["failure"]["message"] == message


def test_the_user_can_opt_out_and_is_told(box):
    code = "int(open('people.csv', encoding='utf-8').readlines()[1])"
    (note,) = box.capture(code, flags=["--no-mask-data", "--no-check"])["notes"]
    assert (note["kind"], "marisol" in leaked(outgoing(box))) == ("quotes-data", True)
    box.capture(code, flags=["--mask-data", "--no-check"])
    assert leaked(outgoing(box)) == []
    assert (
        "cannot be used together" in box.run("capture", "notebook.py", "--mask-data", "--no-mask-data", status=2).stderr
    )


def test_a_masked_key_does_not_match_a_key_that_is_written_in_the_code(box):
    code = "key = open('people.csv', encoding='utf-8').readlines()[1].split()[0]\n{}['other' if 'zq' in key else key]"
    bundle = box.capture(code)
    assert (bundle["failure"]["message"], bundle["check"]["verdict"]) == ("'zqtexta'", "different")
    box.replay_here("different")


def test_the_card_is_small_and_has_no_row(box, start_kernel, environment):
    kernel = start_kernel(environment("ipykernel"))
    kernel.run("import logging\nlogging.basicConfig(filename='run.log', level=logging.INFO)")
    kernel.run("for row in open('people.csv', encoding='utf-8').readlines() * 1000:\n    logging.info(row.strip())")
    kernel.run("1 / 0")
    for flags in ("", "--no-mask-data"):
        card = kernel.run(f"%reprobox --no-check {flags}")
        assert "logging.log" in card.text
        assert len(card.html + card.text) < 8000
        assert leaked(card.html + card.text) == []


def test_the_names_that_a_listing_found_are_masked(box):
    for name in ("visit_Marisol_1931-07-23.csv", "visit_Quenneville_1961-02-11.csv"):
        box.write(name, "1,2\n")
    read = "names = sorted(glob.glob('visit_*.csv'))\n"
    read += "days = [(open(n).read(), date.fromisoformat(n[-14:-4])) for n in names]"
    bundle = box.capture("import glob\nfrom datetime import date", read, "raise ValueError(days[1], names[1])")
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(outgoing(box)) == []
    assert box.replay_here()["match"] == "exact"
    advice = next(each["real"] for each in bundle["stand_ins"] if each["kind"] == "file")
    assert len(box.json("capture", "notebook.py", "--no-check", *advice)["files"]) == 2


def test_only_the_files_that_a_pattern_picks_are_described(box):
    box.write("data/sales-Marisol-2014.csv", "a,b\n1,2\n")
    box.write("data/other.csv", "zorbitis,b,c\n1,2,3\n")
    bundle = box.capture("import glob\n(name,) = glob.glob('data/sales-*-2014.csv')\n1 / (not open(name).read())")
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(outgoing(box)) == []


def test_a_name_that_the_code_computes_stays(box):
    box.write("niart.csv", "1,2\n")
    bundle = box.capture("def read():\n    1 / (not open('train'[::-1] + '.csv').read())\nread()")
    assert (bundle["check"]["verdict"], list(by_name(bundle["stand_ins"]))) == ("reproduced", ["niart.csv"])


PROMPTS = "system: You are a nurse for {ward}\nfew_shot:\n  - user: I am Marisol, SSN 900-55-4321, diagnosed\nlr: 0.5\n"
READ = "import yaml\nprompts = yaml.safe_load(open('prompts.yaml'))\nassert prompts['lr'] == 0.5"


def notes(bundle):
    return {note["kind"]: note["text"] for note in bundle["notes"]}


def test_prompts_are_masked_and_literal_data_is_named(box):
    box.write("prompts.yaml", PROMPTS)
    literal = "print('this line is only for the user')\npatient = {'name': 'Pat Sample'}"
    bundle = box.capture(READ, literal, "prompts['system'].format()")
    assert (bundle["failure"]["message"], bundle["check"]["verdict"]) == ("'ward'", "reproduced")
    assert leaked(outgoing(box)) == []
    assert "prompts.yaml" in notes(bundle)["masked-data"]
    assert notes(bundle)["literal-data"].endswith(" in cell 2 (patient), and are in the bundle unchanged.")


@pytest.mark.parametrize("flags", [[], ["--include", "prompts.yaml", "--no-check"]], ids=["needed", "included"])
def test_prompts_that_are_included_are_named(box, flags):
    box.write("prompts.yaml", PROMPTS)
    bundle = box.capture(READ, "assert prompts['system'][10] != 'n'", flags=flags)
    assert notes(bundle) == {"literal-data": notes(bundle)["literal-data"]}
    assert "prompts.yaml" in notes(bundle)["literal-data"]
    box.replay_here()


def test_prompts_are_not_included_if_masking_them_only_causes_a_different_failure(box):
    box.write("prompts.yaml", PROMPTS)
    check = box.capture(READ, "assert prompts['system'][10] == 'n'", "1 / 0")["check"]
    assert (check["verdict"], check["real"]) == ("different", ["--include", "prompts.yaml"])
    assert leaked(outgoing(box)) == []


def test_a_folder_of_records_is_not_treated_as_configuration(box):
    for name in ("Marisol", "Quenneville"):
        box.write(f"staff/{name}.yaml", "dx: cancer\npay: 987654\n")
    box.capture("import glob, yaml\nfor name in glob.glob('staff/*.yaml'):\n    yaml.safe_load(open(name))['age']")
    assert leaked(outgoing(box)) == []


def test_the_header_of_a_saved_pivot_is_data(box):
    box.write("wide.csv", "day,Black,Field,Marisol,Quenneville,Young\n" + "1,2,3,4,5,6\n" * 3)
    bundle = box.capture("import pandas as pd\ndf = pd.read_csv('wide.csv')", "raise ValueError(list(df.columns))")
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(outgoing(box)) == []
    assert "Field" not in bundle["failure"]["message"]


def test_the_check_compares_as_a_maintainer_will(box):
    box.write("pay.json", '{"Marisol": 987654}')
    bundle = box.capture("import json\npay = json.load(open('pay.json'))", "(lambda total=0: total)(**pay)")
    assert bundle["check"]["verdict"] == "reproduced"
    box.replay_here()


TESTS = """import csv, os, pytest
ROWS = list(csv.DictReader(open('people.csv', encoding='utf-8')))
@pytest.mark.parametrize('email', [row['email'] for row in ROWS])
def test_id(email):
    if 'FIXED' not in os.environ:
        raise ValueError('cannot fit')
"""


def test_a_test_that_is_named_after_data_is_masked_and_replays(box, environment):
    python = environment("pytest")
    box.write("test_p.py", TESTS)
    run_pytest(box, python)
    (written,) = (box.folder / "out").iterdir()
    assert written.name == "test_p-test_id-zqtexta.reprobox.tar.gz"
    assert leaked(outgoing(box, written)) == []
    box.replay_here(python=python, bundle=written)
    box.replay_here("passed", "--env", "FIXED=1", python=python, bundle=written)
    whole = box.json("capture", "-o", "bug.tgz", "--python", python, "--", "python", "-m", "pytest")
    assert (whole["failure"]["test"], whole["format"]) == ("test_p.py::test_id[zqtexta]", 3)
    assert whole["check"]["verdict"] == "reproduced"


def test_pytest_takes_the_options_of_capture(box, environment):
    python = environment("pytest")
    box.write("test_p.py", TESTS.replace("    if ", "    print('as printed')\n    if "))
    box.write("conftest.py", "def pytest_addoption(parser):\n    parser.addoption('--image')")
    flags = ["--no-mask-data", "--include", "people.csv", "--reprobox-no-check", "--outputs", "--image", "ours"]
    done = run_pytest(box, python, *flags)
    (written,) = (box.folder / "out").iterdir()
    bundle = box.json("inspect", written)
    assert "check" not in bundle, done.stdout
    assert "people.csv" in [file["path"] for file in bundle["files"]]
    assert log(bundle, "outputs.log") == "as printed\n"
    assert bundle["source"]["name"].startswith("pytest --image ours test_p.py::test_id[")


def test_pytest_writes_one_bundle_for_each_distinct_failure(box, environment):
    box.write(
        "test_x.py",
        "import json, pytest\n"
        "@pytest.mark.parametrize('i', range(200))\ndef test_many(i):\n    json.loads('[' + ' ' * i + 'x')\n"
        "def test_like():\n    json.loads('x')\n"
        "def test_unlike():\n    json.loads('1 x')\n"
        "def test_one():\n    assert 1 == 2\n"
        "def test_other():\n    assert 1 == 3\n",
    )
    done = run_pytest(box, environment("pytest"), "--tb=no", "--reprobox-no-check")
    names = sorted(path.name.split("-")[1].partition(".")[0] for path in (box.folder / "out").iterdir())
    assert names == ["test_many", "test_one", "test_other", "test_unlike"]
    assert "same failure is in 200 more: 199 cases of test_x.py::test_many, test_x.py::test_like\n" in done.stdout


def test_a_capture_block_masks_data_by_default(box, environment):
    python = environment()
    script = "import reprobox\nwith reprobox.capture('bug.tgz', check=False{}):\n"
    script += "    int(open('people.csv').read().split()[1][:7])"
    for argument, found in (("", []), (", mask_data=False", ["marisol"])):
        box.write("block.py", script.format(argument))
        subprocess.run([python, "block.py"], cwd=box.folder, env={**os.environ, **box.env}, check=False)
        assert leaked(outgoing(box)) == found
