"""Open a shell in a run's folder and environment."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from typing import Any, NoReturn

_RUNNER = os.path.join(os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__)))), "run.py")

# The system's pip would list the system's packages.
_PIP = """
import importlib.metadata as m
print("pip is not available here. Use `replay --with` to change a package. These packages are installed:")
print(*sorted(f"{each.metadata['Name']}=={each.version}" for each in m.distributions()), sep="\\n")
"""


def open_shell(folder: str, program: dict[str, Any]) -> NoReturn:
    """Replace this process with a shell, whose `debug` command runs the program as `replay --pdb` would."""
    tools = os.path.join(os.path.dirname(folder), "shell")
    os.mkdir(tools)
    program["debug"]["shell"] = False
    with open(os.path.join(tools, "program.json"), "w", encoding="utf-8") as file:
        json.dump(program, file)
    python, runner, saved = map(shlex.quote, (sys.executable, _RUNNER, os.path.join(tools, "program.json")))
    scripts = {"debug": f'run=$(mktemp -d) && cp {saved} "$run" && exec {python} -u {runner} "$run"'}
    scripts["pip"] = scripts["pip3"] = f"exec {python} -c {shlex.quote(_PIP)}"
    for name, text in scripts.items():
        with open(os.open(os.path.join(tools, name), os.O_WRONLY | os.O_CREAT, 0o700), "w", encoding="utf-8") as file:
            file.write(f"#!/bin/sh\n{text}\n")

    print("This is the reporter's folder, and `python` has their packages. `debug` runs the code until it fails.")
    if program["source"]["kind"] != "command" and not os.path.lexists("cells.py"):
        with open("cells.py", "w", encoding="utf-8") as file:
            file.writelines(f"# %%\n{cell['source'].rstrip()}\n" for cell in program["cells"] if not cell.get("skip"))
        print("cells.py is a copy of the cells.")
    print("The folder is deleted when you exit.", flush=True)

    os.environ.update(PATH=tools + os.pathsep + os.environ["PATH"], PS1="(reprobox) $ ")
    if program.get("import_paths"):
        os.environ.setdefault("PYTHONPATH", os.pathsep.join(program["import_paths"]))
    bash = shutil.which("bash")
    command = [bash, "--norc", "-i"] if bash else ["/bin/sh", "-i"]
    os.execv(command[0], command)
