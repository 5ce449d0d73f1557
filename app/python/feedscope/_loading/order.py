"""A script's own sampler, as the order of our loader."""

import array
import operator
import types
import weakref
import zlib
from collections.abc import Callable
from typing import Any

from torch.utils.data import BatchSampler

from .. import _native
from .._errors import ConfigError
from .._watching.samplers import count_picks, shuffles


class Order:
    """It lists the sampler as each pass begins, on the script's thread, as a DataLoader does."""

    def __init__(self, sampler: Any, before_pass: Callable[[], object] | None = None) -> None:
        if not (hasattr(sampler, "__iter__") and hasattr(sampler, "__len__")):
            raise ConfigError(f"expected a sampler with __iter__ and __len__, found {type(sampler).__name__}")
        self.sampler, self._before_pass = sampler, before_pass
        self.count = len(sampler)
        self.checksum = 0  # of the latest list
        self.shuffles = shuffles(types.SimpleNamespace(dataset=None, sampler=sampler, batch_sampler=None))

    def describe(self, info: _native.RunInfo) -> None:
        """Tells the audit what the sampler means to give."""
        batches = BatchSampler(self.sampler, info.batch_size, info.drop_last)
        count_picks(info, types.SimpleNamespace(sampler=self.sampler, batch_sampler=batches))
        is_dealt_out = hasattr(self.sampler, "num_replicas")
        info.draws_freely |= info.sampler_picks < info.samples or (info.world_size > 1 and not is_dealt_out)
        info.own_sampler = True

    def listed(self, samples: int) -> list[int]:
        if self._before_pass:
            self._before_pass()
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
        self.checksum = zlib.crc32(array.array("q", indices))
        return indices

    def _another_length(self, found: object) -> ConfigError:
        return ConfigError(
            f"the sampler's len() was {self.count} when the Loader was made, and now it gives {found}; "
            "every epoch must have the same length"
        )


class BuiltInOrder:
    """Stands for a sampler in scripts that ask a loader's for its length, or tell it the epoch."""

    def __init__(self, loader: Any, info: _native.RunInfo) -> None:
        self._loader = weakref.proxy(loader)
        self._length = len(range(info.rank, info.sampler_picks, info.world_size))

    def __len__(self) -> int:
        return self._length

    def set_epoch(self, epoch: int) -> None:
        self._loader.set_epoch(epoch)
