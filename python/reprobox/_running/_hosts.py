"""Provide what a notebook's platform did: mocks of Colab's and Kaggle's modules, and an IPython kernel.

`reprobox export` copies these functions, so each must be self-contained.
"""

from __future__ import annotations

from typing import Any, Callable


def hosted_modules(uploads: list[list[str]], on_placeholder: Callable[[str], None] | None) -> dict[str, dict[str, Any]]:
    """Return each mock module's contents. Front-end functions do nothing, and secrets are placeholders."""
    import os
    import pathlib
    import types

    def nothing(*_args: Any, **_options: Any) -> None:
        return None

    def no_ops(names: str) -> dict[str, Any]:
        return dict.fromkeys(names.split(), nothing)

    def secret(name: str) -> str:
        if on_placeholder is not None and name not in os.environ:
            on_placeholder(name)
        return os.environ.get(name, "placeholder")

    def mount(mountpoint: str, *_args: Any, **_options: Any) -> None:
        os.makedirs(os.path.join(mountpoint, "MyDrive"), exist_ok=True)

    def upload(*_args: Any, **_options: Any) -> dict[str, bytes]:
        files = [pathlib.Path(name) for name in (uploads.pop(0) if uploads else ())]
        return {os.path.relpath(file): file.read_bytes() if file.exists() else b"" for file in files}

    error = type("Error", (Exception,), {})
    errors = {
        name: type(name, (error,), {}) for name in ("SecretNotFoundError", "NotebookAccessError", "TimeoutException")
    }
    secrets = types.SimpleNamespace(
        get_secret=secret, **no_ops("get_gcloud_credential set_gcloud_credentials set_tensorflow_credential")
    )
    datasets = types.SimpleNamespace(get_gcs_path=lambda name="": os.path.join("..", "input", name))
    return {
        "google.colab": {},
        "google.colab.auth": no_ops("authenticate_user authenticate_service_account"),
        "google.colab.data_table": no_ops("enable_dataframe_formatter disable_dataframe_formatter DataTable"),
        "google.colab.drive": {"mount": mount, **no_ops("flush_and_unmount")},
        "google.colab.errors": {"Error": error},
        "google.colab.files": {"upload": upload, **no_ops("download view upload_file")},
        "google.colab.output": no_ops(
            "clear enable_custom_widget_manager disable_custom_widget_manager no_vertical_scroll register_callback "
            "serve_kernel_port_as_iframe serve_kernel_port_as_window"
        ),
        "google.colab.patches": no_ops("cv2_imshow cv_imshow"),
        "google.colab.runtime": no_ops("unassign"),
        "google.colab.userdata": {"get": secret, **errors},
        "kaggle_datasets": {"KaggleDatasets": lambda: datasets},
        "kaggle_secrets": {"UserSecretsClient": lambda: secrets},
    }


def provide_hosted(
    names: list[str], uploads: list[list[str]], on_placeholder: Callable[[str], None] | None = None
) -> None:
    """Mock the platform's modules that the reporter had, even if the real ones are installed."""
    import importlib
    import importlib.machinery
    import importlib.util
    import os
    import sys

    files = [[os.path.abspath(name) for name in group] for group in uploads]
    for name, contents in {**{name: {} for name in names}, **hosted_modules(files, on_placeholder)}.items():
        parent, _, last = name.rpartition(".")
        if name not in names and parent not in names:
            continue
        for each in (parent, name) if parent and parent not in sys.modules else (name,):
            if each == name or importlib.util.find_spec(each) is None:
                spec = importlib.machinery.ModuleSpec(each, None, is_package=True)
                sys.modules[each] = importlib.util.module_from_spec(spec)
        vars(sys.modules[name]).update(contents)
        if parent:
            setattr(importlib.import_module(parent), last, sys.modules[name])


def start_kernel(module: Any) -> Any:
    """Start IPython as Jupyter does, on a module's namespace, and return its shell. IPython does not run the cells."""
    import atexit
    import builtins
    import logging
    import os

    atexit.register(logging.getLogger("asyncio").setLevel, logging.CRITICAL)  # its thread's task is never awaited
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    os.environ.setdefault("PYTHON_COLORS", "0")  # the kernel forces colors, which only a front end can show
    from ipykernel.inprocess.ipkernel import InProcessKernel

    kernel: Any = InProcessKernel(user_module=module, user_ns=vars(module))  # type: ignore[no-untyped-call]
    vars(builtins)["get_ipython"] = kernel.shell.get_ipython
    return kernel.shell
