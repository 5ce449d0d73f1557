"""What the audit and the problems say of samplers, streams, splits, ranks and resumes."""

import itertools
import random
import time

import numpy as np
import pytest
import torch
from made_up import Numbers
from PIL import Image
from torch.utils import data
from torch.utils.data import DataLoader, IterableDataset, Subset
from torchvision import datasets
from torchvision.transforms import v2

RUN = "run.feedscope"
ROWS = torch.rand(400, 6, generator=torch.Generator().manual_seed(0))
pytestmark = pytest.mark.filterwarnings("ignore:the workers guard")


def kinds(feedscope, session=RUN):
    return [(each["kind"], each["level"]) for each in feedscope.json("summary", session)["problems"]]


@pytest.fixture
def problems_of(package, feedscope):
    def run(loader, epochs=3, before=lambda epoch: None):
        package.watch(loader, RUN)
        for epoch in range(epochs):
            before(epoch)
            list(loader)
        package.finish()
        return kinds(feedscope)

    return run


class Listed:
    def __init__(self, make):
        self.make = make

    def __len__(self):
        return 32

    def __iter__(self):
        order = self.make()
        return (order[first : first + 8] for first in range(0, len(order), 8))


def permutation(length):
    return torch.randperm(length).tolist()


class ClassBalanced(Listed):
    pass


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        (Listed(lambda: permutation(256)), []),
        (Listed(lambda: permutation(256)[:248]), []),
        (ClassBalanced(lambda: torch.randint(256, [256]).tolist()), []),
        (Listed(lambda: permutation(128) * 2), [("missing", "fault"), ("repeated", "fault")]),
        (Listed(lambda: permutation(224)), [("missing", "warning")]),
        (Listed(lambda: permutation(256) + permutation(64)), [("repeated", "warning")]),
    ],
)
def test_a_sampler_of_the_users_that_loses_or_doubles_data(problems_of, sampler, expected):
    assert problems_of(DataLoader(ROWS[:256], batch_sampler=sampler)) == expected


class Grouped(data.BatchSampler):
    def __iter__(self):
        order = sorted(self.sampler, key=lambda index: index % 2)
        return (order[first : first + 8] for first in range(0, len(order), 8))


@pytest.mark.parametrize("sets_epoch", [True, False])
def test_set_epoch_is_missed_under_another_sampler(problems_of, feedscope, sets_epoch):
    sampler = data.DistributedSampler(ROWS, 1, 0)
    found = problems_of(
        DataLoader(ROWS, batch_sampler=Grouped(sampler, 8, False)),
        before=lambda epoch: sampler.set_epoch(epoch * sets_epoch),
    )
    assert found == [("same_order", "fault")] * (not sets_epoch)
    assert ("set_epoch" in feedscope("summary", RUN).stdout) != sets_epoch


def test_the_audit_says_what_it_could_not_check(problems_of, feedscope):
    assert problems_of(DataLoader(ROWS, 8, sampler=data.WeightedRandomSampler([1.0] * 400, 400)), 1) == []
    assert "but could not check for missing samples" in feedscope.json("audit", RUN)["text"]


def share_of(rows):
    worker = data.get_worker_info()
    return rows[worker.id :: worker.num_workers]


class Shuffled(IterableDataset):
    epoch = 0

    def __iter__(self):
        return iter(share_of(ROWS[np.random.default_rng(self.epoch).permutation(400)]))


@pytest.mark.parametrize("persist", [True, False])
def test_a_stream_that_set_epoch_does_not_reach(problems_of, persist):
    stream = Shuffled()
    loader = DataLoader(stream, 8, num_workers=2, persistent_workers=persist)
    assert (
        problems_of(loader, before=lambda epoch: setattr(stream, "epoch", epoch))
        == [("same_order", "fault")] * persist
    )


class Made(IterableDataset):
    def __init__(self, make):
        self.make = make

    def __iter__(self):
        return iter(self.make())


