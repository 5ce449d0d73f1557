"""Batches of token ids: their padding and targets, and their text by the script's own tokenizer."""

import dataclasses
import itertools
from typing import Any

import torch

from .. import _native
from .._arrays import array_of
from .._fields import Fields
from .._recording.problem import Problem
from .portraits import Facts
from .rows import places_of
from .samples import Sight
from .tokenizers import find_tokenizer

IGNORED = -100
MOST_SHOWN = 4096
MOST_EXAMPLES = 8


def _is_ids(tensor: torch.Tensor | None) -> bool:
    return (
        tensor is not None
        and tensor.is_cpu
        and tensor.dtype in (torch.int64, torch.int32)
        and tensor.dim() == 2
    )


def _ids_name(fields: Fields) -> str | None:
    return next(
        (name for name in fields if name.rpartition(".")[2] == "input_ids" and _is_ids(fields[name])), None
    )


def _share(flags: torch.Tensor) -> float:
    return float(flags.double().mean()) if flags.numel() else 0


def _has(rows: torch.Tensor, token: Any) -> float:
    """The share of the rows that have it."""
    return _share((rows == token).any(1)) if isinstance(token, int) else 0


def _marks_each_row(ids: torch.Tensor, token: Any) -> bool:
    return isinstance(token, int) and set((ids == token).sum(1).tolist()) in ({1}, {2})


def _follow(labels: torch.Tensor, ids: torch.Tensor) -> bool:
    """Whether those that count are the ids themselves, or the next ones."""
    if labels.shape != ids.shape:
        return False
    pairs = (labels, ids), (labels[:, :-1], ids[:, 1:])
    return any(_share((ours != theirs)[ours >= 0]) < 0.1 for ours, theirs in pairs)


