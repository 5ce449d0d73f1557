"""Makes a recorded step's batch again, from an equal loader, and proves it by its checksum."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, Subset

from .. import _native
from .._errors import ConfigError, DataError, Error
from .._generators import State, generators_in, reachable, read_state, write_state
from .._origins import FileNames, root_of, within_subsets
from .._recording.problem import last_line_of
from .._watching.collector import Collector
from .._watching.compose import ComposeTimer, hook_composes
from .._watching.contents import contents_of
from .._watching.describe import length_of
from .._watching.samples import Allowance, SampleLook, Sight
from .._watching.strips import Stage, Strips
from .._watching.wrappers import loaders_in
from .recipe import IS_ONE_INDEX, Recipe, read_recipe


@dataclasses.dataclass
class Recorded:
    step: int
    epoch: int
    info: _native.RunInfo
    samples: list[int]
    recipe: Recipe


@dataclasses.dataclass
class Replayed:
    batch: Any
    sight: Sight
    strips: dict[int, list[Stage]]
    checksum: int


def read_step(session: str | os.PathLike[str], step: int) -> Recorded:
    reader = _native.SessionReader(os.fspath(session))
    if why_not := reader.why_no_replay():
        raise ConfigError(f"no step of {session} can be replayed, because {why_not}")
    if not 0 <= step < reader.step_count():
        raise ConfigError(
            f"{session} has {reader.step_count():,} steps, which count from 0, and so no step {step}"
        )
    try:
        recipe = read_recipe(reader.recipe_of(step), reader.generator_state)
    except ValueError:
        raise Error(f"what is needed to replay step {step} is missing from {session}, or damaged") from None
    samples = reader.samples_of(step)
    if not (samples or recipe.indices):
        raise Error(f"the samples of step {step} are missing from {session}")
    if not recipe.checksum:
        raise ConfigError(
            f"nothing in the batch of step {step} could be read, so no checksum can prove a replay"
        )
    return Recorded(step, reader.epoch_of(step), reader.info(), samples, recipe)


def difference(loader: Any, info: _native.RunInfo) -> str:
    """Empty if it may be the loader that was recorded."""
    ours, theirs = (type(loader.dataset).__name__, length_of(loader)), (info.watched.dataset, info.samples)
    return (
        ""
        if ours == theirs
        else "this loader has a {} of {:,} samples, and the session's had a {} of {:,}".format(*ours, *theirs)
    )


@contextlib.contextmanager
def _generators_set(loader: Any, states: dict[str, State]) -> Iterator[None]:
    generators = generators_in(loader.dataset, reachable(loader.dataset, loader.collate_fn))
    before = {name: read_state(each) for name, each in generators.items()}
    try:
        for name in states.keys() & generators.keys():
            with contextlib.suppress(ValueError, RuntimeError, OverflowError):
                write_state(generators[name], states[name])
        yield
    finally:
        for name, state in before.items():
            write_state(generators[name], state)


class _Maker:
    """As a dataset, it has the one batch, for a process of its own."""

    def __init__(self, loader: Any, recorded: Recorded, strips: int) -> None:
        self._loader, self._recorded, self._strips = loader, recorded, strips

    def __getitem__(self, _: int) -> Replayed:
        loader, recipe = self._loader, self._recorded.recipe
        if recipe.worker:
            worker, workers, seed = recipe.worker
            module = torch.utils.data._utils.worker
            module._worker_info = info = copy.copy(module._worker_info)
            for name, value in (
                ("id", worker),
                ("num_workers", workers),
                ("seed", seed),
                ("dataset", loader.dataset),
            ):
                object.__setattr__(info, name, value)
            torch.manual_seed(seed)
            if loader.worker_init_fn:
                loader.worker_init_fn(worker)
        made = self.make()
        # A dataset may make its generators when it is first used, and be told each epoch's number.
        if made.checksum != recipe.checksum:
            if callable(getattr(loader.dataset, "set_epoch", None)):
                loader.dataset.set_epoch(self._recorded.epoch)
            made = self.make()
        return made

    def make(self) -> Replayed:
        loader, recipe = self._loader, self._recorded.recipe
        dataset, numbers = loader.dataset, recipe.indices or self._recorded.samples
        is_auto = loader.batch_sampler is not None
        indices = numbers[0] if recipe.flags & IS_ONE_INDEX else numbers
        look = SampleLook(dataset, False, 0, None, Allowance(0), {})
        timer, strips = ComposeTimer(), Strips(self._strips, dataset)
        samples: list[Any] = []
        is_singly = is_auto and not getattr(within_subsets(dataset), "__getitems__", None)

        def see_input(inputs: tuple[Any, ...], named: dict[str, Any]) -> None:
            timer.strips = (
                strips if strips.begin_call(len(samples) if is_singly else -1, inputs or named) else None
            )

        if self._strips:
            hook_composes(value for _, value in reachable(dataset))
            timer.on_input = see_input
        with _generators_set(loader, recipe.states):
            with timer:
                if is_singly:
                    for index in numbers:
                        samples.append(dataset[index])
                fetched = (
                    samples if is_singly else dataset.__getitems__(indices) if is_auto else dataset[indices]
                )
            sight = look.before_collating(fetched, indices, is_auto, loader.collate_fn, 0)
            is_list = isinstance(fetched, list) and len(fetched) == sight.rows
            made = strips.finish(fetched if is_list else [] if sight.is_collated else [fetched], sight.rows)
            batch = loader.collate_fn(fetched)
        look.after_collating(batch, sight)
        sight.pictures = []
        return Replayed(batch, sight, made, contents_of(batch, sight.rows).checksum)


def _why_different(dataset: Any, recorded: Recorded) -> str:
    root = root_of(dataset)
    files = (
        file if os.path.exists(file) else os.path.join(root, file)
        for file in FileNames(dataset).files_of(recorded.samples)
        if file
    )
    # A copy may keep its date of writing, but not this one.
    if changed := [
        file for file in files if os.path.isfile(file) and os.path.getctime(file) > recorded.info.started_at
    ]:
        verb = "has" if len(changed) == 1 else "have"
        return f"{', '.join(changed[:4])} {verb} been written since the run began"
    split = "the split has changed, as that of a random_split without a seed does; or "
    return split * isinstance(dataset, Subset) + (
        "the data or the code has changed; or the batch depends on more than its indices and the "
        "generators that were found, such as the time, the epoch, earlier samples or OpenCV's generator"
    )


def _made_apart(maker: _Maker) -> Replayed:
    apart = DataLoader(
        maker,
        None,
        sampler=[0],
        num_workers=1,
        collate_fn=lambda made: made,
        multiprocessing_context="fork",
        generator=torch.Generator(),
    )
    made: Replayed
    [made] = apart
    return made


def make_again(loader: Any, recorded: Recorded, strips: int) -> Replayed:
    """What a worker made is made in one again, so that neither the dataset nor torch's threads differ."""
    maker, step, recipe = _Maker(loader, recorded, strips), recorded.step, recorded.recipe
    try:
        with Collector(None):
            made = _made_apart(maker) if recipe.worker else maker.make()
            if made.checksum != recipe.checksum and not recipe.worker:
                made = _made_apart(maker) if hasattr(loader.dataset, "set_epoch") else maker.make()
    except Exception as error:
        raise DataError(f"step {step} cannot be made again: {last_line_of(error) or repr(error)}") from error
    if made.checksum != recipe.checksum:
        raise DataError(
            f"step {step} came out differently from what was recorded: "
            f"{_why_different(loader.dataset, recorded)}"
        )
    return made


def replay(loader: Any, session: str | os.PathLike[str], step: int) -> Any:
    """Returns the batch of that step of a watched DataLoader, as it came from collate_fn.

    `loader` has an equal dataset and collate_fn; its sampler and workers do not matter. No generator is
    disturbed. Raises DataError if the batch is not what was recorded, and ConfigError if it cannot be
    replayed.
    """
    if not (loaders := loaders_in(loader)):
        raise ConfigError(f"replay() takes a DataLoader, and this is a {type(loader).__name__}")
    recorded = read_step(session, step)
    if why_not := difference(loaders[-1], recorded.info):
        raise DataError(f"step {step} cannot be what was recorded: {why_not}")
    return make_again(loaders[-1], recorded, strips=0).batch
