"""Data that decodes without complaint, but is damaged or is not laid out as it would be taken."""

import io

import numpy as np
from PIL import Image
from test_shards import PLAIN, labelled, pixels, write_shard


def encoded(image, kind, **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def test_damage_after_the_last_row_is_noticed(feedscope, tmp_path):
    image = Image.fromarray(pixels(0, (40, 40)))
    png, jpeg = encoded(image, "PNG"), encoded(image, "JPEG")
    mask = encoded(image.convert("P"), "PNG")
    files = {
        "x/zeros.png": png[:-200] + bytes(200),
        "x/masked.png": png,
        "x/padded.jpg": jpeg[:-2] + bytes(4) + jpeg[-2:],
        "x/trailer.png": png + b"more",
    }
    files |= {f"m/{name[2:-4]}.png": mask for name in files} | {"m/masked.png": mask[:-200] + bytes(200)}
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    found = feedscope.json("check", "x", status=1, source__masks="m")["unreadable"]
    names = [each["origin"].rsplit("/")[-1] for each in found]
    assert names == ["masked.png", "zeros.png"]


def test_check_finds_damaged_shards(feedscope, tmp_path):
    write_shard(tmp_path / "whole.tar", {k: v for n in range(30) for k, v in labelled(n).items()})
    whole = (tmp_path / "whole.tar").read_bytes()
    (tmp_path / "shards").mkdir()
    for name, content in {
        "cut": whole[:4700],
        "hole": whole[:4096] + bytes(20480) + whole[24576:],
        "joined": whole + whole,
        "long records": whole + bytes(2**17 - len(whole)),
        "unended": whole[:4096],
        "zeros": whole[:4096] + bytes(len(whole) - 4096),
    }.items():
        (tmp_path / f"shards/{name}.tar").write_bytes(content)
    found = feedscope.json("check", "shards", status=1, source__on_error="stop")["damaged"]
    assert [each["file"].rsplit("/")[-1] for each in found] == [
        "cut.tar",
        "hole.tar",
        "unended.tar",
        "zeros.tar",
    ]
    assert "1 damaged file" in feedscope("check", "shards/cut.tar", status=1).stdout
    assert "zeros from byte 4096" in feedscope("dump", "shards/hole.tar", "-o", "d", status=2).stderr


def test_arrays_as_people_save_them(feedscope, tmp_path):
    rng = np.random.default_rng(0)
    np.savez(tmp_path / "a.npz", age=rng.random(8), classes=np.arange(8), pictures=rng.random((8, 6)))
    found = feedscope.json("check", "a.npz")
    assert [each["name"] for each in found["fields"]] == ["pictures", "age", "label"]
    assert feedscope.dump("a.npz", **PLAIN)["label"].tolist() == list(range(8))
    assert "For normalize" not in feedscope("check", "a.npz").stdout
    assert "age, classes, pictures" in feedscope("check", "a.npz", status=2, source__label="y").stderr
    normalize = '[{op="normalize", mean=0.5, std=0.5}]'
    assert "astype" in feedscope("dump", "a.npz", "-o", "d", status=2, transform=normalize).stderr

    np.save(tmp_path / "last.npy", rng.integers(256, size=(8, 6, 6, 3), dtype=np.uint8))
    settings = {"transform": '[{op="horizontal_flip"}]', "source__channels": "first"}
    assert "looks like H×W×C" in feedscope("dump", "last.npy", "-o", "d", status=2, **settings).stderr


def test_dates_totals_and_commas(feedscope, tmp_path):
    (tmp_path / "a.csv").write_text("date;x\n01.03.2024;0,5\n02.03.2024;1,5\n3.3.2024;2,5\n;4,5\n")
    found = feedscope.json("check", "a.csv")
    assert '"date"' in found["warnings"][0] and found["samples"] == 3
    assert any("totals" in choice and "line 5" in choice for choice in found["choices"])
    (tmp_path / "p.toml").write_text('[[transform]]\nop = "horizontal_flip"\np = 0,5\n')
    assert "decimal comma" in feedscope("check", "p.toml", status=2).stderr
