#!/usr/bin/env python3
"""Tests and times Feedscope on this machine's card, or on a simulated one if it has none.

It needs Python 3.12 and torch 2.11.0, goes on past a failure, and ends within eight minutes. It writes
report.json and resnet18.feedscope. The exit status is 1 if a part failed or missed its target.
"""

import argparse
import contextlib
import importlib.metadata
import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SECONDS = 465
# What a part that overruns must leave for each of those after it.
FEWEST_SECONDS = 20
TAIL = 6000

Command = list[str | Path]


@dataclass
class Part:
    """Its commands run in turn. If the last prints JSON, that is its result."""

    commands: list[Command]
    seconds: int
    why_skipped: str = ""
    judge: Callable[[Any], bool] = lambda _: True


def has_card() -> bool:
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


def environment_for(payload: Path, is_simulated: bool) -> dict[str, str]:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None or sys.version_info[:2] != (3, 12):
        sys.exit("run: start it with a Python 3.12 that has torch, as in `/path/to/python run`")
    torch = Path(spec.origin).parent
    libraries = [torch / "lib", *(file.parent for file in torch.parent.glob("nvidia/*/lib/libcudart.so.*"))]

    def before(name: str, folders: list[Path]) -> dict[str, str]:
        return {name: os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))}

    return {
        **os.environ,
        **before("LD_LIBRARY_PATH", libraries),
        **before("PYTHONPATH", [payload / "build/python", payload / "site"]),
        **before("LD_PRELOAD", [payload / "build/tests/stand_in/libcuda.so.1"] if is_simulated else []),
        "XDG_DATA_HOME": str(payload / "data"),
        "XDG_CACHE_HOME": str(payload / "cache"),
        "FEEDSCOPE_TORCH": str(torch),
        "OMP_WAIT_POLICY": "PASSIVE",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONUNBUFFERED": "1",
        "LC_ALL": "C.UTF-8",
    }


def parts_in(payload: Path, photos: Path, output: Path, is_simulated: bool) -> dict[str, Part]:
    """The figures come first, since a card is seldom to be had."""
    python, program = sys.executable, payload / "build/bin/feedscope"
    bench: Command = [python, payload / "tests/bench/card.py", photos, *(["--small"] if is_simulated else [])]
    stress: Command = [
        program,
        "stress",
        "--json",
        "--device=cuda",
        "--max-op-ms=60000",
        "--max-memory=16GiB",
    ]
    sanitizer = shutil.which("compute-sanitizer") or payload / "sanitizer/compute-sanitizer"
    # The tests that need the stand-in's own figures run in every CI run.
    tests: Command = [python, "-m", "pytest", "-q", "tests/cuda", *([] if is_simulated else ["-k", "real"])]
    watched = payload / "watched.feedscope"
    needs_card = "it needs a real card" if is_simulated else ""
    return {
        "doctor": Part([[program, "doctor", "--json"]], 40, judge=lambda it: it["why_no_cuda"] is None),
        "benchmark": Part([[*bench, "--only", "pool", "uploads"]], 60),
        "resnet18": Part([[*bench, "--only", "resnet18", "--session", output / "resnet18.feedscope"]], 70),
        "stress": Part([[*stress, "--cycles=100"]], 60),
        "workers": Part([[*bench, "--only", "workers"]], 90),
        "watched": Part(
            [
                [python, "-m", "feedscope", "-o", watched, "resources/examples/train.py"],
                [program, "summary", "--json", watched],
            ],
            40,
            judge=lambda it: (it["status"], it["device"], len(it["epochs"])) == ("finished", "cuda:0", 3),
        ),
        "library-tests": Part([[payload / "build/tests/torch_tests", "-silent"]], 150),
        "sanitizer": Part(
            [
                [
                    sanitizer,
                    "--tool=memcheck",
                    "--error-exitcode=1",
                    "--report-api-errors=no",
                    *stress,
                    "--cycles=12",
                ]
            ],
            70,
            needs_card,
        ),
        "script-tests": Part([tests], 240),
        "dataloader": Part(
            [[*bench, "--only", "dataloader"]],
            90,
            needs_card or ("" if importlib.util.find_spec("torchvision") else "it needs torchvision"),
        ),
    }


