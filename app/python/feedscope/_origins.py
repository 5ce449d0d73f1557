"""Where a dataset's samples come from, as far as that can be told without running its code."""

import bisect
import collections
import os
from collections.abc import Sequence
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
    path = entry[0] if isinstance(entry, list | tuple) and entry else entry
    return os.fsdecode(path) if isinstance(path, str | os.PathLike) else None


def path_list(dataset: Any) -> Sequence[Any] | None:
    """Its files, if it lists them in one of the usual ways."""
    members = collections.ChainMap(getattr(dataset, "__dict__", {}), *map(vars, type(dataset).__mro__))
    for entries in map(members.get, PATH_LISTS):
        is_list = (
            isinstance(entries, list | tuple)
            or getattr(entries, "ndim", None) == 1
            and hasattr(entries, "flat")
        )
        if entries is not None and is_list and len(entries) == len(dataset) > 0 and path_of(entries[0]):
            return entries  # type: ignore[no-any-return]
    return None


def origin_in(dataset: Any, index: int) -> str:
    try:
        inner, place = innermost(dataset, index)
        entries = path_list(inner)
        return (entries is not None and path_of(entries[place])) or f"dataset[{index}]"
    except (LookupError, TypeError):
        return f"dataset[{index}]"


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
