"""The part of making a batch that is the script's own code: its dataset, callables and collate_fn."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils.data import Subset, TensorDataset

from .. import _native
from .._arrays import array_of, tensor_over
from .._batch import PickKey
from .._errors import ConfigError
from .._fields import Fields, is_pil, with_usual_names
from .dataset import Transform, changes_by
from .pictures import Form, form_of, with_picture
from .plan import chain_of
from .seeding import Seeder
from .values import colours_of, parts_of, tensor_of

PLACEHOLDER = {"op": "horizontal_flip", "enabled": False}


class BuiltInRun:
    """Built-in transforms on one picture. They draw as they would at that place in a pipeline's list."""

    def __init__(self, transforms: list[Any], place: int) -> None:
        self._transforms = [PLACEHOLDER] * place + transforms
        self._chains: dict[Any, _native.Chain] = {}

    def __call__(self, picture: Any, key: PickKey) -> Any:
        if (planes := colours_of(picture)) is None:
            raise ConfigError(f"expected a picture for a built-in transform, found {type(picture).__name__}")
        kind = planes.dtype, len(planes) if planes.dim() == 3 else planes.shape
        if kind not in self._chains:
            self._chains[kind] = chain_of(self._transforms, planes)
        result = tensor_over(self._chains[kind].apply(array_of(planes), key))
        return form_of(result, is_stored=True).dress(result) if is_pil(picture) else result


def steps_of(members: list[Any], first_place: int) -> list[Any]:
    steps: list[Any] = []
    for is_built_in, group in itertools.groupby(members, lambda member: isinstance(member, Mapping)):
        run = list(group)
        steps += [BuiltInRun(run, first_place)] if is_built_in else run
        first_place += len(run)
    return steps


def _stacked(samples: list[Any], keys: list[PickKey]) -> dict[str, Any]:
    rows = [parts_of(sample) for sample in samples]
    if any(row.keys() != rows[0].keys() for row in rows):
        raise ConfigError("the samples of a batch differ in their fields; give a collate_fn")
    fields: dict[str, Any] = {}
    for name in rows[0]:
        read = colours_of if name in ("0", "image") else tensor_of
        tensors = [tensor for row in rows if (tensor := read(row[name])) is not None]
        if len(tensors) < len(rows):
            fields[name] = [row[name] for row in rows]
            continue
        for key, tensor in zip(keys, tensors, strict=True):
            if (tensor.shape, tensor.dtype) != (tensors[0].shape, tensors[0].dtype):
                raise ConfigError(
                    f"field {name} is {tensor.dtype}{list(tensor.shape)} in sample {key.sample}, but "
                    f"{tensors[0].dtype}{list(tensors[0].shape)} in sample {keys[0].sample}; bring them to "
                    "one size, or give a collate_fn"
                )
        fields[name] = torch.stack(tensors)
    is_all_tensors = all(isinstance(rows, torch.Tensor) for rows in fields.values())
    return with_usual_names(fields, leading=1) if is_all_tensors else fields


def _within_plain_subsets(dataset: Any) -> Any:
    while type(dataset) is Subset:
        dataset = dataset.dataset
    return dataset


@dataclasses.dataclass
class OwnCode:
    """Makes what the loop is given: collate_fn's result, or else a batch's fields."""

    dataset: Any = None  # without one, the samples are the rows of the engine's batch
    form: Form | None = None  # in which the steps expect a picture that the engine has read
    head: list[Any] = dataclasses.field(default_factory=list)  # the steps before it has that form
    steps: list[Any] = dataclasses.field(default_factory=list)
    collate: Callable[[list[Any]], Any] | None = None
    mixes: list[Any] = dataclasses.field(default_factory=list)
    keyed: Transform | None = None

    def seeder(self) -> Seeder:
        return Seeder(self.dataset, [self.steps, self.collate, self.mixes])

    def _transformed(self, picture: Any, key: PickKey) -> Any:
        for step in self.head:
            picture = step(picture, key)
        if self.form:
            picture = self.form.dress(picture)
        for step in self.steps:
            picture = step(picture, key) if isinstance(step, BuiltInRun) else step(picture)
        return picture

    def _finished(self, sample: Any, key: PickKey) -> Any:
        change = functools.partial(self._transformed, key=key)
        if self.form is None:
            return with_picture(sample, change) if self.steps else sample
        main = "image" if "image" in sample else next(iter(sample))
        sample[main] = change(sample[main])
        if self.collate is None:
            return sample
        return tuple(
            part.item() if name == "label" and not part.dim() else part for name, part in sample.items()
        )

    def _samples(self, fields: Fields, keys: list[PickKey], seeder: Seeder) -> list[Any]:
        fetched, inner = None, _within_plain_subsets(self.dataset)
        # Seeding takes longer than a TensorDataset's sample does.
        may_draw = self.steps or not (inner is None or type(inner) is TensorDataset)
        if getattr(inner, "__getitems__", None):
            seeder.seed(_seed_of(keys[0], 2))
            fetched = self.dataset.__getitems__([key.sample for key in keys])
            if not self.steps and self.collate:
                return fetched  # type: ignore[no-any-return]
        samples = []
        for row, key in enumerate(keys):
            if may_draw:
                seeder.seed(_seed_of(key, 0))
            if self.dataset is None:
                sample = {name: rows[row] for name, rows in fields.items()}
            else:
                sample = self.dataset[key.sample] if fetched is None else fetched[row]
            samples.append(self._finished(sample, key))
        return samples

    def make(self, fields: Fields, keys: list[PickKey], seeder: Seeder) -> Any:
        if self.dataset is None and not self.steps and not self.collate:
            made: Any = dict(fields)
        else:
            samples = self._samples(fields, keys, seeder)
            if self.collate:
                seeder.seed(_seed_of(keys[0], 1))
                return self.collate(samples)
            made = _stacked(samples, keys)
        if self.mixes and list(made) == ["image", "target"]:
            made["label"] = made.pop("target")
        if self.mixes and not {"image", "label"} <= made.keys():
            raise ConfigError(f"a mix needs the fields image and label, but the batch has {', '.join(made)}")
        seeder.seed(_seed_of(keys[0], 1))
        for mix in self.mixes:
            made["image"], made["label"] = mix(made["image"], made["label"])
        return made | changes_by(self.keyed, made, keys) if self.keyed else made


def _seed_of(key: PickKey, purpose: int) -> int:
    """Apart from key.generator()'s, and from those of the built-in transforms."""
    return _native.rng(_native.key_hash(*key) ^ (0x5EED + purpose) << 40).below(2**63)
