"""LibTorch is loaded for the built-in models alone."""

import pytest


@pytest.fixture(params=["2.6.0", None])
def beside_another_torch(request, feedscope, tmp_path):
    feedscope.environment["FEEDSCOPE_TORCH"] = str(tmp_path)
    if request.param:
        (tmp_path / "version.py").write_text(f"__version__ = '{request.param}+cu124'\n")
    return f"this is torch {request.param}" if request.param else "there is no torch"


def test_only_the_models_need_their_torch(feedscope, synthetic, tmp_path, beside_another_torch):
    said = feedscope("run", synthetic, "-o", "run.feedscope", workload__kind="mlp", status=2).stderr
    assert beside_another_torch in said and "workload.kind=fixed" in said
    assert not (tmp_path / "run.feedscope").exists()

    summary = feedscope.json("run", synthetic, "-o", "run.feedscope", workload__kind="fixed")
    assert summary["status"] == "finished"
    doctor = feedscope.json("doctor")
    assert (
        doctor["passed"]
        and doctor["torch_version"] is None
        and beside_another_torch in doctor["why_no_models"]
    )
    assert {check["name"] for device in doctor["devices"] for check in device["checks"]} == {"loader"}


@pytest.mark.parametrize("kind", ["none", "mlp"])
def test_libtorch_is_loaded_when_a_model_trains(feedscope, synthetic, kind):
    feedscope.environment["LD_DEBUG"] = "files"
    said = feedscope("run", synthetic, workload__kind=kind, run__epochs=1).stderr
    assert ("libtorch_cpu" in said) == (kind == "mlp")
