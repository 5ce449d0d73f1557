import contextlib
import csv
import io
import json
import signal
import sqlite3

import numpy as np
import pytest


def query(session, sql):
    with contextlib.closing(sqlite3.connect(session)) as database:
        return database.execute(sql).fetchall()


def test_the_example_learns_and_spills_to_disk(feedscope, examples, tmp_path):
    small = {
        "tiers__ram": "1MiB",
        "tiers__disk": "1MiB",
        "tiers__vram": 0,
        "run__steps": 60,
        "run__epochs": 2,
    }
    summary = feedscope.json("run", examples / "fashion-mnist.toml", **small)
    first, second = summary["epochs"]
    assert (summary["status"], summary["samples"], summary["violations"]) == ("finished", 60000, [])
    assert second["loss"] < first["loss"] < 2
    for tier in ("ram", "disk"):
        assert (
            0.99 * 2**20
            < summary["tiers"][tier]["peak_bytes"]
            <= summary["tiers"][tier]["budget_bytes"]
            == 2**20
        )
        assert second["served"][tier] > 0
    assert list((tmp_path / "data/feedscope/sessions").iterdir()) == [tmp_path / summary["session"]]
    assert list((tmp_path / "cache/feedscope").iterdir()) == []


def test_the_nan_example_names_its_samples(feedscope, examples):
    summary = feedscope.json("run", examples / "planted-nan.toml", run__epochs=1)
    assert sorted(violation["sample"] for violation in summary["violations"]) == [17, 4242]


def test_every_export_states_the_same_figures(feedscope, photos, tmp_path):
    summary = feedscope.json(
        "run", "photos.toml", "-o", "s.feedscope", workload__kind="resnet18", run__epochs=2
    )
    assert feedscope.json("summary", "s.feedscope") == summary
    assert summary["verdict"]["text"] in feedscope("summary", "s.feedscope").stdout
    assert [epoch["served"]["source"] for epoch in summary["epochs"]] == [24, 0]
    [(elapsed,)] = query(tmp_path / "s.feedscope", "SELECT elapsed_s FROM state")
    assert 0 < sum(epoch["seconds"] for epoch in summary["epochs"]) <= elapsed

    for name in ("r.json", "r.csv", "r.html"):
        feedscope("report", "s.feedscope", "-o", name)
    assert json.loads((tmp_path / "r.json").read_text()) == summary
    steps = [
        row for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines()) if row["epoch"] == "1"
    ]
    last = summary["epochs"][1]
    assert sum(int(row["picks"]) for row in steps) == last["picks"] == 72
    assert np.mean([float(row["loss"]) for row in steps]) == pytest.approx(last["loss"])
    assert max(float(row["wait_ms"]) for row in steps) == pytest.approx(last["wait_ms"]["p99"], abs=1e-4)

    html = (tmp_path / "r.html").read_text()
    assert summary["verdict"]["text"] in html and "<svg" in html and ";base64," in html
    feedscope("report", "s.feedscope", "-o", "r.html", "--no-images")
    assert ";base64," not in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("cause", "settings"),
    [
        ("read", {"source__read_ms": 5, "workload__step_ms": 1}),
        ("decode", {"source__decode_ms": 5, "workload__step_ms": 1}),
        ("none", {"workload__step_ms": 60}),
    ],
)
def test_the_verdict_names_a_planted_cause(feedscope, synthetic, cause, settings):
    summary = feedscope.json(
        "run", synthetic, workload__kind="fixed", tiers__ram=0, tiers__disk=0, run__epochs=2, **settings
    )
    assert summary["verdict"]["cause"] == cause


def test_without_recording_only_totals_are_kept(feedscope, synthetic, tmp_path):
    summary = feedscope.json("run", synthetic, "-o", "s.feedscope", run__record="false")
    assert [epoch["picks"] for epoch in summary["epochs"]] == [128] * 3
    assert query(tmp_path / "s.feedscope", "SELECT step FROM steps UNION SELECT step FROM views") == []


def test_a_guard_stops_the_run_and_keeps_the_row(feedscope, synthetic, tmp_path):
    summary = feedscope.json(
        "run", synthetic, "-o", "s.feedscope", source__nan_at=[37], loader__shuffle="false", status=1
    )
    [violation] = summary["violations"]
    assert summary["status"] == "stopped"
    assert [violation[name] for name in ("guard", "step", "sample", "origin")] == [
        "finite",
        2,
        37,
        "synthetic[37]",
    ]
    [(evidence,)] = query(tmp_path / "s.feedscope", "SELECT evidence FROM violations")
    assert np.flatnonzero(np.isnan(np.load(io.BytesIO(evidence)))).tolist() == [violation["element"]]


def test_the_report_action_writes_one(feedscope, synthetic, tmp_path):
    feedscope("run", synthetic, "-o", "s.feedscope", source__nan_at=[37], guards__action="report")
    assert "synthetic[37]" in (tmp_path / "s.html").read_text()


