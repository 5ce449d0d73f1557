"""The lines that make a batch slow, and those at which a job hangs or dies."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import textwrap
import time
import zlib

import pytest
import torch
from made_up import Numbers
from torch.utils.data import DataLoader, Dataset

RUN = "run.feedscope"
NOISE = os.urandom(200_000)


class Planted(Dataset):
    """Gives its own clock's time for each of its four lines."""

    def __len__(self):
        return 240

    def __getitem__(self, index):
        marks = [time.perf_counter()]
        time.sleep(0.002)
        marks.append(time.perf_counter())
        [number * number for number in range(60_000)]
        marks.append(time.perf_counter())
        zlib.compress(NOISE)
        marks.append(time.perf_counter())
        _ = (index + 3) ** 20_000
        marks.append(time.perf_counter())
        return torch.tensor(marks, dtype=torch.float64).diff()


def shares_by_line(summary):
    first = Planted.__getitem__.__code__.co_firstlineno + 2
    shares = [0.0] * 4
    for each in summary["hotspots"]:
        if each["file"] == __file__ and each["line"] in range(first, first + 8, 2):
            shares[(each["line"] - first) // 2] += each["share"]
    return shares


@pytest.mark.parametrize("workers", [0, 1])
def test_lines_that_sleep_compute_and_call_c_get_their_shares(package, feedscope, workers):
    times = torch.cat(list(package.watch(DataLoader(Planted(), 8, num_workers=workers), RUN))).sum(0)
    package.finish()
    summary = feedscope.json("summary", RUN)
    print(shares_by_line(summary), (times / times.sum()).tolist())
    # The benchmark holds them to 5 points, on an idle machine.
    assert shares_by_line(summary) == pytest.approx((times / times.sum()).tolist(), abs=0.12)
    asleep = "SELECT line, sum(ms * asleep) / sum(ms) FROM stack_samples JOIN frames ON id = frame GROUP BY 1"
    first = Planted.__getitem__.__code__.co_firstlineno + 2
    by_line = dict(feedscope.rows(asleep))
    assert by_line[first] > 0.3 > by_line[first + 6]


def test_a_functions_slow_line_is_named_in_the_verdict(package, feedscope):
    def get_batch():
        time.sleep(0.02)
        return torch.zeros(4, 2)

    watched = package.watch(get_batch, RUN)
    for _ in range(30):
        watched()
    package.finish()
    line = get_batch.__code__.co_firstlineno + 1
    assert f"test_slow_lines.py:{line} in get_batch" in feedscope.json("summary", RUN)["verdict"]["text"]


SCRIPT = """
    import ctypes, os, sys, time, torch
    how, workers, bad = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    class Files(torch.utils.data.Dataset):
        paths = [f"caf\u00e9/{index}.jpg" for index in range(64)]
        def __len__(self): return 64
        def __getitem__(self, index):
            if index == bad and how in ("sleep", "timeout"):
                time.sleep(600)
            if index == bad and how == "gil":
                ctypes.PyDLL(None).sleep(600)
            if index == bad and how == "kill":
                time.sleep(0.5), os.kill(os.getpid(), 9)
            if index == bad and how == "raise":
                raise OSError("image file is truncated")
            return torch.zeros(3)
    loader = torch.utils.data.DataLoader(Files(), 2, num_workers=workers, timeout=2 * (how == "timeout"))
    for step, batch in enumerate(loader):
        if step == 20 and how == "loop":
            time.sleep(600)
        if step == 20 and how == "script":
            raise ValueError("wrong shape")
"""
LINES = {"sleep": 9, "timeout": 9, "gil": 11, "kill": 13, "raise": 15, "loop": 20, "script": 22}


def place_of(problem):
    frame = problem["stack"][-1]
    return os.path.basename(frame["file"]), frame["line"]


@pytest.mark.parametrize(
    ("how", "workers", "bad"),
    [("sleep", 2, 43), ("gil", 2, 43), ("gil", 0, 43), ("sleep", 2, 1), ("loop", 0, -1)],
)
def test_a_hang_is_told_while_it_lasts_and_after_a_kill(feedscope, how, workers, bad):
    (feedscope.folder / "train.py").write_text(textwrap.dedent(SCRIPT))
    command = [sys.executable, "-m", "feedscope", "-o", RUN, "train.py", how, str(workers), str(bad)]
    script = subprocess.Popen(
        command,
        cwd=feedscope.folder,
        env=feedscope.environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        told = next(line for line in script.stderr if line.startswith("feedscope:"))
        while not (
            (feedscope.folder / RUN).exists() and (live := feedscope.json("summary", RUN)["problems"])
        ):
            time.sleep(0.1)
    finally:
        os.killpg(script.pid, signal.SIGKILL)
        script.communicate()
    assert f"train.py:{LINES[how]}" in told
    for problem in (live[0], feedscope.json("summary", RUN)["problems"][0]):
        assert (problem["kind"], place_of(problem)) == ("stall", ("train.py", LINES[how]))
        if how == "loop":
            assert problem["step"] == 20 and "has not asked" in problem["text"] and "samples" not in problem
        else:
            assert problem["origins"] == [f"caf\u00e9/{bad}.jpg"]
            # A worker that holds the GIL cannot send the batch before either.
            assert bad // 2 - problem["step"] in ((0, 2) if how == "gil" else (0,))
            assert problem.get("worker") == (bad // 2 % 2 if workers else None)
            assert f"{bad}.jpg" in told


@pytest.mark.parametrize(
    ("how", "workers", "kind"),
    [
        ("kill", 2, "worker_died"),
        ("timeout", 2, "stall"),
        ("raise", 2, "exception"),
        ("raise", 0, "exception"),
    ],
)
def test_a_death_a_timeout_and_an_exception_name_worker_file_and_line(feedscope, how, workers, kind):
    result = feedscope.python(
        "-m", "feedscope", "-o", RUN, "train.py", how, workers, 43, script=SCRIPT, status=1
    )
    [problem] = feedscope.json("summary", RUN)["problems"]
    assert (problem["kind"], problem["level"], problem["origins"]) == (kind, "fault", ["caf\u00e9/43.jpg"])
    assert (problem.get("worker"), place_of(problem)) == (1 if workers else None, ("train.py", LINES[how]))
    assert "43.jpg" in result.stderr


def test_the_scripts_own_exception_blames_no_sample(feedscope):
    feedscope.python("-m", "feedscope", "-o", RUN, "train.py", "script", 0, -1, script=SCRIPT, status=1)
    [problem] = feedscope.json("summary", RUN)["problems"]
    assert (problem["kind"], place_of(problem), "samples" in problem) == (
        "exception",
        ("train.py", LINES["script"]),
        False,
    )


def test_errors_that_the_script_catches_each_name_their_own_sample(package, feedscope):
    class Broken(Dataset):
        def __len__(self):
            return 16

        def __getitem__(self, index):
            return torch.tensor([1 // (index not in (0, 5))])

    batches = iter(package.watch(DataLoader(Broken(), 2, num_workers=2), RUN))
    for _ in range(8):
        with contextlib.suppress(ZeroDivisionError):
            next(batches)
    package.finish()
    summary = feedscope.json("summary", RUN)
    assert [each["samples"] for each in summary["problems"] if each["kind"] == "exception"] == [[0], [5]]
    assert summary["dataloader"]["has_indices"]


@pytest.mark.parametrize(("odd", "named"), [([6], [6]), ([5, 6], [4, 5, 6, 7])])
def test_an_error_in_collating_names_the_odd_shape_or_all_candidates(package, feedscope, odd, named):
    rows = [torch.zeros(3 + (index in odd)) for index in range(8)]
    with pytest.raises(RuntimeError, match="equal size"):
        list(package.watch(DataLoader(rows, 4), RUN))
    package.finish()
    [problem] = feedscope.json("summary", RUN)["problems"]
    assert (problem["samples"], "cannot be told" in problem["text"]) == (named, len(named) > 1)


def test_a_stall_in_a_later_batch_is_not_blamed_on_the_batch_that_it_held_up(package, feedscope):
    class Holding(Numbers):
        def __getitem__(self, index):
            ctypes.PyDLL(None).usleep(2_000_000 * (index == 42))
            return super().__getitem__(index)

    for _ in package.watch(DataLoader(Holding(), 2, num_workers=2), RUN):
        time.sleep(0.02)
    package.finish()
    summary = feedscope.json("summary", RUN)
    assert ([each["origins"] for each in summary["problems"]], summary["verdict"]["cause"]) == (
        [["files/42.bin"]],
        "read",
    )


def test_a_suspended_job_has_no_stall(feedscope):
    script = """
        import os, subprocess, torch
        class Files(torch.utils.data.Dataset):
            def __len__(self): return 64
            def __getitem__(self, index):
                if index == 41:
                    subprocess.run(f"kill -STOP {os.getpid()}; sleep 6; kill -CONT {os.getpid()}", shell=True)
                return torch.zeros(3)
        list(torch.utils.data.DataLoader(Files(), 2))
    """
    result = feedscope.python("-m", "feedscope", "-o", RUN, "train.py", script=script)
    assert feedscope.json("summary", RUN)["problems"] == [] and "has waited" not in result.stderr
    assert feedscope.rows("SELECT step FROM steps WHERE paused") == [(20,)]


def test_stop_iteration_in_getitem_is_the_loss_of_an_epoch(package, feedscope):
    class Globbing(Numbers):
        def __getitem__(self, index):
            return next(iter([torch.zeros(2)] * (index != 41)))

    assert len(list(package.watch(DataLoader(Globbing(), 2), RUN))) == 20
    package.finish()
    problem = feedscope.json("summary", RUN)["problems"][0]
    assert (problem["kind"], problem["origins"]) == ("exception", ["files/41.bin"])


def test_a_dataset_that_maps_its_index_is_not_given_another_samples_file(package, feedscope):
    class Reordered(Numbers):
        order = range(63, -1, -1)

        def __getitem__(self, index):
            place = self.order[index]
            return torch.tensor([1 / (self.paths[place] != "files/3.bin")])

    with pytest.raises(ZeroDivisionError):
        list(package.watch(DataLoader(Reordered(), 2), RUN))
    package.finish()
    assert feedscope.json("summary", RUN)["problems"][0]["origins"] == ["dataset[60]"]


class Helped(Numbers):
    order = range(63, -1, -1)

    def place_of(self, index):
        return self.order[index]

    def read(self, place):
        return self.decode(self.paths[place])

    def read_mapped(self, index):
        return self.decode(self.paths[self.order[index]])

    def decode(self, path):
        return torch.tensor([1 / (path != "files/3.bin")])


class MapsInAHelper(Helped):
    def __getitem__(self, index):
        return self.decode(self.paths[self.place_of(index)])


class ReadsInAHelper(Helped):
    def __getitem__(self, index):
        return self.read(self.order[index])


class DoesBothInAHelper(Helped):
    def __getitem__(self, index):
        return self.read_mapped(index)


class MapsNothing(Helped):
    def __getitem__(self, index):
        return self.read(index)


@pytest.mark.parametrize("kind", [MapsInAHelper, ReadsInAHelper, DoesBothInAHelper, MapsNothing])
def test_an_index_may_be_mapped_in_a_helper_method(package, feedscope, kind):
    with pytest.raises(ZeroDivisionError):
        list(package.watch(DataLoader(kind(), 2), RUN))
    package.finish()
    origin = "files/3.bin" if kind is MapsNothing else "dataset[60]"
    assert feedscope.json("summary", RUN)["problems"][0]["origins"] == [origin]
