"""torchvision's and timm's objects, and other callables, in Loader(transform=)."""

import random
import types

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from recipes import RECIPES, deit
from timm.data.random_erasing import RandomErasing
from torchvision import datasets, transforms, tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.functional import pil_to_tensor

NEAREST, BILINEAR, BICUBIC = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
DRAWS = 300


def scene():
    """Smooth, and unlike any of its mirror images."""
    down, across = np.mgrid[:36, :47]
    planes = [30 + 4 * across, 220 - 5 * down, 120 + 70 * np.sin(across / 9 + down / 7)]
    return Image.fromarray(np.stack(planes, -1).astype(np.uint8))


class Copies:
    def __init__(self, picture, count):
        self.picture, self.count = picture, count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.picture, index % 3


def as_tensor(picture):
    return (pil_to_tensor(picture) if isinstance(picture, Image.Image) else picture).as_subclass(torch.Tensor)


def both(package, transform, picture, count):
    """What the built-in equal and the object itself make of the picture."""
    loader = package.Loader(Copies(picture, count), False, batch_size=count, transform=transform)
    assert loader.in_python == []
    torch.manual_seed(0), random.seed(0), np.random.seed(0)
    theirs = torch.stack([as_tensor(transform(picture)) for _ in range(count)])
    ours = next(iter(loader))["image"]
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    return ours.double(), theirs.double()


def fixed_ones(library):
    return [
        library.Resize(20),
        library.Resize((50, 21), BICUBIC),
        library.Resize(30, max_size=33),
        library.Resize((17, 23), NEAREST),
        library.CenterCrop((40, 20)),
        library.Pad([1, 2, 3, 4], fill=(9, 80, 200) if library is v2 else 9),
        library.Pad([3, 1], padding_mode="reflect"),
        library.RandomHorizontalFlip(1),
        library.RandomVerticalFlip(1),
        library.RandomRotation((20, 20), fill=77),
        library.RandomRotation((20, 20), center=(10, 5)),
        library.RandomAffine((10, 10), scale=(1.5, 1.5), shear=(5, 5, -8, -8), interpolation=BILINEAR),
        library.ColorJitter(brightness=(1.2, 1.2)),
        library.ColorJitter(contrast=(0.6, 0.6)),
        library.ColorJitter(saturation=(1.5, 1.5)),
        library.Grayscale(),
        library.RandomGrayscale(1),
        library.GaussianBlur((3, 9), 2.0),
        library.RandomSolarize(100, 1),
        library.RandomPosterize(3, 1),
        library.RandomAdjustSharpness(2, 1),
        library.RandomEqualize(1),
        library.RandomAutocontrast(1),
        library.RandomInvert(1),
    ]


def name_of(value):
    return f"{'v2.' * ('.v2.' in type(value).__module__)}{type(value).__name__}"


@pytest.mark.parametrize("transform", fixed_ones(transforms) + fixed_ones(v2), ids=name_of)
@pytest.mark.parametrize("dress", [lambda picture: picture, pil_to_tensor], ids=["PIL", "tensor"])
def test_an_object_that_draws_nothing_gives_its_own_pixels(package, transform, dress):
    ours, theirs = both(package, transform, dress(scene()), 1)
    assert ((ours - theirs).abs() > 2).double().mean() < 0.005


@pytest.mark.parametrize(
    "members",
    [
        [transforms.ToTensor()],
        [transforms.ToTensor(), transforms.Normalize((0.1, 0.5, 0.9), (0.5, 0.2, 1))],
        [transforms.ToTensor(), transforms.Pad(2, fill=0.5), transforms.Normalize(0.5, 0.25)],
        [transforms.ToTensor(), transforms.RandomSolarize(0.7001, 1), transforms.Resize(20, BICUBIC)],
        [v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([100.0], [50.0])],
        [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.ToPureTensor()],
        [transforms.PILToTensor(), transforms.ToPILImage(), transforms.Grayscale(), transforms.ToTensor()],
    ],
)
def test_the_scaling_falls_where_it_does_in_torchvision(package, members):
    ours, theirs = both(package, transforms.Compose(members), scene(), 1)
    assert (ours - theirs).abs().max() < 0.008 * (theirs.max() - theirs.min())


