import shutil
import signal
from pathlib import Path

import numpy as np
import tomllib
from PIL import Image


def test_check_finds_what_was_planted_among_pictures(feedscope, photos):
    Image.open(photos / "2/01.png").save(photos / "ant/same.png", compress_level=1)
    shutil.copy(photos / "10/00.jpg", photos / "10/copy.jpg")
    # Equal bytes in another shape are no duplicates.
    Image.new("RGB", (4, 6)).save(photos / "2/tall.png")
    Image.new("RGB", (6, 4)).save(photos / "2/wide.png")
    pictures = [np.asarray(Image.open(file).convert("RGB")) for file in photos.glob("*/*")]
    (photos / "2/half.jpg").write_bytes((photos / "10/00.jpg").read_bytes()[:900])
    (photos / "bee").mkdir()

    found = feedscope.json("check", "photos.toml", status=1, loader__workers=3)
    assert [each["origin"] for each in found["unreadable"]] == [str(photos / "2/half.jpg")]
    assert found["duplicates"] == [
        [str(photos / "10/00.jpg"), str(photos / "10/copy.jpg")],
        [str(photos / "2/01.png"), str(photos / "ant/same.png")],
    ]
    assert [each["labels_differ"] for each in found["duplicate_details"]] == [False, True]
    assert {each["name"]: each["count"] for each in found["classes"]} == {
        "10": 9,
        "2": 10,
        "ant": 9,
        "bee": 0,
    }
    sizes = [(each["height"], each["width"]) for each in found["sizes"] for _ in range(each["count"])]
    assert sorted(sizes) == sorted(picture.shape[:2] for picture in pictures)
    pixels = np.concatenate([picture.reshape(-1, 3) for picture in pictures]) / 255
    assert np.allclose([found["mean"], found["std"]], [pixels.mean(0), pixels.std(0)], rtol=1e-9)

    text = feedscope("check", "photos", status=1).stdout
    assert f"labels differ: {photos}/2/01.png (2), {photos}/ant/same.png (ant)" in text


def scene(seed, size=(160, 120)):
    blotches = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    return Image.fromarray(blotches).resize(size, Image.BICUBIC)


def save_all(root, pictures):
    for name, picture in pictures.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(root / name)


def names(pairs):
    return [(Path(each["origin"]).name, Path(each["other_origin"]).name) for each in pairs]


def test_check_tells_copies_from_lookalikes(feedscope, tmp_path):
    marked, star = scene(2), Image.new("RGB", (160, 120))
    marked.paste("black", (70, 50, 76, 56))
    marked.paste("white", (76, 50, 82, 56))
    star.putpixel((9, 9), (40, 40, 40))
    grey = np.asarray(scene(3).convert("L"))[..., None] // 2 + 60
    save_all(
        tmp_path / "set",
        {f"a/{seed:03}.png": scene(seed) for seed in range(100)}
        | {
            "a/half.jpg": scene(0).resize((80, 60)),
            "b/squashed.webp": scene(1).resize((224, 224)),
            "b/marked.png": marked,
            "b/mirrored.png": scene(4).transpose(Image.FLIP_LEFT_RIGHT),
            "b/red.png": Image.fromarray((grey + [30, -15, 0]).astype(np.uint8)),
            "b/green.png": Image.fromarray((grey + [-30, 15, 0]).astype(np.uint8)),
            "b/blank.jpg": Image.new("RGB", (160, 120), "teal"),
            "b/star.png": star,
            "b/tiny.png": scene(200, (200, 29)),
            "b/small.png": scene(201, (30, 30)),
        },
    )
    one, many = (feedscope.json("check", "set", loader__workers=count) for count in (1, 3))
    assert one | {"seconds": 0} == many | {"seconds": 0}
    assert names(one["near_duplicates"]) == [("half.jpg", "000.png"), ("squashed.webp", "001.png")]
    assert [each["labels_differ"] for each in one["near_duplicates"]] == [False, True]
    odd = [Path(each["origin"]).name for each in one["blank"] + one["tiny"]]
    assert (odd, one["undecided"], one["splits"]) == (["blank.jpg", "tiny.png"], 0, [])
    assert "half.jpg nearly equals " in feedscope("check", "set").stdout


def test_check_admits_what_it_cannot_tell(feedscope, tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "noise.npy", rng.integers(100, 156, (300, 1, 64, 64), dtype=np.uint8))
    found = feedscope.json("check", "noise.npy")
    assert found["near_duplicates"] == [] and found["undecided"] > 200
    assert "Cannot tell for" in feedscope("check", "noise.npy").stdout

    boards = rng.integers(0, 3, (20, 1, 8, 8), dtype=np.uint8)
    boards[7] = 0
    np.save(tmp_path / "boards.npy", boards)
    assert [each["sample"] for each in feedscope.json("check", "boards.npy")["blank"]] == [7]
    np.save(tmp_path / "floats.npy", boards.astype(np.float32))
    assert feedscope.json("check", "floats.npy")["blank"] is None
    refused = feedscope("check", "floats.npy", "--against", "boards.npy", status=2).stdout
    assert "Not compared with boards.npy: expected samples of 1×8×8 float32" in refused