class Tokens:
    """The names of a batch's fields of text, which are those of its first."""

    def __init__(self, fields: Fields, ids: str, tokenizer: Any, why_not: str) -> None:
        self.ids, self._tokenizer, self._why_not = ids, tokenizer, why_not
        within = ids.removesuffix("input_ids")
        given, end = fields[ids], getattr(tokenizer, "eos_token_id", None)
        pad = getattr(tokenizer, "pad_token_id", None)
        # Where it also ends a text, nothing says which it is.
        self._pad = pad if isinstance(pad, int) and pad != end else None
        self._mask = within + "attention_mask"
        # torch's own masks are true at the padding.
        if (
            (mask := self._padding_mask(fields)) is not None
            and self._pad is not None
            and _share(given[mask == 0] != self._pad) > 0.5
        ):
            self._mask = ""
        self.is_masked = _has(given, getattr(tokenizer, "mask_token_id", None)) > 0
        names = (within + "labels", "labels", "target", "targets")
        self._labels = next((name for name in names if _is_ids(fields.get(name))), "")
        self._is_translation = within + "decoder_input_ids" in fields
        if (
            (labels := fields.get(self._labels)) is not None
            and not self._is_translation
            and not (self.is_masked and labels.shape == given.shape)
            and not _follow(labels, given)
        ):
            # Otherwise they are classes: of each token if the ignored ones show that, or else of the row.
            self._is_translation = _has(labels, end) > 0.5 and int(labels.max()) > 1 and labels.shape[1] > 1
            if not self._is_translation and not (labels.shape == given.shape and _has(labels, IGNORED)):
                self._labels = ""

    @staticmethod
    def of(fields: Fields, sight: Sight, loader: Any) -> "Tokens | None":
        named = _ids_name(fields)
        name = named or next(iter(fields), "")
        # With time first, a column is a text.
        if (
            not _is_ids(ids := fields.get(name))
            or ids is None
            or (len(ids) != sight.rows and ids.shape[1] == sight.rows)
        ):
            return None
        if not named and (
            ids.shape[1] < 4 or places_of([{name: row} for row in ids], sight.signatures) is None
        ):
            return None
        tokenizer, why_not = find_tokenizer(loader)
        marks = (getattr(tokenizer, f"{each}_token_id", None) for each in ("bos", "cls", "eos", "sep"))
        others = [each for key, each in fields.items() if key != name and _is_ids(each)]
        is_text = named or (
            tokenizer is not None
            and (
                any(_marks_each_row(ids, each) for each in marks)
                or any(_follow(each, ids) for each in others)
            )
        )
        return Tokens(fields, name, tokenizer, why_not) if is_text else None

    def _padding_mask(self, fields: Fields) -> torch.Tensor | None:
        mask = fields.get(self._mask)
        return mask if mask is not None and mask.is_cpu and mask.shape == fields[self.ids].shape else None

    def _loss_labels(self, fields: Fields) -> torch.Tensor | None:
        """Labels of another name may be padded with any number that the loss ignores."""
        has_padding = self._pad is not None or self._mask in fields
        return fields.get(self._labels) if self._labels.endswith("labels") or not has_padding else None

    def count(self, fields: Fields) -> tuple[int, int | None, int, list[int]] | None:
        """Its positions, those that are padding, the labels' positions, and each row's targets."""
        if not _is_ids(ids := fields.get(self.ids)) or ids is None:
            return None
        mask, labels, padding = self._padding_mask(fields), self._loss_labels(fields), None
        if mask is not None or self._pad is not None:
            padding = sum(
                _native.count_in_rows(
                    array_of(ids if mask is None else mask), 0 if mask is not None else self._pad or 0
                )
            )
        if labels is None or not _is_ids(labels):
            return ids.numel(), padding, 0, []
        ignored = zip(
            *(_native.count_in_rows(array_of(labels), value) for value in (IGNORED, -1)), strict=True
        )
        return ids.numel(), padding, labels.numel(), [labels.shape[1] - sum(counts) for counts in ignored]

    def _decoded(self, ids: list[int]) -> str:
        if self._tokenizer is not None:
            keeps_all = (
                {"skip_special_tokens": False}
                if hasattr(self._tokenizer, "id_to_token")
                or hasattr(self._tokenizer, "convert_ids_to_tokens")
                else {}
            )
            try:
                return str(self._tokenizer.decode(ids, **keeps_all)).encode(errors="replace").decode()
            except Exception:
                self._tokenizer, self._why_not = None, "The script's tokenizer cannot decode these ids."
        return " ".join(map(str, ids))

    def _decoded_after(self, before: list[int], ids: list[int]) -> str:
        """With any space that comes between them."""
        start, both = self._decoded(before), self._decoded(before + ids)
        return both[len(start) :] if both.startswith(start) else self._decoded(ids)

    def facts_of(self, row: Fields) -> Facts:
        tensor = row[self.ids]
        ids = tensor[:MOST_SHOWN].tolist()
        mask, labels = self._padding_mask(row), self._loss_labels(row)
        kept = mask.tolist() if mask is not None else [each != self._pad for each in ids]
        wanted = labels.tolist() if labels is not None and labels.dim() == 1 else None
        is_aligned = wanted is not None and len(wanted) == len(tensor) and not self._is_translation
        kinds = (
            ["plain" if wanted is None else "context"] * len(ids)
            if not (is_aligned and wanted)
            else ["target" if each >= 0 else "context" for each in wanted]
        )
        pairs = [
            (each, kind if is_kept or kind == "target" else "padding")
            for each, kind, is_kept in zip(ids, kinds, kept, strict=False)
        ]
        if wanted is not None and not is_aligned:
            pairs += [(each, "target") for each in wanted[:MOST_SHOWN] if each >= 0]
        runs = [
            ([each for each, _ in run], kind)
            for kind, run in itertools.groupby(pairs, key=lambda pair: pair[1])
        ]
        befores = [[], *(run[-1:] for run, _ in runs)]
        text = [
            [
                self._decoded(run[:1]) if kind == "padding" else self._decoded_after(before, run),
                kind,
                len(run),
            ]
            for before, (run, kind) in zip(befores, runs, strict=False)
        ]
        facts = {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": list(tensor.shape), "text": text}
        return facts | ({"note": self._why_not} if self._why_not else {})


class TokenLedger:
    """Sums over each epoch, and over the run."""

    def __init__(self, may_lack_targets: bool, may_pad: bool) -> None:
        self._may_pad = may_pad
        self._may_lack_targets = may_lack_targets
        self._epoch = -1
        self._sums = [0] * 6
        self._all = [0] * 6
        self._knows_padding = False
        self._empty: Problem | None = None

    def add(
        self, records: _native.Records, counts: tuple[int, int | None, int, list[int]], rows: int, epoch: int
    ) -> None:
        positions, padding, label_positions, targets = counts
        if epoch != self._epoch:
            self._epoch, self._sums = epoch, [0] * 6
        self._knows_padding |= padding is not None
        more = (rows, positions, padding or 0, label_positions, sum(targets), targets.count(0))
        self._sums, self._all = (
            [*map(sum, zip(sums, more, strict=True))] for sums in (self._sums, self._all)
        )
        rows, positions, padding, *rest = self._sums
        records.set_tokens(rows, positions, padding if self._knows_padding else None, *rest)

    def wants_examples(self) -> bool:
        return self._empty is None and not self._may_lack_targets

    def note_empty_rows(self, step: int, samples: list[tuple[int, str]]) -> None:
        if self.wants_examples():
            self._empty = Problem(
                "no_targets",
                "Some rows have nothing to learn",
                advice="Their answers may have been cut off by the longest length. Raise it, or leave "
                "those samples out.",
                step=step,
                samples=samples[:MOST_EXAMPLES],
            )

    def problems(self) -> list[Problem]:
        rows, positions, padding, _, _, empty = self._all
        problems = []
        if self._empty:
            detail = f"In {empty:,} of {rows:,} rows no position counts in the loss."
            problems.append(dataclasses.replace(self._empty, detail=detail, is_fault=2 * empty > rows))
        if 2 * padding > positions and not self._may_pad:
            problems.append(
                Problem(
                    "padding",
                    "Most positions are padding",
                    f"That is {padding / positions:.0%} of them, and the model computes on each.",
                    "Pad each batch only to its longest row, group rows by length, or pack them.",
                )
            )
        return problems
