"""The iterator and the function that a script is given in place of its own."""

import sys
import threading
from collections.abc import Callable
from time import monotonic_ns, thread_time_ns
from types import FrameType
from typing import Any

from .. import _native
from .._errors import tell
from .._memory import note_bus_error, shared_memory_advice
from .._recording import model_hooks
from .._recording.clock import Mark
from .._recording.events import Fetches
from .._recording.pairing import batches_ahead
from .collector import Collector
from .probe import Report
from .rows import rows_in
from .samples import Sight
from .watcher import Fetched, WatchedPass, Watcher

LATE_WARNING = (
    "The DataLoader's workers started before it was watched, or it makes batches in its own way, so only the "
    "waits for them are recorded."
)


class Taking:
    """One pass over a source of batches, which is recorded if it has a watcher."""

    def __init__(self, watcher: Watcher | None, loader: Any, shuffles: bool, regroups: bool | None) -> None:
        """`loader` is the DataLoader within it, if that is known, and `regroups` whether its rows are dealt
        anew."""
        self._watcher = watcher
        self._loader = loader
        self._regroups = regroups
        self._begun: Mark | None = Mark()
        self._fetches = Fetches(watcher.recording if watcher else None, shuffles, self._begun)
        self._pass: WatchedPass | None = None
        self._lead = 0
        self._is_wrapped = True
        self.collector = Collector(watcher.wishes() if watcher else None)

    @property
    def has_ended(self) -> bool:
        return self._begun is None

    def begin(self, begin: Callable[[], Any]) -> Any:
        assert self._begun
        _native.begin_other_work()
        try:
            with self.collector:
                iterator = begin()
        finally:
            _native.end_other_work()
        self._is_wrapped = iterator is not self.collector.iterator
        self._lead = monotonic_ns() - self._begun.host
        return iterator

    def _watcher_in_pass(self) -> Watcher | None:
        """A new iterator takes the session over. When it ends, the older one has it back as a new epoch."""
        watcher = self._watcher
        if watcher is None or self._begun is None or watcher.recording.is_over:
            return None
        if self._pass is None or watcher.current is None:
            self._pass, self._lead = watcher.begin_pass(self._lead), 0
        return watcher if watcher.current is self._pass else None

    def take(self, fetch: Callable[[], Any], caller: FrameType | None) -> Any:
        watcher = self._watcher_in_pass()
        self._fetches.ask()
        if watcher:
            watcher.recording.run(watcher.ask, batches_ahead(caller), self._loader)
        ready, asked, cpu = self.collector.ready_batches(), monotonic_ns(), thread_time_ns()
        model_hooks.state.fetches += 1
        # The hook would slow transforms that are modules. Another thread may be about to need it.
        is_alone = (
            watcher
            and not watcher.recording.loop.is_threaded
            and threading.current_thread() is threading.main_thread()
        )
        expected_forward = is_alone and model_hooks.expect_no_forward()
        _native.begin_other_work()
        try:
            with self.collector:
                batch = watcher.vigil.fetch(fetch) if watcher else fetch()
        except StopIteration as end:
            if watcher:
                watcher.recording.run(watcher.vigil.explain, end)
            self.end(is_whole=True)
            raise
        except BaseException as error:
            if watcher:
                self._explain(watcher, error)
            raise
        finally:
            model_hooks.state.fetches -= 1
            if expected_forward:
                model_hooks.expect_forward()
            _native.end_other_work()
        if watcher and not (batch is None and self._loader is None):
            watcher.recording.run(self._deliver, watcher, batch, asked, Mark(), thread_time_ns() - cpu, ready)
        self._fetches.deliver()
        return batch

    def _explain(self, watcher: Watcher, error: BaseException) -> None:
        watcher.open_without_batch(self._loader)
        watcher.recording.run(watcher.vigil.explain, error)
        note_bus_error(error, getattr(self.collector.iterator, "_workers", ()))
        if advice := shared_memory_advice(error):
            # Python 3.10 has no notes.
            getattr(error, "add_note", tell)(advice)

    def _deliver(
        self, watcher: Watcher, batch: Any, asked: int, delivered: Mark, cpu: int, ready: int
    ) -> None:
        collector, info = self.collector, watcher.info
        if not (collector.made if info is None else info.watched.is_dataloader):
            collector.made.clear()
            report = Report(
                Sight(rows_in(batch)), asked, (delivered.host - asked, cpu), looks=watcher.vigil.own_looks
            )
            watcher.deliver(Fetched(batch, batch, report, None, False, asked, delivered, cpu, ready))
            if info is None and self._loader is not None and not self._regroups and watcher.recording.session:
                watcher.recording.session.add_warning(LATE_WARNING)
            return
        if self._regroups is None:
            first = collector.made[0].report if collector.made else None
            self._regroups = (
                len(collector.loaders) > 1
                or not isinstance(first, Report)
                or first.sight.rows != rows_in(batch)
            )
        on_host = batch
        if self._regroups:
            loader = collector.loaders[0] if collector.loaders else self._loader
            report = collector.take_all(rows_in(batch), delivered.host)
        elif (made := collector.take(batch)) is None:
            raise RuntimeError("a batch has come that none of its DataLoader's matches")
        elif isinstance(made.report, str):
            raise RuntimeError(f"a worker could not be watched: {made.report}")
        else:
            report, loader, on_host = made.report, made.loader, made.batch
            if made.is_first and self._pass and self._pass.batches:
                self._pass = watcher.turn_pass()
        collector.take_times(report, delivered.host - asked, self._is_wrapped)
        watcher.deliver(Fetched(batch, on_host, report, loader, self._regroups, asked, delivered, cpu, ready))

    def end(self, is_whole: bool) -> None:
        if self._begun is None:
            return
        self._begun = self._loader = None
        if self._watcher and self._pass and self._watcher.current is self._pass:
            self._watcher.end_pass(is_whole)
        self._fetches.end(is_whole)
        # A persistent iterator keeps the collector, and must not keep its own loader by that.
        self.collector.made.clear()
        self.collector.loaders.clear()


class WatchedIterator:
    def __init__(self, iterator: Any, taking: Taking) -> None:
        self._iterator = iterator
        self._taking = taking

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._iterator)

    def __iter__(self) -> "WatchedIterator":
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_iterator"), name)

    def __next__(self) -> Any:
        return self._taking.take(self._iterator.__next__, sys._getframe().f_back)

    def __del__(self) -> None:
        if "_taking" in vars(self) and not sys.is_finalizing():
            self._taking.end(is_whole=False)


class _SizedIterator(WatchedIterator):
    def __len__(self) -> int:
        return len(self._iterator)


def watched_iterator(iterator: Any, taking: Taking) -> WatchedIterator:
    return (_SizedIterator if hasattr(type(iterator), "__len__") else WatchedIterator)(iterator, taking)
