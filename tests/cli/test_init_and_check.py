import shutil
import signal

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
