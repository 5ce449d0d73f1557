import contextlib
import re
import shutil
import sqlite3

import pytest
from program import PROGRAM, ROOT
from ssh_server import SSHD, ssh_server

pytestmark = pytest.mark.skipif(not SSHD.exists(), reason="openssh-server is not installed")


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with ssh_server(folder) as command:
        yield folder, command


@pytest.fixture
def server(running_server, feedscope):
    folder, command = running_server
    feedscope.environment |= {"FEEDSCOPE_SSH": command, "FEEDSCOPE_REMOTE": str(PROGRAM)}
    return folder


def everything_in(session):
    with contextlib.closing(sqlite3.connect(f"file:{session}?mode=ro", uri=True)) as database:
        schema = sorted(database.execute("SELECT type, name, sql FROM sqlite_master"), key=str)
        rows = {
            name: database.execute(f"SELECT rowid, * FROM {name} ORDER BY rowid").fetchall()
            for kind, name, _ in schema
            if kind == "table"
        }
        return database.execute("PRAGMA user_version").fetchall(), schema, rows


def copies(feedscope):
    return sorted((feedscope.folder / "data/feedscope/sessions").glob("gpubox-*"))


def change(session, *statements):
    with contextlib.closing(sqlite3.connect(session)) as database, database:
        for statement in statements:
            database.execute(statement)


@pytest.mark.parametrize("file_system", ["local", "network"])
def test_the_copy_equals_the_original_and_only_changes_cross_again(feedscope, server, synthetic, file_system):
    feedscope("run", synthetic, "-o", "s.feedscope", workload__kind="none", run__epochs=400)
    original = feedscope.folder / "s.feedscope"
    feedscope.environment["FEEDSCOPE_FILE_SYSTEM"] = file_system

    def fetch():
        before = (server / "crossed").stat().st_size
        summary = feedscope.json("summary", f"ssh://gpubox{original}")
        [copy] = copies(feedscope)
        assert everything_in(copy) == everything_in(original)
        assert summary == feedscope.json("summary", original) | {"session": str(copy)}
        assert copy.stat().st_mode & 0o077 == 0
        return (server / "crossed").stat().st_size - before

    whole = fetch()
    change(
        original,
        "UPDATE steps SET loss = 7 WHERE step = 1500",
        "DELETE FROM step_details WHERE step = 20",
        "UPDATE run SET name = 'renamed there'",
    )
    assert fetch() < whole / 10


def test_a_session_of_the_first_format_is_copied_as_it_is(feedscope, server):
    original = shutil.copy(ROOT / "tests/fixtures/v1/script.feedscope", feedscope.folder)
    feedscope("audit", f"ssh://gpubox{original}", status=feedscope.start("audit", original).wait())
    assert [everything_in(copy) for copy in copies(feedscope)] == [everything_in(original)]


def test_every_command_that_reads_a_session_takes_the_name(feedscope, server, synthetic):
    feedscope("run", synthetic, "-o", "s.feedscope", workload__kind="fixed", run__epochs=3)
    name = f"ssh://gpubox{feedscope.folder}/s.feedscope"
    feedscope("report", name, "-o", "there.csv")
    feedscope("report", "s.feedscope", "-o", "here.csv")
    assert (feedscope.folder / "there.csv").read_text() == (feedscope.folder / "here.csv").read_text()
    assert feedscope.json("compare", "s.feedscope", name)["changed_settings"] == []
    assert feedscope.json("what-if", name, loader__workers=1) == feedscope.json(
        "what-if", "s.feedscope", loader__workers=1
    )
    feedscope("snapshot", name, "-o", "kept.feedscope")
    assert feedscope.rows("SELECT count(*) FROM steps", "kept.feedscope") == [(24,)]
    assert "can only be read" in feedscope("snapshot", "s.feedscope", "-o", name, status=2).stderr


def test_a_copy_tells_a_run_that_goes_on_from_one_that_died(feedscope, server, synthetic):
    name = f"ssh://gpubox{feedscope.folder}/s.feedscope"
    with feedscope.endless_run(synthetic):
        assert [feedscope.json("summary", name)[key] for key in ("status", "message")] == ["running", None]
        left = feedscope.json("summary", *copies(feedscope))
        assert (left["status"], left["message"]) == ("running", "still going when it was last heard from")
    assert feedscope.json("summary", name)["status"] == "interrupted"
    assert feedscope.json("summary", *copies(feedscope))["status"] == "interrupted"


