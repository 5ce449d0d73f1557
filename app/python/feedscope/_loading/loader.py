"""Feedscope's own loader, in a script's loop."""

import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, cast

import torch

from .. import _native
from .._card import follow, hook_peak_resets, hook_record_stream, is_capturing, lasting_error
from .._errors import ConfigError, Error, GuardError, warn
from .._fields import is_dense
from .._recording import process
from .._recording.clock import Mark
from .._recording.events import Fetches
from .._recording.held import DEFAULT_KEEP_BYTES, HeldBatch
from .._recording.pairing import batches_ahead
from .._recording.places import wanted_place
from .._recording.recording import Recording
from .._recording.steps import Pass
from .assembly import Assembly, assemble, changed_error
from .dataset import LONG_READ_SECONDS, long_read_warning
from .order import BuiltInOrder, Listing, Order
from .replacing import replacement_of

MOST_NAMED_READS = 8
POLL_MS = 50
# For the reads that are under way when a pass is left.
PATIENCE_MS = 1000

# A DataLoader's attributes that its batches depend on.
DECISIVE = (
    *("dataset", "sampler", "batch_sampler", "batch_size", "drop_last", "collate_fn"),
    *("generator", "worker_init_fn"),
)
# A collate_fn may give None.
END = object()

Session = str | os.PathLike[str] | Literal[False] | None

_open: "weakref.WeakSet[Loader]" = weakref.WeakSet()


class _Batches(itertools.chain[Any]):
    """As a DataLoader's iterator, it has a length."""

    length: int

    def __len__(self) -> int:
        return self.length