RANDOM_ONES = {
    "v1 crop": transforms.RandomCrop((40, 44), (9, 0, 2, 5), fill=255),
    "v2 crop": v2.RandomCrop((40, 44), (9, 0, 2, 5), fill=255),
    "small crop": v2.RandomCrop(50, pad_if_needed=True, padding_mode="edge"),
    "shift": v2.RandomAffine(0, translate=(0.4, 0.05)),
    "rare flip": v2.RandomApply([v2.RandomVerticalFlip(0.5)], 0.3),
    "hue": transforms.ColorJitter(hue=(0.1, 0.3)),
    "noise": v2.Compose([transforms.ToTensor(), v2.GaussianNoise(0.1, 0.05)]),
    "erasing": v2.Compose([v2.ToImage(), v2.RandomErasing(0.9, ratio=(2, 3), value=(255, 0, 9))]),
    "timm erasing": v2.Compose([transforms.ToTensor(), RandomErasing(0.9, mode="pixel", device="cpu")]),
    "timm plain": timm.data.rand_augment_transform("rand-m3-n3-p0.9-mstd101", {"img_mean": (255, 0, 0)}),
    "svhn": v2.AutoAugment(v2.AutoAugmentPolicy.SVHN, fill=200),
} | RECIPES


@pytest.mark.parametrize("name", RANDOM_ONES)
def test_an_object_that_draws_gives_its_own_distribution(package, name):
    ours, theirs = both(package, RANDOM_ONES[name], scene(), DRAWS)
    level = (theirs.max() - theirs.min()) / 255
    for measure in (lambda rows: rows, lambda rows: (rows - theirs.mean(0)).abs()):
        first, second = (torch.nn.functional.adaptive_avg_pool2d(measure(rows), 4) for rows in (ours, theirs))
        error = ((first.var(0) + second.var(0)) / DRAWS).sqrt()
        assert ((first.mean(0) - second.mean(0)).abs() < 4.5 * error + 2 * level).all()


class Mirror(transforms.RandomHorizontalFlip):
    def forward(self, picture):
        return picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def hooked():
    flip = v2.RandomHorizontalFlip(1)
    flip.register_forward_hook(lambda module, inputs, output: inputs[0])
    return flip


@pytest.mark.parametrize(
    "transform",
    [
        Mirror(1),
        hooked(),
        v2.RandomRotation((30, 30), expand=True),
        v2.Resize(20, InterpolationMode.LANCZOS),
        v2.Compose([v2.ToImage(), v2.Resize(9, antialias=False)]),
        v2.Compose([v2.ToImage(), v2.ToDtype(torch.float64, scale=True)]),
        v2.RandomApply([v2.RandomInvert(1), v2.RandomVerticalFlip(1)], 1),
        v2.Compose([v2.ToImage(), v2.RandomRotation((30, 30), BILINEAR, fill=None)]),
    ],
    ids=name_of,
)
def test_an_object_without_an_equal_runs_as_it_is(package, transform):
    loader = package.Loader(Copies(scene(), 2), False, batch_size=2, transform=transform)
    assert loader.in_python and torch.equal(next(iter(loader))["image"][1], as_tensor(transform(scene())))


class Speckle:
    """It draws from every kind of generator."""

    def __init__(self):
        self.own = np.random.default_rng()

    def __call__(self, picture):
        speckled = picture.copy()
        draws = random.random(), np.random.rand(), float(torch.rand(())), self.own.random()
        for place, draw in enumerate(draws):
            speckled.paste((int(255 * draw),) * 3, (8 * place, 0, 8 * place + 8, 8))
        return speckled


def states():
    return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()


@pytest.mark.parametrize("source", [str, datasets.ImageFolder], ids=["path", "dataset"])
@pytest.mark.parametrize("place", [0, 1])
def test_a_callable_draws_from_the_key_and_leaves_the_scripts_generators_alone(
    package, photos, source, place
):
    def epochs(**settings):
        members = [lambda picture: picture.resize((32, 32)), Speckle()]
        members[:place] = [v2.Resize((32, 32))] * place
        loader = package.Loader(source(photos), False, transform=[*members, v2.ToImage()], **settings)
        return [
            {
                key: row[0, 0, ::8].tolist()
                for batch in loader
                for key, row in zip(batch.keys, batch[0], strict=True)
            }
            for _ in range(2)
        ]

    before = states()
    first, second = epochs(batch_size=8)
    assert states() == before
    assert epochs(batch_size=3, processes=2) == [first, second]
    for draws in zip(*first.values(), *second.values(), strict=True):
        assert len(set(draws)) > 30


def test_built_in_transforms_after_a_callable_draw_as_they_do_in_the_engine(package, photos):
    def batch(middle):
        members = [{"op": "random_resized_crop", "size": 32}, middle, {"op": "color_jitter", "hue": 0.3}]
        members.append({"op": "normalize", "mean": 0.5, "std": 0.5})
        return next(iter(package.Loader(photos, False, batch_size=8, transform=members)))

    ours, mixed = batch({"op": "vertical_flip", "p": 1}), batch(Mirror())
    assert ours.names == mixed.names and all(map(torch.equal, ours, mixed))


