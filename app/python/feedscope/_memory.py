"""The memory of processes, and the shared memory through which a DataLoader's workers send batches."""

import os
import shutil
import signal
from collections.abc import Iterable
from time import monotonic_ns
from typing import Any, NamedTuple

SHARED_MEMORY = "/dev/shm"
SIGNS_OF_FULL_SHARED_MEMORY = ("Bus error", "shared memory", "/torch_")
BUS_ERROR = "_feedscope_saw_bus_error"


class MemoryUse(NamedTuple):
    time: int
    pid: int
    own: int
    share: int


class MemoryMeter:
    """Reading walks all of a process's pages, so it is done as often as costs a thousandth of the time."""

    def __init__(self, early_looks: int) -> None:
        self._early_looks = early_looks
        self._calls = 0
        self._due = 0

    def look(self) -> MemoryUse | None:
        self._calls += 1
        start = monotonic_ns()
        # The early ones come at calls 1, 4, 16 and so on, so that a short run shows growth too.
        is_early = (
            self._early_looks > 0 and self._calls.bit_count() == 1 and self._calls.bit_length() % 2 == 1
        )
        if start < self._due and not is_early:
            return None
        self._early_looks -= is_early
        try:
            with open("/proc/self/smaps_rollup") as file:
                sizes = {
                    words[0]: 1024 * int(words[1]) for words in map(str.split, file) if words[-1] == "kB"
                }
        except OSError:
            self._due, self._early_looks = 2**63, 0
            return None
        self._due = start + max(10**9, 1000 * (monotonic_ns() - start))
        return MemoryUse(start, os.getpid(), sizes["Private_Clean:"] + sizes["Private_Dirty:"], sizes["Pss:"])


def shared_memory_total() -> int:
    return shutil.disk_usage(SHARED_MEMORY).total if os.path.isdir(SHARED_MEMORY) else 0


def note_bus_error(error: BaseException, workers: Iterable[Any]) -> None:
    """torch may say only that a worker has exited."""
    if any(worker.exitcode == -signal.SIGBUS for worker in workers):
        vars(error)[BUS_ERROR] = True


def shared_memory_advice(error: BaseException) -> str:
    """Empty unless the error is how a DataLoader fails for want of shared memory."""
    if (
        not isinstance(error, RuntimeError | OSError)
        or not (BUS_ERROR in vars(error) or any(sign in str(error) for sign in SIGNS_OF_FULL_SHARED_MEMORY))
        or not shared_memory_total()
    ):
        return ""
    total, used, _ = shutil.disk_usage(SHARED_MEMORY)
    return (
        f"A worker ran out of shared memory: {SHARED_MEMORY} has {used / 2**20:,.1f} MiB used of "
        f"{total / 2**20:,.1f} MiB, without the batch that did not fit. Enlarge it (docker run --shm-size), "
        "or lower num_workers, prefetch_factor or the batch size."
    )
