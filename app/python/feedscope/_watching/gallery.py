"""Portrays the rows of one watched source's batches: for thumbnails, for kept batches, as text and as
strips."""

from collections.abc import Callable
from time import monotonic_ns
from typing import Any

import torch

from .. import _native
from .._fields import Fields
from .portraits import (
    Conventions,
    Facts,
    channels_first,
    facts_of,
    json_of,
    main_of,
    portrait_of,
    shown_array,
)
from .rows import places_of, split_rows
from .samples import LARGEST_PICTURE, PICTURES, Sight
from .strips import Stage
from .tokens import Tokens

MOST_PORTRAITS = 256
ROWS_FOR_BOX_FORMAT = 64
# Text is stored for each step while that takes no more than this, and then a three-hundredth of the time.
TEXT_ALLOWANCE_NS = 500_000_000
MOST_TEXT_BYTES = 32 * 2**20


class Rows:
    """One batch, with whose each row is."""

    def __init__(
        self, fields: Fields, sight: Sight, samples: list[int], origin_of: Callable[[int], str], most: int
    ) -> None:
        self.samples, self.origin_of = samples, origin_of
        self.rows = split_rows(
            fields, sight.rows, most if sight.signatures is None else max(most, sight.rows)
        )
        self.places = places_of(self.rows, sight.signatures) if self.rows else None
        # A collate_fn may pack the samples into fewer rows.
        if (
            not self.rows
            and sight.signatures
            and (main := next(iter(fields.values()), None)) is not None
            and main.dim() > 1
        ):
            self.rows = split_rows(fields, len(main), most)

    def sample_at(self, row: int) -> int | None:
        return self.samples[self.places[row]] if self.places else None

    def add(
        self,
        records: _native.Records,
        row: int,
        sample: int | None,
        stage: int,
        title: str,
        portrait: tuple[str, bytes, str],
    ) -> None:
        records.add_portrait(
            row, stage, title, sample, "" if sample is None else self.origin_of(sample), *portrait
        )


class Gallery:
    def __init__(self, fields: Fields, sight: Sight, loader: Any, has_indices: bool) -> None:
        """`fields` are the first batch's, on the host."""
        self.tokens = Tokens.of(fields, sight, loader)
        self._names = Conventions(loader.dataset if loader is not None and has_indices else None)
        self._has_indices = has_indices
        if any("box" in name for name in fields):
            for row in split_rows(fields, sight.rows, ROWS_FOR_BOX_FORMAT):
                facts_of(row, self._names, None)
        self._start = monotonic_ns()
        self._text_time = self._text_bytes = 0

    def _facts_of(self, row: Fields, sample: int | None) -> Facts:
        facts = facts_of(row, self._names, sample if self._has_indices else None)
        if self.tokens and (ids := row.get(self.tokens.ids)) is not None and ids.is_cpu and ids.dim() == 1:
            return ({"label": facts["label"]} if "label" in facts else {}) | self.tokens.facts_of(row)
        return facts

    def views_of(self, delivered: Fields, rows: Rows, sight: Sight) -> tuple[list[torch.Tensor], list[str]]:
        """Of the batch's first samples."""
        pictures = sight.pictures
        facts: list[Facts] = []
        if sight.signatures is None:
            shown = (
                each
                for each in delivered.values()
                if each.dim() > 0
                and len(each) == sight.rows
                and 0 < each.nbytes <= sight.rows * LARGEST_PICTURE
            )
            pictures = [*map(channels_first, next(shown, torch.empty(0)).detach()[:PICTURES].unbind())]
            facts = [
                self._facts_of(row, sample) for row, sample in zip(rows.rows, rows.samples, strict=False)
            ]
        elif rows.places and sorted(rows.places) == list(range(sight.rows)):
            firsts = [rows.rows[rows.places.index(place)] for place in range(min(sight.rows, PICTURES))]
            mains = [
                main for row in firsts if (main := main_of(row)) and 0 < main[1].nbytes <= LARGEST_PICTURE
            ]
            if len(mains) == len(firsts):
                pictures = [shown_array(main[1]) for main in mains]
                facts = [
                    self._facts_of(row, sample) for row, sample in zip(firsts, rows.samples, strict=False)
                ]
        else:
            facts = [
                self._facts_of({self.tokens.ids if self.tokens else "0": each}, None) for each in pictures
            ]
        return pictures, [*map(json_of, [*facts, *[{}] * len(pictures)][: len(pictures)])]

    def add_rows(self, records: _native.Records, rows: Rows, order: list[int] | None = None) -> int:
        """`order` has the place of each row as it is stored. Returns the size of their facts."""
        size = 0
        for number, row in enumerate(rows.rows[:MOST_PORTRAITS]):
            sample = rows.sample_at(number)
            if order and not (rows.places and rows.places[number] in order):
                continue
            if portrait := portrait_of(row, self._facts_of(row, sample)):
                rows.add(
                    records,
                    order.index(rows.places[number]) if order and rows.places else number,
                    sample,
                    0,
                    "",
                    portrait,
                )
                size += len(portrait.facts)
        return size

    def text_is_due(self) -> bool:
        allowance = TEXT_ALLOWANCE_NS + (monotonic_ns() - self._start) // 300
        return self.tokens is not None and self._text_time < allowance and self._text_bytes < MOST_TEXT_BYTES

    def add_text(self, records: _native.Records, make_rows: Callable[[], Rows]) -> None:
        start = monotonic_ns()
        self._text_bytes += self.add_rows(records, make_rows())
        self._text_time += monotonic_ns() - start

    def add_strips(
        self,
        records: _native.Records,
        strips: dict[int, list[Stage]],
        rows: Rows,
        sight: Sight,
        order: list[int] | None,
    ) -> None:
        """A stream may shuffle its samples after their transforms."""
        for fetched, stages in strips.items():
            place = fetched - sum(each < fetched for each in sight.dropped)
            if fetched in sight.dropped or place >= len(rows.samples):
                continue
            row = order.index(place) if order and place in order else place
            for number, (title, portrait) in enumerate(stages, 1):
                rows.add(
                    records, row, rows.samples[place] if self._has_indices else None, number, title, portrait
                )

    def portray_kept(
        self,
        sight: Sight,
        samples: list[int],
        origin_of: Callable[[int], str],
        records: _native.Records,
        fields: Fields,
        order: list[int] | None,
    ) -> None:
        on_host = {name: tensor.to("cpu") for name, tensor in fields.items()}
        self.add_rows(records, Rows(on_host, sight, samples, origin_of, MOST_PORTRAITS), order)
