"""The CPU time that watch() adds to a script on the photos. script.py runs it.

Two copies of one process, of which one watches its loader, take the same steps in turn on one core. So
neither the machine's drift nor the luck of a process's addresses comes between them.
"""

import multiprocessing
import os
import signal
import statistics
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

import feedscope
import torch
from cpu_race import cpu_seconds
from peers import Augmented, decode
from torchvision.transforms import v2
from workloads import PHOTOS

PAIRS = 8
EPOCHS = 5
MOST_COST = 0.03


def train(dataset: Augmented, turns: Connection, session: Path | None) -> None:
    os.setsid()
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(
        dataset, PHOTOS.batch_size, shuffle=True, num_workers=2, persistent_workers=True
    )
    if session:
        feedscope.watch(loader, session)
    # So small a model hides none of the cost.
    model = torch.nn.Linear(3, 1)
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    while True:
        for pictures, _ in loader:
            turns.recv()
            optimizer.zero_grad()
            model(pictures[:, :, 0, 0]).square().mean().backward()
            optimizer.step()
            turns.send(None)


def added_costs(photos: Path, scratch: Path, number: int) -> tuple[float, float]:
    """Over the first epochs, with all that is done once, and over as many more."""
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "This DataLoader will create")
    # An optimizer's first step imports much.
    torch.optim.SGD(torch.nn.Linear(3, 1).parameters(), 1).step()
    dataset = Augmented(sorted(photos.glob("*/*")), decode, v2.RandomResizedCrop(224), PHOTOS)
    order = -1 if number // 2 % 2 else 1
    pipes, pids = [], []
    for session in (None, scratch / f"watched{number}.feedscope")[::order]:
        ours, theirs = multiprocessing.Pipe()
        if not (pid := os.fork()):
            try:
                train(dataset, theirs, session)
            finally:
                os._exit(1)
        theirs.close()
        pipes.append(ours)
        pids.append(pid)

    def after_more_epochs() -> list[float]:
        for _ in range(EPOCHS * -(-len(dataset) // PHOTOS.batch_size)):
            for pipe in pipes:
                pipe.send(None)
            for pipe in pipes:
                pipe.recv()
        # Both then have made the next epoch's first batches.
        time.sleep(3)
        return [cpu_seconds(pid) for pid in pids[::order]]

    try:
        early, late = after_more_epochs(), after_more_epochs()
    finally:
        for pid in pids:
            os.killpg(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    costs = early[1] / early[0] - 1, (late[1] - early[1]) / (late[0] - early[0]) - 1
    print(f"  pair {number + 1}: {costs[0]:+.1%}, then {costs[1]:+.1%}", file=sys.stderr)
    return costs


def take_a_core(cores: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {cores.get()})


def main(photos: Path, scratch: Path) -> int:
    context = multiprocessing.get_context("fork")
    cores = context.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), context, take_a_core, (cores,)) as pool:
        pairs = list(pool.map(added_costs, [photos] * PAIRS, [scratch] * PAIRS, range(PAIRS)))
    early, late = (
        f"{statistics.mean(costs):+.1%} (±{2 * statistics.stdev(costs) / PAIRS**0.5:.1%})"
        for costs in zip(*pairs, strict=True)
    )
    is_met = statistics.mean(cost for _, cost in pairs) < MOST_COST
    print(
        f"watch() adds {early} to the CPU time of the first {EPOCHS} epochs, and then "
        f"{late}.{' MISSED' * (not is_met)}"
    )
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
