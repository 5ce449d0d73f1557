import io
import os
import zipfile

import numpy as np
import pytest
import safetensors.numpy

DTYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "?"]


def numbers(shape, dtype):
    return np.random.default_rng(0).integers(2 if dtype == "?" else 120, size=shape).astype(dtype)


def assert_delivered(dump, **stored):
    """Every row once, as stored, in native form."""
    order = dump["keys"][:, 0]
    assert set(dump) == {"keys", "origins", "served", *stored}
    for name, array in stored.items():
        assert sorted(order) == list(range(len(array)))
        assert dump[name].dtype == array.dtype.newbyteorder("=")
        assert np.array_equal(dump[name], array[order])


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("layout", "CF")
def test_arrays_equal_numpys(feedscope, tmp_path, byte_order, layout):
    shapes = [(37, 2, 3, 5), (37,), (37, 3), (37, 1), (37, 4, 1, 2)]
    stored = {}
    (tmp_path / "arrays").mkdir()
    for number, dtype in enumerate(DTYPES):
        array = np.asarray(numbers(shapes[number % 5], dtype), byte_order + dtype, order=layout)
        stored[array.dtype.name] = array
        with (tmp_path / "arrays" / f"{array.dtype.name}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(number % 3 + 1, 0))
    assert_delivered(feedscope.dump("arrays"), **stored)


@pytest.mark.parametrize("shape", [(20,), (2, 3), (1, 2, 3), (1, 4), (300, 700)])
def test_one_file_gives_the_field_data(feedscope, tmp_path, shape):
    array = np.asfortranarray(numbers(shape, "u1"))
    np.save(tmp_path / "x.npy", array)
    dump = feedscope.dump("x.npy")
    assert_delivered(dump, data=array)
    assert dump["origins"] == [f"{tmp_path}/x.npy[{sample}]" for sample, _ in dump["keys"]]


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.array([{}, None]), "an object array"),
        (np.zeros(3, [("a", "i4"), ("b", "f4")]), "a structured array"),
        (np.array(["cat", "dog"]), "a string array"),
        (np.array([b"cat", b"dog"]), "a string array"),
        (np.zeros(3, np.complex64), "a complex array"),
        (np.zeros(3, np.uint64), "a uint64 array"),
        (np.zeros(3, "datetime64[s]"), "dates or times"),
        (np.array(1.5), "rank 0"),
        (np.zeros((0, 3)), "no rows"),
        (np.zeros((3, 0)), "empty rows"),
    ],
)
def test_other_arrays_are_refused_by_name(feedscope, tmp_path, array, reason):
    np.save(tmp_path / "x.npy", array)
    message = feedscope("dump", "x.npy", "-o", "dump", status=2).stderr
    assert "x.npy: " in message and reason in message


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_npz_gives_a_field_for_each_array(feedscope, tmp_path, monkeypatch, compression):
    stored = {
        "größe": numbers((300, 40, 30), ">f4"),
        "label": numbers(300, "i8"),
        "x": np.asfortranarray(numbers((300, 2, 3), "u1")),
    }
    # Every size and offset is then written as those over 4 GiB are.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    (np.savez if compression == zipfile.ZIP_STORED else np.savez_compressed)(tmp_path / "a.npz", **stored)
    # With no cache folder, what is stored can only be read where it lies.
    if compression == zipfile.ZIP_STORED:
        (tmp_path / "cache").touch()
    feedscope.environment["LC_ALL"] = "C"
    assert_delivered(feedscope.dump("a.npz", tiers__disk=0), **stored)


def test_safetensors_give_a_field_for_each_array(feedscope, tmp_path):
    stored = {np.dtype(dtype).name: numbers((9, 2, 3)[: 1 + len(dtype)], dtype) for dtype in DTYPES}
    (tmp_path / "arrays").mkdir()
    safetensors.numpy.save_file(stored, tmp_path / "arrays/a.safetensors", metadata={"by": "a test"})
    assert_delivered(feedscope.dump("arrays"), **stored)


@pytest.mark.parametrize(
    ("arrays", "damage", "reason"),
    [
        ({"a": np.zeros(3), "b": np.array([{}] * 3)}, None, 'array "b": found an object array'),
        ({"a": np.zeros(3), "b": np.zeros(4)}, None, 'array "b": expected 3 rows, as "a" has, found 4'),
        (
            {"a": numbers(999, "u1")},
            lambda file: file[:500],
            "expected a zip file, found one that is cut short",
        ),
        (
            {"a": numbers(999, "u1")},
            lambda file: file[:500] + b"??" + file[502:],
            "damaged in or after a.npy",
        ),
    ],
)
def test_a_bad_npz_is_explained(feedscope, tmp_path, arrays, damage, reason):
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    if damage:
        (tmp_path / "a.npz").write_bytes(damage((tmp_path / "a.npz").read_bytes()))
    assert reason in feedscope("dump", "a.npz", "-o", "dump", status=2).stderr


