"""feedscope.Loader gives a dataset's own values, however it is written, or refuses it."""

import collections
import functools
import random
import time

import numpy as np
import pytest
import torch
from made_up import Numbers
from PIL import Image
from torch.utils.data import DataLoader, TensorDataset
from torchvision import datasets, transforms

RUN = "run.feedscope"
Pair = collections.namedtuple("Pair", "left right")


class Made:
    def __init__(self, make, length=8):
        self.make, self.length = make, length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.make(index)


def first_batch(package, make, **settings):
    return next(iter(package.Loader(Made(make), False, batch_size=4, shuffle=False, **settings)))


def random_part(rng, depth):
    """A function of a sample's generator."""
    kind = rng.choice(
        ["tensor", "array", "number", "list", "text", *["dict", "tuple", "named"] * (depth > 0)]
    )
    shape = [rng.choice([1, 2, 3, 300]) for _ in range(rng.randrange(2))] + [2] * rng.randrange(2)
    if kind in ("tensor", "array"):
        dtype = rng.choice(["?", "u1", "i1", "i2", "i4", "i8", "f2", "f4", "f8"])
        dress = torch.from_numpy if kind == "tensor" else np.asarray
        return lambda draw: dress(np.asarray(draw.random(shape) * 120).astype(dtype))
    if kind in ("number", "list"):
        number = rng.choice([float, int, lambda value: bool(value > 2**39)])
        length = rng.choice([1, 3, 257, 600])
        if kind == "number":
            return lambda draw: number(draw.random() * 2**40)
        return lambda draw: [number(value) for value in draw.random(length) * 2**40]
    if kind == "text":
        return lambda draw: str(draw.random())
    members = [random_part(rng, depth - 1) for _ in range(2 if kind == "named" else rng.randint(1, 3))]
    if kind == "dict":
        return lambda draw: {f"k{place}": member(draw) for place, member in enumerate(members)}
    if kind == "named":
        return lambda draw: Pair(*(member(draw) for member in members))
    return lambda draw: (torch.zeros(1), *(member(draw) for member in members))


def flattened(collated, sample):
    """A DataLoader gives a list of numbers as one tensor for each of its places."""
    if isinstance(sample, dict):
        return [leaf for key in sample for leaf in flattened(collated[key], sample[key])]
    if isinstance(sample, tuple):
        return [leaf for pair in zip(collated, sample, strict=True) for leaf in flattened(*pair)]
    return [torch.stack(collated, 1) if isinstance(sample, list) else collated]


@pytest.mark.parametrize("seed", range(40))
def test_batches_equal_a_dataloaders(package, seed):
    rng = random.Random(seed)
    part = random_part(rng, rng.randint(1, 6))
    dataset = Made(
        lambda index: {"index": index, "part": part(np.random.default_rng(index))}, rng.randint(1, 20)
    )
    settings = rng.choice([{}, {"ram": "auto", "workers": 3}, {"device": "emulated", "vram": "1MiB"}])
    loader = package.Loader(dataset, False, batch_size=3, shuffle=False, **settings)
    for _ in range(2):
        for batch, collated in zip(loader, DataLoader(dataset, 3), strict=True):
            for ours, theirs in zip(batch, flattened(collated, dataset[0]), strict=True):
                if isinstance(theirs, torch.Tensor):
                    assert ours.dtype == theirs.dtype and torch.equal(ours, theirs)
                else:
                    assert ours == list(theirs)


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda index: {"x": 0.0, "tokens": [1, 2] if index == 0 else [1, 2, 3]}, "tokens"),
        (lambda index: {"x": 0.0} | ({"weight": 2.0} if index else {}), "weight"),
        (lambda index: {"x": 0.0, "weight": None if index else 1.0}, "weight"),
        (lambda index: {"x": 0.0, "weight": 0.5 if index else 1}, "weight"),
        (lambda index: {"boxes": [torch.zeros(4)] * (index + 1)}, "boxes.1"),
        (lambda index: {"a.b": 1, "a": {"b": 2}}, "a.b"),
        (lambda index: {"rows": [torch.zeros(1)] * 300}, "rows.256"),
    ],
)
def test_what_no_batch_can_hold_is_refused_by_its_field(package, make, field):
    with pytest.raises(package.Error, match=field):
        first_batch(package, make)


