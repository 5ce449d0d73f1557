"""Finds out how this Python lays out its frames, so that the extension can read stacks without the GIL."""

import functools
import itertools
import os
import sys
import traceback
import types
from typing import Any

from . import _native
from ._errors import warn
from ._hooks import switched_off

# Each frame's file, function and line, and whether it is the user's own. The innermost is last.
Stack = list[tuple[str, str, int, bool]]

OUR_FOLDER = os.path.dirname(__file__) + os.sep
WORD = 8


def _words(memory: int, address: int, count: int = 16) -> list[int]:
    try:
        return memoryview(os.pread(memory, WORD * count, address)).cast("Q").tolist()
    except (OSError, OverflowError, TypeError):
        return []


def _place_of(code: types.CodeType, words: list[int]) -> int | None:
    places = [place for place, word in enumerate(words) if word & ~7 == id(code)]
    return places[0] if places else None


def _frame_offsets(memory: int) -> dict[str, Any]:
    """Called from here, _words() always has its own frame at one address, and so can read it. That frame
    leads to this one, and on to two whose places stay as they are."""
    state = _native.thread_state()
    for path in [*itertools.product(range(24)), *itertools.product(range(24), range(3))]:
        frame = [state]
        for place in (*path, None):
            address = frame[0]
            frame = _words(memory, address, 24)[place:] or [0]
        if (code := _place_of(_words.__code__, frame[:16])) is None:
            continue
        for caller in range(16):
            chain = [frame]
            while len(chain) < 4 and len(chain[-1]) >= 16:
                chain.append(_words(memory, chain[-1][caller]))
            if len(chain) == 4 and _place_of(sys._getframe(2).f_code, chain[3]) == code:
                found = {"frame_code": WORD * code, "frame_caller": WORD * caller}
                known = [(chain[2], sys._getframe(1)), (chain[3], sys._getframe(2))]
                return found | {"to_frame": [WORD * each for each in path]} | _instruction_offsets(known)
    raise LookupError("its frames were not found")


def _instruction_offsets(known: list[tuple[list[int], types.FrameType]]) -> dict[str, int]:
    for place in range(16):
        starts = {words[place] - id(frame.f_code) - frame.f_lasti for words, frame in known}
        if len(starts) == 1 and 0 < min(starts) < 1024:
            return {"frame_instruction": WORD * place, "code_instructions": min(starts)}
    for place, half in itertools.product(range(16), (0, 1)):
        if all(words[place] >> 32 * half & 0xFFFFFFFF == frame.f_lasti // 2 for words, frame in known):
            return {"frame_instruction": WORD * place + 4 * half, "code_instructions": 0}
    raise LookupError("their instructions were not found")


def _code_offsets(memory: int) -> dict[str, int]:
    line = 0x1234567
    code = (lambda: 0).__code__.replace(co_firstlineno=line, co_name="a name")
    words = _words(memory, id(code), 32)
    halves = [word >> shift & 0xFFFFFFFF for word in words for shift in (0, 32)]
    return {
        "code_type": id(types.CodeType),
        "code_file": WORD * words.index(id(code.co_filename)),
        "code_name": WORD * words.index(id(code.co_name)),
        "code_lines": WORD * words.index(id(code.co_linetable)),
        "code_first_line": 4 * halves.index(line),
        "ascii_text": sys.getsizeof("") - 1,
        "other_text": sys.getsizeof(bytes([233, 233]).decode("latin-1")) - 3,
    }


def _offsets() -> dict[str, Any]:
    with open("/proc/self/mem", "rb", buffering=0) as file:
        return _code_offsets(file.fileno()) | _frame_offsets(file.fileno())


def _checked_layout() -> _native.PythonLayout:
    folders = {"library_folders": [os.path.dirname(os.__file__) + os.sep], "our_folder": OUR_FOLDER}
    found = _native.PythonLayout(_offsets() | folders)
    trial = compile(
        "def f\u00e9():\n\n  return (0,\n" + "\n" * 300 + "read())\nstack = f\u00e9()[1]", "\u4e00.py", "exec"
    )
    names: dict[str, Any] = {"read": found.read_own_stack}
    exec(trial, names)
    if [frame[:3] for frame in names["stack"][-2:]] != [
        ("\u4e00.py", "<module>", 305),
        ("\u4e00.py", "f\u00e9", 304),
    ]:
        raise LookupError("a stack was misread")
    return found


@functools.cache
def layout() -> _native.PythonLayout | None:
    try:
        return _checked_layout()
    except (LookupError, OSError, ValueError) as error:
        switched_off.append(
            f"No lines of code are recorded, because Python's stacks cannot be read here: {error}"
        )
        warn(switched_off[-1])
        return None


def stack_of(error: BaseException) -> Stack:
    known = layout()
    places = (
        (frame.f_code.co_filename, frame.f_code.co_name, max(line or 0, 0))
        for frame, line in traceback.walk_tb(error.__traceback__)
    )
    return [
        (*place, known.is_own(place[0]) if known else "-packages/" not in place[0])
        for place in places
        if not place[0].startswith(OUR_FOLDER)
    ][-400:]
