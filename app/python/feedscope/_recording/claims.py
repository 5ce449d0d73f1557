"""Takes a session's name, so that no run loses its file to another or is mixed up with it."""

import contextlib
import fcntl
import itertools
import os
import re
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch.distributed

from .. import _native
from .._errors import Error
from .._hooks import switch_off
from .places import of_rank, process_start, ranks, tagged, usual_place

# The ranks of one job agree in these, and two jobs that run at once do not.
LAUNCH = ("MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT", "SLURM_JOB_ID")

_own_jobs: dict[tuple[int, int], str] = {}  # by process and world size


class Found(NamedTuple):
    file: Path
    job: str
    is_live: bool
    ended: float


def _look_at(file: Path) -> Found | None:
    try:
        job = _native.job_of(str(file))
    except Error:
        return None
    return Found(file, *job) if job else None


def _family(base: Path) -> Iterator[Found]:
    """The sessions of every rank and loader that go by this name, the latest first."""
    pattern = rf"{re.escape(base.stem)}(\.validation\d*|\.loader\d+)?(\.rank\d+)?{re.escape(base.suffix)}"
    dates = {}
    for name in filter(re.compile(pattern).fullmatch, os.listdir(base.parent)):
        with contextlib.suppress(OSError):
            dates[base.with_name(name)] = base.with_name(name).stat().st_mtime
    return filter(None, map(_look_at, sorted(dates, key=dates.__getitem__, reverse=True)))


def _agree_on_job(base: Path, tag: str) -> str:
    """Ranks agree through their store. Before there is one, a rank joins the job whose launch was like its
    own, which lacks this rank, and which was still going when this process began. Without a launcher,
    one parent may also run the ranks in turn."""
    world_size = ranks()[1]
    launch = f"{zlib.crc32(repr([world_size, *map(os.environ.get, LAUNCH)]).encode()):08x}-"
    by_hand = f"{launch}{os.getppid():x}-"
    job = by_hand + uuid.uuid4().hex
    if world_size == 1:
        return job
    for name, latest in _names_in_use(base):
        own = _look_at(_place(name, tag))
        if (
            latest.job.startswith(launch)
            and (
                latest.is_live
                or latest.ended > process_start()
                or (latest.job.startswith(by_hand) and not any(map(os.environ.get, LAUNCH)))
            )
            and not (own and own.job == latest.job)
        ):
            job = latest.job
            break
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        try:
            store = torch.distributed.distributed_c10d._get_default_store()
        except AttributeError as error:
            switch_off("Ranks on different hosts may not be known as one job", error)
            return job
        return str(store.compare_set(f"feedscope/{launch}", "", job).decode())
    return job


def _names(base: Path) -> Iterator[Path]:
    yield base
    yield from (tagged(base, str(number)) for number in itertools.count(2))


def _names_in_use(base: Path) -> Iterator[tuple[Path, Found]]:
    for name in _names(base):
        if latest := next(_family(name), None):
            yield name, latest
        elif name != base:
            return


def _place(base: Path, tag: str) -> Path:
    return of_rank(tagged(base, tag) if tag else base)


def _move_aside(base: Path, sessions: list[Found]) -> None:
    """Each job's under one new name, such as run.old1.rank0.feedscope."""
    for job in dict.fromkeys(each.job for each in reversed(sessions)):
        files = [each.file for each in sessions if each.job == job]
        for number in itertools.count(1):
            old = tagged(base, f"old{number}")
            moves = {file: old.with_name(old.stem + file.name[len(base.stem) :]) for file in files}
            if not any(map(os.path.lexists, moves.values())) and all(
                each.job == job for each in _family(old)
            ):
                break
        for file, target in moves.items():
            # The lock does not reach a rank on another machine, which may have done this already.
            if (found := _look_at(file)) and found.job == job:
                # A killed run's last seconds are in its log.
                for ending in ("-wal", "-shm", "-journal", ""):
                    with contextlib.suppress(FileNotFoundError):
                        os.rename(f"{file}{ending}", f"{target}{ending}")


def _take(base: Path, tag: str, job: str, may_move: bool) -> bool:
    place = _place(base, tag)
    own = _look_at(place)
    if os.path.lexists(place) and not own:
        return False
    latest = next(_family(base), None)
    # The first rank to come has cleared the way for the rest.
    sessions = filter(None, [own]) if latest and latest.job == job else _family(base)
    in_the_way = [each for each in sessions if each.job != job or each.file == place]
    if any(each.is_live or not may_move for each in in_the_way):
        return False
    _move_aside(base, in_the_way)
    try:
        place.touch(0o600, exist_ok=False)
    except FileExistsError:
        return False
    return True


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some cluster file systems have no locks.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        # A forked worker may hold the descriptor too.
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


@contextlib.contextmanager
def claim(wanted: Path | None, tag: str = "") -> Iterator[tuple[Path, str]]:
    """Gives an empty file, for the block to replace with this rank's session, and the job's id.

    An earlier job of the wanted name moves aside. Beside one that is still going, or a file that is no
    session, the name gets a number.
    """
    base = wanted or usual_place()
    with _locked(base.parent):
        key = (os.getpid(), ranks()[1])
        job = _own_jobs[key] = _own_jobs.get(key) or _agree_on_job(base, tag)
        ours = [name for name, latest in _names_in_use(base) if latest.job == job]
        names = itertools.chain(ours, _names(base))
        place = _place(next(name for name in names if _take(name, tag, job, wanted is not None)), tag)
        try:
            yield place, job
        except BaseException:
            place.unlink(missing_ok=True)
            raise
