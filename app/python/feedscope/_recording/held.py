"""The last few batches of a script, held in case the finite guard has to blame one."""

import collections
import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch

from .. import _native
from .._arrays import array_of
from .._fields import Fields
from .._hooks import switch_off
from .._memory import shared_memory_total

DEFAULT_KEEP_BYTES = 512 * 2**20
# A loss that is logged now and then comes after the batch that spoilt it.
SETTLED_BATCHES = 4
# Each keeps a file descriptor open, of which a process often has 1,024.
MOST_SHARED_TENSORS = 128

Key = tuple[int, int, int, int]
# The place among the keys of each row's sample, or None if that cannot be told; and the fields to store.
Arrangement = tuple[list[int] | None, Fields]


class Culprit(NamedTuple):
    """A sample with a NaN or an Inf."""

    place: int  # among its batch's keys
    field: str
    values: torch.Tensor | None


def has_non_finite(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and _native.has_non_finite(array_of(tensor))


@dataclasses.dataclass(eq=False)
class HeldBatch:
    fields: Fields  # empty once it is let go
    keys_in: Callable[[int], list[Key]]  # an epoch
    origin_of: Callable[[int], str]
    # Both are None if each field has the samples' rows in order, as a collate_fn of the user's need not.
    known_culprits: list[Culprit] | None = None
    arrange: Callable[[Fields], Arrangement] | None = None
    # Its fields in which a NaN or Inf was seen, and whether all of their values were read for that.
    non_finite: set[str] = dataclasses.field(default_factory=set)
    was_read_whole: bool = False
    largest: dict[str, float] = dataclasses.field(default_factory=dict)  # the magnitude of what was read
    # Adds its rows' portraits, given the order in which they are stored.
    portray: Callable[[_native.Records, Fields, list[int] | None], None] | None = None

    rows: int = 0
    was_skipped: bool = False  # by the script, so that the model never had it
    has_company: bool = False  # another loader has fed its step too
    step: int = -1
    epoch: int = 0
    versions: list[int] = dataclasses.field(default_factory=list)
    size: int = 0
    shared: int = 0  # of its tensors, those that are in shared memory

    def picks(self) -> list[Key]:
        return self.keys_in(self.epoch)

    def read_versions(self) -> list[int]:
        try:
            return [0 if tensor.is_inference() else tensor._version for tensor in self.fields.values()]
        except AttributeError as error:
            switch_off("A kept batch may have been changed in place without a word", error)
            return []

    def was_changed(self) -> bool:
        return bool(self.fields) and self.versions != self.read_versions()

    def arranged(self) -> Arrangement:
        return self.arrange(self.fields) if self.arrange else (list(range(len(self.picks()))), self.fields)

    def records(self, reason: str = "", oddness: dict[int, float] | None = None) -> _native.Records:
        """Those that store it. `oddness` is by place."""
        keys = self.picks()
        order, fields = self.arranged()
        keys = [keys[place] for place in order] if order else keys
        records = _native.Records()
        records.add_batch(
            keys,
            [self.origin_of(key[0]) for key in keys],
            list(fields),
            [*map(array_of, fields.values())],
            bool(order),
            reason,
            [(oddness or {}).get(place, 0) for place in order or ()],
        )
        if self.portray:
            self.portray(records, self.fields, order)
        return records

    def culprits(self) -> Iterator[Culprit]:
        """It waits for a GPU that has the batch."""
        if self.known_culprits is not None:
            yield from self.known_culprits
            return
        for name, tensor in self.fields.items():
            if tensor.dim() > 0 and has_non_finite(tensor) and len(tensor) == len(self.picks()):
                rows = enumerate(tensor.detach().cpu())
                yield from (Culprit(place, name, row) for place, row in rows if has_non_finite(row))


class HeldBatches:
    """By reference, which costs no time, until the script is seen to change one in place."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        # What is held in shared memory is taken from the workers.
        self._shared_budget = min(budget, shared_memory_total() // 8)
        self._held: collections.deque[HeldBatch] = collections.deque()
        self._bytes = 0
        self._copies = False
        self.are_needed = False

    def __iter__(self) -> Iterator[HeldBatch]:
        return iter(self._held)

    def add(self, batch: HeldBatch) -> None:
        batch.size = sum(tensor.nbytes for tensor in batch.fields.values())
        if batch.size > self._budget:
            batch.fields, batch.size = {}, 0
        if self.are_needed and not self._copies:
            self._copies = any(held.was_changed() for held in list(self._held)[-2:])
        batch.shared = sum(
            tensor.is_cpu and tensor.untyped_storage().is_shared() for tensor in batch.fields.values()
        )
        if self._copies or self._crowds_workers(batch):
            batch.fields = {name: tensor.detach().clone() for name, tensor in batch.fields.items()}
            batch.shared = 0
        batch.versions = batch.read_versions()
        self._held.append(batch)
        self._bytes += batch.size
        while self._bytes > self._budget:
            self.drop(self._held[0])

    def _crowds_workers(self, batch: HeldBatch) -> bool:
        shared = [held for held in self._held if held.shared]
        return batch.shared > 0 and (
            sum(held.shared for held in shared) > MOST_SHARED_TENSORS
            or sum(held.size for held in shared) > self._shared_budget
        )

    def settle(self, step: int) -> None:
        """This step has been judged."""
        while self._held and (oldest := self._held[0]).step <= step:
            is_in_the_way = oldest.shared and self._bytes > self._shared_budget
            if self.are_needed and oldest.step > step - SETTLED_BATCHES and not is_in_the_way:
                return
            self.drop(oldest)

    def drop(self, batch: HeldBatch) -> None:
        if batch in self._held:
            self._held.remove(batch)
            self._bytes -= batch.size
            batch.fields = {}

    def keep_only(self, batches: list[HeldBatch]) -> None:
        for batch in [each for each in self._held if each not in batches]:
            self.drop(batch)
