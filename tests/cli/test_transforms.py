"""The steps against torchvision: their results for the same parameters, and what they draw."""

import json

import numpy as np
import pytest
from PIL import Image

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")
F = v2.functional

SIZE = [45, 70]
AFFINE = {"degrees": 40, "translate": [0.1, 0.3], "scale": [0.7, 1.4], "shear": [-20, 10, 5, 25]}
JITTER = {"brightness": 0.8, "contrast": 0.8, "saturation": 0.8, "hue": 0.2}
# Each keeps the picture's shape, so that it draws the same alone as after the others.
GEOMETRIC = [
    *[("horizontal_flip", {}), ("vertical_flip", {})] * 2,
    ("vertical_flip", {"p": 1}),
    ("random_crop", {"size": SIZE, "padding": 9}),
    *[("random_resized_crop", {"size": SIZE})] * 2,
    ("random_affine", AFFINE | {"fill": [1, 0, 1]}),
    ("random_affine", {"degrees": 0, "translate": [0.3, 0.3]}),
    ("random_affine", AFFINE | {"interpolation": "bilinear"}),
    ("random_affine", {"degrees": [10, 80], "interpolation": "bilinear", "fill": 1, "center": [9, 30]}),
]
IN_PLACE = [
    *[("color_jitter", JITTER)] * 8,
    ("color_jitter", {"hue": 0.5}),
    ("color_jitter", {"contrast": [2, 3], "brightness": 1.5}),
    ("grayscale", {"num_output_channels": 3}),
    ("gaussian_blur", {"kernel_size": 23}),
    ("gaussian_blur", {"kernel_size": [3, 89], "sigma": 20}),
    ("gaussian_noise", {"mean": 0.25, "sigma": 0}),
    ("gaussian_noise", {"mean": -0.5, "sigma": 0, "clip": False}),
    ("random_erasing", {"p": 1, "value": [1, 0, 1]}),
    ("random_erasing", {"p": 0}),
]


def write_pipeline(folder, arrays, steps):
    """Arrays of one sample each, and a pipeline of these steps over them."""
    (folder / "arrays").mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / "arrays" / f"{name}.npy", array[None])
    text = 'source = { path = "arrays", kind = "arrays" }\nloader.batch_size = 1\n'
    for op, parameters in steps:
        lines = [f"{name} = {json.dumps(value)}\n" for name, value in ({"op": op} | parameters).items()]
        text += "[[transform]]\n" + "".join(lines)
    (folder / "steps.toml").write_text(text)
    return "steps.toml"


def draws(feedscope, picture, steps):
    pipeline = write_pipeline(feedscope.folder, {"image": picture}, steps)
    view = feedscope.json("view", pipeline, "--key", "0:0:0", "-o", "v.npy")
    return [step["drawn"] for step in view["steps"]]


def each_alone(feedscope, arrays, steps, **settings):
    """The result of step i on array i. A step's draws depend on its place in the list, not on its field."""
    fields = {f"field{i}": array for i, array in enumerate(arrays)}
    named = [(op, given | {"field": field}) for (op, given), field in zip(steps, fields, strict=True)]
    dump = feedscope.dump(write_pipeline(feedscope.folder, fields, named), **settings)
    return [dump[field][0] for field in fields]


def photo(dtype):
    """Smooth colours above noise, with a band of greys from black to white."""
    rng = np.random.default_rng(0)
    coarse = Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8))
    pixels = np.array(coarse.resize(SIZE[::-1], Image.Resampling.BICUBIC))
    pixels[30:] = rng.integers(256, size=pixels[30:].shape)
    pixels[20:24] = np.linspace(0, 255, SIZE[1])[:, None]
    pixels = pixels.transpose(2, 0, 1).copy()
    return pixels if dtype == "uint8" else pixels.astype(dtype) / 255


def by_torchvision(x, op, given, drawn):
    is_mask = isinstance(x, tv_tensors.Mask)
    box = [int(drawn[name]) for name in ("top", "left", "height", "width") if name in drawn]
    match op:
        case "horizontal_flip" | "vertical_flip":
            return getattr(F, op)(x) if drawn["flipped"] == "yes" else x
        case "random_crop":
            return F.crop(F.pad(x, [given["padding"]], fill=255 * is_mask), *box)
        case "random_resized_crop":
            return F.resized_crop(x, *box, given["size"])
        case "random_affine":
            angle, right, down, scale, *shear = (
                float(drawn[name])
                for name in ("angle", "translate_x", "translate_y", "scale_factor", "shear_x", "shear_y")
            )
            mode = v2.InterpolationMode(given.get("interpolation", "nearest"))
            fill = 255 if is_mask else given.get("fill", 0)
            return F.affine(x, angle, [right, down], scale, shear, mode, fill, given.get("center"))
        case "color_jitter":
            for change in drawn["order"].split(", ") if "order" in drawn else given:
                x = getattr(F, f"adjust_{change}")(x, float(drawn[f"{change}_factor"]))
            return x
        case "grayscale":
            return v2.Grayscale(**given)(x)
        case "gaussian_blur":
            return F.gaussian_blur(x, given["kernel_size"], float(drawn["blur_sigma"]))
        case "gaussian_noise":
            return F.gaussian_noise(x, **given)
    assert op == "random_erasing"
    return F.erase(x, *box, torch.tensor(given["value"])[:, None, None]) if box else x


