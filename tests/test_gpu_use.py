"""A pass without a GPU proves nothing if any of the reporter's libraries used one."""

import sys

import pytest

from gpus import driver

LOAD = "import ctypes\ntry:\n    cuda = ctypes.CDLL('libcuda.so.1')\nexcept OSError:\n    cuda = None\n"
BOOSTER = LOAD + "def fit():\n    if cuda and cuda.cuInit(0) == 0: raise RuntimeError('illegal memory access')\n"


def write_torch(box, cuda):
    """A CUDA build loads the driver when it is imported."""
    code = f"import types\n__version__ = '2.4.0'\nversion = types.SimpleNamespace(cuda={cuda!r})\n"
    box.write("torch/__init__.py", code + (LOAD + "cuda and cuda.cuInit(0)\n" if cuda else ""))


def capture(box, machine, code):
    box.write("run.py", code)
    return box.json("capture", "-o", "bug.tgz", "--no-check", "--", sys.executable, "run.py", env=machine)


@pytest.mark.parametrize("cuda", [None, "12.4"])
def test_gpu_use_by_another_library_counts_although_the_framework_is_idle(box, tmp_path, cuda):
    machine = driver(tmp_path / "driver")
    write_torch(box, cuda)
    box.write("booster.py", BOOSTER)
    assert capture(box, machine, "import torch, booster\nbooster.fit()\n")["format"] == 3
    assert "GPU" in box.replay_here("inconclusive")["reason"]
    box.replay_here("passed", "--device", "cpu")
    box.replay_here("reproduced", "--device", "gpu", env=machine)


@pytest.mark.parametrize("hidden", [False, True])
def test_a_gpu_that_was_not_used_is_not_required(box, tmp_path, hidden):
    machine = {**driver(tmp_path / "driver"), **({"CUDA_VISIBLE_DEVICES": ""} if hidden else {})}
    write_torch(box, "12.4")
    box.write("booster.py", BOOSTER if hidden else "def fit(): pass")
    assert capture(box, machine, "import os, torch, booster\nbooster.fit()\nos.environ['FIXED']\n")["format"] == 1
    box.replay_here("passed", "--env", "FIXED=1")
