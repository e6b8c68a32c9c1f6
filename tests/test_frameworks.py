"""Real frameworks and servers. These download gigabytes, so `make test-slow` runs them."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from run_notebook import report
from support import ROOT, by_name, need

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture
def tensorflow(environment):
    return lambda version: environment(
        f"tensorflow-cpu=={version}", "numpy<2", "ipykernel", "ipython<8.22", versions=["3.10"]
    )


def example(box, start_kernel, python, name, **env):
    kernel = start_kernel(python, load=False, **env)
    shown = report(kernel, ROOT / "examples" / name / "notebook.py", ["-o", "bug.tgz"])
    assert shown.text, shown.stderr
    return box.inspect()


def test_an_abort_is_captured_from_a_dead_kernel_and_passes_on_a_fixed_release(box, start_kernel, tensorflow):
    bundle = example(box, start_kernel, tensorflow("2.10.0"), "tf-abort-conv-transpose", TF_ENABLE_ONEDNN_OPTS="0")
    assert bundle["failure"]["type"] == "SIGABRT"
    assert "Expected shape dimensions to be non-negative" in bundle["failure"]["message"]
    assert by_name(bundle["variables"])["codes"]["shape"] == [2, 4, 6, 8]
    assert box.replay("reproduced")["match"] == "exact"
    box.replay("passed", "--with", "tensorflow-cpu==2.13.1")


def test_an_abort_that_depends_on_an_environment_variable(box, start_kernel, tensorflow):
    bundle = example(box, start_kernel, tensorflow("2.13.1"), "tf-abort-onednn-only", TF_ENABLE_ONEDNN_OPTS="1")
    assert bundle["environment"]["TF_ENABLE_ONEDNN_OPTS"] == "1"
    assert box.replay("reproduced")["match"] == "exact"
    box.replay("passed", "--env", "TF_ENABLE_ONEDNN_OPTS=0")


def test_a_gpu_only_op_is_diagnosed(box, start_kernel, tensorflow):
    bundle = example(box, start_kernel, tensorflow("2.13.1"), "tf-needs-gpu-cudnn")
    (diagnosis,) = bundle["diagnosis"]
    assert diagnosis["id"] == "no-gpu"
    assert "CPU-only build" in diagnosis["summary"]
    assert box.replay("reproduced")["match"] == "exact"


def shapes(bundle):
    return {v["name"]: (v.get("shape"), v.get("dtype")) for v in bundle["variables"]}


def test_tensorflow_shapes_are_recorded(box, tensorflow):
    bundle = box.capture(
        "import tensorflow as tf\nweights = tf.Variable(tf.zeros([2, 3]))\nragged = tf.ragged.constant([[1], [2, 3]])",
        "symbolic = tf.keras.Input((5,))\nseen = []\ndef rows():\n    seen.append(1)\n    yield [1.0]",
        "data = tf.data.Dataset.from_generator(rows, output_signature=tf.TensorSpec([1])).batch(4)",
        "raise ValueError(len(seen))",
        python=tensorflow("2.13.1"),
    )
    assert bundle["failure"]["message"] == "0"
    found = shapes(bundle)
    assert (found["weights"], found["ragged"]) == (([2, 3], "float32"), ([2, None], "int32"))
    assert found["symbolic"] == ([None, 5], "float32")
    assert by_name(bundle["variables"])["data"]["items"][0]["shape"] == [None, 1]
    assert by_name(bundle["fingerprint"]["frameworks"])["tensorflow"]["devices"] == ["CPU:0"]


def test_torch_without_a_gpu(box, environment):
    bundle = box.capture(
        "import torch\nbatch = {'image': torch.zeros(8, 3, dtype=torch.float16)}\nlayer = torch.nn.Linear(4, 2)",
        "calls = []\nclass Spy(torch.Tensor):\n    __torch_function__ = classmethod(lambda *a, **k: calls.append(a))",
        "spy = torch.Tensor._make_subclass(Spy, torch.zeros(2))",
        "assert not calls and not torch.cuda.is_initialized()\nbatch['image'].cuda()",
        python=environment("torch"),
    )
    image = by_name(bundle["variables"])["batch"]["items"][0]
    assert image == {"name": "image", "type": "torch.Tensor", "shape": [8, 3], "dtype": "float16", "device": "cpu"}
    assert [diagnosis["id"] for diagnosis in bundle["diagnosis"]] == ["no-gpu"]
    torch = by_name(bundle["fingerprint"]["frameworks"])["torch"]
    loaded = by_name(bundle["fingerprint"]["libraries"])
    assert loaded["cuda"]["version"].startswith(torch["built_cuda"])
    assert loaded["cudnn"]["version"].startswith(torch["built_cudnn"].split(".")[0])
    assert box.replay("reproduced")["differences"] == []


def test_torchs_values_are_seeded_and_compared(box, environment):
    python = environment("torch", "numpy")
    values = "out = torch.nn.Linear(3, 2).state_dict(), torch.randn(2).bfloat16(), torch.eye(2).to_sparse()"
    box.capture("import torch", values, python=python, flags=["--changed", "out", "--no-check"])
    box.replay_here("reproduced", python=python)


def test_torchrun_and_a_data_loader(box, environment):
    python = environment("torch", "pyyaml")
    torchrun = [Path(python).with_name("torchrun"), "--nproc_per_node", "2"]
    box.write("job.yaml", "failing_rank: 1\n")
    box.write(
        "job.py",
        "import torch, torch.distributed as dist, yaml\njob = yaml.safe_load(open('job.yaml'))\n"
        "dist.init_process_group('gloo')\nweights = torch.ones(2, 3)\n"
        "if dist.get_rank() == job['failing_rank']:\n    weights @ weights\ndist.barrier()\n",
    )
    bundle = box.json("capture", "-o", "bug.tgz", "--", *torchrun, "job.py")
    failure = bundle["failure"]
    assert (failure["type"], failure["rank"], failure["wrappers"][-1]["type"]) == (
        "RuntimeError",
        1,
        "ChildFailedError",
    )
    assert by_name(bundle["variables"])["weights"]["shape"] == [2, 3]
    for mechanism in ("bubblewrap", "landlock"):
        result = box.replay_here(python=python, env={"REPROBOX_SANDBOX": mechanism})
        assert (result["match"], result["failure"]["rank"]) == ("exact", 1)
    box.replay("reproduced")

    bundle = box.capture(
        "import torch\nclass Rows(torch.utils.data.Dataset):\n    def __len__(self):\n        return 4\n"
        "    def __getitem__(self, i):\n        row = torch.ones(5)\n        return row.view(2, 2)",
        "list(torch.utils.data.DataLoader(Rows(), num_workers=2))",
        python=python,
    )
    assert (bundle["failure"]["frames"][-1]["function"], by_name(bundle["variables"])["row"]["shape"]) == (
        "__getitem__",
        [5],
    )
    assert bundle["check"]["verdict"] == "reproduced"

    box.capture(
        "import torch\nrows, total = torch.ones(8, 5), 0",
        "for strategy in ('file_descriptor', 'file_system'):\n"
        "    torch.multiprocessing.set_sharing_strategy(strategy)\n"
        "    for method in ('fork', 'spawn', 'forkserver'):\n"
        "        total += len(list(torch.utils.data.DataLoader(rows, num_workers=2, multiprocessing_context=method)))",
        "raise ValueError(total)",
        python=python,
        flags=["--no-check"],
    )
    box.as_on_ubuntu()
    assert box.replay_here(python=python)["failure"]["message"] == "48"


def test_jax(box, environment):
    bundle = box.capture(
        "import jax, jax.numpy as jnp\nparams = {'w': jnp.ones((3, 2))}",
        "@jax.jit\ndef apply(params, x):\n    return x @ params['w']",
        "apply(params, jnp.ones((5, 4), 'int32'))",
        python=environment("jax"),
    )
    assert shapes(bundle)["x"] == ([5, 4], "int32")
    assert by_name(bundle["variables"])["params"]["items"][0]["shape"] == [3, 2]
    assert by_name(bundle["fingerprint"]["frameworks"])["jax"]["devices"] == ["CPU:0"]
    assert box.replay("reproduced")["match"] == "exact"


def test_a_conda_environment(box, tmp_path):
    micromamba = need(shutil.which("micromamba"), "micromamba")
    env = tmp_path / "conda"
    subprocess.run(
        [micromamba, "create", "-qy", "-p", env, "-c", "conda-forge", "python=3.10", "numpy=1.26.4"], check=True
    )
    numpy = by_name(box.capture("import numpy\nnumpy.array([[1], [2, 3]])", python=env)["packages"])["numpy"]
    assert (numpy["version"], numpy["installer"], numpy.get("origin")) == ("1.26.4", "conda", None)
    assert box.replay("reproduced")["packages"]["numpy"] == "1.26.4"


def test_an_opennmt_training_command(box, environment):
    python = environment("OpenNMT-tf==2.32.0", "tensorflow-cpu==2.13.1", versions=["3.10"])
    box.write("data/vocab.txt", "<blank>\n<s>\n</s>\na\nb\n")
    box.write("data/text.txt", "a b\nb a\n")
    box.write("data/align.txt", "0-7\n0-0\n")  # the first pair points past its sentence's end
    data = {
        "source_vocabulary": "data/vocab.txt",
        "target_vocabulary": "data/vocab.txt",
        "train_features_file": "data/text.txt",
        "train_labels_file": "data/text.txt",
        "train_alignments": "data/align.txt",
    }
    train = {"max_step": 2, "batch_type": "examples", "batch_size": 2, "effective_batch_size": None}
    box.write("config.yml", json.dumps({"model_dir": "run", "data": data, "train": train}))
    command = [
        Path(python).with_name("onmt-main"),
        "--model_type",
        "TransformerTiny",
        "--config",
        "config.yml",
        "--auto_config",
        "train",
    ]
    bundle = box.json("capture", "--include", "config.yml", "--include", "data", "-o", "bug.tgz", "--", *command)
    assert bundle["failure"]["type"] == "InvalidArgumentError"
    assert box.replay("reproduced")["match"] == "exact"


FUNCTION = """
CREATE EXTENSION plpython3u;
CREATE FUNCTION third(output text) RETURNS int LANGUAGE plpython3u AS $$
import reprobox
body = plpy.execute("SELECT prosrc FROM pg_proc WHERE proname = 'third'")[0]["prosrc"]
rows = [[1, 2], [3, 4]]
with reprobox.capture(output, source=body):
    return rows[2][0]
