"""Extras, plugins, builds and CUDA, with the mocks in gpus.py. `make test-gpu` is for a real GPU."""

import os
import subprocess
import sys

import pytest

import gpus
from conftest import BINARY
from index import Index
from machines import program
from support import by_name, free_port, need, uv
from test_sandbox import mechanism  # noqa: F401

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA wheels exist only for Linux")

FIT = "import tensorflow as tf\nif {}:\n    raise RuntimeError('cuDNN launch failure')"


@pytest.fixture(scope="module")
def gpu_index():
    with Index() as index:
        for publish in (gpus.publish_nvidia, gpus.publish_tensorflow, gpus.publish_jax, gpus.publish_torch):
            publish(index)
        yield index


@pytest.fixture
def python_with(gpu_index, box, environment):
    """Returns a function that makes a reporter's Python with the given packages."""
    gpu_index.reset()
    box.env.update(gpu_index.env, REPROBOX_TORCH_INDEX=gpu_index.url.replace("simple", "whl"))
    return lambda *requirements: environment(*requirements, index=gpu_index)


@pytest.fixture
def container(box, tmp_path):
    """The environment variables of a reporter with a system cuDNN 8.7. The box itself gets only a GPU driver."""
    box.env.update(gpus.driver(tmp_path / "driver"))
    (tmp_path / "system").mkdir()
    (tmp_path / "system" / "libcudnn.so.8.7.0").write_bytes(gpus.cudnn("8.7.0"))
    (tmp_path / "system" / "libcudnn.so.8").symlink_to("libcudnn.so.8.7.0")
    return {"LD_LIBRARY_PATH": f"{box.env['LD_LIBRARY_PATH']}:{tmp_path / 'system'}"}


def loaded(result):
    return by_name(result["fingerprint"].get("libraries", [])).get("cudnn", {}).get("version")


@pytest.fixture
def with_build(python_with, gpu_index, tmp_path):
    """Returns a function that makes a reporter's Python with a build from one of PyTorch's indexes."""

    def make(label):
        uv("venv", "--python", sys.executable, tmp_path / label)
        env = {**gpu_index.env, "UV_INDEX": gpu_index.url.replace("simple", f"whl/{label}")}
        uv("pip", "install", "--python", tmp_path / label, "torch==2.11.0", "torchvision", env=env)
        return tmp_path / label / "bin" / "python"

    return make


def test_a_host_with_only_a_driver_gets_the_reporters_cuda(box, python_with, container):
    box.capture(FIT.format("tf.fit() >= 8700"), python=python_with("tensorflow==2.13.1"), env=container)
    assert loaded(box.replay("reproduced")) == "8.7.0.84"
    assert loaded(box.replay("passed", "--cuda", "built")) == "8.6.0.163"
    assert loaded(box.replay("reproduced", "--with", "cudnn==8.9")) == "8.9.2.26"
    assert "this run had no GPU" in box.replay("inconclusive", "--cuda", "host")["reason"]
    assert loaded(box.replay("reproduced", "--cuda", "host", env=container)) == "8.7.0"
    assert "no wheel of cuDNN 8.1" in box.replay("inconclusive", "--with", "cudnn==8.1")["reason"]
    assert box.replay("passed", "--device", "cpu")["packages"] == {"tensorflow": "2.13.1"}

    newer = box.replay("reproduced", "--with", "tensorflow==2.18.0")
    assert (loaded(newer), "cannot load the reporter's cuDNN 8.7.0" in newer["notes"][0]) == ("9.3.0.75", True)
    found = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (found["package"], found["last_good"], found["first_bad"]) == ("cudnn", "8.6.0.163", "8.7.0.84")


@pytest.mark.parametrize(
    ("bug", "culprit", "first_bad"),
    [("tf.fit() >= 8600", "cudnn", "8.6.0.163"), ("tf.fit() and tf.__version__ >= '2.12'", "tensorflow", "2.12.0")],
)
def test_bisect_distinguishes_a_framework_bug_from_a_cudnn_bug(box, python_with, container, bug, culprit, first_bad):
    box.capture(FIT.format(bug), python=python_with("tensorflow==2.13.1"), env=container)
    found = box.json("bisect", "bug.tgz", "--good", "2.11", "--confirm", "1")
    assert (found["culprit"], found["first_bad"]) == (culprit, first_bad)
    assert {trial["cudnn"] for trial in found["trials"]} == {"8.5.0.96", "8.6.0.163"}


