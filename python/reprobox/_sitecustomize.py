"""Start a new interpreter's journal, and then import the environment's own sitecustomize.

This file is copied into the journal's folder as sitecustomize.py. Any Python may run it, however old.
"""

import os
import sys


def _start_journal(folder):  # type: (str) -> None
    import json

    with open(os.path.join(folder, "watch.json")) as file:
        settings = json.load(file)
    sys.path.insert(0, settings["package_parent"])
    try:
        import reprobox  # noqa: F401
    finally:
        del sys.path[0]
    from reprobox._running import _startup

    _startup.start(folder, settings)


def _main():  # type: () -> None
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    if sys.version_info >= (3, 8) and os.environ.get("REPROBOX_WATCH") == folder:
        try:  # noqa: SIM105
            _start_journal(folder)
        except Exception:  # the process runs unwatched
            pass
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401
    except ImportError:
        pass
    finally:
        sys.modules.setdefault("sitecustomize", this)


if __name__ == "sitecustomize":
    _main()
