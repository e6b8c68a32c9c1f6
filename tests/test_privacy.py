"""What is kept out of a bundle, how capture reports that, and which hints it gives."""

import base64
import json
import sqlite3
import sys

import pytest

from support import by_name, entries, every_byte, manifests, outgoing
from test_masking import noise

FIRST, LAST = ["Zelda", "Quentin", "Marisol", "Thaddeus", "Ingrid"], ["Vandersloot", "Okonkwo", "Przybylski"]
PEOPLE = [f"{first} {last}" for first in FIRST for last in LAST] * 2
MAILS = [f"{name.lower().replace(' ', '.')}{i}@corp.example" for i, name in enumerate(PEOPLE)]
STAFF = "".join(f"{name},{mail},Clerk,{50000 + i}\n" for i, (name, mail) in enumerate(zip(PEOPLE, MAILS)))


def leaked(box, words=(*FIRST, *LAST)):
    content = outgoing(box).lower()
    return [word for word in words if word.lower()[:7] in content]


def card(box, *cells, flags=(), python=sys.executable):
    box.write("notebook.py", "".join(f"# %%\n{cell}\n" for cell in cells))
    return box.run("capture", "notebook.py", "-o", "bug.tgz", "--python", python, *flags).stdout


def test_the_keys_of_a_json_table_are_data(box):
    table = {"name": dict(zip(MAILS, PEOPLE)), "pay": dict.fromkeys(MAILS, 1), "age": dict.fromkeys(MAILS, 2)}
    box.write("staff.json", json.dumps(table))
    bundle = box.capture("import pandas as pd\ndf = pd.read_json('staff.json')", "assert len(df['pay'].dropna()) != 30")
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(box) == []


@pytest.mark.parametrize("read", ["header=None, names=['n', 'e', 'role', 'pay']", ""], ids=["header=None", "default"])
def test_a_first_row_is_not_a_header_just_because_the_code_contains_one_of_its_values(box, read):
    box.write("staff.csv", "Ingrid Vandersloot-Okonkwo,zelda@corp.example,CEO,187342\n" + STAFF)
    bundle = box.capture(f"import pandas as pd\ndf = pd.read_csv('staff.csv', {read})\nboss = 'CEO'", "df['bonus']")
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(box, [*FIRST, *LAST, "187342"]) == []


def test_a_real_header_is_kept_and_named(box):
    box.write("staff.csv", "full_name,mail,grade,pay,age\n" + STAFF.replace("\n", ",33\n"))
    output = card(box, "import pandas as pd\ndf = pd.read_csv('staff.csv')", "df['bonus']")
    assert "full_name, mail, grade, pay, age" in output
    assert leaked(box) == []


def test_names_in_a_title_row_or_matrix_labels_are_not_kept_as_a_header(box):
    box.write("titled.csv", "Patient,Zelda Vandersloot\nage,v\n" + "1,2\n" * 30)
    box.write("near.csv", f",{','.join(LAST)}\n" + "".join(f"{name},1,2,3\n" for name in LAST))
    read = "a = pd.read_csv('titled.csv', skiprows=1)\nb = pd.read_csv('near.csv', index_col=0)"
    box.capture("import pandas as pd", read, "1 / 0", flags=["--no-check"])
    assert leaked(box) == []


QUOTING = {
    "beyond-the-sample": ("df = pd.read_csv('big.csv', dtype=str)", "df.amount.astype(float)"),
    "shortened": ("df = pd.read_csv('notes.csv')\nlogging.warning('bad rows: %s', df.head(3))", "df['zz']"),
    "derived": (
        "df = pd.read_csv('staff.csv', names=['n', 'email', 'r', 'p'])\nq = pd.get_dummies(df.email.str.upper())",
        "df.email.str.split('@').str[0].astype(float)",
    ),
}


@pytest.mark.parametrize("way", QUOTING)
def test_quoted_data_is_masked_whatever_was_sampled(box, way):
    rows = 40_000 if way == "beyond-the-sample" else 0
    amounts = ("Zelda Vandersloot" if i == 5001 else i for i in range(rows))
    box.write("big.csv", "note,amount\n" + "".join(f"{'x' * 900},{amount}\n" for amount in amounts))
    notes = (
        f"{i},{'Patient admitted with a long story:'[: 15 + i * 9]} {name}, who had chest pain for a week"
        for i, name in enumerate(PEOPLE)
    )
    box.write("notes.csv", "id,note\n" + "\n".join(note.replace(", who", " who") for note in notes))
    box.write("staff.csv", STAFF)
    cells = ["import logging, pandas as pd", *QUOTING[way]]
    assert [note["kind"] for note in box.capture(*cells, flags=["--no-check"])["notes"]] == ["masked-data"]
    assert leaked(box, [*FIRST, *LAST, "Vander", "Okonk"]) == []


def test_masking_data_does_not_change_modules(box):
    box.write("ids.csv", "7654321\n")
    box.write("helper.py", "LIMIT = 7654321\n")
    box.capture("import helper\nopen('ids.csv').read()\n1 / 0", flags=["--no-check"])
    assert b"LIMIT = 7654321" in every_byte(box.folder / "bug.tgz")


