import gzip
import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FASHION = Path("/usr/share/datasets/fashion-mnist")


def test_bytes_do_not_depend_on_workers_tiers_or_device(feedscope, photos):
    plain = feedscope.dump(
        "photos.toml", loader__workers=1, loader__device="cpu", tiers__ram=0, tiers__disk=0
    )
    assert sorted(map(tuple, plain["keys"])) == list(itertools.product(range(24), range(3)))
    assert plain["served"]["source"] == 72

    for vram, ram, disk in itertools.product([0, "100KiB"], repeat=3):
        tiers = {"tiers__vram": vram, "tiers__ram": ram, "tiers__disk": disk}
        other = feedscope.dump(
            "photos.toml", loader__workers=4, loader__device="emulated" if vram else "cpu", **tiers
        )
        assert [other["served"][tier] > 0 for tier in ("vram", "ram", "disk")] == [
            bool(vram),
            bool(ram),
            bool(disk),
        ]
        for field in ("image", "label", "keys"):
            assert other[field].tobytes() == plain[field].tobytes()


def test_rows_carry_their_files_and_labels(feedscope, photos):
    dump = feedscope.dump("photos.toml")
    files = sorted(map(str, photos.glob("*/*")))
    assert dump["origins"] == [files[sample] for sample, _ in dump["keys"]]
    assert [("10", "2", "ant")[label] for label in dump["label"]] == [
        Path(file).parent.name for file in dump["origins"]
    ]
    assert (dump["image"].shape, dump["image"].dtype) == ((72, 3, 32, 32), np.float32)
    assert len({row.tobytes() for row in dump["image"]}) == 72


def test_a_range_of_steps_is_a_slice_of_its_epoch(feedscope, photos):
    first, second = feedscope.dump("photos.toml"), feedscope.dump("photos.toml", "--epoch", 1)
    part = feedscope.dump("photos.toml", "--epoch", 1, "--first-step", 2, "--steps", 3)
    assert not np.array_equal(first["keys"], second["keys"])
    assert np.array_equal(part["image"], second["image"][16:40])


def test_fashion_mnist_is_delivered_as_stored(feedscope):
    def stored(name, header):
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)

    dump = feedscope.dump(FASHION, transform="[]", loader__drop_last="false")
    order = dump["keys"][:, 0]
    assert np.array_equal(np.sort(order), np.arange(60000))
    assert np.array_equal(
        dump["image"], stored("train-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)[order]
    )
    assert np.array_equal(dump["label"], stored("train-labels-idx1-ubyte.gz", 8)[order])


def test_a_view_is_the_delivered_row(feedscope, photos, tmp_path):
    dump = feedscope.dump("photos.toml", "--epoch", 2)
    key = "{}:{}:2".format(*dump["keys"][13])
    printed = feedscope("view", "photos.toml", "--key", key, "-o", "v.npy").stdout
    assert np.array_equal(np.load(tmp_path / "v.npy"), dump["image"][13])
    assert dump["origins"][13] in printed and "flipped" in printed

    feedscope("view", "photos.toml", "--key", key, "-o", "v.png")
    feedscope("view", "photos.toml", "--key", key, "-o", "v.npy", transform__2__enabled="false")
    assert np.array_equal(
        np.asarray(Image.open(tmp_path / "v.png")), np.load(tmp_path / "v.npy").transpose(1, 2, 0)
    )
    assert (
        "repeats from 0 to 2"
        in feedscope("view", "photos.toml", "--key", "0:3:0", "-o", "v.png", status=2).stderr
    )


def test_a_sessions_view_says_when_the_data_has_changed(feedscope, photos):
    feedscope("run", "photos.toml", "-o", "s.feedscope", loader__shuffle="false", run__epochs=1, run__steps=1)
    view = ("view", "s.feedscope", "--key", "0:1:0", "-o", "v.png")
    assert feedscope(*view).stderr == ""
    Image.new("RGB", (60, 60)).save(photos / "10/00.jpg")
    assert "the data has changed" in feedscope(*view).stderr


def test_steps_agree_with_torchvision(feedscope, photos, tmp_path):
    torch = pytest.importorskip("torch")
    v2 = pytest.importorskip("torchvision.transforms.v2.functional")

    def opened(file):
        return v2.pil_to_tensor(Image.open(file).convert("RGB"))

    for steps, expected, tolerance in [
        ('[{op="center_crop", size=[45, 70]}]', lambda x: v2.center_crop(x, [45, 70]), 0),
        ('[{op="resize", size=[20, 131]}]', lambda x: v2.resize(x, [20, 131]), 2),
        (
            '[{op="resize", size=40}, {op="center_crop", size=33}]',
            lambda x: v2.center_crop(v2.resize(x, 40), 33),
            2,
        ),
    ]:
        dump = feedscope.dump("photos.toml", transform=steps, loader__augment=1)
        for row, file in zip(dump["image"], dump["origins"], strict=True):
            assert np.abs(row.astype(int) - expected(opened(file)).numpy()).max() <= tolerance

    for sample in range(3):
        view = feedscope.json("view", "photos.toml", "--key", f"{sample}:0:0", "-o", "v.npy")
        crop, flip, _ = (step["drawn"] for step in view["steps"])
        x = v2.resized_crop(
            opened(view["origin"]),
            *(int(crop[name]) for name in ("top", "left", "height", "width")),
            [32, 32],
        )
        x = v2.to_dtype(x.flip(2) if flip["flipped"] == "yes" else x, torch.float32, scale=True)
        x = v2.normalize(x, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
        assert np.abs(np.load(tmp_path / "v.npy") - x.numpy()).max() <= 2 / 255 / 0.224


def test_a_failed_dump_leaves_the_earlier_one(feedscope, photos, tmp_path):
    feedscope.dump("photos.toml")
    before = {file: file.read_bytes() for file in (tmp_path / "dump").iterdir()}
    (photos / "ant/23.png").write_bytes(b"")
    feedscope("dump", "photos.toml", "-o", "dump", status=2)
    assert {file: file.read_bytes() for file in (tmp_path / "dump").iterdir()} == before


def test_a_dump_says_what_it_lacks_and_what_is_not_its_own(feedscope, photos):
    assert feedscope.json("dump", "photos.toml", "-o", "dump", loader__batch_size=7)["left_over"] == 2
    assert "label.npy was already there" in feedscope("dump", "photos/ant", "-o", "dump").stderr
