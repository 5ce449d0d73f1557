"""Pictures, manifests and arrays in a store give what their local copies give."""

import urllib.parse

import numpy as np
import pytest
import safetensors.numpy
from remote_data import (
    AWKWARD_NAMES,
    CROPS,
    assert_same,
    by_key,
    dump,
    fields_of,
    picture,
    sent_by_name,
    url_of,
    write,
    write_manifest,
    write_masked_pictures,
    write_pictures,
)
from store_servers import BUCKET


def origins(feedscope):
    return (feedscope.folder / "dump/origins.txt").read_text().splitlines()


def test_a_folder_of_splits_in_s3(feedscope, stores):
    write_pictures(stores.site / "train", 24)
    for name in ("val/class2/a.jpg", "val/new/b.jpg", "train-old/class0/c.jpg", "train/class0/.hidden.jpg"):
        write(stores.site / name, picture(len(name)))
    _, url = stores.bucket()
    for part in ("", "/", "/train", "/val/"):
        expected = dump(feedscope, f"site{part}")
        paths = origins(feedscope)
        assert_same(dump(feedscope, url + part), expected)
        assert origins(feedscope) == [path.replace(str(stores.site), url) for path in paths]
    assert sorted(expected["label"]) == [2, 3]


def test_an_empty_folder_in_s3_is_a_class(feedscope, stores, s3):
    write_pictures(stores.site, 6)
    (stores.site / "class00").mkdir()
    _, url = stores.bucket()
    s3.put(f"{stores.prefix}/class00/", b"")
    assert_same(dump(feedscope, url), dump(feedscope, "site"))


def test_masks_in_s3(feedscope, stores):
    write_masked_pictures(stores.site, 12)
    _, url = stores.bucket()
    assert_same(found := dump(feedscope, url), dump(feedscope, "site"))
    assert found["mask"].max() == 4


def test_a_listing_of_several_pages(feedscope, stores):
    write_pictures(stores.site, 40, (8, 8))
    for number in range(1010):
        write(stores.site / f"class1/a+b {number}.jpg", picture(number, (8, 8)))
    server, url = stores.bucket()
    assert_same(dump(feedscope, url), dump(feedscope, "site"))
    listings = [request for request in server.requests() if "list-type" in request.query]
    assert any("continuation-token" in request.query for request in listings) and len(listings) < 20
    assert len(server.requests()) < 1050 + 40


def test_awkward_keys_in_s3(feedscope, stores):
    for number, name in enumerate(AWKWARD_NAMES):
        write(stores.site / f"my photos+é/{name}/{name}.jpg", picture(number))
    _, url = stores.bucket()
    expected = dump(feedscope, "site/my photos+é")
    assert_same(dump(feedscope, f"{url}/my photos+é"), expected)
    assert set(origins(feedscope)) == {f"{url}/my photos+é/{name}/{name}.jpg" for name in AWKWARD_NAMES}


def test_an_object_that_was_uploaded_in_parts(feedscope, stores, s3):
    from boto3.s3.transfer import TransferConfig

    _, url = stores.bucket()
    np.save(file := stores.site / "rows.npy", np.random.default_rng(0).random((40, 40_000), np.float32))
    parts = TransferConfig(multipart_threshold=1, multipart_chunksize=5 << 20)
    s3.client.upload_file(str(file), BUCKET, key := f"{stores.prefix}/rows.npy", Config=parts)
    assert s3.client.head_object(Bucket=BUCKET, Key=key)["ETag"].endswith('-2"')
    assert_same(dump(feedscope, f"{url}/rows.npy", transform="[]"), dump(feedscope, file, transform="[]"))


def test_manifests_in_s3_and_of_s3(feedscope, stores, tmp_path):
    paths = [file.relative_to(stores.site) for file in write_pictures(stores.site / "photos", 12)]
    expected = dump(feedscope, write_manifest(stores.site / "list.csv", paths))
    _, url = stores.bucket()
    assert_same(dump(feedscope, f"{url}/list.csv"), expected)
    assert_same(dump(feedscope, write_manifest(tmp_path / "s3.csv", [f"{url}/{p}" for p in paths])), expected)


