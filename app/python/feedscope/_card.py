"""What may be asked of CUDA now: nothing after a fork or a fault, and no result during a graph's capture."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch

from ._hooks import hook

# Where Feedscope's loader puts its batches, which need not be the current device.
_followed: torch.device | None = None
_failure: str | None = None


def follow(device: torch.device) -> None:
    global _followed
    torch.cuda.init()
    _followed = device


def gpu_in_use() -> torch.device | None:
    """A script may use a GPU that is not current, and an event on another would open a context there."""
    # It is false in a forked child too.
    if not torch.cuda.is_initialized():
        return None
    if _followed:
        return _followed
    indices = (torch.cuda.current_device(), *range(torch.cuda.device_count()))
    return next((torch.device("cuda", index) for index in indices if has_context(index)), None)


def has_context(card: int) -> bool:
    """Whether this process has used the card."""
    try:
        return bool(torch._C._cuda_hasPrimaryContext(card))
    except AttributeError:
        return bool(torch.cuda.memory_reserved(card))


def is_capturing() -> bool:
    """If so, what is queued goes into a graph and does not run, and asking for a result ends that."""
    try:
        return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())
    except RuntimeError:
        return False


def lasting_error() -> RuntimeError | None:
    """What torch raises for every use of a card that has failed, as after a device-side assert."""
    global _failure
    error = None
    # A passing error is reported once.
    for _ in range(2):
        try:
            if not is_capturing() and (device := gpu_in_use()):
                torch.cuda.current_stream(device).query()
            return None
        except RuntimeError as raised:
            error = raised
    _failure = str(error).strip().partition("\n")[0]
    return error


def known_failure() -> str | None:
    """Why the card has failed, if lasting_error() has found that it has."""
    return _failure


@functools.cache
def hook_record_stream(listener: Callable[[int, int], None]) -> None:
    """torch ignores record_stream() for memory that is not its own. `listener` gets both handles."""
    original = torch.Tensor.record_stream

    @functools.wraps(original)
    def record_stream(self: torch.Tensor, stream: Any) -> None:
        original(self, stream)
        if torch.compiler.is_compiling():
            return
        # A subclass may only stand for a tensor, and have no memory.
        with contextlib.suppress(RuntimeError):
            if (storage := self.untyped_storage()).device.type == "cuda":
                handle = torch.cuda.Stream(
                    stream_id=stream.stream_id,
                    device_index=stream.device_index,
                    device_type=stream.device_type,
                ).cuda_stream
                listener(storage.data_ptr(), handle)

    torch.Tensor.record_stream = record_stream


@hook("A peak of the model's memory may be missed")
def hook_peak_resets(before: Callable[[], None]) -> None:
    """Scripts that log their peak memory reset the counter from which the model's peak is read."""

    def hooked(original: Callable[..., Any]) -> Callable[..., Any]:
        def reset(*arguments: Any) -> Any:
            before()
            return original(*arguments)

        return reset

    torch._C._cuda_resetPeakMemoryStats = hooked(torch._C._cuda_resetPeakMemoryStats)
    if hasattr(getattr(torch, "accelerator", None), "reset_peak_memory_stats"):
        torch._C._accelerator_resetPeakStats = hooked(torch._C._accelerator_resetPeakStats)
