"""A batch's rows, where a collate_fn of the user's may have sorted, dropped, padded or nested the samples."""

import collections
import functools
import math
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from .._fields import (
    Fields,
    fields_of,
    is_dense,
    is_ndarray,
    is_numbers,
    is_pil,
    leaves_of,
    tensor_of,
    with_usual_names,
)
from .._recording.held import Arrangement, Culprit, has_non_finite

SIGNATURE_VALUES = 12


class Signature(NamedTuple):
    """Enough of a sample's largest array to know it again."""

    shape: tuple[int, ...]
    values: list[float]


def arrays_of(sample: Any) -> dict[str, Any]:
    return {
        name: part
        for name, part in leaves_of(sample)
        if is_dense(part) or is_ndarray(part) or is_numbers(part)
    }


def _size_of(array: Any) -> int:
    return len(array) if type(array) is list else math.prod(array.shape)


@functools.lru_cache(maxsize=4096)
def _places(size: int) -> tuple[list[int], torch.Tensor]:
    places = (
        [size * (2 * part + 1) // (2 * SIGNATURE_VALUES) for part in range(SIGNATURE_VALUES)] if size else []
    )
    with torch.inference_mode(False):
        return places, torch.tensor(places, dtype=torch.int64, device="cpu")


def _values_of(array: Any) -> list[float]:
    places, as_tensor = _places(_size_of(array))
    if type(array) is list:
        values = [array[place] for place in places]
    elif is_ndarray(array):
        values = array.flat[places].tolist()
    else:
        plain = array.detach().as_subclass(torch.Tensor)
        can_take = plain.dtype.is_signed and plain.element_size() > 1 or plain.dtype == torch.uint8
        values = (plain.take(as_tensor) if can_take else plain.reshape(-1)[places]).tolist()
    return [value if value == value else math.inf for value in values]


def signature_of(arrays: dict[str, Any]) -> Signature | None:
    largest = max(arrays.values(), key=_size_of, default=None)
    if largest is None or (
        isinstance(largest, torch.Tensor) and not (largest.is_cpu and not largest.is_complex())
    ):
        return None
    return Signature((len(largest),) if type(largest) is list else tuple(largest.shape), _values_of(largest))


def culprits_in(place: int, sample: Any, arrays: dict[str, Any]) -> Iterator[Culprit]:
    for name, part in leaves_of(sample):
        if isinstance(part, float) and not math.isfinite(part):
            yield Culprit(place, name, None)
    for name, array in arrays.items():
        if type(array) is list:
            if type(array[0]) is float and not all(
                type(each) is not float or math.isfinite(each) for each in array
            ):
                yield Culprit(place, name, None)
        elif (tensor := tensor_of(array)).is_cpu and has_non_finite(tensor):
            usual = next(iter(with_usual_names({name: tensor}, leading=0)))
            yield Culprit(place, usual, tensor)


def _holds(row: torch.Tensor, signature: Signature) -> bool:
    """Whether it is the sample's array, perhaps padded after it or, in one dimension, before."""
    shape = signature.shape
    if row.dim() != len(shape) or any(ours > theirs for ours, theirs in zip(shape, row.shape, strict=True)):
        return False
    if _values_of(row[tuple(map(slice, shape))]) == signature.values:
        return True
    return len(shape) == 1 and _values_of(row[len(row) - shape[0] :]) == signature.values


def _order_of(rows: Sequence[torch.Tensor], signatures: list[Signature]) -> list[int] | None:
    are_varied = 2 * len({repr(each) for each in signatures}) > len(signatures)
    if len(rows) == len(signatures) and are_varied and all(map(_holds, rows, signatures)):
        return list(range(len(rows)))
    order = []
    for row in rows:
        # A short sample may be the start of a longer one.
        sizes = {place: math.prod(each.shape) for place, each in enumerate(signatures) if _holds(row, each)}
        best = [place for place, size in sizes.items() if size == max(sizes.values())]
        if len(best) != 1 or best[0] in order:
            return None
        order += best
    return order


def _padded_stack(rows: list[torch.Tensor]) -> torch.Tensor:
    stack = rows[0].new_zeros(
        [len(rows), *(max(sizes) for sizes in zip(*(row.shape for row in rows), strict=True))]
    )
    for place, row in enumerate(rows):
        stack[(place, *map(slice, row.shape))] = row
    return stack


def arrange(signatures: list[Signature | None], fields: Fields) -> Arrangement:
    """A ragged batch gains a first field, in which its samples' arrays are rows."""
    known = [each for each in signatures if each]
    readable = [each.detach() for each in fields.values() if each.is_cpu and not each.is_complex()]
    if len(known) < len(signatures) or not known:
        return [0] if len(signatures) == 1 else None, fields
    for field in readable:
        if field.dim() > 0 and 0 < len(field) <= len(known) and (order := _order_of(field.unbind(), known)):
            return order, fields
    shapes = {each.shape for each in known}
    apart = [
        each for each in readable if tuple(each.shape) in shapes and any(_holds(each, one) for one in known)
    ]
    if len({each.dim() for each in apart}) == 1 and (order := _order_of(apart, known)):
        rows = [apart[order.index(place)] for place in sorted(order)]
        return sorted(order), {"padded": _padded_stack(rows)} | fields
    return None, fields


def ragged_name(name: str, names: Container[str], rows: int) -> tuple[str, int] | None:
    """For "1.3.boxes", of a batch that has such a field for each of its rows: "1.boxes" and 3."""
    parts = name.split(".")
    for at in reversed(range(len(parts))):
        if parts[at].isdecimal() and rows > 1:
            last, beyond = (
                ".".join([*parts[:at], str(row), *parts[at + 1 :]]) in names for row in (rows - 1, rows)
            )
            if last and not beyond:
                return ".".join(parts[:at] + parts[at + 1 :]) or "0", int(parts[at])
    return None


def is_stacked(fields: Fields, rows: int) -> bool:
    lengths = [len(each) for each in fields.values() if each.dim() > 0]
    return bool(lengths) and (
        set(lengths) == {rows} or (lengths[0] == rows and not ragged_name(next(iter(fields)), fields, rows))
    )


def split_rows(fields: Fields, rows: int, most: int) -> list[Fields]:
    """The first few. Empty if the batch has no such rows."""
    split: list[Fields] = [{} for _ in range(min(rows, most))]
    stacked = is_stacked(fields, rows)
    for name, tensor in fields.items():
        if not stacked and (ragged := ragged_name(name, fields, rows)):
            if ragged[1] < len(split):
                split[ragged[1]][ragged[0]] = tensor
        elif tensor.dim() > 0 and len(tensor) == rows:
            for row, part in zip(split, tensor.detach()[:most].unbind(), strict=True):
                row[name] = part
    return split if all(split) else []


def places_of(rows: list[Fields], signatures: list[Signature | None] | None) -> list[int] | None:
    """Of each row's sample, or None if that cannot be told. Without signatures they are in order."""
    if signatures is None or len(signatures) == len(rows) == 1:
        return list(range(len(rows)))
    known = [each for each in signatures if each]
    for name in rows[0] if rows and len(known) == len(signatures) else ():
        parts = [
            row[name].detach()
            for row in rows
            if name in row and row[name].is_cpu and not row[name].is_complex()
        ]
        if len(parts) == len(rows) and (order := _order_of(parts, known)):
            return order
    return None


def odd_shapes(samples: Any) -> list[int]:
    """The places of the few whose arrays have other shapes than most of them share."""
    shapes = [
        repr([len(each) if type(each) is list else tuple(each.shape) for each in arrays_of(sample).values()])
        for sample in samples
    ]
    [(usual, count)] = collections.Counter(shapes).most_common(1)
    return [place for place, shape in enumerate(shapes) if shape != usual and 3 * count > 2 * len(shapes)]


def rows_in(batch: Any) -> int:
    """Of a batch whose samples were not seen."""
    if isinstance(batch, list | tuple) and batch:
        first = batch[0]
        if (
            isinstance(first, list | tuple)
            and first
            and isinstance(first[0], torch.Tensor)
            and len(batch) <= 4
        ):
            # Several views of each sample, or a list of ragged pictures.
            return len(first[0]) if first[0].dim() == 4 else len(first)
        if isinstance(first, dict | str) or is_pil(first):
            return len(batch)
    main = next(iter(fields_of(batch, is_collated=True).values()), None)
    return len(main) if main is not None and main.dim() > 0 else 1


def is_batch(item: Any) -> bool:
    """Whether what a stream gives to a DataLoader with batch_size=None is several samples."""
    parts = [part for _, part in leaves_of(item)]
    shapes = [tuple(part.shape) for part in parts if is_dense(part) or is_ndarray(part)]
    if not shapes or () in shapes or any(isinstance(part, int | float) for part in parts):
        return False
    largest = max(shapes, key=math.prod)
    is_one_picture = len(largest) == 3 and largest[0] in (1, 3) and len(shapes) == 1
    return len(largest) > 1 and len({shape[0] for shape in shapes}) == 1 and not is_one_picture
