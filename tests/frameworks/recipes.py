"""Training scripts as the frameworks' users write them, on tiny models. None of them knows of Feedscope.

usage: recipes.py RECIPE [nan]

Each trains for two epochs, in which loading and a step both sleep, and writes what it saw by its own clock to
truth.RANK.json. With `nan`, one sample makes the loss NaN.
"""

import contextlib
import gc
import json
import math
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, DistributedSampler

SAMPLES, HELD_OUT, BATCH, EPOCHS, BAD = 80, 12, 4, 2, 37
SLOWNESS = float(os.environ.get("RECIPE_SLOWNESS", 0))
READ_SECONDS, STEP_SECONDS = 0.03 * SLOWNESS, 0.04 * SLOWNESS
HAS_NAN = "nan" in sys.argv

truth = {"steps": [], "losses": [], "rows": [], "validation": []}


def array_of(number):
    array = np.random.default_rng(number).random((3, 8, 8), np.float32)
    array[1, 2, 3] = math.nan if HAS_NAN and number == BAD else 0.5
    return array


def write_files():
    Path("data").mkdir(exist_ok=True)
    for number in range(SAMPLES + HELD_OUT):
        np.save(f"data/{number:03}.npy", array_of(number))


class Files(torch.utils.data.Dataset):
    def __init__(self, numbers=range(SAMPLES), as_dict=False):
        self.paths = [os.path.abspath(f"data/{number:03}.npy") for number in numbers]
        self.as_dict = as_dict

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        number = int(Path(self.paths[index]).stem)
        if number == SAMPLES:
            truth["validation"].append([time.monotonic(), 0])
        time.sleep(READ_SECONDS * (number < SAMPLES))
        x = torch.from_numpy(np.load(self.paths[index]))
        return {"x": x, "labels": number} if self.as_dict else (x, number)


def held_out(**options):
    return Files(range(SAMPLES, SAMPLES + HELD_OUT), **options)


def slowly(value):
    time.sleep(READ_SECONDS)
    return value


class Model(torch.nn.Module):
    def __init__(self, fails_by_label=False):
        super().__init__()
        torch.manual_seed(0)
        self.layers = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Dropout(0.1), torch.nn.Linear(192, 1))
        self.fails_by_label = fails_by_label and HAS_NAN

    def forward(self, x, labels):
        start = time.monotonic()
        time.sleep(STEP_SECONDS)
        errors = (self.layers(x)[:, 0] - labels / SAMPLES).square()
        loss = (errors * 0 / (labels != BAD) if self.fails_by_label else 0) + errors
        if torch.is_grad_enabled():
            truth["steps"].append([start, time.monotonic()])
            truth["losses"].append(loss.mean().item())
            truth["rows"].append(labels.tolist())
        elif truth["validation"]:
            truth["validation"][-1][1] = time.monotonic()
        return {"loss": loss.mean()}


def end_step(*_):
    truth["steps"][-1][1] = time.monotonic()


def optimizer_for(model):
    optimizer = torch.optim.SGD(model.parameters(), 1e-3)
    # That recipe fetches in the middle of its step.
    if "function" not in sys.argv:
        optimizer.register_step_post_hook(end_step)
    return optimizer


def train(loader, model=None, before_epoch=lambda epoch: None, fields=lambda batch: batch):
    model = model or Model()
    optimizer = optimizer_for(model)
    for epoch in range(EPOCHS):
        before_epoch(epoch)
        for step, batch in enumerate(loader):
            optimizer.zero_grad()
            model(*fields(batch))["loss"].backward()
            optimizer.step()
            if step == 6:
                with torch.no_grad():
                    for x, labels in DataLoader(held_out(), BATCH):
                        getattr(model, "module", model)(x, labels)


def plain():
    train(DataLoader(Files(), BATCH, shuffle=True, num_workers=2))


def accelerated(wrap_before=lambda loader: loader, wrap_after=lambda loader: loader):
    from accelerate import Accelerator

    accelerator, model = Accelerator(cpu=True, gradient_accumulation_steps=2), Model()
    loader = wrap_before(DataLoader(Files(), BATCH, shuffle=True))
    model, optimizer, loader = accelerator.prepare(model, optimizer_for(model), loader)
    loader = wrap_after(loader)
    for _ in range(EPOCHS):
        for x, labels in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(x, labels)["loss"])
                optimizer.step()
                optimizer.zero_grad()


def trainer():
    import transformers

    settings = transformers.TrainingArguments(
        "out",
        per_device_train_batch_size=BATCH,
        gradient_accumulation_steps=4,
        num_train_epochs=EPOCHS,
        eval_strategy="steps",
        eval_steps=3,
        eval_on_start=True,
        save_strategy="no",
        report_to=[],
        use_cpu=True,
        disable_tqdm=True,
    )
    data = {"train_dataset": Files(as_dict=True), "eval_dataset": held_out(as_dict=True)}
    transformers.Trainer(Model(), settings, **data).train()


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        files = Files(as_dict=True)
        return ({"path": files.paths[index]} | files[index] for index in torch.randperm(SAMPLES).tolist())


