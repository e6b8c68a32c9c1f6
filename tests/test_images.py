"""Replays and bisections in container images, from a real registry on loopback."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import gpus
import images
import machines
import services
from images import SYSTEM_PYTHON, layer, push, python_layer, unpacked
from index import FAILS, WORKS, wheel
from machines import program
from support import by_name, need
from test_sandbox import person, programs  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="container images run only on Linux")

USES_LIBRARY = "import ctypes\nif ctypes.CDLL('libanswer.so.1').answer() == 2:\n    raise ValueError('wrong answer')"


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    need(os.path.exists(SYSTEM_PYTHON), SYSTEM_PYTHON)
    with services.registry(tmp_path_factory.mktemp("registry")) as address:
        yield address


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    def build(answer):
        file = tmp_path_factory.mktemp("library") / "libanswer.so.1"
        source = f"int answer(void) {{ return {answer}; }}"
        subprocess.run([program("gcc"), "-shared", "-x", "c", "-o", file, "-"], input=source, text=True, check=True)
        return file

    return {answer: build(answer) for answer in (1, 2)}


@pytest.fixture(scope="module")
def make(registry, toy_index, library):
    """Returns a function that pushes an image with some of the index's wheels, and returns its reference."""
    site = images.ask(SYSTEM_PYTHON, "site.getsitepackages()[0]")

    def make_image(name, *releases, answer=None, files=None, wheels=(), **config):
        files = {"/etc/os-release": 'PRETTY_NAME="Small Linux"\n', **(files or {})}
        for data in [*(toy_index.files[f"{each}-py3-none-any.whl"] for each in releases), *wheels]:
            files.update(unpacked(data, site))
        if answer:
            files["/usr/lib/libanswer.so.1"] = library[answer]
            files["/var/lib/dpkg/status"] = f"Package: libanswer1\nStatus: install ok installed\nVersion: {answer}.0\n"
        return push(registry, name, [python_layer(), layer(files)], **config)

    return make_image


@pytest.fixture
def toy_bug(box, index, environment):
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index))


def capture_with_library(box, library, *flags):
    box.capture(USES_LIBRARY, flags=flags, env={"LD_LIBRARY_PATH": str(library[2].parent)})


def test_a_system_library_replays_only_in_its_image(box, make, library):
    ref = make("needs:2", answer=2, env=["PATH=/usr/local/bin:/bin", "GREETING=hello"])
    capture_with_library(box, library, "--image", ref)
    assert box.inspect()["fingerprint"]["image"] == {"service": "container", "ref": ref}
    without_image = box.replay("inconclusive")
    assert "libanswer.so.1, which is missing from this machine" in without_image["reason"]
    assert "pass --image captured" in without_image["hints"][0]
    result = box.replay("reproduced", "--image", "captured")
    assert result["fingerprint"]["os"]["name"] == "Small Linux"
    assert result["fingerprint"]["image"]["digest"].startswith("sha256:")
    box.replay("passed", "--image", make("needs:1", answer=1))
    assert "which is missing from the image" in box.replay("inconclusive", "--image", make("needs:0"))["reason"]


def test_the_code_sees_the_images_files_and_not_the_hosts(box, make, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    links = {
        "/leak": ("link", str(tmp_path)),
        "/root/own.txt": "own",
        "/climb": ("link", f"../../../../../../..{tmp_path}"),
    }
    ref = make("look:1", files=links, env=["GREETING=hello"])
    box.capture(
        "import os\nnames = ['leak/private.txt', 'climb/private.txt', 'usr/bin/gcc']",
        "seen = [os.path.exists(os.sep + name) for name in names]",
        "print(seen, os.environ.get('GREETING'), os.access('/usr', os.W_OK))\n1 / 0",
    )
    assert box.replay("reproduced", "--image", ref)["output"].startswith("[False, False, False] hello False")


@pytest.mark.usefixtures("toy_bug")
def test_the_with_flag_installs_on_top_of_the_images_packages(box, make):
    private = wheel("in-house", "1.0+own", {"in_house.py": ""})[1]
    toy = wheel("toy", "3.0.0", {"toy/__init__.py": "import in_house\n" + FAILS, "toy/old.py": ""}, ["in-house"])[1]
    ref = make("top:1", wheels=[toy, private])
    assert box.replay("reproduced", "--image", ref)["packages"] == {"toy": "3.0.0", "in-house": "1.0+own"}
    result = box.replay("passed", "--image", ref, "--with", "toy==2.8.1")
    assert result["packages"] == {"toy": "2.8.1", "in-house": "1.0+own"}
    assert result["notes"] == ["On top of the image's own packages: toy 2.8.1."]

    # A child process that ignores environment variables (-I) also gets the new release, and no file of the old one.
    code = "import toy, importlib.util as u, importlib.metadata as m; print(m.version('toy'), u.find_spec('toy.old'))"
    box.capture(f"import subprocess, sys\nsubprocess.run([sys.executable, '-I', '-c', {code!r}])\n1 / 0")
    assert box.replay("reproduced", "--image", ref, "--with", "toy==2.8.1")["output"].startswith("2.8.1 None")
    assert box.replay("reproduced", "--image", ref)["output"].startswith("3.0.0 ModuleSpec")


def test_the_captured_image_gets_what_the_reporter_installed_on_top(box, make, index, environment):
    ref = make("stock:1", "toy-2.8.1")
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index), flags=["--image", ref])
    assert box.replay("reproduced", "--image", "captured")["packages"] == {"toy": "3.0.1"}
    box.replay("passed", "--image", ref)
    assert (
        box.json("shrink", "bug.tgz", "-o", "small.tgz", "--image", make("stock:2", "toy-3.0.1"))["after"]["packages"]
        == 1
    )
    assert box.replay("reproduced", "--image", make("stock:bare"))["notes"] == [
        "On top of the image's own packages: toy 3.0.1."
    ]


