"""Cells run in a `__main__` module that libraries can locate, as they can a script's."""

import pytest


@pytest.mark.parametrize("packages", [("flask",), ("flask==2.2.2", "werkzeug==2.2.2")], ids=["newest", "2.2"])
def test_flask_finds_the_folder_of_the_cells(box, environment, packages):
    python = environment(*packages, versions=["3.10"])
    cells = ["import os, flask\napp = flask.Flask(__name__)", "assert app.root_path == os.getcwd()", "{}['missing']"]
    assert box.capture(*cells, python=python, flags=["--no-check"])["failure"]["type"] == "KeyError"
    box.replay_here(python=python)
