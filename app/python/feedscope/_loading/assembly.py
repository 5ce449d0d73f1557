"""Puts the engine's loader together from a source, transforms, a sampler and a collate_fn."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from .. import _native
from .._arrays import tensor_over
from .._batch import Batch
from .._errors import ConfigError, DataError, warn
from .._fields import Fields, fields_of, is_pil
from .._origins import origin_in
from .dataset import KeyedTransform, Samples, Transform, check_is_map_style
from .equals import is_v2
from .framework import Torch
from .known import stamp_of
from .order import Order
from .own_code import OwnCode, steps_of
from .pictures import Form, form_of, picture_in, tv_tensor_name
from .plan import Plan, is_batch_wide, members_of, name_of, plan_of, split_keyed
from .seeding import Seeder
from .settings import overrides_of, toml_of
from .stage import Processes, Stage
from .values import class_numbers_of, parts_of, tensor_of


def changed_error(what: str) -> ConfigError:
    return ConfigError(
        f"{what} has changed since the Loader was made, which cannot follow that; make a new one, and "
        "tell it the epoch with set_epoch()"
    )


def _warn_of_unmoved(names: list[str]) -> None:
    if names:
        warn(
            f"{', '.join(names)} has the picture's size, but crops and flips will not move it; "
            'to have it moved, give dicts with the keys "image" and "mask"'
        )


class Stored:
    """A source that the engine reads, as a map-style dataset of its fields before any transform."""

    def __init__(self, parts: _native.Parts) -> None:
        self._parts, self._names = parts, parts.names()

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: int) -> Fields:
        return dict(zip(self._names, map(tensor_over, self._parts.read(index)), strict=True))

    def first_picture(self) -> torch.Tensor:
        """The first that is readable, if the others are to be skipped."""
        for index in range(len(self) - 1 if self._parts.skips() else 0):
            with contextlib.suppress(DataError):
                return self._picture(index)
        return self._picture(len(self) - 1 if self._parts.skips() else 0)

    def _picture(self, index: int) -> torch.Tensor:
        fields = self[index]
        return fields.get("image", fields[self._names[0]])


@dataclasses.dataclass
class _Named:
    """What the engine needs of a dataset that it does not read."""

    length: int
    origin: Callable[[int], str]

    def __len__(self) -> int:
        return self.length


class Assembly:
    """One of the open_ methods comes first, and then build()."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        order: Order | None,
        collate: Callable[[list[Any]], Any] | None,
        processes: Processes,
        keyed: Transform | None = None,
    ) -> None:
        if type(processes.count) is not int or processes.count < 0:
            raise ConfigError(f"expected 0 or more processes, found {processes.count!r}")
        self.order, self.collate = order, collate
        self._processes, self._keyed = processes, keyed
        # The default policy needs to know the next epoch's order.
        usual = {"policy": "fill", "shuffle": order.shuffles, "drop_last": False} if order else {}
        self._overrides = overrides_of(usual | dict(settings))
        if order and "loader.shuffle=true" in overrides_of(settings):
            raise ConfigError("a sampler gives the order, so shuffle=True cannot go with it")
        self.parts: _native.Parts
        self.dataset: Any = None
        self.plan = Plan(Form("other"))
        self.samples: Samples | None = None  # if the engine's threads read a Python dataset
        self.stage: Stage | None = None
        self._transform = KeyedTransform(keyed) if keyed else None
        self._names: list[str] = []
        self._device = "cpu"  # to which the stage's tensors are moved
        self._stamps: list[tuple[str, Callable[[], Any], Any]] = []
        self._may_be_refilled = True

    def must_stay(self, what: str, stamp: Callable[[], Any]) -> None:
        """For what has been copied into the engine, where the script's later changes would not be seen."""
        self._stamps.append((what, stamp, stamp()))

    def _make_plan(self, transforms: list[Any], form: Form) -> Plan:
        if self.collate and (self._keyed or any(map(is_batch_wide, members_of(transforms)))):
            raise ConfigError(
                "a mix or a function of (fields, keys) cannot go with a collate_fn; call it there"
            )
        self.plan = plan_of(transforms, form)
        if any(map(callable, transforms)):
            self.must_stay("a transform", lambda: plan_of(transforms, form).stamp())
        return self.plan

    def _needs_python(self) -> bool:
        return bool(self.plan.rest or self.plan.mixes or self.collate)

    def open_path(self, path: Any, transforms: list[Any] | None) -> None:
        """`transforms` replace the source's own."""
        members = list(members_of(transforms or []))
        has_objects = any(map(callable, members))
        given = [] if transforms is None else [f"transform={toml_of([] if has_objects else members)}"]
        self.parts = _native.Parts.of_path(os.path.expanduser(path), self._overrides + given)
        self.dataset = stored = Stored(self.parts)
        form = form_of(stored.first_picture(), is_stored=True) if has_objects else Form("other")
        plan = self._make_plan(transforms or [], form)
        if not has_objects and not self.collate:
            return
        if transforms is None and self.parts.has_transforms():
            self._add_stage(OwnCode(form=form))
            return
        can_stack = not self._needs_python() or plan.fixes_size or not self.parts.sizes_vary()
        if "mask" in self.parts.names() and (plan.rest or (members and not can_stack)):
            raise self._unmoved()
        if can_stack:
            self._finish_rows()
            return
        code = OwnCode(stored, plan.form, steps_of(plan.built_in, 0), steps_of(plan.rest, len(plan.built_in)))
        self._leave_reading_to(code, self.parts.origin, self.parts)

    def open_dataset(self, dataset: Any, transforms: list[Any]) -> None:
        check_is_map_style(dataset)
        self.dataset = dataset
        if not self.collate and not any(map(callable, members_of(transforms))):
            self._make_plan(transforms, Form("other"))
            self._open_samples(dataset)
            return
        first = None
        if transforms:
            with Seeder(dataset, None).lent():
                first = dataset[0]
        plan = self._make_plan(transforms, form_of(picture_in(first)))
        unmoved = self._refuse_unmoved(
            first, any(is_v2(each) and not is_batch_wide(each) for each in members_of(transforms))
        )
        is_known = stamp_of(dataset) is not None and plan.form.kind != "other"
        has_pairs = is_known and type(first) is tuple and [*map(type, first[1:])] == [int]
        if not self._needs_python() or (has_pairs and plan.fixes_size):
            has_objects = any(callable(each) and not is_batch_wide(each) for each, _ in plan.converted)
            self._open_samples(dataset, form=form_of(picture_in(first)) if has_objects else None)
            return
        _warn_of_unmoved(unmoved)
        members = [member for member, _ in plan.converted] + plan.rest
        plan.converted, plan.rest = [], members
        self._leave_reading_to(
            OwnCode(dataset, steps=steps_of(members, 0)), lambda at: origin_in(dataset, at)
        )

    def open_pictures(self, dataset: Any, plan: Plan, files: list[tuple[str, int]] | None) -> None:
        """For a known dataset of PIL pictures and labels. The caller says what must stay."""
        self.plan, self._may_be_refilled = plan, False
        if files and not (self._needs_python() and self._processes.count):
            self._overrides.insert(0, "loader.workers=auto")
        self._open_samples(dataset, has_files=bool(files))
        if files:
            self.parts.read_files([file for file, _ in files], [label for _, label in files])

    def _unmoved(self) -> ConfigError:
        return ConfigError(
            f"{self.obstacle}, so the transforms are given only the picture, and would not move the mask; "
            "transform both in the dataset, or in a function of (fields, keys)"
        )

    def _refuse_unmoved(self, sample: Any, has_v2: bool) -> list[str]:
        """Returns the other fields that look as if they should move with the picture."""
        picture, unmoved = tensor_of(picture_in(sample)), []
        for name, part in parts_of(sample).items():
            plane = class_numbers_of(part) if name in ("1", "mask") else None
            is_mask = plane is not None and picture is not None and plane.shape == picture.shape[-2:]
            if is_mask and self._needs_python():
                raise self._unmoved()
            # v2's objects would transform every picture in a sample.
            kind = tv_tensor_name(part) or ("Image" if has_v2 and is_pil(part) and not is_mask else "")
            is_given = picture_in(sample) is sample or name.partition(".")[0] in ("0", "image")
            if not is_given if kind == "Image" else kind and not is_mask:
                raise ConfigError(
                    f"the transforms would not move the {kind} in field {name}; "
                    "give them to the dataset instead"
                )
            other = None if is_given else tensor_of(part)
            if (
                other is not None
                and picture is not None
                and other.dim() > 1
                and other.shape[-2:] == picture.shape[-2:]
            ):
                unmoved.append(name)
        return unmoved

    def _open_samples(self, dataset: Any, has_files: bool = False, form: Form | None = None) -> None:
        built_in = self.plan.built_in
        is_mixed = any(map(is_batch_wide, built_in + self.plan.mixes))
        self.samples = samples = Samples(dataset, form, is_mixed)
        if built_in:
            _warn_of_unmoved(samples.unmoved)
        may_vary = has_files or (samples.has_pictures and bool(built_in))
        self.parts = _native.Parts.of_dataset(
            samples, samples.names, may_vary, samples.is_known, self._overrides
        )
        self._finish_rows()

    def _finish_rows(self) -> None:
        """The engine makes batches with the built-in transforms, and Python does the rest on their rows."""
        plan = self.plan
        self.parts.set([f"transform={toml_of(plan.built_in)}"])
        if self._needs_python():
            self._add_stage(OwnCode(form=plan.form, steps=steps_of(plan.rest, len(plan.built_in))))

    def _leave_reading_to(
        self, code: OwnCode, origin: Callable[[int], str], like: _native.Parts | None = None
    ) -> None:
        """For samples that the engine could not stack, or that are read with the script's generators."""
        named = _Named(len(code.dataset), origin)
        if like is not None and like.skips() or 'source.on_error="skip"' in self._overrides:
            raise ConfigError(
                f'{self.obstacle}, so Python reads the samples, and on_error="skip" cannot work'
            )
        name = "data" if self.plan.form.kind == "other" else "image"
        self.parts = _native.Parts.of_numbers(named, name, like, [] if like is not None else self._overrides)
        self.must_stay("the dataset's length", code.dataset.__len__)
        self._add_stage(code)

    @property
    def obstacle(self) -> str:
        """Why Python has a part in making batches."""
        return self.plan.obstacle or f"collate_fn is {name_of(self.collate)}"

    def _add_stage(self, code: OwnCode) -> None:
        code.collate, code.mixes, code.keyed = self.collate, self.plan.mixes, self._keyed
        if self.parts.packs():
            raise ConfigError(
                f"{self.obstacle}, and output_dtype and channels_last cannot follow Python; "
                "convert in the loop"
            )
        device = self.parts.device(Torch())
        self._device = device if device.startswith("cuda") else "cpu"
        # The determinism guard would call code twice that may count its calls.
        self.parts.set(["loader.device=cpu", "guards.determinism=false"])
        if count := self._processes.count:
            # A thread waits for each process.
            threads = count + (len(os.sched_getaffinity(0)) if code.dataset is None else 1)
            asked = [
                each for each in self._overrides if each.startswith(("loader.workers", "loader.prefetch"))
            ]
            self.parts.set([f"loader.workers={threads}", f"loader.prefetch={2 * count + 1}", *asked])
            self.parts.read_within_epochs()
        else:
            self.parts.read_on_demand()
        self.stage, self._transform = Stage(code, self._processes, self.parts.names()), None

    def build(self) -> _native.Loader:
        if self.order:
            if self.parts.augment() > 1:
                raise ConfigError("a sampler gives the order, so augment cannot go with it; have it repeat")
            self.parts.expect_orders(self.order.count)
            self.parts.read_within_epochs()
        loader = _native.Loader.of(self.parts, Torch(), self.stage or self._transform)
        self._names = loader.names()
        if self._transform:
            self._transform.given = self._names
        if self.stage:
            count = self._processes.count
            where = f"in {count} processes" if count else "while the loop waits"
            loader.add_decision("python", where, self.obstacle)
        samples = self.samples
        if samples and not samples.is_known and not loader.keeps_samples():
            loader.add_decision(
                "dataset",
                "random" if samples.draws else "not cached",
                "its __getitem__ draws random numbers"
                if samples.draws
                else "its __getitem__ may give other values each time, and no tier was asked for",
            )
        if samples and samples.draws:
            loader.probe_purity()
        return loader

    def has_changed(self) -> bool:
        """Whether the tiers' samples are stale. Raises ConfigError for a change that cannot be followed."""
        for what, stamp, first in self._stamps:
            if stamp() != first:
                raise changed_error(what)
        return bool(self.samples and self._may_be_refilled and self.samples.has_changed())

    def batch_of(self, arrays: list[_native.Array], keys: _native.Keys, are_kept: bool) -> tuple[Any, Fields]:
        """What the loop is given, and the tensors in it. `are_kept`: its samples may not be read again."""
        if self.stage and len(keys):
            made = self.stage.take(keys.tuples()[0])
            if self._device != "cpu":
                made = tree_map_only(torch.Tensor, lambda rows: rows.to(self._device), made)
            return made if self.collate else Batch(made, keys), fields_of(made, is_collated=True)
        names = self._names + (self._transform.added if self._transform else [])
        fields = dict(zip(names, map(tensor_over, arrays), strict=False))
        if (samples := self.samples) and samples.has_others:
            numbers = [key[0] for key in keys.tuples()]
            return Batch(samples.with_others(fields, numbers, are_kept or samples.is_known), keys), fields
        return Batch(fields, keys), fields


def assemble(
    source: Any, transform: Any, sampler: Any, collate: Any, processes: int, settings: Mapping[str, Any]
) -> Assembly:
    transforms, keyed = split_keyed(transform)
    order = None if sampler is None else Order(sampler)
    assembly = Assembly(settings, order, collate, Processes(processes), keyed)
    if isinstance(source, str | os.PathLike):
        assembly.open_path(source, None if transform is None else transforms)
    else:
        assembly.open_dataset(source, transforms)
    return assembly
