"""Colab's and Kaggle's own modules, and failures that need the kernel."""

from pathlib import Path

import pytest

from index import wheel
from private_data import MARKER
from support import by_name, every_byte

# A mock of Colab's package, which a replay cannot use: it owns google/__init__.py, and needs a front end.
COLAB = {
    "google/__init__.py": "__path__ = __import__('pkgutil').extend_path(__path__, __name__)",
    "google/colab/__init__.py": "import os\nos.environ['FRONT_END']",
    "google/colab/drive.py": "def mount(path): assert 'drive' in path, 'no such mount'",
    "google/colab/userdata.py": "def get(name): return 'from the front end'",
    "google/colab/sheets.py": "",
    "google/colab/files.py": (
        f"def upload():\n    data = b'who,age\\n' + b'{MARKER},30\\n' * 25\n"
        "    with open('people.csv', 'ab') as file: file.write(data)\n    return {'people.csv': data}"
    ),
}


@pytest.fixture(scope="module")
def hosted_python(environment, toy_index, tmp_path_factory):
    name, data = wheel("google-colab", "1.0.0", COLAB)
    file = tmp_path_factory.mktemp("colab") / name
    file.write_bytes(data)
    python = environment(str(file), "toy==3.0.0", index=toy_index)
    site = next(Path(python).parent.parent.glob("lib/*/site-packages"))
    (site / "kaggle_secrets.py").write_text("class UserSecretsClient:\n    def get_secret(self, name): return 'real'")
    return python


@pytest.fixture
def capture(box, index, hosted_python):
    return lambda *cells: box.capture(*cells, python=hosted_python, env={"FRONT_END": "1", "PYTHONPATH": ":/nowhere"})


def test_a_bundle_replays_and_exports_without_the_platform(box, capture, environment, index):
    box.write("drive/MyDrive/project/scores.csv", "score,n\n" + "1.5,2\n" * 30)
    box.write(f"drive/MyDrive/{MARKER}/diary.csv", "day,mood\n" + "1,2\n" * 30)
    captured = capture(
        "%tensorflow_version 2.x\nfrom google.colab import drive, files, userdata\ndrive.mount('drive')",
        "import kaggle_secrets as k\nassert userdata.get('A') and k.UserSecretsClient().get_secret('B')",
        "(people,) = files.upload().values()\nscores = open('drive/MyDrive/' + 'project/scores.csv').readlines()",
        "import sys, toy\nif 'google.colab' in sys.modules and people.count(b',') + len(scores) == 57: toy.fit()",
    )
    assert captured["hosted"] == {"modules": ["google.colab", "kaggle_secrets"], "uploads": [["people.csv"]]}
    assert [each["name"] for each in captured["stand_ins"]] == ["drive/MyDrive/project/scores.csv", "people.csv"]
    assert (captured["check"]["verdict"], captured["check"].get("obstacles")) == ("reproduced", None)
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    result = box.replay("reproduced")
    assert (result["packages"], result.get("notes")) == ({"toy": "3.0.0"}, None)
    assert box.run_export(environment("toy==3.0.0", index=index)) == "ValueError"
    assert "google-colab" not in box.run("export", "bug.tgz", "--format", "requirements").stdout


def test_a_secrets_placeholder_counts_as_synthetic_data(box, capture):
    captured = capture("from google.colab import userdata\nraise ValueError(userdata.get('BATCH').split()[-1])")
    assert "does not know the values" in captured["notes"][0]["text"]
    result = box.replay("different")
    assert (result["stand_ins"], "--env BATCH=VALUE" in result["hints"][0]) == (["the secret BATCH"], True)
    assert "stand_ins" not in box.replay("reproduced", "--env", "BATCH=end")


def test_a_folder_above_the_drive_is_not_described(box, capture, environment, index):
    content = box.folder.parent / "content"
    box.write("../content/drive/MyDrive/scores.csv", "score,n\n" + "1.5,2\n" * 30)
    box.write("../content/drive/MyDrive/taxes/pay.csv", f"{MARKER},sum\n" + "1,2\n" * 30)
    captured = capture(
        f"import os\nfrom google.colab import files\nos.chdir('{content}')\n(people,) = files.upload().values()",
        f"import toy\nif people and len(open('{content}/drive/MyDrive/scores.csv').readlines()) == 31: toy.fit()",
    )
    assert captured["check"]["verdict"] == "reproduced"
    assert MARKER.encode() not in every_byte(box.folder / "bug.tgz")
    assert box.run_export(environment("toy==3.0.0", index=index)) == "ValueError"


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("from google.colab import drive\ndrive.mount('elsewhere')", "inside a Colab or Kaggle module"),
        (
            "from google.colab import sheets\n1 / 0",
            "needs a part of google.colab that works only on the hosted platform",
        ),
    ],
)
def test_code_that_works_only_on_the_platform_is_inconclusive(box, capture, cell, reason):
    capture(cell)
    assert reason in box.replay("inconclusive")["reason"]


EXTENSION = """
def load_ipython_extension(shell):
    shell.register_magic_function(lambda line: shell.user_ns.update(divisor=int(line)), magic_name="set_divisor")
"""


@pytest.mark.parametrize(
    ("cells", "needs_kernel"),
    [
        (["%load_ext divisors", "%set_divisor zero"], True),
        (["%load_ext divisors", "%set_divisor 0", "1 / divisor"], True),
        (["%load_ext divisors", "1 / 0"], False),
    ],
    ids=["in-a-magic", "after-a-magic", "beside-a-magic"],
)
def test_ipython_is_required_only_if_the_failure_needs_it(box, kernel_python, start_kernel, cells, needs_kernel):
    box.write("divisors.py", EXTENSION)
    kernel = start_kernel(kernel_python)
    failure = [kernel.run(cell) for cell in cells][-1].error
    assert "reproduced in a new process and an empty folder" in kernel.run("%reprobox -o bug.tgz").text
    bundle = box.inspect()
    assert bundle.get("kernel", False) == needs_kernel
    assert ("use" in by_name(bundle["packages"])["ipython"]) == needs_kernel
    assert box.run_export(kernel_python) == failure