def test_the_cuda_flag_works_without_a_gpu(box, python_with):
    look = "import ctypes, os, tensorflow\nprint(ctypes.CDLL('libnvrtc.so') and os.environ['XLA_FLAGS'])"
    box.capture(
        f"import os\nif os.environ.get('LOOK'): exec({look!r})",
        "import tensorflow\n1 / 0",
        python=python_with("tensorflow==2.13.1"),
        env={"XLA_FLAGS": "--xla_gpu_cuda_data_dir=/theirs/cuda --xla_cpu_use_acl"},
    )
    assert box.replay("reproduced")["packages"] == {"tensorflow": "2.13.1"}
    result = box.replay("reproduced", "--cuda", "built", "--with", "tensorflow==2.11.1", "--env", "LOOK=1")
    assert result["packages"]["nvidia-cuda-runtime-cu11"] == "11.7.99"
    assert result["output"].startswith("--xla_cpu_use_acl --xla_gpu_cuda_data_dir=")
    assert result["output"].split()[1].endswith("site-packages/nvidia/cuda_nvcc")


def test_an_extra_is_kept_and_changes_version_with_its_framework(box, python_with):
    bundle = box.capture("import tensorflow\n1 / 0", python=python_with("tensorflow[and-cuda]==2.18.0"))
    assert by_name(bundle["packages"])["nvidia-cuda-nvcc-cu12"]["use"] == "dependency"
    assert box.replay("reproduced")["packages"]["nvidia-cuda-nvcc-cu12"] == "12.6.77"
    assert box.replay("reproduced", "--with", "tensorflow==2.17.1")["packages"]["nvidia-cudnn-cu12"] == "8.9.7.29"
    assert box.replay("reproduced", "--cuda", "host")["packages"] == {"tensorflow": "2.18.0"}
    assert "tensorflow[and-cuda]" in box.run("export", "bug.tgz", "--format", "script").stdout


def test_cuda_13_is_installed_with_libdevice(box, python_with):
    found = "os.path.exists(os.environ.get('XLA_FLAGS', '').rpartition('=')[2] + '/nvvm/libdevice')"
    box.capture(f"import jax, os\nassert {found}", python=python_with("jax==0.7.2"))
    assert box.replay("passed", "--with", "cuda==13.0")["packages"]["nvidia-nvvm"] == "13.0.88"


def test_jax_and_its_plugin_change_version_together(box, python_with, tmp_path):
    box.capture("import jax\njax.fit()", python=python_with("jax[cuda12]==0.7.2"))
    assert box.replay("passed", "--with", "jax==0.6.2")["packages"]["jax-cuda12-plugin"] == "0.6.2"
    packages = box.replay("reproduced", "--cuda", "built")["packages"]
    assert (packages["nvidia-cudnn-cu12"], packages["nvidia-cuda-runtime-cu12"]) == ("9.3.0.75", "12.3.101")
    assert set(box.replay("reproduced", "--cuda", "host")["packages"]) == {"jax", "jax-cuda12-plugin"}

    box.capture("import jax\njax.fit()", python=python_with("jax==0.7.2"))
    found = box.json("bisect", "bug.tgz", "--package", "jax[cuda12]", "--good", "0.6.1", "--confirm", "1")
    assert by_name(found["also_changed"])["jax-cuda12-plugin"]["from"] == "0.6.2"
    assert found["repeat"][:2] == ["--package", "jax[cuda12]"]

    box.capture("import jax\njax.fit()", python=python_with("jax[cuda13]==0.7.2"))
    result = box.replay("reproduced", env=gpus.driver(tmp_path / "old", version="550.54.15"))
    assert "jax-cuda12-plugin" in result["packages"]
    assert "CUDA 13 needs driver 580" in result["notes"][0]


def test_a_gpu_plugin_is_installed_although_nothing_imports_it(box, python_with, gpu_index):
    box.capture(FIT.format("tf.__version__ > '2.13'"), python=python_with("tensorflow==2.13.1", "tensorflow-metal"))
    assert box.replay("reproduced")["packages"]["tensorflow-metal"] == "1.0.1"
    assert box.replay("passed", "--with", "tensorflow==2.11.1")["packages"]["tensorflow-metal"] == "0.7.1"
    assert "tensorflow-metal" not in box.replay("reproduced", "--device", "cpu")["packages"]
    gpu_index.fault = lambda path: 404 if "metal" in path else None
    assert "without tensorflow-metal" in box.replay("inconclusive", "--with", "tensorflow==2.12.0")["reason"]


