"""From a watched DataLoader to our loader, by advice and by init, and back to torchvision."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils import data
from torchvision import datasets, transforms

RUN = "run.feedscope"
EVALUATION = [transforms.Resize(40), transforms.CenterCrop(32), transforms.ToTensor()]


def watch(package, loader):
    for _ in range(2):
        for _ in package.watch(loader, RUN):
            torch.ones(1, requires_grad=True).sum().backward()
    package.finish()


def test_init_writes_the_pipeline_that_equals_a_watched_loader(package, feedscope, photos):
    folder = datasets.ImageFolder(photos, transforms.Compose([*EVALUATION, transforms.Normalize(0.4, 0.5)]))
    theirs = data.DataLoader(folder, 5, drop_last=True)
    before = torch.get_rng_state()
    expected = list(theirs), list(theirs), torch.rand(1)
    torch.set_rng_state(before)
    watch(package, theirs)
    assert torch.rand(1) == expected[2]
    feedscope.json("init", RUN, "-o", "equal.toml")
    with package.Loader("equal.toml", False) as ours:
        torch.testing.assert_close([list(batch) for batch in ours], expected[0], atol=4.1 / 255, rtol=0)


def without_last(folder):
    del folder.samples[-1]


def relabelled(folder):
    folder.samples[0] = folder.samples[0][0], 2


@pytest.mark.parametrize(
    ("change", "arguments", "reason"),
    [
        (lambda folder: folder.transform.transforms.append(torch.neg), {}, "neg has no built-in equal"),
        (None, {"collate_fn": list}, "collate_fn is list"),
        (None, {"sampler": data.WeightedRandomSampler([1] * 24, 24)}, "WeightedRandomSampler"),
        (without_last, {}, "had 23 samples"),
        (relabelled, {}, "labels are not those of its folders"),
    ],
)
def test_init_says_why_no_pipeline_is_equal(package, feedscope, photos, change, arguments, reason):
    folder = datasets.ImageFolder(photos, transforms.Compose(list(EVALUATION)))
    if change:
        change(folder)
    watch(package, data.DataLoader(folder, 8, **arguments))
    assert reason in feedscope("init", RUN, status=2).stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda loader: setattr(loader.dataset.transform.transforms[0], "size", (16, 16)),
        lambda loader: loader.dataset.samples.reverse(),
        lambda loader: setattr(loader.batch_sampler, "batch_size", 4),
        lambda loader: setattr(loader, "collate_fn", lambda samples: data.default_collate(samples)),
    ],
)
def test_nothing_is_offered_for_a_loader_that_is_changed_in_place(package, feedscope, photos, change):
    members = [transforms.RandomResizedCrop(8), transforms.ToTensor()]
    loader = data.DataLoader(datasets.ImageFolder(photos, transforms.Compose(members)), 8)
    list(package.watch(loader, RUN))
    change(loader)
    watch(package, loader)
    assert "the script changes its" in feedscope("init", RUN, status=2).stderr


SCRIPT = """
import sys, torch
from torchvision import datasets, transforms as T
torch.set_num_threads(1)
members = [T.Resize(400), T.ColorJitter(hue=0.2), T.RandomResizedCrop(16), T.ToTensor()]
loader = torch.utils.data.DataLoader(
    datasets.ImageFolder("photos", T.Compose(members + [torch.neg] * len(sys.argv[1:]))), 2, shuffle=True
)
model = torch.nn.Conv2d(3, 1, 1)
for epoch in range(2):
    for pictures, labels in loader:
        model(pictures).sum().backward()
