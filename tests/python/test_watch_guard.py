import math
import os
import time

import numpy as np
import pytest
import torch
from made_up import Numbers
from torch.utils.data import DataLoader

RUN = "run.feedscope"


class Spoilt(Numbers):
    """Its values cannot be made again."""

    def __init__(self, length, bad):
        super().__init__(length)
        self.bad = bad

    def __getitem__(self, index):
        picture = torch.rand(3, 8, 8)
        if index == self.bad:
            picture[1, 2, 3] = math.nan
        return picture, index


def test_a_nan_at_step_300_keeps_its_batch_exactly(package, feedscope, tmp_path):
    loader = package.watch(DataLoader(Spoilt(1280, bad=1202), batch_size=4, num_workers=1), RUN)
    total = torch.zeros(())
    with pytest.warns(
        package.FeedscopeWarning, match=r"step 300: NaN in image\[1, 2, 3\].*1202.bin"
    ) as caught:
        for step, (pictures, _) in enumerate(loader):
            total = total + pictures.mean()
            package.log(loss=total, rate=0.1)
            if step == 300:
                guilty = pictures.numpy().copy()
    package.finish()

    assert [each.category for each in caught].count(package.FeedscopeWarning) == 1
    [violation] = feedscope.json("summary", RUN)["violations"]
    assert (violation["step"], violation["sample"], violation["origin"]) == (300, 1202, "files/1202.bin")
    feedscope("dump", RUN, "-o", "kept")
    assert np.load(tmp_path / "kept/image.npy").tobytes() == guilty.tobytes()
    assert np.load(tmp_path / "kept/keys.npy")[:, 0].tolist() == [1200, 1201, 1202, 1203]
    assert (tmp_path / "kept/origins.txt").read_text().split() == [
        f"files/{index}.bin" for index in range(1200, 1204)
    ]
    assert feedscope.rows("SELECT count(*), min(value), max(value) FROM metrics WHERE name = 'rate'") == [
        (320, 0.1, 0.1)
    ]


@pytest.mark.filterwarnings("ignore:the finite guard")
def test_a_loss_logged_later_and_a_batch_changed_in_place(package, feedscope):
    total = torch.zeros(())
    for step, (pictures, _) in enumerate(package.watch(DataLoader(Spoilt(64, bad=25), batch_size=4), RUN)):
        if step == 6:
            guilty = pictures.numpy().tobytes()
        total = total + pictures.mul_(2).mean()
        if step % 4 == 0:
            package.log(loss=total)
    package.finish()

    assert feedscope.rows("SELECT step, sample FROM violations") == [(6, 25)]
    assert feedscope.rows("SELECT npy FROM kept_fields WHERE field = 'image'")[0][0].endswith(guilty)


def test_a_batch_past_the_budget_is_not_kept(package, feedscope):
    with pytest.warns(package.FeedscopeWarning, match="not kept.*keep_bytes"):
        for pictures, _ in package.watch(DataLoader(Spoilt(16, bad=9), batch_size=4), RUN, keep_bytes=1000):
            package.log(loss=pictures.mean())
    package.finish()
    assert feedscope.rows("SELECT step, context FROM violations") == [(2, "loss")]
    assert feedscope.rows("SELECT * FROM kept_fields") == []


@pytest.mark.filterwarnings("ignore:the finite guard")
def test_an_inf_that_belongs_to_the_data_blames_no_earlier_batch(package, feedscope):
    for step, _ in enumerate(package.watch(DataLoader([torch.tensor([-math.inf])] * 8), RUN)):
        package.log(loss=math.nan if step == 6 else 1.0)
    package.finish()
    assert feedscope.rows("SELECT DISTINCT step FROM kept_fields") == [(6,)]


def test_batches_of_many_tensors_hold_few_descriptors(package):
    samples = [[torch.zeros(2)] * 200] * 8
    before, most = len(os.listdir("/proc/self/fd")), 0
    for _ in package.watch(DataLoader(samples, num_workers=1), RUN):
        package.log(loss=1.0)
        most = max(most, len(os.listdir("/proc/self/fd")) - before)
    assert most < 500