@pytest.mark.parametrize("label", ["cpu", "cu128", "rocm6.4"])
def test_the_exact_torch_build_is_installed_from_its_index(box, with_build, label):
    box.capture("import torch, torchvision\ntorch.fit()", python=with_build(label))
    result = box.replay("reproduced")
    assert (result["packages"]["torch"], result.get("notes")) == (f"2.11.0+{label}", None)
    packages = box.replay("passed", "--with", "torch==2.10.0")["packages"]
    assert (packages["torch"], packages["torchvision"]) == (f"2.10.0+{label}", f"0.25.0+{label}")
    assert "nvidia-cuda-runtime" not in packages


@pytest.mark.parametrize(
    ("folder", "wanted", "older"),
    [
        ("nightly/cu128", {"torch": "2.12.0.dev20260302+cu128", "triton": "3.6.0+git8fedd49b"}, "2.12.0.dev20260301"),
        ("rocm7.14", {"torch": "2.11.0+rocm7.14", "rocm": "7.14.0", "rocm-sdk-device-gfx942": "7.14.0"}, "2.10.0"),
        ("cu128", {"torch": "2.11.0+cu128", "torchcodec": "0.11.0+cu128"}, "2.10.0"),
    ],
)
def test_packages_tied_to_a_torch_build_come_from_the_same_index(
    box, python_with, gpu_index, tmp_path, folder, wanted, older
):
    uv("venv", "--python", sys.executable, tmp_path / "env")
    env = {**gpu_index.env, "UV_INDEX": gpu_index.url.replace("simple", f"whl/{folder}")}
    uv("pip", "install", "--python", tmp_path / "env", *map("==".join, wanted.items()), env=env)
    box.capture(f"import {'torchcodec, ' * ('torchcodec' in wanted)}torch\ntorch.fit()", python=tmp_path / "env")
    result = box.replay("reproduced")
    assert (wanted.items() <= result["packages"].items(), result["differences"]) == (True, [])
    packages = box.replay("passed", "--with", f"torch=={older}")["packages"]
    assert packages == {**wanted, "torch": f"{older}+{folder.rpartition('/')[2]}"}


def test_the_nearest_build_is_used_with_a_note(box, with_build, gpu_index, tmp_path):
    box.capture("import torch, torchvision\ntorch.fit()", python=with_build("cu128"))
    older = box.replay("passed", "--with", "torch==2.9.0")
    assert (older["packages"]["torch"], "none of your indexes has 2.9.0+cu128" in older["notes"][0]) == (
        "2.9.0+cu126",
        True,
    )
    assert box.replay("passed", "--with", "torch==2.10.0+cpu")["packages"]["torchvision"] == "0.25.0+cpu"

    asked = []
    gpu_index.fault = asked.append
    volta = box.run("replay", "bug.tgz", status=1, env=gpus.driver(tmp_path / "volta"))
    assert "2.11.0+cu126, because its CUDA 12.8 build has no code for the Tesla V100" in volta.stderr
    assert volta.stderr.index("no code") < volta.stderr.index("running")
    assert not [path for path in asked if "cu128" in path]

    # If the user has configured one of PyTorch's indexes, the others are found from its URL.
    env = {"REPROBOX_TORCH_INDEX": "", "UV_INDEX": gpu_index.url.replace("simple", "whl/cpu")}
    assert box.replay("reproduced", env=env)["packages"]["torch"] == "2.11.0+cu128"
    box.replay("reproduced")
    gpu_index.fault = lambda path: 500
    box.replay("reproduced")
    gpu_index.fault = lambda path: 500 if "/whl/" in path else None
    assert (
        "looking for torch 2.10.0+cu126"
        in box.run("replay", "bug.tgz", "--with", "torch==2.10.0+cu126", status=2).stderr
    )


