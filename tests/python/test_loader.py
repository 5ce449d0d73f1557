import gc
import itertools
import os
import random
import threading

import numpy as np
import pytest
import torch
from made_up import Numbers, Stream
from PIL import Image
from torchvision import datasets, transforms

RUN = "run.feedscope"


def contents(batches):
    return [(batch.keys, [rows.tolist() for rows in batch]) for batch in batches]


def test_a_pipeline_gives_what_dump_does_and_records_it(package, feedscope, photos):
    expected = feedscope.dump("photos.toml", "--epoch", 1)
    with package.Loader("photos.toml", session=RUN) as loader:
        assert len(loader) == len(list(loader)) == 9
        batches = []
        for batch in loader:
            batches.append(batch)
            package.log(loss=2.5)
        assert loader.origin(batches[0].keys[0].sample) == expected["origins"][0]

    assert np.array_equal(torch.cat([batch["image"] for batch in batches]), expected["image"])
    assert [[key.sample, key.repeat] for batch in batches for key in batch.keys] == expected["keys"].tolist()
    pictures, labels = batches[0]
    assert pictures is batches[0]["image"] and labels.dtype == torch.int64
    assert not pictures.untyped_storage().resizable(), "it should be the loader's own buffer"
    summary = feedscope.json("summary", RUN)
    assert (summary["status"], summary["epochs"][1]["loss"], summary["epochs"][1]["served"]["ram"]) == (
        "finished",
        2.5,
        72,
    )
    assert feedscope.json("audit", RUN)["result"] == "clean"
    assert feedscope.json("what-if", RUN, tiers__ram=0, tiers__disk=0)["served_share"]["source"] == 1


def test_a_dataset_of_pictures_of_any_size_takes_the_built_in_steps(package, feedscope, photos):
    steps = [{"op": "random_resized_crop", "size": 32}, {"op": "horizontal_flip"}]
    own = package.Loader(photos, False, batch_size=8, transform=steps)
    theirs = package.Loader(datasets.ImageFolder(photos), RUN, batch_size=8, transform=steps)
    for epoch in range(2):
        for expected, batch in zip(own.epoch(epoch), theirs.epoch(epoch), strict=True):
            assert batch.keys == expected.keys and torch.equal(batch["label"], expected["label"])
            assert (batch["image"].float() - expected["image"]).abs().mean() < 1
    assert theirs.origin(3) == own.origin(3)
    theirs.close()
    assert feedscope.json("summary", RUN)["epochs"][1]["served"]["ram"] == 24


class Segments(Numbers):
    def __init__(self, dress):
        super().__init__(8)
        self.dress = dress

    def __getitem__(self, index):
        classes = np.random.default_rng(index).integers(20, size=(12, 16), dtype=np.uint8)
        return torch.from_numpy(classes).expand(3, -1, -1), self.dress(classes)


CROP_AND_FLIP = [{"op": "random_crop", "size": 8}, {"op": "horizontal_flip"}]


@pytest.mark.parametrize(
    "dress",
    [
        Image.fromarray,
        lambda mask: Image.fromarray(mask).convert("P"),
        lambda mask: torch.tensor(mask).long(),
        lambda mask: mask[None],
    ],
)
def test_a_datasets_mask_moves_with_its_picture(package, dress):
    [batch] = package.Loader(Segments(dress), False, batch_size=8, transform=CROP_AND_FLIP)
    assert torch.equal(batch["mask"].long(), batch["image"][:, 0].long())


def test_a_target_that_will_not_move_is_warned_of(package):
    with pytest.warns(package.FeedscopeWarning, match="target has the picture's size"):
        package.Loader(Segments(np.float32), False, batch_size=8, transform=CROP_AND_FLIP)


def jitter(fields, keys):
    noise = torch.stack([torch.rand(4, generator=key.generator()) for key in keys])
    return {"data": fields["data"] + noise, "coin": torch.tensor([key.rng().bernoulli(0.5) for key in keys])}


def test_a_keyed_transform_gives_the_same_batches_whatever_the_workers(package):
    def two_epochs(**settings):
        loader = package.Loader(Numbers(), False, batch_size=8, transform=jitter, **settings)
        assert next(loader.epoch(0)).names == ["data", "label", "coin"]
        return contents(loader.epoch(0)), contents(loader.epoch(1))

    first, second = two_epochs(workers=1)
    assert (first, second) == two_epochs(workers=8, tiers={"ram": 0, "disk": 0})
    rows = [
        {key.sample: row for keys, (data, *_) in epoch for key, row in zip(keys, data, strict=True)}
        for epoch in (first, second)
    ]
    assert all(rows[0][sample] != rows[1][sample] for sample in range(64))


def test_a_transform_that_draws_from_elsewhere_is_stopped(package):
    loader = package.Loader(
        Numbers(), False, batch_size=8, transform=lambda fields, _: {"data": torch.rand(8, 4)}
    )
    with pytest.raises(package.GuardError, match="determinism"):
        next(iter(loader))


class RarelyFlipped(Numbers):
    def __getitem__(self, index):
        rows, label = super().__getitem__(index)
        return rows.flip(0) if random.random() < 0.2 else rows, label


