"""Shards that no list counts: training starts on the first few, and the count follows."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from remote_data import (
    CROP,
    CROPS,
    NO_TIERS,
    assert_same,
    by_key,
    dump,
    fields_of,
    labelled,
    picture,
    replace,
    sent_by_name,
    tar,
    write,
    write_counts,
    write_shards,
)

SETTINGS = {"transform": CROPS, "batch_size": 8, "drop_last": True}
RUN = {"transform": CROP, "loader__batch_size": 8, "loader__drop_last": "true"}
UNEVEN = [9, 7, 8, 1, 12, 8, 8, 5, 8, 6, 2]


class Withheld:
    """Forty shards of eight samples, of which only the first twelve are sent until `rest` is set."""

    def __init__(self, stores, fault=503):
        self.pattern, self.rest = write_shards(stores.site, [8] * 40), threading.Event()

        def withhold(request):
            is_late = request.path.endswith(".tar") and int(request.path[-6:-4]) >= 12
            return fault if is_late and not self.rest.is_set() else None

        self.url = f"{stores.faulty(stores.web(), withhold).url}/{self.pattern}"
        stores.set(FEEDSCOPE_PATIENCE=15)


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_script_trains_before_all_shards_have_come(package, feedscope, stores, tmp_path, shuffle):
    data, session = Withheld(stores), tmp_path / "run.feedscope"
    with package.Loader(data.url, session, shuffle=shuffle, **SETTINGS) as loader:
        assert loader
        batches = iter(loader)
        first = [next(batches) for _ in range(12)]
        assert "train-0" in loader.origin(first[0].keys[0].sample) and loader.state_dict()["step"] == 12
        data.rest.set()
        found = [fields_of([*first, *batches]), fields_of(iter(loader))]
        assert (len(loader), len(loader.sampler)) == (40, 320)
    with package.Loader(str(stores.site / data.pattern), False, shuffle=shuffle, **SETTINGS) as loader:
        assert_same(by_key(found[0]), by_key(fields_of(loader)))
        assert_same(found[1], fields_of(loader))
    summary = feedscope.json("summary", session)
    assert (summary["samples"], summary["likely_samples"]) == (320, None)
    feedscope("audit", session)


def test_a_short_run_needs_only_its_own_shards_and_calls_the_count_an_estimate(feedscope, stores):
    url = Withheld(stores).url
    summary = feedscope.json("run", url, run__epochs=1, run__steps=10, **RUN)
    assert (summary["status"], summary["samples"], summary["epochs"][0]["steps"]) == ("finished", 0, 10)
    assert summary["likely_samples"] == 320
    assert "An estimated" in feedscope("summary", summary["session"]).stdout
    guess = feedscope.json("what-if", summary["session"], loader__workers=1)
    assert any("did not see all shards" in each for each in guess["assumptions"])
    assert "seen all shards" in feedscope("audit", summary["session"], status=2).stderr
    feedscope("report", summary["session"], "-o", "report.html")
    feedscope("view", url, "--key", "20:0:0", "-o", "view.npy", transform=CROP)
    feedscope("dump", url, "--steps", "3", "-o", "some", **RUN)
    feedscope("init", url, "-o", "made.toml")
    assert "An estimated" in (feedscope.folder / "made.toml").read_text()


@pytest.mark.parametrize("keep", ["decoded", "encoded"])
def test_a_run_records_the_count_and_passes_its_audit(feedscope, stores, keep):
    pattern = write_shards(stores.site, UNEVEN)
    settings = RUN | {"tiers__keep": keep, "tiers__disk": 0, "tiers__ram": "40KiB"}
    far, near = (feedscope.json("run", f"{at}/{pattern}", **settings) for at in (stores.web().url, "site"))
    assert (far["samples"], far["left_over"]) == (near["samples"], near["left_over"]) == (74, 2)
    assert [epoch["steps"] for epoch in far["epochs"]] == [9, 9, 9]
    assert far["epochs"][0]["evictions"]["ram"] == 0 < far["epochs"][2]["evictions"]["ram"]
    feedscope("audit", far["session"])


@pytest.mark.parametrize("drop_last", ["true", "false"])
def test_ranks_and_repeats_share_them_out(feedscope, stores, drop_last):
    pattern = write_shards(stores.site, UNEVEN)
    url, settings = f"{stores.web().url}/{pattern}", {"loader__augment": 2, "loader__drop_last": drop_last}
    ranks = [dump(feedscope, url, loader__world_size=3, loader__rank=rank, **settings) for rank in range(3)]
    keys = np.concatenate([rank["keys"] for rank in ranks])
    assert len(np.unique(keys, axis=0)) == len(keys) == (144 if drop_last == "true" else 148)


def test_len_waits_for_the_count_and_says_so(package, stores):
    url = f"{stores.web().url}/{write_shards(stores.site, UNEVEN)}"
    with package.Loader(url, False, **SETTINGS) as loader, pytest.warns(match="sizes.json"):
        assert len(loader) == 9


@pytest.mark.parametrize("epoch", [0, 1])
def test_it_resumes_within_any_epoch(package, stores, epoch):
    url = f"{stores.web().url}/{write_shards(stores.site, UNEVEN)}"
    with package.Loader(url, False, **SETTINGS) as loader:
        batches = loader.epoch(epoch)
        for _ in range(6):
            next(batches)
        state, rest = loader.state_dict(), fields_of(batches)
    with package.Loader(url, False, **SETTINGS) as loader:
        loader.load_state_dict(state)
        assert_same(fields_of(iter(loader)), rest)
    with (
        package.Loader(url, False, **SETTINGS) as loader,
        pytest.raises(package.ConfigError, match="9 steps"),
    ):
        next(loader.epoch(epoch, 10))
    with package.Loader(url, False, index_first=True, **SETTINGS) as loader:
        if epoch == 0:
            with pytest.raises(package.ConfigError, match="first epoch"):
                loader.load_state_dict(state)
        else:
            loader.load_state_dict(state)
            assert_same(fields_of(iter(loader)), rest)


def test_index_first_gives_the_local_order(feedscope, stores):
    pattern = write_shards(stores.site, UNEVEN)
    found = dump(feedscope, f"{stores.web().url}/{pattern}", source__index_first="true")
    assert_same(found, dump(feedscope, stores.site / pattern))


@pytest.mark.parametrize("is_sorted", [True, False])
def test_shards_that_are_sorted_by_class_are_shuffled_all_together(feedscope, stores, is_sorted):
    for shard in range(6):
        members = {}
        for n in range(16 * shard, 16 * shard + 16):
            label = n // 12 if is_sorted else n % 16 // 4
            members |= {f"{n}.jpg": picture(n), f"{n}.cls": b"%d" % label}
        write(stores.site / f"{shard}.tar", tar(members))
    far, near = (dump(feedscope, f"{at}/{{0..5}}.tar") for at in (stores.web().url, stores.site))
    assert np.array_equal(far["keys"], near["keys"]) == is_sorted


@pytest.mark.parametrize("tiers", [{}, NO_TIERS])
def test_missing_empty_and_cut_shards_number_the_samples_as_local_ones_do(feedscope, stores, tiers):
    pattern, skip = write_shards(stores.site, [8] * 12), {"source__on_error": "skip"} | tiers
    url = f"{stores.web().url}/{pattern}"
    cut = stores.site / "train-09.tar"
    replace(cut, cut.read_bytes()[:9000])
    for empty in (5, 11):
        replace(stores.site / f"train-{empty:02}.tar", tar({}))
    assert "train-09.tar" in feedscope("run", url, status=2, **RUN).stderr
    (stores.site / "train-06.tar").unlink()
    assert "train-06.tar" in feedscope("run", url, status=2, **RUN).stderr
    expected = dump(feedscope, stores.site / "*.tar", **skip)
    assert_same(by_key(dump(feedscope, url, **skip)), by_key(expected))
    warnings = " ".join(feedscope.json("run", url, **RUN, **skip)["warnings"])
    assert "train-06.tar" in warnings and "train-09.tar" in warnings


@pytest.mark.parametrize("counts", [None, "sizes.json"])
def test_without_disk_for_all_shards_the_first_epoch_still_reads_from_its_downloads(
    feedscope, stores, counts
):
    pattern = write_shards(stores.site, [16] * 48, size=(160, 120), kind="BMP")
    if counts:
        write_counts(stores.site, counts, [16] * 48)
    server, stored = stores.web(), sum(file.stat().st_size for file in stores.site.iterdir())
    # Reading ahead takes half an epoch.
    settings = RUN | {"tiers__ram": 0, "tiers__disk": stored * 7 // 8, "run__epochs": 1}
    summary = feedscope.json("run", f"{server.url}/{pattern}", **settings)
    # Indexing a shard looks at three of its pictures.
    assert server.bytes_sent() < stored * (16 + 3) / 16
    assert summary["tiers"]["disk"]["budget_bytes"] == 0


def test_the_disk_cache_gets_only_what_the_shards_to_come_leave(feedscope, stores):
    pattern = write_shards(stores.site, [8] * 12)
    stored = sum(file.stat().st_size for file in stores.site.iterdir())
    summary = feedscope.json("run", f"{stores.web().url}/{pattern}", tiers__disk=stored + 10**6, **RUN)
    assert (summary["tiers"]["disk"]["budget_bytes"], summary["download_bytes"]) == (10**6, stored)
    assert "set aside for downloads" in feedscope("summary", summary["session"]).stdout
    guess = feedscope.json("what-if", summary["session"], tiers__disk=2 * 10**6)
    assert 2 * 10**6 - stored <= guess["tiers"]["disk"]["budget_bytes"] < 2 * 10**6


@pytest.mark.parametrize("room", [0.9, 1.5, 3])
def test_downloads_and_a_kept_cache_share_one_budget(feedscope, stores, room):
    pattern = write_shards(stores.site, [8] * 12, size=(160, 120), kind="BMP")
    budget = int(room * sum(file.stat().st_size for file in stores.site.iterdir()))
    url = f"{stores.web().url}/{pattern}"
    summary = feedscope.json("run", url, tiers__disk=budget, tiers__disk_dir="kept", **RUN)
    cache = summary["tiers"]["disk"]["budget_bytes"]
    assert cache >= budget // 2 and 0 < summary["download_bytes"] <= budget - cache


def test_uneven_shards_are_estimated_by_their_bytes(feedscope, stores):
    pattern = write_shards(stores.site, [2] * 4 + [40] * 12, size=(160, 120), kind="BMP")
    summary = feedscope.json("run", f"{stores.web().url}/{pattern}", run__epochs=1, run__steps=1, **RUN)
    assert summary["likely_samples"] == pytest.approx(488, rel=0.15)


def test_a_first_epoch_resumes_with_no_other_repeats_or_shards(package, stores):
    url = f"{stores.web().url}/{write_shards(stores.site, [8] * 12)}"
    with package.Loader(url, False, **SETTINGS) as loader:
        assert "train-11.tar" in loader.origin(95)
        next(loader.epoch(0, 6))
    state = loader.state_dict()
    replace(stores.site / "train-11.tar", tar(labelled(range(3))))
    with package.Loader(url, False, **SETTINGS) as loader:
        loader.load_state_dict(state)
    for other in ({"augment": 2}, {}):
        with (
            package.Loader(url, False, **SETTINGS, **other) as loader,
            pytest.raises(package.ConfigError, match="first epoch"),
        ):
            loader.load_state_dict(state)
        replace(stores.site / "train-05.tar", tar(labelled(range(3))))


def test_an_outage_while_the_classes_are_counted_names_its_shard(feedscope, stores):
    url = Withheld(stores).url
    stores.set(FEEDSCOPE_PATIENCE=3)
    assert "train-12.tar" in feedscope("run", url, status=2, workload__kind="cnn", **RUN).stderr


def test_waiting_for_the_next_shards_is_the_stores_bandwidth_and_no_stall(feedscope, stores):
    pattern = write_shards(stores.site, [32] * 12, size=(160, 120), kind="BMP")
    url = f"{stores.web(bandwidth=5_000_000).url}/{pattern}"
    summary = feedscope.json("run", url, run__epochs=1, **RUN)
    assert (summary["verdict"]["store"], summary["problems"]) == ("bandwidth", [])


def test_what_if_cannot_tell_from_downloads_what_single_fetches_would_cost(feedscope, stores):
    url = f"{stores.web().url}/{write_shards(stores.site, [32] * 24, size=(160, 120), kind='BMP')}"
    feedscope("run", url, "-o", "run.feedscope", run__epochs=1, tiers__disk="38MiB", tiers__ram="1GiB", **RUN)
    assert feedscope.json("what-if", "run.feedscope", loader__workers=1)["speedup"] > 0
    assert "cannot tell" in feedscope("what-if", "run.feedscope", tiers__ram=0, status=2).stderr


def test_a_last_shard_that_is_missing_is_named_before_the_others_are_fetched(feedscope, stores):
    write_shards(stores.site, [8] * 12)
    server = stores.web()
    assert "train-12.tar" in feedscope("run", f"{server.url}/train-{{00..12}}.tar", status=2).stderr
    assert len(+sent_by_name(server)) == 4


def test_a_server_that_stops_ends_the_run_and_names_the_shard(feedscope, stores):
    url = Withheld(stores).url
    stores.set(FEEDSCOPE_PATIENCE=3)
    assert "train-12.tar" in feedscope("run", url, status=2, source__on_error="skip", **RUN).stderr


def test_stop_ends_the_wait_for_a_shard(feedscope, stores):
    process = feedscope.start("run", Withheld(stores, "hang").url, "-o", "run.feedscope", **RUN)
    deadline = time.monotonic() + 15
    while not (feedscope.folder / "run.feedscope").exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=5)
    summary = feedscope.json("summary", "run.feedscope")
    assert (summary["status"], summary["epochs"][0]["steps"]) == ("stopped", 12)


def test_a_loader_goes_on_after_ctrl_c_in_that_wait(package, stores):
    data = Withheld(stores)
    with package.Loader(data.url, False, **SETTINGS) as loader:
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            fields_of(iter(loader))
        data.rest.set()
        assert len(fields_of(loader.epoch(0))["keys"]) == 320