def through_a_buffer(rows):
    waiting = list(rows[:200])
    for row in rows[200:]:
        waiting.append(row)
        yield waiting.pop(random.randrange(200))
    yield from waiting


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: share_of(ROWS), []),
        (lambda: through_a_buffer(share_of(ROWS)), []),
        (lambda: share_of(ROWS.round()), []),
        (lambda: through_a_buffer(ROWS), [("repeated", "fault")]),
        (lambda: (row + torch.rand(6) for row in ROWS), [("repeated", "warning")]),
    ],
)
def test_a_stream_that_is_not_sharded(problems_of, make, expected):
    assert problems_of(DataLoader(Made(make), 16, num_workers=2), 2) == expected


class Drawing(Numbers):
    def __getitem__(self, index):
        return index + np.random.rand(3)


def seed_by_worker(worker):
    np.random.seed(worker)


@pytest.mark.parametrize("start", [None, seed_by_worker])
def test_workers_with_the_same_draws_in_each_epoch(problems_of, start):
    loader = DataLoader(Drawing(), 8, shuffle=True, num_workers=2, worker_init_fn=start)
    assert problems_of(loader) == [("same_draws", "warning")] * bool(start)


def test_a_neighbour_in_place_of_a_bad_sample(problems_of, feedscope):
    class Substituting(Numbers):
        def __getitem__(self, index):
            return self[index + 1] if index % 10 == 0 else ROWS[index]

    assert problems_of(DataLoader(Substituting(200), 8)) == [("repeated", "warning")]
    assert feedscope.json("summary", RUN)["problems"][0]["samples"][:4] == [0, 1, 10, 11]


def test_a_hidden_folder_is_a_class(problems_of, feedscope, photos):
    (photos / ".ipynb_checkpoints").mkdir()
    Image.new("RGB", (8, 8)).save(photos / ".ipynb_checkpoints/a.png")
    folder = datasets.ImageFolder(photos, v2.Compose([v2.Resize((8, 8)), v2.PILToTensor()]))
    assert problems_of(DataLoader(folder, 4), 1) == [("hidden_class", "warning")]
    assert "class 0. It is .ipynb_checkpoints" in feedscope("summary", RUN).stdout
    feedscope("report", RUN, "-o", "private.html", "--no-images")
    assert "ipynb" not in (feedscope.folder / "private.html").read_text()


def train_and_validate(package, training, validation, epochs=2):
    training = package.watch(DataLoader(training, 4, shuffle=True), RUN)
    validation = package.watch(DataLoader(validation, 4), "held.feedscope")
    for _ in range(epochs):
        list(training)
        with torch.no_grad():
            list(validation)


def folder_of(photos, crop=v2.CenterCrop):
    return datasets.ImageFolder(photos, v2.Compose([v2.PILToTensor(), crop(16)]))


@pytest.mark.parametrize("overlap", [0, 10])
@pytest.mark.parametrize("by", ["files", "indices", "content"])
def test_validation_that_overlaps_training(package, feedscope, photos, by, overlap):
    ours, theirs = range(12 + overlap), range(12, 24)
    whole = data.TensorDataset(ROWS)
    splits = {
        "files": (Subset(folder_of(photos), ours), Subset(folder_of(photos), theirs)),
        "indices": (Subset(whole, ours), Subset(whole, theirs)),
        "content": (ROWS[ours], ROWS[theirs]),
    }
    train_and_validate(package, *splits[by])
    package.finish()

    expected = [("validation_leak", "warning" if by == "content" else "fault")] * bool(overlap)
    assert kinds(feedscope) == kinds(feedscope, "held.feedscope") == expected
    assert ("10 of the 12" in feedscope("summary", RUN).stdout) == bool(overlap)
    audit = feedscope.json("audit", "held.feedscope", RUN, status=int(bool(overlap)))
    assert [each["check"] for each in audit["findings"] if each["level"] == "fault"] == ["validation"] * bool(
        overlap
    )


