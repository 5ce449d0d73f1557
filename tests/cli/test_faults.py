"""What a run does when the machine around it fails.

FEEDSCOPE_THOROUGH=1 makes more kills, and holds stops and losses to one second, which needs a quiet machine.
"""

import contextlib
import fcntl
import json
import os
import random
import shlex
import signal
import sqlite3
import subprocess
import sys
import time

import numpy as np
import pytest
from conftest import THOROUGH, needs_mounts
from PIL import Image
from program import PROGRAM

ENDLESS = {"workload__kind": "fixed", "workload__step_ms": 2, "run__epochs": 100000}
NO_TIERS = {"tiers__ram": 0, "tiers__disk": 0}


@contextlib.contextmanager
def running(feedscope, pipeline, session="run.feedscope", steps=1, **settings):
    """Yields the process once it has recorded that many steps."""
    process = feedscope.start("run", pipeline, "-o", session, "--force", **ENDLESS | settings)
    try:
        assert "Recording to" in process.stderr.readline()
        while feedscope.rows("SELECT count(*) FROM steps", session)[0][0] < steps:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        yield process
    finally:
        process.kill()
        process.communicate()


def assert_stops(feedscope, process, how=signal.SIGINT):
    sent = time.monotonic()
    process.send_signal(how)
    assert process.wait(30) == 130
    assert not THOROUGH or time.monotonic() - sent < 1
    assert [file.name for file in feedscope.folder.glob("run.*")] == ["run.feedscope"]
    assert feedscope.rows("SELECT status, message FROM state") == [("stopped", "stopped by the user")]


@contextlib.contextmanager
def held_up(file):
    """A lease keeps any other process inside open(), as a file server that has stopped answering does."""
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(file, "rb") as leased:
        while True:
            with contextlib.suppress(BlockingIOError):  # while another has it open
                fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
                break
        yield lambda: fcntl.fcntl(leased, fcntl.F_GETLEASE) != fcntl.F_WRLCK
    signal.signal(signal.SIGIO, handler)


@pytest.mark.parametrize("phase", ["starting", "filling", "running", "stopping"])
def test_a_kill_at_any_moment_loses_only_the_last_of_the_run(feedscope, tmp_path, phase):
    rows = np.random.default_rng(0).integers(256, size=(4096, 512), dtype=np.uint8)
    stage = {"tiers__ram": 0, "tiers__disk": "64MiB", "tiers__disk_dir": "stage", "loader__batch_size": 32}
    kills, steps_first, seconds = {
        "starting": (10, 0, (0, 0.02)),
        "filling": (25, 1, (0, 0.3)),
        "running": (50, 1, (1, 2.5)),
        "stopping": (15, 1, (0, 0.03)),
    }[phase]
    moments = random.Random(0)
    for _ in range(kills if THOROUGH else 1):
        rows += 1  # so that the run has a stage to fill
        np.save(tmp_path / "rows.npy", rows)
        with running(feedscope, "rows.npy", steps=steps_first, **stage) as process:
            if phase == "stopping":
                process.send_signal(signal.SIGINT)
            time.sleep(moments.uniform(*seconds))
            process.kill()
            killed = time.time()
        status = feedscope.json("summary", "run.feedscope")["status"]
        assert status == "interrupted" or (phase, status) == ("stopping", "stopped")
        assert feedscope.rows("PRAGMA integrity_check") == [("ok",)]
        [(started, steps, last, last_s)] = feedscope.rows(
            "SELECT started_at, count(step), max(step), max(start_s) FROM run LEFT JOIN steps"
        )
        assert steps == 0 or last == steps - 1
        assert not THOROUGH or killed - started - (last_s or 0) < 1

        dump = feedscope.dump("rows.npy", **stage)
        assert np.array_equal(dump["data"], rows[dump["keys"][:, 0]])
        assert dump["served"]["disk"] >= min(32 * steps, len(rows))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_one_finished_file(feedscope, synthetic, how):
    with running(feedscope, synthetic) as process:
        assert_stops(feedscope, process, how)


