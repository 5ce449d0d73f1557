"""The few bytes from which a batch can be made again. docs/sessions.md lays them out.

A generator's state is an anchor, which the session stores once, and the way from there.
"""

import array
import dataclasses
import hashlib
import json
import random
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import torch

from .. import _native
from .._generators import State, read_state

# Replay gets through these in about a second.
MOST_TWISTS_FROM_ANCHOR = 2_000_000
MOST_TWISTS_IN_A_BATCH = 50_000
# A dataset that seeds a generator for each sample must not pay for a long search each time.
FEW_TWISTS = 64
BATCHES_BETWEEN_SEARCHES = 64
WORKER = "worker"
IS_ONE_INDEX, IS_SAMPLED = 1, 2


def packed(numbers: Iterable[int]) -> bytes:
    found = bytearray()
    for number in numbers:
        while number >= 128:
            found.append(number & 127 | 128)
            number >>= 7
        found.append(number)
    return bytes(found)


def unpacked(data: bytes) -> Iterator[int]:
    number = shift = 0
    for byte in data:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield number
            number = shift = 0


def _seeded(way: str, seed: int) -> bytes:
    """The two ways of seeding: by one word, as in torch and NumPy, and by several, as in Python."""
    return read_state(torch.Generator().manual_seed(seed) if way == "word" else random.Random(seed)).words


class Anchor(NamedTuple):
    id: int
    stored: bytes

    @staticmethod
    def of(
        name: str, numbers: tuple[int, ...], seeding: tuple[str, int] | None = None, words: bytes = b""
    ) -> "Anchor":
        stored = json.dumps([name, numbers, seeding], separators=(",", ":")).encode() + b"\0" + words
        return Anchor(int.from_bytes(hashlib.blake2b(stored, digest_size=6).digest(), "little") >> 6, stored)


def _anchored(stored: bytes) -> tuple[str, State]:
    head, _, words = stored.partition(b"\0")
    name, numbers, seeding = json.loads(head)
    return name, State(_seeded(*seeding) if seeding else words, tuple(numbers))


@dataclasses.dataclass
class _Trail:
    anchor: Anchor
    numbers: tuple[int, ...]  # the anchor's
    words: bytes  # the latest
    twists: int
    search_in: int = 0  # batches until the next long search


class RecipeWriter:
    """For one process's generators."""

    def __init__(self, worker: tuple[int, int, int] | None, seeds: list[int]) -> None:
        """`worker` has its id, their number and its seed. `seeds` may be those of any generator."""
        self._worker = Anchor.of(WORKER, worker) if worker else None
        self._seeds = seeds
        self._trails: dict[str, _Trail] = {}

    def _new_trail(self, name: str, state: State, search_in: int) -> _Trail:
        seeds = (
            {torch.initial_seed(), *self._seeds, *array.array("I", state.words[:4])}
            if state.words and not search_in
            else ()
        )
        for seed in seeds:
            for seeding in dict.fromkeys((("word", seed % 2**32), ("words", seed), ("words", seed % 2**32))):
                if (twists := _native.twists_between(_seeded(*seeding), state.words, FEW_TWISTS)) is not None:
                    return _Trail(Anchor.of(name, state.numbers, seeding), state.numbers, state.words, twists)
        return _Trail(
            Anchor.of(name, state.numbers, words=state.words), state.numbers, state.words, 0, search_in
        )

    def _follow(self, name: str, state: State) -> _Trail:
        trail, search_in = self._trails.get(name), 0
        if trail and len(trail.numbers) == len(state.numbers) and trail.twists < MOST_TWISTS_FROM_ANCHOR:
            most = FEW_TWISTS if trail.search_in else MOST_TWISTS_IN_A_BATCH
            twists = _native.twists_between(trail.words, state.words, most) if state.words else 0
            if twists is not None:
                trail.words, trail.twists, trail.search_in = state.words, trail.twists + twists, 0
                return trail
            search_in = (trail.search_in - 1) % BATCHES_BETWEEN_SEARCHES
        self._trails[name] = self._new_trail(name, state, search_in)
        return self._trails[name]

    def expect_seeding(self) -> None:
        """At the start of a pass, a state that is not on its trail may be a new seed's."""
        for trail in self._trails.values():
            trail.search_in = 0

    def write(
        self, flags: int, checksum: int, indices: list[int], states: dict[str, State]
    ) -> tuple[bytes, list[Anchor]]:
        """`indices` are needed only if they are not the step's samples. `states` are from before the batch."""
        numbers, anchors = [flags, checksum, len(indices), *indices], []
        if self._worker:
            anchors.append(self._worker)
            numbers += (self._worker.id, 0, 0)
        for name, state in states.items():
            trail = self._follow(name, state)
            changes = [pair for pair in enumerate(state.numbers) if pair[1] != trail.numbers[pair[0]]]
            numbers += (
                trail.anchor.id,
                trail.twists,
                len(changes),
                *(each for pair in changes for each in pair),
            )
            anchors.append(trail.anchor)
        return packed(numbers), anchors


@dataclasses.dataclass
class Recipe:
    flags: int
    checksum: int
    indices: list[int]
    worker: tuple[int, ...] | None
    states: dict[str, State]


def read_recipe(data: bytes, anchor_of: Callable[[int], bytes]) -> Recipe:
    """Raises ValueError for what no writer has made."""
    numbers = unpacked(data)
    try:
        flags, checksum = next(numbers), next(numbers)
        indices = [next(numbers) for _ in range(next(numbers))]
        states = {}
        for anchor in numbers:
            name, (words, start) = _anchored(anchor_of(anchor))
            twists, now = next(numbers), list(start)
            for _ in range(next(numbers)):
                place = next(numbers)
                now[place] = next(numbers)
            if twists > 2 * MOST_TWISTS_FROM_ANCHOR:
                raise ValueError("too many twists")
            states[name] = State(_native.twisted(words, twists) if twists else words, tuple(now))
    except (StopIteration, LookupError, TypeError, RuntimeError) as error:
        raise ValueError(repr(error)) from None
    worker = states.pop(WORKER, None)
    return Recipe(flags, checksum, indices, worker.numbers if worker else None, states)
