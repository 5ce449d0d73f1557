"""The norms of the gradients at each optimizer step. A step that a GradScaler skips has none."""

import dataclasses
import weakref
from collections.abc import Callable
from typing import Any

import torch

from .._hooks import hook
from .clock import Reading

MOST_MODELS = 16


@dataclasses.dataclass
class Norms:
    names: Callable[[], list[str]]
    reading: Reading  # one for each name, and then whether the step was skipped

    def values(self) -> list[float]:
        *norms, was_skipped = self.reading.values()
        return [] if was_skipped else norms


class GradientMeter:
    """Of one model's parameters if it is given, and otherwise of all that an optimizer has."""

    def __init__(self, model: torch.nn.Module | None) -> None:
        self._is_given = model is not None
        self._models = [weakref.ref(model)] if model is not None else []
        self._unclipped: dict[int, torch.Tensor] = {}

    def is_of(self, model: torch.nn.Module | None) -> bool:
        return model is (self._models[0]() if self._is_given else None)

    def owns(self, optimizer: Any) -> bool:
        return self._is_given and bool(self._with_gradients(_parameters_of(optimizer)))

    def see(self, module: torch.nn.Module) -> bool:
        """It may have the names of some parameters. Returns whether it is new."""
        is_new = not self._is_given and all(known() is not module for known in self._models)
        if is_new:
            self._models = [*self._models[1 - MOST_MODELS :], weakref.ref(module)]
        return is_new

    def _with_gradients(self, parameters: list[torch.Tensor]) -> list[torch.Tensor]:
        if self._is_given:
            model = self._models[0]()
            wanted = set(map(id, parameters))
            parameters = (
                [each for each in model.parameters() if id(each) in wanted] if model is not None else []
            )
        return [each for each in parameters if each.grad is not None and (each.is_cpu or each.is_cuda)]

    def _measure(
        self, parameters: list[torch.Tensor], known: dict[int, torch.Tensor]
    ) -> dict[int, torch.Tensor]:
        parameters = self._with_gradients(parameters)
        new = {id(each): _dense(each.grad) for each in parameters if id(each) not in known}
        with torch.no_grad():
            norms = known | dict(
                zip(new, torch._foreach_norm(list(new.values())) if new else (), strict=True)
            )
        return {id(each): norms[id(each)] for each in parameters}

    def before_clipping(self, parameters: list[torch.Tensor]) -> None:
        """Clipping would hide the norms, and spread one parameter's NaN to all."""
        self._unclipped |= self._measure(parameters, {})

    def forget(self) -> None:
        self._unclipped = {}

    def after_step(self, optimizer: Any) -> Norms | None:
        norms = self._measure(_parameters_of(optimizer), self._unclipped)
        if not norms:
            return None
        first = next(iter(norms.values()))
        # A fused optimizer is called in any case, and told by the scaler whether to skip.
        was_skipped = getattr(optimizer, "found_inf", None)
        values = [*norms.values(), first.new_zeros(()) if was_skipped is None else was_skipped.reshape(())]
        device, identities = first.device, list(norms)
        reading = Reading(
            torch.stack([each if each.device == device else each.to(device) for each in values])
        )
        return Norms(lambda: self._names_of(identities), reading)

    def _names_of(self, identities: list[int]) -> list[str]:
        models = [model for known in self._models if (model := known()) is not None]
        names = {id(parameter): name for model in models for name, parameter in model.named_parameters()}
        return [
            names.get(each, f"the optimizer's parameter {place}") for place, each in enumerate(identities)
        ]


def _parameters_of(optimizer: Any) -> list[torch.Tensor]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]


def _dense(gradient: torch.Tensor) -> torch.Tensor:
    gradient = gradient.to_local() if hasattr(gradient, "to_local") else gradient
    gradient = gradient._values() if gradient.is_sparse else gradient
    # Its norm would overflow.
    return gradient.float() if gradient.dtype == torch.float16 else gradient


@hook("Gradients are neither recorded nor guarded")
def can_measure() -> None:
    torch._foreach_norm  # noqa: B018 (GradientMeter needs it)