@pytest.mark.parametrize(("dtype", "device"), [("uint8", "cpu"), ("float32", "emulated")])
def test_each_step_gives_torchvisions_picture(feedscope, dtype, device):
    steps, picture = GEOMETRIC + IN_PLACE, photo(dtype)
    drawn = draws(feedscope, picture, steps)
    found = each_alone(feedscope, [picture] * len(steps), steps, loader__device=device)
    for (op, given), parameters, ours in zip(steps, drawn, found, strict=True):
        theirs = by_torchvision(torch.from_numpy(picture), op, given, parameters).numpy()
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        error = np.abs(ours.astype(float) - theirs)
        if op == "random_affine" and "interpolation" not in given and given["degrees"]:
            # A point midway between two pixels may round either way.
            assert (error > 0).mean() < 0.002, (op, parameters)
        elif op in ("random_resized_crop", "color_jitter", "gaussian_blur") or "interpolation" in given:
            assert error.max() <= (2 if dtype == "uint8" else 2e-4), (op, parameters)
        else:
            assert error.max() <= (1e-6 if op == "grayscale" else 0), (op, parameters)


@pytest.mark.parametrize(("dtype", "device"), [("uint8", "emulated"), ("int64", "cpu")])
def test_a_mask_moves_as_torchvisions_does(feedscope, dtype, device):
    steps = [*GEOMETRIC[:7], *IN_PLACE[7:], GEOMETRIC[10], GEOMETRIC[5]]
    mask = np.random.default_rng(1).integers(21, size=SIZE).astype(dtype)
    drawn = draws(feedscope, photo("uint8"), steps)
    ours = feedscope.dump(write_pipeline(feedscope.folder, {"mask": mask}, steps), loader__device=device)
    theirs = tv_tensors.Mask(mask)
    for (op, given), parameters in zip(steps, drawn, strict=True):
        if (op, given) in GEOMETRIC:
            theirs = by_torchvision(theirs, op, given, parameters)
    assert ours["mask"].dtype == dtype
    assert 255 in ours["mask"] and len(np.unique(ours["mask"])) > 10
    assert (ours["mask"][0] != theirs.numpy()).mean() < 0.002


def assert_same_distribution(ours, theirs, name):
    """Kolmogorov and Smirnov's two-sample test, at a level of 1 in 10,000."""
    ours, theirs = (np.sort(np.ravel(sample).astype(float)) for sample in (ours, theirs))
    both = np.concatenate([ours, theirs])
    ours_below, theirs_below = (np.searchsorted(each, both, "right") / len(each) for each in (ours, theirs))
    assert np.abs(ours_below - theirs_below).max() < 2.23 * np.sqrt(1 / len(ours) + 1 / len(theirs)), name


def torchvisions_draw(op, transform, x):
    """In the names that `view` prints, with the jitter's order as the place of each change."""
    if op == "vertical_flip":
        return {"flipped": not torch.equal(transform(x), x)}
    drawn = transform.make_params([x])
    match op:
        case "random_affine":
            names = ("angle", "translate_x", "translate_y", "scale_factor", "shear_x", "shear_y")
            values = (drawn["angle"], *drawn["translate"], drawn["scale"], *drawn["shear"])
            return dict(zip(names, values, strict=True))
        case "color_jitter":
            order = drawn.pop("fn_idx").tolist()
            return drawn | {change: order.index(i) for i, change in enumerate(JITTER)}
        case "gaussian_blur":
            return {"blur_sigma": drawn["sigma"][0]}
        case "random_erasing":
            if torch.rand(1) >= transform.p or drawn["v"] is None:
                return {"erased": False}
            return {
                "erased": True,
                "top": drawn["i"],
                "left": drawn["j"],
                "height": drawn["h"],
                "width": drawn["w"],
            }
    return {name: drawn[name] for name in ("top", "left", "height", "width")}


