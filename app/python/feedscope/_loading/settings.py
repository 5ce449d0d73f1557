"""A Loader's keywords, as the assignments that --set would take."""

import difflib
import json
import os
from collections.abc import Mapping
from typing import Any

import torch

from .. import _native
from .._errors import ConfigError
from .._recording.places import ranks

# Where two tables have the same key, the bare name means the earlier one's.
TABLES = ("loader", "tiers", "run", "source", "guards")
TORCH_NAMES = {"num_workers": "workers", "prefetch_factor": "prefetch"}


def toml_of(value: Any) -> str:
    if isinstance(value, Mapping):
        return (
            "{"
            + ", ".join(f"{json.dumps(str(key))} = {toml_of(member)}" for key, member in value.items())
            + "}"
        )
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_of, value))}]"
    if isinstance(value, torch.dtype):
        return json.dumps(str(value).removeprefix("torch."))
    if hasattr(value, "tolist"):
        return toml_of(value.tolist())
    if isinstance(value, bool | int | float):
        return str(value).lower()
    return json.dumps(os.fspath(value) if isinstance(value, os.PathLike) else str(value), ensure_ascii=False)


def overrides_of(keywords: Mapping[str, Any]) -> list[str]:
    """A keyword is a setting's bare name, a whole name such as "guards.action", or a table with a dict."""
    names = {
        key: f"{table}.{key}"
        for wanted in reversed(TABLES)
        for table, key in _native.setting_names()
        if table == wanted
    }
    rank, world_size = ranks()
    overrides = [f"loader.rank={rank}", f"loader.world_size={world_size}"] if world_size > 1 else []
    for keyword, value in keywords.items():
        if keyword in TABLES and isinstance(value, Mapping):
            overrides += [f"{keyword}.{key}={toml_of(member)}" for key, member in value.items()]
        elif keyword in names or "." in keyword or keyword == "transform":
            overrides.append(f"{names.get(keyword, keyword)}={toml_of(value)}")
        else:
            nearest = (
                TORCH_NAMES.get(keyword) or difflib.get_close_matches(keyword, [*names, *TABLES], 1, 0)[0]
            )
            raise ConfigError(f'Loader has no setting "{keyword}"; did you mean "{nearest}"?')
    return overrides
