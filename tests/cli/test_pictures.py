import io
import struct

import numpy as np
import pytest
from PIL import Image, ImageOps

SIZE = (21, 21)
PLAIN = {"transform": "[]", "loader__drop_last": "false"}


def noise(seed, shape, levels=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(levels, size=shape).astype(dtype)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def save(file, picture, **options):
    file.parent.mkdir(parents=True, exist_ok=True)
    picture.save(file, **options)


def encoded(picture, **options):
    stream = io.BytesIO()
    picture.save(stream, **options)
    return stream.getvalue()


def with_palette(numbers):
    picture = Image.fromarray(numbers)
    picture.putpalette(noise(0, 3 * (int(numbers.max()) + 1)).tobytes())
    return picture


def bmp(depth, palette=b"", height=SIZE[1], compression=0):
    """Of random pixels, for the kinds that Pillow reads and does not write."""
    pixels = noise(depth, SIZE[1] * -(-SIZE[0] * depth // 32) * 4).tobytes()
    info = struct.pack("<IiiHHI20x", 40, SIZE[0], height, 1, depth, compression) + palette
    return b"BM" + struct.pack("<I4xI", 14 + len(info) + len(pixels), 14 + len(info)) + info + pixels


def reasons_for_skipping(feedscope, path, **settings):
    settings |= PLAIN | {"source__on_error": "skip", "run__epochs": 1}
    skipped = feedscope.json("run", path, "-o", "s.feedscope", **settings)["skipped"]
    return {each["origin"].rsplit("/", 1)[1]: each["reason"] for each in skipped}


def test_every_format_equals_pillows(feedscope, tmp_path):
    folder = tmp_path / "pictures"
    rgba = Image.fromarray(noise(1, (*SIZE, 4)))
    for mode in ("1", "L", "P", "RGB", "RGBA"):
        for extension in ("bmp", "png"):
            save(folder / f"{mode}.{extension}", rgba.convert("RGB" if mode == "P" else "RGBA").convert(mode))
    for mode in ("L", "RGB", "RGBA"):
        save(folder / f"{mode}-lossy.webp", rgba.convert(mode))
        save(folder / f"{mode}-lossless.webp", rgba.convert(mode), lossless=True)
    for mode in ("L", "RGB", "CMYK"):
        save(folder / f"{mode}.jpg", rgba.convert(mode))
    for orientation in range(1, 9):
        save(folder / f"turned-{orientation}.webp", rgba, exif=exif(orientation))
    save(folder / "film.webp", rgba.convert("RGB"), save_all=True, append_images=[rgba.rotate(90)])
    save(folder / "webp.JPEG", rgba, format="WEBP")
    (folder / "top-down.bmp").write_bytes(bmp(24, height=-SIZE[1]))
    (folder / "nibbles.bmp").write_bytes(bmp(4, noise(2, 64).tobytes()))

    dump = feedscope.dump(folder, **PLAIN)
    assert sorted(dump["origins"]) == sorted(map(str, folder.iterdir()))
    for origin, image in zip(dump["origins"], dump["image"], strict=True):
        expected = ImageOps.exif_transpose(Image.open(origin)).convert("RGB")
        assert np.array_equal(image.transpose(1, 2, 0), expected), origin


def test_exif_at_the_end_of_a_long_webp_decides_its_size(feedscope, tmp_path):
    save(tmp_path / "a.webp", Image.fromarray(noise(0, (60, 90, 3))), lossless=True, exif=exif(6))
    assert feedscope.dump("a.webp", **PLAIN)["image"].shape == (1, 3, 90, 60)


def test_damaged_webp_and_bmp_files_are_named(feedscope, tmp_path):
    picture = Image.fromarray(noise(0, (*SIZE, 3)))
    webp = encoded(picture, format="WEBP", lossless=True)
    cases = {
        "half.webp": (webp[: len(webp) // 2], "the WebP file is cut short"),
        "zeroed.webp": (webp[:25] + b"\xff" * (len(webp) - 25), "cannot decode the WebP file"),
        "half.bmp": (bmp(24)[:900], "the BMP file is cut short"),
        "runs.bmp": (bmp(8, bytes(1024), compression=1), "run-length encoded"),
        "huge.bmp": (bmp(24, height=2**30), "expected at most 268,435,456 pixels"),
        "flat.bmp": (bmp(24, height=0), "its size is 0×21"),
    }
    save(tmp_path / "pictures/good.png", picture)
    for name, (content, _) in cases.items():
        (tmp_path / "pictures" / name).write_bytes(content)
    reasons = reasons_for_skipping(feedscope, "pictures")
    assert set(reasons) == set(cases)
    for name, (_, reason) in cases.items():
        assert reason in reasons[name]


@pytest.mark.parametrize("short_side", [0, 8])
def test_masks_hold_class_numbers(feedscope, tmp_path, short_side):
    numbers = noise(3, (19, 29), 21)
    masks = {
        "palette.png": with_palette(numbers),
        "packed.png": with_palette(numbers % 3),
        "grey.png": Image.fromarray(numbers),
        "deep.png": Image.fromarray(numbers.astype(np.uint16)),
        "binary.png": Image.fromarray(numbers > 10),
        "rgb.png": Image.fromarray(numbers).convert("RGB"),
        "indexed.bmp": with_palette(numbers),
    }
    expected = {}
    for number, (name, mask) in enumerate(masks.items()):
        picture = tmp_path / "data" / "az"[number % 2] / f"{name[:-4]}.jpg"
        save(picture, Image.fromarray(noise(number, (29, 19, 3))), exif=exif(6))
        save(tmp_path / "data/masks" / ("a" if number % 2 == 0 else "") / name, mask)
        stored = Image.fromarray(np.atleast_3d(mask)[..., 0].astype(np.uint8))
        expected[str(picture)] = number % 2, stored.resize((12, 8), 0) if short_side else stored

    dump = feedscope.dump("data", source__masks="data/masks", source__short_side=short_side, **PLAIN)
    assert dump["mask"].dtype == np.uint8 and sorted(dump["origins"]) == sorted(expected)
    for origin, label, mask in zip(dump["origins"], dump["label"], dump["mask"], strict=True):
        assert label == expected[origin][0] and np.array_equal(mask, expected[origin][1]), origin


def test_a_mask_that_will_not_do_is_named(feedscope, tmp_path):
    grey = Image.fromarray(noise(0, (6, 9), 5))
    cases = {
        "small.png": (grey.resize((3, 2)), "small.png: expected 6×9, the size of its picture, found 2×3"),
        "colour.png": (Image.fromarray(noise(0, (6, 9, 3))), "found colours"),
        "deep.png": (Image.fromarray(np.full((6, 9), 300, np.uint16)), "up to 255, found 300"),
        "lossy.jpg": (grey, "lossy"),
        "twice.png": (grey, "expected one mask"),
        "missing.png": (None, "it has no mask: expected missing.png in"),
    }
    for name, (mask, _) in (cases | {"good.png": (grey, "")}).items():
        save(tmp_path / "pictures/a" / f"{name[:-4]}.jpg", grey)
        if mask:
            save(tmp_path / "masks" / name, mask)
    save(tmp_path / "masks/twice.bmp", grey)
    for name in ("pictures/a/shared.jpg", "pictures/b/shared.png", "masks/shared.png"):
        save(tmp_path / name, grey)

    reasons = reasons_for_skipping(feedscope, "pictures", source__masks="masks")
    assert "could as well be that of" in reasons.pop("shared.jpg") and reasons.pop("shared.png")
    assert len(reasons) == len(cases)
    for name, (_, reason) in cases.items():
        assert reason in reasons[f"{name[:-4]}.jpg"]


def test_a_kept_stage_notices_a_changed_mask_and_passes_warnings_on(feedscope, tmp_path):
    for name in ("train/ant/0", "train/bee/0", "train/cat/0", "val/ant/1", "val/cat/2", "masks/1", "masks/2"):
        save(tmp_path / f"{name}.png", Image.new("L", (4, 4), 1))
    settings = PLAIN | {"source__masks": "masks", "tiers__disk_dir": "stage", "loader__shuffle": "false"}
    save(tmp_path / "val/cover.png", Image.new("L", (4, 4)))
    assert "beside the class folders" in feedscope("dump", "val", "-o", "dump", **settings).stderr

    save(tmp_path / "masks/2.png", Image.new("L", (4, 4), 7))
    dump = feedscope.dump("val", **settings)
    assert dump["mask"][:, 0, 0].tolist() == [1, 7] and dump["served"]["disk"] == 1
    assert dump["label"].tolist() == [0, 2]
    (tmp_path / "train/bee").rename(tmp_path / "train/dog")
    assert feedscope.dump("val", **settings)["label"].tolist() == [0, 1]


def test_a_turned_jpeg_is_upright_from_every_tier(feedscope, tmp_path):
    (tmp_path / "turned").mkdir()
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(noise(0, (20, 40, 3))).save(file := tmp_path / "turned/a.jpg", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(file))).transpose(2, 0, 1)
    assert upright.shape == (3, 40, 20)
    whole = {
        "transform": '[{op = "center_crop", size = [40, 20]}]',
        "loader__batch_size": 1,
        "loader__augment": 3,
    }
    for tier, ram, disk in (("source", 0, 0), ("ram", "1MiB", 0), ("disk", 0, "1MiB")):
        dump = feedscope.dump("turned", tiers__ram=ram, tiers__disk=disk, **whole)
        assert dump["served"][tier] >= 2
        np.testing.assert_array_equal(dump["image"], [upright] * 3)
