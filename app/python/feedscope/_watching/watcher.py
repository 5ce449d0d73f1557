"""Turns the batches of one watched source, with the reports on their making, into its session's records."""

import dataclasses
import functools
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from .. import _native
from .._errors import warn
from .._fields import Fields, fields_of
from .._memory import MemoryMeter
from .._origins import FileNames
from .._recording.clock import Mark
from .._recording.held import HeldBatch
from .._recording.recording import Recording
from .._recording.steps import Pass
from .census import Census
from .collector import Wishes
from .describe import describe_loader, describe_other
from .gallery import Rows
from .ledger import Entry, Ledger
from .offer import Offer
from .prints import hash_of
from .probe import EARLY_MEMORY_LOOKS, Report
from .rows import arrange
from .samples import EARLY_PASSES, PICTURES, Sight
from .splits import Split
from .vigil import Vigil
from .worker_traits import TraitJudge

TRAINING_PROCESS = -1
TRANSFORMS_INTERVAL_NS = 200_000_000
# A shorter pass may be a peek, after which the script seeds everything again.
FEWEST_TELLING_BATCHES = 3
# The first passes may be no part of training, and so of the session.
MOST_PASSES_WITH_STRIPS = 3


@dataclasses.dataclass(eq=False)
class WatchedPass(Pass):
    rows: int = 0
    batches: int = 0
    counted: int = 0  # of those, as steps
    is_whole: bool | None = None  # once it has ended
    members: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    members_due: int = 0
    judge: TraitJudge = dataclasses.field(default_factory=TraitJudge)


@dataclasses.dataclass
class Fetched:
    batch: Any
    on_host: Any  # as its DataLoader gave it to any wrapper
    report: Report
    loader: Any  # the DataLoader that made it, or None
    is_regrouped: bool  # it is made of the rows of that loader's batches
    asked: int
    delivered: Mark
    cpu: int  # of this thread, between those two
    ready: int  # batches, when it was asked for


def _origins(fetched: Fetched, samples: list[int], has_indices: bool) -> Callable[[int], str]:
    sight = fetched.report.sight
    files = FileNames(fetched.loader.dataset) if has_indices else None
    names = sight.keys if any(sight.keys) else sight.labels

    def origin_of(sample: int) -> str:
        origin = files.origin_of(sample) if files else f"delivery {sample}"
        if origin.startswith(("dataset[", "delivery ")):
            return dict(zip(samples, names, strict=False)).get(sample) or origin
        return origin

    return origin_of


