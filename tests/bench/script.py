"""Times what Feedscope costs a Python script on the photos workload: watch(), and Loader against C++.

Run it on an otherwise idle machine. The exit status is 1 if a target is missed.
"""

import argparse
import ast
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import tomllib
from bench import CACHED_PHOTOS, NO_TIERS, PROGRAM, Case, link_photos, output_of
from cpu_race import STEADY_MALLOC
from workloads import PHOTOS

LOADER_ROUNDS = 7
# A DataLoader's habits: reading in ms a sample, a step in ms, what else is so, and its arguments.
ADVISED = (
    (0, 0, "", "num_workers=0"),
    (0, 30, "", "num_workers=0"),
    (0, 5, "", "num_workers=1"),
    (5, 10, "", "num_workers=0"),
    (5, 40, "", "num_workers=1"),
    (10, 5, "", "num_workers=2"),
    (10, 60, "", "num_workers=2 persistent_workers=True"),
    (3, 20, "", "num_workers=1 persistent_workers=True"),
    (2, 20, "uneven", "num_workers=0"),
    (4, 20, "uneven", "num_workers=2"),
    (4, 20, "straggler", "num_workers=1"),
    (5, 20, "computes", "num_workers=0"),
    (0, 10, "computes", "num_workers=0"),
    (0, 5, "crowded", "num_workers=1"),
    (6, 20, "crowded", "num_workers=1"),
    (0, 30, "slow_start", "num_workers=2"),
    (0, 30, "", "num_workers=1 multiprocessing_context='forkserver'"),
)


def time_loader(photos: Path, session: str, epochs: str, *overrides: str) -> None:
    """Prints the pace of the same epochs that bench.py counts."""
    import feedscope

    settings = {
        key: tomllib.loads(f"value = {value}")["value"]
        for key, _, value in (each.partition("=") for each in overrides)
    }
    loader = feedscope.Loader(photos, session, device="cpu", drop_last=False, **settings)
    marks, picks = [], 0
    for epoch in range(int(epochs) - 1):
        picks = sum(len(batch["image"]) for batch in loader.epoch(epoch))
        marks.append(time.perf_counter())
    print(picks * (len(marks) - 1) / (marks[-1] - marks[0]))


def fetch(read_ms: float, habit: str, file: Path) -> object:
    from peers import decode

    number = zlib.crc32(file.name.encode())
    factor = {"uneven": 10 if number % 10 == 0 else 0.3, "straggler": 100 if number % 192 == 0 else 1}.get(
        habit, 1
    )
    time.sleep(factor * read_ms / 1000)
    return decode(file)


def start_slowly(_: int) -> None:
    time.sleep(0.5)


def train_watched(photos: Path, session: str, read_ms: str, step_ms: str, habit: str, *settings: str) -> None:
    """Three epochs of 384 photos, which may be slow to fetch, for a model that sleeps or computes."""
    import feedscope
    import torch
    from peers import Augmented
    from torchvision.transforms import v2

    load = functools.partial(fetch, float(read_ms), habit)
    dataset = Augmented(sorted(photos.glob("*/*"))[:384], load, v2.RandomResizedCrop(224), PHOTOS)
    keywords = {key: ast.literal_eval(value) for key, _, value in (each.partition("=") for each in settings)}
    keywords["worker_init_fn"] = start_slowly if habit == "slow_start" else None
    loader = feedscope.watch(torch.utils.data.DataLoader(dataset, 16, shuffle=True, **keywords), session)
    for _ in range(3):
        for _ in loader:
            until = time.thread_time() + float(step_ms) / 1000
            while habit == "computes" and time.thread_time() < until:
                sum(range(1000))
            time.sleep(0 if habit == "computes" else float(step_ms) / 1000)


def child(*words: object) -> list[str]:
    return [sys.executable, __file__, "--child", *map(str, words)]


def watching(photos: Path, scratch: Path, program: Path) -> bool:
    command = [sys.executable, *map(str, (Path(__file__).with_name("watch_cost.py"), photos, scratch))]
    return subprocess.run(command, env=os.environ | STEADY_MALLOC).returncode == 0


def loading(photos: Path, scratch: Path, program: Path) -> bool:
    met = True
    for case, target in (
        (Case("Photos, tiers off", photos, PHOTOS.overrides() + NO_TIERS, 6, "source"), 0.9),
        (Case("Photos from RAM", photos, CACHED_PHOTOS, 42, "ram"), 0.97),
    ):
        paces = []
        for _ in range(LOADER_ROUNDS):
            case.measure(program, scratch / "run.feedscope")
            command = child("time_loader", photos, scratch / "loader.feedscope", case.epochs, *case.overrides)
            paces.append(float(subprocess.run(command, check=True, capture_output=True).stdout))
        ratios = [ours / theirs for ours, theirs in zip(paces, case.rates, strict=True)]
        ratio = statistics.median(ratios)
        met &= ratio >= target
        print(
            f"{case.title}: Loader ran at {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) times "
            f"the pace of `feedscope run`, {statistics.median(paces):,.0f} samples/s."
            f"{'' if ratio >= target else ' MISSED'}"
        )
    return met


def advising(photos: Path, scratch: Path, program: Path) -> bool:
    """Follows each piece of advice on a watched DataLoader."""

    def summary(*words: object) -> Any:
        output_of(child("train_watched", photos, scratch / "advised.feedscope", *words))
        return json.loads(output_of([program, "summary", scratch / "advised.feedscope", "--json"]))

    errors = []
    for read_ms, step_ms, habit, settings in ADVISED:
        case = (read_ms, step_ms, habit, *settings.split())
        other_program = subprocess.Popen(
            [sys.executable, "-c", "while True: pass" if habit == "crowded" else ""]
        )
        try:
            advised = summary(*case)
            for advice in advised["verdict"]["advice"]:
                followed = statistics.mean(
                    epoch["picks_per_s"] for epoch in summary(*case, advice["set"])["epochs"][1:]
                )
                gain = followed / advised["epochs"][-1]["picks_per_s"]
                errors.append(advice["speedup"] / gain - 1)
                print(
                    f"{case} -> {advice['set']}: {advice['speedup']:.2f} times predicted, {gain:.2f} "
                    "measured",
                    flush=True,
                )
        finally:
            other_program.kill()
    median, worst = statistics.median(map(abs, errors)), max(map(abs, errors))
    is_met = len(errors) >= 15 and median <= 0.1 and worst <= 0.25
    print(
        f"{len(errors)} pieces of advice were {median:.1%} off at the median and {worst:.1%} at "
        f"worst.{'' if is_met else ' MISSED'}"
    )
    return is_met


def main() -> int:
    if sys.argv[1:2] == ["--child"]:
        globals()[sys.argv[2]](Path(sys.argv[3]), *sys.argv[4:])
        return 0
    parts = {part.__name__: part for part in (watching, loading, advising)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        photos = link_photos(options.photos, Path(scratch) / "photos")
        results = [parts[name](photos, Path(scratch), options.program) for name in options.only]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