class Loader:
    """Delivers batches of `source`: a pipeline file, a data path, or a map-style dataset.

    Keywords are a pipeline's settings, such as batch_size=128 or ram="2GiB". `transform` replaces a
    pipeline's, and follows a dataset's own. It is one or a list of: built-in transforms as dicts,
    torchvision's and timm's objects, and other callables of a picture. The last may be a function that takes
    a batch's fields as a dict and its keys, returns the fields that it replaces or adds, and draws only from
    the keys.
    `sampler` and `collate_fn` are as for a DataLoader. That and any callable without a built-in equal run in
    so many `processes`, or else while the loop waits.
    `session`, `model` and `keep_bytes` are as for watch(); session=False records nothing.
    """

    def __init__(
        self,
        source: Any,
        session: Session = None,
        *,
        transform: Any = None,
        sampler: Any = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        processes: int = 0,
        model: torch.nn.Module | None = None,
        keep_bytes: int = DEFAULT_KEEP_BYTES,
        **settings: Any,
    ) -> None:
        self._begin(
            assemble(source, transform, sampler, collate_fn, processes, settings), session, model, keep_bytes
        )

    @classmethod
    def from_dataloader(
        cls,
        loader: Any,
        session: Session = None,
        *,
        model: torch.nn.Module | None = None,
        keep_bytes: int = DEFAULT_KEEP_BYTES,
        **settings: Any,
    ) -> "Loader":
        """A loader in place of that DataLoader, with its order and the structure of its batches.

        They stay on the CPU unless `device` is given. Raises ConfigError for what it cannot match.
        """
        self = cls.__new__(cls)
        self._begin(replacement_of(loader, settings), session, model, keep_bytes)
        self._gives_lists = self._opened_assembly().collate is None
        for name in (*vars(loader), "multiprocessing_context"):
            if not name.startswith("_") and not hasattr(cls, name):
                setattr(self, name, getattr(loader, name))
        self._copied = {name: getattr(loader, name) for name in DECISIVE}
        self._original = weakref.ref(loader)
        return self

    def _begin(
        self, assembly: Assembly, session: Session, model: torch.nn.Module | None, keep_bytes: int
    ) -> None:
        loader = assembly.build()
        self._loader: _native.Loader | None = loader
        self._assembly: Assembly | None = assembly
        self._order = assembly.order
        self._recording: Recording | None = None
        self._named_reads: set[int] = set()
        self._pid = os.getpid()
        self._gives_lists = False
        self._copied: dict[str, Any] = {"collate_fn": assembly.collate}
        self._original: weakref.ref[Any] | None = None
        self._listing = Listing()  # of the latest pass
        self._resumed: Listing | None = None  # what the next pass's must be
        self._info = info = loader.info()
        self._has_shard_order = loader.shards_checksum(0) > 0
        self._is_open_ended = loader.is_open_ended()
        if self._order:
            self._order.describe(info)
        self._keeps_samples = loader.keeps_samples()

        self.dataset, self.collate_fn = assembly.dataset, assembly.collate
        self.batch_size, self.drop_last, self.num_workers = info.batch_size, info.drop_last, info.workers
        self.sampler = self._order.sampler if self._order else BuiltInOrder(self, info)
        # The built-in transforms that were given or converted, and the callables that run as they are.
        self.built_in, self.in_python = assembly.plan.built_in, assembly.plan.rest + assembly.plan.mixes

        self._is_on_gpu = self._info.device.startswith("cuda")
        if self._is_on_gpu:
            follow(torch.device(self._info.device))
            hook_record_stream(_hand_over)
            hook_peak_resets(_look_at_cards)
        for warning in loader.warnings():
            warn(warning)

        self._epoch = 0
        self._step = 0
        self._is_begun = False  # whether a pass has been at this epoch, so that a plain iter() moves on
        self._passes = 0
        self._last_state: dict[str, int] = {}  # once it is closed
        self._pass: Pass | None = None
        self._last_recorded = -1  # epoch
        if session is not False:
            wanted = wanted_place(session) if session is not None else None
            self._recording = process.add_recording(Recording(wanted, keep_bytes, model, is_watched=False))
            weakref.finalize(self, process.finish_collected, self._recording).atexit = False
        _open.add(self)
        process.at_exit(_close_all)

    def _opened(self) -> _native.Loader:
        if self._loader is None or self._pid != os.getpid():
            raise Error("the loader is closed, or belongs to the process that this one was forked from")
        return self._loader

    def _opened_assembly(self) -> Assembly:
        self._opened()
        assert self._assembly
        return self._assembly

    def __len__(self) -> int:
        """The steps of an epoch, on this rank. It waits for remote shards that no list counts."""
        if not self._info.steps_per_epoch:
            if not self._opened().knows_steps():
                warn(
                    "len() counts all shards first, which downloads those that are new to this machine; to "
                    "start at once, put a sizes.json beside them, or do without the length"
                )
            self._info.steps_per_epoch = self._opened().count_steps()
        return self._info.steps_per_epoch

    def __bool__(self) -> bool:
        return True

    def _count_picks(self) -> int:
        return self._info.sampler_picks or self._opened().count_samples() * self._info.augment

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of the one that load_state_dict() named."""
        listing = self._new_listing()
        if not (self._order and self._order.habits):
            return self._start(self._epoch + self._is_begun, None, listing)
        begun = (
            None
            if self._order.habits.lists_late
            else self._start(self._epoch + self._is_begun, None, listing)
        )
        batches = cast(_Batches, _Batches.from_iterable(self._stretches(listing, begun)))
        batches.length = len(self)
        return batches

    def _stretches(self, listing: Listing, begun: Iterator[Any] | None) -> Iterator[Iterator[Any]]:
        """The engine makes one pass at a time, so one that was interrupted is started again at its place."""
        yield begun or self._start(self._epoch + self._is_begun, None, listing)
        while (step := listing.left_at) is not None and step < len(self):
            listing.left_at = None
            yield self._start(self._epoch + self._is_begun, step, listing)

    def _new_listing(self) -> Listing:
        self._opened()
        for holder in (self, self._original and self._original()):
            for name, first in self._copied.items() if holder is not None else ():
                now = getattr(holder, name)
                if now is not first and not (isinstance(now, int) and now == first):
                    raise changed_error(name)
        return self._order.habits.begin() if self._order and self._order.habits else Listing()

    def set_epoch(self, epoch: int) -> None:
        """For the next iter(). Only a sampler that has a set_epoch() needs it, and is told."""
        if self._order and hasattr(self._order.sampler, "set_epoch"):
            self._order.sampler.set_epoch(epoch)
        self._move_to(epoch)

    def _move_to(self, epoch: int) -> None:
        if epoch != self._epoch or self._is_begun:
            self._epoch, self._step, self._is_begun, self._resumed = epoch, 0, False, None

    def epoch(self, epoch: int, first_step: int | None = None) -> Iterator[Any]:
        """From its start, or from where load_state_dict() left this epoch. It ends any pass before it."""
        self.set_epoch(epoch)
        listing = self._new_listing()
        listing.may_go_on = False
        return self._start(epoch, first_step, listing)

    def _start(self, epoch: int, first_step: int | None, listing: Listing) -> Iterator[Any]:
        if epoch < 0:
            raise ConfigError(f"expected an epoch of 0 or more, found {epoch}")
        self._move_to(epoch)
        step = self._step if first_step is None else first_step
        recorded = self._recorded_number(epoch)
        self._end_pass()
        if recording := self._recording:
            if recording.tag is None:
                process.give_tag(recording, self._is_validating())
            process.hook_ranks()
            recording.open(lambda: self._info, self._opened())
        while not self._opened().settles_within(POLL_MS):
            self._name_long_reads()
        assembly = self._opened_assembly()
        if assembly.has_changed():
            self._opened().forget_samples()
        if self._order:
            self._list(self._order, listing, step)
            assembly.parts.set_order(list(listing.indices or ()), listing.seed_in(epoch))
        if assembly.stage:
            assembly.stage.begin_pass()
        self._opened().start(epoch, step, recorded)
        self._step = step
        self._passes += 1
        return self._batches(self._passes, recorded, listing, step)

    def _list(self, order: Order, listing: Listing, step: int) -> None:
        if listing.indices is None:
            order.fill(listing, self._info.samples)
        if step > 0 and self._resumed:
            if self._resumed.checksum != listing.checksum:
                raise ConfigError(
                    "cannot resume within an epoch: the sampler gives another order than it did; restore its "
                    "generator to what it was when the epoch began, or call set_epoch()"
                )
            listing.seed = self._resumed.seed
        self._listing, self._resumed = listing, None

    def _is_validating(self) -> bool:
        return not torch.is_grad_enabled() or not self._info.shuffles

    def _recorded_number(self, epoch: int) -> int:
        recording = self._recording
        if recording is None or epoch > self._last_recorded:
            return epoch
        if recording.session and self._last_recorded == epoch:
            recording.session.add_warning(
                f"Epoch {epoch} was taken again, so from there on the session's epochs are numbered "
                "apart from the keys', and Views does not replay what was delivered."
            )
        return self._last_recorded + 1

    def _batches(self, number: int, recorded: int, listing: Listing, first_step: int) -> Iterator[Any]:
        recording, is_whole = self._recording, False
        stage = self._opened_assembly().stage
        take = self._next_with_own_code if stage and not stage.processes.count else self._next
        fetches = Fetches(recording, self._info.shuffles, Mark())
        try:
            if recording and number == self._passes:
                self._pass = Pass(recorded)
                recording.run(recording.loop.begin_pass, 0)
            for step in itertools.count(first_step):
                if number != self._passes:
                    if not listing.may_go_on:
                        raise Error(
                            "a later pass over the loader has replaced this one; "
                            "for two at once, make two loaders"
                        )
                    listing.left_at = step
                    return
                fetches.ask()
                batch = take(recorded, batches_ahead(sys._getframe().f_back))
                if batch is END:
                    is_whole = True
                    self._epoch, self._step, self._is_begun = self._epoch + 1, 0, False
                    return
                self._step, self._is_begun = self._step + 1, True
                fetches.deliver()
                yield batch
                # Its memory can serve the batch that is requested next.
                del batch
        finally:
            if number == self._passes and self._loader is not None and self._pid == os.getpid():
                self._end_pass(is_whole)
                fetches.end(is_whole)

    def _next_with_own_code(self, recorded: int, ahead: int | None) -> Any:
        stage = self._opened_assembly().stage
        if stage and stage.stop_seeding_off_main_thread() and not self._original:
            warn(
                "the loader is iterated off the main thread, which shares its generators, so your own code's "
                "draws are not seeded from the keys; pass processes=1 to have them repeatable"
            )
        return self._next(recorded, ahead)

    def _next(self, recorded: int, ahead: int | None) -> Any:
        loader, recording = self._opened(), self._recording
        if self._is_on_gpu and is_capturing():
            raise Error(
                "a batch cannot be taken while a CUDA graph is being captured, since each replay would read "
                "that one; take it before, and copy it into the graph's input"
            )
        if recording:
            recording.run(recording.loop.ask, ahead)
        try:
            taken = loader.next(self._name_long_reads)
        except Error:
            # The script's next use of the card would have raised this.
            if self._is_on_gpu and (own_error := lasting_error()):
                raise own_error from None
            raise
        delivered = Mark()
        self._take_findings(loader)
        if taken is None:
            if reason := loader.stop_reason():
                error = GuardError(reason)
                if recording:
                    recording.finish(*process.end_of(error))
                raise error
            return END
        arrays, keys, delivery = taken
        are_kept = self._keeps_samples or bool(self._order) or self._info.augment > 1
        batch, fields = self._opened_assembly().batch_of(arrays, keys, are_kept)
        if recording and self._pass:
            dense = {name: rows for name, rows in fields.items() if is_dense(rows)}
            held = HeldBatch(dense, lambda _: keys.tuples(), loader.origin, rows=len(keys))
            recording.run(recording.loop.deliver, delivery, held, self._pass, delivered)
            self._last_recorded = recorded
        return list(batch) if self._gives_lists else batch

    def _name_long_reads(self) -> None:
        for sample in set(self._opened().reads_longer_than(LONG_READ_SECONDS * 10**9)) - self._named_reads:
            if len(self._named_reads) == MOST_NAMED_READS:
                return
            self._named_reads.add(sample)
            message = long_read_warning(self.origin(sample))
            if self._recording and self._recording.session:
                self._recording.session.add_warning(message)
            warn(message)

    def _take_findings(self, loader: _native.Loader) -> None:
        if self._recording and self._recording.session:
            self._recording.session.take_findings(loader)
        else:
            loader.drop_findings()

    def _end_pass(self, is_whole: bool = False) -> None:
        if self._recording and self._pass:
            self._recording.run(self._recording.loop.end_pass, self._pass, is_whole)
        self._pass = None
        self._opened().leave()
        has_settled = self._opened().settles_within(PATIENCE_MS)
        if stage := self._opened_assembly().stage:
            stage.end_pass(has_settled)
        if self._passes:
            self._take_findings(self._opened())

    def origin(self, sample: int) -> str:
        """Where to find a sample: its file, or its row in one."""
        return self._opened().origin(sample)

    def _schedule(self, epoch: int = 0, step: int = 0) -> dict[str, int]:
        """The picks are 0 at a place that can be reached without counting all shards."""
        info = self._info
        return {
            "seed": info.seed,
            "picks": 0 if self._is_open_ended and not (epoch and step) else self._count_picks(),
            "batch_size": info.batch_size,
            "world_size": info.world_size,
            "shuffle": info.shuffles,
        }

    def _shard_order(self, step: int) -> int:
        return self._opened().shards_checksum(step) * self._info.augment

    def state_dict(self) -> dict[str, int]:
        """The place after the last batch taken, whatever has been prefetched.

        All ranks' are equal, unless there is a sampler.
        """
        if self._last_state:
            return dict(self._last_state)
        listing = self._resumed or self._listing
        order = {"order": listing.checksum} if self._order else {}
        if listing.seed is not None:
            # In halves, since some formats have no uint64.
            order["draws_high"], order["draws_low"] = divmod(listing.seed, 2**32)
        if self._has_shard_order and self._epoch == 0:
            order["shards"] = self._shard_order(self._step)
        return {"epoch": self._epoch, "step": self._step} | self._schedule(self._epoch, self._step) | order

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Refuses a state whose schedule differs, unless it is at the start of an epoch."""
        needed = ["epoch", "step", *self._schedule(), *(["order"] if self._order else [])]
        if missing := [name for name in needed if name not in state]:
            raise ConfigError(f"this is not the state of a feedscope.Loader: it lacks {', '.join(missing)}")
        for name, own in self._schedule(state["epoch"], state["step"]).items():
            is_uncounted = name == "picks" and 0 in (own, state[name])
            if state[name] != own and state["step"] > 0 and not is_uncounted:
                raise ConfigError(f"cannot resume within an epoch: {name} was {state[name]} and is now {own}")
        is_in_first = state["epoch"] == 0 and state["step"] > 0
        if is_in_first and state.get("shards", 0) != self._shard_order(state["step"]):
            raise ConfigError(
                "cannot resume within the first epoch: its order depends on the shards on their server, "
                "any list of their sizes, augment and source.index_first, and one of these differs"
            )
        self._end_pass()
        self._passes += 1
        self._listing.may_go_on = False
        self._epoch, self._step, self._is_begun = state["epoch"], state["step"], False
        seed = state["draws_high"] * 2**32 + state["draws_low"] if "draws_low" in state else None
        self._resumed = Listing(checksum=state["order"], seed=seed) if self._order else None

    def release_vram(self) -> None:
        """Empties the VRAM pool, which fills again from the next batch on."""
        self._opened().release_vram()

    def make_room(self) -> bool:
        """After torch.OutOfMemoryError: halves the pool and the prefetch depth. False if nothing was left."""
        return self._opened().make_room()

    def close(self) -> None:
        """Finishes the session, stops the workers and frees the tiers. The script's exit does so too."""
        if self._loader is None or self._pid != os.getpid():
            return
        stage = self._opened_assembly().stage
        if self._recording or stage:
            self._end_pass()
        if self._recording:
            self._recording.finish(*process.end_of(None))
        if stage:
            stage.close()
        self._last_state = self.state_dict()
        self._loader = self._assembly = None

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._recording:
            self._recording.finish(*process.end_of(error))
        self.close()


def limit_steps(loader: Loader, steps: int | None) -> None:
    """For python -m feedscope, which ends the script after so many of its training loader's."""
    if recording := loader._recording:
        recording.loop.limit, recording.loop.is_main = steps, True


def _hand_over(memory: int, stream: int) -> None:
    for loader in list(_open):
        if native := loader._loader:
            native.hand_over(memory, stream)


def _look_at_cards() -> None:
    for loader in list(_open):
        if loader._loader and loader._pid == os.getpid():
            loader._loader.look_at_card()


def _close_all() -> None:
    for loader in list(_open):
        loader.close()