def test_a_callable_may_give_several_views_and_a_keyed_function_may_follow(package, photos):
    view = RECIPES["v2 SimCLR"]
    members = [lambda picture: [view(picture), view(picture)], lambda fields, keys: {"rows": fields["label"]}]
    batch = next(iter(package.Loader(photos, False, batch_size=8, transform=members)))
    assert batch.names == ["image.0", "image.1", "label", "rows"]
    assert batch[0].shape == batch[1].shape == (8, 3, 32, 32) and not torch.equal(batch[0], batch[1])


@pytest.mark.parametrize(
    "function",
    [lambda a, b: {"more": a["label"]}, lambda *both: {"more": both[0]["label"]}]
    + [lambda batch, keys=None: {"more": batch["label"]}],
)
def test_a_function_of_fields_and_keys_is_told_from_one_of_a_picture(package, photos, function):
    members = [v2.CenterCrop(8), lambda picture, turn=90: picture.rotate(turn), function]
    assert "more" in next(iter(package.Loader(photos, False, batch_size=8, transform=members)))


@pytest.mark.parametrize(
    ("mix", "is_built_in"),
    [
        (v2.MixUp(num_classes=3), True),
        (v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=3), v2.CutMix(num_classes=3)], [1, 3]), True),
        (timm.data.Mixup(0.8, 1.0, prob=0.7, switch_prob=0.2, num_classes=3), True),
        (timm.data.Mixup(0.8, 1.0, mode="elem", num_classes=3), False),
    ],
    ids=name_of,
)
def test_a_mix_gives_its_own_labels_and_blends(package, mix, is_built_in):
    class Shades:
        def __len__(self):
            return 4 * DRAWS

        def __getitem__(self, index):
            return torch.full((1, 9, 9), float(index % 4 == 0)), int(index % 4 == 0)

    def measures(pictures, labels):
        is_cut = pictures.std((1, 2, 3)).max() > 1e-4
        return torch.cat([pictures.mean((1, 2, 3)), labels.flatten(), labels.flatten() ** 2, is_cut[None]])

    loader = package.Loader(Shades(), False, batch_size=4, shuffle=False, transform=mix)
    assert (loader.in_python == []) == is_built_in
    ours = torch.stack([measures(*batch) for batch in loader])
    torch.manual_seed(0), np.random.seed(0)
    rows = [Shades()[index] for index in range(4)]
    theirs = torch.stack([measures(*mix(*torch.utils.data.default_collate(rows))) for _ in range(DRAWS)])
    error = ((ours.var(0) + theirs.var(0)) / DRAWS).sqrt()
    assert ((ours.mean(0) - theirs.mean(0)).abs() < 4.5 * error + 1e-5).all()


def test_deit_with_its_mixup_is_wholly_built_in_and_a_later_change_is_noticed(package, photos):
    mix = timm.data.Mixup(0.8, 1.0, num_classes=3)
    loader = package.Loader(photos, False, batch_size=8, transform=[deit(), mix])
    assert [each["op"] for each in loader.built_in] == [
        *("random_resized_crop", "horizontal_flip", "timm_rand_augment", "normalize", "random_erasing"),
        *("mixup", "cutmix"),
    ]
    assert next(iter(loader))["label"].shape == (8, 3)
    mix.mixup_enabled = False
    with pytest.raises(package.ConfigError, match="a transform has changed .* make a new one"):
        iter(loader)
    unmixed = next(iter(package.Loader(photos, False, batch_size=8, transform=[deit(), mix])))["label"]
    torch.testing.assert_close(unmixed.amax(1), torch.full([8], 0.9 + 0.1 / 3))


class Pairs(Copies):
    def __getitem__(self, index):
        return scene(), self.picture


BOXES = tv_tensors.BoundingBoxes([[0, 0, 5, 5]], format="XYXY", canvas_size=(36, 47))


@pytest.mark.parametrize(
    ("dataset", "settings", "message"),
    [
        (Pairs(scene().convert("L"), 4), {"transform": Mirror()}, "Mirror .* would not move the mask"),
        (Pairs(BOXES, 4), {"transform": v2.RandomHorizontalFlip()}, "would not move the BoundingBoxes"),
        (Pairs(tv_tensors.Image(scene()), 4), {"transform": Mirror()}, "would not move the Image in field 1"),
        (Pairs(scene(), 4), {"transform": v2.RandomHorizontalFlip()}, "would not move the Image in field 1"),
        (Pairs(1, 4), {"transform": [v2.MixUp(num_classes=3), v2.ToImage()]}, "must come after"),
        (Pairs(1, 4), {"transform": [Mirror(), {"op": "mixup"}]}, "cannot follow it"),
        (Pairs(1, 4), {"transform": Mirror(), "channels_last": True}, "cannot follow Python"),
        (Pairs(1, 4), {"transform": ["resize"]}, "found str"),
    ],
)
def test_what_would_give_another_batch_is_refused(package, dataset, settings, message):
    with pytest.raises(package.ConfigError, match=message):
        package.Loader(dataset, False, batch_size=2, **settings)


