"""mixup and cutmix against torchvision and timm, and all that a mixed row touches."""

import json

import numpy as np
import pytest
import torch

v2 = pytest.importorskip("torchvision.transforms.v2")
timm_mixup = pytest.importorskip("timm.data.mixup")

CLASSES = 5
HEIGHT, WIDTH = 9, 14
TORCHVISION = [{"op": "mixup", "alpha": 0.2, "p": 0.5}, {"op": "cutmix", "p": 0.5}]
AS_TIMM = {"partner": "opposite", "label_smoothing": 0.1}
DEIT = [
    {"op": "mixup", "alpha": 0.8, "p": 0.4} | AS_TIMM,
    {"op": "cutmix", "p": 0.4, "even_box": False} | AS_TIMM,
]
NORMALIZE = {"op": "normalize", "mean": 0.5, "std": 0.25}


def toml(transforms):
    tables = (
        ", ".join(f"{name} = {json.dumps(value)}" for name, value in each.items()) for each in transforms
    )
    return "[" + ", ".join(f"{{{table}}}" for table in tables) + "]"


def save(folder, samples=43, **arrays):
    rng = np.random.default_rng(0)
    image = rng.integers(256, size=(samples, 3, HEIGHT, WIDTH), dtype=np.uint8)
    (folder / "arrays").mkdir(exist_ok=True)
    for name, array in ({"image": image, "label": np.arange(samples) % CLASSES} | arrays).items():
        np.save(folder / "arrays" / f"{name}.npy", array)
    return "arrays"


def batches(package, source, transforms, epochs=1, **settings):
    settings = {"batch_size": 7, "drop_last": False} | settings
    with package.Loader(source, False, transform=transforms, **settings) as loader:
        return [batch for epoch in range(epochs) for batch in loader.epoch(epoch)]


def drawn_for(feedscope, source, key, transforms, **settings):
    """The op that mixed this key's batch and its draws, or None and nothing."""
    settings = {
        "loader__batch_size": 7,
        "loader__drop_last": "false",
        "transform": toml(transforms),
    } | settings
    name = f"{key.sample}:{key.repeat}:{key.epoch}"
    steps = feedscope.json("view", source, "--key", name, "-o", "view.npy", "--force", **settings)["steps"]
    return next(((step["op"], step["drawn"]) for step in steps if "lambda" in step["drawn"]), (None, {}))


def box_of(drawn):
    top, left, height, width = (int(drawn[name]) for name in ("top", "left", "height", "width"))
    return left, top, left + width, top + height


def test_pixels_and_labels_are_torchvisions_for_the_draws_that_view_prints(package, feedscope):
    source, transforms, ops = save(feedscope.folder), [NORMALIZE, *TORCHVISION], set()
    pairs = zip(batches(package, source, [NORMALIZE]), batches(package, source, transforms), strict=True)
    for plain, mixed in pairs:
        op, drawn = drawn_for(feedscope, source, mixed.keys[0], transforms)
        assert np.array_equal(np.load(feedscope.folder / "view.npy"), mixed["image"][0])
        theirs = (v2.CutMix if op == "cutmix" else v2.MixUp)(num_classes=CLASSES)
        lam = float(np.float32(drawn.get("lambda", 1)))
        theirs.make_params = lambda _, lam=lam, drawn=drawn, op=op: (
            {"box": box_of(drawn), "lam_adjusted": lam} if op == "cutmix" else {"lam": lam}
        )
        image, label = theirs(plain["image"], plain["label"])
        assert torch.equal(mixed["image"], image)
        torch.testing.assert_close(mixed["label"], label, rtol=0, atol=1e-7)
        assert op is None or drawn["partner"].startswith(f"{plain.keys[-1].sample}:")
        ops.add(op)
    assert ops == {"mixup", "cutmix", None}  # the last batch has one row


