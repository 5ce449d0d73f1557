"""Points in time on the host and, in a script that uses CUDA, on its current stream."""

import os
from time import monotonic_ns
from typing import Any

import torch

from .._arrays import PinnedCopy
from .._card import gpu_in_use, is_capturing, known_failure, lasting_error

# Destroying an event calls CUDA, which ends a forked child. So there its parent's events live on.
_inherited_events: list[Any] = []
_forks: list[None] = []
os.register_at_fork(after_in_child=lambda: _forks.append(None))


def stream_event(device: torch.device | None = None) -> Any:
    """An event behind the work queued so far, or None where there is no such queue. It never raises."""
    try:
        device = device or gpu_in_use()
        if device is None or is_capturing():
            return None
        event = torch.cuda.Event(enable_timing=True)
        event.record(torch.cuda.current_stream(device))
    except RuntimeError:
        lasting_error()
        return None
    return event


class Mark:
    __slots__ = ("event", "host")

    def __init__(self, device: torch.device | None = None) -> None:
        self.event = stream_event(device)
        self.host = monotonic_ns()

    def __del__(self, forks: list[None] = _forks, inherited: list[Any] = _inherited_events) -> None:
        if forks and self.event is not None and not torch.cuda.is_initialized():
            inherited.append(self.event)

    def is_done(self) -> bool:
        return self.event is None or bool(self.event.query())

    def wait(self) -> None:
        if self.event is not None:
            self.event.synchronize()

    def since(self, earlier: "Mark") -> int:
        """Nanoseconds, as the device saw them if it saw both. Idle time counts."""
        ours, theirs = self.event, earlier.event
        if (
            ours is None
            or theirs is None
            or known_failure()
            or ours.device != theirs.device
            or not (ours.query() and theirs.query())
        ):
            return self.host - earlier.host
        return max(round(float(theirs.elapsed_time(ours)) * 1e6), 0)


class Reading:
    """Numbers on their way to the host. Nothing waits for them."""

    __slots__ = ("_copied", "_pinned", "_values")

    def __init__(self, values: torch.Tensor) -> None:
        self._pinned = PinnedCopy(values) if values.is_cuda else None
        self._values = self._pinned.tensor if self._pinned else values.detach().to("cpu", copy=True)
        self._copied = Mark(values.device) if self._pinned else None

    def is_done(self) -> bool:
        return self._copied is None or self._copied.is_done()

    def values(self) -> list[float]:
        if self._copied is not None:
            self._copied.wait()
        return [float(value) for value in self._values.reshape(-1).tolist()]
