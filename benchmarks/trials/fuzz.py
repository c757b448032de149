"""Coverage-guided fuzzing. It goes on after a finding, and keeps one input for each kind.

uv run --with atheris python -m benchmarks.trials.fuzz wire|decoders|readers FOLDER [SECONDS]
uv run --with atheris python -m benchmarks.trials.fuzz wire FOLDER/finding-…     # run one again
"""

import importlib
import re
import sys
import time
import traceback
from pathlib import Path

import atheris

SLOW_SECONDS = 3  # of CPU, for an input of a few kilobytes


def main(name: str, where: str, seconds: str = "600") -> None:
    with atheris.instrument_imports(include=["coatcheck"]):
        target = importlib.import_module(f"benchmarks.trials.fuzz_{name}")
    folder = Path(where)
    if folder.is_file():
        target.run(folder.read_bytes())
        return
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(target.seeds()):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
        target.run(seed)

    def run(data: bytes) -> None:
        began = time.process_time()
        try:
            target.run(data)
            assert time.process_time() - began < SLOW_SECONDS, "slow"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            kind = str(error)[:60] if type(error) is AssertionError else type(error).__name__
            file = folder / re.sub(r"\W+", "-", f"finding {Path(frame.filename).stem} {frame.lineno} {kind}")
            if not file.exists() or len(data) < file.stat().st_size:
                file.write_bytes(data)

    flags = [f"-max_total_time={seconds}", "-max_len=32768", "-timeout=120", f"-artifact_prefix={folder}/"]
    mutator = {"custom_mutator": target.mutate} if hasattr(target, "mutate") else {}
    flags += ["-cross_over=0"] if mutator else []
    atheris.Setup([sys.argv[0], *flags, str(folder / "corpus")], run, **mutator)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
