"""Follow each guide as a reader would, with real packages, and compare the output with the page.

A code block with title="NAME" is saved as that file. In a console block, a line that starts with "$ " is run, and the
lines below it are what it must print. "..." matches any text.
"""

import doctest
import os
import re
import subprocess

import pytest

import find_python
from support import ROOT, need

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
CODE_BLOCK = re.compile(r'(?ms)^(`{3,})(\w+)(?: title="([^"]+)")?\n(.*?)^\1$')
# What depends on the reader's machine or on the date.
VARIABLE = re.compile(r"[\d.]+ kB|Python 3[\d.]+\d|\d+ package versions|GPU: .*|(bubblewrap|landlock).*")


def commands(block):
    """Return each command of a console block, with the output that the page shows."""
    return [part.partition("\n")[::2] for part in re.split(r"(?m)^\$ ", block)[1:]]


def console_commands(page):
    blocks = CODE_BLOCK.findall(page.read_text())
    return [command for _, language, _, block in blocks if language == "console" for command in commands(block)]


README = dict(console_commands(ROOT / "README.md"))


def assert_matches(shown, printed, command):
    shown, printed = (VARIABLE.sub("*", text).strip() for text in (shown, printed))
    matches = doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
    assert matches, f"$ {command}\n{printed}\n\nThe page shows:\n{shown}"


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_shows_real_output(page, box, tmp_path):
    python = need(find_python.find("3.11", "3.12", "3.13", "3.14"), "Python 3.14")
    (tmp_path / "python3").symlink_to(python)
    env = {**os.environ, **box.env, "PATH": f"{tmp_path}:{ROOT / 'bin'}:{os.environ['PATH']}"}
    shell_state = ""
    for _, language, title, block in CODE_BLOCK.findall(page.read_text()):
        if title:
            box.write(title, block)
        for command, shown in commands(block) if language == "console" else ():
            script = ["bash", "-c", shell_state + command]
            done = subprocess.run(script, cwd=box.folder, env=env, capture_output=True, text=True, check=False)
            if shown:
                # Progress goes to stderr, and the guides leave it out.
                assert_matches(shown, done.stdout or done.stderr, command)
            else:
                assert done.returncode == 0, done.stderr
            if command in README:
                assert_matches(README[command], done.stdout, command)
            if command.startswith("source "):
                shell_state = command + "\n"


def test_the_readme_examples_come_from_the_guides():
    assert len(README) >= 2
    assert set(README) <= {command for page in GUIDES for command, _ in console_commands(page)}
