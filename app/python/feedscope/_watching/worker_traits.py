"""The workers guard: whether workers draw the same random numbers, or deliver the same samples."""

import collections
import dataclasses
import hashlib
import itertools
from collections.abc import Iterator
from time import thread_time_ns
from typing import Any

from .._fields import is_dense, leaves_of
from .._generators import Generators

SAMPLES_FOR_DRAWS = 12
SAMPLES_FOR_DUPLICATES = 256
PATIENCE_NS = 20_000_000
ELEMENTS_PER_PRINT = 1024


@dataclasses.dataclass
class Traits:
    """Of some of a worker's first samples in a pass."""

    # For each generator, its state after each sample that drew from it.
    states: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    # An iterable dataset's samples, or what went into their Compose.
    prints: list[bytes] = dataclasses.field(default_factory=list)


def fingerprint(sample: Any) -> bytes:
    digest = hashlib.blake2b(digest_size=8)
    for _, leaf in leaves_of(sample):
        if is_dense(leaf):
            leaf = leaf.detach().reshape(-1)[:: leaf.numel() // ELEMENTS_PER_PRINT | 1].tolist()
        elif type(leaf).__module__.startswith(("numpy", "PIL.")) and hasattr(leaf, "tobytes"):
            leaf = leaf.tobytes()
        elif not isinstance(leaf, str | bytes | int | float):
            continue
        digest.update(
            leaf[:: len(leaf) // (64 * ELEMENTS_PER_PRINT) | 1]
            if isinstance(leaf, bytes)
            else ascii(leaf).encode()
        )
    return digest.digest()


class TraitTaker:
    """In a worker."""

    def __init__(self, dataset: Any, is_iterable: bool) -> None:
        self._generators = Generators(dataset)
        self._most = SAMPLES_FOR_DUPLICATES if is_iterable else SAMPLES_FOR_DRAWS
        self._is_iterable = is_iterable
        self._count = 0
        self._spent = 0
        self._input: Any = None
        self._traits = Traits()

    def see_input(self, value: Any) -> None:
        if self._input is None:
            self._input = value

    def add(self, sample: Any) -> None:
        unaugmented, self._input = self._input, None
        if self.is_done():
            return
        start = thread_time_ns()
        self._count += 1
        if self._count <= SAMPLES_FOR_DRAWS:
            for name, state in self._generators.drawn().items():
                self._traits.states.setdefault(name, []).append(state)
        if self._is_iterable:
            self._traits.prints.append(fingerprint(sample if unaugmented is None else unaugmented))
        self._spent += thread_time_ns() - start

    def is_done(self) -> bool:
        return self._count >= (self._most if self._spent < PATIENCE_NS else SAMPLES_FOR_DRAWS)

    def take(self) -> Traits:
        traits, self._traits = self._traits, Traits()
        return traits


@dataclasses.dataclass
class Finding:
    context: str
    field: str
    message: str


class TraitJudge:
    """In the script, for one pass."""

    def __init__(self) -> None:
        self._states: dict[str, dict[int, set[int]]] = collections.defaultdict(dict)
        self._prints: dict[int, list[bytes]] = collections.defaultdict(list)
        self._workers: set[int] = set()
        self.duplicates = 0

    def add(self, worker: int, traits: Traits) -> int:
        """Returns how many more pairs of workers can be compared."""
        for name, states in traits.states.items():
            self._states[name].setdefault(worker, set()).update(states)
        self._prints[worker] += traits.prints
        pairs = 0 if worker in self._workers else len(self._workers)
        self._workers.add(worker)
        return pairs

    def findings(self) -> Iterator[Finding]:
        yield from self._same_draws()
        yield from self._same_samples()

    def _same_draws(self) -> Iterator[Finding]:
        # Generators that are seeded apart, by worker or by sample, never meet in one state.
        for name, by_worker in self._states.items():
            users = [worker for worker, states in by_worker.items() if len(states) > 1]
            pairs = itertools.combinations(users, 2)
            if alike := {worker for a, b in pairs if by_worker[a] & by_worker[b] for worker in (a, b)}:
                yield Finding("random", name, f"{_listed(alike)} draw the same random numbers from {name}")

    def _same_samples(self) -> Iterator[Finding]:
        # Samples that repeat within a worker say nothing by repeating between them.
        varied = {
            worker: set(prints)
            for worker, prints in self._prints.items()
            if len(prints) > 3 and len(set(prints)) >= 0.9 * len(prints)
        }
        alike = {
            worker
            for a, b in itertools.combinations(varied, 2)
            if 2 * len(varied[a] & varied[b]) > min(len(varied[a]), len(varied[b]))
            for worker in (a, b)
        }
        if alike:
            seen = [each for worker in alike for each in varied[worker]]
            self.duplicates = max(self.duplicates, len(seen) - len(set(seen)))
            yield Finding(
                "duplicates",
                "",
                f"{_listed(alike)} deliver the same samples: each runs through the whole "
                "IterableDataset, which must shard itself by get_worker_info()",
            )


def _listed(workers: set[int]) -> str:
    *others, last = sorted(workers)
    return f"Workers {', '.join(map(str, others))} and {last}"
