"""Run notebooks with the extension and without, and report each cell whose output differs.

Usage: compare_outputs.py PYTHON NOTEBOOK...

PYTHON has ipykernel, the extension and what the notebooks import. Each run is in a copy of the notebook's
folder, with seeded generators. A cell that differs between two runs without the extension is not compared.
"""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from run_notebook import Kernel

SEEDS = "import random as _r, numpy as _n; _r.seed(0); _n.random.seed(0)"
VARIES = re.compile(r"0x[0-9a-f]{6,}|ipykernel_\d+")


def outputs(python: str, notebook: Path, loaded: bool) -> list[str]:
    cells = [
        "".join(cell["source"]) for cell in json.loads(notebook.read_bytes())["cells"] if cell["cell_type"] == "code"
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(notebook.parent, Path(name, "work")))
        kernel = Kernel(python, folder, {"REPROBOX_HOME": f"{name}/state", "PYTHONHASHSEED": "0"})
        try:
            for cell in ("%load_ext reprobox" if loaded else "pass", SEEDS):
                if kernel.run(cell).error:
                    raise RuntimeError(f"{cell} failed")
            shown = [json.dumps(vars(kernel.run(cell))) for cell in cells if cell.strip()]
        finally:
            kernel.stop()
    return [VARIES.sub("", each.replace(name, "")) for each in shown]


def main() -> None:
    python, differing = os.path.abspath(sys.argv[1]), 0
    for notebook in map(Path, sys.argv[2:]):
        bare, watched = outputs(python, notebook, False), outputs(python, notebook, True)
        again = outputs(python, notebook, False) if bare != watched else bare
        stable = [i for i in range(len(bare)) if bare[i] == again[i]]
        changed = [i for i in stable if bare[i] != watched[i]]
        print(
            f"{notebook.name}: {len(bare)} cells, {len(bare) - len(stable)} vary between runs, {len(changed)} differ",
            flush=True,
        )
        for i in changed:
            print(f"  cell {i + 1} without: {bare[i][:500]}\n  cell {i + 1} with:    {watched[i][:500]}")
        differing += len(changed)
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