def lightning(loader=None, **settings):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch, _):
            return self.model(batch["x"], batch["labels"])["loss"]

        validation_step = training_step

        def configure_optimizers(self):
            return optimizer_for(self)

    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    lightning.seed_everything(0)
    lightning.Trainer(max_epochs=EPOCHS, val_check_interval=7, accelerator="cpu", **quiet, **settings).fit(
        Module(),
        DataLoader(Files(as_dict=True), BATCH, shuffle=True) if loader is None else loader,
        DataLoader(held_out(as_dict=True), BATCH),
    )


def lightning_stream():
    lightning(DataLoader(Stream(), BATCH))


def lightning_ranks():
    lightning(devices=2, strategy="ddp")


class Pictures(Files):
    def __getitem__(self, index):
        x, number = super().__getitem__(index)
        return (x.nan_to_num() * 255).byte().numpy(), number


def timm_loader():
    from timm.data.loader import MultiEpochsDataLoader, PrefetchLoader, fast_collate

    loader = MultiEpochsDataLoader(Pictures(), BATCH, shuffle=True, num_workers=2, collate_fn=fast_collate)
    train(PrefetchLoader(loader, device=torch.device("cpu")), Model(fails_by_label=True))


def stateful():
    from torchdata.stateful_dataloader import StatefulDataLoader

    loader = StatefulDataLoader(Files(), BATCH, shuffle=True, num_workers=2)
    train(loader, before_epoch=lambda _: loader.state_dict())


def shards():
    import webdataset

    with webdataset.ShardWriter("shard-%d.tar", maxcount=SAMPLES // 4, verbose=0) as writer:
        for number in range(SAMPLES):
            writer.write({"__key__": f"{number:03}", "npy": array_of(number), "cls": number})
    samples = webdataset.WebDataset("shard-{0..3}.tar", shardshuffle=False).decode().to_tuple("npy", "cls")
    train(webdataset.WebLoader(samples.map(slowly).batched(BATCH), batch_size=None, num_workers=2))


def streaming():
    import datasets

    for part in range(4):
        rows = ({"file": f"{n:03}.npy", "n": n} for n in range(part, SAMPLES, 4))
        Path(f"part{part}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    data = datasets.IterableDataset.from_generator(
        lambda parts: (json.loads(line) for part in parts for line in Path(part).read_text().splitlines()),
        gen_kwargs={"parts": [f"part{part}.jsonl" for part in range(4)]},
    )
    data = data.shuffle(seed=0, buffer_size=8).map(lambda row: {"x": slowly(np.load(f"data/{row['file']}"))})
    loader = DataLoader(data, BATCH, num_workers=1)
    train(loader, before_epoch=data.set_epoch, fields=lambda batch: (batch["x"], batch["n"]))


def albumented():
    import albumentations

    class Augmented(Files):
        def __init__(self):
            super().__init__()
            self.transform = albumentations.Compose(
                [albumentations.HorizontalFlip(), albumentations.Transpose()], seed=0
            )

        def __getitem__(self, index):
            x, number = super().__getitem__(index)
            return self.transform(image=x.permute(1, 2, 0).numpy())["image"].transpose(2, 0, 1).copy(), number

    train(DataLoader(Augmented(), BATCH, shuffle=True))


def own_prefetcher():
    class Prefetcher:
        def __iter__(self):
            self.batches = iter(DataLoader(Pictures(), BATCH, shuffle=True))
            self.preload()
            while (batch := self.next) is not None:
                self.preload()
                yield batch

        def preload(self):
            batch = next(self.batches, None)
            self.next = batch and (batch[0] / 255 - 0.5, batch[1].clone())

    train(Prefetcher(), Model(fails_by_label=True))


def get_batch(split, orders={}):  # noqa: B006 (it keeps its place)
    files = Files() if split == "train" else held_out()
    order = orders.setdefault(split, [])
    order += [] if order else torch.randperm(SAMPLES).tolist() if split == "train" else range(HELD_OUT)
    return torch.utils.data.default_collate([files[order.pop(0)] for _ in range(BATCH)])


def function():
    """As nanoGPT's: the next batch is fetched between the forward and the backward pass."""
    model = Model()
    optimizer, scaler = optimizer_for(model), torch.amp.GradScaler("cpu")
    x, labels = get_batch("train")
    for step in range(EPOCHS * SAMPLES // BATCH):
        if step % 15 == 0:
            with torch.no_grad():
                for _ in range(HELD_OUT // BATCH):
                    model(*get_batch("validation"))
        loss = model(x, labels)["loss"]
        x, labels = get_batch("train")
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()


def rank_of_two(rank):
    torch.distributed.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
    sampler = DistributedSampler(Files())
    model = torch.nn.parallel.DistributedDataParallel(Model())
    train(DataLoader(Files(), BATCH, sampler=sampler), model, sampler.set_epoch)
    Path(f"truth.{rank}.json").write_text(json.dumps(truth))
    torch.distributed.destroy_process_group()


def spawned():
    with contextlib.suppress(FileNotFoundError):
        os.remove("store")
    torch.multiprocessing.spawn(rank_of_two, nprocs=2)


if __name__ == "__main__":
    own_rank = os.environ.get("LOCAL_RANK", "0")
    if own_rank == "0":
        write_files()
    # A full collection takes as long as several steps, and this clock could not tell whose time that is.
    gc.disable()
    torch.manual_seed(1)
    globals()[sys.argv[1]]()
    if truth["steps"]:
        Path(f"truth.{own_rank}.json").write_text(json.dumps(truth))
