"""Trains a small model on Fashion-MNIST through a DataLoader, and through from_dataloader() of it.

    accuracy.py FOLDER    # with Fashion-MNIST's four .gz files

It fails if the mean accuracies differ by more than the seeds' standard deviation.
"""

import argparse
import gzip
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import feedscope
import torch
from torch import nn
from torch.utils.data import DataLoader, Subset
from torchvision import datasets
from torchvision import transforms as T

NORMALIZE = [T.ToTensor(), T.Normalize((0.286,), (0.353,))]
# torchvision's reference recipe, with a crop that suits small pictures.
RECIPE = [
    T.RandomResizedCrop(28, scale=(0.6, 1)),
    T.RandomHorizontalFlip(),
    T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR),
    *NORMALIZE,
    T.RandomErasing(0.1),
]


def unpack(folder: Path, root: Path) -> None:
    raw = root / "FashionMNIST/raw"
    raw.mkdir(parents=True)
    for file in folder.glob("*-ubyte.gz"):
        (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))


def small_cnn() -> nn.Module:
    def halving(inputs: int, outputs: int) -> tuple[nn.Module, ...]:
        return nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()

    head = nn.Flatten(), nn.Linear(32 * 7 * 7, 64), nn.ReLU(), nn.Linear(64, 10)
    return nn.Sequential(*halving(1, 16), *halving(16, 32), *head)


def train(loader: Any, epochs: int) -> tuple[nn.Module, float]:
    """With the mean loss of the last epoch, which tells how hard the augmentation is."""
    model = small_cnn()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, epochs * len(loader))
    for _ in range(epochs):
        losses = []
        for pictures, labels in loader:
            loss = nn.functional.cross_entropy(model(pictures), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
    return model.eval(), statistics.mean(losses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--samples", type=int, default=30_000)
    parser.add_argument("--epochs", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as root:
        unpack(arguments.folder, Path(root))
        training = Subset(datasets.FashionMNIST(root, True, T.Compose(RECIPE)), range(arguments.samples))
        tests = list(DataLoader(datasets.FashionMNIST(root, False, T.Compose(NORMALIZE)), 500))

    accuracies = {}
    for name in ("DataLoader", "from_dataloader"):
        scores, losses, start = [], [], time.process_time()
        for seed in range(arguments.seeds):
            torch.manual_seed(seed)
            loader = DataLoader(training, 128, shuffle=True, drop_last=True)
            if name == "from_dataloader":
                loader = feedscope.Loader.from_dataloader(loader, session=False)
                assert loader.built_in and not loader.in_python
            model, loss = train(loader, arguments.epochs)
            with torch.no_grad():
                hits = torch.cat([model(pictures).argmax(1) == labels for pictures, labels in tests])
            scores.append(100 * hits.double().mean().item())
            losses.append(loss)
        accuracies[name] = scores
        print(
            f"{name}: accuracy {statistics.mean(scores):.2f}% ± {statistics.stdev(scores):.2f} "
            f"({', '.join(f'{score:.2f}' for score in scores)}), "
            f"training loss {statistics.mean(losses):.3f} ± {statistics.stdev(losses):.3f}, "
            f"{time.process_time() - start:.0f} core-seconds",
            flush=True,
        )
    theirs, ours = map(statistics.mean, accuracies.values())
    return int(abs(theirs - ours) > max(map(statistics.stdev, accuracies.values())))


if __name__ == "__main__":
    sys.exit(main())