def as_numbers(drawn):
    order = drawn.pop("order").split(", ") if "order" in drawn else []
    numbers = {name: float({"yes": 1, "no": 0}.get(value, value)) for name, value in drawn.items()}
    return numbers | {change: place for place, change in enumerate(order)}


def test_draws_follow_torchvisions_distributions(feedscope):
    count, size = 800, [18, 30]
    cases = [
        ("vertical_flip", v2.RandomVerticalFlip, {"p": 0.3}),
        ("random_crop", v2.RandomCrop, {"size": size, "padding": [2, 5]}),
        ("random_resized_crop", v2.RandomResizedCrop, {"size": size}),
        ("random_affine", v2.RandomAffine, AFFINE),
        ("random_affine", v2.RandomAffine, {"degrees": [5, 6], "shear": 12}),
        ("color_jitter", v2.ColorJitter, JITTER | {"brightness": 1.5, "hue": [-0.1, 0.4]}),
        ("gaussian_blur", v2.GaussianBlur, {"kernel_size": 3}),
        ("random_erasing", v2.RandomErasing, {"p": 0.8}),
    ]
    picture = photo("uint8")[:, : size[0], : size[1]]
    drawn = draws(feedscope, picture, [(op, given) for op, _, given in cases for _ in range(count)])
    torch.manual_seed(0)
    for index, (op, kind, given) in enumerate(cases):
        transform = kind(**given)
        ours = [as_numbers(each) for each in drawn[index * count : (index + 1) * count]]
        theirs = [torchvisions_draw(op, transform, torch.from_numpy(picture)) for _ in range(3 * count)]
        assert set().union(*ours) == set().union(*theirs)
        for name in set().union(*theirs):
            samples = ([each[name] for each in side if name in each] for side in (ours, theirs))
            assert_same_distribution(*samples, (op, name))


def test_noise_follows_torchvisions_and_is_independent(feedscope):
    zeros, dark = np.zeros((3, 200, 200), np.float32), np.full((3, 200, 200), 30, np.uint8)
    unit = {"sigma": 1, "clip": False}
    noises = [(zeros, unit), (zeros, unit), (zeros, {"mean": 0.1}), (dark, {}), (dark, {"clip": False})]
    erasing = ("random_erasing", {"p": 1, "scale": [0.3, 0.3], "value": "random"})
    *found, erased = each_alone(
        feedscope,
        [x for x, _ in noises] + [zeros],
        [("gaussian_noise", given) for _, given in noises] + [erasing],
    )
    torch.manual_seed(0)
    for (x, given), ours in zip(noises, found, strict=True):
        assert_same_distribution(ours, v2.GaussianNoise(**given)(torch.from_numpy(x)).numpy(), given)
    assert_same_distribution(erased[erased != 0], torch.randn(100_000).numpy(), "erasing")
    assert abs((erased != 0).mean() - 0.3) < 0.01

    first, second = found[:2]
    assert 4 < np.abs(first).max() < 6
    for other in (second, *(np.roll(first, 1, axis) for axis in range(3))):
        for power in (1, 2):
            assert abs(np.corrcoef(first.ravel() ** power, other.ravel() ** power)[0, 1]) < 0.012


def test_a_shrunk_checkerboard_is_even_grey(feedscope):
    board = (np.indices((128, 128)).sum(0) % 2 * 255).astype(np.uint8)
    whole = {"size": 16, "scale": [1, 1], "ratio": [1, 1]}
    steps = [("resize", {"size": 16}), ("random_resized_crop", whole), ("resize", {"size": 16})]
    pillows = np.asarray(Image.fromarray(board).resize((16, 16), Image.Resampling.BILINEAR))
    for ours in each_alone(feedscope, [board, board, board.astype(np.float32)], steps):
        assert np.abs(ours - pillows.astype(float)).max() <= 1
        assert np.abs(ours - 127.5).max() <= 0.5


def test_the_root_of_a_negative_pixel_is_named_by_the_guard(feedscope):
    picture = photo("float32")
    picture[:, 0, :2] = [[0, -0.5], [0, 0], [0, -0.25]]
    steps = [("gaussian_blur", {"kernel_size": 1}), ("expression", {"value": "sqrt(x)"})]
    pipeline = write_pipeline(feedscope.folder, {"image": picture}, steps)
    (violation,) = feedscope.json("run", pipeline, status=1)["violations"]
    assert (violation["guard"], violation["sample"], violation["step"]) == ("finite", 0, 0)

    shifted = feedscope.dump(pipeline, transform='[{op = "color_jitter", hue = 0.5}]')
    assert np.isfinite(shifted["image"]).all()
