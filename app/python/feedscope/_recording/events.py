"""Hands the events of a process, its loaders' and its models', to the recordings that they concern."""

from collections.abc import Callable
from typing import Any

import torch

from .._card import is_capturing
from .._fields import is_dense
from . import model_hooks
from .clock import Mark, Reading
from .gradients import can_measure
from .recording import Recording
from .steps import Logged, Stretch
from .timekeeper import OtherPass

everything: list[Recording] = []


def recordings() -> list[Recording]:
    return [recording for recording in everything if not recording.is_over]


def add_pause(stretch: Stretch) -> None:
    for recording in recordings():
        recording.run(recording.loop.add_pause, stretch)


def add_sync(start: Mark, end: Mark) -> None:
    for recording in recordings():
        recording.run(recording.loop.time.add_sync, start, end)


class Fetches:
    """One pass over any loader, watched or not. For the other loaders' sessions it may be a pause."""

    latest: "Fetches | None" = None  # to deliver a batch

    def __init__(self, recording: Recording | None, shuffles: bool, begun: Mark) -> None:
        self.recording = recording
        self.as_other = OtherPass(begun, shuffles)
        self._asked: Mark | None = None

    def _others(self) -> list[Recording]:
        return [each for each in everything if each is not self.recording and each.session]

    def ask(self) -> None:
        self.as_other.without_grad |= not torch.is_grad_enabled()
        if others := self._others():
            mark = self._asked = Mark()
            for other in others:
                other.run(other.loop.other_asks, self.as_other, mark)

    def deliver(self) -> None:
        self.as_other.batches += 1
        Fetches.latest = self
        if self._asked:
            self.as_other.last_wait, self._asked = Stretch(self._asked, Mark()), None
        if self.recording and self.recording.session:
            self.recording.keep_up()
            model_hooks.expect_forward()

    def end(self, is_whole: bool) -> None:
        for other in self._others():
            other.run(other.loop.other_ends, self.as_other, Mark(), is_whole)
        if self.recording and self.recording.session:
            self.recording.keep_up()
            model_hooks.expect_forward()


def _reading_of(loss: torch.Tensor | None) -> float | Reading | None:
    """Other devices would have to be waited for."""
    if loss is None or not is_dense(loss) or not loss.is_floating_point():
        return None
    return float(loss.detach()) if loss.is_cpu else Reading(loss) if loss.is_cuda else None


class ModelEvents:
    def __init__(self) -> None:
        self._training: list[Recording] = []  # those whose batches the latest backward pass was of

    def _ready(self) -> list[Recording]:
        ready = [] if is_capturing() else [each for each in recordings() if each.loop.is_ready_to_train()]
        return [each for each in ready if each.loop.role != "validation"] or ready

    def forward(self, module: torch.nn.Module, inputs: Callable[[], list[torch.Tensor]]) -> None:
        if torch.is_grad_enabled():
            for recording in self._ready():
                is_new = recording.gradients.see(module)
                recording.run(recording.loop.forward, Mark(), inputs, module.training, is_new)
        elif latest := Fetches.latest:
            latest.as_other.is_evaluated = True
            if latest.recording and not is_capturing():
                latest.recording.run(latest.recording.loop.evaluate, Mark(), inputs)

    def begin_backward(self, loss: torch.Tensor | None) -> None:
        self._training = self._ready()
        for recording in self._training:
            recording.run(self._begin_backward, recording, loss)
        # As when a script goes through a list of batches that it has made before.
        latest = Fetches.latest and Fetches.latest.recording
        if not self._training and latest and not is_capturing():
            latest.run(self._guard_without_batch, latest, loss)

    def _begin_backward(self, recording: Recording, loss: torch.Tensor | None) -> None:
        recording.gradients.forget()
        recording.loop.begin_backward(Mark(), _reading_of(loss))

    def _guard_without_batch(self, recording: Recording, loss: torch.Tensor | None) -> None:
        if (value := _reading_of(loss)) is not None:
            recording.loop.log_apart(Logged(found_losses=[value]))
        recording.note_unseen_step()

    def end_backward(self) -> None:
        for recording in self._training:
            recording.run(recording.loop.end_backward, Mark())
        if self._training:
            model_hooks.expect_forward()

    def _stepping(self, optimizer: Any) -> list[Recording]:
        """With those that were given the optimizer's model, whatever made its gradients."""
        if is_capturing():
            return []
        return [
            each
            for each in recordings()
            if each in self._training or (each.loop.is_in_step and each.gradients.owns(optimizer))
        ]

    def before_clipping(self, parameters: list[torch.Tensor]) -> None:
        for recording in recordings() if can_measure() and not is_capturing() else ():
            if recording.loop.is_in_step:
                recording.run(recording.gradients.before_clipping, parameters)

    def begin_optimizer(self, optimizer: Any) -> None:
        for recording in recordings() if not is_capturing() else ():
            recording.run(recording.loop.begin_optimizer, Mark())

    def end_optimizer(self, optimizer: Any) -> None:
        for recording in self._stepping(optimizer):
            recording.run(self._end_optimizer, recording, optimizer)

    def _end_optimizer(self, recording: Recording, optimizer: Any) -> None:
        mark = Mark()
        recording.loop.end_optimizer(
            mark, recording.gradients.after_step(optimizer) if can_measure() else None
        )
        recording.gradients.forget()

    def forget(self) -> None:
        self._training, Fetches.latest = [], None
        model_hooks.expect_no_forward()


model_events = ModelEvents()