def test_a_stop_does_not_wait_for_a_long_step(feedscope, synthetic):
    heavy = {"workload__kind": "resnet18", "source__shape": [3, 320, 320], "loader__batch_size": 48}
    with running(feedscope, synthetic, steps=0, **heavy) as process:
        time.sleep(1)
        assert_stops(feedscope, process)
        assert "stopped" in process.stdout.read()


def test_a_stop_does_not_wait_for_data_that_will_not_open(feedscope, tmp_path):
    np.save(tmp_path / "rows.npy", np.zeros((64, 4)))
    with held_up(tmp_path / "rows.npy") as is_awaited:
        process = feedscope.start("run", "rows.npy", "-o", "run.feedscope", "--json")
        while not is_awaited():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(1 if THOROUGH else 30) == 130
    assert json.loads(process.communicate()[0]) == {"error": "interrupted while opening rows.npy"}
    assert not list(tmp_path.glob("run.*"))


def test_a_file_that_hangs_is_named_and_the_run_can_be_stopped(feedscope, photos):
    file = photos / "2/04.jpg"
    with running(feedscope, "photos.toml", **NO_TIERS) as process, held_up(file):
        while "warning" not in (line := process.stderr.readline()):
            assert line
        assert f"reading {file} has taken 5 seconds" in line
        assert_stops(feedscope, process)
    [warning] = feedscope.json("summary", "run.feedscope")["warnings"]
    assert str(file) in warning


def test_a_file_that_hangs_for_a_while_costs_only_the_wait(feedscope, photos):
    with running(feedscope, "photos.toml", **NO_TIERS) as process:
        with held_up(photos / "2/04.jpg") as is_awaited:
            while not is_awaited():
                assert process.poll() is None
            time.sleep(1)
        while not feedscope.rows("SELECT step FROM steps WHERE wait_ms > 500"):
            assert process.poll() is None
        assert_stops(feedscope, process)


@pytest.mark.parametrize("fault", ["vanishes", "shrinks", "array shrinks", "shard shrinks", "text shrinks"])
def test_data_that_goes_in_mid_run_is_named(feedscope, photos, tmp_path, fault):
    data, file = "photos.toml", photos / "2/04.jpg"
    if fault == "array shrinks":
        np.save(data := tmp_path / "rows.npy", np.zeros((1024, 1024), np.uint8))
    if fault == "shard shrinks":
        subprocess.run(
            ["tar", "cf", data := tmp_path / "a.tar", *photos.glob("*/*.jpg")], capture_output=True
        )
    if fault == "text shrinks":
        (data := tmp_path / "a.txt").write_text("text " * 100000)
    if data != "photos.toml":
        file = data
    with running(feedscope, data, **NO_TIERS) as process:
        file.unlink() if fault == "vanishes" else os.truncate(file, 300)
        assert process.wait(30) == 2
        assert str(file) in process.stderr.read()
    [(status, message)] = feedscope.rows("SELECT status, message FROM state")
    assert status == "failed" and str(file) in message


def test_a_file_that_goes_in_mid_run_can_be_skipped(feedscope, photos):
    with running(feedscope, "photos.toml", source__on_error="skip", **NO_TIERS) as process:
        (file := photos / "2/04.jpg").unlink()
        while not (skipped := feedscope.rows("SELECT origin FROM skipped")):
            assert process.poll() is None
        assert skipped == [(str(file),)]
        assert_stops(feedscope, process)


def test_sigterm_ends_a_watched_script_as_it_would_any_other(feedscope):
    script = """
        import os, signal, torch, feedscope
        for number in feedscope.watch(torch.utils.data.DataLoader(range(100)), "run.feedscope"):
            if number == 50:
                os.kill(os.getpid(), signal.SIGTERM)
        """
    feedscope.python("train.py", script=script, status=-signal.SIGTERM)
    assert feedscope.json("summary", "run.feedscope")["status"] == "interrupted"


