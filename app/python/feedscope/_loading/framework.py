"""What the extension's loader asks of torch."""

import ctypes
from typing import Any

import torch

from .._card import has_context
from .._hooks import TORCH_VERSION


def _c_function(name: str) -> Any:
    """From torch's libraries, or from those that they load; None if they lack it."""
    return getattr(ctypes.CDLL(torch._C.__file__), name, None)


class Torch:
    def __init__(self) -> None:
        self.version = TORCH_VERSION
        # Of torch's stable C interface, and so it can be called without the GIL.
        function = _c_function("aoti_torch_get_current_cuda_stream")
        self.stream_function = ctypes.cast(function, ctypes.c_void_p).value or 0
        self._set_threads = _c_function("omp_set_num_threads")

    def why_no_cards(self) -> str:
        if not torch.cuda.is_available():
            return f"torch {torch.__version__} cannot use CUDA here"
        return "" if self.stream_function else f"torch {torch.__version__} does not tell its current stream"

    def current_card(self) -> int | None:
        card: int = torch.cuda.current_device()
        return card if card != 0 or has_context(card) else None

    def released_bytes(self, card: int) -> int:
        return int(torch.cuda.max_memory_reserved(card) - torch.cuda.memory_reserved(card))

    def empty_cache(self) -> None:
        torch.cuda.empty_cache()

    def prepare_worker(self) -> None:
        torch.set_grad_enabled(False)
        # A thread's first call sets its count. torch.set_num_threads() would reach other threads too.
        torch.get_num_threads()
        if self._set_threads:
            self._set_threads(1)
