"""Finds the random number generators that a dataset can reach, and reads their states."""

import pickle
import random
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import torch

DEEPEST = 5
WIDEST = 64


def _state_getter(value: Any) -> Callable[[], Any] | None:
    numpy = sys.modules.get("numpy.random")
    kind = type(value)
    if issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
        return lambda: value.getstate()
    if issubclass(kind, torch.Generator) and value.device.type == "cpu":
        return lambda: value.get_state().view(torch.int64).tolist()
    if numpy and issubclass(kind, numpy.RandomState):
        return lambda: value.get_state(legacy=False)
    if numpy and issubclass(kind, numpy.Generator):
        return lambda: value.bit_generator.state
    return None


def _members(value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) in (list, tuple):
        if len(value) <= WIDEST:
            yield from ((f"[{place}]", member) for place, member in enumerate(value))
    elif type(members := getattr(value, "__dict__", None)) is dict and not isinstance(value, type(sys)):
        yield from ((f".{name}", member) for name, member in list(members.items())[:WIDEST])


def reachable(dataset: Any) -> list[tuple[str, Any]]:
    """Its attributes and theirs, and then the globals of its module, each with the way to it."""
    found: list[tuple[str, Any]] = []
    level, seen = [("dataset", dataset)], set()
    for _ in range(DEEPEST):
        level = [(name + part, member) for name, value in level for part, member in _members(value)][
            : WIDEST**2
        ]
        level = [each for each in level if id(each[1]) not in seen]
        seen |= {id(value) for _, value in level}
        found += level
    module = sys.modules.get(type(getattr(dataset, "dataset", dataset)).__module__)
    return found + (list(vars(module).items()) if module else [])


class Generators:
    """The global ones, and those that the dataset can reach."""

    def __init__(self, dataset: Any) -> None:
        found: list[tuple[str, Any]] = [("random", random._inst), ("torch", torch.default_generator)]
        if numpy := sys.modules.get("numpy.random"):
            found.append(("numpy.random", numpy.mtrand._rand))
        found += reachable(dataset)
        firsts = {id(value): (name, value) for name, value in reversed(found)}
        self._getters = {name: getter for name, value in firsts.values() if (getter := _state_getter(value))}
        self._states = self._read()

    def _read(self) -> dict[str, int]:
        return {name: zlib.crc32(pickle.dumps(get())) for name, get in self._getters.items()}

    def drawn(self) -> dict[str, int]:
        """The new states of those that have moved since the last call."""
        before, self._states = self._states, self._read()
        return {name: state for name, state in self._states.items() if state != before[name]}
