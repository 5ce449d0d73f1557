"""What the tiers spare a store, and that tiers.keep never changes what is delivered."""

import pytest
from remote_data import (
    CROP,
    CROPS,
    NO_TIERS,
    assert_same,
    by_key,
    dump,
    fields_of,
    picture,
    replace,
    sent_by_name,
    write,
    write_masked_pictures,
    write_pictures,
    write_shards,
)

SIZE = (320, 240)
PIXELS = 48 * 3 * 320 * 240


def kept(summary):
    return [decision["choice"] for decision in summary["decisions"] if decision["topic"] == "keep"]


def sent_and_stored(data):
    sent = sent_by_name(data.server)
    return [sent[file.name] for file in data.objects], [file.stat().st_size for file in data.objects]


@pytest.mark.parametrize("layout", ["manifest", "s3"])
@pytest.mark.parametrize("tiers", [{}, {"tiers__ram": 0}], ids=["RAM", "disk"])
def test_each_object_is_fetched_once(feedscope, stores, layout, tiers):
    data = stores.publish(layout, size=SIZE)
    feedscope("run", data.url, loader__augment=2, **data.settings, **tiers)
    sent, stored = sent_and_stored(data)
    assert sent == stored


@pytest.mark.parametrize("policy", ["next-use", "fill"])
def test_where_the_data_does_not_fit_only_misses_are_fetched(feedscope, stores, policy):
    data = stores.publish("manifest")
    settings = {"tiers__ram": "200KiB", "tiers__disk": 0, "tiers__keep": "decoded", "tiers__policy": policy}
    settings["loader__prefetch"] = 2
    summary = feedscope.json(
        "run", data.url, loader__batch_size=4, run__epochs=12, **settings, **data.settings
    )
    served = [epoch["served"] for epoch in summary["epochs"]]
    fetched = sum(request.path.endswith(".jpg") for request in data.server.requests())
    assert served[-1]["ram"] > 0 < served[-1]["source"]
    # The purity guard reads a few twice, and a first fetch may serve the next epoch's first batches too.
    assert -8 <= fetched - sum(each["source"] for each in served) <= 4


def test_each_row_is_fetched_once(feedscope, stores):
    data = stores.publish("rows")
    feedscope("run", data.url, tiers__ram=0, **data.settings)
    [sent], [stored] = sent_and_stored(data)
    assert sent <= 1.1 * stored


@pytest.mark.parametrize("layout", ["manifest", "s3"])
def test_one_worker_has_many_requests_in_flight(feedscope, stores, layout):
    data = stores.publish(layout, delay=0.1)
    feedscope("run", data.url, loader__workers=1, run__epochs=1, **data.settings)
    ends = sorted(request.ended for request in data.server.requests() if request.path.endswith(".jpg"))
    assert max(sum(end <= other < end + 0.1 for other in ends) for end in ends) >= 16


