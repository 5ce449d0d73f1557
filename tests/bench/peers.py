"""Times one PyTorch loader on one workload, and prints its samples a second.

Each measurement has a process of its own, so that no peer inherits another's threads or heap.
"""

import argparse
import gzip
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2
from workloads import FASHION, PHOTOS, WARM_EPOCHS, Workload

# Runs one epoch, and returns the number of samples in it.
Epoch = Callable[[], int]

# The DataLoader's rate does not depend on the dataset's length, and all of it would take minutes.
DATALOADER_FASHION_SAMPLES = 20_000


def load_fashion(file: Path) -> Any:
    pixels = bytearray(gzip.decompress(file.read_bytes()))
    return torch.frombuffer(pixels, dtype=torch.uint8, offset=16).view(-1, 28, 28)


class Augmented:
    def __init__(self, items: Any, load: Callable[[Any], Any], crop: Any, workload: Workload) -> None:
        self.items, self.load = items, load
        to_float = v2.ToDtype(torch.float32, scale=True)
        self.steps = v2.Compose(
            [crop, v2.RandomHorizontalFlip(), to_float, v2.Normalize(workload.mean, workload.std)]
        )

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.steps(self.load(self.items[index])), 0


def through_dataloader(dataset: Augmented, workload: Workload, workers: int) -> Epoch:
    loader = torch.utils.data.DataLoader(
        dataset,
        batch_size=workload.batch_size,
        shuffle=True,
        num_workers=workers,
        persistent_workers=workers > 0,
    )
    return lambda: sum(len(pictures) for pictures, _ in loader)


def decode(file: Path) -> Any:
    return decode_image(str(file), ImageReadMode.RGB)


def fashion_dataloader(data: Path, workers: int) -> Epoch:
    pictures = load_fashion(data)[:DATALOADER_FASHION_SAMPLES].unsqueeze(1)
    dataset = Augmented(pictures, lambda picture: picture, v2.RandomCrop(28, padding=4), FASHION)
    return through_dataloader(dataset, FASHION, workers)


def fashion_batched(data: Path, threads: int) -> Epoch:
    """No DataLoader: every crop is a strided view of the padded set, and each step acts on a whole batch."""
    torch.set_num_threads(threads)
    crops = torch.nn.functional.pad(load_fashion(data), [4, 4, 4, 4]).unfold(1, 28, 1).unfold(2, 28, 1)
    gain, bias = 1 / (255 * FASHION.std[0]), FASHION.mean[0] / FASHION.std[0]

    def epoch() -> int:
        for samples in torch.randperm(len(crops)).split(FASHION.batch_size):
            top, left = torch.randint(crops.shape[1], (2, len(samples)))
            batch = crops[samples, top, left]
            flipped = torch.rand(len(samples)) < 0.5
            batch[flipped] = batch[flipped].flip(2)
            batch.float().mul_(gain).sub_(bias)
        return len(crops)

    return epoch


def photos_dataloader(data: Path, workers: int) -> Epoch:
    dataset = Augmented(sorted(data.glob("*/*")), decode, v2.RandomResizedCrop(224), PHOTOS)
    return through_dataloader(dataset, PHOTOS, workers)


def photos_cached_dataloader(data: Path, workers: int) -> Epoch:
    pictures = [v2.Resize(256)(decode(file)) for file in sorted(data.glob("*/*"))]
    dataset = Augmented(pictures, lambda picture: picture, v2.RandomResizedCrop(224), PHOTOS)
    return through_dataloader(dataset, PHOTOS, workers)


PEERS = {
    peer.__name__: peer
    for peer in (fashion_dataloader, fashion_batched, photos_dataloader, photos_cached_dataloader)
}


def warm_rate(epoch: Epoch) -> float:
    epoch()
    rates = []
    for _ in range(WARM_EPOCHS):
        start = time.perf_counter()
        samples = epoch()
        rates.append(samples / (time.perf_counter() - start))
    return statistics.median(rates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("data", type=Path)
    parser.add_argument("parallelism", type=int, help="workers, or threads where there is no DataLoader")
    options = parser.parse_args()
    # More workers than cores is tried on purpose.
    warnings.filterwarnings("ignore", "This DataLoader will create")
    print(warm_rate(PEERS[options.peer](options.data, options.parallelism)))
