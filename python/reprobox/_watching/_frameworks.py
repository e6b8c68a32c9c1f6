"""Read each loaded framework's build information, using only what it already has in memory."""

from __future__ import annotations

import contextlib
import sys
import traceback
from typing import Any, Callable, Dict

View = Dict[str, Any]


def peek(holder: Any, name: str) -> Any:
    """Read an attribute without triggering the import of a lazy module."""
    try:
        return object.__getattribute__(holder, "__dict__").get(name)
    except AttributeError:
        return None


def version(module: str) -> str:
    """Return a loaded module's `__version__`, or ""."""
    found = _get(module, "__version__")
    return str.__str__(found) if issubclass(type(found), str) else ""


def describe() -> list[View]:
    """Describe the frameworks that the user's code has imported."""
    views = []
    for name, read in _READERS.items():
        if not version(name) or peek(_get(name, "__spec__"), "_initializing"):
            continue
        view: View = {"name": name, "version": version(name), "details": {}}
        # Frameworks move their internals between releases. What was already read is kept.
        with contextlib.suppress(Exception):
            read(view)
        view["details"] = {key: str(value) for key, value in view["details"].items() if value is not None}
        views.append({key: value for key, value in view.items() if value is not None})
    return views


def is_calling() -> bool:
    """Return whether a framework's code is on this thread's stack."""
    modules = (str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(module.partition(".")[0] in (*_READERS, "jax_plugins") for module in modules)


def _get(module: str, name: str) -> Any:
    return peek(sys.modules.get(module), name)


def _tensorflow(view: View) -> None:
    build = _get("tensorflow.python.platform.build_info", "build_info") or {}
    view["cuda_build"] = build.get("is_cuda_build")
    view["built_cuda"] = build.get("cuda_version")
    view["built_cudnn"] = build.get("cudnn_version")
    view["built_for"] = build.get("cuda_compute_capabilities")
    view["details"].update(
        git_version=_get("tensorflow", "__git_version__"),
        compiler=_get("tensorflow", "__compiler_version__"),
        rocm_build=build.get("is_rocm_build"),
        tensorrt_build=build.get("is_tensorrt_build"),
    )
    # Set once the user's code has used or listed a device. Asking for the list would start CUDA.
    devices = peek(_get("tensorflow.python.eager.context", "_context"), "_physical_devices")
    if devices is not None:
        view["devices"] = [device.name.replace("/physical_device:", "") for device in devices]


def _keras(view: View) -> None:
    for module in ("keras.src.backend.config", "keras.src.backend_config", "keras.backend_config"):
        if _get(module, "_FLOATX"):
            view["details"].update(floatx=_get(module, "_FLOATX"), backend=_get(module, "_BACKEND") or "tensorflow")
    policy = (
        peek(_get("keras.src.backend.common.global_state", "GLOBAL_STATE_TRACKER"), "dtype_policy")
        or _get("keras.src.mixed_precision.policy", "_global_policy")
        or _get("keras.mixed_precision.policy", "_global_policy")
    )
    view["details"]["policy"] = peek(policy, "_name") or "default"


def _torch(view: View) -> None:
    torch = sys.modules["torch"]
    view["cuda_build"] = torch.version.cuda is not None
    view["built_cuda"] = torch.version.cuda
    view["details"].update(
        git_version=torch.version.git_version,
        debug_build=torch.version.debug,
        hip=torch.version.hip,
        cudnn_enabled=torch.backends.cudnn.enabled,
        cudnn_benchmark=torch.backends.cudnn.benchmark,
        cudnn_deterministic=torch.backends.cudnn.deterministic,
        default_dtype=torch.get_default_dtype(),
    )
    if hasattr(torch._C, "_cudnn"):  # a build constant; the public function would query the driver
        view["built_cudnn"] = ".".join(map(str, torch._C._cudnn.getCompileVersion()))
    if torch.cuda.is_initialized():
        # Before CUDA is initialized, these calls would keep forked workers from using it.
        view["built_for"] = (torch._C._cuda_getArchFlags() or "").split()
        view["devices"] = ["CPU:0"] + [f"GPU:{i}" for i in range(torch.cuda.device_count())]
    view["details"].update(xnnpack=torch._C._is_xnnpack_enabled(), mps_built=torch.backends.mps.is_built())
    view["details"]["xpu_build"] = peek(torch._C, "_has_xpu")
    # torch caches the result once the user's code has called this, and only then is a call harmless.
    has_metal = torch.backends.mps.is_available
    if has_metal.cache_info().currsize and has_metal():
        view["devices"] = ["CPU:0", "MPS:0"]


def _jax(view: View) -> None:
    view["details"]["jaxlib"] = _get("jaxlib.version", "__version__")
    plugins = " ".join(name for name in list(sys.modules) if name.startswith("jax_plugins."))
    view["details"]["plugin"] = next((kind for kind in ("cuda", "rocm") if kind in plugins), None)
    backends = _get("jax._src.xla_bridge", "_backends")
    if backends:
        devices = [device for backend in backends.values() for device in backend.devices()]
        view["devices"] = [f"{device.platform.upper()}:{device.id}" for device in devices]
        view["details"]["device_kinds"] = ", ".join(sorted({device.device_kind for device in devices}))


_READERS: dict[str, Callable[[View], None]] = {
    "tensorflow": _tensorflow,
    "keras": _keras,
    "torch": _torch,
    "jax": _jax,
}
