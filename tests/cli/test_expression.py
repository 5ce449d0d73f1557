import numpy as np
import pytest
from PIL import Image

CROP = '{op="random_resized_crop", size=32}'
FLIP = '{op="horizontal_flip"}'


def expression(value, field=None):
    return f'{{op="expression", value="{value}"' + (f', field="{field}"}}' if field else "}")


def steps(*each):
    return f"[{', '.join(each)}]"


@pytest.mark.parametrize(
    "value",
    [
        "log2(x + 1) * 0.5",
        "1 / (1 + exp(-x))",
        "clamp(x * 3 - 1, -0.5, 1 / 4)",
        "sqrt(x) / 3",
        "2 - x / (x * x + 1) - -x",
    ],
)
def test_a_formula_means_what_it_does_in_numpy(feedscope, synthetic, value):
    x = feedscope.dump(synthetic)["data"]
    found = feedscope.dump(synthetic, transform=steps(expression(value)))["data"]
    with np.errstate(all="ignore"):
        expected = eval(value, {"x": x, "log2": np.log2, "exp": np.exp, "sqrt": np.sqrt, "clamp": np.clip})
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_pixels_and_scalar_labels_keep_their_values(feedscope, photos):
    chain = steps(
        CROP,
        expression("x + 1"),
        expression("x / 2", "label"),
        expression("log2(x)"),
        '{op="horizontal_flip", p=1}',
        '{op="normalize", mean=-1, std=4}',
        expression("x * x"),
    )
    found = feedscope.dump("photos.toml", transform=chain)
    plain = feedscope.dump("photos.toml", transform=steps(CROP))
    expected = ((np.log2(plain["image"][..., ::-1].astype(np.float64) + 1) + 1) / 4) ** 2
    np.testing.assert_allclose(found["image"], expected, rtol=1e-6)
    assert (found["image"].dtype, found["label"].dtype) == (np.float32, np.float32)
    assert np.array_equal(found["label"], plain["label"] / 2)


def test_bytes_do_not_depend_on_workers_batch_size_or_device(feedscope, photos):
    chain = steps(expression("sqrt(x - 99)"), CROP, FLIP, expression("exp(x / 7) - 1"))
    plain = feedscope.dump("photos.toml", transform=chain, loader__workers=1, loader__device="cpu")
    other = feedscope.dump(
        "photos.toml", transform=chain, loader__workers=4, loader__batch_size=3, loader__device="emulated"
    )
    assert np.isnan(plain["image"]).any() and np.isfinite(plain["image"]).any()
    assert other["image"].tobytes() == plain["image"].tobytes()


def test_view_shows_the_formula_and_the_delivered_row(feedscope, photos, tmp_path):
    settings = {"transform": steps(CROP, expression("x")), "transform__1__value": "log2(x + 1) * 0.5"}
    dump = feedscope.dump("photos.toml", **settings)
    key = "{}:{}:0".format(*dump["keys"][0])
    shown = feedscope.json("view", "photos.toml", "--key", key, "-o", "v.npy", **settings)
    assert shown["steps"][1]["drawn"] == {"value": "log2(x + 1) * 0.5"}
    assert np.load(tmp_path / "v.npy").tobytes() == dump["image"][0].tobytes()

    feedscope("view", "photos.toml", "--key", key, "-o", "v.png", **settings)
    picture = np.asarray(Image.open(tmp_path / "v.png"))
    assert (picture.min(), picture.max()) == (0, 255)


def test_the_finite_guard_finds_what_a_formula_makes_of_pixels(feedscope, photos):
    summary = feedscope.json(
        "run", "photos.toml", transform=steps(CROP, expression("log2(x - 300)")), status=1
    )
    assert summary["violations"][0]["guard"] == "finite"
    assert "NaN" in summary["violations"][0]["message"]


def test_a_bad_formula_is_refused_with_its_place(feedscope, synthetic):
    synthetic.write_text(synthetic.read_text() + '[[transform]]\nop = "expression"\nvalue = "1 + lg2(x)"\n')
    error = feedscope("run", synthetic, status=2).stderr
    assert "synthetic.toml, line" in error and "character 5" in error and 'did you mean "log2"' in error

    synthetic.write_text(synthetic.read_text().replace("lg2", "log2"))
    error = feedscope("run", synthetic, transform__0__value="x *", status=2).stderr
    assert "transform.0" in error and "character 4" in error
