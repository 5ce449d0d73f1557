"""Times Feedscope, its peers and the machine's limits in the same run, and prints the ratios.

Loader only, with recording on. Run it on an otherwise idle machine.
The exit status is 1 if a ratio is below its target.
"""

import argparse
import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workloads import AFFINE, FASHION, JITTER, PHOTOS, RECIPE, evicted

HERE = Path(__file__).resolve().parent
PROGRAM = HERE.parent.parent / "build/bin/feedscope"
FASHION_FILE = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
FEWEST_PHOTOS = 1080
COLD_PHOTOS = 5000
CORES = len(os.sched_getaffinity(0))
NO_TIERS = ["tiers.ram=0", "tiers.disk=0"]
CACHED_PHOTOS = [*PHOTOS.overrides(), "source.short_side=256"]
AHEAD = 1.0


def output_of(command: list[Any], **options: Any) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))}\n{result.stderr}")
    return str(result.stdout)


def run(program: Path, data: Path, session: Path, overrides: list[str]) -> Any:
    settings = [f"--set={each}" for each in ("loader.device=cpu", "loader.drop_last=false", *overrides)]
    return json.loads(output_of([program, "run", data, "--json", "--force", "-o", session, *settings]))


@dataclass
class Rival:
    """A peer, or a limit. Its rate is None for every parallelism if it is not installed."""

    title: str
    rate: Callable[[int], float] | None
    parallelisms: list[int]
    target: float | None = None
    rates: list[float] = field(default_factory=list)

    def measure(self) -> None:
        if self.rate is None:
            return
        # The trials that choose the parallelism do not count, since the best of them is partly luck.
        if len(self.parallelisms) > 1:
            self.parallelisms = [max(self.parallelisms, key=self.rate)]
        self.rates.append(self.rate(self.parallelisms[0]))


@dataclass
class Case:
    title: str
    data: Path
    overrides: list[str]
    epochs: int  # with 1, that one is timed, from outside the page cache
    served_by: str
    rivals: list[Rival] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)

    def measure(self, program: Path, session: Path) -> None:
        with evicted(self.data) if self.epochs == 1 else contextlib.nullcontext():
            summary = run(program, self.data, session, [*self.overrides, f"run.epochs={self.epochs}"])
        # The first epoch fills the cache, and the last has no next one to prefetch for.
        timed = summary["epochs"][1:-1] or summary["epochs"]
        if summary["events_lost"] or any(
            epoch["served"][self.served_by] != epoch["picks"] for epoch in timed
        ):
            sys.exit(f"{self.title}: events were lost, or not every pick came from {self.served_by}")
        self.rates.append(sum(epoch["picks"] for epoch in timed) / sum(epoch["seconds"] for epoch in timed))


