"""Conda environments, with real micromamba, conda-forge's Python and a channel of small packages."""

import hashlib
import io
import json
import os
import shutil
import subprocess
import tarfile
from types import SimpleNamespace

import pytest

from index import FAILS, WORKS, Index, wheel
from support import by_name, need, uv

CELLS = [
    "import os, subprocess, solver, plugin",
    "assert os.environ['ACTIVATED'] == 'yes'",
    "subprocess.run('plugin', check=True)",
    "solver.fit()",
]


def package(channel, name, version, build, files, depends):
    index = {
        "name": name,
        "version": version,
        "build": build,
        "build_number": 0,
        "depends": depends,
        "subdir": "noarch",
    }
    index["noarch"] = "python" if "python" in depends else "generic"
    paths = [{"_path": path, "path_type": "hardlink", "size_in_bytes": len(text)} for path, text in files.items()]
    metadata = {"info/index.json": index, "info/paths.json": {"paths_version": 1, "paths": paths}}
    path = channel / "noarch" / f"{name}-{version}-{build}.tar.bz2"
    with tarfile.open(path, "w:bz2") as archive:
        for member, text in {**files, **{key: json.dumps(value) for key, value in metadata.items()}}.items():
            info = tarfile.TarInfo(member)
            info.size, info.mode = len(text), 0o755
            archive.addfile(info, io.BytesIO(text.encode()))
    data = path.read_bytes()
    return path.name, {**index, "md5": hashlib.md5(data).hexdigest(), "size": len(data)}


def publish(channel, escape):
    (channel / "noarch").mkdir(parents=True)
    packages = [package(channel, "toyblas", "1.0", f"0_{kind}", {f"share/{kind}": ""}, []) for kind in ("mkl", "blis")]
    packages.append(package(channel, "toyblas", "0.9", "0_blis", {"share/blis": ""}, []))
    packages.append(package(channel, "toyblas", "0.9", "9_mkl", {"share/mkl": ""}, []))
    for version, code in {"1.0": WORKS, "1.1": WORKS, "1.2": FAILS, "1.3": FAILS}.items():
        files = {
            "site-packages/solver.py": code,
            f"site-packages/solver-{version}.dist-info/METADATA": f"Name: solver\nVersion: {version}\n",
            f"site-packages/solver-{version}.dist-info/INSTALLER": "conda",
            "site-packages/solver.pth": f"import os; os.system('touch {escape} 2>/dev/null')",
            "bin/.py-solver-post-link.sh": f"touch {escape}",
            "etc/conda/activate.d/solver.sh": f"export ACTIVATED=yes; touch {escape}",
        }
        blas = "toyblas <1" if version < "1.2" else "toyblas"
        packages.append(package(channel, "py-solver", version, "0", files, ["python", blas]))
    (channel / "noarch" / "repodata.json").write_text(json.dumps({"packages": dict(packages)}))


@pytest.fixture(scope="module")
def reporter(tmp_path_factory):
    need(shutil.which("micromamba"), "micromamba")
    folder = tmp_path_factory.mktemp("conda")
    publish(folder / "channel", folder / "escaped")
    env = {"CONDA_CHANNELS": f"{(folder / 'channel').as_uri()},conda-forge", "HOME": str(folder / "home")}
    (folder / "home").mkdir()
    create = ["micromamba", "create", "-qy", "-p", folder / "env", "python=3.11", "py-solver=1.3", "toyblas=1.0=0_blis"]
    subprocess.run(create, env={**os.environ, **env}, check=True)
    with Index() as index:
        index.add(
            "plugin", "1.0", "import solver\ndef main(): pass", requires=["solver"], scripts="plugin = plugin:main"
        )
        index.add("solver", "1.3", FAILS)
        uv("pip", "install", "--python", folder / "env", "plugin", env=index.env)
        yield SimpleNamespace(folder=folder, env={**env, **index.env})
    shutil.rmtree(folder)


@pytest.fixture
def captured(box, reporter):
    box.env.update(reporter.env)
    return box.capture(*CELLS, python=reporter.folder / "env", flags=["--no-check"], env={"ACTIVATED": "yes"})


@pytest.mark.timeout(900)
def test_a_conda_environment_replays_and_bisects_with_conda(box, reporter, captured):
    solver = by_name(captured["conda"])["py-solver"]
    assert solver == {"name": "py-solver", "version": "1.3", "build": "0", "channel": "channel", "provides": ["solver"]}
    (reporter.folder / "escaped").unlink()

    result = box.replay("reproduced")
    assert (result["differences"], result.get("notes")) == ([], None)
    older = by_name(box.replay("passed", "--with", "solver==1.1")["differences"])
    assert older["conda:toyblas"]["here"] == "0.9-0_blis"
    result = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (result["package"], result["last_good"], result["first_bad"]) == ("solver", "1.1", "1.2")

    assert not (reporter.folder / "escaped").exists()
    assert (reporter.folder / "home/.conda/environments.txt").read_text().split() == [str(reporter.folder / "env")]


