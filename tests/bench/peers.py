"""PyTorch's own loaders on the workloads."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torchvision.datasets import ImageFolder
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms import v2
from workloads import FASHION, GPU_PHOTOS, PHOTOS, Epoch, Workload, fashion_pixels

# The DataLoader's rate does not depend on the dataset's length, and all of it would take minutes.
DATALOADER_FASHION_SAMPLES = 20_000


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


def through_dataloader(dataset: Any, workload: Workload, workers: int) -> Epoch:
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
    pictures = torch.from_numpy(fashion_pixels(data))[:DATALOADER_FASHION_SAMPLES].unsqueeze(1)
    dataset = Augmented(pictures, lambda picture: picture, v2.RandomCrop(28, padding=4), FASHION)
    return through_dataloader(dataset, FASHION, workers)


class FashionByHand:
    """No DataLoader: every crop is a strided view of the padded set, and each step acts on a whole batch."""

    def __init__(self, data: Path) -> None:
        padded = torch.nn.functional.pad(torch.from_numpy(fashion_pixels(data)), [4, 4, 4, 4])
        self.crops = padded.unfold(1, 28, 1).unfold(2, 28, 1)

    def batches(self) -> Any:
        return torch.randperm(len(self.crops)).split(FASHION.batch_size)

    def make(self, samples: Any) -> Any:
        top, left = torch.randint(self.crops.shape[1], (2, len(samples)))
        batch = self.crops[samples, top, left]
        flipped = torch.rand(len(samples)) < 0.5
        batch[flipped] = batch[flipped].flip(2)
        return batch.float().mul_(1 / (255 * FASHION.std[0])).sub_(FASHION.mean[0] / FASHION.std[0])


def fashion_batched(data: Path, threads: int) -> Epoch:
    torch.set_num_threads(threads)
    by_hand = FashionByHand(data)
    return lambda: sum(len(by_hand.make(samples)) for samples in by_hand.batches())


def photos_dataloader(data: Path, workers: int) -> Epoch:
    dataset = Augmented(sorted(data.glob("*/*")), decode, v2.RandomResizedCrop(224), PHOTOS)
    return through_dataloader(dataset, PHOTOS, workers)


def recipe_dataloader(data: Path, workers: int) -> Epoch:
    """As torchvision's reference trains."""
    transforms = [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.TrivialAugmentWide(interpolation=v2.InterpolationMode.BILINEAR),
        v2.PILToTensor(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize(PHOTOS.mean, PHOTOS.std),
        v2.RandomErasing(0.1),
    ]
    return through_dataloader(ImageFolder(data, v2.Compose(transforms)), PHOTOS, workers)


def decoded_cache(data: Path) -> list[Any]:
    return [v2.Resize(256)(decode(file)) for file in sorted(data.glob("*/*"))]


def photos_cached_dataloader(data: Path, workers: int) -> Epoch:
    dataset = Augmented(decoded_cache(data), lambda picture: picture, v2.RandomResizedCrop(224), PHOTOS)
    return through_dataloader(dataset, PHOTOS, workers)


def photos_pinned_dataloader(data: Path, workers: int) -> Epoch:
    """From a decoded cache to the GPU, with four batches for each worker."""
    pictures = decoded_cache(data)[: GPU_PHOTOS.batch_size] * (4 * workers)
    dataset = Augmented(pictures, lambda picture: picture, v2.RandomResizedCrop(224), GPU_PHOTOS)
    loader = torch.utils.data.DataLoader(
        dataset,
        GPU_PHOTOS.batch_size,
        shuffle=True,
        num_workers=workers,
        persistent_workers=True,
        pin_memory=True,
    )

    def epoch() -> int:
        samples = sum(len(batch.cuda(non_blocking=True)) for batch, _ in loader)
        torch.cuda.synchronize()
        return samples

    return epoch
