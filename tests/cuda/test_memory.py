"""The loader beside a model: its pool, its pinned memory, and its batches' lifetimes."""

import pytest

MiB = 2**20

# 768 KiB a sample.
LARGE_DATA = """
    def loader_of(samples, session=False, **settings):
        with open("data.toml", "w") as file:
            file.write(f'source = {{kind = "synthetic", samples = {samples}, shape = [3, 256, 256]}}')
        return feedscope.Loader("data.toml", session, batch_size=8, ram=0, disk=0, **settings)

    def step(mib):
        return [torch.empty(32 * MiB, dtype=torch.uint8, device="cuda") for _ in range(mib // 32)]
"""


@pytest.mark.parametrize("script", ["peek", "grow", "two loaders"])
def test_the_default_pool_leaves_the_card_to_the_model(simulated, script):
    text = """
    loaders = [loader_of(512) for _ in range(2 if sys.argv[1] == "two loaders" else 1)]
    if sys.argv[1] == "peek":
        next(iter(loaders[0]))
    for loader in loaders:
        for number, batch in enumerate(loader):
            step(64 if sys.argv[1] == "grow" and number < 60 else 768)
    answer("trained")
    """
    assert simulated.script(LARGE_DATA + text, script, STANDIN_MIB=1024) == "trained"


