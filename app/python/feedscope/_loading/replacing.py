"""Our loader in place of a DataLoader: what can be taken over, and the check that the result is equal."""

import copy
import dataclasses
import functools
import os
import sys
from collections.abc import Mapping
from typing import Any

import torch
from torch.utils.data import BatchSampler, ConcatDataset, DataLoader, Subset, default_collate

from .._arrays import array_of, tensor_over
from .._errors import ConfigError, warn
from .._origins import innermost, origin_in
from .assembly import Assembly, Stored
from .dataset import check_is_map_style
from .known import ARRAYS, FOLDERS, stamp_of, torchvision_name
from .order import Habits, Order
from .pictures import Form
from .plan import Plan, chain_of, is_batch_wide, name_of, plan_of
from .seeding import Seeder
from .settings import overrides_of
from .stage import Processes
from .values import tensor_of

CHECKED_SAMPLES = 4
# Of 255. A few values may stray further, as where nearest neighbours tie.
MOST_LEVELS = 3
MOST_STRAYS = 0.02


class _Opaque(Exception):
    """Says why only the dataset's own code can make its samples."""


@dataclasses.dataclass
class Takeover:
    """What the engine can do of a dataset's work."""

    bare: Any  # a copy without transforms
    plan: Plan
    has_files: bool

    def files(self) -> list[tuple[str, int]]:
        places = (innermost(self.bare, index) for index in range(len(self.bare)))
        entries = (folder.samples[place] for folder, place in places)
        return [(os.path.abspath(os.fsdecode(file)), label) for file, label in entries]


def _check_decoding(folder: Any) -> None:
    name = torchvision_name(folder.loader) if hasattr(folder.loader, "__name__") else ""
    is_default = name == "default_loader" and sys.modules["torchvision"].get_image_backend() == "PIL"
    if not (is_default or name == "pil_loader"):
        raise _Opaque(f"the ImageFolder decodes with {name_of(folder.loader)}")
    if not all(type(label) is int and isinstance(file, str | os.PathLike) for file, label in folder.samples):
        raise _Opaque("the ImageFolder's samples are not all a file and a whole number")


def _bare(dataset: Any, leaves: list[Any]) -> Any:
    if type(dataset) is Subset:
        return Subset(_bare(dataset.dataset, leaves), dataset.indices)
    if type(dataset) is ConcatDataset:
        return ConcatDataset([_bare(part, leaves) for part in dataset.datasets])
    name = torchvision_name(type(dataset))
    if name not in FOLDERS | ARRAYS:
        raise _Opaque(f"the dataset is a {type(dataset).__name__}, whose code Feedscope does not know")
    if dataset.target_transform is not None:
        raise _Opaque("the dataset has a target_transform")
    if name in FOLDERS:
        _check_decoding(dataset)
    leaves.append(dataset)
    bare = copy.copy(dataset)
    bare.transform = bare.transforms = None
    return bare


def takeover_of(dataset: Any) -> Takeover | str:
    """Or the obstacle. It reads no sample."""
    leaves: list[Any] = []
    try:
        bare = _bare(dataset, leaves)
    except _Opaque as obstacle:
        return str(obstacle)
    name = type(leaves[0]).__name__
    form = Form("pil", channels=1 if name.endswith("MNIST") else 3)
    plan, *others = (plan_of([] if each.transform is None else [each.transform], form) for each in leaves)
    if any(type(each) is not type(leaves[0]) for each in leaves) or any(
        each.stamp() != plan.stamp() for each in others
    ):
        return "the ConcatDataset's parts differ in their kind or their transforms"
    if plan.mixes or any(map(is_batch_wide, plan.built_in)):
        return "the dataset's transform mixes"
    if plan.rest and name in FOLDERS and not plan.fixes_size:
        return f"{plan.obstacle}, and comes before the pictures have one size"
    return Takeover(bare, plan, name in FOLDERS)


def batches_of(loader: Any) -> BatchSampler:
    """Raises ConfigError for a loader that ours cannot replace."""
    if type(loader) is not DataLoader:
        inner = (
            "a subclass may batch in its own way" if isinstance(loader, DataLoader) else "give the one in it"
        )
        raise ConfigError(f"expected a torch DataLoader, found {type(loader).__name__}; {inner}")
    check_is_map_style(loader.dataset)
    batches = loader.batch_sampler
    if batches is None:
        raise ConfigError("the DataLoader has batch_size=None, and Feedscope's loader always makes batches")
    if type(batches) is not BatchSampler:
        raise ConfigError(
            f"the DataLoader's batch_sampler is a {type(batches).__name__}, whose batches may differ in "
            "size, and those of Feedscope's loader cannot"
        )
    return batches


def _refuse(origin: str, difference: str) -> ConfigError:
    return ConfigError(f"from_dataloader cannot match the DataLoader: for {origin}, {difference}")


