import json
import os
import shutil

import numpy as np
import pytest


def served(summary, epoch=0):
    return {tier: picks for tier, picks in summary["epochs"][epoch]["served"].items() if picks}


@pytest.mark.parametrize("mode", ["auto", "streaming", "resident"])
def test_a_kept_stage_spares_the_source_and_heals(feedscope, photos, tmp_path, mode):
    kept = {"tiers__disk_dir": "stage", "loader__augment": 1, "loader__mode": mode, "run__epochs": 1}
    staged = {"ram" if mode == "resident" else "disk": 24}
    expected = feedscope.dump("photos.toml", loader__augment=1)["image"]
    feedscope("run", "photos.toml", **kept)
    second = feedscope.json("run", "photos.toml", **kept)
    assert (served(second), second["warnings"], second["violations"]) == (staged, [], [])
    assert (
        0 < second["tiers"]["disk"]["peak_bytes"] == sum(f.stat().st_size for f in tmp_path.glob("stage/*"))
    )

    def flip_a_byte():
        [blocks] = tmp_path.glob("stage/*.blocks")
        content = bytearray(blocks.read_bytes())
        content[len(content) // 2] ^= 1
        blocks.write_bytes(content)

    flip_a_byte()
    healing = feedscope.json("run", "photos.toml", **kept)
    [violation] = healing["violations"]
    assert (healing["status"], violation["guard"]) == ("finished", "integrity")
    assert violation["origin"].startswith(str(photos)) and violation["evidence_cid"].startswith("bafkrei")
    assert feedscope.json("run", "photos.toml", **kept)["violations"] == []
    flip_a_byte()
    assert "no longer matches its content id" in feedscope("dump", "photos.toml", "-o", "dump", **kept).stderr
    assert np.array_equal(np.load(tmp_path / "dump/image.npy"), expected)


def test_a_replaced_file_is_served_anew_even_with_its_old_date(feedscope, photos, tmp_path):
    kept = {"tiers__disk_dir": "stage", "loader__augment": 1}
    before = feedscope.dump("photos.toml", **kept)["image"]
    file = photos / "10/00.jpg"
    dates = file.stat()
    shutil.copy(photos / "10/06.jpg", file)
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))

    outcome = feedscope.json("dump", "photos.toml", "-o", "again", **kept)
    assert (outcome["served"]["disk"], outcome["served"]["source"]) == (23, 1)
    assert f"{file} has changed since it was cached" in outcome["warnings"][0]
    after = np.load(tmp_path / "again/image.npy")
    assert np.array_equal(after, feedscope.dump("photos.toml", loader__augment=1)["image"])
    assert not np.array_equal(after, before)

    shrunk = feedscope.json("run", "photos.toml", source__short_side=40, **kept)
    assert served(shrunk) == {"source": 24} and "decode settings changed" in shrunk["warnings"][0]


def test_an_impure_source_leaves_nothing_in_a_kept_stage(feedscope, synthetic, tmp_path):
    for _ in range(2):
        summary = feedscope.json("run", synthetic, source__impure="true", tiers__disk_dir="stage", status=1)
        assert summary["violations"][0]["guard"] == "purity" and not list(tmp_path.glob("stage/*"))


def test_a_stage_may_not_become_a_class(feedscope, photos):
    error = feedscope("run", "photos.toml", tiers__disk_dir="photos/stage", status=2).stderr
    assert "would count as a class" in error and not (photos / "stage").exists()
    feedscope("run", "photos.toml", tiers__disk_dir="photos")
    assert feedscope.json("run", "photos.toml", tiers__disk_dir="photos")["samples"] == 24


def test_ranks_share_an_epoch_and_a_dump_resumes(feedscope, synthetic):
    ranks = {"loader__world_size": 3, "loader__drop_last": "false"}
    keys = [feedscope.dump(synthetic, loader__rank=rank, **ranks)["keys"] for rank in range(3)]
    assert sorted(np.concatenate(keys)[:, 0]) == list(range(128))
    assert np.array_equal(
        feedscope.dump(synthetic, "--first-step", 1, loader__rank=2, **ranks)["keys"], keys[2][16:]
    )
    summary = feedscope.json("run", synthetic, loader__world_size=3, loader__rank=1)
    assert (summary["rank"], summary["left_over"], summary["epochs"][0]["steps"]) == (1, 32, 2)


def test_the_session_says_which_mode_and_why(feedscope, synthetic):
    resident = feedscope.json("run", synthetic, loader__mode="resident", loader__device="emulated")
    assert (resident["mode"], served(resident)) == ("resident", {"vram": 128})
    squeezed = {"tiers__ram": "1KiB", "loader__device": "cpu"}
    assert (
        "Mode: streaming, because the data (9.00 KiB) does not fit"
        in feedscope("run", synthetic, **squeezed).stdout
    )
    twice = 'transform=[{op="expression", value="x + 1"}, {op="expression", value="x * x"}]'
    decisions = feedscope.json("run", synthetic, "--set", twice, loader__device="cpu")["decisions"]
    choices = {decision["topic"]: decision for decision in decisions}
    assert "2 expressions compiled into 1 program" in choices["expression"]["reason"]
    assert choices["scan"]["choice"] == "simd"


def test_an_impure_source_stops_a_run_and_a_dump(feedscope, synthetic, tmp_path):
    [violation] = feedscope.json("run", synthetic, source__impure="true", status=1)["violations"]
    assert (violation["guard"], violation["origin"]) == ("purity", f"synthetic[{violation['sample']}]")
    assert (
        "purity guard" in feedscope("dump", synthetic, "-o", "dump", source__impure="true", status=1).stderr
    )
    assert not list(tmp_path.glob("dump/*"))
    assert feedscope.json("run", synthetic, source__impure="true", guards__purity="false")["violations"] == []


def test_a_label_outside_the_model_is_named_and_passed_over(feedscope, tmp_path):
    labels = np.arange(64, dtype=np.int32) % 3
    labels[17] = 3
    (tmp_path / "arrays").mkdir()
    np.save(tmp_path / "arrays/data.npy", np.eye(4, dtype=np.float32)[labels])
    np.save(tmp_path / "arrays/label.npy", labels)
    assert feedscope.json("run", "arrays", workload__kind="mlp")["violations"] == []
    np.save(tmp_path / "arrays/mask.npy", np.full((64, 2, 2), 9, dtype=np.uint8))
    summary = feedscope.json("run", "arrays", workload__kind="mlp", workload__classes=3, guards__action="log")
    assert [(each["guard"], each["sample"]) for each in summary["violations"]] == [("labels", 17)] * 3
    assert summary["epochs"][2]["loss"] < summary["epochs"][0]["loss"]


def test_stress_passes_and_fails_by_its_thresholds(feedscope, tmp_path):
    small = ("stress", "--cycles", 6, "--max-samples", 20, "--seed", 3, "--max-memory", "64GiB")
    outcome = feedscope.json(*small, "--max-op-ms", 1e9)
    assert (outcome["passed"], outcome["cycles"], outcome["failures"]) == (True, 6, []) and outcome[
        "picks"
    ] > 0
    failed = json.loads(feedscope(*small, "--max-op-ms", 0, "--json", status=1).stdout)
    assert "more than the 0 allowed" in failed["over_threshold"][0]
    assert not list(tmp_path.glob("cache/feedscope/*"))
