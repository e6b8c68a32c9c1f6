"""Run a program's cells and journal them, for `capture` and `replay` alike. It decides no verdict.

schemas/program.schema.json defines the input.
"""

from __future__ import annotations

import atexit
import builtins
import contextlib
import gc
import json
import os
import random  # noqa: F401 (a capture needs it, and the user's folder may have a random.py)
import sys
import time
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any, Callable, Iterator

from .. import _scripts
from .._counting import _counter, _targets
from .._parsing._translate import translate
from .._synthetic import _random
from .._watching import _awaited, _run, _streams, _witness
from .._watching._journal import Journal, is_failure
from .._watching._watcher import Watcher
from . import _deprecations, _hosts, _influence, _offline
from ._interpreter import SHELL_NAME, Interpreter
from ._shell import Shell
from ._supply import Supply

if TYPE_CHECKING:
    from .._watching._probe import Probe


def main(folder: str) -> None:
    """Run the program.json in a journal's folder."""
    with open(os.path.join(folder, "program.json"), encoding="utf-8") as file:
        program = json.load(file)
    debug = program.get("debug")
    if debug and debug.get("shell"):
        from ._visit import open_shell

        open_shell(folder, program)
    cells, source, capturing = program["cells"], program["source"], program["capturing"]
    if "system" in program:
        from ._system import imitate

        imitate(program["system"])
    if program.get("hash_seed"):  # reprobox chose it, and the code must not take it for the user's
        del os.environ["PYTHONHASHSEED"]
    sys.argv = [source.get("name", "")]
    sys.path[:0] = ["", *program.get("import_paths", ())]

    # Jupyter runs every cell inside an event loop, which only code that uses asyncio can tell.
    in_loop = source.get("event_loop", False) and any("asyncio" in cell["source"] for cell in cells)
    interpreter = Interpreter(echo=capturing and source["kind"] != "command", running_loop=in_loop)
    if source["kind"] == "cells":
        # Without a spec, each process that multiprocessing spawns would run the whole file again.
        interpreter.namespace.update(__file__=os.path.abspath(source["name"]), __spec__=ModuleSpec("__main__", None))
        # As in a kernel. A library that took the cells for a script would look for its files beside the runner.
        sys.ps1 = "In : "
    namespace = interpreter.namespace if capturing else None
    journal = Journal(folder, source, namespace, program.get("main"), program.get("hash_seed", 0))
    journal.catch_faults(program.get("hang_seconds", 0))
    probe = _probe_for(program, journal)
    # In a script, the `with` statement is still there to say which code is meant.
    block_probes = source["kind"] == "block" and bool(source.get("name"))
    _run.current = _run.Run(journal, probe if block_probes else None) if source["kind"] == "block" else _run.Run(None)
    counting = _counter.make_plan(program)
    _watch_others(journal, program, counting)
    counter = _counter.Counter(folder, counting, journal.observe_imports) if counting else None
    if counter is not None:
        journal.witness.on_exit = counter.end
    if debug:
        journal.witness.on_exception = lambda error: _debugger().after(error, folder, debug)
    if program.get("offline"):
        _offline.start()
    if program.get("deprecations"):
        _deprecations.start()
    if "tracing" in program:
        _start_tracing(folder, program, probe)
    caught = journal.witness.watch_handlers()
    ipython = _surround(program, interpreter, journal)
    journal.observe()
    if capturing:
        Watcher(journal.observe_imports)
        _streams.LogRecords(_streams.Log(folder, "logging.log"))
        journal.watch_inputs(of_script=source["kind"] == "command" and "main" in program)
        if source["kind"] != "command":  # its statements are ours
            interpreter.before = journal.next_statement
    supply = Supply(interpreter.namespace, journal.note)
    if program.get("script"):
        supply.guard_script(program["script"])

    def after(line: int, error: Exception | None) -> bool:
        stand_ins = [each for each in cells[journal.cell - 1].get("stand_ins", ()) if each["line"] == line]
        goes_on = bool(stand_ins) and supply.after(stand_ins, error)
        targets = filter(_targets.is_statement, counting["targets"] if counting else ())
        failed_here = (each["file"] == f"<cell {journal.cell}>" and each["first"] == line for each in targets)
        if goes_on and error is not None and journal.cell == len(cells) and any(failed_here):
            journal.note("skipped", f"line {line}, which failed for the reporter, could not reach its data")
        return goes_on

    interpreter.after = after
    if probe is not None and not block_probes:
        names = _scripts.script_globals(interpreter.namespace) if source["kind"] == "command" else None
        interpreter.around = lambda: _probing(
            probe, names or (lambda: interpreter.namespace), journal.cell == len(cells)
        )
    error = None
    for cell in cells:
        for state in cell.get("random", ()):
            _random.restore_random(state["generator"], int(state["seed"]), state.get("state", ""))
        if cell is cells[-1] and counter is not None:
            counter.start(is_main=True)
        if cell is cells[-1] and debug and debug.get("before"):
            _debugger().before(folder, debug)
        error = _run_cell(cell, interpreter, journal)
        if error is not None and not cell.get("may_fail"):
            break
        error = None  # its frames may hold a GPU's memory
        if ipython is not None:
            ipython.events.trigger("post_execute")  # this draws and closes the cell's figures
    if debug is not None:
        _debugger().at_the_end(error, folder, debug)
    if counter is not None:
        counter.end()
    if error is not None and not capturing:
        _influence.note_if_unused(program, error, journal)
    caught.close()
    if capturing:
        journal.prepare_bundle(program.get("keep", ()), checks=program.get("checks", False))
    journal.write("done")
    if program.get("quick_exit"):
        atexit.register(gc.freeze)  # collecting a framework's objects takes a tenth of a short run


