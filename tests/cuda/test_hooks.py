"""A script on a card behaves as it would without Feedscope: through a fault, a fork and a graph's capture."""

import pytest

BAD_LABEL = """
    labels = torch.zeros(64, dtype=torch.long)
    labels[41] = 7
    data = TensorDataset(torch.rand(64, 4), labels)
    model = torch.nn.Linear(4, 3).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    how = sys.argv[1]
    if how.startswith("own"):
        loader = feedscope.Loader(data, "run.feedscope", model=model, batch_size=2, shuffle=False)
    else:
        loader = feedscope.watch(DataLoader(data, 2), "run.feedscope", model=model)

    def train():
        for rows, labels in loader:
            loss = torch.nn.functional.cross_entropy(model(rows.cuda()), labels.cuda())
            loss.backward()
            optimizer.step()
            feedscope.log(loss=loss)
        torch.cuda.synchronize()

    if how.endswith("caught"):
        try:
            train()
        except torch.AcceleratorError:
            sys.exit(3)
    train()
"""


@pytest.mark.parametrize("how", ["watched", "own", "watched and caught", "own and caught"])
def test_a_device_side_assert_is_the_scripts_own_error(card, how):
    card.script(BAD_LABEL, how, status=3 if how.endswith("caught") else 1)
    errors = card.last.stderr
    assert ("torch.AcceleratorError: CUDA error: device-side assert" in errors) != how.endswith("caught")
    assert not any(noise in errors for noise in ("terminate", "Exception ignored", "Recording has stopped"))

    summary = card.json("summary", "run.feedscope")
    assert summary["status"] == "failed"
    assert summary["message"] == "the GPU failed with CUDA error: device-side assert triggered"
    assert any(warning.startswith("step 20 ") and "41 (" in warning for warning in summary["warnings"])
    assert card.rows("SELECT sample FROM kept_rows WHERE step = 20") == [(40,), (41,)]
    assert card.rows("SELECT count(*) FROM steps") >= [(21,)]
    if how == "watched":
        card("dump", "run.feedscope", "--first-step", 20, "-o", "batch")
        assert any(
            (7).to_bytes(8, "little") in file.read_bytes() for file in (card.folder / "batch").glob("*.npy")
        )


def test_an_assert_between_passes_fails_the_session_too(card):
    text = """
    loader = feedscope.Loader(TensorDataset(torch.rand(8, 4)), "run.feedscope", batch_size=2)
    list(loader)
    torch.zeros(2, device="cuda")[torch.tensor([5], device="cuda")].cpu()
    """
    card.script(text, status=1)
    assert "terminate" not in card.last.stderr
    assert card.json("summary", "run.feedscope")["status"] == "failed"


FORK = """
    class Saves:
        def __len__(self):
            return 2
        def __getitem__(self, index):
            torch.save(torch.zeros(1), io.BytesIO())
            with feedscope.pause():
                feedscope.log(loss=1.0)
            globals().pop("batch", None)
            return index

    loader = feedscope.Loader(TensorDataset(torch.zeros(64, 4)), "run.feedscope", batch_size=2)
    batch = next(iter(loader))
    indices = [int(each) for each in DataLoader(Saves(), num_workers=1, multiprocessing_context="fork")]
"""


def test_torch_save_works_in_a_forked_worker(card):
    assert card.script(FORK + "    answer(indices)") == [0, 1]


def test_no_hook_calls_cuda_after_a_fork(simulated):
    assert simulated.script(FORK + "    answer(stand_in('calls after fork'))") == 0


CAPTURE = """
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    data = TensorDataset(torch.rand(32, 4))
    if sys.argv[1] == "own":
        loader = feedscope.Loader(data, "run.feedscope", model=model, batch_size=4)
    else:
        loader = feedscope.watch(DataLoader(data, 4), "run.feedscope", model=model)
    rows, graph = torch.zeros(4, 4, device="cuda"), torch.cuda.CUDAGraph()

    def step():
        loss = model(rows).mean()
        loss.backward()
        optimizer.step()
        feedscope.log(loss=loss)

    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        for number, (batch,) in enumerate(loader):
            rows.copy_(batch)
            if number == 3:
                optimizer.zero_grad()
                with torch.cuda.graph(graph):
                    del batch
                    with feedscope.pause():
                        step()
                    torch.save(0, io.BytesIO())
            step() if number < 3 else graph.replay()
    torch.cuda.synchronize()
"""


@pytest.mark.parametrize("how", ["watched", "own"])
def test_nothing_is_read_while_a_graph_is_captured(card, how):
    card.script(CAPTURE, how)
    summary = card.json("summary", "run.feedscope")
    assert (summary["status"], summary["violations"], summary["warnings"]) == ("finished", [], [])
    assert card.rows("SELECT step FROM steps WHERE loss IS NOT NULL") == [(0,), (1,), (2,)]
    assert card.rows("SELECT step FROM metrics WHERE name = 'grad_norm'") == [(0,), (1,), (2,)]
    assert card.rows("SELECT count(*) FROM steps") == [(8,)]


def test_a_batch_is_refused_within_a_capture(card):
    text = """
    batches = iter(feedscope.Loader(TensorDataset(torch.rand(32, 4)), False, batch_size=4))
    (rows,) = next(batches)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        rows += 1
        try:
            next(batches)
        except feedscope.Error as error:
            answer(str(error))
    """
    assert "take it before" in card.script(text)


def test_a_watched_script_is_never_synchronised(card):
    text = """
    model = torch.nn.Linear(4, 1).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    data = DataLoader(TensorDataset(torch.rand(48, 4)), batch_size=4, num_workers=2, pin_memory=True)
    torch.cuda.set_sync_debug_mode("error")
    for step, (rows,) in enumerate(feedscope.watch(data, "run.feedscope", model=model)):
        torch.cuda._sleep(200_000_000)
        loss = model(rows.cuda(non_blocking=True)).mean() * (float("nan") if step == 9 else 1)
        loss.backward()
        optimizer.step()
        feedscope.log(loss=loss)
    torch.cuda.set_sync_debug_mode("default")
    """
    card.script(text)
    summary = card.json("summary", "run.feedscope")
    assert (summary["status"], summary["device"]) == ("finished", "cuda:0")
    assert {violation["step"] for violation in summary["violations"]} == {9}
    assert summary["verdict"]["cause"] in ("none", "startup")
