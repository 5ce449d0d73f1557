"""The step and the file behind a NaN, however the script fetches and collates."""

import contextlib
import itertools
import math
import queue
import threading

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, default_collate

RUN = "run.feedscope"
pytestmark = pytest.mark.filterwarnings("ignore:the finite guard")


class Items:
    def __init__(self, make, length=24):
        self.make, self.files = make, [f"/data/{index}.bin" for index in range(length)]

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        return self.make(index)


def noise(index, *shape):
    return torch.rand(*shape, generator=torch.Generator().manual_seed(index))


def labelled(index):
    return noise(index, 32), index


class Trainer:
    """Its loss is NaN for sample 13, though no value in the data is."""

    def __init__(self, bad=13):
        self.model, self.bad = torch.nn.Linear(32, 1), bad
        self.optimizer = torch.optim.SGD(self.model.parameters(), 1e-3)

    def loss(self, x, labels):
        return (self.model(x)[:, 0] * 0 / (labels != self.bad)).mean()

    def step(self, x, labels):
        self.optimizer.zero_grad()
        self.loss(x, labels).backward()
        self.optimizer.step()


def first_problem(package, feedscope):
    package.finish()
    problem = feedscope.json("summary", RUN)["problems"][0]
    return problem["step"], problem["samples"]


def ahead(batches, depth):
    batches = iter(batches)
    waiting = list(itertools.islice(batches, depth))
    while waiting:
        waiting += itertools.islice(batches, 1)
        yield waiting.pop(0)


def threaded(batches):
    waiting = queue.Queue(3)
    threading.Thread(target=lambda: [waiting.put(each) for each in itertools.chain(batches, [None])]).start()
    return iter(waiting.get, None)


def in_groups(batches):
    batches = iter(batches)
    while group := list(itertools.islice(batches, 4)):
        yield from group


@pytest.mark.parametrize("change", [lambda x: x, lambda x: (x - 0.5) / 0.3], ids=["same", "normalised"])
@pytest.mark.parametrize(
    "wrap",
    [iter, lambda each: ahead(each, 1), lambda each: ahead(each, 5), threaded, in_groups],
    ids=["plain", "one ahead", "five ahead", "thread", "groups"],
)
def test_a_step_is_the_batch_that_the_model_takes(package, feedscope, wrap, change):
    trainer, loader = Trainer(), package.watch(DataLoader(Items(labelled), 2), RUN)
    for _ in range(2):
        for x, labels in wrap(loader):
            trainer.step(change(x), labels)
    assert first_problem(package, feedscope) == (6, [12, 13])
    assert feedscope.rows("SELECT steps FROM epochs") == [(12,), (12,)]
    assert feedscope.rows("SELECT count(loss), min(step) FILTER (WHERE loss = 'NaN') FROM steps") == [(24, 6)]


@pytest.mark.parametrize("group", [1, 4])
def test_a_plain_loop_may_keep_its_batches_for_later(package, feedscope, group):
    trainer, kept = Trainer(), []
    for batch in package.watch(DataLoader(Items(labelled), 2), RUN):
        kept.append(batch)
        if len(kept) > group:
            [trainer.step(*kept.pop(0)) for _ in range(group)]
    assert first_problem(package, feedscope) == (6, [12, 13])


def test_where_the_batch_is_in_doubt_every_candidate_is_named(package, feedscope):
    trainer = Trainer()
    for x, labels in ahead(package.watch(DataLoader(Items(labelled), 2), RUN), 1):
        trainer.step(torch.randn_like(x), labels)
    assert first_problem(package, feedscope) == (6, [12, 13, 14, 15])
    assert "steps 6 and 7; which, cannot be told" in feedscope("summary", RUN).stdout
    assert feedscope.rows("SELECT DISTINCT step FROM kept_rows") == [(6,), (7,)]


def test_a_peek_and_a_batch_that_is_never_used_are_no_steps(package, feedscope):
    trainer, loader = Trainer(), package.watch(DataLoader(Items(labelled), 2), RUN)
    next(iter(loader))
    for step, batch in enumerate(loader):
        if step == 9:
            break
        trainer.step(*batch)
    assert first_problem(package, feedscope) == (6, [12, 13])
    assert feedscope.rows("SELECT epoch, steps FROM epochs") == [(0, 9)]


