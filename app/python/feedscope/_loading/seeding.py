"""Lends the generators that a script's own code draws from to a key, and gives them back as they were."""

import contextlib
import random
import threading
from collections.abc import Iterator
from typing import Any

import torch

from .._generators import generators_in, reachable, read_state, write_state


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class Seeder:
    """The global generators are the whole process's, so the script must not run while they are lent. One
    that is made off the main thread cannot know that, and leaves all generators alone."""

    def __init__(self, dataset: Any, code: Any) -> None:
        """It also finds those that `dataset` and `code` hold."""
        # NumPy loads this at its first use, which would be too late.
        with contextlib.suppress(ImportError):
            import numpy.random  # noqa: F401
        found = generators_in(dataset, reachable(dataset, code)) if is_main_thread() else {}
        self._generators = list(found.values())

    def seed(self, number: int) -> None:
        for place, generator in enumerate(self._generators):
            # Equal seeds would give NumPy's and torch's twisters the same numbers.
            own = (number + place * 0x9E3779B97F4A7C15) % 2**63
            if isinstance(generator, torch.Generator):
                generator.manual_seed(own)
            elif isinstance(generator, random.Random):
                generator.seed(own)
            elif (bits := getattr(generator, "bit_generator", None)) is not None:
                bits.state = type(bits)(own).state
            elif type(bits := generator._bit_generator).__name__ == "MT19937":
                generator.seed(own % 2**32)
            else:
                generator.set_state(type(bits)(own).state)

    @contextlib.contextmanager
    def lent(self) -> Iterator[None]:
        states = [read_state(generator) for generator in self._generators]
        try:
            yield
        finally:
            for generator, state in zip(self._generators, states, strict=True):
                write_state(generator, state)
