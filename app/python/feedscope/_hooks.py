"""Hooks rest on torch's private names, which any release may drop. One whose name is gone stays off."""

import functools
from collections.abc import Callable
from typing import ParamSpec, cast

import torch

from ._errors import warn

Arguments = ParamSpec("Arguments")

TORCH_VERSION = torch.__version__.partition("+")[0]

# What every session of this process says too.
switched_off: list[str] = []


def switch_off(loss: str, error: Exception) -> None:
    message = f"{loss}, because torch {torch.__version__} lacks what Feedscope hooks: {error}"
    if not any(each.startswith(loss) for each in switched_off):
        switched_off.append(message)
        warn(message)


def hook(loss: str) -> Callable[[Callable[Arguments, None]], Callable[Arguments, bool]]:
    """The function then runs once, and says whether its hook is on. It must find all of its names before it
    replaces any. `loss` says what a user does without."""

    def decorate(install: Callable[Arguments, None]) -> Callable[Arguments, bool]:
        @functools.cache
        def once(*arguments: Arguments.args, **named: Arguments.kwargs) -> bool:
            try:
                install(*arguments, **named)
            except (AttributeError, ImportError, TypeError) as error:
                switch_off(loss, error)
                return False
            return True

        return cast(Callable[Arguments, bool], once)

    return decorate
