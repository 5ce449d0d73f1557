"""Loader.from_dataloader(), and a Loader's sampler and collate_fn."""

import multiprocessing
import os
import random
import struct
import threading
import time

import numpy as np
import pytest
import torch
from made_up import Stream
from PIL import Image, ImageFile
from recipes import RECIPES
from torch.nn.utils.rnn import pad_sequence
from torch.utils import data
from torchvision import datasets, transforms
from torchvision.transforms import v2

RUN = "run.feedscope"
CROP = transforms.Compose([transforms.CenterCrop(40), transforms.ToTensor()])

pytestmark = pytest.mark.filterwarnings("ignore:from_dataloader")


def passes(loader, count=2):
    """With what the script draws next."""
    torch.manual_seed(3)
    made = []
    for epoch in range(count):
        if isinstance(loader.sampler, data.DistributedSampler):
            loader.sampler.set_epoch(epoch)
        made.append(list(loader))
    return made, torch.rand(3)


def assert_replaces(package, theirs, **settings):
    ours = package.Loader.from_dataloader(theirs, False, **settings)
    assert (
        len(ours) == len(theirs) and ours.dataset is theirs.dataset and ours.batch_size == theirs.batch_size
    )
    found, expected = passes(ours), passes(theirs)
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=0)
    assert type(found[0][0][0]) is type(expected[0][0][0])
    return ours


@pytest.mark.parametrize(
    "arguments",
    [
        lambda folder: {"shuffle": True, "drop_last": True},
        lambda folder: {"sampler": data.WeightedRandomSampler([9] + [1] * 23, 33)},
        lambda folder: {"sampler": data.DistributedSampler(folder, 5, 2)},
        lambda folder: {"sampler": data.SubsetRandomSampler(torch.tensor([5, 3, 20]))},
        lambda folder: {"dataset": data.Subset(folder + folder, [47, 0, 30, 2, 2, 9]), "shuffle": True},
    ],
)
def test_an_image_folder_gives_the_same_batches_in_the_same_order(package, photos, arguments):
    folder = datasets.ImageFolder(photos, CROP)
    folder.samples[:] = [(file, 7 * label) for file, label in reversed(folder.samples)]
    theirs = data.DataLoader(**{"dataset": folder, "batch_size": 5} | arguments(folder))
    assert assert_replaces(package, theirs).in_python == []


def test_odd_files_are_decoded_as_pillow_does_and_plain_ones_without_it(package, tmp_path, monkeypatch):
    folder = tmp_path / "odd/a"
    folder.mkdir(parents=True)
    noise = np.random.default_rng(0).integers(256, size=(44, 60, 4), dtype=np.uint8)
    picture = Image.fromarray(noise)
    turned = Image.Exif()
    turned[0x0112] = 6
    for extension in ("jpg", "png", "webp", "tif"):
        picture.convert("RGB").save(folder / f"turned.{extension}", exif=turned)
    for mode in ("RGBA", "LA", "P", "1"):
        picture.convert(mode).save(folder / f"{mode}.png")
    for mode in ("CMYK", "L"):
        picture.convert(mode).save(folder / f"{mode}.jpg")
    picture.save(folder / "alpha.webp")
    Image.fromarray(noise[..., 0].astype(np.uint16) * 3).save(folder / "deep.png")
    (folder / "cut.jpg").write_bytes((folder / "turned.jpg").read_bytes()[:-500])
    theirs = data.DataLoader(datasets.ImageFolder("odd", CROP), 4)

    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_replaces(package, theirs)
    ours = package.Loader.from_dataloader(theirs, False, ram=0, disk=0, purity=False)
    opened, original = set(), Image.open
    monkeypatch.setattr(Image, "open", lambda file: opened.add(os.path.basename(file.name)) or original(file))
    list(ours)
    assert opened == {"cut.jpg", "deep.png", "turned.tif"}
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", False)
    with pytest.raises(OSError, match="truncated"):
        list(ours)


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_is_taken_over_wholly(package, photos, name):
    theirs = data.DataLoader(datasets.ImageFolder(photos, RECIPES[name]), 8)
    ours = package.Loader.from_dataloader(theirs, False)
    assert ours.built_in and not ours.in_python
    assert [(rows.dtype, rows.shape) for rows in next(iter(ours))] == [
        (rows.dtype, rows.shape) for rows in next(iter(theirs))
    ]


