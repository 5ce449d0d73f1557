"""Which card a rank takes, and how much of the host it counts on."""

import pytest

DEVICES = """
    exec(sys.argv[1])
    data = TensorDataset(torch.zeros(640, 4))
    loaders = [feedscope.Loader(data, False, batch_size=2, **each) for each in ({}, {"device": "cuda"})]
    cards = [next(iter(loader))[0].device.index for loader in loaders]
    opened = [card for card in range(4) if torch._C._cuda_hasPrimaryContext(card)]
    answer([cards, opened, torch.cuda.current_device()])
"""

TORCHRUN = {"RANK": 7, "WORLD_SIZE": 8, "LOCAL_RANK": 3, "LOCAL_WORLD_SIZE": 4}
SRUN = {
    "RANK": 13,
    "WORLD_SIZE": 256,
    "SLURM_PROCID": 13,
    "SLURM_LOCALID": 1,
    "SLURM_NODEID": 3,
    "SLURM_NTASKS": 256,
    "SLURM_STEP_TASKS_PER_NODE": "4(x64)",
}
MPIRUN = {"RANK": 13, "WORLD_SIZE": 256, "OMPI_COMM_WORLD_LOCAL_RANK": 2, "OMPI_COMM_WORLD_LOCAL_SIZE": 4}


@pytest.mark.parametrize(
    ("choice", "environment", "card", "current"),
    [
        ("torch.cuda.set_device(2)", {}, 2, 2),
        ("torch.cuda.set_device(0)", TORCHRUN, 0, 0),
        ("torch.zeros(1, device='cuda:3')", TORCHRUN, 3, 0),
        ("", SRUN, 1, 0),
    ],
)
def test_batches_go_to_the_current_card_or_else_the_ranks_own(simulated, choice, environment, card, current):
    assert simulated.script(DEVICES, choice, STANDIN_CARDS=4, **environment) == [
        [card, card],
        [card],
        current,
    ]


@pytest.mark.parametrize("launcher", [SRUN, MPIRUN], ids=["srun", "mpirun"])
def test_budgets_are_divided_among_the_local_ranks_only(simulated, launcher):
    text = """
    data, settings = TensorDataset(torch.zeros(1024, 4)), dict(batch_size=2, vram="50%", ram="50%")
    for name, alone in (("job", {}), ("alone", dict(rank=0, world_size=1))):
        with feedscope.Loader(data, name + ".feedscope", **settings, **alone) as loader:
            next(iter(loader))
    """
    simulated.script(text, CUDA_VISIBLE_DEVICES=1, **launcher)
    query = "SELECT ranks_on_host, ram_budget_bytes, vram_budget_bytes FROM run"
    [(ranks, ram, vram)] = simulated.rows(query, "job.rank13.feedscope")
    [(_, all_ram, all_vram)] = simulated.rows(query, "alone.rank13.feedscope")
    assert ranks == 4
    assert ram == pytest.approx(all_ram / 4, rel=0.3)
    assert vram == pytest.approx(all_vram, rel=0.01)
