"""Shards in a store: how they are named, counted, indexed and fetched."""

import json
import threading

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
    replace,
    sent_by_name,
    tar,
    write,
    write_counts,
    write_shards,
)

COUNTS = [9, 7, 8, 1, 12, 8, 8, 5, 8, 6]


def kept_indexes(tmp_path):
    return [file for file in (tmp_path / "cache/feedscope/shard-indexes").rglob("*") if file.is_file()]


def sizes(folder):
    return {file.name: file.stat().st_size for file in folder.iterdir()}


@pytest.mark.parametrize("method", ["", "gz", "xz"])
def test_shards_over_http(feedscope, stores, method):
    pattern = write_shards(stores.site, COUNTS[:3], method)
    server = stores.web()
    for name in (pattern, pattern.replace("{00..02}", "01")):
        expected = dump(feedscope, stores.site / name)
        for settings in ({}, {}, NO_TIERS):
            assert_same(dump(feedscope, f"{server.url}/{name}", **settings), expected)


def test_shards_in_s3(feedscope, stores):
    pattern = write_shards(stores.site / "set", COUNTS[:3])
    write(stores.site / "set/README.md", "no shard")
    _, url = stores.bucket()
    for name in (
        "set",
        "set/",
        "set/train-*.tar",
        "set/train-0[02].tar",
        f"set/{pattern}",
        "set/train-01.tar",
    ):
        assert_same(dump(feedscope, f"{url}/{name}"), dump(feedscope, f"site/{name}"))


def test_masks_arrays_links_and_long_names_in_a_shard(feedscope, stores):
    from test_shards import npy, picture, pixels, write_shard

    members = {}
    for n in range(6):
        key = f"{'é' * 70}/{n}"
        members |= {f"{key}.png": picture(pixels(n)), f"{key}.mask.png": picture(pixels(n)[..., 0])}
        members |= {f"{key}.depth.npy": npy(np.arange(4) + n), f"{key}.json": b'{"label": %d}' % n}
    members[f"{key}.png"] = next(iter(members))
    write_shard(stores.site / "a.tar", members)
    server, expected = stores.web(), dump(feedscope, "site/a.tar", transform="[]")
    for settings in ({}, {}, NO_TIERS):
        assert_same(dump(feedscope, f"{server.url}/a.tar", transform="[]", **settings), expected)


@pytest.mark.parametrize("counts", [None, "sizes.json"])
@pytest.mark.parametrize("method", ["", "gz"])
def test_each_byte_is_fetched_once_and_no_member_alone(feedscope, stores, counts, method):
    pattern = write_shards(stores.site, [100, 3, 3, 3, 3, 3], method, size=(160, 120), kind="BMP")
    if counts:
        write_counts(stores.site, counts, [100, 3, 3, 3, 3, 3])
    server = stores.web()
    summary = feedscope.json("run", f"{server.url}/{pattern}", transform=CROP, tiers__ram=0)
    assert (summary["samples"], len(summary["epochs"])) == (115, 3)
    assert sent_by_name(server) == sizes(stores.site)
    assert len(server.requests()) < 25


@pytest.mark.parametrize("name", ["sizes.json", "_info.json", "shardindex.json"])
def test_training_starts_before_counted_shards_have_all_come(package, stores, name):
    pattern = write_shards(stores.site, counts := [8] * 40)
    write_counts(stores.site, name, counts)
    has_started, seen = threading.Event(), set()

    def withhold_most(request):
        if request.method == "GET" and request.path.endswith(".tar") and not has_started.is_set():
            if len(seen) < 20:
                seen.add(request.path)
            return None if request.path in seen else 503

    front = stores.faulty(stores.web(), withhold_most)
    stores.set(FEEDSCOPE_PATIENCE=5)
    settings = {"transform": CROPS, "batch_size": 8}
    with package.Loader(f"{front.url}/{pattern}", False, **settings) as loader:
        assert len(loader) == 40
        first = next(batches := iter(loader))
        has_started.set()
        found = fields_of([first, *batches])
    with package.Loader(str(stores.site / pattern), False, **settings) as loader:
        assert_same(by_key(found), by_key(fields_of(loader)))


@pytest.mark.parametrize("counts", [None, "sizes.json"])
def test_the_order_is_a_function_of_the_seed(feedscope, stores, tmp_path, counts):
    pattern = write_shards(stores.site, COUNTS)
    if counts:
        write_counts(stores.site, counts, COUNTS)
    slow_first = stores.faulty(stores.web(), lambda request: 503 if is_early(request) else None)

    def is_early(request):
        return request.attempt == 1 and request.path[-5] in "024"

    url = f"{slow_first.url}/{pattern}"
    first = dump(feedscope, url, loader__workers=1)
    assert kept_indexes(tmp_path)
    assert_same(dump(feedscope, url, loader__workers=3), first)
    assert_same(dump(feedscope, url, **NO_TIERS), first)
    for index in kept_indexes(tmp_path):
        index.unlink()
    assert_same(dump(feedscope, url, **NO_TIERS), first)

    assert_same(by_key(first), by_key(dump(feedscope, stores.site / pattern)))
    assert first["keys"][:, 0].tolist() != sorted(first["keys"][:, 0])
    assert not np.array_equal(dump(feedscope, url, run__seed=1)["keys"], first["keys"])
    plain = {"loader__shuffle": "false"}
    assert_same(dump(feedscope, url, **plain), dump(feedscope, stores.site / pattern, **plain))


