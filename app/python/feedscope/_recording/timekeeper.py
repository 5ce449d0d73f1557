"""Whose a loop's time is: at any moment one step's, a wait's, a pause's, or the gap's between two passes."""

import dataclasses

from .. import _native
from .clock import Mark
from .steps import Step, Stretch, with_stretch

SHORTEST_GAP_NS = 50_000_000


@dataclasses.dataclass(eq=False)
class OtherPass:
    """A pass over another loader."""

    begun: Mark
    shuffles: bool
    batches: int = 0
    without_grad: bool = False  # its batches were fetched so
    is_evaluated: bool = False  # or given to a model so
    last_wait: Stretch | None = None


class Timekeeper:
    def __init__(self) -> None:
        self.owner: Step | None = None
        self.phase = ""
        self.since = Mark()
        self.unclaimed = 0  # the steps' time since the model last took a batch
        self.last_fetch = 0  # nothing that began earlier is a pause
        self._gap_pauses: list[Stretch] = []
        self._aside: Stretch | None = None
        self._away: tuple[OtherPass, Mark, int] | None = None  # since when, and its batches until then

    def cut(self, mark: Mark, owner: Step | None, phase: str = "") -> None:
        if self.owner and mark.host > self.since.host:
            self.owner.stretches.append(Stretch(self.since, mark, self.phase))
            self.unclaimed += mark.host - self.since.host
        self.since, self.owner, self.phase = mark, owner, phase

    def end_with_model(self, step: Step) -> None:
        """For a step of which nothing says when the script had done with it. The rest is the gap's."""
        if end := step.model_end:
            step.stretches = [each for each in step.stretches if each.start.host < end.host]
            self._gap_pauses += [each for each in step.pauses if each.start.host >= end.host]
            step.pauses = [each for each in step.pauses if each.start.host < end.host]
            self.since = end

    def end_gap(self, session: _native.Session | None, after_step: int, end: int | None) -> None:
        pauses, self._gap_pauses = self._gap_pauses, []
        if session is None or after_step < 0:
            return
        start = self.since.host
        spans = [(each.start.host, each.end.host, each.kind) for each in pauses]
        for begins, ends, kind in spans + ([(end, end, "")] if end else []):
            if begins - start >= SHORTEST_GAP_NS:
                session.add_pause(after_step, start, begins - start, "between epochs")
            if kind:
                session.add_pause(after_step, begins, ends - begins, kind)
            start = max(start, ends)

    def add_pause(self, pause: Stretch) -> None:
        start, owner = pause.start, self.owner
        if start.host < self.last_fetch:
            return
        if owner is None:
            self._gap_pauses = with_stretch(self._gap_pauses, pause)
            return
        self.cut(pause.end, owner, self.phase)
        before = (each for each in owner.stretches if each.start.host < start.host)
        owner.stretches = [
            each if each.end.host <= start.host else each._replace(end=start) for each in before
        ]
        owner.pauses = with_stretch(owner.pauses, pause)
        owner.syncs = [each for each in owner.syncs if each.start.host < start.host]

    def add_sync(self, start: Mark, end: Mark) -> None:
        if self.owner and start.host >= self.last_fetch:
            self.owner.syncs = with_stretch(self.owner.syncs, Stretch(start, end))

    def set_aside(self, step: Step) -> None:
        """A batch that is no step, such as one of an evaluation on the training loader."""
        kind = "validation" if step.is_evaluated else "another loader"
        self._aside = Stretch(self._aside.start if self._aside else step.asked, step.end(), kind)

    def end_aside(self, session: _native.Session, after_step: int) -> None:
        if aside := self._aside:
            session.add_pause(after_step, aside.start.host, aside.length(), aside.kind)
            self._aside = None

    def is_away_in(self, other: OtherPass) -> bool:
        return self._away is not None and self._away[0] is other

    def go_away(self, other: OtherPass, mark: Mark) -> None:
        self._away = (other, mark, other.batches)

    def come_back(self, mark: Mark, is_whole: bool = False) -> Stretch | None:
        """Returns the pause, if it was one: one batch from another loader is a way of feeding a step."""
        away, self._away = self._away, None
        if away:
            other, start, before = away
            if other.without_grad or (is_whole and before == 0) or other.batches - before > 1:
                validates = other.without_grad or other.is_evaluated or not other.shuffles
                return Stretch(start, mark, "validation" if validates else "another loader")
            if other.batches > before and other.last_wait and (step := self.owner):
                step.other_waits.append(other.last_wait)
                step.batch.has_company = True
        return None
