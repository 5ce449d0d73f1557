"""What the summary says of a store, and what-if, advice and tune on tiers.keep and source.short_side."""

import re
import shutil

import numpy as np
import pytest
from program import ROOT
from remote_data import CROP, NO_TIERS, write_manifest, write_pictures

SIZE = (320, 240)
PIXELS = 48 * 3 * 320 * 240
MODEL = {"workload__kind": "fixed", "workload__step_ms": 5, "loader__batch_size": 4}


def run(feedscope, data, **settings):
    return feedscope.json("run", data.url, "--force", "-o", "s.feedscope", **data.settings | MODEL | settings)


@pytest.mark.parametrize("record", ["true", "false"])
def test_the_traffic_is_what_the_server_saw(feedscope, stores, record):
    data = stores.publish("manifest", delay=0.05)
    summary = run(feedscope, data, run__epochs=2, run__record=record)
    cold, warm = (epoch["traffic"] for epoch in summary["epochs"])
    assert (cold["requests"], cold["bytes"]) == (len(data.server.requests()), data.server.bytes_sent())
    assert 45 <= cold["first_byte_ms"]["min"] <= cold["first_byte_ms"]["mean"] <= cold["first_byte_ms"]["max"]
    assert 1 < cold["in_flight"]["mean"] <= cold["in_flight"]["max"]
    assert (warm["requests"], warm["first_byte_ms"]) == (0, None)
    [(by_step,)] = feedscope.rows("SELECT sum(bytes) FROM step_traffic", "s.feedscope")
    assert by_step == cold["bytes"] or record == "false"

    feedscope("report", "s.feedscope", "-o", "r.html")
    for text in (feedscope("summary", "s.feedscope").stdout, (feedscope.folder / "r.html").read_text()):
        assert "Requests to the store" in text and summary["keep_reason"] in text


def test_local_data_has_no_traffic(feedscope):
    write_pictures(feedscope.folder / "photos", 24)
    summary = feedscope.json("run", "photos", "-o", "s.feedscope", transform=CROP)
    assert {epoch["traffic"] for epoch in summary["epochs"]} == {None} and summary["verdict"]["store"] is None
    assert "Requests" not in feedscope("summary", "s.feedscope").stdout


def test_latency_is_named_and_a_tier_is_advised_in_place_of_workers(feedscope, stores):
    verdict = run(
        feedscope, stores.publish("manifest", delay=0.2), loader__augment=4, loader__prefetch=2, **NO_TIERS
    )["verdict"]
    assert (verdict["cause"], verdict["store"]) == ("read", "latency")
    assert "the store's latency" in verdict["text"]
    advised = [each["set"].split("=")[0] for each in verdict["advice"]]
    assert "tiers.ram" in advised and "loader.workers" not in advised
    assert feedscope.json("what-if", "s.feedscope", loader__workers=16)["speedup"] < 1.05


def test_bandwidth_is_named_with_its_rate_and_predicted(feedscope, stores):
    np.save(stores.site / "rows.npy", np.zeros((48, 400_000), np.uint8))
    url = stores.web(bandwidth=20_000_000).url + "/rows.npy"
    settings = MODEL | NO_TIERS | {"transform": "[]", "loader__prefetch": 2, "loader__augment": 2}
    verdict = feedscope.json("run", url, "-o", "s.feedscope", run__epochs=2, **settings)["verdict"]
    assert verdict["store"] == "bandwidth" and not any("samples take" in note for note in verdict["notes"])
    assert float(re.search(r"used up at (.*) MiB/s", verdict["text"])[1]) == pytest.approx(19, rel=0.25)
    half = feedscope.json(
        "what-if", "s.feedscope", tiers__ram=24 * 400_000 + 4096, tiers__policy="fill", run__epochs=9
    )
    # Most repeats share a fetch, so an epoch's 96 samples take about 30 of the link's 50 rows a second.
    assert half["picks_per_s"] == pytest.approx(160, rel=0.3) and half["limit"] == "the store's bandwidth"


@pytest.mark.parametrize("steps", [0, 4])
def test_a_full_link_is_blamed_on_no_sample_and_no_short_epoch_hides_it(feedscope, stores, steps):
    data = stores.publish("manifest", size=(640, 480), bandwidth=500_000)
    summary = run(feedscope, data, run__epochs=2, run__steps=steps, loader__prefetch=4, **NO_TIERS)
    assert summary["verdict"]["store"] and not summary["problems"]


def test_a_few_steps_of_data_that_fits_ask_for_no_more_room(feedscope, stores):
    write_manifest(
        stores.site / "list.csv", [write_pictures(stores.site, 1)[0].relative_to(stores.site)] * 999
    )
    url = stores.web(delay=0.2).url + "/list.csv"
    verdict = feedscope.json("run", url, transform=CROP, run__steps=4, **MODEL)["verdict"]
    assert not any("It takes" in note for note in verdict["notes"])
    assert not any(each["set"].startswith("tiers.keep") for each in verdict["advice"])
    assert verdict["advice"] or any("under run.steps" in note for note in verdict["notes"])