@pytest.mark.parametrize("skipped", [3, 5])
def test_batches_that_a_resume_skips_are_not_taken_for_prefetched(package, feedscope, skipped):
    trainer, batches = Trainer(), iter(package.watch(DataLoader(Items(labelled), 2), RUN))
    for _ in range(skipped):
        next(batches)
    with contextlib.suppress(StopIteration):
        while True:
            x, labels = next(batches)
            trainer.step(x * 2, labels)
    assert first_problem(package, feedscope) == (6, [12, 13])


def test_a_bad_gradient_is_not_blamed_on_the_batch_after_it(package, feedscope):
    trainer = Trainer(bad=-1)
    for x, labels in package.watch(DataLoader(Items(labelled), 2), RUN):
        trainer.optimizer.zero_grad()
        (trainer.model(x)[:, 0] * (labels != 13)).square().sqrt().sum().backward()
        trainer.optimizer.step()
    assert first_problem(package, feedscope) == (6, [12, 13])
    assert feedscope.rows("SELECT step, context, field FROM violations") == [(6, "gradients", "weight")]
    assert "not finite in 5 of 12 steps" in feedscope("summary", RUN).stdout.splitlines()[1]


def test_a_script_that_stops_before_the_backward_pass_has_its_nan_named(package, feedscope):
    trainer = Trainer(bad=-1)
    data = Items(lambda index: (noise(index, 32) * (math.nan if index == 13 else 1), index))
    for batch in package.watch(DataLoader(data, 2), RUN):
        if not (loss := trainer.loss(*batch)).isfinite():
            break
        loss.backward()
    assert first_problem(package, feedscope) == (6, [13])


def test_a_masks_inf_is_not_taken_for_the_cause(package, feedscope):
    trainer = Trainer()
    data = Items(lambda index: (*labelled(index), torch.tensor([0, -math.inf])))
    for x, labels, _ in package.watch(DataLoader(data, 2), RUN):
        trainer.step(x, labels)
    assert first_problem(package, feedscope) == (6, [12, 13])
    assert feedscope.rows("SELECT context FROM violations") == [("loss",)]


def test_a_compiled_model_is_seen_and_does_not_warn(package, feedscope, recwarn):
    trainer = Trainer()
    trainer.model = torch.compile(trainer.model, backend="eager")
    for batch in ahead(package.watch(DataLoader(Items(labelled), 2), RUN), 1):
        trainer.step(*batch)
    assert first_problem(package, feedscope) == (6, [12, 13])
    assert not [each for each in recwarn if "global hooks" in str(each.message)]


def test_a_compiled_step_has_its_loss_found(package, feedscope):
    step = torch.compile(Trainer().step, backend="eager")
    for batch in package.watch(DataLoader(Items(labelled), 2), RUN):
        step(*batch)
    assert first_problem(package, feedscope) == (6, [12, 13])


def spoilt(tensor, is_bad):
    tensor.view(-1)[-2] = math.nan if is_bad else 0.5
    return tensor


def sorted_and_padded(clips):
    return torch.nn.utils.rnn.pad_sequence(sorted(clips, key=len, reverse=True), batch_first=True)


def detection(index):
    return noise(index, 3, 20 + index, 30), {
        "boxes": spoilt(noise(index, 4 if index == 10 else 2, 4), index == 10)
    }


COLLATES = {
    "sorts": (
        lambda index: spoilt(noise(index, 200 + 9 * index), index == 10),
        sorted_and_padded,
        [11, 10, 9, 8],
    ),
    "drops None": (
        lambda index: None if index == 8 else spoilt(noise(index, 3, 8, 8), index == 10),
        lambda samples: default_collate([each for each in samples if each is not None]),
        [9, 10, 11],
    ),
    "drops its own choice": (
        lambda index: (spoilt(noise(index, 3, 8, 8), index == 10), index),
        lambda samples: default_collate([each for each in samples if each[1] != 8]),
        [9, 10, 11],
    ),
    "nests": (detection, lambda samples: tuple(zip(*samples, strict=True)), [8, 9, 10, 11]),
    "lists": (detection, list, [8, 9, 10, 11]),
}


