"""Measures how close the shares of planted lines come, and what replay costs deep into a run.

Run it on an otherwise idle machine. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import json
import os
import random
import sqlite3
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import feedscope
import torch
from bench import PROGRAM, output_of
from torch.utils.data import DataLoader

sys.path.insert(0, str(Path(__file__).parents[1] / "frameworks"))
from replayed import PIPELINES, Pictures  # type: ignore[import-not-found]

NOISE = os.urandom(200_000)
LONG_RUN = 100_001


class Planted:
    """Gives its own clock's time for each of its four lines."""

    def __len__(self) -> int:
        return 800

    def __getitem__(self, index: int) -> torch.Tensor:
        marks = [time.perf_counter()]
        time.sleep(0.002)
        marks.append(time.perf_counter())
        sum(abs(number) for number in range(60_000))
        marks.append(time.perf_counter())
        zlib.compress(NOISE)
        marks.append(time.perf_counter())
        _ = (index + 1000) ** 16_000
        marks.append(time.perf_counter())
        return torch.tensor(marks, dtype=torch.float64).diff()


def lines(photos: Path, session: Path) -> bool:
    worst, first = 0.0, Planted.__getitem__.__code__.co_firstlineno + 2
    for workers in (0, 2, 8):
        times = torch.cat(list(feedscope.watch(DataLoader(Planted(), 8, num_workers=workers), session))).sum(
            0
        )
        feedscope.finish()
        hotspots = json.loads(output_of([PROGRAM, "summary", session, "--json"]))["hotspots"]
        for line, truth in zip(range(first, first + 8, 2), (times / times.sum()).tolist(), strict=True):
            share = sum(each["share"] for each in hotspots if each["line"] == line)
            print(f"  {workers} workers, line {line}: {share:.1%}, and {truth:.1%} by its own clock")
            worst = max(worst, abs(share - truth))
    print(f"The shares are at most {100 * worst:.1f} points off.{' MISSED' * (worst > 0.05)}")
    return worst <= 0.05


def replays(
    pictures: Path, session: Path, pipeline: str, steps: int, batch_size: int = 1, **settings: Any
) -> tuple[float, float]:
    """The longest of a few replays in seconds, and the bytes for each step, over three epochs."""

    def loader() -> DataLoader[Any]:
        dataset = Pictures(pictures, pipeline, side=16)
        dataset.paths *= batch_size * -(-steps // 3)
        return DataLoader(dataset, batch_size, shuffle=True, **settings)

    chosen = {steps - 1, *random.sample(range(steps), 3)}
    watched = feedscope.watch(loader(), session)
    passes = (batch for _ in range(3) for batch in watched)
    batches = {step: batch[0].clone() for step, batch in enumerate(passes) if step in chosen}
    feedscope.finish()
    longest = 0.0
    for step, batch in batches.items():
        again, start = loader(), time.perf_counter()
        assert torch.equal(feedscope.replay(again, session, step)[0], batch)
        longest = max(longest, time.perf_counter() - start)
    with contextlib.closing(sqlite3.connect(session)) as database:
        query = "SELECT sum(pgsize) FROM dbstat WHERE name IN ('replays', 'generator_states')"
        return longest, database.execute(query).fetchone()[0] / steps


def replaying(photos: Path, session: Path) -> bool:
    """Of one small picture, so that a long run is soon over."""
    from PIL import Image

    pictures = session.parent / "pictures"
    (pictures / "all").mkdir(parents=True)
    Image.open(min(photos.glob("*/*"))).resize((24, 24)).save(pictures / "all/one.bmp")
    cases: list[tuple[str, int, dict[str, Any]]] = [(name, 3000, {"num_workers": 2}) for name in PIPELINES]
    cases += [
        ("albumentations", 1000, {"num_workers": 2, "batch_size": 32}),
        ("torchvision", LONG_RUN, {"num_workers": 0}),
        ("timm", LONG_RUN, {"num_workers": 2, "persistent_workers": True}),
    ]
    met = True
    for pipeline, steps, settings in cases:
        seconds, size = replays(pictures, session, pipeline, steps, **settings)
        is_met = seconds < 5 and size < 100
        print(
            f"{pipeline}, {steps:,} steps, {settings}: {seconds:.2f} s, {size:.0f} bytes a "
            f"step.{' MISSED' * (not is_met)}"
        )
        met &= is_met
    return met


def main() -> int:
    parts = {part.__name__: part for part in (lines, replaying)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        results = [parts[name](options.photos, Path(scratch) / "run.feedscope") for name in options.only]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
