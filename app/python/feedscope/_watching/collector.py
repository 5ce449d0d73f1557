"""Brings the report on a batch from torch's iterator out to the iterator that the script sees.

In between there may be wrappers that fetch ahead, skip batches or regroup their rows, and threads.
"""

import collections
import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from time import monotonic_ns
from typing import Any, NamedTuple

import torch
from torch.utils.data import get_worker_info

from .._errors import Error, warn
from .._fields import leaves_of
from .._hooks import hook, switch_off
from .board import Board
from .describe import length_of
from .probe import Envelope, Probe, Report
from .samples import EARLY_PASSES, Allowance, Sight

MOST_REPORTS = 512
# Less than this around torch's iterator may be the watching itself.
LEAST_WRAPPING_NS = 200_000


class Made(NamedTuple):
    report: Report | str
    loader: Any
    is_first: bool  # of a pass over that loader
    tensor: "weakref.ref[torch.Tensor] | None"  # the batch's first
    batch: Any  # as it was before any wrapper moved it


def _first_tensor(batch: Any) -> torch.Tensor | None:
    return next((leaf for _, leaf in leaves_of(batch) if isinstance(leaf, torch.Tensor)), None)


class Wishes(NamedTuple):
    """What a watcher wants of a pass."""

    is_first_pass: bool
    wants_prints: bool
    wants_strips: bool
    early_passes: int  # as in an Allowance
    run_start: int
    # Called before a DataLoader is asked for a batch, with the worker that owes it if that is known.
    on_wait: Callable[[Board, int | None], None] | None


class _Local(threading.local):
    collector: "Collector | None" = None


local = _Local()


class Collector:
    """For one pass. While it is entered, the DataLoaders that this thread begins or asks report to it."""

    def __init__(self, wishes: Wishes | None) -> None:
        """Without wishes, it is not watching."""
        self.wishes = wishes
        self.is_watching = wishes is not None
        self.made: collections.deque[Made] = collections.deque(maxlen=MOST_REPORTS)
        self.to_skip = 0
        # This thread's nanoseconds since they were last taken: in the sampler, and in torch's iterators.
        self.sampling = self.within = 0
        self.loaders: collections.deque[Any] = collections.deque(maxlen=4)  # kept alive for their reports
        self._has_delivered = False
        self._iterator: weakref.ref[Any] | None = None

    def __enter__(self) -> None:
        self._outer, local.collector = local.collector, self

    def __exit__(self, *error: object) -> None:
        local.collector, self._outer = self._outer, None

    def take_times(self, report: Report, waited: int, is_wrapped: bool) -> None:
        """Of a first batch's wait, most may be the start of the workers, which is no wrapper's work."""
        sampling, within, self.sampling, self.within = self.sampling, self.within, 0, 0
        if within:
            report.sampling = min(sampling, within)
            if is_wrapped and self._has_delivered and waited - within >= LEAST_WRAPPING_NS:
                report.wrapping = waited - within
        self._has_delivered = True

    def adopt(self, iterator: Any) -> None:
        if self.is_watching and vars(iterator).get("_feedscope_collector") is not self:
            iterator._feedscope_collector, self._iterator = self, weakref.ref(iterator)

    @property
    def iterator(self) -> Any:
        """The latest of torch's."""
        return self._iterator and self._iterator()

    def ready_batches(self) -> int:
        iterator = self.iterator
        if not getattr(iterator, "_num_workers", 0):
            return 0
        try:
            return int(iterator._data_queue.qsize()) + sum(
                len(task) == 2 for task in list(iterator._task_info.values())
            )
        except AttributeError as error:
            switch_off("The batches that were ready are not counted, and show as 0", error)
            return 0

    def take(self, batch: Any) -> Made | None:
        """Batches come out in order, though a wrapper that hands them on as they are may be seen to skip
        some."""
        if len(self.made) > 1 and (tensor := _first_tensor(batch)) is not None:
            places = [
                place for place, each in enumerate(list(self.made)) if each.tensor and each.tensor() is tensor
            ]
            for _ in range(places[0] if places else 0):
                self.made.popleft()
        return self.made.popleft() if self.made else None

    def take_all(self, rows: int, now: int) -> Report:
        """As one, for a batch that is made of other batches' rows."""
        merged = Report(Sight(rows), now, (0, 0))
        while self.made:
            if isinstance(report := self.made.popleft().report, Report):
                merged.start, merged.worker = min(merged.start, report.start), report.worker
                merged.looks += ((stack, -1, is_asleep, time) for stack, _, is_asleep, time in report.looks)
                merged.queued += report.queued
                merged.memory, merged.busy_share = report.memory or merged.memory, report.busy_share
                merged.random_members = report.random_members
                for stage in ("read", "transform", "collate"):
                    setattr(
                        merged,
                        stage,
                        tuple(map(sum, zip(getattr(merged, stage), getattr(report, stage), strict=True))),
                    )
                for name, totals in report.members.items():
                    merged.members[name] = [
                        *map(sum, zip(merged.members.get(name, [0, 0]), totals, strict=True))
                    ]
        return merged


