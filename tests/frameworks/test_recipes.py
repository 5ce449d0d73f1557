"""Unedited scripts on the real frameworks. FEEDSCOPE_THOROUGH=1 runs all of them, and slowly enough to
time."""

import json
import math
from pathlib import Path

import pytest
from conftest import THOROUGH
from recipes import BAD, BATCH, EPOCHS, SAMPLES

RECIPES = Path(__file__).with_name("recipes.py")
RUN = "run.feedscope"
QUICK = [
    "accelerated",
    "trainer",
    "lightning",
    "timm_loader",
    "stateful",
    "shards",
    "streaming",
    "function",
    "spawned",
]
OTHERS = ["plain", "lightning_stream", "lightning_ranks", "albumented", "own_prefetcher"]
# In these a label spoils the loss, so any sample of its batch may be the cause.
BY_LABEL = ("timm_loader", "own_prefetcher")

pytestmark = pytest.mark.parametrize("recipe", QUICK + OTHERS * THOROUGH)


def run(feedscope, recipe, *words, is_watched=True, slowness=0):
    """Returns what each rank saw."""
    feedscope.environment |= {
        "RECIPE_SLOWNESS": str(slowness),
        "GLOO_SOCKET_IFNAME": "lo",
        "NO_ALBUMENTATIONS_UPDATE": "1",
    }
    watching = ["-m", "feedscope", "-o", RUN, *["--function", "get_batch"] * (recipe == "function")]
    result = feedscope.python(*watching * is_watched, RECIPES, recipe, *words)
    assert "training goes on" not in result.stderr and "nothing was recorded" not in result.stderr
    return [json.loads(file.read_text()) for file in sorted(feedscope.folder.glob("truth.*.json"))]


def waiting_share(truth, first_step):
    """From the end of the step before that one, without validation."""
    start, end = truth["steps"][first_step - 1][1], truth["steps"][-1][1]
    busy = sum(ended - began for began, ended in truth["steps"][first_step:])
    paused = sum(ended - began for began, ended in truth["validation"] if start < began < end)
    return 1 - busy / (end - start - paused)


def test_a_healthy_run_is_unchanged_counted_exactly_and_has_no_problem(feedscope, recipe):
    unwatched = run(feedscope, recipe, is_watched=False)
    ranks = run(feedscope, recipe, slowness=int(THOROUGH))
    assert [rank["losses"] for rank in ranks] == [rank["losses"] for rank in unwatched]

    summary = feedscope.json("summary", RUN)
    assert summary["problems"] == []
    assert not any("NaN" in sentence for sentence in summary["unchecked"])
    assert len(summary["ranks"]) == (len(ranks) if len(ranks) > 1 else 0)
    epochs = 1 if recipe == "function" else EPOCHS
    samples = SAMPLES * EPOCHS // epochs // len(ranks)
    assert [(epoch["steps"], epoch["picks"]) for epoch in summary["epochs"]] == [
        (samples // BATCH, samples)
    ] * epochs
    assert all(summary["phases"].values())

    session, truth = Path(summary["session"]).name, ranks[summary["rank"]]
    assert feedscope.rows("SELECT batch_size, role FROM run", session) == [(BATCH, "training")]
    divisor = {"accelerated": 2, "trainer": 4}.get(recipe, 1)
    losses = [loss * divisor for (loss,) in feedscope.rows("SELECT loss FROM steps", session)]
    assert losses == pytest.approx(truth["losses"], rel=1e-5)
    assert feedscope.rows("SELECT count(*) > 0 FROM views", session) == [(1,)]
    if THOROUGH:
        last = summary["epochs"][-1]
        ours, theirs = last["wait_share"], waiting_share(truth, max(last["first_step"], 1))
        print(f"{recipe}: waiting {ours:.1%}, and {theirs:.1%} by its own clock")
        assert ours == pytest.approx(theirs, abs=0.05)


def test_a_planted_nan_names_its_step_and_file(feedscope, recipe):
    ranks = run(feedscope, recipe, "nan")
    step, rank = min(
        (step, rank)
        for rank, truth in enumerate(ranks)
        for step, rows in enumerate(truth["rows"])
        if BAD in rows
    )
    assert math.isnan(ranks[rank]["losses"][step])

    problem = feedscope.json("summary", RUN)["problems"][0]
    assert (problem["kind"], problem["level"], problem["step"]) == ("non_finite", "fault", step)
    assert problem.get("rank", 0) == rank
    if recipe == "function":
        assert problem["samples"] == [step * BATCH + ranks[0]["rows"][step].index(BAD)]
    else:
        named = ranks[rank]["rows"][step] if recipe in BY_LABEL else [BAD]
        assert [Path(origin).stem for origin in problem["origins"]] == [f"{number:03}" for number in named]