def test_mnist_is_taken_over(package, tmp_path):
    raw = tmp_path / "MNIST/raw"
    raw.mkdir(parents=True)
    for split in ("train", "t10k"):
        pixels = np.random.default_rng(0).bytes(10 * 28 * 28)
        (raw / f"{split}-images-idx3-ubyte").write_bytes(struct.pack(">4i", 2051, 10, 28, 28) + pixels)
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 2049, 10) + bytes(range(10)))
    recipe = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.1,), (0.9,))])
    theirs = data.DataLoader(datasets.MNIST(tmp_path, transform=recipe), 4, shuffle=True)
    assert len(assert_replaces(package, theirs).built_in) == 1


class Sentences(data.Dataset):
    def __len__(self):
        return 11

    def __getitem__(self, index):
        return {"ids": torch.arange(index + 1), "pair": (index, 0.5)}


def padded(samples):
    """Its rows are not along dimension 0."""
    ids = pad_sequence([sample["ids"] for sample in samples])
    return {"ids": ids, "rest": data.default_collate([sample["pair"] for sample in samples])}


@pytest.mark.parametrize("workers", [0, 2])
def test_code_that_feedscope_does_not_know_runs_as_it_is(package, photos, workers):
    def relabelled(samples):
        assert {type(label) for _, label in samples} == {int}
        return {"pictures": torch.stack([picture for picture, _ in samples])}

    def replaces(dataset, **arguments):
        return assert_replaces(package, data.DataLoader(dataset, 4, True, num_workers=workers, **arguments))

    with pytest.warns(package.FeedscopeWarning, match="no quicker .* Sentences"):
        replaces(Sentences(), collate_fn=padded)
    replaces(data.TensorDataset(torch.full((9, 2), -torch.inf), torch.arange(9)))
    assert replaces(datasets.ImageFolder(photos, CROP), collate_fn=relabelled).built_in
    assert not replaces(datasets.ImageFolder(photos, CROP, lambda label: label + 1)).built_in
    halves = transforms.Compose([CROP, lambda picture: {"top": picture[:, :20]}])
    assert len(replaces(datasets.ImageFolder(photos, halves)).built_in) == 2
    assert not multiprocessing.active_children()


def test_a_collate_fn_takes_samples_of_any_length(package, feedscope, photos):
    with package.Loader(Sentences(), RUN, batch_size=4, shuffle=False, collate_fn=padded) as loader:
        torch.testing.assert_close(list(loader), list(data.DataLoader(Sentences(), 4, collate_fn=padded)))
    assert feedscope.json("audit", RUN)["result"] == "clean"
    assert "collate_fn is padded" in feedscope("what-if", RUN, loader__workers=4, status=2).stderr
    sizes = package.Loader(
        photos, False, batch_size=24, shuffle=False, transform=v2.ToImage(), collate_fn=list
    )
    assert [(picture.shape[1:], label) for picture, label in next(iter(sizes))] == [
        (picture.size[::-1], label) for picture, label in datasets.ImageFolder(photos)
    ]


class Failing(Sentences):
    def __init__(self, fail):
        self.fail = fail

    def __getitem__(self, index):
        return self.fail() if index == 5 else index


def test_a_failure_in_a_process_reaches_the_loop(package):
    def fails(how):
        return list(package.Loader.from_dataloader(data.DataLoader(Failing(how), 2, num_workers=2), False))

    with pytest.raises(ZeroDivisionError):
        fails(lambda: 1 / 0)
    with pytest.raises(package.Error, match="has died"):
        fails(lambda: os._exit(1))


def test_each_use_of_a_sample_has_its_own_draws_and_the_audit_expects_them(package, feedscope, photos):
    def views(session, **settings):
        crop = v2.RandomResizedCrop(8)
        with package.Loader(
            photos, session, batch_size=4, sampler=[3] * 6, transform=crop, **settings
        ) as loader:
            return [row.numpy().tobytes() for _ in range(2) for batch in loader for row in batch["image"]]

    assert len(set(views(RUN))) == 12
    assert feedscope.json("summary", RUN)["problems"] == []
    assert len({*views(False, rank=0, world_size=2), *views(False, rank=1, world_size=2)}) == 24


