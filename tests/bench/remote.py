"""Times the first epoch of photos from servers that answer 50 ms late, against local files and against peers.

Each epoch runs in a new process with empty caches. Its clock starts after the imports and before the data is
opened, so listing, indexing and starting workers count for everyone. Local files are in the page cache.
Run it on an otherwise idle machine. The exit status is 1 if a target is missed.
"""

import argparse
import contextlib
import io
import json
import os
import shutil
import statistics
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomllib
from bench import AHEAD, link_photos, output_of
from workloads import PHOTOS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "support"))
import store_servers

DELAY_S = 0.05
SHARDS = 24
OF_LOCAL = 0.8
# Of the data's size.
MOST_FETCHED = 1.01

# Given the data and a number of workers, opens it and gives an epoch's batches, whose pictures come first.
Opener = Callable[[str, int], Iterable[Any]]


def feedscope_opener() -> Opener:
    import feedscope

    settings = tomllib.loads("\n".join(PHOTOS.overrides()))
    return lambda data, _: feedscope.Loader(
        data, "run.feedscope", device="cpu", drop_last=False, **settings
    ).epoch(0)


def peers_transform() -> Callable[[bytes], Any]:
    import torch
    from peers import Augmented
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import v2

    transform = Augmented([], bytes, v2.RandomResizedCrop(224), PHOTOS).steps
    return lambda jpeg: transform(
        decode_image(torch.frombuffer(bytearray(jpeg), dtype=torch.uint8), ImageReadMode.RGB)
    )


class Objects:
    def __init__(self, url: str, client: Any, lister: Any, transform: Callable[[bytes], Any]) -> None:
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        pages = lister.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=f"{prefix}/")
        self.keys = [each["Key"] for page in pages for each in page["Contents"]]
        self.client, self.transform = client, transform

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        answer = self.client.get_object(Bucket=self.bucket, Key=self.keys[index])
        return self.transform(answer["Body"].read()), 0


def boto3_opener() -> Opener:
    from torch.utils.data import DataLoader

    # The workers inherit a client that has no connection yet, which is quicker than making one each.
    client, lister = (store_servers.s3_client(os.environ["AWS_ENDPOINT_URL"]) for _ in range(2))
    transform = peers_transform()
    return lambda data, workers: DataLoader(
        Objects(data, client, lister, transform), PHOTOS.batch_size, shuffle=True, num_workers=workers
    )


def webdataset_opener() -> Opener:
    import webdataset
    from torch.utils.data import DataLoader

    transform = peers_transform()

    def batches(data: str, workers: int) -> Any:
        samples = webdataset.WebDataset(data, shardshuffle=SHARDS).shuffle(1000).to_tuple("jpg", "cls")
        batched = samples.map_tuple(transform, int).batched(PHOTOS.batch_size)
        return DataLoader(batched, batch_size=None, num_workers=workers)

    return batches


OPENERS = {"Feedscope": feedscope_opener, "boto3": boto3_opener, "WebDataset": webdataset_opener}


def time_epoch(loader: str, data: str, workers: str) -> None:
    opener = OPENERS[loader]()
    start = time.perf_counter()
    arrivals = [(len(batch[0]), time.perf_counter() - start) for batch in opener(data, int(workers))]
    print(json.dumps([sum(rows for rows, _ in arrivals), arrivals[0][1], arrivals[-1][1]]))


@dataclass
class Timing:
    rate: float
    first_batch_s: float
    servers_cores: float
    fetched: float  # over the size of the data


@dataclass
class Entrant:
    title: str
    loader: str
    data: object
    stored_bytes: int = 0
    servers: list[Any] = field(default_factory=list)  # the one that is asked comes first
    workers: list[int] = field(default_factory=lambda: [0])
    timings: list[Timing] = field(default_factory=list)

    def median(self, figure: str) -> float:
        return float(statistics.median(getattr(timing, figure) for timing in self.timings))


@dataclass
class Race:
    local: Entrant
    remote: list[Entrant]
    peer: Entrant | None