def test_a_resident_run_of_pictures_can_be_advised(feedscope):
    write_pictures(feedscope.folder / "photos", 48)
    verdict = feedscope.json("run", "photos", transform=CROP, loader__mode="resident")["verdict"]
    assert not any("There is no advice" in note for note in verdict["notes"])


def test_throttling_is_named(feedscope, stores):
    seen = []

    def every_fifth(request):
        seen.append(request)
        return 503 if len(seen) % 5 == 0 else None

    summary = run(
        feedscope,
        stores.publish("manifest", fault=every_fifth),
        **NO_TIERS | {"workload__step_ms": 1, "loader__augment": 8, "run__epochs": 1},
    )
    assert summary["verdict"]["store"] == "throttling" and "retries" in summary["verdict"]["text"]


def test_what_if_follows_the_loaders_rule_for_keep(feedscope, stores):
    data = stores.publish("manifest", size=SIZE, delay=0.05)
    run(feedscope, data, **NO_TIERS)
    (feedscope.folder / "s.feedscope").rename(feedscope.folder / "base.feedscope")
    for change, keep in (
        ({"tiers__ram": PIXELS // 5}, "encoded"),
        ({"tiers__ram": 2 * PIXELS}, "decoded"),
        ({"tiers__ram": PIXELS // 2, "tiers__keep": "decoded"}, "decoded"),
        ({"tiers__ram": PIXELS // 2, "source__short_side": 120}, "decoded"),
    ):
        predicted = feedscope.json("what-if", "base.feedscope", **change)
        actual = run(feedscope, data, **NO_TIERS | change)
        assert predicted["keep"] == actual["keep"] == keep
        assert predicted["served"]["ram"] == pytest.approx(actual["epochs"][-1]["served"]["ram"], abs=3)


def test_tune_keeps_the_files_where_only_they_fit(feedscope, stores):
    data = stores.publish("manifest", size=SIZE, delay=0.2)
    settings = data.settings | MODEL | {"tiers__keep": "decoded", "tiers__ram": "1MiB", "tiers__disk": 0}
    result = feedscope.json("tune", data.url, "--memory", "2MiB", "--disk", "0", **settings)
    assert "tiers.keep=auto" in result["changes"] and result["speedup"] > 1.5


@pytest.fixture
def large(feedscope):
    """Pictures of 1600 x 1200, of which a tenth fit in RAM."""
    files = write_pictures(feedscope.folder / "large", 4, (1600, 1200))
    write_manifest(feedscope.folder / "large.csv", files * 10)
    crop = '[{op = "random_resized_crop", size = 64}]'
    return {"transform": crop, "tiers__ram": "24MiB", "tiers__disk": 0, "loader__batch_size": 4}


def test_short_side_is_advised_with_its_price(feedscope, large):
    summary = feedscope.json("run", "large.csv", "-o", "s.feedscope", run__epochs=5, **large)
    best = summary["verdict"]["advice"][0]
    assert best["set"] == "source.short_side=160" and best["speedup"] > 3
    assert "all of the 40 pictures measured shrink, a typical one from 1600×1200 to 213×160" in best["price"]
    assert "of the crops have to be enlarged, against none now" in best["price"]
    assert best["price"] in feedscope("summary", "s.feedscope").stdout

    predicted = feedscope.json("what-if", "s.feedscope", "--set", best["set"])
    assert best["price"].startswith(predicted["resolution"])
    actual = feedscope.json("run", "s.feedscope", "-o", "small.feedscope", "--set", best["set"])
    assert predicted["served"] == actual["epochs"][-1]["served"]
    assert predicted["data_bytes"] == pytest.approx(actual["tiers"]["ram"]["peak_bytes"], rel=0.1)


def test_tune_suggests_short_side_and_does_not_apply_it(feedscope, large):
    result = feedscope.json("tune", "large.csv", "--memory", "24MiB", "--disk", "0", **large)
    assert (
        result["suggestion"]["set"] == "source.short_side=160" and "pixels" in result["suggestion"]["price"]
    )
    assert "short_side = 160" not in result["text"] and not any(
        "short_side" in each for each in result["changes"]
    )


def test_short_side_is_refused_where_it_would_change_what_a_crop_shows(feedscope, large):
    large["transform"] = '[{op = "center_crop", size = 64}]'
    summary = feedscope.json("run", "large.csv", "-o", "s.feedscope", run__epochs=5, **large)
    assert not any(each["price"] for each in summary["verdict"]["advice"])
    assert (
        "no resize comes first"
        in feedscope("what-if", "s.feedscope", source__short_side=200, status=2).stderr
    )


def test_a_session_of_format_1_still_predicts(feedscope):
    shutil.copy(ROOT / "tests/fixtures/v1/run.feedscope", feedscope.folder)
    assert feedscope.json("what-if", "run.feedscope", loader__workers=3)["keep"] == "decoded"
    refusal = feedscope("what-if", "run.feedscope", source__short_side=16, status=2).stderr
    assert "cannot predict another source.short_side" in refusal
