"""Measures what a run costs besides its batches: recording, the session's size, memory and bookkeeping.

Run it on an otherwise idle machine. The exit status is 1 if a figure is beyond its limit.
"""

import argparse
import contextlib
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench import CACHED_PHOTOS, CORES, FASHION_FILE, NO_TIERS, PROGRAM, link_photos
from cpu_race import Command, added_cost
from workloads import FASHION, PHOTOS

RACES = 6
RACE_SECONDS = 5
SCALE_ROUNDS = 3
MB = 1e6

# What was measured, the figure, and the most that it may be.
Figure = tuple[str, float, float | None]


class Bench:
    def __init__(self, program: Path, photos: Path, scratch: Path) -> None:
        self.program, self.scratch = program, scratch
        self.photos = link_photos(photos, scratch / "photos")
        self.session = scratch / "run.feedscope"
        self.synthetic = scratch / "synthetic.toml"
        self.synthetic.write_text('source.kind = "synthetic"\n')

    def run(self, data: Path, overrides: list[str]) -> tuple[Any, int]:
        """The summary, and the most resident bytes that the session saw.

        The kernel's own peak would not do: LibTorch's libraries touch 100 MB more as a process ends.
        """
        command = [str(self.program), "run", str(data), "--json", "--force", "-o", str(self.session)]
        command += [f"--set={each}" for each in ("loader.device=cpu", *overrides)]
        summary = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        if summary["events_lost"]:
            sys.exit(f"{' '.join(command)} lost events, which would flatter its figures")
        return summary, self.rows("SELECT max(process_bytes) FROM occupancy")[0][0]

    def rows(self, query: str, session: Path | None = None) -> list[Any]:
        with contextlib.closing(sqlite3.connect(session or self.session)) as database:
            return database.execute(query).fetchall()

    def feeding(self, data: Path, overrides: list[str], is_recorded: bool) -> Command:
        program = self.program.parent.parent / "tests/loader_bench"
        settings = ["loader.device=cpu", f"loader.workers={CORES}", "loader.prefetch=4", *overrides]
        return lambda counter: [
            program,
            "feed",
            data,
            counter,
            f"{counter}.feedscope" * is_recorded,
            *settings,
        ]


def recording(bench: Bench) -> Iterator[Figure]:
    """Against a bare loop over the loader, which has no guard of the model's weights either."""
    unguarded = [*FASHION.overrides(), "guards.finite=false"]
    for title, data, overrides, limit in (
        ("photos, tiers off", bench.photos, PHOTOS.overrides() + NO_TIERS, 2),
        ("photos from RAM", bench.photos, CACHED_PHOTOS, 2),
        ("Fashion-MNIST", FASHION_FILE, FASHION.overrides(), 10),
        ("Fashion-MNIST with `mlp`", FASHION_FILE, [*unguarded, "workload.kind=mlp"], 2),
        ("the same, and its finite guard", FASHION_FILE, [*FASHION.overrides(), "workload.kind=mlp"], None),
        (
            "Fashion-MNIST with `cnn`",
            FASHION_FILE,
            [*unguarded, "workload.kind=cnn", "loader.batch_size=64"],
            2,
        ),
    ):
        bare, recorded = (bench.feeding(data, overrides, is_recorded) for is_recorded in (False, True))
        cost, error = added_cost(bare, recorded, bench.scratch, RACES, RACE_SECONDS)
        for session in bench.scratch.glob("race*.feedscope"):
            if bench.rows("SELECT events_lost FROM state", session) != [(0,)]:
                sys.exit(f"{title}: events were lost, which would flatter the figure")
        yield f"CPU time added by recording, % (±{100 * error:.1f}): {title}", 100 * cost, limit


def session_size(bench: Bench) -> Iterator[Figure]:
    for title, data, overrides in (
        ("photos from RAM", bench.photos, [*CACHED_PHOTOS, "run.epochs=100"]),
        ("photos from the disk cache", bench.photos, [*CACHED_PHOTOS, "run.epochs=100", "tiers.ram=0"]),
        ("Fashion-MNIST", FASHION_FILE, [*FASHION.overrides(), "run.epochs=20"]),
    ):
        epochs = bench.run(data, overrides)[0]["epochs"]
        from_tiers = sum(epoch["picks"] - epoch["served"]["source"] for epoch in epochs)
        size = bench.session.stat().st_size - bench.rows("SELECT sum(length(thumbnail)) FROM views")[0][0]
        yield f"Session bytes for each pick from a tier: {title}", size / from_tiers, 16


def memory(bench: Bench) -> Iterator[Figure]:
    idle = bench.run(bench.synthetic, ["source.samples=64", "run.epochs=1"])[1]
    for title, data, overrides, batch_bytes, budget in (
        ("photos, all in RAM", bench.photos, CACHED_PHOTOS, 64 * 3 * 224 * 224 * 4, 320 << 20),
        ("photos, half in RAM", bench.photos, CACHED_PHOTOS, 64 * 3 * 224 * 224 * 4, 150 << 20),
        ("Fashion-MNIST", FASHION_FILE, FASHION.overrides(), 256 * 28 * 28 * 4, 46 << 20),
    ):
        settings = [*overrides, f"tiers.ram={budget}", "tiers.disk=0", "run.epochs=50"]
        _, peak = bench.run(data, settings)
        depth, steps = bench.rows("SELECT prefetch, steps_per_epoch FROM run")[0]
        beyond = peak - idle - budget - depth * batch_bytes
        yield f"MB beyond an idle process, the budget and the prefetch buffers: {title}", beyond / MB, 100
        # "auto" may still be deepening the queue after 25 epochs of 30 ms.
        bench.run(data, [*settings, "loader.prefetch=4"])
        early, late = (
            bench.rows(f"SELECT max(process_bytes) FROM occupancy WHERE step < {epochs * steps}")[0][0]
            for epochs in (25, 50)
        )
        yield f"MB gained from 25 epochs to 50: {title}", (late - early) / MB, 10


def scale(bench: Bench) -> Iterator[Figure]:
    few, many, sample_bytes = 1_000_000, 10_000_000, 72
    for title, share in (("all in RAM", 1.01), ("half in RAM", 0.5), ("95% in RAM", 0.95), ("tiers off", 0)):
        losses, bookkeeping = [], []
        for _ in range(SCALE_ROUNDS):
            paces, extras = [], []
            for samples in (few, many):
                budget = int(share * samples * sample_bytes)
                overrides = [f"source.samples={samples}", f"tiers.ram={budget}", "tiers.disk=0"]
                summary, peak = bench.run(
                    bench.synthetic, [*overrides, "loader.batch_size=1024", "run.epochs=2"]
                )
                paces.append(summary["epochs"][1]["picks_per_s"])
                extras.append(peak - min(budget, samples * sample_bytes))
            losses.append(100 * (1 - paces[1] / paces[0]))
            bookkeeping.append((extras[1] - extras[0]) / (many - few))
        yield f"Throughput lost from 1 million samples to 10, %: {title}", statistics.median(losses), 20
        yield f"Bytes of bookkeeping for each sample: {title}", statistics.median(bookkeeping), 32


def main() -> int:
    parts = {part.__name__: part for part in (recording, session_size, memory, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    options = parser.parse_args()
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.program, options.photos, Path(scratch))
        print("| Case | Measured | Limit |\n|---|--:|--:|")
        for name in options.only:
            for title, value, limit in parts[name](bench):
                is_met = limit is None or value <= limit
                all_met &= is_met
                print(f"| {title} | {value:.1f} | {limit or ''}{'' if is_met else ' MISSED'} |", flush=True)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
