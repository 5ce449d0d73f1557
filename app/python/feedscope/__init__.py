"""Feedscope in a PyTorch script: watch() its DataLoader or use a Loader, and log() the loss."""

import torch

# Older ones lack much that the hooks and DLPack need.
if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 6):
    raise ImportError(f"Feedscope needs torch 2.6 or later, and this is torch {torch.__version__}.")

from ._batch import Batch, PickKey
from ._errors import ConfigError, DataError, Error, FeedscopeWarning, GuardError
from ._loading.loader import Loader
from ._native import VERSION as __version__
from ._recording.process import finish, log, pause
from ._replaying.replay import replay
from ._watching.watch import watch

__all__ = [
    "Batch",
    "ConfigError",
    "DataError",
    "Error",
    "FeedscopeWarning",
    "GuardError",
    "Loader",
    "PickKey",
    "__version__",
    "finish",
    "log",
    "pause",
    "replay",
    "watch",
]
