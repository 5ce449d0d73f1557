"""The steps of a script's loop, from their marks to their records."""

import collections
import dataclasses
import math
import statistics
from collections.abc import Callable
from typing import NamedTuple

from .. import _native
from .._card import is_capturing, known_failure
from .clock import Mark, Reading
from .finite import FiniteGuard
from .gradients import Norms
from .held import HeldBatch, HeldBatches
from .spikes import SpikeGuard

# A step that takes this long, and this many times the usual, was busy with something else.
LONG_STEP_NS = 250_000_000
LONG_STEP_FACTOR = 20
STEPS_BEFORE_LONG = 8
PHASES = ("forward", "backward", "optimizer")


class Stretch(NamedTuple):
    start: Mark
    end: Mark
    kind: str = ""

    def length(self) -> int:
        return self.end.since(self.start)


def with_stretch(stretches: list[Stretch], latest: Stretch) -> list[Stretch]:
    """One that lies within another, such as a checkpoint within a validation pass, counts once."""
    return [each for each in stretches if each.start.host < latest.start.host] + [latest]


def _value_of(given: float | Reading) -> float:
    return given.values()[0] if isinstance(given, Reading) else given


@dataclasses.dataclass
class Logged:
    """What the script gave during a step, or after it."""

    values: list[tuple[str, float | Reading]] = dataclasses.field(default_factory=list)
    found_losses: list[float | Reading] = dataclasses.field(
        default_factory=list
    )  # one for each backward pass
    norms: list[Norms] = dataclasses.field(default_factory=list)
    after_step: int = -1  # if it is of no step

    def is_done(self) -> bool:
        given = [
            *(value for _, value in self.values),
            *self.found_losses,
            *(each.reading for each in self.norms),
        ]
        return all(each.is_done() for each in given if isinstance(each, Reading))


@dataclasses.dataclass(eq=False)
class Pass:
    epoch: int | None = None  # a watched loader's gets its number with its first step
    is_left: bool = False  # before its end


@dataclasses.dataclass(eq=False)
class Step:
    """A batch, from its delivery on."""

    delivery: _native.Delivery
    batch: HeldBatch
    of_pass: Pass
    lead: int  # spent in iter(), before the first batch was asked for
    asked: Mark
    delivered: Mark
    thread: int
    without_grad: bool
    on_count: Callable[[int, int], None] | None  # called with its step and epoch, once it is sure to count

    logged: Logged = dataclasses.field(default_factory=Logged)
    stretches: list[Stretch] = dataclasses.field(default_factory=list)  # of the loop's time, by phase
    pauses: list[Stretch] = dataclasses.field(default_factory=list)
    syncs: list[Stretch] = dataclasses.field(default_factory=list)
    other_waits: list[Stretch] = dataclasses.field(default_factory=list)  # for other loaders' batches
    has_forward: bool = False  # with gradients
    is_evaluated: bool = False  # it has had one without
    backwards: int = 0
    model_end: Mark | None = None  # of its last backward pass or optimizer step
    is_early: bool = False  # fetched before the step before it had ended
    is_stale: bool = False  # a look at the data, since which another loader has begun
    suspects: list[HeldBatch] = dataclasses.field(default_factory=list)  # if its batch is in doubt

    def awaits_backward(self) -> bool:
        return self.has_forward and not self.backwards

    def end(self) -> Mark:
        return self.stretches[-1].end if self.stretches else self.delivered