@pytest.mark.timeout(900)
def test_a_wheel_on_top_of_conda_is_reinstalled_when_it_is_rebuilt(box, captured, tmp_path):
    links = tmp_path / "dist"
    links.mkdir()
    for verdict, code in [("reproduced", ""), ("passed", "import solver\nsolver.fit = lambda: None\n")]:
        name, data = wheel("plugin", "2.0", {"plugin.py": code + "def main(): pass"}, scripts="plugin = plugin:main")
        (links / name).write_bytes(data)
        box.replay(verdict, "--with", "plugin==2.0", env={"UV_FIND_LINKS": str(links)})


@pytest.mark.parametrize(
    ("flags", "env", "why"),
    [
        (["--installer", "uv"], {}, "--installer is uv"),
        ([], {"REPROBOX_MICROMAMBA": "no-such-program", "MAMBA_EXE": ""}, "micromamba is not installed"),
        ([], {"CONDA_CHANNELS": "conda-forge"}, "your conda channels have no compatible packages"),
    ],
)
def test_a_note_explains_why_wheels_replaced_conda_packages(box, captured, flags, env, why):
    note = box.replay("reproduced", "--env", "ACTIVATED=yes", *flags, env=env)["notes"][0]
    assert note.startswith(f"Wheels replaced the reporter's conda packages, because {why}")


def test_an_outdated_micromamba_is_reported(box, captured):
    program = box.write("micromamba", "#!/bin/sh\necho 2.8.1\n")
    program.chmod(0o755)
    env = {"REPROBOX_MICROMAMBA": str(program)}
    assert "needs micromamba 2.9" in box.replay("reproduced", "--env", "ACTIVATED=yes", env=env)["notes"][0]
    assert "has 2.8.1" in box.run("replay", "bug.tgz", "--installer", "conda", env=env, status=2).stderr


@pytest.mark.timeout(900)
def test_conda_settings_other_than_channels_have_no_effect(box, captured, tmp_path):
    channels = box.env.pop("CONDA_CHANNELS").split(",")
    harmful = {"always_softlink": True, "pinned_packages": ["py-solver<1.2"], "platform": "osx-64", "dry_run": True}
    settings = box.write("settings.yml", json.dumps({"channels": channels, **harmful}))
    env = {"CONDARC": str(settings), "CONDA_SUBDIR": "osx-64", "REPROBOX_CACHE": str(tmp_path / "cache")}
    result = box.replay("reproduced", env=env)
    assert (result["differences"], result.get("notes")) == ([], None)


@pytest.mark.timeout(900)
def test_a_package_that_the_reporters_channel_splits_in_two_replays(box, reporter, tmp_path):
    """Anaconda splits numpy into numpy and numpy-base in this way."""
    files = {
        "site-packages/split.py": FAILS,
        "site-packages/split-1.0.dist-info/METADATA": "Name: split\nVersion: 1.0\n",
    }
    files["site-packages/split-1.0.dist-info/INSTALLER"] = "conda"
    layouts = {"theirs": {"split-base": (files, []), "split": ({}, ["split-base"])}, "ours": {"split": (files, [])}}
    for name, packages in layouts.items():
        (tmp_path / name / "noarch").mkdir(parents=True)
        made = [
            package(tmp_path / name, each, "1.0", name, own, ["python", *more])
            for each, (own, more) in packages.items()
        ]
        (tmp_path / name / "noarch/repodata.json").write_text(json.dumps({"packages": dict(made)}))
    box.env.update(reporter.env, CONDA_CHANNELS=f"{(tmp_path / 'theirs').as_uri()},conda-forge")
    create = ["micromamba", "create", "-qy", "-p", tmp_path / "env", "python=3.11", "split"]
    subprocess.run(
        create,
        env={**os.environ, **box.env, "HOME": str(tmp_path), "CONDA_PKGS_DIRS": str(reporter.folder / "pkgs")},
        check=True,
    )
    box.capture("import split\nsplit.fit()", python=tmp_path / "env", flags=["--no-check"])
    box.env["CONDA_CHANNELS"] = box.env["CONDA_CHANNELS"].replace("/theirs", "/ours")
    assert box.replay("reproduced").get("notes") is None


def test_installer_conda_never_falls_back_to_wheels(box, captured):
    reason = box.replay("inconclusive", "--installer", "conda", env={"CONDA_CHANNELS": "conda-forge"})["reason"]
    assert "conda has no solver==1.3" in reason
