"""Coverage-guided fuzzing. It goes on after a finding, and keeps one input for each kind.

uv run --with atheris python -m benchmarks.trials.fuzz TARGET FOLDER [CPU_SECONDS]
uv run --with atheris python -m benchmarks.trials.fuzz TARGET FOLDER/finding-…     # run one again

A target is a module fuzz_TARGET with `seeds` and `run`, and perhaps `mutate`. A run goes on from the
last in its folder, where `spent` has the CPU seconds and the inputs of them all.
"""

import importlib
import os
import re
import resource
import sys
import time
import traceback
from pathlib import Path
from types import ModuleType

import atheris

SLOW_SECONDS = 3  # of CPU, for an input of a few kilobytes
MOST_MEMORY = 3 << 29


def _keep(folder: Path, data: bytes, error: Exception) -> None:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    kind = str(error)[:60] if type(error) is AssertionError else type(error).__name__
    file = folder / re.sub(r"\W+", "-", f"finding {Path(frame.filename).stem} {frame.name} {kind}")
    if not file.exists() or len(data) < file.stat().st_size:
        file.write_bytes(data)


def _fuzz(target: ModuleType, folder: Path, seconds: float) -> None:
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
        target.run(seed)
    spent = folder / "spent"
    before, inputs = map(int, spent.read_text().split()) if spent.exists() else (0, 0)
    started, noted = time.process_time(), 0

    def run(data: bytes) -> None:
        nonlocal inputs, noted
        began, inputs = time.process_time(), inputs + 1
        if int(began - started) > noted:
            noted = int(began - started)
            spent.write_text(f"{before + noted} {inputs}\n")
            if noted >= seconds:  # libFuzzer's own limit is on the wall clock
                os._exit(any(folder.glob("finding-*")))
        try:
            target.run(data)
            assert time.process_time() - began < SLOW_SECONDS, "slow"
        except Exception as error:
            _keep(folder, data, error)

    flags = ["-max_len=65536", "-timeout=600", f"-artifact_prefix={folder}/"]
    mutator = {"custom_mutator": target.mutate} if hasattr(target, "mutate") else {}
    flags += ["-cross_over=0"] if mutator else []
    atheris.Setup([sys.argv[0], *flags, str(folder / "corpus")], run, **mutator)
    atheris.Fuzz()


def main(name: str, where: str, seconds: str = "900") -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    with atheris.instrument_imports(include=["coatcheck"]):  # to the end, as many modules load on first use
        target, path = importlib.import_module(f"benchmarks.trials.fuzz_{name}"), Path(where)
        if path.is_file():
            target.run(path.read_bytes())
        else:
            _fuzz(target, path, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
