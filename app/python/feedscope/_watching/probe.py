"""The part of watching that runs where batches are made: in each worker, or without any in the script.

A Probe goes there as the collate_fn. The dataset is left alone, so get_worker_info().dataset is the user's
own; only the fetcher that reads it is given a timed stand-in.
"""

import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from time import monotonic_ns, thread_time_ns
from typing import Any

import torch
from torch.utils.data import Subset, get_worker_info

from .._hooks import hook
from .._memory import MemoryMeter, MemoryUse
from .compose import ComposeTimer, hook_composes
from .worker_traits import Traits, TraitTaker

EARLY_MEMORY_LOOKS = 5


@dataclasses.dataclass
class Report:
    """How one batch was made. Times are nanoseconds; a stage has its wall time and its CPU time."""

    worker: int
    start: int
    indices: Any  # as the sampler gave them
    sample_times: list[int]
    read: tuple[int, int]
    transform: tuple[int, int]
    collate: tuple[int, int]
    queued: int
    members: dict[str, list[int]]
    memory: MemoryUse | None
    traits: Traits | None
    pinning: tuple[int, int] = (0, 0)  # its start and end


@dataclasses.dataclass
class Envelope:
    batch: Any
    report: Report | str  # or why there is none

    def pin_memory(self) -> "Envelope":
        start = monotonic_ns()
        self.batch = torch.utils.data._utils.pin_memory.pin_memory(self.batch)
        if isinstance(self.report, Report):
            self.report.pinning = (start, monotonic_ns())
        return self


class Probe:
    def __init__(self, collate_fn: Callable[[Any], Any], is_first_pass: bool) -> None:
        self.collate_fn = collate_fn
        self.memory = MemoryMeter(EARLY_MEMORY_LOOKS if is_first_pass else 0)
        hook_fetchers()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        hook_fetchers()

    def __call__(self, samples: Any) -> Any:
        """For an iterator that makes no fetcher of torch's."""
        return self.collate_fn(samples)


def _queued_time() -> int:
    try:
        with open("/proc/thread-self/schedstat", "rb", buffering=0) as file:
            return int(file.read(64).split()[1])
    except OSError:
        return 0


class _TimedMap:
    def __init__(self, dataset: Any, fetcher: "_TimedFetcher") -> None:
        self._dataset = dataset
        self._item = functools.partial(operator.getitem, dataset)
        self._fetcher = fetcher

    def __getitem__(self, index: Any) -> Any:
        return self._fetcher.take(self._item, index)

    def __getitems__(self, indices: Any) -> Any:
        dataset = inner = self._dataset
        while getattr(type(inner), "__getitems__", None) is Subset.__getitems__:
            inner = inner.dataset
        if getattr(inner, "__getitems__", None):
            return dataset.__getitems__(indices)
        if inner is dataset:
            return [self[index] for index in indices]
        # A Subset fetches them singly anyway.
        return [self._fetcher.take(dataset.__getitems__, [index])[0] for index in indices]


class _TimedIterator:
    def __init__(self, samples: Iterator[Any], fetcher: "_TimedFetcher") -> None:
        self._samples = samples
        self._fetcher = fetcher

    def __next__(self) -> Any:
        return self._fetcher.take(next, self._samples)


class _Clocks:
    __slots__ = ("compose_cpu", "compose_wall", "cpu", "wall")

    def __init__(self, timer: ComposeTimer) -> None:
        self.wall, self.cpu = monotonic_ns(), thread_time_ns()
        self.compose_wall, self.compose_cpu = timer.wall, timer.cpu

    def since(self, earlier: "_Clocks") -> tuple[int, int]:
        """Without the time in any Compose."""
        wall = self.wall - earlier.wall - (self.compose_wall - earlier.compose_wall)
        return wall, max(self.cpu - earlier.cpu - (self.compose_cpu - earlier.compose_cpu), 0)


class _TimedFetcher:
    """Stands in for one of torch's for one pass, and has it do the work."""

    def __init__(self, fetcher: Any, probe: Probe) -> None:
        self._fetcher = fetcher
        self._probe = probe
        self._is_iterable = hasattr(fetcher, "dataset_iter")
        self._samples = fetcher.dataset_iter if self._is_iterable else fetcher.dataset
        self._times: list[int] = []
        self._failure = ""
        self._traits: TraitTaker | None = None
        worker = get_worker_info()
        self._worker = worker.id if worker else 0
        self._is_worker = worker is not None
        if worker and worker.num_workers > 1:
            self._traits = self._contained(TraitTaker, fetcher.dataset, self._is_iterable)

    def _contained(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Our own code, whose failure ends the recording and not the batch."""
        try:
            return function(*arguments)
        except Exception as error:
            self._failure, self._traits = repr(error), None
            return None

    def take(self, function: Callable[[Any], Any], argument: Any) -> Any:
        start = monotonic_ns()
        sample = function(argument)
        self._times.append(monotonic_ns() - start)
        if self._traits:
            self._contained(self._traits.add, sample)
        return sample

    def fetch(self, indices: Any) -> Envelope:
        self._contained(hook_composes)
        memory = self._contained(self._probe.memory.look) if self._is_worker else None
        self._times = []
        timer = ComposeTimer()
        timer.on_input = self._traits.see_input if self._traits else None
        queued = _queued_time()
        start = _Clocks(timer)
        with timer:
            samples = self._read(indices)
            read = _Clocks(timer)
            timer.on_input = None
            batch = self._probe.collate_fn(samples)
        end = _Clocks(timer)

        traits = self._traits.take() if self._traits else None
        if self._traits and self._traits.is_done():
            self._traits = None
        report = Report(
            worker=self._worker,
            start=start.wall,
            indices=None if self._is_iterable else indices,
            sample_times=self._times,
            read=read.since(start),
            transform=(timer.wall, timer.cpu),
            collate=end.since(read),
            queued=_queued_time() - queued,
            members=timer.members,
            memory=memory,
            traits=traits,
        )
        return Envelope(batch, self._failure or report)

    def _read(self, indices: Any) -> Any:
        # The stand-in is taken away again, since a cycle would keep the dataset's files open.
        name, stand_in = ("dataset_iter", _TimedIterator) if self._is_iterable else ("dataset", _TimedMap)
        setattr(self._fetcher, name, stand_in(self._samples, self))
        try:
            return self._fetcher.fetch(indices)
        finally:
            setattr(self._fetcher, name, self._samples)


@hook("No DataLoader is recorded")
def hook_fetchers() -> None:
    kinds = torch.utils.data._DatasetKind
    original = kinds.create_fetcher
    # The stand-ins need these too, and a worker must not be the one to find them gone.
    operator.attrgetter("dataset", "fetch")(original(kinds.Map, [], True, list, False))
    operator.attrgetter("dataset", "dataset_iter")(original(kinds.Iterable, [], True, list, False))
    operator.attrgetter("pin_memory.pin_memory")(torch.utils.data._utils)

    def create_fetcher(
        kind: int, dataset: Any, auto_collation: bool, collate_fn: Any, *rest: Any, **named: Any
    ) -> Any:
        if not isinstance(collate_fn, Probe):
            return original(kind, dataset, auto_collation, collate_fn, *rest, **named)
        return _TimedFetcher(
            original(kind, dataset, auto_collation, lambda samples: samples, *rest, **named), collate_fn
        )

    kinds.create_fetcher = staticmethod(create_fetcher)
