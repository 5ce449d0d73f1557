"""Each field's figures through a run, and what they show: a scale that no one means, or data that drifts."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator
from time import monotonic_ns

import torch

from .. import _native
from .._arrays import array_of
from .._generators import Reached
from .._recording.problem import Problem
from .contents import Contents
from .portraits import channels_first

SHORTEST_WINDOW_NS = 5_000_000_000
WINDOWS_IN_RUN = 20
MOST_FIELDS = 32
# Of the field's own deviation, between two epochs.
LEAST_DRIFT = 0.05
UNMISTAKABLE_GROWTH = 1.5

Normal = tuple[list[float], list[float]]  # each channel's mean and std
UNCHANGED: Normal = ([0.0], [1.0])
USUAL_NORMALS: list[Normal] = [
    ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]),
    ([0.4914, 0.4822, 0.4465], [0.2023, 0.1994, 0.2010]),
    ([0.4914, 0.4822, 0.4465], [0.2470, 0.2435, 0.2616]),
    ([0.1307], [0.3081]),
    ([0.5], [0.5]),
]


def normals_in(reached: Reached) -> list[Normal]:
    normals = []
    for _, value in reached:
        members = getattr(value, "__dict__", {}) if "Normalize" in type(value).__name__ else {}
        if members.get("mean") is not None and members.get("std") is not None:
            mean, std = (
                torch.as_tensor(members[name], device="cpu").flatten().tolist() for name in ("mean", "std")
            )
            normals += [(mean, std)] * (0 <= min(mean) <= max(mean) < 1 and 0 < min(std) <= max(std) <= 1)
    return normals


def _before(picture: torch.Tensor, normal: Normal) -> torch.Tensor | None:
    """Some of its values, as they were before such a Normalize."""
    mean, std = (picture.new_tensor(each, dtype=torch.float64).view(-1, 1) for each in normal)
    if len(mean) not in (1, len(picture)) or len(std) not in (1, len(picture)):
        return None
    values = picture.flatten(1)
    return values[:, :: values.shape[1] // 2048 + 1].double() * std + mean


def _are_bytes(values: torch.Tensor, exactly: bool) -> bool:
    """Whether they span much of 0 to 255, and go little beyond."""
    if not (float(values.min()) >= -30 and 30 <= float(values.max()) <= 285):
        return False
    lit = values[values.abs() > 0.5]
    return not exactly or (
        len(lit.round().unique()) >= 8 and float(((lit - lit.round()).abs() < 0.05).double().mean()) > 0.7
    )


def wrong_scale(pictures: list[torch.Tensor], name: str, normals: list[Normal]) -> Problem | None:
    """Of the rows of one field. Without the dataset's own Normalize, the values must prove to be bytes."""
    pictures = [
        channels_first(each.detach()) for each in pictures if each.is_cpu and each.is_floating_point()
    ]
    if not pictures or any(
        each.dim() != 3 or len(each) not in (1, 3) or min(each.shape[1:]) < 4 for each in pictures
    ):
        return None
    figures = _native.Figures()
    for each in pictures:
        figures.merge(_native.figures_of(array_of(each), 1 << 20))
    span = f"The values of field {name} go from {figures.min:.4g} to {figures.max:.4g}"
    is_colour = all(len(each) == 3 for each in pictures)

    def were_bytes(normal: Normal, factor: float, exactly: bool) -> bool:
        rows = (values for each in pictures if (values := _before(each, normal)) is not None)
        return 2 * sum(_are_bytes(values * factor, exactly) for values in rows) > len(pictures)

    # Each with whether the values must be whole bytes, and whether it is then sure. Resizing blurs bytes.
    trials = [(each, False, True) for each in normals] + [
        (each, True, True) for each in (*USUAL_NORMALS, UNCHANGED)
    ]
    trials += [(USUAL_NORMALS[0], False, False), (UNCHANGED, False, False)] * is_colour
    for normal, exactly, is_sure in trials:
        seem = "are" if is_sure else "seem to be"
        if figures.max > 290 and (is_sure or -3 < figures.min < -1) and were_bytes(normal, 1, exactly):
            advice = "Divide by 255 before Normalize, as ToTensor and ToDtype(scale=True) do."
            return Problem(
                "value_range",
                f"Pixels of 0 to 255 {seem} normalised as if they were 0 to 1",
                f"{span}.",
                advice,
                is_sure,
            )
        if were_bytes(normal, 255**2, exactly):
            advice = "ToTensor and ToDtype(scale=True) divide already. Remove the other division."
            return Problem(
                "value_range",
                f"Pixels {seem} divided by 255 twice",
                f"{span}, so that they hardly differ.",
                advice,
                is_sure,
            )
    return None


