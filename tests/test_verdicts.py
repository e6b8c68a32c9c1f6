"""The evidence that `passed`, `reproduced` and `found` need, and the problems that are errors and not verdicts."""

import http.server
import os
import shutil
import subprocess
import sys
import threading

import pytest

from conftest import BINARY
from support import ROOT, by_name, free_port

LOOPBACK = (
    "import socket\nserver = socket.create_server(('127.0.0.1', 0))\n"
    "socket.create_connection((socket.gethostname(), server.getsockname()[1]))\n1 / 0"
)


@pytest.fixture
def toy_bug(box, index, environment):
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index), flags=["--no-check"])


def test_a_connection_that_the_sandbox_blocked_is_inconclusive(box):
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bundle = box.capture(f"import urllib.request\nurllib.request.urlopen('https://127.0.0.1:{server.server_port}')")
        assert "SSL" in bundle["failure"]["message"]
        assert "--allow-network" in box.replay_here("inconclusive")["hints"][0]
        box.replay_here("reproduced", "--allow-network")
        server.shutdown()
    box.replay_here("different", "--allow-network")


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_a_run_has_its_own_loopback_interface(box, mechanism):
    box.capture(LOOPBACK.replace("socket.gethostname()", "'localhost'"), flags=["--no-check"])
    result = box.replay_here(env={"REPROBOX_SANDBOX": mechanism})
    assert (result["isolation"]["mechanism"], "network" in result["isolation"]["isolated"]) == (mechanism, True)


def test_a_distributed_job_without_loopback_is_inconclusive(box):
    box.write("rank.py", "1 / 0\n")
    box.json("capture", "-o", "bug.tgz", "--", "sh", "-c", f"RANK=1 MASTER_PORT={free_port()} {sys.executable} rank.py")
    assert box.inspect()["failure"]["rank"] == 1
    # The limit is set only inside a user namespace that the test creates.
    script = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"'
    command = ["unshare", "-Ur", "sh", "-c", script, "sh", BINARY, "replay", "--here", "bug.tgz"]
    env = {**os.environ, **box.env, "REPROBOX_SANDBOX": "landlock"}
    done = subprocess.run(command, cwd=box.folder, env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, "no loopback" in " ".join(done.stdout.split())) == (125, True), done.stdout + done.stderr


def test_a_different_missing_module_is_a_different_failure(box, index, environment):
    index.add("legacy", "1.0", "def load():\n    import six")
    index.add("legacy", "2.0", "def load():\n    import distutils_of_old")
    box.capture("import legacy\nlegacy.load()", python=environment("legacy==2.0", index=index))
    assert "'six'" in box.replay("different", "--with", "legacy==1.0")["reason"]


def test_a_launchers_variable_is_recorded(box):
    bundle = box.capture("import os\nassert 8 % int(os.environ.get('WORLD_SIZE', 1)) == 0", env={"WORLD_SIZE": "3"})
    assert (bundle["format"], bundle["environment"]["WORLD_SIZE"]) == (2, "3")
    box.replay_here()


def test_a_bundle_that_passes_for_its_reporter_is_inconclusive(box):
    bundle = box.capture("import os\nassert 8 % int(os.environ.get('SHARDS', 1)) == 0", env={"SHARDS": "3"})
    assert (bundle["check"]["verdict"], bundle["unrecorded_variables"]) == ("passed", ["SHARDS"])
    result = box.replay_here("inconclusive")
    assert "the bundle's check" in result["reason"]
    assert "SHARDS" in result["notes"][0]
    box.replay_here("reproduced", "--env", "SHARDS=3")


@pytest.mark.parametrize("autoreload", [False, True])
def test_a_module_is_bundled_as_it_ran(box, start_kernel, autoreload):
    works, fails = "def mean(rows):\n    return 0\n", "def mean(rows):\n    return sum(rows) / len(rows)\n"
    module = box.write("stats.py", works if autoreload else fails)
    os.utime(module, (1, 1))
    kernel = start_kernel(sys.executable, PYTHONPATH=str(ROOT / "python"))
    kernel.run("%load_ext autoreload\n%autoreload 2" if autoreload else "pass")
    kernel.run("import stats")
    module.write_text(fails if autoreload else works)
    kernel.run("stats.mean([])")
    module.write_text(works)
    kernel.run("%reprobox -o bug.tgz")
    assert box.inspect()["check"]["verdict"] == "reproduced"


def test_the_reporters_locale_is_restored(box):
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    bundle = box.capture("open('out.txt', 'w').write('caf\\u00e9')", env=ascii_only)
    assert bundle["failure"]["type"] == "UnicodeEncodeError"
    box.replay_here(env={"LC_ALL": "C.UTF-8"})


def test_the_hash_seed_is_named_and_no_release_is_blamed(box, index, environment):
    for minor in range(12):
        index.add("same", f"1.{minor}")
    python = environment("same==1.11", index=index)
    box.write("notebook.py", "# %%\nimport same\nassert list({'age', 'income'})[0] == 'age'\n")
    command = ["capture", "notebook.py", "-o", "bug.tgz", "--python", python]
    assert any(box.start(*command).wait() == 0 for _ in range(40))
    result = box.json("bisect", "bug.tgz", status=1)
    assert result["outcome"] == "not-a-version-bug"
    assert f"fails with PYTHONHASHSEED={box.inspect()['hash_seed']}" in result["reason"]