def test_rows_in_fortran_order_are_right_before_and_after_the_copy(feedscope, tmp_path):
    array = np.asfortranarray(numbers((2500, 3, 5), ">i4"))
    np.save(tmp_path / "x.npy", array)
    settings = {"loader__mode": "streaming", "loader__batch_size": 10}
    assert_delivered(feedscope.dump("x.npy", **settings), data=array)


def test_data_and_labels_train_a_model(feedscope, tmp_path):
    labels = np.arange(256) % 4
    np.save(tmp_path / "data.npy", np.eye(4)[labels])
    np.save(tmp_path / "label.npy", labels)
    epochs = feedscope.json("run", ".", "-o", "s.feedscope", workload__kind="mlp", run__epochs=6)["epochs"]
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2


def test_a_dump_can_be_read_back(feedscope, synthetic, tmp_path):
    first = feedscope.dump(synthetic)
    (tmp_path / "dump").rename(tmp_path / "first")
    assert_delivered(feedscope.dump("first"), data=first["data"], label=first["label"])


def test_records_equal_a_structured_array(feedscope, tmp_path):
    stored = {"label": numbers(50, "u1"), "x": numbers((50, 3), "f8"), "image": numbers((50, 1, 3, 3), "u2")}
    records = np.zeros(50, [(name, array.dtype, array.shape[1:]) for name, array in stored.items()])
    for name, array in stored.items():
        records[name] = array
    (tmp_path / "rows.dat").write_bytes(b"MAGIC" + records.tobytes())
    fields = (
        '[{name="label", dtype="uint8"}, {name="x", dtype="float64", shape=3},'
        ' {name="image", dtype="uint16", shape=[1, 3, 3]}]'
    )
    source = {"source__kind": "records", "source__fields": fields}
    assert_delivered(feedscope.dump("rows.dat", source__header_bytes=5, **source), **stored)
    assert (
        "50 records and 5 bytes more" in feedscope("dump", "rows.dat", "-o", "d", status=2, **source).stderr
    )

    feedscope("run", "rows.dat", "-o", "s.feedscope", source__header_bytes=5, **source)
    assert_delivered(feedscope.dump("s.feedscope"), **stored)


@pytest.mark.parametrize(
    ("files", "classes"),
    [([f"data_batch_{number}.bin" for number in range(1, 6)], [10]), (["train.bin"], [20, 100])],
)
def test_cifar_is_delivered_as_stored_or_normalised(feedscope, tmp_path, files, classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=(40, len(classes)))
    images = rng.integers(256, size=(40, 3, 32, 32), dtype=np.uint8)
    records = np.hstack([labels.astype(np.uint8), images.reshape(40, -1)])
    (tmp_path / "batches").mkdir()
    for name, part in zip(files, np.split(records, len(files)), strict=True):
        part.tofile(tmp_path / "batches" / name)

    assert_delivered(feedscope.dump("batches", transform="[]"), image=images, label=labels[:, -1])
    dump = feedscope.dump("batches")
    mean, std = np.reshape([0.485, 0.456, 0.406, 0.229, 0.224, 0.225], (2, 3, 1, 1))
    assert np.allclose(dump["image"], (images[dump["keys"][:, 0]] / 255 - mean) / std, atol=1e-6)


def test_skipped_rows_shorten_a_dumps_files(feedscope, photos, tmp_path):
    (photos / "ant/23.png").write_bytes(b"")
    dump = feedscope.dump("photos.toml", source__on_error="skip")
    assert [len(dump[name]) for name in ("image", "label", "keys", "origins")] == [69] * 4
    for file in (tmp_path / "dump").glob("*.npy"):
        stream = io.BytesIO(file.read_bytes())
        np.load(stream)
        assert stream.read() == b""
    assert feedscope.dump("photos.toml", "--steps", 0, source__on_error="skip")["image"].shape == (
        0,
        3,
        32,
        32,
    )


def test_a_dumps_memory_does_not_grow_with_its_size(feedscope, tmp_path):
    np.lib.format.open_memmap(tmp_path / "huge.npy", "w+", np.float32, (20_000, 1 << 18))
    settings = {"loader__batch_size": 4, "loader__prefetch": 2, "tiers__ram": 0, "tiers__disk": 0}

    def peak_mib(steps):
        words = ("dump", "huge.npy", "-o", "dump", "--steps", steps)
        with feedscope.start(*words, loader__device="cpu", **settings) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        assert np.load(tmp_path / "dump/data.npy", mmap_mode="r").nbytes == steps * 4 << 20
        return usage.ru_maxrss / 1024

    assert peak_mib(128) - peak_mib(8) < 100
    (tmp_path / "huge.npy").unlink()


def test_a_dump_without_room_is_refused_at_once(feedscope, synthetic, tmp_path):
    huge = {"source__samples": 10**9, "source__shape": "[1000000]"}
    assert "data.npy: it needs" in feedscope("dump", synthetic, "-o", "dump", status=2, **huge).stderr
    assert not list((tmp_path / "dump").iterdir())
