"""What a command may write over, who may read what it writes, and what stays out of it."""

import os
import stat

import numpy as np
import pytest
from PIL import Image

SMALL = {"run__epochs": 1}


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def mode_of(file):
    return stat.S_IMODE(file.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def inputs(tmp_path, photos):
    folder = tmp_path / "in"
    (folder / "arrays").mkdir(parents=True)
    np.save(folder / "arrays/data.npy", np.zeros((16, 4), "f"))
    np.save(folder / "label.npy", np.arange(16))
    (folder / "arrays/label.npy").symlink_to(folder / "label.npy")
    (folder / "t.csv").write_text("a,label\n" + "1,0\n2,1\n" * 8)
    (folder / "link.csv").symlink_to("t.csv")
    Image.new("RGB", (8, 8)).save(folder / "far.png")
    (tmp_path / "m.csv").write_text("path,label\nin/far.png,0\n")
    (photos / "ant/far.png").symlink_to(folder / "far.png")
    return folder


KEY = ("--key", "0:0:0")


@pytest.mark.parametrize(
    "words",
    [
        ("dump", "in/arrays", "-o", "in/arrays"),
        ("dump", "in/arrays", "-o", "in"),
        ("dump", "photos", "-o", "photos/dump"),
        ("run", "photos", "-o", "photos/runs/s.feedscope"),
        ("run", "photos", "-o", "photos.toml"),
        ("run", "in/t.csv", "--report", "in/t.csv"),
        ("run", "in/t.csv", "--report", "in/link.csv"),
        ("run", "in/arrays", "-o", "in/arrays/data.npy"),
        ("run", "photos.toml", "-o", "photos.toml"),
        ("view", "photos", *KEY, "-o", "photos/2/01.png"),
        ("view", "photos", *KEY, "-o", "photos/2/new.png"),
        ("view", "photos", *KEY, "-o", "in/far.png"),
        ("view", "m.csv", *KEY, "-o", "in/far.png"),
        ("tune", "photos.toml", "-o", "photos.toml"),
    ],
    ids=" ".join,
)
def test_not_even_force_writes_onto_an_input(feedscope, inputs, tmp_path, words):
    before = contents(tmp_path)
    assert "cannot write" in feedscope(*words, "--force", status=2).stderr
    assert contents(tmp_path) == before


def test_an_export_spares_its_sessions_data(feedscope, inputs):
    feedscope("run", "in/t.csv", "-o", "s.feedscope", **SMALL)
    before = contents(inputs)
    for command in ("report", "snapshot"):
        refusal = feedscope(command, "s.feedscope", "-o", "in/t.csv", "--force", status=2)
        assert "part of the data" in refusal.stderr
    assert contents(inputs) == before


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (("dump", "synthetic.toml", "-o", "."), "label.npy"),
        (("view", "synthetic.toml", *KEY, "-o", "v.npy"), "v.npy"),
        (("report", "s.feedscope", "-o", "r.csv"), "r.csv"),
        (("compare", "s.feedscope", "s.feedscope", "-o", "c.html"), "c.html"),
        (("run", "synthetic.toml", "--report", "r.json"), "r.json"),
    ],
)
def test_only_an_unchanged_output_is_replaced_without_force(feedscope, synthetic, tmp_path, words, name):
    feedscope("run", synthetic, "-o", "s.feedscope")
    file = tmp_path / name
    feedscope(*words)
    feedscope(*words)
    file.write_bytes(edited := b"x" * file.stat().st_size)
    file.chmod(0o640)
    assert "--force" in feedscope(*words, status=2).stderr
    assert file.read_bytes() == edited
    feedscope(*words, "--force")
    assert file.read_bytes() != edited and mode_of(file) == 0o640


def test_a_guards_report_leaves_the_users_page_alone(feedscope, synthetic, tmp_path):
    (tmp_path / "s.html").write_text("mine")
    feedscope("run", synthetic, "-o", "s.feedscope", guards__action="report")
    assert (tmp_path / "s.html").read_text() == "mine" and (tmp_path / "s.2.html").exists()