def test_ranks_and_repeats_share_out_counted_shards(feedscope, stores):
    pattern = write_shards(stores.site, COUNTS)
    write_counts(stores.site, "sizes.json", COUNTS)
    url = f"{stores.web().url}/{pattern}"
    ranks = [dump(feedscope, url, loader__augment=2, loader__world_size=3, loader__rank=r) for r in range(3)]
    together = {name: np.concatenate([rank[name] for rank in ranks]) for name in ranks[0]}
    assert_same(by_key(together), by_key(dump(feedscope, stores.site / pattern, loader__augment=2)))


@pytest.mark.parametrize("error", [-1, 1])
@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_a_list_that_lies_is_found_out(feedscope, stores, error, on_error):
    pattern = write_shards(stores.site, COUNTS)
    write_counts(stores.site, "sizes.json", [*COUNTS[:7], COUNTS[7] + error, *COUNTS[8:]])
    url = f"{stores.web().url}/{pattern}"
    for _ in ("streamed", "from the kept index"):
        process = feedscope.start("run", url, transform=CROP, source__on_error=on_error)
        said = "".join(process.communicate(timeout=20))
        assert "train-07.tar" in said and "sizes.json" in said, said
        assert process.returncode == 2 or on_error == "skip"


@pytest.mark.parametrize("content", ["{", "[]", json.dumps({"train-00.tar": 9}), '{"train-00.tar": "many"}'])
def test_a_list_that_does_not_count_them_all_is_passed_over(feedscope, stores, content):
    pattern = write_shards(stores.site, COUNTS[:3])
    expected = dump(feedscope, stores.site / pattern)
    write(stores.site / "sizes.json", content)
    assert_same(dump(feedscope, f"{stores.web().url}/{pattern}"), expected)


def test_a_kept_index_spares_the_shards(feedscope, stores):
    pattern = write_shards(stores.site, [60] * 4, size=(160, 120), kind="BMP")
    server = stores.web()
    feedscope("check", f"{server.url}/{pattern}")
    server.forget()
    feedscope("view", f"{server.url}/{pattern}", "--key", "200:0:0", "-o", "view.npy", transform=CROP)
    assert server.bytes_sent() < sum(sizes(stores.site).values()) / 3


@pytest.mark.parametrize("counts", [None, "sizes.json"])
def test_a_kept_index_is_not_trusted_for_another_shard_or_when_damaged(feedscope, stores, tmp_path, counts):
    pattern = write_shards(stores.site, [8] * 3)
    if counts:
        write_counts(stores.site, counts, [8] * 3)
    url = f"{stores.web().url}/{pattern}"
    dump(feedscope, url)
    replace(stores.site / "train-01.tar", tar(labelled(range(100, 108), (90, 70))))
    expected = by_key(dump(feedscope, stores.site / pattern))
    assert_same(by_key(dump(feedscope, url)), expected)

    for damage in (
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"\0\0", b"\0\2"),
        bytes.swapcase,
    ):
        for index in kept_indexes(tmp_path):
            index.write_bytes(damage(index.read_bytes()))
        assert_same(by_key(dump(feedscope, url)), expected)


def test_a_server_without_ranges(feedscope, stores):
    pattern = write_shards(stores.site, [100, 5], size=(160, 120), kind="BMP")
    server, expected = stores.web(rules="max_ranges 0;"), dump(feedscope, stores.site / pattern)
    for settings in ({}, {}, NO_TIERS):
        server.forget()
        assert_same(dump(feedscope, f"{server.url}/{pattern}", **settings), expected)
        assert server.bytes_sent() < 3 * sum(sizes(stores.site).values())


def test_a_missing_or_cut_shard_is_named(feedscope, stores):
    pattern = write_shards(stores.site, [8] * 3)
    url = stores.web().url
    assert f"{url}/train-03.tar" in feedscope("run", f"{url}/train-{{00..03}}.tar", status=2).stderr
    cut = stores.site / "train-01.tar"
    replace(cut, cut.read_bytes()[:9000])
    expected = dump(feedscope, stores.site / pattern, source__on_error="skip")
    for _ in ("streamed", "from the kept index"):
        assert f"{url}/{cut.name}" in feedscope("run", f"{url}/{pattern}", status=2).stderr
        assert_same(dump(feedscope, f"{url}/{pattern}", source__on_error="skip"), expected)
