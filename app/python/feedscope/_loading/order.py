"""A script's own sampler, as the order of our loader."""

import array
import collections
import dataclasses
import hashlib
import operator
import types
import weakref
import zlib
from typing import Any

import torch
from torch.utils.data import BatchSampler

from .. import _native
from .._errors import ConfigError
from .._generators import read_state
from .._watching.samplers import count_picks, shuffles

# PickKey::hash() begins with seed * A + epoch * B. This is B / A, modulo 2**64.
SEED_PER_EPOCH = 0xBF58476D1CE4E5B9 * pow(0x9E3779B97F4A7C15, -1, 2**64)


@dataclasses.dataclass
class Listing:
    """What is drawn for one pass. It is kept so that the pass can go on after another has interrupted it."""

    base_seed: int | None = None  # a DataLoader's
    indices: "array.array[int] | None" = None
    checksum: int = 0
    seed: int | None = None  # of its keys, in place of the run's
    may_go_on: bool = False
    left_at: int | None = None  # the step

    def seed_in(self, epoch: int) -> int | None:
        """It gives the same draws whatever the epoch's number, which a restarted script does not tell."""
        return None if self.seed is None else (self.seed - epoch * SEED_PER_EPOCH) % 2**64


class Habits:
    """When a DataLoader draws, and what its augmentations' randomness depends on."""

    def __init__(self, loader: Any, has_own_seed: bool) -> None:
        self._generator, self._has_own_seed = loader.generator, has_own_seed
        self.lists_late = not loader.num_workers  # at the first next()
        self._persists = bool(loader.num_workers and loader.persistent_workers)
        self._base_seed: int | None = None
        self._uses: collections.Counter[object] = collections.Counter()

    def begin(self) -> Listing:
        """At iter(). The draw comes before the sampler's, so a RandomSampler gives both the same order."""
        if self._base_seed is None or not self._persists:
            self._base_seed = int(torch.empty((), dtype=torch.int64).random_(generator=self._generator))
        return Listing(self._base_seed, may_go_on=not self._persists)

    def seed_of(self, listing: Listing) -> int | None:
        if self._has_own_seed:
            return None
        facts: tuple[object, ...] = listing.base_seed, listing.checksum
        # In these two cases the augmentations' generator goes on, whatever the base seed.
        is_apart = self.lists_late and self._generator is not None
        if is_apart or self._persists:
            self._uses[facts] += 1
            facts += self._uses[facts], read_state(torch.default_generator) if is_apart else None
        return int.from_bytes(hashlib.sha256(repr(facts).encode()).digest()[:8], "little")


class Order:
    """It lists the sampler as each pass begins, on the script's thread, as a DataLoader does."""

    def __init__(self, sampler: Any, habits: Habits | None = None) -> None:
        if not (hasattr(sampler, "__iter__") and hasattr(sampler, "__len__")):
            raise ConfigError(f"expected a sampler with __iter__ and __len__, found {type(sampler).__name__}")
        self.sampler, self.habits = sampler, habits
        self.count = len(sampler)
        self.shuffles = shuffles(types.SimpleNamespace(dataset=None, sampler=sampler, batch_sampler=None))

    def describe(self, info: _native.RunInfo) -> None:
        """Tells the audit what the sampler means to give."""
        batches = BatchSampler(self.sampler, info.batch_size, info.drop_last)
        count_picks(info, types.SimpleNamespace(sampler=self.sampler, batch_sampler=batches))
        is_dealt_out = hasattr(self.sampler, "num_replicas")
        info.draws_freely |= info.sampler_picks < info.samples or (info.world_size > 1 and not is_dealt_out)
        info.own_sampler = True

    def fill(self, listing: Listing, samples: int) -> None:
        indices: list[int] = []
        for index in self.sampler:
            if len(indices) == self.count:
                raise self._another_length("more")
            try:
                indices.append(operator.index(index))
            except TypeError:
                raise ConfigError(f"expected whole numbers from the sampler, found {index!r}") from None
        if len(indices) < self.count:
            raise self._another_length(len(indices))
        for index in (min(indices), max(indices)):
            if not 0 <= index < samples:
                raise ConfigError(f"expected indices from 0 to {samples - 1} from the sampler, found {index}")
        listing.indices = array.array("q", indices)
        listing.checksum = zlib.crc32(listing.indices)
        listing.seed = self.habits.seed_of(listing) if self.habits else None

    def _another_length(self, found: object) -> ConfigError:
        return ConfigError(
            f"the sampler's len() was {self.count} when the Loader was made, and now it gives {found}; "
            "every epoch must have the same length"
        )


class BuiltInOrder:
    """Stands for a sampler in scripts that ask a loader's for its length, or tell it the epoch."""

    def __init__(self, loader: Any, info: _native.RunInfo) -> None:
        self._loader = weakref.proxy(loader)
        self._rank, self._ranks, self._picks = info.rank, info.world_size, info.sampler_picks

    def __len__(self) -> int:
        return len(range(self._rank, self._picks or self._loader._count_picks(), self._ranks))

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)
