"""Run a tiny computation on an accelerator, using only its driver, to check that a replay could use it."""

from __future__ import annotations

import ctypes
import glob
import os
import subprocess
import sys
from typing import Any

_ANSWER = 42
# The driver compiles this for whatever card it has.
_PTX = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry answer(.param .u64 place)
{
    .reg .u32 value;
    .reg .u64 address;
    ld.param.u64 address, [place];
    cvta.to.global.u64 address, address;
    mov.u32 value, 42;
    st.global.u32 [address], value;
    ret;
}
"""


class DriverError(Exception):
    """One of the driver's functions has failed."""


def _call(library: ctypes.CDLL, name: str, *args: Any) -> None:
    status = getattr(library, name)(*args)
    if status:
        raise DriverError(f"{name} returned error {status}")


def _nvidia() -> int:
    cuda = ctypes.CDLL("libcuda.so.1")
    device, result, memory = ctypes.c_int(), ctypes.c_uint32(), ctypes.c_uint64()
    context, module, kernel = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    _call(cuda, "cuInit", 0)
    _call(cuda, "cuDeviceGet", ctypes.byref(device), 0)
    _call(cuda, "cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    _call(cuda, "cuCtxSetCurrent", context)
    _call(cuda, "cuModuleLoadData", ctypes.byref(module), _PTX)
    _call(cuda, "cuModuleGetFunction", ctypes.byref(kernel), module, b"answer")
    _call(cuda, "cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(4))
    arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
    _call(cuda, "cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
    _call(cuda, "cuMemcpyDtoH_v2", ctypes.byref(result), memory, ctypes.c_size_t(4))
    return result.value


def _amd() -> int:
    """Fill memory, which ROCm does with a kernel of its own."""
    found = glob.glob(os.path.join(os.environ.get("ROCM_PATH", "/opt/rocm"), "lib", "libamdhip64.so*"))
    if not found:  # a framework's wheel includes its own copy
        return _open("/dev/kfd", "/dev/dri/renderD*")
    hip, memory, result = ctypes.CDLL(found[0]), ctypes.c_void_p(), ctypes.c_uint8()
    _call(hip, "hipMalloc", ctypes.byref(memory), ctypes.c_size_t(1))
    _call(hip, "hipMemset", memory, _ANSWER, ctypes.c_size_t(1))
    _call(hip, "hipMemcpyDtoH", ctypes.byref(result), memory, ctypes.c_size_t(1))
    return result.value


def _google() -> int:
    return _open("/dev/accel[0-9]*" if glob.glob("/dev/accel[0-9]*") else "/dev/vfio/vfio")


def _open(*patterns: str) -> int:
    for pattern in patterns:
        os.close(os.open(min(glob.glob(pattern), default=pattern), os.O_RDWR))
    return -1


def run(vendor: str) -> str:
    result = {"nvidia": _nvidia, "amd": _amd, "google": _google}[vendor]()
    if result not in (_ANSWER, -1):
        raise DriverError(f"the kernel wrote {result} instead of {_ANSWER}")
    return "a kernel ran" if result == _ANSWER else "its device files open"


def run_here_and_in_a_child(vendor: str) -> str:
    """Return a description of what worked, or exit with the error."""
    try:
        worked = run(vendor)
    except (DriverError, OSError) as error:
        sys.exit(str(error))
    child = subprocess.run([sys.executable, "-I", __file__, vendor], capture_output=True, text=True, check=False)
    if child.returncode:
        sys.exit("in a child process, " + child.stderr.strip().rpartition("\n")[2].rpartition("Error: ")[2])
    return worked


if __name__ == "__main__":
    run(sys.argv[1])
