"""Mocks of a GPU's driver, of NVIDIA's wheels and of the frameworks that use them. They need no GPU."""

import functools
import os
import subprocess
import tempfile
from pathlib import Path

from index import FAILS, WORKS
from machines import program

DRIVER = """
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static unsigned memory;
/* Since release 570, the driver fails if it cannot name its thread. */
int cuInit(int flags) {
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", getpid());
    return open(path, O_WRONLY | O_CREAT | O_TRUNC, 0666) < 0 ? 304 : getenv("CUDA_VISIBLE_DEVICES") ? 100 : 0;
}
int cuDeviceGet() { return 0; }
int cuDevicePrimaryCtxRetain() { return 0; }
int cuCtxSetCurrent() { return 0; }
int cuModuleLoadData() { return 0; }
int cuModuleGetFunction() { return 0; }
int cuMemAlloc_v2(unsigned **place) { *place = &memory; return 0; }
int cuLaunchKernel(void *f, int a, int b, int c, int d, int e, int g, int h, void *s, unsigned ***arguments) {
    **arguments[0] = 42;
    return 0;
}
int cuMemcpyDtoH_v2(unsigned *to, unsigned *from) { *to = *from; return 0; }
"""


@functools.cache
def library(source):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "library.so")
        command = [program("gcc"), "-shared", "-fPIC", "-x", "c", "-o", file, "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return file.read_bytes()


def cudnn(version):
    major, minor, patch = map(int, version.split(".")[:3])
    number = major * (1000 if major < 9 else 10000) + minor * 100 + patch
    return library(f"long cudnnGetVersion(void) {{ return {number}; }}")


def driver(folder, version="570.86.10", card="Tesla V100", capability="7.0"):
    """Make a driver's files in a folder, and return the environment variables that select them."""
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "nvidia-smi").write_text(f"#!/bin/sh\necho '0, {card}, 16384 MiB, {version}, {capability}'\n")
    (folder / "bin" / "nvidia-smi").chmod(0o755)
    (folder / "lib").mkdir()
    (folder / "lib" / "libcuda.so.1").write_bytes(library(DRIVER))
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}", "LD_LIBRARY_PATH": str(folder / "lib")}


# This mock finds a GPU if it can load the driver and the major version of cuDNN that it was built for.
TENSORFLOW = """
import ctypes, os, sys, types
from tensorflow.python.platform.build_info import build_info

def fit():
    devices = ["CPU:0"]
    context = types.SimpleNamespace(_physical_devices=[])
    sys.modules["tensorflow.python.eager.context"] = types.SimpleNamespace(_context=context)
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0) == 0:
            cudnn = ctypes.CDLL("libcudnn.so." + build_info["cudnn_version"]).cudnnGetVersion()
            devices.append("GPU:0")
    except OSError:
        pass
    context._physical_devices += [types.SimpleNamespace(name=name) for name in devices]
    return cudnn if "GPU:0" in devices else 0
"""


def publish_nvidia(index):
    for major, runtimes, cudnns in (
        (11, ["11.7.99", "11.8.89"], ["8.5.0.96", "8.6.0.163", "8.7.0.84", "8.9.2.26"]),
        (12, ["12.1.105", "12.3.101", "12.6.77"], ["8.9.7.29", "9.3.0.75", "9.8.0.87"]),
    ):
        for version in runtimes:
            files = {"nvidia/cuda_nvcc/bin/ptxas": "", "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc": ""}
            index.add(f"nvidia-cuda-nvcc-cu{major}", version, files=files)
            index.add(f"nvidia-cuda-runtime-cu{major}", version, files={"nvidia/cuda_runtime/__init__.py": ""})
            files = {f"nvidia/cuda_nvrtc/lib/libnvrtc.so.{major}": library("")}
            index.add(f"nvidia-cuda-nvrtc-cu{major}", version, files=files)
        for version in cudnns:
            files = {f"nvidia/cudnn/lib/libcudnn.so.{version[0]}": cudnn(version)}
            index.add(f"nvidia-cudnn-cu{major}", version, files=files)
    index.add("nvidia-cuda-runtime", "13.0.96", files={"nvidia/cu13/__init__.py": ""})
    index.add("nvidia-cuda-nvcc", "13.0.88", files={"nvidia/cu13/bin/ptxas": ""})
    index.add("nvidia-nvvm", "13.0.88", files={"nvidia/cu13/nvvm/libdevice/libdevice.10.bc": ""})


