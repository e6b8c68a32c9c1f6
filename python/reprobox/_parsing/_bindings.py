"""Find the literals that code assigns to a name, so that Go can recognise the passwords among them."""

from __future__ import annotations

import ast
import builtins
import re
from typing import Any, Iterator, Tuple

from . import _tokens
from ._source import Source

Named = Tuple[str, Any]

# In these calls, the first argument is the name of the second argument, or of `default`.
_NAMES_NEXT = re.compile(r"get(env)?|pop|option|config|env|add_argument|(set|put|log_|add_|store|save_|write_).*")
_TAKES_CREDENTIALS = re.compile(r"(?i).*(auth|authenticator|authentication|creds|credentials?|login)")
_SETS_SECRET = re.compile(r"(?i:set_?\w*(password|secret|token|key))|Secret(Str|Bytes)|\w*KeyCredential")
_KEEPS_VALUE = re.compile(r"quote|quote_plus|str|bytes|Secret(Str|Bytes)?|encode|strip")
_MAX_BEFORE = 40


def describe(nodes: list[ast.AST], source: Source, tokens: list[_tokens.Token]) -> list[dict[str, Any]]:
    """Return the named literals among a tree's nodes, in the format of pysource.Binding."""
    at_offset = {token.start: at for at, token in enumerate(tokens)}
    found = []
    for name, value in (pair for node in nodes for pair in _named(node)):
        for literal in _literals(value):
            at = at_offset.get(source.offset(literal.lineno, literal.col_offset), len(tokens))
            end = source.offset(literal.end_lineno or 0, literal.end_col_offset or 0)
            while at < len(tokens) and tokens[at].start < end:  # adjacent strings are one literal
                if tokens[at].kind not in ("newline", "comment"):
                    found.append(dict(_source_text(tokens[at], source), name=name, **_value(literal)))
                at += 1
    return found


def keys(nodes: list[ast.AST]) -> list[str]:
    """Return the strings that are keys of dictionaries, or subscripts."""
    found = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    return sorted({*map(_text, found), *(_target(node) for node in nodes if isinstance(node, ast.Subscript))} - {""})


def unbound(nodes: list[ast.AST]) -> list[str]:
    """Return the names that the code only reads."""
    read: set[str] = set()
    others = set(vars(builtins))
    for node in nodes:
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else others).add(node.id)
        elif not isinstance(node, ast.Constant):
            others.update(part for field in vars(node).values() if type(field) is str for part in field.split("."))
    return sorted(read - others)


def reads(nodes: list[ast.AST]) -> list[str]:
    """Return the variables that the code reads, in any scope."""
    updated = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    names = (node for node in nodes if isinstance(node, ast.Name))
    return sorted({node.id for node in names if not isinstance(node.ctx, ast.Store) or node in updated})


def binds(nodes: list[ast.AST]) -> list[str]:
    """Return the variables that the code assigns, defines, imports or assigns a part of, in any scope."""
    bound = set()
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            bound.add(node.name)
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            while isinstance(node, (ast.Attribute, ast.Subscript)):
                node = node.value  # noqa: PLW2901
            if isinstance(node, ast.Name):
                bound.add(node.id)
    return sorted(bound)


def _source_text(token: _tokens.Token, source: Source) -> dict[str, str]:
    start, end = _tokens.inside(token) if token.kind == "string" else (token.start, token.end)
    line_start = source.line_starts[source.line(start) - 1]
    return {"before": source.text(line_start, start)[-_MAX_BEFORE:].lstrip(), "text": source.text(start, end)}


def _value(literal: ast.expr) -> dict[str, Any]:
    return {"bare": True} if isinstance(literal, ast.Name) else {"value": _text(literal)}


def _named(node: ast.AST) -> Iterator[Named]:
    for name, value in _pairs(node):
        items = value.elts if isinstance(value, (ast.Tuple, ast.List)) else []
        if len(items) == 2 and _TAKES_CREDENTIALS.fullmatch(name):
            yield "password", items[1]
        elif isinstance(value, ast.Dict) and name.lower().endswith("passwords"):
            yield from ((name, each) for each in value.values)
        elif name and value is not None:
            yield name, value


