"""The CUDA path from outside. These tests need only torch and pytest, so that they can go to any card."""

import functools
import json
import os
import struct
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import pytest
from program import PROGRAM, Feedscope

STAND_IN = Path(PROGRAM).parent.parent / "tests/stand_in/libcuda.so.1"

PRELUDE = """
import ctypes, io, json, os, sys
import torch, feedscope
from torch.utils.data import DataLoader, TensorDataset

MiB = 2**20

def stand_in(figure):
    names = ["card", "pinned", "launches", "operators", "calls", "calls after fork", "uploaded"]
    ask = ctypes.CDLL("libcuda.so.1").standin_stat
    ask.restype = ctypes.c_long
    return ask(names.index(figure))

def answer(value):
    print(json.dumps(value), flush=True)
"""


@functools.cache
def has_real_card():
    if "stand_in" in os.environ.get("LD_PRELOAD", ""):
        return False
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


class OnCard(Feedscope):
    def script(self, text, *words, status=0, **environment):
        """Runs it after PRELUDE, and returns what it gave answer()."""
        self.environment |= {name: str(value) for name, value in environment.items()}
        script = PRELUDE + textwrap.dedent(text)
        self.last = self.python("train.py", *words, script=script, status=status)
        return json.loads(self.last.stdout.splitlines()[-1]) if self.last.stdout else None

    def link_pictures(self, count, width, height):
        """A folder `photos` of one PNG under many names."""

        def chunk(kind, data):
            return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

        ramp = bytes(range(256)) * (3 * width // 256 + 2)
        lines = b"".join(b"\0" + ramp[y % 256 :][: 3 * width] for y in range(height))
        header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        picture = self.folder / "picture.png"
        picture.write_bytes(
            b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(lines, 1)) + chunk(b"IEND", b"")
        )
        for number in range(count):
            link = self.folder / f"photos/{number % 2}/{number}.png"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(picture)


@pytest.fixture
def simulated(tmp_path):
    """For tests that set the size or the number of the cards, or read the stand-in's own figures."""
    on_card = OnCard(tmp_path)
    on_card.environment.pop("CUDA_VISIBLE_DEVICES", None)
    on_card.environment["LD_PRELOAD"] = str(STAND_IN)
    return on_card


@pytest.fixture(params=["simulated", "real"] if has_real_card() else ["simulated"])
def card(request, tmp_path):
    return request.getfixturevalue("simulated") if request.param == "simulated" else OnCard(tmp_path)
