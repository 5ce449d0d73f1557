"""What a watched session says of from_dataloader(): whether it would do all the work, and what that costs."""

import contextlib
import copy
import os
import statistics
import weakref
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader, DistributedSampler, RandomSampler, SequentialSampler, Subset

from .. import _native
from .._errors import Error
from .._loading.assembly import Assembly, Stored
from .._loading.plan import name_of
from .._loading.replacing import (
    Takeover,
    batches_of,
    is_default_collate,
    replacement_of,
    stamp_of_copied,
    takeover_of,
)
from .._loading.settings import overrides_of
from .._origins import innermost
from .samplers import shuffles

TRIED_SAMPLES = 48
TRIED_BATCH = 8
# Of the available RAM, as for ram="auto".
CACHE_SHARE = 0.5


def _whole_takeover(loader: Any) -> Takeover | str:
    """Or the obstacle."""
    try:
        sampler, takeover = batches_of(loader).sampler, takeover_of(loader.dataset)
    except Exception as error:
        return str(error) or repr(error)
    if isinstance(takeover, str):
        return takeover
    if not hasattr(sampler, "__len__"):
        return "its sampler has no length"
    if not is_default_collate(loader, takeover.plan):
        return takeover.plan.obstacle or f"collate_fn is {name_of(loader.collate_fn)}"
    return takeover


def _describe_pipeline(loader: Any, takeover: Takeover, record: _native.Replacement) -> None:
    dataset, batches = loader.dataset, batches_of(loader)
    name, sampler = type(dataset).__name__, batches.sampler
    settings = {"batch_size": batches.batch_size, "shuffle": shuffles(loader), "drop_last": batches.drop_last}
    if type(sampler) not in (SequentialSampler, RandomSampler, DistributedSampler) or (
        type(sampler) is RandomSampler and (sampler.replacement or len(sampler) != len(dataset))
    ):
        record.why_no_pipeline = f"a pipeline cannot draw as its {type(sampler).__name__} does"
    elif name == "ImageFolder":
        classes = sorted(dataset.class_to_idx, key=dataset.class_to_idx.get)
        folders = {label: os.path.join(dataset.root, name, "") for label, name in enumerate(classes)}
        if not all(os.fspath(file).startswith(folders.get(label, ())) for file, label in dataset.samples):
            record.why_no_pipeline = "its labels are not those of its folders"
        record.set_data(os.path.abspath(dataset.root))
        settings |= {"source.kind": "images", "source.classes": classes}
    elif name.endswith("MNIST"):
        file = f"{'train' if dataset.train else 't10k'}-images-idx3-ubyte"
        record.set_data(os.path.abspath(os.path.join(dataset.raw_folder, file)))
        pictures, labels = dataset._load_data()
        if not (pictures.equal(dataset.data) and labels.equal(torch.as_tensor(dataset.targets))):
            record.why_no_pipeline = "the script has changed its pictures or labels"
    else:
        record.why_no_pipeline = f"a pipeline cannot read a {name}"
    lines = overrides_of(settings | {"transform": takeover.plan.built_in})
    record.set_settings(
        "\n".join(each for each in lines if not each.startswith(("loader.rank", "loader.world")))
    )


def _sample_ms(assembly: Assembly, loader: _native.Loader, epoch: int) -> float:
    """The CPU time of a sample, in the median batch."""
    assert assembly.order
    assembly.parts.set_order(list(range(assembly.order.count)))
    loader.start(epoch, 0, epoch)
    times = []
    while taken := loader.next(lambda: None):
        times.append(_native.workers_cpu(taken[2]) / len(taken[1]) / 1e6)
    return statistics.median(times)


def _measure(dataset: Any, record: _native.Replacement) -> None:
    """By our loader itself, on samples from all over the dataset. Raises what from_dataloader() would."""
    count = min(len(dataset), TRIED_SAMPLES)
    few = Subset(dataset, [turn * len(dataset) // count for turn in range(count)])
    settings = {"workers": 1, "disk": 0, "rank": 0, "world_size": 1, "purity": False, "divergence": False}
    for ram in (0, "auto"):
        assembly = replacement_of(DataLoader(few, TRIED_BATCH), settings | {"ram": ram})
        loader = assembly.build()
        if ram == 0:
            record.uncached_ms = _sample_ms(assembly, loader, 0)
            continue
        _sample_ms(assembly, loader, 0)
        record.cached_ms = statistics.median(_sample_ms(assembly, loader, epoch) for epoch in (1, 2, 3))
        stored = Stored(assembly.parts)
        size = statistics.mean(stored[index]["image"].nbytes for index in range(0, count, 3))
        record.cached_share = min(CACHE_SHARE * loader.ram_available() / (size * len(dataset)), 1)


class Offer:
    """It does its work once the run has ended, so that no step pays for it."""

    def __init__(self, loader: Any) -> None:
        self._original = weakref.ref(loader)
        self._obstacle = ""
        self._loader = self._stamp = None
        leaf = None
        with contextlib.suppress(LookupError, TypeError):
            leaf = innermost(loader.dataset, 0)[0]
        if type(loader) is DataLoader and type(leaf).__module__.startswith("torchvision."):
            # Without its persistent workers, which end when the script drops the loader.
            self._loader = copy.copy(loader)
            self._loader._iterator = None
            # write() names the obstacle.
            with contextlib.suppress(Exception):
                self._stamp = stamp_of_copied(loader)
        else:
            self._obstacle = str(_whole_takeover(loader))

    def see(self, loader: Any) -> None:
        """That of each batch."""
        if self._loader is not None and loader is not self._original():
            self._loader, self._obstacle = (
                None,
                "the script makes its DataLoader anew, which would empty the tiers",
            )
        elif self._loader is not None and loader.collate_fn is not self._loader.collate_fn:
            self._loader, self._obstacle = None, "the script changes its collate_fn"

    def write(self, session: Path, may_read: bool) -> None:
        """`may_read`: the run's end gives no reason to fear that reading would fail or hang."""
        record = _native.Replacement()
        try:
            takeover = self._obstacle or _whole_takeover(self._loader)
            if not isinstance(takeover, str) and stamp_of_copied(self._loader) != self._stamp:
                takeover = "the script changes its dataset, its transform or its batches' size"
            if isinstance(takeover, str):
                record.set_obstacle(takeover)
            else:
                assert self._loader is not None
                _describe_pipeline(self._loader, takeover, record)
                if may_read:
                    _measure(self._loader.dataset, record)
        except Exception as error:
            record.set_obstacle(str(error) or repr(error))
        # The session is complete without it.
        with contextlib.suppress(Error):
            _native.set_replacement(str(session), record)
