"""The transforms of today's recipes against torchvision, Pillow and timm: their pixels and their draws."""

import collections
import random

import numpy as np
import pytest
from PIL import Image
from test_transforms import SIZE, assert_same_distribution, draws, each_alone, photo, write_pipeline

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
timm = pytest.importorskip("timm.data.auto_augment")
F, Mode = v2.functional, v2.InterpolationMode


def errors(ours, theirs):
    theirs = (F.pil_to_tensor(theirs) if isinstance(theirs, Image.Image) else theirs).numpy()
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    return np.abs(ours.astype(float) - theirs) * (1 if ours.dtype == np.uint8 else 255)


def results(feedscope, picture, transforms, **settings):
    """What each transform drew and made of the picture."""
    found = each_alone(feedscope, [picture] * len(transforms), transforms, **settings)
    return zip(transforms, draws(feedscope, picture, transforms), found, strict=True)


@pytest.mark.parametrize(("dtype", "device"), [("uint8", "cpu"), ("uint8", "emulated"), ("float32", "cpu")])
def test_those_that_draw_nothing(feedscope, dtype, device):
    picture, white = photo(dtype), 255 if dtype == "uint8" else 1
    dull = picture // 3 + 40 if dtype == "uint8" else picture
    cases = [
        *(
            ("resize", {"size": size, "interpolation": mode})
            for size in ([100, 131], [17, 33], [4, 9])
            for mode in ("bicubic", "nearest", "nearest-exact")
        ),
        ("resize", {"size": 30, "max_size": 37}),
        *(
            ("pad", {"padding": [3, 9, 40, 1], "padding_mode": mode})
            for mode in ("edge", "reflect", "symmetric")
        ),
        ("pad", {"padding": 4, "fill": [white, 0, white]}),
        ("solarize", {"threshold": white / 2}),
        *(("posterize", {"bits": bits}) for bits in (0, 3, 8)),
        *(("adjust_sharpness", {"sharpness_factor": factor}) for factor in (0, 0.4, 1.9)),
        ("invert", {}),
    ]
    pictures = [picture] * len(cases)
    if dtype == "uint8":
        for each in (picture, dull, np.full_like(picture, 9), picture[:1, :9, :9].copy()):
            cases, pictures = [*cases, ("equalize", {}), ("autocontrast", {})], [*pictures, each, each]
    found = each_alone(feedscope, pictures, cases, loader__device=device)
    for (op, given), x, ours in zip(cases, pictures, found, strict=True):
        named = {name: Mode(value) if name == "interpolation" else value for name, value in given.items()}
        blends = op == "adjust_sharpness" or given.get("interpolation", op) in ("bicubic", "resize")
        assert errors(ours, getattr(F, op)(torch.from_numpy(x), **named)).max() <= (2 if blends else 0), given


def test_turns_and_padded_crops(feedscope):
    picture = photo("uint8")
    x = torch.from_numpy(picture)
    turns = [
        ("random_rotation", {"degrees": 80, "interpolation": mode, "fill": 77} | more)
        for mode in ("nearest", "bilinear", "bicubic")
        for more in ({}, {"center": [9, 30]})
    ]
    for (_, given), drawn, ours in results(feedscope, picture, turns):
        mode = Mode(given["interpolation"])
        theirs = F.rotate(
            F.to_pil_image(x) if mode is Mode.BICUBIC else x,
            float(drawn["angle"]),
            mode,
            center=given.get("center"),
            fill=77,
        )
        assert (errors(ours, theirs) > 2).mean() <= (0 if mode is Mode.BILINEAR else 0.002), given

    crop = [
        ("random_crop", {"size": [50, 60], "padding": 1, "pad_if_needed": True, "padding_mode": "reflect"})
    ]
    [(_, drawn, ours)] = results(feedscope, picture, crop)
    theirs = F.crop(F.pad(x, [1, 4], padding_mode="reflect"), int(drawn["top"]), int(drawn["left"]), 50, 60)
    assert errors(ours, theirs).max() == 0


