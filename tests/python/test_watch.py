import gc
import os
import random
import threading
import time
import warnings

import numpy as np
import pytest
import torch
from made_up import Noisy, NoisyStream, Numbers, OwnGenerator, Stream, check_own_dataset, seed_alike
from torch.utils import data
from torch.utils.data import DataLoader
from torchvision import datasets, transforms
from torchvision.transforms import v2

RUN = "run.feedscope"


def take(loader, epochs=1, step_seconds=0.0):
    for _ in range(epochs):
        for _ in loader:
            time.sleep(step_seconds)


def all_draws(loader):
    """The batches of two epochs, and what each global generator gives between them and after."""
    torch.manual_seed(3), random.seed(3), np.random.seed(3)
    seen = [(repr(batch), torch.rand(1).item()) for _ in range(2) for batch in loader]
    return seen, torch.rand(1).item(), random.random(), np.random.rand()


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (Noisy(), {"shuffle": True}),
        (Noisy(), {"shuffle": True, "num_workers": 2}),
        (Noisy(), {"shuffle": True, "num_workers": 2, "persistent_workers": True}),
        (Noisy(), {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"}),
        (Noisy(8), {"batch_size": None, "num_workers": 2}),
        (NoisyStream(shards=True), {"drop_last": True}),
        (NoisyStream(shards=True), {"num_workers": 2, "persistent_workers": True}),
    ],
)
def test_batches_and_random_streams_are_those_of_an_unwatched_run(
    package, feedscope, recwarn, dataset, settings
):
    settings = {"batch_size": 8, "worker_init_fn": check_own_dataset} | settings
    expected = all_draws(DataLoader(dataset, **settings))
    loader = DataLoader(dataset, **settings)

    assert package.watch(loader, session=RUN) is loader
    assert all_draws(loader) == expected
    assert loader.collate_fn in (data.default_collate, data.default_convert)
    package.finish()
    assert not [each for each in recwarn if each.category is package.FeedscopeWarning]
    summary = feedscope.json("summary", RUN)
    assert summary["status"] == "finished"
    assert [epoch["steps"] for epoch in summary["epochs"]] == [len(expected[0]) // 2] * 2
    assert summary["violations"] == []


def test_a_slow_read_is_waiting_for_data(package, feedscope):
    take(package.watch(DataLoader(Numbers(12, sleep=0.05), batch_size=1), RUN), step_seconds=0.005)
    package.finish()

    summary = feedscope.json("summary", RUN)
    assert summary["verdict"]["cause"] == "read"
    assert summary["verdict"]["advice"][0]["set"].startswith("num_workers=")
    assert all(
        wait >= 50 and step >= 5 for wait, step in feedscope.rows("SELECT wait_ms, compute_ms FROM steps")
    )


def test_a_slow_model_is_the_limit(package, feedscope):
    loader = DataLoader(Numbers(), batch_size=22, num_workers=1, persistent_workers=True)
    take(package.watch(loader, RUN), epochs=2, step_seconds=1.5)
    package.finish()
    assert feedscope.json("summary", RUN)["verdict"]["cause"] == "none"


def slow_start(_):
    time.sleep(1)


def test_a_stall_at_each_epoch_start_is_shown_apart(package, feedscope):
    loader = DataLoader(Numbers(), batch_size=4, num_workers=1, worker_init_fn=slow_start)
    take(package.watch(loader, RUN), epochs=2, step_seconds=0.01)
    package.finish()

    verdict = feedscope.json("summary", RUN)["verdict"]
    assert verdict["cause"] == "startup"
    assert verdict["advice"][0]["set"] == "persistent_workers=True"
    assert all(wait >= 1000 for (wait,) in feedscope.rows("SELECT startup_wait_ms FROM epochs"))


def dawdle(picture):
    time.sleep(0.02)
    return picture


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("library", [transforms, v2])
def test_each_member_of_a_compose_is_timed(package, feedscope, photos, library, workers):
    inner = library.Compose([dawdle, library.RandomHorizontalFlip()])
    steps = library.Compose([library.RandomResizedCrop(32), inner, library.PILToTensor()])
    subset = data.Subset(datasets.ImageFolder(photos, steps), range(4, 24))
    loader = DataLoader(subset, batch_size=2, shuffle=True, num_workers=workers)
    take(package.watch(loader, RUN), epochs=2)
    package.finish()

    members = feedscope.rows("SELECT name, calls, ms FROM transforms WHERE epoch = 1 ORDER BY position")
    assert [member[:2] for member in members] == [
        (name, 20) for name in ("RandomResizedCrop", "dawdle", "RandomHorizontalFlip", "PILToTensor")
    ]
    assert members[1][2] >= 400
    assert steps.transforms[1].transforms[0] is dawdle
    # On a busy machine, starting workers or taking their batches over may really be the cause.
    if workers == 0:
        verdict = feedscope.json("summary", RUN)["verdict"]
        assert verdict["cause"] == "transform"
        assert "dawdle" in verdict["text"] + verdict["detail"]
    views = feedscope.rows("SELECT sample, origin, thumbnail FROM views")
    assert views
    assert all(
        origin == subset.dataset.samples[4 + sample][0] and picture[1:4] == b"PNG"
        for sample, origin, picture in views
    )
    assert feedscope.json("audit", RUN)["result"] == "clean"


def test_a_compose_of_the_users_is_timed_by_member(package, feedscope):
    class PairCompose:
        def __init__(self, *members):
            self.transforms = list(members)

        def __call__(self, picture, target):
            for member in self.transforms:
                picture = member(picture)
            return picture, target

    class Pairs(Numbers):
        def __getitem__(self, index):
            return self.transform(*super().__getitem__(index))

    dataset = Pairs(4)
    dataset.transform = PairCompose(torch.neg, dawdle)
    take(package.watch(DataLoader(dataset, 2), RUN))
    package.finish()
    assert feedscope.rows("SELECT name, calls, ms >= 80 FROM transforms")[1] == ("dawdle", 4, 1)


def test_a_getitem_that_holds_the_gil_is_blamed_for_its_slow_handover(package, feedscope):
    class Busy(Numbers):
        def __getitem__(self, index):
            until = time.thread_time() + 0.02
            while time.thread_time() < until:
                sum(range(300))
            return {"image": torch.zeros(3, 32, 32), "boxes": torch.zeros(2, 4), "labels": torch.zeros(2)}

    take(package.watch(DataLoader(Busy(96), 4, num_workers=2, collate_fn=list), RUN))
    package.finish()
    assert feedscope.json("summary", RUN)["verdict"]["cause"] == "read"


def test_a_slow_collate_and_a_slow_sample_are_named(package, feedscope):
    class OneSlow(Numbers):
        def __getitem__(self, index):
            time.sleep(0.1 if index == 13 else 0)
            return super().__getitem__(index)

    def collate(samples):
        time.sleep(0.05)
        return data.default_collate(samples)

    take(package.watch(DataLoader(OneSlow(), batch_size=8, collate_fn=collate), RUN), epochs=2)
    package.finish()
    verdict = feedscope.json("summary", RUN)["verdict"]
    assert verdict["cause"] == "collate"
    assert any("13.bin" in note for note in verdict["notes"])


@pytest.mark.parametrize(
    ("dataset", "start", "generator"),
    [(Noisy(), seed_alike, "numpy.random"), (OwnGenerator(), None, "dataset.rng")],
)
def test_four_workers_that_draw_the_same_numbers_are_reported(package, feedscope, dataset, start, generator):
    with pytest.warns(package.FeedscopeWarning, match="Workers 0, 1, 2 and 3 draw the same random numbers"):
        take(
            package.watch(DataLoader(dataset, batch_size=4, num_workers=4, worker_init_fn=start), RUN),
            epochs=2,
        )
    package.finish()
    assert feedscope.rows("SELECT guard, context, field FROM violations") == [
        ("workers", "random", generator)
    ]


def test_an_iterable_dataset_that_does_not_shard_is_reported(package, feedscope):
    with pytest.warns(package.FeedscopeWarning, match="deliver the same samples"):
        take(package.watch(DataLoader(Stream(shards=False), batch_size=5, num_workers=2), RUN))
    take(package.watch(DataLoader(Stream(shards=True), batch_size=5, num_workers=2), "sharded.feedscope"))
    package.finish()

    assert feedscope.json("audit", RUN, status=1)["epochs"][0]["repeated"] == 50
    assert feedscope.json("audit", "sharded.feedscope")["epochs"][0]["repeated"] == 0


@pytest.mark.parametrize("sets_epoch", [True, False])
def test_a_distributed_sampler_without_set_epoch_is_reported(package, feedscope, sets_epoch):
    sampler = data.DistributedSampler(Numbers(), num_replicas=1, rank=0)
    loader = package.watch(DataLoader(Numbers(), batch_size=8, sampler=sampler), RUN)
    for epoch in range(3):
        sampler.set_epoch(epoch * sets_epoch)
        take(loader)
    package.finish()
    assert ("set_epoch" in feedscope("audit", RUN, status=0 if sets_epoch else 1).stdout) != sets_epoch


def test_ten_samples_on_four_ranks_count_once_each(package, feedscope):
    sessions = [f"rank{rank}.feedscope" for rank in range(4)]
    for rank, session in enumerate(sessions):
        sampler = data.DistributedSampler(Numbers(10), num_replicas=4, rank=rank, shuffle=False)
        take(package.watch(DataLoader(Numbers(10), batch_size=2, sampler=sampler), session))
    package.finish()

    audit = feedscope.json("audit", *sessions)
    assert (audit["epochs"][0]["missing"], audit["epochs"][0]["repeated"]) == (0, 0)
    assert "padding" in feedscope("audit", *sessions).stdout.lower()


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 7, "drop_last": True, "shuffle": True},
        {"batch_size": 8, "sampler": data.SubsetRandomSampler(range(20))},
        {"batch_size": 8, "sampler": data.WeightedRandomSampler([1.0] * 64, 100)},
        {"batch_sampler": [[5, 1], [1, 2, 3]]},
    ],
)
def test_samplers_that_leave_out_or_repeat_on_purpose_pass_the_audit(package, feedscope, settings):
    loader = package.watch(DataLoader(Numbers(), **settings), RUN)
    next(iter(loader))
    take(loader, epochs=2)
    package.finish()
    assert feedscope.json("audit", RUN)["result"] == "clean"