@pytest.mark.parametrize(
    "values",
    [
        np.full((4, 6), value, dtype)
        for value, dtype in ((0.73, "f"), (-3000, "i"), (1500, "H"), (1500, ">H"), (True, "?"))
    ]
    + [np.arange(96, dtype="u1").reshape(4, 6, 4)],
)
def test_a_picture_keeps_its_values(package, values):
    picture = Image.fromarray(values)
    for field in first_batch(package, lambda _: {"image": picture, "depth": picture}):
        assert field[0].permute(1, 2, 0).squeeze().tolist() == values.tolist()


def test_a_palette_gives_colours_for_the_picture_and_indices_beside_it(package):
    picture = Image.new("P", (4, 4), 1)
    picture.putpalette([0, 0, 0, 10, 20, 30])
    colours, classes = first_batch(package, lambda _: {"image": picture, "segmentation": picture})
    assert (colours[0, :, 0, 0].tolist(), classes[0, :, 0, 0].tolist()) == ([10, 20, 30], [1])


class ByEpoch(Numbers):
    epoch = 0

    def __getitem__(self, index):
        return torch.full(
            (3, 4 + self.epoch, 5), self.epoch if index % 8 == 5 else 0, dtype=torch.uint8
        ), index


@pytest.mark.parametrize("device", ["cpu", "emulated"])
def test_augmentation_by_epoch_is_not_frozen(package, device):
    dataset = ByEpoch()
    settings = {"device": device, "workers": 2}
    loader = package.Loader(
        dataset, False, batch_size=8, transform=[{"op": "center_crop", "size": 4}], **settings
    )
    for dataset.epoch in range(3):
        for pictures, indices in loader:
            assert pictures[:, 0, 0, 0].tolist() == [dataset.epoch * (index % 8 == 5) for index in indices]
        time.sleep(0.05)


@pytest.mark.parametrize("tier", [{"ram": "auto"}, {"disk": "auto"}, {"device": "emulated", "vram": "1MiB"}])
def test_tiers_that_were_asked_for_are_checked_in_each_epoch(package, tier):
    late = []
    loader = package.Loader(
        Made(lambda index: (float(bool(late) and index >= 448), index), 512), False, batch_size=8, **tier
    )
    list(loader), list(loader)
    late.append(True)
    with pytest.raises(package.GuardError, match="purity"):
        list(loader)


@pytest.mark.parametrize("settings", [{}, {"device": "emulated"}])
def test_unseen_code_runs_only_while_the_loop_waits(package, settings):
    def draws_of(make_loader):
        loader, drawn = make_loader(Made(lambda _: random.random(), 24)), []
        random.seed(0)
        for _ in range(2):
            for batch in loader:
                time.sleep(0.005)
                drawn += [*torch.stack(list(batch)).flatten().tolist(), random.random()]
        return drawn

    ours = draws_of(lambda data: package.Loader(data, False, batch_size=4, shuffle=False, **settings))
    assert ours == draws_of(lambda data: DataLoader(data, 4))


def test_ranks_whose_steps_differ_are_told(package):
    with pytest.warns(package.FeedscopeWarning, match="ranks from 1 on take one step fewer"):
        loaders = [
            package.Loader(Numbers(33), False, batch_size=4, shuffle=False, rank=rank, world_size=2)
            for rank in (0, 1)
        ]
    assert sorted(key.sample for each in loaders for batch in each for key in batch.keys) == list(range(33))


@pytest.mark.parametrize("draws", [False, True])
def test_the_verdict_advises_asking(package, feedscope, draws):
    dataset = Made(lambda index: time.sleep(0.003) or float(index + draws * (draws and random.random())), 128)
    with package.Loader(dataset, RUN, batch_size=8) as loader:
        list(loader), list(loader)
    verdict = feedscope.json("summary", RUN)["verdict"]
    assert any("workers=4" in note and ('ram="auto"' in note) != draws for note in verdict["notes"])
    assert any(each["set"].startswith("tiers.") for each in verdict["advice"]) != draws