def steps_in(drawn):
    """Each as its name, its amount and any drawn interpolation."""
    for end in ("", "_1", "_2"):
        if name := drawn.get(f"op{end}"):
            yield name, float(drawn.get(name + end, 0)), drawn.get(f"interpolation{end}")


def as_torchvisions_magnitude(name, amount):
    return (
        amount / 255
        if name == "Solarize"
        else amount - (name in ("Brightness", "Color", "Contrast", "Sharpness"))
    )


def test_each_operation_of_the_augmenters_gives_torchvisions_picture(feedscope):
    picture, seen = photo("uint8"), set()
    given = {"interpolation": "bilinear", "fill": [9, 99, 199]}
    transforms = [("trivial_augment_wide", given)] * 120 + [("rand_augment", given | {"num_ops": 1})] * 60
    for _, drawn, ours in results(feedscope, picture, transforms):
        [(name, amount, _)] = steps_in(drawn)
        theirs = v2.RandAugment()._apply_image_or_video_transform(
            torch.from_numpy(picture),
            name,
            as_torchvisions_magnitude(name, amount),
            Mode.BILINEAR,
            {"others": given["fill"]},
        )
        assert errors(ours, theirs).max() <= 2, drawn
        seen.add(name)
    assert seen == set(v2.RandAugment._AUGMENTATION_SPACE)


def test_each_operation_of_timms_gives_its_picture(feedscope):
    picture, seen = photo("uint8"), set()
    for _, drawn, ours in results(
        feedscope, picture, [("timm_rand_augment", {"num_ops": 1, "op_p": 1})] * 150
    ):
        [(name, amount, mode)] = steps_in(drawn)
        amount = (
            -amount
            if name.startswith("Translate")
            else int(amount)
            if name.startswith(("Poster", "Solar"))
            else amount
        )
        theirs = timm.NAME_TO_OP[name](
            F.to_pil_image(torch.from_numpy(picture)),
            *([amount] if timm.LEVEL_TO_ARG[name] else []),
            resample=Image.Resampling[(mode or "nearest").upper()],
            fillcolor=(128,) * 3,
        )
        assert (errors(ours, theirs) > 2).mean() <= (0.002 if mode else 0), drawn
        seen.add(name)
    assert len(seen) == len(timm._RAND_TRANSFORMS)


def assert_same_steps(ours, theirs, name):
    """Each side has a name and an amount for each step that changes something."""
    names = sorted({name for name, _ in theirs})
    assert {name for name, _ in ours} == set(names)
    assert_same_distribution(*([names.index(name) for name, _ in side] for side in (ours, theirs)), name)
    for op in names:
        assert_same_distribution(
            *([round(amount, 3) for name, amount in side if name == op] for side in (ours, theirs)),
            (name, op),
        )


