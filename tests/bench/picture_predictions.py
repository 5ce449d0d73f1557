"""Holds what-if to real runs for tiers.keep, source.short_side and remote stores, which nginx plays.

Run it on an otherwise idle machine. The exit status is 1 if a prediction is off by over 15%.
"""

import argparse
import contextlib
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import diagnosis_cases as cases
from bench import HERE, link_photos
from diagnosis import Bench, conclude, spelled, warm_pace
from diagnosis_cases import Settings
from PIL import Image
from remote import write_shards

sys.path.insert(0, str(HERE.parent / "support"))
from store_servers import client_environment, nginx

TOLERANCE = 0.15
WARM_SECONDS = 2
MOST_TRIES = 3
ROUNDS = 3  # of each run; the median prediction is held to the median pace
PHOTOS = 2400  # about 210 MiB, and 1.3 GiB once decoded
LARGE_PHOTOS = 96  # 3.2 GiB once decoded


class Case(NamedTuple):
    data: str
    server: dict[str, Any] | None
    settings: Settings
    changes: list[Settings]


def kept(keep: str, ram: str) -> Settings:
    return {"tiers.keep": keep, "tiers.ram": ram}


def side(pixels: int) -> Settings:
    return {"source.short_side": pixels}


FAR = {"delay": 0.05}
VERY_FAR = {"delay": 0.5}
NARROW = {"delay": 0.05, "bandwidth": 40_000_000}
SMALL_BATCHES: Settings = {"loader.batch_size": 8}
CASES = {
    "local": [
        Case("photos", None, kept("decoded", "2GiB"), [kept("encoded", "2GiB")]),
        Case("photos", None, kept("encoded", "2GiB"), [kept("decoded", "2GiB"), kept("decoded", "400MiB")]),
        Case("photos", None, kept("decoded", "400MiB"), [kept("encoded", "400MiB"), side(160)]),
    ],
    "far": [
        Case("photos", FAR, kept("decoded", "400MiB"), [kept("encoded", "400MiB"), kept("auto", "2GiB")]),
        Case("photos", FAR, kept("auto", "400MiB"), [kept("decoded", "400MiB"), kept("auto", "0")]),
        Case("photos", VERY_FAR, kept("auto", "0"), [kept("auto", "400MiB"), kept("decoded", "400MiB")]),
    ],
    "narrow": [
        Case("photos", NARROW, kept("auto", "0"), [kept("auto", "100MiB"), kept("auto", "400MiB")]),
        Case("photos", NARROW, kept("auto", "400MiB"), [kept("decoded", "400MiB"), kept("auto", "100MiB")]),
    ],
    "shards": [
        Case("shards", FAR, kept("auto", "100MiB") | {"tiers.disk": "1GiB"}, [kept("auto", "2GiB")]),
        Case("shards", NARROW, kept("auto", "100MiB"), [kept("auto", "400MiB"), kept("auto", "0")]),
    ],
    "large": [
        Case(
            "large",
            None,
            SMALL_BATCHES | {"tiers.ram": "1GiB"},
            [
                side(512),
                side(1024),
                side(512) | {"tiers.ram": 0},
                {"tiers.keep": "encoded"},
                {"tiers.ram": "4GiB"},
            ],
        ),
        Case("large", None, SMALL_BATCHES | {"tiers.ram": "4GiB"}, [side(512)]),
        Case("large", None, SMALL_BATCHES | side(512) | {"tiers.ram": "1GiB"}, [side(0)]),
        Case("large", FAR, SMALL_BATCHES | {"tiers.ram": "1GiB"}, [side(512)]),
    ],
}