@pytest.mark.parametrize("file_system", ["local", "network"])
def test_files_that_hold_samples_are_the_owners_alone(feedscope, photos, tmp_path, file_system):
    feedscope.environment["FEEDSCOPE_FILE_SYSTEM"] = file_system
    feedscope(
        "run", photos, "-o", "out/s.feedscope", "--report", "out/r.html", tiers__disk_dir="out/stage", **SMALL
    )
    feedscope("snapshot", "out/s.feedscope", "-o", "out/copy.feedscope")
    feedscope("compare", "out/s.feedscope", "out/copy.feedscope", "-o", "out/c.html")
    feedscope("report", "out/s.feedscope", "-o", "out/r.json")
    feedscope("dump", "photos.toml", "-o", "out/dump")
    feedscope("view", photos, *KEY, "-o", "out/v.png")
    files = contents(tmp_path / "out")
    assert len(files) >= 10 and {mode_of(file) for file in files} == {0o600}

    for file in files:
        file.chmod(0o644)
    feedscope("run", photos, "-o", "out/s.feedscope", "--force", tiers__disk_dir="out/stage", **SMALL)
    assert mode_of(tmp_path / "out/s.feedscope") == 0o644
    assert {mode_of(file) for file in tmp_path.glob("out/stage/*")} == {0o600}


def test_urls_lose_their_secrets_before_they_are_stored(feedscope, tmp_path):
    script = """
    import time, torch, feedscope

    class Remote(torch.utils.data.Dataset):
        paths = None
        def __init__(self):
            self.paths = [f"https://me:SECRET@store.invalid/{n}.jpg?Signature=SECRET" for n in range(16)]
        def __len__(self):
            return 16
        def __getitem__(self, index):
            time.sleep(0.002)
            return torch.full((3, 8, 8), float("nan")), 0

    for rows, _ in torch.utils.data.DataLoader(Remote(), batch_size=8):
        feedscope.log(loss=rows.mean())
    raise RuntimeError("401 for url: s3://key:SEC/SECRET@bucket/upload?token=SECRET")
    """
    result = feedscope.python("-m", "feedscope", "-o", "run.feedscope", "train.py", script=script, status=1)
    assert "from https://store.invalid/0.jpg\n" in result.stderr
    assert b"SECRET" not in (tmp_path / "run.feedscope").read_bytes()
    assert mode_of(tmp_path / "run.feedscope") == 0o600
    assert feedscope.json("summary", "run.feedscope")["message"].endswith("s3://bucket/upload")


@pytest.mark.parametrize("on_error", ["skip", "stop"])
def test_a_report_without_images_holds_nothing_from_the_data(feedscope, photos, tmp_path, on_error):
    (tmp_path / "t.csv").write_text("pay,label\n" + "5,0\n" * 20 + "PRIVATE-1,1\n" + "5,987654\n")
    for file in list(photos.glob("*/*")):
        file.rename(file.with_name(f"PRIVATE-{file.name}"))
    (photos / "2/PRIVATE-damaged.png").write_bytes(b"junk")
    checked = {"workload__classes": 3, "guards__action": "log", "source__on_error": on_error}
    for source in ("t.csv", "photos.toml"):
        feedscope("run", source, "-o", "s.feedscope", "--force", status=2 * (on_error == "stop"), **checked)
        feedscope("report", "s.feedscope", "-o", "all.json")
        assert "PRIVATE" in (tmp_path / "all.json").read_text()
        for name in ("r.html", "r.json", "r.trace.json"):
            feedscope("report", "s.feedscope", "-o", name, "--no-images")
            text = (tmp_path / name).read_text()
            assert not any(secret in text for secret in ("PRIVATE", "is 987654", ";base64,"))


def test_control_characters_in_names_are_shown_and_not_obeyed(feedscope, photos):
    (photos / "2/\x1b]0;title\x07\x9b2J\r.png").write_bytes(b"junk")
    results = [
        feedscope("check", photos, status=1),
        feedscope("run", photos, source__on_error="skip", **SMALL),
    ]
    results.append(feedscope("run", photos, status=2))
    results.append(
        feedscope.python("-c", "import feedscope; list(feedscope.Loader('photos', False))", status=1)
    )
    for result in results:
        assert not set(result.stdout + result.stderr) & set("\x1b\x07\x9b")
    assert "\\u001B]0;title\\u0007\\u009B2J\\u000D.png" in results[2].stderr


def test_a_path_that_is_not_utf8_survives_a_session_and_a_pipeline_file(feedscope, package, photos, tmp_path):
    latin = os.fsdecode(b"caf\xe9 \xff")
    photos.rename(tmp_path / latin)
    feedscope("init", latin, "-o", "p.toml")
    feedscope("run", "p.toml", "-o", "s.feedscope", **SMALL)
    feedscope("view", "s.feedscope", *KEY, "-o", "v.png")
    with package.Loader("p.toml", False, disk_dir=tmp_path / f"{latin} stage") as loader:
        assert loader.origin(0).startswith(str(tmp_path / latin))
    assert (tmp_path / f"{latin} stage").is_dir()
