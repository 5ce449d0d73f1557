"""DALI, SPDL and FFCV on the workloads, each set up as its own documentation advises."""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from workloads import FASHION, PHOTOS, Epoch, Workload, fashion_pixels

SIDE = 224
FASHION_PADDING = 4


def in_bytes(shares: list[float]) -> list[float]:
    return [255 * share for share in shares]


def through_dali(
    graph: Callable[[], Any], workload: Workload, samples: int, threads: int, chooses: bool = False
) -> Epoch:
    from nvidia.dali import fn, pipeline_def

    def whole() -> Any:
        pictures, cropping = graph()
        levels = {"mean": in_bytes(workload.mean), "std": in_bytes(workload.std)}
        return fn.crop_mirror_normalize(pictures, mirror=fn.random.coin_flip(), **levels, **cropping)

    pipeline = pipeline_def(
        whole,
        batch_size=workload.batch_size,
        num_threads=threads,
        device_id=None,
        enable_conditionals=chooses,
    )()
    pipeline.build()
    return lambda: sum(len(pipeline.run()[0]) for _ in range(math.ceil(samples / workload.batch_size)))


def photos_dali(data: Path, threads: int) -> Epoch:
    from nvidia.dali import fn

    def graph() -> Any:
        files, _ = fn.readers.file(file_root=str(data), random_shuffle=True)
        return fn.resize(fn.decoders.image_random_crop(files, device="cpu"), size=[SIDE, SIDE]), {}

    return through_dali(graph, PHOTOS, len(list(data.glob("*/*"))), threads)


def recipe_dali(data: Path, threads: int) -> Epoch:
    """With DALI's own TrivialAugment, and without the erasing, which favours it."""
    from nvidia.dali import fn
    from nvidia.dali.auto_aug import trivial_augment

    def graph() -> Any:
        files, _ = fn.readers.file(file_root=str(data), random_shuffle=True)
        pictures = fn.resize(fn.decoders.image_random_crop(files, device="cpu"), size=[SIDE, SIDE])
        return trivial_augment.trivial_augment_wide(pictures), {}

    return through_dali(graph, PHOTOS, len(list(data.glob("*/*"))), threads, chooses=True)


def fashion_dali(data: Path, threads: int) -> Epoch:
    """The pictures are padded beforehand, and handed over a batch at a time."""
    from nvidia.dali import fn

    sides = (FASHION_PADDING, FASHION_PADDING)
    padded = np.pad(fashion_pixels(data)[..., None], ((0, 0), sides, sides, (0, 0)))

    def graph() -> Any:
        pictures = fn.external_source(
            lambda: padded[np.random.randint(len(padded), size=FASHION.batch_size)], layout="HWC"
        )
        place = {name: fn.random.uniform(range=(0, 1)) for name in ("crop_pos_x", "crop_pos_y")}
        return pictures, {"crop": (28, 28), **place}

    return through_dali(graph, FASHION, len(padded), threads)


def through_spdl(batches: Callable[[], Iterable[Any]], make: Callable[[Any], Any], threads: int) -> Epoch:
    import torch
    from spdl.pipeline import PipelineBuilder

    torch.set_num_threads(1)

    # One pipeline serves all epochs, since stopping one is slow.
    endless = itertools.chain.from_iterable(batches() for _ in itertools.count())
    pipeline = (
        PipelineBuilder()
        .add_source(endless)
        .pipe(make, concurrency=threads)
        .add_sink(3)
        .build(num_threads=threads)
    )
    steps = len(list(batches()))

    @functools.cache
    def start() -> None:
        pipeline.start()

    def epoch() -> int:
        start()
        return sum(len(pipeline.get_item()) for _ in range(steps))

    return epoch


def crop_filter(width: int, height: int) -> str:
    """A random resized crop with torchvision's default ranges, as FFmpeg's filter spells it."""
    for _ in range(10):
        area, ratio = width * height * random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
        across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
        if across <= width and down <= height:
            return (
                f"crop={across}:{down}:{random.randint(0, width - across)}:{random.randint(0, height - down)}"
            )
    return f"crop={min(width, height)}:{min(width, height)}"