def test_forked_workers_that_touch_a_list_grow_and_shared_pages_count_once(package, feedscope):
    class Names(Numbers):
        names = [f"a name that is long enough {number}" for number in range(1_000_000)]

        def __getitem__(self, index):
            return sum(map(len, self.names[index * 15_000 : (index + 1) * 15_000]))

    take(package.watch(DataLoader(Names(), batch_size=2, num_workers=2), RUN))
    package.finish()

    query = (
        "SELECT worker, max(own_bytes) - min(own_bytes), max(share_bytes) FROM process_memory GROUP BY worker"
    )
    _, *workers = everyone = feedscope.rows(query)
    assert [worker for worker, growth, _ in workers if growth > 20e6] == [0, 1]
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    assert sum(share for *_, share in everyone) < 2 * resident


def test_validation_and_checkpoints_are_apart_from_steps(package, feedscope):
    class SlowToSave:
        def __reduce__(self):
            time.sleep(0.2)
            return int, ()

    validation = DataLoader(Numbers(4, sleep=0.05))
    loader = package.watch(DataLoader(Numbers(), batch_size=4, shuffle=True), RUN)
    for epoch in range(2):
        for step, _ in enumerate(loader):
            if (epoch, step) == (0, 2):
                torch.save(SlowToSave(), "model.pt")
            if (epoch, step) == (0, 4):
                with package.pause("plots"):
                    time.sleep(0.2)
                    torch.save(SlowToSave(), "model.pt")
            if (epoch, step) == (1, 5):
                time.sleep(0.5)
        with torch.no_grad():
            take(validation)
    package.finish()

    pauses = feedscope.rows("SELECT step, kind FROM pauses WHERE seconds >= 0.2 AND kind != 'between epochs'")
    assert pauses == [
        (2, "checkpoint"),
        (4, "plots"),
        (15, "validation"),
        (21, "long step"),
        (31, "validation"),
    ]
    (in_epochs, paused, elapsed) = feedscope.rows(
        "SELECT (SELECT sum(seconds) FROM epochs), (SELECT sum(seconds) FROM pauses), elapsed_s FROM state"
    )[0]
    assert in_epochs + paused <= elapsed
    # A pause is not counted again in its step.
    [(stepping,)] = feedscope.rows("SELECT sum(compute_ms) / 1000 FROM steps")
    assert stepping + paused <= elapsed


