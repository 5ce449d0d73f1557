"""The part of watching that runs where batches are made: in each worker, or without any in the script.

A Probe goes there as the collate_fn. The dataset is left alone, so get_worker_info().dataset is the user's
own; only the fetcher that reads it is given a timed stand-in.
"""

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Iterator
from time import monotonic_ns, thread_time_ns
from typing import Any, NamedTuple

import torch
from torch.utils.data import Subset, get_worker_info

from .. import _native
from .._generators import module_globals
from .._hooks import hook
from .._memory import MemoryMeter, MemoryUse
from .._origins import origin_in
from .._recording.problem import last_line_of
from .._stacks import stack_of
from .board import Board, Failure
from .compose import ComposeTimer, hook_composes
from .making import Making, MakingLook
from .rows import odd_shapes
from .samples import Allowance, SampleLook, Sight, whole_numbers

EARLY_MEMORY_LOOKS = 5
NOTABLE_SLEEP = 0.03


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
    looks: list[tuple[bytes, int, bool, int]] = dataclasses.field(default_factory=list)  # at its stack
    making: Making | None = None
    # In the script: the time in the sampler, and outside torch's iterator.
    sampling: int = 0
    wrapping: int = 0
    held_up: int = 0  # of the handover, while its worker was in one long sample of a later batch

    def work_time(self) -> int:
        return self.read[0] + self.transform[0] + self.collate[0]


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
        self,
        collate_fn: Callable[[Any], Any],
        length: int,
        allowance: Allowance,
        is_first_pass: bool,
        wants_strips: bool,
        board: Board,
    ) -> None:
        """`length` is the dataset's."""
        self.collate_fn = collate_fn
        self.length = length
        self.allowance = allowance
        self.board = board
        # A persistent worker's first pass may be only a peek.
        self.passes_with_strips = 2 * wants_strips
        self.memory = MemoryMeter(EARLY_MEMORY_LOOKS if is_first_pass else 0)
        hook_fetchers()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        hook_fetchers()

    def __call__(self, samples: Any) -> Any:
        """For an iterator that makes no fetcher of torch's."""
        return self.collate_fn(samples)


class _TimedMap:
    def __init__(self, dataset: Any, seat: _native.Seat, end_sample: Callable[[], None]) -> None:
        self._dataset = dataset
        self._begin, self._end = seat.begin_sample, end_sample

    def __getitem__(self, index: Any) -> Any:
        return self.__getitems__([index], singly=True)[0]

    def __getitems__(self, indices: Any, singly: bool = False) -> Any:
        dataset = inner = self._dataset
        while getattr(type(inner), "__getitems__", None) is Subset.__getitems__:
            inner = inner.dataset
        if getattr(inner, "__getitems__", None) and not singly:
            return dataset.__getitems__(indices)
        samples, begin, end = [], self._begin, self._end
        for index in indices:
            begin()
            # A Subset fetches them singly anyway.
            samples.append(dataset[index] if singly or inner is dataset else dataset.__getitems__([index])[0])
            end()
        return samples


class _TimedIterator:
    def __init__(self, samples: Iterator[Any], seat: _native.Seat, end_sample: Callable[[], None]) -> None:
        self._samples = samples
        self._begin, self._end = seat.begin_sample, end_sample

    def __next__(self) -> Any:
        self._begin()
        sample = next(self._samples)
        self._end()
        return sample


class _Looks(NamedTuple):
    samples: SampleLook
    making: MakingLook
    seat: _native.Seat


class _Clocks:
    """They stand still in any Compose, and while a sample is looked at."""

    __slots__ = ("cpu", "wall")

    def __init__(self, timer: ComposeTimer, looking: int) -> None:
        self.wall = monotonic_ns() - timer.wall - looking
        self.cpu = thread_time_ns() - timer.cpu - looking

    def since(self, earlier: "_Clocks") -> tuple[int, int]:
        return self.wall - earlier.wall, max(self.cpu - earlier.cpu, 0)


