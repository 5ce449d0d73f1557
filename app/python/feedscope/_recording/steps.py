"""The steps of a script's loop, from their marks to their records."""

import collections
import dataclasses
import math
import statistics
from typing import NamedTuple

from .. import _native
from .._card import is_capturing, known_failure
from .clock import Mark, Reading
from .gradients import Norms
from .keeper import BatchKeeper, HeldBatch

# A step that takes this long, and this many times the usual, was busy with something else.
LONG_STEP_NS = 250_000_000
LONG_STEP_FACTOR = 20
STEPS_BEFORE_LONG = 8


class Stretch(NamedTuple):
    start: Mark
    end: Mark
    kind: str = ""

    def length(self) -> int:
        return self.end.since(self.start)


def with_stretch(stretches: list[Stretch], latest: Stretch) -> list[Stretch]:
    """One that lies within another, such as a checkpoint within a validation pass, counts once."""
    return [each for each in stretches if each.start.host < latest.start.host] + [latest]


@dataclasses.dataclass
class Logged:
    """What the script gave during a step, or after it."""

    step: int
    epoch: int
    values: list[tuple[str, float | Reading]] = dataclasses.field(default_factory=list)
    norms: list[Norms] = dataclasses.field(default_factory=list)

    def is_done(self) -> bool:
        readings = [value for _, value in self.values if isinstance(value, Reading)]
        return all(reading.is_done() for reading in readings + [norms.reading for norms in self.norms])


@dataclasses.dataclass
class Step:
    logged: Logged
    delivery: _native.Delivery
    samples: HeldBatch  # without its fields
    lead: int  # spent in iter(), before the first batch was asked for
    asked: Mark
    started: Mark
    ended: Mark
    pauses: list[Stretch] = dataclasses.field(default_factory=list)
    syncs: list[Stretch] = dataclasses.field(default_factory=list)


class StepQueue:
    """Records each step once the device has finished it, so that a GPU is never drained to be measured."""

    def __init__(self, session: _native.Session, keeper: BatchKeeper) -> None:
        self._session = session
        self._keeper = keeper
        self._queued: collections.deque[Step | Logged] = collections.deque()
        self._recent: collections.deque[int] = collections.deque(maxlen=31)

    def add(self, entry: Step | Logged) -> None:
        self._queued.append(entry)

    def settle(self, waits: bool = False) -> None:
        while self._queued and not known_failure() and not is_capturing():
            entry = self._queued[0]
            if isinstance(entry, Logged):
                if not (waits or entry.is_done()):
                    return
                self._record_logged(entry, is_of_step=False)
            else:
                if not (waits or entry.ended.is_done() and entry.logged.is_done()):
                    return
                entry.ended.wait()
                self._record_step(entry)
            self._queued.popleft()

    def give_up(self) -> None:
        """Once the card has failed: records what is left by the host's clock, without what was on its way."""
        while self._queued:
            if isinstance(step := self._queued.popleft(), Step):
                self._keeper.keep_unfinished(self._session, step.samples)
                step.delivery.forget_pixels()
                step.logged = Logged(step.logged.step, step.logged.epoch)
                self._record_step(step)

    def _record_logged(self, logged: Logged, is_of_step: bool) -> float | None:
        """Returns the step's loss: the last one given, or the first that is not finite."""
        loss = None
        for name, given in logged.values:
            value = given.values()[0] if isinstance(given, Reading) else given
            if name == "loss" and (loss is None or math.isfinite(loss)):
                loss = value
            if name != "loss" or not is_of_step:
                self._session.add_metric(
                    logged.step, "loss between epochs" if name == "loss" else name, value
                )
        if loss is not None:
            self._keeper.judge_loss(self._session, logged.step, logged.epoch, loss)
        norms = {name: norm for each in logged.norms for name, norm in (each.by_name() or {}).items()}
        if norms:
            self._session.add_metric(logged.step, "grad_norm", math.hypot(*norms.values()))
            self._keeper.judge_gradients(self._session, logged.step, logged.epoch, norms)
        if loss is not None or norms:
            self._session.add_checks(finite=1)
        return loss

    def _record_step(self, step: Step) -> None:
        number = step.logged.step
        # While the device is still busy with earlier steps, the host's waiting costs nothing.
        idle = step.started.since(step.asked)
        wait = step.lead + min(step.started.host - step.asked.host, idle)
        compute = step.ended.since(step.started)
        for pause in step.pauses:
            self._session.add_pause(number, pause.start.host, pause.length(), pause.kind)
            compute = max(compute - pause.length(), 0)
        sync = min(sum(each.length() for each in step.syncs), compute)
        if excess := self._excess_of(compute - sync):
            self._session.add_pause(
                number, max(step.ended.host - excess, step.started.host), excess, "long step"
            )
            compute -= excess
        self._session.add_step(
            step.delivery,
            step=number,
            epoch=step.logged.epoch,
            asked=step.asked.host - step.lead,
            wait=wait,
            compute=compute,
            wall=step.lead + idle + compute,
            sync=sync,
            loss=self._record_logged(step.logged, is_of_step=True),
        )
        self._keeper.settle(number)

    def _excess_of(self, compute: int) -> int:
        usual = compute
        if compute >= LONG_STEP_NS and len(self._recent) >= STEPS_BEFORE_LONG:
            usual = statistics.median_low(self._recent)
        self._recent.append(compute)
        return compute - usual if compute > LONG_STEP_FACTOR * usual else 0
