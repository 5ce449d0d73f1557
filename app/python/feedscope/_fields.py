"""What can be told of a user's batches without running their code."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

Fields = dict[str, torch.Tensor]

MOST_FIELDS = 256


def is_numbers(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) in (int, float)


def is_pil(leaf: Any) -> bool:
    return any(kind.__module__ == "PIL.Image" and kind.__name__ == "Image" for kind in type(leaf).__mro__)


def is_picture(value: Any) -> bool:
    """One of PIL's that has been decoded. Decoding it early could raise, and would change what draft()
    does."""
    if not is_pil(value):
        return False
    members = vars(value)
    return not members.get("tile") and type(members.get("_im", members.get("im"))).__name__ == "ImagingCore"


def leaves_of(value: Any, name: str = "", depth: int = 4) -> Iterator[tuple[str, Any]]:
    """Whatever is in nested mappings, sequences and dataclasses, under names such as "target.boxes". A list
    of numbers, such as token ids, is one leaf."""
    if isinstance(value, list | tuple) and not is_numbers(value):
        members: Any = zip(getattr(value, "_fields", range(MOST_FIELDS)), value, strict=False)
    elif not isinstance(value, torch.Tensor) and isinstance(value, dict | Mapping):
        members = value.items()
    elif fields := getattr(type(value), "__dataclass_fields__", None):
        members = ((field, getattr(value, field, None)) for field in fields)
    else:
        yield name or "0", value
        return
    for key, member in members if depth > 0 else ():
        yield from leaves_of(member, f"{name}.{key}" if name else str(key), depth - 1)


def is_array(value: Any) -> bool:
    return type(value).__module__ == "numpy" and value.dtype.kind in "biuf" and value.dtype.isnative


def is_ndarray(value: Any) -> bool:
    return type(value).__name__ == "ndarray" and is_array(value)


def tensor_of(array: Any) -> torch.Tensor:
    """Of a tensor, an ndarray or a list of numbers."""
    if is_ndarray(array):
        return torch.from_numpy(array if array.flags.writeable and array.flags.c_contiguous else array.copy())
    return torch.tensor(array, device="cpu") if is_numbers(array) else array


def is_dense(value: Any) -> bool:
    """Its elements lie in its own memory, as those of a subclass that stands for other tensors do not."""
    if not is_strided(value) or type(value).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return False
    try:
        return bool(value.data_ptr() != 0 or value.numel() == 0)
    except RuntimeError:
        return False  # as within torch.vmap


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
    has_picture = first.dim() == leading + 3 and first.shape[leading] in (1, 3)
    second = "target"
    if not last.is_floating_point() and last.dim() == leading:
        second = "label"
    elif has_picture and not last.is_floating_point() and last.shape[leading:] == first.shape[-2:]:
        second = "mask"
    return dict(zip(("image" if has_picture else "data", second), fields.values(), strict=False))


def fields_of(batch: Any, is_collated: bool) -> Fields:
    """A batch's tensors, uncopied, with the one to look at first. A single sample becomes one row."""
    fields: Fields = {}
    for name, leaf in leaves_of(batch):
        if is_ndarray(leaf) and leaf.flags.writeable and leaf.flags.c_contiguous:
            leaf = torch.from_numpy(leaf)
        if is_dense(leaf) and len(fields) < MOST_FIELDS:
            fields[name] = leaf if is_collated else leaf.unsqueeze(0)
    fields = with_usual_names(fields, leading=1)
    main = max(fields, key=lambda name: (name == "image", fields[name].numel()), default=None)
    return fields if main is None else {main: fields[main]} | fields
