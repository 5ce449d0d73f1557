"""Python runs this at its start, because `python -m feedscope` has put this folder on PYTHONPATH.

A process that imports torch is watched as its parent is. Any other is left as it was.
"""

import contextlib
import importlib
import os
import runpy
import sys


def _follow(_: object) -> None:
    # It may be another Python, without Feedscope.
    with contextlib.suppress(ImportError):
        importlib.import_module("feedscope._watching.launch").follow_parent()


def _start() -> None:
    folder = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    runpy.run_path(os.path.join(folder, "import_hooks.py"))["when_imported"]("torch", _follow)
    # This one hides any that the installation has.
    ours = sys.modules.pop("sitecustomize")
    try:
        importlib.import_module("sitecustomize")
    except ModuleNotFoundError:
        sys.modules["sitecustomize"] = ours


_start()
