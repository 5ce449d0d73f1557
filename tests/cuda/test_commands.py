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


def test_the_card_mixes_as_the_cpu_does(card):
    script = """
    torch.manual_seed(0)
    data = TensorDataset(torch.randint(256, (23, 3, 9, 14), dtype=torch.uint8), torch.arange(23) % 5)

    def fields(device, partner, dtype):
        mix = {"p": 0.45, "num_classes": 300, "label_smoothing": 0.1, "partner": partner}
        transform = [{"op": "normalize", "mean": 0.5, "std": 0.25}] * (dtype != "uint8")
        transform += [{"op": "mixup"} | mix, {"op": "cutmix"} | mix]
        settings = {"channels_last": dtype != "float32", "output_dtype": dtype if "16" in dtype else "auto"}
        settings |= {"device": device, "batch_size": 5, "drop_last": False, "transform": transform}
        with feedscope.Loader(data, False, **settings) as loader:
            return [field.cpu() for _ in range(3) for batch in loader for field in batch]

    answer([
        all(map(torch.equal, fields("cuda", partner, dtype), fields("cpu", partner, dtype)))
        for partner in ("previous", "opposite")
        for dtype in ("uint8", "float32", "float16", "bfloat16")
    ])
    """
    assert card.script(script) == [True] * 8


def test_samples_that_are_kept_encoded_reach_the_card_unchanged(card):
    card.link_pictures(24, 96, 80)
    script = """
    def pictures(device, keep, **tiers):
        transform = [{"op": "random_resized_crop", "size": 32}, {"op": "horizontal_flip"}]
        settings = {"device": device, "keep": keep, "batch_size": 8, "transform": transform} | tiers
        with feedscope.Loader("photos", False, **settings) as loader:
            return torch.cat([batch["image"].cpu() for _ in range(3) for batch in loader])

    expected = pictures("cuda", "decoded")
    answer([torch.equal(pictures("cuda", "encoded", **tiers), expected) for tiers in ({}, {"ram": 0})])
    """
    assert card.script(script) == [True, True]
