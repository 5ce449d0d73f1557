"""Which of the batches that were fetched is the one that the model is given."""

import dis
import threading
from types import FrameType

import torch

from .._fields import Fields, is_dense

COMPARED_ELEMENTS = 2048
# Normalising each channel, or mixing in a little of another sample, leaves about this much.
LEAST_CORRELATION = 0.8
LEAST_LEAD = 0.2
ANY_NUMBER = 1 << 16
_FOR_ITER = dis.opmap["FOR_ITER"]
_GENERATOR = 0x20


def batches_ahead(caller: FrameType | None) -> int | None:
    """How many batches the code that asks for another may still hold unused. None if it is not known."""
    frame = caller
    while frame and frame.f_globals.get("__name__", "").startswith("tqdm."):
        frame = frame.f_back
    if frame is None or threading.current_thread() is not threading.main_thread():
        return None
    if frame.f_code.co_name == "get_batch_samples":  # Hugging Face's Trainer fetches a whole accumulation
        return ANY_NUMBER
    if not frame.f_code.co_flags & _GENERATOR and frame.f_code.co_code[frame.f_lasti] == _FOR_ITER:
        return 0
    while frame and "lightning" in (module := frame.f_globals.get("__name__", "")):
        if module.endswith(".fetchers"):
            fetcher = frame.f_locals.get("self")
            return (
                0
                if getattr(fetcher, "length", None) is not None
                else getattr(fetcher, "prefetch_batches", None)
            )
        frame = frame.f_back
    return None


def _only(places: list[int]) -> int | None:
    return places[0] if len(places) == 1 else None


def by_memory(inputs: list[torch.Tensor], batches: list[Fields]) -> int | None:
    """The batch that an input is, or is a view of."""
    addresses = [each.data_ptr() for each in inputs if is_dense(each)]

    def holds(field: torch.Tensor) -> bool:
        return any(0 <= address - field.data_ptr() < field.nbytes for address in addresses)

    return _only([place for place, fields in enumerate(batches) if any(map(holds, fields.values()))])


def _centred(tensor: torch.Tensor) -> torch.Tensor:
    values = (
        tensor.detach().reshape(-1)[:: tensor.numel() // COMPARED_ELEMENTS | 1].double().nan_to_num(0, 0, 0)
    )
    values = values - values.mean()
    return values / values.norm()


def by_values(inputs: list[torch.Tensor], batches: list[Fields]) -> int | None:
    """The batch that the largest input was plainly made from. Nothing on a GPU is read."""
    given = max((each for each in inputs if is_dense(each)), key=torch.Tensor.numel, default=None)
    if given is None or not given.is_cpu or given.is_complex():
        return None
    ours, scores = _centred(given), []
    for fields in batches:
        alike = (each for each in fields.values() if each.is_cpu and each.numel() == given.numel())
        scores.append(
            max(
                (
                    float((_centred(each) * ours).sum().nan_to_num())
                    for each in alike
                    if not each.is_complex()
                ),
                default=0,
            )
        )
    best = max(scores)
    # A few values agree by chance, unless they agree exactly.
    if best < (LEAST_CORRELATION if given.numel() >= 64 else 1 - 1e-6) or given.numel() < 4:
        return None
    return _only(
        [
            place
            for place, score in enumerate(scores)
            if score > best - (1e-6 if best > 1 - 1e-6 else LEAST_LEAD)
        ]
    )
