import unicodedata

import numpy as np
from PIL import Image

IN_ORDER = {"loader__shuffle": "false", "loader__drop_last": "false"}


def test_numeric_columns_equal_numpys_and_train(feedscope, tmp_path):
    rng = np.random.default_rng(0)
    names = np.array(["null", "Zebra", "ant"])[rng.integers(3, size=4000)]
    values = rng.normal(size=(4000, 3)) * [1, 1e-3, 10] + (names == "ant")[:, None] * 3
    rows = [f"{i},{a},{name},{b},{c}" for i, (name, (a, b, c)) in enumerate(zip(names, values, strict=True))]
    (tmp_path / "rows.csv").write_text("\n".join([",a,Kind,b,c", *rows]))
    (tmp_path / "rows.toml").write_text('[source]\npath = "rows.csv"\nlabel = "KIND"\n')

    dump = feedscope.dump("rows.toml", **IN_ORDER)
    assert dump["features"].dtype == np.float32
    assert np.array_equal(dump["features"], values.astype(np.float32))
    assert np.array_equal(dump["label"], np.unique(names, return_inverse=True)[1])
    assert dump["origins"][7] == f"{tmp_path}/rows.csv[7]"

    epochs = feedscope.json("run", "rows.toml", "-o", "s.feedscope", workload__kind="mlp")["epochs"]
    assert epochs[-1]["loss"] < epochs[0]["loss"]
    assert np.array_equal(feedscope.dump("s.feedscope", **IN_ORDER)["label"], dump["label"])


def test_a_manifest_from_windows_gives_the_pictures(feedscope, tmp_path):
    folder = tmp_path / "set" / unicodedata.normalize("NFD", "Café")
    folder.mkdir(parents=True)
    pixels = np.random.default_rng(0).integers(256, size=(3, 5, 4, 3), dtype=np.uint8)
    for name, picture in zip(("a.png", "b; c.png", "D.PNG"), pixels, strict=True):
        Image.fromarray(picture).save(folder / name, format="PNG")
    rows = ["My pictures;", "", "File;Label", r"Café\a.png;null", r'".\Café\b; c.png";cat', "café/d.png;cat"]
    rows += ["gone.png;cat", r"C:\Users\me\e.png;cat"]
    (tmp_path / "set/list.csv").write_text("\r\n".join(rows), encoding="utf-16")

    dump = feedscope.dump("set/list.csv", transform="[]", source__on_error="skip", **IN_ORDER)
    assert np.array_equal(dump["image"], pixels.transpose(0, 3, 1, 2))
    assert dump["label"].tolist() == [1, 0, 0]
    assert dump["origins"][2] == str(folder / "D.PNG")

    gone, drive = feedscope.json("check", "set/list.csv", status=1)["unreadable"]
    assert gone["origin"] == str(tmp_path / "set/gone.png") and "line 7 of" in gone["reason"]
    assert 'line 8, column 1 ("File")' in drive["reason"]


def test_token_windows_are_the_files(feedscope, tmp_path):
    tokens = np.random.default_rng(0).integers(100_000, size=1001).astype(np.uint32)
    tokens.tofile(tmp_path / "wide.bin")
    np.save(tmp_path / "wide.npy", tokens.astype(np.int64))
    for path in ("wide.bin", "wide.npy"):
        dump = feedscope.dump(path, source__kind="tokens", source__length=10, **IN_ORDER)
        assert dump["input"].dtype == np.int64
        assert np.array_equal(dump["input"], tokens[:-1].reshape(100, 10))
        assert np.array_equal(dump["target"], tokens[1:].reshape(100, 10))
    refusal = feedscope("run", "wide.bin", workload__kind="mlp", status=2).stderr
    assert "a target for each token" in refusal


def test_text_is_numbered_by_character(feedscope, tmp_path):
    text = "".join(np.random.default_rng(0).choice(list("ab \né語😀"), size=600_001))
    (tmp_path / "book.txt").write_text(text, encoding="utf-8-sig", newline="\r\n")
    tokens = np.unique([ord(character) for character in text], return_inverse=True)[1]
    dump = feedscope.dump("book.txt", source__length=1000, **IN_ORDER)
    assert np.array_equal(dump["input"], tokens[:-1].reshape(600, 1000))
    assert np.array_equal(dump["target"], tokens[1:].reshape(600, 1000))
