"""Published training recipes, from the objects that their authors use."""

import timm.data
import torch
from torchvision import models, transforms
from torchvision.transforms import InterpolationMode, v2

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Preset:
    """As torchvision's reference scripts wrap theirs."""

    def __init__(self, library, members):
        ending = (
            [v2.ToDtype(torch.float, scale=True), v2.Normalize(MEAN, STD)]
            if library is v2
            else [transforms.ConvertImageDtype(torch.float), transforms.Normalize(MEAN, STD)]
        )
        self.transforms = library.Compose(members(ending))

    def __call__(self, img):
        return self.transforms(img)


def reference_training(library, policy, size=32):
    augment = getattr(library, policy)(interpolation=InterpolationMode.BILINEAR)
    start = [library.RandomResizedCrop(size, antialias=True), library.RandomHorizontalFlip(0.5), augment]
    last = [library.RandomErasing(p=0.1), *[v2.ToPureTensor()] * (library is v2)]
    return Preset(library, lambda ending: [*start, library.PILToTensor(), *ending, *last])


def reference_evaluation(library):
    start = [library.Resize(40, antialias=True), library.CenterCrop(32), library.PILToTensor()]
    return Preset(library, lambda ending: start + ending)


def deit():
    return timm.data.create_transform(
        32,
        is_training=True,
        color_jitter=0.3,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
        re_count=1,
    )


def simclr(library):
    return library.Compose(
        [
            library.RandomResizedCrop(32),
            library.RandomHorizontalFlip(),
            library.RandomApply([library.ColorJitter(0.8, 0.8, 0.8, 0.2)], p=0.8),
            library.RandomGrayscale(p=0.2),
            library.RandomApply([library.GaussianBlur(3)], p=0.5),
            transforms.ToTensor(),
        ]
    )


RECIPES = {
    "v1 RandAugment": reference_training(transforms, "RandAugment"),
    "v2 RandAugment": reference_training(v2, "RandAugment"),
    "v1 TrivialAugment": reference_training(transforms, "TrivialAugmentWide"),
    "v2 TrivialAugment": reference_training(v2, "TrivialAugmentWide"),
    "v1 AutoAugment": reference_training(transforms, "AutoAugment"),
    "v2 AutoAugment": reference_training(v2, "AutoAugment"),
    "v1 evaluation": reference_evaluation(transforms),
    "v2 evaluation": reference_evaluation(v2),
    "weights": models.EfficientNet_B0_Weights.DEFAULT.transforms(crop_size=32, resize_size=40),
    "timm": timm.data.create_transform(32, is_training=True),
    "timm evaluation": timm.data.create_transform(32, interpolation="bicubic"),
    "DeiT": deit(),
    "v1 SimCLR": simclr(transforms),
    "v2 SimCLR": simclr(v2),
}
