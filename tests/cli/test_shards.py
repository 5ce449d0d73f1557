import io
import os
import resource
import tarfile

import numpy as np
import pytest
from PIL import Image

PLAIN = {"transform": "[]", "loader__drop_last": "false", "loader__shuffle": "false"}


def pixels(seed, size=(5, 7)):
    return np.random.default_rng(seed).integers(256, size=(*size, 3), dtype=np.uint8)


def picture(array, kind="PNG"):
    stream = io.BytesIO()
    Image.fromarray(array).save(stream, kind)
    return stream.getvalue()


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def write_shard(file, members, mode="w", **options):
    """A member's content is its bytes, or the name of the member that it is a hard link to."""
    file.parent.mkdir(exist_ok=True)
    with tarfile.open(file, mode, **options) as shard:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.LNKTYPE, content
                shard.addfile(member)
            else:
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))


def labelled(*numbers):
    return {f"{n}.png": picture(pixels(n)) for n in numbers} | {f"{n}.cls": b"%d\n" % n for n in numbers}


def test_shards_of_every_kind_give_their_samples(feedscope, tmp_path):
    long = "é" * 3 + "n" * 113
    kinds = [("tar", "w", tarfile.PAX_FORMAT), ("tar", "w", tarfile.GNU_FORMAT)]
    kinds += [(f"tar.{method}", f"w:{method}", tarfile.PAX_FORMAT) for method in ("gz", "bz2", "xz")]
    origins = []
    for number, (extension, mode, dialect) in enumerate(kinds):
        file = tmp_path / "shards" / f"{number}.{extension}"
        members = {
            f"v1.0/{long}.png": picture(pixels(number)),
            "./b.BMP": picture(pixels(number + 10), "BMP"),
            "./._b.BMP": b"resource fork",
            "README.md": b"no sample",
            "c.png": f"v1.0/{long}.png",
            **{f"{key}.cls": b"%d" % number for key in ("c", "./b", f"v1.0/{long}")},
        }
        write_shard(file, members, mode, format=dialect)
        origins += [f"{file}[{name}]" for name in (f"v1.0/{long}.png", "./b.BMP", "c.png")]
    feedscope.environment["LC_ALL"] = "C"
    dump = feedscope.dump("shards", **PLAIN)
    assert dump["origins"] == origins
    assert dump["label"].tolist() == [number for number in range(5) for _ in range(3)]
    expected = [pixels(number + more) for number in range(5) for more in (0, 10, 0)]
    assert np.array_equal(dump["image"].transpose(0, 2, 3, 1), expected)


def test_each_extension_is_a_field(feedscope, tmp_path):
    depth = np.asfortranarray(np.arange(24).reshape(2, 3, 4).astype(">i2"))
    members = {
        "a.left.jpg": picture(pixels(0)),
        "a.right.jpg": picture(pixels(1)),
        "a.mask.png": picture(pixels(2)[..., 0]),
        "a.depth.npy": npy(depth),
        "a.cls": b"4",
    }
    write_shard(tmp_path / "a.tar", members)
    dump = feedscope.dump("a.tar", **PLAIN)
    assert np.array_equal(dump["left.jpg"][0].transpose(1, 2, 0), pixels(0))
    assert np.array_equal(dump["right.jpg"][0].transpose(1, 2, 0), pixels(1))
    assert np.array_equal(dump["mask"], [pixels(2)[..., 0]])
    assert np.array_equal(dump["depth.npy"], [depth]) and dump["label"].tolist() == [4]


def test_a_dot_in_a_key_is_named(feedscope, tmp_path):
    write_shard(tmp_path / "a.tar", {"take2.0.jpg": picture(pixels(0)), "take3.jpg": picture(pixels(1))})
    message = feedscope("dump", "a.tar", "-o", "dump", status=2).stderr
    assert 'the extension "jpg"' in message and "found only take2.0.jpg" in message


@pytest.mark.parametrize(
    ("pattern", "labels"),
    [("{08..10}.tar", [8, 9, 10]), ("1*.tar", [10, 11]), ("{11,0[78]}.tar", [11, 7, 8])],
)
def test_patterns_choose_shards(feedscope, tmp_path, pattern, labels):
    for number in range(7, 12):
        write_shard(tmp_path / "data [v2]" / f"{number:02}.tar", labelled(number))
    assert feedscope.dump(f"data [v2]/{pattern}", **PLAIN)["label"].tolist() == labels


def test_bad_samples_and_shards_are_named_or_skipped(feedscope, tmp_path):
    faults = {"2.png": picture(pixels(2))[:60], "3.cls": b"cat", "0.json": b"{}"}
    write_shard(tmp_path / "shards/a.tar", labelled(0, 1, 2, 3) | faults | {"4.cls": b"4"})
    write_shard(tmp_path / "shards/b.tar", labelled(5) | labelled(6))
    os.truncate(tmp_path / "shards/b.tar", 5 * 512 + 20)
    message = feedscope("dump", "shards", "-o", "dump", status=2).stderr
    assert "b.tar: the file is cut short inside 6.png" in message

    settings = PLAIN | {"source__on_error": "skip", "run__epochs": 1}
    result = feedscope("dump", "shards", "-o", "dump", **settings)
    assert "cannot be trusted are left out" in result.stderr and ".json are not" in result.stderr
    assert np.load(tmp_path / "dump/label.npy").tolist() == [0, 1, 5]
    reasons = [each["reason"] for each in feedscope.json("run", "shards", "-o", "s", **settings)["skipped"]]
    expected = [
        "2.png: the PNG file is cut short",
        '3.cls: expected a class number, found "cat"',
        "only 4.cls",
    ]
    assert len(reasons) == 3 and all(any(part in reason for reason in reasons) for part in expected)


def test_more_shards_than_descriptors(feedscope, tmp_path):
    for number in range(600):
        write_shard(tmp_path / f"shards/{number:03}.tar", labelled(number), ("w", "w:gz")[number % 2])
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        assert feedscope.dump("shards", loader__workers=4, **PLAIN)["label"].tolist() == list(range(600))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_a_killed_run_leaves_nothing_unpacked(feedscope, tmp_path):
    write_shard(tmp_path / "a.tgz", labelled(*range(16)), "w:gz")
    with feedscope.endless_run("a.tgz") as process:
        held = [os.path.realpath(entry) for entry in os.scandir(f"/proc/{process.pid}/fd")]
    assert any(name.startswith(f"{tmp_path}/cache/feedscope/.feedscope-") for name in held)
    assert not [file for file in (tmp_path / "cache").rglob("*") if file.is_file()]