@pytest.mark.parametrize(("samples", "fits"), [(64, True), (72, False)])
def test_the_default_pool_takes_data_that_fits_in_a_twentieth(simulated, samples, fits):
    text = f"""
    loader = loader_of({samples}, "run.feedscope")
    for _ in [*loader, *loader]:
        pass
    """
    simulated.script(LARGE_DATA + text, STANDIN_MIB=1024)
    summary = simulated.json("summary", "run.feedscope")
    assert summary["tiers"]["vram"]["budget_bytes"] == (1024 * MiB // 20 if fits else 0)
    assert summary["epochs"][1]["served"]["vram"] == (samples if fits else 0)
    assert fits or "5% of the card" in summary["mode_reason"]
    assert "5% of the card" in next(
        each["reason"] for each in summary["decisions"] if each["topic"] == "vram"
    )


def test_a_pool_that_was_asked_for_still_yields_to_a_model_that_starts_after_a_peek(simulated):
    text = """
    loader = loader_of(512, vram="90%")
    next(iter(loader))
    for batch in loader:
        step(640)
    answer(stand_in("card") // MiB)
    """
    assert 640 + 64 < simulated.script(LARGE_DATA + text, STANDIN_MIB=1024) <= 1024 - 256


def test_the_verdict_advises_a_pool_that_the_peak_leaves_room_for(simulated):
    text = """
    import time

    class Slow:
        def __len__(self):
            return 160
        def __getitem__(self, index):
            time.sleep(0.01)
            return torch.full((MiB,), index, dtype=torch.uint8)

    settings = dict(batch_size=4, workers=1, ram=0, disk=0, vram=sys.argv[1])
    loader = feedscope.Loader(Slow(), "run.feedscope", **settings)
    for epoch in range(3):
        for number, batch in enumerate(loader):
            if number == 0:
                step(512)
                torch.cuda.empty_cache()
    """
    simulated.script(LARGE_DATA + text, "auto", STANDIN_MIB=1024)
    summary = simulated.json("summary", "run.feedscope")
    assert summary["tiers"]["vram"]["budget_bytes"] == 0
    assert 512 * MiB <= summary["model_peak_bytes"] <= 520 * MiB
    advised = next(each["set"] for each in summary["verdict"]["advice"] if "vram" in each["set"])
    assert 160 <= int(advised.removeprefix("tiers.vram=").removesuffix("MiB")) <= 1024 - 512 - 256
    assert any("the model" in note and "of 1.00 GiB" in note for note in summary["verdict"]["notes"])

    simulated.script(LARGE_DATA + text, advised.removeprefix("tiers.vram="))
    assert simulated.json("summary", "run.feedscope")["epochs"][2]["served"]["vram"] == 160


@pytest.mark.parametrize("when", ["after the last batch", "before a reset"])
def test_the_peak_includes_validation(simulated, when):
    text = """
    def train():
        loader = loader_of(16, "run.feedscope")
        for _ in loader:
            step(64)
        step(768)
        if sys.argv[1] == "before a reset":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    train()
    """
    simulated.script(LARGE_DATA + text, when, STANDIN_MIB=1024)
    assert 768 * MiB <= simulated.json("summary", "run.feedscope")["model_peak_bytes"] <= 800 * MiB


def test_large_batches_in_flight_leave_the_card_to_the_first_step(simulated):
    text = """
    import time

    loader_of(256).close()
    loader = feedscope.Loader("data.toml", False, batch_size=48, ram=0, disk=0, guards={"finite": False})
    for batch in loader:
        time.sleep(0.5)
        step(768)
    answer("trained")
    """
    assert simulated.script(LARGE_DATA + text, STANDIN_MIB=1024) == "trained"


def test_pinned_memory_stays_within_its_budget_and_is_returned(simulated):
    simulated.link_pictures(64, 4000, 3000)
    text = """
    crop = [{"op": "random_crop", "size": 32}]
    settings = dict(batch_size=32, prefetch=8, vram="4GiB", ram=0, transform=crop)
    loader = feedscope.Loader("photos", "run.feedscope", **settings)
    most = max(stand_in("pinned") for _ in loader)
    loader.close()
    answer([most, stand_in("pinned"), stand_in("card") - torch.cuda.memory_reserved()])
    """
    most, pinned_after, on_card_after = simulated.script(text)
    pinned = simulated.json("summary", "run.feedscope")["pinned"]
    # What is left is torch's own, for the thumbnails.
    assert pinned_after < MiB and on_card_after == 0
    assert 256 * MiB < pinned["peak_bytes"] <= pinned["budget_bytes"] <= 1024 * MiB
    assert abs(most - pinned["peak_bytes"]) < MiB


@pytest.mark.parametrize(("vram", "side"), [("0", 64), ("64MiB", 500)])
def test_only_what_a_crop_reads_is_uploaded_unless_the_pool_keeps_the_sample(simulated, vram, side):
    simulated.link_pictures(16, 500, 500)
    text = f"""
    crop = [{{"op": "random_crop", "size": 64}}]
    on_card = feedscope.Loader("photos", False, batch_size=16, prefetch=1, vram="{vram}", transform=crop)
    on_host = feedscope.Loader("photos", False, batch_size=16, device="cpu", transform=crop)
    batch = next(iter(on_card))
    assert torch.equal(batch["image"].cpu(), next(iter(on_host))["image"])
    answer(stand_in("uploaded"))
    """
    # The batch after it may have been uploaded too, and each has its tables.
    assert 16 * 3 * side**2 <= simulated.script(text) <= 2 * 16 * (3 * side**2 + 512)


TAKE, USE = "batch = next(batches)[0]", "total += slowly(batch)"
ON_THE_SIDE = "with torch.cuda.stream(side): "
USES = {
    "on the stream that took it": f"{ON_THE_SIDE}{TAKE}; {USE}\nbatch = None",
    "on the default stream": f"{ON_THE_SIDE}{TAKE}\n{USE}\n{ON_THE_SIDE}batch = None",
    "on a stream that it names": f"{TAKE}; batch.record_stream(side)\n{ON_THE_SIDE}{USE}\nbatch = None",
    "on one that a subclass names": (
        f"{TAKE}; batch.as_subclass(Picture).record_stream(side)\n{ON_THE_SIDE}{USE}\nbatch = None"
    ),
}


@pytest.mark.parametrize("use", USES)
def test_a_batch_is_not_reused_before_the_model_has_read_it(card, use):
    text = f"""
    class Picture(torch.Tensor):
        pass

    def slowly(batch):
        torch.cuda._sleep(20_000_000)
        return batch.sum()

    data = TensorDataset(torch.arange(64)[:, None].repeat(1, 1000))
    batches = iter(feedscope.Loader(data, False, batch_size=2, prefetch=1, guards={{"divergence": False}}))
    side, total = torch.cuda.Stream(), torch.zeros((), dtype=torch.long, device="cuda")
    torch.cuda.synchronize()
    for _ in range(32):
        exec({USES[use]!r})
    torch.cuda.synchronize()
    answer(total.item())
    """
    assert card.script(text) == 1000 * sum(range(64))


def test_batches_that_were_collected_give_their_memory_back(simulated):
    text = """
    loader = loader_of(320)
    kept = list(loader)
    with_all = stand_in("card")
    del kept
    answer([with_all // MiB, stand_in("card") // MiB])
    """
    with_all, after = simulated.script(LARGE_DATA + text, STANDIN_MIB=1024)
    assert with_all >= 240 and after < 128


def test_what_torch_hoards_is_taken_back_without_giving_anything_up(simulated):
    text = """
    loader = loader_of(128, "run.feedscope")
    step(1024)
    answer(sum(1 for _ in loader))
    """
    assert simulated.script(LARGE_DATA + text, STANDIN_MIB=1024) == 16
    assert simulated.json("summary", "run.feedscope")["warnings"] == []
