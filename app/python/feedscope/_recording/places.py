"""Which rank this process is, and where its sessions go."""

import os
import sys
import time
from pathlib import Path

import torch.distributed

from .. import _native

SUFFIX = ".feedscope"


def ranks() -> tuple[int, int]:
    """This process's, and their number."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    return (int(rank), int(world_size)) if rank.isdecimal() and world_size.isdecimal() else (0, 1)


def script_path() -> str:
    """Empty in a notebook, or at the prompt."""
    file = getattr(sys.modules["__main__"], "__file__", None)
    return os.path.abspath(file) if file else ""


def script_name() -> str:
    return Path(script_path()).stem or "python"


def wanted_place(session: str | os.PathLike[str]) -> Path:
    """Absolute, since the script may change its folder."""
    return Path(session).expanduser().absolute()


def tagged(file: Path, tag: str) -> Path:
    """run.feedscope becomes run.TAG.feedscope."""
    return file.with_name(f"{file.stem}.{tag}{file.suffix}")


def of_rank(file: Path) -> Path:
    rank, world_size = ranks()
    return tagged(file, f"rank{rank}") if world_size > 1 or "TORCHELASTIC_RUN_ID" in os.environ else file


def _started_after_boot(pid: int) -> float:
    ticks = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
    return ticks / os.sysconf("SC_CLK_TCK")


def process_start() -> float:
    return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) + _started_after_boot(os.getpid())


def _job_start() -> float:
    """The ranks on one machine agree on it: it is when their launcher started."""
    if ranks()[1] == 1:
        return time.time()
    boot = next(line for line in Path("/proc/stat").read_text().splitlines() if line.startswith("btime"))
    return int(boot.split()[1]) + _started_after_boot(os.getppid())


def usual_place() -> Path:
    stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(_job_start()))
    return Path(_native.sessions_folder(), f"{script_name()}-{stamp}{SUFFIX}")
