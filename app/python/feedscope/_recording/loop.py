"""Follows a script's loop around one loader, and tells which batch the model is on.

A batch is pending from its delivery until the model takes it, and is then the current step.
"""

import collections
import threading
from collections.abc import Callable

import torch

from .. import _native
from .clock import Mark, Reading
from .gradients import Norms
from .held import HeldBatch, HeldBatches
from .pairing import by_memory, by_values
from .steps import Logged, Pass, Step, StepQueue, Stretch
from .timekeeper import OtherPass, Timekeeper

# Beyond this, batches that the model has not taken are being skipped, or there is no model.
MOST_PENDING = 64
MOST_KEPT_BY_A_PLAIN_LOOP = 16
LONGEST_WITHOUT_MODEL_NS = 500_000_000
DEEPEST_LIKELY_PREFETCH = 4

Inputs = Callable[[], list[torch.Tensor]]


class Loop:
    def __init__(self, held: HeldBatches, may_drop: bool) -> None:
        """`may_drop`: whether a batch that is fetched and never used can be left out of the session."""
        self.queue: StepQueue | None = None
        self.steps = 0
        self.epoch = -1
        self.role = ""  # as in RunInfo
        self.limit: int | None = None  # the script is ended after so many steps of training
        self.is_main = False  # it counts as training even if no backward pass is seen
        self.is_threaded = False  # a thread of the script's fetches the batches

        # Begins the session again, from this time.
        self.start_over: Callable[[int], None] | None = None

        self._held = held
        self._may_drop = may_drop
        self._pending: collections.deque[Step] = collections.deque()
        self._recent: collections.deque[HeldBatch] = collections.deque(maxlen=MOST_PENDING)
        self._current: Step | None = None
        self._ahead: int | None = None  # as batches_ahead() last said
        self._reads_ahead = self._is_plain_loop = False
        self._doubt = 0  # how many of the latest batches the model may be on
        self._has_model = self._lacks_model = self._sees_forwards = self._has_logged = False
        self._may_advance = self._has_moved_on = self._is_in_optimizer = False

        self.time = Timekeeper()
        self._asked: Mark | None = None  # while a batch is awaited
        self._lead = 0
        self._thread = threading.get_ident()

    @property
    def is_in_step(self) -> bool:
        return self.time.owner is not None

    def begun(self) -> int:
        return (self._asked or Mark()).host - self._lead

    def next_step(self) -> int:
        return self.steps + len(self._pending)

    def _is_past_limit(self, more: int) -> bool:
        trains = self.role == "training" or (self.is_main and not self.role)
        return self.limit is not None and trains and self.steps + more >= self.limit

    def _awaits_backward(self) -> bool:
        return self._current is not None and self._current.awaits_backward()

    # The loader's events.

    def begin_pass(self, lead: int) -> None:
        """`lead` is the time that iter() took."""
        begun = Mark()
        self._lead = min(lead, begun.host - self.time.since.host)
        begun.host -= self._lead
        if self.is_threaded:
            return
        self._come_back(begun)
        is_amid_prefetch = self._reads_ahead and self._pending and not self._pending[-1].of_pass.is_left
        if is_amid_prefetch:
            self.time.cut(begun, None)
            return
        self._wind_up(begun, keeps_peek=True)
        self._end_gap(begun.host)
        self._thread, self._doubt = threading.get_ident(), 0
        if self.queue:
            self.queue.session.restart_meter()

    def ask(self, ahead: int | None) -> None:
        asked = Mark()
        # A plain loop may keep its batches for later too, which the model's first input shows.
        self._is_plain_loop = ahead == 0
        if ahead == 0 and (self._reads_ahead or not (self._has_model or self._lacks_model)):
            ahead = None
        if not self.is_threaded:
            self._come_back(asked)
        self._asked, self._ahead = asked, ahead
        if self.is_threaded:
            return
        self.time.cut(asked, None)
        current = self._current
        if current and (ahead == 0 or not (self._reads_ahead or current.awaits_backward())):
            self._close_current()
        fetched = sum(not step.of_pass.is_left for step in self._pending) if self._pending else 0
        if ahead is None and not self._has_model:
            most = MOST_KEPT_BY_A_PLAIN_LOOP if self._is_plain_loop else MOST_PENDING
            self._lacks_model |= fetched >= most or (
                fetched > 0 and self.time.unclaimed > LONGEST_WITHOUT_MODEL_NS
            )
        most = ahead if ahead is not None else 0 if self._lacks_model else MOST_PENDING
        if fetched > most:
            self._pass_over(len(self._pending) - most)
            fetched = most
        unsure = 0 if self._has_model or ahead else fetched
        if self._is_past_limit(unsure) and not self._awaits_backward():
            self._asked = None
            raise SystemExit(0)

    def deliver(
        self,
        delivery: _native.Delivery,
        batch: HeldBatch,
        of_pass: Pass,
        delivered: Mark,
        on_count: Callable[[int, int], None] | None = None,
    ) -> None:
        """Our own work since `delivered` counts in the step, not in the wait."""
        assert self.queue and self._asked
        without_grad = not torch.is_grad_enabled()
        step = Step(
            delivery,
            batch,
            of_pass,
            self._lead,
            self._asked,
            delivered,
            threading.get_ident(),
            without_grad,
            on_count,
        )
        step.is_early = bool(self._current or self._pending)
        batch.step, batch.epoch = self.next_step(), max(self.epoch, 0)
        if batch.step == 0:
            self.queue.session.note_first_batch()
        self._asked, self._lead = None, 0
        self._pending.append(step)
        self._recent.append(batch)
        self._may_advance, self._has_moved_on = True, False
        if without_grad and not self.role:
            self.role = "validation"
        if not self.is_threaded:
            self.time.cut(delivered, step)
            self.time.last_fetch = delivered.host
            self._is_in_optimizer = False
        elif len(self._pending) > 4 * MOST_PENDING:
            self._pass_over(1)
        self.queue.settle()
        self._held.add(batch)

    def end_pass(self, of_pass: Pass, is_whole: bool) -> None:
        end, self._asked = self._asked or Mark(), None
        of_pass.is_left = not is_whole
        if self.is_threaded or (self.time.owner and self.time.owner.of_pass is not of_pass):
            return
        if is_whole:
            self.time.cut(end, None)
            is_elsewhere = threading.current_thread() is not threading.main_thread()
            if self._pending and not (
                self._reads_ahead or self._ahead or is_elsewhere or self._awaits_backward()
            ):
                self._pass_over(len(self._pending))
        elif self._current or self._is_plain_loop or self._lacks_model:
            self._end_current(end)
            if not self._has_model and (
                of_pass.epoch is not None or len(self._pending) > DEEPEST_LIKELY_PREFETCH
            ):
                self._pass_over(len(self._pending))

    def finish(self) -> None:
        now = self._asked or Mark()
        self._come_back(now)
        self._wind_up(now, keeps_peek=False)
        self._end_gap(None)

    def give_up(self) -> None:
        """Once the card has failed."""
        self.time.cut(Mark(), None)
        self._pass_over(len(self._pending))

    # The model's events.

    def is_ready_to_train(self) -> bool:
        if self._pending and not self._pending[-1].is_stale:
            return True
        return self._current is not None and not self._has_moved_on

    def forward(self, mark: Mark, inputs: Inputs, is_in_training_mode: bool, is_new_model: bool) -> None:
        if not (is_in_training_mode or self.role):
            self.role = "validation"
        if self._pending and self._pending[-1].of_pass.epoch is None and self.steps > 0 and self.queue:
            if self.role != "training" and is_in_training_mode and self.start_over and not self._has_logged:
                self._forget_earlier_passes(self.start_over)
            elif self.role == "training" and is_new_model:
                self.queue.note_new_model(self.steps)
        self._sees_forwards = self._may_advance = True
        current = self._current
        if (
            self._pending
            and current
            and current.awaits_backward()
            and any(each.grad_fn is not None for each in inputs())
        ):
            return
        if self._pending and (
            current is None or current.has_forward or current.backwards or self._reads_ahead
        ):
            self._take(mark, inputs)
        self._enter(mark, "forward").has_forward = True

    def evaluate(self, mark: Mark, inputs: Inputs) -> None:
        """A forward pass without gradients: validation's, or a teacher's within a training step."""
        self._may_advance = True
        if self._pending and self.role != "training":
            self._take(mark, inputs)
            self._enter(mark, "forward").is_evaluated = True
            self.role = "validation"
        elif self._current is None and self.time.owner and not self._reads_ahead:
            # It is a step only if a backward pass follows.
            self.time.owner.is_evaluated = True
            self.time.cut(mark, self.time.owner, "forward")

    def _forget_earlier_passes(self, start_over: Callable[[int], None]) -> None:
        """They trained nothing, as when a script first takes its data's mean."""
        self._close_current()
        self._drop(lambda step: step.of_pass is not self._pending[-1].of_pass)
        self.steps, self.epoch, self.role = 0, -1, ""
        self._held.keep_only([step.batch for step in self._pending])
        for place, step in enumerate(self._pending):
            step.batch.step = place
        start_over(self._pending[0].asked.host - self._pending[0].lead)

    def begin_backward(self, mark: Mark, loss: float | Reading | None) -> None:
        current = self._current
        may_advance = self._may_advance or not self._sees_forwards
        if self._pending and (current is None or (current.backwards and may_advance)):
            self._take(mark, list)
        step = self._enter(mark, "backward")
        step.backwards += 1
        step.logged.found_losses += [] if loss is None else [loss]
        self.role, self._may_advance, self._held.are_needed = "training", False, True

    def end_backward(self, mark: Mark) -> None:
        self._leave(mark, "optimizer" if self._is_in_optimizer else "")

    def begin_optimizer(self, mark: Mark) -> None:
        """With a closure, the forward and backward passes are still to come."""
        self._is_in_optimizer = True
        if self._current and self._current.backwards and self.time.phase != "backward":
            self.time.cut(mark, self._current, "optimizer")

    def end_optimizer(self, mark: Mark, norms: Norms | None) -> None:
        self._is_in_optimizer = False
        if norms and (step := self._step_to_log()):
            step.logged.norms.append(norms)
        self._leave(mark, "")

    def log(self, values: list[tuple[str, float | Reading]]) -> None:
        self._held.are_needed |= any(name == "loss" for name, _ in values)
        self._has_logged |= self.role != "validation"
        owner = self.time.owner
        if step := owner if owner and owner.is_evaluated else self._step_to_log():
            step.logged.values += values
        else:
            self.log_apart(Logged(values))

    def log_apart(self, logged: Logged) -> None:
        if self.queue and self.steps > 0:
            logged.after_step = self.steps - 1
            self.queue.add(logged)
            self.queue.settle()

    def _step_to_log(self) -> Step | None:
        if self._current is None and self.time.owner:
            self._begin(0 if self._reads_ahead or self._ahead else len(self._pending) - 1, Mark())
        return self._current

    def _enter(self, mark: Mark, phase: str) -> Step:
        assert self._current
        self._come_back(mark)
        self.time.cut(mark, self._current, phase)
        return self._current

    def _leave(self, mark: Mark, next_phase: str) -> None:
        if self._current and self._current.backwards:
            self.time.cut(mark, self._current, next_phase)
            self._current.model_end = mark

    def _take(self, mark: Mark, inputs: Inputs) -> None:
        self._has_model, self._lacks_model = True, False
        self._come_back(mark)
        self._drop(lambda step: step.of_pass.is_left and step.of_pass is not self._pending[-1].of_pass)
        pending, current = self._pending, self._current
        self.is_threaded |= pending[0].thread != threading.get_ident()
        is_plain = len(pending) == 1 and not self._doubt and not self._awaits_backward()
        place = 0 if is_plain else None
        if place is None:
            tensors = inputs()
            fields = [step.batch.fields for step in pending] + ([current.batch.fields] if current else [])
            place = by_memory(tensors, fields)
            if place is None and not self._ahead:
                place = by_values(tensors, fields)
            if place == len(pending):
                return
        is_sure = place is not None or bool(self._ahead) or (len(pending) == 1 and not self._doubt)
        if place is None:
            is_in_order = (
                self._ahead
                or self._reads_ahead
                or self.is_threaded
                or (len(pending) <= DEEPEST_LIKELY_PREFETCH and not self._is_plain_loop)
            )
            place = 0 if is_in_order else len(pending) - 1
        if not is_sure:
            self._doubt = max(self._doubt, len(pending))
        self._reads_ahead |= place < len(pending) - 1 or self.is_threaded
        step = self._begin(place, mark)
        step.suspects = [] if is_sure else list(self._recent)[-self._doubt :]

    def _begin(self, place: int, mark: Mark) -> Step:
        if self._is_past_limit(place):
            raise SystemExit(0)
        step = self._pending[place]
        if self.is_threaded and self._current:
            # The loop can have waited only from the end of its last step until the batch was there.
            step.asked, step.lead = min(self.time.since, step.delivered, key=lambda each: each.host), 0
            self.time.since = max(self.time.since, step.delivered, key=lambda each: each.host)
        self.time.cut(mark, step)
        self._pass_over(place)
        self._current, self.time.unclaimed = self._count(self._pending.popleft()), 0
        return step

    # From batches to steps.

    def _count(self, step: Step) -> Step:
        if self.queue:
            self.time.end_aside(self.queue.session, self.steps - 1)
        if step.of_pass.epoch is None:
            step.of_pass.epoch = self.epoch + 1
        self.epoch = step.batch.epoch = step.of_pass.epoch
        step.batch.step = self.steps
        self.steps += 1
        if step.on_count:
            step.on_count(step.batch.step, step.batch.epoch)
            step.on_count = None
        return step

    def _close_current(self) -> None:
        step, self._current = self._current, None
        if step and self.queue:
            self.queue.add(step)
            self.queue.settle()

    def _pass_over(self, count: int) -> None:
        """The oldest pending batches become steps in which no model was seen, unless they are plainly no part
        of training."""
        self._close_current()
        for _ in range(count):
            step = self._pending[0]
            if (
                self._may_drop
                and self.role == "training"
                and (step.is_evaluated or step.of_pass.epoch is None)
            ):
                self._drop(lambda each: each is self._pending[0])
                self.time.set_aside(step)
                self.log_apart(step.logged)
            else:
                self._current = self._count(self._pending.popleft())
                self._close_current()

    def _drop(self, is_unused: Callable[[Step], bool]) -> None:
        unused = [step for step in self._pending if is_unused(step)]
        if unused and not self._may_drop:
            self._pass_over(len(unused))
            return
        for step in unused:
            self._pending.remove(step)
            self._held.drop(step.batch)
        for place, step in enumerate(self._pending if unused else ()):
            step.batch.step = self.steps + place

    def _end_current(self, mark: Mark) -> None:
        self.time.cut(mark, None)
        if self._current:
            self.time.end_with_model(self._current)
        self._close_current()

    def _wind_up(self, mark: Mark, keeps_peek: bool) -> None:
        """Before any model is seen, the next pass tells whether a batch that was left was only a peek."""
        self._end_current(mark)
        if self._has_model:
            self._drop(lambda step: (step.of_pass.is_left or not keeps_peek) and not step.is_evaluated)
        last = self._pending[-1].of_pass if self._pending else None
        is_peek = keeps_peek and last is not None and last.is_left
        self._pass_over(sum(not (is_peek and step.of_pass is last) for step in self._pending))

    # Pauses.

    def _end_gap(self, end: int | None) -> None:
        if self.queue:
            self.time.end_aside(self.queue.session, self.steps - 1)
        self.time.end_gap(self.queue.session if self.queue else None, self.steps - 1, end)

    def _is_in_wait(self) -> bool:
        return not self.is_threaded and (self._asked is not None or threading.get_ident() != self._thread)

    def add_pause(self, pause: Stretch | None) -> None:
        """It counts if the loop's own thread spent it between two fetches."""
        if pause and self.queue and not self._is_in_wait():
            self.time.add_pause(pause)
            self.queue.session.restart_meter()

    def _come_back(self, mark: Mark) -> None:
        self.add_pause(self.time.come_back(mark))

    def other_asks(self, other: OtherPass, mark: Mark) -> None:
        if self._is_in_wait() or self.time.is_away_in(other):
            return
        if other.batches == 0 and other.begun.host > self.time.last_fetch:
            mark = other.begun
        self._come_back(mark)
        self.time.go_away(other, mark)
        self._has_moved_on = bool(self._current and self._current.backwards)
        if mark is other.begun and self.role != "training":
            for step in self._pending:
                step.is_stale |= step.of_pass.is_left
        # Lightning never asks a loader for the batch after its last.
        owner = self.time.owner
        if (
            owner
            and (owner.without_grad or owner.is_evaluated)
            and self.role == "validation"
            and not other.without_grad
        ):
            self.time.cut(mark, None)
            self._pass_over(len(self._pending))

    def other_ends(self, other: OtherPass, mark: Mark, is_whole: bool) -> None:
        if self.time.is_away_in(other) and (is_whole or other.batches > 1):
            self.add_pause(self.time.come_back(mark, is_whole))
