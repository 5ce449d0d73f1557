"""What a probe keeps of the making of each batch, beside its times: the recipe, the values and the strips."""

import dataclasses
import itertools
import os
from typing import Any

import torch
from torch.utils.data import get_worker_info

from .._fields import is_dense, is_ndarray, leaves_of
from .._generators import Generators, Reached, generators_in, reachable
from .._origins import FileNames
from .._replaying.recipe import IS_ONE_INDEX, Anchor, RecipeWriter
from .contents import Contents, contents_of
from .prints import fingerprint
from .samples import Sight
from .strips import Stage, Strips

STRIPS = 3
MOST_STORES = 8
PIECES = 12
PIECE_LENGTH = 64

# By process and worker seed, since a loader's generators go on from one pass to the next.
_writers: dict[tuple[int, ...], RecipeWriter] = {}


@dataclasses.dataclass
class Making:
    contents: Contents
    recipe: bytes = b""
    anchors: list[Anchor] = dataclasses.field(default_factory=list)
    strips: dict[int, list[Stage]] = dataclasses.field(default_factory=dict)
    changed_stores: list[str] = dataclasses.field(default_factory=list)  # since the pass began


def _writer() -> RecipeWriter:
    info = get_worker_info()
    worker = info and tuple(
        int(object.__getattribute__(info, name)) for name in ("id", "num_workers", "seed")
    )
    if (key := (os.getpid(), *(worker or ()))) not in _writers:
        seeds = [worker[2]] if worker else []
        if worker and (numpy_seed := getattr(torch.utils.data._utils.worker, "_generate_state", None)):
            seeds.append(
                sum(
                    word << 32 * place
                    for place, word in enumerate(numpy_seed(worker[2] - worker[0], worker[0]))
                )
            )
        _writers[key] = RecipeWriter(worker, seeds)
    _writers[key].expect_seeding()
    return _writers[key]


def _is_stored_array(part: Any) -> bool:
    is_changeable = (is_ndarray(part) and part.flags.writeable) or (
        is_dense(part) and part.is_cpu and not part.requires_grad
    )
    return bool(is_changeable and part.ndim and all(part.shape))


def _middle_of(array: Any) -> Any:
    """A view of a few of its elements."""
    line = array[tuple(length // 2 for length in array.shape[:-1])]
    return line[:: len(line) // PIECE_LENGTH + 1]


def _stores_in(reached: Reached) -> dict[str, list[Any]]:
    """Pieces of the data that a dataset keeps in memory: of its arrays, and its lists and dicts of them."""
    stores: dict[str, list[Any]] = {}
    for name, value in reached:
        if len(stores) == MOST_STORES or name.startswith(("collate_fn", *(f"{each}[" for each in stores))):
            continue
        if type(value) is dict:
            rows = list(itertools.islice(value.values(), PIECES))
        elif type(value) is list or (_is_stored_array(value) and value.ndim > 1):
            rows = list(value[:: len(value) // PIECES + 1])
        else:
            rows = [value] * _is_stored_array(value)
        arrays = (leaf for row in rows for _, leaf in leaves_of(row, depth=1) if _is_stored_array(leaf))
        if pieces := [*map(_middle_of, itertools.islice(arrays, 2 * PIECES))]:
            stores[name] = pieces
    return stores


class MakingLook:
    """For one pass of one worker, or of the script itself if it has none."""

    def __init__(
        self, dataset: Any, collate_fn: Any, is_stream: bool, worker: int | None, wants_strips: bool
    ) -> None:
        self._dataset, self._collate_fn = dataset, collate_fn
        self._is_worker = worker is not None
        self.reached = reachable(dataset, collate_fn)
        self.generators = generators_in(dataset, self.reached)
        self._writer = None if is_stream else _writer()
        self._draws = None if is_stream else Generators(self.generators)
        self._namer = None if is_stream else FileNames(dataset)
        self._stores = {} if worker or is_stream else _stores_in(self.reached)
        self._prints = {name: fingerprint(pieces) for name, pieces in self._stores.items()}
        self._batches = 0
        self.strips = Strips(STRIPS, dataset) if wants_strips and not worker else None
        self._strips_made: dict[int, list[Stage]] = {}

    def begin_batch(self, indices: list[int]) -> bytes:
        """Returns its files, for the Board."""
        if self._draws and self._batches == 1:
            # The first batch may have made new generators.
            self._draws = Generators(generators_in(self._dataset, reachable(self._dataset, self._collate_fn)))
        elif self._draws and not self._is_worker:
            self._draws.moved()  # by the script's step
        files = self._namer.files_of(indices) if self._namer else []
        return os.fsencode("\0".join([*files, ""]))

    def before_collating(self, samples: Any, rows: int) -> None:
        if self.strips:
            self._strips_made = self.strips.finish(
                samples if isinstance(samples, list) and len(samples) == rows else [], rows
            )
        self.strips = None

    def end_batch(self, batch: Any, sight: Sight, is_one_index: bool) -> Making:
        making = Making(contents_of(batch, sight.rows), strips=self._strips_made)
        self._strips_made = {}
        self._batches += 1
        if self._batches.bit_count() == 1:
            making.changed_stores = [
                name for name, pieces in self._stores.items() if fingerprint(pieces) != self._prints[name]
            ]
        if self._draws and self._writer and sight.samples is not None:
            flags = IS_ONE_INDEX * is_one_index
            indices = sight.samples if sight.dropped else []
            making.recipe, making.anchors = self._writer.write(
                flags, making.contents.checksum, indices, self._draws.moved()
            )
        return making
