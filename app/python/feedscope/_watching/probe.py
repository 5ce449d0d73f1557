"""The part of watching that runs where batches are made: in each worker, or without any in the script.

A Probe goes there as the collate_fn. The dataset is left alone, so get_worker_info().dataset is the user's
own; only the fetcher that reads it is given a timed stand-in.
"""

import contextlib
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from time import monotonic_ns, thread_time_ns
from typing import Any

import torch
from torch.utils.data import Subset, get_worker_info

from .._generators import reachable
from .._hooks import hook
from .._memory import MemoryMeter, MemoryUse
from .compose import ComposeTimer, hook_composes
from .samples import Allowance, SampleLook, Sight

EARLY_MEMORY_LOOKS = 5


@dataclasses.dataclass
class Report:
    """How one batch was made. Times are nanoseconds; a stage has its wall time and its CPU time."""

    sight: Sight
    start: int
    read: tuple[int, int]
    transform: tuple[int, int] = (0, 0)
    collate: tuple[int, int] = (0, 0)
    sample_times: list[int] = dataclasses.field(default_factory=list)
    worker: int = 0
    queued: int = 0
    busy_share: float = 0.0  # of the worker's time since its batch before
    members: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    random_members: list[str] = dataclasses.field(default_factory=list)
    memory: MemoryUse | None = None
    pinning: tuple[int, int] = (0, 0)  # its start and end
    # In the script: the time in the sampler, and outside torch's iterator.
    sampling: int = 0
    wrapping: int = 0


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
    def __init__(
        self, collate_fn: Callable[[Any], Any], length: int, prints: int, is_first_pass: bool
    ) -> None:
        """`length` is the dataset's, and `prints` the most samples of which each worker takes a
        fingerprint."""
        self.collate_fn = collate_fn
        self.length = length
        self.allowance = Allowance(prints)
        self.is_first_pass = is_first_pass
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
    """They stand still in any Compose, and while a sample is looked at."""

    __slots__ = ("cpu", "wall")

    def __init__(self, timer: ComposeTimer, looking: int) -> None:
        self.wall = monotonic_ns() - timer.wall - looking
        self.cpu = thread_time_ns() - timer.cpu - looking

    def since(self, earlier: "_Clocks") -> tuple[int, int]:
        return self.wall - earlier.wall, max(self.cpu - earlier.cpu, 0)


def _as_the_fetchers(name: str) -> Any:
    return property(
        lambda self: getattr(self._fetcher, name), lambda self, value: setattr(self._fetcher, name, value)
    )


class _TimedFetcher:
    """Stands in for one of torch's for one pass, and has it do the work."""

    # StatefulDataLoader saves and restores these.
    dataset, dataset_iter, ended = map(_as_the_fetchers, ("dataset", "dataset_iter", "ended"))

    def __init__(self, fetcher: Any, probe: Probe, is_auto: bool, look: SampleLook | str) -> None:
        """`look` is why there is none, if it is text."""
        self._fetcher = fetcher
        self._probe = probe
        self._is_auto = is_auto
        self._look = look
        self._times: list[int] = []
        self._looking = 0
        self._follows_samples = False
        self._last_end = monotonic_ns()

    def _looked(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Our own code, whose failure ends the recording and not the batch."""
        if isinstance(self._look, str):
            return None
        start = monotonic_ns()
        try:
            return method(self._look, *arguments)
        except Exception as error:
            self._look = repr(error)
            return None
        finally:
            self._looking += monotonic_ns() - start

    def take(self, function: Callable[[Any], Any], argument: Any) -> Any:
        start = monotonic_ns() - self._looking
        sample = function(argument)
        self._times.append(monotonic_ns() - self._looking - start)
        if self._follows_samples:
            self._looked(SampleLook.end_sample)
        return sample

    def fetch(self, indices: Any) -> Envelope:
        worker, probe, timer = _worker_number(), self._probe, ComposeTimer()
        self._follows_samples = self._looked(SampleLook.begin_batch)
        memory = None if worker is None else self._looked(lambda _: probe.memory.look())
        self._times = []
        if self._follows_samples:
            timer.on_input = lambda value: self._looked(SampleLook.see_input, value)
        queued, began, start = _queued_time(), monotonic_ns(), _Clocks(timer, self._looking)
        with timer:
            samples = self._read(indices)
            timer.on_input = None
            read = _Clocks(timer, self._looking)
            loading = read.wall - start.wall + timer.wall
            sight = self._looked(
                SampleLook.before_collating, samples, indices, self._is_auto, probe.collate_fn, loading
            )
            batch = probe.collate_fn(samples)
        end = _Clocks(timer, self._looking)
        self._looked(SampleLook.after_collating, batch, sight)
        if isinstance(self._look, str):
            return Envelope(batch, self._look)
        last_end, self._last_end = self._last_end, monotonic_ns()
        report = Report(
            sight=sight,
            start=began,
            read=read.since(start),
            transform=(timer.wall, timer.cpu),
            collate=end.since(read),
            sample_times=self._times,
            worker=worker or 0,
            queued=_queued_time() - queued,
            busy_share=(self._last_end - began) / (self._last_end - last_end),
            members=timer.members,
            random_members=list(timer.random),
            memory=memory,
        )
        return Envelope(batch, report)

    def _read(self, indices: Any) -> Any:
        # The stand-in is taken away again, since a cycle would keep the dataset's files open.
        is_stream = hasattr(self._fetcher, "dataset_iter")
        name, stand_in = ("dataset_iter", _TimedIterator) if is_stream else ("dataset", _TimedMap)
        own = getattr(self._fetcher, name)
        setattr(self._fetcher, name, stand_in(own, self))
        try:
            with getattr(self._look, "trail", None) or contextlib.nullcontext():
                return self._fetcher.fetch(indices)
        finally:
            setattr(self._fetcher, name, own)


def _worker_number() -> int | None:
    """Read past any ShardSpy."""
    worker = get_worker_info()
    return None if worker is None else int(object.__getattribute__(worker, "id"))


def _look_for(dataset: Any, is_stream: bool, probe: Probe) -> SampleLook | str:
    try:
        if probe.is_first_pass or get_worker_info():
            hook_composes(value for _, value in reachable(dataset))
        return SampleLook(dataset, is_stream, probe.length, _worker_number(), probe.allowance)
    except Exception as error:
        return repr(error)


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
        # A stream may ask for its worker as soon as it is asked for an iterator.
        look = _look_for(dataset, kind == kinds.Iterable, collate_fn)
        fetcher = original(kind, dataset, auto_collation, lambda samples: samples, *rest, **named)
        return _TimedFetcher(fetcher, collate_fn, auto_collation, look)

    kinds.create_fetcher = staticmethod(create_fetcher)
