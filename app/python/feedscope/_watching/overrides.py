"""python -m feedscope --set: other arguments for the training DataLoader, or our loader in its place."""

import functools
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import BatchSampler, DataLoader

from .._errors import tell
from .._loading.loader import Loader, limit_steps
from .samplers import chain_of, is_stream, shuffles

KINDS: dict[str, type] = {
    "num_workers": int,
    "prefetch_factor": int,
    "persistent_workers": bool,
    "pin_memory": bool,
    "in_order": bool,
    "batch_size": int,
    "drop_last": bool,
    "multiprocessing_context": str,
    "loader": str,
}
WORDS = {"multiprocessing_context": ("fork", "spawn", "forkserver"), "loader": ("feedscope",)}


def parse_override(text: str) -> tuple[str, Any]:
    """Raises ValueError, with a message for the user."""
    name, _, given = (part.strip() for part in text.partition("="))
    if name not in KINDS:
        raise ValueError(f"expected one of {', '.join(KINDS)} before the =, found {text!r}")
    kind, least = KINDS[name], 0 if name == "num_workers" else 1
    if kind is bool and given.lower() in ("true", "false"):
        return name, given.lower() == "true"
    if kind is int and given.isdecimal() and int(given) >= least:
        return name, int(given)
    if kind is str and given.strip("'\"") in WORDS[name]:
        return name, given.strip("'\"")
    words = " or ".join(WORDS.get(name, ()))
    expected = {bool: "True or False", int: f"a whole number from {least}", str: words}[kind]
    raise ValueError(f"expected {expected} for {name}, found {given!r}")


class Overrides:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = {name: value for name, value in values.items() if name != "loader"}
        self._are_set = not self._values
        self._replaces = "loader" in values
        self._replaced: tuple[Any, Loader] | None = None
        self._has_told = False

    @property
    def were_applied(self) -> bool:
        return self._replaced is not None if self._replaces else self._are_set

    def stand_in(self, loader: Any, session: Path | None, steps: int | None) -> Loader | None:
        """Ours, for the first DataLoader that shuffles with gradients enabled. Raises ConfigError."""
        if not self._replaces:
            return None
        if (
            self._replaced is None
            and isinstance(loader, DataLoader)
            and torch.is_grad_enabled()
            and shuffles(loader)
        ):
            self._replaced = loader, Loader.from_dataloader(loader, session)
            limit_steps(self._replaced[1], steps)
        return self._replaced[1] if self._replaced and self._replaced[0] is loader else None

    def hook_making(self) -> None:
        """The first loader that shuffles is changed at once, since the script may plan by its length."""
        original = DataLoader.__init__

        @functools.wraps(original)
        def make(loader: Any, *arguments: Any, **named: Any) -> None:
            original(loader, *arguments, **named)
            if not (self._are_set or is_stream(loader)) and shuffles(loader):
                self.apply(loader)

        if self._values:
            DataLoader.__init__ = make

    def apply(self, loader: Any) -> None:
        self._are_set = True
        batches = next(
            (each for each in chain_of(loader) if type(each).__name__ == BatchSampler.__name__), None
        )
        for name, value in self._values.items():
            if name in ("batch_size", "drop_last"):
                if batches is None and self._has_told:
                    continue
                if batches is None:
                    self._has_told = True
                    tell(
                        f"--set {name} is left out, because the DataLoader does not make its batches "
                        "by a BatchSampler"
                    )
                    continue
                setattr(batches, name, value)
            if not (name == "batch_size" and loader.batch_size is None) and name != "multiprocessing_context":
                vars(loader)[name] = value
        if not self._values:
            return
        if loader.num_workers:
            loader.prefetch_factor = loader.prefetch_factor or 2
            loader.multiprocessing_context = self._values.get(
                "multiprocessing_context", loader.multiprocessing_context
            )
        else:
            vars(loader).update(prefetch_factor=None, persistent_workers=False, timeout=0)
            loader.multiprocessing_context = None