def test_a_bisection_finds_the_image_then_the_package_then_the_release(person, make, index, environment, box):  # noqa: F811
    box.capture("import toy, base\ntoy.fit()", python=environment("toy==3.0.1", "base==3.0", index=index))
    (person.folder / "bug.tgz").write_bytes((box.folder / "bug.tgz").read_bytes())
    person.env.update(index.env)
    refs = [make(f"walk:{i}", *each) for i, each in enumerate(
        [("toy-2.8.0", "base-1.0"), ("toy-2.8.1", "base-1.0"), ("toy-3.0.0", "base-2.0"), ("toy-3.0.1", "base-3.0")]
    )]  # fmt: skip
    result = person.json("bisect", "bug.tgz", "--images", ",".join(refs), "--confirm", "1")
    assert (result["image"]["last_good"], result["image"]["first_bad"]) == (refs[1], refs[2])
    assert (result["package"], result["last_good"], result["first_bad"]) == ("toy", "2.9.1.post1", "2.10.0")
    assert refs[2] in [each.get("image") for each in person.json("cache")["environments"]]
    person.json("cache", "prune")
    assert not list(Path(person.env["REPROBOX_CACHE"]).glob("envs/*/root"))


def test_a_bisection_says_when_no_python_package_is_to_blame(box, make, library):
    capture_with_library(box, library)
    refs = [make("system:1", answer=1), make("system:0"), make("system:2", answer=2)]
    result = box.json("bisect", "bug.tgz", "--images", ",".join(refs), "--confirm", "1", status=1)
    assert (result["outcome"], result["package"], result["untested"]) == ("range", "image", [refs[1]])
    assert result["differences"] == [{"kind": "system", "name": "libanswer1", "from": "1.0", "to": "2.0"}]
    again = make("system:3", answer=2, env=["A=1"])
    result = box.json("bisect", "bug.tgz", "--images", f"{refs[2]},{again}", status=1)
    assert (result["outcome"], "fails in the same way" in result["reason"]) == ("inconsistent", True)


@pytest.mark.usefixtures("toy_bug")
def test_an_images_custom_build_is_not_treated_as_the_public_release(box, make):
    refs = [make("own:1", "toy-2.8.0"), make("own:2", wheels=[wheel("toy", "2.8.1+nv", {"toy/__init__.py": FAILS})[1]])]
    found = box.json("bisect", "bug.tgz", "--images", ",".join(refs), "--confirm", "1")
    assert (found["package"], "fails as 2.8.1+nv, and passes as 2.8.1" in found["reason"]) == ("image", True)


def test_only_the_reporters_exact_release_is_installed_on_top_of_an_image(box, make, index, environment, tmp_path):
    ref = make("built:1", wheels=[wheel("toy", "3.0.1+own", {"toy/__init__.py": WORKS})[1]])
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index), flags=["--image", ref])
    box.replay("reproduced", "--image", "captured")
    name, data = wheel("toy", "3.0.2", {"toy/__init__.py": FAILS})
    (tmp_path / name).write_bytes(data)
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.2", f"--find-links={tmp_path}", index=index))
    assert "toy==3.0.2 has no wheel" in box.replay("inconclusive", "--image", make("built:bare"))["reason"]


