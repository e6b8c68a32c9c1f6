"""Each installation method provides both the magic and the binary."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT, uv


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A git repository with a copy of the working tree, including uncommitted changes."""
    folder = tmp_path_factory.getbasetemp() / "clone"
    listing = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard"], cwd=ROOT, text=True
    )
    for name in listing.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    commit = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("way", ["folder", "wheel", "git", "go"])
def test_install(box, start_kernel, clone, tmp_path, way):
    env = tmp_path / "env"
    python, binary = str(env / "bin" / "python"), env / "bin" / "reprobox"
    uv("venv", "--python", sys.executable, env)
    uv("pip", "install", "--python", env, "ipykernel", "pip")
    if way == "go":
        binary = tmp_path / "gobin" / "reprobox"
        subprocess.run(
            ["go", "install", "./cmd/reprobox"], cwd=clone, env={**os.environ, "GOBIN": str(binary.parent)}, check=True
        )
        subprocess.run([binary, "install-extension", "--python", python], check=True)
    else:
        source = {"folder": clone, "git": f"git+file://{clone}"}.get(way)
        if way == "wheel":  # built from the sdist, which must contain everything that the build needs
            uv("build", "--out-dir", tmp_path / "dist", clone)
            (source,) = (tmp_path / "dist").glob("*.whl")
        subprocess.run([python, "-m", "pip", "install", "--quiet", source], check=True)

    # Neither the binary nor uv is on this PATH.
    bare = {
        "PATH": "/usr/bin:/bin" if way != "go" else f"{env / 'bin'}:/usr/bin:/bin",
        "REPROBOX_CACHE": str(tmp_path / "cache"),
    }
    kernel = start_kernel(python, PATH="/usr/bin:/bin")
    kernel.run("1 / 0")
    assert "Captured ZeroDivisionError" in kernel.run("%reprobox -o bug.tgz").text
    command = [binary, "replay", "bug.tgz", "--python", python]
    done = subprocess.run(
        command, cwd=box.folder, env={**os.environ, **box.env, **bare}, capture_output=True, text=True, check=False
    )
    assert done.stdout.startswith("reproduced"), done.stderr


def test_autoload_works_in_kernels_where_the_package_is_not_installed(box, start_kernel, environment, tmp_path):
    env = tmp_path / "env"
    uv("venv", "--python", sys.executable, env)
    uv("pip", "install", "--python", env, "ipykernel")
    python = str(env / "bin" / "python")
    box.json("install-extension", "--autoload", "--python", environment())
    kernel = start_kernel(python, load=False)
    assert kernel.run("[name for name in dir() if 'reprobox' in name]").text == "[]"
    kernel.start("import os; os.abort()")
    while kernel._manager.is_alive():
        pass
    kernel.restart()
    assert "last kernel died" in kernel.run("1").stderr
    assert "SIGABRT" in kernel.run("%reprobox").text
    box.run("install-extension", "--no-autoload", "--python", environment())
    kernel.restart()
    assert "not found" in kernel.run("%reprobox").stderr
