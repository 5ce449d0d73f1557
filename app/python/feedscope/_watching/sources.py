"""The loaders, iterables and functions that are watched, and which session a pass over one belongs to."""

import dataclasses
import functools
import os
import re
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Any

import torch
from torch.utils.data import DistributedSampler

from .._errors import warn
from .._hooks import switched_off
from .._origins import is_same_data
from .._recording import process
from .._recording.events import recordings
from .._recording.held import DEFAULT_KEEP_BYTES
from .._recording.recording import Recording
from .describe import signature_of
from .samplers import chain_of, is_stream
from .watcher import Watcher

MOST_SESSIONS = 8
EVALUATING = re.compile(r"_*(eval|valid|val$|val_|test$|predict)")

warn_once = functools.cache(warn)


@dataclasses.dataclass
class Settings:
    """Those of python -m feedscope, which watches every loader."""

    session: Path | None
    steps: int | None
    prepare: Callable[[Any], None]  # changes the training loader before its first pass
    stand_in: Callable[[Any, Path | None, int | None], Any]  # as Overrides.stand_in()


every_loader: list[Settings] = []


class Source:
    """It outlives a loader that is rebuilt."""

    def __init__(
        self, name: str, wanted: Path | None, keep_bytes: int, model: torch.nn.Module | None, is_named: bool
    ) -> None:
        """`is_named`: by the user, as against found in a script."""
        self.name, self.wanted, self.is_named = name, wanted, is_named
        self._keep_bytes = keep_bytes
        self._model = None if model is None else weakref.ref(model)
        self.loader: weakref.ref[Any] | None = None
        self.signature: tuple[Any, ...] = ()
        # Until its first pass: a library that rebuilds it may leave no other reference to it.
        self.unused: Any = None
        self._token = object()
        self.main = self._new_watcher(is_twin=False)
        self._twin: Watcher | None = None
        self._main_has_grad: bool | None = None
        sources[:] = [*(each for each in sources if not each.main.recording.is_over), self]

    def _new_watcher(self, is_twin: bool) -> Watcher:
        model = self._model() if self._model else None
        recording = process.add_recording(Recording(self.wanted, self._keep_bytes, model, is_watched=True))
        if self.is_named and not is_twin:
            recording.if_empty = (
                f"{self.name} is watched, but the script took no batch from it, so nothing was recorded"
            )
        return Watcher(recording, self.name, self._token)

    def take(self, loader: Any) -> "Source":
        self.loader, self.signature = weakref.ref(loader), signature_of(loader)
        self.unused = loader if self.is_named and self.main.info is None else None
        _by_loader[loader] = self
        return self

    def watcher(self, shuffles: bool, is_function: bool = False) -> Watcher | None:
        """For a pass that begins now. One that evaluates what is also trained on has a session of its own."""
        if self.main.recording.pid != os.getpid():
            self.main, self._twin, self._main_has_grad = self._new_watcher(is_twin=False), None, None
        self.unused = None
        watcher, has_grad = self.main, torch.is_grad_enabled()
        if watcher.recording.is_over:
            return None
        if self._main_has_grad is None:
            self._main_has_grad = has_grad or is_function
        role = watcher.recording.loop.role
        if self._main_has_grad:
            is_other = not has_grad and (is_function or role == "training")
        else:
            is_other = has_grad and shuffles
        if is_other:
            watcher = self._twin = self._twin or self._new_watcher(is_twin=True)
        if watcher.recording.tag is None:
            self._name_session(watcher.recording, shuffles, stands_back=is_other)
        return watcher

    def _name_session(self, recording: Recording, shuffles: bool, stands_back: bool) -> None:
        # A notebook's cell that is run again leaves its last loader behind.
        for each in sources:
            if each.is_named and each.loader and each.loader() is None and each.main.recording.session:
                each.main.recording.finish(*process.end_of(None))
        has_grad = torch.is_grad_enabled()
        evaluates = not has_grad or not (shuffles or self.is_named) and _is_within_evaluation()
        process.give_tag(
            recording, not (has_grad and shuffles), evaluates and (stands_back or not self.is_named)
        )
        if every_loader:
            recording.loop.limit = every_loader[0].steps
            recording.loop.is_main = not recording.tag


sources: list[Source] = []
_by_loader: "weakref.WeakKeyDictionary[Any, Source]" = weakref.WeakKeyDictionary()


def _is_within_evaluation() -> bool:
    frame: FrameType | None = sys._getframe()
    while frame and not EVALUATING.match(frame.f_code.co_name):
        frame = frame.f_back
    return frame is not None


def known_source(loaders: list[Any]) -> Source | None:
    """`loaders` are one DataLoader's wrappers and itself."""
    return next(filter(None, map(_by_loader.get, loaders)), None)


def predecessor(loader: Any, suits: Callable[[Source], bool]) -> Source | None:
    """A loader that takes the place of one just like it goes on in the same session."""
    for each in filter(suits, sources):
        before, recording = each.loader() if each.loader else None, each.main.recording
        if (
            each.loader
            and (before is None or is_same_data(before.dataset, loader.dataset))
            and each.signature == signature_of(loader)
            and not recording.is_over
            and recording.pid == os.getpid()
            and not (each.main.current and before is not None and recording.loop.is_in_step)
            and (recording.loop.role != "training" or torch.is_grad_enabled())
        ):
            return each.take(loader)
    return None


def _is_rebuilt_from(loader: Any, original: Any, is_unused: bool, is_wrapped: bool) -> bool:
    """As by Accelerate's prepare(), or by Lightning for its DistributedSampler."""
    if original.dataset is not loader.dataset and original.dataset is not getattr(
        loader.dataset, "__dict__", {}
    ).get("dataset", loader):
        return False
    if not is_stream(loader) and {*map(id, chain_of(loader))} & {*map(id, chain_of(original))}:
        return True
    is_alike = all(getattr(loader, name) == getattr(original, name) for name in ("collate_fn", "num_workers"))
    is_dealt_out = "lightning_utilities" in sys.modules and isinstance(loader.sampler, DistributedSampler)
    return is_alike and (is_wrapped or (is_unused and is_dealt_out))


def source_of(loaders: list[Any], is_wrapped: bool) -> Source | None:
    """`is_wrapped`: by a library that rebuilds loaders."""
    loader = loaders[-1]
    if source := known_source(loaders):
        return source
    for each in sources:
        original = (
            each.loader() if each.loader and each.is_named and not each.main.recording.is_over else None
        )
        if original is not None and _is_rebuilt_from(loader, original, each.main.info is None, is_wrapped):
            # A resume's loader, which skips batches, is followed by the one that it was made from.
            _by_loader[loader] = each
            return each.take(loader) if each.main.info is None else each
    if not every_loader:
        return None
    if source := predecessor(loader, lambda each: not each.is_named):
        return source
    if len(recordings()) >= MOST_SESSIONS:
        message = f"Only the first {MOST_SESSIONS} loaders of a script are recorded, and checked for leaks"
        switched_off.extend({message} - set(switched_off))
        warn_once(message)
        return None
    return Source(
        type(loaders[0]).__name__, every_loader[0].session, DEFAULT_KEEP_BYTES, None, is_named=False
    ).take(loader)