def _pairs(node: ast.AST) -> Iterator[Named]:
    if isinstance(node, ast.Assign):
        for target in node.targets:
            yield from _assigned(target, node.value)
    elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)):
        yield from _assigned(node.target, node.value)
    elif isinstance(node, ast.keyword):
        yield node.arg or "", node.value
    elif isinstance(node, ast.arguments):
        names = [each.arg for each in (*node.posonlyargs, *node.args)]
        yield from zip(reversed(names), reversed(node.defaults))
        yield from zip((each.arg for each in node.kwonlyargs), node.kw_defaults)
    elif isinstance(node, ast.Dict):
        items = list(zip(map(_text, node.keys), node.values))
        yield from (*items, _name_and_value(dict(items)))
    elif isinstance(node, ast.Compare) and isinstance(node.ops[0], (ast.Eq, ast.NotEq)):
        yield from _compared(node.left, node.comparators[0])
    elif isinstance(node, (ast.List, ast.Tuple)):
        for flag, value in zip(map(_text, node.elts), node.elts[1:]):
            if flag.startswith("-") and not _text(value).startswith("-"):
                yield flag, value
    elif isinstance(node, ast.Call):
        yield from _arguments(node)


def _assigned(target: ast.expr, value: ast.expr | None) -> Iterator[Named]:
    if isinstance(target, (ast.Tuple, ast.List)) and isinstance(value, (ast.Tuple, ast.List)):
        for pair in zip(target.elts, value.elts):
            yield from _assigned(*pair)
    else:
        yield _target(target), value


def _compared(left: ast.expr, right: ast.expr) -> Iterator[Named]:
    for named, value in ((left, right), (right, left)):
        yield _target(named.func if isinstance(named, ast.Call) else named), value


def _name_and_value(fields: dict[str, ast.expr]) -> Named:
    return _text(fields.get("name") or fields.get("key")), fields.get("value")


def _arguments(call: ast.Call) -> Iterator[Named]:
    function, args = _target(call.func), call.args
    yield _name_and_value({keyword.arg or "": keyword.value for keyword in call.keywords})
    if _SETS_SECRET.fullmatch(function) and args:
        yield ("secret" if function[0].isupper() else function), args[-1]
    elif _NAMES_NEXT.fullmatch(function):
        names = [_text(arg) for arg in (args if function == "add_argument" else args[:1])]
        yield from ((name, default) for name in names for default in _defaults(call))
    elif function in ("compare_digest", "assertEqual") and len(args) > 1:
        yield from _compared(args[0], args[1])
    elif function in ("startswith", "endswith") and args and isinstance(getattr(call.func, "value", None), ast.Call):
        yield from _compared(call.func.value, args[0])  # type: ignore[attr-defined]
    elif _TAKES_CREDENTIALS.fullmatch(function) and len(args) == 2:
        yield "password", args[1]
    elif (
        function == "connect" and len(args) > 2 and (_text(args[1]) or isinstance(args[1], ast.Name))
    ):  # the host, the user, the password
        yield "password", args[2]


def _defaults(call: ast.Call) -> list[ast.expr]:
    second = [] if _target(call.func) == "add_argument" else call.args[1:2]
    return second + [keyword.value for keyword in call.keywords if keyword.arg in ("default", "value")]


def _literals(value: ast.expr) -> Iterator[ast.expr]:
    """Yield the literals that an expression may evaluate to. A name may be a string whose quotes were forgotten."""
    waiting = [value]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Name) or (isinstance(node, ast.Constant) and type(node.value) in (str, bytes, int)):
            yield node
        elif isinstance(node, ast.BoolOp):
            waiting += node.values
        elif isinstance(node, ast.IfExp):
            waiting += [node.body, node.orelse]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            waiting += [node.left, node.right]
        elif isinstance(node, (ast.List, ast.Tuple)):
            waiting += [item for item in node.elts if _text(item)]
        elif isinstance(node, ast.Call) and _target(node.func) in ("getenv", "get"):
            waiting += _defaults(node)
        elif isinstance(node, ast.Call) and _KEEPS_VALUE.fullmatch(_target(node.func)):
            is_method = isinstance(node.func, ast.Attribute) and node.func.attr in ("encode", "strip")
            waiting += [node.func.value] if is_method else node.args[:1]  # type: ignore[attr-defined]


def _target(node: ast.AST) -> str:
    if isinstance(node, ast.Subscript):
        return _text(node.slice.value if type(node.slice).__name__ == "Index" else node.slice)  # type: ignore[attr-defined]
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _text(node: Any) -> str:
    return node.value if isinstance(node, ast.Constant) and type(node.value) is str else ""
