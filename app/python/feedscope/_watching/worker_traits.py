"""The workers guard: whether workers draw the same random numbers, or deliver the same samples."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator

from .._recording.problem import Problem
from .samples import Sight

MOST_PRINTS = 1 << 18
FEWEST_DUPLICATES = 4
# Samples that repeat within a worker say nothing by repeating between them.
TIMES_THE_OWN_REPEATS = 8
LEAST_DUPLICATE_SHARE = 0.025


@dataclasses.dataclass
class Finding:
    context: str
    field: str
    message: str


class TraitJudge:
    """In the script, for one pass."""

    def __init__(self) -> None:
        # By generator and worker.
        self._states: dict[str, dict[int, list[int]]] = collections.defaultdict(dict)
        self._rows: collections.Counter[int] = collections.Counter()
        self._may_shard = False
        self._first_worker: dict[int, int] = {}  # by a sample's print
        self._own_prints: set[tuple[int, int]] = set()
        self._own_repeats = self._copies = 0
        self._copiers: set[int] = set()

    def add(self, worker: int, sight: Sight, prints: list[int]) -> int:
        """Returns how many more pairs of workers can be compared."""
        for name, states in sight.states.items():
            self._states[name].setdefault(worker, []).extend(states)
        for each in filter(None, prints if len(self._own_prints) < MOST_PRINTS else ()):
            if (worker, each) in self._own_prints:
                self._own_repeats += 1
            elif (first := self._first_worker.setdefault(each, worker)) != worker:
                self._copies += 1
                self._copiers |= {first, worker}
            self._own_prints.add((worker, each))
        pairs = 0 if worker in self._rows else len(self._rows)
        self._rows[worker] += sight.rows
        self._may_shard |= sight.may_shard
        return pairs

    def workers(self) -> int:
        return len(self._rows)

    def duplicates(self) -> int:
        least = TIMES_THE_OWN_REPEATS * self._own_repeats + LEAST_DUPLICATE_SHARE * len(self._own_prints)
        return self._copies if self._copies >= max(least, FEWEST_DUPLICATES) else 0

    def findings(self) -> Iterator[Finding]:
        # Generators that are seeded apart, by worker or by sample, never meet in one state.
        for name, by_worker in self._states.items():
            users = {worker: set(states) for worker, states in by_worker.items() if len(set(states)) > 1}
            pairs = itertools.combinations(users, 2)
            if alike := {worker for a, b in pairs if users[a] & users[b] for worker in (a, b)}:
                yield Finding("random", name, f"{_listed(alike)} draw the same random numbers from {name}")
        if self.duplicates():
            message = (
                "deliver the same samples: an IterableDataset must give each only its share, by "
                "get_worker_info()"
            )
            yield Finding("duplicates", "", f"{_listed(self._copiers)} {message}")

    def same_draws_as(self, earlier: "TraitJudge") -> Problem | None:
        for name, by_worker in self._states.items():
            before = earlier._states.get(name, {})
            if any(
                len(states) > 3 and states[:4] == before.get(worker, [])[:4]
                for worker, states in by_worker.items()
            ):
                return Problem(
                    "same_draws",
                    "The workers draw the same random numbers in each epoch",
                    f"Each starts an epoch with {name} in the state in which it started the one before.",
                    "Seed it in worker_init_fn from torch.utils.data.get_worker_info().seed, which "
                    "is new in each epoch.",
                )
        return None

    def lack_of_sharding(self) -> Problem | None:
        """After a whole pass over a stream whose samples are changed at random, and so cannot be compared."""
        is_random = any(self._states.values())
        if (
            self._may_shard
            or not is_random
            or self.duplicates()
            or len(self._rows) < 2
            or len(set(self._rows.values())) > 1
        ):
            return None
        return Problem(
            "repeated",
            "Each worker runs the whole stream",
            "It never asks get_worker_info(), so unless it makes its samples up, each comes "
            f"{len(self._rows)} times.",
            "Split the samples in __iter__ by torch.utils.data.get_worker_info(), or set num_workers to 1.",
        )


def _listed(workers: set[int]) -> str:
    *others, last = sorted(workers)
    return f"Workers {', '.join(map(str, others))} and {last}"
