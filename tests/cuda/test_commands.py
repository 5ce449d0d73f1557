def test_doctor_finds_the_card_sound(card):
    device = card.json("doctor")["devices"][0]
    assert device["name"] == "cuda:0"
    assert [(check["name"], check["passed"]) for check in device["checks"]] == [
        ("loader", True),
        ("training", True),
    ]


def test_stress_passes(card):
    outcome = card.json(
        "stress", "--device", "cuda", "--cycles", 40, "--max-op-ms", 1e6, "--max-memory", "8GiB"
    )
    assert (outcome["passed"], outcome["failures"]) == (True, [])
    assert outcome["served"]["vram"] > 100


def test_a_model_trains_from_vram_and_is_reported(card):
    card.link_pictures(32, 96, 80)
    crop = '[{op = "random_resized_crop", size = 32}, {op = "normalize", mean = 0.5, std = 0.25}]'
    settings = {"workload__kind": "resnet18", "loader__batch_size": 8, "run__epochs": 2, "transform": crop}
    summary = card.json("run", "photos", "-o", "run.feedscope", "--report", "run.html", **settings)
    assert (summary["status"], summary["device"], summary["violations"]) == ("finished", "cuda:0", [])
    assert summary["epochs"][1]["served"]["vram"] == 32
    assert 0 < summary["epochs"][1]["loss"] < 10
    assert summary["model_peak_bytes"] > 40 * 2**20
    assert "cuda:0" in (card.folder / "run.html").read_text()
