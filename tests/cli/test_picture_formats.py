"""The rarer formats, depths and sizes, against Pillow."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from test_pictures import encoded, exif, noise, save, with_palette

RGBA = Image.fromarray(noise(1, (21, 21, 4)))
RGB = RGBA.convert("RGB")
DEEP = noise(2, (21, 21), 4096, np.uint16)


def tiff(levels, planar=False, tile=16):
    """Of 16-bit tiles and with the high byte first, which Pillow does not write."""
    planes = np.moveaxis(levels, -1, 0)[..., None] if planar else levels[None]
    padded = np.pad(planes, [(0, 0), (0, 32 - 21), (0, 32 - 21), (0, 0)]).astype(">u2")
    tiles = [
        plane[y : y + tile, x : x + tile].tobytes() for plane in padded for y in (0, tile) for x in (0, tile)
    ]
    lists = struct.pack(
        f">{2 * len(tiles)}I", *range(8, 8 + len(tiles) * len(tiles[0]), len(tiles[0])), *map(len, tiles)
    )
    at = 8 + sum(map(len, tiles))
    tags = {256: 21, 257: 21, 258: 16, 262: 2, 277: 3, 284: 1 + planar, 322: tile, 323: tile}
    entries = [struct.pack(">HHIH2x", tag, 3, 1, value) for tag, value in tags.items()]
    entries += [
        struct.pack(">HHII", tag, 4, len(tiles), at + 4 * len(tiles) * i) for i, tag in enumerate((324, 325))
    ]
    return b"".join(
        [
            b"MM\0*",
            struct.pack(">I", at + len(lists)),
            *tiles,
            lists,
            struct.pack(">H", 10),
            *entries,
            bytes(4),
        ]
    )


def exact_files():
    jpeg, png = encoded(RGB, format="JPEG"), encoded(RGB, format="PNG")
    grey = np.asarray(RGB.convert("L"))
    files = {
        "zeros.jpg": jpeg[:-2] + bytes(258) + jpeg[-2:],
        "spare.jpg": jpeg[:-2] + b"\1" * 70_000 + jpeg[-2:],
        "unended.png": png[:-12],
        "half ended.png": png[:-5],
        "gif.jpg": encoded(RGB, format="GIF", interlace=False),
        "interlaced.gif": encoded(RGB, format="GIF", interlace=True),
        "clear.gif": encoded(RGB.convert("P"), format="GIF", transparency=3),
        "film.gif": encoded(RGB, format="GIF", save_all=True, append_images=[RGB.rotate(90)]),
        "text.pgm": b"P2\n# a comment\n21 21\n31\n" + " ".join(map(str, grey.flat[:] // 9)).encode() + b"\n",
        "text.pbm": b"P1 21 21 " + "".join(map(str, grey.flat[:] // 128)).encode(),
    }
    for mode in ("1", "L", "RGB"):
        files[f"{mode}.ppm"] = encoded(RGB.convert(mode), format="PPM")
    for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
        for method in ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"):
            picture = (RGBA if "A" in mode else RGB).convert(mode)
            files[f"{mode} {method}.tif"] = encoded(
                picture, format="TIFF", compression=method, strip_size=200
            )
    for tag in range(1, 9):
        files[f"turned {tag}.tif"] = encoded(RGB, format="TIFF", exif=exif(tag))
        files[f"turned bits {tag}.tif"] = encoded(RGB.convert("1"), format="TIFF", exif=exif(tag))
    return files


def lossy_files():
    files = {
        f"{tag}.avif": encoded(RGBA, format="AVIF", exif=exif(tag), subsampling="4:4:4")
        for tag in range(1, 9)
    }
    return files | {
        "inks.tif": encoded(RGB.convert("CMYK"), format="TIFF"),
        "jpeg.tif": encoded(RGB, format="TIFF", compression="jpeg"),
    }


def write(files):
    Path("set").mkdir()
    for name, content in files.items():
        Path("set", name).write_bytes(content)
    return sorted(files)


@pytest.mark.parametrize(("files", "tolerance"), [(exact_files, 0), (lossy_files, 3)])
def test_what_pillow_reads_whole_is_read(delivered, files, tolerance):
    names = write(files())
    for name, image in zip(names, delivered("set")["image"], strict=True):
        expected = ImageOps.exif_transpose(Image.open(f"set/{name}")).convert("RGB")
        assert np.abs(image.transpose(1, 2, 0).astype(int) - expected).max() <= tolerance, name


def test_half_of_such_a_file_is_unreadable(feedscope, package):
    halves = {name: content[: len(content) // 2] for name, content in (exact_files() | lossy_files()).items()}
    del halves["spare.jpg"], halves["film.gif"]
    halves["floats.tif"] = encoded(RGB.convert("F"), format="TIFF")
    halves["in checksum.png"] = encoded(RGB, format="PNG")[:-14]
    names = write(halves | {"whole.png": encoded(RGB, format="PNG")})
    found = feedscope.json("check", "set", status=1)["unreadable"]
    assert [Path(each["origin"]).name for each in found] == [name for name in names if name != "whole.png"]


def test_a_set_of_16_bits_keeps_its_depth(delivered):
    colour = np.stack([DEEP, DEEP.T, DEEP * 16], -1)
    deep = Image.fromarray(DEEP)
    write(
        {f"{kind}.png": encoded(deep, format=kind) for kind in ("PNG", "PPM", "TIFF")}
        | {
            "a.png": encoded(deep, format="PNG", exif=exif(6)),
            "b.tif": tiff(colour),
            "c.tif": tiff(colour, True),
        }
        | {"d.png": encoded(RGB, format="PNG")}
    )
    grey = np.stack([DEEP] * 3, -1)
    expected = np.stack(
        [grey] * 3 + [np.rot90(grey, -1), colour, colour, np.asarray(RGB, np.uint16) * 257]
    ).transpose(0, 3, 1, 2)
    stored = delivered("set")["image"]
    assert stored.dtype == np.uint16 and np.array_equal(stored, expected)

    steps = [{"op": "horizontal_flip", "p": 1}, {"op": "normalize", "mean": 0.5, "std": 0.25}]
    for device in ("cpu", "emulated"):
        image = delivered("set", transform=steps, device=device)["image"]
        np.testing.assert_allclose(image, (expected[..., ::-1] / 65535 - 0.5) / 0.25, atol=1e-6)
    small = deep.convert("F").resize((9, 9), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(delivered("set", short_side=9)["image"][0, 0], small, atol=1.5)


def test_one_deep_picture_among_others_is_scaled(delivered):
    shallow = {f"{number}.png": encoded(RGB, format="PNG") for number in range(4)}
    write(shallow | {"x.tif": encoded(Image.fromarray(DEEP * 16), format="TIFF")})
    assert np.array_equal(delivered("set")["image"][-1, 0], DEEP // 16)


@pytest.mark.parametrize("kind", ["png", "gif", "tif", "jpg"])
def test_masks_of_0_and_255_are_two_classes(delivered, package, kind):
    square = np.zeros((24, 24), np.uint8)
    square[8:16, 8:16] = 1
    for number in range(4):
        save(Path(f"set/images/{number}.png"), RGB.resize((24, 24)))
        save(Path(f"set/masks/{number}.{kind}"), Image.fromarray(square * 255 * (number > 0)))
    assert np.array_equal(delivered("set")["mask"], [square * 0, square, square, square])
    turned = delivered("set", transform=[{"op": "random_affine", "degrees": [30, 30]}])["mask"][1]
    assert turned[0, 0] == 255 and abs((turned == 1).sum() - 64) < 6
    if kind != "png":
        return
    assert delivered("set", binary_masks=False)["mask"].max() == 255
    save(Path("set/masks/0.png"), with_palette(square * 7))
    assert np.unique(delivered("set")["mask"]).tolist() == [0, 7, 255]
    with pytest.raises(package.DataError, match="found 7; set source.binary_masks = false"):
        delivered("set", binary_masks=True)


@pytest.mark.parametrize(
    "settings", [{"ram": 0, "disk": 0}, {"mode": "resident"}, {"device": "emulated", "channels_last": True}]
)
def test_mixed_sizes_come_in_batches_of_one(package, settings):
    levels = [noise(number, (30 + number % 3, 50 - 7 * number, 3)) for number in range(5)]
    for number, each in enumerate(levels):
        save(Path(f"set/images/{number}.png"), Image.fromarray(each))
        save(Path(f"set/masks/{number}.png"), Image.fromarray(each[..., 0] % 4))
    flip = [{"op": "horizontal_flip", "p": 1}]
    with package.Loader("set", "s.feedscope", batch_size=1, transform=flip, **settings) as loader:
        for batch in [*loader, *loader]:
            expected = levels[batch.keys[0].sample][:, ::-1]
            assert np.array_equal(batch["image"], [expected.transpose(2, 0, 1)])
            assert np.array_equal(batch["mask"], [expected[..., 0] % 4])


def test_a_dataset_of_mixed_modes_is_told_to_convert(package):
    with pytest.raises(package.Error, match='convert."RGB".'):
        list(package.Loader([(RGB, 0), (RGB.convert("L"), 1)], False, batch_size=2))


def test_mixed_sizes_run_and_are_viewed_but_make_no_dump(feedscope, photos):
    settings = {"transform": "[]", "loader__batch_size": 1}
    assert feedscope.json("run", "photos", "-o", "s.feedscope", **settings)["violations"] == []
    feedscope("view", "s.feedscope", "--key", "3:0:0", "-o", "v.png")
    assert "needs one size" in feedscope("dump", "photos", "-o", "d", status=2, **settings).stderr
