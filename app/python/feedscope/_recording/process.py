"""What the recordings of one process share: log(), pause(), the hooks into torch, and the script's end."""

import atexit
import contextlib
import functools
import multiprocessing.util
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType
from typing import Any, SupportsFloat

import torch

from .. import _native
from .._card import is_capturing, lasting_error
from .._errors import Error, GuardError, tell, warn
from .._memory import shared_memory_advice
from .claims import claim
from .clock import Mark, Reading
from .collectives import hook_collectives, hook_data_parallel
from .events import add_pause, add_sync, everything, model_events, recordings
from .model_hooks import hook_models
from .places import ranks
from .problem import last_line_of
from .recording import Recording
from .steps import Stretch

# torch.save() also serves to pickle a tensor.
SHORTEST_CHECKPOINT_NS = 2_000_000

_closers: list[Callable[[], None]] = []
# A forked child must neither use nor close its parent's files, so it holds on to them.
_inherited: list[object] = []
_exit_requests: list[SystemExit] = []
_finished_any = False
# Of each loader that was collected: its session, and the instruction at which that happened.
_collected: list[tuple[Path, CodeType, int]] = []


def add_recording(recording: Recording) -> Recording:
    everything.append(recording)
    _hook_exit(os.getpid())
    _hook_checkpoints()
    hook_models(model_events)
    return recording


def give_tag(recording: Recording, is_validation: bool, stands_back: bool = False) -> None:
    """The first loader to be used gets the plain name, unless it stands back for one that is yet to come."""
    taken = {each.tag for each in recordings() if each.wanted == recording.wanted}
    stem = "validation" if is_validation else "loader"
    tags = [
        "",
        *([stem] if is_validation else []),
        *(f"{stem}{number}" for number in range(2, len(taken) + 3)),
    ]
    recording.tag = next(tag for tag in tags[stands_back:] if tag not in taken)


def at_exit(close: Callable[[], None]) -> None:
    """Once the sessions are finished, while threads may still call Python."""
    _hook_exit(os.getpid())
    if close not in _closers:
        _closers.append(close)


def hook_ranks() -> None:
    if ranks()[1] > 1:
        hook_collectives(add_sync)
        hook_data_parallel(add_sync)


def log(**values: SupportsFloat) -> None:
    """Adds a point to each named curve. `loss` also feeds the finite guard.

    A tensor is read once the device has made it, so this never waits for a GPU. Of several elements, the
    mean is taken. While a CUDA graph is being captured it does nothing.
    """
    candidates = [recording for recording in recordings() if recording.session]
    stepping = [recording for recording in candidates if recording.loop.is_in_step]
    if not candidates or is_capturing():
        return
    # Within a validation pass, that loader's step is the innermost.
    owner = (
        stepping[-1]
        if stepping and not torch.is_grad_enabled()
        else min(stepping or candidates, key=lambda each: (each.loop.role != "training", bool(each.tag)))
    )
    numbers = [
        (name, number) for name, value in values.items() if (number := _number(name, value)) is not None
    ]
    owner.run(
        lambda: owner.loop.log(
            [(name, each if isinstance(each, float) else Reading(each)) for name, each in numbers]
        )
    )


def _number(name: str, value: Any) -> Any:
    try:
        if isinstance(value, torch.Tensor):
            value = value.detach() if value.numel() == 1 else value.detach().float().mean()
            if not value.is_cpu:
                return value
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        if not lasting_error():
            _warn_of_value(name, type(value).__name__)
        return None


@functools.cache
def _warn_of_value(name: str, kind: str) -> None:
    warn(f"log() takes numbers and tensors, so it leaves out {name}, which is a {kind}")


@contextlib.contextmanager
def pause(kind: str = "pause") -> Iterator[None]:
    """Shows the time of this block apart from the steps. Validation passes and torch.save() need none."""
    start = Mark()
    _native.begin_other_work()
    try:
        yield
    finally:
        _native.end_other_work()
        add_pause(Stretch(start, Mark(), kind))


@functools.cache
def _hook_checkpoints() -> None:
    original = torch.save

    @functools.wraps(original)
    def save(*arguments: Any, **named: Any) -> Any:
        start = Mark()
        result = original(*arguments, **named)
        end = Mark()
        if end.host - start.host >= SHORTEST_CHECKPOINT_NS:
            add_pause(Stretch(start, end, "checkpoint"))
        return result

    # Pickle looks a function up by the name that it claims.
    torch.save = torch.serialization.save = save


