"""Measure code's time or memory. `reprobox export` copies these functions, so each must be self-contained."""

from __future__ import annotations

from typing import Callable


def wait_for_devices() -> None:
    """Wait for the work that the loaded frameworks have queued, without initializing a device."""
    import contextlib
    import sys

    torch, jax, tensorflow = (sys.modules.get(name) for name in ("torch", "jax", "tensorflow.python.eager.context"))
    # Some of these names are missing in old releases.
    with contextlib.suppress(AttributeError):
        if torch and torch.cuda.is_initialized():
            for device in range(torch.cuda.device_count()):
                if torch.cuda.memory_reserved(device):
                    torch.cuda.synchronize(device)
        if torch and torch.backends.mps.is_available():
            torch.mps.synchronize()
    with contextlib.suppress(AttributeError):
        if jax and (sys.modules.get("jax._src.xla_bridge") or jax.lib.xla_bridge)._backends:
            for array in jax.live_arrays():
                array.block_until_ready()
    with contextlib.suppress(AttributeError):
        if tensorflow and tensorflow.context_safe()._initialized:
            tensorflow.async_wait()
            sys.modules["tensorflow"].test.experimental.sync_devices()


def start_clock() -> Callable[[], float]:
    """Return a function that gives the seconds elapsed since this call."""
    import time

    wait_for_devices()
    started = time.perf_counter()

    def seconds() -> float:
        wait_for_devices()
        return time.perf_counter() - started

    return seconds


def peak_memory() -> tuple[int, int]:
    """Return the peak memory, in bytes, of this process and of its largest finished child."""
    import contextlib
    import re
    import resource
    import sys

    unit = 1 if sys.platform == "darwin" else 1024
    own, children = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    # On Linux, getrusage includes the peak of the parent process and cannot be reset.
    with contextlib.suppress(OSError, IndexError), open("/proc/self/status", encoding="latin-1") as status:
        own = int(re.findall(r"VmHWM:\s*(\d+)", status.read())[0])
    return own * unit, children * unit


def running_children(reset: bool) -> dict[str, tuple[int, bool]]:
    """Return the peak memory of each descendant process, in bytes, and whether it is a fork."""
    import contextlib
    import os
    import pathlib
    import re

    found = {}
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = re.findall(r"PPid:\s*(\d+)", (folder / "status").read_text("latin-1"))[0]
            found[folder.name] = parent
    family, children = [str(os.getpid())], {}
    for parent in family:
        family.extend(pid for pid in found if found[pid] == parent)
    for pid in family[1:]:
        with contextlib.suppress(OSError):
            if reset:
                pathlib.Path("/proc", pid, "clear_refs").write_bytes(b"5")
        with contextlib.suppress(OSError, IndexError):
            peak = re.findall(r"VmHWM:\s*(\d+)", pathlib.Path("/proc", pid, "status").read_text("latin-1"))[0]
            own, theirs = (pathlib.Path("/proc", each, "cmdline").read_bytes() for each in ("self", pid))
            children[pid] = (int(peak) * 1024, own == theirs)
    return children


def start_memory_meter() -> Callable[[], float]:
    """Return a function that gives the peak increase in memory since this call, in bytes."""
    import contextlib
    import gc
    import mmap
    import sys

    def on_gpu(counter: str) -> int:
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        if not cuda or not cuda.is_initialized():
            return 0
        return sum(getattr(cuda, counter)(i) or 0 for i in range(cuda.device_count()) if cuda.memory_reserved(i))

    wait_for_devices()
    gc.collect()
    on_gpu("reset_peak_memory_stats")
    with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w", encoding="ascii") as reset:
        reset.write("5")
    # If the peak cannot be reset, allocate memory up to it, so that an earlier peak does not hide an increase.
    ballast, step, earlier = [], 1 << 20, peak_memory()[0]
    while peak_memory()[0] <= earlier:
        ballast.append(mmap.mmap(-1, step))
        ballast[-1].write(b"x" * step)
    (own_before, children_before), gpu_before = peak_memory(), on_gpu("memory_allocated")

    workers_before = running_children(reset=True)

    def increase() -> float:
        wait_for_devices()
        own, children = peak_memory()
        ballast.clear()
        # A child starts out as large as its parent.
        in_children = max(0, children - own) if children > children_before else 0
        for pid, (peak, is_fork) in running_children(reset=False).items():
            in_children += max(0, peak - workers_before.get(pid, (own_before if is_fork else 0,))[0])
        return max(0, own - own_before) + in_children + on_gpu("max_memory_allocated") - gpu_before

    return increase
