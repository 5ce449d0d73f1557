"""Times the members of any Compose that is called while a watched loader makes a batch.

A Compose is a class of that name which loops over its list `transforms`. For the call, that list is one which
times the loop's turns, so the members themselves are called as ever.
"""

import functools
import itertools
import operator
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from time import monotonic_ns, thread_time_ns
from typing import Any

import torch

from .strips import Strips

# These may be out of a dataset's reach, as in a closure.
MODULES = (
    "torchvision.transforms.transforms",
    "torchvision.transforms.v2._container",
    "albumentations.core.composition",
)
# Members that draw, besides those with a `p` between 0 and 1.
RANDOM_MEMBERS = (
    "Rand",
    "ColorJitter",
    "AutoAugment",
    "TrivialAugment",
    "AugMix",
    "Elastic",
    "GaussianNoise",
    "ScaleJitter",
)


class _Active(threading.local):
    timer: "ComposeTimer | None" = None


_active = _Active()
_classes: set[type] = set()


def _is_random(name: str, member: Any) -> bool:
    chance = getattr(member, "p", None)
    chance = chance if isinstance(chance, int | float) else 1
    is_always_done = chance == 1 and name.endswith(
        ("Flip", "Grayscale", "Invert", "Equalize", "Autocontrast")
    )
    return 0 < chance < 1 or (chance > 0 and name.startswith(RANDOM_MEMBERS) and not is_always_done)


class _TimedMembers(list[Any]):
    def __init__(self, timer: "ComposeTimer", members: list[Any], names: list[str]) -> None:
        super().__init__(members)
        self._timer = timer
        timer.lists.append(self)
        self.given = tuple(members)
        self.calls = 0
        self.totals: list[list[int]] = []
        self.names: list[str] = []
        self.inner: dict[int, _TimedMembers] = {}
        for member in members:
            if type(member) in _classes and type(getattr(member, "transforms", None)) is list:
                self.inner[id(member)] = _TimedMembers(timer, member.transforms, names)
                self.totals.append([0, 0])  # which go nowhere, since its own members are timed
                self.names.append("")
                continue
            name = getattr(member, "__name__", None) or type(member).__name__
            names.append(name)
            self.names.append(name)
            numbered = name if names.count(name) == 1 else f"{name} ({names.count(name)})"
            self.totals.append(timer.members.setdefault(numbered, [0, 0]))
            if _is_random(name, member):
                timer.random[numbered] = None

    def is_of(self, members: list[Any]) -> bool:
        """A dataset may replace any of them between two samples."""
        return len(self.given) == len(members) and all(map(operator.is_, members, self.given))

    def __iter__(self) -> Iterator[Any]:
        members, timer = list.__iter__(self), self._timer
        if _active.timer is not timer:
            return members
        return self._with_strips(members, timer.strips) if timer.strips else self._turns(members)

    def _turns(self, members: Iterator[Any]) -> Iterator[Any]:
        start = monotonic_ns()
        for totals, member in zip(self.totals, members, strict=False):
            yield member
            end = monotonic_ns()
            totals[1] += end - start
            start = end
        yield from members

    def _with_strips(self, members: Iterator[Any], strips: Strips) -> Iterator[Any]:
        for name, member in zip(
            itertools.chain(self.names, itertools.repeat("")), self._turns(members), strict=False
        ):
            if name:
                strips.begin_member(name, sys._getframe(1))
            yield member
            strips.end_member()


class ComposeTimer:
    """Within `with`, it takes this thread's calls."""

    def __init__(self, reads_cpu: bool = False) -> None:
        """Reading a thread's CPU clock often costs it its core, if another wants that."""
        self.reads_cpu = reads_cpu
        self.wall = 0
        self.cpu = 0
        self.members: dict[str, list[int]] = {}  # calls and nanoseconds, by name
        self.random: dict[str, None] = {}
        self.on_input: Callable[[tuple[Any, ...], dict[str, Any]], None] | None = None
        self.strips: Strips | None = None  # for one call, which on_input may set
        self.lists: list[_TimedMembers] = []
        self._running: _TimedMembers | None = None
        self._known: dict[int, _TimedMembers] = {}

    def __enter__(self) -> None:
        self._outer = _active.timer
        _active.timer = self

    def __exit__(self, *error: object) -> None:
        _active.timer = self._outer
        for timed in self.lists:
            for totals in timed.totals:
                totals[0] += timed.calls
        self._known, self.lists = {}, []

    def run(
        self, original: Callable[..., Any], compose: Any, inputs: tuple[Any, ...], named: dict[str, Any]
    ) -> Any:
        attributes = compose.__dict__
        members, outer = attributes.get("transforms"), self._running
        # A Compose inside a member, as in RandomApply, is part of that member's time.
        timed = (outer.inner if outer is not None else self._known).get(id(compose))
        if type(members) is not list or (outer is not None and (timed is None or not timed.is_of(members))):
            return original(compose, *inputs, **named)
        if timed is None or not timed.is_of(members):
            timed = self._known[id(compose)] = _TimedMembers(self, members, [])
        if outer is None and self.on_input:
            self.on_input(inputs, named)
        timed.calls += 1
        start, cpu = monotonic_ns(), thread_time_ns() if self.reads_cpu else 0
        self._running = attributes["transforms"] = timed
        try:
            return original(compose, *inputs, **named)
        finally:
            self._running = outer
            if self.strips and outer is None:
                self.strips.end_member()
                self.strips = None
            if attributes.get("transforms") is timed:
                members[:] = timed.copy()
                attributes["transforms"] = members
            if outer is None:
                self.cpu += thread_time_ns() - cpu if self.reads_cpu else 0
                self.wall += monotonic_ns() - start


def _timed(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def method(self: Any, /, *inputs: Any, **named: Any) -> Any:
        timer = None if torch.compiler.is_compiling() else _active.timer
        return original(self, *inputs, **named) if timer is None else timer.run(original, self, inputs, named)

    return method


def hook_composes(values: Iterable[Any] = ()) -> None:
    """Those of the modules that the script has imported so far, and those that these values are or are of."""
    for value in (*values, *(getattr(sys.modules.get(module), "Compose", None) for module in MODULES)):
        kind: Any = value if issubclass(type(value), type) else type(value)
        if "Compose" in kind.__name__ and kind not in _classes:
            method = "forward" if issubclass(kind, torch.nn.Module) else "__call__"
            if any(method in vars(each) for each in kind.__mro__):
                _classes.add(kind)
                setattr(kind, method, _timed(getattr(kind, method)))
