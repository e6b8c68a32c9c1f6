"""A real podman container with its default privileges, as a maintainer's machine and as the target of --on."""

import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

import images
from conftest import BINARY
from machines import program
from support import ROOT, need, running, unique, until
from test_sandbox import check_guards

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the engine runs Linux")

# These settings work on a machine that is itself a container, without systemd.
SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "host"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
"""
IMAGE = "localhost/python"
PYTHON = ("--python", "python3")


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    """Yields the environment variables for a podman that has only IMAGE, and stores its data in a temporary folder."""
    need(os.getuid() == 0, "root access")
    program("runc")
    folder = tmp_path_factory.mktemp("podman")
    (folder / "containers.conf").write_text(SETTINGS)
    storage = f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/storage"\nrunroot = "/run/{folder.name}-{unique()}"\n'
    (folder / "storage.conf").write_text(storage)
    env = {"CONTAINERS_CONF": str(folder / "containers.conf"), "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf")}
    files = gzip.decompress(images.python_layer(programs=("/usr/bin/bwrap", "/usr/bin/true", shutil.which("uv"))))
    podman(env, "import", "--change", "ENV PATH=/usr/local/bin:/usr/bin:/bin", "-", IMAGE, input=files)
    yield env
    podman(env, "rm", "--all", "--force")
    shutil.rmtree(podman(env, "info", "--format", "{{.Store.RunRoot}}").strip())
    shutil.rmtree(folder)


def podman(env, *args, status=0, **options):
    command = [program("podman"), *map(str, args)]
    done = subprocess.run(command, env={**os.environ, **env}, capture_output=True, check=False, **options)
    assert done.returncode == status, done.stdout.decode() + done.stderr.decode()
    return done.stdout.decode() or done.stderr.decode()


def inside(engine, *command, flags=(), **options):
    """Run a command in a container that has reprobox, uv and the guard tests."""
    files = {"bin/reprobox": BINARY, "bin/uv": shutil.which("uv"), "guards.py": ROOT / "tests/guards.py"}
    mounts = [f"--volume={path}:/usr/local/{name}:ro" for name, path in files.items()]
    return podman(engine, "run", "--rm", *mounts, *flags, IMAGE, *command, **options)


@pytest.fixture
def untrusted_bundle(box, index, environment, tmp_path):
    box.capture("import toy", "toy.fit()", python=environment("toy==3.0.0", index=index))
    box.env["REPROBOX_HOME"] = str(tmp_path / "maintainer")


@pytest.mark.parametrize(("sandbox", "user"), [("landlock-4", "0"), ("landlock-3", "1000")])
def test_the_sandbox_holds_in_a_container(engine, sandbox, user):
    flags = [f"--env=REPROBOX_SANDBOX={sandbox}", f"--user={user}", "--network=none"]
    check_guards(json.loads(inside(engine, "python3", "/usr/local/guards.py", "reprobox", flags=flags)), "landlock")


@pytest.mark.usefixtures("untrusted_bundle")
def test_an_untrusted_bundle_bisects(engine, box, index):
    (box.folder / "bug.tgz").chmod(0o644)
    env = {**index.env, "REPROBOX_SANDBOX": "landlock-4", "HOME": "/tmp/home"}
    flags = [f"--env={name}={value}" for name, value in env.items()]
    flags += ["--user=1000", f"--volume={box.folder}/bug.tgz:/bug.tgz:ro"]
    found = json.loads(inside(engine, "reprobox", "bisect", "/bug.tgz", "--json", *PYTHON, flags=flags))
    assert (found["outcome"], found["last_good"], found["first_bad"]) == ("found", "2.9.1.post1", "2.10.0")


@pytest.mark.usefixtures("untrusted_bundle")
def test_trials_run_in_podman_with_a_persistent_cache(engine, box, index):
    box.env.update(engine, REPROBOX_SANDBOX="none")
    on = ["--on", f"podman://{IMAGE}", *PYTHON]
    result = box.replay("reproduced", *on)
    assert (result["fingerprint"]["container"], result["isolation"]["complete"]) == ("podman", True)
    assert "installing" not in box.run("replay", "bug.tgz", *on, status=1).stderr
    assert box.json("bisect", "bug.tgz", "--package", "toy", "--good", "2.9.1", *on)["first_bad"] == "2.10.0"
    assert podman(engine, "ps", "--all", "--format={{.Image}}").strip() == ""

    assert "nvidia.com/gpu=all" in box.replay("inconclusive", *on, "--device", "gpu")["reason"]
    assert "There is no result" in box.replay("inconclusive", "--on", "podman://localhost/none?pull=never")["reason"]


@pytest.mark.usefixtures("untrusted_bundle")
def test_the_container_gets_the_index_credentials(engine, box, index):
    index.login = "me:secret"
    box.env.update(engine, NETRC=str(box.write("netrc", "machine 127.0.0.1 login me password secret")))
    result = box.replay("passed", "--on", f"podman://{IMAGE}", *PYTHON, "--with", "toy==2.8.0")
    assert result["private_inputs"] == ["a package index's login"]
    assert "secret" not in json.dumps(result)


def test_a_killed_reprobox_leaves_no_container(engine, box):
    word = f"sleeper-{unique()}"
    wait = f"subprocess.run([sys.executable, '-c', 'import time; time.sleep(90)', '{word}'])"
    box.capture(f"import os, subprocess, sys\nif os.environ.get('TRY'):\n    {wait}\n1 / 0")
    box.env.update(engine)
    with box.start("replay", "bug.tgz", "--on", f"podman://{IMAGE}", *PYTHON, "--env", "TRY=1") as replay:
        until(lambda: running(word), "the child starts")
        replay.kill()
    until(lambda: not podman(engine, "ps", "--all", "--quiet").strip(), "the container is removed", 30)


@pytest.mark.usefixtures("untrusted_bundle")
def test_the_options_suggested_for_a_missing_sandbox_work(engine, box, tmp_path):
    """A seccomp filter hides Landlock from the container."""
    calls = {"names": ["landlock_create_ruleset"], "action": "SCMP_ACT_ERRNO", "errnoRet": 38}
    (tmp_path / "filter.json").write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [calls]}))
    box.env.update(engine)
    target = f"podman://{IMAGE}?security-opt=seccomp={tmp_path}/filter.json"
    refusal = box.run("replay", "bug.tgz", "--on", target, *PYTHON, status=2).stderr
    (added,) = (line.strip()[1:] for line in refusal.splitlines() if line.strip().startswith("?"))
    assert box.replay("reproduced", "--on", f"{target}&{added}", *PYTHON)["isolation"]["mechanism"] == "bubblewrap"
