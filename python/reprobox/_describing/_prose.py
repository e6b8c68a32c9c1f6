"""Replace the words of prompts and chat templates by made-up ones, and keep their structure."""

from __future__ import annotations

import re
from typing import Container

from .._synthetic._synth import letters
from . import _rounding
from ._profile import Profiler

# Roles, the fields of messages and tools, the names of prompts, and the words in common markers.
_STRUCTURE = frozenset(
    """
    system user assistant tool tools function functions ipython model human gpt bot developer observation role content
    text image image_url video audio type name description parameters properties required arguments items enum string
    number integer boolean object array null true false tool_call tool_calls tool_response tool_call_id tool_use think
    thinking reasoning_content inst sys default rag query passage document documents prompt question answer
    instruction input output response
    """.split()
)
# Common words in `raise_exception` messages. They are kept so that a template's errors stay distinguishable.
_ERROR_WORDS = frozenset(
    """
    a after allowed alternate an and are at be beginning but call calls can cannot conversation empty exception
    expected first for found got has have in initial invalid is last message messages missing must no not of once one
    only optional or roles should single start supported supports template the this to unexpected unknown unsupported
    with
    """.split()
)
_KEYWORDS = frozenset("and as context else if ignore import in is missing not or recursive with without".split())
_ESCAPE = r"\\(?:x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}|[a-z])"
# Tokens such as <|im_start|>, and the fields of format strings.
_SYNTAX = r"<[|｜][\w▁]+[|｜]>|%-?[a-zA-Z]\b|\{\d\}"
_WORD = r"(?P<word>(?:\w|[^\s\0-\x7f▁])+)"
_STRING = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_PLAIN = rf"""{_STRING}|[^'"{{}}]"""
# The braces of a dictionary in a dictionary do not end an expression.
_EXPRESSION = rf"(?:{_PLAIN}|\{{(?:{_PLAIN}|\{{(?:{_PLAIN}|\{{(?:{_PLAIN})*\}})*\}})*\}})*"
_TAG = re.compile(
    r"(?P<verbatim>\{#.*?#\}|\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\})|"
    rf"""\{{\{{{_EXPRESSION}\}}\}}|\{{%(?:{_STRING}|[^'"])*?%\}}""",
    re.DOTALL,
)
_IN_TAG = re.compile(rf"(?P<string>{_STRING})|(?P<name>[^\W\d]\w*)|(?P<number>\d[\d_.]*)|\S", re.DOTALL)
# A string in these places names a field, a filter or a test.
_BEFORE_NAME = re.compile(r"([\w\])]\[|\b(get|map|select|reject|attr|selectattr|rejectattr)\(|attribute *=) *$")
_BEFORE_OPERAND = re.compile(r"[=!]= *$")
_TESTS = frozenset("equalto eq ne defined undefined none mapping in".split())
_STATEMENTS = frozenset("if elif else endif for endfor set endset macro endmacro raw endraw".split())


class Prose:
    """Always replaces a word with the same made-up word, so that equal strings stay equal."""

    def __init__(self, profiler: Profiler) -> None:
        self._profiler = profiler
        # The profiler's words include those of configuration files, which may have prompts of their own.
        self._code_words = {word for literal in profiler.literals for word in re.findall(r"\w+", literal)}
        self._made_up: dict[str, str] = {}
        #: A tokenizer's special tokens.
        self.tokens: set[str] = set()

    def made_up(self, word: str) -> str:
        self._profiler.note_strings([word])
        return self._made_up.setdefault(word, f"zqa{letters(len(self._made_up))}")

    def text(self, text: str, kept: Container[str] = (), escapes: bool = False) -> str:
        """Replace every word that is not structural, in the code or in `kept`. The words in `kept` are lower case."""

        def replace(match: re.Match[str]) -> str:
            word = match["word"]
            is_letter = word and len(word) == 1 and word.isascii()
            if not word or is_letter or word.lower() in _STRUCTURE or word.lower() in kept or word in self._code_words:
                return match[0]
            return "1" * len(word) if word.isdigit() else self.made_up(word)

        if text in self._profiler.literals:
            return text
        tokens = sorted((token for token in self.tokens if token in text), key=len, reverse=True)
        return re.sub("|".join([*map(re.escape, tokens), _SYNTAX, *[_ESCAPE] * escapes, _WORD]), replace, text)

    def template(self, source: str) -> str:
        """Replace the text, the comments and the strings of a Jinja template. One that is broken stays broken."""
        pieces, at = [], 0
        for tag in _TAG.finditer(source):
            pieces.append(self.text(source[at : tag.start()], _STATEMENTS))
            pieces.append(self.text(tag[0], _STATEMENTS) if tag["verbatim"] else self._tag(tag[0]))
            at = tag.end()
        return "".join([*pieces, self.text(source[at:], _STATEMENTS)])

    def _tag(self, tag: str) -> str:
        kept = _ERROR_WORDS if "raise_exception" in tag else _TESTS
        pieces: list[str] = []
        at, after_value = 0, False
        statement = re.match(r"\{%[-+]?\s*\w+", tag)
        for match in _IN_TAG.finditer(tag, statement.end() if statement else 0):
            token, is_name = match[0], match["name"] and match[0] not in _KEYWORDS
            if is_name and after_value:  # a quote or a brace is missing, so the rest may be prose
                return "".join([*pieces, tag[at : match.start()], self.text(tag[match.start() :], _STATEMENTS)])
            if match["string"] and not self._is_name(token[1:-1], tag[at : match.start()]):
                pieces += [tag[at : match.start()], token[0], self.text(token[1:-1], kept, escapes=True), token[0]]
                at = match.end()
            elif match["number"] and len(token) > 3 and token not in self._profiler.words:
                pieces += [tag[at : match.start()], _rounded(token)]
                at = match.end()
            after_value = bool(is_name or match["string"] or match["number"])
        return "".join([*pieces, tag[at:]])

    def _is_name(self, string: str, before: str) -> bool:
        is_compared = string in self._profiler.words and _BEFORE_OPERAND.search(before)
        return string.isidentifier() and bool(is_compared or _BEFORE_NAME.search(before))


def _rounded(number: str) -> str:
    whole, point, _ = number.replace("_", "").partition(".")
    return str(_rounding.above(int(whole), is_whole=True)) + ".0" * bool(point)