def execute(command: Command, deadline: float, **options: Any) -> tuple[int | None, str, str]:
    """The status is None if it was ended, with its children, at the deadline."""
    with (
        tempfile.TemporaryFile("w+", errors="replace") as out,
        tempfile.TemporaryFile("w+", errors="replace") as err,
    ):
        process = subprocess.Popen(command, stdout=out, stderr=err, start_new_session=True, **options)
        try:
            status = process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            status = None
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        out.seek(0)
        err.seek(0)
        return status, out.read(), err.read()


def run_part(part: Part, seconds: float, **options: Any) -> dict[str, Any]:
    if part.why_skipped:
        return {"outcome": "skipped", "reason": part.why_skipped}
    start = time.monotonic()
    for command in part.commands:
        try:
            status, out, err = execute(command, start + seconds, **options)
        except OSError as error:
            status, out, err = 127, "", str(error)
        if status != 0:
            break
    result = None
    with contextlib.suppress(ValueError):
        result = json.loads(out)
    has_passed = status == 0 and part.judge(result)
    return {
        "outcome": "passed" if has_passed else "out of time" if status is None else "failed",
        "seconds": round(time.monotonic() - start, 1),
        "exit_status": status,
        "result": result,
        "output": ((out if result is None else "") + err)[-TAIL:],
    }


def main() -> int:
    start = time.monotonic()
    names = list(parts_in(Path(), Path(), Path(), False))
    parser = argparse.ArgumentParser(prog="run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"by default all: {', '.join(names)}")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-report"), help="a folder; gpu-report")
    parser.add_argument("--photos", type=Path, help="JPEG files in class folders, in place of made-up ones")
    parser.add_argument("--simulate", action="store_true", help="even if there is a card")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(names)}")
    chosen = [name for name in names if name in (options.parts or names)]
    output = options.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    is_simulated = options.simulate or not has_card()

    with tempfile.TemporaryDirectory() as folder:
        payload = Path(folder)
        where = {"cwd": payload, "env": environment_for(payload, is_simulated)}
        with tarfile.open(Path(__file__).with_name("payload.tar.xz")) as archive:
            archive.extractall(payload, filter="data")
        photos = options.photos.resolve() if options.photos else payload / "photos"
        if not options.photos:
            making: Command = [
                payload / "build/tests/loader_bench",
                "photos",
                photos,
                "24" if is_simulated else "120",
            ]
            print(execute(making, start + 60, **where)[2], end="", file=sys.stderr)
        report: dict[str, Any] = {
            "card": "simulated: no timing here says anything about a GPU" if is_simulated else "real",
            "torch": importlib.metadata.version("torch"),
            "photos": "given" if options.photos else "made up",
            "parts": {},
        }
        print(f"The card is {report['card']}.", flush=True)
        parts = parts_in(payload, photos, output, is_simulated)
        for number, name in enumerate(chosen, 1):
            left = start + SECONDS - time.monotonic() - FEWEST_SECONDS * (len(chosen) - number)
            allowed = left if len(chosen) == 1 else min(parts[name].seconds, left)
            report["parts"][name] = outcome = run_part(parts[name], allowed, **where)
            report["seconds"] = round(time.monotonic() - start, 1)
            report["passed"] = number == len(chosen) and all(
                each["outcome"] in ("passed", "skipped") for each in report["parts"].values()
            )
            (output / "report.json").write_text(json.dumps(report, indent=2) + "\n")
            remark = outcome.get("reason") or f"{outcome['seconds']} s"
            print(f"{name:<14} {outcome['outcome']:<12} {remark}", flush=True)
    print(f"The report is {output / 'report.json'}.")
    return 0 if report["passed"] else 1


if __name__ == "__main__":
    sys.exit(main())
