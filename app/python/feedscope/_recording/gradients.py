"""The norms of a model's gradients at each optimizer step. A step that a GradScaler skips has none."""

import dataclasses
import functools
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.nn.utils import clip_grad

from .._hooks import hook
from .clock import Reading


@dataclasses.dataclass
class Norms:
    names: list[str]
    reading: Reading  # one for each name, and then whether the step was skipped

    def by_name(self) -> dict[str, float] | None:
        *norms, was_skipped = self.reading.values()
        return None if was_skipped else dict(zip(self.names, norms, strict=True))


class GradientMeter:
    def __init__(self, model: torch.nn.Module) -> None:
        self.model = weakref.ref(model)
        self._unclipped: dict[str, torch.Tensor] = {}

    def _measure(
        self, parameters: list[torch.Tensor], known: dict[str, torch.Tensor]
    ) -> dict[str, torch.Tensor]:
        model, wanted = self.model(), {id(parameter) for parameter in parameters}
        named = {
            name: _dense(parameter.grad)
            for name, parameter in (model.named_parameters() if model is not None else ())
            if id(parameter) in wanted and parameter.grad is not None
        }
        new = [name for name in named if name not in known]
        with torch.no_grad():
            norms = known | dict(
                zip(new, torch._foreach_norm([named[name] for name in new]) if new else (), strict=True)
            )
        return {name: norms[name] for name in named}

    def before_clipping(self, parameters: list[torch.Tensor]) -> None:
        """Clipping would hide the norms, and spread one parameter's NaN to all."""
        self._unclipped |= self._measure(parameters, {})

    def forget(self) -> None:
        self._unclipped = {}

    def after_step(self, optimizer: Any) -> Norms | None:
        parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
        norms = self._measure(parameters, self._unclipped)
        if not norms:
            return None
        first = next(iter(norms.values()))
        # A fused optimizer is called in any case, and told by the scaler whether to skip.
        was_skipped = getattr(optimizer, "found_inf", None)
        values = [*norms.values(), first.new_zeros(()) if was_skipped is None else was_skipped.reshape(())]
        return Norms(list(norms), Reading(torch.stack([value.to(first.device) for value in values])))


def _dense(gradient: torch.Tensor) -> torch.Tensor:
    gradient = gradient.to_local() if hasattr(gradient, "to_local") else gradient
    gradient = gradient._values() if gradient.is_sparse else gradient
    # Its norm would overflow.
    return gradient.float() if gradient.dtype == torch.float16 else gradient


_was_clipped = False


@hook("grad_norm is taken after any clipping, not before")
def hook_clipping(before_clipping: Callable[[list[torch.Tensor]], None]) -> None:
    original = clip_grad._clip_grads_with_norm_

    @functools.wraps(original)
    def clip(parameters: Any, *arguments: Any, **named: Any) -> Any:
        global _was_clipped
        if isinstance(parameters, list) and not torch.compiler.is_compiling():
            _was_clipped = True
            before_clipping(parameters)
        return original(parameters, *arguments, **named)

    clip_grad._clip_grads_with_norm_ = clip


@hook("Gradients are neither recorded nor guarded")
def hook_optimizers(
    before_clipping: Callable[[list[torch.Tensor]], None], after_step: Callable[[Any], None]
) -> None:
    from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

    torch._foreach_norm  # noqa: B018 (GradientMeter needs it)
    hook_clipping(before_clipping)

    def before_step(optimizer: Any, arguments: Any, named: Any) -> None:
        """Nesterov's step may add its momentum to the gradients."""
        if torch.compiler.is_compiling() or _was_clipped or any(map(callable, (*arguments, *named.values()))):
            return
        for group in optimizer.param_groups:
            if group.get("nesterov"):
                before_clipping(group["params"])

    def after(optimizer: Any, *_: Any) -> None:
        global _was_clipped
        if not torch.compiler.is_compiling():
            _was_clipped = False
            after_step(optimizer)

    register_optimizer_step_pre_hook(before_step)
    register_optimizer_step_post_hook(after)