def test_a_workers_death_that_is_heard_of_while_recording_reaches_the_script(package, monkeypatch):
    def as_torchs_signal_handler(*_):
        raise RuntimeError("DataLoader worker (pid 7) is killed by signal: Killed.")

    monkeypatch.setattr(package._watching.watcher, "fields_of", as_torchs_signal_handler)
    with pytest.raises(RuntimeError, match="pid 7"):
        list(package.watch(DataLoader(Numbers()), RUN))


def test_a_session_that_cannot_be_written_warns_once_and_training_goes_on(package, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for session in ("notes.txt/run.feedscope", "/proc/run.feedscope"):
        loader = package.watch(
            DataLoader(Numbers(), batch_size=8, num_workers=1, persistent_workers=True), session
        )
        with pytest.warns(package.FeedscopeWarning, match="training goes on") as caught:
            batches = [rows for _ in range(2) for rows, _ in loader]
        assert [each.category for each in caught].count(package.FeedscopeWarning) == 1
        assert torch.cat(batches)[:, 0].tolist() == [*range(64)] * 2
    assert (tmp_path / "notes.txt").read_text() == "mine"

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list(package.watch(DataLoader(Numbers()), "notes.txt/run.feedscope"))) == 64


def test_an_earlier_session_is_moved_aside(package, feedscope):
    for length in (8, 16):
        take(package.watch(DataLoader(Numbers(length)), RUN))
        package.finish()
    assert [feedscope.json("summary", name)["samples"] for name in ("run.old1.feedscope", RUN)] == [8, 16]