def size_of(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def write_shards(photos: list[Path], folder: Path, counted: bool) -> str:
    folder.mkdir()
    classes = sorted({photo.parent for photo in photos})
    counts = {}
    for number in range(SHARDS):
        name, members = f"{number:02}.tar", photos[number::SHARDS]
        counts[name] = len(members)
        with tarfile.open(folder / name, "w", format=tarfile.GNU_FORMAT) as shard:
            for photo in members:
                label = b"%d" % classes.index(photo.parent)
                for extension, content in (("jpg", photo.read_bytes()), ("cls", label)):
                    member = tarfile.TarInfo(f"{photo.stem}.{extension}")
                    member.size = len(content)
                    shard.addfile(member, io.BytesIO(content))
    if counted:
        (folder / "sizes.json").write_text(json.dumps(counts))
    return f"{folder.name}/{{00..{SHARDS - 1}}}.tar"


class Contest:
    def __init__(self, options: argparse.Namespace, scratch: Path, servers: contextlib.ExitStack) -> None:
        self.scratch, self.site, self.servers = scratch, scratch / "site", servers
        self.photos = sorted(link_photos(options.photos, self.site / "photos", options.count).glob("*/*"))
        self.cores = self.servers_cores = sorted(os.sched_getaffinity(0))
        if options.apart:
            half = len(self.cores) // 2
            self.cores, self.servers_cores = self.cores[:half], self.cores[half:]
        os.sched_setaffinity(0, self.servers_cores)
        self.web = servers.enter_context(store_servers.nginx(scratch / "web", self.site, delay=DELAY_S))

    def objects(self) -> Race:
        rows = [f"{photo.relative_to(self.site)},{photo.parent.name}" for photo in self.photos]
        (self.site / "list.csv").write_text("\n".join(["image,label", *rows]))
        size = size_of(self.photos)
        race = Race(Entrant("local files", "Feedscope", self.site / "photos"), [], None)
        race.remote.append(Entrant("a manifest", "Feedscope", f"{self.web.url}/list.csv", size, [self.web]))
        if store_servers.NO_WEED:
            print(f"S3 and boto3 are skipped: {store_servers.NO_WEED}")
            return race
        s3 = self.servers.enter_context(store_servers.seaweed(self.scratch / "s3"))
        far = self.servers.enter_context(
            store_servers.nginx(self.scratch / "far", proxy=s3.url, delay=DELAY_S)
        )
        url = s3.upload(self.site / "photos", "photos")
        race.remote.append(Entrant("S3", "Feedscope", url, size, [far, s3]))
        race.peer = Entrant("DataLoader with boto3", "boto3", url, size, [far, s3], [16, 32, 64])
        return race

    def shards(self) -> Race:
        counted = write_shards(self.photos, self.site / "counted", True)
        bare = write_shards(self.photos, self.site / "bare", False)
        size, web, cores = size_of(self.site.glob("bare/*")), self.web, len(self.cores)
        workers = [count for count in (1, 2, 3, 4, 6, 8, 12, 24) if cores <= count <= 4 * cores] or [SHARDS]
        return Race(
            Entrant("local shards", "Feedscope", self.site / bare),
            [
                Entrant("shards with sizes.json", "Feedscope", f"{web.url}/{counted}", size, [web]),
                Entrant("shards without", "Feedscope", f"{web.url}/{bare}", size, [web]),
            ],
            Entrant("WebDataset", "WebDataset", f"{web.url}/{bare}", size, [web], workers),
        )

    def time(self, entrant: Entrant, workers: int) -> Timing:
        home = Path(tempfile.mkdtemp(dir=self.scratch))
        server = entrant.servers[0] if entrant.servers else self.web
        server.forget()
        environment = store_servers.client_environment(server, home) | store_servers.KEYS
        environment |= {"XDG_CACHE_HOME": str(home), "XDG_DATA_HOME": str(home)}
        command: list[object] = ["taskset", "--cpu-list", ",".join(map(str, self.cores)), sys.executable]
        command += [Path(__file__).resolve(), "time", entrant.loader, entrant.data, workers]
        os.sync()
        before = sum(each.cpu_seconds() for each in entrant.servers)
        samples, first, seconds = json.loads(output_of(command, cwd=home, env=environment).splitlines()[-1])
        spent = sum(each.cpu_seconds() for each in entrant.servers) - before
        if samples != len(self.photos):
            sys.exit(f"{entrant.title} delivered {samples} of {len(self.photos)} samples")
        shutil.rmtree(home)
        fetched = sum(each.sent for each in server.requests() if each.path.endswith((".jpg", ".tar")))
        print(f"    {entrant.title}: {seconds:.1f} s", file=sys.stderr, flush=True)
        return Timing(samples / seconds, first, spent / seconds, fetched / (entrant.stored_bytes or 1))

    def run(self, race: Race, rounds: int) -> bool:
        if peer := race.peer:
            # The trials that choose the workers do not count, since the best of them is partly luck.
            trials = {workers: round(self.time(peer, workers).rate) for workers in peer.workers}
            print(f"{peer.title}, samples/s by workers: {trials}", flush=True)
            peer.workers = [max(trials, key=lambda workers: trials[workers])]
        entrants = [race.local, *race.remote, *([peer] if peer else [])]
        for _ in range(rounds):
            for entrant in entrants:
                # A virtual machine is slow to give memory that it has not used lately, so a run that follows
                # another loader's would pay for that one's habits. Each follows a run of its own.
                self.time(entrant, entrant.workers[0])
                entrant.timings.append(self.time(entrant, entrant.workers[0]))
        for entrant in entrants:
            print(described(entrant))
        return all([meets_targets(entrant, race) for entrant in race.remote])


def described(entrant: Entrant) -> str:
    rates = [timing.rate for timing in entrant.timings]
    text = (
        f"{entrant.title:24} {entrant.median('rate'):6.0f} samples/s ({min(rates):.0f} to {max(rates):.0f})"
    )
    text += f", first batch after {entrant.median('first_batch_s'):.2f} s"
    if entrant.servers:
        text += f", servers took {entrant.median('servers_cores'):.2f} cores"
        text += f", {entrant.median('fetched'):.3f} of the bytes fetched"
    return text


def meets_targets(entrant: Entrant, race: Race) -> bool:
    is_met = entrant.median("fetched") <= MOST_FETCHED
    if not is_met:
        print(f"  {entrant.title}: MISSED, bytes were fetched again")
    for other, target in ((race.local, OF_LOCAL), (race.peer, AHEAD)):
        if other:
            pairs = zip(entrant.timings, other.timings, strict=True)
            ratio = statistics.median(ours.rate / theirs.rate for ours, theirs in pairs)
            verdict = "met" if ratio >= target else "MISSED"
            print(f"  {entrant.title} over {other.title}: {ratio:.2f} (target {target}, {verdict})")
            is_met &= ratio >= target
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of classes of JPEG files")
    parser.add_argument("--count", type=int, default=4800, help="photos are repeated up to this many")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["objects", "shards"])
    parser.add_argument(
        "--apart", action="store_true", help="give the servers half of the cores to themselves"
    )
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if store_servers.NO_NGINX:
        print(f"Remote data is skipped: {store_servers.NO_NGINX}")
        return 0
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as servers:
        contest = Contest(options, Path(scratch), servers)
        print(f"{len(contest.photos)} photos, {size_of(contest.photos) / 1e6:.0f} MB; opening is counted")
        print(f"Loaders on cores {contest.cores}, servers on {contest.servers_cores}")
        names = [options.only] if options.only else ["objects", "shards"]
        are_met = True
        for name in names:
            race = getattr(contest, name)()
            are_met &= contest.run(replace(race, peer=None) if options.no_peers else race, options.rounds)
        return 0 if are_met else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["time"]:
        time_epoch(*sys.argv[2:])
    else:
        sys.exit(main())
