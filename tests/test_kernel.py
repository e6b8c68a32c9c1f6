"""The magics, in real kernels of the oldest and the newest IPython."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from conftest import validate
from support import by_name, every_byte, log, uv

SESSION = [
    "runs = []\n%env TF_STEP=2",
    "runs.append('twice')",
    "runs.append('twice')",
    "runs.append('half')\n{}[0]\nruns.append('never')",
    "%%time\nimport os\nruns.append(os.environ['TF_STEP'])",
    "name = 'note'\n!echo shell > {name}.txt\nlines = !cat {name}.txt",
    "%%writefile made.py\nword = 'made'",
    "import asyncio, made\nawait asyncio.sleep(0)\nruns += [made.word, lines[0]]",
    "6 * 7",
    "%%capture printed\nprint(_, end='')",
    "display(runs)\n%time runs.append(printed.stdout)\n%config Completer.use_jedi = False",
    "%nonsense",
    "raise ValueError(runs)",
]
RUNS = "['twice', 'twice', 'half', '2', 'made', 'shell', '42']"


def test_a_session_replays_as_it_was_executed(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    for cell in [*SESSION, "after = 1", "%typo"]:
        kernel.run(cell)
    for line in next(Path(box.env["REPROBOX_HOME"]).glob("journals/*/journal.jsonl")).read_text().splitlines():
        validate("journal-event", json.loads(line))
    shown = kernel.run("%reprobox -o bug.tgz")
    assert "Captured ValueError in cell 14" in shown.text, shown.stderr
    bundle = box.inspect()
    assert bundle["failure"]["message"] == RUNS
    assert [cell["source"] for cell in bundle["cells"]] == ["%load_ext reprobox", *SESSION]
    assert [cell["prompt"] for cell in bundle["cells"]] == list(range(1, 15))
    assert [cell["number"] for cell in bundle["cells"] if cell["outcome"] == "failed"] == [5, 13, 14]
    assert "TF_STEP" not in bundle["environment"]
    assert "use" not in by_name(bundle["packages"])["ipykernel"]
    result = box.replay("reproduced", "--python", kernel_python)
    assert result["failure"]["message"] == RUNS
    assert not result.get("packages", {}).keys() & {"ipython", "ipykernel", "pyzmq"}


def test_files_are_translated_as_ipython_translates_them(box):
    assert box.capture(*(cell for cell in SESSION if "{}[0]" not in cell))["failure"]["message"] == RUNS.replace(
        "'half', ", ""
    )


@pytest.mark.parametrize(
    "cell",
    [
        "%%reprobox -o bug.tgz\n\nimport asyncio\nawait asyncio.sleep(0)\n1 / 0",
        "%%reprobox -o bug.tgz\n%%time\nx = 1\n\nx / 0",
        "%%reprobox -o bug.tgz\nx = 1\n%time x / 0",
        "%%reprobox -o bug.tgz\nx = (\n  1 +",
        "%%reprobox -o bug.tgz\nimport asyncio\nasyncio.run(asyncio.sleep(0))",
    ],
)
def test_the_cell_magic(box, start_kernel, kernel_python, cell):
    kernel = start_kernel(kernel_python)
    assert kernel.run("%%reprobox -o bug.tgz\n1 + 1").text == "2"
    assert not (box.folder / "bug.tgz").exists()
    shown = kernel.run(cell)
    failure = box.inspect()["failure"]
    assert shown.error.replace("_IncompleteInput", "Syntax") == failure["type"]
    # IPython has its own error message for an incomplete statement.
    assert box.replay_here(python=kernel_python)["match"] == "exact" or failure["type"] == "SyntaxError"


def test_a_failure_hidden_by_the_capture_magic_is_bundled(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    kernel.run("%%capture\nx = 1\nx / 0")
    kernel.run("%reprobox -o bug.tgz")
    assert box.replay_here(python=kernel_python)["failure"]["frames"][0]["line"] == 2


def test_a_failure_under_the_time_magic_is_bundled_if_the_extension_is_loaded_later(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python, load=False)
    kernel.run("%%time\nx = 1\nx / 0")
    kernel.run("%load_ext reprobox\n%reprobox -o bug.tgz")
    assert box.replay_here(python=kernel_python)["match"] == "exact"


def test_interrupted_cells_and_installs_are_recorded_but_not_run(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    running = kernel.start("import time\nopen('started', 'w').close()\ntime.sleep(600)")
    while not (box.folder / "started").exists():
        time.sleep(0.02)
    kernel.interrupt()
    assert kernel.finish(running).error == "KeyboardInterrupt"
    kernel.run("%pip --version\n!pip --version; touch installed")
    kernel.run("import os\nraise ValueError('installed' in os.listdir())")
    kernel.run("%reprobox -o bug.tgz")
    result = box.replay_here(python=newest_python)
    assert result["failure"]["message"] == "False"
    assert len([note for note in result["notes"] if "was not run" in note]) == 2


def test_a_cell_run_in_a_subshell_does_not_displace_the_running_cell(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python)
    wait = "open('started', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.02)"
    kernel.run("import os, time")
    kernel.run_in_subshell("divisor = 0")
    running = kernel.start(f"{wait}\n1 / divisor")
    while not (box.folder / "started").exists():
        time.sleep(0.02)
    assert kernel.run_in_subshell("divisor + 2").text == "2"
    (box.folder / "go").touch()
    assert kernel.finish(running).error == "ZeroDivisionError"
    kernel.run("%reprobox -o bug.tgz --no-check")
    assert [cell["source"][:7] for cell in box.inspect()["cells"]][-3:] == ["import ", "divisor", "open('s"]
    assert box.inspect()["failure"]["frames"][0]["code"] == "1 / divisor"


def test_output_shows_once_in_its_own_cell_and_stderr_is_kept(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    kernel.run("%reload_ext reprobox")
    kernel.run("import os, sys, subprocess, time\nrow = 'PRIV' + 'ATE'")
    for n in range(30):
        assert kernel.run(f"os.write(2, b'native {n}\\n'); time.sleep(0.05)").stderr == f"native {n}\n"
    assert kernel.run("os.write(2, b'slow\\n'); time.sleep(0.3)").stderr == "slow\n"
    assert kernel.run("print(row); print('python', file=sys.stderr); row").stdout == "PRIVATE\n"
    kernel.run("1 / 0")
    kernel.run("%reprobox -o bug.tgz")
    bundle = box.inspect()
    assert log(bundle, "stderr.log") == "python\n"
    assert log(bundle, "native-stderr.log").endswith("native 29\nslow\n")
    assert b"PRIVATE" not in every_byte(box.folder / "bug.tgz")
    kernel.run("%reprobox -o bug.tgz --outputs")
    assert log(box.inspect(), "outputs.log").count("PRIVATE") == 2
    assert kernel.run("subprocess.run('echo child > /dev/stderr', shell=True);").stderr == "child\n"


def test_the_card_links_to_the_bundle_and_escapes_html(box, start_kernel, newest_python):
    kernel = start_kernel(newest_python, JPY_SESSION_NAME=str(box.folder / "My analysis.ipynb"))
    kernel.run("raise ValueError('<script>alert(1)</script>')")
    html = kernel.run("%reprobox").html
    assert "<script>" not in html
    assert "&lt;script&gt;" in html
    assert re.findall(r'href="([^"]+)"', html) == ["./My-analysis.reprobox.tar.gz"]
    kernel.run("%mkdir deep\n%cd deep")
    assert re.findall(r'href="([^"]+)"', kernel.run("%reprobox").html) == ["./deep/My-analysis.reprobox.tar.gz"]


@pytest.mark.parametrize("typed_too_early", [False, True])
def test_the_extension_can_be_loaded_after_the_failure(box, start_kernel, kernel_python, typed_too_early):
    kernel = start_kernel(kernel_python, load=False)
    for cell in [
        "rows = [[1], [2]]\ndef pick(i):\n    return rows[i]",
        "rows.append([3]); undefined",
        "pick(len(rows))",
    ]:
        kernel.run(cell)
    if typed_too_early:
        kernel.run("%reprobox")
    shown = kernel.run("%load_ext reprobox\n%reprobox -o bug.tgz")
    assert "loaded late" in shown.text, shown.stderr
    bundle = box.inspect()
    assert [frame["cell"] for frame in bundle["failure"]["frames"]] == [3, 1]
    assert by_name(bundle["variables"])["rows"]["shape"] == [3]
    assert box.replay_here(python=kernel_python)["match"] == "exact"


def test_the_magic_works_in_terminal_ipython(box, kernel_python):
    typed = "%load_ext reprobox\nx = 0\n1 / x\n%reprobox -o bug.tgz\n"
    command = [kernel_python, "-m", "IPython", "--simple-prompt", "--no-banner"]
    done = subprocess.run(command, input=typed, cwd=box.folder, env=box.env, capture_output=True, text=True, check=True)
    assert "Captured ZeroDivisionError in cell 3" in done.stdout, done.stderr
    assert box.replay_here(python=kernel_python)["failure"]["frames"][0]["code"] == "1 / x"
    assert box.inspect()["failure"]["frames"][0]["cell"] == 3


@pytest.mark.parametrize("late", [False, True])
def test_a_package_replaced_after_its_import(box, start_kernel, index, tmp_path, late):
    env = tmp_path / "env"
    uv("venv", "--python", sys.executable, env)
    uv("pip", "install", "--python", env, "ipykernel")
    uv("pip", "install", "--python", env, "toy==3.0.0", "gap==1.0", env=index.env)
    box.run("install-extension", "--python", env)
    kernel = start_kernel(str(env / "bin" / "python"), load=not late)
    kernel.run("import toy")
    kernel.run(f"!uv pip install --python {env} toy==3.1.0 gap==1.4\nimport gap")
    kernel.run("toy.fit()")
    kernel.run("%load_ext reprobox\n%reprobox -o bug.tgz")
    bundle = box.inspect()
    toy, gap = by_name(bundle["packages"])["toy"], by_name(bundle["packages"])["gap"]
    assert (toy["version"], toy["installed"]) == ("3.0.0", "3.1.0")
    assert (gap["version"], gap.get("installed")) == ("1.4", None)
    assert [diagnosis["id"] for diagnosis in bundle["diagnosis"]] == ["stale-import"]
    box.replay("reproduced")
