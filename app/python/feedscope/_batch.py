from collections.abc import ItemsView, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import torch

from . import _native


class PickKey(NamedTuple):
    """One use of a sample. A transform takes all of that use's randomness from it."""

    sample: int
    repeat: int
    epoch: int
    seed: int

    def rng(self) -> _native.Rng:
        """The C++ library's generator, whose numbers never change: random(), below(n) and bernoulli(p)."""
        return _native.rng(_native.key_hash(*self))

    def generator(self) -> torch.Generator:
        """For torch's functions. Seeding one takes a few microseconds."""
        return torch.Generator().manual_seed(self.rng().below(2**63))


class Batch:
    """A tensor for each field, by name or position, with a row for each key. It unpacks as its tensors.

    They are the loader's own buffers, uncopied, and may be kept or changed in place. What no tensor can hold,
    such as text, is a list.
    """

    def __init__(self, fields: dict[str, Any], keys: _native.Keys) -> None:
        self._fields = fields
        self._keys = keys

    @cached_property
    def keys(self) -> list[PickKey]:
        return list(map(PickKey._make, self._keys.tuples()))

    @property
    def names(self) -> list[str]:
        return list(self._fields)

    def items(self) -> ItemsView[str, Any]:
        return self._fields.items()

    def __getitem__(self, field: str | int) -> Any:
        if isinstance(field, int):
            return list(self._fields.values())[field]
        if field not in self._fields:
            raise KeyError(f"the batch has no field {field}; it has {', '.join(self._fields)}")
        return self._fields[field]

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[Any]:
        return iter(self._fields.values())

    def __len__(self) -> int:
        """The number of fields."""
        return len(self._fields)

    def __repr__(self) -> str:
        fields = (
            f"{name}: {str(rows.dtype).removeprefix('torch.')}{list(rows.shape)}"
            if isinstance(rows, torch.Tensor)
            else f"{name}: list[{len(rows)}]"
            for name, rows in self.items()
        )
        return f"Batch({', '.join(fields)})"
