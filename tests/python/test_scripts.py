"""Whole scripts in processes of their own: python -m feedscope, the end of a script, and torchrun."""

import os
import signal
import subprocess
import sys

import pytest

RUN = "run.feedscope"
WATCH = ("-m", "feedscope", "-o", RUN, "train.py")
TORCHRUN = (
    "-m",
    "torch.distributed.run",
    "--nproc-per-node=2",
    "--rdzv-backend=c10d",
    "--rdzv-endpoint=127.0.0.1:0",
    "--local-addr=127.0.0.1",
)

UNCHANGED = """
    import sys, torch
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    def validate(data):
        with torch.no_grad():
            return sum(images.sum().item() for images, _ in DataLoader(data, batch_size=12))

    if __name__ == "__main__":
        torch.manual_seed(0)
        steps = [transforms.RandomResizedCrop(200), transforms.ToTensor(), transforms.GaussianBlur(31)]
        data = datasets.ImageFolder(sys.argv[1], transforms.Compose(steps))
        shrink = transforms.Compose([transforms.Resize((8, 8)), transforms.ToTensor()])
        plain = datasets.ImageFolder(sys.argv[1], shrink)
        print(sys.argv, validate(plain))
        for epoch in range(2):
            for images, labels in DataLoader(data, batch_size=2, shuffle=True, num_workers=1):
                print(labels, images.sum())
            print(validate(plain))
"""


def test_an_unchanged_script_is_watched_and_prints_the_same(feedscope, photos):
    plain = feedscope.python("train.py", photos, "-o", "own", script=UNCHANGED)
    watched = feedscope.python(*WATCH, photos, "-o", "own")

    assert watched.stdout == plain.stdout
    assert RUN in watched.stderr
    summary = feedscope.json("summary", RUN)
    assert (summary["status"], [epoch["steps"] for epoch in summary["epochs"]]) == ("finished", [12, 12])
    assert summary["verdict"]["cause"] == "transform"
    assert "GaussianBlur" in summary["verdict"]["text"] + summary["verdict"]["detail"]
    assert feedscope.rows("SELECT step FROM pauses WHERE kind = 'validation'") == [(11,), (23,)]
    assert len(feedscope.json("summary", "run.validation.feedscope")["epochs"]) == 3
    feedscope("report", RUN, "-o", "run.html")
    assert "GaussianBlur" in (feedscope.folder / "run.html").read_text()


def test_spawned_workers_and_a_failing_script(feedscope):
    script = """
        import torch

        class Squares:
            def __len__(self): return 8
            def __getitem__(self, index): return index ** 2

        if __name__ == "__main__":
            loader = torch.utils.data.DataLoader(Squares(), 4, num_workers=1, multiprocessing_context="spawn")
            with torch.no_grad():
                for batch in loader:
                    print(batch.tolist())
            raise ValueError("the script's own")
    """
    result = feedscope.python(*WATCH, script=script, status=1)
    assert result.stdout == "[0, 1, 4, 9]\n[16, 25, 36, 49]\n"
    assert "ValueError: the script's own" in result.stderr
    assert feedscope.rows("SELECT status, message FROM state") == [
        ("failed", "the script ended with ValueError: the script's own")
    ]
    assert feedscope.rows("SELECT start_method, (SELECT count(*) FROM steps) FROM run") == [("spawn", 2)]


def test_a_script_without_a_loader_runs_as_usual_and_is_told_so(feedscope):
    script = """
        import os, pickle, torch, feedscope
        assert os.path.isabs(__file__)
        pickle.dumps(torch.save)
    """
    assert "nothing was recorded" in feedscope.python(*WATCH, script=script).stderr


def test_ctrl_c_reaches_a_script_that_waits_for_a_loader(feedscope):
    (feedscope.folder / "train.py").write_text(
        "import feedscope, time\n"
        "class Slow:\n"
        "    def __len__(self): return 100000\n"
        "    def __getitem__(self, index): return time.sleep(0.05 * (index > 1000)) or index\n"
        "loader = feedscope.Loader(Slow(), 'run.feedscope', batch_size=1000, shuffle=False)\n"
        "for batch in loader:\n"
        "    print('got one', flush=True)\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "train.py"], cwd=feedscope.folder, env=feedscope.environment, **pipes
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=100)
    assert (out, process.returncode) == ("", -signal.SIGINT), err
    assert feedscope.json("summary", RUN)["status"] == "stopped"


def test_full_shared_memory_is_named_with_its_size(feedscope):
    small = (
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4M small /dev/shm && exec "$@"',
        "sh",
    )
    if subprocess.run([*small, "true"], capture_output=True).returncode != 0:
        pytest.skip("this user cannot mount a small /dev/shm of their own")
    script = """
        import torch

        class Large:
            def __len__(self): return 64
            def __getitem__(self, index): return torch.ones(2**17)

        kept = list(torch.utils.data.DataLoader(Large(), 3, num_workers=1))
    """
    result = feedscope.python(*WATCH, script=script, before=small, status=1)
    [(status, message)] = feedscope.rows("SELECT status, message FROM state")
    assert status == "failed"
    for text in (result.stderr, message):
        assert "ran out of shared memory" in text and "MiB used of 4.0 MiB" in text