def test_a_thousand_abandoned_iterators_leave_nothing_behind(package, feedscope):
    def usage():
        gc.collect()
        return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), len(gc.get_objects())

    loader = package.watch(DataLoader(Numbers(), batch_size=8), RUN)
    for _ in range(200):
        next(iter(loader))
    before = usage()
    for _ in range(1000):
        next(iter(loader))
    assert all(now - then <= most for now, then, most in zip(usage(), before, (0, 2, 200), strict=True))
    package.finish()
    assert feedscope.rows("SELECT count(*) FROM steps") == [(1200,)]


def test_the_session_is_live_and_survives_a_thread_and_a_failing_dataset(package, feedscope):
    class Failing(Numbers):
        def __getitem__(self, index):
            if index == 40:
                raise KeyError("the user's own")
            return super().__getitem__(index)

    batches = iter(package.watch(DataLoader(Failing(), batch_size=8), RUN))
    thread = threading.Thread(target=lambda: [next(batches) for _ in range(5)])
    thread.start()
    thread.join()
    with pytest.raises(KeyError, match="the user's own"):
        next(batches)
    assert [rows[0, 0] for rows, _ in batches] == [48, 56]
    while not (summary := feedscope.json("summary", RUN))["epochs"]:
        time.sleep(0.05)
    assert summary["status"] == "running"
