"""Steps of real pipelines, made again. FEEDSCOPE_THOROUGH=1 tries each with every way of running workers."""

import itertools
import os
import random

import numpy as np
import pytest
import torch
from conftest import THOROUGH
from PIL import Image
from replayed import PIPELINES, Drawing, Pictures, seed_worker
from torch.utils.data import DataLoader, Subset

RUN = "run.feedscope"
WAYS = [(0, None, False), *itertools.product((2, 8), ("fork", "spawn"), (False, True))]
QUICK = [
    ("torchvision", *WAYS[1]),
    ("torchvision_v2", *WAYS[0]),
    ("timm", *WAYS[6]),
    ("albumentations", *WAYS[0]),
    ("albumentations", *WAYS[1]),
    ("albumentations_seeded", *WAYS[2]),
    ("timm", *WAYS[4]),
]


def recorded(package, loader, epochs=3):
    package.watch(loader, RUN)
    # The script's own draws come between the batches.
    batches = [(batch, torch.rand(700), random.random())[0] for _ in range(epochs) for batch in loader]
    package.finish()
    return batches


def is_equal(batch, other):
    return all(torch.equal(ours, theirs) for ours, theirs in zip(batch, other, strict=True))


@pytest.mark.parametrize(
    ("pipeline", "workers", "context", "persistent"),
    [(name, *way) for name in PIPELINES for way in WAYS] if THOROUGH else QUICK,
)
def test_steps_of_three_epochs_replay_bit_for_bit(package, photos, pipeline, workers, context, persistent):
    def loader():
        dataset = Pictures(photos, pipeline)
        return DataLoader(
            dataset,
            2,
            shuffle=True,
            num_workers=workers,
            multiprocessing_context=context,
            persistent_workers=persistent,
        )

    batches = recorded(package, loader())
    for step in [0, *random.Random(workers).sample(range(len(batches)), 6)]:
        assert is_equal(package.replay(loader(), RUN, step), batches[step]), step


@pytest.mark.parametrize("workers", [0, 2])
def test_every_kind_of_generator_is_set_and_none_is_disturbed(package, workers):
    def loader():
        return DataLoader(
            Subset(Drawing(), range(3, 40)), 4, shuffle=True, num_workers=workers, worker_init_fn=seed_worker
        )

    batches, again = recorded(package, loader()), loader()
    states = torch.get_rng_state(), random.getstate(), np.random.get_state()[1].copy()
    for step, batch in enumerate(batches):
        assert torch.equal(package.replay(again, RUN, step), batch), step
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert (np.random.get_state()[1] == states[2]).all()


def test_a_step_costs_under_100_bytes(package, feedscope, photos):
    dataset = Subset(Pictures(photos, "timm"), [*range(24)] * 10)
    steps = len(
        recorded(package, DataLoader(dataset, 1, shuffle=True, num_workers=2, worker_init_fn=seed_worker))
    )
    [(size,)] = feedscope.rows(
        "SELECT (SELECT sum(length(recipe)) FROM replays) + (SELECT sum(length(state)) FROM generator_states)"
    )
    assert size / steps < 100


def test_samples_that_collate_fn_drops_and_batches_by_one_call_replay(package):
    def dropping(samples):
        return torch.stack([each for each in samples if each is not None])

    class Holed(Drawing):
        def __getitem__(self, index):
            return (super().__getitem__(index), None)[index == 5]

    rows = torch.rand(12, 3)
    by_lists = DataLoader(
        torch.utils.data.TensorDataset(rows),
        None,
        sampler=[[3, 1], [0], [7, 8]],
        collate_fn=lambda batch: batch[0],
    )
    for loader in (DataLoader(Holed(), 4, collate_fn=dropping), by_lists, DataLoader(Drawing(), None)):
        batches = recorded(package, loader, epochs=1)
        assert all(torch.equal(package.replay(loader, RUN, step), batches[step]) for step in (1, 2))


@pytest.mark.parametrize("side", [32, 512])
def test_a_file_with_one_changed_pixel_is_reported(package, photos, side):
    dataset = Pictures(photos, None, side)
    loader = DataLoader(dataset, 4)
    recorded(package, loader, epochs=1)
    file = next(each for each in dataset.paths[4:8] if each.suffix == ".png")
    with Image.open(file) as picture:
        picture.putpixel((20, 20), tuple(255 - each for each in picture.getpixel((20, 20))))
        picture.save(file)
    with pytest.raises(package.DataError, match=file.name):
        package.replay(loader, RUN, 1)
    package.replay(loader, RUN, 0)


def test_one_changed_value_in_a_large_batch_is_reported(package):
    rows = torch.rand(8, 3, 512, 512)
    recorded(package, loader := DataLoader(rows, 8), epochs=1)
    assert torch.equal(package.replay(loader, RUN, 0), rows)
    rows[5, 1, 300, 77] = 0
    with pytest.raises(package.DataError):
        package.replay(loader, RUN, 0)


def test_what_cannot_be_replayed_says_why(package):
    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            return iter(torch.rand(8, 3))

    class Unseeded(Drawing):
        def __getitem__(self, index):
            return torch.tensor(list(os.urandom(8)))

    for dataset, error, words in (
        (Stream(), package.ConfigError, "IterableDataset"),
        (Unseeded(), package.DataError, "differently"),
    ):
        recorded(package, loader := DataLoader(dataset, 4), epochs=1)
        with pytest.raises(error, match=words):
            package.replay(loader, RUN, 1)
    with pytest.raises(package.ConfigError, match="no step 99"):
        package.replay(loader, RUN, 99)
    with pytest.raises(package.DataError, match="this loader has a Drawing"):
        package.replay(DataLoader(Drawing()), RUN, 1)


def test_the_command_adds_a_step_to_the_session_and_trains_nothing(feedscope, photos):
    script = """
        import sys, torch, torchvision
        from torchvision.transforms import v2
        members = [v2.RandomResizedCrop(24), v2.RandomHorizontalFlip(), v2.PILToTensor()]
        data = torchvision.datasets.ImageFolder(sys.argv[1], v2.Compose(members))
        for _ in torch.utils.data.DataLoader(torch.utils.data.Subset(data, range(4))):
            pass
        loader = torch.utils.data.DataLoader(data, 4, True, num_workers=2)
        batches = []
        try:
            batches = [pictures for _ in range(2) for pictures, _ in loader]
        finally:
            torch.save(batches, "seen.pt")
    """
    feedscope.python("-m", "feedscope", "-o", RUN, "train.py", photos, script=script)
    seen, session = torch.load(feedscope.folder / "seen.pt"), "run.loader2.feedscope"
    (feedscope.folder / "seen.pt").unlink()
    feedscope.python("-m", "feedscope", "--replay", session, "--step", 9, "train.py", photos)
    assert not (feedscope.folder / "seen.pt").exists()
    feedscope("dump", session, "--first-step", 9, "-o", "dump")
    assert (np.load(feedscope.folder / "dump/image.npy") == seen[9].numpy()).all()
    assert feedscope.rows("SELECT count(DISTINCT row), count(*) FROM portraits WHERE step = 9", session) == [
        (4, 4 * 5)
    ]
    for file in photos.glob("*/*"):
        Image.new("RGB", (50, 50)).save(file)
    result = feedscope.python(
        "-m", "feedscope", "--replay", session, "--step", 8, "train.py", photos, status=1
    )
    assert "written since the run began" in result.stderr
    assert feedscope.rows("SELECT DISTINCT step FROM kept_rows", session) == [(9,)]
