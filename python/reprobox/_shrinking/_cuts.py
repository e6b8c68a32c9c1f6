"""List the ways to make a statement shorter. internal/ecosystem/pysource defines the fields and the kinds."""

from __future__ import annotations

import ast
import contextlib
import re
from typing import Any, Dict, Iterable, Iterator

from ._syntax import BLOCKS, Edit, Syntax, bound_name, called_name, edit, own_nodes, root_of

Cut = Dict[str, Any]

_OWN_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_OPERATIONS = (ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.Compare)
_FEW_ROWS = 2
_LARGE_SIZE = 10
_SIZE_WORDS = ("size", "shape", "n_", "num", "range", "zeros", "ones", "rand", "normal", "uniform", "period", "epoch")
_TAKE_BOUNDS = ("randint", "normal", "uniform")
_LINE_LENGTH = 100
_SEED_WORDS = ("seed", "random_state", "randomstate", "rng", "generator")
_STARTS_WORKERS = re.compile(r"multiprocessing|ProcessPool|num_workers|distributed")


def describe(syntax: Syntax) -> list[Cut]:
    cuts = []
    for statement in syntax.statements():
        nodes = sorted((node for node in own_nodes(statement) if isinstance(node, ast.expr)), key=syntax.start)
        found = [
            *_parts(syntax, statement, nodes),
            *_imports(syntax, statement),
            *_branches(syntax, statement),
            *_arguments(syntax, nodes),
            *_links(syntax, nodes),
            *_columns(syntax, nodes),
            *_rows(syntax, nodes),
            *_sizes(syntax, nodes),
            *_joined(syntax, statement),
        ]
        cuts += [dict(cut, line=syntax.source.line(syntax.start(statement))) for cut in found]
    return cuts


def _cut(kind: str, edits: Iterable[Edit], *words: str) -> Cut:
    return {"kind": kind, "edits": list(edits), "words": list(words)}


def _item(span: tuple[int, int]) -> Edit:
    return dict(edit(*span), is_item=True)


def _parts(syntax: Syntax, statement: ast.stmt, nodes: list[Any]) -> Iterator[Cut]:
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return
    inner = {each for node in nodes if isinstance(node, _OWN_SCOPES) for each in ast.walk(node)}
    for node in nodes:
        is_called = getattr(syntax.parents[node], "func", None) is node
        is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        if not isinstance(node, _OPERATIONS) or node in inner or is_called or not is_read:
            continue
        text = syntax.text(node)
        try:
            ast.parse(text, mode="eval")
        except SyntaxError:  # it has line breaks outside its own brackets
            text = f"({text})"
        words = [getattr(node, "attr", "__getitem__" if isinstance(node, ast.Subscript) else "")]
        if isinstance(node, ast.Call):
            name = called_name(node)
            words = [name, *(each.arg or "" for each in node.keywords), "__init__" if name[:1].isupper() else ""]
        cut = _cut("part", [edit(syntax.start(statement), syntax.end(statement), text)], *filter(None, words))
        is_whole = isinstance(statement, (ast.Expr, ast.Assign, ast.Return)) and statement.value is node
        yield dict(cut, is_whole=is_whole)


def _imports(syntax: Syntax, statement: ast.stmt) -> Iterator[Cut]:
    if not isinstance(statement, (ast.Import, ast.ImportFrom)) or len(statement.names) == 1:
        return
    tokens = syntax.tokens[syntax.token_at(syntax.start(statement)) : syntax.token_at(syntax.end(statement))]
    tokens = tokens[[token.text for token in tokens].index("import") :]
    pairs = zip(tokens, tokens[1:])
    starts = [token.start for before, token in pairs if before.text in ("import", "(", ",") and token.kind == "name"]
    last = tokens[-2] if tokens[-1].text == ")" else tokens[-1]
    for alias, span in zip(statement.names, zip(starts, [*starts[1:], last.end])):
        yield _cut("import", [_item(span)], bound_name(alias))


def _branches(syntax: Syntax, statement: Any) -> Iterator[Cut]:
    """Replace an `if`, a `try`, a `with` or a loop with one of its blocks."""
    if not isinstance(statement, (ast.If, ast.Try, ast.With, ast.For, ast.While)) or syntax.text(statement)[:2] == "el":
        return
    if "__main__" in syntax.text(statement).partition("\n")[0] and _STARTS_WORKERS.search(syntax.source.ascii):
        return  # where workers are spawned, each would run the guarded code again
    in_header = {
        node.id
        for node in own_nodes(statement)
        if isinstance(getattr(node, "ctx", None), ast.Store) and isinstance(node, ast.Name)
    }
    for block in _blocks(syntax, statement):
        names = {node.id for each in block for node in ast.walk(each) if isinstance(node, ast.Name)}
        if not names & in_header:
            yield lift_block(syntax, statement, block)


def lift_block(syntax: Syntax, statement: ast.stmt, block: list[Any]) -> Cut:
    start, end = syntax.start(block[0]), syntax.end(block[-1])
    if getattr(block[0], "decorator_list", None):
        start = syntax.start(block[0].decorator_list[0]) - 1
    strings = [token for token in syntax.tokens[syntax.token_at(start) : syntax.token_at(end)] if "\n" in token.text]
    edits = [edit(syntax.start(statement), start), edit(end, syntax.end(statement))]
    for row in range(syntax.source.line(start) + 1, block[-1].end_lineno + 1):
        margin = syntax.source.offset(row, 0)
        is_indented = not syntax.source.ascii[margin : margin + block[0].col_offset].strip(" \t")
        if is_indented and not any(token.start < margin < token.end for token in strings):
            edits.append(edit(margin + statement.col_offset, margin + block[0].col_offset))
    return dict(_cut("branch", edits), first=syntax.source.line(start), last=syntax.source.line(end - 1))