$$;
"""


def test_a_function_in_postgresql(box):
    bin_folder = (
        need(sorted(Path("/usr/lib/postgresql").glob("*/lib/plpython3.so")), "PL/Python")[-1].parent.parent / "bin"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(ROOT / "bin" / "reprobox", folder)
        shutil.copytree(ROOT / "python" / "reprobox", f"{folder}/site/reprobox")
        env = {"PYTHONPATH": f"{folder}/site", "PATH": f"{folder}:/usr/bin:/bin", "REPROBOX_HOME": f"{folder}/state"}
        options = {"env": env, "cwd": folder, "text": True, **({"user": "postgres"} if os.geteuid() == 0 else {})}
        subprocess.run([bin_folder / "initdb", "-D", "data", "-U", "test"], check=True, capture_output=True, **options)
        server = subprocess.Popen([bin_folder / "postgres", "-D", "data", "-k", folder, "-h", ""], **options)

        def sql(*statements):
            flags = [flag for statement in statements for flag in ("-c", statement)]
            command = [bin_folder / "psql", "-At", "-h", folder, "-U", "test", "postgres", *flags]
            return subprocess.run(command, capture_output=True, check=False, **options)

        try:
            while sql("SELECT 1").returncode and server.poll() is None:
                time.sleep(0.1)
            sql(FUNCTION)
            done = sql("SELECT pg_backend_pid()", f"SELECT third('{folder}/bug.tgz')", "SELECT pg_backend_pid()")
        finally:
            server.terminate()
            server.wait()
        assert "IndexError" in done.stderr
        before, after = done.stdout.split()
        assert before == after
        shutil.copy(f"{folder}/bug.tgz", box.folder)
    assert by_name(box.inspect()["variables"])["rows"]["shape"] == [2]
    assert box.replay("reproduced")["match"] == "exact"
