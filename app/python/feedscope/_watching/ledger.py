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
from .contents import by_held_names, contents_of
from .gallery import MOST_PORTRAITS, Gallery, Rows
from .making import Making
from .probe import Report
from .rows import split_rows
from .samples import PICTURES
from .tokens import TokenLedger
from .values import ValueLedger, normals_in, wrong_scale

# The share of padding is not judged by fewer, until the run ends.
FEWEST_JUDGED_BATCHES = 64
MOST_JUDGED_SPANS = 16


@dataclasses.dataclass
class Entry:
    """One batch, until it is sure to be a step."""

    records: _native.Records
    making: Making
    rows: int
    token_counts: tuple[int, int | None, int, list[int]] | None = None
    token_rows: int = 0
    wrong_scale: Problem | None = None
    empty_rows: list[tuple[int, str]] | None = None


class Ledger:
    def __init__(self, on_host: Any, report: Report, loader: Any, has_indices: bool) -> None:
        """It is given the first batch."""
        fields = fields_of(on_host, report.sight.is_collated)
        self._gallery = Gallery(fields, report.sight, loader, has_indices)
        tokens = self._gallery.tokens
        self._is_masked = (
            bool(tokens and tokens.is_masked)
            or getattr(getattr(loader, "collate_fn", None), "mlm", False) is True
        )
        # Beside a picture, as for CLIP, the model may fix a text's length.
        self._may_pad = any(each.dim() > 3 for each in fields.values())
        self._normals = normals_in(reachable(loader.dataset)) if loader is not None else []
        self.start_over()

    def start_over(self) -> None:
        self.has_strips = False
        self._values = ValueLedger()
        self._tokens = TokenLedger(self._is_masked, self._may_pad)
        self._anchors: set[int] = set()
        self._batches = 0
        self._judged_spans: dict[str, list[float]] = {}
        self._has_wrong_scale = False

    def _wrong_scale(self, fields: Fields, figures: dict[str, _native.Figures], rows: int) -> Problem | None:
        """A field is judged in its first two batches, and in a few whose range is far from the first's."""
        for name, each in figures.items() if not self._has_wrong_scale else ():
            spans, span = self._judged_spans.setdefault(name, []), each.max - each.min
            # The first batch may be only a peek.
            if len(spans) < 2 or (
                len(spans) < MOST_JUDGED_SPANS and not spans[0] / 20 <= span <= 20 * spans[0]
            ):
                spans.append(span)
                pictures = [row[name] for row in split_rows(fields, rows, PICTURES) if name in row]
                if problem := wrong_scale(pictures, name, self._normals):
                    return problem
        return None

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
        figures = by_held_names(making.contents, fields)
        entry.wrong_scale = self._wrong_scale(fields, figures, sight.rows)
        held.non_finite = {name for name, each in figures.items() if each.has_non_finite}
        held.non_finite.update(each.field for each in sight.culprits or ())
        held.largest = {name: max(-each.min, each.max) for name, each in figures.items() if each.count}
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
        self._values.add(records, making.contents, making.changed_stores, entry.rows, step, epoch)
        if entry.token_counts:
            self._tokens.add(records, entry.token_counts, entry.token_rows, epoch)
        if entry.empty_rows is not None:
            self._tokens.note_empty_rows(step, entry.empty_rows)
        session.add_records(records, step, epoch)
        self._batches += 1
        if entry.wrong_scale and not self._has_wrong_scale:
            self._has_wrong_scale = True
            return [dataclasses.replace(entry.wrong_scale, step=step)]
        return self._tokens.problems() if self._batches % FEWEST_JUDGED_BATCHES == 0 else []

    def problems(self, is_last: bool) -> list[Problem]:
        """At the end of a pass."""
        drift = self._values.drift()
        return ([drift] if drift else []) + (self._tokens.problems() if is_last else [])
