"""Hooks each DataLoader's __iter__, and that of the libraries' wrappers, so that the outermost is watched."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

from torch.utils.data import DataLoader, get_worker_info

from .._recording import process
from .._recording.events import recordings
from .._startup.import_hooks import when_imported
from .collector import hook_iterators, local
from .passes import Taking, watched_iterator
from .probe import hook_fetchers
from .samplers import shuffles
from .sources import every_loader, known_source, source_of, warn_once
from .streams import stage_names

# Those that are no subclasses of DataLoader, by module.
WRAPPERS = {
    "accelerate.data_loader": ("DataLoaderShard", "DataLoaderDispatcher", "SkipDataLoader"),
    "timm.data.loader": ("PrefetchLoader",),
    "webdataset.compat": ("WebLoader",),
}
# WebDataset's stages that give one batch for each that they are given.
BATCH_FOR_BATCH = {"DataLoader", "_map", "_map_tuple", "_map_dict", "_to_tuple"}

# If there is one, it is given each DataLoader as a pass begins, and nothing is recorded.
in_place_of_watching: list[Callable[[Any], None]] = []


def loaders_in(wrapper: Any) -> list[Any]:
    """From itself to the DataLoader within it. Empty if it is none of those that are known."""
    if issubclass(type(wrapper), DataLoader):
        return [wrapper]
    if not any(each.__name__ in WRAPPERS.get(each.__module__, ()) for each in type(wrapper).__mro__):
        return []
    members = vars(wrapper)
    inner = loaders_in(
        members.get("base_dataloader", members.get("loader", members.get("pipeline", [None])[0]))
    )
    return [wrapper, *inner] if inner else []


def _regroups(wrapper: Any) -> bool:
    if type(wrapper).__name__ == "DataLoaderDispatcher":
        return bool(wrapper.state.num_processes > 1)
    return not BATCH_FOR_BATCH.issuperset(stage_names(wrapper))


def _taking_for(wrapper: Any) -> Taking | None:
    loaders, outer = loaders_in(wrapper), local.collector
    if not loaders or (outer and (outer.is_watching or not known_source(loaders))):
        return None
    loader = loaders[-1]
    source = source_of(loaders, any(type(each).__module__.startswith("accelerate.") for each in loaders))
    if source is None and not recordings():
        return None
    does_shuffle = shuffles(loader)
    watcher = source.watcher(does_shuffle) if source else None
    process.hook_ranks()
    if watcher and every_loader and (not watcher.recording.tag or watcher.recording.loop.role == "training"):
        every_loader[0].prepare(loader)
    taking = Taking(watcher, loader, does_shuffle, any(map(_regroups, loaders)))
    taking.collector.to_skip = sum(vars(each).get("skip_batches", 0) for each in loaders[:-1])
    return taking


def _hook_class(kind: Any) -> None:
    original: Callable[[Any], Any] = kind.__iter__

    @functools.wraps(original)
    def iterate(wrapper: Any) -> Any:
        taking = None
        if in_place_of_watching and get_worker_info() is None:
            if local.collector is None and (loaders := loaders_in(wrapper)):
                in_place_of_watching[0](loaders[-1])
        elif get_worker_info() is None:
            for launch in every_loader:
                if (ours := launch.stand_in(wrapper, launch.session, launch.steps)) is not None:
                    return iter(ours)
            try:
                taking = _taking_for(wrapper)
            except Exception as error:
                warn_once(f"A loader cannot be recorded, and training goes on: {error!r}")
        if taking is None:
            return original(wrapper)
        return watched_iterator(taking.begin(lambda: iter(original(wrapper))), taking)

    kind.__iter__ = iterate


def _hook_resuming(kind: Any) -> None:
    """StatefulDataLoader may take and drop batches to get to where it was."""
    original = kind._get_iterator

    @functools.wraps(original)
    def get_iterator(loader: Any) -> Any:
        iterator = original(loader)
        if local.collector and type(iterator).__module__.startswith("torchdata."):
            local.collector.made.clear()
        return iterator

    kind._get_iterator = get_iterator


def _hook_subclass(kind: type) -> None:
    if callable(vars(kind).get("__iter__")):
        _hook_class(kind)
    if kind is not DataLoader and "_get_iterator" in vars(kind):
        _hook_resuming(kind)


def _hook_module(module: ModuleType) -> None:
    for name in WRAPPERS[module.__name__]:
        if kind := getattr(module, name, None):
            _hook_class(kind)


def _family(kind: type) -> set[type]:
    return {kind}.union(*map(_family, kind.__subclasses__()))


@functools.cache
def hook_loaders() -> bool:
    if not hook_fetchers() or not hook_iterators(lambda loader: bool(every_loader or known_source([loader]))):
        return False
    for kind in _family(DataLoader):
        _hook_subclass(kind)

    def on_subclass(kind: Any, /, **named: Any) -> None:
        super(DataLoader, kind).__init_subclass__(**named)
        _hook_subclass(kind)

    DataLoader.__init_subclass__ = classmethod(on_subclass)
    for module in WRAPPERS:
        when_imported(module, _hook_module)
    return True
