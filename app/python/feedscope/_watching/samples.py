"""Looks at a batch's samples where they are made, before collate_fn can sort, drop, pad or nest them."""

import dataclasses
import operator
from time import monotonic_ns, thread_time_ns
from typing import Any

import torch
from torch.utils.data import default_collate, default_convert, get_worker_info

from .._fields import fields_of, is_picture, is_pil
from .._generators import Generators
from .._recording.held import Culprit
from .compose import hook_composes
from .portraits import picture_of
from .prints import checksum, fingerprint
from .rows import Signature, arrange, arrays_of, culprits_in, is_batch, rows_in, signature_of
from .streams import KeyTrail, ShardSpy, key_of, label_of, stage_names

SAMPLES_FOR_DRAWS = 12
EARLY_PASSES = 4
# Fingerprints get this much time, and a hundredth of that in the dataset. In a stream's later passes only the
# first samples get one, for their order.
PATIENCE_NS = 100_000_000
OPENING_SAMPLES = 64
FOLLOWED_SAMPLES = 16
PICTURES = 8
PICTURES_INTERVAL_NS = 1_000_000_000
LARGEST_PICTURE = 16 * 2**20
MOST_EVIDENCE = 32


@dataclasses.dataclass
class Sight:
    """Of one batch. Its lists have an entry for each sample that is in the batch, or for the first few."""

    rows: int
    samples: list[int] | None = None  # their indices
    dropped: list[int] = dataclasses.field(default_factory=list)  # places among those that were fetched
    is_collated: bool = True
    keys: list[str] = dataclasses.field(default_factory=list)  # no other sample has the same
    labels: list[str] = dataclasses.field(default_factory=list)  # to find it by
    contents: list[int] = dataclasses.field(default_factory=list)
    checksums: list[tuple[int, int, int]] = dataclasses.field(default_factory=list)  # index, CRC, bytes
    # For each generator, its state after each of the worker's first samples that drew from it.
    states: dict[str, list[int]] = dataclasses.field(default_factory=dict)
    may_shard: bool = True
    # These are None or empty if the batch has the samples' rows in order.
    signatures: list[Signature | None] | None = None
    culprits: list[Culprit] | None = None
    pictures: list[torch.Tensor] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Allowance:
    """What a worker may still spend, from one pass to the next."""

    prints: int  # samples
    early_passes: int = 0  # in which its draws are compared with the other workers'
    spent: int = 0
    loading: int = 0
    evidence: int = MOST_EVIDENCE
    next_pictures: int = 0

    def has_prints(self) -> bool:
        return self.prints > 0 and self.spent < PATIENCE_NS + self.loading // 100


def whole_numbers(indices: Any) -> list[int] | None:
    try:
        many = indices.tolist() if hasattr(indices, "tolist") else indices
        numbers = [operator.index(each) for each in (many if isinstance(many, list | range) else [many])]
    except TypeError:
        return None
    return numbers if numbers and min(numbers) >= 0 else None


