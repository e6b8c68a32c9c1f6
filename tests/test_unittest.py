"""Under unittest, each test is tracked separately."""

import sys

import pytest

from index import Index
from support import ROOT

SUITE = """import unittest, kiln
class T(unittest.TestCase):
    def check(self, x):
        kiln.fit(x)
    def test_a(self):
        self.check(-1)
    @unittest.skipIf(kiln.__version__ == '1.1', 'needs another')
    def test_b(self):
        self.check(3)
    def test_c(self):
        self.assertEqual(1, 2)
"""
BREAKS = "import os, unittest\ndef step():\n    if 'FIXED' not in os.environ: {}['key']\n"
FAILS_ANYWAY = "\nclass Z(unittest.TestCase):\n    def test_z(self): self.fail()\n"
CLASS = "class T(unittest.TestCase):\n    def test_a(self): pass\n"
PLACES = {
    "test_it.T.test_b": CLASS + "    def test_b(self):\n        for i in range(3):\n"
    "            with self.subTest(i=i):\n                if i: step()",
    "test_it.T.test_a": CLASS + "    def setUp(self): step()",
    "setUpClass (test_it.T)": CLASS + "    @classmethod\n    def setUpClass(cls): step()",
    "tearDownClass (test_it.T)": CLASS + "    @classmethod\n    def tearDownClass(cls): step()",
    "setUpModule (test_it)": CLASS + "def setUpModule(): step()",
    "test_it": CLASS + "step()",
}


def capture(box, *command, python=sys.executable):
    bundle = box.json("capture", "-o", "bug.tgz", "--", python, *command)
    assert bundle["check"]["verdict"] == "reproduced", bundle["check"]
    return bundle


def test_only_the_captured_test_counts(box, environment):
    with Index() as index:
        for minor in range(4):
            index.add("kiln", f"1.{minor}", f"def fit(x):\n    if x > 0 and {minor} > 0: raise ValueError('no fit')")
        box.env.update(index.env)
        box.write("test_k.py", SUITE)
        bundle = capture(box, "-m", "unittest", "test_k", python=environment("kiln==1.3", index=index))
        assert (bundle["failure"]["test"], bundle["format"]) == ("test_k.T.test_b", 3)
        assert [frame["function"] for frame in bundle["failure"]["frames"]] == ["test_b", "check", "fit"]
        assert "skipped" in box.replay("inconclusive", "--with", "kiln==1.1")["reason"]
        box.replay("passed", "--with", "kiln==1.0")
        found = box.json("bisect", "bug.tgz", "--confirm", "1", status=1)
        assert (found["outcome"], found["last_good"], found["first_bad"]) == ("range", "1.0", "1.2")


@pytest.mark.parametrize("test", PLACES)
def test_a_failure_in_a_subtest_a_fixture_or_an_import_is_identified(box, test):
    box.write("test_it.py", BREAKS + PLACES[test] + FAILS_ANYWAY)
    failure = capture(box, "-m", "unittest")["failure"]
    assert (failure["type"], failure["test"]) == ("KeyError", test)
    box.replay_here("passed", "--env", "FIXED=1")


@pytest.mark.parametrize("ending", ["unittest.main()", "unittest.main(exit=False)"])
def test_main_in_a_script(box, ending):
    box.write("check.py", BREAKS + PLACES["test_it.T.test_a"] + FAILS_ANYWAY + ending)
    assert capture(box, "check.py")["failure"]["test"] == "__main__.T.test_a"
    box.replay_here("passed", "--env", "FIXED=1")


def test_main_in_a_cell(box, start_kernel, kernel_python):
    kernel = start_kernel(kernel_python)
    kernel.run(BREAKS + PLACES["test_it.T.test_b"])
    assert "reprobox" not in kernel.run("unittest.main(argv=[''], exit=False);").stderr
    kernel.run("%reprobox -o bug.tgz")
    bundle = box.inspect()
    assert (bundle["failure"]["test"], bundle["check"]["verdict"]) == ("__main__.T.test_b", "reproduced")


def test_unittest_is_not_imported_for_the_program(box):
    assert capture(box, "-c", "import sys; sys.modules['unittest']")["failure"]["type"] == "KeyError"


def test_unittest_cases_under_pytest_are_tracked_as_pytest_tests(box):
    box.write("test_it.py", BREAKS + PLACES["test_it.T.test_a"])
    bundle = capture(box, "-m", "pytest")
    assert (bundle["failure"]["test"], bundle["format"]) == ("test_it.py::T::test_a", 2)


def test_a_bundle_that_names_no_test_is_judged_as_it_was_captured(box):
    bundle = ROOT / "tests" / "released" / "unittest.reprobox.tar.gz"
    assert "test" not in box.json("inspect", bundle)["failure"]
    box.replay_here(bundle=bundle)