def test_ranks_with_a_distributed_sampler_and_their_own_seeds_pass_the_audit(package, feedscope, photos):
    folder = data.Subset(datasets.ImageFolder(photos, RECIPES["timm"]), range(23))
    for rank in (0, 1):
        theirs = data.DataLoader(folder, 5, sampler=data.DistributedSampler(folder, 2, rank))
        with package.Loader.from_dataloader(theirs, f"{rank}.feedscope", rank=rank, world_size=2) as ours:
            assert sum(len(labels) for epoch in (0, 1) for _, labels in ours.epoch(epoch)) == 24
    assert feedscope.json("audit", "0.feedscope", "1.feedscope")["result"] == "clean"


def test_draws_follow_the_scripts_seed_and_differ_for_a_loader_made_each_epoch(package, photos):
    theirs = data.DataLoader(datasets.ImageFolder(photos, RECIPES["timm"]), 8)

    def two_epochs(seed):
        torch.manual_seed(seed)
        return [float(next(iter(package.Loader.from_dataloader(theirs, False)))[0].sum()) for _ in range(2)]

    assert two_epochs(1) == two_epochs(1) and len({*two_epochs(1), *two_epochs(2)}) == 4


def test_resuming_within_an_epoch_needs_the_samplers_same_order(package, photos):
    def loader(sampler):
        return package.Loader(photos, False, batch_size=4, sampler=sampler, transform=v2.RandomCrop(8))

    first, resumed = (loader(data.DistributedSampler(range(24), 1, 0)) for _ in range(2))
    batches = first.epoch(3)
    next(batches)
    resumed.load_state_dict(state := first.state_dict())
    assert [batch.keys for batch in resumed.epoch(3)] == [batch.keys for batch in batches] != []
    resumed = loader(data.RandomSampler(range(24)))
    resumed.load_state_dict(state)
    with pytest.raises(package.ConfigError, match="another order"):
        iter(resumed)


class Reordering(data.DataLoader):
    pass


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        (data.DataLoader(Stream(shards=False)), "watch"),
        (Reordering(Sentences()), "subclass"),
        (data.DataLoader(Sentences(), None), "batch_size=None"),
        (data.DataLoader(Sentences(), batch_sampler=[[0], [1, 2]]), "batch_sampler is a list"),
        (data.DataLoader(Sentences(), sampler=["a"]), "whole numbers"),
        (data.DataLoader(Sentences(), sampler=[11]), "from 0 to 10"),
    ],
)
def test_what_cannot_be_matched_is_refused(package, loader, message):
    with pytest.raises(package.ConfigError, match=message):
        list(package.Loader.from_dataloader(loader, False))


@pytest.mark.parametrize(
    ("owner", "method", "patch", "message"),
    [
        (
            transforms.ToTensor,
            "__call__",
            lambda self, picture: v2.functional.to_image(picture) * 1.0,
            "ToTensor gives values",
        ),
        (Image.Image, "convert", lambda self, mode: Image.new(mode, self.size), "decoding gives values"),
    ],
)
def test_a_patched_library_fails_the_check(package, photos, monkeypatch, owner, method, patch, message):
    monkeypatch.setattr(owner, method, patch)
    with pytest.raises(package.ConfigError, match=f"cannot match .*00.jpg, {message}"):
        package.Loader.from_dataloader(data.DataLoader(datasets.ImageFolder(photos, CROP)), False)


def test_a_later_change_to_the_dataset_is_noticed(package, photos):
    folder = datasets.ImageFolder(photos, CROP)
    ours = package.Loader.from_dataloader(data.DataLoader(folder, 8), False)
    list(ours)
    folder.transform = RECIPES["timm"]
    with pytest.raises(package.ConfigError, match="has changed"):
        next(iter(ours))


@pytest.mark.parametrize(
    "change",
    [
        lambda ours, theirs: setattr(ours.batch_sampler, "batch_size", 6),
        lambda ours, theirs: setattr(theirs.batch_sampler, "drop_last", True),
        lambda ours, theirs: setattr(ours, "collate_fn", list),
        lambda ours, theirs: setattr(theirs, "collate_fn", list),
        lambda ours, theirs: setattr(ours, "generator", torch.Generator()),
    ],
)
def test_a_later_change_to_the_loader_is_refused(package, photos, change):
    theirs = data.DataLoader(datasets.ImageFolder(photos, CROP), 8)
    ours = package.Loader.from_dataloader(theirs, False)
    list(ours)
    change(ours, theirs)
    with pytest.raises(package.ConfigError, match="(batch_sampler|collate_fn|generator) has changed"):
        list(ours)


