"""Bundle a failing notebook cell so that someone else can reproduce the failure.

In a notebook, run ``%load_ext reprobox``, and ``%reprobox`` after a failure. Under pytest, pass ``--reprobox``.
Anywhere else, put the code in ``with reprobox.capture():``.

PYTEST_DONT_REWRITE: the package is a plugin, and may be loaded before pytest is.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable

if TYPE_CHECKING:
    from ._watching._block import Capture, Path

__version__ = "0.1.0"
__all__ = ["capture", "load_ipython_extension", "unload_ipython_extension"]


def capture(
    output: Path | None = None,
    *,
    source: str | None = None,
    include: Iterable[Path] | Path = (),
    outputs: bool = False,
    mask_data: bool = True,
    check: bool | None = None,
    image: str | None = None,
    expect: str | None = None,
    changed: str | None = None,
    warning: str | None = None,
    slow: bool = False,
    memory: bool = False,
    tolerance: float | None = None,
) -> Capture:
    """Return a context manager that bundles an exception raised in its block, and lets the exception propagate.

    With `expect`, `changed`, `warning`, `slow` or `memory`, it bundles a block that raises no exception.

    Every argument except `source` is a flag of `reprobox capture`. If Python cannot find the source code, as in
    PL/Python, pass it as `source`: either the code that contains the block, or the code that the block runs. After the
    block, the manager's `path` is the bundle's file, or None.
    """
    from ._watching._block import Capture

    flags = {"--outputs": outputs, "--no-mask-data": not mask_data, "--check": check, "--no-check": check is False}
    flags.update({"--slow": slow, "--memory": memory})
    valued = {"image": image, "expect": expect, "changed": changed, "warning": warning, "tolerance": tolerance}
    flags.update({f"--{name}={value}": value is not None for name, value in valued.items()})
    return Capture(output, source, include, [flag for flag, given in flags.items() if given])


def load_ipython_extension(shell: Any) -> None:
    """Start the journal and register the magics. IPython calls this."""
    from ._watching import _extension

    _extension.load(shell)


def unload_ipython_extension(shell: Any) -> None:
    """Stop the journal and restore the output streams. IPython calls this."""
    from ._watching import _extension

    _extension.unload(shell)


def pytest_addoption(parser: Any, pluginmanager: Any) -> None:
    """Add the `--reprobox` option and register its hooks. pytest calls this."""
    from ._testing import _bundles, _options, _outcomes

    _options.add(parser)
    pluginmanager.register(_outcomes.Outcomes(), "reprobox-outcomes")
    pluginmanager.register(_bundles.Bundles(), "reprobox-bundles")
