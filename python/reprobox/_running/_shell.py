"""A replacement for `get_ipython()` that runs the magics and shell escapes which affect later cells."""

from __future__ import annotations

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import types
from typing import Any, Callable

from .. import _lists
from .._parsing._translate import translate
from .._watching._journal import Journal
from ._interpreter import Interpreter

_ALIASES = frozenset(["cat", "cp", "ls", "mkdir", "mv", "rm", "rmdir"])
_FIELD = re.compile(r"\$\$|\{\{|\}\}|\$([^\W\d][\w.]*)|\{([^{}]+)\}")
# The options of %time, %timeit and %prun that come before the statement.
_TIMING_OPTIONS = re.compile(r"\s*(?:(?:--no-raise-error|-[nrplsTD]\s*\S+|-[qotc]+)(?:\s+|$))*")


class Lines(list):  # type: ignore[type-arg]
    """The output of `x = !command`, with the attributes of IPython's SList."""

    @property
    def s(self) -> str:
        return " ".join(self)

    @property
    def n(self) -> str:
        return "\n".join(self)


class Shell:
    """The part of IPython's shell that translated cells call."""

    def __init__(self, interpreter: Interpreter, journal: Journal, ipython: Any) -> None:
        """`ipython` is the real shell where the program has a kernel, and else None."""
        self._ipython = ipython
        self.user_ns = interpreter.namespace
        self._interpreter = interpreter
        self._journal = journal
        self._previous_folder = os.getcwd()
        self._line_magics: dict[str, Callable[[str], Any]] = {
            "cd": self._cd,
            "env": self._env,
            "set_env": self._env,
            "pwd": lambda _: os.getcwd(),
            "reset": self._reset,
            "run": self._run,
            "sx": self.getoutput,
            "system": self.getoutput,
            "xdel": lambda name: self._forget([name]),
        }

    def system(self, command: str) -> None:
        """Run `!command`. As in a kernel, its exit status does not fail the cell."""
        command = self._expand(command, sys._getframe(1))
        if not self._installs(command):
            sys.stdout.flush()
            self.user_ns["_exit_code"] = subprocess.call(command, shell=True, stderr=subprocess.STDOUT)

    def getoutput(self, command: str) -> Lines:
        """Run `x = !command`."""
        command = self._expand(command, sys._getframe(1))
        return Lines([] if self._installs(command) else subprocess.getoutput(command).splitlines())

    def run_line_magic(self, name: str, line: str) -> Any:
        """Run `%name line`."""
        caller = sys._getframe(1)
        if self._is_ipythons(name, line):
            return self._ipython.run_line_magic(name, line, _stack_depth=2)
        if name not in _lists.RUN_MAGICS:
            return self._skip("%", name, line)
        if name in ("time", "timeit", "prun"):
            return self._timed(name, _TIMING_OPTIONS.sub("", line, count=1), caller.f_locals)
        if name in self._line_magics:
            return self._line_magics[name](self._expand(line, caller).strip())
        if name in _ALIASES:
            return self.system(f"{name} {self._expand(line, caller)}")
        return self._skip("%", name, line)

    def run_cell_magic(self, name: str, line: str, body: str) -> Any:
        """Run `%%name line` over a body."""
        if self._is_ipythons(name, line):
            return self._ipython.run_cell_magic(name, line, body)
        if name not in _lists.RUN_MAGICS:
            return self._skip("%%", name, line)
        if name in ("time", "timeit", "prun"):
            return self._timed(name, _TIMING_OPTIONS.sub("", line, count=1) + "\n" + body, self.user_ns)
        words = shlex.split(self._expand(line, sys._getframe(1)))
        if name == "capture":
            return self._capture(words, body)
        if name in ("writefile", "file"):
            path = os.path.expanduser(next(word for word in words if not word.startswith("-")))
            with open(path, "a" if {"-a", "--append"} & set(words) else "w", encoding="utf-8") as file:
                file.write(body)
            return None
        if name in ("bash", "sh", "shell", "python", "python3", "script"):
            return self._script(name, words, body)
        return self._skip("%%", name, line)

    def _is_ipythons(self, name: str, line: str) -> bool:
        if self._ipython is None:
            return False
        if name in _lists.KERNEL_MAGICS:
            return "reprobox" not in line and "google.colab" not in line
        return name not in _lists.RUN_MAGICS | _lists.COSMETIC_MAGICS | _lists.INSTALLER_MAGICS

    def _skip(self, mark: str, name: str, line: str) -> None:
        if name in _lists.INSTALLER_MAGICS:
            self._journal.note("not-run", f"{mark}{name} {line} was not run: reprobox installs nothing for a cell")
        elif name not in _lists.COSMETIC_MAGICS:
            self._journal.note("unsupported", f"{mark}{name} was not run: it needs IPython")

    def _installs(self, command: str) -> bool:
        if re.search(_lists.INSTALL_COMMAND, command) is None:
            return False
        self._journal.note("not-run", f"!{command.strip()} was not run: reprobox installs nothing for a cell")
        return True

    def _expand(self, text: str, caller: types.FrameType) -> str:
        def value(field: re.Match[str]) -> str:
            expression = field[1] or field[2]
            return str(eval(expression, self.user_ns, caller.f_locals)) if expression else field[0][0]

        try:
            return _FIELD.sub(value, text)
        except Exception:  # as in IPython, if one field cannot be evaluated, none is expanded
            return text

    def _timed(self, name: str, body: str, local: Any) -> Any:
        if name == "time":
            return self._interpreter.run_body(translate(body), _lists.TIMED_FILES[0], local)
        # One pass is enough to fail. What %timeit assigns does not reach the notebook.
        self._interpreter.run_body(translate(body), f"<magic-{name}>", dict(local) if name == "timeit" else local)
        return None

    def _capture(self, words: list[str], body: str) -> None:
        code, filename = translate(body), f"<captured {self._journal.cell}>"
        self._journal.sources.add(filename, self._journal.cell, code)
        out, err = io.StringIO(), io.StringIO()
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            self._interpreter.run_body(code, filename)
        for name in (word for word in words if word.isidentifier()):
            self.user_ns[name] = types.SimpleNamespace(
                stdout=out.getvalue(), stderr=err.getvalue(), outputs=[], show=lambda: print(out.getvalue(), end="")
            )

    def _script(self, name: str, words: list[str], body: str) -> None:
        programs = {"shell": ["bash"], "python": [sys.executable], "python3": [sys.executable], "script": []}
        command = programs.get(name, [name]) + [word for word in words if word != "--no-raise-error"]
        if os.path.basename(command[0]) in ("bash", "sh"):
            lines = body.replace("\\\n", " ").splitlines()
            body = "".join(":\n" if self._installs(line) else line + "\n" for line in lines)
        sys.stdout.flush()
        subprocess.run(command, input=body.encode(), check="--no-raise-error" not in words)

    def _cd(self, line: str) -> None:
        folder = re.sub(r"^-q\s*", "", line).strip("'\"").replace("\\ ", " ") or "~"
        here = os.getcwd()
        try:
            os.chdir(self._previous_folder if folder == "-" else os.path.expanduser(folder))
            self._previous_folder = here
        except OSError as error:  # IPython prints this and carries on
            self._journal.note("not-run", f"%cd {line} failed: {error.strerror}")

    def _env(self, line: str) -> Any:
        if not line:
            return dict(os.environ)
        name, separator, value = line.partition("=" if "=" in line else " ")
        if not separator:
            return os.environ.get(name)
        os.environ[name.strip()] = value.strip()
        return None

    def _reset(self, _line: str) -> None:
        self._forget([name for name in self.user_ns if not name.startswith("_") and name not in ("In", "Out")])

    def _forget(self, names: list[str]) -> None:
        for name in names:
            self.user_ns.pop(name, None)

    def _run(self, line: str) -> None:
        import runpy

        words = shlex.split(line)
        options = []
        while words[0].startswith("-"):
            options.append(words.pop(0))
        if words[0].endswith((".ipynb", ".ipy")):
            self._journal.note("unsupported", f"%run {words[0]} was not run: it needs IPython")
            return
        shared = self.user_ns if "-i" in options else None
        argv, sys.argv = sys.argv, words
        try:
            if "-m" in options:
                result = runpy.run_module(words[0], shared, "__main__", alter_sys=True)
            else:
                script = words[0] if os.path.exists(words[0]) else words[0] + ".py"
                sys.path.insert(1, os.path.dirname(os.path.abspath(script)))
                result = runpy.run_path(script, shared, "__main__")
            self.user_ns.update((name, value) for name, value in result.items() if not name.startswith("__"))
        except SystemExit as stop:
            if stop.code:
                raise
        finally:
            sys.argv = argv
