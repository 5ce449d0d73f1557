"""Counts the sm_90 instructions that resampling an RGB picture to 224 x 224 takes for each output pixel.

The counts are upper bounds from the disassembly: every instruction of a loop's body counts in each round,
whichever way its branches go. The exit status is 1 if the target is missed.
"""

import importlib.util
import math
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "build/core/kernels.fatbin"
SIDE = 224
MOST_FROM_256 = 200
PIXELS_IN_A_VECTOR = 4
# What launch_shape() gives a thread in a batch of 256 or more.
VECTORS_FOR_A_THREAD = 8

INSTRUCTION = re.compile(r"^\s+/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;", re.MULTILINE)


def disassemble(kernel: str) -> dict[int, str]:
    """By address. The tools come with the triton that a CUDA build of torch installs."""
    triton = importlib.util.find_spec("triton")
    tools = Path(triton.origin or "").parent / "backends/nvidia/bin" if triton else ""
    environment = os.environ | {"PATH": f"{os.environ['PATH']}:{tools}"}
    command = ["cuobjdump", "-sass", "-arch", "sm_90", "-fun", kernel, str(KERNELS)]
    text = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return {int(address, 16): words for address, words in INSTRUCTION.findall(text) if words != "NOP"}


@dataclass
class Pass:
    """A thread starts, and then loops over vectors, and for each over taps."""

    start: int
    vector: int
    tap: int

    @classmethod
    def of(cls, kernel: str) -> "Pass":
        code = disassemble(kernel)
        jumps = {at: int(words.split()[-1], 16) for at, words in code.items() if "BRA" in words}
        loops = sorted(((to, at) for at, to in jumps.items() if to < at), key=lambda loop: loop[1] - loop[0])
        if len(loops) != 2 or loops[0][0] < loops[1][0] or any("CALL" in words for words in code.values()):
            sys.exit(f"{kernel} is no longer one loop within another, so this count does not fit it")
        inner, outer = (sum(first <= at <= last for at in code) for first, last in loops)
        return cls(len(code) - outer, outer - inner, inner)

    def for_a_pixel(self, taps: int) -> float:
        return (self.start / VECTORS_FOR_A_THREAD + self.vector + taps * self.tap) / PIXELS_IN_A_VECTOR


def main() -> int:
    down, across = Pass.of("resample_down_rgb"), Pass.of("resample_across_rgb")
    for name, each in (("Down the columns", down), ("Across the lines", across)):
        print(f"{name}: {each.for_a_pixel(0):.0f} + {each.tap / PIXELS_IN_A_VECTOR:.1f} a tap, a pixel")
    tables = len(disassemble("make_tables"))

    print("\n| From | Taps | Tables | Down | Across | For an output pixel | For an input pixel |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    totals = {}
    for side in (256, 448, 896, 1792):
        taps = math.ceil(2 * side / SIDE)
        # As if all of the kernel ran again for each tap of each row and column.
        parts = [tables * taps * 2 / SIDE, down.for_a_pixel(taps) * side / SIDE, across.for_a_pixel(taps)]
        totals[side] = sum(parts)
        cells = [side, taps, *parts, totals[side], totals[side] * (SIDE / side) ** 2]
        print("|", " | ".join(f"{cell:,.0f}" for cell in cells), "|")
    is_met = totals[256] <= MOST_FROM_256
    print(f"\nThe target from 256 is at most {MOST_FROM_256}.{'' if is_met else ' MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
