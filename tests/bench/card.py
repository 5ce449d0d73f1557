"""Times the loader on a card, alone and beside a model, and on the CPU with more and more workers.

Prints one JSON object. The exit status is 1 if a target is missed. On a simulated card everything is made
small, and no target counts.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import CORES, FEWEST_PHOTOS, HERE, PROGRAM, link_photos, output_of, run
from workloads import GPU_PHOTOS, PHOTOS

SAMPLES_PER_S_ON_AN_H100 = 1_000_000
LARGEST_WAIT_SHARE = 0.01

Figures = dict[str, Any]


def pace_of(summary: Any, tier: str) -> float:
    """The first epoch fills the tier, and the last has no next one to prefetch for."""
    timed = summary["epochs"][1:-1]
    if summary["events_lost"] or any(epoch["served"][tier] != epoch["picks"] for epoch in timed):
        sys.exit(f"events were lost, or not every sample came from {tier}")
    return float(sum(epoch["picks"] for epoch in timed) / sum(epoch["seconds"] for epoch in timed))


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options, self.is_small = options, options.small
        self.photos = link_photos(options.photos, scratch / "photos", 1 if self.is_small else FEWEST_PHOTOS)
        self.session = options.session or scratch / "run.feedscope"

    def _run(self, overrides: list[str]) -> Any:
        shrunk = ["loader.augment=1", "loader.batch_size=8", "run.epochs=3"] if self.is_small else []
        return run(self.options.program, self.photos, self.session, overrides + shrunk)

    def _on_card(self, *overrides: str) -> Any:
        usual = [*GPU_PHOTOS.overrides(), "source.short_side=256", "loader.device=cuda", "loader.augment=16"]
        return self._run([*usual, *overrides])

    def pool(self) -> Figures:
        rate = pace_of(self._on_card("run.epochs=100"), "vram")
        return {
            "samples_per_s": rate,
            "target": SAMPLES_PER_S_ON_AN_H100,
            "met": rate >= SAMPLES_PER_S_ON_AN_H100,
        }

    def uploads(self) -> Figures:
        summary = self._on_card("tiers.vram=0", "run.epochs=12")
        return {"samples_per_s": pace_of(summary, "ram"), "pinned": summary["pinned"]}

    def resnet18(self) -> Figures:
        summary = self._on_card("loader.batch_size=256", "workload.kind=resnet18", "run.epochs=3")
        share = summary["epochs"][1]["wait_share"]
        return {
            "samples_per_s": pace_of(summary, "vram"),
            "losses": [epoch["loss"] for epoch in summary["epochs"]],
            "wait_share": share,
            "target": LARGEST_WAIT_SHARE,
            "met": share < LARGEST_WAIT_SHARE,
        }

    def dataloader(self) -> Figures:
        """From a decoded cache, through pinned memory."""
        if importlib.util.find_spec("torchvision") is None or self.is_small:
            return {"not_measured": "it needs torchvision and a real card"}
        workers = min(max(CORES // 2, 1), 8)
        command = [sys.executable, HERE / "time_peer.py", "photos_pinned_dataloader", self.photos, workers]
        return {"workers": workers, "samples_per_s": float(output_of(command).split()[-1])}

    def workers(self) -> Figures:
        cases = {
            "source": ["tiers.ram=0", "tiers.disk=0", "run.epochs=4"],
            "ram": ["source.short_side=256", "loader.augment=4", "run.epochs=6"],
        }

        def rate(tier: str, count: int) -> float:
            return pace_of(self._run([*PHOTOS.overrides(), *cases[tier], f"loader.workers={count}"]), tier)

        rates = {tier: {count: rate(tier, count) for count in (1, 2, 4, 8, 16)} for tier in cases}
        return {"cores": CORES, "samples_per_s_by_workers": rates}


def main() -> int:
    parts = ["pool", "uploads", "resnet18", "dataloader", "workers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--session", type=Path, help="keeps the session of the last run here")
    parser.add_argument("--small", action="store_true", help="for a simulated card")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        figures = {part: getattr(bench, part)() for part in options.only}
    print(json.dumps(figures, indent=2))
    return 0 if options.small or all(each.get("met", True) for each in figures.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
