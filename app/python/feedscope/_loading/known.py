"""Datasets whose code is known, so that threads may share them and tiers may keep their samples."""

import ctypes
import zlib
from typing import Any

import torch
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from .._fields import is_dense

# Of one array, whose bytes are all read for each stamp.
MOST_BYTES = 2**30
FIXED_TRANSFORMS = {
    *("CenterCrop", "ConvertImageDtype", "Grayscale", "Normalize", "Pad", "PILToTensor", "RGB", "Resize"),
    *("ToDtype", "ToImage", "ToPILImage", "ToPureTensor", "ToTensor"),
}
FOLDERS = {"ImageFolder"}
ARRAYS = {"CIFAR10", "CIFAR100", "FashionMNIST", "KMNIST", "MNIST"}


class _Unknown(Exception):
    pass


def torchvision_name(value: Any) -> str:
    return value.__name__ if getattr(value, "__module__", "").startswith("torchvision.") else ""


def _of_values(values: Any) -> int:
    if isinstance(values, list | tuple | range):
        return hash(repr(values))
    tensor = torch.as_tensor(values)
    if not is_dense(tensor) or tensor.nbytes > MOST_BYTES:
        raise _Unknown
    tensor = tensor.detach().cpu().contiguous()
    return zlib.crc32((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))


def _of_transform(transform: Any) -> Any:
    if transform is None:
        return None
    name = torchvision_name(type(transform))
    if name == "Compose":
        return [_of_transform(member) for member in transform.transforms]
    if name not in FIXED_TRANSFORMS:
        raise _Unknown
    return name, repr(vars(transform))


def _of_dataset(dataset: Any) -> Any:
    kind = type(dataset)
    if kind is TensorDataset:
        return [_of_values(tensor) for tensor in dataset.tensors]
    if kind is Subset:
        return _of_values(dataset.indices), _of_dataset(dataset.dataset)
    if kind is ConcatDataset:
        return [_of_dataset(part) for part in dataset.datasets]
    name = torchvision_name(kind)
    if name not in FOLDERS | ARRAYS or dataset.target_transform is not None:
        raise _Unknown
    if name in ARRAYS:
        return _of_values(dataset.data), _of_values(dataset.targets), _of_transform(dataset.transform)
    if not torchvision_name(dataset.loader):
        raise _Unknown
    return _of_values(dataset.samples), dataset.loader, _of_transform(dataset.transform)


def stamp_of(dataset: Any) -> Any:
    """It changes if the script changes what the dataset gives. None unless all of its code is known."""
    try:
        return _of_dataset(dataset)
    except (_Unknown, TypeError):
        return None
