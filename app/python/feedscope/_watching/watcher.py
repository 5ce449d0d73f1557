"""Turns the reports of one watched loader into its session's records."""

import dataclasses
import functools
import operator
from typing import Any

import torch

from .. import _native
from .._arrays import can_be_stored, copy_to_host
from .._errors import warn
from .._fields import Fields, fields_of, origin_in
from .._memory import MemoryMeter
from .._recording.clock import Mark
from .._recording.keeper import HeldBatch
from .._recording.recording import Recording
from .describe import describe
from .probe import EARLY_MEMORY_LOOKS, Envelope, Report
from .worker_traits import TraitJudge

TRAINING_PROCESS = -1
LARGEST_COPIED_ROW = 16 * 2**20
TRANSFORMS_INTERVAL_NS = 200_000_000


@dataclasses.dataclass
class Pass:
    epoch: int
    rows: int = 0
    members: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    members_due: int = 0
    judge: TraitJudge = dataclasses.field(default_factory=TraitJudge)


def _whole_numbers(indices: Any) -> list[int] | None:
    try:
        many = indices.tolist() if hasattr(indices, "tolist") else indices
        numbers = [operator.index(each) for each in (many if isinstance(many, list | range) else [many])]
    except TypeError:
        return None
    return numbers if numbers and min(numbers) >= 0 else None


def _copy_rows(fields: Fields, rows: int, first: int, count: int, only_shown: bool) -> list[_native.Array]:
    def suits(tensor: torch.Tensor) -> bool:
        has_rows = tensor.dim() > 0 and len(tensor) == rows
        return has_rows and can_be_stored(tensor) and 0 < tensor.nbytes <= rows * LARGEST_COPIED_ROW

    copied = list(filter(suits, fields.values()))[: 1 if only_shown else None]
    return [copy_to_host(tensor.detach()[first : first + count]) for tensor in copied]


class Watcher:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.current: Pass | None = None
        self._batches: _native.WatchedBatches | None = None
        self._info: _native.RunInfo | None = None
        self._memory = MemoryMeter(EARLY_MEMORY_LOOKS)
        self._positions: dict[str, int] = {}
        self._reported: set[tuple[str, str]] = set()

    def begin_pass(self, lead: int) -> Pass:
        self.end_pass()
        self.current = Pass(self.recording.epoch + 1)
        self.recording.begin_pass(self.current.epoch, lead)
        return self.current

    def end_pass(self) -> None:
        ended, self.current = self.current, None
        if ended:
            self.recording.run(lambda: self._record_members(ended))
        self.recording.end_pass()

    def open_without_batch(self, loader: Any) -> None:
        """So that a loader which fails at once leaves a session that says why."""
        self.recording.open(lambda: describe(loader, False, [], 0))

    def deliver(self, loader: Any, envelope: Any, asked: int, ready: int) -> None:
        delivered = Mark()
        self.recording.run(lambda: self._deliver(loader, envelope, asked, delivered, ready))

    def _deliver(self, loader: Any, envelope: Any, asked: int, delivered: Mark, ready: int) -> None:
        if not isinstance(envelope, Envelope):
            raise RuntimeError(
                "the loader's workers started before it was watched, or it makes batches in its own way"
            )
        report, current = envelope.report, self.current
        if not isinstance(report, Report):
            raise RuntimeError(f"a worker could not be watched: {report}")
        assert current
        indices = _whole_numbers(report.indices)
        is_collated = loader.batch_sampler is not None or isinstance(report.indices, list)
        fields = fields_of(envelope.batch, is_collated)
        rows = len(indices or report.sample_times or report.indices)
        if len(report.sample_times) != rows:
            # They were fetched in one call.
            report.sample_times = [(report.read[0] + report.transform[0]) // rows] * rows
        samples = indices or list(range(current.rows, current.rows + rows))
        current.rows += rows
        rows_of = functools.partial(_copy_rows, fields, rows)

        if self._batches is None:
            self._open(loader, report, indices is not None, fields, rows)
        session = self.recording.session
        if session is None or self._batches is None or self._info is None:
            return
        origin_of = functools.partial(origin_in, loader.dataset) if indices else "delivery {}".format
        step, epoch, seed = self.recording.steps, current.epoch, self._info.seed
        duplicates = self._judge_workers(session, report, current)
        delivery = self._batches.snapshot(
            report, samples, rows_of, origin_of, step, epoch, asked, delivered.host, ready, duplicates
        )
        self._record_memory(session, report, epoch)
        self._add_members(report, current)
        held = HeldBatch(step, epoch, fields, lambda: [(each, 0, epoch, seed) for each in samples], origin_of)
        self.recording.deliver(delivery, held, delivered)

    def _open(self, loader: Any, report: Report, has_indices: bool, fields: Fields, rows: int) -> None:
        row_bytes = sum(tensor.nbytes for tensor in fields.values()) // rows
        info = self._info = describe(loader, has_indices, list(report.members), row_bytes)
        self.recording.open(lambda: info)
        self._batches = _native.WatchedBatches(info)

    def _judge_workers(self, session: _native.Session, report: Report, current: Pass) -> int:
        """Returns how many more duplicates are now known."""
        if report.traits is None:
            return 0
        known = current.judge.duplicates
        session.add_checks(workers=current.judge.add(report.worker, report.traits))
        # Each worker has had its say once the last one has.
        if self._info and report.worker == self._info.workers - 1:
            for finding in current.judge.findings():
                if (finding.context, finding.field) not in self._reported:
                    self._reported.add((finding.context, finding.field))
                    violation = _native.Violation(
                        "workers",
                        finding.context,
                        self.recording.steps,
                        current.epoch,
                        finding.message,
                        finding.field,
                    )
                    session.add_violation(violation)
                    session.flush()
                    warn(violation.sentence())
        return current.judge.duplicates - known

    def _record_memory(self, session: _native.Session, report: Report, epoch: int) -> None:
        for worker, use in ((report.worker, report.memory), (TRAINING_PROCESS, self._memory.look())):
            if use:
                session.add_memory(use.time, epoch, worker, use.pid, use.own, use.share)

    def _add_members(self, report: Report, current: Pass) -> None:
        for name, (calls, time) in report.members.items():
            totals = current.members.setdefault(name, [0, 0])
            totals[0] += calls
            totals[1] += time
        if report.start >= current.members_due:
            current.members_due = report.start + TRANSFORMS_INTERVAL_NS
            self._record_members(current)

    def _record_members(self, of_pass: Pass) -> None:
        if session := self.recording.session:
            for name, (calls, time) in of_pass.members.items():
                session.set_transform(
                    of_pass.epoch, self._positions.setdefault(name, len(self._positions)), name, calls, time
                )
