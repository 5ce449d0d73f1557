"""The finite guard of a script's loss and gradients, which finds the batch and the sample to blame."""

import itertools
import math
from collections.abc import Callable

from .. import _native
from .._arrays import array_of
from .._errors import warn
from .held import Culprit, HeldBatch, HeldBatches
from .places import ranks
from .problem import Problem

MOST_STORED = 4
MOST_CULPRITS = 16
MOST_PROBLEMS = 5


def _steps_of(batches: list[HeldBatch]) -> str:
    return f"{batches[0].step} {'and' if len(batches) == 2 else 'to'} {batches[-1].step}"


class FiniteGuard:
    """Each judgement is given the step's own batch, and `suspects`: all that may be behind the value."""

    def __init__(self, session: _native.Session, held: HeldBatches) -> None:
        self._session = session
        self._held = held
        self._is_bad = dict.fromkeys(("loss", "gradients"), False)
        self._last_sound = dict.fromkeys(self._is_bad, -1)
        self._harmless: dict[str, set[str]] = {context: set() for context in self._is_bad}
        self._stored: set[int] = set()
        self._blamed: set[int] = set()
        self._problems = 0
        self._has_read_all = True  # of the batches that did no harm

    def judge_loss(self, own: HeldBatch | None, suspects: list[HeldBatch], step: int, loss: float) -> None:
        if math.isfinite(loss):
            self._note_harmless("loss", suspects)
        # Gradients that were not finite have spoilt the weights, whatever this batch holds.
        if self._turns_bad("loss", step, not math.isfinite(loss)) and not self._is_bad["gradients"]:
            spelled = "NaN" if math.isnan(loss) else "Inf" if loss > 0 else "-Inf"
            if own:
                self._blame("loss", own, suspects, f"The loss of step {step} is {spelled}")
            else:
                title = f"The loss is {spelled} after step {step}, for a batch that was not seen"
                self._report(
                    [_native.Violation("finite", "loss", max(step, 0), 0, title)],
                    Problem("non_finite", title),
                )

    def judge_gradients(
        self, own: HeldBatch, suspects: list[HeldBatch], bad_names: Callable[[], list[str]] | None
    ) -> None:
        if bad_names is None:
            self._note_harmless("gradients", suspects)
        follows_a_loss = self._is_bad["loss"] or any(each.step in self._blamed for each in suspects)
        if self._turns_bad("gradients", own.step, bad_names is not None) and bad_names and not follows_a_loss:
            bad = bad_names()
            message = f"The gradient of {bad[0]} is not finite at step {own.step}"
            if len(bad) > 1:
                message += f", the first of {len(bad)} such parameters"
                message += f"; the last, which the backward pass reaches first, is {bad[-1]}"
            self._blame("gradients", own, suspects, message, bad[0])

    def judge_untrained(self, own: HeldBatch) -> None:
        """A script that checks its loss itself skips the backward pass, and so its NaN is never seen."""
        is_on_host = all(tensor.is_cpu for tensor in own.fields.values())
        if (
            is_on_host
            and own.step not in self._blamed
            and self._culprits(own, self._usual_fields("loss", [own]))
        ):
            self._blame("loss", own, [own], f"The script took no backward pass in step {own.step}")

    def _turns_bad(self, context: str, step: int, is_bad: bool) -> bool:
        """A spoilt model stays spoilt, so only the step that spoils it is reported."""
        was_bad, self._is_bad[context] = self._is_bad[context], is_bad
        if not is_bad:
            self._last_sound[context] = step
        return is_bad and not was_bad

    def _note_harmless(self, context: str, suspects: list[HeldBatch]) -> None:
        """A label that is missing now and then may be so in none of the batches that are still held."""
        if len(suspects) == 1 and suspects[0].step not in self._blamed:
            self._harmless[context] |= suspects[0].non_finite
            self._has_read_all &= suspects[0].was_read_whole

    def _usual_fields(self, context: str, suspects: list[HeldBatch]) -> set[str]:
        """Those whose NaN or Inf has done no harm before, such as a mask's."""
        sound = (
            held for held in self._held if held.step <= self._last_sound[context] and held not in suspects
        )
        return self._harmless[context] | {
            culprit.field for held in sound if held.step not in self._blamed for culprit in held.culprits()
        }

    def _culprits(self, batch: HeldBatch, usual: set[str]) -> list[Culprit]:
        unusual = (culprit for culprit in batch.culprits() if culprit.field not in usual)
        return list(itertools.islice(unusual, MOST_CULPRITS))

    def _blame(
        self, context: str, own: HeldBatch, suspects: list[HeldBatch], message: str, field: str = ""
    ) -> None:
        since_sound = [
            held
            for held in self._held
            if self._last_sound[context] < held.step < own.step and not held.was_skipped
        ]
        usual = self._usual_fields(context, suspects)
        problem = Problem("non_finite", message, step=own.step)
        for batch in sorted({*since_sound, *suspects}, key=lambda each: each.step):
            if batch.step not in self._blamed and (culprits := self._culprits(batch, usual)):
                self._blame_samples(batch, culprits, problem)
                return

        self._blamed.add(own.step)
        is_shared = context == "gradients" and ranks()[1] > 1
        if len(suspects) > 1:
            problem.detail = (
                f"The cause is in one of the batches of steps {_steps_of(suspects)}; which, cannot be told."
            )
        elif own.has_company:
            problem.detail = "Another loader fed this step too, and its session may name the cause."
        elif is_shared:
            problem.detail = "Ranks share their gradients, so another rank's batch may be the cause."
        else:
            problem.detail = "Which of its samples is the cause, if any, cannot be told."
        if not (is_shared or own.has_company):
            problem.samples = [(key[0], each.origin_of(key[0])) for each in suspects for key in each.picks()]
        if len(suspects) > 1 or is_shared or own.has_company:
            message += ". " + problem.detail.removesuffix(".")
        message += self._store(own)
        for other in suspects:
            self._store(other)
        self._report([_native.Violation("finite", context, own.step, own.epoch, message, field)], problem)

    def _blame_samples(self, batch: HeldBatch, culprits: list[Culprit], problem: Problem) -> None:
        self._blamed.add(batch.step)
        effect = _native.Violation(
            "finite", "batch", batch.step, batch.epoch, problem.title + self._store(batch)
        )
        keys = batch.picks()
        violations = [
            effect.of_sample(
                keys[place],
                batch.origin_of(keys[place][0]),
                field,
                None if values is None else array_of(values.unsqueeze(0)),
            )
            for place, field, values in culprits
        ]
        problem.step = batch.step
        problem.detail = f"The batch of step {batch.step} has {violations[0].message.partition('. ')[0]}."
        if not self._has_read_all:
            problem.detail += (
                " If the script masks such values, they need not be the cause; not all earlier batches were "
                "searched for them."
            )
        problem.advice = "Repair or remove the sample, or the transform that makes that value."
        samples = dict.fromkeys(keys[culprit.place][0] for culprit in culprits)
        problem.samples = [(sample, batch.origin_of(sample)) for sample in samples]
        self._report(violations, problem)

    def _store(self, batch: HeldBatch) -> str:
        """Returns what the violation's message must add about that."""
        if batch.step in self._stored:
            return ""
        if not batch.fields:
            return ". Its batch was not kept: it has no tensors, or keep_bytes had no room for it"
        if len(self._stored) == MOST_STORED:
            return f". Its batch was not kept, since {MOST_STORED} have been"
        self._stored.add(batch.step)
        self._session.add_records(batch.records(), batch.step, batch.epoch)
        return (
            ". The script changed the batch in place, and it is kept as changed"
            if batch.was_changed()
            else ""
        )

    def _report(self, violations: list[_native.Violation], problem: Problem) -> None:
        for violation in violations:
            self._session.add_violation(violation)
        self._problems += 1
        if self._problems <= MOST_PROBLEMS:
            problem.is_fault = True
            self._session.add_problem(problem)
        if self._problems == 1:
            self._session.flush()
            warn(violations[0].sentence())

    def keep_unfinished(self, batch: HeldBatch) -> None:
        """Of a step that a failed card may not have finished. Only what is on the host can be saved."""
        if batch.step in self._stored:
            return
        fields = {}
        if len(self._stored) < MOST_STORED and batch.fields and not batch.was_changed():
            fields = {name: tensor for name, tensor in batch.fields.items() if tensor.is_cpu}
            self._stored.add(batch.step)
        keys = batch.picks()
        origins = [batch.origin_of(key[0]) for key in keys]
        self._session.keep_unfinished(
            batch.step, keys, origins, list(fields), [*map(array_of, fields.values())]
        )
