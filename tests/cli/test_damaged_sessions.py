"""Sessions of a release, and those that are damaged, foreign, newer or on read-only media."""

import contextlib
import json
import random
import shlex
import shutil
import sqlite3

import numpy as np
import pytest
from conftest import FIXTURES, THOROUGH, needs_mounts
from program import PROGRAM


@pytest.fixture
def released(tmp_path):
    """The sessions and the pipeline of format version 1, with their data."""
    shutil.copytree(FIXTURES / "v1", tmp_path, dirs_exist_ok=True)
    return tmp_path / "run.feedscope"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def assert_includes(now, then):
    """Later releases may add keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_includes(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_includes(*pair)
    else:
        assert now == then


def change(session, sql):
    with contextlib.closing(sqlite3.connect(session)) as database:
        database.executescript(sql)


def test_a_session_of_format_1_opens_whole(feedscope, released, tmp_path):
    before = released.read_bytes()
    assert feedscope.rows("PRAGMA user_version") == [(1,)]
    assert_includes(feedscope.json("summary", released), json.loads((tmp_path / "summary.json").read_text()))
    assert feedscope.json("audit", released)
    assert feedscope.json("what-if", released, tiers__ram="1MiB")
    for report in ("r.html", "r.csv", "r.trace.json"):
        feedscope("report", released, "-o", report)
    assert "data:image/" in (tmp_path / "r.html").read_text()
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1 + 3 * 4
    assert released.read_bytes() == before


def test_a_scripts_session_of_format_1_opens_whole(feedscope, released, tmp_path):
    then = json.loads((tmp_path / "script.json").read_text())
    # That release left the training process's last reading out of the total.
    then["memory"]["total_bytes"] += 459_768_832
    assert_includes(feedscope.json("summary", "script.feedscope"), then)
    feedscope("report", "script.feedscope", "-o", "r.html")
    assert "plots" in (tmp_path / "r.html").read_text()
    feedscope("dump", "script.feedscope", "-o", "kept")
    assert np.isnan(np.load(tmp_path / "kept/image.npy")).all(axis=(1, 2, 3)).tolist() == [
        False,
        True,
        False,
        False,
    ]


def test_a_pipeline_of_format_1_gives_the_same_bytes(feedscope, released, tmp_path):
    delivered = np.load(tmp_path / "delivered.npy")
    for pipeline in ("pipeline.toml", released):
        np.testing.assert_array_equal(feedscope.dump(pipeline)["data"], delivered)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("PRAGMA user_version = 999", "has session format 999"),
        ("PRAGMA application_id = 7", "is not a Feedscope session"),
        ("PRAGMA application_id = 7; PRAGMA journal_mode = WAL", "is not a Feedscope session"),
        ("DROP TABLE epochs", "no such table: epochs"),
        ("DELETE FROM run", "is damaged"),
        ("UPDATE epochs SET steps = 1000000000000", "is damaged"),
        ("UPDATE run SET samples = -1", "is damaged"),
        ("UPDATE step_details SET picks = x'ff', spans = x'ff'", "damaged"),
    ],
)
def test_what_is_refused_is_named_and_left_alone(feedscope, released, tmp_path, sql, reason):
    change(released, sql)
    before = contents(tmp_path)
    error = feedscope(
        "report", released, "-o", "r.trace.json" if "details" in sql else "r.html", status=2
    ).stderr
    assert str(released) in error and reason in error
    assert contents(tmp_path) == before


def test_random_damage_is_survived(feedscope, released):
    sound, rng, refused = released.read_bytes(), random.Random(0), 0
    used = [place for place, byte in enumerate(sound) if byte]
    for case in range(200 if THOROUGH else 10):
        damaged = bytearray(sound[: rng.randrange(len(sound))] if case % 5 == 0 else sound)
        for place in rng.sample(used, 0 if case % 5 == 0 else 10):
            damaged[place] = rng.randrange(256)
        released.write_bytes(damaged)
        process = feedscope.start("report", released, "-o", "r.html", memory=2**31, cpu_seconds=20)
        error = process.communicate()[1]
        assert process.returncode == 0 or (process.returncode == 2 and str(released) in error), (case, error)
        refused += process.returncode == 2
        assert released.read_bytes() == damaged
    assert refused > 0


def test_a_session_opens_after_a_kill_in_the_middle_of_an_edit(feedscope, released):
    script = """
        import os, sqlite3
        database = sqlite3.connect("run.feedscope")
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE run SET notes = ?", ["lost" * 100000])
        os._exit(0)
    """
    feedscope.python("train.py", script=script)
    assert released.with_name("run.feedscope-journal").exists()
    assert feedscope.json("summary", released)["status"] == "finished"
    assert feedscope.rows("SELECT notes FROM run") == [("",)]


@needs_mounts
@pytest.mark.parametrize(
    ("beside", "is_full"),
    [
        (["", "-wal", "-shm"], False),
        (["", "-wal"], False),
        (["", "-shm"], False),
        ([""], False),
        (["", "-wal"], True),
    ],
)
def test_a_killed_session_opens_where_nothing_can_be_written(feedscope, synthetic, tmp_path, beside, is_full):
    with feedscope.endless_run(synthetic) as process:
        process.kill()
    (medium := tmp_path / "medium 100%?").mkdir()
    program, folder = shlex.quote(str(PROGRAM)), shlex.quote(str(medium))
    closing = f"! cat /dev/zero >{folder}/filler" if is_full else f"mount -o remount,ro {folder}"
    result = feedscope.with_mounts(
        f"""
        mount -t tmpfs -o size=32m tmpfs {folder}
        cp {" ".join(f"s.feedscope{suffix}" for suffix in beside)} {folder}
        {closing}
        {program} snapshot {folder}/s.feedscope -o copy.feedscope >&2
        {program} summary {folder}/s.feedscope --json
        """
    )
    summary, whole = json.loads(result.stdout), feedscope.json("summary", "s.feedscope")
    assert summary["status"] == "interrupted"
    assert summary["epochs"] == (whole["epochs"] if "-wal" in beside else [])
    assert feedscope.json("summary", "copy.feedscope")["epochs"] == summary["epochs"]
