"""Times Feedscope and PyTorch's loaders in the same run, and prints the ratios.

Loader only, on the CPU, with recording on. Run it on an otherwise idle machine.
The exit status is 1 if a ratio is below its target.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from workloads import FASHION, PHOTOS

HERE = Path(__file__).resolve().parent
FASHION_FILE = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
FEWEST_PHOTOS = 1080


@dataclass
class Peer:
    name: str
    title: str
    parallelisms: list[int]
    target: float | None = None
    rates: dict[int, list[float]] = field(default_factory=dict)

    def measure(self, data: Path) -> None:
        for parallelism in self.parallelisms:
            command = [sys.executable, str(HERE / "peers.py"), self.name, str(data), str(parallelism)]
            self.rates.setdefault(parallelism, []).append(float(subprocess.check_output(command)))

    def best(self) -> tuple[float, int]:
        return max((statistics.median(rates), parallelism) for parallelism, rates in self.rates.items())


@dataclass
class Case:
    title: str
    data: Path
    overrides: list[str]
    epochs: int
    served_by: str
    peers: list[Peer]
    rates: list[float] = field(default_factory=list)

    def measure(self, program: Path, session: Path) -> None:
        overrides = [
            *self.overrides,
            "loader.device=cpu",
            "loader.drop_last=false",
            f"run.epochs={self.epochs}",
        ]
        command = [str(program), "run", str(self.data), "--json", "--force", "-o", str(session)]
        result = subprocess.run(
            command + [f"--set={each}" for each in overrides], capture_output=True, text=True
        )
        if result.returncode != 0:
            sys.exit(result.stderr)
        summary = json.loads(result.stdout)
        # The first epoch fills the cache, and the last has no next one to prefetch for.
        warm = summary["epochs"][1:-1]
        if summary["events_lost"] or any(epoch["served"][self.served_by] != epoch["picks"] for epoch in warm):
            sys.exit(f"{self.title}: events were lost, or not every pick came from {self.served_by}")
        self.rates.append(sum(epoch["picks"] for epoch in warm) / sum(epoch["seconds"] for epoch in warm))


def link_photos(photos: Path, into: Path) -> Path:
    """A folder of classes with at least FEWEST_PHOTOS files, linking each picture as often as that takes."""
    files = sorted(file for file in photos.resolve().rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{photos} holds no JPEG files")
    for number, file in enumerate(files * -(-FEWEST_PHOTOS // len(files))):
        link = into / file.parent.name / f"{number}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    return into


def make_cases(photos: Path) -> list[Case]:
    cores = len(os.sched_getaffinity(0))
    workers = sorted({0, cores // 2 if cores > 2 else 0, cores, cores + 1})
    return [
        Case("Fashion-MNIST", FASHION_FILE, FASHION.overrides(), 42, "ram", [
            Peer("fashion_batched", "hand-batched tensors", sorted({1, cores}), 2),
            Peer("fashion_dataloader", "DataLoader", workers),
        ]),
        Case("Photos, tiers off", photos, [*PHOTOS.overrides(), "tiers.ram=0", "tiers.disk=0"], 6, "source", [
            Peer("photos_dataloader", "DataLoader", workers, 1.2),
        ]),
        Case("Photos from RAM", photos, [*PHOTOS.overrides(), "source.short_side=256"], 22, "ram", [
            Peer("photos_cached_dataloader", "DataLoader, decoded cache", workers, 3),
        ]),
    ]  # fmt: skip


def print_ratios(cases: list[Case]) -> bool:
    print("| Workload | Feedscope, picks/s (range) | Peer (workers or threads) | Picks/s | Ratio | Target |")
    print("|---|--:|---|--:|--:|--:|")
    all_met = True
    for case in cases:
        ours = statistics.median(case.rates)
        spread = f"{min(case.rates):,.0f} to {max(case.rates):,.0f}"
        for peer in case.peers:
            theirs, parallelism = peer.best()
            met = peer.target is None or ours / theirs >= peer.target
            all_met &= met
            target = f"{peer.target or ''}{'' if met else ' MISSED'}"
            print(
                f"| {case.title} | {ours:,.0f} ({spread}) | {peer.title} ({parallelism}) "
                f"| {theirs:,.0f} | {ours / theirs:.2f} | {target} |"
            )
    return all_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median over this many")
    parser.add_argument("--program", type=Path, default=HERE.parent.parent / "build/bin/feedscope")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        cases = make_cases(link_photos(options.photos, Path(scratch) / "photos"))
        # Interleaved, so that a machine that drifts slows every contestant alike.
        for round_number in range(options.rounds):
            for case in cases:
                print(f"round {round_number + 1} of {options.rounds}: {case.title}", file=sys.stderr)
                case.measure(options.program, Path(scratch) / "run.feedscope")
                for peer in case.peers:
                    peer.measure(case.data)
    return 0 if print_ratios(cases) else 1


if __name__ == "__main__":
    sys.exit(main())
