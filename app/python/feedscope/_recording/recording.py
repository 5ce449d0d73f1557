"""One loader's session: follows its passes and steps as the script takes them."""

import dataclasses
import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic_ns
from typing import Any, Concatenate, ParamSpec, TypeVar

import torch

from .. import _native
from .._card import is_capturing, known_failure, lasting_error
from .._errors import warn
from .._hooks import switched_off
from .claims import claim
from .clock import Mark, Reading
from .gradients import GradientMeter
from .keeper import BatchKeeper, HeldBatch
from .places import script_name, script_path
from .steps import Logged, Step, StepQueue, Stretch, with_stretch

SHORTEST_GAP_NS = 50_000_000

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def contained(
    method: Callable[Concatenate["Recording", Arguments], Result],
) -> Callable[Concatenate["Recording", Arguments], Result | None]:
    """A failure ends the recording, with one warning. A finished one does nothing, nor does a forked copy."""

    @functools.wraps(method)
    def guarded(self: "Recording", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result | None:
        if self.pid != os.getpid():
            return None
        with self.lock:
            try:
                return None if self.is_over else method(self, *arguments, **named)
            except Exception as error:
                # torch's handler of SIGCHLD raises this wherever the thread is. The script must get it.
                if isinstance(error, RuntimeError) and str(error).startswith("DataLoader worker (pid"):
                    raise
                if not lasting_error():
                    self.fail(error)
                return None
            finally:
                self.end_if_card_failed()

    return guarded


class Recording:
    """The session is made when the first batch arrives, since that tells much about the loader."""

    def __init__(self, wanted: Path | None, keep_bytes: int, model: torch.nn.Module | None) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.wanted = wanted
        self.tag: str | None = (
            None  # in the file's name; empty for a script's main loader, None until first used
        )
        self.file: Path | None = None
        self.session: _native.Session | None = None
        self.is_over = False
        self.gradients = GradientMeter(model) if model is not None else None
        self.steps = 0
        self.epoch = -1

        self._keeper = BatchKeeper(keep_bytes)
        self._keeper.is_needed = model is not None
        self._queue: StepQueue | None = None
        self._step: Step | None = None
        self._asked: Mark | None = None  # while a batch is awaited
        self._pass_epoch = 0
        self._lead = 0
        self._hooks_told = 0
        self._since = 0  # when the present step, or the gap after a pass, began
        self._gap_pauses: list[Stretch] = []
        self._thread = threading.get_ident()

    @property
    def is_in_step(self) -> bool:
        return self._step is not None

    def is_of(self, model: torch.nn.Module | None) -> bool:
        return model is (self.gradients.model() if self.gradients else None)

    @contained
    def run(self, function: Callable[[], Any]) -> None:
        """For a caller's own part of recording."""
        function()

    @contained
    def open(self, describe: Callable[[], _native.RunInfo], loader: _native.Loader | None = None) -> None:
        if self.session is not None:
            return
        info = describe()
        info.set_name(" ".join(filter(None, (self.wanted.stem if self.wanted else script_name(), self.tag))))
        info.set_script(script_path())
        begun = (self._asked.host if self._asked else monotonic_ns()) - self._lead
        with claim(self.wanted, self.tag or "") as (file, info.job_id):
            self.session = _native.Session(str(file), info, begun, loader)
        self.file = file
        self._queue = StepQueue(self.session, self._keeper)

    @contained
    def begin_pass(self, epoch: int, lead: int) -> None:
        """`lead` is the time that iter() took."""
        self.end_pass()
        lead = min(lead, monotonic_ns() - self._since)
        self._end_gap(monotonic_ns() - lead)
        self._pass_epoch, self._lead = epoch, lead
        self._thread = threading.get_ident()
        if self.session:
            self.session.restart_meter()

    @contained
    def ask(self) -> None:
        self._asked = Mark()
        self._end_step(self._asked)

    @contained
    def deliver(self, delivery: _native.Delivery, held: HeldBatch, delivered: Mark) -> None:
        """Our own work since `delivered` counts in the step, not in the wait."""
        assert self.session and self._queue and self._asked
        self.epoch = self._pass_epoch
        samples = dataclasses.replace(held, fields={})
        self._step = Step(
            Logged(self.steps, self.epoch), delivery, samples, self._lead, self._asked, delivered, delivered
        )
        self.steps += 1
        self._asked, self._lead, self._since = None, 0, delivered.host
        self._queue.settle()
        self._keeper.hold(held)
        self._tell_of_hooks()
        if self.session.has_failed():
            self.finish(_native.RunStatus.FAILED, "")

    @contained
    def end_pass(self) -> None:
        if self._step is None and self._asked is None:
            return
        end = self._asked or Mark()
        self._end_step(end)
        self._asked, self._since = None, end.host

    def _tell_of_hooks(self) -> None:
        while self.session and self._hooks_told < len(switched_off):
            self.session.add_warning(switched_off[self._hooks_told])
            self._hooks_told += 1

    def _end_step(self, end: Mark) -> None:
        step, self._step = self._step, None
        if step and self._queue:
            step.ended = end
            self._queue.add(step)
            self._queue.settle()
        if self.gradients:
            self.gradients.forget()

    def _end_gap(self, end: int | None) -> None:
        pauses, self._gap_pauses = self._gap_pauses, []
        if not self.session or self.steps == 0:
            return
        start = self._since
        for begins, ends, kind in [(each.start.host, each.end.host, each.kind) for each in pauses] + (
            [(end, end, "")] if end else []
        ):
            if begins - start >= SHORTEST_GAP_NS:
                self.session.add_pause(self.steps - 1, start, begins - start, "between epochs")
            if kind:
                self.session.add_pause(self.steps - 1, begins, ends - begins, kind)
            start = ends

    @contained
    def add_pause(self, pause: Stretch) -> None:
        """It counts if the loop's own thread spent it within one step, or between two passes."""
        if (
            self._asked
            or pause.start.host < self._since
            or threading.get_ident() != self._thread
            or not self.session
        ):
            return
        if self._step:
            self._step.pauses = with_stretch(self._step.pauses, pause)
            self._step.syncs = [each for each in self._step.syncs if each.start.host < pause.start.host]
            self.session.restart_meter()
        else:
            self._gap_pauses = with_stretch(self._gap_pauses, pause)

    @contained
    def add_sync(self, start: Mark, end: Mark) -> None:
        if self._step and start.host >= self._since:
            self._step.syncs = with_stretch(self._step.syncs, Stretch(start, end))

    @contained
    def log(self, values: list[tuple[str, float | torch.Tensor]]) -> None:
        logged = self._logged()
        for name, value in values:
            logged.values.append((name, Reading(value) if isinstance(value, torch.Tensor) else value))
            self._keeper.is_needed |= name == "loss"
        self._settle_between_steps()

    @contained
    def before_clipping(self, parameters: list[torch.Tensor]) -> None:
        if self.gradients and not is_capturing():
            self.gradients.before_clipping(parameters)

    @contained
    def after_optimizer_step(self, optimizer: Any) -> None:
        if self.gradients and not is_capturing() and (norms := self.gradients.after_step(optimizer)):
            self._logged().norms.append(norms)
            self._settle_between_steps()

    def _logged(self) -> Logged:
        if self._step:
            return self._step.logged
        logged = Logged(self.steps - 1, self.epoch)
        if self._queue and self.steps > 0:
            self._queue.add(logged)
        return logged

    def _settle_between_steps(self) -> None:
        if self._queue and not self._step:
            self._queue.settle()

    @contained
    def finish(self, status: _native.RunStatus, message: str) -> None:
        self.end_pass()
        self._end_gap(None)
        self._tell_of_hooks()
        if self._queue:
            self._queue.settle(waits=True)
        if not lasting_error() and (session := self._close()):
            session.finish(status, message)

    def end_if_card_failed(self) -> None:
        """Whatever the script makes of its own error, nothing more can be measured."""
        if self.is_over or not (failure := known_failure()):
            return
        try:
            self._end_step(Mark())
            if self._queue:
                self._queue.give_up()
            if session := self._close():
                session.finish(_native.RunStatus.FAILED, f"the GPU failed with {failure}")
        except Exception as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        reason = str(error) or repr(error)
        warn(f"Recording has stopped, and training goes on: {reason}")
        self.file = None
        if session := self._close():
            try:
                session.finish(
                    _native.RunStatus.FAILED, f"the recording failed, and the script went on: {reason}"
                )
            except Exception:
                return

    def _close(self) -> _native.Session | None:
        session, self.session = self.session, None
        self.is_over = True
        self._queue = self._step = self._asked = None
        self._keeper.clear()
        return session
