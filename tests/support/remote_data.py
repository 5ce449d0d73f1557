"""Data for the tests of stores, and the `stores` fixture that serves it."""

import collections
import dataclasses
import io
import json
import os
import tarfile
import urllib.parse
import uuid
from pathlib import Path

import numpy as np
from PIL import Image
from store_servers import BUCKET, KEYS, client_environment, faulty_front, is_client_setting, nginx

CROP = '[{op = "random_resized_crop", size = 24}, {op = "horizontal_flip"}]'
CROPS = [{"op": "random_resized_crop", "size": 24}, {"op": "horizontal_flip"}]
NO_TIERS = {"tiers__ram": 0, "tiers__disk": 0}
AWKWARD_NAMES = ["a b", "a+b", "100%", "%20", "why?", "a#b", "a&b=c", "é日本", "<'a'>", "~(a)*"]


def picture(seed, size=(64, 48), kind="JPEG"):
    coarse = Image.fromarray(np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8))
    stream = io.BytesIO()
    coarse.resize(size, Image.Resampling.BICUBIC).save(stream, kind)
    return stream.getvalue()


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


def replace(file, content):
    """nginx's ETag is the size, and the date in seconds."""
    later = file.stat().st_mtime + 10
    os.utime(new := write(file.with_suffix(".new"), content), (later, later))
    new.replace(file)


def write_pictures(folder, count, size=(64, 48)):
    return [write(folder / f"class{n % 3}/{n:04}.jpg", picture(n, size)) for n in range(count)]


def write_masked_pictures(folder, count, size=(64, 48)):
    (folder / "masks").mkdir(parents=True)
    for n in range(count):
        write(folder / f"images/{n:04}.jpg", picture(n, size))
        classes = Image.fromarray(np.random.default_rng(n).integers(5, size=(4, 4), dtype=np.uint8))
        classes.resize(size, Image.Resampling.NEAREST).save(folder / f"masks/{n:04}.png")


def write_manifest(file, paths):
    return write(file, "image,label\n" + "".join(f"{path},{n % 3}\n" for n, path in enumerate(paths)))


def url_of(server, file, root):
    return f"{server.url}/{urllib.parse.quote(str(file.relative_to(root)))}"


def tar(members, method=""):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=f"w:{method}") as shard:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            shard.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def labelled(numbers, size=(64, 48), kind="JPEG"):
    extension = {"JPEG": "jpg"}.get(kind, kind.lower())
    members = {}
    for n in numbers:
        members |= {f"{n:04}.{extension}": picture(n, size, kind), f"{n:04}.cls": b"%d" % (n % 3)}
    return members


def write_shards(folder, counts, method="", **pictures):
    """Gives the pattern that names them all."""
    extension, first = f"tar.{method}".rstrip("."), 0
    for number, count in enumerate(counts):
        members = labelled(range(first, first := first + count), **pictures)
        write(folder / f"train-{number:02}.{extension}", tar(members, method))
    return f"train-{{00..{len(counts) - 1:02}}}.{extension}"


def write_counts(folder, name, counts):
    """Counts the samples as OpenCLIP (sizes.json), timm (_info.json) or wids (shardindex.json) does."""
    shards = sorted(folder.glob("*.tar*"))
    names = [shard.name for shard in shards]
    split = {"name": "train", "num_samples": sum(counts), "filenames": names, "shard_lengths": counts}
    listed = [
        {"url": shard.name, "nsamples": count, "filesize": shard.stat().st_size}
        for shard, count in zip(shards, counts, strict=True)
    ]
    forms = {
        "sizes.json": dict(zip(names, counts, strict=True)),
        "_info.json": {"name": "data", "splits": {"train": split}},
        "shardindex.json": {"__kind__": "wids-shard-index-v1", "wids_version": 1, "shardlist": listed},
    }
    write(folder / name, json.dumps(forms[name]))