@pytest.mark.parametrize("seed", range(3))
def test_a_cached_getitem_that_augments_is_stopped_before_the_first_batch(package, feedscope, seed):
    random.seed(seed)
    with pytest.raises(package.GuardError, match="Caching would freeze"):
        next(iter(package.Loader(RarelyFlipped(), RUN, batch_size=32, ram="auto")))
    summary = feedscope.json("summary", RUN)
    assert (summary["status"], summary["violations"][0]["guard"]) == ("stopped", "purity")
    assert summary["violations"][0]["origin"].startswith("files/")


def test_a_torchvision_dataset_that_augments_gives_new_views_unless_tiers_are_asked_for(package, photos):
    folder = datasets.ImageFolder(
        photos, transforms.Compose([transforms.RandomResizedCrop(16), transforms.ToTensor()])
    )
    loader = package.Loader(folder, False, shuffle=False)
    [(first, _)], [(second, _)] = loader, loader
    assert (first != second).flatten(1).any(1).sum() > 20
    with pytest.raises(package.GuardError, match="purity"):
        next(iter(package.Loader(folder, False, batch_size=8, mode="resident")))


def test_a_nan_is_stopped_before_the_model_sees_it(package, feedscope, synthetic):
    settings = {"nan_at": [40], "shuffle": False}
    seen = []
    with pytest.raises(package.GuardError, match="finite guard fired at step 2"):
        for batch in package.Loader(synthetic, RUN, **settings):
            seen.append(batch)
    assert len(seen) == 2
    assert feedscope.json("summary", RUN)["violations"][0]["sample"] == 40
    assert len(list(package.Loader(synthetic, False, guards={"action": "log"}, **settings))) == 8


def test_stopping_and_resuming_twice_gives_the_unbroken_run(package, feedscope):
    def make(session=False, batch_size=4):
        return package.Loader(Numbers(32), session, batch_size=batch_size, transform=jitter, prefetch=8)

    def endless(loader):
        return itertools.chain.from_iterable(itertools.repeat(loader))

    expected = contents(itertools.islice(endless(make()), 24))
    found, state = [], make().state_dict()
    for count in (5, 3, 6, 10):
        loader = make(RUN)
        loader.load_state_dict(state)
        found += contents(itertools.islice(endless(loader), count))
        torch.save(loader.state_dict(), "state.pt")
        state = torch.load("state.pt")
        loader.close()
    assert found == expected
    assert [(epoch["epoch"], epoch["steps"]) for epoch in feedscope.json("summary", RUN)["epochs"]] == [
        (1, 2),
        (2, 8),
    ]
    assert feedscope.json("audit", RUN)["result"] == "clean"

    loader = make()
    loader.load_state_dict(state | {"epoch": 1, "step": 6})
    assert contents(loader.epoch(1)) == expected[14:16]
    with pytest.raises(package.ConfigError, match="batch_size was 4 and is now 8"):
        make(batch_size=8).load_state_dict(state)


def test_other_threads_run_while_a_batch_is_awaited(package):
    asked, answered = threading.Event(), threading.Event()

    class Gated(Numbers):
        def __getitem__(self, index):
            if index == 5:
                asked.set()
                assert answered.wait(60)
            return super().__getitem__(index)

    helper = threading.Thread(target=lambda: asked.wait(60) and answered.set())
    helper.start()
    assert len(next(iter(package.Loader(Gated(), False))).keys) == 64
    helper.join()


def test_a_datasets_exception_arrives_as_it_is_or_is_skipped(package, feedscope):
    class Failing(Numbers):
        def __getitem__(self, index):
            if index == 9:
                raise OSError("half a file")
            return super().__getitem__(index)

    with pytest.raises(OSError, match="half a file"):
        list(package.Loader(Failing(), False, batch_size=8))
    assert (
        sum(len(batch.keys) for batch in package.Loader(Failing(), RUN, batch_size=8, on_error="skip")) == 63
    )
    [skipped] = feedscope.json("summary", RUN)["skipped"]
    assert skipped["origin"] == "files/9.bin" and "half a file" in skipped["reason"]


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        (Numbers(), {"batchsize": 8}, 'did you mean "batch_size"'),
        (Numbers(), {"num_workers": 8}, 'did you mean "workers"'),
        (Numbers(), {"ram": "plenty"}, "plenty"),
        (Numbers(), {"transform": [jitter, jitter]}, "at most one function"),
        (Numbers(3), {"batch_size": 1, "world_size": 8}, "8 ranks"),
        (Numbers(0), {}, "empty"),
        (Stream(shards=False), {}, "watch"),
        ("nowhere.toml", {}, "nowhere.toml"),
    ],
)
def test_what_cannot_work_is_refused_by_name(package, source, settings, message):
    with pytest.raises(package.Error, match=message):
        package.Loader(source, False, **settings)


def test_abandoned_iterators_and_loaders_leave_no_threads(package):
    def threads():
        gc.collect()
        return len(os.listdir("/proc/self/task"))

    next(iter(package.Loader(Numbers(), batch_size=8)))
    idle = threads()
    loader = package.Loader(Numbers(), batch_size=8)
    next(iter(loader))
    busy = threads()
    resident = []
    for _ in range(2):
        for _ in range(1000):
            next(iter(loader))
        assert threads() == busy > idle
        with open("/proc/self/statm") as pages:
            resident.append(int(pages.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    assert resident[1] - resident[0] < 8 * 2**20
    del loader
    assert threads() == idle