def test_nesterovs_momentum_is_not_counted_as_gradient(package, feedscope):
    model = torch.nn.Linear(4, 1, bias=False)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, nesterov=True, foreach=True)
    for _ in package.watch(DataLoader(Numbers(3)), RUN, model=model):
        model.weight.grad = torch.ones(1, 4)
        optimizer.step()
    package.finish()
    assert feedscope.rows("SELECT value FROM metrics WHERE name = 'grad_norm'") == [(2,)] * 3


def two_layers():
    return torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 1))


def test_gradient_norms_and_the_first_bad_parameter_despite_clipping(package, feedscope):
    model = two_layers()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
    norms = []
    with pytest.warns(package.FeedscopeWarning, match="gradient of 1.weight"):
        for step, (rows, _) in enumerate(
            package.watch(DataLoader(Numbers(), batch_size=8), RUN, model=model)
        ):
            optimizer.zero_grad()
            model(rows).square().mean().backward()
            if step == 5:
                model[1].weight.grad[0, 0] = math.nan
            norms.append(torch.nn.utils.clip_grad_norm_(model.parameters(), 0.01).item())
            optimizer.step()
    package.finish()

    recorded = [
        value
        for (value,) in feedscope.rows("SELECT value FROM metrics WHERE name = 'grad_norm' AND step < 5")
    ]
    assert recorded == pytest.approx(norms[:5], rel=1e-5)
    assert feedscope.rows("SELECT step, context, field FROM violations") == [(5, "gradients", "1.weight")]
    assert feedscope.rows("SELECT DISTINCT step FROM kept_rows") == [(5,)]


@pytest.mark.parametrize("fused", [False, True])
def test_a_step_that_a_grad_scaler_skips_is_no_violation(package, feedscope, fused):
    model = two_layers()
    optimizer = torch.optim.Adam(model.parameters(), fused=fused)
    scaler = torch.amp.GradScaler("cpu", init_scale=2.0**127, backoff_factor=2.0**-40)
    norms = {}
    for step, (rows, _) in enumerate(package.watch(DataLoader(Numbers(), batch_size=8), RUN, model=model)):
        optimizer.zero_grad()
        loss = (model(rows) + 100).square().mean()
        scaler.scale(loss).backward()
        scale = scaler.get_scale()
        scaler.step(optimizer)
        scaler.update()
        package.log(loss=loss)
        if scaler.get_scale() == scale:
            norms[step] = torch.nn.utils.get_total_norm([each.grad for each in model.parameters()]).item()
    package.finish()

    assert 0 < len(norms) < 8
    assert dict(feedscope.rows("SELECT step, value FROM metrics")) == pytest.approx(norms, rel=1e-5)
    assert feedscope.rows("SELECT * FROM violations") == []


class MadeUpGpu:
    """A stream whose work takes time without holding the host up."""

    def __init__(self):
        self.busy_until = 0.0
        self.drains = 0

    def launch(self, seconds):
        self.busy_until = max(self.busy_until, time.monotonic()) + seconds

    def event(self, _device=None):
        gpu, done_at = self, max(self.busy_until, time.monotonic())

        class Event:
            device, at = "cuda:0", done_at

            def query(self):
                return time.monotonic() >= done_at

            def synchronize(self):
                gpu.drains += not self.query()
                time.sleep(max(done_at - time.monotonic(), 0))

            def elapsed_time(self, later):
                assert self.query() and later.query()
                return 1000 * (later.at - done_at)

        return Event()


def test_a_slow_asynchronous_step_is_not_blamed_on_loading(package, feedscope, monkeypatch):
    gpu = MadeUpGpu()
    monkeypatch.setattr(package._recording.clock, "stream_event", gpu.event)
    # The host does nothing but load, and is always ahead of the device.
    for _ in package.watch(DataLoader(Numbers(24, sleep=0.005)), RUN):
        gpu.launch(0.1)
        package.log(loss=1.0)
    assert gpu.drains == 0
    package.finish()

    assert feedscope.json("summary", RUN)["verdict"]["cause"] == "none"
    assert feedscope.rows("SELECT round(max(wait_ms)), round(min(compute_ms)) FROM steps WHERE step > 1") == [
        (0, 100)
    ]