def test_deits_are_timms(package, feedscope, monkeypatch):
    source, transforms, ops = save(feedscope.folder, 96), [NORMALIZE, *DEIT], set()
    plains = batches(package, source, [NORMALIZE], batch_size=8)
    for plain, mixed in zip(plains, batches(package, source, transforms, batch_size=8), strict=True):
        op, drawn = drawn_for(feedscope, source, mixed.keys[0], transforms, loader__batch_size=8)
        theirs = timm_mixup.Mixup(0.8, 1.0, label_smoothing=0.1, num_classes=CLASSES)
        theirs._params_per_batch = lambda op=op, drawn=drawn: (float(drawn.get("lambda", 1)), op == "cutmix")
        if op == "cutmix":
            left, top, right, bottom = box_of(drawn)
            monkeypatch.setattr(timm_mixup, "rand_bbox", lambda *_, box=(top, bottom, left, right), **__: box)
        image, label = theirs(plain["image"], plain["label"])
        torch.testing.assert_close(mixed["image"], image, rtol=0, atol=1e-6)
        torch.testing.assert_close(mixed["label"], label, rtol=0, atol=1e-6)
        ops.add(op)
    assert ops == {"mixup", "cutmix", None}


def summarised(images, labels):
    """Of the first row of each batch, which was all 0 and of class 0, and whose partner was all 1."""
    images, shares = torch.stack(images)[:, 0, 0], torch.stack(labels)[:, 0, 0]
    rows, columns = images.amax(2), images.amax(1)
    return [shares, images.mean((1, 2)), rows.sum(1), columns.sum(1), rows.argmax(1), columns.argmax(1)]


def distance(ours, theirs):
    """Kolmogorov and Smirnov's."""
    ours, theirs = np.sort(ours.double().numpy().round(5)), np.sort(theirs.double().numpy().round(5))
    both = np.concatenate([ours, theirs])
    return np.abs(np.searchsorted(ours, both, "right") - np.searchsorted(theirs, both, "right")).max() / len(
        ours
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([{"op": "mixup", "alpha": 0.2}], v2.MixUp(alpha=0.2, num_classes=2)),
        ([{"op": "mixup", "alpha": 8}], v2.MixUp(alpha=8.0, num_classes=2)),
        ([{"op": "cutmix"}], v2.CutMix(num_classes=2)),
        (TORCHVISION, v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=2), v2.CutMix(num_classes=2)])),
        (DEIT, timm_mixup.Mixup(0.8, 1.0, prob=0.8, label_smoothing=0.1, num_classes=2)),
    ],
)
def test_the_draws_are_distributed_as_theirs(package, tmp_path, ours, theirs):
    count = 4000
    label = np.arange(2 * count) % 2
    image = np.broadcast_to(label[:, None, None, None], (2 * count, 1, HEIGHT, WIDTH)).astype(np.float32)
    mixed = batches(package, save(tmp_path, image=image, label=label), ours, batch_size=2, shuffle=False)
    torch.manual_seed(0)
    np.random.seed(0)
    expected = [theirs(torch.tensor(image[:2]), torch.tensor(label[:2])) for _ in range(count)]
    found = summarised([batch["image"] for batch in mixed], [batch["label"] for batch in mixed])
    # Equal distributions are further apart than this once in a thousand times.
    for one, other in zip(found, summarised(*map(list, zip(*expected, strict=True))), strict=True):
        assert distance(one, other) < 1.95 * (2 / count) ** 0.5


@pytest.mark.parametrize("mixes", [TORCHVISION, DEIT])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float16, torch.bfloat16])
def test_every_format_and_device_gives_the_same_mix(package, tmp_path, mixes, dtype):
    source = save(tmp_path)
    first = [] if dtype == torch.uint8 else [NORMALIZE]
    settings = {"epochs": 2, "output_dtype": dtype if dtype.itemsize == 2 else "auto"}
    wide = batches(package, source, [NORMALIZE, *mixes], epochs=2)
    planar = batches(package, source, first + mixes, workers=1, ram=0, **settings)
    for ours, exact in zip(planar, wide, strict=True):
        levels = ours["image"].float() if dtype == torch.uint8 else (ours["image"].float() / 4 + 0.5) * 255
        assert ours["image"].dtype == dtype and torch.equal(ours["label"], exact["label"])
        assert (levels - (exact["image"] / 4 + 0.5) * 255).abs().max() < 0.51
    for other in ({"workers": 3}, {"device": "emulated", "vram": "64MiB"}):
        interleaved = batches(package, source, first + mixes, channels_last=True, **settings | other)
        for ours, theirs in zip(interleaved, planar, strict=True):
            assert ours["image"].is_contiguous(memory_format=torch.channels_last)
            assert torch.equal(ours["image"], theirs["image"]) and torch.equal(ours["label"], theirs["label"])