def dump(feedscope, path, **settings):
    """An epoch's fields and keys, in the order delivered."""
    settings = {"transform": CROP, "loader__batch_size": 8, "loader__drop_last": "false"} | settings
    fields = feedscope.dump(path, **settings)
    return {name: array for name, array in fields.items() if isinstance(array, np.ndarray)}


def fields_of(batches):
    """What dump() gives, from a Loader's batches."""
    parts = collections.defaultdict(list)
    for batch in batches:
        parts["keys"].append([(key.sample, key.repeat) for key in batch.keys])
        for name, field in zip(batch.names, batch, strict=True):
            parts[name].append(field.numpy().copy())
    return {name: np.concatenate(each) for name, each in parts.items()}


def by_key(fields):
    order = np.lexsort(fields["keys"].T)
    return {name: array[order] for name, array in fields.items()}


def assert_same(found, expected):
    assert found.keys() == expected.keys() and len(expected["keys"])
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name], name, strict=True)


def sent_by_name(server):
    sent = collections.Counter()
    for request in server.requests():
        if request.status in (200, 206):
            sent[Path(request.path).name] += request.sent
    return sent


@dataclasses.dataclass
class Published:
    local: Path
    url: str
    settings: dict  # that both need
    objects: list  # the files that hold the samples
    server: object  # nginx
    front: object  # a faulty one before it, or None


class Stores:
    """Starts servers for a test, and points the command and this process at the latest."""

    def __init__(self, feedscope, monkeypatch, servers, s3):
        self.feedscope, self.monkeypatch, self.servers, self.s3 = feedscope, monkeypatch, servers, s3
        self.site = feedscope.folder / "site"
        self.home = feedscope.folder / "home"
        self.prefix = uuid.uuid4().hex
        for folder in (self.site, self.home):
            folder.mkdir()
        for name in list(filter(is_client_setting, os.environ)):
            self.set(**{name: None})

    def set(self, **variables):
        for name, value in variables.items():
            if value is None:
                self.feedscope.environment.pop(name, None)
                self.monkeypatch.delenv(name, raising=False)
            else:
                self.feedscope.environment[name] = str(value)
                self.monkeypatch.setenv(name, str(value))

    def _start(self, starting):
        server = self.servers.enter_context(starting)
        self.set(**client_environment(server, self.home, {"PATH": os.environ["PATH"]}))
        return server

    def _nginx(self, **options):
        return self._start(nginx(self.feedscope.folder / "nginx" / uuid.uuid4().hex, **options))

    def web(self, **options):
        """Serves the folder `site`."""
        return self._nginx(root=self.site, **options)

    def bucket(self, **options):
        """Copies `site` to S3, and gives the nginx in front of that and the copy's URL."""
        url = self.s3().upload(self.site, self.prefix)
        self.set(**KEYS)
        return self._nginx(proxy=self.s3().url, **options), url

    def faulty(self, server, fault):
        return self._start(faulty_front(server.url, fault))

    def publish(self, layout, fault=None, size=(64, 48), **options):
        """48 samples as a "manifest", "s3" objects, "shards", "counted shards" or "rows" of an array."""
        settings = {"transform": CROP}
        if layout == "s3":
            name, objects = "", write_pictures(self.site, 48, size)
        elif layout == "manifest":
            name, objects = "list.csv", write_pictures(self.site, 48, size)
            write_manifest(self.site / name, [file.relative_to(self.site) for file in objects])
        elif layout == "rows":
            name, objects, settings = "rows.npy", [self.site / "rows.npy"], {"transform": "[]"}
            np.save(objects[0], np.random.default_rng(0).random((48, 10_000), np.float32))
        else:
            name, objects = write_shards(self.site, [8] * 6, size=size), sorted(self.site.glob("*.tar"))
            if layout == "counted shards":
                write_counts(self.site, "sizes.json", [8] * 6)
        server = self.bucket(**options)[0] if layout == "s3" else self.web(**options)
        front = self.faulty(server, fault) if fault else None
        url = f"s3://{BUCKET}/{self.prefix}" if layout == "s3" else f"{(front or server).url}/{name}"
        return Published(self.site / name, url, settings, objects, server, front)
