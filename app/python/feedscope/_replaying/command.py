"""python -m feedscope --replay: stops a script at its loader, and adds one step's batch to a session."""

import functools
import os
import sys
from typing import Any, NoReturn

import torch

from .. import _native
from .._errors import DataError, Error, tell
from .._fields import fields_of
from .._origins import origin_in
from .._recording.held import HeldBatch
from .._watching.gallery import MOST_PORTRAITS, Gallery, Rows
from .._watching.rows import arrange
from .._watching.samplers import shuffles
from .replay import Recorded, Replayed, difference, make_again, read_step

MOST_PASSES = 3


def end_script(message: str, status: int) -> NoReturn:
    """At once: on its way out, a script may save its untrained model over a checkpoint."""
    tell(message)
    sys.stdout.flush()
    os._exit(status)


def _records_of(made: Replayed, loader: Any, recorded: Recorded, is_kept: bool) -> _native.Records:
    sight, samples, seed = made.sight, recorded.samples, recorded.info.seed
    fields, origin_of = fields_of(made.batch, sight.is_collated), functools.partial(origin_in, loader.dataset)
    gallery = Gallery(fields, sight, loader, has_indices=True)
    held = HeldBatch(
        fields, lambda epoch: [(each, 0, epoch, seed) for each in samples], origin_of, epoch=recorded.epoch
    )
    held.portray = functools.partial(gallery.portray_kept, sight, samples, origin_of)
    if sight.signatures is not None:
        held.arrange = functools.partial(arrange, sight.signatures)
    # A batch that a guard has kept is what the model had, after any wrapper.
    records = _native.Records() if is_kept else held.records("replay")
    order = held.arrange(fields)[0] if held.arrange else None
    gallery.add_strips(records, made.strips, Rows(fields, sight, samples, origin_of, 0), sight, order)
    return records


class Replaying:
    def __init__(self, session: str, step: int) -> None:
        """Raises Error if that step cannot be replayed."""
        self._session = session
        self._recorded = read_step(session, step)
        self._failures = 0
        self.complaint = "the script took no batch from a DataLoader"

    def meet(self, loader: Any) -> None:
        """A pass begins. If it is over the session's loader, the script ends here."""
        recorded = self._recorded
        if why_not := difference(loader, recorded.info) or "the script's other loader has another order" * (
            shuffles(loader) != recorded.info.shuffles
        ):
            self.complaint = why_not
            return
        try:
            made = make_again(loader, recorded, MOST_PORTRAITS)
            is_kept = _native.SessionReader(self._session).is_kept(recorded.step)
            records = _records_of(made, loader, recorded, is_kept)
            _native.add_to_session(self._session, records, recorded.step, recorded.epoch)
        except Error as error:
            self._failures += 1
            if (
                not isinstance(error, DataError)
                or recorded.info.role != "training"
                or self._failures == MOST_PASSES
            ):
                end_script(str(error), 1)
            # This pass may be for the data's mean, after which the script changes its transforms.
            self.complaint = why = str(error)
            torch.autograd.backward = lambda *_, **__: end_script(why, 1)
            return
        end_script(
            f"step {recorded.step} was made again, has its recorded checksum, and is now in {self._session}",
            0,
        )