def test_a_gpu_from_a_different_vendor_gets_its_own_build(box, with_build, tmp_path):
    box.capture("import torch\ntorch.fit()", python=with_build("rocm6.4"))
    result = box.replay(
        "inconclusive", "--device", "gpu", env=gpus.driver(tmp_path / "a", card="A100", capability="8.0")
    )
    assert (result["packages"], "different vendor" in result["notes"][0]) == ({"torch": "2.11.0+cu128"}, True)


def test_a_difference_between_builds_is_not_blamed_on_a_release(box, with_build):
    python = with_build("cu128")
    box.capture("import torch\nassert 'cu128' not in torch.__version__", python=python)
    found = box.json("bisect", "bug.tgz", "--good", "2.9", "--confirm", "1", status=1)
    assert (found["outcome"], found["passes_with"]) == ("inconsistent", ["with the build 2.10.0+cu126"])
    box.capture("import torch\nassert torch.__version__.startswith('2.9')", python=python)
    found = box.json("bisect", "bug.tgz", "--good", "2.9", "--confirm", "1")
    assert (found["culprit"], found["first_bad"]) == ("torch", "2.10.0")


def test_a_captured_cudnn_without_a_wheel_is_inconclusive(box, python_with, container, tmp_path):
    (tmp_path / "system" / "libcudnn.so.8").unlink()
    (tmp_path / "system" / "libcudnn.so.8").write_bytes(gpus.cudnn("8.1.0"))
    box.capture(FIT.format("tf.fit() == 8100"), python=python_with("tensorflow==2.11.1"), env=container)
    assert "cuDNN 8.1.0 has no wheel" in box.replay("inconclusive")["reason"]
    box.replay("passed", "--cuda", "built")
    found = box.json("bisect", "bug.tgz", "--confirm", "1", env=container, status=1)
    assert (found["outcome"], "this machine's CUDA and cuDNN" in found["notes"][0]) == ("inconsistent", True)


def test_cuda_wheels_installed_for_jax_are_not_treated_as_tensorflows_extra(box, python_with):
    box.capture("import tensorflow\n1 / 0", python=python_with("tensorflow==2.17.1", "jax[cuda12]==0.7.2"))
    assert box.replay("reproduced")["packages"] == {"tensorflow": "2.17.1"}


def test_without_pytorchs_index_a_pass_is_inconclusive(box, with_build):
    box.capture("import os, torch\nos.environ.get('PASS') or torch.fit()", python=with_build("cpu"))
    box.env.update(REPROBOX_TORCH_INDEX="", HTTPS_PROXY=f"http://127.0.0.1:{free_port()}", NO_PROXY="127.0.0.1")
    result = box.replay("reproduced")
    assert (result["packages"]["torch"], "REPROBOX_TORCH_INDEX" in result["notes"][0]) == ("2.11.0", True)
    assert "not on the reporter's build" in box.replay("inconclusive", "--env", "PASS=1")["reason"]


def test_the_default_torch_build_is_replaced_on_an_old_driver(box, python_with, tmp_path):
    box.capture("import torch\ntorch.fit()", python=python_with("torch==2.11.0"))
    old = gpus.driver(tmp_path / "old", version="550.54.15", card="A100", capability="8.0")
    assert box.replay("reproduced", env=old)["packages"]["torch"] == "2.11.0"  # the report needs no GPU
    assert box.replay("inconclusive", "--device", "gpu", env=old)["packages"] == {"torch": "2.11.0+cu128"}
    older = gpus.driver(tmp_path / "older", version="470.57.02", card="A100", capability="8.0")
    assert "needs driver 580" in box.replay("inconclusive", "--device", "gpu", env=older)["reason"]


