"""Hooks that tell of a script's forward and backward passes and optimizer steps, and change none of them."""

import functools
import os
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch.nn.modules import module as modules
from torch.nn.utils import clip_grad

from .._fields import leaves_of
from .._hooks import hook

# Among torch's global forward hooks, whose own keys count up from 0. A fixed one spares compiled code's
# guards.
FORWARD_KEY = -7391


class Listener(Protocol):
    def forward(self, module: torch.nn.Module, inputs: Callable[[], list[torch.Tensor]]) -> None: ...
    def begin_backward(self, loss: torch.Tensor | None) -> None: ...
    def end_backward(self) -> None: ...
    def before_clipping(self, parameters: list[torch.Tensor]) -> None: ...
    def begin_optimizer(self, optimizer: Any) -> None: ...
    def end_optimizer(self, optimizer: Any) -> None: ...


class _State(threading.local):
    fetches = 0  # under way in this thread, whose transforms may be modules too
    scaled: "tuple[weakref.ref[torch.Tensor], torch.Tensor] | None" = None  # by a GradScaler, and from what


state = _State()
_forward_hooks: list[Callable[..., None]] = []
_is_in_backward = False
_was_clipped = False


def expect_forward() -> None:
    """The hook removes itself at the first module with parameters, so those within it run at full speed."""
    for each in _forward_hooks:
        modules._global_forward_pre_hooks[FORWARD_KEY] = each


def expect_no_forward() -> bool:
    """Returns whether one was expected."""
    return bool(_forward_hooks and modules._global_forward_pre_hooks.pop(FORWARD_KEY, None))


@hook("Forward passes are not seen, so a batch that is fetched ahead may be taken for the step's own")
def hook_forward(listener: Listener) -> None:
    hooks = modules._global_forward_pre_hooks

    def before_forward(module: torch.nn.Module, arguments: tuple[Any, ...]) -> None:
        if torch.compiler.is_compiling() or state.fetches or next(module.parameters(), None) is None:
            return
        hooks.pop(FORWARD_KEY, None)
        caller = sys._getframe(1)

        def inputs() -> list[torch.Tensor]:
            # A global hook is not given the keywords.
            given = (arguments, caller.f_locals.get("kwargs"))
            return [leaf for _, leaf in leaves_of(given, depth=5) if isinstance(leaf, torch.Tensor)]

        listener.forward(module, inputs)

    # A compiled module warns of global hooks.
    if has_any := getattr(modules, "_has_any_global_hook", None):

        def has_others() -> Any:
            ours = hooks.pop(FORWARD_KEY, None)
            found = bool(has_any())
            hooks.update({FORWARD_KEY: ours} if ours else {})
            return found

        modules._has_any_global_hook = has_others
    _forward_hooks.append(before_forward)
    os.register_at_fork(after_in_child=expect_no_forward)


def _uncompiled(function: Callable[..., None]) -> Callable[..., None]:
    """It runs as it is, also within a compiled function. Importing the compiler for that would take
    seconds."""
    disabled: list[Callable[..., None]] = []

    def call(*arguments: Any) -> None:
        if not disabled and "torch._dynamo" in sys.modules:
            disabled.append(torch.compiler.disable(function))
        (disabled[0] if disabled else function)(*arguments)

    return call


@hook("The loss is not found unless it is logged")
def hook_backward(listener: Listener) -> None:
    original, scale = torch.autograd.backward, torch.amp.GradScaler.scale

    @_uncompiled
    def begin(tensors: Any) -> None:
        global _is_in_backward
        _is_in_backward = True
        expect_no_forward()
        loss = tensors[0] if isinstance(tensors, list | tuple) and len(tensors) == 1 else tensors
        scaled, state.scaled = state.scaled, None
        if scaled and scaled[0]() is loss:
            loss = scaled[1]
        listener.begin_backward(loss if isinstance(loss, torch.Tensor) and loss.numel() == 1 else None)

    @_uncompiled
    def end() -> None:
        global _is_in_backward
        _is_in_backward = False
        listener.end_backward()

    @functools.wraps(original)
    def backward(tensors: Any, *arguments: Any, **named: Any) -> Any:
        # Checkpointing calls it again from within.
        if _is_in_backward:
            return original(tensors, *arguments, **named)
        try:
            begin(tensors)
            return original(tensors, *arguments, **named)
        finally:
            end()

    @functools.wraps(scale)
    def remember_scale(self: Any, outputs: Any) -> Any:
        scaled = scale(self, outputs)
        if isinstance(outputs, torch.Tensor) and not torch.compiler.is_compiling():
            state.scaled = weakref.ref(scaled), outputs.detach()
        return scaled

    torch.autograd.backward = backward
    torch.amp.GradScaler.scale = remember_scale


@hook("grad_norm is taken after any clipping, not before")
def hook_clipping(listener: Listener) -> None:
    original = clip_grad._clip_grads_with_norm_

    @functools.wraps(original)
    def clip(parameters: Any, *arguments: Any, **named: Any) -> Any:
        global _was_clipped
        if isinstance(parameters, list) and not torch.compiler.is_compiling():
            _was_clipped = True
            listener.before_clipping(parameters)
        return original(parameters, *arguments, **named)

    clip_grad._clip_grads_with_norm_ = clip


@hook("Optimizer steps are not seen")
def hook_optimizers(listener: Listener) -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

    def before(optimizer: Any, arguments: Any, named: Any) -> None:
        if torch.compiler.is_compiling():
            return
        # Nesterov's step may add its momentum to the gradients.
        if not (_was_clipped or any(map(callable, (*arguments, *named.values())))):
            for group in optimizer.param_groups:
                if group.get("nesterov"):
                    listener.before_clipping(group["params"])
        listener.begin_optimizer(optimizer)

    def after(optimizer: Any, *_: Any) -> None:
        global _was_clipped
        if not torch.compiler.is_compiling():
            _was_clipped = False
            listener.end_optimizer(optimizer)

    register_optimizer_step_pre_hook(before)
    register_optimizer_step_post_hook(after)


def hook_models(listener: Listener) -> None:
    for install in (hook_forward, hook_backward, hook_clipping, hook_optimizers):
        install(listener)