def test_a_later_run_of_the_same_name_leaves_the_earlier_copy_and_its_notes(feedscope, server, synthetic):
    name = f"ssh://gpubox{feedscope.folder}/s.feedscope"
    feedscope("run", synthetic, "-o", "s.feedscope", workload__kind="none", run__epochs=1)
    feedscope("summary", name)
    [first] = copies(feedscope)
    change(first, "UPDATE run SET name = 'baseline', notes = 'before the fix'")
    feedscope("summary", name)
    feedscope("run", synthetic, "-o", "s.feedscope", "--force", workload__kind="none", run__epochs=2)
    assert len(feedscope.json("summary", name)["epochs"]) == 2
    assert feedscope.rows("SELECT name, notes, epochs FROM run", first) == [("baseline", "before the fix", 1)]


def test_a_folder_stands_for_its_latest_job_with_all_ranks(feedscope, server, synthetic):
    folder = server / "data/feedscope/sessions"
    feedscope("run", synthetic, "-o", folder / "older.feedscope", workload__kind="none")
    for rank in (0, 1):
        feedscope(
            "run",
            synthetic,
            "-o",
            folder / f"job.rank{rank}.feedscope",
            workload__kind="none",
            loader__rank=rank,
            loader__world_size=2,
        )

    def audit(name):
        return re.sub(r"\S*job\.rank", "rank", feedscope("audit", name).stdout)

    for name in ("ssh://gpubox", "ssh://gpubox/~/data/feedscope/sessions/job.feedscope"):
        assert audit(name) == audit(folder / "job.feedscope")
        assert [copy.name.partition("-job")[2] for copy in copies(feedscope)] == [
            ".rank0.feedscope",
            ".rank1.feedscope",
        ]


def test_a_path_is_only_a_path(feedscope, server, synthetic):
    folder = feedscope.folder / "-o $(touch made) `touch made`; 'a\" %h\n*"
    feedscope("run", synthetic, "-o", folder / "-s.feedscope", workload__kind="none")
    assert feedscope.json("summary", f"ssh://gpubox{folder}/-s.feedscope")["status"] == "finished"
    (folder / "feedscope").symlink_to(PROGRAM)
    (feedscope.folder / "my $HOME's bin").symlink_to(folder)
    feedscope.environment["FEEDSCOPE_REMOTE"] = str(feedscope.folder / "my $HOME's bin/feedscope")
    feedscope("summary", f"ssh://gpubox{folder}")


@pytest.mark.parametrize(
    "host", ["-oProxyCommand=true", "-l@gpubox", "a b", "a;b", "$(id)@gpubox", "", "gpubox:x", "gpubox:0"]
)
def test_a_host_that_is_no_name_never_reaches_ssh(feedscope, host):
    feedscope.environment["FEEDSCOPE_SSH"] = "touch started; false"
    assert "expected [USER@]HOST[:PORT]" in feedscope("summary", f"ssh://{host}/s.feedscope", status=2).stderr
    assert not (feedscope.folder / "started").exists()


def test_ssh_gets_the_user_and_port_but_no_path(feedscope):
    feedscope.environment["FEEDSCOPE_SSH"] = "printf '%s\\n' >words"
    feedscope("summary", "ssh://me@[::1]:2222/runs/s.feedscope", status=2)
    words = (feedscope.folder / "words").read_text().splitlines()
    assert words[-5:-1] == ["-p", "2222", "--", "me@::1"] and "runs" not in words[-1]


def test_each_failure_names_its_cause(feedscope, server, synthetic):
    def failure(name):
        return feedscope("summary", name, status=2).stderr

    assert "gpubox: cannot open the session /no/such.feedscope" in failure("ssh://gpubox/no/such.feedscope")
    assert "is not a Feedscope session" in failure(f"ssh://gpubox{synthetic}")
    assert "Permission denied" in failure("ssh://stranger/s.feedscope")
    feedscope.environment["FEEDSCOPE_REMOTE"] = "/no/feedscope"
    assert "FEEDSCOPE_REMOTE" in failure("ssh://gpubox/s.feedscope")
    assert copies(feedscope) == []