def _blocks(syntax: Syntax, statement: Any) -> Iterator[list[Any]]:
    for name in BLOCKS:
        block = getattr(statement, name, None)
        if block and name == "handlers":
            yield from (handler.body for handler in block if not handler.name)
        elif block and name == "orelse" and syntax.text(block[0]).startswith("elif"):
            yield from _blocks(syntax, block[0])
        elif block:
            yield block


def _arguments(syntax: Syntax, nodes: list[Any]) -> Iterator[Cut]:
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        spans = syntax.items(call)
        # Without its seed, code that failed in one trial may pass in the next.
        for keyword in (each for each in call.keywords if not _is_seed(each.arg or "") and each.arg != "size"):
            at, words = syntax.start(keyword.value), (keyword.arg or "", called_name(call))
            yield from (_cut("keyword", [_item(s)], *words) for s in spans if s[0] <= at < s[1])
        if len(call.args) > 1 and len(spans) >= len(call.args):
            yield _cut("positional", [_item(spans[len(call.args) - 1])], called_name(call))


def _links(syntax: Syntax, nodes: list[Any]) -> Iterator[Cut]:
    """Remove a method call from a chain. A method often returns the same type as its object."""
    for call in (node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
        method: Any = call.func
        has_call = any(isinstance(node, ast.Call) for node in ast.walk(method.value))
        is_function = getattr(root_of(call), "id", "") in syntax.imported and not has_call
        parent = syntax.parents[call]
        is_chained = isinstance(parent, (ast.Attribute, ast.Subscript)) or not isinstance(method.value, ast.Name)
        if is_chained and not is_function and not _is_seed(method.attr) and not isinstance(parent, ast.Expr):
            dot = syntax.tokens[syntax.token_at(syntax.end(method)) - 2]
            yield _cut("link", [edit(dot.start, syntax.end(call))], method.attr)


def _columns(syntax: Syntax, nodes: list[Any]) -> Iterator[Cut]:
    for table in (node for node in nodes if isinstance(node, ast.Dict) and len(node.keys) > 1):
        for key, span in zip(table.keys, syntax.items(table)):
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                yield _cut("column", [_item(span)], key.value)


def _rows(syntax: Syntax, nodes: list[Any]) -> Iterator[Cut]:
    """Cut a list of literals to its first items, or to half of them."""
    for rows in (node for node in nodes if isinstance(node, ast.List) and len(node.elts) > _FEW_ROWS):
        with contextlib.suppress(ValueError, TypeError):
            ast.literal_eval(rows.elts[0])
            spans, length = syntax.items(rows), len(rows.elts)
            for kept in sorted({_FEW_ROWS, max(_FEW_ROWS, length // 2)}):
                yield _cut("rows", [_item((spans[kept][0], spans[-1][1]))], f"{length} to {kept}")


def _sizes(syntax: Syntax, nodes: list[Any]) -> Iterator[Cut]:
    for node in nodes:
        if not isinstance(node, ast.Constant) or type(node.value) is not int or node.value < _LARGE_SIZE:
            continue
        holder = syntax.parents[node]
        holder = syntax.parents[holder] if isinstance(holder, (ast.Tuple, ast.List)) and _is_shape(holder) else holder
        name = called_name(holder) if isinstance(holder, ast.Call) else getattr(holder, "arg", None) or ""
        is_bound = (
            isinstance(holder, ast.Call) and name in _TAKE_BOUNDS and (len(holder.args) < 3 or node in holder.args[:2])
        )
        if any(word in name.lower() for word in _SIZE_WORDS) and not is_bound and not _is_seed(name):
            yield _cut("size", [edit(syntax.start(node), syntax.end(node))], str(node.value))


def _is_seed(name: str) -> bool:
    return any(word in name.lower() for word in _SEED_WORDS)


def _is_shape(node: Any) -> bool:
    return all(isinstance(each, ast.Constant) for each in node.elts)


def _joined(syntax: Syntax, statement: ast.stmt) -> Iterator[Cut]:
    """Put a statement on one line, if it fits."""
    start, end = syntax.start(statement), syntax.end(statement)
    if statement.lineno == statement.end_lineno or hasattr(statement, "body") or hasattr(statement, "cases"):
        return
    tokens, text = syntax.tokens[syntax.token_at(start) : syntax.token_at(end)], ""
    for before, token in zip([tokens[0], *tokens], tokens):
        gap = syntax.source.text(min(before.end, token.start), token.start)
        if "\n" in gap:
            is_tight = before.text in ("(", "[", "{") or token.text in (")", "]", "}", ".")
            gap = "" if is_tight else " "
            if token.text in ("]", "}") or (token.text == ")" and not _has_single_tuple(statement)):
                text = text[: -1 if before.text == "," else None]
        text += gap + syntax.source.text(token.start, token.end)
    if "\n" not in text and statement.col_offset + len(text) <= _LINE_LENGTH:
        yield _cut("join", [edit(start, end, text)], "")


def _has_single_tuple(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Tuple) and len(node.elts) == 1 for node in ast.walk(statement))
