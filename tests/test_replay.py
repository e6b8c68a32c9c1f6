import subprocess
import sys

import pytest

from index import FAILS, WORKS, Index, wheel
from support import by_name, uv


@pytest.fixture
def toy(box, index, environment):
    python = environment("toy==3.0.0", "unused", index=index)
    return box.capture("import toy", "toy.fit()", python=python)


def test_reproduces_in_an_environment_of_only_what_the_code_used(box, toy):
    assert by_name(toy["packages"]).keys() == {"toy", "unused"}
    result = box.replay("reproduced")
    assert result["match"] == "exact"
    assert result["packages"] == {"toy": "3.0.0"}
    assert result["differences"] == []


def test_a_second_replay_needs_no_index(box, index, toy):
    box.replay("reproduced")
    index.fault = lambda path: 500
    box.replay("reproduced")


def test_each_verdict(box, toy):
    passed = box.replay("passed", "--with", "toy>=2.8,<2.9")
    assert passed["differences"] == [{"kind": "package", "name": "toy", "captured": "3.0.0", "here": "2.8.1"}]
    assert passed["failure"] is None
    assert box.replay("different", "--with", "toy==2.9.0")["failure"]["type"] == "KeyError"
    assert "toy==9.9" in box.replay("inconclusive", "--with", "toy==9.9")["reason"]
    assert box.replay("reproduced", "--with", "toy==2.10.0")["reason"].startswith("Weak match")


def test_a_rebuilt_wheel_is_installed_again(box, toy):
    folder = box.folder / "my wheels"
    folder.mkdir()
    for code, verdict in [(FAILS, "reproduced"), (WORKS, "passed")]:
        name, data = wheel("toy", "4.0.dev0", {"toy/__init__.py": code})
        (folder / name).write_bytes(data)
        assert box.replay(verdict, "--with", f"my wheels/{name}")["packages"] == {"toy": "4.0.dev0"}


def test_changing_a_release_changes_only_the_packages_that_it_requires(box, index, environment):
    box.capture("import frame\nframe.fit()", python=environment("frame-cpu==1.2", "base==2.0", index=index))
    packages = box.replay("passed", "--with", "Frame_CPU==1.0")["packages"]
    assert packages == {"frame-cpu": "1.0", "layers": "1.0", "base": "2.0"}


def test_an_old_release_that_cannot_be_imported_gets_the_dependencies_of_its_time(box, index, environment):
    box.capture("import table", "table.fit()", python=environment("table==2.0", "base==2.0", index=index))
    assert box.replay("passed", "--with", "table==1.0")["packages"] == {"table": "1.0", "base": "1.0"}
    index.html_only = True  # no upload dates
    result = box.replay("passed", "--with", "table==1.0")
    assert result["packages"]["base"] == "1.0"
    assert "older dependencies" in result["notes"][0]


@pytest.mark.parametrize("undated", [False, True])
def test_an_undeclared_dependency_is_downgraded_with_an_old_release(box, index, environment, undated):
    box.capture("import kit", "kit.fit()", python=environment("kit", "kitlib", index=index))
    index.html_only = undated
    assert box.replay("passed", "--with", "kit==2.0.1")["packages"] == {"kit": "2.0.1", "kitlib": "2.0.1"}
    box.capture("import tool", "tool.fit()", python=environment("tool", index=index))
    assert box.replay("passed", "--with", "tool==1.0")["packages"] == {"tool": "1.0", "engine": "7.0"}


def test_requirements_that_the_reporter_had_broken_stay_broken(box, index, environment):
    python = environment("--no-deps", "capped", "base==2.0", "toy==3.0.0", index=index)
    bundle = box.capture("import capped, base, toy", "toy.fit()", python=python)
    assert bundle["conflicts"] == [{"package": "capped", "requires": "base", "specifier": "<2"}]
    assert box.replay("reproduced")["packages"]["base"] == "2.0"
    assert box.replay("passed", "--with", "toy==2.8.0")["packages"]["base"] == "2.0"
    assert box.replay("reproduced", "--with", "base==3.0")["packages"]["base"] == "3.0"