@pytest.mark.parametrize("layout", ["manifest", "s3", "shards"])
@pytest.mark.parametrize("disk", ["auto", 0])
def test_with_ram_for_the_files_but_not_the_pixels_warm_epochs_fetch_nothing(feedscope, stores, layout, disk):
    data = stores.publish(layout, size=SIZE, delay=0.05)
    settings = data.settings | {"tiers__ram": PIXELS // 5, "tiers__disk": disk}
    summary = feedscope.json("run", data.url, run__epochs=4, **settings)
    sent, stored = sent_and_stored(data)
    assert sum(stored) < PIXELS // 10
    # Without a disk to copy them to, shards are streamed for their index and then read by sample.
    assert sent == stored if layout != "shards" or disk else sum(sent) <= 2 * sum(stored)
    if not disk:
        assert kept(summary) == ["encoded"]
        assert [epoch["served"]["ram"] for epoch in summary["epochs"][1:]] == [48] * 3
    assert summary["tiers"]["ram"]["peak_bytes"] <= PIXELS // 5


def test_pixels_that_fit_are_kept_decoded(feedscope, stores):
    data = stores.publish("manifest", size=SIZE, delay=0.05)
    summary = feedscope.json("run", data.url, **data.settings)
    assert kept(summary) == ["decoded"] and summary["tiers"]["ram"]["peak_bytes"] >= PIXELS


def test_a_later_run_fetches_only_what_has_changed(feedscope, stores, s3):
    data = stores.publish("s3")
    settings = {"tiers__disk_dir": "kept", "tiers__keep": "encoded"}
    dump(feedscope, data.url, **settings)
    s3.put(f"{stores.prefix}/class2/0047.jpg", write(data.objects[47], picture(99)).read_bytes())
    assert_same(dump(feedscope, data.url, **settings), dump(feedscope, data.local))
    summary = feedscope.json("run", data.url, **data.settings, **settings)
    assert summary["epochs"][0]["served"]["source"] == 0


@pytest.mark.parametrize("layout", ["manifest", "shards", "rows"])
def test_a_kept_cache_does_not_serve_what_was_replaced(feedscope, stores, layout):
    data = stores.publish(layout)
    dump(feedscope, data.url, tiers__disk_dir="kept", **data.settings)
    if layout == "rows":
        replace(data.objects[0], data.objects[0].read_bytes()[:-4] + bytes(4))
    else:
        replace(data.objects[-1], data.objects[0].read_bytes())
    expected = by_key(dump(feedscope, data.local, **data.settings))
    assert_same(by_key(dump(feedscope, data.url, tiers__disk_dir="kept", **data.settings)), expected)


def write_mixed_pictures(folder):
    for n in range(36):
        kind = ("JPEG", "JPEG", "PNG", "WEBP")[n % 4]
        write(folder / f"{n % 3}/{n}.{kind.lower()}", picture(n, (120 + 7 * n, 300 - 5 * n), kind))
    return folder


LOCAL_DATA = {
    "pictures": write_mixed_pictures,
    "masks": lambda folder: write_masked_pictures(folder, 36, SIZE) or folder,
    "shards": lambda folder: folder / write_shards(folder, [12] * 3, size=SIZE),
}
# The settings, and the tiers that must serve the last epoch.
PLACES = [
    ({}, {"ram"}),
    ({"ram": 0}, {"disk"}),
    ({"ram": "100KiB"}, {"ram", "disk"}),
    ({"ram": "100KiB", "disk": 0}, {"ram", "source"}),
    ({"ram": "60KiB", "disk": "60KiB", "policy": "lru"}, {"source"}),
    ({"ram": 0, "disk_dir": "kept"}, {"disk"}),
    ({"disk_dir": "kept"}, {"ram"}),
    ({"device": "emulated"}, {"ram"}),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "short_side"), [("pictures", 0), ("pictures", 40), ("masks", 0), ("masks", 100), ("shards", 0)]
)
def test_keeping_encoded_delivers_the_same_bytes(feedscope, package, tmp_path, kind, short_side):
    path = str(LOCAL_DATA[kind](tmp_path / "set"))

    def epochs(session, **settings):
        settings |= {"transform": CROPS, "batch_size": 6, "augment": 2, "short_side": short_side}
        with package.Loader(path, session, **settings) as loader:
            return [fields_of(loader) for _ in range(3)]

    expected = epochs(False, keep="decoded")
    for number, (settings, tiers) in enumerate(PLACES):
        for found, epoch in zip(
            epochs(f"{number}.feedscope", keep="encoded", **settings), expected, strict=True
        ):
            assert_same(found, epoch)
        summary = feedscope.json("summary", f"{number}.feedscope")
        assert kept(summary) == ["encoded"] or "disk_dir" in settings
        assert summary["violations"] == [], settings
        assert all(summary["epochs"][-1]["served"][tier] for tier in tiers), settings
        assert all(tier["peak_bytes"] <= tier["budget_bytes"] for tier in summary["tiers"].values())
        if "policy" in settings:
            assert summary["epochs"][-1]["evictions"]["ram"]
    # The pixels would take 6 MB or more.
    assert sum(file.stat().st_size for file in tmp_path.glob("kept/*")) < 1.5e6


@pytest.mark.parametrize("layout", ["s3", "shards"])
def test_a_kept_cache_serves_the_same_bytes_whatever_filled_it(feedscope, stores, layout):
    data = stores.publish(layout)
    expected = by_key(dump(feedscope, data.local, **NO_TIERS))
    for keep in ("encoded", "decoded", "auto", "encoded"):
        settings = {"tiers__disk_dir": "kept", "tiers__keep": keep}
        assert_same(by_key(dump(feedscope, data.url, **settings)), expected)
        summary = feedscope.json("run", data.url, run__epochs=1, transform=CROP, **settings)
        assert (summary["epochs"][0]["served"]["source"], summary["violations"]) == (0, [])
    shrunk = {"source__short_side": 30}
    assert_same(
        by_key(dump(feedscope, data.url, **settings, **shrunk)), by_key(dump(feedscope, data.local, **shrunk))
    )


def test_a_damaged_encoded_block_is_fetched_again(feedscope, tmp_path):
    write_pictures(tmp_path / "set", 12)
    settings = {"tiers__disk_dir": "kept", "tiers__keep": "encoded"}
    expected = dump(feedscope, "set", **settings)
    [blocks] = tmp_path.glob("kept/*.blocks")
    content = bytearray(blocks.read_bytes())
    content[len(content) // 2] ^= 1
    blocks.write_bytes(content)
    assert_same(dump(feedscope, "set", **settings), expected)


def test_an_unreadable_picture_is_skipped_when_kept_encoded(feedscope, tmp_path):
    files = write_pictures(tmp_path / "set", 12)
    files[7].write_bytes(files[7].read_bytes()[:-200])
    settings = {"tiers__keep": "encoded", "transform": CROP}
    assert str(files[7]) in feedscope("run", "set", status=2, **settings).stderr
    summary = feedscope.json("run", "set", source__on_error="skip", **settings)
    assert [each["origin"] for each in summary["skipped"]] == [str(files[7])]
    assert [epoch["picks"] for epoch in summary["epochs"]] == [11] * 3
