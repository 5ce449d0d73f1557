"""What the package and the command do beside a torch that they were not made for."""

import pytest
import torch

LOOP = """
model = torch.nn.Linear(2, 1)
optimizer = torch.optim.SGD(model.parameters(), 0.1)
loader = feedscope.watch(DataLoader(torch.ones(8, 2), 2), "run.feedscope", model=model)
for rows in loader:
    model(rows).sum().backward()
    optimizer.step()
print("trained")
"""


def run_without(feedscope, name):
    start = f"import torch\nfrom torch.utils.data import DataLoader\ndel {name}\nimport feedscope\n"
    result = feedscope.python("train.py", script=start + LOOP)
    assert result.stdout == "trained\n"
    assert result.stderr.count("lacks what Feedscope hooks") == 1
    return result


@pytest.mark.parametrize(
    ("name", "loss", "norms"),
    [
        ("torch.nn.utils.clip_grad._clip_grads_with_norm_", "after any clipping", 4),
        ("torch._foreach_norm", "Gradients are neither recorded nor guarded", 0),
    ],
)
def test_a_hook_whose_name_is_gone_is_off_and_the_session_says_so(feedscope, name, loss, norms):
    assert loss in run_without(feedscope, name).stderr
    [(warning,)] = feedscope.rows("SELECT message FROM warnings")
    assert loss in warning and name.rpartition(".")[2] in warning
    assert feedscope.rows("SELECT count(*) FROM steps") == [(4,)]
    assert feedscope.rows("SELECT count(*) FROM metrics WHERE name = 'grad_norm'") == [(norms,)]


def test_a_torch_that_is_too_old_is_refused_by_name(feedscope):
    (feedscope.folder / "torch.py").write_text("__version__ = '2.5.1+cu124'")
    message = feedscope.python("-c", "import feedscope", status=1).stderr
    assert "needs torch 2.6 or later, and this is torch 2.5.1+cu124" in message


def test_without_the_fetchers_nothing_is_recorded_and_training_goes_on(feedscope):
    assert "No DataLoader is recorded" in run_without(feedscope, "torch.utils.data._DatasetKind").stderr
    assert not (feedscope.folder / "run.feedscope").exists()


@pytest.mark.parametrize(
    "dtype", ["float16", "bfloat16", "float64", "int8", "int16", "int64", "uint8", "uint16", "uint32", "bool"]
)
def test_any_dtype_and_strides_cross_both_ways(package, dtype):
    rows = torch.arange(48).reshape(2, 3, 8).permute(2, 1, 0).to(getattr(torch, dtype))
    with package.Loader(torch.utils.data.TensorDataset(rows), False, batch_size=8, shuffle=False) as loader:
        [(delivered,)] = list(loader)
    assert delivered.dtype == rows.dtype and delivered.tolist() == rows.tolist()


@pytest.mark.parametrize("kind", ["complex", "sparse", "transposed"])
def test_a_transforms_own_tensor_is_delivered_as_it_is(package, feedscope, kind):
    made = []

    def transform(fields, keys):
        rows = fields["data"]
        made.append({"complex": rows * 1j, "sparse": rows.to_sparse(), "transposed": rows.mT}[kind])
        return {"data": made[-1]}

    data = torch.utils.data.TensorDataset(torch.rand(4, 2, 3))
    with package.Loader(data, "run.feedscope", batch_size=4, transform=transform) as loader:
        [(delivered,)] = list(loader)
    assert any(delivered is each for each in made)
    assert feedscope.rows("SELECT status FROM state") == [("finished",)]