def test_what_is_not_in_s3_is_named(feedscope, stores):
    _, url = stores.bucket()
    for path in (f"{url}/nothing", f"{url}/nothing.tar", "s3://no-such-bucket/photos"):
        assert path in feedscope("check", path, status=2).stderr


def test_manifests_of_urls(feedscope, stores, tmp_path):
    files = [write(stores.site / f"set/p/{name}.jpg", picture(n)) for n, name in enumerate(AWKWARD_NAMES)]
    relative = write_manifest(stores.site / "set/relative.csv", [f"p/{file.name}" for file in files])
    expected = dump(feedscope, relative)
    server = stores.web()
    urls = [url_of(server, file, stores.site) for file in files]
    write_manifest(stores.site / "urls.csv", urls)
    write_manifest(tmp_path / "mixed.csv", urls[:5] + files[5:])
    write(
        tmp_path / "urls.jsonl",
        "".join(f'{{"image": "{u}", "label": {n % 3}}}\n' for n, u in enumerate(urls)),
    )
    for path in ("site/urls.csv", "mixed.csv", "urls.jsonl", f"{server.url}/urls.csv"):
        assert_same(dump(feedscope, path), expected)
    assert_same(dump(feedscope, f"{server.url}/set/relative.csv"), expected)


def test_a_signed_url_is_sent_whole_and_shown_without_its_query(feedscope, stores, tmp_path):
    files = write_pictures(stores.site, 12)
    expected = dump(feedscope, write_manifest(tmp_path / "local.csv", files))
    query = "Expires=9&Signature=" + urllib.parse.quote("a/b+c=.png", safe="")
    server = stores.web(rules=f'if ($args != "{query}") {{ return 403; }}')
    urls = [url_of(server, file, stores.site) for file in files]
    assert_same(dump(feedscope, write_manifest(tmp_path / "a.csv", [f"{u}?{query}" for u in urls])), expected)
    assert sorted(origins(feedscope)) == sorted(urls)


