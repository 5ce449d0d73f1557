"""A script's sessions when runs collide, and its loader when a read hangs or the process forks."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest
from made_up import Numbers
from torch.utils.data import DataLoader

# Each argument is a job: its samples, its world size, and the ranks that take part.
JOBS = """
import multiprocessing, os, sys, time, torch, feedscope

def run(samples, world_size, rank, together):
    port = samples if "together" in sys.argv else 0
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(world_size), MASTER_PORT=str(port))
    data = torch.utils.data.TensorDataset(torch.rand(samples))
    name = None if "unnamed" in sys.argv else "run.feedscope"
    loaders = [feedscope.watch(torch.utils.data.DataLoader(data, shuffle=on), name) for on in (True, False)]
    together.wait()
    for loader in loaders:
        list(loader)
    together.wait()

jobs = [eval(word) for word in sys.argv[1:] if "," in word]
for group in [jobs] if "together" in sys.argv else [[job] for job in jobs]:
    members = [(samples, size, rank) for samples, size, *ranks in group for rank in ranks]
    together = multiprocessing.Barrier(len(members))
    processes = [multiprocessing.Process(target=run, args=(*each, together)) for each in members]
    [each.start() for each in processes]
    [each.join() for each in processes]
    time.sleep(0.05)
"""


def samples_by_name(feedscope, folder):
    return {
        file.name.removesuffix(".feedscope"): feedscope.rows("SELECT count(*) FROM steps", file)[0][0]
        for file in folder.rglob("*.feedscope")
    }


@pytest.mark.parametrize("name", ["named", "unnamed"])
def test_runs_that_start_together_each_keep_their_sessions(feedscope, tmp_path, name):
    feedscope.python("train.py", "together", name, "4,1,0", "5,1,0", "6,1,0", script=JOBS)
    assert sorted(samples_by_name(feedscope, tmp_path).values()) == [4, 4, 5, 5, 6, 6]


def test_jobs_that_start_together_are_not_mixed(feedscope):
    feedscope.python("train.py", "together", "4,2,0,1", "5,2,0,1", script=JOBS)
    jobs = [feedscope.json("summary", name)["ranks"] for name in ("run.feedscope", "run.2.feedscope")]
    assert sorted([rank["steps"] for rank in job] for job in jobs) == [[4, 4], [5, 5]]


def test_an_earlier_job_moves_aside_whole(feedscope, tmp_path):
    feedscope.python("train.py", "4,1,0", "5,2,0,1", "6,2,1", script=JOBS)
    assert samples_by_name(feedscope, tmp_path) == {
        f"{stem}{loader}{rank}": samples
        for stem, ranks, samples in (
            ("run.old1", [""], 4),
            ("run.old2", [".rank0", ".rank1"], 5),
            ("run", [".rank1"], 6),
        )
        for loader in ("", ".validation")
        for rank in ranks
    }
    (tmp_path / "run.old2.rank0.feedscope").rename(tmp_path / "run.rank0.feedscope")
    summary = feedscope.json("summary", "run.feedscope")
    assert (summary["samples"], summary["rank"], summary["ranks"]) == (6, 1, [])


def test_a_file_that_is_no_session_keeps_its_name(package, tmp_path):
    (tmp_path / "run.feedscope").write_text("mine")
    list(package.watch(DataLoader(Numbers(4)), "run.feedscope"))
    assert package.finish() == [tmp_path / "run.2.feedscope"]
    assert (tmp_path / "run.feedscope").read_text() == "mine"


@pytest.mark.parametrize("file_system", ["local", "network"])
def test_evidence_is_on_disk_before_its_warning(feedscope, file_system):
    script = """
    import os, signal, warnings, torch, feedscope

    warnings.showwarning = lambda *_: os.kill(os.getpid(), signal.SIGTERM)
    rows = torch.rand(40, 4)
    rows[21] = float("nan")
    for batch in feedscope.watch(torch.utils.data.DataLoader(rows, 4), "run.feedscope"):
        feedscope.log(loss=batch.mean())
    """
    feedscope.environment["FEEDSCOPE_FILE_SYSTEM"] = file_system
    feedscope.python("train.py", script=script, status=-signal.SIGTERM)
    assert feedscope.json("summary", "run.feedscope")["violations"][0]["sample"] == 21
    assert feedscope.dump("run.feedscope")["keys"][:, 0].tolist() == [20, 21, 22, 23]


@pytest.mark.parametrize("busy_with", ["waiting", "its step"])
def test_a_hung_read_is_named_and_one_ctrl_c_ends_the_script(feedscope, tmp_path, busy_with):
    script = """
    import sys, time, feedscope

    class Hangs:
        def __len__(self):
            return 40
        def __getitem__(self, index):
            if index == 20 and sys.argv[1] == "its step":
                print("reading dataset[20]", file=sys.stderr, flush=True)
            return open("pipe").read() if index == 20 else index

    threads = {"workers": 1} if sys.argv[1] == "its step" else {}
    loader = feedscope.Loader(Hangs(), "run.feedscope", batch_size=8, shuffle=False, **threads)
    for batch in loader:
        time.sleep(600 * (sys.argv[1] == "its step"))
    """
    os.mkfifo(tmp_path / "pipe")
    command = [sys.executable, "-c", textwrap.dedent(script), busy_with]
    with subprocess.Popen(
        command, cwd=tmp_path, env=feedscope.environment, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert any("reading dataset[20]" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    summary = feedscope.json("summary", "run.feedscope")
    assert summary["status"] == "stopped"
    assert busy_with == "its step" or "has taken 5 seconds" in summary["warnings"][0]


@pytest.mark.parametrize("session", [False, "run.feedscope"])
def test_a_forked_worker_can_collect_a_loader(feedscope, session):
    script = f"""
    import gc, torch, feedscope

    data = torch.utils.data.TensorDataset(torch.rand(64, 4))

    def fail():
        noisy = lambda fields, keys: {{"data": torch.rand(8, 4)}}
        cycle = [feedscope.Loader(data, {session!r}, batch_size=8, transform=each) for each in (None, noisy)]
        cycle += [cycle, iter(cycle[0])]
        cycle.append(next(cycle[-1]))
        try:
            list(cycle[1])
        except feedscope.GuardError as error:
            cycle.append(error)
        cycle[1].close()

    gc.disable()
    fail()
    settings = dict(num_workers=1, timeout=60, worker_init_fn=lambda _: gc.collect())
    assert len(list(torch.utils.data.DataLoader(data, 8, **settings))) == 8
    """
    feedscope.python("train.py", script=script)