def _compare(ours: torch.Tensor, theirs: Any, with_values: bool, origin: str, what: str) -> None:
    other = tensor_of(theirs)
    if other is None or (other.dtype, other.shape) != (ours.dtype, ours.shape):
        found = type(theirs).__name__ if other is None else f"{other.dtype}{list(other.shape)}"
        raise _refuse(origin, f"{what} gives {found}, and ours {ours.dtype}{list(ours.shape)}")
    level = max(float(other.max() - other.min()), 1) / 255 if other.is_floating_point() else 1
    apart = (ours.float() - other.float()).abs() / level
    if with_values and (apart > MOST_LEVELS).float().mean() > MOST_STRAYS:
        raise _refuse(origin, f"{what} gives values up to {apart.max():.0f} levels of 255 from ours")


def _check_sample(dataset: Any, takeover: Takeover, stored: Stored, index: int) -> None:
    """Each transform and its equal are given the same picture. Those that draw can agree only in shape."""
    origin, ours = origin_in(dataset, index), stored[index]
    result, label = dataset[index]
    if type(label) is not int or label != int(ours["label"]):
        raise _refuse(origin, f"the dataset gives the label {label!r}, and ours {int(ours['label'])}")
    picture, is_fixed = takeover.bare[index][0], True
    _compare(ours["image"], picture, True, origin, "decoding")
    for member, equal in takeover.plan.converted:
        planes = tensor_of(picture)
        assert planes is not None
        chain = chain_of(equal, planes)
        made = tensor_over(chain.apply(array_of(planes), (index, 0, 0, 0)))
        picture = member(picture)
        _compare(made, picture, not chain.draws(), origin, name_of(member))
        is_fixed &= not chain.draws()
    if not takeover.plan.rest and (planes := tensor_of(picture)) is not None:
        _compare(planes, result, is_fixed, origin, "the dataset")


def _check(dataset: Any, takeover: Takeover, stored: Stored) -> None:
    last = len(dataset) - 1
    with Seeder(dataset, None).lent():
        for index in sorted({last * turn // (CHECKED_SAMPLES - 1) for turn in range(CHECKED_SAMPLES)}):
            _check_sample(dataset, takeover, stored, index)


def _stamp(dataset: Any) -> Any:
    takeover = takeover_of(dataset)
    return takeover if isinstance(takeover, str) else (stamp_of(takeover.bare), takeover.plan.stamp())


def _batching(batches: BatchSampler) -> Any:
    return id(batches.sampler), batches.batch_size, batches.drop_last


def stamp_of_copied(loader: Any) -> Any:
    """It changes if the script does something that a replacement would refuse to follow."""
    return _batching(batches_of(loader)), _stamp(loader.dataset)


def is_default_collate(loader: Any, plan: Plan) -> bool:
    """And it would do as the engine does. It refuses PIL's pictures, and keeps any structure of Python's."""
    return loader.collate_fn is default_collate and not plan.rest and not plan.form.is_pil


def replacement_of(loader: Any, settings: Mapping[str, Any]) -> Assembly:
    batches, dataset = batches_of(loader), loader.dataset
    habits = Habits(loader, any(each.startswith("run.seed=") for each in overrides_of(settings)))
    settings = {
        "batch_size": batches.batch_size,
        "drop_last": batches.drop_last,
        "device": "cpu",
        "guards.finite": False,
    } | dict(settings)
    processes = Processes(
        settings.pop("processes", loader.num_workers),
        loader.multiprocessing_context,
        loader.worker_init_fn,
        loader.persistent_workers,
        loader.timeout or None,
    )
    takeover = takeover_of(dataset)
    is_whole = not isinstance(takeover, str) and is_default_collate(loader, takeover.plan)
    if not isinstance(takeover, str) and not is_whole and takeover.has_files and not takeover.plan.fixes_size:
        takeover = "the pictures may differ in size when collate_fn gets them"
    assembly = Assembly(
        settings, Order(batches.sampler, habits), None if is_whole else loader.collate_fn, processes
    )
    assembly.must_stay("the batch_sampler", functools.partial(_batching, batches))
    if isinstance(takeover, str):
        assembly.open_dataset(dataset, [])
        assembly.plan.obstacle = takeover
        warn(
            f"from_dataloader will be no quicker than the DataLoader, and runs its code as it is: {takeover}"
        )
        return assembly
    assembly.open_pictures(takeover.bare, takeover.plan, takeover.files() if takeover.has_files else None)
    assembly.must_stay("the dataset or its transform", functools.partial(_stamp, dataset))
    _check(dataset, takeover, Stored(assembly.parts))
    if not is_whole:
        warn(f"from_dataloader leaves part of the work to Python: {assembly.obstacle}")
    return assembly