def sum_of(batch):
    if isinstance(batch, torch.Tensor):
        return batch.sum()
    return sum(map(sum_of, batch.values() if isinstance(batch, dict) else batch))


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("kind", COLLATES)
def test_the_file_is_right_whatever_collate_fn_does(package, feedscope, kind, workers):
    make, collate, rows = COLLATES[kind]
    for batch in package.watch(DataLoader(Items(make), 4, collate_fn=collate, num_workers=workers), RUN):
        package.log(loss=sum_of(batch))
    assert first_problem(package, feedscope) == (2, [10])
    assert feedscope.rows("SELECT origin FROM violations") == [("/data/10.bin",)]
    assert feedscope.rows("SELECT sample, in_order FROM kept_rows ORDER BY row") == [(row, 1) for row in rows]
    assert feedscope.json("summary", RUN)["epochs"][0]["picks"] == 20 + len(rows)
    assert feedscope.json("audit", RUN)["epochs"][0]["skipped"] == 4 - len(rows)
    assert feedscope.rows("SELECT sample FROM views WHERE step = 0 AND length(thumbnail) > 0") == [
        (0,),
        (1,),
        (2,),
        (3,),
    ]


def test_rows_that_were_mixed_are_given_no_files(package, feedscope):
    def mixup(samples):
        return 0.6 * torch.stack(samples) + 0.4 * torch.stack(samples[::-1])

    data = Items(lambda index: spoilt(noise(index, 3, 8, 8), index == 10))
    for batch in package.watch(DataLoader(data, 4, collate_fn=mixup), RUN):
        package.log(loss=batch.sum())
    assert first_problem(package, feedscope) == (2, [10])
    assert "which row is whose cannot be told" in feedscope("dump", RUN, "-o", "kept").stderr


def test_a_ragged_batchs_views_are_seen_to_change(package, feedscope):
    loader = package.watch(
        DataLoader(Items(lambda index: (torch.rand(3, 20 + index, 30), {})), 4, collate_fn=list), RUN
    )
    list(loader), list(loader)
    package.finish()
    assert "Views change" in feedscope("audit", RUN).stdout


def test_any_iterable_or_function_is_watched(package, feedscope):
    batches = [(noise(step, 5, 32), torch.arange(5) + 5 * step) for step in range(6)]
    trainer, iterable, function = (
        Trainer(),
        package.watch(batches, RUN),
        package.watch(batches.__getitem__, "f.feedscope"),
    )
    assert len(iterable) == 6
    for _ in range(2):
        for batch in iterable:
            trainer.step(*batch)
    for step in range(6):
        Trainer().step(*function(step))
    assert first_problem(package, feedscope) == (2, [10, 11, 12, 13, 14])
    assert feedscope.rows("SELECT steps, source_picks FROM epochs") == [(6, 30), (6, 30)]
    summary = feedscope.json("summary", "f.feedscope")
    assert (summary["problems"][0]["step"], summary["epochs"][0]["picks"], summary["dataloader"]) == (
        2,
        30,
        None,
    )


def test_an_endless_iterable_has_its_loaders_epochs_and_files(package, feedscope):
    def cycle(loader):
        while True:
            yield from loader

    trainer, batches = Trainer(), package.watch(cycle(DataLoader(Items(labelled), 2)), RUN)
    for _ in range(30):
        trainer.step(*next(batches))
    package.finish()
    assert feedscope.rows("SELECT steps FROM epochs") == [(12,), (12,), (6,)]
    assert [each["origins"] for each in feedscope.json("summary", RUN)["problems"]] == [
        ["/data/12.bin", "/data/13.bin"]
    ]


def test_evaluating_on_the_training_loader_takes_no_step(package, feedscope):
    trainer, loader = Trainer(bad=-1), package.watch(DataLoader(Items(labelled), 2, shuffle=True), RUN)
    for step, batch in enumerate(loader):
        trainer.step(*batch)
        with torch.no_grad():
            for other in loader if step == 5 else ():
                trainer.loss(*other)
    package.finish()
    assert (
        feedscope.rows("SELECT steps FROM epochs")
        == feedscope.rows("SELECT steps FROM epochs", "run.validation.feedscope")
        == [(12,)]
    )
    assert feedscope.rows("SELECT step, kind FROM pauses") == [(5, "validation")]
    assert feedscope.json("summary", RUN)["problems"] == []


def test_what_records_nothing_or_sees_no_loss_says_so(package, feedscope):
    package.watch(DataLoader(np.zeros(4)), "unused.feedscope")
    list(package.watch(DataLoader(np.arange(4.0)), RUN))
    with pytest.warns(package.FeedscopeWarning, match="took no batch from it"):
        package.finish()
    assert "NaNs were not looked for" in feedscope("summary", RUN).stdout