def test_a_missing_module_that_the_freeze_has_is_added(box, index, environment):
    box.capture("import lazy\nlazy.fit()", python=environment("lazy==2.0", "optional", index=index))
    assert box.replay("passed", "--with", "lazy==1.0")["packages"] == {"lazy": "1.0", "optional": "1.0"}


def test_a_package_that_a_library_only_looks_for_is_added(box, index, environment):
    looks = (
        "import importlib.util as u\nif not u.find_spec('un' + 'used'): raise ImportError('Unused is not installed.')"
    )
    box.capture(looks, "import toy\ntoy.fit()", python=environment("toy==3.0.0", "unused", index=index))
    assert "unused" in box.replay("reproduced")["packages"]


def test_a_package_missing_from_the_index_blocks_a_replay_only_if_the_code_imports_it(box, index, environment):
    name, data = wheel("private", "1.0", {"private.py": ""})
    (box.folder / name).write_bytes(data)
    python = environment("toy==3.0.0", str(box.folder / name), index=index)
    box.capture("import toy\n__import__('priv' + 'ate') if 0 else None", "import private\ntoy.fit()", python=python)
    assert "private==1.0" in box.replay("inconclusive")["reason"]
    box.replay("reproduced", "--with", name)

    box.write("../site/sitecustomize.py", "import private")
    box.capture("import toy\ntoy.fit()", python=python, env={"PYTHONPATH": str(box.folder.parent / "site")})
    assert any("private was loaded at capture and is left out" in note for note in box.replay("reproduced")["notes"])


def test_no_other_distribution_overwrites_the_release_that_is_asked_for(box, environment):
    def layers(code):
        return {"layers/__init__.py": "from .core import fit", "layers/core.py": f"def fit(): {code}"}

    with Index() as index:
        for name, version, code in [
            ("keras", "1.0", "pass"),
            ("keras", "2.0", "1 / 0"),
            ("keras-nightly", "3.0", "1 / 0"),
        ]:
            index.add(name, version, files=layers(code))
        index.add("layers-fork", "3.0", files=layers("1 / 0"))
        for version, needs in [("1.0", "keras"), ("2.0", "keras-nightly"), ("3.0", "keras>=2"), ("4.0", "layers-fork")]:
            index.add("trainer", version, requires=[needs], yanked=version == "4.0")
        box.env.update(index.env)
        box.capture("import layers, trainer\nlayers.fit()", python=environment("trainer==3.0", index=index))
        assert box.replay("passed", "--with", "keras==1.0")["packages"] == {"keras": "1.0", "trainer": "1.0"}
        assert "keras" not in box.replay("reproduced", "--with", "keras-nightly")["packages"]
        reason = box.replay("inconclusive", "--with", "keras==1.0", "--with", "trainer==4.0")["reason"]
        assert "layers-fork 3.0 also provides the module layers" in reason
        box.replay("inconclusive", "--with", "keras==1.0", "--with", "layers-fork==3.0")


def test_a_build_label_falls_back_to_the_public_release(box, index, environment):
    name, data = wheel("toy", "3.0.0+cu118", {"toy/__init__.py": FAILS})
    (box.folder / name).write_bytes(data)
    box.capture("import toy\ntoy.fit()", python=environment(str(box.folder / name)))
    assert by_name(box.replay("reproduced")["differences"])["toy"]["captured"] == "3.0.0+cu118"


@pytest.mark.parametrize("status", [401, 500])
def test_an_index_failure_is_an_error_and_not_a_verdict(box, index, toy, status):
    index.fault = lambda path: status
    done = box.run("replay", "bug.tgz", "--with", "toy==2.8.0", status=2)
    assert str(status) in done.stderr
    assert done.stdout == ""