"""


def test_the_advice_is_given_where_all_is_built_in_and_can_be_tried(feedscope, photos):
    def summary(*words):
        feedscope.python("-m", "feedscope", "-o", RUN, *words, script=SCRIPT)
        return feedscope.json("summary", RUN)

    [advice] = [
        each for each in summary("train.py")["verdict"]["advice"] if "from_dataloader" in each["text"]
    ]
    tried = summary("--set", advice["set"], "--steps", "15", "train.py")
    assert tried["epochs"][1]["served"]["ram"] > 0 and sum(each["steps"] for each in tried["epochs"]) == 15
    assert "from_dataloader" not in str(summary("train.py", "negated")["verdict"])


def as_python(feedscope, members):
    from feedscope._loading.settings import toml_of

    names = {}
    exec(feedscope.json("torchvision", "photos", "--set", f"transform={toml_of(members)}")["text"], names)
    return names


def test_the_torchvision_text_gives_the_same_pixels(package, feedscope, photos):
    members = [
        {"op": "resize", "size": 48, "interpolation": "bicubic", "max_size": 70},
        {"op": "invert", "enabled": False},
        {"op": "pad", "padding": [1, 2, 3, 4], "fill": [9, 90, 200]},
        {"op": "random_affine", "degrees": [9, 9], "shear": [3, 3], "interpolation": "bicubic"},
        {"op": "center_crop", "size": [30, 20]},
        {"op": "vertical_flip", "p": 1},
        {"op": "color_jitter", "contrast": [0.7, 0.7]},
        {"op": "normalize", "mean": [0.1, 0.2, 0.3], "std": 0.5},
    ]
    transform = as_python(feedscope, members)["transform"]
    loader = package.Loader(photos, False, batch_size=24, shuffle=False, transform=members)
    theirs = torch.stack([transform(Image.open(loader.origin(index))) for index in range(24)])
    assert np.quantile((next(iter(loader))["image"] - theirs).abs(), 0.999) < 3.1 / 255 / 0.5


TIMMS = {"num_classes": 3, "label_smoothing": 0.1, "partner": "opposite"}


@pytest.mark.parametrize(
    "members",
    [
        [
            {"op": "random_resized_crop", "size": [20, 30], "scale": [0.5, 1], "interpolation": "bicubic"},
            {"op": "random_crop", "size": 20, "padding": [1, 2, 3, 4], "padding_mode": "edge"},
            {"op": "random_rotation", "degrees": [-5, 9], "center": [3, 4], "fill": 7, "p": 0.25},
            {"op": "gaussian_blur", "kernel_size": [3, 5], "sigma": [0.5, 1], "p": 0.5},
            {"op": "solarize", "threshold": 99, "p": 0.125},
            {"op": "posterize", "bits": 3},
            {"op": "rand_augment", "num_ops": 3, "magnitude": 5},
            {"op": "auto_augment", "policy": "svhn"},
            {"op": "gaussian_noise", "sigma": 0.25, "clip": False},
            {"op": "normalize", "mean": 0.5, "std": 0.25},
            {"op": "random_erasing", "value": "random"},
            {"op": "mixup", "alpha": 0.5, "p": 0.25, "num_classes": 3},
            {"op": "cutmix", "p": 0.75, "num_classes": 3},
        ],
        [
            {"op": "center_crop", "size": 20},
            {"op": "timm_rand_augment", "magnitude": 7, "op_p": 0.75, "fill": [1, 2, 3], "increasing": False},
            {"op": "normalize", "mean": 0.5, "std": 0.25},
            {"op": "mixup", "alpha": 0.5, "p": 0.125} | TIMMS,
            {"op": "cutmix", "p": 0.375, "even_box": False} | TIMMS,
        ],
    ],
)
def test_the_torchvision_text_runs_and_converts_back_to_the_same_batches(package, feedscope, photos, members):
    names = as_python(feedscope, members)
    pictures = torch.stack([names["transform"](picture) for picture, _ in datasets.ImageFolder(photos)])
    assert names["mix"](pictures, torch.arange(24) % 3)[1].shape == (24, 3)
    first, back = (
        package.Loader(photos, False, batch_size=4, transform=each)
        for each in (members, [names["transform"], names["mix"]])
    )
    assert not back.in_python
    torch.testing.assert_close([list(batch) for batch in back], [list(batch) for batch in first])


def test_the_torchvision_text_runs_on_grey_pictures_and_mixes_uint8(feedscope, photos):
    augment = {"op": "timm_rand_augment", "num_ops": 8, "op_p": 1}
    names = as_python(
        feedscope, [{"op": "center_crop", "size": 20}, augment, {"op": "mixup", "num_classes": 3}]
    )
    for mode in ("L", "RGB"):
        pictures = torch.stack([names["transform"](Image.new(mode, (30, 30), "white")) for _ in range(20)])
        assert (pictures == 128).all(1).any()
        assert names["mix"](pictures, torch.arange(20) % 3)[0].max() > 128


def test_a_transform_that_torchvision_lacks_is_named(feedscope, photos):
    formula = 'transform=[{op="expression", value="x"}]'
    assert "expression has no equal" in feedscope("torchvision", "photos", "--set", formula, status=2).stderr
