"""`pytest --reprobox` bundles errors at collection too."""

import pytest

from support import run_pytest

BROKEN = "import json\njson.no_such_name\n"
CASES = {
    "conftest": ("conftest.py", BROKEN, "AttributeError", []),
    "conftest of a named folder": ("suite/deep/conftest.py", "def (:\n", "SyntaxError", ["-q", "suite/deep"]),
    "nested conftest": ("suite/deep/conftest.py", BROKEN, "AttributeError", []),
    "import": ("suite/test_c.py", "from json import no_such_name\n", "ImportError", ["--no-summary"]),
    "syntax": ("suite/test_c.py", "def (:\n", "SyntaxError", []),
}


@pytest.mark.parametrize("requirement", ["pytest", "pytest==7.4.4"])
@pytest.mark.parametrize("case", CASES)
def test_an_error_at_collection_is_bundled(box, environment, case, requirement):
    file, code, error, arguments = CASES[case]
    box.write("test_a.py", "def test_a(): pass\n")
    box.write("suite/deep/test_b.py", "def test_b(): pass\n")
    box.write(file, code)
    done = run_pytest(box, environment(requirement), *arguments)
    assert done.returncode in (2, 4), done.stdout + done.stderr
    (written,) = (box.folder / "out").iterdir()
    assert written.name in done.stdout
    bundle = box.json("inspect", written)
    assert (bundle["failure"]["type"], bundle["check"]["verdict"]) == (error, "reproduced"), bundle["check"]


def test_an_error_outside_collection_gets_a_hint(box, environment):
    box.write("conftest.py", "def pytest_sessionstart():\n    1 / 0\n")
    assert "reprobox capture -- pytest" in run_pytest(box, environment("pytest")).stdout
