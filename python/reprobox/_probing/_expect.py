"""Evaluate `--expect` and report its operands. `reprobox export` copies these functions, so each is self-contained."""

from __future__ import annotations

from typing import Any


def check_expectation(expression: str, namespace: dict[str, Any]) -> tuple[bool, list[str]]:
    """Return whether an expression is true, and its names' and operands' values. It is evaluated once."""
    import ast
    import contextlib
    import types

    expression = expression.strip()
    tree = ast.parse(expression, "<expectation>", "eval")
    operands = [
        side for node in ast.walk(tree) if isinstance(node, ast.Compare) for side in (node.left, *node.comparators)
    ]
    seen: dict[str, str] = {}

    def record(text: str, value: Any) -> Any:
        if not isinstance(value, types.ModuleType) and not callable(value):
            with contextlib.suppress(Exception):
                seen[text] = summarize(value)
        return value

    class Watch(ast.NodeTransformer):
        def visit(self, node: Any) -> Any:
            if isinstance(node, (ast.Lambda, ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp, ast.JoinedStr)):
                return node
            has_names = any(isinstance(part, ast.Name) for part in ast.walk(node))
            is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
            if not is_read and not (has_names and node in operands):
                return self.generic_visit(node)
            text = ast.Constant(ast.get_source_segment(expression, node))
            inner: Any = self.generic_visit(node)
            return ast.Call(ast.Name("__look__", ast.Load()), [text, inner], [])

    code = compile(ast.fix_missing_locations(Watch().visit(tree)), "<expectation>", "eval", dont_inherit=True)
    holds = bool(eval(code, {**namespace, "__look__": record}))
    return holds, [f"{text} = {value}" for text, value in seen.items()]


def summarize(value: Any) -> str:
    """Format a number, an array's shape, range and NaN count, or the type of any other value."""
    import numbers
    import sys

    if value is None or isinstance(value, (bool, numbers.Integral)):
        return str(value)
    if isinstance(value, numbers.Real):
        return f"{float(value):.6g}"
    name = type(value).__name__
    if not hasattr(value, "shape") or "numpy" not in sys.modules:
        return f"{name} of {len(value)}" if hasattr(value, "__len__") else name
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value.detach().cpu().double() if hasattr(value, "detach") else value)
    text = f"{name} {getattr(value, 'dtype', array.dtype)}{list(value.shape)}"
    if array.dtype.kind not in "biuf":
        return text
    if array.ndim == 0:
        return summarize(array.item())
    finite, nans, infinities = array[numpy.isfinite(array)], numpy.isnan(array).sum(), numpy.isinf(array).sum()
    if finite.size:
        text += f" from {float(finite.min()):.4g} to {float(finite.max()):.4g}"
    return text + (f", {nans} NaN" if nans else "") + (f", {infinities} infinite" if infinities else "")


def assert_expectation(expression: str, namespace: dict[str, Any]) -> None:
    holds, values = check_expectation(expression, namespace)
    if not holds:
        raise AssertionError(f"{expression} is false, with {'; '.join(values)}")
