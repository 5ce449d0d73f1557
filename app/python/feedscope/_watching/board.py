"""What a loader's workers are doing, and the errors that they have met, where the script can see it."""

import dataclasses
import json
import multiprocessing.reduction
import os
import weakref
from typing import Any

from .. import _native
from .._stacks import Stack, layout


@dataclasses.dataclass
class Failure:
    """An exception in the making of a batch."""

    worker: int | None
    kind: str
    message: str
    samples: list[tuple[int, str]]  # the guilty one, or the candidates, with their origins
    stack: Stack


class Board:
    """It has a slot for each worker, or one if there are none. It is pickled only to start a worker."""

    def __init__(self, workers: int, run_start: int, passed: Any = None) -> None:
        self.workers, self._run_start = workers, run_start
        self._file = passed.detach() if passed else _native.Board.make_file(max(workers, 1))
        weakref.finalize(self, os.close, self._file).atexit = False
        self.slots = _native.Board(self._file, max(workers, 1))
        self._read = self.slots.size()
        self._failures: list[Failure] = []
        self._seat: _native.Seat | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Board, (self.workers, self._run_start, multiprocessing.reduction.DupFd(self._file))

    def seat(self, worker: int | None) -> _native.Seat:
        """For the process that is this worker."""
        self._seat = self._seat or _native.Seat(self.slots, worker or 0, layout(), self._run_start)
        return self._seat

    def post(self, failure: Failure) -> None:
        os.write(self._file, json.dumps(vars(failure)).encode() + b"\n")

    def take_failure(self, worker: int | None, kind: str) -> Failure | None:
        """That worker's earliest, as its errors reach the script in order."""
        lines = os.pread(self._file, os.fstat(self._file).st_size - self._read, self._read).split(b"\n")[:-1]
        self._read += sum(len(line) + 1 for line in lines)
        self._failures += (Failure(**json.loads(line)) for line in lines)
        found = next((each for each in self._failures if (each.worker, each.kind) == (worker, kind)), None)
        if found:
            self._failures.remove(found)
        return found

    def forget_failures(self) -> None:
        """Those of a pass that was left may never have reached the script."""
        self._read, self._failures = os.fstat(self._file).st_size, []
