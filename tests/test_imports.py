"""The Python package has no import cycle, between modules or between subpackages.

Every import counts, including those inside functions and under TYPE_CHECKING.
"""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Dict, Iterator, Set

import pytest

PACKAGE = Path(__file__).resolve().parent.parent / "python" / "reprobox"

#: Maps each importer to the names that it imports.
Graph = Dict[str, Set[str]]


def imported_names(file: Path, package: tuple[str, ...]) -> Iterator[str]:
    """Yield the absolute dotted name of each module or attribute that a file in `package` imports."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join(filter(None, (*base, node.module, alias.name))) for alias in node.names)


def module_graph(root: Path) -> Graph:
    files = {}
    for file in root.rglob("*.py"):
        parts = file.relative_to(root.parent).with_suffix("").parts
        files[".".join(parts[:-1] if file.stem == "__init__" else parts)] = file
    graph: Graph = {module: set() for module in files}
    for module, file in files.items():
        for name in imported_names(file, file.relative_to(root.parent).parts[:-1]):
            imported = name if name in files else name.rpartition(".")[0]
            if imported in files and imported != module:
                graph[module].add(imported)
    return graph


def subpackage_graph(modules: Graph) -> Graph:
    """Merge the modules of each subpackage. A module at the top of the package stays a node of its own."""

    def subpackage(module: str) -> str:
        return ".".join(module.split(".")[:2])

    graph: Graph = {subpackage(module): set() for module in modules}
    for module, imports in modules.items():
        graph[subpackage(module)].update(set(map(subpackage, imports)) - {subpackage(module)})
    return graph


def cycles(graph: Graph) -> list[str]:
    """Return a cycle for each back edge of a depth-first search. The list is empty only if there is no cycle."""
    found, finished = [], set()

    def search(node: str, path: list[str]) -> None:
        if node in path:
            found.append(" -> ".join([*path[path.index(node) :], node]))
        elif node not in finished:
            for imported in sorted(graph[node]):
                search(imported, [*path, node])
            finished.add(node)

    for node in sorted(graph):
        search(node, [])
    return found


def write_package(folder: Path, files: dict[str, str]) -> Path:
    for name, text in {"__init__.py": "", "x/__init__.py": "", "y/__init__.py": "", **files}.items():
        file = folder / "toy" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return folder / "toy"


def test_modules_have_no_cycle():
    graph = module_graph(PACKAGE)
    assert "reprobox._watching._journal" in graph["reprobox._running._runner"]
    found = cycles(graph)
    assert not found, "\n".join(found)


def test_subpackages_have_no_cycle():
    graph = subpackage_graph(module_graph(PACKAGE))
    assert "reprobox._watching" in graph["reprobox._running"]
    found = cycles(graph)
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "source",
    [
        "from . import a",
        "from .a import name",
        "from ..x import a as other",
        "import toy.x.a",
        "from toy.x.a import name",
        "def later():\n    from . import a",
        "if TYPE_CHECKING:\n    from .a import Name",
    ],
)
def test_each_form_of_import_counts(tmp_path, source):
    package = write_package(tmp_path, {"x/a.py": "from . import b", "x/b.py": source})
    assert cycles(module_graph(package)) == ["toy.x.a -> toy.x.b -> toy.x.a"]


def test_subpackages_can_form_a_cycle_when_no_modules_do(tmp_path):
    files = {"x/a.py": "from ..y import b", "y/b.py": "from ..x import c", "x/c.py": "import os"}
    modules = module_graph(write_package(tmp_path, files))
    assert cycles(modules) == []
    assert cycles(subpackage_graph(modules)) == ["toy.x -> toy.y -> toy.x"]
