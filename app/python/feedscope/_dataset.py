"""A map-style dataset and a Python transform, as the loader's threads call them."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset

from ._batch import PickKey
from ._errors import ConfigError
from ._fields import Fields, is_array, is_dense, leaves_of, origin_in, with_usual_names
from ._generators import Generators

Transform = Callable[[Fields, list[PickKey]], Mapping[str, torch.Tensor] | None]


def _is_pil(leaf: Any) -> bool:
    return type(leaf).__module__.startswith("PIL.")


def _array_of(picture: Any) -> Any:
    # Nothing else needs NumPy, which torch does not bring.
    import numpy

    return numpy.array(picture)


def _class_numbers_of(leaf: Any) -> torch.Tensor | None:
    """As H×W, if it is one plane of whole numbers; a palette's indices stay indices."""
    if _is_pil(leaf):
        leaf = _array_of(leaf)
        leaf = leaf.astype("uint8" if leaf.itemsize == 1 else "int32") if leaf.dtype.kind != "f" else None
    tensor = _tensor_of(leaf)
    if (
        tensor is None
        or tensor.is_floating_point()
        or tensor.dim() < 2
        or tensor.shape[:-2] not in ((), (1,))
    ):
        return None
    return tensor.reshape(tensor.shape[-2:])


def _tensor_of(leaf: Any) -> torch.Tensor | None:
    if is_dense(leaf):
        return leaf
    if isinstance(leaf, bool | int | float):
        return torch.tensor(leaf, dtype=torch.float64 if isinstance(leaf, float) else None)
    if is_array(leaf):
        return torch.as_tensor(leaf.copy())
    if _is_pil(leaf):
        if leaf.mode.startswith("I;16"):
            return torch.from_numpy((_array_of(leaf) / 257).round().astype("uint8"))[None]
        if leaf.mode not in ("L", "RGB"):
            leaf = leaf.convert("RGB")
        pixels = torch.frombuffer(bytearray(leaf.tobytes()), dtype=torch.uint8)
        return pixels.view(leaf.height, leaf.width, -1).permute(2, 0, 1).contiguous()
    return None


class Samples:
    """Turns each sample into tensors: PIL pictures into uint8 C×H×W, and numbers into scalars."""

    def __init__(self, dataset: Any) -> None:
        if isinstance(dataset, IterableDataset) or not (
            hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")
        ):
            raise ConfigError(
                f"expected a pipeline, a data path or a map-style dataset, found {type(dataset).__name__}; "
                "for an iterable dataset, watch() its DataLoader"
            )
        if len(dataset) == 0:
            raise ConfigError("the dataset is empty")
        self._dataset = dataset
        generators = Generators(dataset)
        leaves = dict(leaves_of(dataset[0]))
        self.draws = bool(generators.drawn())
        fields = {name: tensor for name, leaf in leaves.items() if (tensor := _tensor_of(leaf)) is not None}
        if not fields:
            raise ConfigError("sample 0 has no tensor, array, picture or number")
        self._parts = list(fields)
        self.left_out = [name for name in leaves if name not in fields]
        numbers = {
            name: plane
            for name in ("1", "mask")
            if (plane := _class_numbers_of(leaves.get(name))) is not None
        }
        named = with_usual_names(fields | numbers, leading=0)
        self.names = list(named)
        self._readers = [
            _class_numbers_of if name == "mask" and part in numbers else _tensor_of
            for name, part in zip(self.names, self._parts, strict=True)
        ]
        sides = named["image"].shape[-2:] if "image" in named else None
        # These look as if they should move with the picture, and will not.
        self.unmoved = [
            name for name in named if name not in ("image", "mask") and named[name].shape[-2:] == sides
        ]
        self.has_pictures = (
            "image" in named and named["image"].dim() == 3 and named["image"].dtype == torch.uint8
        )

    def __len__(self) -> int:
        return len(self._dataset)

    def tensors(self, index: int) -> list[torch.Tensor]:
        leaves = dict(leaves_of(self._dataset[index]))
        tensors = [read(leaves.get(part)) for read, part in zip(self._readers, self._parts, strict=True)]
        for name, tensor in zip(self.names, tensors, strict=True):
            if tensor is None:
                raise ConfigError(
                    f"{self.origin(index)} has no tensor for the field {name}, which sample 0 has"
                )
        return tensors

    def origin(self, index: int) -> str:
        return origin_in(self._dataset, index)


class KeyedTransform:
    """Between the loader's lists of tensors and the transform's dicts."""

    def __init__(self, function: Transform) -> None:
        self._function = function
        self.given: list[str] = []
        self.added: list[str] = []

    def __call__(
        self, tensors: list[torch.Tensor], keys: list[tuple[int, int, int, int]]
    ) -> list[torch.Tensor]:
        fields = dict(zip(self.given, tensors, strict=True))
        changed = self._function(fields, list(map(PickKey._make, keys)))
        if changed is not None and not isinstance(changed, Mapping):
            raise ConfigError(
                f"expected a dict of tensors from the transform, or None, found {type(changed).__name__}"
            )
        fields |= changed or {}
        added = [name for name in fields if name not in self.given]
        if self.added and added != self.added:
            raise ConfigError(
                f"the transform must always add the same fields, but added {self.added} and then {added}"
            )
        self.added = added
        return [fields[name] for name in self.given + added]
