"""What Feedscope and its peers are both asked to do."""

import contextlib
import gzip
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

# Runs one epoch, and returns the number of samples in it.
Epoch = Callable[[], int]

# A peer's rate is the median of this many epochs, after one that is not counted.
WARM_EPOCHS = 3


@dataclass(frozen=True)
class Workload:
    batch_size: int
    crop: str  # the first step, as a pipeline file spells it
    mean: list[float]
    std: list[float]
    between: str = ""  # a transform after the flip
    last: str = ""

    def overrides(self) -> list[str]:
        normalize = f'op = "normalize", mean = {self.mean}, std = {self.std}'
        transforms = filter(None, [self.crop, 'op = "horizontal_flip"', self.between, normalize, self.last])
        return [
            f"loader.batch_size={self.batch_size}",
            f"transform=[{', '.join(f'{{{each}}}' for each in transforms)}]",
        ]


FASHION = Workload(256, 'op = "random_crop", size = 28, padding = 4', [0.286], [0.353])
PHOTOS = Workload(64, 'op = "random_resized_crop", size = 224', [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
RECIPE = replace(
    PHOTOS,
    between='op = "trivial_augment_wide", interpolation = "bilinear"',
    last='op = "random_erasing", p = 0.1',
)
JITTER = replace(
    PHOTOS, between='op = "color_jitter", brightness = 0.4, contrast = 0.4, saturation = 0.4, hue = 0.1'
)
AFFINE = replace(
    PHOTOS, between='op = "random_affine", degrees = 15, translate = [0.1, 0.1], interpolation = "bilinear"'
)
GPU_PHOTOS = replace(PHOTOS, batch_size=1024)


def fashion_pixels(file: Path) -> Any:
    # Only the peers need it, and the GPU check runs without.
    import numpy as np

    return np.frombuffer(bytearray(gzip.decompress(file.read_bytes())), np.uint8, offset=16).reshape(
        -1, 28, 28
    )


def bytes_paged_in() -> int:
    counts = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return 1024 * int(counts["pgpgin"])


@contextlib.contextmanager
def evicted(folder: Path) -> Iterator[None]:
    """Drops the files from the page cache, and afterwards checks that they were read from storage."""
    os.sync()
    size = 0
    for file in folder.glob("*/*"):
        with file.open("rb") as stream:
            os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        size += file.stat().st_size
    before = bytes_paged_in()
    yield
    if bytes_paged_in() - before < 0.9 * size:
        sys.exit(f"{folder} could not be evicted from the page cache; set TMPDIR to a folder on a disk")