def test_two_runs_fill_one_stage_together(feedscope, tmp_path):
    rows = np.random.default_rng(0).integers(256, size=(8192, 1024), dtype=np.uint8)
    np.save(tmp_path / "rows.npy", rows)
    stage = {"tiers__ram": 0, "tiers__disk": "12MiB", "tiers__disk_dir": "stage"}
    for _ in range(2):
        runs = [feedscope.start("dump", "rows.npy", "-o", seed, run__seed=seed, **stage) for seed in "12"]
        for folder, process in zip("12", runs, strict=True):
            errors = process.communicate(timeout=120)[1]
            assert process.returncode == 0, errors
            keys = np.load(tmp_path / folder / "keys.npy")
            assert np.array_equal(np.load(tmp_path / folder / "data.npy"), rows[keys[:, 0]])
        assert 0 < sum(file.stat().st_size for file in (tmp_path / "stage").iterdir()) <= 12 * 2**20


@needs_mounts
def test_a_full_disk_ends_the_recording_but_not_the_training(feedscope, tmp_path):
    (tmp_path / "small").mkdir()
    (tmp_path / "long.toml").write_text(
        """
        source = { kind = "synthetic", samples = 100000 }
        loader.batch_size = 100
        workload = { kind = "fixed", step_ms = 2 }
        run.epochs = 3
        """
    )
    started = time.monotonic()
    result = feedscope.with_mounts(
        f"""
        mount -t tmpfs -o size=800k tmpfs small
        {shlex.quote(str(PROGRAM))} run long.toml -o small/run.feedscope --json >printed.json
        {shlex.quote(str(PROGRAM))} summary small/run.feedscope --json
        cp small/run.feedscope* .
        """
    )
    assert time.monotonic() - started > 3000 * 0.002, "it did not take all its steps"
    assert (
        json.loads((tmp_path / "printed.json").read_text())["epochs"] == json.loads(result.stdout)["epochs"]
    )
    [warning] = [line for line in result.stderr.splitlines() if line.startswith("feedscope:")]
    assert "training is not affected" in warning and "small/run.feedscope" in warning and "full" in warning
    assert json.loads(result.stdout)["status"] == "interrupted"
    assert feedscope.rows("PRAGMA integrity_check") == [("ok",)]
    assert "full" in feedscope.rows("SELECT message FROM state")[0][0]
    assert 0 < feedscope.rows("SELECT count(*) FROM steps")[0][0] < 3000


@needs_mounts
@pytest.mark.parametrize("kept", [True, False])
def test_a_stage_whose_disk_fills_up_warns_once(feedscope, tmp_path, kept):
    (tmp_path / "small").mkdir()
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((4096, 256), np.float32))
    place = "--set tiers.disk_dir=small" if kept else ""
    result = feedscope.with_mounts(
        f"""
        mount -t tmpfs -o size=8m tmpfs small
        XDG_CACHE_HOME=$PWD/small {shlex.quote(str(PROGRAM))} run rows.npy --json {place} --set tiers.ram=0 \\
            --set tiers.disk=6MiB --set workload.kind=fixed --set workload.step_ms=15 2>log &
        until grep -q Recording log; do sleep 0.01; done
        cat /dev/zero >small/filler 2>/dev/null || wait $!
        """
    )
    summary = json.loads(result.stdout)
    assert summary["status"] == "finished" and not summary["violations"]
    [warning] = summary["warnings"]
    assert "disk cache" in warning and "No space left" in warning


@needs_mounts
def test_a_full_disk_spares_what_an_export_would_replace(feedscope, synthetic, tmp_path):
    (tmp_path / "small").mkdir()
    feedscope("run", synthetic, "-o", "run.feedscope")
    result = feedscope.with_mounts(
        f"""
        mount -t tmpfs -o size=8k tmpfs small
        echo earlier >small/r.html
        ! {shlex.quote(str(PROGRAM))} report run.feedscope -o small/r.html --force
        ls -A small && cat small/r.html
        """
    )
    assert "cannot write small/r.html: No space left" in result.stderr
    assert result.stdout.split() == ["r.html", "earlier"]