@pytest.mark.parametrize(
    ("op", "given", "theirs"),
    [
        ("trivial_augment_wide", {}, v2.TrivialAugmentWide()),
        ("rand_augment", {"magnitude": 15}, v2.RandAugment(magnitude=15)),
        *(("auto_augment", {"policy": each.value}, v2.AutoAugment(each)) for each in v2.AutoAugmentPolicy),
    ],
)
def test_the_augmenters_draw_as_torchvisions_do(feedscope, op, given, theirs):
    count, picture, taken = 3000, photo("uint8"), []
    theirs._apply_image_or_video_transform = lambda x, name, magnitude, **_: (
        taken.append((name, int(magnitude) if name.startswith("Translate") else magnitude)) or x
    )
    torch.manual_seed(0)
    for _ in range(count):
        theirs(torch.from_numpy(picture))
    ours = [
        (name, as_torchvisions_magnitude(name, amount))
        for drawn in draws(feedscope, picture, [(op, given)] * count)
        for name, amount, _ in steps_in(drawn)
    ]
    ours, taken = ([step for step in side if step[0] != "Identity"] for side in (ours, taken))
    assert len(ours) == pytest.approx(len(taken), rel=0.05)
    assert_same_steps(ours, taken, op)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        ({}, "rand-m9-mstd0.5-inc1"),
        (
            {
                "magnitude": 12,
                "magnitude_std": "uniform",
                "magnitude_max": 15,
                "increasing": False,
                "op_p": 0.8,
            },
            "rand-m12-mstd101-mmax15-p0.8",
        ),
    ],
)
def test_timms_augmenter_draws_as_timm_does(feedscope, given, text):
    count, taken, theirs = 3000, [], timm.rand_augment_transform(text)
    for op in theirs.ops:
        name = op.name.removesuffix("Increasing").removesuffix("Rel")
        unit = {"TranslateX": SIZE[1], "TranslateY": SIZE[0]}.get(name, 1)
        op.aug_fn = lambda x, amount=0, name=name, unit=unit, **_: taken.append((name, amount * unit))
    random.seed(0)
    np.random.seed(0)
    for _ in range(count):
        theirs(None)
    drawn = [
        step
        for each in draws(feedscope, photo("uint8"), [("timm_rand_augment", given)] * count)
        for step in steps_in(each)
    ]
    ours = [(name, amount) for name, amount, _ in drawn if name != "Identity"]
    assert len(ours) == pytest.approx(len(taken), rel=0.05)
    assert_same_steps(ours, taken, text)
    modes = collections.Counter(mode for *_, mode in drawn if mode)
    assert modes["bicubic"] == pytest.approx(modes["bilinear"], rel=0.2)


def test_p_only_decides_whether_a_transform_applies(feedscope):
    picture, jitter = photo("uint8"), {"contrast": 0.5, "hue": 0.2}
    always = list(results(feedscope, picture, [("color_jitter", jitter)] * 200))
    sometimes = list(results(feedscope, picture, [("color_jitter", jitter | {"p": 0.3})] * 200))
    for (_, full_draw, changed), (_, drawn, ours) in zip(always, sometimes, strict=True):
        applies = drawn["applied"] == "yes"
        assert drawn == ({"applied": "yes"} | full_draw if applies else {"applied": "no"})
        assert (ours == (changed if applies else picture)).all()
    assert 40 < sum(drawn["applied"] == "yes" for _, drawn, _ in sometimes) < 80


def test_a_mask_follows_only_the_turns_that_apply(feedscope):
    mask = np.random.default_rng(1).integers(21, size=SIZE).astype("uint8")
    transforms = [
        ("random_rotation", {"degrees": 90, "p": 0.5, "fill": 255}),
        ("pad", {"padding": 3, "padding_mode": "edge"}),
    ]
    dump = feedscope.dump(
        write_pipeline(feedscope.folder, {"image": mask[None], "mask": mask}, transforms), loader__augment=20
    )
    assert (dump["image"][:, 0] == dump["mask"]).all()
    assert 3 < sum(255 in each for each in dump["mask"]) < 17


@pytest.mark.parametrize(
    ("transforms", "why"),
    [
        ([("grayscale", {"p": 0.2})], "set num_output_channels = 3"),
        ([("normalize", {"mean": 0, "std": 1}), ("rand_augment", {})], "put it before normalize"),
        ([("rand_augment", {"magnitude": 31})], "below num_magnitude_bins"),
        ([("resize", {"size": [9, 9], "max_size": 20})], "max_size needs"),
        ([("auto_augment", {})], "a mask cannot follow"),
    ],
)
def test_what_cannot_work_is_refused(feedscope, transforms, why):
    arrays = {"image": photo("uint8"), "mask": np.zeros(SIZE, "uint8")}
    assert why in feedscope("run", write_pipeline(feedscope.folder, arrays, transforms), status=2).stderr