def publish_tensorflow(index):
    for version, cuda, declared in (
        ("2.11.1", "11.2", None),
        ("2.12.0", "11.8", None),
        ("2.13.1", "11.8", None),
        ("2.17.1", "12.3", ("12.3.101", "8.9.7.29")),
        ("2.18.0", "12.6", ("12.6.77", "9.3.0.75")),
    ):
        info = {"cuda_version": cuda, "cudnn_version": declared[1][0] if declared else "8", "is_cuda_build": True}
        files = {
            "tensorflow/__init__.py": f"__version__ = {version!r}\n{TENSORFLOW}",
            "tensorflow/python/platform/build_info.py": f"build_info = {info!r}",
        }
        parts = zip(("cuda-runtime", "cuda-nvcc", "cudnn"), (declared[0], *declared), strict=True) if declared else ()
        requires = [f"nvidia-{part}-cu12=={wanted}; extra == 'and-cuda'" for part, wanted in parts]
        index.add("tensorflow", version, files=files, requires=requires)
    for version in ("0.7.1", "0.8.0", "1.0.1"):
        index.add("tensorflow-metal", version, files={"tensorflow-plugins/libmetal_plugin.dylib": ""})


def publish_jax(index):
    for version, code in (("0.6.1", WORKS), ("0.6.2", WORKS), ("0.7.2", FAILS)):
        requires = [f"jax-cuda{major}-plugin[with-cuda]=={version}; extra == 'cuda{major}'" for major in (12, 13)]
        index.add("jax", version, code, requires=[*requires, f"jax-cuda12-plugin=={version}; extra == 'cuda12-local'"])
        wheels = ["nvidia-cuda-nvcc-cu12>=12.3", "nvidia-cuda-runtime-cu12>=12.1", "nvidia-cudnn-cu12>=9.3"]
        index.add("jax-cuda12-plugin", version, requires=[f"{each}; extra == 'with-cuda'" for each in wheels])
        wheels = ["nvidia-cuda-nvcc", "nvidia-cuda-runtime"]
        index.add("jax-cuda13-plugin", version, requires=[f"{each}; extra == 'with-cuda'" for each in wheels])


def publish_torch(index):
    """The index's own builds are for CUDA 13. Each label has a folder below /whl, as on PyTorch's index."""
    for version, code in (("2.9.0", WORKS), ("2.10.0", WORKS), ("2.11.0", FAILS)):
        vision = f"0.{int(version.split('.')[1]) + 15}.0"
        index.add("torch", version, code, requires=["nvidia-cuda-runtime==13.0.96"])
        index.add("torchvision", vision, requires=[f"torch=={version}"])
        for label, requires in {"cpu": [], "cu126": [], "cu128": [], "rocm6.4": ["pytorch-triton-rocm==3.5.0"]}.items():
            if (version, label) != ("2.9.0", "cu128"):
                index.add("torch", f"{version}+{label}", code, requires=requires, folder=f"whl/{label}")
                index.add("torchvision", f"{vision}+{label}", requires=[f"torch=={version}"], folder=f"whl/{label}")
    index.add("pytorch-triton-rocm", "3.5.0", folder="whl/rocm6.4")
    index.add("torchcodec", "0.11.0", "raise OSError('libnvrtc.so.13: cannot open shared object file')")
    index.add("torchcodec", "0.11.0+cu128", folder="whl/cu128")
    index.add("triton", "3.6.0")
    index.add("triton", "3.6.0+git8fedd49b", folder="whl/nightly/cu128")
    for day, code in (("20260301", WORKS), ("20260302", FAILS)):
        requires = ["triton==3.6.0+git8fedd49b"]
        index.add("torch", f"2.12.0.dev{day}+cu128", code, requires=requires, folder="whl/nightly/cu128")
    for version, code in (("2.10.0", WORKS), ("2.11.0", FAILS)):
        index.add("torch", f"{version}+rocm7.14", code, requires=["rocm==7.14.*"], folder="whl/rocm7.14")
    index.add("rocm", "7.14.0", source=True, requires=["rocm-sdk-device-gfx942==7.14.0"], folder="whl/rocm7.14")
    index.add("rocm-sdk-device-gfx942", "7.14.0", folder="whl/rocm7.14")
