"""What a session says of a DataLoader. It calls no sampler of the user's, which might draw numbers."""

import multiprocessing
from typing import Any

import torch
from torch.utils import data

from .. import _native
from .._card import gpu_in_use
from .._fields import root_of
from .._recording.places import ranks, script_path

# Members of a Compose that draw, besides those named Random-something.
RANDOM_MEMBERS = (
    "Rand",
    "ColorJitter",
    "AutoAugment",
    "TrivialAugment",
    "AugMix",
    "Elastic",
    "GaussianNoise",
    "ScaleJitter",
)


def _is(sampler: Any, kind: type) -> bool:
    return getattr(type(sampler), "__iter__", None) is vars(kind)["__iter__"]


def _length(dataset: Any) -> int:
    try:
        return len(dataset)
    except (TypeError, NotImplementedError):
        return 0


def batching_of(loader: Any) -> tuple[Any, int, bool]:
    """The sampler of single indices, the batch size, and whether a short last batch is dropped."""
    batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    if _is(batches, data.BatchSampler):
        return batches.sampler, batches.batch_size, bool(batches.drop_last)
    size = getattr(batches, "batch_size", None)
    return batches, size if isinstance(size, int) and size > 0 else 1, False


def shuffles(loader: Any) -> bool:
    sampler = batching_of(loader)[0]
    if isinstance(sampler, data.DistributedSampler):
        return bool(sampler.shuffle)
    return isinstance(sampler, data.RandomSampler | data.SubsetRandomSampler | data.WeightedRandomSampler)


def signature_of(loader: Any) -> tuple[Any, ...]:
    """Equal for the loaders of a script that makes a new one for each epoch."""
    sampler, batch_size, _ = batching_of(loader)
    # A stream may count its samples by reading them.
    length = 0 if isinstance(loader.dataset, data.IterableDataset) else _length(loader.dataset)
    return type(loader.dataset), length, type(sampler), batch_size, loader.num_workers


def _count_picks(info: _native.RunInfo, sampler: Any) -> None:
    replicas = 1
    if _is(sampler, data.DistributedSampler):
        replicas = sampler.num_replicas
        info.padding = max(sampler.total_size - info.samples, 0)
        info.sampler_picks = max(sampler.total_size, info.samples)
    elif _is(sampler, data.SequentialSampler) or _is(sampler, data.SubsetRandomSampler):
        info.sampler_picks = len(sampler)
    elif _is(sampler, data.RandomSampler) or _is(sampler, data.WeightedRandomSampler):
        info.sampler_picks = len(sampler)
        info.draws_freely = bool(sampler.replacement) or len(sampler) > info.samples
    else:
        info.draws_freely = True
        return
    steps, rest = divmod(len(sampler), info.batch_size)
    info.steps_per_epoch = steps + (rest > 0 and not info.drop_last)
    info.left_over = info.sampler_picks - replicas * (len(sampler) - (rest if info.drop_last else 0))


def describe(loader: Any, has_indices: bool, members: list[str], row_bytes: int) -> _native.RunInfo:
    sampler, batch_size, drop_last = batching_of(loader)
    is_sharded = isinstance(sampler, data.DistributedSampler)
    rank, world_size = (sampler.rank, sampler.num_replicas) if is_sharded and ranks()[1] == 1 else ranks()
    seed = sampler.seed % 2**63 if is_sharded else 0
    info = _native.describe_watched(
        script_path() or "script", batch_size, shuffles(loader), drop_last, seed, rank, world_size
    )
    info.set_source_path(root_of(loader.dataset))
    info.torch_version = torch.__version__.partition("+")[0]
    info.row_bytes = row_bytes
    is_iterable = isinstance(loader.dataset, data.IterableDataset)
    info.samples = 0 if is_iterable else _length(loader.dataset)
    if not is_iterable:
        _count_picks(info, sampler)
    info.random_steps = ", ".join(name for name in members if name.startswith(RANDOM_MEMBERS))
    info.same_view_chance = 0.5 if info.random_steps else 1

    watched = info.watched
    watched.dataset = type(loader.dataset).__name__
    watched.sampler = "" if is_iterable else type(sampler).__name__
    watched.has_indices = has_indices
    watched.num_workers = loader.num_workers
    watched.prefetch_factor = loader.prefetch_factor or 0
    watched.pin_memory = bool(loader.pin_memory)
    watched.persistent_workers = bool(loader.persistent_workers)
    if loader.num_workers:
        watched.start_method = (loader.multiprocessing_context or multiprocessing).get_start_method() or ""
    info.workers = max(loader.num_workers, 1)
    info.prefetch = loader.num_workers * watched.prefetch_factor

    if device := gpu_in_use():
        card = torch.cuda.get_device_properties(device)
        info.device = str(device)
        info.device_model = card.name
        info.device_memory_bytes = card.total_memory
    return info
