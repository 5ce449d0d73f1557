"""Times what Feedscope costs a Python script on the photos workload: watch(), and Loader against C++.

Run it on an otherwise idle machine. The exit status is 1 if a target is missed.
"""

import argparse
import ast
import json
import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tomllib
from bench import CACHED_PHOTOS, NO_TIERS, PROGRAM, Case, link_photos, output_of
from workloads import PHOTOS

PROCESSES = 4
EPOCHS_PER_PROCESS = 12
LOADER_ROUNDS = 7


def serve_epochs(photos: Path, session: str) -> None:
    """Runs an epoch of the DataLoader for each line of input, and prints its seconds."""
    import torch
    from peers import Augmented, decode
    from torchvision.transforms import v2

    dataset = Augmented(sorted(photos.glob("*/*")), decode, v2.RandomResizedCrop(224), PHOTOS)
    workers = len(os.sched_getaffinity(0))
    loader = torch.utils.data.DataLoader(
        dataset, PHOTOS.batch_size, shuffle=True, num_workers=workers, persistent_workers=True
    )
    if session:
        import feedscope

        feedscope.watch(loader, session)
    for _ in sys.stdin:
        start = time.perf_counter()
        for pictures, _ in loader:
            if session:
                feedscope.log(loss=pictures[0, 0, 0, 0])
        print(time.perf_counter() - start, flush=True)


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


def train_watched(photos: Path, session: str, read_ms: str, step_ms: str, *settings: str) -> None:
    """Three epochs of 384 photos, which are slow to fetch, for a model that sleeps."""
    import feedscope
    import torch
    from peers import Augmented, decode
    from torchvision.transforms import v2

    def fetch(file: Path) -> object:
        time.sleep(float(read_ms) / 1000)
        return decode(file)

    dataset = Augmented(sorted(photos.glob("*/*"))[:384], fetch, v2.RandomResizedCrop(224), PHOTOS)
    keywords = {key: ast.literal_eval(value) for key, _, value in (each.partition("=") for each in settings)}
    loader = feedscope.watch(torch.utils.data.DataLoader(dataset, 16, shuffle=True, **keywords), session)
    for _ in range(3):
        for _ in loader:
            time.sleep(float(step_ms) / 1000)


def child(*words: object) -> list[str]:
    return [sys.executable, __file__, "--child", *map(str, words)]


def epoch_seconds(process: "subprocess.Popen[str]") -> float:
    """The process is stopped between its turns, so that its recording cannot slow its rival."""
    assert process.stdin and process.stdout
    process.send_signal(signal.SIGCONT)
    print(file=process.stdin, flush=True)
    seconds = float(process.stdout.readline())
    process.send_signal(signal.SIGSTOP)
    return seconds


def watching(photos: Path, scratch: Path, program: Path) -> bool:
    ratios, plain_seconds = [], []
    for _ in range(PROCESSES):
        plain, watched = both = [
            subprocess.Popen(
                child("serve_epochs", photos, session),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            for session in ("", scratch / "watched.feedscope")
        ]
        for epoch in range(EPOCHS_PER_PROCESS + 1):
            seconds = {process: epoch_seconds(process) for process in both[:: 1 if epoch % 2 else -1]}
            if epoch > 0:
                ratios.append(seconds[watched] / seconds[plain])
                plain_seconds.append(seconds[plain])
        for process in both:
            process.send_signal(signal.SIGCONT)
            process.communicate()
        subprocess.run([program, "audit", scratch / "watched.feedscope"], check=True, capture_output=True)
    logs = [math.log(ratio) for ratio in ratios]
    cost, error = statistics.mean(logs), 2 * statistics.stdev(logs) / len(logs) ** 0.5
    pace = len(list(photos.glob("*/*"))) / statistics.median(plain_seconds)
    print(
        f"watch() cost {cost:+.1%} (±{error:.1%}) over {len(logs)} pairs of epochs, "
        f"at {pace:,.0f} samples/s.{'' if cost < 0.02 else ' MISSED'}"
    )
    return cost < 0.02


def loading(photos: Path, scratch: Path, program: Path) -> bool:
    met = True
    for case in (
        Case("Photos, tiers off", photos, PHOTOS.overrides() + NO_TIERS, 6, "source"),
        Case("Photos from RAM", photos, CACHED_PHOTOS, 42, "ram"),
    ):
        paces = []
        for _ in range(LOADER_ROUNDS):
            case.measure(program, scratch / "run.feedscope")
            command = child("time_loader", photos, scratch / "loader.feedscope", case.epochs, *case.overrides)
            paces.append(float(subprocess.run(command, check=True, capture_output=True).stdout))
        ratios = [ours / theirs for ours, theirs in zip(paces, case.rates, strict=True)]
        ratio = statistics.median(ratios)
        met &= ratio >= 0.9
        print(
            f"{case.title}: Loader ran at {ratio:.2f} ({min(ratios):.2f} to {max(ratios):.2f}) times "
            f"the pace of `feedscope run`, {statistics.median(paces):,.0f} samples/s."
            f"{'' if ratio >= 0.9 else ' MISSED'}"
        )
    return met


def advising(photos: Path, scratch: Path, program: Path) -> bool:
    """Follows each piece of advice on a watched DataLoader. Its error has no target."""

    def summary(*words: object) -> Any:
        output_of(child("train_watched", photos, scratch / "advised.feedscope", *words))
        return json.loads(output_of([program, "summary", scratch / "advised.feedscope", "--json"]))

    errors = []
    for read_ms, step_ms, workers in ((0, 0, 0), (0, 30, 0), (0, 5, 1), (5, 10, 0), (5, 40, 1), (10, 5, 2)):
        case = (read_ms, step_ms, f"num_workers={workers}")
        for advice in summary(*case)["verdict"]["advice"]:
            actual = statistics.mean(
                epoch["picks_per_s"] for epoch in summary(*case, advice["set"])["epochs"][1:]
            )
            errors.append(advice["picks_per_s"] / actual - 1)
            print(
                f"{case} -> {advice['set']}: {advice['speedup']:.2f} times predicted, {errors[-1]:+.1%} off"
            )
    median, worst = statistics.median(map(abs, errors)), max(map(abs, errors))
    print(f"{len(errors)} pieces of advice were {median:.1%} off at the median and {worst:.1%} at worst.")
    return True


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
