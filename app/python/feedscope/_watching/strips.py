"""Keeps what a sample looks like after each member of its Compose.

A profile function sees what the members return, so they are called as ever.
"""

import contextlib
import inspect
import sys
from types import FrameType
from typing import Any, NamedTuple

import torch

from .._fields import is_dense, is_ndarray, is_picture, is_pil, leaves_of
from .portraits import Conventions, Portrait, facts_of, main_of, portrait_of

# The methods by which torchvision, timm and Albumentations draw a transform's parameters.
DRAWING = {"get_params", "make_params", "_get_params", "get_params_dependent_on_data"}
POSITIONAL = {
    "RandomResizedCrop": ("top", "left", "height", "width"),
    "RandomResizedCropAndInterpolation": ("top", "left", "height", "width"),
    "RandomCrop": ("top", "left", "height", "width"),
    "RandomErasing": ("top", "left", "height", "width"),
    "RandomAffine": ("angle", "translate", "scale", "shear"),
    "ColorJitter": ("order", "brightness", "contrast", "saturation", "hue"),
}
LONGEST_DRAWN = 200


class Stage(NamedTuple):
    title: str
    portrait: Portrait


def _spelled(value: Any) -> str | None:
    if (
        (is_dense(value) and value.is_cpu or is_ndarray(value))
        and len(value.shape) <= 1
        and sum(value.shape) <= 8
    ):
        value = value.tolist()
    if (
        isinstance(value, list | tuple)
        and 0 < len(value) <= 8
        and None not in (parts := [*map(_spelled, value)])
    ):
        return f"({', '.join(map(str, parts))})"
    return (
        f"{value:.4g}" if isinstance(value, float) else str(value) if isinstance(value, int | str) else None
    )


def _drawn(member: str, values: Any) -> list[str]:
    if isinstance(values, dict):
        pairs = [pair for pair in values.items() if pair[0] != "shape"]
    elif member in POSITIONAL and isinstance(values, list | tuple):
        pairs = list(zip(POSITIONAL[member], values, strict=False))
    else:
        pairs = [("", values)]
    return [
        f"{name}={text}".removeprefix("=") for name, value in pairs if (text := _spelled(value)) is not None
    ]


def _copy_of(value: Any) -> dict[str, Any]:
    """Of its arrays, which the next member may change in place. A picture may be decoded only by then."""
    return {
        name: part.clone()
        if is_dense(part)
        else part.copy()
        if is_ndarray(part) or is_picture(part)
        else part
        for name, part in leaves_of(value)
        if is_pil(part) or is_ndarray(part) or (is_dense(part) and part.is_cpu)
    }


def _is_same(one: Any, other: Any) -> bool:
    return bool(is_dense(one) and is_dense(other) and one.dtype == other.dtype and torch.equal(one, other))


class Strips:
    """Of the first few samples of one batch."""

    def __init__(self, most: int, dataset: Any) -> None:
        self._most = most
        self._names = Conventions(dataset)
        # For each call of a Compose: its sample's place, and its stages.
        self._calls: list[tuple[int, list[Stage]]] = []
        self._all_calls = 0
        self._raw: list[tuple[str, dict[str, Any], list[str]]] = []  # of the latest
        self._last_arrays: dict[int, Any] = {}
        self._loop: FrameType | None = None
        self._member = ""
        self._result: dict[str, Any] = {}
        self._drawn: list[str] = []

    def begin_call(self, place: int, given: Any) -> bool:
        """Returns whether it wants this one. `place` is negative where all are fetched in one call."""
        self._portray()
        self._all_calls += 1
        if (
            max(place, self._all_calls - 1 if place < 0 else 0) >= self._most
            or len(self._calls) >= 8 * self._most
            or sys.getprofile() is not None
        ):
            return False
        self._calls.append((place, []))
        self._raw = [("input", _copy_of(given), [])]
        return True

    def begin_member(self, name: str, loop: FrameType) -> None:
        self._loop, self._member, self._result, self._drawn = loop, name, {}, []
        sys.setprofile(self._see)

    def end_member(self) -> None:
        if self._loop is not None:
            sys.setprofile(None)
            self._loop = None
            self._raw.append((self._member, self._result, self._drawn))

    def _see(self, frame: FrameType, event: str, value: Any) -> None:
        if event != "return" or value is None:
            return
        with contextlib.suppress(Exception):
            if frame.f_code.co_name in DRAWING:
                self._drawn += _drawn(self._member, value)
            elif frame.f_back is self._loop and not frame.f_code.co_flags & inspect.CO_GENERATOR:
                self._result = _copy_of(value) or self._result

    def _stage(self, title: str, value: Any, drawn: list[str]) -> list[Stage]:
        facts = facts_of(value, self._names, None) | (
            {"drawn": ", ".join(dict.fromkeys(drawn))[:LONGEST_DRAWN]} if drawn else {}
        )
        facts.pop("label", None)
        return [
            Stage(
                title, portrait_of(value, facts) or Portrait("", b"", '{"note":"What it gave was not seen."}')
            )
        ]

    def _portray(self) -> None:
        raw, self._raw = self._raw, []
        for title, value, drawn in raw:
            self._calls[-1][1].extend(self._stage(title, value, drawn))
        if raw and (main := main_of(raw[-1][1])):
            self._last_arrays[len(self._calls) - 1] = main[1]

    def finish(self, samples: list[Any], rows: int) -> dict[int, list[Stage]]:
        """By the place among those that were fetched. `samples` may be empty."""
        self._portray()
        strips: dict[int, list[Stage]] = {}
        lasts = {}
        for call, (place, stages) in enumerate(self._calls):
            if place >= 0 or self._all_calls == rows:
                strips.setdefault(place if place >= 0 else call, []).extend(stages)
                lasts[place if place >= 0 else call] = self._last_arrays.get(call)
        for place, sample in enumerate(samples[: self._most]):
            main = main_of(sample)
            has_ids = (
                main and not is_picture(main[1]) and len(main[1].shape) < 2 and "int" in str(main[1].dtype)
            )
            if main and not has_ids and not _is_same(main[1], lasts.get(place)):
                strips.setdefault(place, []).extend(self._stage("returned", sample, []))
        return strips
