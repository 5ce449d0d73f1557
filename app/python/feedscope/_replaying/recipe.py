"""The few bytes from which a batch can be made again. docs/sessions.md lays them out.

A generator's state is an anchor, which the session stores once, and the way from there.
"""

import array
import dataclasses
import functools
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
PCG_FACTOR = 0x2360ED051FC65DA44385DF649FCCF645
IS_ONE_INDEX = 1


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
    def of(stored: bytes) -> "Anchor":
        return Anchor(int.from_bytes(hashlib.blake2b(stored, digest_size=6).digest(), "little") >> 6, stored)


def _anchor_at(name: str, state: State, seeding: tuple[str, int] | None) -> Anchor:
    return Anchor.of(
        json.dumps([name, state.numbers, seeding]).encode() + b"\0" + (b"" if seeding else state.words)
    )


@functools.lru_cache(maxsize=256)
def _pcg_jumps(increment: int) -> list[tuple[int, int, int]]:
    """NumPy's usual generator, PCG64, is linear. For each power of two: what so many steps multiply and
    add."""
    jumps = [(1, PCG_FACTOR, increment)]
    for _ in range(40):
        bit, factor, addend = jumps[-1]
        jumps.append((2 * bit, factor * factor % 2**128, (factor + 1) * addend % 2**128))
    return jumps


def _pcg_distance(earlier: tuple[int, ...], later: tuple[int, ...]) -> int:
    """0 unless they are two near states of one such generator, each with its increment."""
    if len(earlier) != 4 or earlier[1] != later[1]:
        return 0
    state, steps = earlier[0], 0
    for bit, factor, addend in _pcg_jumps(earlier[1]):
        if state == later[0]:
            return steps
        if (state ^ later[0]) & bit:
            state, steps = (state * factor + addend) % 2**128, steps + bit
    return 0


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
        self._worker = worker
        self._listed: list[Anchor] = []  # one that has the worker and lists the others, and then those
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
                    return _Trail(_anchor_at(name, state, seeding), state.numbers, state.words, twists)
        return _Trail(_anchor_at(name, state, None), state.numbers, state.words, 0, search_in)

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
        """`indices` are needed only if they are not the step's samples. `states` are from before the
        batch."""
        ways = {name: self._way_to(name, state) for name, state in states.items()}
        anchors = [trail.anchor for trail in self._trails.values()]
        if anchors != self._listed[1:] or not self._listed:
            self._listed = [
                Anchor.of(json.dumps([self._worker, [each.id for each in anchors]]).encode()),
                *anchors,
            ]
        numbers = [flags, checksum, self._listed[0].id, len(indices), *indices]
        return packed(
            numbers + [number for name in self._trails for number in ways.get(name, [0])]
        ), self._listed

    def _way_to(self, name: str, state: State) -> list[int]:
        trail = self._follow(name, state)
        steps, start = trail.twists, trail.numbers
        if not state.words and (steps := _pcg_distance(start, state.numbers)):
            start = (state.numbers[0], *start[1:])
        changed = [place for place, number in enumerate(state.numbers) if number != start[place]]
        return [1 + sum(2 << place for place in changed), steps, *(state.numbers[place] for place in changed)]


@dataclasses.dataclass
class Recipe:
    flags: int
    checksum: int
    indices: list[int]
    worker: tuple[int, ...] | None
    states: dict[str, State]


def _state_from(stored: bytes, changed: int, numbers: Iterator[int]) -> tuple[str, State]:
    head, _, words = stored.partition(b"\0")
    name, now, seeding = json.loads(head)
    words, steps = _seeded(*seeding) if seeding else words, next(numbers)
    if words and steps > 2 * MOST_TWISTS_FROM_ANCHOR:
        raise ValueError("too many twists")
    if steps and not words:
        for bit, factor, addend in _pcg_jumps(now[1]):
            now[0] = (now[0] * factor + addend) % 2**128 if steps & bit else now[0]
    now = [next(numbers) if changed & 2 << place else number for place, number in enumerate(now)]
    return name, State(words and _native.twisted(words, steps), tuple(now))


def read_recipe(data: bytes, anchor_of: Callable[[int], bytes]) -> Recipe:
    """Raises ValueError for what no writer has made."""
    numbers = unpacked(data)
    try:
        flags, checksum = next(numbers), next(numbers)
        worker, anchors = json.loads(anchor_of(next(numbers)))
        indices = [next(numbers) for _ in range(next(numbers))]
        states = [
            _state_from(anchor_of(each), changed, numbers) for each in anchors if (changed := next(numbers))
        ]
        return Recipe(flags, checksum, indices, worker and tuple(map(int, worker)), dict(states))
    except (StopIteration, LookupError, TypeError, RuntimeError) as error:
        raise ValueError(repr(error)) from None
