"""Between torch's tensors and the extension's arrays, by DLPack. Memory is shared unless a name says copy."""

import collections
import ctypes

import torch
from torch.utils.dlpack import from_dlpack, to_dlpack

from ._fields import is_dense, is_strided
from ._native import Array

STORED_DTYPES = {
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.bool),
    *(torch.int8, torch.int16, torch.int32, torch.int64, torch.uint8, torch.uint16, torch.uint32),
}


def can_be_stored(tensor: torch.Tensor) -> bool:
    return is_strided(tensor) and tensor.dtype in STORED_DTYPES


def array_of(tensor: torch.Tensor, card: int | None = None) -> Array:
    """A tensor that is neither on the host nor on that card is read from a copy on the host."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"expected a tensor, found {type(tensor).__name__}")
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.dtype in STORED_DTYPES and is_dense(tensor):
        read = tensor.resolve_neg() if tensor.is_neg() else tensor
    elif can_be_stored(tensor):
        read = torch.empty(tensor.shape, dtype=tensor.dtype, device=tensor.device)
        read.copy_(tensor)
    else:
        return Array.unreadable([tensor.size(0)] if tensor.is_nested else list(tensor.shape), tensor)
    if not (read.is_cpu or read.is_cuda and read.device.index == card):
        read = read.cpu()
    return Array.of(to_dlpack(read), tensor)


def tensor_over(array: Array) -> torch.Tensor:
    original = array.original()
    return from_dlpack(array.capsule()) if original is None else original


def copy_to_host(tensor: torch.Tensor) -> Array:
    """One from a GPU may be read once an event recorded later on its stream is done."""
    if not tensor.is_cuda:
        # clone() would wake torch's threads, which then spin for milliseconds on the workers' cores.
        return array_of(tensor).copy()
    copy = PinnedCopy(tensor)
    return Array.of(to_dlpack(copy.tensor), copy)


class PinnedCopy:
    """Of a GPU's tensor, made without waiting. Its memory is used again once this object is gone."""

    _spares: collections.defaultdict[int, list[torch.Tensor]] = collections.defaultdict(list)

    def __init__(self, tensor: torch.Tensor) -> None:
        size = 1 << max(tensor.nbytes - 1, 255).bit_length()
        try:
            buffer = self._spares[size].pop()
        except IndexError:
            with torch.inference_mode(False):
                buffer = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
            # It is never freed: on a card that has failed, torch would end the process over that.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(buffer))
        self._buffer = buffer
        self.tensor = buffer[: tensor.nbytes].view(tensor.dtype).view(tensor.shape)
        self.tensor.copy_(tensor.detach(), non_blocking=True)

    def __del__(self) -> None:
        if (buffer := vars(self).get("_buffer")) is not None:
            self._spares[len(buffer)].append(buffer)