def numbered(photos, last=transforms.ToTensor()):  # noqa: B008
    folder = datasets.ImageFolder(photos, transforms.Compose([transforms.RandomResizedCrop(16), last]))
    folder.samples = [(file, place) for place, (file, _) in enumerate(folder.samples)]
    return folder


def crops(batches):
    return {
        (int(label), row.numpy().tobytes()) for batch in batches for row, label in zip(*batch, strict=True)
    }


def noisy(picture):
    return torch.rand(2)


@pytest.mark.parametrize("last", [transforms.ToTensor(), noisy], ids=["built in", "Python"])
def test_a_pass_draws_from_torchs_generator_as_it_is_then(package, photos, last):
    def loader(**settings):
        torch.manual_seed(0)
        return package.Loader.from_dataloader(data.DataLoader(numbered(photos, last), 8), False, **settings)

    first, restarted = loader(), loader()
    early, state, late = crops(first), torch.get_rng_state(), crops(first)
    assert not early & late and not crops(loader()) & crops(restarted)
    torch.set_rng_state(state)
    assert crops(restarted) == late
    torch.manual_seed(0)
    assert crops(first) == early
    fixed = loader(seed=5)
    assert crops(fixed.epoch(0)) == crops(fixed.epoch(0))


def test_a_restart_at_a_later_epoch_has_other_draws(package, photos):
    def restarted_at(epoch):
        torch.manual_seed(0)
        theirs = data.DataLoader(numbered(photos), 8, sampler=data.DistributedSampler(range(24), 1, 0))
        ours = package.Loader.from_dataloader(theirs, False)
        ours.sampler.set_epoch(epoch)
        return crops(ours)

    assert not restarted_at(0) & restarted_at(7)


def test_a_resumed_pass_has_the_draws_that_were_due(package, photos):
    first, resumed = (
        package.Loader.from_dataloader(data.DataLoader(numbered(photos), 8), False) for _ in "ab"
    )
    batches = iter(first)
    next(batches)
    resumed.load_state_dict(first.state_dict())
    assert crops(resumed) == crops(batches) != set()


def test_persistent_workers_draw_their_seed_once(package, photos):
    def loader(dataset, shuffle):
        return data.DataLoader(dataset, 8, shuffle, num_workers=1, persistent_workers=True)

    assert_replaces(package, loader(datasets.ImageFolder(photos, CROP), True))
    ours = package.Loader.from_dataloader(loader(numbered(photos), False), False)
    assert not crops(ours) & crops(ours)


def test_a_generator_for_the_order_does_not_fix_the_draws_without_workers(package, photos):
    ours = package.Loader.from_dataloader(
        data.DataLoader(numbered(photos), 8, generator=torch.Generator()), False
    )
    first, second = (crops(ours) for _ in "ab" if ours.generator.manual_seed(0))
    assert not first & second


@pytest.mark.parametrize("workers", [0, 1])
def test_passes_may_overlap_and_list_the_sampler_when_the_dataloader_does(
    package, feedscope, photos, workers
):
    def habits(loader):
        torch.manual_seed(0)
        batches = iter(loader)
        seen = [len(batches), torch.rand(1), *batches]
        for batch in loader:
            seen += batch, next(iter(loader))
        return seen, list(zip(loader, loader, strict=True)), torch.rand(1)

    theirs = data.DataLoader(datasets.ImageFolder(photos, CROP), 10, True, num_workers=workers)
    with package.Loader.from_dataloader(theirs, RUN) as ours:
        torch.testing.assert_close(habits(ours), habits(theirs), atol=1e-6, rtol=0)
        assert [name for name in vars(theirs) if name[0] != "_" and not hasattr(ours, name)] == []
    assert feedscope.json("summary", RUN)["epochs"]


class Slow(Sentences):
    def __getitem__(self, index):
        time.sleep(0.003)
        return index


@pytest.mark.parametrize("is_begun_here", [False, True])
def test_a_pass_on_another_thread_leaves_the_main_threads_draws_alone(package, is_begun_here):
    ours = package.Loader.from_dataloader(data.DataLoader(Slow(), 4), False)
    batches = iter(ours) if is_begun_here else ours
    if is_begun_here:
        next(batches)
    thread, drawn = threading.Thread(target=list, args=[batches]), []
    random.seed(1)
    thread.start()
    while thread.is_alive():
        drawn.append(random.random())
        time.sleep(0.001)
    own = random.Random(1)
    assert drawn == [own.random() for _ in drawn]
