"""Runs a script as it is, and watches each of its DataLoaders."""

import argparse
import os
import runpy
import sys
import types
from pathlib import Path

from ._errors import tell
from ._recording import process
from ._recording.places import wanted_place
from ._watching.watch import watch_everything


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m feedscope", description=__doc__)
    parser.add_argument(
        "-o",
        "--output",
        metavar="SESSION",
        help="the file to write; by default, a new one in your data folder",
    )
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="SCRIPT is a module, as for python -m"
    )
    parser.add_argument("command", metavar="SCRIPT ARGS", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    if not options.command:
        parser.error("name the script to run")
    if not options.is_module and not os.path.exists(options.command[0]):
        parser.error(
            f"there is no script {options.command[0]}; commands such as summary belong to `feedscope` itself"
        )
    return options


def run(script: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(script, run_name="__main__", alter_sys=True)
        return
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    if os.path.isdir(script):
        runpy.run_path(script, run_name="__main__")
        return
    # runpy would give __file__ and argv[0] one spelling, where Python makes only the former absolute.
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = os.path.abspath(script)
    exec(compile(Path(script).read_bytes(), module.__file__, "exec", dont_inherit=True), vars(module))


def main() -> None:
    options = parse(sys.argv[1:])
    watch_everything(wanted_place(options.output) if options.output else None)
    sys.argv = options.command
    try:
        run(options.command[0], options.is_module)
    except SystemExit as request:
        process.note_exit(request)
        raise
    if not process.has_recorded():
        tell("nothing was recorded, because this process took no batch from a DataLoader")


if __name__ == "__main__":
    main()
