"""Runs Feedscope's command, and scripts that use its package, for the tests."""

import contextlib
import json
import os
import resource
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("FEEDSCOPE_PROGRAM", ROOT / "build/bin/feedscope")
PACKAGE = Path(PROGRAM).parent.parent / "python"
OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


class Feedscope:
    """Runs the program in a scratch folder. A keyword such as loader__workers=2 becomes a --set."""

    def __init__(self, folder):
        self.folder = folder
        hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
        self.environment = {name: value for name, value in os.environ.items() if name not in hidden}
        self.environment |= {"XDG_DATA_HOME": str(folder / "data"), "XDG_CACHE_HOME": str(folder / "cache")}
        self.environment["PYTHONPATH"] = str(PACKAGE)

    def start(self, *words, memory=None, cpu_seconds=None, **settings):
        def limit():
            for kind, most in ((resource.RLIMIT_DATA, memory), (resource.RLIMIT_CPU, cpu_seconds)):
                if most:
                    resource.setrlimit(kind, (most, most))

        command = [PROGRAM, *map(str, words)]
        for name, value in settings.items():
            command += ["--set", f"{name.replace('__', '.')}={value}"]
        pipes = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "preexec_fn": limit if memory or cpu_seconds else None,
        }
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, errors="replace", **pipes)

    def __call__(self, *words, status=0, **settings):
        process = self.start(*words, **settings)
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, f"status {process.returncode}: {err}"
        return subprocess.CompletedProcess(words, status, out, err)

    def json(self, *words, **options):
        return json.loads(self(*words, "--json", **options).stdout)

    def rows(self, query, session="run.feedscope"):
        with contextlib.closing(
            sqlite3.connect(f"file:{self.folder / session}?mode=ro", uri=True)
        ) as database:
            return database.execute(query).fetchall()

    def python(self, *words, script=None, status=0, before=()):
        """Runs Python with these words, having saved `script` as train.py."""
        if script:
            (self.folder / "train.py").write_text(textwrap.dedent(script))
        command = [*before, sys.executable, *map(str, words)]
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, capture_output=True, timeout=300
        )
        assert result.returncode == status, result.stderr
        return result

    def with_mounts(self, script):
        """Runs a shell script whose mounts are its own, and go when it ends."""
        command = [*OWN_MOUNTS, "sh", "-ec", script]
        result = subprocess.run(
            command, cwd=self.folder, env=self.environment, text=True, capture_output=True, timeout=300
        )
        assert result.returncode == 0, result.stderr
        return result

    @contextlib.contextmanager
    def endless_run(self, pipeline):
        process = self.start("run", pipeline, "-o", "s.feedscope", workload__kind="fixed", run__epochs=100000)
        try:
            assert "Recording to" in process.stderr.readline()
            while not (summary := self.json("summary", "s.feedscope"))["epochs"]:
                time.sleep(0.05)
            assert summary["status"] == "running"
            yield process
        finally:
            process.kill()
            process.communicate()

    def dump(self, *words, **settings):
        # The CUDA tests share this class, and run where there is no NumPy.
        import numpy as np

        served = self.json("dump", *words, "-o", "dump", **settings)["served"]
        arrays = {file.stem: np.load(file) for file in (self.folder / "dump").glob("*.npy")}
        return arrays | {
            "origins": (self.folder / "dump/origins.txt").read_text().splitlines(),
            "served": served,
        }
