"""Listing and installing releases use the same indexes and credentials as the user's pip or uv."""

import os

import pytest

from index import FAILS, WORKS, Index
from support import every_byte


@pytest.fixture
def bug(box, index, environment, tmp_path, monkeypatch):
    """Returns a function that captures a failure of toy 3.0.1. It removes all index settings."""
    python = environment("toy==3.0.1", index=index)
    del box.env["UV_DEFAULT_INDEX"]
    for name in list(os.environ):
        if name.startswith(("UV_", "PIP_")):
            monkeypatch.delenv(name)
    box.env.update(XDG_CONFIG_HOME=str(tmp_path / "config"), PIP_CONFIG_FILE=os.devnull)
    return lambda: box.capture("import toy\ntoy.fit()", python=python, flags=["--no-check"])


@pytest.fixture
def private():
    """A second index. It is the only one that has the last good release of toy before 3.0.1."""
    with Index() as index:
        index.add("toy", "3.0.0.post1", WORKS)
        yield index


def boundary(box):
    result = box.json("bisect", "bug.tgz", "--package", "toy", "--good", "3.0.0.post1", "--bad", "3.0.1")
    return result["last_good"], result["first_bad"]


def test_pips_indexes_are_merged(box, bug, index, private):
    bug()
    box.env.update(PIP_INDEX_URL=index.url, PIP_EXTRA_INDEX_URL=private.url)
    assert boundary(box) == ("3.0.0.post1", "3.0.1")

    box.replay("inconclusive", "--with", "toy==3.0.0.post2")
    private.login = "me:expired"
    assert "401" in box.run("replay", "bug.tgz", "--with", "toy==3.0.0.post2", status=2).stderr


def test_uvs_indexes_are_merged_only_if_its_settings_say_so(box, bug, index, private):
    bug()
    box.env.update(UV_DEFAULT_INDEX=index.url, UV_INDEX=private.url)
    assert "toy==3.0.1 has no wheel" in box.replay("inconclusive")["reason"]
    box.write("pyproject.toml", '[tool.uv]\nindex-strategy = "unsafe-first-match"\n')
    assert boundary(box) == ("3.0.0.post1", "3.0.1")


def test_a_named_index_in_pyproject_gets_its_credentials(box, bug, private):
    private.add("toy", "3.0.1", FAILS)
    private.login = "me:right/horse"
    box.write("pyproject.toml", f'[[tool.uv.index]]\nname = "our-own"\nurl = "{private.url}"\ndefault = true\n')
    box.env.update(UV_INDEX_OUR_OWN_USERNAME="me", UV_INDEX_OUR_OWN_PASSWORD="right/horse")
    bug()
    assert b"horse" not in every_byte(box.folder / "bug.tgz")
    assert boundary(box) == ("3.0.0.post1", "3.0.1")

    box.env["UV_INDEX_OUR_OWN_PASSWORD"] = "wrong/horse"
    for command in (["bisect", "--package", "toy"], ["replay", "--with", "toy==2.8.0"]):
        done = box.run(*command, "bug.tgz", status=2)
        assert "401" in done.stderr
        assert "horse" not in done.stdout + done.stderr
