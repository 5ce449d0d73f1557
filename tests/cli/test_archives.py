"""Arrays and tar files as people download them, against NumPy and webdataset."""

import bz2
import gzip
import json
import lzma
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
import webdataset
from test_shards import labelled, npy, picture, pixels, write_shard

RNG = np.random.default_rng(0)


def levels(*shape):
    return RNG.integers(256, size=shape, dtype=np.uint8)


def test_keras_arrays_give_their_training_split(delivered):
    arrays = {
        "x_test": levels(4, 6, 6),
        "x_train": levels(9, 6, 6),
        "y_train": levels(9),
        "y_test": levels(4),
    }
    np.savez("a.npz", **arrays, names=np.array(["ant", "bee"]))
    for split, settings in (
        ("train", {}),
        ("test", {"arrays": ["x_test", "y_test"]}),
        ("test", {"label": "y_test"}),
    ):
        fields = delivered("a.npz", **settings)
        assert list(fields) == [f"x_{split}", "label"]
        assert np.array_equal(fields[f"x_{split}"], arrays[f"x_{split}"])
        assert np.array_equal(fields["label"], arrays[f"y_{split}"])


def test_medmnist_arrays_train_a_model(feedscope, delivered):
    arrays = {
        f"{split}_images": levels(rows, 8, 8, 3) for split, rows in (("train", 16), ("val", 3), ("test", 5))
    }
    arrays |= {name.replace("images", "labels"): levels(len(each), 1) % 4 for name, each in arrays.items()}
    np.savez_compressed("a.npz", **arrays)
    feedscope("init", "a.npz", "-o", "p.toml")
    fields = delivered("p.toml", transform=[{"op": "horizontal_flip", "p": 1}])
    assert np.array_equal(fields["train_images"], arrays["train_images"].transpose(0, 3, 1, 2)[..., ::-1])
    assert np.array_equal(fields["label"], arrays["train_labels"][:, 0])
    printed = feedscope("run", "a.npz", "-o", "s.feedscope", workload__kind="cnn").stdout
    assert 'source.arrays = ["train_images", "train_labels"]' in printed and "delivered as 3×8×8" in printed


def test_arrays_with_several_readings_are_refused(delivered, refused):
    np.save("joints.npy", joints := RNG.random((4, 30, 25, 3)))
    assert 'source.channels = "last"' in refused("joints.npy")
    assert np.array_equal(delivered("joints.npy", channels="first")["data"], joints)
    assert np.array_equal(delivered("joints.npy", channels="last")["data"], joints.transpose(0, 3, 1, 2))

    np.savez("two.npz", x=levels(4, 2), labels=levels(4), target=levels(4))
    assert "set source.label" in refused("two.npz")
    np.savez("volumes.npz", *levels(5, 1, 2, 4, 4))
    assert "np.stack" in refused("volumes.npz")
    np.savez("each.npz", *levels(5, 4, 4))
    assert "np.stack" in refused("each.npz")
    assert list(delivered("each.npz", arrays=["arr_3", "arr_1"])) == ["arr_3", "arr_1"]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_flipped_bit_in_an_npz_is_trusted(refused, save):
    save("a.npz", data=RNG.random((200, 16)))
    whole = Path("a.npz").read_bytes()
    for at in [whole.index(b"data.npy"), *RNG.integers(200, len(whole) - 200, 10)]:
        Path("a.npz").write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
        assert "damaged" in refused("a.npz")


