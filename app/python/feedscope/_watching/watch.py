"""watch(), and the hook into DataLoader.__iter__ on which it rests. The loader itself is not changed."""

import dataclasses
import functools
import os
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from time import monotonic_ns
from typing import Any, TypeVar

import torch
from torch.utils.data import DataLoader, get_worker_info

from .._errors import tell, warn
from .._hooks import switch_off
from .._memory import note_bus_error, shared_memory_advice
from .._recording import process
from .._recording.clock import Mark
from .._recording.keeper import DEFAULT_KEEP_BYTES
from .._recording.places import wanted_place
from .._recording.recording import Recording
from .._recording.steps import Stretch
from .describe import shuffles, signature_of
from .probe import Envelope, Probe, hook_fetchers
from .watcher import Pass, Watcher

MOST_SESSIONS = 8

AnyLoader = TypeVar("AnyLoader")


@dataclasses.dataclass
class _Watched:
    watcher: Watcher
    signature: tuple[Any, ...]
    loader: "weakref.ref[Any]"
    is_named: bool  # by watch(), as against found in a script


_watched: list[_Watched] = []
_watchers: "weakref.WeakKeyDictionary[Any, Watcher]" = weakref.WeakKeyDictionary()
# Set for a script whose every loader is watched, to the session that was asked for, if any.
_everything: list[Path | None] = []


def watch(
    loader: AnyLoader,
    session: str | os.PathLike[str] | None = None,
    *,
    model: torch.nn.Module | None = None,
    keep_bytes: int = DEFAULT_KEEP_BYTES,
) -> AnyLoader:
    """Records each pass over a DataLoader as an epoch, and returns that same loader.

    `session` is the file to write, by default a new one in the user's data folder. With a `model`, its
    gradients' norms are recorded and guarded. `keep_bytes` bounds the batches held for the finite guard.
    """
    if not isinstance(loader, DataLoader):
        warn(f"watch() takes a torch DataLoader, so this {type(loader).__name__} is not recorded")
        return loader
    if not hook_fetchers():
        return loader
    _hook_loaders()
    wanted = wanted_place(session) if session is not None else None
    wanted = wanted or next(iter(_everything), None)
    if known := _watchers.get(loader):
        if known.recording.wanted == wanted and known.recording.is_of(model) and not known.recording.is_over:
            return loader
        known.recording.finish(*process.end_of(None))
    if not _predecessor(
        loader,
        lambda each: (
            each.is_named and each.watcher.recording.wanted == wanted and each.watcher.recording.is_of(model)
        ),
    ):
        _add(loader, Recording(wanted, keep_bytes, model), is_named=True)
    return loader


def watch_everything(session: Path | None) -> None:
    _everything[:] = [session]
    if hook_fetchers():
        _hook_loaders()


def _add(loader: Any, recording: Recording, is_named: bool) -> Watcher:
    watcher = _watchers[loader] = Watcher(process.add_recording(recording))
    _watched[:] = [each for each in _watched if not each.watcher.recording.is_over]
    _watched.append(_Watched(watcher, signature_of(loader), weakref.ref(loader), is_named))
    return watcher


def _predecessor(loader: Any, suits: Callable[[_Watched], bool]) -> Watcher | None:
    """A loader that takes the place of one just like it goes on in the same session."""
    for each in filter(suits, _watched):
        before, recording = each.loader(), each.watcher.recording
        is_replaced = before is None or before.dataset is loader.dataset
        if (
            is_replaced
            and each.signature == signature_of(loader)
            and not recording.is_over
            and recording.pid == os.getpid()
            and not recording.is_in_step
        ):
            each.loader = weakref.ref(loader)
            _watchers[loader] = each.watcher
            return each.watcher
    return None


def _watcher_of(loader: Any) -> Watcher | None:
    watcher = _watchers.get(loader)
    is_found = watcher is None
    if watcher is None and _everything:
        watcher = _predecessor(loader, lambda each: not each.is_named)
        if watcher is None and len(process.recordings()) >= MOST_SESSIONS:
            _warn_once(f"Only the first {MOST_SESSIONS} loaders of a script are recorded")
        elif watcher is None:
            watcher = _add(loader, Recording(_everything[0], DEFAULT_KEEP_BYTES, None), is_named=False)
    if watcher is None or watcher.recording.is_over or watcher.recording.pid != os.getpid():
        return None
    if watcher.recording.tag is None:
        # A notebook's cell that is run again leaves its last loader behind.
        for each in _watched:
            if each.is_named and each.loader() is None:
                each.watcher.recording.finish(*process.end_of(None))
        is_validation = not torch.is_grad_enabled()
        process.give_tag(
            watcher.recording, is_validation or not shuffles(loader), stands_back=is_found and is_validation
        )
    return watcher


