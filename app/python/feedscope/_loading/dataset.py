"""A map-style dataset and a Python transform, as the loader's threads call them."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import IterableDataset

from .._arrays import array_of, tensor_over
from .._batch import PickKey
from .._errors import ConfigError, warn
from .._fields import MOST_FIELDS, Fields, is_pil, with_usual_names
from .._generators import Generators, generators_in, reachable
from .._native import Array
from .._origins import origin_in
from .known import stamp_of
from .pictures import Form, form_of, picture_in
from .values import class_numbers_of, colours_of, parts_of, tensor_of

Transform = Callable[[Fields, list[PickKey]], Mapping[str, torch.Tensor] | None]

LONG_READ_SECONDS = 5


def long_read_warning(origin: str) -> str:
    guess = "its storage may have stopped answering"
    return f"reading {origin} has taken {LONG_READ_SECONDS} seconds so far; {guess}"


def check_is_map_style(dataset: Any) -> None:
    if isinstance(dataset, IterableDataset) or not (
        hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__")
    ):
        raise ConfigError(
            f"expected a pipeline, a data path or a map-style dataset, found {type(dataset).__name__}; "
            "for an iterable dataset, watch() its DataLoader"
        )
    if len(dataset) == 0:
        raise ConfigError("the dataset is empty")


class Samples:
    """Gives the loader each sample's tensors, and holds its other parts, such as text, for the batch."""

    def __init__(self, dataset: Any, form: Form | None = None, is_mixed: bool = False) -> None:
        """`form`: that of sample 0's picture, if built-in equals were chosen for it."""
        check_is_map_style(dataset)
        self._dataset = dataset
        self._length = len(dataset)
        self._stamp = stamp_of(dataset)
        self.is_known = self._stamp is not None
        self._form = None if self.is_known else form
        generators = Generators(generators_in(dataset, reachable(dataset)))
        alarm = threading.Timer(LONG_READ_SECONDS, warn, [long_read_warning(self.origin(0))])
        alarm.start()
        try:
            parts = parts_of(dataset[0])
        finally:
            alarm.cancel()
            alarm.join()
        self.draws = bool(generators.drawn())
        fields = {name: tensor for name, part in parts.items() if (tensor := tensor_of(part)) is not None}
        if not fields:
            raise ConfigError("sample 0 has no tensor, array, picture or number")
        if len(fields) > MOST_FIELDS:
            raise ConfigError(
                f"a sample may have {MOST_FIELDS} fields, and {list(fields)[MOST_FIELDS]} is one more; "
                "stack them in a tensor"
            )
        numbers = {
            name: plane for name in ("1", "mask") if (plane := class_numbers_of(parts.get(name))) is not None
        }
        named = with_usual_names(fields | numbers, leading=0)
        names = dict(zip(fields, named, strict=True))
        if names.get("0") == "data" and is_pil(parts["0"]):
            names["0"] = "image"
        if is_mixed and list(names) == ["0", "1"] and names["1"] == "target":
            names["1"] = "label"
        if clash := {*names.values()} & (parts.keys() - fields.keys()):
            raise ConfigError(f"two parts of a sample would both be the field {clash.pop()}; rename one")
        self.names = list(names.values())
        named = dict(zip(self.names, named.values(), strict=True))
        self._all_names = {part: names.get(part, part) for part in parts}
        self._readers: dict[str, Callable[[Any], torch.Tensor | None]] = {}
        for part, name in names.items():
            if name == "mask" and part in numbers:
                self._readers[part] = class_numbers_of
            elif name == "image" or (part == "0" and "image" not in self.names):
                self._readers[part] = colours_of
            else:
                self._readers[part] = tensor_of
        self._others: dict[int, dict[str, Any]] = {}
        sides = named["image"].shape[-2:] if "image" in named else None
        # These look as if they should move with the picture, and will not.
        self.unmoved = [
            name for name in named if name not in ("image", "mask") and named[name].shape[-2:] == sides
        ]
        self.has_pictures = (
            "image" in named and named["image"].dim() == 3 and named["image"].dtype == torch.uint8
        )

    def __len__(self) -> int:
        return self._length

    def arrays(self, index: int) -> list[Array]:
        sample = self._dataset[index]
        if self._form and form_of(picture := picture_in(sample)).is_pil != self._form.is_pil:
            found = (
                f"a PIL picture of mode {picture.mode}" if is_pil(picture) else f"a {type(picture).__name__}"
            )
            raise ConfigError(
                f"{self.origin(index)} is {found}, unlike sample 0, for which the transforms' built-in "
                'equals were chosen; have the dataset give one kind, as by convert("RGB")'
            )
        parts = parts_of(sample)
        if odd := parts.keys() ^ self._all_names.keys():
            part = min(odd, key=len)
            raise ConfigError(
                f"the field {self._all_names.get(part, part)} is not the same in {self.origin(index)} as in "
                "sample 0: one lacks it, or it has another length or kind"
            )
        arrays = []
        for part, read in self._readers.items():
            if (tensor := read(parts.pop(part))) is None:
                raise ConfigError(
                    f"{self.origin(index)} has no tensor for the field {self._all_names[part]}, "
                    "which sample 0 has"
                )
            arrays.append(array_of(tensor))
        if parts:
            self._others[index] = parts
        return arrays

    @property
    def has_others(self) -> bool:
        return len(self._all_names) > len(self._readers)

    def with_others(self, fields: Fields, samples: list[int], are_needed_again: bool) -> dict[str, Any]:
        """Each as a list, at its place in the sample."""
        rows = [self._others[sample] if are_needed_again else self._others.pop(sample) for sample in samples]
        return {
            name: fields[name] if part in self._readers else [row[part] for row in rows]
            for part, name in self._all_names.items()
        } | fields

    def has_changed(self) -> bool:
        """Since the last call, as far as can be known."""
        if len(self._dataset) != self._length:
            raise ConfigError(
                f"the dataset had {self._length} samples and now has {len(self._dataset)}; make a new Loader"
            )
        if not self.is_known:
            return False
        before, self._stamp = self._stamp, stamp_of(self._dataset)
        if self._stamp is None:
            raise ConfigError(
                "the dataset has been given code that Feedscope cannot see into, such as a random transform; "
                "make a new Loader"
            )
        return bool(before != self._stamp)

    def origin(self, index: int) -> str:
        return origin_in(self._dataset, index)


def changes_by(function: Transform, fields: Fields, keys: list[PickKey]) -> Fields:
    with torch.no_grad():
        changed = function(fields, keys)
    if changed is not None and not isinstance(changed, Mapping):
        raise ConfigError(
            f"expected a dict of tensors from the transform, or None, found {type(changed).__name__}"
        )
    return dict(changed or {})


class KeyedTransform:
    """Between the loader's lists of arrays and the transform's dicts."""

    def __init__(self, function: Transform) -> None:
        self._function = function
        self.given: list[str] = []
        self.added: list[str] = []

    def __call__(self, arrays: list[Array], keys: list[tuple[int, int, int, int]]) -> list[Array]:
        fields = dict(zip(self.given, map(tensor_over, arrays), strict=True))
        fields |= changes_by(self._function, fields, list(map(PickKey._make, keys)))
        added = [name for name in fields if name not in self.given]
        if self.added and added != self.added:
            raise ConfigError(
                f"the transform must always add the same fields, but added {self.added} and then {added}"
            )
        self.added = added
        return [array_of(fields[name], arrays[0].card) for name in self.given + added]