@contextlib.contextmanager
def _suspended() -> Iterator[None]:
    """A DataLoader within a dataset is none of the collector's business."""
    outer, local.collector = local.collector, None
    try:
        yield
    finally:
        local.collector = outer


def _probe_for(iterator: Any, loader: Any, collector: Collector | None) -> Probe:
    wishes = (collector and collector.wishes) or Wishes(True, True, True, EARLY_PASSES, monotonic_ns(), None)
    length, workers = length_of(loader), loader.num_workers
    prints = -(-(length or 2**62) // max(workers, 1)) if wishes.wants_prints else 0
    return Probe(
        iterator._collate_fn,
        length,
        Allowance(prints, wishes.early_passes),
        wishes.is_first_pass,
        wishes.wants_strips,
        Board(workers, wishes.run_start),
    )


def _awaited_worker(iterator: Any) -> int | None:
    members = vars(iterator)
    task = members.get("_task_info", {}).get(members.get("_rcvd_idx"))
    return task[0] if task and len(task) == 1 and members.get("_in_order", True) else None


def _open(iterator: Any, envelope: Envelope) -> Any:
    if collector := vars(iterator).get("_feedscope_collector"):
        if collector.to_skip > 0:
            collector.to_skip -= 1
        else:
            tensor = _first_tensor(envelope.batch)
            is_first = getattr(iterator, "_num_yielded", 0) == 1
            made = Made(
                envelope.report,
                iterator._feedscope_loader(),
                is_first,
                None if tensor is None else weakref.ref(tensor),
                envelope.batch,
            )
            collector.made.append(made)
    return envelope.batch


@hook("No DataLoader is recorded")
def hook_iterators(will_be_watched: Callable[[Any], bool]) -> None:
    """StatefulDataLoader may make its iterator long before a pass begins, and `will_be_watched` is asked
    then."""
    base = torch.utils.data.dataloader._BaseDataLoaderIter
    begin, take, reset, draw = base.__init__, base.__next__, base._reset, base._next_index

    def bind(iterator: Any, loader: Any) -> None:
        if collector := local.collector:
            collector.adopt(iterator)
            if not any(each is loader for each in collector.loaders):
                collector.loaders.append(loader)

    @functools.wraps(begin)
    def probe(self: Any, loader: Any, *rest: Any, **named: Any) -> None:
        begin(self, loader, *rest, **named)
        collector = local.collector
        if get_worker_info() is None and (collector.is_watching if collector else will_be_watched(loader)):
            try:
                self._collate_fn = _probe_for(self, loader, collector)
            except Error as error:
                warn(f"Only a DataLoader's waits are recorded: {error}")
                return
            self._feedscope_board = self._collate_fn.board
            self._feedscope_loader = weakref.ref(loader)
            bind(self, loader)

    @functools.wraps(reset)
    def begin_again(self: Any, loader: Any, *rest: Any, **named: Any) -> Any:
        vars(self).pop("_feedscope_collector", None)
        if board := vars(self).get("_feedscope_board"):
            board.forget_failures()
        bind(self, loader)
        return reset(self, loader, *rest, **named)

    @functools.wraps(take)
    def unwrap(self: Any) -> Any:
        if collector := local.collector:
            collector.adopt(self)
            if (
                collector.wishes
                and collector.wishes.on_wait
                and (board := vars(self).get("_feedscope_board"))
            ):
                collector.wishes.on_wait(board, _awaited_worker(self))
        start = monotonic_ns()
        try:
            with _suspended():
                batch = take(self)
        finally:
            if collector:
                collector.within += monotonic_ns() - start
        if not isinstance(batch, Envelope):
            return batch
        if isinstance(report := batch.report, Report) and (board := vars(self).get("_feedscope_board")):
            made = report.start + report.work_time()
            report.held_up = board.slots.time_in_long_sample(report.worker, max(start, made), monotonic_ns())
        return _open(self, batch)

    @functools.wraps(draw)
    def timed_draw(self: Any) -> Any:
        start = monotonic_ns()
        indices = draw(self)
        if collector := vars(self).get("_feedscope_collector"):
            collector.sampling += monotonic_ns() - start
        return indices

    base.__init__, base.__next__, base._reset, base._next_index = probe, unwrap, begin_again, timed_draw
