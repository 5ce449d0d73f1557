"""Puts the GPU check together from a build: `run`, and an archive of all that it runs.

usage: pack.py BUILD FOLDER
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = "3.12"
MOST_BYTES = 45 * 2**20
# The machine has these, since torch needs them too.
OF_THE_SYSTEM = re.compile(
    r"lib(c|m|dl|rt|pthread|util|resolv|stdc\+\+|gcc_s|gomp|torch\w*|c10\w*|cudart)\.so|ld-linux"
)
SOURCES = [
    "pyproject.toml",
    "resources/examples/train.py",
    "tests/support/program.py",
    *(f"tests/bench/{name}.py" for name in ("bench", "card", "peers", "time_peer", "workloads")),
]
PROGRAMS = [
    "bin/feedscope",
    "lib/feedscope/models.so",
    "python/feedscope/_native.abi3.so",
    "tests/torch_tests",
    "tests/loader_bench",
    "tests/stand_in/libcuda.so.1",
    "tests/stand_in/libstand_in_operators.so",
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def add_programs(programs: dict[Path, Path], libraries: Path, patchelf: Path) -> None:
    """With every library that is neither the system's nor torch's."""
    needed: dict[str, str] = {}
    for source, target in programs.items():
        output_of("strip", "--strip-unneeded", copy(source, target))
        # A search path of the older kind also serves the libraries' own needs.
        output_of(
            patchelf,
            "--force-rpath",
            "--set-rpath",
            f"$ORIGIN/{os.path.relpath(libraries, target.parent)}",
            target,
        )
        needed |= dict(re.findall(r"(\S+) => (/\S+)", output_of("ldd", source)))
    for name, path in needed.items():
        if not OF_THE_SYSTEM.match(name) and not re.search("-packages/|/cuda", path):
            output_of(patchelf, "--force-rpath", "--set-rpath", "$ORIGIN", copy(Path(path), libraries / name))


def add_tools(tools: Path, payload: Path, cuda: str) -> None:
    """pytest, and NVIDIA's compute-sanitizer for a machine that has no toolkit."""
    install: list[str | Path] = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--target",
    ]
    for folder, package in (("site", "pytest"), ("build/python", "nanobind-backend")):
        output_of(*install, payload / folder, "--python-version", PYTHON, "--only-binary=:all:", package)
    output_of(*install, tools, "patchelf", f"nvidia-cuda-sanitizer-api=={cuda}.*")
    # It looks for its libraries beside itself.
    for file in (*tools.glob("nvidia/*/bin/*"), *tools.glob("nvidia/*/lib/*")):
        copy(file, payload / "sanitizer" / file.name).chmod(0o755)


def main() -> None:
    build, folder = (Path(each).resolve() for each in sys.argv[1:])
    compiler = re.findall(r"CMAKE_CUDA_COMPILER:\w+=(.+)", (build / "CMakeCache.txt").read_text())[0]
    cuda = re.findall(r"release (\d+\.\d+)", output_of(compiler, "--version"))[0]

    with tempfile.TemporaryDirectory() as scratch:
        payload, tools = Path(scratch, "payload"), Path(scratch, "tools")
        add_tools(tools, payload, cuda)
        # As in a checkout, so that the tests and benchmarks find each other.
        for source in (*(ROOT / name for name in SOURCES), *ROOT.glob("tests/cuda/*.py")):
            copy(source, payload / source.relative_to(ROOT))
        for source in ROOT.glob("app/python/feedscope/**/*.py"):
            copy(source, payload / "build" / source.relative_to(ROOT / "app"))
        programs = {build / name: payload / "build" / name for name in PROGRAMS}
        add_programs(programs, payload / "build/lib", tools / "bin/patchelf")

        shutil.rmtree(folder, ignore_errors=True)
        copy(Path(__file__).with_name("run.py"), folder / "run").chmod(0o755)
        output_of(
            "tar", "--use-compress-program=xz -6 -T0", "-cf", folder / "payload.tar.xz", "-C", payload, "."
        )
    size = sum(file.stat().st_size for file in folder.iterdir())
    print(f"{folder} has {size / 2**20:.1f} MiB. Copy it to the machine with the card, and start its `run`.")
    if size > MOST_BYTES:
        sys.exit(f"gpu: that is more than the {MOST_BYTES // 2**20} MiB allowed")


if __name__ == "__main__":
    main()