def test_labels_that_are_soft_already_are_blended(package, tmp_path):
    hard = batches(package, save(tmp_path), TORCHVISION)
    source = save(tmp_path, label=np.eye(CLASSES, dtype=np.float32)[np.arange(43) % CLASSES])
    for ours, expected in zip(batches(package, source, TORCHVISION), hard, strict=True):
        assert torch.equal(ours["label"], expected["label"])


@pytest.mark.parametrize("device", ["cpu", "emulated"])
def test_a_skipped_row_is_no_ones_partner(feedscope, photos, device):
    (photos / "2/04.jpg").write_bytes(b"\xff\xd8 not a picture")
    resize = {"op": "resize", "size": [8, 8]}
    settings = {"source__on_error": "skip", "loader__device": device, "loader__batch_size": 24}
    plain = feedscope.dump("photos", transform=toml([resize]), **settings)
    settings["transform"] = toml([resize, {"op": "mixup", "alpha": 50}])
    mixed = feedscope.dump("photos", "--force", **settings)
    view = feedscope.json("view", "photos", "--key", f"{mixed['keys'][0, 0]}:0:0", "-o", "v.npy", **settings)
    lam = float(view["steps"][-1]["drawn"]["lambda"])
    assert len(mixed["image"]) == 23 and np.array_equal(
        np.load(feedscope.folder / "v.npy"), mixed["image"][0]
    )
    for name, rows in (("image", plain["image"]), ("label", np.eye(3)[plain["label"]])):
        expected = lam * rows + (1 - lam) * np.roll(rows, 1, 0)
        assert np.abs(mixed[name] - expected).max() < (0.501 if name == "image" else 1e-6)


def test_batches_of_one_keep_their_sizes_and_are_warned_of(package, photos):
    with pytest.warns(Warning, match="cutmix mixes nothing"):
        mixed = batches(package, "photos", [{"op": "cutmix"}], batch_size=1)
    for ours, plain in zip(mixed, batches(package, "photos", [], batch_size=1), strict=True):
        assert torch.equal(ours["image"], plain["image"])
        assert torch.equal(ours["label"], torch.eye(3)[plain["label"]])


def test_a_model_learns_from_soft_labels_and_its_run_replays(feedscope):
    label = np.arange(256) % CLASSES
    source = save(
        feedscope.folder, 256, image=np.eye(CLASSES, dtype=np.float32)[label][:, None, :].repeat(6, 1)
    )
    settings = {"workload__kind": "mlp", "run__epochs": 12, "loader__batch_size": 32, "transform": toml(DEIT)}
    summary = feedscope.json("run", source, "-o", "run.feedscope", workload__learning_rate=0.01, **settings)
    assert summary["violations"] == [] and summary["problems"] == []
    assert [each["name"] for each in summary["transforms"]] == ["mixup or cutmix"]
    # The labels' own entropy is a floor that whole numbers would not have.
    assert 0.39 < summary["epochs"][-1]["loss"] < 0.8 * summary["epochs"][0]["loss"]
    for sample, repeat, epoch in feedscope.rows("SELECT sample, repeat, epoch FROM views")[:3]:
        view = feedscope(
            "view", "run.feedscope", "--key", f"{sample}:{repeat}:{epoch}", "-o", "v.npy", "--force"
        )
        assert view.stderr == ""
    assert "set its num_classes" in feedscope("run", source, status=2, workload__classes=9, **settings).stderr


