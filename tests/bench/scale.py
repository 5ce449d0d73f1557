"""Times Feedscope's start on large data, and how its cost grows with the number of samples.

Each figure is of a whole `feedscope run`, from its start to its exit, on the CPU and with a warm page cache.
Run it on an otherwise idle machine. The exit status is 1 if a figure is over its limit.
"""

import argparse
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np
from PIL import Image

FILES = 200_000
FILES_PER_CLASS = 1000
SAMPLES_PER_SHARD = 1000
ONE_BATCH = ["run.steps=1"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float  # the peak resident set

    def beyond(self, other: "Cost") -> "Cost":
        return Cost(*(ours - theirs for ours, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Figure:
    title: str
    value: float
    limit: float | None = None

    def is_met(self) -> bool:
        return self.limit is None or self.value <= self.limit


class Bench:
    def __init__(self, program: Path, scratch: Path, rounds: int) -> None:
        self.program, self.scratch, self.rounds = program, scratch, rounds
        np.save(scratch / "tiny.npy", np.zeros((64, 4), np.float32))
        self.own = self.cost(scratch / "tiny.npy", ONE_BATCH)

    def data(self, write: Callable[[Path, int], None], name: str, samples: int) -> Path:
        path = self.scratch / f"{samples}-{name}"
        if not path.exists():
            write(path, samples)
        return path

    def cost(self, data: Path, overrides: list[str]) -> Cost:
        """The medians over the rounds, after one that warms the caches."""
        costs = [astuple(self.run(data, overrides)) for _ in range(self.rounds + 1)][1:]
        return Cost(*map(statistics.median, zip(*costs, strict=True)))

    def run(self, data: Path, overrides: list[str]) -> Cost:
        command = [str(self.program), "run", str(data), "--force", "-o", str(self.scratch / "run.feedscope")]
        command += [f"--set={each}" for each in ("loader.device=cpu", "run.epochs=1", *overrides)]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            message = process.stderr.read() if process.stderr else b""
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            sys.exit(message.decode())
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def small_picture() -> bytes:
    stream = io.BytesIO()
    pixels = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(stream, "JPEG")
    return stream.getvalue()


def write_pictures(folder: Path, samples: int) -> None:
    """A class's files are hard links to its first, which spares the disk and not the listing."""
    for number in range(samples // FILES_PER_CLASS):
        first = folder / f"class-{number}" / "0.jpg"
        first.parent.mkdir(parents=True)
        first.write_bytes(small_picture())
        for file in range(1, FILES_PER_CLASS):
            os.link(first, first.with_name(f"{file}.jpg"))


def write_shards(folder: Path, samples: int) -> None:
    folder.mkdir()
    members = {"jpg": small_picture(), "cls": b"3"}
    with tarfile.open(folder / "0.tar", "w") as shard:
        for key in range(SAMPLES_PER_SHARD):
            for extension, content in members.items():
                member = tarfile.TarInfo(f"{key}.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    for number in range(1, samples // SAMPLES_PER_SHARD):
        os.link(folder / "0.tar", folder / f"{number}.tar")


def sparse_rows(columns: int) -> Callable[[Path, int], None]:
    def write(file: Path, samples: int) -> None:
        np.lib.format.open_memmap(file, "w+", np.float32, (samples, columns))

    return write


def folder_start(bench: Bench) -> Iterator[Figure]:
    cost = bench.cost(bench.data(write_pictures, "pictures", FILES), ONE_BATCH)
    yield Figure(f"{FILES:,} files: seconds for the first batch, in all", cost.seconds, 2)
    yield Figure(f"{FILES:,} files: CPU seconds beyond the program's own", cost.beyond(bench.own).cpu_seconds)


def npy_start(bench: Bench) -> Iterator[Figure]:
    for rows, columns in ((5_000_000, 1000), (312_500_000, 16)):
        cost = bench.cost(bench.data(sparse_rows(columns), "sparse.npy", rows), ONE_BATCH).beyond(bench.own)
        title = f"20 GB .npy of {rows:,} rows"
        yield Figure(f"{title}: seconds for the first batch, beyond the program's own", cost.seconds, 1)
        yield Figure(f"{title}: CPU seconds beyond the program's own", cost.cpu_seconds)
        yield Figure(f"{title}: MB beyond the program's own", cost.megabytes, 200)


def growth(bench: Bench) -> Iterator[Figure]:
    for name, write, samples in (
        ("pictures", write_pictures, FILES),
        ("shards", write_shards, FILES),
        ("rows.npy", sparse_rows(16), 10 * FILES),
    ):
        few, many = (bench.cost(bench.data(write, name, count), []) for count in (samples // 10, samples))
        title = f"An epoch of {samples:,} {name.removesuffix('.npy')}, over one of a tenth as many"
        yield Figure(f"{title}: time", many.seconds / few.seconds, 10)
        yield Figure(f"{title}: memory", many.megabytes / few.megabytes, 10)
        # The program's own cost is part of both runs, and flatters those ratios.
        added, millions = many.beyond(few), 0.9 * samples / 1e6
        yield Figure(f"{title}: CPU microseconds for each added sample", added.cpu_seconds / millions)
        yield Figure(f"{title}: bytes for each added sample", added.megabytes / millions)


PARTS = {"folder": folder_start, "npy": npy_start, "growth": growth}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=list(PARTS), help="run this one alone")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median over this many")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[2] / "build/bin/feedscope")
    options = parser.parse_args()

    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.program, Path(scratch), options.rounds)
        print("| Case | Measured | Limit |\n|---|--:|--:|")
        print(
            f"| The program's own, on 64 rows | {bench.own.seconds:.2f} s, {bench.own.megabytes:.0f} MB | |"
        )
        for part in [options.part] if options.part else PARTS:
            for figure in PARTS[part](bench):
                all_met &= figure.is_met()
                limit = f"{figure.limit or ''}{'' if figure.is_met() else ' MISSED'}"
                print(f"| {figure.title} | {figure.value:.2f} | {limit} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