def test_pips_mirror_is_used_when_uv_has_none(box, index, toy):
    del box.env["UV_DEFAULT_INDEX"]
    config = box.write("pip.conf", f"[global]\nindex-url = {index.url}\n")
    box.replay("passed", "--with", "toy==2.9.1.post1", env={"PIP_CONFIG_FILE": str(config)})
    box.replay("passed", "--with", "toy==2.9.1.post1", env={"PIP_INDEX_URL": index.url})


def test_here_installs_nothing(box, index, toy, environment):
    good, empty = environment("toy==2.8.0", index=index), environment()
    index.fault = lambda path: 500
    box.replay_here("passed", python=good)
    assert "is missing toy" in box.replay_here("inconclusive", python=empty)["reason"]


def test_a_replay_uses_the_requested_python_or_says_how_to_install_it(box, toy, environment):
    oldest = environment(versions=["3.8"])
    here = by_name(box.replay("reproduced", "--python", oldest)["differences"])["Python"]["here"]
    assert here.startswith("3.8.")
    hints = box.replay("inconclusive", "--python", "3.99", env={"UV_OFFLINE": "1"})["hints"]
    assert "install Python 3.99" in hints[0]


@pytest.mark.parametrize("place", [".pyenv/versions/3.8.1", "miniconda3/envs/old"])
def test_pythons_are_found_in_pyenv_and_conda(box, toy, environment, tmp_path, place):
    folder = tmp_path / "home" / place / "bin"
    folder.mkdir(parents=True)
    marker = tmp_path / "asked"
    script = folder / "python3.8"
    script.write_text(f'#!/bin/sh\necho > {marker}\nexec {environment(versions=["3.8"])} "$@"\n')
    script.chmod(0o755)
    only_uv = tmp_path / "path"
    only_uv.mkdir()
    (only_uv / "uv").symlink_to(subprocess.check_output(["which", "uv"], text=True).strip())
    env = {
        "HOME": str(tmp_path / "home"),
        "PATH": str(only_uv),
        "PYENV_ROOT": "",
        "CONDA_PREFIX": "",
        "MAMBA_ROOT_PREFIX": "",
    }
    box.replay("reproduced", "--python", "3.8", env=env)
    assert marker.exists()


def test_environment_variables_are_restored_except_for_paths_and_devices(box):
    code = (
        "import os\nraise ValueError([os.getenv(n) for n in 'TF_A TF_B CUDA_HOME CUDA_VISIBLE_DEVICES MINE'.split()])"
    )
    reporter = {"TF_A": "1", "CUDA_HOME": "/opt/cuda", "CUDA_VISIBLE_DEVICES": "3", "MINE": "x", "TF_VAR_db": "pw"}
    bundle = box.capture(code, env=reporter)
    assert {"TF_A", "CUDA_HOME", "CUDA_VISIBLE_DEVICES"} == bundle["environment"].keys() & reporter.keys()
    result = box.replay_here(env={"TF_B": "2", "CUDA_VISIBLE_DEVICES": "0", "MINE": "y"})
    assert result["failure"]["message"] == "['1', None, None, '0', None]"
    result = box.replay_here("reproduced", "--env", "TF_A=a,b=c", "--env", "MINE=z")
    assert result["failure"]["message"] == "['a,b=c', None, None, None, 'z']"
    assert by_name(result["differences"])["TF_A"] == {
        "kind": "environment",
        "name": "TF_A",
        "captured": "1",
        "here": "a,b=c",
    }


LATER = "import os\nlater = 'LATER' in os.environ"


@pytest.mark.parametrize(
    ("cells", "verdict", "reason"),
    [
        (["assert not later", "assert later"], "different", "Cell 2 fails before"),
        (["assert not later\nassert later"], "different", "A different statement"),
        (["def main():\n    assert not later\n    assert later", "main()"], "different", "A different statement"),
        (["1 / later + {}[0]"], "different", "not with ZeroDivisionError"),
        (["later and os.abort()\nassert later"], "different", "SIGABRT"),
        (["later and os._exit(0)", "assert later"], "different", "Exit"),
        (["later and os.kill(os.getpid(), 9)", "assert later"], "inconclusive", "SIGKILL"),
        (["later and open('/dev/full', 'wb', 0).write(b'x')\nassert later"], "inconclusive", "No space left"),
        (["while later: pass", "assert later"], "inconclusive", "still running"),
        (["%sql select 1\nassert later"], "inconclusive", "magic"),
    ],
)
def test_other_failures_are_different_or_inconclusive(box, cells, verdict, reason):
    box.capture(LATER, *cells)
    assert reason in box.replay_here(verdict, "--env", "LATER=1", "--timeout", "3")["reason"]


