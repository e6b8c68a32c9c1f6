"""A run's verdict depends on whether it reached the failure point, and whether it got past that point."""

import os
import sys
import textwrap

import pytest

from index import Index, wheel

RAISES = "def fit(x=0):\n    if x >= 0:\n        raise ValueError('cannot fit')\n"
WORKS = "def fit(x=0):\n    pass\n"


@pytest.fixture
def kiln(box, environment, tmp_path):
    """Returns a function that publishes each source as kiln 1.0, 1.1 and so on, and returns a Python with the last."""

    def publish(*releases, captured=-1, versions=None, scripts=""):
        for minor, code in enumerate(releases):
            index.add("kiln", f"1.{minor}", "import time\n" + textwrap.dedent(code), scripts=scripts)
        wanted = f"kiln==1.{range(len(releases))[captured]}"
        return environment(wanted, f"unused; os_name == '{tmp_path.name}'", index=index, versions=versions)

    with Index() as index:
        box.env.update(index.env)
        yield publish


def capture_script(box, python, script, *flags):
    box.write("train.py", "import kiln, time\n" + textwrap.dedent(script))
    return box.json("capture", "-o", "bug.tgz", *flags, "--", python, "train.py")


def replay_with(box, verdict, version, *flags):
    return box.replay(verdict, "--with", f"kiln=={version}", *flags)


def stepping(step):
    return f"def step(i):\n    {step}\ndef fit(n):\n    for i in range(n):\n        step(i)\n"


def test_a_job_that_never_ends_can_be_bisected(box, kiln):
    good, bad = stepping("time.sleep(0.01)"), stepping("raise ValueError('cannot fit')")
    capture_script(box, kiln(good, good, bad, bad), "kiln.fit(10_000_000)")
    result = box.json("bisect", "bug.tgz", "--confirm", "1")
    assert (result["outcome"], result["first_bad"]) == ("found", "1.2")
    assert "step() had returned" in result["margin"]
    assert all(trial["stopped_early"] for trial in result["trials"] if trial["verdict"] == "passed")


