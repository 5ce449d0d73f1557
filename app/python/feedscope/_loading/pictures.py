"""What a transform is given: a sample's picture, in the form that its place in the list calls for."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import torch

from .._fields import is_dense, is_pil


class Form(NamedTuple):
    """A "stored" picture is one that Feedscope has read. It is PIL's until a transform needs a tensor. An
    "image" is a tv_tensors.Image. No object has a built-in equal on an "other"."""

    kind: Literal["pil", "stored", "tensor", "image", "other"]
    dtype: torch.dtype = torch.uint8
    channels: int = 3

    @property
    def is_pil(self) -> bool:
        return self.kind in ("pil", "stored")

    def as_tensor(self, dtype: torch.dtype) -> "Form":
        return self._replace(kind="tensor" if self.is_pil else self.kind, dtype=dtype)

    def example(self) -> torch.Tensor:
        return torch.zeros(self.channels, 1, 1, dtype=self.dtype, device="cpu")

    def dress(self, planes: torch.Tensor) -> Any:
        if self.kind == "image":
            return sys.modules["torchvision.tv_tensors"].Image(planes)
        if not self.is_pil:
            return planes
        from PIL import Image

        bands = [Image.fromarray(plane) for plane in planes.numpy()]
        return Image.merge("RGB", bands) if len(bands) == 3 else bands[0]


def tv_tensor_name(value: Any) -> str:
    return type(value).__name__ if type(value).__module__.startswith("torchvision.tv_tensors") else ""


def form_of(picture: Any, is_stored: bool = False) -> Form:
    if is_pil(picture) and picture.mode in ("L", "RGB"):
        return Form("pil", channels=len(picture.mode))
    is_image = tv_tensor_name(picture) == "Image"
    if not (is_image or type(picture) is torch.Tensor) or not is_dense(picture) or picture.dim() != 3:
        return Form("other")
    if picture.dtype not in (torch.uint8, torch.float32) or len(picture) not in (1, 3):
        return Form("other")
    if is_stored and picture.dtype == torch.uint8:
        return Form("stored", channels=len(picture))
    return Form("image" if is_image else "tensor", picture.dtype, len(picture))


def picture_in(sample: Any) -> Any:
    """A sequence's first member, a mapping's "image", or else the whole sample."""
    if isinstance(sample, Mapping):
        return sample.get("image", sample)
    return sample[0] if isinstance(sample, list | tuple) and sample else sample


def with_picture(sample: Any, change: Callable[[Any], Any]) -> Any:
    picture = picture_in(sample)
    if picture is sample:
        return change(sample)
    if isinstance(sample, Mapping):
        return {**sample, "image": change(picture)}
    members = [change(picture), *sample[1:]]
    if isinstance(sample, list):
        return members
    return getattr(sample, "_make", tuple)(members)