def test_an_interrupt_leaves_one_finished_file(feedscope, synthetic, tmp_path):
    with feedscope.endless_run(synthetic) as process:
        assert "still going" in feedscope("run", synthetic, "-o", "s.feedscope", "--force", status=2).stderr
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert feedscope.json("summary", "s.feedscope")["status"] == "stopped"
    assert [file.name for file in tmp_path.glob("s.*")] == ["s.feedscope"]


def test_a_killed_run_opens_as_interrupted(feedscope, synthetic):
    with feedscope.endless_run(synthetic) as process:
        process.kill()
    summary = feedscope.json("summary", "s.feedscope")
    assert summary["status"] == "interrupted" and summary["epochs"][0]["steps"] > 0
    assert feedscope.json("run", synthetic, "-o", "s.feedscope", "--force")["status"] == "finished"


def test_a_session_is_replaced_only_on_request_and_by_a_run_that_starts(feedscope, synthetic, tmp_path):
    (tmp_path / "s.feedscope").write_text("precious")
    assert "--force" in feedscope("run", synthetic, "-o", "s.feedscope", status=2).stderr
    feedscope("run", synthetic, "-o", "s.feedscope", "--force", workload__kind="cnn", status=2)
    assert (tmp_path / "s.feedscope").read_text() == "precious"


def test_evictions_are_shown_for_each_tier(feedscope, synthetic):
    half = {"tiers__ram": "3KiB", "tiers__disk": "2KiB", "tiers__policy": "lru"}
    epoch = feedscope.json("run", synthetic, **half)["epochs"][-1]
    assert epoch["served"]["ram"] > 0 and epoch["served"]["source"] > 0
    assert epoch["evictions"]["vram"] == 0
    assert epoch["evictions"]["ram"] + epoch["evictions"]["disk"] == epoch["served"]["source"]


def test_of_two_runs_given_one_name_one_is_refused(feedscope, synthetic):
    runs = [feedscope.start("run", synthetic, "-o", "s.feedscope", workload__kind="mlp") for _ in range(2)]
    errors = "".join(process.communicate(timeout=120)[1] for process in runs)
    assert sorted(process.returncode for process in runs) == [0, 2] and "exists" in errors


@pytest.mark.parametrize("kept", [slice(-400), slice(0)], ids=["cut", "empty"])
def test_a_broken_picture_fails_the_run_or_is_skipped(feedscope, photos, kept):
    broken = photos / "2/04.jpg"
    broken.write_bytes(broken.read_bytes()[kept])
    failed = feedscope("run", "photos.toml", "--json", status=2)
    assert failed.stderr.count(str(broken)) == 1
    assert json.loads(failed.stdout)["status"] == "failed"

    summary = feedscope.json("run", "photos.toml", source__on_error="skip")
    assert [sample["origin"] for sample in summary["skipped"]] == [str(broken)]
    assert [epoch["picks"] for epoch in summary["epochs"]] == [69] * 3


def test_a_data_folder_stands_for_a_pipeline(feedscope, photos):
    (photos / "ant/23.png").unlink()
    [epoch] = feedscope.json("run", photos, run__epochs=1)["epochs"]
    assert (epoch["steps"], epoch["picks"]) == (12, 23)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "absent"], "absent"),
        (["run", "absent.toml"], "absent.toml: cannot open it: No such file"),
        (["run", "photos.toml", "--set", "source.path=gone"], "gone"),
        (["run", "photos.toml", "--set", "loader.worker=2"], 'did you mean "workers"'),
        (["run", "photos.toml", "--set", "transform=[]"], "a batch needs one size"),
        (["run", "photos/ant", "--set", "workload.kind=cnn"], "needs labels"),
        (["run", "photos.toml", "--report", "r.pdf"], "a report is .html"),
        (["run", "photos.toml", "--report", "/dev/null/r.html"], "cannot make the folder"),
        (["run", "photos.toml", "-o", "photos.toml", "--force"], "it is an input"),
        (["run"], "PIPELINE is required"),
        (["summary", "photos.toml"], "photos.toml is not a Feedscope session"),
        (["dump", "photos.toml", "-o", "d", "--first-step", "99"], "an epoch has 9 steps"),
        (["sumary"], 'did you mean "summary"'),
        (["photos.toml"], "there is no display"),
    ],
)
def test_what_cannot_be_done_gets_one_message(feedscope, photos, words, message):
    errors = [
        line
        for line in feedscope(*words, status=2).stderr.splitlines()
        if not line.startswith("Recording to")
    ]
    assert len(errors) == 1 and message in errors[0]


def test_json_stays_json_on_failure(feedscope):
    assert "absent" in feedscope.json("run", "absent", status=2)["error"]


def test_doctor_checks_each_device(feedscope):
    report = feedscope.json("doctor")
    assert report["passed"]
    assert [device["name"] for device in report["devices"]][-2:] == ["cpu", "emulated"]
