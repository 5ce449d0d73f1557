"""Datasets for the tests of replay. Spawned workers must be able to import them."""

import os
import random

import numpy as np
import torch
from PIL import Image

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"


def torchvision_v1(side):
    from torchvision import transforms as v1

    return v1.Compose(
        [v1.RandomResizedCrop(side), v1.RandAugment(), v1.ToTensor(), v1.RandomErasing(value="random")]
    )


def torchvision_v2(side):
    from torchvision.transforms import v2

    return v2.Compose(
        [
            v2.RandomResizedCrop(side),
            v2.ColorJitter(0.4, 0.4),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.GaussianNoise(),
        ]
    )


def timm(side):
    from timm.data import create_transform

    return create_transform(
        side,
        is_training=True,
        auto_augment="rand-m9-mstd0.5",
        interpolation="random",
        re_prob=0.5,
        re_mode="pixel",
    )


def albumentations(side, seed=None):
    import albumentations as a

    members = [
        a.RandomResizedCrop((side, side)),
        a.HorizontalFlip(),
        a.OneOf([a.Blur(3), a.Affine(rotate=(-20, 20))]),
        a.CoarseDropout(),
        a.GaussNoise(),
        a.Normalize(),
        a.ToTensorV2(),
    ]
    return a.Compose(members, seed=seed)


PIPELINES = {
    "torchvision": torchvision_v1,
    "torchvision_v2": torchvision_v2,
    "timm": timm,
    "albumentations": albumentations,
    "albumentations_seeded": lambda side: albumentations(side, seed=137),
}


class Pictures(torch.utils.data.Dataset):
    def __init__(self, folder, pipeline, side=32):
        self.paths = sorted(folder.glob("*/*"))
        self.side = side
        self.by_name = "albumentations" in (pipeline or "")
        self.transform = pipeline and PIPELINES[pipeline](side)

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        picture = Image.open(self.paths[index]).convert("RGB")
        if not self.transform:
            return torch.from_numpy(np.array(picture.resize((self.side, self.side)))), index
        return self.transform(image=np.array(picture))["image"] if self.by_name else self.transform(
            picture
        ), index


class Drawing(torch.utils.data.Dataset):
    """From every kind of generator, also numbers of which they keep a spare."""

    def __init__(self):
        self.own = {"python": random.Random(), "torch": torch.Generator().manual_seed(random.getrandbits(60))}
        kinds = (np.random.PCG64, np.random.MT19937, np.random.Philox, np.random.SFC64)
        self.numpy = [np.random.RandomState(), *(np.random.Generator(kind()) for kind in kinds)]

    def __len__(self):
        return 48

    def __getitem__(self, index):
        draws = [
            random.gauss(0, 1),
            self.own["python"].gauss(0, 1),
            *np.random.randn(index % 2 + 1)[:1],
            *(each.normal() for each in self.numpy),
            self.numpy[1].random(dtype=np.float32),
        ]
        tensors = [torch.randn(1 + index % 2)[:1], torch.rand(1000, generator=self.own["torch"])[:1]]
        return torch.cat([torch.tensor(draws), *tensors]) + index


def seed_worker(_):
    seed = torch.initial_seed() % 2**32
    np.random.seed(seed)
    random.seed(seed)
