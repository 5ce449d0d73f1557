"""Keeps watch over one source's waits and errors, and over the stack of one that is no DataLoader."""

import os
import threading
import weakref
from collections.abc import Callable
from time import monotonic_ns
from typing import Any

from .. import _native
from .._recording.problem import Problem
from .._recording.recording import Recording
from .._stacks import layout
from .board import Board
from .failures import Failures

_MAIN_THREAD = _native.thread_state() if threading.current_thread() is threading.main_thread() else 0


def _fetch(fetch: Callable[[], Any]) -> Any:
    """A sampled stack begins within this."""
    return fetch()


class Vigil:
    def __init__(self, recording: Recording, open_session: Callable[[Any], None]) -> None:
        """`open_session` is a method, which is given the DataLoader or None."""
        self.run_start = monotonic_ns()
        self.own_looks: list[tuple[bytes, int, bool, int]] = []  # at the latest fetch's stack
        self.first_problems: list[Problem] = []  # whose session the first batch replaces
        self._recording = recording
        self._open_session = weakref.WeakMethod(open_session)
        self._failures = Failures()
        self._loader: Callable[[], Any] = lambda: None
        self._own_board: Board | None = None
        self._step = 0

    def _open_for_stall(self) -> None:
        # Whoever has the lock may be waiting for this thread to end.
        if (open_session := self._open_session()) and self._recording.lock.acquire(timeout=0.2):
            try:
                open_session(self._loader())
            finally:
                self._recording.lock.release()

    def ask(self, loader: Any, is_first: bool, may_be_plain: bool) -> None:
        """`may_be_plain`: there may be no DataLoader within the source."""
        recording = self._recording
        if recording.stalls is None:
            opener = weakref.WeakMethod(self._open_for_stall)
            recording.watch_stalls(_native.StallWatch(layout(), lambda: (opener() or (lambda: None))()))
        assert recording.stalls
        self._step = recording.loop.next_step()
        recording.stalls.ask(
            self._step, _MAIN_THREAD if recording.loop.is_threaded else _native.thread_state(), is_first
        )
        if is_first and loader is not None:
            self._loader = weakref.ref(loader)
        self._own_board = (self._own_board or Board(0, self.run_start)) if may_be_plain else None
        if self._own_board:
            self._own_board.seat(None)
            recording.stalls.await_batch(self._own_board.slots, None, False)

    def fetch(self, fetch: Callable[[], Any]) -> Any:
        if self._own_board is None or self._recording.pid != os.getpid():
            return fetch()
        seat = self._own_board.seat(None)
        seat.begin_batch(_fetch.__code__, [], b"")
        try:
            return _fetch(fetch)
        finally:
            self.own_looks = seat.end_batch()[1]

    def wait_for(self, board: Board, worker: int | None) -> None:
        self._failures.board, self._failures.awaited = board, worker
        if (stalls := self._recording.stalls) and self._recording.pid == os.getpid():
            stalls.await_batch(board.slots, worker, board.workers > 0)

    def explain(self, error: BaseException) -> None:
        """It has ended a wait."""
        session = self._recording.session
        if (
            session
            and isinstance(error, Exception)
            and (problem := self._failures.explain(error, self._step))
        ):
            session.add_problem(problem)
            self.first_problems += [problem] * (self._step == 0)
        self.rest()

    def rest(self) -> None:
        if self._recording.stalls:
            self._recording.stalls.rest()

    def problem_behind(self, error: BaseException) -> Problem | None:
        """Of the error that ends the script, if it is this source's."""
        return self._failures.ending(error, self._step)
