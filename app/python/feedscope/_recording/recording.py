"""One loader's session, from its first batch to its end. Nothing that goes wrong in it reaches the script."""

import functools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import torch

from .. import _native
from .._card import known_failure, lasting_error
from .._errors import warn
from .._hooks import switched_off
from .claims import claim
from .gradients import GradientMeter
from .held import HeldBatches
from .loop import Loop
from .places import script_name, script_path
from .problem import Problem, script_failure
from .steps import StepQueue

THREAD_WARNING = (
    "A thread of the script's own fetches the batches, so the loop's waits were not timed. They are "
    "taken to last "
    "from the end of one step's backward pass or optimizer until the next batch was there, which is "
    "an upper limit."
)

UNSEEN_STEPS = Problem(
    "unseen_steps",
    "Most steps take their batch from somewhere else, and no figure covers those",
    "The script seems to use its batches again, as itertools.cycle(loader) does, in one order and "
    "without new augmentation.",
    "If that is not meant, loop with `while True: yield from loader`.",
)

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

    def __init__(
        self, wanted: Path | None, keep_bytes: int, model: torch.nn.Module | None, is_watched: bool
    ) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.wanted = wanted
        # In the file's name; empty for a script's main loader, and None until it is first used.
        self.tag: str | None = None
        self.file: Path | None = None
        self.session: _native.Session | None = None
        self.is_over = False
        self.steps_per_epoch = 0
        self.gradients = GradientMeter(model)
        self.if_empty = ""  # a warning, in case it ends without a batch
        self.at_finish: Callable[[], None] | None = None  # while the other sessions are still open
        self.after_finish: Callable[[Path, bool], None] | None = None  # told whether all went well
        self.at_new_start: Callable[[_native.Session], None] | None = None
        self.problem_behind: Callable[[BaseException], Problem | None] | None = None
        self.stalls: _native.StallWatch | None = None

        self._info: _native.RunInfo | None = None
        self._is_provisional = False
        self._unseen_steps = 0
        self._held = HeldBatches(keep_bytes)
        self.loop = Loop(self._held, may_drop=is_watched)
        self._amended: tuple[str | None, str, int] | None = None
        self._told: set[str] = set()

    @contained
    def run(
        self, function: Callable[Arguments, object], /, *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> None:
        """For the loop's events, and a caller's own part of recording."""
        function(*arguments, **named)

    def _name(self) -> str:
        return " ".join(filter(None, (self.wanted.stem if self.wanted else script_name(), self.tag)))

    @contained
    def open(
        self,
        describe: Callable[[], _native.RunInfo],
        loader: _native.Loader | None = None,
        is_provisional: bool = False,
    ) -> None:
        """One that is provisional, for want of a batch, is replaced by the next."""
        if self.session is not None and (is_provisional or not self._is_provisional):
            return
        info = describe()
        info.set_name(self._name())
        info.set_script(script_path())
        earlier, self._info, self._is_provisional = self._info, info, is_provisional
        self.steps_per_epoch = info.steps_per_epoch
        if earlier:
            info.job_id = earlier.job_id
            self._start_over(self.loop.begun())
            return
        with claim(self.wanted, self.tag or "") as (file, info.job_id):
            self._take_up(_native.Session(str(file), info, self.loop.begun(), loader))
        self.file = file
        if loader is None:
            self.loop.start_over = self._start_over

    def _take_up(self, session: _native.Session) -> None:
        if self.stalls and self._info:
            self.stalls.tell_also(session, self._info)
        self.session = session
        self.loop.queue = StepQueue(session, self._held)

    def watch_stalls(self, stalls: _native.StallWatch) -> None:
        self.stalls = stalls
        if self.session and self._info:
            stalls.tell_also(self.session, self._info)

    def _start_over(self, begun: int) -> None:
        assert self.session and self._info
        self.session.finish(_native.RunStatus.FINISHED, "")
        self._take_up(_native.Session(str(self.file), self._info, begun, None))
        self._amended, self._told = None, set()
        if self.at_new_start:
            self.at_new_start(self.session)

    def note_unseen_step(self) -> None:
        """A backward pass has had no batch of any loader's, and this one gave the latest."""
        self._unseen_steps += 1
        if self.session and self.loop.role != "validation" and self._unseen_steps == max(self.loop.steps, 8):
            self.session.add_problem(UNSEEN_STEPS)

    @contained
    def keep_up(self) -> None:
        """Gives the session what has been learnt since the last batch."""
        if self.session is None:
            return
        if self._amended != (facts := (self.tag, self.loop.role, self.steps_per_epoch)):
            self._amended = facts
            self.session.amend(self._name(), self.loop.role, self.steps_per_epoch)
        for message in switched_off + [THREAD_WARNING] * self.loop.is_threaded:
            if message not in self._told:
                self._told.add(message)
                self.session.add_warning(message)
        if self.session.has_failed() and (session := self._close()):
            session.finish(_native.RunStatus.FAILED, "")

    @contained
    def wind_up(self) -> None:
        """The script will take no more steps."""
        self.loop.finish()
        if self.loop.queue:
            self.loop.queue.settle(waits=True)

    @contained
    def explain_ending(self, error: Exception) -> None:
        if self.session and self.problem_behind:
            self.session.add_problem(self.problem_behind(error) or script_failure(error))

    @contained
    def finish(self, status: _native.RunStatus, message: str) -> None:
        if self.stalls:
            self.stalls.stop(status == _native.RunStatus.STOPPED)
        self.wind_up()
        self.keep_up()
        after = self.after_finish
        if not lasting_error() and (session := self._close()):
            session.finish(status, message)
            if after and self.file:
                after(self.file, status == _native.RunStatus.FINISHED)

    def end_if_card_failed(self) -> None:
        """Whatever the script makes of its own error, nothing more can be measured."""
        if self.is_over or not (failure := known_failure()):
            return
        try:
            self.loop.give_up()
            if self.loop.queue:
                self.loop.queue.give_up()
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
        if self.stalls:
            self.stalls.stop(False)
        session, self.session, self.stalls = self.session, None, None
        self.is_over = True
        self.at_finish = self.after_finish = self.at_new_start = self.problem_behind = None
        self._held.keep_only([])
        ended, self.loop = self.loop, Loop(self._held, may_drop=False)
        self.loop.role, self.loop.steps, self.loop.epoch = ended.role, ended.steps, ended.epoch
        return session
