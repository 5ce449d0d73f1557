"""Where a dataset's samples come from, as far as that can be told without running its code."""

import ast
import bisect
import collections
import functools
import inspect
import os
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from torch.utils.data import ConcatDataset, Subset

# Where torchvision's datasets, and most that are written by hand, keep their files' names.
PATH_LISTS = (
    "samples",
    "imgs",
    "_samples",
    "paths",
    "files",
    "filenames",
    "image_paths",
    "image_files",
    "_image_files",
    "images",
    "_images",
)


def innermost(dataset: Any, index: int) -> tuple[Any, int]:
    """Through any Subset and ConcatDataset."""
    while isinstance(dataset, Subset | ConcatDataset):
        if isinstance(dataset, Subset):
            dataset, index = dataset.dataset, int(dataset.indices[index])
        else:
            part = bisect.bisect_right(dataset.cumulative_sizes, index)
            dataset, index = (
                dataset.datasets[part],
                index - (dataset.cumulative_sizes[part - 1] if part else 0),
            )
    return dataset, index


def path_of(entry: Any) -> str | None:
    path = entry[0] if isinstance(entry, (list, tuple)) and entry else entry
    return path if type(path) is str else os.fsdecode(path) if isinstance(path, str | os.PathLike) else None


def attributes_of(dataset: Any) -> Mapping[str, Any]:
    """Its own and its class's, without running any property."""
    of_classes: Any = map(vars, type(dataset).__mro__)
    return collections.ChainMap(getattr(dataset, "__dict__", {}), *of_classes)


def _nodes_of(function: Any) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))))
    except (OSError, SyntaxError, TypeError):
        return []


def _member_in(node: ast.AST) -> str:
    """The x of self.x[...] or self.x(...)."""
    target = (
        node.value if isinstance(node, ast.Subscript) else node.func if isinstance(node, ast.Call) else None
    )
    return target.attr if isinstance(target, ast.Attribute) else ""


def _file_indices(nodes: list[ast.AST]) -> list[ast.AST]:
    return [
        node.slice for node in nodes if isinstance(node, ast.Subscript) and _member_in(node) in PATH_LISTS
    ]


def _gives_a_mapped_index(nodes: list[ast.AST], helpers: dict[str, list[ast.AST]]) -> bool:
    """To a list of files, or to a method that has one. It is mapped if a member or a method has looked it
    up."""

    def looks_up(part: ast.AST, names: set[str]) -> bool:
        return any(
            (isinstance(each, ast.Subscript) and _member_in(each))
            or any(
                isinstance(inner, ast.Subscript) and _member_in(inner)
                for inner in helpers.get(_member_in(each), ())
            )
            or (isinstance(each, ast.Name) and each.id in names)
            for each in ast.walk(part)
        )

    assignments = (node for node in nodes if isinstance(node, ast.Assign) and looks_up(node.value, set()))
    targets = (each for node in assignments for target in node.targets for each in ast.walk(target))
    names = {each.id for each in targets if isinstance(each, ast.Name)} - {"self"}
    readers = {"__getitem__", *(name for name, inner in helpers.items() if _file_indices(inner))}
    given = [
        each
        for node in nodes
        if isinstance(node, ast.Call) and _member_in(node) in readers
        for each in node.args
    ]
    return any(looks_up(each, names) for each in (*_file_indices(nodes), *given))


@functools.cache
def _maps_its_index(kind: Any) -> bool:
    """As in self.paths[self.order[index]], where the file of a sample is not the one at its index."""
    bodies = [_nodes_of(vars(each).get("__getitem__")) for each in kind.__mro__]
    helpers: dict[str, list[ast.AST]] = {}
    for nodes in bodies:
        for name in {_member_in(node) for node in nodes if isinstance(node, ast.Call)} - {
            "__getitem__",
            *helpers,
        }:
            helpers[name] = _nodes_of(inspect.getattr_static(kind, name, None))
            bodies.append(helpers[name])
    return any(_gives_a_mapped_index(nodes, helpers) for nodes in bodies)


def path_list(dataset: Any) -> Sequence[Any] | None:
    """Its files, if it lists them in one of the usual ways."""
    for entries in map(attributes_of(dataset).get, PATH_LISTS):
        is_list = (
            isinstance(entries, list | tuple)
            or getattr(entries, "ndim", None) == 1
            and hasattr(entries, "flat")
        )
        if entries is not None and is_list and len(entries) == len(dataset) > 0 and path_of(entries[0]):
            return None if _maps_its_index(dataset.__class__) else entries
    return None


class FileNames:
    """Gives the files of a batch's samples quickly, and nothing for a dataset that lists none."""

    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._lists: dict[int, Any] = {}
        inner = within_subsets(dataset)
        self._may_have_files = isinstance(inner, ConcatDataset) or self._list_of(inner) is not None

    def _list_of(self, inner: Any) -> Any:
        if id(inner) not in self._lists:
            try:
                self._lists[id(inner)] = path_list(inner)
            except (LookupError, TypeError):
                self._lists[id(inner)] = None
        return self._lists[id(inner)]

    def origin_of(self, index: int) -> str:
        return "".join(self.files_of([index])) or f"dataset[{index}]"

    def files_of(self, indices: list[int]) -> list[str]:
        try:
            places = [innermost(self._dataset, index) for index in indices] if self._may_have_files else []
            return [
                (paths := self._list_of(inner)) is not None and path_of(paths[place]) or ""
                for inner, place in places
            ]
        except (LookupError, TypeError):
            return []


def origin_in(dataset: Any, index: int) -> str:
    return FileNames(dataset).origin_of(index)


def is_same_data(first: Any, second: Any) -> bool:
    """Hugging Face's Trainer copies its dataset for each evaluation, and a copy keeps its fingerprint."""
    prints = [getattr(each, "__dict__", {}).get("_fingerprint") for each in (first, second)]
    return first is second or (isinstance(prints[0], str) and prints[0] == prints[1])


def within_subsets(dataset: Any) -> Any:
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    return dataset


def root_of(dataset: Any) -> str:
    root = getattr(within_subsets(dataset), "__dict__", {}).get("root")
    return os.path.abspath(root) if isinstance(root, str | os.PathLike) else ""