class SampleLook:
    """For one pass of one worker, or of the script itself if it has none."""

    def __init__(
        self,
        dataset: Any,
        is_stream: bool,
        length: int,
        worker: int | None,
        allowance: Allowance,
        generators: dict[str, Any],
    ) -> None:
        self._is_stream = is_stream
        self._allowance = allowance
        self._stride = max(length // FOLLOWED_SAMPLES, 1)
        self._sends_pictures = not worker
        self._is_worker = worker is not None
        self._generators = (
            Generators(generators)
            if (self._is_worker and (is_stream or allowance.early_passes > 0)) or allowance.has_prints()
            else None
        )
        allowance.early_passes -= 1
        self._spy = ShardSpy(get_worker_info()) if self._is_worker and is_stream else None
        self.trail = KeyTrail(dataset) if is_stream and stage_names(dataset) else None
        self._seen = 0
        self._augments_itself = False
        self._wants_prints = False  # of this batch
        self._inputs: list[Any] = []  # fingerprints of what has gone into a Compose since the last sample
        self._first_inputs: list[int] = []  # the first for each sample of this batch
        self._has_input = False
        self._keys: list[str] = []
        self._states: dict[str, list[int]] = {}

    def _print_of(self, sample: Any) -> int:
        start = thread_time_ns()
        found = fingerprint(sample)
        self._allowance.spent += thread_time_ns() - start
        return found

    def begin_batch(self) -> bool:
        """Returns whether it needs see_input() and end_sample(), which most batches are spared."""
        hook_composes()
        if self._generators and not self._is_worker:
            self._generators.drawn()  # by the script's step
        is_opening = self._is_stream and self._seen < OPENING_SAMPLES
        self._wants_prints = is_opening or (self._allowance.has_prints() and not self._augments_itself)
        return bool(self._generators or self.trail or self._wants_prints)

    def _note_draws(self) -> None:
        drawn = self._generators.drawn() if self._generators else {}
        self._augments_itself |= bool(drawn) and not self._has_input and not self._is_stream
        for name, state in drawn.items() if self._is_worker else ():
            self._states.setdefault(name, []).append(state)

    def see_input(self, value: Any) -> None:
        """Part of a sample goes into a Compose."""
        if self._seen == 0 and not self._has_input:
            self._note_draws()
        self._has_input = True
        if self._wants_prints:
            # One that is not decoded yet is printed once the Compose has done that.
            is_lazy = is_pil(value) and not is_picture(value)
            self._inputs.append(value if is_lazy else self._print_of(value))

    def _print_inputs(self) -> list[int]:
        return [each if type(each) is int else self._print_of(each) for each in self._inputs]

    def end_sample(self) -> None:
        if self._inputs:
            del self._inputs[1:]
            self._first_inputs += self._print_inputs()
            self._inputs = []
        if self._generators:
            self._note_draws()
        if self.trail and not self.trail.is_batched:
            self._keys += self.trail.take(1)
        self._seen += 1
        self._has_input = False
        if self._seen >= (SAMPLES_FOR_DRAWS if self._is_worker else 1):
            self._generators = None

    def before_collating(
        self, fetched: Any, indices: Any, is_auto: bool, collate_fn: Any, loading: int
    ) -> Sight:
        inputs, keys = self._first_inputs or self._print_inputs(), self._keys
        if self._has_input or self._seen == 0:
            self.end_sample()  # they were fetched in one call
        self._first_inputs, self._keys = [], []
        self._allowance.loading += loading
        numbers = None if self._is_stream else whole_numbers(indices)
        is_list = (
            is_auto
            and isinstance(fetched, list | tuple)
            and (self._is_stream or len(fetched) == len(indices))
        )
        is_standard = collate_fn in (default_collate, default_convert)
        if is_list:
            samples, sight = list(fetched), Sight(len(fetched), numbers)
        elif is_auto or isinstance(indices, list) or self._is_pre_batched(fetched):
            sight = Sight(len(indices) if is_auto or isinstance(indices, list) else rows_in(fetched), numbers)
            main = next(iter(fields_of(fetched, is_collated=True).values()), None)
            has_rows = main is not None and main.dim() > 0 and len(main) == sight.rows
            samples, is_standard = (
                list(main.unbind()) if main is not None and has_rows else [],
                is_standard or not has_rows,
            )
            keys = self.trail.take(sight.rows) if self.trail else []
        else:
            samples, sight = [fetched], Sight(1, numbers, is_collated=False)

        if self._wants_prints:
            self._allowance.prints -= sight.rows
            is_of_inputs = len(inputs) == sight.rows or (inputs and self._is_stream)
            contents = inputs if is_of_inputs else [] if inputs else [*map(self._print_of, samples)]
            sight.contents = [] if self._augments_itself else contents[: sight.rows]
        if numbers and len(numbers) == len(samples):
            followed = (pair for pair in zip(numbers, samples, strict=True) if pair[0] % self._stride == 0)
            sight.checksums = [(index, *checksum(sample)) for index, sample in followed if sample is not None]
        if self._is_stream:
            sight.keys = keys if any(keys) else [*map(key_of, samples)]
        if samples and isinstance(samples[0], dict):
            sight.labels = [*map(label_of, samples)]
        sight.states, self._states = self._states, {}
        sight.may_shard = self._spy is None or self._spy.was_asked
        if not is_standard and sight.is_collated:
            self._describe_each(samples, sight)
        return sight

    def _is_pre_batched(self, item: Any) -> bool:
        if self.trail:
            names = stage_names(self.trail.dataset)
            return names.count("_batched") > names.count("_unbatched")
        return self._is_stream and is_batch(item)

    def _describe_each(self, samples: list[Any], sight: Sight) -> None:
        sight.dropped = [place for place, sample in enumerate(samples) if sample is None]
        sight.signatures, sight.culprits = [], []
        for place, sample in enumerate(samples):
            arrays = arrays_of(sample)
            sight.signatures.append(signature_of(arrays))
            for culprit in culprits_in(place, sample, arrays):
                self._allowance.evidence -= 1
                values = (
                    culprit.values.clone()
                    if culprit.values is not None and self._allowance.evidence >= 0
                    else None
                )
                sight.culprits.append(culprit._replace(values=values))
        if self._sends_pictures and monotonic_ns() >= self._allowance.next_pictures:
            self._allowance.next_pictures = monotonic_ns() + PICTURES_INTERVAL_NS
            pictures = [picture_of(sample) for sample in samples[:PICTURES] if sample is not None]
            if all(each is not None and 0 < each.nbytes <= LARGEST_PICTURE for each in pictures):
                sight.pictures = [each for each in pictures if each is not None]

    def after_collating(self, batch: Any, sight: Sight) -> None:
        """Leaves out the samples that are not in the batch."""
        if sight.signatures is None:
            return
        kept = [place for place in range(sight.rows) if place not in sight.dropped]
        if rows_in(batch) < len(kept):
            order, _ = arrange([sight.signatures[place] for place in kept], fields_of(batch, True))
            # One row may also be all the samples, packed.
            if (
                order
                and len(order) < len(kept)
                and _is_only(batch, [sight.signatures[kept[each]] for each in order])
            ):
                kept, sight.pictures = sorted(kept[each] for each in order), []
        if len(kept) == sight.rows:
            return
        sight.dropped = [place for place in range(sight.rows) if place not in kept]
        sight.rows = len(kept)
        for name in ("keys", "labels", "contents", "signatures"):
            entries = getattr(sight, name)
            setattr(sight, name, [entries[place] for place in kept if place < len(entries)])
        sight.culprits = [
            each._replace(place=kept.index(each.place)) for each in sight.culprits or () if each.place in kept
        ]


def _is_only(batch: Any, signatures: list[Signature | None]) -> bool:
    """Whether its rows are no longer than the longest of these samples."""
    main = next(iter(fields_of(batch, is_collated=True).values()))
    shapes = [each.shape for each in signatures if each]
    return main.dim() == len(shapes[0]) or tuple(main.shape[1:]) == tuple(
        map(max, zip(*shapes, strict=False))
    )