def photos_spdl(data: Path, threads: int) -> Epoch:
    """It delivers channels last, which spares it a transposition."""
    import spdl.io
    import torch

    files = [str(file) for file in data.glob("*/*")]
    mean, std = (torch.tensor(in_bytes(levels) * SIDE) for levels in (PHOTOS.mean, PHOTOS.std))

    def batches() -> Iterator[list[str]]:
        random.shuffle(files)
        return (files[at : at + PHOTOS.batch_size] for at in range(0, len(files), PHOTOS.batch_size))

    def frame(file: str) -> Any:
        packets = spdl.io.demux_image(file)
        filters = [crop_filter(packets.width, packets.height), f"scale={SIDE}:{SIDE}:flags=bilinear"]
        filters += ["format=pix_fmts=rgb24"] + ["hflip"] * random.getrandbits(1)
        return spdl.io.decode_packets(packets, filter_desc=",".join(filters))

    def make(batch: list[str]) -> Any:
        pixels = spdl.io.to_torch(spdl.io.convert_frames([frame(file) for file in batch]))
        return pixels.view(len(batch), SIDE, -1).float().sub_(mean).div_(std)

    return through_spdl(batches, make, threads)


def fashion_spdl(data: Path, threads: int) -> Epoch:
    """It has no operations for arrays, so its threads run the hand-batched ones."""
    from peers import FashionByHand

    by_hand = FashionByHand(data)
    return through_spdl(by_hand.batches, by_hand.make, threads)


def through_ffcv(file: Path, pictures: Any, field: Any, steps: list[Any], rows: int, threads: int) -> Epoch:
    from ffcv.loader import Loader, OrderOption
    from ffcv.writer import DatasetWriter

    if not file.exists():
        writer = DatasetWriter(str(file), {"image": field}, num_workers=1)
        writer.from_indexed_dataset([(picture,) for picture in pictures()])
    settings = {"order": OrderOption.RANDOM, "os_cache": True, "drop_last": False}
    loader = Loader(str(file), rows, threads, pipelines={"image": steps}, **settings)
    return lambda: sum(len(batch) for (batch,) in loader)


def photos_cached_ffcv(data: Path, threads: int) -> Epoch:
    """Raw pixels with a short side of 256, in a file beside the photos. It delivers channels last."""
    from ffcv import transforms
    from ffcv.fields import RGBImageField
    from ffcv.fields.decoders import RandomResizedCropRGBImageDecoder
    from peers import decoded_cache

    def pictures() -> list[Any]:
        return [picture.permute(1, 2, 0).contiguous().numpy() for picture in decoded_cache(data)]

    steps = [
        RandomResizedCropRGBImageDecoder((SIDE, SIDE)),
        transforms.RandomHorizontalFlip(),
        transforms.NormalizeImage(
            np.array(in_bytes(PHOTOS.mean)), np.array(in_bytes(PHOTOS.std)), np.float32
        ),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
    ]
    field = RGBImageField(write_mode="raw")
    return through_ffcv(data.with_suffix(".beton"), pictures, field, steps, PHOTOS.batch_size, threads)


def fashion_ffcv(data: Path, threads: int) -> Epoch:
    """Its pictures have three channels, so these are arrays."""
    import torch
    from ffcv import transforms
    from ffcv.fields import NDArrayField
    from ffcv.fields.decoders import NDArrayDecoder
    from torchvision.transforms import Normalize

    steps = [
        NDArrayDecoder(),
        transforms.RandomTranslate(FASHION_PADDING, fill=(0,)),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.ToTorchImage(),
        transforms.Convert(torch.float32),
        Normalize(in_bytes(FASHION.mean), in_bytes(FASHION.std), inplace=True),
    ]
    field = NDArrayField(np.dtype(np.uint8), (28, 28, 1))
    file = Path("fashion.beton")
    return through_ffcv(
        file, lambda: fashion_pixels(data)[..., None], field, steps, FASHION.batch_size, threads
    )
