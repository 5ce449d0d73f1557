"""Keeps the batch behind a finite loss or gradient norm that is far above its recent values."""

import collections
import itertools
import math
import statistics
from collections.abc import Iterator

from .. import _native
from .held import SETTLED_BATCHES, HeldBatch, HeldBatches
from .problem import Problem

RECENT = 100
FEWEST = 8
# A spike is so many times as far above the recent median as any recent value was; twice that early on.
TIMES_THE_LARGEST = 10
# After this many steps, a level that has not come down is the new usual one.
LONGEST_SPIKE = 16
# Beyond this, only one that is twice as high as any before is kept.
USUAL_KEPT = 3
MOST_KEPT = 6
LEAST_ODDNESS = 8


class Series:
    def __init__(self) -> None:
        self._recent: collections.deque[float] = collections.deque(maxlen=RECENT)
        self._largest = -math.inf  # at least as large as any of those
        self._start: float | None = None
        self._high: list[float] = []

    def excess(self, value: float, doubt: float) -> tuple[float, float] | None:
        """For the start of a spike: how many times over its limit it is, and the usual value. It may be up to
        `doubt` times too high for a harmless reason."""
        found = self._over_limit(value / doubt if value > 0 else value)
        if found and len(self._high) < LONGEST_SPIKE:
            self._high.append(value)
            return found if len(self._high) == 1 else None
        self._recent.extend([*self._high, value] if found else [value])
        self._high.clear()
        self._largest = max(self._recent)
        if self._start is None and len(self._recent) >= FEWEST:
            self._start = abs(statistics.median(self._recent))
            # A spike among the first values would hide all later ones.
            usual = sorted(self._recent)[FEWEST * 3 // 4 - 1]
            sound = [each for each in self._recent if each - usual <= 100 * abs(usual)]
            self._recent, self._largest = collections.deque(sound, RECENT), max(sound)
        return None

    def _over_limit(self, value: float) -> tuple[float, float] | None:
        if self._start is None or value <= self._largest:
            return None
        usual = statistics.median(self._recent)
        times = TIMES_THE_LARGEST * (1 if len(self._recent) >= 4 * FEWEST else 2)
        # Near zero, late in training, a loss varies by orders of magnitude.
        limit = max(times * (self._largest - usual), abs(usual) / 2, self._start / 2)
        return ((value - usual) / limit, usual) if value - usual > limit > 0 else None


def _sizes(batch: HeldBatch) -> Iterator[tuple[str, int, float]]:
    """For each field and each place: its largest magnitude."""
    order, fields = batch.arranged()
    for name, tensor in fields.items() if order else ():
        if (
            order
            and not tensor.is_complex()
            and tensor.numel()
            and tensor.dim()
            and len(tensor) == len(order)
            and (name == "padded" or "padded" not in fields)
        ):
            sizes = tensor.detach().reshape(len(tensor), -1).float().abs().nan_to_num(0, 0, 0).amax(1)
            yield from zip(itertools.repeat(name), order, sizes.tolist())


def _oddness(batch: HeldBatch, earlier: list[HeldBatch], largest: dict[str, float]) -> dict[int, float]:
    """By place: its largest value over the largest in the earlier batches, and before those."""
    usual = dict(largest)
    for name, _, size in itertools.chain.from_iterable(map(_sizes, earlier)):
        usual[name] = max(usual.get(name, 0), size)
    oddness: dict[int, float] = {}
    for name, place, size in _sizes(batch):
        if usual.get(name):
            oddness[place] = max(oddness.get(place, 0), min(size / usual[name], 1e12))
    return oddness


class SpikeGuard:
    def __init__(self, session: _native.Session, held: HeldBatches) -> None:
        self._session = session
        self._held = held
        self._series: dict[tuple[str, object], Series] = collections.defaultdict(Series)
        self._usual_rows = 0
        self._kept: list[float] = []  # their excesses
        self._latest = -LONGEST_SPIKE
        self._largest: dict[str, float] = {}  # by field, in the batches that are judged and made no spike
        self._unjudged: list[HeldBatch] = []
        self._epoch_start = (0, 0)  # the latest epoch, and its first step
        self._has_unexplained = False

    def start_anew(self) -> None:
        self._series.clear()

    def _follow(self, suspects: list[HeldBatch], name: str) -> None:
        if suspects[-1].epoch != self._epoch_start[0]:
            self._epoch_start = suspects[-1].epoch, suspects[-1].step
        if name == "loss":
            settled = [each for each in self._unjudged if each.step < suspects[0].step - SETTLED_BATCHES]
            for field, size in (
                pair for each in settled if abs(each.step - self._latest) > 1 for pair in each.largest.items()
            ):
                self._largest[field] = max(self._largest.get(field, 0), size)
            self._unjudged = [*self._unjudged[len(settled) :], suspects[-1]]

    def judge(self, name: str, kind: object, value: float, suspects: list[HeldBatch], doubt: float) -> None:
        """It is compared with those of its `kind`, such as of as many backward passes. `suspects` are all
        that may be behind it, the step's own last."""
        if not math.isfinite(value) or not suspects:
            return
        self._follow(suspects, name)
        # The mean over a short last batch varies more.
        rows = sum(each.rows for each in suspects)
        self._usual_rows = max(self._usual_rows, suspects[-1].rows)
        found = self._series[name, kind].excess(
            value, doubt * math.sqrt(max(self._usual_rows / max(rows, 1), 1))
        )
        if not found or any(each.step <= self._latest + 1 for each in suspects):
            return
        excess, usual = found
        self._latest = suspects[-1].step
        if len(self._kept) < USUAL_KEPT or (len(self._kept) < MOST_KEPT and excess > 2 * max(self._kept)):
            self._keep(
                f"The {name} of step {suspects[-1].step} is {value:.4g}, where it is usually {usual:.3g}",
                suspects,
                excess,
            )

    def _keep(self, title: str, suspects: list[HeldBatch], excess: float) -> None:
        earlier = [each for each in self._held if each.step < suspects[0].step and each.fields]
        oddness = {
            batch: _oddness(batch, earlier, self._largest) for batch in reversed(suspects) if batch.fields
        }
        batch = max(oddness, key=lambda each: max(oddness[each].values(), default=0), default=suspects[-1])
        odd = sorted(
            (pair for pair in oddness.get(batch, {}).items() if pair[1] >= LEAST_ODDNESS),
            key=lambda pair: -pair[1],
        )
        if odd:
            problem = Problem(
                "spike",
                title,
                f"It has values {odd[0][1]:,.0f} times as large as any in the batches before.",
                "Look at the sample, and at the transform that makes those values.",
                step=batch.step,
            )
            keys = batch.picks()
            problem.samples = [(keys[place][0], batch.origin_of(keys[place][0])) for place, _ in odd]
        elif self._epoch_start[1] >= suspects[0].step or (
            self._has_unexplained and excess < 2 * max(self._kept)
        ):
            # Scripts change their model or their loss between epochs.
            return
        else:
            batch, self._has_unexplained = suspects[-1], True
            problem = Problem(
                "spike",
                title,
                ("None has unusually large values. Whether" if oddness.get(batch) else "Whether")
                + " a sample is the cause cannot be told.",
                "Look at the batch, for a wrong label or a corrupt sample. The cause may also be the "
                "learning rate.",
                step=batch.step,
            )
            problem.samples = [(key[0], each.origin_of(key[0])) for each in suspects for key in each.picks()]
        self._kept.append(excess)
        if 0 < 2 * batch.rows <= self._usual_rows:
            problem.detail += f" The batch is a short one, of {batch.rows}."
        if batch.fields:
            self._session.add_records(batch.records("spike", oddness[batch]), batch.step, batch.epoch)
            problem.detail += (
                " The script changed the batch in place, and it is kept as changed." * batch.was_changed()
            )
        self._session.add_problem(problem)