def enlarge(photos: Path, into: Path) -> None:
    """To 12 megapixels, with the grain that makes a camera's file of that size about 3 MB."""
    grain = Image.merge("RGB", [Image.effect_noise((4000, 3000), 40)] * 3)
    for file in sorted(photos.rglob("*.jpg"))[:: PHOTOS // LARGE_PHOTOS + 1][:16]:
        large = Image.open(file).convert("RGB").resize(grain.size, Image.Resampling.BICUBIC)
        (into / "all").mkdir(parents=True, exist_ok=True)
        Image.blend(large, grain, 0.08).save(into / "all" / file.name, quality=92)


def make_data(name: str, photos: Path, scratch: Path) -> Path:
    folder = scratch / "data" / name
    if folder.exists():
        return folder
    if name == "shards":
        files = sorted(make_data("photos", photos, scratch).rglob("*.jpg"))
        folder.with_suffix(".pattern").write_text(write_shards(files, folder, False))
        return folder
    if name == "large":
        enlarge(make_data("photos", photos, scratch), scratch / "enlarged")
    link_photos(
        *((photos, folder, PHOTOS) if name == "photos" else (scratch / "enlarged", folder, LARGE_PHOTOS))
    )
    lines = [f"{file.relative_to(folder)},0\n" for file in sorted(folder.rglob("*.jpg"))]
    folder.with_suffix(".csv").write_text("image,label\n" + "".join(f"{name}/{line}" for line in lines))
    return folder


@contextlib.contextmanager
def published(case: Case, folder: Path, scratch: Path) -> Iterator[str]:
    if case.server is None:
        yield str(folder)
        return
    with nginx(scratch / "nginx", folder.parent, **case.server) as server:
        environment = client_environment(server, scratch)
        os.environ.clear()
        os.environ.update(environment)
        name = folder.with_suffix(".pattern").read_text() if case.data == "shards" else f"{folder.name}.csv"
        yield f"{server.url}/{name}"


def errors_in(case: Case, bench: Bench, source: str) -> Iterator[tuple[float, list[float]]]:
    """For each change, the error of the median prediction, and those of all."""

    def run(name: str, change: Settings) -> dict[str, Any]:
        settings = cases.NO_TIERS | cases.DEFAULTS["photos"] | case.settings | change
        settings["source.kind"] = "shards" if case.data == "shards" else "table" if case.server else "images"
        session = bench.scratch / f"{name}.feedscope"
        for _ in range(MOST_TRIES):
            summary = bench.call("run", source, "--force", "-o", session, settings=settings)
            verdict = summary["verdict"]
            if verdict["store"] or not any(note.startswith("Other programs") for note in verdict["notes"]):
                break
            print("Other programs took cores.")
        return summary

    bases = [run(f"base{number}", {"run.epochs": 3}) for number in range(ROUNDS)]
    base = bases[0]
    print(f"{case.data} {case.server or 'local'} {spelled(case.settings)}: {base['verdict']['text']}")
    for change in case.changes:
        guess = bench.call("what-if", base["session"], settings=change)
        length = {"run.epochs": max(3, 1 + math.ceil(WARM_SECONDS * guess["picks_per_s"] / guess["picks"]))}
        guesses = [bench.call("what-if", each["session"], settings=change | length) for each in bases]
        predicted = sorted(guesses, key=lambda each: each["picks_per_s"])[ROUNDS // 2]
        rounds = sorted((run("changed", change | length) for _ in range(ROUNDS)), key=warm_pace)
        actual = rounds[ROUNDS // 2]
        error = predicted["picks_per_s"] / warm_pace(actual) - 1
        keep = actual["keep"] or "decoded"
        keep += "" if keep == predicted["keep"] else ", which was not foreseen"
        print(
            f"{warm_pace(base):9,.0f} {predicted['picks_per_s']:9,.0f} {warm_pace(actual):9,.0f} "
            f"{error:+7.1%} {spelled(change)}, kept {keep}",
            flush=True,
        )
        yield error, [each["picks_per_s"] / warm_pace(actual) - 1 for each in guesses]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos of about 500 x 375 pixels")
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--program", type=Path, default=HERE.parent.parent / "build/bin/feedscope")
    options = parser.parse_args()
    errors: list[float] = []
    singles: list[float] = []
    print(" measured predicted    actual   error")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        bench = Bench(options.program, options.photos, scratch)
        for case in (case for part in options.only for case in CASES[part]):
            with published(case, make_data(case.data, options.photos, scratch), scratch) as source:
                for error, all_errors in errors_in(case, bench, source):
                    errors.append(abs(error))
                    singles += map(abs, all_errors)
    within = sum(error <= TOLERANCE for error in singles)
    print(
        f"Of {len(singles)} single predictions, {within} were within 15%; the worst was {max(singles):.1%}."
    )
    text = f"Of {len(errors)} changes, the error was {statistics.median(errors):.1%} at the median"
    return 0 if conclude(f"{text} and {max(errors):.1%} at worst.", max(errors) <= TOLERANCE) else 1


if __name__ == "__main__":
    sys.exit(main())
