"""Compares the CPU time that two endless runs take for a step.

They take turns on one core, so its drift, which is far larger than the difference, reaches both alike. Each
then has half a core, so work that is due by the clock counts for more than it does in a real run.
"""

import math
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# Given a file, a command that keeps its count of steps there as 8 bytes.
Command = Callable[[Path], list[object]]

# By chance, one process keeps giving memory back to the kernel and faulting it in again, and the next does
# not. Without that work both are quicker, so the share that is measured can only grow.
STEADY_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def cpu_seconds(pid: int) -> float:
    """Of a process's threads and its living children."""
    children = (
        int(child)
        for task in Path(f"/proc/{pid}/task").glob("*/children")
        for child in task.read_text().split()
    )
    return time.clock_gettime(~pid << 3 | 2) + sum(map(cpu_seconds, children))


class Racer:
    def __init__(self, command: Command, counter: Path) -> None:
        counter.write_bytes(bytes(8))
        self._counter = counter
        self.process = subprocess.Popen(
            [*map(str, command(counter))], start_new_session=True, env=os.environ | STEADY_MALLOC
        )

    def steps(self) -> int:
        if self.process.poll() is not None:
            sys.exit(f"{self.process.args!r} has ended")
        return int.from_bytes(self._counter.read_bytes(), sys.byteorder)

    def end(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def at_next_steps(racers: list[Racer]) -> list[tuple[int, float]]:
    """Each one's steps and CPU time, just as it has finished a step."""
    before = [racer.steps() for racer in racers]
    readings: dict[int, tuple[int, float]] = {}
    while len(readings) < len(racers):
        time.sleep(0.002)
        for place, racer in enumerate(racers):
            if place not in readings and (steps := racer.steps()) != before[place]:
                readings[place] = steps, cpu_seconds(racer.process.pid)
    return [readings[place] for place in range(len(racers))]


def race(base: Command, other: Command, scratch: Path, number: int, seconds: float) -> float:
    """The logarithm of the ratio of their costs, in new processes."""
    turn = 1 if number // 2 % 2 else -1
    racers = [
        Racer(command, scratch / f"race{number}-{place}")
        for place, command in enumerate((base, other)[::turn])
    ][::turn]
    try:
        at_next_steps(racers)
        time.sleep(2)
        start = at_next_steps(racers)
        time.sleep(seconds)
        costs = [
            (cpu - cpu_before) / (steps - before)
            for (before, cpu_before), (steps, cpu) in zip(start, at_next_steps(racers), strict=True)
        ]
    finally:
        for racer in racers:
            racer.end()
    print(f"  race {number + 1}: {costs[1] / costs[0] - 1:+.1%}", file=sys.stderr)
    return math.log(costs[1] / costs[0])


def added_cost(
    base: Command, other: Command, scratch: Path, races: int, seconds: float
) -> tuple[float, float]:
    """The share that `other` takes more, and two standard errors of that. Each core holds races of its
    own."""
    cores = os.sched_getaffinity(0)
    with ThreadPoolExecutor(len(cores), initializer=lambda: os.sched_setaffinity(0, {cores.pop()})) as pool:
        logs = list(pool.map(lambda number: race(base, other, scratch, number, seconds), range(races)))
    return math.expm1(statistics.mean(logs)), 2 * statistics.stdev(logs) / len(logs) ** 0.5
