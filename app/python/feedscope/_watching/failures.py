"""Says which worker, sample and line are behind an error that a DataLoader has raised."""

import dataclasses
import re
from time import monotonic_ns

from .._recording.problem import ENDED, Problem, last_line_of
from .board import Board, Failure

MOST_PROBLEMS = 5
# The stack of a sample that has taken less says little about where it stayed.
SHORTEST_STAY_NS = 100_000_000


def _sighted(problem: Problem, board: Board, slot: int | None) -> Problem:
    if sighting := board.slots.sight(slot):
        problem.worker, _, problem.samples, problem.stack = sighting
    return problem


def _placed(problem: Problem, failure: Failure) -> Problem:
    problem.samples = [(sample, origin) for sample, origin in failure.samples]
    problem.stack = [(file, function, line, is_own) for file, function, line, is_own in failure.stack]
    return problem


def _death(error: BaseException, board: Board) -> Problem | None:
    found = re.match(r"DataLoader worker \(pid\(?s?\)? (\d+)", str(error))
    if not found or int(found[1]) not in (pids := board.slots.pids()):
        return None
    slot = pids.index(int(found[1]))
    cause = error.__cause__ if "killed by signal" in str(error.__cause__) else error
    problem = Problem(
        "worker_died", "A worker died", last_line_of(cause or error).rstrip(". ") + ".", worker=slot
    )
    if request := board.take_failure(slot, "SystemExit"):
        problem.detail += " Its code called sys.exit()."
        return _placed(problem, request)
    if board.slots.sight(slot) is None:
        problem.detail += " It was between two batches."
    elif _sighted(problem, board, slot).stack:
        problem.detail += " The line is where it was last seen, within a tenth of a second of its end."
    else:
        problem.detail += " It died too soon for its line to be seen."
    if "Killed" in problem.detail:
        problem.advice = "The kernel kills processes so when memory runs out; dmesg says whether it did."
    return problem


def _timeout(error: BaseException, board: Board, awaited: int | None) -> Problem | None:
    if not str(error).startswith("DataLoader timed out"):
        return None
    problem = Problem("stall", last_line_of(error))
    sighting = board.slots.sight(awaited)
    if sighting and monotonic_ns() - sighting[1] < SHORTEST_STAY_NS:
        problem.worker, problem.detail = sighting[0], "It was going from sample to sample."
        return problem
    return _sighted(problem, board, awaited)


def _exception(error: BaseException, board: Board) -> Problem | None:
    caught = re.search(r"Caught (\w+) in DataLoader worker process (\d+)", str(error))
    worker, kind = (int(caught[2]), caught[1]) if caught and board.workers else (None, type(error).__name__)
    if not (failure := board.take_failure(worker, kind)):
        return None
    detail = f"{kind}: {failure.message.rstrip('.')}."
    if kind == "StopIteration":
        detail = "The loop takes that for the end of the epoch, so the rest of the epoch is lost."
    if len(failure.samples) > 1:
        detail += " Which of these samples is the cause cannot be told."
    return _placed(Problem("exception", f"Making a batch raised {kind}", detail, worker=worker), failure)


class Failures:
    """Of one watched source."""

    def __init__(self) -> None:
        # Of its latest pass, with the worker whose batch is next.
        self.board: Board | None = None
        self.awaited: int | None = None
        self._latest: tuple[str, Problem] | None = None  # with its error's text
        self._count = 0

    def explain(self, error: BaseException, step: int) -> Problem | None:
        """Once the first few have been told, the rest wait for ending()."""
        board = self.board
        problem = board and (
            _death(error, board) or _timeout(error, board, self.awaited) or _exception(error, board)
        )
        if not problem:
            return None
        problem.is_fault, problem.step = True, step
        self._latest = str(error), problem
        self._count += 1
        return problem if self._count <= MOST_PROBLEMS else None

    def ending(self, error: BaseException, step: int) -> Problem | None:
        """Of the error that ends the script, if it is this source's. torch reports a worker's death wherever
        the script is."""
        if not self._latest or self._latest[0] != str(error):
            self._latest = None
            self.explain(error, step)
        return self._latest and dataclasses.replace(
            self._latest[1], detail=(ENDED + self._latest[1].detail).strip()
        )
