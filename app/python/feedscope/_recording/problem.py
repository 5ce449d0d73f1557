"""What a script's process notices, and its session could not work out later."""

import dataclasses


@dataclasses.dataclass
class Problem:
    kind: str
    title: str  # it never quotes the data
    detail: str = ""
    advice: str = ""
    is_fault: bool = False
    step: int | None = None
    samples: list[tuple[int, str]] = dataclasses.field(default_factory=list)  # with their origins
