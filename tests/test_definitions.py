"""Finding the files that define the classes and functions named in an error message."""

import sys
from textwrap import TextWrapper

import packaging.requirements  # noqa: F401
import pytest

from reprobox._watching._definitions import find

WRAPPER = [{"name": TextWrapper.__name__, "files": ["textwrap.py"]}]


def test_a_class_is_found_from_an_attribute_error_or_a_bad_call():
    assert find("'TextWrapper' object has no attribute 'x'", "", []) == WRAPPER
    assert find("TextWrapper.__init__() got an unexpected keyword argument 'x'", "", []) == WRAPPER
    assert find("__init__() got an unexpected keyword argument 'x'", "w = TextWrapper(x=1)", []) == WRAPPER


def test_a_function_that_the_message_only_recommends_is_ignored():
    assert find("The truth value is ambiguous. Use a.any() or dedent().", "", []) == []


def test_a_librarys_enum_or_named_tuple_is_not_attributed_to_the_standard_library():
    assert find("x is not a valid ExitCode", "", [])[0]["files"][0].startswith(("pytest/", "_pytest/"))
    assert find("'ParsedRequirement' object has no attribute 'x'", "", [])[0]["files"][0] == "packaging/_parser.py"


def test_the_class_that_raised_wins_over_another_with_the_same_name(monkeypatch):
    monkeypatch.setattr(pytest, "TextWrapper", pytest.MonkeyPatch, raising=False)

    def missing(cls):
        return sys._getframe()

    assert find("x is not a valid TextWrapper", "", []) != WRAPPER
    assert find("x is not a valid TextWrapper", "", [missing(TextWrapper)]) == WRAPPER
