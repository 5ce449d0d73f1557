"""What a DataLoader's sampler is meant to draw. None of the user's is called, since it might draw numbers."""

import re
from collections.abc import Iterator
from typing import Any

from torch.utils import data

from .. import _native
from .streams import means_to_shuffle, names_used_by

# Libraries' samplers that draw as one of torch's does.
LIKE_TORCHS = {
    ("accelerate", "SeedableRandomSampler"): data.RandomSampler,
    ("torchdata", "RandomSampler"): data.RandomSampler,
    ("torchdata", "BatchSampler"): data.BatchSampler,
    ("torchdata", "StatefulDistributedSampler"): data.DistributedSampler,
    ("timm", "OrderedDistributedSampler"): data.DistributedSampler,
}
# Those that hand another's batches on, for ever or from a later one.
HANDING_ON = ("_RepeatSampler", "SkipBatchSampler")
SHARD = "BatchSamplerShard"
INNER = ("batch_sampler", "sampler", "_sampler", "base_sampler")
# Words, in its name or its code, of one that means to give some samples more often than others.
WEIGHTING = re.compile(
    "weight|balanc|repeat|replacement|multinomial|choice|randint|oversampl|undersampl", re.IGNORECASE
)


def _is(sampler: Any, kind: type) -> bool:
    like = LIKE_TORCHS.get((type(sampler).__module__.partition(".")[0], type(sampler).__name__))
    return like is kind or getattr(type(sampler), "__iter__", None) is vars(kind)["__iter__"]


def _inner(sampler: Any) -> Any:
    return next((each for each in map(getattr(sampler, "__dict__", {}).get, INNER) if each is not None), None)


def chain_of(loader: Any) -> Iterator[Any]:
    """Its samplers, from the outermost in."""
    sampler = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    for _ in range(8):
        if sampler is not None:
            yield sampler
            sampler = _inner(sampler)


def _shard_of(loader: Any) -> Any:
    return next((each for each in chain_of(loader) if type(each).__name__ == SHARD), None)


def is_stream(loader: Any) -> bool:
    return isinstance(loader.dataset, data.IterableDataset)


def batching_of(loader: Any) -> tuple[Any, int, bool]:
    """The sampler of single indices, the batch size (0 if it is not known), and whether a short last batch is
    dropped."""
    chain = [each for each in chain_of(loader) if type(each).__name__ not in (*HANDING_ON, SHARD)]
    if _is(chain[0], data.BatchSampler):
        return chain[0].sampler, chain[0].batch_size, bool(chain[0].drop_last)
    size = getattr(chain[0], "batch_size", None)
    return chain[0], size if isinstance(size, int) and size > 0 else 0, False


def shuffles(loader: Any) -> bool:
    if is_stream(loader):
        return means_to_shuffle(loader.dataset)
    for sampler in chain_of(loader):
        if isinstance(switch := getattr(sampler, "shuffle", None), int):
            return bool(switch)
        if type(sampler).__name__.endswith("RandomSampler"):
            return True
        if _inner(sampler) is None and {"shuffle", "randperm", "permutation"} & names_used_by(sampler):
            return True
    return False


def sharding_of(loader: Any) -> tuple[int, int, int] | None:
    """The rank, the number of ranks and the seed that a sampler was given."""
    for sampler in chain_of(loader):
        rank, replicas, seed = (getattr(sampler, name, None) for name in ("rank", "num_replicas", "seed"))
        if isinstance(rank, int) and isinstance(replicas, int):
            return rank, replicas, seed % 2**63 if isinstance(seed, int) else 0
    return None


def _means_to_draw_freely(loader: Any) -> bool:
    def says_so(sampler: Any) -> bool:
        if isinstance(sampler, list | tuple | range):
            return True
        is_of_the_user = not type(sampler).__module__.startswith(("torch.", "accelerate."))
        words = names_used_by(sampler) if is_of_the_user else ()
        return any(map(WEIGHTING.search, (type(sampler).__name__, *words)))

    chain = [each for each in chain_of(loader) if type(each).__name__ not in HANDING_ON]
    return (
        any(map(says_so, chain)) or not hasattr(chain[-1], "__len__") and not hasattr(chain[0], "batch_size")
    )


def count_picks(info: _native.RunInfo, loader: Any) -> None:
    """Says what the audit is to expect of an epoch."""
    sampler, replicas = batching_of(loader)[0], 1
    info.watched.sampler = type(sampler).__name__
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
        info.own_sampler = not _means_to_draw_freely(loader)
        listed = getattr(sampler, "__dict__", {}).get("indices")
        if isinstance(listed, list | tuple | range) or getattr(listed, "ndim", 0) == 1:
            info.sampler_picks = len(listed)  # type: ignore[arg-type]
        return
    steps, rest = divmod(len(sampler), info.batch_size)
    info.steps_per_epoch = steps + (rest > 0 and not info.drop_last)
    info.left_over = info.sampler_picks - replicas * (len(sampler) - (rest if info.drop_last else 0))
    if (shard := _shard_of(loader)) is not None:
        _count_shard(info, shard)


def _count_shard(info: _native.RunInfo, shard: Any) -> None:
    """Accelerate deals whole batches out, and fills the last round up with the first samples."""
    info.watched.sampler = SHARD
    info.steps_per_epoch = len(shard)
    delivered = len(shard) * info.batch_size * shard.num_processes
    info.draws_freely |= not (shard.even_batches or shard.drop_last)
    info.padding = max(delivered - info.sampler_picks, 0)
    info.left_over = max(info.sampler_picks - delivered, 0)
    info.sampler_picks += info.padding


def rows_of_a_rank(loader: Any) -> int:
    """The batch size that this process gets, or 0 if it is not known."""
    shard = _shard_of(loader)
    return batching_of(loader)[1] // (shard.num_processes if shard is not None and shard.split_batches else 1)
