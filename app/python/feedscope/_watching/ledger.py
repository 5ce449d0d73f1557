"""What one watched source's batches hold, on its way into the session."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

from .. import _native
from .._arrays import can_be_stored, copy_to_host
from .._fields import Fields, fields_of
from .._generators import reachable
from .._recording.held import HeldBatch
from .._recording.problem import Problem
from .contents import contents_of, fields_with_non_finite
from .gallery import MOST_PORTRAITS, Gallery, Rows
from .making import Making
from .probe import Report
from .rows import split_rows
from .samples import PICTURES
from .tokens import TokenLedger
from .values import ValueLedger, normals_in, wrong_scale

# The share of padding is not judged by fewer, until the run ends.
FEWEST_JUDGED_BATCHES = 64


@dataclasses.dataclass
class Entry:
    """One batch, until it is sure to be a step."""

    records: _native.Records
    making: Making
    rows: int
    token_counts: tuple[int, int | None, int, list[int]] | None = None
    token_rows: int = 0
    empty_rows: list[tuple[int, str]] | None = None


class Ledger:
    def __init__(self, on_host: Any, report: Report, loader: Any, has_indices: bool) -> None:
        """It is given the first batch."""
        fields = fields_of(on_host, report.sight.is_collated)
        self._gallery = Gallery(fields, loader, has_indices)
        self._may_lack_targets = getattr(getattr(loader, "collate_fn", None), "mlm", False) is True
        self._scale: Problem | None = None
        rows = split_rows(fields, report.sight.rows, PICTURES)
        normals = normals_in(reachable(loader.dataset)) if loader is not None else []
        for name in rows[0] if rows else ():
            self._scale = self._scale or wrong_scale(
                [row[name] for row in rows if name in row], name, normals
            )
        self.start_over()

    def start_over(self) -> None:
        self.has_strips = False
        self._values = ValueLedger()
        self._tokens = TokenLedger(self._may_lack_targets)
        self._anchors: set[int] = set()
        self._batches = 0

    def add_views(
        self,
        batches: _native.WatchedBatches,
        delivery: _native.Delivery,
        delivered: Fields,
        rows: Rows,
        report: Report,
    ) -> None:
        pictures, facts = self._gallery.views_of(delivered, rows, report.sight)
        if pictures and all(map(can_be_stored, pictures)):
            batches.add_views(delivery, [*map(copy_to_host, pictures)], facts, rows.origin_of)

    def enter(
        self,
        on_host: Any,
        fields: Fields,
        report: Report,
        make_rows: Callable[[int], Rows],
        held: HeldBatch,
        samples: list[int],
    ) -> Entry:
        """`fields` are those of `on_host`. It completes `held`."""
        sight, gallery = report.sight, self._gallery
        making = report.making or Making(contents_of(on_host, sight.rows))
        entry = Entry(_native.Records(), making, sight.rows)
        held.non_finite = fields_with_non_finite(on_host, making.contents, sight.is_collated) | {
            each.field for each in sight.culprits or ()
        }
        held.was_read_whole = sight.culprits is not None or not (
            making.contents.is_sampled() or any(not each.is_cpu for each in fields.values())
        )
        held.portray = functools.partial(gallery.portray_kept, sight, samples, held.origin_of)
        entry.records.add_stacks(
            report.looks, (sight.samples or []) if sight.is_collated or sight.rows == 1 else []
        )
        if making.strips:
            rows = make_rows(0)
            gallery.add_strips(entry.records, making.strips, rows, sight, rows.places)
        if gallery.text_is_due():
            gallery.add_text(entry.records, lambda: make_rows(MOST_PORTRAITS))
        if gallery.tokens and (counts := gallery.tokens.count(fields)):
            entry.token_counts, entry.token_rows = counts, len(fields[gallery.tokens.ids])
            if 0 in counts[3] and self._tokens.wants_examples():
                rows = make_rows(len(counts[3]))
                empty = (
                    rows.sample_at(row)
                    for row, targets in enumerate(counts[3][: len(rows.rows)])
                    if not targets
                )
                entry.empty_rows = [(each, held.origin_of(each)) for each in empty if each is not None]
        return entry

    def count(self, session: _native.Session, entry: Entry, step: int, epoch: int) -> list[Problem]:
        """Returns the problems that are known by now, at some steps."""
        records, making = entry.records, entry.making
        self.has_strips |= bool(making.strips) or self._gallery.tokens is not None
        if making.recipe:
            records.add_replay(making.recipe)
        for anchor in making.anchors:
            if anchor.id not in self._anchors:
                self._anchors.add(anchor.id)
                records.add_generator_state(*anchor)
        self._values.add(records, making.contents, making.stores, entry.rows, step, epoch)
        if entry.token_counts:
            self._tokens.add(records, entry.token_counts, entry.token_rows, epoch)
        if entry.empty_rows is not None:
            self._tokens.note_empty_rows(step, entry.empty_rows)
        session.add_records(records, step, epoch)
        self._batches += 1
        if self._batches == 1 and self._scale:
            return [dataclasses.replace(self._scale, step=step)]
        return self._tokens.problems() if self._batches % FEWEST_JUDGED_BATCHES == 0 else []

    def problems(self, is_last: bool) -> list[Problem]:
        """At the end of a pass."""
        drift = self._values.drift()
        return ([drift] if drift else []) + (self._tokens.problems() if is_last else [])