DISTRIBUTED = """
    import time, torch, feedscope
    from torch import distributed
    from torch.utils.data import DataLoader, DistributedSampler

    distributed.init_process_group("gloo")
    is_slow = distributed.get_rank() == 1

    class Points:
        def __init__(self, sleep=0): self.sleep = sleep
        def __len__(self): return 95
        def __getitem__(self, index):
            if self.sleep: time.sleep(self.sleep)
            point = torch.tensor([index % 10, index // 10]) / 10
            return point, point.sum()

    def train(loader, set_epoch=lambda epoch: None, step_seconds=0):
        torch.manual_seed(0)
        model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.3)
        for epoch in range(3):
            set_epoch(epoch)
            for points, sums in loader:
                loss = (model(points)[:, 0] - sums).square().mean()
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                time.sleep(step_seconds)
                feedscope.log(loss=loss)
        feedscope.finish()

    def watched(name, data):
        sampler = DistributedSampler(data)
        return feedscope.watch(DataLoader(data, 4, sampler=sampler), name + ".feedscope"), sampler.set_epoch

    train(*watched("even", Points()), step_seconds=0.03)
    train(*watched("reads", Points(0.01 * is_slow)))
    train(*watched("steps", Points()), step_seconds=0.04 * is_slow)
    train(watched("stale", Points())[0])
    train(feedscope.Loader(Points(), "own.feedscope", batch_size=4))
    distributed.destroy_process_group()
"""


def check_job(feedscope):
    def summary(name):
        return feedscope.json("summary", f"{name}.feedscope")

    for name in ("even", "own"):
        assert sorted(file.name for file in feedscope.folder.glob(f"{name}.*")) == [
            f"{name}.rank{rank}.feedscope" for rank in (0, 1)
        ]
        audit = feedscope.json("audit", f"{name}.feedscope")
        assert audit["result"] == "clean"
        assert [(epoch["missing"], epoch["repeated"]) for epoch in audit["epochs"]] == [(0, 0)] * 3
        first, _, last = summary(name)["epochs"]
        assert last["loss"] < first["loss"] / 4
    assert summary("even")["slowest_rank"] is None
    assert (summary("reads")["slowest_rank"], summary("reads")["verdict"]["cause"]) == (1, "read")
    assert "rank 1, because its own step is slower" in feedscope("summary", "steps.feedscope").stdout
    assert (
        "set_epoch" in feedscope("audit", "stale.rank0.feedscope", "stale.rank1.feedscope", status=1).stdout
    )
    feedscope("report", "reads.feedscope", "-o", "job.html")
    assert "rank 1" in (feedscope.folder / "job.html").read_text().lower()


def test_a_torchrun_job_trains_and_its_faults_are_named(feedscope):
    feedscope.environment["GLOO_SOCKET_IFNAME"] = "lo"
    feedscope.python(*TORCHRUN, "train.py", script=DISTRIBUTED)
    check_job(feedscope)


@pytest.mark.skipif(
    "FEEDSCOPE_TEST_NAMESPACES" not in os.environ, reason="as root, set FEEDSCOPE_TEST_NAMESPACES=1"
)
def test_the_same_job_across_two_network_namespaces(feedscope):
    def ip(*words):
        subprocess.run(["ip", *words], check=True)

    feedscope.python("-c", "", script=DISTRIBUTED)
    hosts = [f"feedscope-{os.getpid()}-{node}" for node in (0, 1)]
    nodes = []
    try:
        for host in hosts:
            ip("netns", "add", host)
        ip("link", "add", "wire", "netns", hosts[0], "type", "veth", "peer", "wire", "netns", hosts[1])
        for node, host in enumerate(hosts):
            ip("-n", host, "address", "add", f"192.0.2.{node + 1}/24", "dev", "wire")
            for link in ("lo", "wire"):
                ip("-n", host, "link", "set", link, "up")
            command = [
                "ip",
                "netns",
                "exec",
                host,
                sys.executable,
                "-m",
                "torch.distributed.run",
                "--nnodes=2",
            ]
            command += [f"--node-rank={node}", "--master-addr=192.0.2.1", "train.py"]
            nodes.append(
                subprocess.Popen(
                    command, cwd=feedscope.folder, env=feedscope.environment | {"GLOO_SOCKET_IFNAME": "wire"}
                )
            )
        assert [node.wait(300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
        for host in hosts:
            subprocess.run(["ip", "netns", "delete", host])
    check_job(feedscope)


def test_the_example_is_watched(feedscope, examples):
    feedscope.python("-m", "feedscope", "-o", RUN, examples / "train.py")
    assert feedscope.json("audit", RUN)["result"] == "clean"
    assert [epoch["picks"] for epoch in feedscope.json("summary", RUN)["epochs"]] == [1024] * 3
