"""Which files define what a message names."""

import sys
from textwrap import TextWrapper

import packaging.requirements  # noqa: F401
import pytest

from reprobox._watching._definitions import find

WRAPPER = [{"name": TextWrapper.__name__, "files": ["textwrap.py"]}]


def test_a_class_and_a_refused_call_are_found():
    assert find("'TextWrapper' object has no attribute 'x'", "", []) == WRAPPER
    assert find("TextWrapper.__init__() got an unexpected keyword argument 'x'", "", []) == WRAPPER
    assert find("__init__() got an unexpected keyword argument 'x'", "w = TextWrapper(x=1)", []) == WRAPPER


def test_a_call_in_a_messages_advice_is_not_what_failed():
    assert find("The truth value is ambiguous. Use a.any() or dedent().", "", []) == []


def test_a_librarys_enum_or_named_tuple_is_not_the_standard_librarys():
    assert find("x is not a valid ExitCode", "", [])[0]["files"][0].startswith(("pytest/", "_pytest/"))
    assert find("'ParsedRequirement' object has no attribute 'x'", "", [])[0]["files"][0] == "packaging/_parser.py"


def test_the_class_that_raised_is_the_one_that_is_meant(monkeypatch):
    monkeypatch.setattr(pytest, "TextWrapper", pytest.MonkeyPatch, raising=False)

    def missing(cls):
        return sys._getframe()

    assert find("x is not a valid TextWrapper", "", []) != WRAPPER
    assert find("x is not a valid TextWrapper", "", [missing(TextWrapper)]) == WRAPPER