def _start_tracing(folder: str, program: dict[str, Any], probe: Probe | None) -> None:
    from .._shrinking import _trace

    stand_ins = [*program.get("script", ()), *(each for cell in program["cells"] for each in cell.get("stand_ins", ()))]
    _trace.suggest_for_stand_ins(folder, program["tracing"], [each for each in stand_ins if each["kind"] != "kept"])
    _trace.start(folder, program["tracing"])
    if probe is not None:
        probe.on_value = lambda value: _trace.suggest_for_value(folder, probe.subject.strip(), value)


def _debugger() -> Any:
    from . import _debugger

    return _debugger


def _probe_for(program: dict[str, Any], journal: Journal) -> Probe | None:
    if "symptom" not in program:
        return None
    from .._watching._probe import Probe

    if not program["capturing"]:
        _random.fix_seeds()
    return Probe(journal, program["symptom"], not program["capturing"], program.get("profile", False))


@contextlib.contextmanager
def _probing(probe: Probe, names: Callable[[], dict[str, Any]], is_last: bool) -> Iterator[None]:
    """Take the reading around the last cell, if that ends well."""
    if not is_last:
        yield
        return
    pid = os.getpid()
    probe.start()
    try:
        yield
    except SystemExit as stop:
        if not stop.code and os.getpid() == pid:
            probe.read(names())
        raise
    probe.read(names())


def _surround(program: dict[str, Any], interpreter: Interpreter, journal: Journal) -> Any:
    """Give the cells what their notebook gave them. Return IPython's shell if they have a kernel, and else None."""
    ipython = _hosts.start_kernel(sys.modules["__main__"]) if program.get("kernel") else None
    shell = Shell(interpreter, journal, ipython)
    vars(builtins)[SHELL_NAME] = shell
    # A script may ask whether it is in a notebook.
    if ipython is None and program["source"]["kind"] in ("kernel", "notebook", "cells"):
        vars(builtins).update(get_ipython=lambda: shell, display=interpreter.display)
    if "hosted" in program:
        modules, uploads = program["hosted"]["modules"], program["hosted"].get("uploads", [])
        _hosts.provide_hosted(modules, uploads, lambda name: journal.note("stand-in", f"the secret {name}"))
    return ipython


def _watch_others(journal: Journal, program: dict[str, Any], counting: dict[str, Any] | None) -> None:
    """Watch the processes, the threads and the tests that the cells start."""
    hang_seconds = program.get("hang_seconds")
    journal.watch_children(
        under_runner=True,
        replaying=not program["capturing"],
        deadline=hang_seconds and time.time() + hang_seconds,
        import_paths=program.get("import_paths", []),
        test=program.get("test"),
        all_tests=program.get("all_tests", False),
        test_alone=program.get("test_alone", False),
        deprecations=program.get("deprecations", False),
        logged=program.get("logged"),
        offline=program.get("offline", False),
        system=program.get("system"),
        counting=counting,
        tracing=program.get("tracing"),
        debug=program.get("debug"),
    )
    if "logged" in program:
        _end_run_when_logged(journal, program["logged"], len(program["cells"]))
    if program.get("watch_gpu"):
        _witness.listen()
    _witness.join_pytest()


def _end_run_when_logged(journal: Journal, awaited: dict[str, Any], last_cell: int) -> None:
    """End the process once the awaited exception is logged again, since the program would otherwise keep running.

    If a different exception is logged, wait a little over twice as long as the awaited one took for the reporter.
    """
    same, other = (os.path.join(journal.folder, _awaited.marker_name(kind)) for kind in (_awaited.SAME, _awaited.OTHER))
    wait_seconds = 1 + 2 * awaited.get("seconds", 0)

    def poll() -> None:
        if journal.cell < last_cell:
            for marker in (same, other):
                with contextlib.suppress(FileNotFoundError):
                    os.remove(marker)
        elif os.path.exists(same) or (os.path.exists(other) and journal.seconds() > wait_seconds):
            time.sleep(0.05)  # let the program finish printing its own report
            if journal.running:
                journal.end_as("interrupted")
            journal.write("done")
            os._exit(0)

    Watcher(poll)


def _run_cell(cell: dict[str, Any], interpreter: Interpreter, journal: Journal) -> BaseException | None:
    """Run one cell, and return what it failed with."""
    code = cell.get("code") or translate(cell["source"])
    filename = f"<cell {journal.cell + 1}>"
    journal.begin(cell["source"], code, filename, cell.get("prompt", 0))
    if cell.get("skip"):
        journal.end_as("interrupted")
        return None
    pid = os.getpid()
    try:
        with interpreter.around():
            interpreter.run_cell(code, filename, cell.get("prompt") or journal.cell)
    except BaseException as error:
        if os.getpid() != pid:
            raise
        journal.end(error)
        return error if is_failure(error) else None
    journal.end(None)
    return None
