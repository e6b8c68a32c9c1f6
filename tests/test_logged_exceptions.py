"""When a program that logged an exception and kept running is stopped, that exception is the bundle's failure."""

import json
import os
import signal
import sys
import urllib.error
import urllib.request

import pytest

from index import wheel
from support import free_port, listening, until

START = "import logging, time\ndef handle(request):\n    return request['model']\n"
READY = "open('ready', 'w').close()\n"
LOGS = START + "try:\n    handle({})\nexcept KeyError:\n    logging.exception('request failed')\n"
SERVERS = {
    "logging": LOGS + READY + "time.sleep(600)",
    "clean shutdown": LOGS + f"try:\n    {READY}    time.sleep(600)\nexcept KeyboardInterrupt:\n    exit('bye')",
    "thread": START + "import threading\nworker = threading.Thread(target=handle, args=({},))\n"
    f"worker.start()\nworker.join()\n{READY}while True: pass",
    "process": START + "import multiprocessing\nif __name__ == '__main__':\n"
    "    worker = multiprocessing.Process(target=handle, args=({},))\n"
    f"    worker.start()\n    worker.join()\n    {READY}    time.sleep(600)",
    "printed again and again": START + "for turn in range(9999):\n    try:\n        handle({})\n"
    f"    except Exception as error:\n        print('failed:', error)\n    if turn == 20: {READY}    time.sleep(0.02)",
    "after a different error in the same statement": START
    + "import traceback\nfor request in (None, {}, {'model': 1}):\n"
    "    try:\n        handle(request)\n    except Exception:\n        traceback.print_exc()\n    time.sleep(0.1)\n"
    f"{READY}time.sleep(600)",
}
HANGS = {
    "optional import": "import logging, time\ndef load():\n    try:\n        import no_such\n    except Exception:\n"
    "        logging.exception('slow mode')\nload()\ntime.sleep(600)",
    "retry": START + "for request in ({}, {'model': 1}):\n    try:\n        handle(request)\n        break\n"
    "    except KeyError:\n        logging.exception('failed')\ntime.sleep(600)",
    "deadlock": LOGS + "import threading\nlock = threading.Lock()\nlock.acquire()\nlock.acquire()",
}


def capture_and_stop(box, code, act, stop=signal.SIGINT, python=sys.executable):
    box.write("serve.py", code + "\n")
    process = box.start("capture", "--json", "-o", "bug.tgz", "--", python, "serve.py")
    try:
        act()
        process.send_signal(stop)
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return json.loads(out)


@pytest.mark.parametrize("name", SERVERS)
def test_an_interrupted_program_is_bundled_with_what_it_logged(box, name):
    stop = signal.SIGTERM if name == "thread" else signal.SIGINT
    ready = box.folder / "ready"
    bundle = capture_and_stop(box, SERVERS[name], lambda: until(ready.exists, "the exception is logged"), stop)
    assert (bundle["failure"]["type"], bundle["failure"]["logged"], bundle["format"]) == ("KeyError", True, 3)
    assert bundle["check"]["verdict"] == "reproduced", bundle["check"]


def test_a_timeout_bundles_the_logged_exception_and_replay_compares_it(box, index, environment):
    code = "import logging, time, toy\ntry:\n    toy.fit()\nexcept Exception:\n    logging.exception('500')\n"
    python = environment("toy==3.0.1", index=index)
    box.write("serve.py", code + "time.sleep(600)\n")
    bundle = box.json("capture", "-o", "bug.tgz", "--timeout", "3s", "--", python, "serve.py")
    assert (bundle["failure"]["kind"], bundle["check"]["verdict"]) == ("exception", "reproduced")
    assert box.replay("reproduced")["failure"]["logged"]
    name, data = wheel("toy", "9.0", {"toy/__init__.py": "def fit():\n    raise OSError('other')"})
    (box.folder / name).write_bytes(data)
    assert box.replay("different", "--with", str(box.folder / name))["failure"]["type"] == "OSError"


def test_a_server_started_by_a_shell_script_is_bundled_and_exported_as_a_test(box):
    box.write("serve.py", LOGS + "time.sleep(600)\n")
    box.write("start.sh", "python serve.py\necho done\n")
    path = {"PATH": f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"}
    bundle = box.json("capture", "-o", "bug.tgz", "--timeout", "4s", "--", "sh", "start.sh", env=path)
    assert (bundle["failure"]["type"], bundle["check"]["verdict"]) == ("KeyError", "reproduced")
    assert '"KeyError" not in printed' in box.run("export", "bug.tgz", "--format", "pytest").stdout


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_after_a_harmless_exception_stays_a_hang(box, name):
    box.write("job.py", HANGS[name] + "\n")
    bundle = box.json("capture", "-o", "bug.tgz", "--no-check", "--timeout", "2s", "--", sys.executable, "job.py")
    assert (bundle["failure"]["kind"], bundle["format"]) == ("hang", 1)
    assert any("seems to have recovered" in note["text"] for note in bundle["notes"])


def test_a_request_from_outside_is_not_replayed(box):
    port = free_port()
    code = (
        "from wsgiref.simple_server import make_server\ndef app(environ, respond):\n    return environ['model']\n"
        f"make_server('127.0.0.1', {port}, app).serve_forever()"
    )

    def request():
        until(lambda: listening(port), "the server listens")
        with pytest.raises(urllib.error.HTTPError):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{port}/")

    bundle = capture_and_stop(box, code, request)
    assert (bundle["failure"]["type"], bundle["check"]["verdict"]) == ("KeyError", "inconclusive")
    assert "request" in bundle["check"]["reason"]
    assert "always pass" in box.run("export", "bug.tgz", "--format", "pytest", status=2).stderr


@pytest.mark.parametrize("handler", ["raise", "pass"])
def test_an_interrupted_cell_is_bundled_with_what_it_logged(box, start_kernel, newest_python, handler):
    kernel = start_kernel(newest_python)
    interrupt = "import os, signal\ntry:\n    os.kill(os.getpid(), signal.SIGINT); time.sleep(600)\n"
    kernel.run(f"{LOGS}{interrupt}except KeyboardInterrupt:\n    {handler}")
    kernel.run("%reprobox -o bug.tgz")
    bundle = box.inspect()
    assert (bundle["failure"]["type"], bundle["failure"]["logged"]) == ("KeyError", True)
    assert bundle["check"]["verdict"] == "reproduced"
