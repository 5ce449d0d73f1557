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


def test_fetchers_may_take_more_arguments(feedscope):
    start = """
import torch
from torch.utils.data import DataLoader, _DatasetKind
create = _DatasetKind.create_fetcher
_DatasetKind.create_fetcher = lambda *known, added=None: create(*known)
import feedscope
"""
    end = "_DatasetKind.create_fetcher(0, [], True, list, False, added=1)"
    assert feedscope.python("train.py", script=start + LOOP + end).stdout == "trained\n"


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
    unchecked = feedscope.rows("SELECT * FROM warnings WHERE message LIKE 'no guard checks the field data%'")
    assert len(unchecked) == (kind != "transposed")


WRAPPER = """
import torch, feedscope
from torch.utils._pytree import tree_map

class Wrapper(torch.Tensor):
    def __new__(cls, held):
        made = torch.Tensor._make_wrapper_subclass(cls, held.shape, dtype=held.dtype)
        made.held = held
        return made

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, function, types, arguments=(), named=None):
        return function(*tree_map(lambda each: getattr(each, "held", each), arguments), **(named or {}))

rows = torch.arange(12.0).reshape(4, 3)
[(batch,)] = feedscope.Loader([Wrapper(row) for row in rows], False, batch_size=4, shuffle=False)
assert batch.tolist() == rows.tolist()
loader = torch.utils.data.DataLoader(rows, 2, collate_fn=lambda some: Wrapper(torch.stack(some)))
assert torch.cat([each.held for each in feedscope.watch(loader, "run.feedscope")]).tolist() == rows.tolist()
"""


def test_a_tensor_without_memory_of_its_own_is_read_through_torch(feedscope):
    feedscope.python("train.py", script=WRAPPER)
    assert feedscope.rows("SELECT status, (SELECT count(*) FROM steps) FROM state") == [("finished", 2)]
