"""watch(), for a DataLoader, any other iterable of batches, or a function that gives one."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

import torch
from torch.utils.data import get_worker_info

from .._errors import warn
from .._loading.loader import Loader
from .._recording import process
from .._recording.held import DEFAULT_KEEP_BYTES
from .._recording.places import wanted_place
from .collector import local
from .passes import Taking, watched_iterator
from .sources import Source, every_loader, known_source, predecessor
from .watcher import Watcher
from .wrappers import hook_loaders, in_place_of_watching, loaders_in

Watched = TypeVar("Watched")


def watch(
    loader: Watched,
    session: str | os.PathLike[str] | None = None,
    *,
    model: torch.nn.Module | None = None,
    keep_bytes: int = DEFAULT_KEEP_BYTES,
) -> Watched:
    """Records the batches of a DataLoader, another iterable or a function. Use what it returns in its place,
    which for a DataLoader is that same loader.

    `session` is the file to write, by default a new one in the user's data folder. With a `model`, only its
    gradients are recorded and guarded. `keep_bytes` bounds the batches held for the finite guard.
    """
    wanted = (
        wanted_place(session) if session is not None else every_loader[0].session if every_loader else None
    )
    name = getattr(loader, "__name__", None) or type(loader).__name__
    loaders = loaders_in(loader)
    if isinstance(loader, Loader) or not (loaders or isinstance(loader, Iterable) or callable(loader)):
        warn(f"watch() takes what gives batches and does not record itself, so this {name} is left as it is")
        return loader
    if in_place_of_watching or (not hook_loaders() and loaders):
        return loader
    if not loaders:
        source = Source(name, wanted, keep_bytes, model, is_named=True)
        if isinstance(loader, Iterator):
            return cast(Watched, _pass_over(source, lambda: loader))
        return cast(
            Watched, _iterable(loader, source) if isinstance(loader, Iterable) else _function(loader, source)
        )

    def is_same(source: Source) -> bool:
        return source.is_named and source.wanted == wanted and source.main.recording.gradients.is_of(model)

    if known := known_source(loaders):
        if is_same(known) and not known.main.recording.is_over:
            return loader
        known.main.recording.finish(*process.end_of(None))
    if not predecessor(loaders[-1], is_same):
        Source(f"A {name}", wanted, keep_bytes, model, is_named=True).take(loaders[-1])
    return loader


def _is_watched_already() -> bool:
    return get_worker_info() is not None or (local.collector is not None and local.collector.is_watching)


def _pass_over(source: Source, begin: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    if _is_watched_already():
        return begin()
    process.hook_ranks()
    taking = Taking(source.watcher(shuffles=True), None, shuffles=True, regroups=None)
    return watched_iterator(taking.begin(begin), taking)


class _Iterable:
    def __init__(self, iterable: Any, source: Source) -> None:
        vars(self).update(_iterable=iterable, _source=source)

    def __iter__(self) -> Iterator[Any]:
        return _pass_over(self._source, lambda: iter(self._iterable))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_iterable"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._iterable, name, value)


class _SizedIterable(_Iterable):
    def __len__(self) -> int:
        return len(self._iterable)

    def __getitem__(self, index: Any) -> Any:
        return self._iterable[index]


def _iterable(iterable: Any, source: Source) -> _Iterable:
    return (_SizedIterable if hasattr(type(iterable), "__len__") else _Iterable)(iterable, source)


def _function(function: Any, source: Source) -> Callable[..., Any]:
    """All its calls are one epoch. A generator's are passes."""
    takings: dict[Watcher | None, Taking] = {}

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        fetch = functools.partial(function, *arguments, **named)
        if inspect.isgeneratorfunction(function):
            return _pass_over(source, fetch)
        if _is_watched_already():
            return fetch()
        watcher = source.watcher(shuffles=True, is_function=True)
        if watcher not in takings or takings[watcher].has_ended:
            process.hook_ranks()
            takings[watcher] = Taking(watcher, None, shuffles=True, regroups=None)
        return takings[watcher].take(fetch, None)

    return call
