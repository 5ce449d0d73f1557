"""Whatever a tier serves is what the source would give."""

import gzip
import hashlib
import io
import struct
import tarfile
import zlib

import numpy as np
import pytest
import safetensors.numpy
from PIL import Image
from test_shards import npy, picture, pixels

SOURCES = {}


def source(write):
    """Each writes random data over what it wrote before, and returns its path and settings."""
    SOURCES[write.__name__] = write
    return write


def save_picture(file, rng):
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels(rng.integers(3))).save(file)


@source
def images(folder, rng):
    for number in rng.choice(20, 8, replace=False):
        save_picture(folder / f"pictures/{rng.integers(3)}/{number}.png", rng)
    return "pictures", {}


@source
def masks(folder, rng):
    (folder / "set/masks").mkdir(parents=True, exist_ok=True)
    for number in range(8):
        if not (folder / f"set/images/{number}.png").exists():
            save_picture(folder / f"set/images/{number}.png", rng)
        Image.fromarray(pixels(rng.integers(99))[..., 0]).save(folder / f"set/masks/{number}.png")
    return "set", {}


@source
def manifest(folder, rng):
    for number in range(4):
        if not (folder / f"{number}.png").exists():
            save_picture(folder / f"{number}.png", rng)
    rows = [f"{rng.choice(['', './'])}{rng.integers(4)}.png,{rng.integers(9)}\n" for _ in range(12)]
    (folder / "m.csv").write_text("path,label\n" + "".join(rows))
    return "m.csv", {}


@source
def table(folder, rng):
    np.savetxt(folder / "t.csv", rng.integers(3, size=(12, 3)), "%d", ",", header="a,b,label", comments="")
    return "t.csv", {}


@source
def table_readings(folder, rng):
    rows = "".join(f"{n},{n % 5 or ''},{n % 2},{'abc'[n % 3]}x\n" for n in range(12))
    return unchanged(folder / "t.csv", f"a,b,c,label\n{rows}".encode()), {
        "missing": ["skip", 0, -1][rng.integers(3)],
        "columns": rng.permutation(list("abc")).tolist(),
        "classes": rng.permutation(["ax", "bx", "cx"]).tolist(),
    }


@source
def held_out_text(folder, rng):
    (folder / "train.txt").write_text("xyz" + "".join(rng.choice(list("abcdef"), 4)))
    return unchanged(folder / "val.txt", b"xyzzy" * 20), {"length": 8}


@source
def shards(folder, rng):
    with tarfile.open(folder / f"{rng.integers(2)}.tar", "w") as shard:
        for number in range(10):
            members = {
                "png": picture(pixels(rng.integers(3))),
                "cls": b"%d" % rng.integers(9),
                "npy": npy(rng.random(2)),
            }
            for extension, content in members.items():
                member = tarfile.TarInfo(f"{number % 4}.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))
    return "*.tar", {}


def some_arrays(rng):
    return {"data": rng.integers(2, size=(12, 2)).astype("f"), "label": rng.integers(3, size=12)}


@source
def npy_files(folder, rng):
    (folder / "arrays").mkdir(exist_ok=True)
    for name, array in some_arrays(rng).items():
        if name == "label" or not (folder / "arrays/data.npy").exists():
            np.save(folder / f"arrays/{name}.npy", array)
    return "arrays", {}


@source
def npz(folder, rng):
    np.savez_compressed(folder / "a.npz", **some_arrays(rng))
    return "a.npz", {}


@source
def safe_tensors(folder, rng):
    safetensors.numpy.save_file(some_arrays(rng), folder / "a.safetensors")
    return "a.safetensors", {}


@source
def idx(folder, rng):
    if not (folder / "train-images-idx3-ubyte.gz").exists():
        (folder / "train-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(struct.pack(">4I", 0x803, 12, 2, 2) + rng.bytes(48))
        )
    (folder / "train-labels-idx1-ubyte.gz").write_bytes(
        gzip.compress(struct.pack(">2I", 0x801, 12) + rng.bytes(12))
    )
    return "train-images-idx3-ubyte.gz", {}


@source
def cifar(folder, rng):
    (folder / "data_batch_1.bin").write_bytes(
        b"".join(bytes([rng.integers(10)]) + rng.bytes(3072) for _ in range(12))
    )
    return "data_batch_1.bin", {}


def unchanged(file, content):
    if not file.exists():
        file.write_bytes(content)
    return file.name


@source
def records(folder, rng):
    fields = [{"name": "data", "dtype": "uint8", "shape": [8]}]
    return unchanged(folder / "r.dat", rng.bytes(128)), {
        "kind": "records",
        "fields": fields,
        "header_bytes": 8 * int(rng.integers(8)),
    }


@source
def tokens(folder, rng):
    return unchanged(folder / "t.bin", rng.bytes(256)), {
        "kind": "tokens",
        "length": 4,
        "dtype": str(rng.choice(["uint8", "uint16"])),
    }


@source
def text(folder, rng):
    (folder / "t.txt").write_text("".join(rng.choice(list("abcdefé"), 200)))
    return "t.txt", {"length": 8}


@source
def made_up(folder, rng):
    return unchanged(folder / "s.toml", b'source = {kind = "synthetic", samples = 12}'), {
        "classes": int(rng.integers(2, 9))
    }


@pytest.mark.filterwarnings("ignore::feedscope.FeedscopeWarning")
@pytest.mark.parametrize("kind", SOURCES)
def test_cached_runs_equal_uncached_ones_as_the_data_changes(package, tmp_path, kind):
    rng = np.random.default_rng(zlib.crc32(kind.encode()))
    for _ in range(4):
        path, settings = SOURCES[kind](tmp_path, rng)

        def two_epochs(path=path, settings=settings, **tiers):
            with package.Loader(
                path, False, transform=[], batch_size=3, drop_last=False, **settings, **tiers
            ) as loader:
                return [(batch.keys, [rows.tolist() for rows in batch]) for batch in [*loader, *loader]]

        expected = two_epochs(ram=0, disk=0)
        for tiers in ({}, {"ram": 0}, {"ram": 400, "disk": 400}, {"device": "emulated", "vram": 400}):
            assert two_epochs(**tiers) == expected
            assert two_epochs(**tiers | {"disk": "1MiB", "disk_dir": ".stage"}) == expected
        assert list(tmp_path.glob(".stage/*.blocks"))


def test_of_a_released_stage_only_the_entries_that_may_be_wrong_are_not_served(feedscope, tmp_path):
    for number, name in enumerate("ab"):
        Image.fromarray(pixels(number)).save(tmp_path / f"{name}.png")
    (tmp_path / "m.csv").write_text("path,label\na.png,0\na.png,1\nb.png,2\n")
    settings = {"tiers__disk_dir": "stage", "loader__shuffle": "false", "tiers__ram": 0}
    feedscope.dump("m.csv", **settings)

    # The release keyed every entry by its origin alone.
    def key(origin):
        return hashlib.sha256(f"{tmp_path}/{origin}".encode()).digest()[:16]

    [index] = tmp_path.glob("stage/*.index")
    records = [record for (record,) in struct.iter_unpack("88s8x", index.read_bytes())]
    records = [each if each[:16] == key("b.png") else key("a.png") + each[16:] for each in records]
    index.write_bytes(b"".join(each + struct.pack("<Q", zlib.crc32(each)) for each in records))

    for from_disk in (1, 3):
        dump = feedscope.dump("m.csv", **settings)
        assert (dump["label"].tolist(), dump["served"]["disk"]) == ([0, 1, 2], from_disk)
