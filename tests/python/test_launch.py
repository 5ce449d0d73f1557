"""The options of python -m feedscope, and the processes that a script starts."""

import pytest

RUN = "run.feedscope"
WATCH = ("-m", "feedscope", "-o", RUN)
TRAINS = """
    import torch
    from torch.utils.data import DataLoader

    model = torch.nn.Linear(2, 1)
    statistics = DataLoader(torch.rand(6, 2), 3)
    training, validation = DataLoader(torch.rand(40, 2), 2, shuffle=True), DataLoader(torch.rand(8, 2), 2)
    print(len(training), sum(map(len, statistics)))
    for epoch in range(1000 if "forever" in __import__("sys").argv else 2):
        for rows in training:
            model(rows).sum().backward()
        with torch.no_grad():
            [model(rows) for rows in validation]
"""


def test_the_loader_that_trains_gets_the_name(feedscope):
    feedscope.python(*WATCH, "train.py", script=TRAINS)
    assert feedscope.rows("SELECT name, role, samples FROM run") == [("run", "training", 40)]
    assert feedscope.rows("SELECT role, samples FROM run", "run.validation.feedscope") == [("validation", 8)]


def test_set_changes_the_training_loader_and_steps_ends_the_script(feedscope):
    options = (
        "--set",
        "num_workers=2",
        "--set",
        "batch_size=4",
        "--set",
        "persistent_workers=true",
        "--steps",
        "25",
    )
    assert feedscope.python(*WATCH, *options, "train.py", "forever", script=TRAINS).stdout == "10 6\n"
    summary = feedscope.json("summary", RUN)
    assert (summary["status"], [epoch["steps"] for epoch in summary["epochs"]]) == ("finished", [10, 10, 5])
    assert [summary["dataloader"][name] for name in ("num_workers", "batch_size", "persistent_workers")] == [
        2,
        4,
        True,
    ]
    assert feedscope.rows("SELECT num_workers, batch_size FROM run", "run.validation.feedscope") == [(0, 2)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--set", "workers=2"), "expected one of num_workers"),
        (("--function", "get"), "defines no function get"),
    ],
)
def test_a_wrong_option_is_refused_before_the_script_runs(feedscope, words, message):
    result = feedscope.python(
        *WATCH, *words, "train.py", script="print('ran')", status=1 + ("--set" in words)
    )
    assert message in result.stderr and result.stdout == ""


def test_a_function_of_another_module_is_watched(feedscope):
    (feedscope.folder / "batches.py").write_text("import torch\ndef get(rows): return torch.ones(rows, 3)")
    script = "from batches import get\nwhile True: get(7)"
    feedscope.python(*WATCH, "--function", "batches:get", "--steps", "5", "train.py", script=script)
    assert feedscope.rows("SELECT steps, source_picks FROM epochs") == [(5, 35)]


def test_a_child_process_is_followed_and_keeps_its_own_sitecustomize(feedscope):
    (feedscope.folder / "site").mkdir()
    (feedscope.folder / "site/sitecustomize.py").write_text("import sys; sys.customised = True")
    feedscope.environment["PYTHONPATH"] += f":{feedscope.folder}/site"
    script = """
        import subprocess, sys
        start = "import sys; assert sys.customised; "
        run = lambda code: subprocess.run([sys.executable, "-c", start + code], check=True)
        run("assert 'torch' not in sys.modules")
        run("import torch; list(torch.utils.data.DataLoader(range(12), 4))")
    """
    assert "nothing was recorded" not in feedscope.python(*WATCH, "train.py", script=script).stderr
    assert feedscope.rows("SELECT steps FROM epochs") == [(3,)]


def test_an_exception_fails_the_session_of_a_loader_without_a_name(feedscope):
    script = """
        import torch, feedscope
        data = torch.utils.data.TensorDataset(torch.rand(8, 2))
        for batch in feedscope.Loader(data, "whole.feedscope", batch_size=2):
            pass
        for batch in feedscope.Loader(data, "run.feedscope", batch_size=2):
            raise ValueError("mine")
    """
    feedscope.python("train.py", script=script, status=1)
    assert feedscope.rows("SELECT status FROM state", "whole.feedscope") == [("finished",)]
    [problem] = feedscope.json("summary", RUN)["problems"]
    assert problem["kind"] == "exception" and "ValueError: mine" in problem["text"]
