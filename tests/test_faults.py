"""Invalid bundles, bundles that a browser renamed or unpacked, and kills and full disks during a write."""

import functools
import gzip
import http.server
import json
import os
import resource
import shutil
import sys
import tarfile
import threading

import pytest

from support import ROOT, until

VECTORS = ROOT / "bundle" / "testdata" / "vectors"
REFUSALS = json.loads((VECTORS / "refusals.json").read_text())
HERE = ("--here", "--python", sys.executable)


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.fixture
def serve():
    """Returns a function that serves a folder on loopback, and returns its URL."""
    servers = []

    def start(folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        servers.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def temporary(box, tmp_path):
    (tmp_path / "temporary").mkdir()
    box.env["TMPDIR"] = str(tmp_path / "temporary")
    return tmp_path / "temporary"


@pytest.mark.parametrize("vector", sorted(VECTORS.glob("*.tar.gz")), ids=lambda path: path.name[:-7])
def test_a_bad_bundle_is_refused_within_resource_limits_and_leaves_no_files(box, serve, temporary, vector):
    def set_limits():
        limit(resource.RLIMIT_DATA, 400 << 20)()
        limit(resource.RLIMIT_CPU, 5)()

    kind = vector.name.partition(".")[0]
    commands = [
        ("inspect", vector),
        ("verify", vector),
        ("replay", vector),
        ("pull", f"{serve(VECTORS)}/{vector.name}"),
    ]
    for command, name in commands:
        done = box.run(
            command, name, status=1 if command == "verify" and kind != "newer-format" else 2, preexec_fn=set_limits
        )
        assert REFUSALS[kind] in (done.stdout + done.stderr).replace(vector.name, "")
    assert [*box.folder.iterdir(), *temporary.iterdir()] == []


def test_a_bundle_that_a_browser_renamed_or_unpacked_opens(box):
    digest, original = box.capture("1 / 0")["digest"], box.folder / "bug.tgz"
    shutil.copy(original, box.folder / "Büg.reprobox.tar (1).gz")
    (box.folder / "bug.tar").write_bytes(gzip.decompress(original.read_bytes()))
    (box.folder / "bug.tgz.gz").write_bytes(gzip.compress(original.read_bytes()))
    with tarfile.open(original) as archive:
        archive.extractall(box.folder / "Téléchargements" / "bug 2", filter="data")
    for name in ("Büg.reprobox.tar (1).gz", "bug.tar", "bug.tgz.gz", "Téléchargements", "Téléchargements/bug 2"):
        assert box.json("inspect", name)["digest"] == digest


@pytest.fixture(params=["capture", "record", "pull"])
def writing(request, box, serve, temporary, tmp_path):
    """A command that takes a while to overwrite an existing bug.tgz."""
    (box.folder / "noise.bin").write_bytes(b"\0" + os.urandom(40 << 20))
    box.capture("1 / 0", flags=["--include", "noise.bin", "--no-check"])
    shutil.copy(box.folder / "bug.tgz", tmp_path / "served.tgz")
    return {
        "capture": [
            "capture",
            "notebook.py",
            "--python",
            sys.executable,
            "--include",
            "noise.bin",
            "--no-check",
            "-o",
            "bug.tgz",
        ],
        "record": ["replay", "bug.tgz", *HERE, "--record"],
        "pull": ["pull", f"{serve(tmp_path)}/served.tgz", "-o", "bug.tgz"],
    }[request.param]


def test_a_kill_during_a_write_leaves_a_valid_bundle(box, writing):
    with box.start(*writing) as command:
        while command.poll() is None and not any(box.folder.glob(".reprobox-*")):
            pass
        command.kill()
    box.run("verify", "bug.tgz")
    box.run(*writing, status=int(writing[0] == "replay"))
    box.run("verify", "bug.tgz")


def test_a_full_disk_leaves_the_old_file(box, writing, temporary):
    before = (box.folder / "bug.tgz").read_bytes()
    # Each blob fits, and the whole file does not.
    stderr = box.run(*writing, status=2, preexec_fn=limit(resource.RLIMIT_FSIZE, len(before) - 100)).stderr
    assert "file too large" in stderr
    assert (box.folder / "bug.tgz").read_bytes() == before
    assert [*box.folder.glob(".reprobox-*"), *temporary.iterdir()] == []


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_an_interrupted_build_leaves_a_cache_that_works(box, index, environment, tmp_path, fault):
    box.capture("import toy", "toy.fit()", python=environment("toy==3.0.0", "unused", index=index))
    box.env["REPROBOX_CACHE"] = str(tmp_path / "own")
    if fault == "kill":
        index.fault = lambda path: "slow" if path.endswith(".whl") else None
        with box.start("replay", "bug.tgz", start_new_session=True) as replay:
            until(lambda: any((tmp_path / "own").glob("envs/*/pyvenv.cfg")), "the build has begun")
            os.killpg(replay.pid, 9)
    else:
        assert box.run("replay", "bug.tgz", status=2, preexec_fn=limit(resource.RLIMIT_FSIZE, 3500)).stdout == ""
    index.reset()
    box.replay("reproduced")


def test_concurrent_first_runs_create_one_key(box):
    assert len({run.communicate()[0] for run in [box.start("key") for _ in range(12)]}) == 1