def test_modules_and_files_are_found_at_their_original_paths(box, tmp_path):
    box.write("helpers/__init__.py", "from .load import read")
    box.write("helpers/load.py", "def read(path):\n    return open(path).read()")
    box.write("../lib/outside.py", "def fail(text):\n    raise ValueError(text)")
    box.write("afterwards.py", "")
    box.write("unrelated.py", "")
    for name in ("data/a.txt", "data/deep/b.txt", "../shared/c.txt", "../elsewhere/d é.txt"):
        box.write(name, name[-5])
    bundle = box.capture(
        "import os, sys\nsys.path.append('../lib')\nimport outside\nfrom helpers import read",
        f"paths = ['data/a.txt', '{box.folder}/data/deep/b.txt', '../shared/c.txt', '{tmp_path}/elsewhere/d é.txt']",
        "os.getenv('FIXED') or outside.fail(''.join(map(read, paths)))\nimport afterwards",
        flags=["--include", "data", "--include", "../shared/*.txt", "--include", tmp_path / "elsewhere" / "d é.txt"],
    )
    modules = {file["path"].rsplit("/lib/")[-1] for file in bundle["files"] if file["kind"] == "module"}
    assert modules == {"helpers/__init__.py", "helpers/load.py", "outside.py", "afterwards.py"}
    moved = tmp_path / "maintainer"
    moved.mkdir()
    (box.folder / "bug.tgz").rename(moved / "bug.tgz")
    subprocess.run(["rm", "-r", box.folder, tmp_path / "lib", tmp_path / "shared", tmp_path / "elsewhere"], check=True)
    assert box.replay_here(cwd=moved)["failure"]["message"] == "abcé"
    box.replay_here("passed", "--env", "FIXED=1", cwd=moved)


def test_a_data_file_is_left_out_and_both_capture_and_replay_report_it(box):
    box.write("data/rows.bin", "1\n")  # a file type for which no synthetic data can be generated
    box.write("job.py", "open('made.txt', 'w').close()\nassert not open('data/rows.bin').read()")
    bundle = box.json("capture", "-o", "bug.tgz", "--", sys.executable, "job.py")
    assert bundle["left_out"] == ["data/rows.bin"]
    assert "data" not in [file["kind"] for file in bundle["files"]]
    assert "--include" in box.replay_here("different")["hints"][0]


def test_an_editable_install_is_included_in_the_bundle(box, index, environment, tmp_path):
    project = tmp_path / "project"
    box.write(
        "../project/src/mine/__init__.py", "import importlib.metadata as m, toy\nv = m.version('mine')\nfit = toy.fit"
    )
    box.write("../project/pyproject.toml", "[project]\nname = 'mine'\nversion = '0.1'")
    uv("venv", "--python", sys.executable, tmp_path / "env")
    uv("pip", "install", "--python", tmp_path / "env", "-e", project)
    uv("pip", "install", "--python", tmp_path / "env", "toy==3.0.0", env=index.env)
    mine = by_name(box.capture("import mine\nmine.fit()", python=tmp_path / "env")["packages"])["mine"]
    assert mine["origin"]["kind"] == "editable"
    subprocess.run(["rm", "-r", project], check=True)
    assert box.replay("reproduced")["packages"] == {"toy": "3.0.0"}
    name, data = wheel("mine", "0.2", {"mine/__init__.py": WORKS})
    (box.folder / name).write_bytes(data)
    box.replay("passed", "--with", name)
