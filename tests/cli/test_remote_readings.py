"""Remote data is read as its local copy is, or refused."""

import functools
import http.server
import threading
import time

import pytest
from remote_data import (
    CROPS,
    assert_same,
    by_key,
    dump,
    fields_of,
    picture,
    tar,
    write,
    write_counts,
    write_manifest,
    write_shards,
)


def write_labelled_shards(folder, split, labels):
    for shard, label in enumerate(labels):
        members = {}
        for n in range(4 * shard, 4 * shard + 4):
            members[f"{n}.jpg"] = picture(n)
            if label is not None:
                members[f"{n}.cls"] = label.encode()
        write(folder / f"{split}-{shard}.tar", tar(members))
    return f"{split}-{{0..{len(labels) - 1}}}.tar"


def labels_of(package, path, **settings):
    with package.Loader(path, False, transform=CROPS, batch_size=4, **settings) as loader:
        return sorted({int(label) for batch in loader for label in batch["label"]})


def test_validation_shards_on_a_web_server_need_the_training_classes(package, stores):
    train = write_labelled_shards(stores.site, "train", "abcdef")
    val = write_labelled_shards(stores.site, "val", "bdf")
    url = stores.web().url
    with pytest.raises(package.DataError, match=r"set source\.classes"):
        labels_of(package, f"{url}/{val}")
    assert labels_of(package, f"{url}/{val}", classes=f"{url}/{train}") == [1, 3, 5]
    assert labels_of(package, f"{url}/{val}", classes=f"{url}/{val}") == [0, 1, 2]
    assert labels_of(package, f"{url}/val-1.tar", classes=f"{url}/val-1.tar") == [0]


def test_a_validation_table_on_a_web_server_follows_the_training_one(package, stores):
    write(stores.site / "0.jpg", picture(0))
    for name, labels in (("my_train.csv", "abcdef"), ("my_val.csv", "bdff")):
        write(stores.site / name, "image,label\n" + "".join(f"0.jpg,{label}\n" for label in labels))
    assert labels_of(package, f"{stores.web().url}/my_val.csv") == [1, 3, 5]


@pytest.mark.parametrize("labels", [["0", "1", "2", "A", "B"], [None, "0", "1", "2", "3"]])
def test_a_streamed_shard_with_other_labels_is_never_skipped(package, stores, labels):
    pattern = write_labelled_shards(stores.site, "train", labels)
    write_counts(stores.site, "sizes.json", [4] * 5)
    url = f"{stores.web().url}/{pattern}"
    with pytest.raises(package.ConfigError, match="fields of the first shard"):
        list(package.Loader(url, False, transform=CROPS, batch_size=4, on_error="skip"))


def test_an_empty_first_shard_does_not_settle_the_masks(feedscope, stores):
    import numpy as np
    from test_shards import picture as png
    from test_shards import pixels

    for shard in range(5):
        mask = np.full(pixels(0).shape[:2], 255 if shard else 0, np.uint8)
        write(stores.site / f"{shard}.tar", tar({"a.png": png(pixels(0)), "a.mask.png": png(mask)}))
    write_counts(stores.site, "sizes.json", [1] * 5)
    expected = dump(feedscope, stores.site / "{0..4}.tar", transform="[]")
    assert expected["mask"].max() == 1
    assert_same(dump(feedscope, f"{stores.web().url}/{{0..4}}.tar", transform="[]"), expected)


def test_a_streamed_first_epoch_resumes_only_in_its_own_order(package, stores):
    pattern = write_shards(stores.site, [8] * 6)
    write_counts(stores.site, "sizes.json", [8] * 6)
    url, settings = f"{stores.web().url}/{pattern}", {"transform": CROPS, "batch_size": 8}
    with package.Loader(url, False, **settings) as loader:
        next(iter(loader))
        state = loader.state_dict()
    with package.Loader(url, False, **settings) as loader:
        loader.load_state_dict(state)
        assert len(list(loader)) == 5
    with package.Loader(str(stores.site / pattern), False, **settings) as loader:
        with pytest.raises(package.ConfigError, match="first epoch"):
            loader.load_state_dict(state)
        loader.load_state_dict(state | {"epoch": 1})


def unchanged(image):
    return image


def test_forked_workers_fetch_for_themselves(package, stores):
    pattern = write_shards(stores.site, [20] * 8)
    write_counts(stores.site, "sizes.json", [20] * 8)
    settings = {"transform": [unchanged], "processes": 2, "batch_size": 16}
    with package.Loader(f"{stores.web().url}/{pattern}", False, **settings) as loader:
        found = fields_of(loader)
    with package.Loader(str(stores.site / pattern), False, **settings) as loader:
        assert_same(by_key(found), by_key(fields_of(loader)))


@pytest.mark.parametrize("query", ["a=b c&sig=SECRET", "a=<b>&sig=SECRET"])
def test_no_query_reaches_an_origin(package, stores, query):
    write(stores.site / "0.jpg", picture(0))
    url = f"{stores.web().url}/0.jpg"
    with package.Loader(str(write_manifest(stores.site / "l.csv", [f"{url}?{query}"] * 3)), False) as loader:
        assert loader.origin(0) == url


def test_a_server_that_refuses_head(feedscope, stores):
    pattern = write_shards(stores.site, [4, 4])
    front = stores.faulty(stores.web(), lambda request: 405 if request.method == "HEAD" else None)
    assert_same(dump(feedscope, f"{front.url}/{pattern}"), dump(feedscope, stores.site / pattern))


def test_pythons_own_server_gets_few_requests_at_once(feedscope, stores):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    names = [write(stores.site / f"{n}.jpg", picture(n)).name for n in range(200)]
    write_manifest(stores.site / "list.csv", names)
    handler = functools.partial(Quiet, directory=stores.site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        summary = feedscope.json("run", f"http://127.0.0.1:{server.server_port}/list.csv", run__epochs=1)
        server.shutdown()
    assert summary["epochs"][0]["traffic"]["in_flight"]["max"] <= 4


def test_reading_ahead_stops_at_its_budget_when_the_pictures_grow(package, stores):
    small = write(stores.site / "small.jpg", picture(0))
    large = write(stores.site / "large.jpg", picture(0) + bytes(2**20))
    server = stores.web()
    names = [f"{server.url}/{(small if n < 100 else large).name}" for n in range(4000)]
    manifest = write_manifest(stores.site / "list.csv", names)
    settings = {"transform": CROPS, "shuffle": False, "ram": 0, "disk": 0, "batch_size": 8}
    with package.Loader(str(manifest), False, **settings) as loader:
        next(batches := iter(loader))
        sent = -1
        while sent != (sent := server.bytes_sent()):
            time.sleep(0.5)
        assert next(batches)
    assert 2**27 < sent < 2**28 + 350 * 2**20


def test_what_if_cannot_tell_what_shards_cost_without_their_copies(feedscope, stores):
    pattern = write_shards(stores.site, [100, 100])
    feedscope("run", f"{stores.web().url}/{pattern}", "-o", "run.feedscope")
    assert feedscope.json("what-if", "run.feedscope", tiers__ram=0)["speedup"] > 0
    assert "cannot tell" in feedscope("what-if", "run.feedscope", tiers__disk=0, status=2).stderr
