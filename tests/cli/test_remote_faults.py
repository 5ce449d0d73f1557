"""A store that misbehaves gives the right bytes or a message that names the object, and Stop still works."""

import contextlib
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from remote_data import (
    CROPS,
    NO_TIERS,
    assert_same,
    by_key,
    dump,
    fields_of,
    labelled,
    picture,
    replace,
    tar,
    write_shards,
)

LAYOUTS = ["manifest", "s3", "shards", "counted shards", "rows"]
ENDLESS = {"run__epochs": 100000, "workload__kind": "fixed", "workload__step_ms": 1} | NO_TIERS


@contextlib.contextmanager
def started(feedscope, *words, **settings):
    process = feedscope.start(*words, **settings)
    try:
        yield process
    finally:
        process.kill()
        process.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def interrupt(process):
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=3)[1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_passing_faults_leave_the_right_bytes(feedscope, stores, layout):
    faults, given = ["drop", 503, "truncate", "reset", 429, 500], []

    def fail_once(request):
        if request.attempt == 1:
            given.append(faults[len(given) % len(faults)])
            return given[-1]

    data = stores.publish(layout, fail_once)
    expected = by_key(dump(feedscope, data.local, **data.settings))
    for settings in ({"source__on_error": "skip"}, NO_TIERS):
        data.front.attempts.clear()
        assert_same(by_key(dump(feedscope, data.url, **data.settings, **settings)), expected)
    assert set(given) == set(faults)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("fault", ["truncate", "truncate unannounced"])
def test_half_an_answer_is_never_taken_for_the_whole(feedscope, stores, layout, fault):
    def cut_once(request):
        # Only a range or a listing tells how long an answer without a Content-Length should be.
        is_known = request.headers["Range"] or (layout == "s3" and not request.query)
        return fault if request.attempt == 1 and (fault == "truncate" or is_known) else None

    data = stores.publish(layout, cut_once)
    found = dump(feedscope, data.url, source__on_error="skip", **data.settings)
    assert_same(by_key(found), by_key(dump(feedscope, data.local, **data.settings)))


def test_retries_back_off(feedscope, stores):
    times = []

    def throttle(request):
        if request.path.endswith("0040.jpg"):
            times.append(time.monotonic())
            return 503 if times[-1] - times[0] < 1 else None

    data = stores.publish("manifest", throttle)
    assert_same(dump(feedscope, data.url), dump(feedscope, data.local))
    assert 3 <= len(times) <= 15


@pytest.mark.parametrize(
    ("layout", "fault", "on_error"),
    [
        ("manifest", 503, "stop"),
        ("manifest", "truncate", "skip"),
        ("manifest", "stall", "skip"),
        ("s3", "drop", "skip"),
        ("s3", 404, "skip"),
        ("shards", "truncate", "skip"),
        ("counted shards", 503, "skip"),
        ("counted shards", "hang", "stop"),
        ("rows", "reset", "skip"),
    ],
)
def test_a_lasting_fault_names_the_object_and_is_not_skipped(feedscope, stores, layout, fault, on_error):
    data = stores.publish(layout, lambda request: fault if request.path.endswith(victim) else None)
    victim = data.objects[-1].name
    stores.set(FEEDSCOPE_PATIENCE=1)
    with started(feedscope, "run", data.url, source__on_error=on_error, **data.settings) as process:
        said = process.communicate(timeout=10)[1]
    assert process.returncode == 2 and victim in said, said
    assert isinstance(fault, str) or f"answered {fault}" in said


def test_a_missing_object_can_be_skipped(feedscope, stores):
    data = stores.publish("manifest", lambda request: 404 if request.path.endswith("/0000.jpg") else None)
    assert "class0/0000.jpg" in feedscope("run", data.url, status=2, **data.settings).stderr
    data.front.requests.clear()
    summary = feedscope.json("run", data.url, source__on_error="skip", run__epochs=1, **data.settings)
    [skipped] = summary["skipped"]
    assert skipped["origin"].endswith("class0/0000.jpg") and summary["epochs"][0]["picks"] == 47
    assert sum(request.path.endswith("/0000.jpg") for request in data.front.requests) < 6


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("on_error", ["stop", "skip"])
def test_an_object_that_is_replaced_in_mid_run_is_an_error(package, stores, layout, on_error):
    data = stores.publish(layout)
    victim = data.objects[-1]
    settings = {"transform": [] if layout == "rows" else CROPS, "batch_size": 8, "on_error": on_error}
    with package.Loader(str(data.local), False, **settings) as loader:
        expected = [by_key(fields_of(loader)) for _ in range(8)]

    with package.Loader(data.url, False, ram=0, disk=0, **settings) as loader:
        assert_same(by_key(fields_of(loader)), expected[0])
        if layout == "s3":
            stores.s3().put(f"{stores.prefix}/{victim.relative_to(stores.site)}", picture(99))
        elif layout == "rows":
            replace(victim, victim.read_bytes()[:128].ljust(victim.stat().st_size, b"\1"))
        else:
            replace(victim, picture(99) if layout == "manifest" else tar(labelled(range(90, 98))))
        with pytest.raises(package.Error, match=f"{victim.name}.*changed"):
            for epoch in expected[1:]:
                for batch in loader:
                    fields = fields_of([batch])
                    assert_same(fields, {name: epoch[name][fields["keys"][:, 0]] for name in epoch})


def test_an_object_that_is_replaced_after_the_listing_is_an_error(feedscope, stores, s3):
    def replace_first(request):
        if request.path.endswith("0047.jpg") and request.attempt == 1:
            s3.put(f"{stores.prefix}/class2/0047.jpg", picture(99))

    data = stores.publish("s3", replace_first)
    said = feedscope("run", data.url, status=2, source__on_error="skip", **data.settings).stderr
    assert f"{data.url}/class2/0047.jpg" in said and "changed" in said


@pytest.mark.parametrize("rules", ["", "etag off;"], ids=["by its ETag", "by its date"])
def test_a_shard_that_is_replaced_between_two_ranges_is_an_error(feedscope, stores, rules):
    write_shards(stores.site, [100], size=(160, 120), kind="BMP")
    other = tar(labelled(range(100, 200), (160, 120), "BMP"))

    def replace_before_the_rest(request):
        if not (request.headers["Range"] or "bytes=0-").startswith("bytes=0-"):
            wait_until(server.bytes_sent)
            replace(stores.site / "train-00.tar", other)

    server = stores.web(rules=rules)
    url = stores.faulty(server, replace_before_the_rest).url + "/train-00.tar"
    said = feedscope("run", url, status=2, source__on_error="skip").stderr
    assert url in said and "changed" in said


@pytest.mark.parametrize(
    ("layout", "ending"),
    [("manifest", "SIGKILL"), ("s3", "SIGSTOP"), ("shards", "SIGSTOP"), ("rows", "SIGKILL")],
)
def test_a_server_that_stops_or_hangs_fails_the_run(feedscope, stores, layout, ending):
    data = stores.publish(layout)
    stores.set(FEEDSCOPE_PATIENCE=1)
    settings = ENDLESS | data.settings | {"source__on_error": "skip"}
    with started(feedscope, "run", data.url, "-o", "run.feedscope", **settings) as process:
        wait_until(lambda: len(data.server.requests()) > 200)
        data.server.send_signal(signal.Signals[ending])
        said = process.communicate(timeout=10)[1]
    summary = feedscope.json("summary", "run.feedscope")
    assert (process.returncode, summary["status"], summary["skipped"]) == (2, "failed", [])
    assert any(file.name in said and file.name in summary["message"] for file in data.objects), said


def test_a_run_outlasts_a_short_outage(feedscope, stores):
    def outage(request):
        if len(data.front.requests) == 100:
            began.append(time.monotonic())
        return "reset" if began and time.monotonic() < began[0] + 0.7 else None

    began = []
    data = stores.publish("manifest", outage)
    summary = feedscope.json("run", data.url, run__epochs=4, **NO_TIERS, **data.settings)
    assert [epoch["picks"] for epoch in summary["epochs"]] == [48] * 4 and data.front.faults


@pytest.mark.parametrize(
    ("layout", "ending"),
    [("manifest", "SIGSTOP"), ("s3", "SIGKILL"), ("counted shards", "SIGSTOP"), ("rows", "SIGKILL")],
)
def test_ctrl_c_ends_a_run_whose_server_is_gone(feedscope, stores, layout, ending):
    data = stores.publish(layout)
    with started(feedscope, "run", data.url, "-o", "run.feedscope", **ENDLESS, **data.settings) as process:
        wait_until(lambda: len(data.server.requests()) > 200)
        data.server.send_signal(signal.Signals[ending])
        time.sleep(0.3)
        said = interrupt(process)
    assert process.returncode == 130, said
    assert feedscope.json("summary", "run.feedscope")["status"] == "stopped"


@pytest.mark.parametrize(
    ("layout", "fault", "words"),
    [
        ("manifest", "hang", ["run"]),
        ("s3", 503, ["run"]),
        ("shards", "stall", ["check"]),
        ("rows", "hang", ["dump", "-o", "dump"]),
        ("shards", "drop", ["init"]),
    ],
)
def test_ctrl_c_ends_the_opening(feedscope, stores, layout, fault, words):
    data = stores.publish(layout, lambda request: fault)
    with started(feedscope, *words, data.url) as process:
        wait_until(lambda: data.front.faults)
        said = interrupt(process)
    assert process.returncode in (130, -signal.SIGINT), said


@pytest.mark.parametrize("answered", [0, 200], ids=["opening", "iterating"])
def test_ctrl_c_reaches_a_script_whose_server_hangs(feedscope, stores, answered):
    data = stores.publish(
        "manifest", lambda request: "hang" if len(data.front.requests) >= answered else None
    )
    script = f"""if True:
        import feedscope
        with feedscope.Loader({data.url!r}, False, ram=0, disk=0, batch_size=8) as loader:
            while True:
                list(loader)
    """
    where = {"cwd": feedscope.folder, "env": feedscope.environment}
    with subprocess.Popen(
        [sys.executable, "-c", script], stderr=subprocess.PIPE, text=True, **where
    ) as process:
        try:
            wait_until(lambda: data.front.faults)
            time.sleep(0.3)
            assert "KeyboardInterrupt" in interrupt(process)
        finally:
            process.kill()


def test_an_answer_that_is_no_picture_is_named(feedscope, stores):
    data = stores.publish("manifest")
    replace(data.objects[40], "<html>Sign in</html>")
    replace(data.objects[41], "")
    found = feedscope.json("check", data.url, status=1)["unreadable"]
    assert [each["origin"][-8:] for each in found] == ["0040.jpg", "0041.jpg"]
    kept = dump(feedscope, data.url, source__on_error="skip")["keys"][:, 0]
    assert np.array_equal(np.sort(kept), np.delete(np.arange(48), [40, 41]))
