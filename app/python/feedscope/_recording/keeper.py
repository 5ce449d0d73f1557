"""The finite guard of a script's loss and gradients, and the last few batches, kept for it to blame."""

import collections
import dataclasses
import math
from collections.abc import Callable

import torch

from .. import _native
from .._arrays import array_of
from .._errors import warn
from .._fields import Fields
from .._hooks import switch_off
from .._memory import shared_memory_total

DEFAULT_KEEP_BYTES = 512 * 2**20
# A loss that is logged now and then comes after the batch that spoilt it.
SETTLED_BATCHES = 4
MOST_STORED = 4
# Each keeps a file descriptor open, of which a process often has 1,024.
MOST_SHARED_TENSORS = 128

Key = tuple[int, int, int, int]


@dataclasses.dataclass
class HeldBatch:
    step: int
    epoch: int
    fields: Fields
    keys: Callable[[], list[Key]]
    origin_of: Callable[[int], str]
    versions: list[int] = dataclasses.field(default_factory=list)
    size: int = 0
    shared: int = 0  # of its tensors, those that are in shared memory

    def read_versions(self) -> list[int]:
        try:
            return [0 if tensor.is_inference() else tensor._version for tensor in self.fields.values()]
        except AttributeError as error:
            switch_off("A kept batch may have been changed in place without a word", error)
            return []

    def was_changed(self) -> bool:
        return self.versions != self.read_versions()

    def is_finite(self) -> bool:
        floats = (
            tensor
            for tensor in self.fields.values()
            if tensor.is_floating_point() and tensor.element_size() > 1
        )
        return all(bool(torch.isfinite(tensor).all()) for tensor in floats)


class BatchKeeper:
    """Holds batches by reference, which costs no time, until it sees the script change one in place."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        # What is held in shared memory is taken from the workers.
        self._shared_budget = min(budget, shared_memory_total() // 8)
        self._held: collections.deque[HeldBatch] = collections.deque()
        self._bytes = 0
        self._copies = False
        self._is_bad = {"loss": False, "gradients": False}
        self._stored: set[int] = set()
        self._last_sound = {"loss": -1, "gradients": -1}
        self._has_warned = False
        self.is_needed = False

    def hold(self, batch: HeldBatch) -> None:
        batch.size = sum(tensor.nbytes for tensor in batch.fields.values())
        if batch.size > self._budget or not batch.fields:
            return
        if self._held and self.is_needed and self._held[-1].was_changed():
            self._copies = True
        batch.shared = sum(tensor.is_cpu and tensor.is_shared() for tensor in batch.fields.values())
        if self._copies or self._crowds_workers(batch):
            batch.fields = {name: tensor.detach().clone() for name, tensor in batch.fields.items()}
            batch.shared = 0
        batch.versions = batch.read_versions()
        self._held.append(batch)
        self._bytes += batch.size
        while self._bytes > self._budget:
            self._drop_oldest()

    def _crowds_workers(self, batch: HeldBatch) -> bool:
        shared = [held for held in self._held if held.shared]
        return batch.shared > 0 and (
            sum(held.shared for held in shared) > MOST_SHARED_TENSORS
            or sum(held.size for held in shared) > self._shared_budget
        )

    def settle(self, step: int) -> None:
        """This step has been judged."""
        while self._held and self._held[0].step <= step:
            oldest = self._held[0]
            if (
                self.is_needed
                and oldest.step > step - SETTLED_BATCHES
                and not (oldest.shared and self._bytes > self._shared_budget)
            ):
                return
            self._drop_oldest()

    def clear(self) -> None:
        self._held.clear()
        self._bytes = 0

    def _drop_oldest(self) -> None:
        self._bytes -= self._held.popleft().size

    def keep_unfinished(self, session: _native.Session, batch: HeldBatch) -> None:
        """Of a step that a failed card may not have finished. Only what is on the host can be saved."""
        fields: Fields = {}
        if batch.step in self._stored:
            return
        if len(self._stored) < MOST_STORED:
            for held in self._held:
                if held.step == batch.step and not held.was_changed():
                    fields = {name: tensor for name, tensor in held.fields.items() if tensor.is_cpu}
                    self._stored.add(held.step)
        keys = batch.keys()
        origins = [batch.origin_of(key[0]) for key in keys]
        session.keep_unfinished(batch.step, keys, origins, list(fields), [*map(array_of, fields.values())])

    def judge_loss(self, session: _native.Session, step: int, epoch: int, loss: float) -> None:
        if self._turns_bad("loss", step, not math.isfinite(loss)):
            spelled = "NaN" if math.isnan(loss) else "Inf" if loss > 0 else "-Inf"
            self._blame(session, "loss", step, epoch, f"The loss of step {step} is {spelled}", "")

    def judge_gradients(
        self, session: _native.Session, step: int, epoch: int, norms: dict[str, float]
    ) -> None:
        bad = [name for name, norm in norms.items() if not math.isfinite(norm)]
        if self._turns_bad("gradients", step, bool(bad)):
            message = f"The gradient of {bad[0]} is not finite at step {step}"
            if len(bad) > 1:
                message += f", the first of {len(bad)} such parameters"
                message += f"; the last, which the backward pass reaches first, is {bad[-1]}"
            self._blame(session, "gradients", step, epoch, message, bad[0])

    def _turns_bad(self, context: str, step: int, is_bad: bool) -> bool:
        """A spoilt model stays spoilt, so only the step that spoils it is reported."""
        was_bad, self._is_bad[context] = self._is_bad[context], is_bad
        if not is_bad:
            self._last_sound[context] = step
        return is_bad and not was_bad

    def _blame(
        self, session: _native.Session, context: str, step: int, epoch: int, message: str, field: str
    ) -> None:
        # An Inf in a batch that was followed by a finite value is one of the data's own.
        earlier = [
            held for held in self._held if min(self._last_sound[context], step - 1) < held.step <= step
        ]
        own = next((held for held in earlier if held.step == step), None)
        guilty = (
            own
            if step in self._stored
            else next(
                (held for held in earlier if held.step not in self._stored and not held.is_finite()), own
            )
        )
        if guilty is None:
            message += ". Its batch was not kept: it has no tensors, or keep_bytes had no room for it"
        elif guilty.step not in self._stored and len(self._stored) == MOST_STORED:
            message += f". Its batch was not kept, since {MOST_STORED} have been"
            guilty = None
        elif guilty.was_changed():
            message += ". The script changed the batch in place, and it is kept as changed"

        if guilty is None or guilty.step in self._stored:
            violation = _native.Violation("finite", context, step, epoch, message, field)
            session.add_violation(violation)
            sentence = violation.sentence()
        else:
            self._stored.add(guilty.step)
            keys = guilty.keys()
            origins = [guilty.origin_of(key[0]) for key in keys]
            violation = _native.Violation("finite", context, guilty.step, guilty.epoch, message, field)
            sentence = session.keep_batch(
                violation, keys, origins, list(guilty.fields), [*map(array_of, guilty.fields.values())]
            )
        if not self._has_warned:
            self._has_warned = True
            session.flush()
            warn(sentence)
