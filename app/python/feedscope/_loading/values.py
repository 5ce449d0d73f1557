"""The parts of a dataset's sample as tensors, with exactly their values."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import torch

from .._arrays import can_be_stored
from .._errors import ConfigError
from .._fields import is_pil

LARGEST_EXACT_FLOAT = 2**53


def _is_numpy(leaf: Any) -> bool:
    return type(leaf).__module__ == "numpy" and hasattr(leaf, "dtype") and leaf.dtype.kind in "biuf"


def _array_of(picture: Any) -> Any:
    # Nothing else needs NumPy, which torch does not bring.
    import numpy

    return numpy.array(picture)


def _from_numpy(array: Any) -> torch.Tensor:
    return torch.from_numpy(_array_of(array).astype(array.dtype.newbyteorder("="), copy=False))


def _numbers_of(sequence: list[Any] | tuple[Any, ...]) -> torch.Tensor | None:
    """If it holds only numbers, in rows of one length."""
    level, shape = sequence, [len(sequence)]
    while (kinds := set(map(type, level))) and kinds <= {list, tuple}:
        if len(lengths := set(map(len, level))) > 1:
            return None
        level = [member for row in level for member in row]
        shape += lengths
    if len(kinds) == 1 and _is_numpy(level[0]) and level[0].ndim == 0:
        return _from_numpy(_array_of(level)).view(shape)
    if not kinds or not kinds <= {bool, int, float}:
        return None
    limit = LARGEST_EXACT_FLOAT if float in kinds else 2**63 - 1
    if int in kinds and any(type(number) is int and abs(number) > limit for number in level):
        return None
    return torch.tensor(level, dtype=torch.float64 if float in kinds else None).view(shape)


def _parts(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    members: Any = ()
    if isinstance(value, Mapping):
        members = list(value.items())
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        members = list(zip(value._fields, value, strict=True))
    elif isinstance(value, list | tuple):
        # The sample's own tuple, or pair, lists its fields.
        is_one_field = name or (isinstance(value, list) and len(value) > 2)
        if is_one_field and (numbers := _numbers_of(value)) is not None:
            value = numbers
        elif not (name and all(isinstance(member, str | bytes) for member in value)):
            members = list(enumerate(value))
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if not members:
        yield name or "0", value
    for key, member in members:
        yield from _parts(member, f"{name}.{key}" if name else str(key) or "_")


def parts_of(sample: Any) -> dict[str, Any]:
    """All that is in nested mappings, sequences and dataclasses, under names such as "target.boxes"."""
    parts: dict[str, Any] = {}
    for name, part in _parts(sample, ""):
        if name in parts:
            raise ConfigError(f"two parts of a sample would both be the field {name}; rename one")
        parts[name] = part
    return parts


def _planes_of(picture: Any) -> torch.Tensor:
    if picture.mode in ("L", "RGB"):
        pixels = torch.frombuffer(bytearray(picture.tobytes()), dtype=torch.uint8)
    else:
        array = _array_of(picture)
        # Few of torch's operators take uint16, and PIL's true is 255.
        pixels = _from_numpy(array.view("uint8") != 0 if picture.mode == "1" else array)
        pixels = pixels.int() if picture.mode.startswith("I;16") else pixels
    return pixels.reshape(picture.height, picture.width, -1).permute(2, 0, 1).contiguous()


def tensor_of(part: Any) -> torch.Tensor | None:
    """A PIL picture is C×H×W, and a palette's indices stay indices. None for what no tensor can hold."""
    if isinstance(part, bool | int | float):
        plain = next(kind for kind in (bool, int, float) if isinstance(part, kind))
        numbers = _numbers_of([plain(part)])
        return None if numbers is None else numbers[0]
    if is_pil(part):
        return _planes_of(part)
    if _is_numpy(part) and part.itemsize <= 8:
        part = _from_numpy(part)
    return part if can_be_stored(part) else None


def colours_of(part: Any) -> torch.Tensor | None:
    """For the picture itself, where a palette is only a way to store it."""
    return tensor_of(part.convert("RGB") if is_pil(part) and part.mode == "P" else part)


def class_numbers_of(part: Any) -> torch.Tensor | None:
    """As H×W, if it is one plane of whole numbers."""
    tensor = tensor_of(part)
    if (
        tensor is None
        or tensor.is_floating_point()
        or tensor.dim() < 2
        or tensor.shape[:-2] not in ((), (1,))
    ):
        return None
    return (tensor.byte() if is_pil(part) and part.mode == "1" else tensor).reshape(tensor.shape[-2:])
