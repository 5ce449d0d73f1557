"""What the summary and what-if say of a store that misbehaves for a while and then recovers."""

import signal
import time

import pytest
from remote_data import NO_TIERS, write_shards

RUN = {"workload__kind": "fixed", "loader__shuffle": "false", "loader__batch_size": 8}


def run(feedscope, url, step_ms=5, **settings):
    return feedscope.json("run", url, "-o", "s.feedscope", workload__step_ms=step_ms, **RUN | settings)


def trouble_from(victim, attempt, kind):
    """For four seconds from that request on: an "outage", a "freeze", or 503s for "one object"."""
    until = []

    def fault(request):
        is_victim = request.method == "GET" and request.path.endswith(victim)
        if is_victim and request.attempt == attempt and not until:
            until.append(time.monotonic() + 4)
        left = until[0] - time.monotonic() if until else 0
        if left > 0 and kind == "freeze":
            return time.sleep(left)
        return 503 if left > 0 and (is_victim or kind == "outage") else None

    return fault


@pytest.mark.parametrize(
    ("kind", "said"),
    [("one object", "0002.jpg"), ("outage", "The store failed many"), ("freeze", "no byte came for")],
)
def test_a_stall_names_a_sample_only_if_the_others_came_and_is_no_part_of_the_pace(
    feedscope, stores, kind, said
):
    data = stores.publish("manifest", trouble_from("/0002.jpg", 4, kind))
    summary = run(feedscope, data.url, 40, run__epochs=6, **data.settings | NO_TIERS)
    stall = summary["problems"][0]["text"]
    assert said in stall and (".jpg" in stall) == (kind == "one object")

    # The model allows 200 samples a second, and the run had a quarter of that.
    cached = feedscope.json("what-if", "s.feedscope", tiers__ram="1GiB")
    assert cached["speedup"] < 1.5 and cached["picks_per_s"] > 100
    assert any("assumed not to recur" in each for each in cached["assumptions"])


def test_one_epoch_cannot_tell_whether_a_freeze_recurs(feedscope, stores):
    data = stores.publish("manifest", trouble_from("/0043.jpg", 1, "freeze"))
    verdict = run(feedscope, data.url, 200, run__epochs=1, **data.settings | NO_TIERS)["verdict"]
    assert not verdict["advice"] and any("cannot tell" in note for note in verdict["notes"])
    assert "cannot tell" in feedscope("what-if", "s.feedscope", tiers__ram="1GiB", status=2).stderr


def test_an_object_that_is_slow_in_every_epoch_is_worth_a_tier(feedscope, stores):
    def slow(request):
        if request.method == "GET" and request.path.endswith("/0043.jpg"):
            time.sleep(3)

    data = stores.publish("manifest", slow)
    summary = run(feedscope, data.url, 40, run__epochs=2, loader__prefetch=1, **data.settings | NO_TIERS)
    best = summary["verdict"]["advice"][0]
    assert best["set"].startswith("tiers.") and best["speedup"] > 4
    assert "cannot tell" in feedscope("what-if", "s.feedscope", workload__step_ms=5, status=2).stderr


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_run_that_is_suspended_blames_nothing_for_it(feedscope, stores, is_remote):
    data = stores.publish("manifest", delay=0.2)
    settings = data.settings | NO_TIERS | RUN | {"workload__step_ms": 40, "run__epochs": 24}
    process = feedscope.start("run", data.url if is_remote else data.local, "-o", "s.feedscope", **settings)
    assert "Recording to" in process.stderr.readline()
    while not feedscope.rows("SELECT step FROM steps", "s.feedscope"):
        time.sleep(0.05)
    process.send_signal(signal.SIGSTOP)
    time.sleep(6)
    process.send_signal(signal.SIGCONT)
    assert "stopped answering" not in process.communicate(timeout=60)[1] and process.returncode == 0

    summary = feedscope.json("summary", "s.feedscope")
    assert not summary["problems"] and feedscope.rows("SELECT step FROM steps WHERE paused", "s.feedscope")
    for epoch in summary["epochs"]:
        assert not 0 < epoch["picks_per_s"] < 10
        assert not is_remote or epoch["traffic"]["busy_seconds"] < 4
        assert not is_remote or (epoch["traffic"]["first_byte_ms"] or {"max": 0})["max"] < 4000


def test_a_slow_object_is_named_where_the_tiers_wait_for_its_size(feedscope, stores):
    data = stores.publish("manifest", trouble_from("/0043.jpg", 1, "one object"))
    stall = run(feedscope, data.url, run__epochs=1, loader__workers=2, **data.settings)["problems"][0]["text"]
    assert "0043.jpg" in stall and "One sample took" in stall


def test_a_silence_among_shards_is_neither_bandwidth_nor_a_samples_fault(feedscope, stores):
    pattern = write_shards(stores.site, [32] * 12)
    front = stores.faulty(stores.web(), trouble_from("train-09.tar", 1, "freeze"))
    summary = run(feedscope, f"{front.url}/{pattern}", run__epochs=1)
    stall = summary["problems"][0]["text"]
    assert "no byte came for" in stall and ".tar" not in stall
    assert summary["verdict"]["store"] == "unknown" and "no byte came for" in summary["verdict"]["text"]
    assert summary["epochs"][0]["traffic"]["silent_seconds"] > 2
