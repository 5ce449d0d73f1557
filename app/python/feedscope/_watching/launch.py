"""What python -m feedscope sets up, in the script's process and in those that it starts."""

import ast
import dataclasses
import functools
import json
import multiprocessing.process
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from .._errors import tell
from .._replaying.command import Replaying
from .._startup import import_hooks
from .overrides import Overrides
from .sources import Settings, every_loader
from .watch import watch
from .wrappers import hook_loaders, in_place_of_watching

VARIABLE = "FEEDSCOPE_WATCH"
DECORATOR = "__feedscope_watch__"


@dataclasses.dataclass
class Launch:
    session: str | None
    steps: int | None
    overrides: dict[str, Any]
    functions: list[str]  # each a name in the script, or module:name
    replayed_step: int | None = None  # of the session, which is then not recorded

    def start(self) -> Overrides:
        overrides = Overrides(self.overrides)
        if not every_loader:
            overrides.hook_making()
        every_loader[:] = [
            Settings(
                Path(self.session) if self.session else None, self.steps, overrides.apply, overrides.stand_in
            )
        ]
        hook_loaders()
        for module, _, name in (each.rpartition(":") for each in self.functions if ":" in each):
            import_hooks.when_imported(module, functools.partial(_watch_within, name=name))
        return overrides

    def start_replay(self) -> Replaying:
        """Raises Error."""
        assert self.session and self.replayed_step is not None
        replaying = Replaying(self.session, self.replayed_step)
        in_place_of_watching[:] = [replaying.meet]
        hook_loaders()
        return replaying

    def pass_on(self) -> None:
        """To the processes that this one starts."""
        os.environ[VARIABLE] = json.dumps(dataclasses.asdict(self))
        paths = (os.path.dirname(import_hooks.__file__), os.environ.get("PYTHONPATH"))
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def own_functions(self) -> list[str]:
        return [each for each in self.functions if ":" not in each]


def _watch_within(module: ModuleType, name: str) -> None:
    *path, last = name.split(".")
    try:
        owner = functools.reduce(getattr, path, module)
        setattr(owner, last, watch(getattr(owner, last)))
    except AttributeError:
        tell(f"the module {module.__name__} has no function {name}, so that is not recorded")


def mark_functions(tree: ast.Module, names: list[str]) -> set[str]:
    """Has each of these decorated with DECORATOR. Returns those that it found."""
    found = set()

    def visit(node: ast.AST, within: str) -> None:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.FunctionDef | ast.ClassDef):
                visit(child, within)
                continue
            matches = {child.name, within + child.name} & set(names)
            if isinstance(child, ast.FunctionDef) and matches:
                found.update(matches)
                child.decorator_list.append(ast.copy_location(ast.Name(DECORATOR, ast.Load()), child))
            visit(child, f"{within}{child.name}.")

    visit(tree, "")
    return found


def follow_parent() -> None:
    if VARIABLE not in os.environ or every_loader or in_place_of_watching:
        return
    launch = Launch(**json.loads(os.environ[VARIABLE]))
    if launch.replayed_step is not None:
        launch.start_replay()
        return
    launch.start()
    run = multiprocessing.process.BaseProcess.run

    # A spawned process has run the script again, without the decorators.
    @functools.wraps(run)
    def run_watched(self: Any) -> None:
        globals_of = (getattr(each, "__globals__", {}) for each in (self._target, *self._args))
        script = next((each for each in globals_of if each.get("__name__") == "__mp_main__"), {})
        script.update({name: watch(script[name]) for name in launch.own_functions() if name in script})
        run(self)

    if launch.own_functions():
        multiprocessing.process.BaseProcess.run = run_watched  # type: ignore[method-assign]