def test_check_finds_what_two_splits_share(feedscope, tmp_path):
    own = {f"train/{'ab'[seed % 2]}/{seed}.png": scene(seed) for seed in range(6)}
    others = {"val/a/new.png": scene(9), "val/b/same.png": scene(3), "test/smaller.jpg": scene(4, (120, 90))}
    save_all(tmp_path / "set", own | others)
    for data in ("set", "set/train"):
        val, test = feedscope.json("check", data, status=1)["splits"]
        assert (names(val["shared"]), val["shared"][0]["exact"]) == ([("3.png", "same.png")], True)
        assert (names(test["shared"]), test["shared"][0]["exact"]) == ([("4.png", "smaller.jpg")], False)
    assert feedscope.json("check", "set/val")["splits"] == []
    assert "same.png equals " in feedscope("check", "set/val", "--against", "set/train", status=1).stdout

    rows = np.arange(40.0).reshape(10, 4)
    np.save(tmp_path / "a.npy", rows[:6])
    np.save(tmp_path / "b.npy", rows[5:])
    (split,) = feedscope.json("check", "a.npy", "--against", "b.npy", status=1)["splits"]
    assert [(each["sample"], each["other_sample"]) for each in split["shared"]] == [(5, 0)]


def test_check_of_arrays_is_accurate_for_any_workers(feedscope, tmp_path):
    rows = np.random.default_rng(0).normal(size=(5000, 2, 2, 2)) + 1e8
    np.save(tmp_path / "clean.npy", rows)
    rows[17, 1, 0, 1], rows[4000, 0, 0, 0] = np.nan, -np.inf
    np.save(tmp_path / "rows.npy", rows)
    assert "Nothing is unreadable" in feedscope("check", "clean.npy").stdout

    one, many = (feedscope.json("check", "rows.npy", status=1, loader__workers=count) for count in (1, 5))
    assert one | {"seconds": 0} == many | {"seconds": 0}
    found = [(each["sample"], each["element"], each["value"]) for each in one["non_finite"]]
    assert found == [(17, 5, "NaN"), (4000, 0, "-Inf")]
    finite = np.ma.masked_invalid(rows)
    assert np.allclose(one["mean"], finite.mean((0, 2, 3)), rtol=1e-12)
    assert np.allclose(one["std"], finite.std((0, 2, 3)), rtol=1e-6)


def test_check_shows_progress_and_can_be_interrupted(feedscope, synthetic):
    process = feedscope.start("check", synthetic, source__samples=100_000, source__read_ms=5)
    try:
        assert "of 100,000 samples" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "stopped after" in process.communicate(timeout=60)[0]
        assert process.returncode == 130
    finally:
        process.kill()


def test_init_writes_the_pipeline_of_a_data_path(feedscope, photos, tmp_path):
    file = tmp_path / "pipelines/p.toml"
    feedscope("init", "photos", "-o", file)
    assert tomllib.loads(file.read_text())["source"]["path"] == "../photos"
    assert "# Classes, from 0: 10, 2, ant" in file.read_text()
    from_file, from_data = feedscope.dump(file), feedscope.dump("photos")
    assert from_file["image"].shape == (24, 3, 224, 224)
    assert np.array_equal(from_file["image"], from_data["image"])

    file.write_text("mine")
    assert "--force" in feedscope("init", "photos", "-o", file, status=2).stderr
    assert file.read_text() == "mine"
    feedscope("init", "photos", "-o", file, "--force", transform="[]")
    assert 'op = "resize"' in feedscope("dump", file, "-o", "dump", status=2).stderr


def test_init_chooses_each_kinds_keys(feedscope, tmp_path):
    for folder, mode in (("images", "RGB"), ("Masks", "L")):
        (tmp_path / "set" / folder).mkdir(parents=True)
        Image.new(mode, (8, 8)).save(tmp_path / "set" / folder / "a.png")
    (tmp_path / "iris.csv").write_text('width,"a ""note""",Species\n1.5,x,setosa\n2.5,y,virginica\n')
    np.arange(70_000, dtype=np.uint32).tofile(tmp_path / "train.bin")
    for data, keys in {
        "set": {"path": "set/images", "masks": "set/Masks"},
        "iris.csv": {"kind": "table", "label": "Species"},
        "train.bin": {"kind": "tokens", "dtype": "uint32", "length": 256},
    }.items():
        assert tomllib.loads(feedscope("init", data).stdout)["source"].items() >= keys.items()