def test_folds_may_overlap_each_other(package, feedscope):
    whole = data.TensorDataset(ROWS[:90])
    for fold in range(3):
        held = range(30 * fold, 30 * fold + 30)
        train_and_validate(package, Subset(whole, sorted(set(range(90)) - set(held))), Subset(whole, held))
    assert all(kinds(feedscope, file) == [] for file in package.finish())


@pytest.mark.parametrize("crop", [v2.CenterCrop, v2.RandomCrop])
def test_validation_that_shares_the_random_transform(package, feedscope, photos, crop):
    train_and_validate(package, *data.random_split(folder_of(photos, crop), [16, 8]))
    package.finish()
    expected = [("validation_augmented", "warning")] * (crop is v2.RandomCrop)
    assert kinds(feedscope) == kinds(feedscope, "held.feedscope") == expected


def split_by(seed):
    return data.random_split(data.TensorDataset(ROWS), [360, 40], torch.Generator().manual_seed(seed))[0]


def dealt_out(dataset, rank):
    return DataLoader(dataset, 6, sampler=data.DistributedSampler(dataset, 2, rank))


@pytest.mark.parametrize(
    ("loader_of", "is_faulty"),
    [
        (lambda rank: dealt_out(split_by(0), rank), False),
        (lambda rank: dealt_out(split_by(rank), rank), True),
        (lambda rank: DataLoader(ROWS[rank::2], 6, shuffle=True), False),
        (lambda rank: DataLoader(ROWS, 6, shuffle=True), True),
        (lambda rank: DataLoader(Made(lambda: ROWS[rank::2]), 6), False),
        (lambda rank: DataLoader(Made(lambda: ROWS), 6), True),
    ],
)
def test_ranks_are_compared_by_their_samples(package, feedscope, monkeypatch, loader_of, is_faulty):
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in (0, 1):
        monkeypatch.setenv("RANK", str(rank))
        list(package.watch(loader_of(rank), RUN))
        package.finish()
    assert (("rank_overlap", "fault") in kinds(feedscope)) == is_faulty
    assert (feedscope.json("audit", RUN, status=int(is_faulty))["result"] == "clean") != is_faulty


@pytest.mark.parametrize(
    ("start", "seed", "is_faulty"), [(12, 0, False), (10, 0, False), (0, 0, True), (12, 1, True)]
)
def test_a_resume_that_repeats(package, feedscope, start, seed, is_faulty):
    def run(name, seed, first, steps):
        generator = torch.Generator().manual_seed(seed)
        sampler = data.BatchSampler(data.RandomSampler(range(160), generator=generator), 8, False)

        class SkipBatchSampler:
            def __init__(self):
                self.batch_sampler = sampler

            def __iter__(self):
                return itertools.islice(sampler, first, first + steps)

        list(package.watch(DataLoader(ROWS[:160], batch_sampler=SkipBatchSampler()), name))
        package.finish()

    run("died.feedscope", 0, 0, 12)
    run("resumed.feedscope", seed, start, 20 - start if start else 8)
    audit = feedscope.json("audit", "resumed.feedscope", "died.feedscope", status=int(is_faulty))
    assert [each["check"] for each in audit["findings"] if each["level"] == "fault"] == ["resume"] * is_faulty


def test_one_slow_sample_in_an_early_epoch_leads_the_summary(package, feedscope):
    class OnceSlow(Numbers):
        is_slow = True

        def __getitem__(self, index):
            time.sleep(2 * (index == 41 and self.is_slow))
            return super().__getitem__(index)

    loader = package.watch(DataLoader(OnceSlow(), 2, num_workers=2), RUN)
    for _ in range(2):
        list(loader)
        loader.dataset.is_slow = False
    package.finish()
    [stall] = feedscope.json("summary", RUN)["problems"]
    assert [stall[key] for key in ("kind", "step", "samples", "origins", "worker")] == [
        "stall",
        20,
        [41],
        ["files/41.bin"],
        0,
    ]
    assert "41.bin" in feedscope("summary", RUN).stdout.splitlines()[1]