@dataclasses.dataclass
class _Epoch:
    fields: dict[str, _native.Figures] = dataclasses.field(default_factory=dict)
    changed_stores: set[str] = dataclasses.field(default_factory=set)
    rows: int = 0


class ValueLedger:
    def __init__(self) -> None:
        self._start = monotonic_ns()
        self._window: dict[str, tuple[str, _native.Figures]] = {}
        self._first_step = self._window_end = 0
        self._epoch = -1
        self._epochs: list[_Epoch] = []  # the first, and the latest few

    def add(
        self,
        records: _native.Records,
        contents: Contents,
        changed_stores: list[str],
        rows: int,
        step: int,
        epoch: int,
    ) -> None:
        now = monotonic_ns()
        if epoch != self._epoch:
            self._epochs = [*self._epochs[:1], *self._epochs[1:][-3:], _Epoch()]
        if epoch != self._epoch or now >= self._window_end:
            self._window, self._first_step, self._epoch = {}, step, epoch
            self._window_end = now + max(SHORTEST_WINDOW_NS, (now - self._start) // WINDOWS_IN_RUN)
        whole = self._epochs[-1]
        whole.rows += rows
        whole.changed_stores.update(changed_stores)
        for name, (dtype, figures) in itertools.islice(contents.fields.items(), MOST_FIELDS):
            if figures.count:
                window = self._window.setdefault(name, (dtype, _native.Figures()))[1]
                window.merge(figures)
                records.set_values(self._first_step, name, dtype, window)
                whole.fields.setdefault(name, _native.Figures()).merge(figures)

    def _drifts(self) -> Iterator[tuple[str, list[_native.Figures], list[str]]]:
        epochs = [each for each in self._epochs if each.rows == self._epochs[0].rows]
        # A cache is filled only once.
        counts = collections.Counter(name for each in epochs for name in each.changed_stores)
        changed = sorted(name for name, count in counts.items() if count > 1)
        for name, first in epochs[0].fields.items():
            series = [each.fields[name] for each in epochs if name in each.fields]
            last = series[-1]
            # Augmentation moves the figures of a few samples by itself.
            least = first.std * max(LEAST_DRIFT, 4 / epochs[0].rows ** 0.5)
            has_moved = max(abs(last.mean - first.mean), abs(last.std - first.std)) > least
            ratios = [later.std / earlier.std for earlier, later in itertools.pairwise(series) if earlier.std]
            runs_away = len(ratios) >= 2 and (
                min(ratios) > UNMISTAKABLE_GROWTH or max(ratios) < 1 / UNMISTAKABLE_GROWTH
            )
            if has_moved and (changed or runs_away):
                yield name, series, changed

    def drift(self) -> Problem | None:
        """Over the epochs that are as long as the first."""
        for name, series, changed in self._drifts() if self._epochs else ():
            first, last = series[0], series[-1]
            detail = (
                f"Field {name} had a mean of {first.mean:.3g} and a std of {first.std:.3g} in the first "
                f"epoch, and has {last.mean:.3g} and {last.std:.3g} in the latest."
            )
            if not changed:
                return Problem(
                    "drift",
                    "The values drift from epoch to epoch",
                    f"{detail} Why, cannot be told.",
                    "If __getitem__ changes stored data in place, copy it first.",
                )
            return Problem(
                "drift",
                "The values drift from epoch to epoch",
                f"{detail} What is stored in {changed[0]} changes while the batches are made.",
                "Unless that is meant, copy each sample with clone() or copy() before changing it in place.",
                is_fault=True,
            )
        return None
