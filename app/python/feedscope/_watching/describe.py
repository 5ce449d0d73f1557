"""What a session says of the source of its batches."""

import multiprocessing
from typing import Any

import torch

from .. import _native
from .._card import gpu_in_use
from .._hooks import TORCH_VERSION
from .._origins import root_of
from .._recording.places import ranks, script_path
from .samplers import batching_of, count_picks, is_stream, rows_of_a_rank, sharding_of, shuffles
from .streams import resamples


def length_of(loader: Any) -> int:
    """Of its dataset, or 0. A stream may count its samples by reading them, so it is not asked."""
    try:
        return 0 if is_stream(loader) else len(loader.dataset)
    except (TypeError, NotImplementedError):
        return 0


def signature_of(loader: Any) -> tuple[Any, ...]:
    """Equal for the loaders of a script that makes a new one for each epoch."""
    sampler, batch_size, _ = batching_of(loader)
    return type(loader.dataset), length_of(loader), type(sampler), batch_size, loader.num_workers


def _describe(
    rows: int, shuffle: bool, drop_last: bool, sharding: tuple[int, int, int] | None
) -> _native.RunInfo:
    rank, world_size = sharding[:2] if sharding and ranks()[1] == 1 else ranks()
    info = _native.describe_watched(
        script_path() or "script",
        max(rows, 1),
        shuffle,
        drop_last,
        sharding[2] if sharding else 0,
        rank,
        world_size,
    )
    info.torch_version = TORCH_VERSION
    info.workers = 1
    if device := gpu_in_use():
        card = torch.cuda.get_device_properties(device)
        info.device = str(device)
        info.device_model = card.name
        info.device_memory_bytes = card.total_memory
    return info


def describe_other(name: str, rows: int) -> _native.RunInfo:
    """Of an iterable or a function, whose first batch has so many rows."""
    info = _describe(rows, False, False, None)
    info.watched.dataset = name
    info.watched.is_dataloader = False
    info.draws_freely = True
    return info


def describe_loader(loader: Any, has_indices: bool, rows: int, is_regrouped: bool = False) -> _native.RunInfo:
    """`is_regrouped`: its batches are not those that the script is given."""
    batch_size = rows if is_regrouped else rows_of_a_rank(loader) or rows
    info = _describe(batch_size, shuffles(loader), batching_of(loader)[2], sharding_of(loader))
    info.set_source_path(root_of(loader.dataset))
    info.samples = length_of(loader)
    info.draws_freely = is_regrouped or resamples(loader.dataset)
    if not (is_stream(loader) or is_regrouped):
        count_picks(info, loader)

    watched = info.watched
    watched.dataset = type(loader.dataset).__name__
    watched.has_indices = has_indices
    watched.num_workers = loader.num_workers
    watched.prefetch_factor = loader.prefetch_factor or 0
    watched.pin_memory = bool(loader.pin_memory)
    watched.persistent_workers = bool(loader.persistent_workers)
    if loader.num_workers:
        watched.start_method = (loader.multiprocessing_context or multiprocessing).get_start_method() or ""
    info.workers = max(loader.num_workers, 1)
    info.prefetch = loader.num_workers * watched.prefetch_factor
    return info
