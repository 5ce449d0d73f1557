"""python -m feedscope --set: other arguments for the training DataLoader."""

import functools
from typing import Any

from torch.utils.data import BatchSampler, DataLoader

from .._errors import tell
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
}
CONTEXTS = ("fork", "spawn", "forkserver")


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
    if kind is str and given.strip("'\"") in CONTEXTS:
        return name, given.strip("'\"")
    expected = {bool: "True or False", int: f"a whole number from {least}", str: " or ".join(CONTEXTS)}[kind]
    raise ValueError(f"expected {expected} for {name}, found {given!r}")


class Overrides:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self.were_applied = not values
        self._has_told = False

    def hook_making(self) -> None:
        """The first loader that shuffles is changed at once, since the script may plan by its length."""
        original = DataLoader.__init__

        @functools.wraps(original)
        def make(loader: Any, *arguments: Any, **named: Any) -> None:
            original(loader, *arguments, **named)
            if not (self.were_applied or is_stream(loader)) and shuffles(loader):
                self.apply(loader)

        if self._values:
            DataLoader.__init__ = make

    def apply(self, loader: Any) -> None:
        self.were_applied = True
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
