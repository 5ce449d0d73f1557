"""Ordinary habits of training scripts that must not be taken for something else."""

import itertools
import math
import time

import pytest
import torch
from made_up import Numbers
from torch.utils.data import DataLoader, Subset, TensorDataset

RUN = "run.feedscope"
ROWS = torch.rand(96, 4, generator=torch.Generator().manual_seed(0))
pytestmark = pytest.mark.filterwarnings("ignore:the finite guard")


@pytest.fixture
def model():
    return torch.nn.Linear(4, 1)


@pytest.fixture
def summary(package, feedscope):
    return lambda: package.finish() and feedscope.json("summary", RUN)


def kinds(summary):
    return [each["kind"] for each in summary["problems"]]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_slow_sampler_is_the_cause(package, summary, workers):
    class Slow:
        def __iter__(self):
            return (time.sleep(0.1) or [index] for index in range(12))

    loader = package.watch(DataLoader(ROWS, batch_sampler=Slow(), num_workers=workers), RUN)
    list(loader)
    verdict = summary()["verdict"]
    assert (verdict["cause"], verdict["advice"]) == ("sampler", [])


def test_a_wrapper_that_is_not_watched_is_not_taken_for_the_model(package, summary, model):
    for rows in (time.sleep(0.2) or rows for rows in package.watch(DataLoader(ROWS, 16), RUN)):
        model(rows).sum().backward()
    assert "outside forward, backward and optimizer" in summary()["verdict"]["text"]


def test_a_second_loaders_waits_are_waits(package, summary, model):
    slow = DataLoader(Numbers(8, sleep=0.1))
    for rows, _ in zip(package.watch(DataLoader(ROWS, 12), RUN), slow, strict=False):
        model(rows).sum().backward()
    assert summary()["verdict"]["cause"] == "outside"


def test_a_bare_loader_has_no_wrapper_to_blame_however_quick_it_is(package, feedscope, summary):
    list(package.watch(DataLoader(range(96), 2), RUN))
    assert summary()["verdict"]["cause"] != "outside"
    assert feedscope.rows("SELECT total(asleep_ns) FROM costs WHERE task = 'handover'") == [(0,)]


def test_a_label_that_was_missing_without_harm_long_ago_is_not_blamed(package, summary, model):
    labels = torch.zeros(96)
    labels[[1, 81]] = math.nan
    for step, (rows, wanted) in enumerate(package.watch(DataLoader(TensorDataset(ROWS, labels), 8), RUN)):
        known = wanted.isfinite()
        ((model(rows)[known, 0] - wanted[known]).sum() * (math.nan if step == 10 else 1)).backward()
    (problem,) = summary()["problems"]
    assert (problem["step"], problem["samples"]) == (10, list(range(80, 88)))


def test_passes_over_the_training_loader_that_train_nothing_are_no_epochs(package, feedscope, summary, model):
    loader = package.watch(DataLoader(ROWS, 8, shuffle=True), RUN)
    sum(rows.sum() for rows in loader)
    for epoch in range(2):
        for step, rows in enumerate(loader):
            (model(rows).sum() * (math.nan if (epoch, step) == (1, 3) else 1)).backward()
        for rows in loader:
            with torch.no_grad():
                model(rows)
    found = summary()
    assert [(epoch["epoch"], epoch["steps"]) for epoch in found["epochs"]] == [(0, 12), (1, 12)]
    assert [(each["kind"], each["step"]) for each in found["problems"]] == [("non_finite", 15)]
    assert feedscope.rows("SELECT step FROM pauses WHERE kind = 'validation'") == [(11,), (23,)]


def test_a_teachers_pass_without_gradients_is_part_of_the_step(package, feedscope, summary, model):
    for rows in package.watch(DataLoader(ROWS, 8), RUN):
        with torch.no_grad():
            target = model(rows)
        loss = (model(rows) - target).sum() + 1
        package.log(loss=loss)
        loss.backward()
    assert kinds(summary()) == []
    assert feedscope.rows("SELECT count(*), sum(loss) FROM steps") == [(12, 12)]


def test_batches_that_cycle_replays_are_said_to_be_unseen(package, summary, model):
    for rows in itertools.islice(itertools.cycle(package.watch(DataLoader(ROWS, 8), RUN)), 40):
        model(rows).sum().backward()
    assert kinds(summary()) == ["unseen_steps"]


def test_a_nan_in_a_batch_that_was_skipped_is_not_blamed(package, summary, model):
    data = ROWS.clone()
    data[20] = math.nan
    for step, rows in enumerate(package.watch(DataLoader(data, 8), RUN)):
        if step != 2:
            (model(rows).sum() * (math.nan if step == 3 else 1)).backward()
    problem = summary()["problems"][0]
    assert (problem["step"], problem["samples"]) == (3, [*range(24, 32)])


def test_sparse_samples_that_differ_are_no_duplicates(package, summary):
    list(
        package.watch(DataLoader(torch.nn.functional.one_hot(torch.arange(200) * 97, 30_000).float(), 8), RUN)
    )
    assert kinds(summary()) == []


def test_a_seeded_sweep_may_repeat_its_order(package, summary):
    loader = package.watch(DataLoader(ROWS, 8, shuffle=True), RUN)
    for _ in range(3):
        torch.manual_seed(42)
        model = torch.nn.Linear(4, 1)
        for rows in itertools.chain(loader, loader):
            model(rows).sum().backward()
    assert kinds(summary()) == []


def test_shuffled_validation_in_eval_mode_is_checked_and_gets_no_loss(package, feedscope, summary, model):
    whole = TensorDataset(ROWS)
    training = package.watch(DataLoader(Subset(whole, range(64)), 8, shuffle=True), RUN)
    validation = iter(
        package.watch(DataLoader(Subset(whole, range(48, 96)), 6, shuffle=True), "held.feedscope")
    )
    for (rows,) in training:
        model.train()(rows).sum().backward()
        model.eval()(next(validation)[0])
    assert kinds(summary()) == ["validation_leak"]
    assert feedscope.rows("SELECT count(*), count(loss) FROM steps", "held.feedscope") == [(8, 0)]


def test_an_attribute_named_indices_excuses_a_subset_but_not_its_repeats(package, summary):
    class Part:
        def __init__(self):
            self.indices = list(range(48))

        def __len__(self):
            return 96

        def __iter__(self):
            return iter(self.indices * 2)

    loader = package.watch(DataLoader(ROWS, 4, sampler=Part()), RUN)
    list(loader), list(loader)
    assert kinds(summary()) == ["repeated"]


def test_the_iterator_is_still_torchs_and_vmap_does_no_harm(package, summary, model):
    batches = iter(package.watch(DataLoader(ROWS, 8), RUN))
    assert isinstance(batches, torch.utils.data.dataloader._BaseDataLoaderIter)
    next(batches)
    for rows in batches:
        torch.vmap(model)(rows).sum().backward()
    assert summary()["status"] == "finished"