def end_of(error: BaseException | None) -> tuple[_native.RunStatus, str]:
    if error is None or isinstance(error, SystemExit) and not error.code:
        return _native.RunStatus.FINISHED, ""
    if isinstance(error, KeyboardInterrupt):
        return _native.RunStatus.STOPPED, _native.STOPPED_BY_USER
    if isinstance(error, GuardError):
        return _native.RunStatus.STOPPED, str(error)
    return _native.RunStatus.FAILED, shared_memory_advice(
        error
    ) or f"the script ended with {type(error).__name__}: {last_line_of(error)}"


def finish_collected(recording: Recording) -> None:
    """An exception collects an unnamed loader on its way out of the loop, before anything can see it."""
    caller = sys._getframe(1).f_back
    while caller and caller.f_globals.get("__name__", "").startswith(("feedscope.", "weakref")):
        caller = caller.f_back
    is_open = not recording.is_over
    recording.finish(*end_of(None))
    if is_open and recording.file and caller:
        _collected[:] = [*_collected[-7:], (recording.file, caller.f_code, caller.f_lasti)]


def _end_collected(error: BaseException | None) -> None:
    entry = error.__traceback__ if error else None
    while entry:
        for file, code, instruction in _collected:
            if code is entry.tb_frame.f_code and instruction == entry.tb_lasti:
                with contextlib.suppress(Error):
                    _native.set_ending(str(file), *end_of(error))
        entry = entry.tb_next
    _collected.clear()


def _renamings(ended: list[Recording]) -> Iterator[Recording]:
    """Gives the plain name to the loader that trained, or else to the first. Yields each whose tag
    changes."""
    for wanted in {each.wanted for each in ended if each.wanted}:
        family = [each for each in ended if each.wanted == wanted]
        plain = next((each for each in family if not each.tag), None)
        trained = [each for each in family if each.loop.role == "training"]
        heir = (trained or [plain or family[0]])[0]
        if plain is heir or plain in trained:
            continue
        if plain:
            give_tag(plain, plain.loop.role == "validation", stands_back=True)
            yield plain
        heir.tag = ""
        yield heir


def finish(error: BaseException | None = None) -> list[Path]:
    """Ends this process's sessions, as its exit would, and returns their files. For a notebook, or a test."""
    for recording in everything:
        recording.wind_up()
    for recording in everything:
        if recording.at_finish:
            recording.run(recording.at_finish)
    if isinstance(error, Exception) and not isinstance(error, Error):
        for recording in everything:
            recording.explain_ending(error)
    renamed = list(_renamings([each for each in everything if each.file]))
    global _finished_any
    _finished_any = has_recorded()
    ending = list(everything)
    everything.clear()
    model_events.forget()
    for recording in ending:
        if recording.if_empty and not (recording.is_over or recording.session or error):
            warn(recording.if_empty)
        recording.finish(*end_of(error))
    _end_collected(error)
    for recording in renamed:
        if recording.file:
            with (
                contextlib.suppress(OSError, Error),
                claim(recording.wanted, recording.tag or "") as (place, _),
            ):
                recording.file = recording.file.rename(place)
    return list(dict.fromkeys(recording.file for recording in ending if recording.file))


def has_recorded() -> bool:
    return _finished_any or any(recording.tag is not None for recording in everything)


def note_exit(request: SystemExit) -> None:
    """An atexit function cannot see it."""
    _exit_requests.append(request)


def _end_script(error: BaseException | None) -> None:
    try:
        if (
            error
            and (advice := shared_memory_advice(error))
            and advice.partition(":")[0] not in "".join(getattr(error, "__notes__", []))
        ):
            tell(advice)
        for file in finish(error):
            with contextlib.suppress(Error):
                for sentence in _native.sentences_on(str(file)):
                    tell(f"{file}: {sentence}")
    finally:
        for close in _closers:
            close()


@functools.cache
def _hook_exit(pid: int) -> None:
    def end() -> None:
        if os.getpid() == pid:
            # At a prompt, the last exception did not end anything.
            _end_script(
                None if hasattr(sys, "ps1") else next(iter(_exit_requests), getattr(sys, "last_value", None))
            )

    atexit.register(end)
    # A process of multiprocessing's ends without atexit.
    if multiprocessing.parent_process():
        multiprocessing.util.Finalize(None, end, exitpriority=100)


def _after_fork() -> None:
    _inherited.extend(everything)
    everything.clear()
    model_events.forget()
    _collected.clear()
    _closers.clear()


os.register_at_fork(after_in_child=_after_fork)
