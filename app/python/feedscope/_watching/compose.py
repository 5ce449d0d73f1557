"""Times the members of any torchvision Compose that is called while a watched loader makes a batch."""

import functools
import sys
import threading
from collections.abc import Callable
from operator import is_
from time import monotonic_ns, thread_time_ns
from types import SimpleNamespace
from typing import Any

import torch

# The module, and the method that runs the members.
COMPOSES = (
    ("torchvision.transforms.transforms", "__call__"),
    ("torchvision.transforms.v2._container", "forward"),
)

_active = threading.local()
_classes: list[type] = []


class ComposeTimer:
    """Within `with`, it takes this thread's calls."""

    def __init__(self) -> None:
        self.wall = 0
        self.cpu = 0
        self.members: dict[str, list[int]] = {}  # calls and nanoseconds, by name
        self.on_input: Callable[[Any], None] | None = None
        self._last: tuple[Any, list[Any], SimpleNamespace] | None = None

    def __enter__(self) -> None:
        self._outer = getattr(_active, "timer", None)
        _active.timer = self

    def __exit__(self, *error: object) -> None:
        _active.timer = self._outer

    def run(
        self, original: Callable[..., Any], compose: Any, inputs: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        if self.on_input and inputs:
            self.on_input(inputs[0])
        # A Compose inside a member, as in RandomApply, is part of that member's time.
        _active.timer = None
        start, cpu = monotonic_ns(), thread_time_ns()
        try:
            return original(self._reused_stand_in(original, compose), *inputs, **named)
        finally:
            self.cpu += thread_time_ns() - cpu
            self.wall += monotonic_ns() - start
            _active.timer = self

    def _reused_stand_in(self, original: Callable[..., Any], compose: Any) -> SimpleNamespace:
        members, last = _all_members(compose), self._last
        if not (
            last and last[0] is compose and len(last[1]) == len(members) and all(map(is_, last[1], members))
        ):
            last = self._last = (compose, members, self._stand_in(original, compose, []))
        return last[2]

    def _stand_in(self, original: Callable[..., Any], compose: Any, names: list[str]) -> SimpleNamespace:
        """What torchvision's own loop takes for the Compose, which itself stays as it is."""
        timed = []
        for member in compose.transforms:
            if type(member) is type(compose) and type(member) in _classes:
                timed.append(functools.partial(original, self._stand_in(original, member, names)))
                continue
            name = getattr(member, "__name__", None) or type(member).__name__
            names.append(name)
            if names.count(name) > 1:
                name = f"{name} ({names.count(name)})"
            timed.append(functools.partial(_call, member, self.members.setdefault(name, [0, 0])))
        return SimpleNamespace(transforms=timed)


def _all_members(compose: Any) -> list[Any]:
    """With those of each Compose within it, any of which a dataset may replace between two samples."""
    members = list(compose.transforms)
    return members + [
        inner for each in members if type(each) is type(compose) for inner in _all_members(each)
    ]


def _call(member: Callable[..., Any], totals: list[int], *inputs: Any) -> Any:
    start = monotonic_ns()
    outputs = member(*inputs)
    totals[0] += 1
    totals[1] += monotonic_ns() - start
    return outputs


def _timed(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(self: Any, *inputs: Any, **named: Any) -> Any:
        timer = None if torch.compiler.is_compiling() else getattr(_active, "timer", None)
        return original(self, *inputs, **named) if timer is None else timer.run(original, self, inputs, named)

    return method


def hook_composes() -> None:
    """Of the modules that the script has imported so far."""
    for module, method in COMPOSES:
        compose = getattr(sys.modules.get(module), "Compose", None)
        if compose is not None and compose not in _classes:
            _classes.append(compose)
            setattr(compose, method, _timed(getattr(compose, method)))
