import itertools
import json

import pytest


def test_compare_names_the_change_and_gates_on_it(feedscope, synthetic, tmp_path):
    slow_source = {"source__read_ms": 5, "tiers__disk": 0, "loader__device": "cpu", "run__epochs": 6}
    a = feedscope.json("run", synthetic, "-o", "a.feedscope", **slow_source)
    feedscope("run", synthetic, "-o", "b.feedscope", tiers__ram=0, **slow_source)

    comparison = feedscope.json("compare", "a.feedscope", "b.feedscope", "-o", "both.html")
    assert comparison["changed_settings"] == [{"key": "tiers.ram", "a": '"auto"', "b": "0"}]
    assert (comparison["a"]["hit_rate"], comparison["b"]["hit_rate"], comparison["b"]["cause"]) == (
        1,
        0,
        "read",
    )
    warm = a["epochs"][1:]
    pace = sum(epoch["picks"] for epoch in warm) / sum(epoch["seconds"] for epoch in warm)
    assert comparison["a"]["picks_per_s"] == pytest.approx(pace)
    assert comparison["interval"][0] <= comparison["speedup"] <= comparison["interval"][1]
    assert comparison["text"] in (tmp_path / "both.html").read_text()

    assert (
        "slower than A"
        in feedscope("compare", "a.feedscope", "b.feedscope", "--fail-slower", 5, status=1).stderr
    )
    assert feedscope.json("compare", "b.feedscope", "a.feedscope", "--fail-slower", 5)["too_slow"] is False
    assert (
        "The settings are the same"
        in feedscope("compare", "a.feedscope", "a.feedscope", "--fail-slower", 0).stdout
    )
    assert "is .html" in feedscope("compare", "a.feedscope", "b.feedscope", "-o", "x.csv", status=2).stderr


def test_a_snapshot_is_one_whole_file_that_outlives_its_run(feedscope, synthetic, tmp_path):
    with feedscope.endless_run(synthetic):
        feedscope("snapshot", "s.feedscope", "-o", "out/copy.feedscope")
        assert "exists" in feedscope("snapshot", "s.feedscope", "-o", "out/copy.feedscope", status=2).stderr
        assert (
            "is an input"
            in feedscope("snapshot", "s.feedscope", "-o", "s.feedscope", "--force", status=2).stderr
        )

    copy = feedscope.json("summary", "out/copy.feedscope")
    assert copy["status"] == "running" and "snapshot" in copy["message"]
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["copy.feedscope"]
    feedscope("report", "out/copy.feedscope", "-o", "steps.csv")
    assert len((tmp_path / "steps.csv").read_text().splitlines()) - 1 == sum(
        each["steps"] for each in copy["epochs"]
    )

    feedscope("snapshot", "s.feedscope", "-o", "out/copy.feedscope", "--force")
    killed = feedscope.json("summary", "s.feedscope")
    assert killed["status"] == "interrupted"
    assert feedscope.json("summary", "out/copy.feedscope") | {"session": ""} == killed | {"session": ""}


def test_a_trace_has_every_step_in_lanes_that_do_not_overlap(feedscope, synthetic, tmp_path):
    settings = {"workload__kind": "mlp", "loader__device": "emulated", "source__decode_ms": 0.5}
    settings |= {"source__nan_at": "[9]", "guards__action": "log"}
    summary = feedscope.json("run", synthetic, "--report", "run.trace.json", **settings)
    events = json.loads((tmp_path / "run.trace.json").read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert (
        {"training loop", "copy stream"}
        < set(lanes.values())
        <= {"training loop", "copy stream", "worker 0", "worker 1"}
    )

    slices = sorted(
        (event for event in events if event["ph"] == "X"), key=lambda each: (each["ts"], each["dur"])
    )
    for lane in lanes:
        for earlier, later in itertools.pairwise(each for each in slices if each["tid"] == lane):
            assert 0 <= earlier["ts"] <= earlier["ts"] + earlier["dur"] <= later["ts"]
    waits = [each for each in slices if each["name"] == "wait"]
    assert [each["args"]["step"] for each in waits] == list(range(24))
    assert max(each["dur"] for each in waits[:8]) / 1000 == pytest.approx(
        summary["epochs"][0]["wait_ms"]["p99"], abs=0.001
    )
    assert sum(each["args"]["rows"] for each in slices if lanes[each["tid"]].startswith("worker")) == 384
    assert sum(each["args"].get("decode_ms", 0) for each in slices) >= 128 * 0.5
    assert [each["args"]["origin"] for each in events if each["ph"] == "i"] == ["synthetic[9]"] * 3
    assert sum(each["ph"] == "b" for each in events) == sum(each["ph"] == "e" for each in events) == 24
