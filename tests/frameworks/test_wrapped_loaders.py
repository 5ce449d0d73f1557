"""watch() on the frameworks' loaders, before and after they are wrapped."""

import time

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

RUN = "run.feedscope"
pytestmark = pytest.mark.filterwarnings("ignore:the finite guard")


def first_problem(package, feedscope):
    package.finish()
    problem = feedscope.json("summary", RUN)["problems"][0]
    return problem["step"], problem["samples"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_accelerate_is_watched_on_either_side_of_prepare_and_through_a_resume(package, feedscope, when):
    from accelerate import Accelerator

    labels = torch.zeros(40, dtype=torch.long).index_fill(0, torch.tensor([20, 21]), -100)
    accelerator, model = Accelerator(cpu=True), torch.nn.Linear(4, 2)
    loader = DataLoader(TensorDataset(torch.randn(40, 4), labels), 2)
    loader = (
        accelerator.prepare(package.watch(loader, RUN))
        if when == "before"
        else package.watch(accelerator.prepare(loader), RUN)
    )
    for batches in (accelerator.skip_first_batches(loader, 4), loader):
        for x, y in batches:
            torch.nn.functional.cross_entropy(model(x), y).backward()
    assert first_problem(package, feedscope) == (6, [20, 21])
    assert feedscope.rows("SELECT steps FROM epochs") == [(16,), (20,)]


def test_timms_prefetcher_around_a_watched_loader(package, feedscope):
    from timm.data.loader import PrefetchLoader, fast_collate

    data = [(np.full((3, 8, 8), index, np.uint8), index) for index in range(48)]
    loader = package.watch(DataLoader(data, 4, collate_fn=fast_collate), RUN)
    for x, labels in PrefetchLoader(loader, device=torch.device("cpu")):
        package.log(loss=(x.mean() * 0 / (labels != 21)).mean())
    assert first_problem(package, feedscope) == (5, [20, 21, 22, 23])


@pytest.mark.parametrize("sets_epoch", [True, False])
def test_repeated_augmentation_is_no_fault_but_its_missing_set_epoch_is(package, feedscope, sets_epoch):
    from timm.data.distributed_sampler import RepeatAugSampler

    data = torch.arange(256.0)
    loader = package.watch(DataLoader(data, 8, sampler=RepeatAugSampler(data, 1, 0)), RUN)
    for epoch in range(3):
        loader.sampler.set_epoch(epoch * sets_epoch)
        list(loader)
    package.finish()
    assert [each["kind"] for each in feedscope.json("summary", RUN)["problems"]] == ["same_order"] * (
        not sets_epoch
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_a_stateful_loader_resumes_as_it_would_unwatched(package, feedscope, workers):
    from torchdata.stateful_dataloader import StatefulDataLoader

    class Stream(torch.utils.data.IterableDataset):
        def __iter__(self):
            worker = torch.utils.data.get_worker_info()
            return iter(torch.arange(40.0)[worker.id :: 2] if worker else torch.arange(40.0))

    for name, data in (("map.feedscope", torch.arange(40.0)), ("stream.feedscope", Stream())):
        first = StatefulDataLoader(data, 4, num_workers=workers)
        batches = iter(first)
        [next(batches) for _ in range(3)]
        second = package.watch(StatefulDataLoader(data, 4, num_workers=workers), name)
        second.load_state_dict(first.state_dict())
        assert [batch.tolist() for batch in second] == [batch.tolist() for batch in batches]
        package.finish()
        assert feedscope.rows("SELECT steps, source_picks FROM epochs", name) == [(7, 28)]


def test_lightnings_validation_is_a_pause_even_without_a_model(package, feedscope):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch, _):
            return self.layer(batch).mean()

        def validation_step(self, *_):
            time.sleep(0.02)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.01)

    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    loader = package.watch(DataLoader(torch.rand(80, 4), 4, shuffle=True), RUN)
    lightning.Trainer(max_epochs=2, val_check_interval=0.25, **quiet).fit(
        Module(), loader, DataLoader(torch.rand(12, 4), 4)
    )
    package.finish()
    pauses = feedscope.rows("SELECT step FROM pauses WHERE kind = 'validation' AND seconds >= 0.06")
    assert pauses == [(step,) for step in range(4, 40, 5)]


def test_a_webloader_that_regroups_its_batches_is_counted_as_the_script_gets_them(package, feedscope):
    import webdataset

    with webdataset.TarWriter("shard.tar") as writer:
        for number in range(48):
            writer.write({"__key__": f"k{number}", "npy": np.full(5, number, np.float32), "cls": number})
    data = webdataset.WebDataset("shard.tar", shardshuffle=False).decode().to_tuple("npy", "cls").batched(4)
    loader = package.watch(
        webdataset.WebLoader(data, batch_size=None, num_workers=1).unbatched().shuffle(16).batched(6), RUN
    )
    assert sum(len(labels) for _, labels in loader) == 48
    package.finish()
    assert feedscope.rows("SELECT steps, source_picks, (SELECT batch_size FROM run) FROM epochs") == [
        (8, 48, 6)
    ]


def test_albumentations_members_are_timed(package, feedscope, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    def dawdle(image, **_):
        time.sleep(0.01)
        return image

    compose = albumentations.Compose([albumentations.HorizontalFlip(), albumentations.Lambda(image=dawdle)])
    pictures = [np.zeros((8, 8, 3), np.uint8)] * 8
    list(
        package.watch(
            DataLoader(pictures, 4, collate_fn=lambda some: [compose(image=each) for each in some]), RUN
        )
    )
    package.finish()
    assert feedscope.rows("SELECT name, calls, ms >= 80 FROM transforms")[1] == ("Lambda", 8, 1)
    assert type(compose.transforms) is list
