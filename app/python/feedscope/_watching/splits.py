"""Compares a script's validation with its training, and tells both their sessions."""

from typing import Any

from .. import _native
from .._origins import is_same_data
from .._recording.problem import Problem
from .._recording.recording import Recording
from .census import Census


class Split:
    """The data of one watched source.

    Validation is compared with the training that goes on after it, or that was the last. Another fold's,
    which may rightly overlap it, is neither.
    """

    _latest_training: "Split | None" = None

    def __init__(self, recording: Recording, source: object) -> None:
        self.info: _native.RunInfo | None = None
        self.census = Census(None)
        self._recording = recording
        self._source = source
        self._indices: Any = None
        self._told: dict[str, Problem] = {}
        self._validations: dict[Split, None] = {}  # that have had a step since this one's last
        self._compared: dict[Split, tuple[Census, int]] = {}  # with how many samples the two had then

    def tell(self, problem: Problem | None) -> None:
        """It takes the place of any with its title."""
        if problem and self._recording.session and self._told.get(problem.title) != problem:
            self._told[problem.title] = problem
            self._recording.session.add_problem(problem)

    def record_again(self, session: _native.Session) -> None:
        self.census.identities.record_again(session)
        for problem in self._told.values():
            session.add_problem(problem)

    def take_census_of(self, loader: Any) -> None:
        """None for samples without indices."""
        dataset = None if loader is None else loader.dataset
        indices = getattr(getattr(loader, "sampler", None), "__dict__", {}).get("indices")
        if not is_same_data(dataset, self.census.dataset) or indices is not self._indices:
            self.census, self._indices = Census(dataset), indices
            self._validations, self._compared = {}, {}

    def note_step(self) -> None:
        training, role = Split._latest_training, self._recording.loop.role
        if training is self or (training and not training._recording.session):
            training = None
        if role == "validation" or (not role and training and self.info and not self.info.shuffles):
            # The very loader of training may be evaluated too.
            if training and training._source is not self._source:
                training._validations[self] = None
        else:
            Split._latest_training = self
            self._judge_validations(is_last=False)

    def finish(self) -> None:
        if Split._latest_training is self:
            Split._latest_training = None
            self._validations |= {
                other: None for other, (census, _) in self._compared.items() if other.census is census
            }
            self._judge_validations(is_last=True)

    def _judge_validations(self, is_last: bool) -> None:
        validations, self._validations = self._validations, {}
        for other in validations:
            role = other._recording.loop.role
            if role == "training":
                continue
            # Comparing takes time, so it is done again only once there is twice as much.
            census, before = self._compared.get(other, (None, 0))
            known = self.census.count + other.census.count
            if census is not other.census or known > (before if is_last else 2 * before):
                self._compared[other] = other.census, known
                if leak := self.census.leak_into(other.census, role == "validation"):
                    self.tell(leak[0])
                    other.tell(leak[1])
            if role == "validation" and (problem := other._augmentation()):
                self.tell(problem)
                other.tell(problem)

    def _augmentation(self) -> Problem | None:
        members = self.info.random_steps if self.info else ""
        if not (self.census.has_changed_views or members):
            return None
        return Problem(
            "validation_augmented",
            "Validation is augmented at random",
            f"Its Compose has {members}." if members else "A sample differs from one pass to the next.",
            "Give it a dataset of its own with fixed transforms. The parts of a random_split share one.",
        )