class StepQueue:
    """Records each step once the device has finished it, so that a GPU is never drained to be measured."""

    def __init__(self, session: _native.Session, held: HeldBatches) -> None:
        self.session = session
        self._held = held
        self._guard = FiniteGuard(session, held)
        self._spikes = SpikeGuard(session, held)
        self._accumulation = 1  # the most batches for one optimizer step
        self._queued: collections.deque[Step | Logged] = collections.deque()
        self._recent: collections.deque[int] = collections.deque(maxlen=31)
        self._last_end = 0
        self._logs_loss = False
        self._trains = False
        # The batches since the last backward pass, with whether each had a forward pass; and since the last
        # optimizer step.
        self._untrained: collections.deque[tuple[HeldBatch, bool]] = collections.deque(maxlen=64)
        self._accumulated: collections.deque[HeldBatch] = collections.deque(maxlen=64)

    def add(self, entry: Step | Logged) -> None:
        self._queued.append(entry)

    def note_new_model(self, step: int) -> None:
        self.session.note_new_model(step)
        self._spikes.start_anew()

    def settle(self, waits: bool = False) -> None:
        while self._queued and not known_failure() and not is_capturing():
            entry = self._queued[0]
            if isinstance(entry, Logged):
                if not (waits or entry.is_done()):
                    return
                self._record_apart(entry)
            else:
                if not (waits or entry.end().is_done() and entry.logged.is_done()):
                    return
                entry.end().wait()
                self._record_step(entry, self._judge(entry))
            self._queued.popleft()

    def give_up(self) -> None:
        """Once the card has failed: records what is left by the host's clock, without what was on its way."""
        while self._queued:
            if isinstance(step := self._queued.popleft(), Step):
                self._guard.keep_unfinished(step.batch)
                step.delivery.forget_pixels()
                self._record_step(step, None)

    def _record_apart(self, logged: Logged) -> None:
        losses = [*map(_value_of, logged.found_losses)]
        for name, given in logged.values:
            value = _value_of(given)
            self.session.add_metric(
                logged.after_step, "loss between epochs" if name == "loss" else name, value
            )
            losses += [value] * (name == "loss")
        if losses:
            self._guard.judge_loss(None, [], logged.after_step, sum(losses))

    def _judge(self, step: Step) -> float | None:
        """Returns its loss: the last that was logged or the first that is not finite, or else the sum of
        those that were found."""
        own, logged, loss = step.batch, step.logged, None
        for name, given in logged.values:
            if name != "loss":
                self.session.add_metric(own.step, name, _value_of(given))
            elif loss is None or math.isfinite(loss):
                loss, self._logs_loss = _value_of(given), True
        found = sum(map(_value_of, logged.found_losses)) if logged.found_losses else None
        judged = found if loss is None or (found is not None and math.isfinite(loss)) else loss
        suspects = self._suspects_of(step)
        if judged is not None:
            self._guard.judge_loss(own, suspects, own.step, judged)
            if step.backwards:
                # An epoch's last accumulation may be short, and its losses divided by less.
                self._spikes.judge(
                    "loss", step.backwards, judged, suspects, 1 if loss is not None else self._accumulation
                )
        elif self._trains and step.awaits_backward():
            self._guard.judge_untrained(own)
        if self._judge_gradients(step, suspects) or judged is not None:
            self.session.add_checks(finite=1)
        return loss if self._logs_loss else found

    def _suspects_of(self, step: Step) -> list[HeldBatch]:
        """One backward pass may be of several batches' losses, and several of batches that were set aside."""
        suspects = step.suspects or [step.batch]
        if not step.backwards:
            self._untrained.append((step.batch, step.has_forward))
            return suspects
        self._trains = True
        earlier = [batch for batch, has_forward in self._untrained if has_forward or step.backwards > 1]
        for batch, _ in self._untrained:
            batch.was_skipped = batch not in earlier
        self._untrained.clear()
        return sorted({*earlier, *suspects}, key=lambda each: each.step) if earlier else suspects

    def _judge_gradients(self, step: Step, suspects: list[HeldBatch]) -> bool:
        if step.backwards or step.logged.norms:
            self._accumulated.extend(suspects)
        if not step.logged.norms:
            return False
        suspects = list(dict.fromkeys(self._accumulated))
        self._accumulated.clear()
        self._accumulation = max(self._accumulation, len(suspects))
        taken = [(norms, values) for norms in step.logged.norms if (values := norms.values())]
        if not taken:
            return False
        total = math.hypot(*(value for _, values in taken for value in values))
        self.session.add_metric(step.batch.step, "grad_norm", total)

        def bad_names() -> list[str]:
            pairs = (pair for norms, values in taken for pair in zip(norms.names(), values, strict=True))
            return [name for name, value in pairs if not math.isfinite(value)]

        self._guard.judge_gradients(step.batch, suspects, None if math.isfinite(total) else bad_names)
        self._spikes.judge(
            "gradient norm",
            (step.backwards, sum(len(values) for _, values in taken)),
            total,
            suspects,
            math.sqrt(self._accumulation / max(len(suspects), 1)),
        )
        return True

    def _record_step(self, step: Step, loss: float | None) -> None:
        number = step.batch.step
        # While the device is still busy with earlier steps, the host's waiting costs nothing.
        idle = step.delivered.since(step.asked)
        wait = step.lead + min(step.delivered.host - step.asked.host, idle)
        phases = dict.fromkeys(("", *PHASES), 0)
        for stretch in step.stretches:
            phases[stretch.kind if step.backwards else ""] += stretch.length()
        compute = sum(phases.values())
        if other := min(
            sum(min(each.length(), each.end.host - each.start.host) for each in step.other_waits), compute
        ):
            step.delivery.add_outside_wait(other)
            wait, idle, compute = wait + other, idle + other, compute - other
        paused = 0
        for pause in step.pauses:
            self.session.add_pause(number, pause.start.host, pause.length(), pause.kind)
            paused += pause.length()
        sync = min(sum(each.length() for each in step.syncs), compute)
        if excess := self._excess_of(compute - sync):
            self.session.add_pause(
                number, max(step.end().host - excess, step.delivered.host), excess, "long step"
            )
            compute -= excess
            phases = dict.fromkeys(phases, 0)
        # Batches that were fetched ahead are laid end to end, each wait before its own step.
        start = max(step.asked.host - step.lead, self._last_end if step.is_early else 0)
        wall = step.lead + idle + compute
        self._last_end = start + wall + paused + excess
        self.session.add_step(
            step.delivery,
            step=number,
            epoch=step.batch.epoch,
            asked=start,
            wait=wait,
            compute=compute,
            wall=wall,
            sync=sync,
            loss=loss,
            forward=phases["forward"],
            backward=phases["backward"],
            optimizer=phases["optimizer"],
        )
        self._held.settle(number)

    def _excess_of(self, compute: int) -> int:
        usual = compute
        if compute >= LONG_STEP_NS and len(self._recent) >= STEPS_BEFORE_LONG:
            usual = statistics.median_low(self._recent)
        self._recent.append(compute)
        return compute - usual if compute > LONG_STEP_FACTOR * usual else 0