def test_a_search_does_not_resume_across_a_moved_tag(box, make, index, environment):
    box.capture("import toy\ntoy.fit()", python=environment("toy==3.0.1", index=index))
    command = ["bisect", "bug.tgz", "--confirm", "1", "--images"]
    refs = [make("moved:1", "toy-2.8.0"), make("moved:2", "toy-2.8.1"), make("moved:3", "toy-3.0.0")]
    index.fault = lambda path: 500
    box.run(*command, ",".join(refs), status=2)
    index.reset()
    make("moved:2", "toy-2.10.1")
    assert box.json(*command, ",".join(refs))["image"]["first_bad"] == refs[1]


@pytest.mark.usefixtures("toy_bug")
def test_an_images_packages_are_read_without_running_it(box, make):
    box.env["REPROBOX_SANDBOX"] = "landlock"
    good, bad = make("read:1", "toy-2.9.1", answer=1), make("read:2", "toy-3.0.0", answer=2)
    changes = by_name(box.json("diff", good, bad)["changes"])
    assert (changes["toy"]["from"], changes["libanswer1"]["to"]) == ("2.9.1", "2.0")
    assert by_name(box.json("diff", good, "bug.tgz")["changes"])["toy"]["to"] == "3.0.1"
    assert box.json("bisect", "bug.tgz", "--good-env", good, "--confirm", "1")["first_bad"] == "2.10.0"
    assert "--image needs bubblewrap" in box.run("replay", "bug.tgz", "--image", good, status=2).stderr


@pytest.mark.usefixtures("toy_bug")
def test_an_image_that_cannot_be_run_gives_the_reason(box, make, registry, tmp_path):
    box.run("push", "bug.tgz", f"{registry}/bundle:1")
    for ref, message in {
        f"{registry}/absent:1": "no such image",
        f"{registry}/bundle:1": "not a container image",
        "Not A Reference": "not an image reference",
        "captured": "does not record which image",
        make("other:1", architecture="s390x"): "is for linux/s390x",
        push(registry, "climbs:1", [layer({"a/../../../outside": "x"})]): "leads outside",
    }.items():
        assert message in box.run("replay", "bug.tgz", "--image", ref, status=2).stderr
    empty = push(registry, "empty:1", [layer({"readme": "no Python"})])
    assert "has no Python" in box.replay("inconclusive", "--image", empty)["reason"]
    assert box.json("diff", f"{registry}/bundle:1", "bug.tgz")["changes"] == []

    box.env["REPROBOX_CACHE"] = str(tmp_path / "small")
    box.run("cache", "limit", "5MB")
    assert "cache limit" in box.run("replay", "bug.tgz", "--image", make("large:1"), status=2).stderr
    assert box.json("cache")["environments"] == []


COLAB = "release-colab_20230921-060057_RC00"
KAGGLE = "gcr.io/kaggle-images/python@sha256:" + hashlib.sha256(b"image").hexdigest()


@pytest.mark.parametrize(
    ("variables", "ref"),
    [
        ({"COLAB_RELEASE_TAG": COLAB}, f"us-docker.pkg.dev/colab-images/public/runtime:{COLAB}"),
        ({"KAGGLE_KERNEL_RUN_TYPE": "Batch", "KAGGLE_DOCKER_IMAGE": KAGGLE}, KAGGLE),
        ({"NVIDIA_TENSORFLOW_VERSION": "24.10-tf2"}, "nvcr.io/nvidia/tensorflow:24.10-tf2-py3"),
    ],
)
def test_capture_records_the_image_of_a_hosted_service(box, variables, ref):
    assert box.capture("1 / 0", flags=["--no-check"], env=variables)["fingerprint"]["image"]["ref"] == ref


@pytest.mark.usefixtures("toy_bug")
def test_an_image_runs_on_another_machine(box, make, tmp_path):
    with machines.sshd(tmp_path) as env:
        flags = ["--on", "ssh://far", "--image", make("far:1", "toy-3.0.0")]
        assert box.replay("reproduced", *flags, env=env)["packages"] == {"toy": "3.0.0"}
        box.replay("passed", *flags, "--with", "toy==2.8.1", env=env)


def test_an_image_gets_this_machines_driver(box, make, tmp_path):
    box.env.update(gpus.driver(tmp_path / "driver"))
    box.capture("import ctypes, os\nprint(ctypes.CDLL('libcuda.so.1').cuInit(0), os.popen('nvidia-smi').read())\n1 / 0")
    assert box.replay("reproduced", "--image", make("driver:1"))["output"].startswith("0 0, Tesla V100")
    without_gpu = box.replay("inconclusive", "--image", make("driver:1"), "--device", "cpu")
    assert "which is missing from the image" in without_gpu["reason"]