class Watcher:
    def __init__(self, recording: Recording, name: str, source: object) -> None:
        """`name` is for a source that is no DataLoader. `source` stands for it, and may have two watchers."""
        self.recording = recording
        self.current: WatchedPass | None = None
        self.has_told_pass = False  # whether one has been long enough to judge
        self.info: _native.RunInfo | None = None
        self._name = name
        self._passes = self._judged_passes = 0
        self._batches: _native.WatchedBatches | None = None
        self._memory = MemoryMeter(EARLY_MEMORY_LOOKS)
        self._positions: dict[str, int] = {}
        self._reported: set[tuple[str, str]] = set()
        self._split = Split(recording, source)
        self._may_shard_at_start = False  # in a worker_init_fn
        self._earlier_judge: TraitJudge | None = None
        self._ledger: Ledger | None = None
        self._offer: Offer | None = None
        self.vigil = Vigil(recording, self.open_without_batch)
        recording.at_finish, recording.at_new_start = self._finish, self._start_over
        recording.problem_behind = self.vigil.problem_behind

    def wishes(self) -> Wishes:
        if self.info is None:
            self.vigil.run_start = monotonic_ns()
        wants_strips = not (self._ledger and self._ledger.has_strips and self.recording.loop.role)
        return Wishes(
            self.info is None,
            not self.has_told_pass,
            wants_strips and self._passes < MOST_PASSES_WITH_STRIPS,
            EARLY_PASSES - self._judged_passes,
            self.vigil.run_start,
            self.vigil.wait_for,
        )

    def ask(self, ahead: int | None, loader: Any) -> None:
        """`loader` is the DataLoader within the source, if that is known."""
        self.recording.loop.ask(ahead)
        is_plain = not self.info.watched.is_dataloader if self.info else loader is None
        self.vigil.ask(loader, not (self.current and self.current.batches), is_plain)

    def _start_over(self, session: _native.Session) -> None:
        self._reported.clear()
        if self._ledger:
            self._ledger.start_over()
        self._split.record_again(session)
        for problem in self.vigil.first_problems:
            session.add_problem(problem)

    def begin_pass(self, lead: int) -> WatchedPass:
        self.end_pass(is_whole=False)
        self.current = WatchedPass()
        self._passes += 1
        self.recording.run(self.recording.loop.begin_pass, lead)
        return self.current

    def turn_pass(self) -> WatchedPass:
        """The DataLoader within an endless iterable has begun again, during a fetch."""
        if self.current:
            self.recording.run(self._note_end, self.current, True)
        self.current = WatchedPass()
        return self.current

    def end_pass(self, is_whole: bool) -> None:
        ended, self.current = self.current, None
        if ended:
            self.recording.run(self.vigil.rest)
            self.recording.run(self.recording.loop.end_pass, ended, is_whole)
            self.recording.run(self._note_end, ended, is_whole)

    def open_without_batch(self, loader: Any) -> None:
        """So that a source which fails at once leaves a session that says why."""
        self.recording.open(
            lambda: describe_other(self._name, 1) if loader is None else describe_loader(loader, False, 1),
            is_provisional=True,
        )

    def deliver(self, fetched: Fetched) -> None:
        report, sight, current = fetched.report, fetched.report.sight, self.current
        assert current
        fields = fields_of(fetched.batch, sight.is_collated)
        if self._batches is None:
            self._open(fetched, fields)
        if (
            self.recording.session is None
            or self._batches is None
            or self.info is None
            or self._ledger is None
        ):
            return
        if self._offer:
            self._offer.see(fetched.loader)
        if self.recording.stalls:
            self.recording.stalls.deliver(report.work_time())
        fetched_samples = sight.samples if self.info.watched.has_indices else None
        if fetched_samples is None:
            samples = list(range(current.rows, current.rows + sight.rows))
        else:
            samples = [each for place, each in enumerate(fetched_samples) if place not in sight.dropped]
        report.sample_times = [
            time for place, time in enumerate(report.sample_times) if place not in sight.dropped
        ]
        if len(report.sample_times) != sight.rows:
            # They were fetched in one call.
            report.sample_times = [(report.read[0] + report.transform[0]) // max(sight.rows, 1)] * sight.rows
        current.rows += sight.rows
        current.batches += 1
        self.has_told_pass |= current.batches >= FEWEST_TELLING_BATCHES

        origin_of, seed = _origins(fetched, samples, fetched_samples is not None), self.info.seed
        delivery = self._batches.delivery_of(
            report, samples, origin_of, fetched.asked, fetched.delivered.host, fetched.cpu, fetched.ready
        )
        for sample in [fetched_samples[place] for place in sight.dropped] if fetched_samples else ():
            delivery.add_skipped(sample, origin_of(sample), "it was None, or collate_fn dropped it")
        on_host = (
            fields if fetched.on_host is fetched.batch else fields_of(fetched.on_host, sight.is_collated)
        )
        make_rows = functools.partial(Rows, on_host, sight, samples, origin_of)
        if (sight.signatures is None or sight.pictures) and self._batches.views_are_due():
            self._ledger.add_views(self._batches, delivery, fields, make_rows(PICTURES), report)
        sight.pictures = []

        held = HeldBatch(
            fields,
            lambda epoch: [(each, 0, epoch, seed) for each in samples],
            origin_of,
            sight.culprits,
            rows=sight.rows,
        )
        entry = self._ledger.enter(fetched.on_host, on_host, report, make_rows, held, samples)
        if sight.signatures is not None:
            held.arrange = functools.partial(arrange, sight.signatures)
        self._split.take_census_of(fetched.loader if fetched_samples is not None else None)
        on_count = functools.partial(
            self._count, current, report, samples, delivery, self._split.census, entry
        )
        self.recording.loop.deliver(delivery, held, current, fetched.delivered, on_count)

    def _open(self, fetched: Fetched, fields: Fields) -> None:
        sight, loader = fetched.report.sight, fetched.loader
        if loader is None:
            info = describe_other(self._name, sight.rows)
        else:
            info = describe_loader(loader, sight.samples is not None, sight.rows, fetched.is_regrouped)
        self._split.take_census_of(loader if sight.samples is not None else None)
        info.watched.named_by = self._split.census.named_by(sight)
        info.row_bytes = sum(tensor.nbytes for tensor in fields.values()) // max(sight.rows, 1)
        info.random_steps = ", ".join(fetched.report.random_members)
        info.same_view_chance = 0.5 if info.random_steps else 1
        self.info = self._split.info = info
        self._may_shard_at_start = getattr(loader, "worker_init_fn", None) is not None
        self.recording.open(lambda: info)
        if loader is not None:
            self._offer = Offer(loader)
            self.recording.after_finish = self._offer.write
        self._batches = _native.WatchedBatches(info)
        self._ledger = Ledger(fetched.on_host, fetched.report, loader, info.watched.has_indices)
        self._split.tell(self._split.census.hidden_class())

    def _count(
        self,
        of_pass: WatchedPass,
        report: Report,
        samples: list[int],
        delivery: _native.Delivery,
        census: Census,
        entry: Entry,
        step: int,
        epoch: int,
    ) -> None:
        session = self.recording.session
        if session is None or self._ledger is None:
            return
        for problem in self._ledger.count(session, entry, step, epoch):
            self._split.tell(problem)
        if samples:
            census.add(session, epoch, samples, report.sight)
        for sample, checksum, size in report.sight.checksums:
            if census.follows(sample, checksum, size):
                delivery.add_checksum(sample, checksum)
        self._judge_workers(session, of_pass, report, delivery, step)
        for worker, use in ((report.worker, report.memory), (TRAINING_PROCESS, self._memory.look())):
            if use:
                session.add_memory(use.time, epoch, worker, use.pid, use.own, use.share)
        for name, (calls, time) in report.members.items():
            totals = of_pass.members.setdefault(name, [0, 0])
            totals[0] += calls
            totals[1] += time
        if report.start >= of_pass.members_due:
            of_pass.members_due = report.start + TRANSFORMS_INTERVAL_NS
            self._record_members(of_pass)
        self._split.note_step()
        of_pass.counted += 1
        if of_pass.is_whole is not None and of_pass.counted == of_pass.batches:
            self._judge_pass(of_pass)

    def _record_members(self, of_pass: WatchedPass) -> None:
        if (session := self.recording.session) and of_pass.epoch is not None:
            for name, (calls, time) in of_pass.members.items():
                session.set_transform(
                    of_pass.epoch, self._positions.setdefault(name, len(self._positions)), name, calls, time
                )

    def _judge_workers(
        self,
        session: _native.Session,
        of_pass: WatchedPass,
        report: Report,
        delivery: _native.Delivery,
        step: int,
    ) -> None:
        assert self.info and of_pass.epoch is not None
        judge, sight = of_pass.judge, report.sight
        if not self.info.watched.num_workers:
            return
        known = judge.duplicates()
        if pairs := judge.add(report.worker, sight, self._prints_in(sight)):
            session.add_checks(workers=pairs)
        delivery.add_duplicates(max(judge.duplicates() - known, 0))
        if not (sight.states or judge.duplicates() > known):
            return
        is_validation = self.recording.loop.role == "validation"
        if self._earlier_judge and self._earlier_judge is not judge and not is_validation:
            self._split.tell(judge.same_draws_as(self._earlier_judge))
        # Each worker has had its say once the last one has. A transform may have many generators.
        for finding in judge.findings() if judge.workers() == self.info.workers else ():
            if (
                cause := (finding.context, ".".join(finding.field.split(".")[:2]))
            ) not in self._reported and not (is_validation and finding.context == "random"):
                self._reported.add(cause)
                violation = _native.Violation(
                    "workers", finding.context, step, of_pass.epoch, finding.message, finding.field
                )
                session.add_violation(violation)
                session.flush()
                warn(violation.sentence())

    def _prints_in(self, sight: Sight) -> list[int]:
        assert self.info
        if self.info.watched.has_indices or self.info.draws_freely:
            return []
        return [*map(hash_of, sight.keys)] if sight.keys and all(sight.keys) else sight.contents

    def _note_end(self, ended: WatchedPass, is_whole: bool) -> None:
        """Its last batches may be still to be taken."""
        ended.is_whole = is_whole
        self.has_told_pass |= is_whole
        if ended.counted == ended.batches or not is_whole:
            self._judge_pass(ended)

    def _judge_pass(self, ended: WatchedPass) -> None:
        self._record_members(ended)
        is_whole = ended.is_whole
        for problem in self._ledger.problems(is_last=False) if self._ledger else ():
            self._split.tell(problem)
        if is_whole and self.info and not self.info.watched.has_indices and not self._may_shard_at_start:
            self._split.tell(ended.judge.lack_of_sharding())
        if is_whole and self.info and self.info.watched.has_indices and not self.recording.steps_per_epoch:
            self.recording.steps_per_epoch = ended.batches
        if is_whole or ended.batches >= FEWEST_TELLING_BATCHES:
            self._judged_passes += self._earlier_judge is not ended.judge
            self._earlier_judge = ended.judge
            self._split.tell(self._split.census.twins())

    def _finish(self) -> None:
        if self.current:
            self._note_end(self.current, is_whole=False)
        for problem in self._ledger.problems(is_last=True) if self._ledger else ():
            self._split.tell(problem)
        self._split.finish()