LOOPS = {
    "works": "def fit(n):\n    for i in range(n):\n        time.sleep(0.02)",
    "counts": "def fit(n):\n    done = 0\n    while done < n:\n        time.sleep(0.02)\n        done += 1",
    "blocks": "def fit(n):\n    time.sleep(n)",
    "spins": "def fit(n):\n    while True:\n        n += 1",
    "polls": "def ready():\n    time.sleep(0.02)\ndef fit(n):\n    while not ready():\n        pass",
    "stops early": "def fit(n):\n    for i in range(n):\n        if sum(range(10**5)) < 0:\n            break",
    "skips bad batches": "def fit(n):\n    for i in range(n):\n        try:\n            time.sleep(0.02)\n"
    "        except OSError:\n            continue",
    "retries": "import select\ndef fit(n):\n    for attempt in range(n):\n        try:\n"
    "            return select.select([], [], [], 0.02)[0][0]\n        except IndexError:\n            pass",
    "polls in a for": "def pause():\n    time.sleep(0.02)\ndef fit(n):\n    for attempt in range(n):\n"
    "        if sum(range(10**5)) < 0:\n            break\n        pause()",
    "polls and counts": "import threading\ndef fit(n):\n    ready, tries = threading.Event(), 0\n"
    "    while tries < n and not ready.wait(0.02):\n        tries += 1",
    "waits first": "def wait(n):\n    for attempt in range(n):\n        time.sleep(0.02)\n"
    "def step(i):\n    pass\ndef fit(n):\n    wait(n)\n    step(0)",
    "prepares": "def fit(n):\n    for i in range(n):\n        time.sleep(0.02)\n    raise ValueError('cannot fit')",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_only_a_loop_that_advances_passes_at_the_time_limit(box, kiln, loop):
    bad = stepping("1 / 0") if loop == "waits first" else "def fit(n):\n    raise ValueError('cannot fit')"
    capture_script(box, kiln(LOOPS[loop], bad), "kiln.fit(10_000_000)")
    works = loop in ("works", "counts", "stops early", "skips bad batches")
    result = replay_with(box, "passed" if works else "inconclusive", "1.0", "--timeout", "3s")
    assert (result.get("got_past", False), result.get("stopped_early", False)) == (works, works)


def test_a_slower_release_must_reach_the_failing_iteration_to_pass(box, kiln):
    step = "time.sleep({}); assert i < 300"
    capture_script(box, kiln(stepping(step.format(0.02)), stepping(step.format(0))), "kiln.fit(10_000_000)")
    replay_with(box, "inconclusive", "1.0", "--timeout", "3s")


def test_a_running_replay_reports_that_it_got_past_the_failure(box, kiln):
    capture_script(box, kiln(WORKS, RAISES), "kiln.fit()\nwhile True:\n    time.sleep(1)")
    with box.start("replay", "bug.tgz", "--with", "kiln==1.0") as replay:
        assert any("got past the failure" in line for line in replay.stderr)
        replay.terminate()


ITERATIONS = {
    "for": "for b in kiln.batches():\n    kiln.fit(b)",
    "comprehension": "[kiln.fit(b) for b in kiln.batches()]",
    "function": "def step(b):\n    kiln.fit(b)\nfor b in kiln.batches():\n    step(b)",
    "callback": "def step(b):\n    kiln.fit(b)\nkiln.each(step)",
    "generator": "def steps():\n    for b in kiln.batches():\n        yield kiln.fit(b)\nlist(steps())",
    "coroutine": "import asyncio\nasync def main():\n    for b in kiln.batches():\n"
    "        kiln.fit(await asyncio.sleep(0, b))\nasyncio.run(main())",
    "workers": "import multiprocessing\ndef step(b):\n    kiln.fit(b)\n"
    "with multiprocessing.get_context('fork').Pool(1) as pool:\n    pool.map(step, kiln.batches())",
}


@pytest.mark.parametrize("check", ["--check", "--no-check"])
@pytest.mark.parametrize("form", ITERATIONS)
def test_the_failing_iteration_must_run(box, kiln, form, check):
    batches = "def batches():\n    return {}\ndef each(f):\n    for b in batches():\n        f(b)\n"
    whole = batches.format([-1, -1, 3])
    python = kiln(WORKS + whole, RAISES + whole, RAISES + batches.format([-1, -1]), captured=1)
    capture_script(box, python, ITERATIONS[form], check)
    assert "ran only 2 times" in replay_with(box, "inconclusive", "1.2")["reason"]
    assert replay_with(box, "passed", "1.0")["got_past"]


@pytest.mark.parametrize("versions", [["3.8"], ["3.15", "3.14", "3.13", "3.12"]], ids=["oldest", "newest"])
def test_every_python_version_counts_iterations_the_same_way(box, kiln, versions):
    script = """
        import asyncio, contextlib, itertools
        def items():
            count = itertools.count()
            while True:
                with contextlib.nullcontext():
                    yield step(next(count))
        def step(i):
            return kiln.fit(
                i - 4)
        async def main():
            for item in itertools.islice(items(), kiln.length):
                await asyncio.sleep(0)
        asyncio.run(main())
        1 / 0
    """
    python = kiln(WORKS + "length = 4", WORKS + "length = 5", RAISES + "length = 9", versions=versions)
    assert capture_script(box, python, script)["check"]["point"]["completed"].count(4) == 4
    assert "got_past" not in replay_with(box, "different", "1.0")
    assert replay_with(box, "different", "1.1")["got_past"]


@pytest.mark.parametrize("command", [["kiln-train"], ["sh", "-c", "kiln-train; exit $?"]], ids=["alone", "in a shell"])
def test_a_command_without_user_code_has_a_failure_point(box, kiln, command):
    main = "def main():\n    fit(10_000_000)\n"
    python = kiln(stepping("time.sleep(0.01)") + main, stepping("1 / 0") + main, scripts="kiln-train = kiln:main")
    path = os.pathsep.join([os.path.dirname(python), os.environ["PATH"]])
    box.json("capture", "-o", "bug.tgz", "--", *command, env={"PATH": path})
    assert "step() had returned" in replay_with(box, "passed", "1.0", "--timeout", "2s")["reason"]


def test_a_server_that_is_idle_after_the_request_passes(box, kiln):
    script = "import logging\ntry:\n    kiln.fit()\nexcept ValueError:\n    logging.exception('500')\ntime.sleep(600)"
    capture_script(box, kiln(WORKS, RAISES), script, "--timeout", "2s")
    assert replay_with(box, "passed", "1.0", "--timeout", "2s")["stopped_early"]


def test_another_call_of_the_function_is_not_the_one_that_failed(box, kiln):
    python = kiln(RAISES + "more = False", RAISES + "more = True")
    capture_script(box, python, "def check(x):\n    kiln.fit(x)\ncheck(-1)\nif kiln.more:\n    check(3)")
    assert "line 6 of train.py" in replay_with(box, "inconclusive", "1.0")["reason"]


@pytest.mark.parametrize(("argument", "stages"), [("'out'", ["-1", "-1"]), ("os.urandom(4).hex()", ["-1"])])
def test_another_command_is_not_the_one_that_failed(box, kiln, argument, stages):
    python = kiln(RAISES + f"stages = {stages}", RAISES + "stages = ['-1', '3']")
    box.write("stage.py", "import kiln, sys\nkiln.fit(int(sys.argv[1]))\n")
    script = f"import os, subprocess, sys\nfor x in kiln.stages:\n    command = ['stage.py', x, {argument}]\n"
    capture_script(box, python, script + "    subprocess.run([sys.executable, *command], check=True)")
    replay_with(box, "inconclusive", "1.0")


def test_a_run_does_not_pass_while_a_pool_may_be_delaying_the_failure(box, kiln):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        def work(i):
            kiln.fit(0 if i == 2 else -1)
            time.sleep(kiln.pause)
        with ThreadPoolExecutor(2) as pool:
            tasks = [pool.submit(work, i) for i in range(400)]
        [task.result() for task in tasks]
    """
    capture_script(box, kiln(RAISES + "pause = 0.05", RAISES + "pause = 0"), script)
    assert "got_past" not in replay_with(box, "inconclusive", "1.0", "--timeout", "3s")


def test_a_later_failure_in_the_same_library_call_got_past(box, kiln):
    capture_script(box, kiln(stepping("pass") + "    {}['weights']", stepping("1 / 0")), "kiln.fit(5000)")
    assert replay_with(box, "different", "1.0")["got_past"]


HARD_TO_TRACE = {
    "two calls": "def run(x):\n    return kiln.fit(x)\nprint(run(-1), run(1))",
    "key": "def run(x):\n    return kiln.fit(x) or 0\nsorted([-1, 1], key=run)",
    "debugger": "import sys\nassert sys.gettrace() is None\nsys.settrace(sys.gettrace())\nkiln.fit()",
    "own tracer": "import sys\nsys.settrace(lambda *args: None)\ndef run():\n    kiln.fit()\nrun()",
    "next": "next(kiln.nothing())",
    "yield from": "def items():\n    yield from map(kiln.fit, [-1, 1])\nlist(items())",
    "freed": "import gc, weakref\nclass Model: pass\ndef main():\n    model = Model()\n    held = weakref.ref(model)\n"
    "    for i in range(20):\n        time.sleep(0.01)\n    del model\n    assert held() is None\nmain()\nkiln.fit()",
}


@pytest.mark.parametrize("form", HARD_TO_TRACE)
def test_counting_does_not_turn_a_pass_into_another_verdict(box, kiln, form):
    python = kiln(WORKS + "nothing = lambda: iter([1])", RAISES + "nothing = lambda: iter([])")
    assert capture_script(box, python, HARD_TO_TRACE[form])["check"]["verdict"] == "reproduced"
    replay_with(box, "passed", "1.0")


def test_a_crash_has_a_failure_point(box, kiln):
    crashes = "import os\ndef fit(x):\n    if x >= 0:\n        os.abort()\nbatches = "
    capture_script(box, kiln(crashes + "[-1]", crashes + "[-1, 3]"), "for b in kiln.batches:\n    kiln.fit(b)")
    assert "ran only once" in replay_with(box, "inconclusive", "1.0")["reason"]


LATER = {
    "statement": "kiln.fit()\nassert False, 'later'",
    "iteration": "for i in range(9):\n    kiln.fit() or {0: 1, 1: 1}[i]",
    "with": "import contextlib\nwith contextlib.nullcontext():\n    kiln.fit()\nassert False, 'later'",
    "handler": "try:\n    kiln.fit()\nexcept ValueError as error:\n    raise RuntimeError from error\n{}[1]",
}


@pytest.mark.parametrize("form", LATER)
def test_a_later_failure_got_past(box, kiln, form):
    capture_script(box, kiln(WORKS, RAISES), LATER[form])
    result = replay_with(box, "different", "1.0")
    assert (result["got_past"], "still_broken" in result) == (True, False)


@pytest.mark.parametrize("form", ["statement", "with"])
def test_a_different_error_at_the_failure_point_is_still_broken(box, kiln, form):
    capture_script(box, kiln("def fit():\n    {}['size']", RAISES), LATER[form])
    result = replay_with(box, "different", "1.0")
    assert ("got_past" in result, result["still_broken"]) == (False, True)


def test_an_earlier_failure_neither_got_past_nor_is_still_broken(box, kiln):
    capture_script(box, kiln(WORKS, RAISES + "ready = 1"), "kiln.ready\nkiln.fit()")
    assert not {"got_past", "still_broken"} & set(replay_with(box, "different", "1.0"))


def test_a_later_assertion_that_fails_on_synthetic_data_got_past(box, environment):
    def with_dial(version, code):
        name, data = wheel("dial", version, {"dial.py": code})
        (box.folder / name).write_bytes(data)
        return environment("pytest", str(box.folder / name))

    box.write("conf/run.json", '{"name": "as in the real file"}')
    scale = "def scale():\n    return dial.scale(json.load(open('conf/run.json'))['name'])\n"
    box.write(
        "test_dial.py", f"import dial, json\n{scale}def test_scale():\n    assert len(scale().split('real')) == 2\n"
    )
    box.json("capture", "-o", "bug.tgz", "--", with_dial("2.0", ""), "-m", "pytest")
    result = box.replay_here("different", python=with_dial("1.0", "scale = str"))
    assert (result["got_past"], result["failure"]["type"]) == (True, "AssertionError")


def test_each_error_has_its_first_release(box, kiln):
    other = "def fit():\n    raise TypeError('no such option')"
    box.capture("import kiln", "kiln.fit()\n1 / 0", python=kiln(WORKS, WORKS, other, other, RAISES, RAISES))
    result = box.json("triage", "bug.tgz")
    found = result["bisection"]
    assert (found["first_bad"], found["later_failure"]) == ("1.2", "ZeroDivisionError: division by zero")
    assert [(each["version"], each.get("captured")) for each in found["errors"]] == [("1.2", None), ("1.4", True)]
    assert "kiln 1.2" in result["since"]["reason"]
    assert "appears from 1.4" in result["since"]["reason"]


def test_a_missing_input_ends_the_search(box, kiln):
    box.write("trace.bin", "\0\1")
    python = kiln(*["def load(name):\n    open(name)"] * 6, "")
    box.capture("import kiln", "kiln.load('trace.bin')", python=python)
    result = box.json("bisect", "bug.tgz", status=1)
    assert (result["outcome"], result["needs"]) == ("inconsistent", ["--include", "trace.bin"])
    assert len(result["trials"] + result.get("other_trials", [])) == 2


@pytest.mark.parametrize(("argument", "verdict"), [("3", "reproduced"), ("len(rows)", "different")])
def test_a_changed_message_is_different_only_if_the_statement_uses_synthetic_data(box, kiln, argument, verdict):
    box.write("shops.csv", "shop,staff\nmill lane,4\nharbour,7\n")
    python = kiln(RAISES.replace("cannot fit", "no such thing is supported"), RAISES)
    box.capture("import kiln\nrows = open('shops.csv').readlines()", f"kiln.fit({argument})", python=python)
    assert replay_with(box, verdict, "1.0")["stand_ins"] == ["shops.csv"]


@pytest.mark.parametrize("words", [["x", "y"], ["red", "blue"], ["north side", "south side"]])
def test_a_message_that_concatenates_synthetic_values_still_matches(box, words):
    box.write("plots.csv", "plot,kind\n" + "".join(f"{row % 2},{words[row % 3 % 2]}\n" for row in range(12)))
    mean = "def mean(x):\n    raise TypeError(f'Could not convert {x} to numeric')\n"
    box.write("sums.py", mean)
    read = "import csv, sums\nrows = list(csv.DictReader(open('plots.csv')))"
    assert box.capture(read, "sums.mean(''.join(row['kind'] for row in rows))")["check"]["verdict"] == "reproduced"


def test_a_timed_run_is_not_traced(box):
    alone = "sys._getframe().f_trace is None and len(sys._current_frames()) == 1"
    box.capture("import os, sys", f"assert 'REPLAY' not in os.environ or {alone}", flags=["--slow"])
    assert "measure" in box.replay("inconclusive", "--env", "REPLAY=1", "--python", sys.executable)


def test_a_job_that_hangs_on_one_release_and_trains_on_another(box, kiln):
    capture_script(box, kiln(LOOPS["works"], LOOPS["blocks"]), "kiln.fit(10_000_000)", "--timeout", "3s", "--no-check")
    assert replay_with(box, "passed", "1.0")["stopped_early"]
