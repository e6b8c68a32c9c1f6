"""NVIDIA's real wheels and real Debian images, with no GPU. These download gigabytes, so `make test-slow` runs them."""

import os
import subprocess

import pytest

import images
import services
from machines import program
from support import by_name, need, uv
from test_sandbox import person, programs  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

LOADS_ITS_STACK = """
import ctypes, os, tensorflow as tf
if os.environ.get("LOAD"):
    built = tf.sysconfig.get_build_info()
    major = built["cuda_version"].split(".")[0]
    ctypes.CDLL("libcudart.so." + {"11": "11.0"}.get(major, major))
    for name in ["cublas.so." + major, "curand.so.10", "cusolver.so.11", "cusparse.so." + major, "nvrtc.so"]:
        ctypes.CDLL("lib" + name)
    print("built", built["cuda_version"], ctypes.CDLL("libcudnn.so." + built["cudnn_version"]).cudnnGetVersion())
"""


@pytest.mark.parametrize(
    ("release", "versions", "runtime"),
    [("2.11.1", "11.2 8500", "11.7.99"), ("2.13.1", "11.8 8600", "11.8.89"), ("2.17.1", "12.3 8907", "12.3.101")],
)
def test_tensorflow_loads_a_stack_that_fits_its_build(box, environment, release, versions, runtime):
    box.capture(LOADS_ITS_STACK, "1 / 0", python=environment("tensorflow==2.13.1", versions=["3.10"]))
    result = box.replay("reproduced", "--cuda", "built", "--with", f"tensorflow=={release}", "--env", "LOAD=1")
    assert f"built {versions}\n" in result["output"]
    assert by_name(result["fingerprint"]["libraries"])["cuda"]["version"] == runtime


def test_changing_jax_also_changes_its_plugin(box, environment):
    box.capture("import jax\n1 / 0", python=environment("jax[cuda12]==0.7.2", versions=["3.11"]))
    packages = box.replay("reproduced", "--with", "jax==0.6.2", "--cuda", "built")["packages"]
    assert {packages[name] for name in ("jaxlib", "jax-cuda12-plugin", "jax-cuda12-pjrt")} == {"0.6.2"}
    assert packages["nvidia-cudnn-cu12"].startswith("9.8.")


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """Three images on one Debian base, with a rarely installed system library and increasing networkx versions."""
    need(os.getuid() == 0, "root access")
    folder = tmp_path_factory.mktemp("debian")
    options = ["--variant=minbase", "--include=python3,libspeexdsp1", "bookworm", folder / "root"]
    subprocess.run([program("debootstrap"), *options], check=True, capture_output=True)

    def packed(root):
        command = ["tar", "--gzip", "--exclude=./var/cache/apt", "--create", "--directory", root, "."]
        return subprocess.run(command, check=True, capture_output=True).stdout

    base, refs = packed(folder / "root"), []
    with services.registry(tmp_path_factory.mktemp("registry")) as registry:
        for tag, packages in enumerate([("2.6.3", "1.23.5"), ("2.8.4", "1.24.4"), ("3.2.1", "1.26.4")]):
            site = folder / str(tag) / "usr/local/lib/python3.11/dist-packages"
            wanted = [f"networkx=={packages[0]}", f"numpy=={packages[1]}"]
            uv("pip", "install", "--python-version", "3.11", "--target", site, *wanted)
            refs.append(images.push(registry, f"debian:{tag}", [base, packed(folder / str(tag))]))
        yield refs, folder / "root"


@pytest.mark.parametrize("person", ["user"], indirect=True)
def test_debian_images_as_a_plain_user(person, box, environment, debian, tmp_path):  # noqa: F811
    refs, root = debian
    [library] = root.glob("usr/lib/*/libspeexdsp.so.1")
    (tmp_path / library.name).write_bytes(library.read_bytes())
    box.capture(
        "import ctypes, networkx, numpy\nctypes.CDLL('libspeexdsp.so.1')",
        "networkx.from_numpy_matrix(numpy.eye(3))",
        python=environment("networkx==3.2.1", "numpy==1.26.4", versions=["3.11"]),
        flags=["--image", refs[2]],
        env={"LD_LIBRARY_PATH": str(tmp_path)},
    )
    (person.folder / "bug.tgz").write_bytes((box.folder / "bug.tgz").read_bytes())
    result = person.replay("inconclusive")
    assert "libspeexdsp" in result["reason"]
    assert "--image captured" in result["hints"][0]
    person.replay("reproduced", "--image", "captured")
    found = person.json("bisect", "bug.tgz", "--images", ",".join(refs))
    assert (found["image"]["last_good"], found["image"]["first_bad"]) == (refs[1], refs[2])
    assert (found["package"], found["last_good"], found["first_bad"]) == ("networkx", "2.8.8", "3.0")
