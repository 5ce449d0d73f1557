"""Times a rank's waits for the others, in DistributedDataParallel and in the script's own collectives."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from .._fields import leaves_of
from .._hooks import hook
from .clock import Mark

COLLECTIVES = (
    "all_reduce",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_object",
    "barrier",
    "broadcast",
    "reduce",
)

Listener = Callable[[Mark, Mark], None]


def _timed(original: Callable[..., Any], listener: Listener) -> Callable[..., Any]:
    @functools.wraps(original)
    def timed(*arguments: Any, **named: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(*arguments, **named)
        start = Mark()
        result = original(*arguments, **named)
        listener(start, Mark())
        return result

    return timed


def _time_reduction(outputs: Any, queue: Callable[[Callable[[], None]], None], listener: Listener) -> None:
    """The reducer waits in a callback that it queues during the backward pass, so between two of ours."""
    is_queued = False

    def when_gradients_are_made() -> None:
        start = Mark()
        queue(lambda: listener(start, Mark()))

    def when_backward_begins(_: torch.Tensor) -> None:
        nonlocal is_queued
        if not is_queued:
            is_queued = True
            queue(when_gradients_are_made)

    for _, output in leaves_of(outputs):
        if isinstance(output, torch.Tensor) and output.grad_fn is not None:
            output.register_hook(when_backward_begins)


@hook("Waits for other ranks in the script's own collectives count as computing")
def hook_collectives(listener: Listener) -> None:
    originals = {name: getattr(torch.distributed, name) for name in COLLECTIVES}
    for name, original in originals.items():
        setattr(torch.distributed, name, _timed(original, listener))


@hook("Waits for other ranks in DistributedDataParallel count as computing")
def hook_data_parallel(listener: Listener) -> None:
    queue = torch.autograd.Variable._execution_engine.queue_callback
    original = DistributedDataParallel._post_forward
    # Before a forward pass, buffers are broadcast.
    DistributedDataParallel._pre_forward = _timed(DistributedDataParallel._pre_forward, listener)

    @functools.wraps(original)
    def post_forward(self: Any, *arguments: Any, **named: Any) -> Any:
        outputs = original(self, *arguments, **named)
        if not torch.compiler.is_compiling():
            _time_reduction(outputs, queue, listener)
        return outputs

    DistributedDataParallel._post_forward = post_forward