def test_urls_that_s3_has_signed(feedscope, stores, s3, tmp_path):
    files = write_pictures(stores.site, 6)
    stores.bucket()
    stores.set(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    keys = [f"{stores.prefix}/{file.relative_to(stores.site)}" for file in files]
    urls = [s3.client.generate_presigned_url("get_object", {"Bucket": BUCKET, "Key": key}) for key in keys]
    expected = dump(feedscope, write_manifest(tmp_path / "local.csv", files))
    manifest = write_manifest(tmp_path / "signed.csv", urls)
    # Such a signature is good for GET, but not for HEAD.
    for settings in ({}, {"tiers__disk_dir": "kept"}):
        assert_same(dump(feedscope, manifest, **settings), expected)
    s3.put(keys[2], write(files[2], picture(99)).read_bytes())
    assert_same(dump(feedscope, manifest, **settings), dump(feedscope, "local.csv"))


def test_a_redirection_is_followed(feedscope, stores):
    data = stores.publish("manifest")
    moved = stores.web(rules=f"return 302 {data.server.url}$request_uri;")
    assert_same(dump(feedscope, f"{moved.url}/list.csv"), dump(feedscope, data.local))


def test_a_folder_over_http_is_refused(feedscope, stores):
    write_pictures(stores.site / "photos", 3)
    url = stores.web().url + "/photos/"
    said = feedscope("check", url, status=2).stderr
    assert url.rstrip("/") in said and "list" in said


@pytest.mark.parametrize("rules", ["", "max_ranges 0;"], ids=["ranges", "no ranges"])
def test_array_files(feedscope, stores, rules):
    rng = np.random.default_rng(0)
    small, large = rng.random((40, 5), np.float32), rng.random((20, 10_000), np.float32)
    np.save(stores.site / "small.npy", small)
    np.save(stores.site / "large.npy", large)
    np.save(stores.site / "fortran.npy", np.asfortranarray(large.astype(">f4")))
    np.savez(stores.site / "plain.npz", x=large, label=np.arange(20))
    np.savez_compressed(stores.site / "packed.npz", x=small, label=np.arange(40))
    safetensors.numpy.save_file({"x": large, "label": np.arange(20)}, stores.site / "both.safetensors")
    server = stores.web(rules=rules)
    for file in stores.site.iterdir():
        expected = dump(feedscope, file, transform="[]")
        assert_same(dump(feedscope, f"{server.url}/{file.name}", transform="[]"), expected)
        assert sent_by_name(server)[file.name] < 4 * file.stat().st_size, file.name


def test_large_rows_are_fetched_alone_and_small_ones_together(feedscope, stores):
    np.save(stores.site / "large.npy", np.ones((2000, 10_000), np.float32))
    np.save(stores.site / "small.npy", np.ones((5000, 4), np.float32))
    server = stores.web()
    feedscope("view", f"{server.url}/large.npy", "--key", "1500:0:0", "-o", "row.npy")
    assert server.bytes_sent() < 8_000_000
    server.forget()
    dump(feedscope, f"{server.url}/small.npy", transform="[]")
    assert len(server.requests()) < 10


def test_a_folder_of_arrays_in_s3(feedscope, stores):
    np.save(stores.site / "x.npy", np.random.default_rng(0).random((20, 10_000), np.float32))
    np.save(stores.site / "label.npy", np.arange(20))
    _, url = stores.bucket()
    assert_same(dump(feedscope, url, transform="[]"), dump(feedscope, "site", transform="[]"))


@pytest.mark.parametrize("layout", ["manifest", "s3", "shards", "counted shards", "rows"])
def test_the_commands_take_a_url(feedscope, stores, tmp_path, layout):
    data = stores.publish(layout)
    here, there = (feedscope.json("check", path) for path in (data.local, data.url))
    for key in ("samples", "checked", "bytes", "fields", "classes", "sizes", "unreadable", "duplicates"):
        assert there[key] == here[key], key

    (tmp_path / "pipelines").mkdir()
    feedscope("init", data.url, "-o", "pipelines/far.toml")
    assert f'"{data.url}"' in (tmp_path / "pipelines/far.toml").read_text()
    summary = feedscope.json("run", "pipelines/far.toml", "-o", "run.feedscope", run__epochs=2)
    assert (summary["status"], summary["samples"], summary["violations"]) == ("finished", 48, [])
    assert feedscope.json("audit", "run.feedscope")["result"] == "clean"

    for name, path in {"here.npy": data.local, "there.npy": "run.feedscope"}.items():
        feedscope("view", path, "--key", "41:0:1", "-o", name)
    assert np.array_equal(np.load(tmp_path / "there.npy"), np.load(tmp_path / "here.npy"))


@pytest.mark.parametrize("layout", ["manifest", "s3", "shards"])
def test_the_loader_takes_a_url(package, stores, layout):
    data = stores.publish(layout)
    settings = {"transform": CROPS, "batch_size": 8}
    with package.Loader(str(data.local), False, **settings) as here:
        expected = [fields_of(here.epoch(epoch)) for epoch in range(2)]
        resumed = fields_of(here.epoch(5, first_step=4))
    with package.Loader(data.url, False, **settings) as there:
        assert there.origin(0).startswith(data.url.rpartition("/")[0])
        in_order = by_key if layout == "shards" else dict
        assert_same(in_order(fields_of(there.epoch(0))), in_order(expected[0]))
        assert_same(fields_of(there.epoch(1)), expected[1])
    with package.Loader(data.url, False, **settings) as there:
        assert_same(fields_of(there.epoch(5, first_step=4)), resumed)