@pytest.mark.parametrize(("ending", "method"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_no_flipped_bit_in_a_compressed_shard_is_trusted(delivered, refused, tmp_path, ending, method):
    arrays = levels(20, 2000)
    write_shard(tmp_path / "set/a.tar", {f"{number}.npy": npy(each) for number, each in enumerate(arrays)})
    whole = method.compress(Path("set/a.tar").read_bytes())
    for at in RNG.integers(200, len(whole) - 200, 10):
        Path(f"set/b.tar.{ending}").write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
        assert f"b.tar.{ending}: " in refused("set")
    fields = delivered("set", on_error="skip")
    assert np.array_equal(fields["npy"], arrays) and "cannot be trusted" in fields.said


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_holes_lose_no_sample_unsaid(delivered, package, tmp_path, pack):
    write_shard(tmp_path / "whole.tar", {k: v for n in range(40) for k, v in labelled(n).items()})
    whole = Path("whole.tar").read_bytes()
    for start, size in [(4096, 2048), (40960, 8192), (8192, 40960), (12288, 8192)]:
        Path("a.tar").write_bytes(pack(whole[:start] + bytes(size) + whole[start + size :]))
        assert "zeros" in delivered("a.tar", on_error="skip").said
    Path("a.tar").write_bytes(pack(whole + whole))
    assert delivered("a.tar")["label"].tolist() == 2 * list(range(40))


def test_links_in_a_tar_are_followed_or_named(feedscope, tmp_path):
    write_shard(tmp_path / "a.tar", {"store/0.png": picture(pixels(0))})
    with tarfile.open(tmp_path / "a.tar", "a") as shard:
        for name, target in (("store/1.png", "../store/0.png"), ("store/2.png", "/elsewhere/2.png")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            shard.addfile(link)
    found = feedscope.json("check", "a.tar", status=1)
    assert found["samples"] == 3 and len(found["duplicates"]) == 1
    assert ["tar -h" in each["reason"] for each in found["unreadable"]] == [True]


@pytest.mark.parametrize(
    "name", ["train/{kind}.{n}.png", "{kind}_jpg.rf.h{n}.png", "{kind}{n}", "{kind}{n}.png?w=6.4"]
)
def test_each_picture_of_a_plain_tar_is_a_sample(delivered, tmp_path, name):
    members = {name.format(kind=("cat", "dog")[n % 2], n=n): picture(pixels(n)) for n in range(10)}
    write_shard(tmp_path / "a.tar", members)
    assert np.array_equal(delivered("a.tar")["image"].transpose(0, 2, 3, 1), [pixels(n) for n in range(10)])


def test_numbered_pictures_keep_their_labels_and_masks_are_named(delivered, refused, tmp_path):
    write_shard(tmp_path / "a.tar", {f"cat.{name}": content for name, content in labelled(0, 1, 2).items()})
    assert delivered("a.tar")["label"].tolist() == [0, 1, 2]
    write_shard(tmp_path / "a.tar", {name: picture(pixels(0)) for name in ("0.png", "0_mask.png")})
    assert "seems to be a mask" in refused("a.tar")


def test_numbered_frames_are_fields_when_asked(delivered, tmp_path):
    write_shard(
        tmp_path / "a.tar", {f"{clip}.{n}.png": picture(pixels(n)) for clip in "ab" for n in range(3)}
    )
    fields = delivered("a.tar", columns=["0.png", "2.png"])
    assert list(fields) == ["0.png", "2.png"] and len(fields["2.png"]) == 2


def test_folders_in_a_tar_are_classes_or_are_named(delivered, refused, tmp_path):
    def write(file, *folders):
        write_shard(
            tmp_path / file, {f"./set/{name}/{n}.png": picture(pixels(n)) for n, name in enumerate(folders)}
        )

    write("train.tar", "dog", "cat", "ant/more")
    write("val.tar", "dog", "cat")
    assert delivered("train.tar")["label"].tolist() == [2, 1, 0]
    assert delivered("val.tar")["label"].tolist() == [2, 1]
    for folders in (("train/a", "val/a"), ("images", "masks")):
        write("other.tar", *folders)
        assert "unpack it" in refused("other.tar")
    write_shard(tmp_path / "other.tar", {"0.png": picture(pixels(0)), "labels.csv": b"0.png,1"})
    assert "may hold the labels" in refused("other.tar")


@pytest.mark.parametrize(
    ("member", "value", "label_of"),
    [
        ("json", lambda n: {"width": 7, "label": n % 3}, lambda value: value["label"]),
        ("json", lambda n: {"class": "cba"[n % 3] * 2}, lambda value: "abc".index(value["class"][0])),
        ("output.cls", lambda n: n % 3, int),
    ],
)
def test_labels_equal_webdatasets(delivered, member, value, label_of):
    with webdataset.TarWriter("a.tar") as writer:
        for number in range(7):
            writer.write({"__key__": f"k{number}", "png": pixels(number), member: value(number)})
    expected = list(webdataset.WebDataset("a.tar", shardshuffle=False).decode("rgb8"))
    fields = delivered("a.tar")
    assert np.array_equal(fields["image"].transpose(0, 2, 3, 1), [each["png"] for each in expected])
    assert fields["label"].tolist() == [label_of(each[member]) for each in expected] and not fields.said


def test_several_labels_in_a_shard_are_refused(delivered, refused, tmp_path):
    members = {
        "png": picture(pixels(0)),
        "fine.cls": b"7",
        "coarse.cls": b"2",
        "json": json.dumps({"age": 0.5}).encode(),
    }
    write_shard(tmp_path / "a.tar", {f"k.{extension}": content for extension, content in members.items()})
    assert '"coarse.cls", "fine.cls"; set source.label' in refused("a.tar")
    assert delivered("a.tar", label="fine.cls")["label"].tolist() == [7]
    assert delivered("a.tar", label="age")["label"].tolist() == [0.5]


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["README.md", "data/train-00000-of-00001.parquet"], "read_parquet"),
        (["batches.meta", "data_batch_1"], "download the binary version"),
        (["meta", "test", "train"], "download the binary version"),
        (["meta.pkl", "val.bin", "train.bin"], "set source.path to one, such as {}/train.bin"),
        (["archive.zip"], "unpack it"),
    ],
)
def test_data_that_is_not_ours_is_named(refused, tmp_path, files, named):
    for name in files:
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(pickle.dumps(list(range(99))))
    assert named.format(tmp_path / "set") in refused("set")