def _shared_cpu(
    reading: tuple[int, int], composing: int, asleep: int
) -> tuple[tuple[int, int], tuple[int, int]]:
    """Where reading's CPU time includes the Compose's, as after a batch that did not sleep. Any sleep is
    taken to be in the longer of the two."""
    wall, cpu = reading
    awake = max(composing - asleep, 0) if composing > wall else composing
    part = min(cpu * awake // max(wall + composing - asleep, 1), cpu)
    return (wall, cpu - part), (composing, part)


def _as_the_fetchers(name: str) -> Any:
    return property(
        lambda self: getattr(self._fetcher, name), lambda self, value: setattr(self._fetcher, name, value)
    )


class _TimedFetcher:
    """Stands in for one of torch's for one pass, and has it do the work."""

    # StatefulDataLoader saves and restores these.
    dataset, dataset_iter, ended = map(_as_the_fetchers, ("dataset", "dataset_iter", "ended"))

    def __init__(self, fetcher: Any, probe: Probe, is_auto: bool, looks: _Looks | str) -> None:
        """`looks` is why there are none, if it is text."""
        self._fetcher = fetcher
        self._probe = probe
        self._is_auto = is_auto
        self._looks = looks
        self._trouble = looks if isinstance(looks, str) else ""
        self._looking = 0
        self._may_sleep = True
        self._uncollated: Any = None
        self._last_end = monotonic_ns()

    def _looked(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Our own code, whose failure ends the recording and not the batch."""
        if self._trouble or isinstance(self._looks, str):
            return None
        self._looks.seat.pause()
        try:
            return method(*arguments)
        except Exception as error:
            self._trouble = repr(error)
            return None
        finally:
            self._looking = self._looks.seat.resume()

    def fetch(self, indices: Any) -> Envelope:
        if self._trouble or isinstance(self._looks, str):
            return Envelope(self._probe.collate_fn(self._fetcher.fetch(indices)), self._trouble)
        numbers = ([] if hasattr(self._fetcher, "dataset_iter") else whole_numbers(indices)) or []
        # One call that is given all the indices is at none of them.
        is_one_call = not self._is_auto and len(numbers) > 1
        files = self._looked(self._looks.making.begin_batch, numbers) or b""
        seat = self._looks.seat
        seat.begin_batch(_TimedFetcher._make.__code__, [] if is_one_call else numbers, files)
        try:
            return self._make(indices, self._looks)
        except BaseException as error:
            # A stream ends so. From __getitem__, StopIteration ends the epoch without a word.
            if isinstance(error, Exception | SystemExit) and (
                numbers or not isinstance(error, StopIteration)
            ):
                is_known = not is_one_call and 0 <= seat.place() < len(numbers)
                self._looked(self._post, error, [numbers[seat.place()]] if is_known else numbers)
            seat.end_batch()
            raise
        finally:
            self._uncollated = None

    def _post(self, error: BaseException, samples: list[int]) -> None:
        fetched = self._uncollated
        if "to be equal size" in str(error) or "not resizable" in str(error):
            is_list = isinstance(fetched, list) and len(fetched) == len(samples)
            samples = [samples[place] for place in (odd_shapes(fetched) if is_list else ())] or samples
        origins = [(each, origin_in(self._fetcher.dataset, each)) for each in samples]
        self._probe.board.post(
            Failure(_worker_number(), type(error).__name__, last_line_of(error), origins, stack_of(error))
        )

    def _make(self, indices: Any, looks: _Looks) -> Envelope:
        worker, probe, timer = _worker_number(), self._probe, ComposeTimer(self._may_sleep)
        look, making, seat = looks
        follows_samples = self._looked(look.begin_batch)
        memory = None if worker is None else self._looked(probe.memory.look)

        def see_input(inputs: tuple[Any, ...], named: dict[str, Any]) -> None:
            if follows_samples:
                look.see_input(inputs[0] if inputs else named)
            if making.strips and making.strips.begin_call(seat.place(), inputs or named):
                timer.strips = making.strips

        def end_followed_sample() -> None:
            seat.end_sample()
            self._looked(look.end_sample)

        if follows_samples or making.strips:
            timer.on_input = lambda inputs, named: self._looked(see_input, inputs, named)
        queued, began, start = seat.queued_time(), monotonic_ns(), _Clocks(timer, self._looking)
        with timer:
            samples = self._read(indices, looks, end_followed_sample if follows_samples else seat.end_sample)
            timer.on_input = None
            read, composing = _Clocks(timer, self._looking), timer.wall
            loading = read.wall - start.wall + timer.wall
            sight = self._looked(
                look.before_collating, samples, indices, self._is_auto, probe.collate_fn, loading
            )
            if making.strips and sight:
                self._looked(making.before_collating, samples if sight.is_collated else [samples], sight.rows)
            self._uncollated = samples
            batch = probe.collate_fn(samples)
        end = _Clocks(timer, self._looking)
        self._looked(look.after_collating, batch, sight)
        made = self._looked(
            making.end_batch, batch, sight, not self._is_auto and not hasattr(indices, "__len__")
        )
        sample_times, stack_looks = seat.end_batch()
        if self._trouble:
            return Envelope(batch, self._trouble)
        last_end, self._last_end = self._last_end, monotonic_ns()
        queued, reading, transforming = (
            seat.queued_time() - queued,
            read.since(start),
            (timer.wall, timer.cpu),
        )
        asleep = reading[0] + composing - reading[1] - timer.cpu - queued
        if not timer.reads_cpu:
            reading, transforming = _shared_cpu(reading, timer.wall, max(asleep, 0))
        self._may_sleep = asleep > NOTABLE_SLEEP * loading or timer.wall > composing
        report = Report(
            sight=sight,
            start=began,
            read=reading,
            transform=transforming,
            collate=end.since(read),
            sample_times=sample_times,
            worker=worker or 0,
            queued=queued,
            busy_share=(self._last_end - began) / (self._last_end - last_end),
            members=timer.members,
            random_members=list(timer.random),
            memory=memory,
            looks=stack_looks,
            making=made,
        )
        return Envelope(batch, report)

    def _read(self, indices: Any, looks: _Looks, end_sample: Callable[[], None]) -> Any:
        # The stand-in is taken away again, since a cycle would keep the dataset's files open.
        is_stream = hasattr(self._fetcher, "dataset_iter")
        name, stand_in = ("dataset_iter", _TimedIterator) if is_stream else ("dataset", _TimedMap)
        own = getattr(self._fetcher, name)
        setattr(self._fetcher, name, stand_in(own, looks.seat, end_sample))
        try:
            with looks.samples.trail or contextlib.nullcontext():
                return self._fetcher.fetch(indices)
        finally:
            setattr(self._fetcher, name, own)


def _worker_number() -> int | None:
    """Read past any ShardSpy."""
    worker = get_worker_info()
    return None if worker is None else int(object.__getattribute__(worker, "id"))


def _looks_for(dataset: Any, is_stream: bool, probe: Probe) -> _Looks | str:
    try:
        worker = _worker_number()
        making = MakingLook(dataset, probe.collate_fn, is_stream, worker, probe.passes_with_strips > 0)
        probe.passes_with_strips -= 1
        hook_composes(value for _, value in making.reached + module_globals(dataset))
        look = SampleLook(dataset, is_stream, probe.length, worker, probe.allowance, making.generators)
        return _Looks(look, making, probe.board.seat(worker))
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
        looks = _looks_for(dataset, kind == kinds.Iterable, collate_fn)
        fetcher = original(kind, dataset, auto_collation, lambda samples: samples, *rest, **named)
        return _TimedFetcher(fetcher, collate_fn, auto_collation, looks)

    kinds.create_fetcher = staticmethod(create_fetcher)