def test_a_prediction_knows_that_nothing_was_read_ahead(package, feedscope):
    with package.Loader(Numbers(64, sleep=0.002), RUN, batch_size=8) as loader:
        for _ in range(3):
            for _ in loader:
                time.sleep(0.02)
    # Whatever the times were, a read that overlaps the step is waited for less.
    own, ahead = (feedscope.json("what-if", RUN, **each) for each in ({}, {"loader__workers": 1}))
    assert ahead["wait_share"] < own["wait_share"] and ahead["picks_per_s"] > 1.05 * own["picks_per_s"]


def test_a_known_dataset_is_cached_until_the_script_changes_it(package, feedscope, photos):
    labels = np.zeros(512, "i8")
    with package.Loader(TensorDataset(torch.zeros(512), torch.from_numpy(labels)), RUN) as loader:
        sums = []
        for labels[300] in (0, 0, 7, 7):
            sums.append(sum(int(batch[1].sum()) for batch in loader))
    assert sums == [0, 0, 7, 7]
    assert [epoch["served"]["ram"] for epoch in feedscope.json("summary", RUN)["epochs"]] == [0, 512, 0, 512]

    steps = [transforms.Resize((8, 8)), transforms.ToTensor()]
    folder = datasets.ImageFolder(photos, transforms.Compose(steps))
    loader = package.Loader(folder, False, shuffle=False)
    [(plain, _)] = loader
    steps.append(transforms.Normalize(0, 0.5))
    [(doubled, _)] = loader
    assert torch.equal(doubled, 2 * plain)
    steps.append(transforms.RandomHorizontalFlip())
    with pytest.raises(package.ConfigError, match="make a new Loader"):
        list(loader)


def test_an_unshuffled_folder_gives_every_picture_alike_each_time(package, photos):
    loader = package.Loader(photos, False, shuffle=False, batch_size=7)
    first, second = (torch.cat([batch["image"] for batch in loader]) for _ in range(2))
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor()]
    steps.append(transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    expected = torch.stack(
        [picture for picture, _ in datasets.ImageFolder(photos, transforms.Compose(steps))]
    )
    assert torch.equal(first, second) and (first - expected).abs().mean() < 0.02
    assert [
        len(package.Loader(Numbers(10), False, batch_size=4, **each))
        for each in ({"shuffle": False}, {}, {"shuffle": False, "drop_last": True})
    ] == [3, 2, 2]


def test_rgb_pictures_have_one_normalisation_and_a_given_transform_is_all(package, tmp_path):
    for side in (32, 300):
        (tmp_path / str(side)).mkdir()
        Image.new("RGB", (side, side), "white").save(tmp_path / f"{side}/white.png")
    small, large = (next(iter(package.Loader(name, False)))["image"][0, :, 5, 5] for name in ("32", "300"))
    assert torch.equal(small, large)
    for transform in ([], lambda fields, keys: None):
        [batch] = package.Loader("300", False, transform=transform)
        assert (batch["image"].shape, batch["image"].dtype) == ((1, 3, 300, 300), torch.uint8)


def test_loaders_share_the_default_budgets(package, feedscope, synthetic):
    vast = functools.partial(package.Loader, synthetic, samples=2**20, shape=[2**18], batch_size=1)
    loaders = [package.Loader(synthetic, "small.feedscope"), *(vast(f"{n}.feedscope") for n in range(3))]
    for loader in loaders:
        iter(loader)
    query = "SELECT ram_budget_bytes, disk_budget_bytes, ram_available_bytes, disk_available_bytes FROM run"
    rows = np.array([feedscope.rows(query, f"{name}.feedscope")[0] for name in ("small", 0, 1, 2)])
    assert (rows > 0).all() and rows[0, 0] < 100 * 2**20
    assert (rows[:, :2].sum(0) <= rows[0, 2:] * [0.5, 0.1]).all() and rows[1, 0] > 0.3 * rows[0, 2]
