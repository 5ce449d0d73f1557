"""Holds the gain that is predicted for from_dataloader() against runs with it.

replacing.py PROGRAM PHOTOS    # the feedscope command, and a folder of classes of JPEG files
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCRIPT = """
import sys, time, timm.data, torch
from torchvision import datasets, transforms as T
photos, recipe, workers, step = sys.argv[1:]
torch.set_num_threads(1)
plain = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(0.5, 0.25)])
deit = timm.data.create_transform(
    224, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", interpolation="bicubic", re_prob=0.25
)
folder = datasets.ImageFolder(photos, {"plain": plain, "DeiT": deit}[recipe])
folder.samples = (folder.samples * 640)[:640]
loader = torch.utils.data.DataLoader(folder, 32, shuffle=True, num_workers=int(workers))
model = torch.nn.Conv2d(3, 16, 8, 8) if step == "conv" else torch.nn.Linear(1, 1)
for epoch in range(3):
    for pictures, labels in loader:
        model(pictures if step == "conv" else pictures[:, 0, 0, :1]).sum().backward()
        time.sleep(0 if step == "conv" else float(step) / 1000)
"""
# The recipe, num_workers, and the step: a sleep in milliseconds as for a GPU, or a convolution on the CPU.
CASES = [("plain", 2, 20), ("plain", 0, 5), ("plain", 2, "conv"), ("DeiT", 2, 40), ("DeiT", 2, 5)]


def main(program: str, photos: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        script, session = Path(folder, "train.py"), Path(folder, "run.feedscope")
        script.write_text(SCRIPT)

        def run(case: tuple[object, ...], *options: str) -> tuple[Any, float]:
            words = [sys.executable, "-m", "feedscope", "-o", session, *options, script, photos, *case]
            subprocess.run([*map(str, words)], check=True, capture_output=True)
            summary = json.loads(subprocess.check_output([program, "summary", session, "--json"]))
            return summary, statistics.mean(epoch["picks_per_s"] for epoch in summary["epochs"][1:])

        for case in CASES:
            summary, before = run(case)
            [advice] = [each for each in summary["verdict"]["advice"] if each["set"] == "loader=feedscope"]
            _, after = run(case, "--set", advice["set"])
            predicted = advice["picks_per_s"]
            print(
                f"{case}: {before:.0f} samples/s, predicted {predicted:.0f}, measured {after:.0f} "
                f"({predicted / after - 1:+.0%})",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