_warn_once = functools.cache(warn)


def _ready_batches(iterator: Any) -> int:
    try:
        return int(iterator._data_queue.qsize()) + sum(
            len(task) == 2 for task in iterator._task_info.values()
        )
    except AttributeError as error:
        switch_off("The batches that were ready are not counted, and show as 0", error)
        return 0


class WatchedIterator:
    """Takes the batches out of their envelopes. For other loaders' sessions, its whole pass is a pause."""

    def __init__(self, iterator: Any, loader: Any, watcher: Watcher | None, begun: Mark) -> None:
        self._iterator = iterator
        self._loader = loader
        self._watcher = watcher
        self._begun: Mark | None = begun
        self._lead = monotonic_ns() - begun.host
        self._pass: Pass | None = None
        self._batches = 0
        self._is_validation = False

    def __iter__(self) -> "WatchedIterator":
        return self

    def __len__(self) -> int:
        return len(self._iterator)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_iterator"), name)

    def __next__(self) -> Any:
        watcher = self._watcher_in_pass()
        ready = 0
        if watcher:
            watcher.recording.ask()
            ready = _ready_batches(self._iterator) if self._loader.num_workers else 0
        asked = monotonic_ns()
        try:
            envelope = next(self._iterator)
        except StopIteration:
            self._end(is_whole=True)
            raise
        except BaseException as error:
            if watcher:
                watcher.open_without_batch(self._loader)
                note_bus_error(error, getattr(self._iterator, "_workers", ()))
                if advice := shared_memory_advice(error):
                    # Python 3.10 has no notes.
                    getattr(error, "add_note", tell)(advice)
            raise
        self._batches += 1
        self._is_validation |= not torch.is_grad_enabled()
        if watcher:
            watcher.deliver(self._loader, envelope, asked, ready)
        return envelope.batch if isinstance(envelope, Envelope) else envelope

    def _watcher_in_pass(self) -> Watcher | None:
        """A new iterator takes the session over. When it ends, the older one has it back as a new epoch."""
        watcher = self._watcher
        if watcher is None or self._begun is None or watcher.recording.is_over:
            return None
        if self._pass is None or watcher.current is None:
            self._pass = watcher.begin_pass(self._lead)
            self._lead = 0
        return watcher if watcher.current is self._pass else None

    def _end(self, is_whole: bool) -> None:
        begun, self._begun = self._begun, None
        if self._watcher and self._pass and self._watcher.current is self._pass:
            self._watcher.end_pass()
        # One batch from a new iterator is a way of feeding a step.
        if begun and (is_whole or self._batches > 1) and process.recordings():
            kind = "validation" if self._is_validation or not shuffles(self._loader) else "another loader"
            process.add_pause(
                Stretch(begun, Mark(), kind), but_for=self._watcher.recording if self._watcher else None
            )

    def __del__(self) -> None:
        if "_is_validation" in vars(self) and not sys.is_finalizing():
            self._end(is_whole=False)


@functools.cache
def _hook_loaders() -> None:
    original = DataLoader.__iter__

    @functools.wraps(original)
    def iterate(loader: Any) -> Any:
        watcher = None
        if get_worker_info() is None:
            try:
                watcher = _watcher_of(loader)
                process.hook_ranks()
            except Exception as error:
                _warn_once(f"A loader cannot be recorded, and training goes on: {error!r}")
        begun = Mark()
        if watcher is None:
            iterator = original(loader)
            # Persistent workers may have been given a probe in an earlier pass.
            is_probed = isinstance(getattr(iterator, "_collate_fn", None), Probe)
            return (
                WatchedIterator(iterator, loader, None, begun)
                if is_probed or process.recordings()
                else iterator
            )
        collate_fn = loader.collate_fn
        loader.collate_fn = Probe(collate_fn, is_first_pass=watcher.recording.steps == 0)
        try:
            return WatchedIterator(original(loader), loader, watcher, begun)
        finally:
            loader.collate_fn = collate_fn

    DataLoader.__iter__ = iterate