@pytest.mark.parametrize("work", ["tf.fit()", "pass"])
def test_a_crash_in_the_first_gpu_cell_is_inconclusive_without_a_gpu(box, python_with, container, work):
    crash = f"{work}\nif os.environ.get('ON_GPU'):\n    os.abort()"
    options = {
        "python": python_with("tensorflow==2.13.1"),
        "env": {**container, "ON_GPU": "1"},
        "flags": ["--no-check"],
    }
    bundle = box.capture("import os, tensorflow as tf", crash, **options)
    assert loaded(bundle) == ("8.7.0" if work != "pass" else None)
    plain = {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": ""}
    assert "this run had no GPU" in box.replay("inconclusive", env=plain)["reason"]
    box.replay("passed", "--device", "cpu", env=plain)


def test_a_library_that_native_code_loads_is_recorded_before_a_crash(box, container):
    loads = gpus.library(
        "#include <dlfcn.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
        'void run(void) { usleep(200000); dlopen("libcudnn.so.8", RTLD_NOW); usleep(500000); abort(); }'
    )
    (box.folder / "op.so").write_bytes(loads)
    bundle = box.capture("import ctypes\nctypes.CDLL('./op.so').run()", flags=["--no-check"], env=container)
    assert loaded(bundle) == "8.7.0"


def test_machine_specific_environment_variables_come_from_the_replaying_machine(box, mechanism, tmp_path):  # noqa: F811
    names = ["HSA_OVERRIDE_GFX_VERSION", "NCCL_SOCKET_IFNAME", "CUDA_DEVICE_ORDER", "TPU_WORKER_ID", "NCCL_DEBUG"]
    (tmp_path / "toolkit" / "bin").mkdir(parents=True)
    (tmp_path / "toolkit" / "bin" / "nvcc").write_text("#!/bin/sh\necho toolkit\n")
    (tmp_path / "toolkit" / "bin" / "nvcc").chmod(0o755)
    box.capture(
        f"import os\nprint(*map(os.environ.get, {names}), os.popen('nvcc').read())\n1 / 0",
        env=dict.fromkeys(names, "theirs"),
    )
    here = {**dict.fromkeys(names[1:], "ours"), "PATH": f"{tmp_path}/toolkit/bin:{os.environ['PATH']}"}
    assert box.replay_here(env=here)["output"].startswith("None None ours ours theirs toolkit")


def test_the_sandbox_allows_what_cuda_and_its_compilers_need(box, mechanism):  # noqa: F811
    program("gcc")
    child = "import os; open(f'/proc/self/task/{os.getpid()}/comm', 'w').write('worker')"
    box.capture(
        f"import os, subprocess, sys\nsubprocess.run([sys.executable, '-c', {child!r}], check=True)",
        "subprocess.run('gcc -x c - && ./a.out', input=b'int main() {}', shell=True, check=True)",
        f"names = ['proc/sys/kernel/core_pattern', 'proc/{os.getpid()}/oom_score_adj']",
        "print('null' in os.listdir('/dev'), [os.access(os.sep + name, os.W_OK) for name in names])",
        "1 / 0",
    )
    assert box.replay_here()["output"].startswith("True [False, False]")


def test_doctor_runs_a_gpu_kernel_and_reports_what_blocks_it(box, mechanism, index, tmp_path):  # noqa: F811
    box.env.update(gpus.driver(tmp_path / "driver"))
    check = by_name(box.json("doctor")["checks"])["GPU kernel"]
    assert check["detail"] == f"a kernel ran in a process and its child; sandbox: {mechanism}"
    check = by_name(box.json("doctor", env={"CUDA_VISIBLE_DEVICES": "9"})["checks"])["GPU kernel"]
    assert (check["status"], "CUDA_VISIBLE_DEVICES" in check["fix"]) == ("failed", True)


def test_a_gpu_kernel_runs_without_namespaces(box, index, tmp_path):
    box.env.update(gpus.driver(tmp_path / "driver"))
    box.as_on_ubuntu()
    assert "a kernel ran in a process and its child" in by_name(box.json("doctor")["checks"])["GPU kernel"]["detail"]


def test_a_device_file_missing_after_boot_is_created_before_the_run(box, tmp_path):
    need(os.getuid() == 0, "root access")
    box.capture("import os\nassert not os.path.exists('/dev/nvidia-uvm')", "1 / 0")
    env = {**os.environ, **box.env, **gpus.driver(tmp_path / "driver"), "REPROBOX_SANDBOX": "landlock"}
    (tmp_path / "driver/bin/nvidia-modprobe").write_text("#!/bin/sh\ntouch /dev/nvidia-uvm\n")
    (tmp_path / "driver/bin/nvidia-modprobe").chmod(0o755)
    boot = 'mount -t tmpfs none /dev && touch /dev/nvidiactl /dev/null && exec "$@"'
    replay = [BINARY, "replay", box.folder / "bug.tgz", "--here", "--python", sys.executable]
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", boot, "sh", *replay]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert "AssertionError" in done.stdout, done.stdout + done.stderr
