"""What a script's process notices, and its session could not work out later."""

import dataclasses

from .._stacks import Stack, stack_of

# The summary knows by this that the run's end has been explained.
ENDED = "It ended the script. "


@dataclasses.dataclass
class Problem:
    kind: str
    title: str  # it never quotes the data
    detail: str = ""
    advice: str = ""
    is_fault: bool = False
    step: int | None = None
    samples: list[tuple[int, str]] = dataclasses.field(default_factory=list)  # with their origins
    worker: int | None = None
    stack: Stack = dataclasses.field(default_factory=list)


def last_line_of(error: BaseException) -> str:
    """Without its type, which a worker's traceback ends with."""
    line = str(error).strip().rpartition("\n")[2].removeprefix(f"{type(error).__name__}: ")
    return line.replace("\0", "").encode(errors="backslashreplace").decode()


def script_failure(error: BaseException) -> Problem:
    kind = type(error).__name__
    detail = f"{ENDED}{kind}: {last_line_of(error).rstrip('.')}."
    return Problem("exception", f"The script raised {kind}", detail, is_fault=True, stack=stack_of(error))
