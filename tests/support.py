import io
import json
import os
import socket
import subprocess
import tarfile
import time
from pathlib import Path

import pytest
import zstandard

ROOT = Path(__file__).resolve().parent.parent
#: Runs a command as on Ubuntu 24.04, where an unprivileged user cannot create namespaces.
WITHOUT_NAMESPACES = ("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--cap-drop", "ALL")

_FROM_DEBIAN = {
    "bwrap": "bubblewrap",
    "sshd": "openssh-server",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
}
_FROM_DEBIAN.update(dict.fromkeys(("munged", "mungekey"), "munge"), srun="slurm-client", sinfo="slurm-client", cc="gcc")
_FROM_DEBIAN.update({name: name for name in ("bubblewrap", "ccache", "chromium", "debootstrap", "docker-registry")})
_FROM_DEBIAN.update({"wine": "wine wine64", "x86_64-w64-mingw32-gcc": "gcc-mingw-w64-x86-64-win32"})
_FROM_DEBIAN.update({name: name for name in ("podman", "runc", "gcc", "git", "slurmctld", "slurmd")})
_FROM_CONDA = ("actionlint", "cosign", "gitea", "oras", "shellcheck", "skopeo")


def _how_to_get(what):
    if what in _FROM_DEBIAN:
        return f" (apt install {_FROM_DEBIAN[what]})"
    if what == "Python 3.14t":
        return " (micromamba install -c conda-forge python-freethreading=3.14)"
    if what in _FROM_CONDA or what.startswith("Python 3"):
        return f" (micromamba install -c conda-forge {'='.join(what.lower().split()[:2])})"
    return " (pip install uv)" if what == "uv" else ""


def need(found, what):
    """If a program is missing, skip the test, or in CI fail it."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed{_how_to_get(what)}")
    return found


def until(condition, what, seconds=60):
    """Wait for a condition, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.05)
    return value


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def running(word):
    """Return whether any process has the word in its command line."""
    return subprocess.run(["pgrep", "-f", word], capture_output=True, check=False).returncode == 0


def uv(*args, env=None):
    subprocess.run(["uv", "--quiet", *map(str, args)], check=True, env={**os.environ, **(env or {})})


def entries(bundle):
    with tarfile.open(bundle) as archive:
        return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}


def repack(bundle, files):
    with tarfile.open(bundle, "w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def blob(files, descriptor):
    return files["blobs/" + descriptor["digest"].replace(":", "/")]


def manifests(files):
    return [json.loads(blob(files, entry)) for entry in json.loads(files["index.json"])["manifests"]]


def every_byte(bundle):
    """Return all of a bundle, with its layers decompressed."""
    parts = []
    for data in entries(bundle).values():
        is_layer = data.startswith(b"\x28\xb5\x2f\xfd")
        parts.append(zstandard.ZstdDecompressor().stream_reader(data).read() if is_layer else data)
    return b"\n".join(parts)


def by_name(items):
    return {item["name"]: item for item in items}


def log(bundle, name):
    return by_name(bundle["logs"]).get(name, {"text": ""})["text"]


def outgoing(box, bundle="bug.tgz"):
    """Return every byte of a bundle and of its exports."""
    forms = ("markdown", "html", "script", "ipynb", "pytest")
    exports = "".join(box.run("export", bundle, "--format", form, "--no-check").stdout for form in forms)
    return every_byte(box.folder / bundle).decode("utf-8", "replace") + exports


def run_pytest(box, python, *arguments):
    """Run `pytest --reprobox=out` in the box's folder."""
    env = {name: value for name, value in {**os.environ, **box.env}.items() if not name.startswith("PYTEST_")}
    command = [python, "-m", "pytest", "--reprobox=out", *arguments]
    return subprocess.run(command, cwd=box.folder, env=env, capture_output=True, text=True, check=False)


def unique():
    """Return a word that no other test has. A longer one would be masked as a secret."""
    return os.urandom(4).hex()
