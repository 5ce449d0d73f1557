"""The wheel's `feedscope` command: starts the program, and tells it where this environment's torch is.

It stands outside the package because importing that imports torch, which takes seconds.
"""

import importlib.util
import os
import signal
import sys


def main() -> None:
    torch = importlib.util.find_spec("torch")
    os.environ["FEEDSCOPE_TORCH"] = os.path.dirname(torch.origin) if torch and torch.origin else os.devnull
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "feedscope/bin/feedscope")
    os.execv(program, [program, *sys.argv[1:]])