@needs_mounts
def test_a_containers_limits_set_the_budgets(feedscope, synthetic):
    command = f"{shlex.quote(str(PROGRAM))} run {synthetic} --set loader.workers=auto"
    result = feedscope.with_mounts(
        f"""
        mount -t tmpfs tmpfs /sys/fs/cgroup
        for group in $(cut -d: -f2 /proc/self/cgroup) .; do
            mkdir -p /sys/fs/cgroup/$group
            echo 200000000 >/sys/fs/cgroup/$group/memory.max
            echo 100000 100000 >/sys/fs/cgroup/$group/cpu.max
        done
        {command} -o run.feedscope --set tiers.ram=8GiB
        ! {command} --set 'source.shape=[4000000]'
        """
    )
    [(cpus, workers, budget)] = feedscope.rows("SELECT cpus, workers, ram_budget_bytes FROM run")
    assert (cpus, workers) == (1, 1) and 0 < budget <= 200_000_000
    assert "do not fit in the 191 MiB of memory that is available" in result.stderr


@needs_mounts
def test_the_default_cache_stops_growing_when_others_take_the_memory(feedscope, synthetic, tmp_path):
    (tmp_path / "meminfo").write_text("MemAvailable: 2000000 kB\n")
    (tmp_path / "train.py").write_text(
        "import feedscope\n"
        "loader = feedscope.Loader('synthetic.toml', 'run.feedscope', samples=1024, shape=[65536], disk=0)\n"
        "open('meminfo', 'w').write('MemAvailable: 300000 kB')\n"
        "list(loader), list(loader)\n"
    )
    feedscope.with_mounts(f"mount --bind meminfo /proc/meminfo; {shlex.quote(sys.executable)} train.py")
    summary = feedscope.json("summary", "run.feedscope")
    assert 0 < summary["tiers"]["ram"]["peak_bytes"] <= 64 * 2**20 < summary["tiers"]["ram"]["budget_bytes"]
    assert any("run short" in decision["reason"] for decision in summary["decisions"])


@pytest.mark.parametrize("workload", ["none", "mlp"])
def test_running_out_of_memory_says_what_to_lower(feedscope, synthetic, workload):
    large = {"source__samples": 2000, "source__shape": [1000000], "tiers__ram": "4GiB", "loader__prefetch": 1}
    result = feedscope("run", synthetic, status=2, memory=2**30, workload__kind=workload, **large)
    assert "out of memory; lower tiers.ram" in result.stderr


def test_markup_and_quotes_in_names_stay_text(feedscope, tmp_path):
    name = """=1+1 <i a="b">&amp;'); DROP TABLE steps; --"""
    for label in (name, "plain"):
        (tmp_path / "pictures" / label).mkdir(parents=True)
        for number in range(4):
            Image.new("RGB", (8, 8)).save(tmp_path / "pictures" / label / f"{name}{number}.png")
    (tmp_path / "pictures" / name / f"{name}.jpg").write_text("broken")
    (tmp_path / f"{name}.toml").write_text(
        'source = { path = "pictures", on_error = "skip" }\nloader.batch_size = 3\n'
    )
    feedscope("run", f"./{name}.toml", "-o", "run.feedscope")
    with contextlib.closing(sqlite3.connect(tmp_path / "run.feedscope")) as database, database:
        database.execute("UPDATE run SET notes = ?", [name])

    assert feedscope.rows("SELECT name FROM run") == [(name,)]
    assert feedscope.rows("SELECT origin FROM skipped") == [
        (str(tmp_path / "pictures" / name / name) + ".jpg",)
    ]
    assert name in feedscope("check", f"./{name}.toml", status=1).stdout
    for report in ("r.html", "r.csv", "r.json", "r.trace.json"):
        feedscope("report", "run.feedscope", "-o", report)
    feedscope("compare", "run.feedscope", "run.feedscope", "-o", "c.html")
    for page in ("r.html", "c.html"):
        text = (tmp_path / page).read_text()
        assert "=1+1 &lt;i a=" in text and "<i a=" not in text
    assert "=" not in (tmp_path / "r.csv").read_text()
    assert name in json.loads((tmp_path / "r.json").read_text())["skipped"][0]["origin"]
    assert json.loads((tmp_path / "r.trace.json").read_text())["traceEvents"]