def test_passwords_are_masked_everywhere(box):
    code = """
import os
PASSWORD: str = "Annot9Walrus"
pwd = "Pwd9Walrus"
DB_PASS = "Dbpass9Walrus"
password = "correct horse battery staple"
odbc = "SERVER=127.0.0.1;UID=svc;PWD=Odbc9Walrus;"
x = os.getenv("DB_PASSWORD", "Default9Walrus")
options = dict(auth=("svc", "Auth9Walrus"))
sql = "CREATE USER svc WITH PASSWORD 'Sql9Walrus'"
url = "mysql+pymysql://svc:Sl9/Walrus88@127.0.0.1/x"
raise ValueError(password, options, url)"""
    assert box.capture(code)["check"]["verdict"] == "reproduced"
    assert leaked(box, ["walrus", "horse"]) == []
    box.write("t.py", "import sys\nraise ValueError(sys.argv[2])")
    box.run("capture", "-o", "bug.tgz", "--", "python", "t.py", "--password", "sunflower")
    assert leaked(box, ["sunflower"]) == []
    assert box.replay_here()["match"] == "exact"


@pytest.mark.parametrize("form", ["token = {}", 'f"{{int("{}")}}"'])
def test_a_token_outside_a_plain_string_is_masked(box, newest_python, form):
    token = noise("bare", 34)
    bundle = box.capture(form.format("hf_" + token), python=newest_python)
    assert bundle["check"]["verdict"] == "reproduced"
    assert leaked(box, [token]) == []


def test_hashes_keys_and_routes_are_not_masked(box):
    code = """
import hashlib
cache_key = "9f86d081884c7d659a2feaa0c55ad015"
assert hashlib.sha256(b"test").hexdigest().startswith(cache_key)
routes = ["/home/index.html", "/Users/list"]
assert routes[0].endswith(".html") and len({"spark": 1, "user": 2}) == 2
1 / 0"""
    bundle = box.capture(code, env={"USER": "spark"})
    assert (bundle["cells"][0]["source"], bundle["check"]["verdict"]) == (code.strip(), "reproduced")


def test_no_bundle_is_written_if_a_secret_cannot_be_masked(box):
    token = "ghp_" + noise("binary", 36)
    with sqlite3.connect(box.folder / "shop.db") as database:
        database.execute(f"create table settings as select ' {token} ' as value")
    database.close()
    box.write("bug.py", "1 / 0")
    output = box.run("capture", "bug.py", "-o", "bug.tgz", "--include", "shop.db", status=2).stderr
    assert "could not be masked in shop.db" in output
    assert token not in output
    assert not (box.folder / "bug.tgz").exists()


def test_inspect_shows_every_string(box):
    box.write("staff.csv", "full_name,mail,grade,pay,age\n" + STAFF.replace("\n", ",33\n"))
    box.write("helper.py", "WORD = 'inside a module'")
    box.write("small.txt", "inside an included file")
    noisy = "import sys, helper\nfor i in range(50): print(f'line {i}', 'y' * 200, file=sys.stderr)"
    bundle = box.capture(
        noisy, "import pandas as pd\ndf = pd.read_csv('staff.csv')\ndf['x']", flags=["--include", "small.txt"]
    )
    shown = box.run("inspect", "bug.tgz").stdout

    def strings(value):
        items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return value.splitlines() if isinstance(value, str) else [each for item in items for each in strings(item)]

    files = entries(box.folder / "bug.tgz")
    config = json.loads(files["blobs/" + manifests(files)[0]["config"]["digest"].replace(":", "/")])
    del config["created"]
    inside = strings([config, bundle["cells"], bundle["logs"], "inside a module", "inside an included file"])
    assert len(inside) > 300
    assert [text for text in inside if text.strip() not in shown] == []


def test_the_advice_names_a_variable_and_ships_no_password(box, environment):
    box.write(".env", "PGURL=x\n")
    box.write("creds.yaml", "pw: Yamlpw9Walrus\n")
    cells = [
        "import os, dotenv\ndotenv.load_dotenv()",
        "creds = dict([open('creds.yaml').read().split()])\nos.environ['PGURL']",
        "1 / 0",
    ]
    output = card(box, *cells, python=environment("python-dotenv"))
    assert "the environment variable PGURL" in output
    assert "--keep" not in output + json.dumps(box.inspect())
    assert "--include" not in output
    assert "To reproduce the failure" not in output
    assert leaked(box, ["walrus"]) == []


def test_no_hint_suggests_including_a_file_that_contains_a_secret(box):
    box.write("settings.json", json.dumps({"mode": "zebra", "password": "Json9Walrus"}))
    output = card(box, "import json\nsettings = json.load(open('settings.json'))", "assert settings['mode'][1] != 'e'")
    assert "contains a secret" in output
    assert "--include" not in output
    assert "--keep" not in output


def test_poor_synthetic_data_is_not_reported_as_a_need_for_real_values(box):
    box.write("packed.txt", base64.b64encode(b"four").decode())
    box.write("bug.py", "import base64\nassert base64.b64decode(open('packed.txt').read())[0] == 102\n1 / 0")
    bundle = box.json("capture", "bug.py")
    assert "needs" not in bundle["check"]
    assert bundle["check"]["real"] == ["--include", "packed.txt"]
    assert "synthetic data for packed.txt is not close enough to" in bundle["check"]["reason"]
    assert by_name(bundle["stand_ins"])["packed.txt"]["kind"] == "file"