def test_a_run_that_skips_the_failing_statement_is_inconclusive(box):
    box.capture(
        "import os\ndef check():\n    if os.path.exists(os.path.expanduser('~/' + 'on' * 2)):\n        1 / 0\ncheck()",
        env={"HOME": str(box.write("home/onon", "").parent)},
        flags=["--no-check"],
    )
    assert "line 4 of cell 1, which failed for the reporter, did not run" in box.replay_here("inconclusive")["reason"]


def test_a_file_that_is_read_and_then_overwritten_gets_synthetic_data(box):
    box.write("state.json", '{"epoch": 3}')
    os.utime(box.folder / "state.json", (1, 1))
    bundle = box.capture(
        "import json\nwith open('state.json') as f:\n    state = json.load(f)\n"
        "with open('state.json', 'w') as f:\n    f.write('[]')",
        "state['epoch'] + 'x'",
    )
    assert "state.json" in by_name(bundle["stand_ins"])
    assert bundle["check"]["verdict"] == "reproduced"


def test_verbose_shows_the_output_as_it_comes(box):
    box.capture(
        "import os, time\nprint('first \\x1b[2Jwords')\nwhile os.environ.get('WAIT'):\n    time.sleep(1)\n1 / 0"
    )
    with box.start("replay", "--here", "--verbose", "--env", "WAIT=1", "bug.tgz") as replay:
        assert "| first words\n" in iter(replay.stderr.readline, "")
        replay.terminate()


def test_uv_takes_nothing_but_the_index_from_the_current_folder(box, index, toy_bug):
    del box.env["UV_DEFAULT_INDEX"]
    box.write("uv.toml", f'override-dependencies = ["toy==3.1.0"]\n[[index]]\nurl = "{index.url}"\ndefault = true\n')
    box.write("overrides.txt", "toy==3.1.0\n")
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("UV_", "PIP_"))}
    done = subprocess.run(
        [BINARY, "replay", "bug.tgz", "--with", "toy==3.0.0"],
        cwd=box.folder,
        env={**bare, **box.env, "UV_OVERRIDE": "overrides.txt"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1, done.stdout + done.stderr


def test_installed_versions_are_checked_against_the_plan(box, toy_bug):
    overrides = box.write("overrides.txt", "toy==3.1.0\n")
    program = box.write("uv", f'#!/bin/sh\nUV_OVERRIDE={overrides} exec {shutil.which("uv")} "$@"\n')
    program.chmod(0o755)
    done = box.run("replay", "bug.tgz", "--with", "toy==2.10.1", env={"REPROBOX_UV": str(program)}, status=2)
    assert "uv chose toy 3.1.0" in done.stderr


@pytest.fixture
def own_cache(box, tmp_path):
    box.env["REPROBOX_CACHE"] = str(tmp_path / "cache")
    return tmp_path / "cache"


def test_a_full_disk_is_an_error(box, toy_bug, own_cache):
    script = (
        'mount -t tmpfs -o size=8m tmpfs "$REPROBOX_CACHE" &&\n'
        'head -c 7600000 /dev/zero > "$REPROBOX_CACHE/filler" || exit\n'
        '"$0" replay bug.tgz; echo "full: $?"; rm "$REPROBOX_CACHE/filler"; "$0" replay bug.tgz; echo "freed: $?"'
    )
    own_cache.mkdir()
    command = ["unshare", "-Urm", "sh", "-c", script, BINARY]
    done = subprocess.run(
        command, cwd=box.folder, env={**os.environ, **box.env}, capture_output=True, text=True, check=True
    )
    assert ("full: 2" in done.stdout, "is full" in done.stderr, "freed: 1" in done.stdout) == (True, True, True), done


@pytest.mark.parametrize("pattern", ["envs/**/toy/__pycache__/*.pyc", "runner/**/_runner.*.pyc"])
def test_truncated_bytecode_is_an_error_and_is_repaired(box, toy_bug, own_cache, pattern):
    for _ in range(2):
        box.replay("reproduced")
    (file,) = own_cache.glob(pattern)
    os.truncate(file, 40)
    assert "damaged" in box.run("replay", "bug.tgz", status=2).stderr
    box.replay("reproduced")


def test_deleting_the_cache_during_a_run_is_an_error(box, index, environment, own_cache):
    box.capture(
        "import os, time\nprint('started')\n"
        "while os.environ.get('WAIT') and os.path.exists(os.sys.executable):\n    time.sleep(0.05)",
        "import toy\ntoy.fit()",
        python=environment("toy==3.0.1", index=index),
    )
    with box.start("replay", "--verbose", "--env", "WAIT=1", "bug.tgz") as replay:
        assert "| started\n" in iter(replay.stderr.readline, "")
        # Rename first: the replay creates the folder again when its run ends, possibly before all files are deleted.
        shutil.rmtree(own_cache.rename(own_cache.with_name("bin")))
        assert (replay.wait(), "deleted" in replay.stderr.read()) == (2, True)
    box.replay("reproduced")


def test_a_failed_download_of_python_is_an_error(box, toy_bug):
    env = {"UV_PYTHON_INSTALL_MIRROR": f"http://127.0.0.1:{free_port()}", "UV_PYTHON_DOWNLOADS": "automatic"}
    assert "download of Python failed" in box.run("replay", "bug.tgz", "--python", "3.9.11", env=env, status=2).stderr
