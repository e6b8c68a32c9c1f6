"""The commands and links of the manual and of the help."""

import itertools
import json
import os
import re
import shlex
import subprocess

import nbformat
import pytest

from conftest import BINARY
from index import FAILS, WORKS, Index
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "examples" / "README.md", *ROOT.glob("docs/**/*.md")]
# Such commands need a machine, a service or a state that only the reader has, so only their flags are checked.
NOT_RUNNABLE = re.compile(
    r"://|REGISTRY|github:|--last|--ssh-key|--here|--good-env last|--image|tensorflow/|cudnn|"
    r"git:|colleague|\.venv|numpy|pandas|keras|--pdb|--shell"
)


def help_of(*command):
    return subprocess.check_output([BINARY, *command, "--help"], text=True)


def commands():
    return re.findall(r"(?m)^   ([a-z-]+)  ", help_of().partition("COMMANDS:")[2])


def examples(text):
    """Return the arguments of each reprobox command that stands on a line of its own, up to any pipe or redirection."""
    lines = re.findall(
        r"(?m)^ *(?:\$ |git bisect run |source <\()?(%?)reprobox( [^|&>)\n]*'[^'\n]*'| [^|&>)\n]*)", text
    )
    return [(["capture"] if magic else []) + shlex.split(line) for magic, line in lines]


def description_and_flags(command):
    """Split a command's help at the first heading after its description, such as OPTIONS: or COMMON OPTIONS:."""
    return re.split(r"(?m)^[A-Z ]+:$", help_of(command).partition("DESCRIPTION:")[2], maxsplit=1)


def documented(languages):
    """Return the example commands in the help, and in the manual's code blocks in these languages."""
    blocks = [block for page in PAGES for block in re.findall(rf"(?s)```(?:{languages})\n(.*?)```", page.read_text())]
    described = [description_and_flags(name)[0].partition("\n\n")[2] for name in commands()]
    return list({shlex.join(each): each for text in blocks + described for each in examples(text)}.values())


def test_every_command_has_an_example_in_its_help():
    assert len(commands()) >= 16
    for name in commands():
        assert name in [each[0] for each in examples(description_and_flags(name)[0])], name


def test_every_documented_flag_exists():
    known = {name: set(re.findall(r" (--?[a-z-]+)", description_and_flags(name)[1])) for name in commands()}
    for arguments in documented("sh|python|console"):
        own = itertools.takewhile(lambda argument: argument != "--", arguments)
        assert {each for each in own if each.startswith("-")} <= known[arguments[0]], arguments
    for page in PAGES:
        assert set(re.findall(r"`(--[a-z-]+)", page.read_text())) <= {"--help"}.union(*known.values()), page.name


def test_the_documented_commands_run(box, environment, tmp_path):
    with Index() as index:
        for version, code in {"2.11.1": WORKS, "2.12.0": WORKS, "2.13.0": FAILS, "2.15.0": WORKS}.items():
            index.add("tensorflow-cpu", version, files={"tensorflow.py": code})
        python = environment("tensorflow-cpu==2.13.0", index=index)
        box.env.update(index.env, REPROBOX_CACHE=str(tmp_path / "cache"))
        box.env["PATH"] = f"{python.rpartition('/')[0]}:{os.environ['PATH']}"
        code = "import tensorflow\nbatch = [1, 2]\ntensorflow.fit()"
        box.write("train.py", code)
        box.write("analysis.ipynb", json.dumps(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])))
        box.write("data/plots.csv", "a\n1\n")
        box.write("requirements.txt", "tensorflow-cpu==2.11.1\n")
        box.write("report.md", "```\nimport tensorflow_cpu\nresult = [1]\n```")
        box.write("reports/empty.md", "It is slow.")
        box.write("reporter.pub", box.run("key").stdout)
        box.run("capture", "analysis.ipynb", "-o", "bug.reprobox.tar.gz")
        # test_guides.py runs the console blocks.
        for arguments in documented("sh|python"):
            # A bundle made from a file has no last good environment to compare with.
            if not NOT_RUNNABLE.search(" ".join(arguments)) and arguments != ["diff", "bug.reprobox.tar.gz"]:
                magic = arguments[0] == "capture" and not {"analysis.ipynb", "--"} & set(arguments)
                fails = arguments[0] == "replay" and not {"--with", "--each"} & set(arguments)
                box.run(*arguments, *["analysis.ipynb"] * magic, status=int(fails))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_are_not_broken(page):
    for name, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if heading:
            words = re.sub("['\"]", "", target.read_text().lower())
            assert heading.replace("-", " ") in re.findall(r"(?m)^#+ (.*)", words), heading


def test_bash_completes_commands_and_flags():
    def offered(*words):
        script = f"source <(reprobox completion bash); COMP_WORDS=(reprobox {shlex.join(words)}); "
        script += f'COMP_CWORD={len(words)}; _reprobox; echo "${{COMPREPLY[@]}}"'
        return subprocess.check_output(["bash", "-c", f"PATH={ROOT}/bin:$PATH; {script}"], text=True).split()

    assert offered("bis") == ["bisect"]
    assert offered("bisect", "bug.tgz", "--goo") == ["--good", "--good-env"]


def test_the_list_of_thorough_tests_names_tests_that_exist():
    for file, name in re.findall(r"(?m)^(\S+\.py)::(\w+)", (ROOT / "tests" / "thorough.txt").read_text()):
        assert f"def {name}(" in (ROOT / "tests" / file).read_text(), name
