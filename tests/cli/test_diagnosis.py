import signal

import pytest
import tomllib

SLOW = {
    "source__read_ms": 4,
    "workload__kind": "fixed",
    "workload__step_ms": 5,
    "tiers__ram": 0,
    "tiers__disk": 0,
}


@pytest.fixture
def slow_run(feedscope, synthetic):
    return feedscope.json("run", synthetic, "-o", "s.feedscope", **SLOW)


def test_advice_is_ranked_applies_as_it_stands_and_is_the_same_everywhere(feedscope, synthetic, slow_run):
    advice = slow_run["verdict"]["advice"]
    assert {each["set"].split("=")[0] for each in advice} >= {"tiers.ram", "loader.workers"}
    assert [each["speedup"] for each in advice] == sorted((each["speedup"] for each in advice), reverse=True)
    feedscope("report", "s.feedscope", "-o", "r.html")
    text, html = feedscope("summary", "s.feedscope").stdout, (feedscope.folder / "r.html").read_text()
    for each in advice:
        assert each["set"] in text and each["set"] in html
        assert feedscope.json("what-if", "s.feedscope", "--set", each["set"])["speedup"] == each["speedup"]

    ram = next(each["set"] for each in advice if "ram" in each["set"])
    assert feedscope.json("run", "s.feedscope", "--set", ram)["epochs"][-1]["served"]["ram"] == 128


def test_what_if_predicts_and_states_its_assumptions(feedscope, slow_run):
    answer = feedscope.json(
        "what-if", "s.feedscope", tiers__disk=72 * 32, loader__augment=2, tiers__policy="fill"
    )
    assert answer["served"] == {"vram": 0, "ram": 0, "disk": 64, "source": 192}
    assert any("disk cache was not measured" in each for each in answer["assumptions"])
    assert answer["measured"]["served_share"]["source"] == 1

    slow_model = feedscope.json("what-if", "s.feedscope", workload__step_ms=1000)
    assert slow_model["picks_per_s"] == pytest.approx(16, rel=0.02)
    assert (slow_model["limit"], slow_model["wait_share"], slow_model["assumptions"]) == ("the model", 0, [])
    assert "Predicted, changed" in feedscope("what-if", "s.feedscope", loader__workers=4).stdout


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("source.decode_ms=1", "has not measured other settings of [source]"),
        ("workload.kind=cnn", "has not measured the workload cnn"),
        ("tiers.rum=1", 'did you mean "ram"'),
        ("loader.batch_size=999", "less than one batch"),
        ("loader.mode=resident", "short of the data"),
    ],
)
def test_what_if_refuses_what_it_cannot_predict(feedscope, slow_run, change, reason):
    assert reason in feedscope("what-if", "s.feedscope", "--set", change, status=2).stderr


def test_where_no_setting_helps_the_limit_is_named(feedscope, synthetic):
    settings = {"source__shape": [400_000], "transform": '[{op="expression", value="log2(exp(x) + 1)"}]'}
    # With many steps, the wait for an epoch's first batch is a small part of all.
    settings["loader__batch_size"] = 2
    verdict = feedscope.json("run", synthetic, "--set=loader.workers=auto", source__samples=64, **settings)[
        "verdict"
    ]
    assert (
        verdict["cause"] == "transform" and f"{verdict['cause_share']:.0%} of the waiting" in verdict["text"]
    )
    assert not [each for each in verdict["advice"] if each["set"].startswith("tiers.")]


def test_tune_mends_poor_settings_within_the_memory_and_keeps_comments(feedscope, tmp_path):
    (tmp_path / "poor.toml").write_text(
        '[source]\nkind = "synthetic"\nsamples = 4000\nshape = [1024]\nread_ms = 3  # a far-away store\n'
        "[loader]\nbatch_size = 8\nworkers = 1\nprefetch = 1\n[tiers]\nram = 0\ndisk = 0\n"
    )
    result = feedscope.json("tune", "poor.toml", "-o", "new/good.toml", "--memory", "4MiB", "--disk", "0")
    text = (tmp_path / "new/good.toml").read_text()
    tuned = tomllib.loads(text)
    assert "# a far-away store" in text and tuned["loader"]["workers"] != 1 and tuned["tiers"]["disk"] == 0
    assert result["samples_tried"] < 4000 and result["trials"][0]["changes"] == []

    summary = feedscope.json("run", "new/good.toml", run__steps=2)
    # It may do without RAM: with many workers, a batch waits as long for one miss as for eight.
    assert summary["tiers"]["ram"]["budget_bytes"] <= 4 * 2**20 - summary["prefetch"] * 8 * 4104
    feedscope("tune", "poor.toml", "-o", "roomy.toml", "--memory", "64MiB", "--disk", "0")
    summary = feedscope.json("run", "roomy.toml", run__steps=2)
    assert 4 * 2**20 < summary["tiers"]["ram"]["budget_bytes"] <= 64 * 2**20 - summary["prefetch"] * 8 * 4104
    assert "--force" in feedscope("tune", "poor.toml", "-o", "new/good.toml", status=2).stderr
    assert "--memory" in feedscope("tune", "poor.toml", "--memory", "lots", status=2).stderr


def test_tune_leaves_good_settings_alone_and_no_sessions_behind(feedscope, synthetic, tmp_path):
    result = feedscope("tune", synthetic, workload__kind="fixed", workload__step_ms=60, source__samples=64)
    assert "the settings stay as they are" in result.stderr
    assert tomllib.loads(result.stdout)["loader"] == {"batch_size": 16, "workers": 2}
    assert not list(tmp_path.rglob("*.feedscope"))


def test_an_interrupted_tune_writes_nothing(feedscope, synthetic, tmp_path):
    process = feedscope.start("tune", synthetic, "-o", "t.toml", **SLOW)
    assert "as it is" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130 and not (tmp_path / "t.toml").exists()


@pytest.mark.parametrize("dtype", ["auto", "float16"])
def test_built_in_transforms_are_timed_as_they_are_fused(feedscope, photos, dtype):
    blur = "{op='gaussian_blur', kernel_size=31, sigma=9}"
    moves = "{op='resize', size=[128, 128]}, {op='horizontal_flip'}"
    run = feedscope.json(
        "run",
        "photos.toml",
        transform=f"[{moves}, {blur}, {{op='normalize', mean=0.5, std=0.5}}]",
        loader__output_dtype=dtype,
        loader__device="cpu",
        workload__kind="none",
        run__epochs=12,
    )
    last = "normalize" if dtype == "auto" else "normalize + output format"
    assert [each["name"] for each in run["transforms"]] == ["resize + horizontal_flip", "gaussian_blur", last]
    assert all(0 < each["calls"] < 12 * 24 for each in run["transforms"])
    assert sum(each["share"] for each in run["transforms"]) == pytest.approx(1)
    assert run["transforms"][1]["share"] > 0.5
    assert run["getitem"] is None and run["collate"] is None
