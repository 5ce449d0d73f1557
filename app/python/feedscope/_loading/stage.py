"""Where a script's own code runs: in this process while the loop waits, or in processes of its own."""

import concurrent.futures
import dataclasses
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.multiprocessing  # It has tensors travel through shared memory.
from torch.utils.data._utils import worker

from .._arrays import array_of, can_be_stored, tensor_over
from .._batch import PickKey
from .._errors import Error
from .._fields import Fields, fields_of
from .._native import Array
from .own_code import OwnCode
from .seeding import Seeder, is_main_thread


@dataclasses.dataclass
class Processes:
    """As a DataLoader's workers."""

    count: int = 0
    context: Any = None
    prepare: Callable[[int], None] | None = None
    persist: bool = False
    timeout: float | None = None


_in_this_process: tuple[OwnCode, Seeder]


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def _prepare_process(code: OwnCode, count: int, prepare: Callable[[int], None] | None, begun: Any) -> None:
    global _in_this_process
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    torch.set_num_threads(1)
    with begun.get_lock():
        number = begun.value
        begun.value += 1
    seed = torch.initial_seed() % 2**62 + number
    worker._worker_info = worker.WorkerInfo(id=number, num_workers=count, seed=seed, dataset=code.dataset)
    if prepare:
        prepare(number)
    _in_this_process = code, code.seeder()


def _make_in_process(fields: Fields, keys: list[PickKey]) -> Any:
    code, seeder = _in_this_process
    return code.make(fields, keys, seeder)


class Stage:
    """The engine's transform. The engine times it and guards its tensors, but can deliver only arrays of
    rows, so what it has made waits here for take()."""

    def __init__(self, code: OwnCode, processes: Processes, given: list[str]) -> None:
        self.code, self.processes, self._given = code, processes, given
        self._pool: concurrent.futures.ProcessPoolExecutor | None = None
        self._seeder: Seeder | None = None
        self._has_stopped_seeding = False
        self._made: dict[tuple[int, ...], Any] = {}

    def begin_pass(self) -> None:
        """While no worker reads. New processes see what the script has changed since the last."""
        self._made.clear()
        count = self.processes.count
        if not count:
            self._seeder = self.code.seeder()
        elif self._pool is None:
            context = self.processes.context or multiprocessing.get_context("fork")
            arguments = self.code, count, self.processes.prepare, context.Value("i")
            self._pool = concurrent.futures.ProcessPoolExecutor(count, context, _prepare_process, arguments)
            # It forks at its first task, which should be on the script's thread.
            self._pool.submit(int)

    def stop_seeding_off_main_thread(self) -> bool:
        """For the rest of the pass, by the thread that asks for a batch. Whether that is the first time."""
        if is_main_thread():
            return False
        self._seeder = Seeder(None, None)
        is_first, self._has_stopped_seeding = not self._has_stopped_seeding, True
        return is_first

    def end_pass(self, has_settled: bool) -> None:
        if not (has_settled and self.processes.persist):
            self.close(kills=not has_settled)

    def close(self, kills: bool = False) -> None:
        pool, self._pool = self._pool, None
        if pool:
            for process in list(pool._processes.values()) if kills else ():
                process.terminate()
            pool.shutdown(wait=not kills, cancel_futures=True)

    def _make(self, fields: Fields, keys: list[PickKey]) -> Any:
        if self._seeder:
            with self._seeder.lent():
                return self.code.make(fields, keys, self._seeder)
        if (pool := self._pool) is None:
            raise Error("the pass has ended")
        try:
            future = pool.submit(_make_in_process, {} if self.code.dataset is not None else fields, keys)
            if not concurrent.futures.wait([future], self.processes.timeout).done:
                raise Error(f"a batch has taken longer than the timeout of {self.processes.timeout} seconds")
            return future.result()
        except concurrent.futures.BrokenExecutor as error:
            self.close(kills=True)
            raise Error(
                "one of the loader's processes has died, as by a crash or for want of memory"
            ) from error

    def __call__(self, arrays: list[Array], keys: list[tuple[int, int, int, int]]) -> list[Array]:
        fields = dict(zip(self._given, map(tensor_over, arrays), strict=True))
        made = self._made[keys[0]] = self._make(fields, list(map(PickKey._make, keys)))
        rows = [
            array_of(tensor)
            for tensor in fields_of(made, is_collated=True).values()
            if tensor.is_cpu and tensor.shape[:1] == (len(keys),) and can_be_stored(tensor)
        ]
        return rows + arrays[len(rows) :]

    def take(self, first_key: tuple[int, ...]) -> Any:
        return self._made.pop(first_key)