@pytest.mark.parametrize("device", ["cpu", "emulated"])
@pytest.mark.parametrize("bad", [-100, CLASSES])
def test_a_label_out_of_range_ends_the_run_whatever_the_guards_action(feedscope, device, bad):
    source = save(feedscope.folder, label=np.where(np.arange(43) == 17, bad, 1))
    settings = {"loader__device": device, "loader__batch_size": 43, "guards__action": "log"}
    transform = toml([{"op": "mixup", "num_classes": CLASSES}])
    summary = feedscope.json("run", source, "-o", "run.feedscope", status=1, transform=transform, **settings)
    (violation,) = summary["violations"]
    assert violation["guard"] == "labels" and violation["origin"].endswith("[17]")
    assert f"label is {bad}, but the classes of mixup go from 0 to 4" in violation["message"]


@pytest.mark.parametrize(
    ("mix", "blamed"), [({"op": "mixup"}, {2}), ({"op": "cutmix"}, {2}), ({"op": "mixup"} | AS_TIMM, {2, 5})]
)
def test_a_nan_is_traced_to_the_sample_that_brought_it(feedscope, mix, blamed):
    image = np.zeros((8, HEIGHT, WIDTH), np.float32)
    image[2] = np.nan
    settings = {"loader__batch_size": 8, "loader__shuffle": "false", "transform": toml([mix])}
    source = save(feedscope.folder, 8, image=image)
    violations = feedscope.json("run", source, "-o", "run.feedscope", status=1, **settings)["violations"]
    assert len(violations) == 2 and {int(each["origin"][-2]) for each in violations} == blamed
    assert all(("as the two are mixed" in each["message"]) == (len(blamed) == 2) for each in violations)


def test_a_mix_that_is_rarely_drawn_is_not_taken_for_a_stuck_one(feedscope):
    settings = {"run__epochs": 12, "loader__batch_size": 43, "transform": toml([{"op": "mixup", "p": 0.07}])}
    for seed in range(8):
        feedscope("run", save(feedscope.folder), "-o", "run.feedscope", "--force", run__seed=seed, **settings)
        assert "never change" not in feedscope("audit", "run.feedscope").stdout


def test_a_dataset_needs_its_classes(package):
    dataset = torch.utils.data.TensorDataset(torch.rand(6, 3, 4, 4), torch.arange(6) % 3)
    with pytest.raises(package.ConfigError, match="set num_classes"):
        batches(package, dataset, [{"op": "mixup"}])
    (batch,) = batches(package, dataset, [{"op": "mixup", "num_classes": 4}])
    assert batch["label"].shape == (6, 4) and torch.allclose(batch["label"].sum(1), torch.ones(6))


@pytest.mark.parametrize(
    ("transforms", "arrays", "words"),
    [
        ([{"op": "mixup"}, NORMALIZE], {}, "transform.1 (normalize): move it before mixup"),
        ([{"op": "mixup"}, {"op": "cutmix"}], {}, "give each p = 0.5"),
        ([TORCHVISION[0], DEIT[1]], {}, "the same label_smoothing"),
        ([{"op": "mixup", "alpha": 0}], {}, "alpha"),
        ([{"op": "mixup", "field": "label"}], {}, "besides the label"),
        ([{"op": "mixup"}], {"mask": np.zeros((43, HEIGHT, WIDTH), np.uint8)}, "a mask cannot be mixed"),
        ([{"op": "mixup"}], {"label": np.full(43, 0.5, np.float32)}, "one whole number"),
        ([{"op": "mixup"}], {"image": np.zeros((43, 4), np.int32)}, "expected uint8, float32"),
        ([{"op": "cutmix"}], {"image": np.zeros((43, 4), np.float32)}, "expected a picture"),
        ([{"op": "mixup", "num_classes": 3}], {"label": np.zeros((43, 4), np.float32)}, "num_classes is 3"),
        (DEIT, {"label": np.zeros((43, 4), np.float32)}, "label_smoothing takes whole numbers"),
        (
            [{"op": "gaussian_noise", "field": "label"}, {"op": "mixup"}],
            {"label": np.ones(43, np.uint8)},
            "as it is stored",
        ),
    ],
)
def test_what_cannot_be_mixed_is_refused(refused, tmp_path, transforms, arrays, words):
    assert words in refused(save(tmp_path, **arrays), transform=transforms)