def test_a_second_picture_that_a_callable_leaves_behind_is_named(package):
    with pytest.warns(package.FeedscopeWarning, match="1 has the picture's size"):
        package.Loader(Pairs(scene(), 4), False, batch_size=2, transform=Mirror())


def changed(transform, **attributes):
    vars(transform).update(attributes)
    return transform


def test_a_changed_attribute_counts_only_if_torchvision_reads_it(package):
    for library in (transforms, v2):
        for transform in (library.RandomRotation((45, 45)), library.Pad(2)):
            ours, theirs = both(package, changed(transform, fill=255), scene(), 1)
            assert torch.equal(ours[..., 0, 0], theirs[..., 0, 0])
    for transform in (
        changed(v2.RandomResizedCrop(8), ratio=(3, 3)),
        changed(v2.MixUp(num_classes=3), alpha=9),
    ):
        assert package.Loader(Copies(scene(), 2), False, batch_size=2, transform=transform).in_python


RNG = np.random.default_rng(0)
helpers = types.ModuleType("helpers")
vars(helpers).update(__file__=__file__, rng=RNG)


class InForward(torch.nn.Module):
    def forward(self, picture):
        return torch.tensor(self.draw())

    def draw(self):
        return RNG.random()


class InClass:
    rng = RNG

    def __call__(self, picture):
        return torch.tensor(self.rng.random())


class Inherited(InClass):
    pass


class InSlot:
    __slots__ = ["draw"]

    def __init__(self):
        self.draw = RNG.random

    def __call__(self, picture):
        return torch.tensor(self.draw())


@pytest.mark.parametrize(
    "transform",
    [InForward(), InForward().forward, InClass(), Inherited(), InSlot()]
    + [lambda picture, rng=RNG: torch.tensor(rng.random())]
    + [
        lambda picture: torch.tensor(helpers.rng.random()),
        lambda picture: torch.tensor(InClass.rng.random()),
    ],
)
def test_a_callables_generator_is_seeded_wherever_it_is_kept(package, transform):
    before = RNG.bit_generator.state
    loader = package.Loader(Copies(scene(), 4), False, batch_size=4, transform=transform)
    first, second, again = (next(loader.epoch(epoch))[0].tolist() for epoch in (0, 1, 0))
    assert first == again and len({*first, *second}) == 8 and RNG.bit_generator.state == before


def timed(function):
    return lambda *arguments, **named: function(*arguments, **named)


class Negative(torch.nn.Module):
    def forward(self, *inputs):
        return 1 - inputs[0]


def test_a_callable_with_star_arguments_takes_what_it_is_meant_to(package):
    def batch(*members):
        return next(iter(package.Loader([(torch.zeros(1, 2, 2), 0)], False, batch_size=1, transform=members)))

    assert batch(Negative())[0].eq(1).all() and batch(timed(lambda picture: picture + 2))[0].eq(2).all()
    assert batch(lambda *inputs: inputs[0] + 3, torch.neg)[0].eq(-3).all()
    assert "more" in batch(timed(lambda fields, keys: {"more": fields["label"]}))


def test_transforms_follow_a_datasets_own(package, photos):
    folder = datasets.ImageFolder(
        photos, transforms.Compose([transforms.CenterCrop(8), transforms.ToTensor()])
    )
    loader = package.Loader(folder, False, batch_size=4, shuffle=False, transform=v2.Normalize([0.5], [0.25]))
    torch.testing.assert_close(next(iter(loader))[0][0], (folder[0][0] - 0.5) / 0.25)


@pytest.mark.parametrize("before", [[], [torch.clone]])
def test_a_pairs_soft_label_is_mixed(package, before):
    pairs = [(torch.full((3, 8, 8), float(index)), torch.eye(4)[index]) for index in range(4)]
    pictures, labels = next(iter(package.Loader(pairs, False, batch_size=4, transform=[*before, v2.MixUp()])))
    assert labels.max() < 1
    torch.testing.assert_close(labels @ torch.arange(4.0), pictures.mean((1, 2, 3)))


@pytest.mark.parametrize("mode", ["P", "HSV"])
def test_a_picture_unlike_the_first_is_refused(package, mode):
    pairs = [(scene(), 0), (scene().convert(mode), 1)]
    with pytest.raises(package.ConfigError, match=f"mode {mode}, unlike sample 0"):
        list(package.Loader(pairs, False, batch_size=2, transform=v2.Resize(8)))