def link_photos(photos: Path, into: Path, count: int = FEWEST_PHOTOS, copies: bool = False) -> Path:
    """A folder of classes with at least `count` files, taking each picture as often as that needs."""
    files = sorted(file for file in photos.resolve().rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        sys.exit(f"{photos} holds no JPEG files")
    for number, file in enumerate(files * -(-count // len(files))):
        link = into / file.parent.name / f"{number}.jpg"
        link.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, link) if copies else link.symlink_to(file)
    return into


class Contest:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.photos = link_photos(options.photos, scratch / "photos")
        self.workers = sorted({CORES // 2 if CORES > 2 else 0, CORES, CORES + 1})
        self.threads = [CORES, 2 * CORES]

    def peer(self, name: str, data: Path, *flags: str, python: Path | None = None) -> Callable[[int], float]:
        python = python or Path(sys.executable)
        # A conda environment has a newer C++ library than the one that torch would load.
        folders = [str(python.parent.parent / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
        libraries = {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}
        where = {"cwd": self.scratch, "env": os.environ | libraries}
        command = [python, HERE / "time_peer.py", name, data]
        return lambda count: float(output_of([*command, count, *flags], **where).split()[-1])

    def dedicated(self, title: str, name: str, data: Path, *flags: str) -> Rival:
        python = self.options.peers_python.absolute()
        module = {"DALI": "nvidia.dali", "SPDL": "spdl.io", "FFCV": "ffcv"}[title[:4]]
        finding = [python, "-c", f"import importlib.util as u; assert u.find_spec({module!r})"]
        is_installed = subprocess.run(finding, capture_output=True).returncode == 0
        rate = self.peer(name, data, *flags, python=python) if is_installed else None
        # FFCV takes no more threads than there are cores.
        counts = [CORES] if module == "ffcv" else self.threads
        return Rival(title, rate, sorted({1, *counts}) if "fashion" in name else counts, AHEAD)

    def limit(self, title: str, *words: object) -> Rival:
        program = self.options.program.parent.parent / "tests/loader_bench"
        return Rival(title, lambda threads: float(output_of([program, *words, threads])), [CORES])

    def fashion(self) -> list[Case]:
        rivals = [
            Rival("hand-batched tensors", self.peer("fashion_batched", FASHION_FILE), sorted({1, CORES}), 3),
            Rival("DataLoader", self.peer("fashion_dataloader", FASHION_FILE), self.workers, AHEAD),
            *(
                self.dedicated(name, f"fashion_{name.lower()}", FASHION_FILE)
                for name in ("DALI", "SPDL", "FFCV")
            ),
            self.limit("Limit: writing the output alone", "write", 28 * 28 * 4, FASHION.batch_size),
        ]
        return [Case("Fashion-MNIST", FASHION_FILE, FASHION.overrides(), 62, "ram", rivals)]

    def from_files(self, data: Path, target: float, *flags: str) -> list[Rival]:
        return [
            Rival("DataLoader", self.peer("photos_dataloader", data, *flags), self.workers[1:], target),
            *(self.dedicated(name, f"photos_{name.lower()}", data, *flags) for name in ("DALI", "SPDL")),
        ]

    def files(self) -> list[Case]:
        rivals = [
            *self.from_files(self.photos, 1.7),
            self.limit("Limit: decoding alone", "decode", self.photos),
        ]
        return [Case("Photos, tiers off", self.photos, PHOTOS.overrides() + NO_TIERS, 6, "source", rivals)]

    def cold(self) -> list[Case]:
        data = link_photos(self.options.photos, self.scratch / "cold", COLD_PHOTOS, copies=True)
        rivals = self.from_files(data, AHEAD, "--cold")
        return [Case("Photos, evicted", data, PHOTOS.overrides() + NO_TIERS, 1, "source", rivals)]

    def cached(self) -> list[Case]:
        rivals = [
            Rival(
                "DataLoader, decoded cache",
                self.peer("photos_cached_dataloader", self.photos),
                self.workers,
                5,
            ),
            self.dedicated("FFCV, raw pixels", "photos_cached_ffcv", self.photos),
            self.limit("Limit: writing the output alone", "write", 3 * 224 * 224 * 4, PHOTOS.batch_size),
        ]

        disk = self.beside_ram(
            "Photos from the disk cache", 0.6, "tiers.ram=0", "tiers.disk=1GiB", served_by="disk"
        )
        return [Case("Photos from RAM", self.photos, CACHED_PHOTOS, 42, "ram", rivals), disk]

    def beside_ram(self, title: str, target: float, *overrides: str, served_by: str = "ram") -> Case:
        plain = Case(title, self.photos, CACHED_PHOTOS, 42, "ram")

        def rate(_: int) -> float:
            plain.measure(self.options.program, self.scratch / "run.feedscope")
            return plain.rates[-1]

        return Case(
            title,
            self.photos,
            [*CACHED_PHOTOS, *overrides],
            42,
            served_by,
            [Rival("Crop and flip from RAM", rate, [CORES], target)],
        )

    def recipes(self) -> list[Case]:
        rivals = [
            Rival("DataLoader", self.peer("recipe_dataloader", self.photos), self.workers[1:], 3.3),
            self.dedicated("DALI", "recipe_dali", self.photos),
        ]
        return [
            Case("The recipe, tiers off", self.photos, RECIPE.overrides() + NO_TIERS, 6, "source", rivals),
            self.beside_ram("The recipe from RAM", 0.33, *RECIPE.overrides()),
            self.beside_ram("With color_jitter", 0.3, *JITTER.overrides()),
            self.beside_ram("With a bilinear random_affine", 0.3, *AFFINE.overrides()),
            self.beside_ram(
                "As bfloat16, channels last", 1, "loader.output_dtype=bfloat16", "loader.channels_last=true"
            ),
        ]


def print_ratios(cases: list[Case]) -> bool:
    print(
        "| Workload | Feedscope, samples/s (range) | Against (workers or threads) "
        "| Samples/s | Ratio | Target |"
    )
    print("|---|--:|---|--:|--:|--:|")
    all_met = True
    for case in cases:
        ours = statistics.median(case.rates)
        first_cells = f"{case.title} | {ours:,.0f} ({min(case.rates):,.0f} to {max(case.rates):,.0f})"
        for rival in case.rivals:
            if rival.rates:
                theirs = statistics.median(rival.rates)
                met = rival.target is None or ours / theirs >= rival.target
                all_met &= met
                target = f"{rival.target or 0:g}{'' if met else ' MISSED'}" if rival.target else ""
                title = f"{rival.title} ({rival.parallelisms[0]})"
                cells = f"{title} | {theirs:,.0f} | {ours / theirs:.2f} | {target}"
            else:
                cells = f"{rival.title} | not installed | |"
            print(f"| {first_cells} | {cells} |")
            first_cells = "|"
    return all_met


def main() -> int:
    parts = ["fashion", "files", "cold", "cached", "recipes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median over this many")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--peers-python", type=Path, default=sys.executable, help="has DALI, SPDL and FFCV")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        chosen = [part for part in parts if part in options.only]
        contest = Contest(options, scratch)
        cases = [case for part in chosen for case in getattr(contest, part)()]
        # Interleaved, so that a machine that drifts slows every contestant alike.
        for round_number in range(options.rounds):
            for case in cases:
                print(f"round {round_number + 1} of {options.rounds}: {case.title}", file=sys.stderr)
                case.measure(options.program, scratch / "run.feedscope")
                for rival in case.rivals:
                    rival.measure()
        all_met = print_ratios(cases)
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
