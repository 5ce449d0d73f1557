"""Runs a script as it is, and watches each of its DataLoaders."""

import argparse
import ast
import os
import runpy
import sys
import time
import types
from pathlib import Path
from typing import Any

from . import _native
from ._errors import Error, tell
from ._recording import process
from ._recording.places import usual_place, wanted_place
from ._watching.launch import DECORATOR, Launch, mark_functions
from ._watching.overrides import parse_override
from ._watching.watch import watch


def override(text: str) -> tuple[str, Any]:
    try:
        return parse_override(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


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
    parser.add_argument(
        "--function",
        metavar="NAME",
        action="append",
        default=[],
        help="also watch this function of the script, which gives a batch; MODULE:NAME for one elsewhere",
    )
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        type=override,
        action="append",
        default=[],
        help="give the training DataLoader this argument, as in num_workers=8",
    )
    parser.add_argument("--steps", metavar="N", type=int, help="end the script after so many steps")
    parser.add_argument(
        "--replay",
        metavar="SESSION",
        help="run the script as far as its loader, make one step's batch again, and add it to this session",
    )
    parser.add_argument("--step", metavar="N", type=int, help="the step to replay")
    parser.add_argument("command", metavar="SCRIPT ARGS", nargs=argparse.REMAINDER)
    options = parser.parse_args(words)
    if not options.command:
        parser.error("name the script to run")
    if (options.replay is None) != (options.step is None):
        parser.error("--replay and --step go together; to end a script early, give --steps")
    if options.replay and (options.output or options.steps or options.set or options.function):
        parser.error("--replay records nothing, so it takes no other options")
    if options.steps is not None and options.steps < 1:
        parser.error("--steps takes 1 or more")
    if not options.is_module and not os.path.exists(options.command[0]):
        parser.error(
            f"there is no script {options.command[0]}; commands such as summary belong to `feedscope` itself"
        )
    return options


def run(script: str, is_module: bool, functions: list[str]) -> None:
    if functions and (is_module or os.path.isdir(script)):
        sys.exit(f"feedscope: give --function MODULE:{functions[0]}, or run the script by its file")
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
    source: Any = Path(script).read_bytes()
    if functions:
        source = ast.parse(source, module.__file__)
        for name in set(functions) - mark_functions(source, functions):
            sys.exit(
                f"feedscope: {script} defines no function {name}; for one that it imports, give MODULE:{name}"
            )
        vars(module)[DECORATOR] = watch
    exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))


def has_child_recorded(place: Path, since: float) -> bool:
    sessions = place.parent.glob(f"*{place.suffix}") if place.parent.is_dir() else ()
    return any(
        each.name.startswith(place.stem.partition("-")[0]) and each.stat().st_mtime >= since
        for each in sessions
    )


def replay(options: argparse.Namespace) -> None:
    session = os.path.abspath(options.replay)
    launch = Launch(session, None, {}, [], options.step)
    try:
        replaying = launch.start_replay()
    except Error as error:
        tell(str(error))
        sys.exit(1)
    launch.pass_on()
    sys.argv = options.command
    run(options.command[0], options.is_module, [])
    # A process that the script has started may have done it.
    if not _native.SessionReader(session).is_kept(options.step):
        tell(f"step {options.step} was not replayed: {replaying.complaint}")
        sys.exit(1)


def main() -> None:
    options = parse(sys.argv[1:])
    if options.replay:
        replay(options)
        return
    session = wanted_place(options.output) if options.output else None
    launch = Launch(str(session) if session else None, options.steps, dict(options.set), options.function)
    overrides, began = launch.start(), time.time()
    launch.pass_on()
    sys.argv = options.command

    def explain_silence() -> None:
        if process.has_recorded():
            if not overrides.were_applied:
                tell("--set changed nothing, because the script trained on no DataLoader")
        elif not has_child_recorded(session or usual_place(), began):
            tell(
                "nothing was recorded, because the script took no batch from a DataLoader; for a "
                "function, give --function"
            )

    try:
        run(options.command[0], options.is_module, launch.own_functions())
    except SystemExit as request:
        process.note_exit(request)
        if not request.code:
            explain_silence()
        raise
    explain_silence()


if __name__ == "__main__":
    main()
