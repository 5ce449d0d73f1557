"""What can be told of a user's batches and datasets without running their code."""

import bisect
import dataclasses
import os
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.utils.data import ConcatDataset, Subset

Fields = dict[str, torch.Tensor]

MOST_FIELDS = 256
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


def leaves_of(value: Any, name: str = "", depth: int = 4) -> Iterator[tuple[str, Any]]:
    """Whatever is in nested mappings, sequences and dataclasses, under names such as "target.boxes"."""
    if isinstance(value, dict | Mapping):
        members: Any = value.items()
    elif isinstance(value, list | tuple):
        members = zip(getattr(value, "_fields", range(MOST_FIELDS)), value, strict=False)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = ((field.name, getattr(value, field.name, None)) for field in dataclasses.fields(value))
    else:
        yield name or "0", value
        return
    for key, member in members if depth > 0 else ():
        yield from leaves_of(member, f"{name}.{key}" if name else str(key), depth - 1)


def is_array(value: Any) -> bool:
    return type(value).__module__ == "numpy" and value.dtype.kind in "biuf" and value.dtype.isnative


def is_dense(value: Any) -> bool:
    """Its elements lie in its own memory, as those of a subclass that stands for other tensors do not."""
    return (
        is_strided(value)
        and type(value).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and (value.data_ptr() != 0 or value.numel() == 0)
    )


def is_strided(value: Any) -> bool:
    return (
        isinstance(value, torch.Tensor)
        and value.layout == torch.strided
        and not (value.is_nested or value.is_meta or value.is_quantized)
    )


def with_usual_names(fields: Fields, leading: int) -> Fields:
    """Names the parts of the usual (input, target). `leading` counts the dimensions before a row's own."""
    if list(fields) not in (["0"], ["0", "1"]):
        return fields
    first, last = fields["0"], fields.get("1", fields["0"])
    is_picture = first.dim() == leading + 3 and first.shape[leading] in (1, 3)
    second = "target"
    if not last.is_floating_point() and last.dim() == leading:
        second = "label"
    elif is_picture and not last.is_floating_point() and last.shape[leading:] == first.shape[-2:]:
        second = "mask"
    return dict(zip(("image" if is_picture else "data", second), fields.values(), strict=False))


def fields_of(batch: Any, is_collated: bool) -> Fields:
    """A batch's tensors, uncopied, with the one to look at first. A single sample becomes one row."""
    fields: Fields = {}
    for name, leaf in leaves_of(batch):
        if (
            type(leaf).__name__ == "ndarray"
            and is_array(leaf)
            and leaf.flags.writeable
            and leaf.flags.c_contiguous
        ):
            leaf = torch.from_numpy(leaf)
        if is_dense(leaf) and len(fields) < MOST_FIELDS:
            fields[name] = leaf if is_collated else leaf.unsqueeze(0)
    fields = with_usual_names(fields, leading=1)
    main = max(fields, key=lambda name: (name == "image", fields[name].numel()), default=None)
    return fields if main is None else {main: fields[main]} | fields


def origin_in(dataset: Any, index: int) -> str:
    """The file of a sample, if the dataset lists them in one of the usual ways."""
    try:
        return _path_in(dataset, index) or f"dataset[{index}]"
    except (LookupError, TypeError):
        return f"dataset[{index}]"


def _path_in(dataset: Any, index: int) -> str | None:
    if isinstance(dataset, Subset):
        return _path_in(dataset.dataset, int(dataset.indices[index]))
    if isinstance(dataset, ConcatDataset):
        part = bisect.bisect_right(dataset.cumulative_sizes, index)
        return _path_in(dataset.datasets[part], index - (dataset.cumulative_sizes[part - 1] if part else 0))
    members = getattr(dataset, "__dict__", {})
    for entries in map(members.get, PATH_LISTS):
        if isinstance(entries, list | tuple) and len(entries) == len(dataset):
            entry = entries[index]
            path = entry[0] if isinstance(entry, list | tuple) and entry else entry
            if isinstance(path, str | os.PathLike):
                return os.fsdecode(path)
    return None


def root_of(dataset: Any) -> str:
    while isinstance(dataset, Subset):
        dataset = dataset.dataset
    root = getattr(dataset, "__dict__", {}).get("root")
    return os.path.abspath(root) if isinstance(root, str | os.PathLike) else ""
