"""What can be told of an IterableDataset: its samples' keys, and whether it shuffles and shards."""

import collections
import functools
import os
import re
import threading
from collections.abc import Iterator, Mapping
from types import CodeType, ModuleType
from typing import Any

from .._generators import reachable
from .._startup.import_hooks import when_imported

# Entries of a sample that say which it is, the surest first.
NAMING_KEYS = ("file_name", "filename", "path", "image_path", "file", "id", "image_id", "url")
# WebDataset's stages that hand each sample on before they take the next.
ORDER_KEEPING = {
    "_decode",
    "_map",
    "_map_dict",
    "_map_tuple",
    "_select",
    "_to_tuple",
    "_rename",
    "_associate",
}
SHUFFLING = re.compile("shuffl|permutation|randperm", re.IGNORECASE)
# Their __iter__ mentions shuffling whether or not it is on.
LIBRARIES = ("datasets.", "webdataset.", "accelerate.", "torch.")

_local = threading.local()


def key_of(sample: Any) -> str:
    """That of a WebDataset's sample, with its shard. No other sample has the same."""
    if not (isinstance(sample, dict) and isinstance(key := sample.get("__key__"), str)):
        return ""
    shard = sample.get("__url__")
    return f"{os.path.basename(shard.partition('?')[0])}/{key}" if isinstance(shard, str) else key


def label_of(sample: Any) -> str:
    """For the user to find it by. Empty if it says nothing of itself."""
    for name in NAMING_KEYS if isinstance(sample, dict | Mapping) else ():
        if name in sample and isinstance(value := sample[name], str | int):
            return value[:500] if isinstance(value, str) and "id" not in name else f"{name} {value}"[:500]
    return ""


def stage_names(pipeline: Any) -> list[str]:
    """Of a WebDataset or a WebLoader, and empty for anything else."""
    stages = vars(pipeline).get("pipeline", ()) if type(pipeline).__module__.startswith("webdataset.") else ()
    return list(map(_name_of_stage, stages))


def _name_of_stage(stage: Any) -> str:
    function = getattr(stage, "f", stage)
    return getattr(function, "__name__", type(function).__name__)


class KeyTrail:
    """Follows a WebDataset's keys past the stages that drop them, while it is entered in this thread."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset
        self.latest = ""
        self.batched: collections.deque[str] = collections.deque()
        self.is_batched = "_batched" in stage_names(dataset)
        names = stage_names(dataset)
        self._is_kept = not self.is_batched or set(names[names.index("_batched") + 1 :]) <= {
            "_map",
            "_map_tuple",
            "_map_dict",
        }
        _hook_pipelines()

    def __enter__(self) -> None:
        _local.trail = self

    def __exit__(self, *error: object) -> None:
        _local.trail = None

    def take(self, rows: int) -> list[str]:
        """The keys of the item that the dataset has just given."""
        if not self.is_batched:
            return [self.latest] * rows if rows == 1 else [""] * rows
        keys = [self.batched.popleft() for _ in range(min(rows, len(self.batched)))]
        # The stage holds one sample of its next batch, and any more mean that rows were dropped.
        self._is_kept &= len(keys) == rows and len(self.batched) <= 1
        if not self._is_kept:
            self.batched.clear()
        return keys if self._is_kept else [""] * rows

    def after(self, stage: str, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            self.latest = key_of(item) or (
                self.latest if stage in ORDER_KEEPING or stage == "_batched" else ""
            )
            yield item

    def into_batches(self, items: Iterator[Any]) -> Iterator[Any]:
        for item in items:
            self.batched.append(self.latest)
            yield item


def _hook_invoke(module: ModuleType) -> None:
    original = getattr(module.DataPipeline, "invoke", None)
    if original is None:
        return

    @functools.wraps(original)
    def invoke(self: Any, stage: Any, *sources: Any, **named: Any) -> Any:
        trail = getattr(_local, "trail", None)
        if trail is None or trail.dataset is not self or len(sources) != 1:
            return original(self, stage, *sources, **named)
        name = _name_of_stage(stage)
        return trail.after(
            name,
            original(
                self, stage, trail.into_batches(sources[0]) if name == "_batched" else sources[0], **named
            ),
        )

    module.DataPipeline.invoke = invoke


@functools.cache
def _hook_pipelines() -> None:
    when_imported("webdataset.pipeline", _hook_invoke)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def names_used_by(value: Any) -> set[str]:
    """In its __iter__, and in its own methods that this calls."""

    def used_by(method: str) -> Iterator[str]:
        code = getattr(getattr(type(value), method, None), "__code__", None)
        return _names_in(code) if code else iter(())

    names = set(used_by("__iter__"))
    return names | {name for method in names for name in used_by(method)}


def _parts_of(dataset: Any) -> list[Any]:
    return [value for name, value in reachable(dataset) if name.startswith("dataset")]


def means_to_shuffle(dataset: Any) -> bool:
    settings = getattr(dataset, "__dict__", {})
    if switches := [
        on for name, on in settings.items() if name.startswith("shuffle") and isinstance(on, int)
    ]:
        return any(switches)
    if not type(dataset).__module__.startswith(LIBRARIES) and any(
        map(SHUFFLING.search, names_used_by(dataset))
    ):
        return True
    libraries = (part for part in _parts_of(dataset) if type(part).__module__.startswith(LIBRARIES))
    return any(SHUFFLING.search(_name_of_stage(part)) and _has_buffer(part) for part in libraries)


def _has_buffer(shuffle: Any) -> bool:
    """WebDataset makes a stage even for shardshuffle=False."""
    settings = getattr(shuffle, "__dict__", {})
    size = settings.get("bufsize", next(iter(settings.get("args", ())), 2))
    return not isinstance(size, int) or size > 1


def resamples(dataset: Any) -> bool:
    return any("Resampled" in name for name in stage_names(dataset))


class ShardSpy:
    """Notices whether anything asks which worker this is, as a stream must to take only its share."""

    def __init__(self, worker: Any) -> None:
        self.was_asked = False
        # A persistent worker has had a spy in each pass.
        spy, kind = self, vars(type(worker)).get("_plain", type(worker))

        def get(info: Any, name: str) -> Any:
            spy.was_asked |= name in ("id", "num_workers", "__dict__")
            return kind.__getattribute__(info, name)

        try:
            object.__setattr__(
                worker,
                "__class__",
                type(kind.__name__, (kind,), {"__getattribute__": get, "__slots__": (), "_plain": kind}),
            )
        except TypeError:
            self.was_asked = True
