"""Finds the tokenizer that a script uses, without running its code."""

import sys
from collections.abc import Iterable
from types import FrameType
from typing import Any

from .._generators import reachable


def _is_tokenizer(value: Any) -> bool:
    kind = type(value)
    return hasattr(kind, "decode") and any(
        hasattr(kind, name)
        for name in ("convert_ids_to_tokens", "id_to_token", "decode_single_token_bytes", "id_to_piece")
    )


def _tokenizers_in(values: Iterable[Any]) -> list[Any]:
    found = {}
    for value in values:
        members = (
            [*getattr(value, "__dict__", {}).items()]
            if hasattr(type(value), "train") or "Processor" in type(value).__name__
            else []
        )
        for each in (
            value,
            *(member for name, member in members if name in ("tokenizer", "processing_class")),
        ):
            if _is_tokenizer(each):
                found[id(each)] = each
    # Hugging Face's wrap one of the tokenizers package, or a copy of it.
    return [each for each in found.values() if hasattr(each, "convert_ids_to_tokens")] or list(found.values())


def find_tokenizer(loader: Any) -> tuple[Any, str]:
    """The loader's own, or else the one that the script has. Without one, it says why."""
    variables: list[Any] = []
    frame: FrameType | None = sys._getframe()
    while frame:
        variables += frame.f_locals.values()
        frame = frame.f_back
    variables += vars(sys.modules["__main__"]).values()
    own = reachable(loader.dataset, loader.collate_fn) if loader is not None else []
    found = _tokenizers_in(value for _, value in own) or _tokenizers_in(variables)
    if len(found) == 1:
        return found[0], ""
    return (
        None,
        "The script has several tokenizers, so these are ids."
        if found
        else "No tokenizer was found, so these are ids.",
    )
