"""Datasets for the tests of the Python package. Spawned workers must be able to import them."""

import random
import time

import numpy as np
import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info


class Numbers(Dataset):
    def __init__(self, length=64, sleep=0.0):
        self.length, self.sleep = length, sleep
        self.paths = [f"files/{index}.bin" for index in range(length)]

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        if self.sleep:
            time.sleep(self.sleep)
        return torch.arange(4.0) + index, index % 2


class Noisy(Numbers):
    """Draws from every global generator, and gives dicts."""

    def __getitem__(self, index):
        noise = torch.rand(4) + random.random() + np.random.rand()
        return {"x": noise, "index": index, "more": {"path": self.paths[index]}}


class OwnGenerator(Numbers):
    def __init__(self):
        super().__init__()
        self.rng = np.random.default_rng(0)

    def __getitem__(self, index):
        return index + self.rng.random(3)


class Stream(IterableDataset):
    def __init__(self, shards):
        self.shards = shards

    def __iter__(self):
        worker = get_worker_info()
        first, stride = (worker.id, worker.num_workers) if worker and self.shards else (0, 1)
        for index in range(first, 50, stride):
            yield torch.full([3], float(index)), torch.zeros(())


class NoisyStream(Stream):
    def __iter__(self):
        return (sample + torch.rand(3) for sample, _ in super().__iter__())


def seed_alike(_):
    np.random.seed(1)


def check_own_dataset(_):
    assert type(get_worker_info().dataset) in (Noisy, NoisyStream)
